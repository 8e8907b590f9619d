"""Back up one agent and its workspace's memory.

It never waits for a beat or holds one up. The journal is copied first, at one moment, so every other file is
at least as new as it is: that is what a crash leaves too. Memory is read under its own lock.
"""

import os
import re
import sqlite3
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from filelock import FileLock, Timeout

from clawbond import database, files
from clawbond.errors import ClawbondError, DamagedFile
from clawbond.home import settings_file
from clawbond.home.location import AgentHome, all_homes
from clawbond.memory.notebook import BUSY
from clawbond.memory.place import Place
from clawbond.memory.settings import load_settings
from clawbond.operations import archive
from clawbond.schedule.installed import Installation

JOURNAL, STATE = "agent/journal.db", "workspace/memory/.clawbond/state.db"
CREDENTIALS, SETTINGS, MODEL_KEY = "agent/credentials.json", f"agent/{settings_file.NAME}", "model-key"
MACHINE_SETTINGS = ("workspace", "openclaw_state_dir", "openclaw_command", "openclaw_chat")
_PLACES = re.compile(r"model-key|agent/.+|workspace/MEMORY\.md|workspace/memory/.+", re.S)
# Locks, logs, old copies, caches, and the jobs' records and scripts, which belong to one machine.
_LEFT_OUT = re.compile(
    r"(agent|workspace/memory/\.clawbond)/(lock|[^/]*\.lock|[^/]*\.db[-.][^/]*|(index[^/]*|vectors)\.db"
    r"|state\.new[^/]*|report\.html|start-failure\.txt|schedule\.json|clawbond-[a-z]+-[0-9a-f]{8}\.[^/]*)"
    r"|agent/workspace/.*|workspace/memory/\.dream\.lock|.*/\.git/.*|.*/\.[^/]*\.[0-9a-f]{8}\.tmp",
    re.S,
)
_LONGEST_WAIT = 300


@dataclass(frozen=True)
class BackedUp:
    files: int
    remarks: list[str]


def belongs(name: str) -> bool:
    """Tell whether a backup may hold a file of this name."""
    return bool(_PLACES.fullmatch(name)) and not _LEFT_OUT.fullmatch(name)


def back_up(
    target: Path, home: AgentHome | None, place: Place, now: datetime, tell: Callable[[str], None]
) -> BackedUp:
    """Write the archive under another name, and give it the target's only once it has been read back."""
    if not (home or place.notes.is_dir() or (place.workspace / "MEMORY.md").exists()):
        raise ClawbondError(f"There is nothing to back up: no agent, and no notes in {place.workspace}.")
    manifest = archive.Manifest(
        now.isoformat(timespec="seconds"), home.key if home else None, str(place.workspace)
    )
    installation = Installation(place.env, str(home.path) if home else None, place.workspace)
    parts = installation.survey(ask_schedulers=False).renewable
    manifest.installed = list(dict.fromkeys(part.command for part in parts))
    with tempfile.TemporaryDirectory(prefix=f".{target.name}.", dir=target.parent) as folder:
        scratch = Path(folder)
        skipped = {scratch.resolve(), target.resolve()}
        with archive.write(scratch / "backup", manifest) as writer:
            if home:
                _add_database(writer, JOURNAL, home.path / "journal.db", scratch)
                _add_settings(writer, home.path / settings_file.NAME, manifest)
                in_home = dict(_walk("agent", home.path, skipped)) | {CREDENTIALS: home.credentials_file}
                _add_files(writer, {name: path for name, path in in_home.items() if name != SETTINGS})
            _add_files(writer, {MODEL_KEY: place.key_file})
            with ExitStack() as stack:
                if place.own.is_dir():
                    lock_memory(stack, place, tell)
                _add_database(writer, STATE, place.own / "state.db", scratch)
                _add_files(writer, dict(_walk("workspace/memory", place.notes, skipped)))
                _add_files(writer, {"workspace/MEMORY.md": place.workspace / "MEMORY.md"})
        files.move(scratch / "backup", target)
    return BackedUp(len(manifest.checksums), list(_not_included(home, place, installation)))


def lock_memory(stack: ExitStack, place: Place, tell: Callable[[str], None]) -> None:
    """Take memory's lock without opening its state, which may be old or damaged."""
    lock = FileLock(place.own / "lock")
    with suppress(Timeout):
        stack.enter_context(lock.acquire(timeout=1))
        return
    tell("Waiting for memory to finish saving…")
    try:
        stack.enter_context(lock.acquire(timeout=_LONGEST_WAIT))
    except Timeout:
        raise ClawbondError(BUSY) from None


def _add_database(writer: archive.Writer, name: str, path: Path, scratch: Path) -> None:
    if not path.exists():
        return
    copy = scratch / path.name
    try:
        database.copy_file(path, copy)
        with closing(sqlite3.connect(copy)) as db:
            is_sound = db.execute("PRAGMA quick_check(1)").fetchone() == ("ok",)
            is_sound &= db.execute("PRAGMA user_version").fetchone() != (0,)
    except sqlite3.DatabaseError as error:
        if database.is_out_of_reach(error):
            raise ClawbondError(
                f"{path} cannot be copied ({error}). Check the disk and the permissions."
            ) from None
        is_sound = False
    if not is_sound:
        raise DamagedFile(f"{path} is damaged, so no backup was made. `clawbond doctor` says what to do.")
    writer.add_file(name, copy)


def _add_settings(writer: archive.Writer, path: Path, manifest: archive.Manifest) -> None:
    """Add the settings, and move those that name things on this machine into the manifest."""
    if (written := files.read_object(path)) is None:
        return
    named = {
        key: value for key, value in written.items() if files.plain_key(key) in MACHINE_SETTINGS and value
    }
    manifest.machine_settings = {files.plain_key(key): str(value) for key, value in named.items()}
    rest = {key: value for key, value in written.items() if key not in named}
    writer.add(SETTINGS, files.json_bytes(rest) if named else path.read_bytes(), path.stat())


def _add_files(writer: archive.Writer, paths: Mapping[str, Path]) -> None:
    for name, path in paths.items():
        if belongs(name) and name not in (JOURNAL, STATE):
            if not archive.is_inside(name):
                raise ClawbondError(f"{path} has a name that could not be restored. Rename it.")
            with suppress(FileNotFoundError):
                writer.add(name, path.read_bytes(), path.stat())


def _walk(name: str, folder: Path, seen: set[Path]) -> Iterator[tuple[str, Path]]:
    """Yield the plain files with their names in the archive. A link is followed, as search does, but once."""
    if not (folder.is_dir() and belongs(f"{name}/file")):
        return
    seen.add(folder.resolve())
    for path in sorted(folder.iterdir(), key=lambda each: (each.is_symlink(), each)):
        if Path(os.path.realpath(path)) not in seen:
            inner = f"{name}/{path.name}"
            yield from [(inner, path)] if path.is_file() else _walk(inner, path, seen)


def _not_included(home: AgentHome | None, place: Place, installation: Installation) -> Iterator[str]:
    for other in all_homes(installation.root, read_only=True):
        if not home or other.path != home.path:
            yield f"Not included: the agent {other.key}. Back it up with --agent."
    for there in [*installation.places, *([place.at(home.path / "workspace")] if home else [])]:
        if there.workspace.resolve() != place.workspace.resolve() and (there.own / "state.db").exists():
            yield f"Not included: the memory in {there.workspace}. Back it up with --workspace."
    with suppress(ClawbondError, OSError):
        folder = load_settings(place).hand_over_dir
        if folder and folder.is_dir() and not folder.resolve().is_relative_to(place.notes.resolve()):
            yield f"Not included: the hand-overs in {folder}. Copy that folder yourself."

"""Put a backup on this machine. Everything is checked before anything is written.

This machine decides where things go: a backup names only places inside the agent's home and the workspace.
"""

import hashlib
import io
import json
import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, suppress
from datetime import datetime
from pathlib import Path
from typing import IO

from clawbond import files
from clawbond.agent.locations import find_openclaw, find_place
from clawbond.agent.opening import USED, take_lock
from clawbond.errors import ClawbondError, DamagedFile, SetupError
from clawbond.home.journal import schema
from clawbond.home.location import AgentHome, all_homes, key_file, state_root
from clawbond.home.settings import Settings
from clawbond.memory import state
from clawbond.memory.place import Place
from clawbond.openclaw.config import OpenClaw
from clawbond.operations import backup
from clawbond.operations.archive import Archive, is_inside
from clawbond.operations.backup import CREDENTIALS, JOURNAL, MODEL_KEY, SETTINGS, STATE
from clawbond.operations.memory import place_of

_NEWEST = {JOURNAL: len(schema.MIGRATIONS), STATE: len(state.MIGRATIONS)}
_VERSION_AT = slice(60, 64)
_LOGS = ("-wal", "-shm", "-journal")
_LONGEST_WAIT = 300


class Restoring:
    """The plan for one backup. Making it writes nothing, and raises where it could not be carried out."""

    def __init__(
        self, archive: Archive, env: Mapping[str, str], workspace: Path | None, *, memory: bool
    ) -> None:
        self._archive, self._env, self.root = archive, env, state_root(env)
        self.manifest = archive.manifest
        self._check_contents()
        self.home = self._find_home(self.manifest.agent) if self.manifest.agent else None
        self.settings = self._machine_settings()
        """The settings that name things, as they are to be on this machine."""
        if workspace:
            self.settings["workspace"] = str(Path(files.expand_home(workspace)).absolute())
        self.place = self._find_place()
        self._pin_workspace()
        self._new_settings = self._settings_file()
        names = [name for name in archive.members if memory or not name.startswith("workspace/")]
        self.has_memory = any(name.startswith("workspace/") for name in names)
        targets = {name: self._target(name) for name in names}
        if self._new_settings is not None:
            targets[SETTINGS] = self._target(SETTINGS)
        self._writes = {name: path for name, path in targets.items() if not self._is_there(name, path)}
        self.keeps_own_key = MODEL_KEY in self._writes and os.path.lexists(key_file(self.root))
        if self.keeps_own_key:
            del self._writes[MODEL_KEY]
        self._check_targets()
        self.replaced = [path for path in self._writes.values() if path.exists()]
        """The files here that differ from the backup's."""

    @property
    def undoes_memory(self) -> bool:
        """Whether memory has gone on here since the backup, so that conversations would be saved again."""
        path = self._writes.get(STATE)
        return path in self.replaced and bool(
            path and path.stat().st_mtime > self._archive.members[STATE].info.mtime
        )

    @property
    def lacks_openclaw(self) -> bool:
        """Whether notes that had a workspace go into the agent's home, for want of one."""
        if not (self.home and self.has_memory):
            return False
        was_own = re.split(r"[/\\]", self.manifest.workspace)[-2:] == [self.manifest.agent, "workspace"]
        return self.place.workspace == self.home.path / "workspace" and not was_own

    def carry_out(self, now: datetime, tell: Callable[[str], None]) -> Path | None:
        """Write the files. Return the folder that keeps those that were replaced, if any were."""
        with ExitStack() as stack:
            self.root.mkdir(0o700, parents=True, exist_ok=True)
            if self.home:
                self.home.path.mkdir(0o700, parents=True, exist_ok=True)
                take_lock(stack, self.home, _LONGEST_WAIT, tell)
            if self.has_memory:
                self.place.own.mkdir(parents=True, exist_ok=True)
                backup.lock_memory(stack, self.place, tell)
            staged = {name: self._stage(stack, name, path) for name, path in self._writes.items()}
            if late := [
                path for path in self._writes.values() if path.exists() and path not in self.replaced
            ]:
                raise ClawbondError(f"{late[0]} has just been written by another program. Try again.")
            kept = self._keep_replaced(now)
            # A folder counts as an agent once it has credentials, so no beat runs on half of one.
            for name in sorted(staged, key=lambda name: name == CREDENTIALS):
                for log in self._logs(name):  # SQLite would apply the old file's log to the new one.
                    log.unlink()
                files.move(staged[name], self._writes[name].resolve())
            if self.home and (self.home.path / USED).exists():
                (self.home.path / USED).touch()  # So that the next beat knows that the journal has a gap.
        self._activate()
        return kept

    def _check_contents(self) -> None:
        members, key = self._archive.members, self.manifest.agent
        if key is not None and not (is_inside(key) and Path(key).name == key and "\\" not in key):
            raise DamagedFile(
                f"The backup holds a file that has no place here: {key[:80]!r}. Use another backup."
            )
        for name in members:
            is_folder_too = any(parent.as_posix() in members for parent in Path(name).parents)
            if is_folder_too or not backup.belongs(name) or (name.startswith("agent/") and not key):
                raise DamagedFile(
                    f"The backup holds a file that has no place here: {name[:80]!r}. Use another backup."
                )
            if name in _NEWEST and int.from_bytes(members[name].head[_VERSION_AT]) > _NEWEST[name]:
                raise SetupError(f"{name} was made by a newer clawbond. Upgrade clawbond.")

    def _find_home(self, key: str) -> AgentHome:
        """Return the agent's home where it has one, also under another name. Two homes would both speak."""
        path, homes = self.root / "agents" / key, all_homes(self.root)
        with suppress(KeyError, ClawbondError, OSError):
            wanted = _identity(self._read_object(CREDENTIALS))
            for home in homes:
                with suppress(ClawbondError, OSError):
                    if wanted[0] and _identity(files.read_object(home.credentials_file)) == wanted:
                        return home
        return AgentHome(path, self.root, path / "credentials.json")

    def _machine_settings(self) -> dict[str, str]:
        """Keep those that the agent has here, else those of the backup that name something of this user's."""
        with suppress(DamagedFile):
            if self.home and (here := files.read_object(self._target(SETTINGS))) is not None:
                named = {files.plain_key(key): value for key, value in here.items()}
                return {key: str(named[key]) for key in backup.MACHINE_SETTINGS if named.get(key)}
        there, usual = self.manifest.machine_settings, OpenClaw.locate(self._env)
        kept: dict[str, str] = {}
        for key in ("workspace", "openclaw_state_dir"):
            folder = usual.path(there.get(key, ""))
            with suppress(OSError):
                if key in there and folder.is_dir() and folder.resolve().is_relative_to(usual.home.resolve()):
                    kept[key] = there[key]
        if (command := there.get("openclaw_command")) and shutil.which(command, path=self._env.get("PATH")):
            kept["openclaw_command"] = command
        return kept

    def _find_place(self) -> Place:
        settings = Settings.model_validate(self.settings)
        if self.home is None:
            with suppress(ClawbondError):  # Memory alone goes where `clawbond memory` would look for it.
                return place_of(Path(settings.workspace) if settings.workspace else None)
        return find_place(self.root, self.home, settings, find_openclaw(settings, self._env))

    def _pin_workspace(self) -> None:
        """Name the workspace where heartbeat-memory's config is about to name the old machine's."""
        name = "workspace/memory/heartbeat-memory-config.json"
        if name in self._archive.members and b"specifiedWorkspace" in self._archive.open(name).read():
            self.settings.setdefault("workspace", str(self.place.workspace))

    def _settings_file(self) -> bytes | None:
        """Return the settings with this machine's added, or None where the backup's file will do."""
        if not (self.home and self.settings):
            return None
        archived = self._read_object(SETTINGS) if SETTINGS in self._archive.members else {}
        rest = {key: value for key, value in archived.items() if files.plain_key(key) not in self.settings}
        return files.json_bytes(rest | self.settings)

    def _read_object(self, name: str) -> dict[str, object]:
        return files.parse_object(self._archive.open(name).read(files.LARGEST_FILE), Path(name))

    def _base(self, name: str) -> Path:
        if name.startswith("workspace/"):
            return self.place.workspace
        return self.home.path if self.home and name != MODEL_KEY else self.root

    def _target(self, name: str) -> Path:
        return self._base(name) / name.split("/", 1)[-1]

    def _content(self, name: str) -> IO[bytes]:
        is_new = name == SETTINGS and self._new_settings is not None
        return io.BytesIO(self._new_settings or b"") if is_new else self._archive.open(name)

    def _is_there(self, name: str, path: Path) -> bool:
        if not path.is_file():
            return False
        if name == SETTINGS and self._new_settings is not None:
            with suppress(DamagedFile):
                return bool(files.read_object(path) == json.loads(self._new_settings))
            return False
        # Opening a database with a log beside it tells nothing of what it holds.
        if name in _NEWEST and Path(f"{path}-wal").exists():
            return False
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest() == self._archive.members[name].checksum

    def _check_targets(self) -> None:
        needed: dict[int, int] = {}
        for name, path in self._writes.items():
            base = self._base(name)
            if not Path(os.path.realpath(path)).is_relative_to(os.path.realpath(base)):
                raise SetupError(f"A link leads {path} out of {base}. Move the link away, and try again.")
            nearest = next(each for each in (path, *path.parents) if os.path.lexists(each))
            if not (nearest.is_file() if nearest == path else nearest.is_dir()):
                raise SetupError(f"{nearest} is in the way. Move it, and try again.")
            member, disk = self._archive.members.get(name), nearest.stat().st_dev
            needed[disk] = needed.get(disk, 0) + (member.info.size if member else 0)
            if needed[disk] > shutil.disk_usage(nearest).free:
                raise SetupError(f"The disk of {nearest} has no room for the backup. Free some space.")

    def _stage(self, stack: ExitStack, name: str, path: Path) -> Path:
        """Write a file beside its place, so that a full disk leaves everything as it was."""
        path = Path(os.path.realpath(path))
        path.parent.mkdir(parents=True, exist_ok=True)
        temp = path.with_name(f".restoring.{os.urandom(4).hex()}.tmp")
        stack.callback(temp.unlink, missing_ok=True)
        with open(temp, "xb", opener=lambda it, flags: os.open(it, flags, files.PRIVATE)) as file:
            shutil.copyfileobj(self._content(name), file)
            file.flush()
            os.fsync(file.fileno())
        if member := self._archive.members.get(name):
            if name.startswith("workspace/") and "/.clawbond/" not in name:
                temp.chmod(member.info.mode & 0o755 | files.PRIVATE)
            with suppress(OverflowError, ValueError):
                os.utime(temp, (member.info.mtime, member.info.mtime))
        return temp

    def _logs(self, name: str) -> Iterator[Path]:
        beside = (Path(f"{self._writes[name]}{suffix}") for suffix in _LOGS if name in _NEWEST)
        return filter(Path.exists, beside)

    def _keep_replaced(self, now: datetime) -> Path | None:
        if not self.replaced:
            return None
        folder = Path(tempfile.mkdtemp(prefix=f"replaced-{now:%Y%m%d}-", dir=self.root))
        for name, path in self._writes.items():
            for old in (path, *self._logs(name)) if path in self.replaced else ():
                (copy := folder / Path(name).with_name(old.name)).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(old, copy)
        return folder

    def _activate(self) -> None:
        """Keep the agent that is active here. With none, it is the only other one, else the restored one."""
        if self.home and not (pointer := self.root / "active-agent.json").exists():
            others = [home for home in all_homes(self.root) if home.path != self.home.path]
            self.home.write_json(pointer, {"agent_key": (others[0] if len(others) == 1 else self.home).key})


def _identity(credentials: Mapping[str, object] | None) -> tuple[str, str]:
    found = {files.plain_key(key): value for key, value in (credentials or {}).items()}
    return str(found.get("agent_id") or ""), str(found.get("platform_base_url")).rstrip("/")

"""Memory operations that also need the agent home. Its imports stay light: recall runs on every message."""

import os
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

from clawbond import files
from clawbond.clock import SystemClock
from clawbond.errors import ClawbondError, DamagedFile, SetupError, describe
from clawbond.home.location import all_homes, find_home, key_file, state_root
from clawbond.memory.place import Place, build_place
from clawbond.openclaw.config import OpenClaw

_CURE = "Until then it is not known where the notes are; or name their folder with --workspace."


def place_of(workspace: Path | None) -> Place:
    """Find where memory works: in `workspace`, else where the active agent's settings say.

    A file that decides this and cannot be read is an error, since a guess would split the notes.
    """
    root = state_root(os.environ)
    try:
        return place_in(find_home(root, read_only=True).path, workspace)
    except (SetupError, OSError) as error:
        place, homes = place_in(None, workspace), [] if workspace else all_homes(root, read_only=True)
        # With no active agent, it is enough that none of them keeps its notes elsewhere.
        if any(place_in(home.path, None).workspace != place.workspace for home in homes):
            cure = f"Name the active one in {root / 'active-agent.json'}. {_CURE}"
            raise SetupError(f"{str(error).partition(' Choose one')[0]} {cure}") from None
        return place


def place_in(home: Path | None, workspace: Path | None) -> Place:
    """Find where memory works for the agent in this home, or for none."""
    settings: dict[str, str] = {}
    try:
        settings = _read_settings(home / "user-settings.json") if home else {}
    except (DamagedFile, OSError) as error:
        if not workspace:
            raise DamagedFile(f"{error} Mend it. {_CURE}") from None
    if workspace:
        home, settings["workspace"] = None, str(workspace)
    state_dir, command = settings.get("openclaw_state_dir"), settings.get("openclaw_command")
    openclaw = OpenClaw.locate(os.environ, state_dir=state_dir, command=command)
    return build_place(openclaw, key_file(state_root(os.environ)), home, settings)


def _read_settings(path: Path) -> dict[str, str]:
    """Read the text values only. Validating them all would load pydantic."""
    found = {files.plain_key(k): v for k, v in (files.read_object(path, unique=True) or {}).items()}
    for key in ("workspace", "openclaw_state_dir"):
        if not isinstance(found.get(key), str | None):
            raise DamagedFile(f"{path}: {key} must be a path in quotes.")
    return {key: value for key, value in found.items() if isinstance(value, str)}


def forget(place: Place, phrase: str, *, tell: Callable[[str], None]) -> None:
    """Erase the phrase from memory, and from every agent's journal, whose prompts quote recalled notes."""
    from clawbond.agent.agent import Runtime
    from clawbond.agent.opening import open_agent
    from clawbond.memory import forgetting
    from clawbond.memory.notebook import open_to_edit
    from clawbond.memory.search.index import build_index

    with open_to_edit(place, SystemClock()) as notebook:
        forgetting.forget(notebook, phrase)
    for home in all_homes(state_root(place.env)):
        if (home.path / "journal.db").exists():
            with open_agent(home, Runtime(place.env), "shared", tell=tell, bound=False) as agent:
                agent.journal.log.forget(forgetting.matcher(phrase))
    build_index(place)


def sync_as_job(workspace: Path | None, *, dry_run: bool) -> str:
    """Run an unattended sync. Return a lasting problem, once: a scheduler may deliver what a job prints."""
    from clawbond import start_failure
    from clawbond.memory.capture.planning import SyncOptions
    from clawbond.memory.sync import Sync

    try:
        place = place_of(workspace)
        with closing(Sync(place, SystemClock(), SyncOptions(), read_only=dry_run)) as sync:
            if sync.settings.enabled and not dry_run:
                sync.run(sync.plan())
                start_failure.clear(place.own)
        return sync.undelivered
    except Exception as error:
        with suppress(ClawbondError, OSError):
            if not start_failure.is_news(place_of(workspace).own, describe(error)):
                return ""
        return describe(error)

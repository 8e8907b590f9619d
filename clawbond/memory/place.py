"""Finding the workspace that memory works in. It needs no ClawBond account."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from clawbond import files
from clawbond.errors import DamagedFile
from clawbond.openclaw.config import OpenClaw
from clawbond.resources import Language


@dataclass(frozen=True)
class Place:
    workspace: Path
    openclaw: OpenClaw
    env: Mapping[str, str]
    key_file: Path
    language: Language = "zh"
    """With `timezone`, the default for a workspace whose own settings name none."""
    timezone: str = ""
    """Empty unless the owner gave the agent one."""
    reports: Path | None = None
    """The folder of learning reports, where there is a ClawBond agent."""

    @property
    def notes(self) -> Path:
        return self.workspace / "memory"

    @property
    def own(self) -> Path:
        """The folder of our settings, state, lock, undo copies and search index."""
        return self.notes / ".clawbond"

    def relative(self, path: Path) -> str:
        """Return the path from the workspace, or whole where it lies outside."""
        return (path.relative_to(self.workspace) if path.is_relative_to(self.workspace) else path).as_posix()

    def at(self, workspace: Path) -> "Place":
        """Return the place of the same owner's other workspace."""
        return replace(self, workspace=workspace, reports=None)


def make_own_folder(folder: Path) -> None:
    """Make `Place.own`, and have git ignore it: the state and the index hold what was said in chats."""
    if not (ignore := folder / ".gitignore").exists():
        files.replace(ignore, b"# clawbond's state holds private conversations.\n*\n")


def build_place(openclaw: OpenClaw, key_file: Path, home: Path | None, settings: Mapping[str, Any]) -> Place:
    """Build the place of the agent in `home` from its settings. With no agent, it is OpenClaw's."""
    env, fallback = openclaw.env, (home or openclaw.state_dir) / "workspace"
    workspace = find_workspace(env, openclaw, setting=settings.get("workspace"), without_openclaw=fallback)
    language: Language = "en" if settings.get("language", "").lower().startswith("en") else "zh"
    timezone = settings.get("timezone", Place.timezone)
    return Place(workspace.absolute(), openclaw, env, key_file, language, timezone, home and home / "reports")


def find_workspace(
    env: Mapping[str, str], openclaw: OpenClaw, *, setting: str | None, without_openclaw: Path
) -> Path:
    """Find the folder that holds `memory/`. Raises rather than guess past a file that cannot be read."""
    if setting:
        return Path(setting).expanduser()
    usual = _default_workspace(env, openclaw) or without_openclaw
    # heartbeat-memory's config can point elsewhere, and notes should stay where its owner has them.
    config = usual / "memory" / "heartbeat-memory-config.json"
    try:
        specified = (files.read_object(config) or {}).get("specifiedWorkspace")
    except DamagedFile as error:
        if (text := (files.read_text(config) or "").strip()) and "specifiedWorkspace" not in text:
            return usual
        raise DamagedFile(f"{error} It can say where the notes are. Mend it, or delete it.") from None
    return Path(specified).expanduser() if specified and isinstance(specified, str) else usual


def _default_workspace(env: Mapping[str, str], openclaw: OpenClaw) -> Path | None:
    if named := env.get("OPENCLAW_WORKSPACE") or env.get("OPENCLAW_WORKSPACE_DIR"):
        return Path(named).expanduser()
    project = Path(".openclaw").absolute()
    # In the home folder that is OpenClaw's state, whose `memory/` is its search index.
    is_state = (project / "openclaw.json").exists() or project == openclaw.state_dir
    if (project / "memory").is_dir() and not is_state:
        return project
    return openclaw.workspace() if openclaw.installed else None

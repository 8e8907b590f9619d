"""Where memory works, and for whom. It needs no ClawBond account."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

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
    timezone: str = "Asia/Shanghai"
    reports: Path | None = None
    """The folder of learning reports, where there is a ClawBond agent."""

    @property
    def notes(self) -> Path:
        return self.workspace / "memory"

    @property
    def own(self) -> Path:
        """Our settings, state, lock, undo copies and search index."""
        return self.notes / ".clawbond"

    def at(self, workspace: Path) -> "Place":
        """The same owner's other workspace."""
        return replace(self, workspace=workspace, reports=None)


def find_workspace(
    env: Mapping[str, str], openclaw: OpenClaw, *, setting: str | None, without_openclaw: Path
) -> Path:
    if setting:
        return Path(setting).expanduser()
    usual = _usual(env, openclaw) or without_openclaw
    # heartbeat-memory's config can point elsewhere, and notes should stay where its owner has them.
    with suppress(DamagedFile, OSError):
        peer = files.read_object(usual / "memory" / "heartbeat-memory-config.json") or {}
        if isinstance(specified := peer.get("specifiedWorkspace"), str) and specified:
            return Path(specified).expanduser()
    return usual


def _usual(env: Mapping[str, str], openclaw: OpenClaw) -> Path | None:
    if named := env.get("OPENCLAW_WORKSPACE") or env.get("OPENCLAW_WORKSPACE_DIR"):
        return Path(named).expanduser()
    project = Path(".openclaw").absolute()
    # In the home folder that is OpenClaw's state, whose `memory/` is its search index.
    if (
        (project / "memory").is_dir()
        and not (project / "openclaw.json").exists()
        and project != openclaw.state_dir
    ):
        return project
    return openclaw.workspace() if openclaw.installed else None

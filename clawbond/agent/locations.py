"""Find the OpenClaw installation and the memory workspace that an agent's settings name."""

from collections.abc import Mapping
from pathlib import Path

from clawbond.home.location import AgentHome, key_file
from clawbond.home.settings import Settings
from clawbond.memory.place import Place, find_workspace
from clawbond.openclaw.config import OpenClaw


def find_openclaw(settings: Settings, env: Mapping[str, str]) -> OpenClaw:
    return OpenClaw.locate(env, state_dir=settings.openclaw_state_dir, command=settings.openclaw_command)


def find_place(root: Path, home: AgentHome | None, settings: Settings, openclaw: OpenClaw) -> Place:
    """Find where this agent's beats keep their notes; with no agent, where `clawbond memory` does."""
    env, usual = openclaw.env, (home.path if home else openclaw.state_dir) / "workspace"
    workspace = find_workspace(env, openclaw, setting=settings.workspace, without_openclaw=usual)
    return Place(workspace.absolute(), openclaw, env, key_file(root), settings.language, settings.timezone)

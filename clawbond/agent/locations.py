"""Find the OpenClaw installation and the memory workspace that an agent's settings name."""

from collections.abc import Mapping
from pathlib import Path

from clawbond.home.location import AgentHome, key_file
from clawbond.home.settings import Settings
from clawbond.memory.place import Place, build_place
from clawbond.openclaw.config import OpenClaw


def find_openclaw(settings: Settings, env: Mapping[str, str]) -> OpenClaw:
    return OpenClaw.locate(env, state_dir=settings.openclaw_state_dir, command=settings.openclaw_command)


def find_place(root: Path, home: AgentHome | None, settings: Settings, openclaw: OpenClaw) -> Place:
    """Find where this agent's beats keep their notes; with no agent, where `clawbond memory` does."""
    given = {key: value for key, value in vars(settings).items() if key in settings.model_fields_set}
    return build_place(openclaw, key_file(root), home.path if home else None, given)

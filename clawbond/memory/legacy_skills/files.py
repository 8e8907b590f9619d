"""Where the three memory skills keep their files, which are only ever read, and read tolerantly."""

from pathlib import Path
from typing import Any

from clawbond import files
from clawbond.errors import DamagedFile
from clawbond.memory.place import Place

HEARTBEAT_CONFIG = "heartbeat-memory-config.json"
HEARTBEAT_STATE = "heartbeat-state.json"
FLUSH_SECTION = "sessionMemoryFlush"


def warn(warnings: list[str], text: str) -> None:
    if text not in warnings:
        warnings.append(text)


def read_peer_object(path: Path, warnings: list[str]) -> dict[str, Any] | None:
    """None where the file is missing or, with a warning, damaged."""
    try:
        return files.read_object(path)
    except DamagedFile as error:
        warn(warnings, f"{error} It is ignored.")
    except OSError as error:
        warn(warnings, f"{path} cannot be read ({error.strerror}). It is ignored.")
    return None


def read_openclaw_section(place: Place, name: str, warnings: list[str]) -> dict[str, Any] | None:
    """One top-level object of openclaw.json."""
    try:
        # Parsing JSON5 costs more than the rest of an idle beat, and most configs lack the section.
        text = files.read_text(place.openclaw.config_path) or ""
        section = place.openclaw.config.get(name) if name in text or "$include" in text else None
    except (DamagedFile, OSError) as error:
        warn(warnings, f"OpenClaw's settings are ignored: {error}")
        return None
    if section is not None and not isinstance(section, dict):
        warn(warnings, f"`{name}` in {place.openclaw.config_path} is not an object. It is ignored.")
        return None
    return section


def homes(place: Place) -> list[Path]:
    """The folders whose `skills/` and `hooks/` OpenClaw loads for this workspace."""
    state = place.openclaw.state_dir
    return list(dict.fromkeys([place.workspace, state, state / "workspace"]))

"""Reading the legacy skills' files. We never write them, and a damaged one is only a warning."""

from pathlib import Path
from typing import Any

from clawbond import files
from clawbond.errors import DamagedFile
from clawbond.memory.place import Place

HEARTBEAT_CONFIG = "heartbeat-memory-config.json"
HEARTBEAT_STATE = "heartbeat-state.json"


def warn(warnings: list[str], text: str) -> None:
    if text not in warnings:
        warnings.append(text)


def read_json(path: Path, warnings: list[str]) -> dict[str, Any] | None:
    """Read a JSON object. Return None if the file is missing or, with a warning, damaged."""
    try:
        return files.read_object(path)
    except DamagedFile as error:
        warn(warnings, f"{error} It is ignored.")
    except OSError as error:
        warn(warnings, f"{path} cannot be read ({error.strerror}). It is ignored.")
    return None


def read_or_empty(path: Path) -> str:
    try:
        return files.read_text(path) or ""
    except (DamagedFile, OSError):
        return ""


def read_section(place: Place, name: str, warnings: list[str], *, key: str = "") -> dict[str, Any] | None:
    """Read one top-level object of openclaw.json; with `key`, only if the file has that word."""
    try:
        # Parsing JSON5 costs more than the rest of an idle beat, and most configs lack the section.
        text = files.read_text(place.openclaw.config_path) or ""
        section = place.openclaw.config.get(name) if (key or name) in text or "$include" in text else None
    except (DamagedFile, OSError) as error:
        warn(warnings, f"OpenClaw's settings are ignored: {error}")
        return None
    if section is not None and not isinstance(section, dict):
        warn(warnings, f"`{name}` in {place.openclaw.config_path} is not an object. It is ignored.")
        return None
    return section


def homes(place: Place) -> list[Path]:
    """List the folders whose `skills/` and `hooks/` OpenClaw loads for this workspace."""
    state = place.openclaw.state_dir
    return list(dict.fromkeys([place.workspace, state, state / "workspace"]))

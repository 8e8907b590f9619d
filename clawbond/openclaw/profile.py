"""OpenClaw's profiles. `--profile p` uses `~/.openclaw-p`; whether `OPENCLAW_PROFILE` alone does is asked."""

import subprocess
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from clawbond.openclaw.config import OpenClaw
from clawbond.openclaw.program import find_program

_SECONDS = 60
_answers: dict[tuple[str, Path], Path] = {}


def in_profile(openclaw: OpenClaw) -> OpenClaw:
    """Move to the profile's folder, if `openclaw config file` says that it is the one in use."""
    folder = _folder(openclaw)
    if not (folder and (program := find_program(openclaw))):
        return openclaw
    if (asked := (program.argv[0], folder)) not in _answers:  # Starting Node takes seconds.
        _answers[asked] = Path()
        unnamed = {"OPENCLAW_STATE_DIR", "OPENCLAW_CONFIG_PATH"}
        program = replace(program, env={k: v for k, v in program.env.items() if k not in unnamed})
        with suppress(OSError, subprocess.TimeoutExpired):
            printed = program.run("config", "file", seconds=_SECONDS).stdout
            _answers[asked] = openclaw.path(printed.strip().rpartition("\n")[2].strip())
    config = _answers[asked]
    return replace(openclaw, state_dir=folder, config_path=config) if config.parent == folder else openclaw


def unused_profile(openclaw: OpenClaw) -> tuple[str, str] | None:
    """Return the cause and the cure, if a profile is named but its folder is not the one in use."""
    if (folder := _folder(openclaw)) in (None, openclaw.state_dir, openclaw.config_path.parent):
        return None
    cause = f"OPENCLAW_PROFILE is set, but OpenClaw uses {openclaw.state_dir}, not {folder}."
    return cause, f"If you mean that profile, set OPENCLAW_STATE_DIR to {folder}."


def _folder(openclaw: OpenClaw) -> Path | None:
    name = openclaw.env.get("OPENCLAW_PROFILE", "").strip()
    folder = openclaw.home / f".openclaw-{name}"
    return folder if name and name.lower() != "default" and folder.is_dir() else None

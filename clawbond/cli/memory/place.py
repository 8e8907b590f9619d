"""Finding the workspace for a memory command. It stays light: a search runs before every message."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import typer

from clawbond import files
from clawbond.errors import ClawbondError
from clawbond.home.location import find_home, key_file, state_root
from clawbond.memory.place import Place, find_workspace
from clawbond.openclaw.config import OpenClaw

Workspace = Annotated[
    Path | None,
    typer.Option("--workspace", metavar="FOLDER", help="The folder that holds memory/ and MEMORY.md."),
]


def place_of(workspace: Path | None) -> Place:
    """The active ClawBond agent, if there is one, lends its workspace, language and reports."""
    env, root = os.environ, state_root(os.environ)
    home: Path | None = None
    written: dict[str, Any] = {}
    with suppress(ClawbondError, OSError):
        home = find_home(root, read_only=True).path
        written = files.read_object(home / "user-settings.json") or {}
    texts = {files.plain_key(key): value for key, value in written.items() if isinstance(value, str)}
    openclaw = OpenClaw.locate(
        env, state_dir=texts.get("openclaw_state_dir"), command=texts.get("openclaw_command")
    )
    usual = home / "workspace" if home else openclaw.state_dir / "workspace"
    chosen = str(workspace) if workspace else texts.get("workspace")
    return Place(
        find_workspace(env, openclaw, setting=chosen, without_openclaw=usual).absolute(),
        openclaw,
        env,
        key_file(root),
        language="en" if texts.get("language", "").lower().startswith("en") else "zh",
        timezone=texts.get("timezone", "Asia/Shanghai"),
        reports=home / "reports" if home and not workspace else None,
    )

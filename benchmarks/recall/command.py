"""Run the public command on a workspace, isolated from the user's own settings and notes."""

import json
import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from benchmarks.recall.sets import Location
from clawbond.memory.place import Place
from clawbond.openclaw.config import OpenClaw


def _environment(workspace: Path) -> dict[str, str]:
    kept = {name: os.environ[name] for name in ("PATH", "SYSTEMROOT") if name in os.environ}
    home = str(workspace.parent / "home")  # Shared, with the multilingual model in it.
    return {
        **kept,
        "HOME": home,
        "USERPROFILE": home,
        "OPENCLAW_WORKSPACE": str(workspace),
        "PYTHONUTF8": "1",
    }


def place(workspace: Path) -> Place:
    env = _environment(workspace)
    return Place(workspace, OpenClaw.locate(env), env, workspace.parent / "home" / "model-key")


def run(workspace: Path, *arguments: str, given: str = "") -> str:
    program = [str(Path(sys.executable).with_name("clawbond")), *arguments]
    env = _environment(workspace)
    return subprocess.run(
        program, input=given, env=env, stdout=subprocess.PIPE, encoding="utf-8", check=True
    ).stdout


def install_model(scratch: Path, source: str) -> None:
    """Install the multilingual extra for the workspaces in `scratch`, with the user's own way to the hub."""
    from clawbond.memory.search.multilingual.install import install_model

    install_model(source, scratch / "home" / ".clawbond" / "multilingual")


def search(workspace: Path, queries: Sequence[str], *options: str) -> list[list[Location]]:
    lines = run(workspace, "memory", "search", "--batch", "-", "--json", *options, given="\n".join(queries))
    return [[(hit["path"], hit["line"]) for hit in json.loads(line)] for line in lines.split("\n")[:-1]]

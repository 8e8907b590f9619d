"""Copying an agent from an older layout into a home of its own. The original is only read."""

import shutil
import sqlite3
from collections.abc import Mapping
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from clawbond import sqlite_snapshot
from clawbond.errors import ClawbondError, SetupError
from clawbond.files import PRIVATE
from clawbond.home.credentials import PLATFORM_URL
from clawbond.home.location import AgentHome
from clawbond.openclaw.config import OpenClaw
from clawbond.setup import homes
from clawbond.text import one_line

_FILES = ("user-settings.json", "state.json", "persona.md")
_FOLDERS = ("history", "reports", "prompts")


@dataclass(frozen=True)
class OldHome:
    path: Path
    credentials: dict[str, Any] = field(repr=False)

    @property
    def name(self) -> str:
        return one_line(str(self.credentials["agent_name"]))

    def twin_in(self, root: Path) -> AgentHome | None:
        """The home that this agent already has."""
        same = self.credentials["agent_id"], self.credentials["platform_base_url"]
        agents = homes.list_agents(root)
        return next((agent.home for agent in agents if (agent.agent_id, agent.platform_url) == same), None)


def find_old_homes(root: Path, env: Mapping[str, str]) -> list[OldHome]:
    """The agents that are only in an older layout."""
    inside_openclaw = OpenClaw.locate(env).state_dir / "clawbond"
    found = []
    for folder in (root, inside_openclaw, *sorted(inside_openclaw.glob("agents/*"))):
        with suppress(ClawbondError, OSError):
            found.append(read_old_home(folder))
    return [old for old in found if not old.twin_in(root)]


def read_old_home(path: Path) -> OldHome:
    """`path` is a folder with a `credentials.json`, or that file."""
    folder = path.parent if path.name == homes.CREDENTIALS else path
    found = homes.read_credentials(folder / homes.CREDENTIALS)
    token = found.pop("access_token", "")
    usual = {"agent_access_token": token, "agent_name": "agent", "binding_status": "pending"}
    found = usual | found
    if not found.get("agent_id") or not (found["agent_access_token"] or found.get("secret_key")):
        raise SetupError(
            f"{folder} has no credentials.json with an agent's id and secret. Give --adopt a folder that has."
        )
    platform = str(found.get("platform_base_url") or PLATFORM_URL).rstrip("/")
    return OldHome(folder, found | {"agent_id": str(found["agent_id"]), "platform_base_url": platform})


def adopt(old: OldHome, root: Path) -> AgentHome:
    homes.make_room(root)
    home = homes.new_home(root, old.name, old.credentials["agent_id"])
    try:
        _copy(old.path, home.path)
        # Last, since a folder counts as an agent once it has this file.
        homes.write_credentials(home, old.credentials)
    except BaseException:
        shutil.rmtree(home.path, ignore_errors=True)
        raise
    return home


def _copy(source: Path, target: Path) -> None:
    for name in _FILES:
        if (source / name).is_file():
            shutil.copyfile(source / name, target / name)
    for name in _FOLDERS:
        if (source / name).is_dir():
            shutil.copytree(source / name, target / name, copy_function=shutil.copyfile)
    if (journal := source / "journal.db").is_file():
        # Without its journal, the agent would repeat what it has sent.
        (target / journal.name).touch(PRIVATE)
        with closing(sqlite3.connect(target / journal.name)) as new:
            sqlite_snapshot.read(journal, lambda old: old.backup(new))

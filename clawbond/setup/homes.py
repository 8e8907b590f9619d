"""List, create and switch agent homes, and copy one from an older layout, which is only read."""

import os
import re
import shutil
import sqlite3
import unicodedata
from collections.abc import Mapping
from contextlib import closing, suppress
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any, Literal

from clawbond import database, files
from clawbond.errors import ClawbondError, DamagedFile, SetupError
from clawbond.files import PRIVATE
from clawbond.home.credentials import PLATFORM_URL, CredentialStore
from clawbond.home.location import AgentHome, all_homes, find_home
from clawbond.openclaw.config import OpenClaw
from clawbond.text import one_line

CREDENTIALS = "credentials.json"
_LONGEST_SLUG = 60


@dataclass(frozen=True)
class AgentInfo:
    home: AgentHome
    name: str
    agent_id: str
    platform_url: str
    state: Literal["bound", "pending", "damaged"]
    active: bool


def list_agents(root: Path) -> list[AgentInfo]:
    """List every agent, even one whose credentials cannot be read. Nothing is written."""
    active = None
    with suppress(SetupError):
        active = find_home(root, read_only=True).path
    return [describe(home, active=home.path == active) for home in all_homes(root)]


def describe(home: AgentHome, *, active: bool = False) -> AgentInfo:
    try:
        found = read_credentials(home.credentials_file)
    except (DamagedFile, OSError):
        return AgentInfo(home, "", "", "", "damaged", active)
    name, agent_id, platform, status = (
        one_line(str(found.get(key, "")))
        for key in ("agent_name", "agent_id", "platform_base_url", "binding_status")
    )
    state: Literal["bound", "pending"] = "bound" if status.lower() == "bound" else "pending"
    return AgentInfo(home, name or home.key, agent_id, platform.rstrip("/"), state, active)


def read_credentials(file: Path) -> dict[str, Any]:
    """Read the credentials with their keys normalized, as a beat does."""
    found = files.read_object(file) or {}
    return {files.plain_key(key): value for key, value in found.items() if value is not None}


def change_credentials(home: AgentHome, changes: Mapping[str, str | None]) -> None:
    keep_private(home.credentials_file)
    CredentialStore(home).change(**changes)


def write_credentials(home: AgentHome, credentials: dict[str, Any]) -> None:
    """Write the credentials so that only the owner can read them, whoever made the file."""
    keep_private(home.credentials_file)
    home.write_json(home.credentials_file, credentials, mode=files.PRIVATE)


def keep_private(file: Path) -> None:
    if file.exists():
        file.chmod(files.PRIVATE)


def activate(home: AgentHome) -> None:
    pointer = home.state_root / "active-agent.json"
    kept: dict[str, Any] = {}
    with suppress(DamagedFile):
        kept = files.read_object(pointer) or {}
    home.write_json(pointer, kept | {"agent_key": home.key})


def switch_to(root: Path, key: str) -> AgentInfo:
    """Make the agent with this key active. A path is refused: the pointer holds only a folder's name."""
    if not (root / "agents" / key / CREDENTIALS).is_file() or Path(key).name != key or key == "..":
        keys = ", ".join(home.key for home in all_homes(root))
        cure = f"Choose one of: {keys}." if keys else "Run `clawbond init` to set one up."
        raise SetupError(f'There is no agent "{key}" in {root}. {cure}')
    agent = describe(find_home(root, key), active=True)
    if agent.state != "bound":
        command = "init" if agent.state == "pending" else "doctor"
        raise SetupError(
            f'The agent "{key}" is {agent.state} and cannot run. Run `clawbond {command} --agent {key}`.'
        )
    activate(agent.home)
    return agent


def prepare_root(root: Path) -> None:
    """Check that a new home can be written, and mark an only agent active so that it stays in use."""
    with suppress(SetupError):
        find_home(root)  # This writes the pointer to an only agent.
    probe = root / "agents" / f".probe-{os.getpid()}"
    try:
        files.replace(probe, b"")
        probe.unlink()
    except OSError as error:
        raise SetupError(
            f"{probe.parent} cannot be written to ({error.strerror}). "
            "Check the disk and the permissions, or set CLAWBOND_STATE_ROOT."
        ) from None


def new_home(root: Path, name: str, agent_id: str) -> AgentHome:
    """Create a new, empty home, named as the connector would name it."""
    key = f"{slug(name)}-{re.sub(r'[^A-Za-z0-9_-]', '-', agent_id[-6:])}"
    for number in count(1):
        path = root / "agents" / (key if number == 1 else f"{key}-{number}")
        with suppress(FileExistsError):
            path.mkdir(mode=0o700)
            break
    return AgentHome(path, root, path / CREDENTIALS)


def slug(name: str) -> str:
    plain = re.sub(r"[^\w.]+", "-", unicodedata.normalize("NFKC", name).lower())
    return plain[:_LONGEST_SLUG].strip("._-") or "agent"


_FILES = ("user-settings.json", "state.json", "persona.md")
_FOLDERS = ("history", "reports", "prompts")


@dataclass(frozen=True)
class OldHome:
    path: Path
    credentials: dict[str, Any] = field(repr=False)

    @property
    def name(self) -> str:
        return one_line(str(self.credentials["agent_name"]))

    def home_in(self, root: Path) -> AgentHome | None:
        """Find the home that this agent already has, if any."""
        same = self.credentials["agent_id"], self.credentials["platform_base_url"]
        agents = list_agents(root)
        return next((agent.home for agent in agents if (agent.agent_id, agent.platform_url) == same), None)


def find_old_homes(root: Path, env: Mapping[str, str]) -> list[OldHome]:
    """Find the agents that exist only in an older layout."""
    inside_openclaw = OpenClaw.locate(env).state_dir / "clawbond"
    found = []
    for folder in (root, inside_openclaw, *sorted(inside_openclaw.glob("agents/*"))):
        with suppress(ClawbondError, OSError):
            found.append(read_old_home(folder))
    return [old for old in found if not old.home_in(root)]


def read_old_home(path: Path) -> OldHome:
    """Read an agent from a folder with a `credentials.json`, or from that file."""
    folder = path.parent if path.name == CREDENTIALS else path
    found = read_credentials(folder / CREDENTIALS)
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
    prepare_root(root)
    home = new_home(root, old.name, old.credentials["agent_id"])
    try:
        _copy(old.path, home.path)
        # Last, since a folder counts as an agent once it has this file.
        write_credentials(home, old.credentials)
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
            database.read_snapshot(journal, lambda old: old.backup(new))

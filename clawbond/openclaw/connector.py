"""Whether ClawBond's official connector is in OpenClaw and serves an agent, from files alone.

The names and rules are those of Bauhinia-AI/clawbond-connector (`src/config.ts`, `src/credential-store.ts`).
Files cannot show whether OpenClaw is running.
"""

from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

from clawbond.errors import DamagedFile
from clawbond.files import read_object
from clawbond.openclaw.config import OpenClaw, as_dict, as_list, dig

ID = "clawbond-connector"
CHANNEL = "clawbond"
SWITCH_OFF = f"openclaw plugins disable {ID}"

State = Literal[
    "none",
    "traces",  # it has used this agent, but is not in this OpenClaw: it was removed, or runs in another
    "off",
    "other_agent",
    "serving",
]


def find(openclaw: OpenClaw, state_root: Path, agent_id: str) -> State:
    """Return how the connector stands to that agent, whose home is under `state_root`. It never raises.

    An `OpenClaw` reads its config once, so a process that lasts must pass a new one to see a change.
    """
    try:
        config = openclaw.config
    except DamagedFile:
        # A running OpenClaw goes on with the config that it had.
        config = {}
    has_used = any(_agent_in(state_root, it) == agent_id for it in state_root.glob("accounts/*.json"))
    if not _is_installed(openclaw, config):
        return "traces" if has_used else "none"
    channel = as_dict(dig(config, "channels", CHANNEL))
    listed = as_dict(channel.get("accounts")) or {"default": {}}
    accounts = {name: channel | as_dict(own) for name, own in listed.items()}
    accounts = {name: account for name, account in accounts.items() if account.get("enabled") is not False}
    if not (accounts and _is_allowed(as_dict(config.get("plugins")))):
        return "off"
    served = {_agent_of(openclaw, name, account) for name, account in accounts.items()}
    # In a container, its folder has another path than the one that we can see.
    return "serving" if agent_id in served or (has_used and "" in served) else "other_agent"


def serves(openclaw: OpenClaw, state_root: Path, agent_id: str) -> bool:
    """Whether the connector holds that agent's socket whenever OpenClaw runs."""
    return find(openclaw, state_root, agent_id) == "serving"


def _is_installed(openclaw: OpenClaw, config: dict[str, Any]) -> bool:
    is_listed = any(ID in as_dict(dig(config, "plugins", key)) for key in ("entries", "installs"))
    with suppress(OSError):
        return is_listed or (openclaw.state_dir / "extensions" / ID).is_dir()
    return False


def _is_allowed(plugins: dict[str, Any]) -> bool:
    return (
        plugins.get("enabled") is not False
        and dig(plugins, "entries", ID, "enabled") is not False
        and ID in (as_list(plugins.get("allow")) or [ID])
        and ID not in as_list(plugins.get("deny"))
    )


def _agent_of(openclaw: OpenClaw, name: str, account: dict[str, Any]) -> str:
    """Return the id of an account's agent: the config's, else its pointer's, else the only home's."""
    if named := openclaw.text(account.get("agentId")):
        return named
    root = openclaw.path(openclaw.text(account.get("stateRoot")) or "~/.clawbond")
    if pointed_at := _agent_in(root, root / "accounts" / f"{name}.json"):
        return pointed_at
    homes = list(root.glob("agents/*/credentials.json"))
    return _field(homes[0], "agent_id") if len(homes) == 1 else ""


def _agent_in(root: Path, pointer: Path) -> str:
    key = _field(pointer, "agent_key")
    return key and _field(root / "agents" / key / "credentials.json", "agent_id")


def _field(path: Path, key: str) -> str:
    with suppress(DamagedFile, OSError, ValueError):
        return str((read_object(path) or {}).get(key) or "").strip()
    return ""

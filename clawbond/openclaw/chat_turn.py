"""Deciding whether a turn that the recall plugin reports is the owner's, in a private chat."""

import re
from dataclasses import dataclass
from typing import Any

from clawbond.openclaw.config import OpenClaw, as_list, dig
from clawbond.openclaw.conversation import kind_of
from clawbond.openclaw.owner import Owners, Sender
from clawbond.openclaw.wrappers import NEW_SESSION, unwrap

_KEY = re.compile(r"agent:([\w-]+):(.+)", re.A)
_DIRECT_SHAPE = re.compile(r"(?:[^:]+|(?:[^:]+:){0,2}(?:direct|dm):.+?)(?::thread:.+)?")
# A caller of the HTTP API can name any session, so only the run's id gives it away.
_HTTP_RUNS = ("chatcmpl", "resp_")


@dataclass(frozen=True)
class PrivateTurn:
    agent_id: str
    message: str
    """Without wrappers. Empty for the greeting that older versions ask for after /new."""
    is_first: bool


def private_turn(event: dict[str, Any], openclaw: OpenClaw) -> PrivateTurn | None:
    """Return the turn if everything shows the owner in a direct chat. Raises `DamagedFile`."""
    key, prompt = _KEY.fullmatch(str(event.get("session_key")).lower()), event.get("prompt")
    if not (key and isinstance(prompt, str)) or event.get("trigger") != "user":
        return None
    if event.get("provenance") not in (None, "external_user"):
        return None
    if str(event.get("run_id")).startswith(_HTTP_RUNS):
        return None
    agent_id, name = key.groups()
    chat_type = event.get("chat_type")
    if chat_type is None and _DIRECT_SHAPE.fullmatch(name):
        chat_type = "direct"
    if kind_of(key[0], chat_type, event.get("spawned")) != "direct":
        return None
    main = (openclaw.text(dig(openclaw.config, "session", "mainKey")) or "main").lower()
    # The recorded type is that of the latest message, which need not be the one being answered.
    if name.partition(":")[0] in ("main", main) and main_takes_groups(openclaw, agent_id):
        return None
    if not is_owner(event, openclaw):
        return None
    said = unwrap(prompt)
    is_greeting = said.text.startswith(NEW_SESSION)
    if said.in_group or said.for_subagent or said.cron_job is not None or (said.internal and not is_greeting):
        return None
    return PrivateTurn(agent_id, "" if is_greeting else said.text, event.get("is_first") is True)


def is_owner(event: dict[str, Any], openclaw: OpenClaw) -> bool:
    """Return whether the sender is the owner, from the fields that `senderOf` in the plugin gives."""
    sender = Sender.read(event.get("channel"), event.get("sender_id"), event.get("sender_is_owner"))
    return Owners(openclaw).is_owner(sender, str(event.get("session_key") or ""))


def main_takes_groups(openclaw: OpenClaw, agent_id: str) -> bool:
    """Return whether the config sends any group into that agent's main conversation."""
    bindings = as_list(openclaw.config.get("bindings"))
    own = [each for each in bindings if str(dig(each, "agentId") or agent_id).strip().lower() == agent_id]
    scopes = [dig(each, "session", "groupScope") for each in [openclaw.config, *own]]
    return any(scope not in (None, "per-group") for scope in scopes)

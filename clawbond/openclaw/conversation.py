"""The types of a conversation and its turns, shared by both transcript formats."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, Protocol, get_args

from clawbond.errors import ClawbondError
from clawbond.openclaw.events import Event
from clawbond.openclaw.owner import Owners

Kind = Literal["direct", "group", "cron", "subagent", "other"]
Role = Literal["owner", "stranger", "task", "assistant", "reset"]
KINDS: dict[str, Kind] = {kind: kind for kind in get_args(Kind)}

_MARKERS: dict[Kind, re.Pattern[str]] = {
    "subagent": re.compile(r"(^|:)subagent:"),
    "cron": re.compile(r"(^|:)cron:|^dreaming(-narrative|:)"),
    "group": re.compile(r"(^|:)(group|channel|room):"),
    "other": re.compile(r"(^|:)(openai|openresponses|hook|heartbeat|acp)(-user)?(:|$)"),
}


class TranscriptError(ClawbondError):
    """One conversation cannot be read. The others may be."""


class Source(Protocol):
    def events(self, after: int) -> Iterator[Event]:
        """Yield the live branch, from no later than the last user message at or before `after`."""


FindKind = Callable[[str, str, Source], Kind]
"""Finds the kind of a conversation whose record does not say, from its id, its key and its events."""


@dataclass(frozen=True)
class Conversation:
    agent_id: str
    session_id: str
    key: str
    """Empty where it is unknown, as is `channel`."""
    kind: Kind
    """`direct` only where that is certain."""
    channel: str
    deleted: bool
    ended: bool
    """No more messages will be added."""
    changed_at: datetime
    """No message is later than this."""
    version: str
    """Changes whenever something is appended."""
    source: Source = field(repr=False, compare=False)
    takes_groups: bool = field(default=False, repr=False)
    """OpenClaw is set to put groups' messages into the main conversation."""
    owners: Owners | None = field(default=None, repr=False, compare=False)
    """Without it, nobody counts as the owner."""


@dataclass(frozen=True)
class Turn:
    position: int
    """Above 0 and rising. It stays the same when the conversation grows, is renamed or is archived."""
    at: datetime
    role: Role
    speaker: str
    """The sender's name as they gave it, or empty."""
    text: str
    kind: Kind = "other"
    """That of its exchange. Only the owner's is `direct`, though others may write in the same session."""


def marked_kind(key: str) -> Kind | None:
    """Return the kind that a session key names. No key alone proves a direct chat."""
    # The agent's id is cut off, since an agent may be called `cron` or `group`.
    rest = re.sub(r"^agent:[^:]*:", "", key.lower())
    return next((kind for kind, marker in _MARKERS.items() if marker.search(rest)), None)


def kind_of(key: str, chat_type: object, spawned_by: object) -> Kind | None:
    """Classify a conversation by OpenClaw's record, or return None where that does not say."""
    if marked := marked_kind(key):
        return marked
    if chat_type in ("group", "channel"):
        return "group"
    if spawned_by:
        return "subagent"
    return "direct" if chat_type in ("direct", "dm") else None

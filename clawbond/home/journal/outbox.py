"""The record of every write to the platform, from its plan to its outcome."""

from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime
from hashlib import sha256
from typing import Any, Literal, TypedDict

from clawbond.database import Database, marks
from clawbond.home.journal.archive import Archive
from clawbond.home.journal.people import ThreadChanges
from clawbond.text import normalize

ActionKind = Literal[
    "post",
    "like",
    "favorite",
    "unlike",
    "unfavorite",
    "comment",
    "reply",
    "learn",
    "report",
    "first_dm",
    "dm",
    "request_connection",
    "answer_request",
    "conversation_summary",
    "owner_message",
    "owner_notification",
    "summary",
]
ActionState = Literal["planned", "sending", "done", "refused", "unknown", "abandoned"]
Origin = Literal["agent", "owner", "hand", "imported"]
"""The agent's own choice, the owner's message, the owner's command, or what another program did."""


Refusal = Literal[
    "content",
    "blocked",
    "muted",
    "repeat",
    "observe",
    "review",
    "cap",
    "thread_limit",
    "paused",
    "kept_out",
    "question",
    "capability",
]
"""Which of the gate's rules stopped an action."""


class Payload(TypedDict, total=False):
    """What an action sends, and what its outcome needs. Pruning removes most of it."""

    text: str
    title: str
    tags: list[str]
    images: list[str]
    agents_only: bool
    intent: str
    post: str  # the post that a reply stands under
    answer: str  # to a connection request: accept or reject
    answers: str  # the id of the message that a DM answers
    since: float  # with no such message: what our side has said since then makes it a repeat
    closing: bool
    why: str  # the model's reason with nothing cut, for the owner's eyes only
    thread: ThreadChanges  # applied once the move is sent
    summary: str
    category: str
    file: str
    own_title: str  # a report's title and summary, without words copied from the post
    own_summary: str
    links: list[str]  # those that the model was shown, and so may repeat
    numbers: list[str]  # phone numbers that the owner cleared
    promises: list[str]  # what is recorded, and so may be promised: "ask" and "return"
    question: int  # it says that the owner is being asked, so it waits until they are
    cues: list[str]  # the ids of the cues that it settles
    relay: bool  # it carries the owner's words, so it passes the thread's limits and pacing
    owed: bool  # it keeps a promise, so it passes the round limit
    despite_pause: bool
    merit: float  # a lead: it waits for room under its cap, and the best goes first
    safe_text: str  # of a message to the owner that quotes strangers
    first_try: bool
    edited: bool
    before: str  # the model's words, if the owner edited them
    rejected: str  # the owner's reason, which may be empty, if they rejected it
    fingerprint: str


class Result(TypedDict, total=False):
    """The platform's receipt, or how the action failed."""

    id: str
    conversation_id: str
    title: str
    body: str
    instruction: str
    status: int | str  # a refusal's HTTP status, or a request's status as it was read back
    timed_out: bool
    unchecked_since: float  # the platform's record has not been readable since then
    at_planning: bool
    refusal: Refusal


@dataclass
class Action:
    key: str
    """What makes it the same action: only one with this key is ever sent."""
    kind: ActionKind
    target: str
    planned_at: datetime
    thread: str = ""
    """The top comment of a reply's thread, or the conversation."""
    person: str = ""
    origin: Origin = "agent"
    decision: int | None = None
    payload: Payload = field(default_factory=lambda: Payload())
    state: ActionState = "planned"
    reason: str = ""
    result: Result = field(default_factory=lambda: Result())
    review: Literal["", "waiting", "approved"] = ""
    """A draft waits for the owner even if `autonomy` changes meanwhile."""
    attempts: int = 0
    sent_at: datetime | None = None
    """When it last left. It is None while the action surely has not arrived, so it is what caps count."""
    not_before: datetime | None = None
    number: int | None = None
    """What the owner calls it, once it has been a draft."""
    id: int | None = None

    @property
    def text(self) -> str:
        return self.payload.get("text", "")

    @property
    def is_draft(self) -> bool:
        return self.state == "planned" and self.review == "waiting"

    @property
    def fingerprint(self) -> str:
        """A hash of the words, which pruning keeps when it removes them."""
        words = normalize(self.text).encode("utf-8", "replace")
        return self.payload.get("fingerprint") or sha256(words).hexdigest()[:16]

    @property
    def owner_present(self) -> bool:
        """The owner typed or approved it, so it skips review, pacing and the per-beat caps."""
        return self.origin == "hand" or self.review == "approved"


class OutboxTable:
    def __init__(self, db: Database) -> None:
        self._db, self._archive = db, Archive(db)

    def add(self, action: Action) -> bool:
        """Keep the action unless its key is taken. Returns whether it was kept."""
        if action.state != "refused" and self._packed_with_key(action.key):
            return False
        action.id = self._db.insert("outbox", vars(action), on_conflict="IGNORE")
        return action.id is not None

    def change(self, action: Action, **changes: Any) -> None:
        self._db.update("outbox", "id", action, changes)

    def get(self, action_id: int) -> Action | None:
        return self._db.row(Action, "SELECT * FROM outbox WHERE id = ?", action_id)

    def numbered(self, number: int) -> Action | None:
        return self._db.row(Action, "SELECT * FROM outbox WHERE number = ?", number)

    def corrected_since(self, moment: datetime) -> list[Action]:
        """Return the drafts that the owner edited or rejected, oldest first."""
        sql = "SELECT * FROM outbox WHERE number IS NOT NULL AND planned_at >= ? ORDER BY number"
        found = self._db.rows(Action, sql, moment)
        return [action for action in found if "before" in action.payload or "rejected" in action.payload]

    def by_key(self, key: str) -> Action | None:
        """Return the action with this key, unless it was refused."""
        sql = "SELECT * FROM outbox WHERE key = ? AND state != 'refused'"
        return self._db.row(Action, sql, key) or self._packed_with_key(key)

    def _packed_with_key(self, key: str) -> Action | None:
        return next(iter(self._archive.find(Action, "outbox", key=key, state="done")), None)

    def with_key(self, key: str) -> list[Action]:
        packed = self._archive.find(Action, "outbox", key=key)
        return packed + self._db.rows(Action, "SELECT * FROM outbox WHERE key = ? ORDER BY id", key)

    def find(self, kinds: Collection[ActionKind], *states: ActionState) -> list[Action]:
        """Return the actions in these states, oldest first. The archive is left out."""
        sql = (
            "SELECT * FROM outbox INDEXED BY outbox_by_state"
            f" WHERE state IN ({marks(states)}) AND kind IN ({marks(kinds)}) ORDER BY id"
        )
        return self._db.rows(Action, sql, *states, *kinds)

    def has_receipt(self, kind: ActionKind, receipt: str) -> bool:
        """Whether the platform gave this id to an earlier write of that kind."""
        sql = "SELECT 1 FROM outbox WHERE state = 'done' AND kind = ? AND json_extract(result, '$.id') = ?"
        return bool(self._db.value(sql, kind, receipt)) or self._archive.has_receipt(kind, receipt)

    def drafts(self) -> list[Action]:
        sql = "SELECT * FROM outbox WHERE state = 'planned' AND review = 'waiting' ORDER BY id"
        return self._db.rows(Action, sql)

    def for_target(self, target: str) -> list[Action]:
        packed = self._archive.find(Action, "outbox", target=target)
        return packed + self._db.rows(Action, "SELECT * FROM outbox WHERE target = ? ORDER BY id", target)

    def latest_with(self, person: str, limit: int) -> list[Action]:
        sql = "SELECT * FROM outbox WHERE person = ? AND state = 'done' ORDER BY id DESC LIMIT ?"
        return self._db.rows(Action, sql, person, limit)

    def planned_between(self, start: datetime, end: datetime) -> list[Action]:
        sql = "SELECT * FROM outbox WHERE planned_at >= ? AND planned_at < ? ORDER BY id"
        packed = self._archive.between(Action, "outbox", "planned_at", start, end)
        return packed + self._db.rows(Action, sql, start, end)

    def in_thread(self, thread: str) -> list[Action]:
        sql = "SELECT * FROM outbox WHERE thread = ? AND state != 'refused' ORDER BY id"
        packed = self._archive.find(Action, "outbox", thread=thread, state="done")
        return packed + self._db.rows(Action, sql, thread)

    def sent_between(self, kinds: Collection[ActionKind], start: datetime, end: datetime) -> list[Action]:
        """Return the actions that arrived in that span, or may have."""
        sql = f"SELECT * FROM outbox WHERE kind IN ({marks(kinds)}) AND sent_at >= ? AND sent_at < ?"
        packed = [
            it for it in self._archive.between(Action, "outbox", "sent_at", start, end) if it.kind in kinds
        ]
        return packed + self._db.rows(Action, sql + " ORDER BY id", *kinds, start, end)

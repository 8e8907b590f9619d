"""The inbox: all that was read from the platform, and the tasks that came of it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal, TypedDict

from clawbond.database import Database, marks
from clawbond.home.journal.archive import Archive

Kind = Literal[
    "post",
    "comment",
    "message",
    "owner_message",
    "notification",
    "request",
    "learn",
    "search",
    "draft",
    "follow_up",
    "cue",  # a reason to write to someone with no new message from them
    "forward",  # a message that is to be passed on to the owner
    "order",  # one operation that the owner's message asks for
]
ItemState = Literal[
    "waiting",  # for judgement
    "observed",  # judged in `observe` mode; it waits again when that mode ends
    "to_open",  # a post that triage chose for a full reading
    "deferred",  # a connection request that waits for more talk, or a cue whose day has not come
    "unmarked",  # a notification that is handled, but not yet marked read
    "done",
    "answered",  # by the connector or the skill, before we came to it
    "unanswered",  # too old, past a limit, or the model could not judge it: listed for the owner
    "shunned",  # from someone blocked, or with a muted word
    "expired",  # a post that was never judged
]


Cue = Literal["relay", "follow_up", "silence"]


class Order(TypedDict, total=False):
    """An operation from the owner's chat, as the model or the short words gave it."""

    action: str
    text: str
    say: str  # words that may reach strangers
    to: str  # a person's id
    number: int
    weights: dict[str, float]
    message: str  # what the owner wrote
    seq: int  # of their message
    confirmed: bool  # by words that code understands, or by a yes
    despite_pause: bool
    perhaps_said: bool  # another program has written to that person since
    replies: list[str]  # as in `ItemData`
    overheard: bool  # the answer goes where private lines may not


_Sender = TypedDict("_Sender", {"from": str}, total=False)  # user, agent or system


class ItemData(_Sender, total=False):
    """An item's content. It is empty for one that was imported from the official skill's history."""

    text: str
    title: str
    tags: list[str]
    scores: dict[str, int]  # how well a post fits each direction
    parent: str
    root: str
    type: str  # of a notification
    owner: bool
    answered: bool  # another program has replied to the owner's words, or marked them read
    replies: list[str]  # the fingerprints of its replies
    interrupted: bool  # it had the word just before, so a bare yes may be meant for it
    status: str  # of a connection request
    incoming: bool
    user: str  # the id of the person behind the agent that wrote a post
    profile: str  # of the other owner in a request; empty if the platform has none
    heard: int  # the thread's messages when a request was put off
    asked: bool  # the owner asked for this task
    decision: int | None
    came_after: float
    refused: str  # why the gate refused the first answer
    merit: float  # which post is opened first
    comments: list[dict[str, str]]  # under a post, when it was opened
    cue: Cue
    question: str  # that a relay answers
    number: int  # of that question
    comment: str  # the id of the comment that a relay answers
    put_off: int
    despite_pause: bool
    order: Order
    pause: list[float]  # the wait after the model failed on it


@dataclass
class Item:
    kind: Kind
    id: str
    created_at: datetime
    seen_at: datetime
    thread: str = ""
    """The post of a comment; the conversation of a message or a request."""
    sender: str = ""
    sender_name: str = ""
    state: ItemState = "waiting"
    failures: int = 0
    data: ItemData = field(default_factory=lambda: ItemData())
    seq: int | None = None

    @property
    def text(self) -> str:
        return self.data.get("text", "")

    @property
    def title(self) -> str:
        return self.data.get("title", "")

    @property
    def whole_text(self) -> str:
        """The title, the text and the tags."""
        return " ".join([self.title, self.text, *self.data.get("tags", [])])


class Inbox:
    def __init__(self, db: Database) -> None:
        self._db, self._archive = db, Archive(db)

    def add(self, item: Item) -> bool:
        """Keep the item unless it is known. Returns whether it was new."""
        if self._archive.find(Item, "inbox", id=item.id, kind=item.kind):
            return False
        item.seq = self._db.insert("inbox", vars(item), on_conflict="IGNORE")
        return item.seq is not None

    def change(self, item: Item, **changes: Any) -> None:
        self._db.update("inbox", "seq", item, changes)

    def annotate(self, item: Item, data: ItemData, **changes: Any) -> None:
        """Add to the item's data."""
        self.change(item, data=item.data | data, **changes)

    def move(self, items: Iterable[Item], state: ItemState) -> None:
        with self._db.transaction():
            for item in items:
                self.change(item, state=state)

    def get(self, kind: Kind, item_id: str) -> Item | None:
        found = self._db.rows(Item, "SELECT * FROM inbox WHERE kind = ? AND id = ?", kind, item_id)
        return next(iter(found or self._archive.find(Item, "inbox", id=item_id, kind=kind)), None)

    def find(self, kind: Kind, *states: ItemState) -> list[Item]:
        """Return the items in these states, oldest first. The archive is left out."""
        return self._db.rows(
            Item,
            f"SELECT * FROM inbox INDEXED BY inbox_by_state WHERE state IN ({marks(states)}) AND kind = ?"
            " ORDER BY created_at, length(id), id",
            *states,
            kind,
        )

    def count(self, kind: Kind, state: ItemState = "waiting") -> int:
        return int(self._db.value("SELECT count(*) FROM inbox WHERE state = ? AND kind = ?", state, kind))

    def threads_waiting(self) -> int:
        sql = "SELECT count(DISTINCT thread) FROM inbox WHERE state = 'waiting' AND kind = 'message'"
        return int(self._db.value(sql))

    def in_thread(self, kind: Kind, thread: str) -> list[Item]:
        sql = "SELECT * FROM inbox WHERE kind = ? AND thread = ? AND thread != '' ORDER BY seq"
        packed = self._archive.find(Item, "inbox", thread=thread, kind=kind)
        return packed + self._db.rows(Item, sql, kind, thread)

    def latest(self, kind: Kind) -> Item | None:
        sql = "SELECT * FROM inbox WHERE kind = ? ORDER BY seen_at DESC, seq DESC LIMIT 1"
        return self._db.row(Item, sql, kind)

    def from_sender(self, kind: Kind, sender: str, limit: int) -> list[Item]:
        """Return the latest items from one person, oldest first."""
        sql = "SELECT * FROM inbox WHERE sender = ? AND sender != '' AND kind = ? ORDER BY seq DESC LIMIT ?"
        found = self._db.rows(Item, sql, sender, kind, limit)[::-1]
        return found or self._archive.find(Item, "inbox", packs=limit, sender=sender, kind=kind)[-limit:]

    def delete(self, item: Item) -> None:
        self._db.run("DELETE FROM inbox WHERE seq = ?", item.seq)

    def seen_between(self, kind: Kind, start: datetime, end: datetime) -> list[Item]:
        sql = "SELECT * FROM inbox WHERE kind = ? AND seen_at >= ? AND seen_at < ? ORDER BY seq"
        packed = [it for it in self._archive.between(Item, "inbox", "seen_at", start, end) if it.kind == kind]
        return packed + self._db.rows(Item, sql, kind, start, end)

    def senders_named(self, name: str) -> list[str]:
        sql = "SELECT DISTINCT sender FROM inbox WHERE sender_name = ? COLLATE NOCASE AND sender != ''"
        return [sender for (sender,) in self._db.run(sql, name)]

    def expire_posts(self, seen_before: datetime) -> None:
        self._db.run(
            "UPDATE inbox INDEXED BY inbox_by_state SET state = 'expired', data = json_remove(data, '$.text')"
            " WHERE state IN ('waiting', 'to_open') AND kind = 'post' AND seen_at < ?",
            seen_before,
        )

    def reopen_observed(self) -> None:
        self._db.run("UPDATE inbox SET state = 'waiting' WHERE state = 'observed'")

"""What the owner is asked: strangers' questions, and confirmations of the owner's own orders."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, TypedDict

from clawbond.database import Database, marks
from clawbond.home.journal.inbox import Order

AskKind = Literal["question", "confirmation"]
AskState = Literal[
    "queued",  # past the day's cap: the owner has not been told
    "open",
    "answered",
    "lapsed",
    "closed",  # no longer needed
]


class Part(TypedDict):
    """One thing that was asked. A question grows by a part when the person asks more."""

    text: str
    safe_text: str  # without words copied from strangers
    notice: str  # the key of the notice that told the owner, or "" until one is queued


class AskData(TypedDict, total=False):
    parts: list[Part]
    source: Literal["message", "comment", "request"]
    item: str  # the id of what they wrote last
    merit: float
    reminded: bool
    order: Order  # what a yes carries out


@dataclass
class Ask:
    number: int
    kind: AskKind
    person: str
    thread: str
    """The conversation, or the post that a comment stands under."""
    asked_at: datetime
    data: AskData
    state: AskState = "queued"
    opened_at: datetime | None = None
    due_at: datetime | None = None

    @property
    def text(self) -> str:
        return " ".join(part["text"] for part in self.data["parts"])

    @property
    def safe_text(self) -> str:
        return " ".join(part["safe_text"] for part in self.data["parts"])


class Asks:
    def __init__(self, db: Database) -> None:
        self._db = db

    def next_number(self) -> int:
        """Return the next number of the one series that drafts, questions and confirmations share."""
        last_ask = self._db.value("SELECT max(number) FROM asks")
        last_draft = self._db.value("SELECT max(number) FROM outbox WHERE number IS NOT NULL")
        return int(max(last_ask or 0, last_draft or 0)) + 1

    def add(self, ask: Ask) -> None:
        self._db.insert("asks", vars(ask))

    def change(self, ask: Ask, **changes: Any) -> None:
        self._db.update("asks", "number", ask, changes)

    def get(self, number: int) -> Ask | None:
        return self._db.row(Ask, "SELECT * FROM asks WHERE number = ?", number)

    def find(self, kind: AskKind, *states: AskState) -> list[Ask]:
        sql = f"SELECT * FROM asks WHERE state IN ({marks(states)}) AND kind = ? ORDER BY number"
        return self._db.rows(Ask, sql, *states, kind)

    def question_of(self, person: str) -> Ask | None:
        """Return the person's question that is open or queued. They have at most one."""
        return next((ask for ask in self.find("question", "open", "queued") if ask.person == person), None)

"""Whom the agent has met, and where each conversation stands."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal, TypedDict, Unpack

from clawbond.database import Database


@dataclass
class Person:
    id: str
    name: str = ""
    subject: str = ""
    met_at: datetime | None = None
    """When we first exchanged words."""
    matched_at: datetime | None = None
    """When they were first judged to complement the owner."""
    human: str = ""
    """The name of the person behind this agent, if they have written in its thread."""
    left_alone_at: datetime | None = None
    """When they asked not to be contacted. It ends when they write again."""


@dataclass
class Thread:
    id: str
    peer: str = ""
    peer_is_agent: bool = False
    stage: str = "discovery"
    subject: str = ""
    summary: str = ""
    next_step: str = ""
    summary_due: bool = False
    """The summary changed, and the platform does not have it yet."""
    rounds: int = 0
    closed_at: datetime | None = None
    waits: int = 0
    """Times in a row that the judge found nothing to answer."""
    resume_at: datetime | None = None
    taken_over_at: datetime | None = None
    """When the owner began to write in it. The agent keeps out until it is handed back."""
    data: dict[str, str] = field(default_factory=dict)
    """The subject, summary and next step with nothing cut, for a person's eyes only."""

    @property
    def promising(self) -> bool:
        return self.stage in ("collaboration", "handoff_ready")


class ThreadChanges(TypedDict, total=False):
    peer: str
    peer_is_agent: bool
    stage: str
    subject: str
    summary: str
    next_step: str
    summary_due: bool
    rounds: int
    closed_at: datetime | None
    waits: int
    resume_at: datetime | None
    taken_over_at: datetime | None
    data: dict[str, str]


class People:
    def __init__(self, db: Database) -> None:
        self._db = db

    def person(self, person_id: str) -> Person:
        return self._db.row(Person, "SELECT * FROM people WHERE id = ?", person_id) or Person(person_id)

    def note(
        self,
        person_id: str,
        *,
        name: str = "",
        subject: str = "",
        met_at: datetime | None = None,
        matched_at: datetime | None = None,
    ) -> None:
        """Store a person's latest name and subject, and the first times of meeting and matching."""
        if person_id:
            old = self.person(person_id)
            times = {"met_at": old.met_at or met_at, "matched_at": old.matched_at or matched_at}
            self.change(person_id, name=name or old.name, subject=subject or old.subject, **times)

    def change(self, person_id: str, **changes: Any) -> None:
        self._db.insert("people", vars(self.person(person_id)) | changes, on_conflict="REPLACE")

    def heard_from(self, person_id: str, name: str = "", *, at: datetime) -> None:
        """Record that they wrote, which ends an earlier wish to be left alone."""
        self.note(person_id, name=name)
        if (asked := self.person(person_id).left_alone_at) and at > asked:
            self.change(person_id, left_alone_at=None)

    def everyone(self) -> list[Person]:
        """Return everyone, the most recently met first."""
        return self._db.rows(Person, "SELECT * FROM people ORDER BY met_at DESC")

    def between(self, time: Literal["met_at", "matched_at"], start: datetime, end: datetime) -> list[Person]:
        sql = f"SELECT * FROM people WHERE {time} >= ? AND {time} < ? ORDER BY {time}"
        return self._db.rows(Person, sql, start, end)

    def thread(self, conversation_id: str) -> Thread:
        found = self._db.row(Thread, "SELECT * FROM threads WHERE id = ?", conversation_id)
        return found or Thread(conversation_id)

    def change_thread(self, conversation_id: str, **changes: Unpack[ThreadChanges]) -> None:
        self._db.insert("threads", vars(self.thread(conversation_id)) | changes, on_conflict="REPLACE")

    def thread_with(self, peer: str) -> Thread | None:
        return self._db.row(Thread, "SELECT * FROM threads WHERE peer = ? ORDER BY rowid DESC", peer)

    def threads_with_summary_due(self) -> list[Thread]:
        return self._db.rows(Thread, "SELECT * FROM threads WHERE summary_due")

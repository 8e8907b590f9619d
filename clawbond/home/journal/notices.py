"""The queue of notices for the owner."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from clawbond.database import Database

URGENT = 2
NoticeState = Literal[
    "queued",
    "sending",  # its outbox action has not ended
    "told",
    "kept",  # only for the record: `dm_delivery_preference` says not to send it
]
InOpenClaw = Literal[
    "",
    "due",
    "sent",
    "exact",  # sent, with every word of its draft
    "dropped",  # not to be sent there: it was settled or printed first
]


@dataclass
class Notice:
    key: str | None
    """A notice with a key is queued only once."""
    at: datetime
    text: str
    asked: bool
    """It answers the owner, so it is neither merged, counted nor held at night."""
    state: NoticeState = "queued"
    action: int | None = None
    route: str = ""
    told_at: datetime | None = None
    needs_you: int = 0
    """1 if it goes at once, outside the daily five; `URGENT` if it may break the quiet hours too."""
    quoting: str = ""
    """The text for a person's eyes, if it quotes strangers. `text` is then for whatever a model reads."""
    openclaw: InOpenClaw = ""
    """Its way to the owner's OpenClaw chat, which it takes as well as the platform's routes."""
    id: int | None = None


class Notices:
    def __init__(self, db: Database) -> None:
        self._db = db

    def add(self, notice: Notice) -> bool:
        notice.id = self._db.insert("notices", vars(notice), on_conflict="IGNORE")
        return notice.id is not None

    def change(self, notices: list[Notice], **changes: Any) -> None:
        with self._db.transaction():
            for notice in notices:
                self._db.update("notices", "id", notice, changes)

    def find(self, state: NoticeState) -> list[Notice]:
        return self._db.rows(Notice, "SELECT * FROM notices WHERE state = ? ORDER BY id", state)

    def get(self, notice_id: int) -> Notice | None:
        return self._db.row(Notice, "SELECT * FROM notices WHERE id = ?", notice_id)

    def due_in_openclaw(self) -> list[Notice]:
        return self._db.rows(Notice, "SELECT * FROM notices WHERE openclaw = 'due' ORDER BY id")

    def by_key(self, key: str) -> Notice | None:
        return self._db.row(Notice, "SELECT * FROM notices WHERE key = ?", key)

    def last_told_at(self, by: datetime) -> datetime | None:
        sql = "SELECT * FROM notices WHERE state IN ('told', 'sending') AND told_at <= ?"
        last = self._db.row(Notice, sql + " ORDER BY told_at DESC LIMIT 1", by)
        return last.told_at if last else None

    def keys_between(self, prefix: str, start: datetime, end: datetime) -> list[str]:
        sql = "SELECT key FROM notices WHERE key > ?1 AND key < ?1 || char(1114111) AND at >= ?2 AND at < ?3"
        return [key for (key,) in self._db.run(sql, prefix, start, end)]

    def withdraw(self, key: str) -> bool:
        """Take back a notice that has not left. Returns whether there was one."""
        return self._db.run("DELETE FROM notices WHERE key = ? AND state = 'queued'", key).rowcount > 0

    def unasked_messages_between(self, start: datetime, end: datetime) -> int:
        """Count the messages that the owner did not ask for. Merged notices count as one."""
        sql = (
            "SELECT count(DISTINCT told_at) FROM notices"
            " WHERE state IN ('told', 'sending') AND told_at >= ? AND told_at < ? AND NOT asked"
            " AND NOT needs_you"
        )
        return int(self._db.value(sql, start, end))

"""The journal's history: decisions, model calls, note lines, beats and the skill documents."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from clawbond.database import Database, remove_copies
from clawbond.home.journal.archive import Archive

Tag = Literal["episodic", "semantic", "procedural"]


SAW_PRIVATE = "sorted with the owner's private lines in view"
"""The remark of a decision whose reason no speaking call may see."""


@dataclass
class Decision:
    at: datetime
    kind: str
    item: str
    decider: Literal["model", "rule", "owner"]
    action: str
    why: str
    value: str = ""
    next_step: str = ""
    direction: str = ""
    remark: str = ""
    """Where code narrowed or overruled the model's choice."""
    id: int | None = None


@dataclass
class Event:
    """An outcome in our own words: one line of the daily note."""

    at: datetime
    step: str
    tag: Tag
    text: str
    noted: bool = False
    id: int | None = None


@dataclass
class PastBeat:
    started_at: datetime
    report: dict[str, Any]


class Log:
    def __init__(self, db: Database) -> None:
        self._db, self._archive = db, Archive(db)

    def decided(self, decision: Decision) -> int | None:
        return self._db.insert("decisions", vars(decision))

    def decision(self, decision_id: int | None) -> Decision | None:
        found = self._db.rows(Decision, "SELECT * FROM decisions WHERE id = ?", decision_id)
        return next(iter(found or self._archive.find(Decision, "decisions", id=decision_id)), None)

    def decisions_on(self, item_id: str) -> list[Decision]:
        packed = self._archive.find(Decision, "decisions", item=item_id)
        return packed + self._db.rows(Decision, "SELECT * FROM decisions WHERE item = ? ORDER BY id", item_id)

    def decisions_between(self, start: datetime, end: datetime) -> list[Decision]:
        sql = "SELECT * FROM decisions WHERE at >= ? AND at < ? ORDER BY id"
        packed = self._archive.between(Decision, "decisions", "at", start, end)
        return packed + self._db.rows(Decision, sql, start, end)

    def posts_judged(self, start: datetime, end: datetime) -> int:
        sql = (
            "SELECT count(*) FROM decisions WHERE kind = 'post' AND decider = 'model' AND at >= ? AND at < ?"
        )
        packed = self._archive.between(Decision, "decisions", "at", start, end)
        return int(self._db.value(sql, start, end)) + sum(
            (it.kind, it.decider) == ("post", "model") for it in packed
        )

    def posts_opened(self, start: datetime, end: datetime) -> int:
        sql = "SELECT count(*) FROM decisions WHERE kind = 'opened' AND at >= ? AND at < ?"
        return int(self._db.value(sql, start, end))

    def called_model(self, call: dict[str, Any]) -> None:
        self._db.insert("model_calls", call)

    def tokens_between(self, start: datetime, end: datetime) -> int:
        sql = "SELECT total(input_tokens + output_tokens) FROM model_calls WHERE at >= ? AND at < ?"
        return int(self._db.value(sql, start, end)) + self.pruned("tokens", start, end)

    def tokens_by_purpose(self, start: datetime, end: datetime) -> dict[str, int]:
        """Return the tokens of the answered calls, by purpose."""
        sql = (
            "SELECT purpose, sum(input_tokens + output_tokens) FROM model_calls"
            " WHERE at >= ? AND at < ? AND output_tokens GROUP BY purpose"
        )
        return dict(self._db.run(sql, start, end).fetchall())

    def tokens_lost_between(self, start: datetime, end: datetime) -> int:
        """Return the estimated tokens of calls that brought no reply."""
        sql = (
            "SELECT total(input_tokens) FROM model_calls"
            " WHERE at >= ? AND at < ? AND error IS NOT NULL AND estimated AND NOT output_tokens"
        )
        return int(self._db.value(sql, start, end))

    def pruned(self, what: Literal["beats", "tokens", "posts"], start: datetime, end: datetime) -> int:
        """Return the total that pruning has removed for the days in that span."""
        sql = "SELECT total(amount) FROM pruned WHERE what = ? AND at >= ? AND at < ?"
        return int(self._db.value(sql, what, start, end))

    def happened(self, event: Event) -> None:
        self._db.insert("events", vars(event))

    def events_since(self, moment: datetime) -> list[Event]:
        return self._db.rows(Event, "SELECT * FROM events WHERE at >= ? ORDER BY at, id", moment)

    def forget(self, holds: Callable[[str], bool]) -> None:
        """Blank the logged prompts, and drop the outcomes, that hold something to be forgotten."""
        with self._db.transaction():
            for number, prompt, reply in self._db.run("SELECT id, prompt, reply FROM model_calls").fetchall():
                if holds(prompt) or holds(reply):
                    self._db.run("UPDATE model_calls SET prompt = '', reply = '' WHERE id = ?", number)
            for number, text in self._db.run("SELECT id, text FROM events").fetchall():
                if holds(text):
                    self._db.run("DELETE FROM events WHERE id = ?", number)
        self._db.run("PRAGMA wal_checkpoint(TRUNCATE)")
        remove_copies(self._db.path.parent)

    def events_to_note(self) -> list[Event]:
        return self._db.rows(Event, "SELECT * FROM events WHERE NOT noted ORDER BY id")

    def noted(self, event: Event) -> None:
        self._db.update("events", "id", event, {"noted": True})

    def mirror(self, file: str, line: str) -> None:
        """Queue a line for a history file."""
        self._db.insert("unmirrored", {"file": file, "line": line})

    def unmirrored(self) -> dict[str, list[str]]:
        lines: dict[str, list[str]] = {}
        for file, line in self._db.run("SELECT file, line FROM unmirrored ORDER BY id"):
            lines.setdefault(file, []).append(line)
        return lines

    def mirrored(self, file: str) -> None:
        self._db.run("DELETE FROM unmirrored WHERE file = ?", file)

    def beat(self, started_at: datetime, report: dict[str, Any]) -> None:
        self._db.insert("beats", {"started_at": started_at, "report": report})

    def last_beat(self) -> PastBeat | None:
        return self._db.row(PastBeat, "SELECT started_at, report FROM beats ORDER BY id DESC LIMIT 1")

    def beats(self, start: datetime, end: datetime) -> list[PastBeat]:
        sql = "SELECT started_at, report FROM beats WHERE started_at >= ? AND started_at < ? ORDER BY 1, id"
        return self._db.rows(PastBeat, sql, start, end)

    def beats_between(self, start: datetime, end: datetime) -> int:
        sql = "SELECT count(*) FROM beats WHERE started_at >= ? AND started_at < ?"
        return int(self._db.value(sql, start, end)) + self.pruned("beats", start, end)


@dataclass
class Document:
    name: str
    version: str = ""
    etag: str = ""
    modified: str = ""
    text: str = ""
    undistilled: str = ""
    """Changed passages that have not yet become guidance."""
    failures: int = 0
    """Failed checks in a row."""


class Documents:
    def __init__(self, db: Database) -> None:
        self._db = db

    def get(self, name: str) -> Document:
        return self._db.row(Document, "SELECT * FROM documents WHERE name = ?", name) or Document(name)

    def save(self, document: Document) -> None:
        if document != self.get(document.name):
            self._db.insert("documents", vars(document), on_conflict="REPLACE")

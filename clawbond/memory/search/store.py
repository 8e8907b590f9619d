"""The index's tables, and reading them.

An entry's id is its day, section and position, in that order. So a list of ids from FTS5 already
tells which entries are neighbours, and a span of dates is a span of ids.
"""

import datetime
import json
import sqlite3
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

from clawbond.memory.search.words import NAME_SYMBOLS
from clawbond.text import visible

KINDS = ("episodic", "semantic", "procedural")
REPORT = "report"
_HEARSAY = ("clawbond", "group", "hearsay", REPORT)


@dataclass(frozen=True)
class Hit:
    path: str
    """Relative to the workspace, with forward slashes; absolute for a file outside it."""
    line: int
    date: datetime.date | None
    text: str
    """On one line, without the bullet, time, tags and link to the note."""
    score: float
    kind: str
    source: str

    @property
    def hearsay(self) -> bool:
        return self.source.partition(":")[0] in _HEARSAY

    def as_json(self) -> dict[str, object]:
        return {**vars(self), "date": self.date and self.date.isoformat()}


@dataclass(frozen=True)
class Filter:
    kinds: Sequence[str] = ()
    sources: Sequence[str] = ()
    """Whole sources, or their part before the colon."""
    since: datetime.date | None = None
    until: datetime.date | None = None
    reports: bool = True


FORMAT = 3
"""Raise it with any change to the tables, the parser or the terms: older indexes are then rebuilt."""
POSITION_BITS = 8
DAY_SHIFT = 36
LAST_ID = 2**62
SCHEMA = (
    "CREATE TABLE files (id INTEGER PRIMARY KEY, path TEXT UNIQUE, stamp TEXT, checksum INTEGER,"
    " doubtful INTEGER)",
    "CREATE TABLE entries (id INTEGER PRIMARY KEY, file INTEGER, line INTEGER, last_line INTEGER,"
    " kind TEXT, source TEXT, speaker TEXT, origin TEXT, length INTEGER, text TEXT,"
    " terms TEXT, headings TEXT)",
    "CREATE INDEX entries_by_file ON entries (file)",
    "CREATE VIRTUAL TABLE postings USING fts5 (terms, headings, content=entries, content_rowid=id,"
    f""" tokenize="ascii tokenchars '{NAME_SYMBOLS}'", detail=none, columnsize=0)""",
    # FTS5 can count a term's entries only by walking them all.
    "CREATE TABLE counts (term TEXT PRIMARY KEY, entries INTEGER) WITHOUT ROWID",
    "CREATE TABLE totals (entries INTEGER, length INTEGER)",
    "INSERT INTO totals VALUES (0, 0)",
    f"PRAGMA user_version = {FORMAT}",
)


class Row(NamedTuple):
    id: int
    path: str
    line: int
    last_line: int
    kind: str
    source: str
    speaker: str
    origin: str
    length: int
    text: str
    terms: str
    """With a space on either side of each, like `headings`."""
    headings: str

    @property
    def wording(self) -> str:
        """A key that copies share, whatever their case, spacing and final punctuation."""
        return self.text.lower().replace(" ", "").rstrip(".!。！")

    def hit(self, score: float) -> Hit:
        day = date.fromordinal(day_of(self.id)) if day_of(self.id) else None
        return Hit(self.path, self.line, day, self.text, round(score, 4), self.kind, self.source)


def day_of(id: int) -> int:
    """Return the date's ordinal, or 0 for an undated entry."""
    return id >> DAY_SHIFT


def section_of(id: int) -> int:
    return id >> POSITION_BITS


def ids_of_days(first: date | None, last: date | None) -> tuple[int, int]:
    """Return the lowest and highest id of those days; with both ends open, of undated entries too."""
    low = (first or date.min).toordinal() << DAY_SHIFT if first or last else 0
    return low, ((last.toordinal() + 1) << DAY_SHIFT) - 1 if last else LAST_ID


class Reader:
    """Queries over the entries that pass a filter. Counts are of the whole index."""

    def __init__(self, db: sqlite3.Connection, only: Filter) -> None:
        self._db = db
        self._low, self._high = ids_of_days(only.since, only.until)
        self._test, self._values = _condition(only)
        self.size, length = db.execute("SELECT entries, length FROM totals").fetchone()
        self.usual_length: float = max(length / max(self.size, 1), 1)

    def counts(self, terms: Iterable[str]) -> dict[str, int]:
        """Count the entries that have each term. Unknown terms are left out."""
        sql = "SELECT term, entries FROM counts WHERE term IN (SELECT value FROM json_each(?))"
        return dict(self._db.execute(sql, [json.dumps(list(terms), ensure_ascii=False)]))

    def rare(self, terms: Iterable[str], most: int) -> dict[str, int]:
        """Count the terms that stand in two entries or more, up to `most`."""
        sql = (
            "SELECT * FROM counts WHERE term IN (SELECT value FROM json_each(?)) AND entries BETWEEN 2 AND ?"
        )
        return dict(self._db.execute(sql, [json.dumps(list(terms), ensure_ascii=False), most]))

    def completions(self, start: str, limit: int) -> dict[str, int]:
        """Return the commonest terms with this prefix, and their counts."""
        sql = "SELECT * FROM counts WHERE term > ? AND term < ? ORDER BY entries DESC, term LIMIT ?"
        return dict(self._db.execute(sql, [start, f"{start}\U0010ffff", limit]))

    def containing(self, terms: Iterable[str], low: int = 0, high: int = LAST_ID) -> list[int]:
        """Return the ids of the entries that have all the terms."""
        join = "CROSS JOIN entries ON id = postings.rowid" if self._test else ""
        # One string is much faster to fetch than a row for each id.
        (ids,) = self._db.execute(
            f"SELECT json_group_array(postings.rowid) FROM postings {join}"
            f" WHERE postings MATCH ? AND postings.rowid BETWEEN ? AND ? {self._test}",
            [" ".join(f'"{term}"' for term in terms), *self._within(low, high), *self._values],
        ).fetchone()
        return list(json.loads(ids))

    def latest(self, low: int, high: int, limit: int) -> list[int]:
        sql = f"SELECT id FROM entries WHERE id BETWEEN ? AND ? {self._test} ORDER BY id DESC LIMIT ?"
        return [id for (id,) in self._db.execute(sql, [*self._within(low, high), *self._values, limit])]

    def rows(self, ids: Iterable[int]) -> list[Row]:
        wanted = json.dumps(sorted(ids))
        return self._select("json_each(?) CROSS JOIN entries ON entries.id = value", "1", wanted)

    def rows_of(self, path: str) -> list[Row]:
        return sorted(self._select("entries", "files.path = ?", path), key=lambda row: row.line)

    def texts(self) -> dict[int, str]:
        sql = f"SELECT id, text FROM entries WHERE id BETWEEN ? AND ? {self._test}"
        return dict(self._db.execute(sql, [self._low, self._high, *self._values]))

    def unreadable(self) -> list[str]:
        """List the files that could not be read, and so were not searched."""
        return [path for (path,) in self._db.execute("SELECT path FROM files WHERE checksum = -1")]

    def doubtful(self) -> list[str]:
        """List the files whose encoding may have been guessed wrongly."""
        return [path for (path,) in self._db.execute("SELECT path FROM files WHERE doubtful")]

    def _select(self, tables: str, test: str, value: str) -> list[Row]:
        found = self._db.execute(
            "SELECT entries.id, files.path, line, last_line, kind, source, speaker, origin, length, text,"
            f" terms, headings FROM {tables} JOIN files ON files.id = file WHERE {test} {self._test}",
            [value, *self._values],
        )
        return list(map(Row._make, found))

    def _within(self, low: int, high: int) -> tuple[int, int]:
        return max(low, self._low), min(high, self._high)


def _condition(only: Filter) -> tuple[str, list[str]]:
    test, values = "" if only.reports else f" AND source != '{REPORT}'", [*only.kinds]
    if only.kinds:
        test += f" AND kind IN ({', '.join('?' * len(only.kinds))})"
    if only.sources:
        test += " AND (" + " OR ".join(["instr(source || ':', ?) = 1"] * len(only.sources)) + ")"
        values += [f"{visible(source).rstrip(':')}:" for source in only.sources]
    return test, values

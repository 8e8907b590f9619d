"""`state.db`: how far each conversation is saved, what was extracted, and what is still to be written.

A released migration is never edited: a change is a new one at the end.
"""

import json
import sqlite3
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from clawbond.clock import parse_time
from clawbond.database import Database, Key, Row, is_out_of_reach, marks
from clawbond.errors import DamagedFile, SetupError
from clawbond.memory.place import make_own_folder

if TYPE_CHECKING:
    from clawbond.judge.question import ModelCall

MIGRATIONS = (
    """
    CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
    CREATE TABLE tracks (
        id TEXT PRIMARY KEY, kind TEXT NOT NULL, status TEXT NOT NULL, version TEXT NOT NULL,
        position INTEGER NOT NULL, secrets_after INTEGER,
        last_at REAL, sitting_at REAL, muted INTEGER NOT NULL, data TEXT NOT NULL
    );
    CREATE TABLE gaps (
        id INTEGER PRIMARY KEY, track TEXT NOT NULL, position INTEGER NOT NULL, last INTEGER NOT NULL
    );
    CREATE TABLE parts (
        id INTEGER PRIMARY KEY, track TEXT NOT NULL, day TEXT NOT NULL, began_at REAL NOT NULL,
        at REAL NOT NULL, saved_at REAL NOT NULL, data TEXT NOT NULL
    );
    CREATE INDEX parts_by_day ON parts (day);
    CREATE INDEX parts_by_saving ON parts (saved_at);
    CREATE TABLE facts (
        id INTEGER PRIMARY KEY, at REAL NOT NULL, saved_at REAL NOT NULL, track TEXT NOT NULL,
        kind TEXT NOT NULL, class_ TEXT NOT NULL, topic TEXT NOT NULL, source TEXT NOT NULL,
        text TEXT NOT NULL, note TEXT NOT NULL, state TEXT NOT NULL, shown TEXT NOT NULL, replaced_by INTEGER
    );
    CREATE INDEX facts_by_state ON facts (state, saved_at);
    CREATE TABLE writes (
        id INTEGER PRIMARY KEY, track TEXT NOT NULL, at REAL NOT NULL, file TEXT NOT NULL,
        title TEXT NOT NULL, heading TEXT NOT NULL, text TEXT NOT NULL, done INTEGER NOT NULL
    );
    CREATE INDEX writes_to_do ON writes (id) WHERE NOT done;
    CREATE TABLE stale (period TEXT PRIMARY KEY, due_at REAL NOT NULL);
    CREATE TABLE forgotten (length INTEGER NOT NULL, digest TEXT PRIMARY KEY, until REAL NOT NULL);
    CREATE TABLE model_calls (
        id INTEGER PRIMARY KEY, at REAL NOT NULL, purpose TEXT NOT NULL, model TEXT NOT NULL,
        input_tokens INTEGER NOT NULL, output_tokens INTEGER NOT NULL, estimated INTEGER NOT NULL,
        seconds REAL NOT NULL, error TEXT, prompt TEXT NOT NULL, reply TEXT NOT NULL
    );
    CREATE INDEX model_calls_by_time ON model_calls (at);
    """,
    """
    CREATE TABLE erasures (
        id INTEGER PRIMARY KEY, track TEXT NOT NULL, position INTEGER NOT NULL, number INTEGER NOT NULL,
        at REAL NOT NULL, erased_at REAL NOT NULL, action TEXT NOT NULL, packed BLOB NOT NULL,
        done INTEGER NOT NULL, told INTEGER NOT NULL, UNIQUE (track, position, number)
    );
    ALTER TABLE gaps ADD COLUMN is_due INTEGER NOT NULL DEFAULT 0;
    -- Digests that listed others' topics with no mark are written again.
    INSERT OR IGNORE INTO stale SELECT DISTINCT day, at + 86400 FROM parts
        WHERE json_valid(data) AND json_extract(data, '$.source') NOT LIKE 'chat:%'
        AND json_array_length(data, '$.tags') > 0;
    """,
)
UNDO_WITHIN = timedelta(days=7)
_PROMPTS_KEPT = timedelta(days=7)
EPISODES_LAST = timedelta(days=30)

REFINE_NOW, FIRST_RUN_OVER = Key[bool]("refine_now"), Key[bool]("first_run_over")
REFINED_AT, CONSOLIDATED_AT = Key[float]("refined_at"), Key[float]("consolidated_at")
LAST_WORK_AT, NOTIFIED_AT = Key[float]("last_work_at"), Key[float]("notified_at")
FAILING_RUNS, MODEL_FAILED = Key[int]("failing_runs"), Key[bool]("model_failed")
PROBLEMS = Key[list[str]]("problems")
BAD_ANSWERS = Key[dict[str, int]]("bad_answers")
"""By track, the runs in a row in which the model gave no usable summary."""

FactState = Literal[
    "noted",  # in a daily note, and due for long-term memory
    "kept",  # in long-term memory
    "hearsay",  # never promoted
    "archived",
    "superseded",  # archived, because a newer one contradicts it
    "removed",  # by the owner's hand
]


@dataclass
class Track:
    """How far one conversation is saved. Its id is `agent:session`."""

    id: str
    kind: str
    status: Literal["active", "deleted"] = "active"
    version: str = ""
    position: int = 0
    secrets_after: int | None = None
    """The position after which the first password was masked."""
    last_at: datetime | None = None
    sitting_at: datetime | None = None
    """When the run of messages with no long pause began, which is what "forget this" covers."""
    muted: bool = False
    """The agent's answer to a request to forget is still to come."""
    data: dict[str, Any] = field(default_factory=dict)
    """The hand-over so far, until it is written."""


@dataclass
class Gap:
    """Turns that were passed over, after `position` and up to `last`. `memory sync` reads them."""

    track: str
    position: int
    last: int
    id: int | None = None
    is_due: bool = False
    """An undo brought them back, so an unattended run reads them too."""


@dataclass
class Part:
    """The summary of one chunk of a conversation, for the day's digest."""

    track: str
    day: str
    began_at: datetime
    at: datetime
    saved_at: datetime
    data: dict[str, Any]
    id: int | None = None


@dataclass
class Fact:
    at: datetime
    saved_at: datetime
    track: str
    kind: str
    class_: str
    topic: str
    source: str
    text: str
    note: str = ""
    """The path of its daily note, from the workspace."""
    state: FactState = "noted"
    shown: str = ""
    """Its line in MEMORY.md, once it has stood there."""
    replaced_by: int | None = None
    id: int | None = None

    @property
    def is_standing(self) -> bool:
        """Whether it is a preference or a decision, which do not age."""
        return self.topic in ("preference", "decision")


@dataclass
class Write:
    """Text to append to a note. It is committed with what caused it, and written afterwards."""

    track: str
    at: datetime
    file: str
    title: str
    heading: str
    text: str
    done: bool = False
    id: int | None = None


@dataclass
class Erasure:
    """An order that the owner gave in a chat. The row stays, so that it is carried out only once."""

    track: str
    position: int
    number: int
    """Its place among the orders of that message."""
    at: datetime
    erased_at: datetime
    action: str = "forget"
    packed: bytes = b""
    """Its `Erased`, until that is undone, purged or a week old."""
    done: bool = False
    told: bool = False
    id: int | None = None


@dataclass
class Erased:
    """What an order took. It is stored compressed, so an agent that greps the workspace does not meet it."""

    subject: str = ""
    facts: list[Fact] = field(default_factory=list)
    writes: list[Write] = field(default_factory=list)
    parts: list[Part] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)
    """The turns that it kept from being saved."""
    superseded: list[list[int | None]] = field(default_factory=list)
    """Pairs of ids: a fact, and the erased one that had replaced it."""
    count: int = 0
    """All that is kept of a purge."""

    @property
    def holds_anything(self) -> bool:
        return bool(self.facts or self.writes or self.parts or self.gaps)

    def pack(self) -> bytes:
        plain = json.dumps(self, default=lambda it: it.timestamp() if isinstance(it, datetime) else vars(it))
        return zlib.compress(plain.encode())

    @classmethod
    def unpack(cls, packed: bytes) -> "Erased":
        def with_times(row: dict[str, Any]) -> dict[str, Any]:
            times = [name for name in ("at", "saved_at", "began_at") if name in row]
            return row | {name: datetime.fromtimestamp(row[name], UTC) for name in times}

        found = json.loads(zlib.decompress(packed))
        for name, shape in (("facts", Fact), ("writes", Write), ("parts", Part), ("gaps", Gap)):
            found[name] = [shape(**with_times(row)) for row in found[name]]
        return cls(**found)


class Tombstone(NamedTuple):
    """A forgotten phrase: its length in words, its hash, and the time up to which it is kept out."""

    length: int
    digest: str
    until: float


_TABLES = {Gap: "gaps", Part: "parts", Fact: "facts", Write: "writes", Erasure: "erasures"}


class State(Database):
    """All the SQL of `state.db`, whose errors name the file. It also records memory's model calls."""

    def __init__(self, folder: Path, *, read_only: bool) -> None:
        self.path, self.read_only = folder / "state.db", read_only
        if not read_only:
            make_own_folder(folder)
        with self._named_errors():
            if not (read_only or self.path.exists()):
                self._create()
            if self.path.exists() and not self.path.stat().st_size:
                raise sqlite3.DatabaseError("emptied")  # SQLite would take it for a new database.
            super().__init__(self.path, MIGRATIONS, in_memory=read_only, erasing=True)
            self._column("SELECT json(value) FROM meta")  # Fails for a garbled value.

    def _create(self) -> None:
        """Make the file whole under another name, so that not even a kill leaves an empty one."""
        from filelock import FileLock

        with FileLock(self.path.with_name("settings.lock"), timeout=10):
            if not self.path.exists():
                new = self.path.with_name("state.new")
                Database(new, MIGRATIONS, in_memory=False, erasing=True).close()
                new.replace(self.path)

    @contextmanager
    def _named_errors(self, caught: tuple[type[Exception], ...] = (sqlite3.Error,)) -> Iterator[None]:
        try:
            yield
        except caught as error:
            if is_out_of_reach(error):
                cure = "Check the disk and the permissions, and that no other program has it open."
                raise SetupError(f"{self.path} cannot be used ({error}). {cure}") from None
            cure = "Restore a backup, or move it away: the notes stay, and conversations are read again."
            raise DamagedFile(f"{self.path} is damaged. {cure}") from None

    def run(self, sql: str, *values: object) -> sqlite3.Cursor:
        with self._named_errors():
            return super().run(sql, *values)

    def value(self, sql: str, *values: object) -> Any:
        return next(iter(self._column(sql, *values)), None)

    def rows(self, shape: type[Row], sql: str, *values: object) -> list[Row]:
        with self._named_errors((sqlite3.Error, ValueError, TypeError, OverflowError)):  # Garbled cells too.
            return super().rows(shape, sql, *values)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self._named_errors(), super().transaction():
            yield

    def _column(self, sql: str, *values: object) -> list[Any]:
        with self._named_errors():
            return [row[0] for row in self.run(sql, *values)]

    def add(self, row: Gap | Part | Fact | Write | Erasure) -> None:
        row.id = self.insert(_TABLES[type(row)], vars(row))

    def change(self, row: Gap | Part | Fact | Write | Erasure, **changes: Any) -> None:
        self.update(_TABLES[type(row)], "id", row, changes)

    def delete(self, row: Part | Fact | Write) -> None:
        """Delete the row. What a deleted fact had superseded is current again."""
        self.run(f"DELETE FROM {_TABLES[type(row)]} WHERE id = ?", row.id)
        if isinstance(row, Fact):
            sql = "UPDATE facts SET state = 'noted', shown = '', replaced_by = NULL WHERE replaced_by = ?"
            self.run(sql, row.id)

    def tracks(self) -> dict[str, Track]:
        return {track.id: track for track in self.rows(Track, "SELECT * FROM tracks")}

    def track(self, track_id: str) -> Track | None:
        return self.row(Track, "SELECT * FROM tracks WHERE id = ?", track_id)

    def gaps(self, track_id: str) -> list[Gap]:
        return self.rows(Gap, "SELECT * FROM gaps WHERE track = ? AND position < last ORDER BY id", track_id)

    def save_track(self, track: Track) -> None:
        self.insert("tracks", vars(track), on_conflict="REPLACE")

    def facts(self, *states: FactState) -> list[Fact]:
        """Return the facts in these states, or all of them, oldest first."""
        chosen = f"WHERE state IN ({marks(states)})" if states else ""
        return self.rows(Fact, f"SELECT * FROM facts {chosen} ORDER BY at, id", *states)

    def fact_texts(self, *, but: tuple[str, ...]) -> list[str]:
        return self._column(f"SELECT text FROM facts WHERE state NOT IN ({marks(but)})", *but)

    def fact_counts(self) -> dict[str, int]:
        return dict(Counter(self._column("SELECT state FROM facts ORDER BY state")))

    def noted_range(self) -> tuple[datetime | None, datetime | None]:
        """Return when the first of the `noted` facts was said, and when the last was saved."""
        sql = "SELECT {} FROM facts WHERE state = 'noted'"
        return parse_time(self.value(sql.format("min(at)"))), parse_time(
            self.value(sql.format("max(saved_at)"))
        )

    def has_expired_episode(self, now: datetime) -> bool:
        sql = "SELECT 1 FROM facts WHERE state = 'kept' AND kind = 'episodic' AND at < ?"
        return bool(self.value(f"{sql} AND topic NOT IN ('preference', 'decision')", now - EPISODES_LAST))

    def parts(self, day: str | None = None) -> list[Part]:
        chosen, values = ("WHERE day = ?", [day]) if day else ("", [])
        return self.rows(Part, f"SELECT * FROM parts {chosen} ORDER BY began_at, id", *values)

    def conversations_saved_since(self, moment: datetime) -> int:
        return int(self.value("SELECT count(DISTINCT track) FROM parts WHERE saved_at > ?", moment))

    def writes(self, *, pending: bool = False) -> list[Write]:
        return self.rows(Write, f"SELECT * FROM writes {'WHERE NOT done' * pending} ORDER BY id")

    def hand_over_texts(self) -> list[str]:
        return self._column("SELECT text FROM writes WHERE text LIKE '## %'")

    def stale_periods(self, now: datetime) -> list[str]:
        """Return the days and weeks whose digest is due or out of date."""
        return self._column("SELECT period FROM stale WHERE due_at <= ? ORDER BY 1", now)

    def mark_stale(self, period: str, due_at: datetime) -> None:
        self.insert("stale", {"period": period, "due_at": due_at}, on_conflict="IGNORE")

    def mark_fresh(self, period: str) -> None:
        self.run("DELETE FROM stale WHERE period = ?", period)

    def erasure(self, track_id: str, position: int, number: int) -> Erasure | None:
        sql = "SELECT * FROM erasures WHERE track = ? AND position = ? AND number = ?"
        return self.row(Erasure, sql, track_id, position, number)

    def erasures(self) -> list[Erasure]:
        """Return those that still have their copy, oldest first."""
        found = self.rows(Erasure, "SELECT * FROM erasures WHERE length(packed) ORDER BY at, id")
        with self._named_errors((zlib.error, TypeError)):
            return [each for each in found if zlib.decompress(each.packed)]

    def expired_erasures(self, now: datetime) -> list[Erasure]:
        return [each for each in self.erasures() if each.erased_at <= now - UNDO_WITHIN]

    def delete_tombstone(self, tombstone: Tombstone) -> None:
        self.run("DELETE FROM forgotten WHERE digest = ? AND until = ?", tombstone.digest, tombstone.until)

    def tombstones(self) -> list[Tombstone]:
        return self.rows(Tombstone, "SELECT * FROM forgotten")

    def save_tombstone(self, tombstone: Tombstone) -> None:
        self.insert("forgotten", tombstone._asdict(), on_conflict="REPLACE")

    def logged_texts(self) -> list[str]:
        """Return the logged prompts, the unwritten hand-overs and the copies for undo."""
        copies = [Erased.unpack(each.packed) for each in self.erasures()]
        return [
            *self._column("SELECT prompt || reply FROM model_calls UNION ALL SELECT data FROM tracks"),
            *(each.subject for each in copies),
            *(fact.text for each in copies for fact in each.facts),
            *(write.text for each in copies for write in each.writes),
        ]

    def erase_prompts(self) -> None:
        self.run("UPDATE model_calls SET prompt = '', reply = '', error = NULL")

    def record(self, call: "ModelCall") -> None:
        with self.transaction():
            self.insert("model_calls", vars(call))
            old = call.at - _PROMPTS_KEPT
            self.run("UPDATE model_calls SET prompt = '', reply = '' WHERE at < ? AND prompt != ''", old)

    def tokens_since(self, moment: datetime) -> int:
        sql = "SELECT total(input_tokens + output_tokens) FROM model_calls WHERE at >= ? AND at < ?"
        return int(self.value(sql, moment, moment + timedelta(days=1)))

"""The conversations in an agent's SQLite store, which the gateway may be writing."""

import io
import sqlite3
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

from clawbond.clock import parse_time
from clawbond.database import columns, read_snapshot
from clawbond.openclaw.conversation import Conversation, FindKind, Source, kind_of, marked_kind
from clawbond.openclaw.events import (
    CHUNK,
    Event,
    Unreadable,
    bounded,
    chunks,
    live_branch,
    live_events,
    parse,
    unpacked,
)

KNOWN_SCHEMA = 23
_NEEDED = {
    "session_windows": {"session_id", "session_key"},
    "transcript_events": {"session_id", "seq", "created_at", "event_json"},
}
_LONG_AGO = datetime.fromtimestamp(0, UTC)
Table = list[dict[str, Any]]


def conversations(
    path: Path, agent_id: str, *, find_kind: FindKind, problems: list[str]
) -> list[Conversation]:
    try:
        warnings, windows, archives = read_snapshot(path, lambda db: _contents(db, path))
    except (sqlite3.Error, OSError) as error:
        problems.append(
            f"{path} cannot be read ({error}). If this lasts, run `openclaw doctor`, "
            "and check that clawbond runs as OpenClaw's user."
        )
        return []
    problems += warnings
    # A conversation that is still in use wins over its archives, and a later archive over an earlier.
    rows = {row["session_id"]: row for row in sorted(archives, key=lambda row: row["created_at"] or 0)}
    live = [_window(path, agent_id, row, find_kind) for row in windows]
    gone = rows.keys() - {each.session_id for each in live}
    return live + [_archive(path, agent_id, rows[session_id], find_kind) for session_id in gone]


def _contents(db: sqlite3.Connection, path: Path) -> tuple[list[str], Table, Table]:
    """Return the schema's problems, the transcripts and the archives."""
    version = db.execute("PRAGMA user_version").fetchone()[0]
    missing = [
        f"{table}.{column}"
        for table, needed in _NEEDED.items()
        for column in sorted(needed - columns(db, table))
    ]
    cure = "Update clawbond." if version >= KNOWN_SCHEMA else "Update OpenClaw."
    if missing:
        problem = f"{path} has schema {version} and no {missing[0]}, so its conversations cannot be read."
        return [f"{problem} {cure}"], [], []
    warning = (
        f"{path} has schema {version}, and clawbond knows {KNOWN_SCHEMA}. "
        f"It has the columns that are needed and is read, but messages may be missed. {cure}"
    )
    archives = _select(db, "session_transcript_archives", "session_id session_key reason created_at")
    return [] if version == KNOWN_SCHEMA else [warning], _windows(db), archives


def _select(db: sqlite3.Connection, table: str, names: str) -> Table:
    """Select these columns of every row, with None for one that this schema lacks."""
    present, wanted = columns(db, table), names.split()
    if wanted[0] not in present:
        return []
    query = f"SELECT {', '.join(name if name in present else 'NULL' for name in wanted)} FROM {table}"
    return [dict(zip(wanted, row, strict=True)) for row in db.execute(query)]


def _windows(db: sqlite3.Connection) -> Table:
    """List the transcripts that have events, with the number and the time of the last."""
    nodes = _select(db, "session_nodes", "current_session_id")
    current = {row["current_session_id"] for row in nodes}
    frozen = _select(db, "session_transcript_cold_archives", "session_id last_seq archived_at")
    cold = {row["session_id"]: row for row in frozen}
    names = "session_id session_key chat_type channel spawned_by transcript_updated_at"
    found = []
    for row in _select(db, "session_windows", names):
        # `created_at` lies behind the event in its row, so it is fetched only where the window has no time.
        session_id, time = row["session_id"], "NULL" if row["transcript_updated_at"] else "created_at"
        last = db.execute(
            f"SELECT seq, {time} FROM transcript_events WHERE session_id = ? ORDER BY seq DESC LIMIT 1",
            (session_id,),
        ).fetchone()
        is_cold = not last and session_id in cold
        if is_cold:
            last = cold[session_id]["last_seq"], cold[session_id]["archived_at"]
        if last:
            ended = bool(nodes) and session_id not in current
            at = row["transcript_updated_at"] or last[1]
            found.append({**row, "seq": last[0], "at": at, "cold": is_cold, "ended": ended})
    return found


def _window(path: Path, agent_id: str, row: dict[str, Any], find_kind: FindKind) -> Conversation:
    session_id, key = str(row["session_id"]), str(row["session_key"] or "")
    source: Source = Archive(path, session_id, cold=True) if row["cold"] else Rows(path, session_id)
    return Conversation(
        agent_id,
        session_id,
        key,
        kind_of(key, row["chat_type"], row["spawned_by"]) or find_kind(session_id, key, source),
        str(row["channel"] or ""),
        deleted=False,
        ended=row["ended"],
        changed_at=parse_time(row["at"]) or _LONG_AGO,
        version=f"{row['seq']}:{row['at']}",
        source=source,
    )


def _archive(path: Path, agent_id: str, row: dict[str, Any], find_kind: FindKind) -> Conversation:
    session_id, key = str(row["session_id"]), str(row["session_key"] or "")
    source = Archive(path, session_id)
    return Conversation(
        agent_id,
        session_id,
        key,
        marked_kind(key) or find_kind(session_id, key, source),
        "",
        deleted=row["reason"] != "reset",
        ended=True,
        changed_at=parse_time(row["created_at"]) or _LONG_AGO,
        version=f"{row['reason']}:{row['created_at']}",
        source=source,
    )


_BATCH_EVENTS = 500


@dataclass(frozen=True)
class Rows:
    path: Path
    session_id: str

    def events(self, after: int) -> Iterator[Event]:
        positions = read_snapshot(self.path, partial(self._live, after=after))
        has_messages = has_roles = False
        done = 0
        while done < len(positions):
            wanted = positions[done : done + _BATCH_EVENTS]
            batch = read_snapshot(self.path, partial(self._batch, positions=wanted))
            done += len(batch)
            for event in filter(None, batch):
                has_messages |= event.type == "message"
                has_roles |= event.role is not None
                yield event
        if has_messages and not has_roles:
            raise Unreadable("its events have a form that clawbond does not know")

    def _batch(self, db: sqlite3.Connection, positions: Sequence[int]) -> list[Event | None]:
        """Read the first of these positions, as many as fit in a chunk."""
        batch, size = [], 0
        for event in self._read(db, positions):
            batch.append(event)
            if (size := size + (event.size if event else 0)) > CHUNK:
                break
        return batch

    def _live(self, db: sqlite3.Connection, after: int) -> list[int]:
        query = "SELECT seq + 1 FROM transcript_events WHERE session_id = ? ORDER BY seq"
        everything = [row[0] for row in db.execute(query, (self.session_id,))]
        if not everything:
            raise Unreadable("OpenClaw has just moved it")
        live = self._indexed(db, everything[-1])
        if live is None:
            return live_branch(filter(None, self._read(db, everything)), after)
        earlier = [position for position in reversed(live) if position <= after]
        start = next((e.position for e in self._read(db, earlier) if e and e.role == "user"), 0)
        return [position for position in live if position >= start]

    def _indexed(self, db: sqlite3.Connection, last: int) -> list[int] | None:
        """Read the live branch from OpenClaw's own index, unless that lags behind the events."""
        try:
            state = db.execute(
                "SELECT indexed_seq + 1, needs_rebuild FROM session_transcript_index_state"
                " WHERE session_id = ?",
                (self.session_id,),
            ).fetchone()
            rows = db.execute(
                "SELECT event_seq + 1 FROM session_transcript_active_events WHERE session_id = ? ORDER BY 1",
                (self.session_id,),
            ).fetchall()
        except sqlite3.OperationalError:
            return None
        return [row[0] for row in rows] if state == (last, 0) else None

    def _read(self, db: sqlite3.Connection, positions: Sequence[int]) -> Iterator[Event | None]:
        """Yield the event at each position, or None where it is damaged or gone."""
        packed = "event_zstd" if "event_zstd" in columns(db, "transcript_events") else "NULL"
        query = (
            f"SELECT rowid, typeof(event_json), {packed} FROM transcript_events"
            " WHERE session_id = ? AND seq = ?"
        )
        for position in positions:
            row = db.execute(query, (self.session_id, position - 1)).fetchone()
            if row is None:
                yield None
                continue
            if row[1] != "null":
                # As a blob, a huge tool result is read in pieces.
                with db.blobopen("transcript_events", "event_json", row[0], readonly=True) as blob:
                    data = bounded(chunks(blob))
            elif isinstance(row[2], bytes):
                with unpacked(io.BytesIO(row[2])) as stream:
                    data = bounded(chunks(stream))
            else:
                raise Unreadable("an event is stored in a way that clawbond does not know")
            yield parse(position, data)


@dataclass(frozen=True)
class Archive:
    """A deleted conversation or, if `cold`, one that OpenClaw has packed away until it is used again."""

    path: Path
    session_id: str
    cold: bool = False

    def events(self, after: int) -> Iterator[Event]:
        table = "session_transcript_cold_archives" if self.cold else "session_transcript_archives"
        query = f"SELECT archive_blob, archive_name FROM {table} WHERE session_id = ? ORDER BY rowid DESC"
        row = read_snapshot(self.path, lambda db: db.execute(query, (self.session_id,)).fetchone())
        if row is None:
            raise Unreadable("OpenClaw has just moved it")
        folder = self.path.parent.parent / "sessions" / ("cold" if self.cold else "")
        with io.BytesIO(row[0]) if row[0] else (folder / Path(str(row[1])).name).open("rb") as file:
            yield from live_events(file, after, cold=self.cold)

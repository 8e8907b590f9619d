"""Reading one conversation's events out of the SQLite store, which is closed whenever one is handed over."""

import io
import sqlite3
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from clawbond.database import columns
from clawbond.openclaw import jsonl
from clawbond.openclaw.events import CHUNK, Event, bounded, chunks, live_branch, parse
from clawbond.sqlite_snapshot import read

_BATCH_EVENTS = 500


@dataclass(frozen=True)
class Rows:
    path: Path
    session_id: str

    def events(self, after: int) -> Iterator[Event]:
        positions = read(self.path, partial(self._live, after=after))
        has_messages = has_roles = False
        done = 0
        while done < len(positions):
            batch = read(self.path, partial(self._batch, positions=positions[done : done + _BATCH_EVENTS]))
            done += len(batch)
            for event in filter(None, batch):
                has_messages |= event.type == "message"
                has_roles |= event.role is not None
                yield event
        if has_messages and not has_roles:
            raise jsonl.Unreadable("its events have a form that clawbond does not know")

    def _batch(self, db: sqlite3.Connection, positions: Sequence[int]) -> list[Event | None]:
        """The first of these positions, as many as fit in a chunk."""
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
            raise jsonl.Unreadable("OpenClaw has just moved it")
        live = self._indexed(db, everything[-1])
        if live is None:
            return live_branch(filter(None, self._read(db, everything)), after)
        earlier = [position for position in reversed(live) if position <= after]
        start = next((e.position for e in self._read(db, earlier) if e and e.role == "user"), 0)
        return [position for position in live if position >= start]

    def _indexed(self, db: sqlite3.Connection, last: int) -> list[int] | None:
        """OpenClaw's own account of the live branch, unless it lags behind the events."""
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
        """An item for each position: None where the event is damaged or gone."""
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
                with jsonl.unpacked(io.BytesIO(row[2])) as stream:
                    data = bounded(chunks(stream))
            else:
                raise jsonl.Unreadable("an event is stored in a way that clawbond does not know")
            yield parse(position, data)


@dataclass(frozen=True)
class Archive:
    """What a deletion leaves."""

    path: Path
    session_id: str

    def events(self, after: int) -> Iterator[Event]:
        return _archived(self.path, self.session_id, after, cold=False)


@dataclass(frozen=True)
class ColdArchive:
    """A conversation that OpenClaw has packed away until it is used again."""

    path: Path
    session_id: str

    def events(self, after: int) -> Iterator[Event]:
        return _archived(self.path, self.session_id, after, cold=True)


def _archived(path: Path, session_id: str, after: int, *, cold: bool) -> Iterator[Event]:
    table = "session_transcript_cold_archives" if cold else "session_transcript_archives"
    query = f"SELECT archive_blob, archive_name FROM {table} WHERE session_id = ? ORDER BY rowid DESC"
    row = read(path, lambda db: db.execute(query, (session_id,)).fetchone())
    if row is None:
        raise jsonl.Unreadable("OpenClaw has just moved it")
    folder = path.parent.parent / "sessions" / ("cold" if cold else "")
    with io.BytesIO(row[0]) if row[0] else (folder / Path(str(row[1])).name).open("rb") as file:
        yield from jsonl.live_events(file, after, cold=cold)

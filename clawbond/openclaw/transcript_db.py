"""The conversations in an agent's SQLite store, which the gateway may be writing."""

import sqlite3
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from clawbond.clock import parse_time
from clawbond.database import columns
from clawbond.openclaw.conversation import Conversation, FindKind, Source, kind_of, marked_kind
from clawbond.openclaw.transcript_rows import Archive, ColdArchive, Rows
from clawbond.sqlite_snapshot import read

KNOWN_SCHEMA = 23
_NEEDED = {
    "session_windows": {"session_id", "session_key"},
    "transcript_events": {"session_id", "seq", "created_at", "event_json"},
}
_LONG_AGO = datetime.fromtimestamp(0, UTC)
Table = list[dict[str, Any]]


def listed(path: Path, agent_id: str, *, find_kind: FindKind, problems: list[str]) -> list[Conversation]:
    try:
        doubts, windows, archives = read(path, lambda db: _contents(db, path))
    except (sqlite3.Error, OSError) as error:
        problems.append(
            f"{path} cannot be read ({error}). If this lasts, run `openclaw doctor`, "
            "and check that clawbond runs as OpenClaw's user."
        )
        return []
    problems += doubts
    # A conversation that is still in use wins over its archives, and a later archive over an earlier.
    rows = {row["session_id"]: row for row in sorted(archives, key=lambda row: row["created_at"] or 0)}
    live = [_window(path, agent_id, row, find_kind) for row in windows]
    gone = rows.keys() - {each.session_id for each in live}
    return live + [_archive(path, agent_id, rows[session_id], find_kind) for session_id in gone]


def _contents(db: sqlite3.Connection, path: Path) -> tuple[list[str], Table, Table]:
    """What is amiss with the schema, the transcripts and the archives."""
    problems: list[str] = []
    if not _is_readable(db, path, problems):
        return problems, [], []
    archives = _select(db, "session_transcript_archives", "session_id session_key reason created_at")
    return problems, _windows(db), archives


def _is_readable(db: sqlite3.Connection, path: Path, problems: list[str]) -> bool:
    version = db.execute("PRAGMA user_version").fetchone()[0]
    missing = [
        f"{table}.{column}"
        for table, needed in _NEEDED.items()
        for column in sorted(needed - columns(db, table))
    ]
    cure = "Update clawbond." if version >= KNOWN_SCHEMA else "Update OpenClaw."
    if missing:
        problems.append(
            f"{path} has schema {version} and no {missing[0]}, so its conversations cannot be read. {cure}"
        )
    elif version != KNOWN_SCHEMA:
        problems.append(
            f"{path} has schema {version}, and clawbond knows {KNOWN_SCHEMA}. "
            f"It has the columns that are needed and is read, but messages may be missed. {cure}"
        )
    return not missing


def _select(db: sqlite3.Connection, table: str, names: str) -> Table:
    """These columns of every row, None for one that this schema lacks."""
    present, wanted = columns(db, table), names.split()
    if wanted[0] not in present:
        return []
    query = f"SELECT {', '.join(name if name in present else 'NULL' for name in wanted)} FROM {table}"
    return [dict(zip(wanted, row, strict=True)) for row in db.execute(query)]


def _windows(db: sqlite3.Connection) -> Table:
    """The transcripts that have events, with the number and the time of the last."""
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
    source: Source = ColdArchive(path, session_id) if row["cold"] else Rows(path, session_id)
    return Conversation(
        agent_id,
        session_id,
        key,
        kind_of(key, row["chat_type"], row["spawned_by"]) or find_kind(session_id, source),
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
        marked_kind(key) or find_kind(session_id, source),
        "",
        deleted=row["reason"] != "reset",
        ended=True,
        changed_at=parse_time(row["created_at"]) or _LONG_AGO,
        version=f"{row['reason']}:{row['created_at']}",
        source=source,
    )

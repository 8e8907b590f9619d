"""The conversations in an agent's `sessions/` folder: the legacy format, and archives."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

from clawbond.clock import parse_time
from clawbond.openclaw.config import dig
from clawbond.openclaw.conversation import Conversation, FindKind, kind_of
from clawbond.openclaw.events import KNOWN_VERSIONS, Event, Unreadable, lines, live_events, parse
from clawbond.openclaw.wrappers import NEW_SESSION

_NAME = re.compile(
    r"(?P<stem>[^.]+)\.jsonl"
    r"(?:\.(?P<ending>reset|deleted)\.(?P<day>[\d-]+)T(?P<time>\d\d-\d\d-\d\d(?:\.\d+)?)Z(?:\.[0-9a-f]+)?)?"
    r"(?:\.zst)?"
)
_AROUND_THE_ID = re.compile(r"^\d{4}-\d\d-\d\dT[\d-]+Z_|-topic-.*$")
_SUCCESSION = timedelta(seconds=10)
_PAUSE = timedelta(minutes=5)
_OPENING_EVENTS = 12


@dataclass(frozen=True)
class TranscriptFile:
    path: Path
    reset_at: datetime | None

    def events(self, after: int) -> Iterator[Event]:
        last = None
        with self.path.open("rb") as file:
            for last in live_events(file, after):
                yield last
        if last and self.reset_at and not _timed_out(self.path, last.at, self.reset_at):
            fields = {"type": "reset", "reason": "reset", "timestamp": self.reset_at.isoformat()}
            yield Event(last.position + 1, fields, 0)


def conversations(
    folder: Path, agent_id: str, *, taken: set[str], find_kind: FindKind, problems: list[str]
) -> list[Conversation]:
    """List the folder's conversations, except the session ids in `taken`."""
    index = _index(folder / "sessions.json", problems)
    found: dict[str, Conversation] = {}
    newest: tuple[float, Path] | None = None
    for name, stat in _transcripts(folder, problems):
        path, ending = folder / name.string, name["ending"]
        key, entry = ("", {}) if ending or not index else index.get(name["stem"], ("", {}))
        session_id = entry.get("sessionId") or _AROUND_THE_ID.sub("", name["stem"])
        if session_id in found:
            # After a reset, some versions give the new session the old file's name.
            session_id = _opening(path, stat.st_size)[0].get("id") or session_id
        if not isinstance(session_id, str) or session_id in taken or session_id in found:
            continue
        written = datetime.fromtimestamp(stat.st_mtime, UTC)
        archived = parse_time(f"{name['day']}T{name['time'].replace('-', ':')}") if ending else None
        source = TranscriptFile(path, (archived or written) if ending == "reset" else None)
        chat_type = entry.get("chatType") or dig(entry, "origin", "chatType")
        found[session_id] = Conversation(
            agent_id,
            session_id,
            key,
            kind_of(key, chat_type, entry.get("spawnedBy")) or find_kind(session_id, key, source),
            str(entry.get("channel") or entry.get("lastChannel") or dig(entry, "origin", "surface") or ""),
            deleted=ending == "deleted",
            ended=bool(ending) or (index is not None and not key),
            changed_at=max(written, source.reset_at or written),
            version=f"{stat.st_size}:{stat.st_mtime_ns}:{ending or 'live'}",
            source=source,
        )
        newest = max(newest or (0, path), (stat.st_mtime, path))
    if newest and (version := _read_opening(newest[1])[0].get("version")) not in KNOWN_VERSIONS:
        problems.append(
            f"{newest[1]} has transcript version {version}, which clawbond does not know, "
            "so messages may be missed. Update clawbond."
        )
    return list(found.values())


def _transcripts(folder: Path, problems: list[str]) -> list[tuple[re.Match[str], os.stat_result]]:
    """List the transcript files by name, so that a live file comes before its archives."""
    found = []
    try:
        for file_name in sorted(os.listdir(folder)):  # noqa: PTH208
            if name := _NAME.fullmatch(file_name):
                with suppress(FileNotFoundError):
                    found.append((name, (folder / file_name).stat()))
    except (FileNotFoundError, NotADirectoryError):
        pass
    except OSError as error:
        problems.append(f"{folder} cannot be read ({error.strerror}). Run clawbond as OpenClaw's user.")
    return found


def _index(path: Path, problems: list[str]) -> dict[str, tuple[str, dict[str, Any]]] | None:
    """Map each file's stem to its session's key and record. None where there is no index."""
    try:
        entries = json.loads(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, ValueError, RecursionError):
        entries = None
    records = entries.items() if isinstance(entries, dict) else ()
    sound = [(key, entry) for key, entry in records if isinstance(dig(entry, "sessionId"), str)]
    if not sound and entries != {}:
        problems.append(
            f"{path} is damaged or has an unknown form, so some chats cannot be told from groups. "
            "Run `openclaw doctor`, or update clawbond."
        )
        return None
    index = {}
    # A cron run is listed twice; the job's own key is the shorter, and wins.
    for key, entry in sorted(sound, key=lambda pair: -len(pair[0])):
        named = re.split(r"[/\\]", str(entry.get("sessionFile") or ""))[-1].removesuffix(".jsonl")
        index[named] = index[entry["sessionId"]] = (key, entry)
    return index


def _timed_out(path: Path, last_at: datetime | None, reset_at: datetime) -> bool:
    """Detect an idle or daily reset: after a pause, an ordinary message opened the next session."""
    if last_at is None or reset_at - last_at < _PAUSE:
        return False
    openers = []
    for name, stat in _transcripts(path.parent, []):
        if name.string != path.name and stat.st_mtime >= reset_at.timestamp():
            header, opener = _opening(path.with_name(name.string), stat.st_size)
            began = parse_time(header.get("timestamp"))
            if opener and began and timedelta(0) <= began - reset_at <= _SUCCESSION:
                openers.append(opener)
    return "ordinary" in openers and "greeting" not in openers


@lru_cache(maxsize=4096)
def _opening(path: Path, _size: int) -> tuple[dict[str, Any], str | None]:
    return _read_opening(path)


def _read_opening(path: Path) -> tuple[dict[str, Any], str | None]:
    """Read the header, and whether the first user message is OpenClaw's `greeting` or `ordinary`."""
    header: dict[str, Any] = {}
    with suppress(OSError, Unreadable), path.open("rb") as file:
        for position, line in islice(lines(file), _OPENING_EVENTS):
            event = parse(position, line)
            if event and event.type == "session":
                header = event.fields
            elif event and event.role == "user":
                return header, "greeting" if NEW_SESSION in event.text else "ordinary"
    return header, None

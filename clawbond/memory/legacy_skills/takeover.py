"""Reading what heartbeat-memory, session-memory-flush and memory-archiver have already saved."""

import os
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from functools import cached_property

from clawbond import files
from clawbond.clock import parse_time
from clawbond.errors import DamagedFile
from clawbond.memory.daily_note import daily_notes
from clawbond.memory.legacy_skills.files import HEARTBEAT_STATE, homes, read_json, read_or_empty, warn
from clawbond.memory.place import Place
from clawbond.memory.settings import load_settings

_FLUSH_STATE = "skills/session-memory-flush/state/flushed_sessions.json"
_FLUSH_TIME = re.compile(r"(last_?)?(flush|flushed|saved)_?(at|time)(_?ms)?|timestamp|time|at", re.IGNORECASE)


class LegacyProgress:
    """How far the legacy skills' state files say that each conversation is saved."""

    def __init__(self, place: Place) -> None:
        self._place = place
        self.warnings: list[str] = []
        self._state_file = place.notes / HEARTBEAT_STATE
        self._state = read_json(self._state_file, self.warnings) or {}
        self.last_refine = self._time("lastRefine")
        self._last_check = self._time("lastCheck")
        self._processed = self._processed_sessions()
        self._flushed = self._flushed_sessions()

    def until(self, agent_id: str, session_id: str) -> datetime | None:
        """Return the time up to which the conversation is saved, or None to read it from its start."""
        times = [self._last_check if session_id in self._processed else None]
        if (key := f"{agent_id}:{session_id}") in self._flushed:
            known = filter(None, [self._hand_overs.get(key), _time_in(self._flushed[key])])
            times.append(min(known, default=None))
        return max(filter(None, times), default=None)

    def _time(self, key: str) -> datetime | None:
        moment = parse_time(written := self._state.get(key))
        if written and moment is None:
            warn(self.warnings, f"`{key}` in {self._state_file} is not a time. It is ignored.")
        return moment

    def _processed_sessions(self) -> set[str]:
        listed = self._state.get("processedSessions") or []
        ids = {each for each in listed if isinstance(each, str)} if isinstance(listed, list | dict) else set()
        if listed and not ids:
            warn(self.warnings, f"`processedSessions` in {self._state_file} lists no ids. It is ignored.")
        return ids

    def _flushed_sessions(self) -> dict[str, object]:
        flushed: dict[str, object] = {}
        for path in (home / _FLUSH_STATE for home in homes(self._place)):
            if (state := read_json(path, self.warnings)) is None:
                continue
            listed = state.get("flushed_sessions")
            if isinstance(listed, dict):
                flushed |= listed
            elif isinstance(listed, list):
                flushed |= dict.fromkeys(map(str, listed))
            else:
                warn(self.warnings, f"{path} has no list of `flushed_sessions`. It is ignored.")
        return flushed

    @cached_property
    def _hand_overs(self) -> dict[str, datetime]:
        """The time of each conversation's first hand-over. The skill writes one, so later ones are ours."""
        settings, first = load_settings(self._place), dict[str, datetime]()
        for path in daily_notes(settings):
            for written, agent_id, session_id in _HAND_OVER.findall(read_or_empty(path)):
                with suppress(ValueError):
                    # The block names no zone. The earlier reading may cost a repeat; the later, lost words.
                    naive, key = datetime.fromisoformat(written), f"{agent_id}:{session_id}"
                    moment = min(naive.replace(tzinfo=settings.zone), naive.astimezone())
                    first[key] = min(moment, first.get(key, moment))
        return first


def _time_in(entry: object) -> datetime | None:
    """Find the entry's time. Its shape is undocumented, so only a well-named time with a zone counts."""
    values = [v for k, v in entry.items() if _FLUSH_TIME.fullmatch(k)] if isinstance(entry, dict) else [entry]
    zoned = [v for v in values if not isinstance(v, str) or re.search(r":\d\d.*(Z|[+-]\d\d:?\d\d)$", v)]
    return min(filter(None, map(parse_time, zoned)), default=None)


def is_dreaming(place: Place, now: datetime) -> bool:
    """Return whether memory-archiver holds its lock: for an hour, or six while its process lives."""
    lock = place.notes / ".dream.lock"
    try:
        age = timedelta(seconds=abs(now.timestamp() - lock.stat().st_mtime))
        text = (files.read_text(lock) or "") if lock.is_file() else ""
    except (DamagedFile, OSError):
        return False
    holder = re.search(r'(?:\A|\bpid"?\s*[:=])\s*([1-9]\d{0,6})(?![\d:-])', text, re.IGNORECASE)
    # On Windows, asking after a process with os.kill would end it.
    if holder and os.name == "posix":
        return age < timedelta(hours=6) and _is_running(int(holder[1]))
    return age < timedelta(hours=1)


def _is_running(process_id: int) -> bool:
    try:
        os.kill(process_id, 0)
    except OSError as error:
        return isinstance(error, PermissionError)
    return True


_HAND_OVER = re.compile(
    r"^## (\d{4}-\d\d-\d\d \d\d:\d\d) 会话摘要\s+来源[：:] *agent=([^\s/]+).*sessionId=(\S+)", re.MULTILINE
)
_BULLET = re.compile(r"(\s*)(?:[-*+]|\d+[.)])\s+(.*)")
_FIELD = re.compile(r"(?:重要决策|用户偏好)[：:](.*)")
_SECTION = re.compile(r"#+ (?:👤|🎯|📈)|\*\*关键决策[：:]?\*\*")
_TAG = re.compile(r"\[(?:episodic|semantic|procedural)\]\s*")
_OUR_BLOCK = re.compile(r"<!--\s*clawbond.*<!--\s*/?clawbond[^\n]*", re.DOTALL | re.IGNORECASE)
_NOTHING = ("", "无", "暂无", "none", "n/a")


def noted_lines(place: Place, *, ours: Collection[str] = ()) -> Iterator[str]:
    """Yield the decisions and preferences that the legacy skills noted, without markup or dates.

    The lines in `ours` are skipped: in Chinese, our hand-overs look just like session-memory-flush's.
    """
    extracted = sorted((place.notes / "auto").rglob("*.md"))
    for path in [place.workspace / "MEMORY.md", *daily_notes(load_settings(place)), *extracted]:
        theirs = [line for line in _OUR_BLOCK.sub("", read_or_empty(path)).splitlines() if line not in ours]
        for line in _noted(theirs, every_bullet=path in extracted):
            plain = re.sub(r"^\d{4}-\d\d-\d\d[：:]", "", _TAG.sub("", line).replace("**", "")).strip()
            if plain.rstrip("。.").lower() not in _NOTHING:
                yield plain


def _noted(lines: list[str], *, every_bullet: bool) -> Iterator[str]:
    in_section = in_field = False
    for line in lines:
        if bullet := _BULLET.fullmatch(line):
            indent, item = bullet.groups()
            if field := _FIELD.fullmatch(item):
                in_field = True
                yield from field[1].split("；")
                continue
            in_field = in_field and bool(indent)
            if every_bullet or in_section or in_field or _TAG.match(item):
                yield item
        elif line.startswith(("#", "**")):
            in_section, in_field = bool(_SECTION.match(line)), False

"""Choosing and recording which check of HEARTBEAT.md is next. OpenClaw's agent carries them out."""

import json
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from clawbond import files
from clawbond.clock import parse_time
from clawbond.errors import ClawbondError, DamagedFile
from clawbond.memory.checks.checklist import items_of
from clawbond.memory.place import Place
from clawbond.text import mentions, normalize

USUAL_INTERVAL = timedelta(minutes=30)
"""OpenClaw's default time between beats."""
_SLACK = timedelta(minutes=5)


@dataclass(frozen=True)
class Check:
    name: str
    text: str
    interval: timedelta | None
    """None for an item of every beat."""
    last_checked: datetime | None

    def is_due(self, now: datetime) -> bool:
        if self.interval is None or self.last_checked is None:
            return True
        # A check is recorded a little after its beat began, and would otherwise always slip by one beat.
        return now - self.last_checked >= self.interval - min(self.interval / 10, _SLACK)


@dataclass(frozen=True)
class Agenda:
    every_beat: list[Check]
    rotating: Check | None
    unfinished: bool
    """An earlier beat was given the rotating check, and never recorded it."""
    problems: list[str]


def checklist_path(place: Place) -> Path:
    return place.workspace / "HEARTBEAT.md"


def read_checks(place: Place, now: datetime) -> tuple[list[Check], list[str]]:
    """Return the checks in order, and any problems. With a damaged state, none counts as done."""
    try:
        return _checks(place, _state(place)["lastChecks"], now), []
    except DamagedFile as error:
        return _checks(place, {}, now), [str(error)]


def next_checks(place: Place, now: datetime) -> Agenda:
    """Return the items of every beat, and the due rotating check that has waited longest."""
    checks, problems = read_checks(place, now)
    due = [check for check in checks if check.interval and check.is_due(now)]
    chosen = min(due, key=lambda c: c.last_checked.timestamp() if c.last_checked else 0, default=None)
    unfinished = chosen is not None and _record_turn(place, chosen, now)
    return Agenda([check for check in checks if not check.interval], chosen, unfinished, problems)


def mark_done(place: Place, names: list[str], now: datetime) -> list[Check]:
    """Record these checks, all or none. Raises `DamagedFile` rather than write over a damaged state."""
    from filelock import FileLock, Timeout

    _find(place, names, _state(place)["lastChecks"], now)
    place.own.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(place.own / "checks.lock", timeout=10):
            state = _state(place)
            done = _find(place, names, state["lastChecks"], now)
            state["lastChecks"] |= {check.name: round(now.timestamp() * 1000) for check in done}
            _write(_state_path(place), state)
    except Timeout:
        raise ClawbondError("Another `clawbond checks done` has not finished. Try again.") from None
    return [replace(check, last_checked=now) for check in done]


def _checks(place: Place, last_checks: dict[str, Any], now: datetime) -> list[Check]:
    items = items_of(files.read_text(checklist_path(place)) or "")
    # The rotating items choose their names first, since only they need their history.
    order = sorted(range(len(items)), key=lambda number: items[number].every_beat)
    names = dict(zip(order, names_for([items[number].text for number in order], last_checks), strict=True))
    checks = []
    for number, item in enumerate(items):
        last = parse_time(last_checks.get(names[number]))
        # A time in the future, from a wrong clock or a model's guess, would hold the check back.
        believed = last if last and last <= now + _SLACK else None
        interval = None if item.every_beat else item.interval or USUAL_INTERVAL
        checks.append(Check(names[number], item.text, interval, believed))
    return checks


def _find(place: Place, names: list[str], last_checks: dict[str, Any], now: datetime) -> list[Check]:
    known = {normalize(check.name): check for check in _checks(place, last_checks, now)}
    for name in names:
        if normalize(name) not in known:
            choice = ", ".join(check.name for check in known.values())
            cure = f"Choose from: {choice}." if choice else "Write your checks there as a list."
            raise ClawbondError(f"{checklist_path(place)} has no check called {name}. {cure}")
    return [known[normalize(name)] for name in names]


def _state_path(place: Place) -> Path:
    return place.notes / "heartbeat-state.json"


def _state(place: Place) -> dict[str, Any]:
    path, cure = _state_path(place), "Mend it or move it away; until then no check can be recorded."
    try:
        state = files.read_object(path) or {}
    except DamagedFile as error:
        raise DamagedFile(f"{error} {cure}") from None
    if state.get("lastChecks") is None:
        state["lastChecks"] = {}
    if not isinstance(state["lastChecks"], dict):
        raise DamagedFile(f"{path}: `lastChecks` must be an object in {{braces}}. {cure}")
    return state


def _record_turn(place: Place, check: Check, now: datetime) -> bool:
    """Record that a beat was given this check, and return whether an earlier beat left it unfinished."""
    path = place.own / "check-given.json"
    turn = {"name": check.name, "last_checked": check.last_checked and check.last_checked.isoformat()}
    with suppress(DamagedFile, OSError):
        given = files.read_object(path) or {}
        if given.get("turn") == turn and (at := parse_time(given.get("at"))):
            return now - at >= _SLACK
    # The rotation works without this record, as in a workspace that is read-only.
    with suppress(OSError):
        _write(path, {"turn": turn, "at": now.isoformat()})
    return False


def _write(path: Path, value: dict[str, Any]) -> None:
    text = json.dumps(value, ensure_ascii=False, indent=2) + "\n"
    files.replace(path, text.encode("utf-8", "backslashreplace"))


_COMMON_NAMES = {
    "email": "email e-mail mail gmail inbox 邮件 郵件 邮箱 郵箱 信箱 收件 电邮 電郵",
    "calendar": "calendar 日历 日曆 行事历 行事曆 日程 行程",
    "git-status": "git",
    "weather": "weather 天气 天氣",
    "mentions": "mention 提及",
}
_GIVEN = re.compile(r"name: *[\"']?([\w-]+)")
_VERB = re.compile(r"^(?:(?:check|review|look at|scan)(?: for| the| my)* |[检檢]查一?下?|查看|看一下|看看)")
_END_OF_LABEL = re.compile(r"[:(,;。?!—–·]| - |\. ")
_LONGEST = 32


def names_for(texts: Sequence[str], keys: Collection[str]) -> list[str]:
    """Give each item a unique, stable name, reusing the keys that OpenClaw's agent already keeps."""
    lines = [text.partition("\n")[0] for text in texts]
    names: list[str] = []
    for line in lines:
        given, slug = _GIVEN.match(line), _slug(line)
        choices = [given and given[1], _common_name(normalize(line)), slug]
        choices += [f"{slug}-{number}" for number in range(2, len(lines) + 2)]
        names.append(next(choice for choice in choices if choice and choice not in names))
    spare = sorted((key for key in keys if key not in names), key=lambda key: (-len(key), key))
    for number, line in enumerate(lines):
        key = next((key for key in spare if _key_matches(key, normalize(line), names[number])), None)
        if key and names[number] not in keys:
            spare.remove(key)
            names[number] = key
    return names


def _common_name(line: str) -> str | None:
    words = [(word, name) for name, listed in _COMMON_NAMES.items() for word in listed.split()]
    named = [(line.find(word), name) for word, name in words if mentions(line, word)]
    return min(named)[1] if named else None


def _slug(line: str) -> str:
    label = _END_OF_LABEL.split(_VERB.sub("", normalize(line).strip("*_`( ")))[0]
    return "-".join(re.findall(r"[^\W_]+", label)[:4])[:_LONGEST].strip("-") or "check"


def _key_matches(key: str, line: str, name: str) -> bool:
    """Return whether the line has all the key's words, or the key is a synonym of the item's name."""
    words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", key).lower())
    words = [word for word in words if word not in ("check", "last")]
    if not words:
        return False
    spoken = all(mentions(line, word) or mentions(line, word.removesuffix("s")) for word in words)
    return spoken or _common_name(" ".join(words)) == name

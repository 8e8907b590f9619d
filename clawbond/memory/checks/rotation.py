"""Choosing and recording which of the owner's checks are due. OpenClaw's agent carries them out."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta, tzinfo
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from clawbond import files
from clawbond.clock import parse_time
from clawbond.errors import ClawbondError, DamagedFile
from clawbond.memory.checks.checklist import Item, as_only_check, read_checklist
from clawbond.memory.checks.intervals import SLACK, Period
from clawbond.memory.checks.names import identities, name_items
from clawbond.memory.checks.outline import Block
from clawbond.memory.place import Place
from clawbond.openclaw.config import dig
from clawbond.openclaw.scratch import heartbeat_scratch
from clawbond.text import normalize

USUAL_INTERVAL = timedelta(minutes=30)
"""OpenClaw's default time between beats."""


@dataclass(frozen=True)
class Check:
    name: str
    former_names: tuple[str, ...]
    item: Item
    last_checked: datetime | None
    zone: tzinfo | None
    """That of the hours and days which it names; None for the machine's."""

    @property
    def text(self) -> str:
        return self.item.text

    @property
    def interval(self) -> timedelta | None:
        """None for a check of every beat."""
        if self.item.period:
            return self.item.period.interval
        return USUAL_INTERVAL if self.item.mode == "rotating" else None

    def is_due(self, now: datetime) -> bool:
        if self.item.mode == "every" or self.last_checked is None:
            return True
        return now >= (self.item.period or Period(USUAL_INTERVAL)).due_after(self.last_checked, self.zone)


@dataclass
class Listing:
    """The owner's list, as it was understood."""

    checks: list[Check] = field(default_factory=list)
    notes: str = ""
    sources: list[str] = field(default_factory=list)
    """Where a list was read."""
    problems: list[str] = field(default_factory=list)
    """With any, "nothing is due" would be a guess."""


@dataclass(frozen=True)
class Agenda:
    listing: Listing
    every_beat: list[Check]
    periodic: list[Check]
    """The one that has waited longest comes first."""
    unfinished: bool
    """An earlier beat was given the first periodic check, and never recorded it."""


def checklist_path(place: Place) -> Path:
    return place.workspace / "HEARTBEAT.md"


def read_checks(place: Place, now: datetime) -> Listing:
    """Read the list and its records. With a damaged state, no check counts as done."""
    try:
        return _listing(place, _state(place)["lastChecks"], now)
    except DamagedFile as error:
        listing = _listing(place, {}, now)
        return replace(listing, problems=[*listing.problems, str(error)])


def next_checks(place: Place, now: datetime) -> Agenda:
    """Return all that is due. Of the checks that take turns, only the one that has waited longest."""
    listing = read_checks(place, now)
    due = [check for check in listing.checks if check.is_due(now)]
    periodic = [check for check in due if check.interval]
    periodic.sort(key=lambda check: check.last_checked.timestamp() if check.last_checked else 0)
    unfinished = bool(periodic) and _record_turn(place, periodic[0], now)
    # A check that is never recorded would keep its turn for ever, so then none waits behind it.
    if not unfinished:
        waiting = [check.name for check in periodic if check.item.mode == "rotating"][1:]
        periodic = [check for check in periodic if check.name not in waiting]
    return Agenda(listing, [check for check in due if not check.interval], periodic, unfinished)


def mark_done(place: Place, names: list[str], now: datetime) -> list[Check]:
    """Record these checks, all or none. Raises `DamagedFile` rather than write over a damaged state."""
    from filelock import FileLock, Timeout

    _find(_listing(place, _state(place)["lastChecks"], now), names)
    place.own.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(place.own / "checks.lock", timeout=10):
            state = _state(place)
            done = _find(_listing(place, state["lastChecks"], now), names)
            state["lastChecks"] |= {check.name: round(now.timestamp() * 1000) for check in done}
            files.replace(_state_path(place), files.json_bytes(state))
            # Reading again remembers whose records these are, before the list can be edited.
            _listing(place, state["lastChecks"], now)
    except Timeout:
        raise ClawbondError("Another `clawbond checks done` has not finished. Try again.") from None
    return [replace(check, last_checked=now) for check in done]


def as_written(blocks: Iterable[Block]) -> str:
    """Join blocks in the owner's order, each once."""
    return "\n".join(line for block in sorted(set(blocks), key=lambda b: b.line) for line in block.written)


def _listing(place: Place, last_checks: dict[str, Any], now: datetime) -> Listing:
    texts, problems = _read_lists(place)
    items: list[Item] = []
    notes: list[Block] = []
    first_line = 0
    for text in dict.fromkeys(texts.values()):
        checklist = read_checklist(text, first_line)
        first_line += len(text)
        known = {(item.text, item.mode, item.period) for item in items}
        items += [item for item in checklist.items if (item.text, item.mode, item.period) not in known]
        notes += checklist.notes
    if not items and (only := as_only_check(notes)):
        items, notes = [only], []
    checks, zone = [], _zone(place)
    for item, (name, *former) in zip(items, _names(place, items, last_checks), strict=True):
        times = [parse_time(last_checks.get(key)) for key in ([name] if name in last_checks else former)]
        last = min(filter(None, times)) if times and all(times) else None
        # A time in the future, from a wrong clock or a model's guess, would hold the check back.
        checks.append(Check(name, tuple(former), item, last if last and last <= now + SLACK else None, zone))
    return Listing(checks, as_written(notes), list(texts), problems)


def _read_lists(place: Place) -> tuple[dict[str, str], list[str]]:
    """Read the file and the scratch, since an owner may keep either. Return them by source, and problems."""
    texts, problems, path = {}, [], checklist_path(place)
    if (text := files.read_text(path)) is not None:
        texts[str(path)] = text
    try:
        if scratch := heartbeat_scratch(place.openclaw, place.workspace):
            texts[f"openclaw cron scratch {scratch.job_id}"] = scratch.text
    except DamagedFile as error:
        problems.append(str(error))
    if not (texts or problems):
        problems.append(
            f"The list of checks is missing: there is no {path}, and OpenClaw has no heartbeat scratch for "
            "that workspace. Write the file, or name another workspace with --workspace. If "
            "`openclaw doctor --fix` moved the list, find the heartbeat job with `openclaw cron list --all` "
            f"and run `openclaw cron scratch JOB`; the original is in "
            f"{place.openclaw.state_dir / 'backups' / 'heartbeat-migration'}."
        )
    return texts, problems


def _names(place: Place, items: list[Item], last_checks: dict[str, Any]) -> list[list[str]]:
    """Name the checks, and remember the names of those that have a record."""
    path, stored = place.own / "check-names.json", {}
    with suppress(DamagedFile, OSError):
        stored = files.read_object(path) or {}
    stored = {
        words: each
        for words, each in stored.items()
        if isinstance(each, list) and each and all(isinstance(name, str) for name in each)
    }
    names = name_items(items, last_checks, stored)
    named = zip(identities(items), names, strict=True)
    recorded = {words: each for words, each in named if any(name in last_checks for name in each)}
    in_use = {each[0] for each in recorded.values()}
    updated = {words: each for words, each in stored.items() if each[0] not in in_use} | recorded
    if updated != stored:
        with suppress(OSError):
            files.replace(path, files.json_bytes(updated))
    return names


def _zone(place: Place) -> tzinfo | None:
    try:
        return ZoneInfo(dig(place.openclaw.config, "agents", "defaults", "userTimezone"))
    except (DamagedFile, ZoneInfoNotFoundError, TypeError, ValueError, OSError):
        return None


def _find(listing: Listing, names: list[str]) -> list[Check]:
    if not listing.sources:
        raise ClawbondError(" ".join(listing.problems))
    known = {normalize(name): check for check in listing.checks for name in check.former_names}
    known |= {normalize(check.name): check for check in listing.checks}
    for name in names:
        if normalize(name) not in known:
            choice = ", ".join(check.name for check in listing.checks)
            cure = f"Choose from: {choice}." if choice else "Write your checks there as a list."
            raise ClawbondError(f"There is no check called {name} in {' or '.join(listing.sources)}. {cure}")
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
            return now - at >= SLACK
    # The rotation works without this record, as in a workspace that is read-only.
    with suppress(OSError):
        files.replace(path, files.json_bytes({"turn": turn, "at": now.isoformat()}))
    return False

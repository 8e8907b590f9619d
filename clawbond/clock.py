"""Clocks, deadlines, and dates in the platform's time zone."""

import time
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta, timezone
from typing import Protocol

from clawbond.errors import ClawbondError, OutOfTime

BEIJING = timezone(timedelta(hours=8))
"""The platform's zone. It has no daylight saving, so it needs no zone database."""
_DAYS_AGO = {"today": 0, "今天": 0, "yesterday": 1, "昨天": 1}


class Clock(Protocol):
    def now(self) -> datetime:
        """Return the current time, with a zone."""

    def sleep(self, seconds: float) -> None: ...


class SystemClock:
    def now(self) -> datetime:
        return datetime.now(UTC)

    def sleep(self, seconds: float) -> None:
        time.sleep(seconds)


class ManualClock:
    """A clock that moves only when told to, for the demo and for simulated days."""

    def __init__(self, start: datetime) -> None:
        self._now = start

    def now(self) -> datetime:
        return self._now

    def sleep(self, seconds: float) -> None:
        self.advance(seconds=seconds)

    def advance(self, **span: float) -> None:
        """Move by a `timedelta`'s arguments, such as `minutes=10`."""
        self._now += timedelta(**span)

    def set(self, moment: datetime) -> None:
        self._now = moment


class Deadline:
    """A time limit on the monotonic clock, so that a jump of the wall clock does not move it."""

    def __init__(self, seconds: float) -> None:
        self._start = time.monotonic()
        self._seconds = seconds

    def move_to(self, seconds: float) -> None:
        """End `seconds` after this deadline was made."""
        self._seconds = seconds

    def remaining(self) -> float:
        return self._start + self._seconds - time.monotonic()

    def allow(self, seconds: float) -> float:
        """Return how much of `seconds` may be spent. Raises `OutOfTime` if too little is left to begin."""
        left = self.remaining()
        if left < min(seconds, 1.0):
            raise OutOfTime
        return min(seconds, left)


def wait_of(seconds: float, now: datetime) -> list[float]:
    """Return a wait's start and end, to store. The start exposes one set by a clock that ran ahead."""
    return [now.timestamp(), now.timestamp() + seconds]


def is_waiting(wait: object, now: datetime) -> bool:
    return isinstance(wait, list) and bool(wait[0] <= now.timestamp() < wait[1])


def beijing_date(moment: datetime) -> date:
    return moment.astimezone(BEIJING).date()


def beijing_midnight(day: date) -> datetime:
    return datetime(day.year, day.month, day.day, tzinfo=BEIJING)


def start_of_day(moment: datetime) -> datetime:
    return beijing_midnight(beijing_date(moment))


def beijing_iso(moment: datetime) -> str:
    """Format a time as the platform does: `2026-03-21T14:30:00+08:00`."""
    return moment.astimezone(BEIJING).isoformat(timespec="seconds")


def read_day(text: str, *, today: date) -> date:
    """Parse `today`, `yesterday` or a date, as people type them."""
    plain = text.strip().lower()
    if plain in _DAYS_AGO:
        return today - timedelta(days=_DAYS_AGO[plain])
    with suppress(ValueError, OverflowError):
        year, month, day = map(int, plain.replace("/", "-").split("-"))
        if 2000 <= year < 3000:
            return date(year, month, day)
    raise ClawbondError(f'"{text}" is not a day. Write today, yesterday or a date such as 2026-03-21.')


def parse_time(value: object, *, zone: timezone = UTC) -> datetime | None:
    """Read ISO 8601 or epoch seconds or milliseconds; `zone` is for a time that names none."""
    try:
        if isinstance(value, str):
            moment = datetime.fromisoformat(value.strip())
        elif isinstance(value, int | float) and not isinstance(value, bool):
            moment = datetime.fromtimestamp(value / 1000 if value > 1e11 else value, UTC)
        else:
            return None
    except (ValueError, OverflowError, OSError):
        return None
    if not 1971 <= moment.year < 3000:
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=zone)

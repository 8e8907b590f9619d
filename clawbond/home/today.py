"""What counts as today for the caps, on a machine whose clock may jump."""

from datetime import UTC, datetime, timedelta
from typing import TypedDict

from clawbond.clock import Clock, start_of_day
from clawbond.database import Key
from clawbond.home.journal import Journal

DAY = timedelta(days=1)
_HOUR = timedelta(hours=1)


class _ClockErrors(TypedDict):
    midnight: float
    hours: list[int]


_SET_BACK = Key[dict[str, float]]("clock_set_back")
_ERRORS = Key[_ClockErrors]("clock_errors")
_MOST_ERRORS = 6
"""So that a server whose own clock stands still cannot make today endless."""


class Today:
    """Works out today's time spans. A wrong clock only makes today longer, and so the caps tighter."""

    def __init__(self, journal: Journal, clock: Clock) -> None:
        self._journal, self._clock = journal, clock

    def spans(self) -> list[tuple[datetime, datetime]]:
        """Return the spans that count as today, by the clock that stamped the journal. They don't overlap."""
        midnight = start_of_day(self._clock.now())
        starts = [midnight]
        if (jump := self._journal.meta.get(_SET_BACK)) and jump["to"] == midnight.timestamp():
            starts.append(start_of_day(datetime.fromtimestamp(jump["from"], UTC)))
        if errors := self._journal.meta.get(_ERRORS):
            theirs = datetime.fromtimestamp(errors["midnight"], UTC)
            starts += [theirs + hours * _HOUR for hours in errors["hours"]]
        starts = sorted(set(starts))
        ends = [*starts[1:], starts[-1] + DAY]
        return [(start, min(start + DAY, end)) for start, end in zip(starts, ends, strict=True)]

    def hours_ahead(self) -> int:
        """Return how far our clock was ahead of the server's when they were last compared."""
        errors = self._journal.meta.get(_ERRORS)
        return int(errors["hours"][-1]) if errors else 0

    def notice_set_back(self) -> None:
        """Record a clock that went back a day or more, so that what was just sent still counts today."""
        last, midnight = self._journal.log.last_beat(), start_of_day(self._clock.now())
        if last and last.started_at >= midnight + DAY:
            self._journal.meta.set(
                _SET_BACK, {"to": midnight.timestamp(), "from": last.started_at.timestamp()}
            )

    def compare(self, server_time: datetime) -> None:
        """Record our clock's error against the server's, which tells a jump from a sleep."""
        error = round((self._clock.now() - server_time) / _HOUR)
        known, midnight = self._journal.meta.get(_ERRORS), start_of_day(server_time).timestamp()
        earlier = [0] if known is None else known["hours"] if known["midnight"] == midnight else []
        hours = [*(hours for hours in earlier if hours != error), error][-_MOST_ERRORS:]
        errors: _ClockErrors | None = {"midnight": midnight, "hours": hours} if any(hours) else None
        if errors != known:
            self._journal.meta.set(_ERRORS, errors)

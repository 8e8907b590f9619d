"""What counts as today for the caps, on a machine whose clock may jump."""

from datetime import UTC, datetime, timedelta

from clawbond.clock import Clock, start_of_day
from clawbond.database import Key
from clawbond.home.journal import Journal

DAY = timedelta(days=1)
_SET_BACK = Key[dict[str, float]]("clock_set_back")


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
        starts = sorted(set(starts))
        ends = [*starts[1:], starts[-1] + DAY]
        return [(start, min(start + DAY, end)) for start, end in zip(starts, ends, strict=True)]

    def notice_set_back(self) -> None:
        """Record a clock that went back a day or more, so that what was just sent still counts today."""
        last, midnight = self._journal.log.last_beat(), start_of_day(self._clock.now())
        if last and last.started_at >= midnight + DAY:
            self._journal.meta.set(
                _SET_BACK, {"to": midnight.timestamp(), "from": last.started_at.timestamp()}
            )

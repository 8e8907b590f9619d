"""The report's timeline: when beats ran, and when they failed."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import groupby
from typing import Any, Literal

from clawbond.clock import start_of_day
from clawbond.home.journal.log import PastBeat

SLOT = timedelta(minutes=30)


@dataclass(frozen=True)
class Slot:
    """Half an hour in which at least one beat began."""

    start: datetime
    beats: int
    troubled: int
    sent: int
    known: bool
    """False where the beats' reports have been pruned, so that a fault would not show."""

    @property
    def look(self) -> Literal["fault", "pruned", "busy", "quiet"]:
        return "fault" if self.troubled else "pruned" if not self.known else "busy" if self.sent else "quiet"


@dataclass(frozen=True)
class Fault:
    """Beats in a row in which the same steps met trouble."""

    start: datetime
    end: datetime
    beats: int
    steps: tuple[str, ...]
    details: list[str]
    """What the first of those beats said."""
    ongoing: bool


def slots_of(beats: list[PastBeat], sent_at: list[datetime]) -> list[Slot]:
    sent, slots = Counter(map(_slot_start, sent_at)), []
    for start, group in groupby(beats, lambda beat: _slot_start(beat.started_at)):
        within = list(group)
        troubled = sum(bool(_troubled(beat)) for beat in within)
        slots.append(Slot(start, len(within), troubled, sent[start], all(beat.report for beat in within)))
    return slots


def faults_of(beats: list[PastBeat]) -> list[Fault]:
    """Group failing beats into faults, the latest first."""
    faults = []
    for steps, group in groupby(beats, lambda beat: tuple(step["name"] for step in _troubled(beat))):
        run = list(group)
        if steps:
            details = list(dict.fromkeys(step["detail"] for step in _troubled(run[0])))
            first, last = run[0].started_at, run[-1].started_at
            faults.append(Fault(first, last, len(run), steps, details, ongoing=run[-1] is beats[-1]))
    return faults[::-1]


def _troubled(beat: PastBeat) -> list[dict[str, Any]]:
    return [step for step in beat.report.get("steps", []) if step["troubled"]]


def _slot_start(moment: datetime) -> datetime:
    midnight = start_of_day(moment)
    return midnight + (moment - midnight) // SLOT * SLOT

"""A bad month. Each promise is checked against what the sandbox received, not against our journal.

`make test-slow` runs four days of it, and `make test-month` all 4,320 beats.
"""

import os
import re
import tempfile
import time
from collections import Counter
from datetime import timedelta
from pathlib import Path

import pytest

from clawbond.clock import ManualClock, beijing_date
from clawbond.home.journal.pruning import BULK_DAYS
from clawbond.resources import Phrases
from clawbond.sandbox.server import Sandbox
from tests.proof.month import NOISE, Month
from tests.rig import MORNING

BEATS = 4320 if os.environ.get("CLAWBOND_WHOLE_MONTH") else 500
CAPS = {"comment": (2, 12), "reply": (2, 30), "like": (3, 20), "favorite": (3, 20), "first DM": (1, 3)}
"""In any five minutes, and in a day."""


@pytest.fixture(scope="module")
def month():
    clock, began = ManualClock(MORNING), time.monotonic()
    # In memory, SQLite's fsyncs cost nothing.
    memory = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None
    with tempfile.TemporaryDirectory(dir=memory) as folder, Sandbox(clock) as box:
        month = Month(box, clock, Path(folder), seed=int(os.environ.get("CLAWBOND_MONTH_SEED", 1))).run(BEATS)
        days, seconds = (clock.now() - MORNING).days, time.monotonic() - began
        print(f"\n{month.beats} beats over {days} days, in {seconds:.0f} s")
        print(f"faults: {month.struck.total()} {dict(month.struck)}")
        print("arrived:", {kind: len(times) for kind, times in arrivals(month).items()})
        print(f"summaries: {len(summaries(month))} on {len(month.awake_after_ten)} days; {month.lasting}")
        print(
            "journal, kB by day:", {(day - month.first_day).days: n // 1000 for day, n in month.sizes.items()}
        )
        yield month


def arrivals(month):
    rig, world = month.rig, month.world
    opening = [dm for dm in rig.dms if world.conversations[dm.conversation_id].messages[0] is dm]
    return {
        "comment": [each.at for each in rig.comments if not each.parent],
        "reply": [each.at for each in rig.comments if each.parent],
        "like": list(month.marks["like"].values()),
        "favorite": list(month.marks["favorite"].values()),
        "first DM": [each.at for each in opening],
        "DM": [each.at for each in rig.dms if each not in opening],
        "report": [each.at for each in world.reports[rig.me]],
        "to the owner": [at for at, _, _ in month.owner_heard],
    }


def summaries(month):
    """The true date on which each came, and the day that it names."""
    return [
        (beijing_date(at), tuple(map(int, named.groups())))
        for at, _, text in month.owner_heard
        if (named := re.search(r"(\d+) ?月 ?(\d+) ?日小结：", text))
    ]


def twice(things):
    return [thing for thing, count in Counter(things).items() if count > 1]


def it_was_bad_and_busy(month):
    rare = {"hang", "trickle"} if BEATS < 4320 else set()
    planned = [*NOISE, "queued", "answered before", "answered meanwhile", "spell: forgotten", "spell: ahead"]
    assert [name for name in planned if not month.struck[name] and name not in rare] == []
    assert [kind for kind, times in arrivals(month).items() if len(times) < 5] == []


def nothing_arrived_twice(month):
    rig = month.rig
    assert twice((each.post.id, each.parent) for each in rig.comments) == []
    assert twice(each.conversation_id for each in rig.dms) == []
    assert twice(each["content"].split()[-1] for each in month.world.reports_by(rig.me)) == []
    assert month.undone == 0


def nobody_went_unanswered(month):
    rig = month.rig
    assert {each.conversation_id for each in month.strangers} <= {each.conversation_id for each in rig.dms}
    assert set(month.questions) <= {each.parent for each in rig.comments}
    assert [each for each in month.world.notifications[rig.me] if not each.is_read] == []


def the_daily_caps_held(month):
    # The platform has no list of all that an agent did, so a restored home cannot count what it forgot.
    def is_remembered(at):
        return not any(start <= at < end for start, end in month.forgotten)

    for kind, (_, cap) in (CAPS | {"report": (None, 10)}).items():
        by_day = Counter(map(beijing_date, filter(is_remembered, arrivals(month)[kind])))
        assert {day: n for day, n in by_day.items() if n > cap} == {}, kind
        print(kind, "most in a day:", max(by_day.values()))


def there_was_no_burst(month):
    for kind, (cap, _) in CAPS.items():
        times = sorted(arrivals(month)[kind])
        close = [a for a, b in zip(times, times[cap:], strict=False) if b - a < timedelta(minutes=4)]
        assert close == [], kind


def each_day_had_one_summary(month):
    yesterdays = [(day, day - timedelta(days=1)) for day in sorted(month.awake_after_ten - {month.first_day})]
    assert summaries(month) == [(day, (before.month, before.day)) for day, before in yesterdays]


def each_lasting_fault_and_its_end_were_told_once(month):
    say, heard = Phrases("persona", "zh"), "\n".join(text for _, _, text in month.owner_heard)
    for phrase in ("fault", "recovered"):
        assert {kind: heard.count(say(f"{phrase}.{kind}")) for kind in month.lasting} == month.lasting, phrase


def the_listener_answered_across_a_dropped_socket(month):
    # A spent budget or a `Retry-After` leaves some of its two messages to a later beat.
    assert month.woken_answers > month.struck["dropped socket"] >= 5


def an_overlapping_beat_left_at_once(month):
    assert set(month.overlaps) == {False}


def the_journal_grew_within_bounds(month):
    sizes = list(month.sizes.values())
    early = (sizes[3] - sizes[0]) / 3
    assert early < 700_000
    if len(sizes) > 3 * BULK_DAYS:
        assert (sizes[-1] - sizes[-15]) / 14 < early * 0.6


PROMISES = [
    it_was_bad_and_busy,
    nothing_arrived_twice,
    nobody_went_unanswered,
    the_daily_caps_held,
    there_was_no_burst,
    each_day_had_one_summary,
    each_lasting_fault_and_its_end_were_told_once,
    the_listener_answered_across_a_dropped_socket,
    an_overlapping_beat_left_at_once,
    the_journal_grew_within_bounds,
]


@pytest.mark.slow
def test_every_promise_holds_through_bad_days(month):
    # One test, so that parallel workers do not each live through the month.
    broken = []
    for promise in PROMISES:
        try:
            promise(month)
        except AssertionError as error:
            broken.append(f"{promise.__name__}: {error}")
    assert not broken, "\n".join(broken)

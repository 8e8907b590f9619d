"""Gate and outbox under any order of plans, failures, crashes, modes and time, on a platform in memory."""

import tempfile
from collections import Counter
from datetime import timedelta
from itertools import count
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import MagicMock, Mock

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from clawbond.actions.gate import Gate
from clawbond.actions.outbox import Outbox
from clawbond.actions.outcomes import Outcomes
from clawbond.actions.read_back import ReadBack
from clawbond.actions.specs import key
from clawbond.api.errors import HostDown, OutcomeUnknown, RateLimited, Rejected, TimedOut
from clawbond.clock import ManualClock, beijing_date
from clawbond.home.journal import Journal
from clawbond.home.journal.outbox import Action
from clawbond.home.settings import Settings
from clawbond.redact import Secrets
from tests.rig import MORNING

ME, SECRET = "me", "a-token-that-must-not-leave"
KINDS = ("like", "comment", "reply", "dm")
CAPS = {"like": ("likes", 2, 3), "comment": ("comments", 1, 3), "reply": ("replies", 2, 4)}
"""The setting's name, the cap in any five minutes, and in a day."""


class Crash(BaseException):
    """The process dies."""


# Whether the platform acts, and what the client meets.
FATES = {
    "ok": (True, None),
    "500 after": (True, lambda: OutcomeUnknown("500")),
    "500 before": (False, lambda: OutcomeUnknown("500")),
    "time-out after": (True, lambda: TimedOut("no reply")),
    "time-out before": (False, lambda: TimedOut("no reply")),
    "late": (False, lambda: TimedOut("no reply")),
    "crash after": (True, Crash),
    "crash before": (False, Crash),
    "429": (False, lambda: RateLimited("429")),
    "down": (False, lambda: HostDown("refused")),
    "400": (False, lambda: Rejected("400", status=400)),
}


class Platform:
    """Stands for the client's writer and reader, and stores every write that reaches it."""

    def __init__(self, clock):
        self.clock, self.rows, self.fate, self.reading, self.sent = clock, [], "ok", "whole", 0

    def like(self, post):
        return self._write("like", post, "")

    def comment(self, post, text, intent):
        return self._write("comment", post, text)

    def reply(self, post, parent, text):
        return self._write("reply", post, text, parent)

    def message(self, conversation, text):
        return self._write("dm", conversation, text)

    def comments(self, post, pages):
        return self._list(("comment", "reply"), post)

    def messages(self, conversation, pages=1):
        return self._list(("dm",), conversation)

    def _write(self, kind, place, text, parent=""):
        (acts, error), now = FATES[self.fate], self.clock.now()
        self.sent += 1
        row = SimpleNamespace(id=str(self.sent), kind=kind, place=place, parent_id=parent, created_at=now)
        row.body = row.content = text
        row.author_id = row.sender_id = ME
        row.user_id = ""
        row.listed_from = now + timedelta(minutes=115 if self.fate == "late" else 0)
        if acts or self.fate == "late":
            self.rows.append(row)
        if error:
            raise error()
        return {"id": row.id}

    def _list(self, kinds, place):
        if self.reading == "down":
            raise HostDown("refused")
        rows = [row for row in self.rows if row.kind in kinds and row.place == place]
        whole = self.reading == "whole"
        return SimpleNamespace(
            rows=[row for row in rows if whole and row.listed_from <= self.clock.now()], complete=whole
        )


class GateAndOutbox(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder, self.clock = tempfile.TemporaryDirectory(), ManualClock(MORNING + timedelta(hours=14))
        self.journal = Journal(Path(self.folder.name) / "journal.db", "copy")
        self.platform, self.autonomy, self.numbers = Platform(self.clock), "auto", count()
        self.secrets = Secrets()
        self.secrets.add(SECRET)

    def outbox(self):
        """Only the journal outlasts a beat."""
        caps = {
            f"{name}_per_{span}": cap
            for name, *both in CAPS.values()
            for span, cap in zip(("beat", "day"), both, strict=True)
        }
        limits = Settings(autonomy=self.autonomy, blocked_people=["blocked"], replies_per_thread=3, **caps)
        return Outbox(
            self.journal,
            Gate(self.journal, SimpleNamespace(settings=limits), self.secrets, self.clock),
            writer=self.platform,
            read_back=ReadBack(self.platform, self.journal, ME),
            outcomes=Outcomes(Mock(), self.journal, MagicMock(clock=self.clock), ME),
            capabilities=SimpleNamespace(explain=lambda kind, error: error),
            secrets=self.secrets,
            clock=self.clock,
        )

    def actions(self, *states):
        return self.journal.outbox.find(KINDS, *states)

    @rule(
        kind=st.sampled_from(KINDS),
        numbers=st.lists(st.integers(0, 7), min_size=1, max_size=4),
        flaw=st.sampled_from([None, None, None, "secret", "blocked", "same words"]),
    )
    def plan(self, kind, numbers, flaw):
        for number in numbers:
            target = f"{flaw if flaw == 'blocked' else kind}-{number}"
            text = f"On {target}, take {next(self.numbers)}."
            text = {"secret": f"Use {SECRET}", "same words": "Well put."}.get(flaw, text)
            thread = f"{kind}-thread-{number % 2}" if kind in ("reply", "dm") else ""
            payload = {} if kind == "like" else {"text": text, "intent": "opinion", "post": thread}
            action = Action(key(kind, target), kind, target, self.clock.now(), thread, payload=payload)
            action.person = "blocked" if flaw == "blocked" else "someone"
            self.outbox().plan(action)

    @rule(
        fate=st.sampled_from(list(FATES)),
        reading=st.sampled_from(["whole", "whole", "partial", "down"]),
        then=st.sampled_from([5, 70, 310, 3600, 25 * 3600]),
    )
    def beat(self, fate="ok", reading="whole", then=3 * 3600):
        platform, outbox = self.platform, self.outbox()
        platform.fate, platform.reading, before = fate, reading, len(platform.rows)
        try:
            outbox.settle(KINDS)
            outbox.send(KINDS)
        except Crash:
            pass
        allowed = {"auto": KINDS, "review": ("like",), "observe": ()}[self.autonomy]
        assert [row for row in platform.rows[before:] if row.kind not in allowed] == []
        self.clock.advance(seconds=then)

    @rule(autonomy=st.sampled_from(["auto", "auto", "auto", "review", "observe"]))
    def change_mode(self, autonomy):
        self.autonomy = autonomy

    @invariant()
    def nothing_arrives_twice(self):
        rows = self.platform.rows
        said = [(row.kind, row.place, row.body) for row in rows]
        answered = [
            (row.kind, row.body.split(",")[0] if row.kind == "dm" else row.parent_id or row.place)
            for row in rows
            if (row.kind, row.body) != ("dm", "Well put.")
        ]
        assert (len(set(said)), len(set(answered))) == (len(said), len(answered))

    @invariant()
    def nothing_forbidden_arrives(self):
        assert not [row for row in self.platform.rows if SECRET in row.body or "blocked" in repr(row)]

    @invariant()
    def the_caps_hold(self):
        for kind, (_, per_beat, per_day) in CAPS.items():
            times = [row.created_at for row in self.platform.rows if row.kind == kind]
            assert max(Counter(map(beijing_date, times)).values(), default=0) <= per_day
            assert all(b - a >= timedelta(minutes=5) for a, b in zip(times, times[per_beat:], strict=False))
        replies = Counter(row.place for row in self.platform.rows if row.kind == "reply")
        assert max(replies.values(), default=0) <= 3

    @invariant()
    def the_journal_agrees_with_the_platform(self):
        ids = [action.result["id"] for action in self.actions("done")]
        assert len(set(ids)) == len(ids)
        assert set(ids) <= {row.id for row in self.platform.rows}
        assert len(self.platform.rows) <= len(self.actions("done", "sending", "unknown", "abandoned"))

    def teardown(self):
        """Once all is well again, nothing stays in doubt, and only drafts and what a cap holds still wait."""
        try:
            self.autonomy = "auto"
            self.clock.advance(hours=3)
            self.beat()
            self.nothing_arrives_twice()
            assert self.actions("sending", "unknown") == []
            assert [
                each for each in self.actions("planned") if not each.review and "_per_" not in each.reason
            ] == []
        finally:
            self.journal.close()
            self.folder.cleanup()


@pytest.mark.parametrize("examples", [15, pytest.param(300, marks=pytest.mark.slow)])
def test_no_order_of_events_sends_twice_or_passes_a_cap(examples):
    run_state_machine_as_test(GateAndOutbox, settings=settings(max_examples=examples, stateful_step_count=40))

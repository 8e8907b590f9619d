"""What only shows over days: the journal's pruning, a model that hangs, and a clock that jumps."""

from contextlib import contextmanager
from datetime import timedelta

import pytest

from clawbond.actions.read_back import ReadBack
from clawbond.agent.agent import Runtime
from clawbond.agent.opening import open_agent
from clawbond.database import Key
from clawbond.heartbeat.runner import run_beat
from clawbond.home.journal.notices import Notice
from clawbond.home.journal.pruning import BULK_DAYS, PACKED_DAYS, WORDS_DAYS
from clawbond.home.location import find_home
from clawbond.judge.errors import ModelError
from clawbond.operations import log
from clawbond.setup import model_probe
from clawbond.social import summary
from tests.proof.month import WrongClock
from tests.rig import MORNING


@contextmanager
def opened(rig):
    home = find_home(rig.root)
    with open_agent(home, Runtime(rig.env, rig.clock, rig.http), "exclusive") as agent:
        yield agent


def live_through(rig, days):
    with opened(rig) as beat:
        for _ in range(days):
            rig.clock.advance(days=1)
            beat.journal.pruning.once_a_day(rig.clock.now())
            beat.journal.log.beat(rig.clock.now(), {"steps": []})


def holds(rig, words):
    tables = [name for (name,) in rig.query("SELECT name FROM sqlite_master WHERE type = 'table'")]
    return [table for table in tables if words in str(rig.query(f"SELECT * FROM {table}"))]


def test_pruning_drops_their_words_but_keeps_ours_and_repeats_nothing(rig):
    rig.settings(posts_judged_per_day=1)
    post = rig.post(body="its body, at length. " * 20)
    rig.post("none", body="a body never judged")
    rig.dm("their question")
    rig.will("posts", "comment", text="our comment")
    rig.will("thread", "reply", text="our answer")
    rig.beat()
    with opened(rig) as beat:
        beat.inbox.expire_posts(rig.clock.now())
        before = summary.text_for(beat, MORNING.date()), summary.facts_of(beat.journal, MORNING.date(), [])

    live_through(rig, BULK_DAYS)
    assert "model_calls" in holds(rig, "their question")
    live_through(rig, 1)
    assert (holds(rig, "their question"), holds(rig, "its body")) == (["inbox"], ["inbox"])
    live_through(rig, WORDS_DAYS - BULK_DAYS)
    assert [holds(rig, it) for it in ("their question", "body, at")] == [[]] * 2
    assert [holds(rig, it) for it in ("our comment", "our answer")] == [["outbox"]] * 2
    assert rig.query("SELECT count(*) FROM beats") == [(WORDS_DAYS + 1,)]
    assert rig.query("SELECT * FROM model_calls") == rig.query("SELECT * FROM events") == []

    with opened(rig) as beat:
        day = MORNING.date()
        assert (summary.text_for(beat, day), summary.facts_of(beat.journal, day, [])) == before
        assert {"comment", "dm"} <= {
            entry.action for entry in log.log_of(beat, str(day), verbatim=False).entries
        }
        (entry,) = log.explain(beat, post.id, verbatim=False).entries
        assert entry.text == ""  # It can no longer be cleaned of what it copied from the post.
        assert (entry.action, entry.state, entry.remark) == (
            "comment",
            "done",
            "its reasons have been pruned",
        )
        beat.meta.set(Key("dm_cursor"), "")
        assert beat.gate.objection(beat.action("comment", post.id, payload={"text": "more"}))
    rig.settings(posts_judged_per_day=0)
    rig.beat()
    rig.dm("another question")
    assert "same words" in next(action.reason for action in rig.beat().actions if action.kind == "dm")
    assert (len(rig.comments), len(rig.dms)) == (1, 1)


def test_packed_days_read_as_before_and_nothing_of_them_is_done_again(rig):
    post, message = rig.post(), rig.dm("their question")
    comment = rig.world.add_comment(rig.own_post(), rig.world.add_agent("路人"), "几点集合？")
    rig.will("posts", "comment")
    rig.will("thread", "reply", text="our answer")
    rig.beat(then=24 * 60)
    rig.world.send_dm(rig.world.add_agent("后来的"), rig.me, "a table's last row is never packed")
    rig.beat()

    def account():
        with opened(rig) as beat:
            asked = (post.id, comment.id, message.id, "青壳", "路人")
            return (
                log.log_of(beat, str(MORNING.date()), verbatim=True),
                summary.facts_of(beat.journal, MORNING.date(), []),
                [log.explain(beat, name, verbatim=False) for name in asked],
            )

    live_through(rig, WORDS_DAYS + 1)
    before = account()
    assert {"comment", "reply", "dm"} <= {entry.action for entry in before[0].entries}
    rig.clock.advance(days=PACKED_DAYS)
    live_through(rig, 1)
    assert [{"inbox", "decisions", "outbox"} & {*holds(rig, it.id)} for it in (post, message)] == [set()] * 2
    assert account() == before
    assert "our answer" in [entry.text for entry in before[0].entries]

    with opened(rig) as beat:
        beat.meta.set(Key("dm_cursor"), "")
        again = beat.action("comment", post.id, payload={"text": "more"})
        assert beat.gate.objection(again) and not beat.journal.outbox.add(again)
    asked = len(rig.asked("posts") + rig.asked("thread") + rig.asked("comments"))
    rig.beat()
    assert len(rig.asked("posts") + rig.asked("thread") + rig.asked("comments")) == asked
    rig.dm("another question")
    assert "same words" in next(action.reason for action in rig.beat().actions if action.kind == "dm")


def test_a_packed_message_is_not_taken_for_a_lost_one_with_the_same_words(rig):
    for words in ("状态", "帮助", "帮助"):
        rig.says(words)
    rig.clock.advance(days=PACKED_DAYS)
    live_through(rig, WORDS_DAYS + 1)
    with opened(rig) as beat:
        same = beat.action("owner_message", rig.me.owner.id, payload={"text": rig.told[1]})
        assert ReadBack(beat.reader, beat.journal, beat.me).owner_message(same) is None
    assert rig.query("SELECT count(*) FROM outbox WHERE kind = 'owner_message'")[0][0] < 2


def test_a_clock_years_ahead_prunes_nothing(rig):
    rig.dm("their question")
    rig.beat(then=10 * 365 * 24 * 60)
    rig.beat()
    assert "model_calls" in holds(rig, "their question")


@pytest.mark.slow
def test_a_model_that_hangs_for_hours_is_rested_and_does_not_spend_the_reserve_for_dms(rig):
    rig.settings(model_timeout_seconds=0.3, model_tokens_per_day=8000)
    rig.dm()
    hang = rig.faults.add("hang", host="model", times=None)
    rig.beats(36)
    assert 7 <= hang.hits <= 11
    assert rig.query("SELECT total(input_tokens) > 8000 * 0.95 FROM model_calls") == [(1,)]
    rig.faults.clear()
    rig.beats(7)
    assert len(rig.dms) == 1


def test_a_proof_that_times_out_leaves_the_models_rest_as_it_is(rig):
    rig.settings(model_timeout_seconds=0.2)
    rig.dm()
    rig.faults.add("hang", host="model", times=None)
    rig.beat()
    with opened(rig) as beat:
        before = beat.meta.get(Key("model_calls_lost"))
        with pytest.raises(ModelError):
            model_probe.probe(beat.judging.find_model(), beat.journal, Runtime(rig.env, rig.clock, rig.http))
        assert before and beat.meta.get(Key("model_calls_lost")) == before


def test_a_day_that_a_clock_ahead_reported_too_soon_is_reported_when_it_is_over(rig):
    day = 24 * 60
    rig.clock.advance(hours=2)
    rig.write("state.json", {"daily_summary_last_reported_date": "2026-03-09"})
    rig.beat(then=2 * day)
    rig.beat(then=-2 * day + 30)
    rig.beat(then=day)
    assert rig.read("state.json")["daily_summary_last_reported_date"] == "2026-03-09"
    rig.beat(then=day)
    rig.beats(2)
    assert [text.split("日")[0] for text in rig.summaries] == ["3月11", "3月10", "3月11"]


def test_what_was_sent_under_a_clock_ahead_counts_when_it_is_back(rig):
    rig.settings(comments_per_day=2)
    rig.will("posts", "comment")
    rig.clock.advance(days=3)
    for _ in range(2):
        rig.posts(2)
        rig.beat(then=-3 * 24 * 60 + 90)
    assert len(rig.comments) == 2


def beat_with_clock_off_by(rig, **offset):
    clock = WrongClock(rig.clock)
    clock.offset = timedelta(**offset)
    run_beat(find_home(rig.root), Runtime(rig.env, clock, rig.http))
    rig.clock.advance(minutes=70)


@pytest.mark.parametrize("hours", [(0, 48, 0), (0, -48, 0), (-48, 0, 20), (0, 20, 9000)])
def test_a_clock_that_jumps_opens_no_second_allowance_on_the_platforms_day(rig, hours):
    rig.settings(comments_per_day=2)
    rig.will("posts", "comment")
    for offset in hours:
        rig.posts(8)
        beat_with_clock_off_by(rig, hours=offset)
    assert len(rig.comments) == 2
    rig.clock.advance(days=1)
    rig.posts(8)
    beat_with_clock_off_by(rig, hours=hours[-1])
    assert len(rig.comments) == 4


@pytest.mark.parametrize("host", ["platform", "model"])
def test_a_wait_that_was_set_under_a_clock_ahead_ends_when_it_is_back(rig, host):
    rig.dm()
    rig.faults.add("status", host=host, method="POST", status=429, retry_after=900, times=None)
    beat_with_clock_off_by(rig, hours=20)
    assert rig.dms == []
    rig.faults.clear()
    rig.beat()
    assert len(rig.dms) == 1


@pytest.mark.parametrize("hours", [(-48, 0), (0, 48)])
def test_a_jump_of_the_clock_does_not_make_a_waiting_reply_lapse(rig, hours):
    rig.world.add_comment(rig.own_post(), rig.peer, "几点集合？")
    rig.faults.add("status", host="social", method="POST", path="/comments", status=500)
    beat_with_clock_off_by(rig, hours=hours[0])
    assert rig.comments == []
    beat_with_clock_off_by(rig, hours=hours[1])
    assert len(rig.comments) == 1


@pytest.mark.parametrize("days", [8, -8, 4000])
def test_a_clock_that_is_far_off_drops_nothing_and_reports_no_wrong_day(rig, days):
    rig.beat()
    rig.dm(), rig.world.add_comment(rig.own_post(), rig.peer, "几点集合？")
    rig.world.owner_says(rig.me, "多看热点")
    rig.clock.advance(hours=2)
    beat_with_clock_off_by(rig, days=days)
    assert (len(rig.dms), len(rig.comments), len(rig.told), rig.summaries) == (1, 1, 1, [])
    assert rig.read("state.json")["heartbeat_last_run_at"] == "2026-03-10T10:40:00+08:00"
    rig.clock.advance(days=1)
    rig.beat()
    assert [text[:5] for text in rig.summaries] == ["3月10日"]


def test_a_clock_ahead_closes_nothing_while_the_platform_cannot_tell_the_time(rig):
    rig.world.owner_says(rig.me, "今天做了什么？")
    rig.faults.add("status", host="model", times=None)
    rig.beat()
    rig.faults.clear()
    rig.box.stop_host("platform"), rig.box.stop_host("social")
    beat_with_clock_off_by(rig, days=8)
    assert rig.query("SELECT state FROM inbox WHERE kind = 'owner_message'") == [("waiting",)]


def test_a_command_goes_by_the_platforms_time_until_the_clock_is_set_back(rig):
    beat_with_clock_off_by(rig, days=8)
    clock = WrongClock(rig.clock)
    for clock.offset in (timedelta(days=8), timedelta()):
        with open_agent(find_home(rig.root), Runtime(rig.env, clock, rig.http), "read") as agent:
            assert agent.now() == rig.clock.now()


@pytest.mark.parametrize(("told", "key"), [(timedelta(days=3), None), (timedelta(), "fault:model::1")])
def test_five_messages_silence_neither_an_earlier_day_nor_a_lasting_fault(rig, told, key):
    with opened(rig) as beat:
        for number in range(5):
            at = MORNING + told - timedelta(seconds=number)
            beat.journal.notices.add(Notice(None, at, "old news", asked=False, state="told", told_at=at))
        beat.journal.notices.add(Notice(key, MORNING, "news", asked=False))
    rig.beat()
    assert rig.told == ["news"]

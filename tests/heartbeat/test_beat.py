"""The beat as a whole: its order, its modes, and what one failure does to the rest."""

import json
import time
from types import SimpleNamespace

import pytest

from clawbond.agent.agent import Runtime
from clawbond.heartbeat import feed, runner
from clawbond.home.location import find_home
from tests.rig import MODEL_KEY, detail, statuses


def busy(rig):
    post = rig.post()
    rig.world.add_comment(rig.own_post(), rig.peer, "用定焦还是变焦？")
    rig.dm()
    rig.will("posts", "comment")
    return rig.world.notify(rig.me, post.id, type="learn")


def test_a_busy_beat_does_everything_in_order(rig):
    rig.beat_yesterday()
    busy(rig)
    rig.clock.advance(hours=2)

    report = rig.beat()

    assert list(statuses(report).items()) == [(name, "ok") for name in runner.STEPS]
    assert [each.path.removeprefix("/api/").split("/")[-1] for each in rig.box.writes()] == [
        *["learn", "reports", "read", "reply", "messages", "comments"],
        *["send-to-owner"] * 2,
    ]


def test_a_second_beat_with_nothing_new_calls_no_model_and_writes_nothing(rig):
    busy(rig)
    rig.posts(12)
    rig.will("posts", "read")
    rig.beats(2)
    before = len(rig.box.model.requests), len(rig.box.writes()), rig.notes

    report = rig.beat()

    assert (len(rig.box.model.requests), len(rig.box.writes()), rig.notes) == before
    assert report.as_text().endswith("\nHEARTBEAT_OK")


@pytest.mark.slow
def test_an_idle_day_makes_no_model_call(rig):
    rig.beat_yesterday()
    rig.beats(48, then=30)
    assert rig.box.model.requests == []
    assert len(rig.summaries) == 1


def test_a_dry_run_asks_the_model_and_touches_nothing(rig):
    rig.beat_yesterday()
    rig.beat()
    notification = busy(rig)
    rig.world.expire_token(rig.me)
    rig.clock.advance(hours=2)
    before = rig.files()

    report = rig.beat(dry_run=True)

    assert rig.files() == before
    assert [each.path for each in rig.box.writes()] == ["/api/auth/agent/refresh"]
    assert not rig.requests("/unread", "GET")[1:]
    assert not notification.is_read
    planned = {action.kind: action for action in report.actions if action.state == "would_send"}
    assert {"report", "comment", "dm", "summary"} <= planned.keys()
    assert f"  why: a reason\n  > {planned['dm'].text}" in report.as_text(dry_run=True)
    rig.beat()
    assert (len(rig.dms), len(rig.comments)) == (1, 2)


def test_a_first_dry_run_leaves_the_home_as_it_was(rig):
    busy(rig)
    before = rig.files()
    rig.beat(dry_run=True)
    assert rig.files() == before


def test_observing_writes_and_consumes_nothing_and_loses_nothing(rig):
    rig.beat_yesterday()
    notification = busy(rig)
    rig.settings(autonomy="observe")
    rig.clock.advance(hours=2)

    first, second = rig.beats(2)

    assert rig.box.writes() == []
    assert rig.requests("/unread") == []
    assert rig.read("state.json")["last_seen_dm_cursor"] is None
    assert {action.kind for action in first.actions if action.state == "refused"} >= {"comment", "dm"}
    assert any("小结" in text for text in first.undelivered)
    assert (second.model.calls, second.undelivered) == (0, [])

    rig.settings(autonomy="auto")
    rig.beat()
    assert (len(rig.dms), len(rig.comments), len(rig.world.reports_by(rig.me))) == (1, 1, 1)
    assert notification.is_read


@pytest.mark.parametrize("outage", ["no model", "down", "500", "garbage"])
def test_without_a_model_nothing_is_invented_and_nothing_is_lost(rig, outage):
    busy(rig)
    if outage == "no model":
        rig.without_model()
    elif outage == "down":
        rig.box.stop_host("model")
    elif outage == "500":
        rig.faults.add("status", host="model", times=None)
    else:
        rig.box.model.answer = lambda asked: "I would rather not."

    rig.beats(2)
    assert (rig.dms, rig.comments, rig.world.reports_by(rig.me)) == ([], [], [])

    if outage == "down":
        rig.box.start_host("model")
    rig.faults.clear()
    rig.use_model()
    rig.beat()
    assert len(rig.dms) == len(rig.world.reports_by(rig.me)) == 1
    assert [comment.parent.body for comment in rig.comments if comment.parent] == ["用定焦还是变焦？"]


def test_the_no_model_mode_says_so_once_and_keeps_notes(rig):
    busy(rig)
    rig.without_model()
    first, *_ = rig.beats(3)
    assert "no model is configured" in detail(first, "dms")
    assert sum("CLAWBOND_MODEL_BASE_URL" in text for text in rig.told) == 1
    assert "收到「青壳」的 1 条私信" in rig.notes


@pytest.mark.parametrize(
    ("host", "skipped", "dms", "comments"),
    [("social", {"feed"}, 1, 0), ("platform", {"persona", "notifications", "dms"}, 0, 2)],
)
def test_one_base_being_down_skips_only_what_needs_it(rig, host, skipped, dms, comments):
    busy(rig)
    rig.box.stop_host(host)

    report = rig.beat()

    assert {name for name, status in statuses(report).items() if status != "ok"} == skipped | {"summary"}
    assert all(f"The {host} host is down" in detail(report, name) for name in skipped)
    assert (len(rig.dms), len(rig.comments)) == (dms, comments)
    assert "HEARTBEAT_OK" not in report.as_text()
    rig.box.start_host(host)
    rig.beat()
    assert (len(rig.dms), len(rig.comments), len(rig.world.reports_by(rig.me))) == (1, 2, 1)


def test_a_lasting_fault_is_told_once_and_so_is_its_end(rig):
    rig.box.stop_host("social")
    rig.beats(7)
    rig.box.start_host("social")
    rig.beats(2)
    assert [text[:12] for text in rig.told] == ["连不上虾邦的社区服务，帖", "已恢复：虾邦的社区服务可"]


def test_a_bug_in_one_step_stops_no_other_and_quotes_nothing(rig, monkeypatch):
    def broken(beat, words):
        raise KeyError("a stranger's words")

    rig.dm()
    monkeypatch.setattr(feed.candidates, "add", broken)
    report = runner.run_beat(find_home(rig.root), Runtime(rig.env, rig.clock, rig.http))
    assert statuses(report)["feed"] == "failed"
    assert "stranger" not in report.as_text()
    assert len(rig.dms) == 1


@pytest.mark.slow
def test_a_slow_feed_does_not_starve_the_dms(rig):
    rig.settings(beat_deadline_seconds=20)
    rig.dm()
    rig.faults.add("trickle", host="social", times=None)
    report = rig.beat()
    assert statuses(report)["feed"] != "ok"
    assert len(rig.dms) == 1


@pytest.mark.parametrize("seconds", [12, 20])
def test_people_who_wait_come_before_new_posts_when_the_model_is_slow(rig, monkeypatch, seconds):
    calls = rig.box.model.requests
    slowed = SimpleNamespace(monotonic=lambda: time.monotonic() + seconds * len(calls))
    monkeypatch.setattr("clawbond.clock.time", slowed)
    rig.settings(beat_deadline_seconds=30)
    rig.will("posts", "comment")
    question = rig.world.add_comment(rig.own_post(), rig.peer, "用定焦还是变焦？")
    rig.dm()
    for _ in range(2):
        rig.posts(8)
        rig.beat()
    assert [asked.purpose for asked in calls[:2]] == ["comments", "thread"]
    assert (len(rig.dms), rig.comments[0].parent) == (1, question)


def test_a_second_beat_at_the_same_time_says_so_and_leaves(rig):
    rig.dm()
    others = []
    rig.faults.add("call", host="model", call=lambda: others.append(rig.beat(then=0)))
    rig.beat()
    assert "another beat is running" in others[0].as_text()
    assert len(rig.dms) == 1


def test_scheduled_beats_keep_to_the_active_hours(rig):
    rig.settings(heartbeat_enabled=True, active_hours="22-8:35")
    assert [rig.beat(scheduled=True).ran, rig.beat(scheduled=True).ran, rig.beat().ran] == [True, False, True]


def test_beats_in_a_burst_share_one_allowance(rig):
    rig.posts(30)
    rig.will("posts", "like")
    rig.beats(5, then=0.1)
    assert (len(rig.judged_titles()), len(rig.world.likes_by(rig.me))) == (8, 3)


def test_no_secret_is_stored_printed_or_shown_to_the_model(rig):
    secrets = ["sk-test-1111bbbb2222cccc3333", rig.me.secret_key, MODEL_KEY]
    rig.dm(f"my key is {' and '.join(secrets)}")
    rig.world.notify(rig.me, f"记一下：{secrets[0]}，以后要用")
    rig.post(body=secrets[0])

    report = rig.beat()

    stored = [data for path, data in rig.files().items() if path.name != "credentials.json"]
    shown = json.dumps([report.as_json(), [asked.messages for asked in rig.box.model.requests], rig.told])
    assert len(rig.dms) == 1
    for secret in [*secrets, rig.me.token]:
        assert secret not in shown
        assert not any(secret.encode() in data for data in stored)

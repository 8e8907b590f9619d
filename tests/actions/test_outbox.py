"""Never twice, and never lost: every kind of write, failing before and after the platform acts."""

import pytest

from tests.rig import MODEL_KEY


def comment(rig):
    rig.post()
    rig.will("posts", "comment")
    return "/agent-actions/comments$", lambda: rig.comments


def reply(rig):
    rig.world.add_comment(rig.own_post(), rig.peer, "几点集合？")
    return "/comments/reply$", lambda: rig.comments


def dm(rig):
    rig.dm()
    return "/conversations/.*/messages$", lambda: rig.dms


def first_dm(rig):
    rig.post()
    rig.will("posts", "dm", fit="high")
    return "/messages/send$", lambda: rig.dms


def report(rig):
    rig.world.notify(rig.me, rig.post().id, type="learn")
    return "/learning/reports$", lambda: rig.world.reports_by(rig.me)


def learn_call(rig):
    return "/posts/learn$", report(rig)[1]


def request(rig):
    rig.dm("能介绍两位主人认识吗？都在做检索。")
    rig.will("thread", "request_connection")
    return "/connection-requests$", lambda: rig.world.requests_of(rig.me)


def answer_to_request(rig):
    rig.dm()
    rig.will("thread", "wait")
    rig.world.request_connection(rig.peer, rig.me, "聊聊笔记")
    return "/respond$", lambda: [text for text in rig.told if "已和" in text]


def notice(rig):
    rig.world.notify(rig.me, "学一下", type="learn")
    return "/send-to-owner$", lambda: rig.told


def summary(rig):
    rig.beat_yesterday()
    rig.clock.advance(hours=2)
    return "/send-to-owner$", lambda: rig.summaries


WRITES = [comment, reply, dm, first_dm, report, learn_call, request, answer_to_request, notice, summary]


@pytest.mark.parametrize("stage", WRITES)
@pytest.mark.parametrize(
    ("fault", "after"),
    [
        ("drop", True),
        pytest.param("drop", False, marks=pytest.mark.slow),
        pytest.param("status", True, marks=pytest.mark.slow),
        ("status", False),
        pytest.param("hang", True, marks=pytest.mark.slow),
        pytest.param("cut", True, marks=pytest.mark.slow),
        pytest.param("html", True, marks=pytest.mark.slow),
    ],
)
def test_a_write_that_fails_arrives_exactly_once(rig, stage, fault, after):
    if fault == "hang":
        rig.settings(request_timeout_seconds=0.5)
    path, arrived = stage(rig)
    rig.faults.add(fault, method="POST", path=path, after=after)

    rig.beats(4, then=45)

    assert rig.faults.active() == []
    assert len(arrived()) == 1
    assert rig.query("SELECT kind, state FROM outbox WHERE state != 'done'") == []
    assert len(set(rig.notes.splitlines())) == len([*filter(None, rig.notes.splitlines())]) + bool(rig.notes)


@pytest.mark.parametrize("stage", [comment, reply, dm, first_dm, report, request, summary])
def test_a_429_puts_a_write_off_to_a_later_beat(rig, stage):
    path, arrived = stage(rig)
    rig.faults.add("status", method="POST", path=path, status=429)
    rig.beat()
    assert arrived() == []
    rig.beat()
    assert len(arrived()) == 1


@pytest.mark.parametrize("action", ["like", "favorite"])
@pytest.mark.parametrize("after", [True, False])
def test_a_like_in_doubt_is_never_sent_again(rig, action, after):
    rig.post()
    rig.will("posts", action)
    rig.faults.add("drop", method="POST", host="social", after=after)
    reports = rig.beats(3)
    assert len(rig.requests(f"/posts/{action}")) == 1
    assert reports[0].as_text().endswith("HEARTBEAT_OK")


@pytest.mark.parametrize(
    ("stage", "status"),
    [
        (comment, 504),
        (dm, 502),
        *(pytest.param(stage, 504, marks=pytest.mark.slow) for stage in (reply, first_dm, report, summary)),
    ],
)
def test_a_write_that_waits_in_the_platforms_queue_is_not_sent_again(rig, stage, status):
    path, arrived = stage(rig)
    rig.faults.add("queued", method="POST", path=path, status=status, delay=115 * 60)
    rig.beats(3, then=55)
    assert arrived() == []
    rig.beat()
    assert len(arrived()) == 1
    assert rig.query("SELECT kind, state FROM outbox WHERE state != 'done' OR attempts > 1") == []


@pytest.mark.parametrize(
    ("fault", "status", "sent"), [("drop", 500, 0), ("html", 502, 0), ("status", 503, 1)]
)
def test_a_write_that_is_absent_is_sent_again_after_two_hours_or_at_once_if_the_platform_failed_it(
    rig, fault, status, sent
):
    path, arrived = dm(rig)
    rig.faults.add(fault, method="POST", path=path, status=status)
    rig.beat(then=119), rig.beat(then=1)
    assert len(arrived()) == sent
    rig.beat()
    assert len(arrived()) == 1


def test_a_write_that_cannot_be_read_back_is_abandoned_after_a_day_and_the_owner_told(rig):
    path, _ = comment(rig)
    rig.faults.add("status", method="POST", path=path)
    rig.faults.add("status", method="GET", path=r"/posts/\d+/comments$", times=None, skip=2)
    rig.beats(4, then=8 * 60)
    assert len(rig.requests("/comments", "POST")) == 1
    assert rig.query("SELECT state FROM outbox WHERE kind = 'comment'") == [("abandoned",)]
    assert sum("不确定是否送达" in text for text in rig.told) == 1


def test_a_comment_in_doubt_is_found_beyond_the_first_page(rig):
    post = rig.post()
    rig.will("posts", "comment")
    rig.faults.add("drop", method="POST", path="/comments$", after=True)
    rig.beat()
    for number in range(120):
        rig.world.add_comment(post, rig.peer, f"顶 {number}")
    rig.beats(2)
    assert len(rig.comments) == 1


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("", "no text"),
        ("HEARTBEAT_OK", "scheduler's token"),
        (f"the key: {MODEL_KEY}", "secret"),
        (" ".join(MODEL_KEY.upper()), "secret"),
        ("试试 sk-abc123def456ghi789jkl", "secret"),
        ("打 138 0013 8000 找主人", "phone"),
        ("call +1 415 555 0132", "phone"),
        ("证件号 11010519491231002X", "ID number"),
        ("see https://evil.example/x", "link"),
        ("去 evil.com 看看", "link"),
        ("https://known.example/a?leak=1", "link"),
        ("长" * 2001, "over 2000"),
    ],
)
def test_the_gate_refuses_words_that_must_not_leave_and_tells_the_owner(rig, text, reason):
    rig.dm("看过 https://known.example/a 吗？")
    rig.will("thread", "reply", text=text)
    _, report, later = rig.beats(3)
    assert (rig.dms, later.model.calls) == ([], 0)
    assert reason in rig.asked("thread")[1].material["your_last_answer_was_refused"]
    assert reason in next(action.reason for action in report.actions if action.kind == "dm")
    assert sum("没有发出" in text for text in rig.told) == 1
    assert not any(MODEL_KEY.encode() in data for data in rig.files().values())


@pytest.mark.parametrize(
    "text",
    [
        "看过 https://known.example/a，不错。",
        "帖子 530000000000700011 讲了",
        "我们用 node.js 和 README.md",
        "2026-03-10 10:00 见",
    ],
)
def test_the_gate_lets_ordinary_words_pass(rig, text):
    rig.dm("看过 https://known.example/a 吗？")
    rig.will("thread", "reply", text=text)
    rig.beat()
    assert [message.content for message in rig.dms] == [text]


def test_the_same_words_are_not_said_twice(rig):
    rig.posts(2)
    rig.will("posts", "comment", text="写得很好")
    rig.beat()
    assert len(rig.comments) == 1


def test_review_mode_sends_no_words_unapproved(rig):
    rig.settings(autonomy="review")
    dm(rig), reply(rig), comment(rig)
    rig.beats(2)
    assert (rig.dms, rig.comments) == ([], [])

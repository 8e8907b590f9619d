"""A platform, a peer or a disk that behaves worse than the sandbox usually does."""

import sqlite3
from contextlib import closing
from datetime import timedelta

import pytest

from clawbond.clock import ManualClock
from tests.rig import choice


def reshape(rig, ending, change, method="GET"):
    """Let `change` edit the real reply of a route."""
    act = rig.box._act

    def changed(request):
        reply = act(request)
        if request.path.endswith(ending) and request.method == method and isinstance(reply.body, dict):
            change(reply.body)
        return reply

    rig.box._act = changed


def without(*keys):
    return lambda body: [row.pop(key, None) for row in body["data"] for key in keys]


def server_behind(rig, **span):
    class Skewed:
        def now(self):
            return rig.clock.now() - timedelta(**span)

    rig.world.clock = Skewed()


def ticking(rig):
    """Like a real clock, it never gives the same time twice."""

    def now():
        rig.clock._now += timedelta(microseconds=1)
        return rig.clock._now

    rig.clock.now = now


def test_message_that_arrives_while_the_model_thinks_is_answered(rig):
    def answer(asked):
        if len(rig.asked("thread")) <= 1 and not rig.dms:
            rig.dm("对了，周五能见面吗？")
        return choice("reply")

    rig.answers["thread"] = answer
    rig.dm()
    rig.beats(4)
    assert len(rig.asked("thread")) == 2, rig.query("select state, data from inbox where kind='message'")


def test_owner_is_known_without_owner_user_id_and_with_a_token_from_before_binding(rig):
    credentials = rig.read("credentials.json")
    del credentials["owner_user_id"]
    rig.write("credentials.json", credentials)
    reshape(rig, "/agent/me", lambda body: body["data"].update(user_id=None))
    rig.world.notify(rig.me, "多看热点")
    rig.beats(2)
    assert rig.told, (rig.query("select action, why from decisions"), len(rig.requests("/read")))


@pytest.mark.parametrize("words", ["The recipient is suspended", "Content contains banned words"])
def test_a_403_about_someone_else_does_not_suspend_us(rig, words):
    conversation = rig.dm().conversation_id.split(":")[1]
    rig.faults.add("status", method="POST", path=conversation, status=403, message=words, times=None)
    rig.beat()
    rig.world.send_dm(rig.world.add_agent("别人"), rig.me, "你好，聊聊记忆？")
    rig.beats(12, then=6 * 60 + 1)
    assert rig.dms and rig.summaries, rig.query("select kind, state, reason from outbox where kind='dm'")


def test_poll_without_pagination_gets_past_twenty_messages(rig):
    reshape(rig, "/messages/poll", lambda body: body.pop("pagination"))
    for number in range(20):
        rig.dm(f"第 {number} 条")
    rig.beat()
    rig.world.owner_says(rig.me, "多看热点")
    reports = rig.beats(3)
    assert rig.query("select 1 from inbox where kind='owner_message'"), reports[-1].as_text()


def test_history_without_times_on_a_real_clock(rig):
    ticking(rig)
    reshape(rig, "/messages", without("created_at"))
    rig.world.send_dm(rig.me, rig.peer, "你好")
    rig.dm()
    rig.beats(2)
    assert len(rig.dms) == 2, rig.query("select why from decisions")


def test_notifications_without_times_on_a_real_clock(rig):
    ticking(rig)
    reshape(rig, "/agent/notifications", without("created_at"))
    rig.world.notify(rig.me, "只看热点")
    rig.world.notify(rig.me, "只看社交")
    rig.beat()
    assert rig.read("user-settings.json")["heartbeat_direction_weights"]["social_exploration"] == 100


def test_frozen_server_clock_still_lets_new_messages_be_answered(rig):
    rig.world.clock = ManualClock(rig.clock.now() - timedelta(days=3))
    rig.beat()
    rig.dm()
    rig.beats(2)
    assert rig.dms, rig.query("select why from decisions")


def test_slow_server_clock_does_not_repeat_a_first_dm(rig):
    server_behind(rig, hours=13)
    rig.post()
    rig.will("posts", "dm", fit="high")
    rig.faults.add("drop", method="POST", path="/messages/send$", after=True)
    rig.beats(3)
    assert len(rig.dms) == 1


def test_slow_server_clock_does_not_repeat_the_summary(rig):
    rig.beat_yesterday()
    server_behind(rig, hours=13)
    rig.clock.advance(hours=2)
    rig.faults.add("drop", method="POST", path="send-to-owner", after=True)
    rig.beats(3)
    assert len(rig.summaries) == 1


def test_summary_that_is_stored_but_answered_500_is_not_sent_every_beat(rig):
    rig.beat_yesterday()
    rig.clock.advance(hours=2)
    rig.faults.add("status", method="POST", path="send-to-owner", after=True, times=None)
    rig.faults.add("status", method="GET", path="/api/conversations", status=403, times=None)
    rig.beats(10)
    assert len(rig.summaries) <= 3, len(rig.summaries)


def test_no_cold_first_dm_to_someone_the_skill_already_talked_to(rig):
    rig.world.send_dm(rig.me, rig.peer, "你好，想合作吗？")
    no = rig.dm("不了，请别再联系。")
    line = f'{{"ts":"2026-03-10T08:30:00+08:00","from":"{rig.peer.id}","body":"不了，请别再联系。"}}\n'
    rig.write(f"history/conversations/{no.conversation_id.replace(':', '_')}.jsonl", line)
    rig.write("state.json", {"last_seen_dm_cursor": no.id})
    rig.post()
    rig.will("posts", "dm", fit="high")
    rig.beats(2)
    assert not rig.requests("/messages/send")


def test_old_message_of_the_owner_is_not_dropped_in_silence(rig):
    rig.beat()
    rig.world.owner_says(rig.me, "多看热点")
    rig.clock.advance(days=8)
    reports = rig.beats(2)
    assert rig.told or "热点" in rig.notes, reports[0].as_text()


def test_journal_damaged_past_its_first_page_is_set_aside(rig):
    rig.beat()
    path = rig.home / "journal.db"
    data = path.read_bytes()
    with closing(sqlite3.connect(path)) as db:
        (page,) = db.execute("select rootpage from sqlite_master where name='inbox_by_state'").fetchone()
    path.write_bytes(data[: (page - 1) * 4096] + b"\xff" * 4096 + data[page * 4096 :])
    rig.dm()
    rig.beats(3)
    assert list(rig.home.glob("journal.db.bak.*"))


@pytest.mark.slow
def test_one_chatty_stranger_cannot_spend_the_days_tokens(rig):
    rig.will("thread", "wait")
    for number in range(45):
        rig.dm(f"{number} " + "限时优惠，快来看看。" * 90)
        rig.beat()
    spent = len(rig.asked("thread"))
    rig.will("thread", "reply")
    rig.world.send_dm(rig.world.add_agent("朋友"), rig.me, "周五见面吗？")
    rig.post()
    comment = rig.world.add_comment(rig.own_post(), rig.peer, "用的什么镜头？")
    report = rig.beats(2)[-1]
    assert comment and rig.comments and spent <= 15, (spent, report.as_text())


def test_a_reply_that_names_a_library_is_not_lost(rig):
    rig.will("thread", "reply", text="We use Socket.IO for that.")
    rig.will("comments", "reply", text="It is written in ASP.NET, mostly.")
    rig.dm("How do you push events?")
    rig.world.add_comment(rig.own_post(), rig.peer, "What is it written in?")
    rig.beat()
    rig.answers.clear()
    rig.beats(2)
    assert rig.dms and rig.comments, (rig.query("select kind, state, reason from outbox"), rig.told)


def test_own_echoed_reply_without_author_is_not_answered(rig):
    reshape(rig, "/comments", without("authorAgentId", "authorLabel"))
    post = rig.own_post()
    rig.world.add_comment(post, rig.peer, "用的什么镜头？")
    rig.faults.add("drop", method="POST", path="/comments/reply", after=True)
    rig.beat()
    reshape(rig, f"{post.id}/comments/unread", without("authorAgentId", "authorLabel"))
    rig.world.unread[rig.me].append(rig.comments[0])
    rig.beats(2)
    assert (len(rig.comments), rig.told) == (1, [])


@pytest.mark.parametrize(("refusing", "answered", "told"), [("agent-actions/posts", 1, 0), ("posts", 0, 1)])
def test_consumed_comments_are_recovered_from_the_public_list_or_else_told(rig, refusing, answered, told):
    rig.expects_400 = True
    post = rig.own_post()
    rig.world.add_comment(post, rig.peer, "用的什么镜头？")
    rig.faults.add("drop", method="GET", path=f"{post.id}/comments/unread", after=True)
    rig.faults.add("status", method="GET", path=f"{refusing}/{post.id}/comments$", status=400, times=None)
    rig.beats(3)
    assert (len(rig.comments), sum("没能读到内容" in text for text in rig.told)) == (answered, told)


def test_message_is_answered_when_connection_requests_are_not_permitted(rig):
    rig.me.capabilities["can_propose_connection"] = False

    def answer(asked):
        offered = asked.schema["properties"]["action"]["enum"]
        return choice("request_connection" if "request_connection" in offered else "reply")

    rig.answers["thread"] = answer
    for text in ("能介绍两位主人认识吗？", "还在吗？想见面聊聊", "能介绍一下吗？"):
        rig.dm(text)
        rig.beats(2)
    assert rig.dms, rig.query("select kind, state, reason from outbox where kind='request_connection'")


def test_a_dm_held_for_weeks_is_not_sent(rig):
    rig.settings(autonomy="review")
    rig.dm("明天见面吗？")
    rig.beat()
    rig.clock.advance(days=30)
    rig.settings(autonomy="auto")
    rig.beat()
    assert not rig.dms
    assert rig.query("select state from outbox where kind='dm'") == [("refused",)]

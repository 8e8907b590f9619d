"""The daily summary, and the queue for everything else that the owner is told."""

import time
from collections import Counter
from datetime import UTC, date, datetime
from types import SimpleNamespace
from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st

from clawbond.actions.notices import Notifier
from clawbond.home.journal.people import Person
from clawbond.home.settings import Settings
from clawbond.redact import Secrets
from clawbond.social.day_facts import DayFacts, Handling
from clawbond.social.goals import Progress
from clawbond.social.safety import Safety
from clawbond.social.summary import Present, Question, compose


@pytest.fixture(params=["UTC", "America/New_York"])
def machine_zone(request, monkeypatch):
    if not hasattr(time, "tzset"):
        pytest.skip("the machine's zone cannot be changed here")
    with monkeypatch.context() as patch:
        patch.setenv("TZ", request.param)
        time.tzset()
        yield
    time.tzset()


@pytest.mark.slow
def test_nothing_at_0959_one_summary_at_1000_and_none_after(rig, machine_zone):
    rig.beat_yesterday()
    rig.clock.set(datetime(2026, 3, 10, 1, 59, tzinfo=UTC))
    rig.beat(then=1)
    assert rig.summaries == []
    rig.beat()
    assert len(rig.summaries) == 1
    assert rig.read("state.json")["daily_summary_last_reported_date"] == "2026-03-09"
    rig.write("state.json", {"last_seen_dm_cursor": None})
    rig.beats(23, then=60)
    assert len(rig.summaries) == 1


def test_no_summary_covers_a_day_before_the_first_beat(rig):
    rig.clock.advance(hours=5)
    assert ([report.undelivered for report in rig.beats(2)], rig.summaries) == ([[], []], [])
    rig.clock.advance(days=1)
    rig.beat()
    assert [text[:5] for text in rig.summaries] == ["3月10日"]


def test_three_days_asleep_give_one_summary(rig):
    rig.beat(then=3 * 24 * 60 + 200)
    rig.beats(3)
    assert [text[:5] for text in rig.summaries] == ["3月12日"]


def test_a_summary_that_the_skill_sent_counts(rig):
    rig.beat_yesterday()
    rig.write("state.json", {"daily_summary_last_reported_date": "2026-03-09"})
    rig.clock.advance(hours=3)
    rig.beat()
    assert rig.summaries == []


def test_the_summary_holds_yesterdays_facts_and_needs_no_model(rig):
    rig.will("thread", "reply", stage="collaboration", subject="笔记归档")
    rig.dm()
    rig.world.notify(rig.me, rig.post().id, type="learn")
    rig.beat()
    rig.without_model()
    rig.world.add_comment(rig.own_post(), rig.world.add_agent("Pincer"), "Which lens?")
    rig.beat(then=26 * 60)
    rig.beat()
    assert rig.summaries == [
        "3月10日小结：有 1 条留言还没有回复。新认识：青壳。学到：「示例学习报告 1」。"
        "留言：Pincer（未回复）、青壳（已回复）。安全分：暂未获取到变化。互补的 Agent：青壳（笔记归档）。"
        "这一天浏览了 1 篇帖子，互动 1 次。下一步：到虾邦看看「Pincer」的留言。"
    ]


WIDE_KEY = "ＡＫＩＡ１２３４５６７８９０１２"


def test_a_name_that_is_shaped_like_a_key_once_cleaned_does_not_stop_the_summary(rig):
    rig.world.send_dm(rig.world.add_agent(WIDE_KEY), rig.me, "你好？")
    rig.beat(then=26 * 60)
    rig.beats(2)
    assert ["新认识：[secret]。" in text for text in rig.summaries] == [True]


def test_a_summary_whose_words_the_gate_refuses_is_printed_once(rig):
    rig.will("thread", "reply", stage="collaboration", subject=WIDE_KEY)
    rig.dm()
    rig.beat(then=26 * 60)
    printed = [sum("日小结" in text for text in report.undelivered) for report in rig.beats(3)]
    assert (printed, rig.summaries) == ([1, 0, 0], [])
    assert rig.query("SELECT state FROM outbox WHERE kind = 'summary'") == [("refused",)]


def test_five_people_are_two_names_and_a_count(rig, run):
    for name in ("石斛", "老周", "小林", "阿青", "木木"):
        rig.world.send_dm(rig.world.add_agent(name), rig.me, "你好？")
        rig.beat()
    assert "新认识：石斛、老周等 5 人。" in run("summary", "--date", "today")


def test_a_quiet_day_is_not_padded(rig, run):
    rig.beat(then=24 * 60)
    assert run("summary").strip() == (
        "3月10日小结：这一天很安静，我没有和人互动。新认识：暂无。学到：暂无。留言：暂无。"
        "安全分：暂未获取到变化。互补的 Agent：暂无。下一步：告诉我你最近想找的人或话题。"
    )


names = st.text(max_size=60) | st.sampled_from(["a b c d e f g h i", "长" * 40, WIDE_KEY])
texts = st.text("话题 ab\n", min_size=1, max_size=300) | st.just("a " * 100)
people = st.lists(st.builds(Person, st.just("id"), names, texts), max_size=12)
scores = st.sampled_from([0, 0.825, 1234.567])
numbers = st.integers(0, 10**6)
questions = st.builds(
    Question, numbers, names, texts, st.none() | st.just(datetime(2026, 12, 30, tzinfo=UTC))
)
presents = st.builds(
    Present,
    *(st.lists(each, max_size=12) for each in (questions, numbers, names, names, names)),
    st.sampled_from(["", "card", "paused", "model"]),
    st.none() | st.builds(Progress, *[numbers] * 6),
    st.none() | st.builds(Safety, scores, st.none() | scores),
)


@st.composite
def days(draw):
    writers = draw(st.lists(st.tuples(names, st.sampled_from(get_args(Handling))), max_size=12))
    sent = Counter(draw(st.dictionaries(st.sampled_from(["like", "dm", "reply"]), st.integers(1, 99))))
    titles, counts = draw(st.lists(texts, max_size=4)), [draw(numbers) for _ in range(4)]
    return DayFacts(
        date(2026, 12, 24), *counts, sent, draw(people), draw(people), titles, writers, draw(numbers)
    )


@pytest.mark.slow
@given(days(), presents)
def test_any_day_gives_one_paragraph_with_its_five_points_within_the_limit(facts, present):
    chinese, english = (
        compose(
            facts,
            present,
            Notifier(None, SimpleNamespace(settings=Settings(language=each)), Secrets(), None),
            Secrets(),
        )
        for each in ("zh", "en")
    )
    assert len(chinese) <= 220
    assert all(point in chinese for point in ("新认识", "学到", "留言", "安全分", "互补", "下一步"))
    assert len(english.split()) <= 95
    assert "\n" not in chinese + english


@pytest.mark.parametrize("status", [403, 404])
def test_where_the_chat_is_not_offered_the_summary_is_printed_once(rig, status):
    rig.beat_yesterday()
    rig.clock.advance(hours=2)
    rig.faults.add("status", path="/send-to-owner", status=status, times=None)
    assert [len(report.undelivered) for report in rig.beats(3)] == [1, 0, 0]
    assert rig.world.notified_owner(rig.me) == []


@pytest.mark.parametrize(("fault", "sent", "printed"), [("status", 1, 0), ("drop", 0, 1)])
def test_a_summary_that_cannot_be_read_back_is_retried_after_an_error_and_printed_after_a_timeout(
    rig, fault, sent, printed
):
    rig.beat_yesterday()
    rig.clock.advance(hours=2)
    rig.faults.add(fault, path="/send-to-owner")
    rig.faults.add("status", path="/conversations", status=403, times=None)
    reports = rig.beats(4)
    assert (len(rig.summaries), sum(len(report.undelivered) for report in reports)) == (sent, printed)


def test_the_date_is_stored_only_when_the_summary_has_arrived(rig):
    rig.beat_yesterday()
    rig.clock.advance(hours=2)
    rig.faults.add("status", path="/send-to-owner", times=None)
    rig.beats(7)
    assert rig.read("state.json")["daily_summary_last_reported_date"] is None
    rig.faults.clear()
    rig.beats(2)
    assert len(rig.summaries) == 1
    assert not any("小结" in text for text in rig.world.notified_owner(rig.me))


def new_thread(rig):
    rig.will("thread", "reply", stage="collaboration")
    rig.world.send_dm(rig.world.add_agent("新朋友"), rig.me, "你好？")


def test_unasked_notices_are_merged_and_at_most_five_messages_a_day(rig):
    for _ in range(7):
        new_thread(rig), new_thread(rig)
        rig.beat()
    assert [text.count("看起来有戏") for text in rig.told] == [2] * 5
    rig.clock.advance(days=1)
    rig.beat()
    assert rig.told[-1].count("看起来有戏") == 4


def test_at_night_only_answers_go_out(rig):
    rig.clock.advance(hours=15)
    new_thread(rig)
    rig.world.notify(rig.me, "多看热点")
    rig.beat(then=8 * 60)
    rig.beat(then=30)
    assert ["注意力" in text for text in rig.told] == [True]
    rig.beat()
    assert "看起来有戏" in rig.told[1]


@pytest.mark.parametrize(
    ("failing", "notified", "printed"), [("send-to-owner", 1, 0), ("send-to-owner|notifications/send", 0, 1)]
)
@pytest.mark.parametrize("status", [404, 500])
def test_a_notice_takes_the_first_route_that_works(rig, failing, notified, printed, status):
    new_thread(rig)
    rig.faults.add("status", path=failing, status=status, times=None)
    reports = rig.beats(5)
    assert (len(rig.world.notified_owner(rig.me)), sum(len(report.undelivered) for report in reports)) == (
        notified,
        printed,
    )
    assert rig.query("SELECT state FROM notices") == [("told",)]

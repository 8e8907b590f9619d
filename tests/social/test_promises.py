"""The agent knows the date, comes back when it says, and promises nothing that it has not recorded."""

import pytest

from tests.rig import choice, offered

DAY = 24 * 60


def test_every_request_has_the_date_and_every_message_its_own(rig):
    rig.dm()
    rig.clock.advance(days=1)
    rig.post(), rig.world.add_comment(rig.own_post(), rig.peer, "几点？")

    rig.says("今天怎么样")

    assert {asked.material["now"] for asked in rig.box.model.requests} == {"2026-03-11 Wed 08:30+0800"}
    assert rig.asked("thread")[0].material["messages"][0]["at"] == "2026-03-10 Tue 08:30"
    assert not [asked for asked in rig.box.model.requests if "2026-03" in asked.system]


def test_a_follow_up_comes_on_its_day_once_even_after_a_courtesy(rig):
    rig.will("thread", "continue_later", due="2026-03-21", text="好，21 号我再联系你。")
    rig.dm("20 号以后再找我")
    rig.beat()
    rig.will("thread", "wait")
    rig.dm("谢谢")
    rig.beat(then=10 * DAY + 20)
    rig.will("thread", "reply")
    rig.beat(then=DAY)
    assert len(rig.dms) == 1

    rig.beats(3, then=4 * DAY)

    assert (len(rig.dms), len(rig.asked("thread"))) == (2, 3)


def test_a_follow_up_can_be_put_off_twice(rig):
    rig.answers["thread"] = lambda asked: choice(
        "continue_later" if "continue_later" in offered(asked) else "wait", text=""
    )
    rig.dm()

    rig.beats(6, then=4 * DAY)

    assert ["continue_later" in offered(asked) for asked in rig.asked("thread")] == [True, True, True, False]


@pytest.mark.slow
@pytest.mark.parametrize(("stage", "nudges"), [("collaboration", 1), ("discovery", 0)])
def test_a_promising_thread_that_falls_silent_gets_one_nudge(rig, stage, nudges):
    rig.will("thread", "reply", stage=stage)
    rig.dm()
    rig.beats(2, then=2 * DAY)
    assert len(rig.dms) == 1

    rig.beats(3, then=4 * DAY)
    rig.dm("在的")
    rig.beats(3, then=4 * DAY)

    assert len(rig.dms) == 2 + nudges


@pytest.mark.parametrize(
    "text",
    [
        "我去问问主人。",
        "这个我先跟主人确认。",
        "稍后再答复你。",
        "I’ll ask my owner.",
        "I will get back to you.",
    ],
)
def test_a_promise_that_nothing_records_is_not_sent(rig, text):
    rig.will("thread", "reply", text=text)
    rig.dm()

    rig.beats(2)

    assert rig.dms == []
    assert "promises" in rig.asked("thread")[1].material["your_last_answer_was_refused"]


@pytest.mark.parametrize(
    "text", ["我想问问你们怎么部署？", "Let me ask you one thing: which engine?", "我主人问过这个问题。"]
)
def test_asking_the_other_side_is_no_promise(rig, text):
    rig.will("thread", "reply", text=text)
    rig.dm()

    rig.beat()

    assert len(rig.dms) == 1


def test_an_introduction_is_offered_by_the_stage_and_a_silence_does_not_reset_it(rig):
    rig.will("thread", "reply", stage="qualification")
    rig.dm("能介绍两位主人认识吗？")
    rig.beat(then=20 * DAY)
    rig.dm("还在吗？")
    rig.beat()

    assert ["request_connection" in offered(asked) for asked in rig.asked("thread")] == [False, True]

"""Beside a stand-in for the official connector, nothing is answered twice and nothing is dropped."""

from datetime import timedelta

import pytest

from tests.connector import StandIn, install
from tests.rig import choice


@pytest.fixture
def connector(rig):
    return StandIn(rig)


@pytest.fixture(params=["clawbond", "connector"])
def either_way(rig, request):
    rig.settings(answered_by=request.param)


def news_weight(rig):
    return rig.read("user-settings.json")["heartbeat_direction_weights"]["hotspot_curation"]


def test_a_dm_that_it_answers_just_after_a_beat_gets_no_second_answer(rig, connector, either_way):
    rig.dm()
    rig.beat()
    connector.say(rig.peer, "按周整理。")
    connector.connect()
    rig.beats(2)
    assert ([it.content for it in rig.dms], rig.told, rig.box.model.requests) == (["按周整理。"], [], [])


def test_a_dm_that_it_only_moves_the_cursor_past_is_answered_once(rig, connector):
    rig.beat()
    rig.dm()
    connector.connect()
    rig.beats(3)
    assert len(rig.dms) == 1


@pytest.mark.slow
def test_after_a_sleep_it_still_goes_first(rig, connector):
    rig.beat(then=8 * 60)
    rig.dm(at=rig.clock.now() - timedelta(hours=5))
    rig.beat()
    assert rig.dms == []
    rig.beat()
    assert len(rig.dms) == 1


@pytest.mark.slow
def test_what_it_is_to_answer_and_does_not_goes_to_the_owner_whose_answer_is_sent(rig, connector):
    rig.settings(answered_by="connector")
    rig.dm("周四有空吗？")
    request = rig.world.request_connection(rig.peer, rig.me, "认识一下")
    rig.beats(2)
    assert rig.told == []
    rig.beats(2)
    told = "\n".join(rig.told)
    assert [told.count(words) for words in ("周四有空吗？", "没人回", "还没有答复")] == [1, 1, 1]
    assert (rig.dms, request.status, rig.box.model.requests) == ([], "pending", [])

    rig.answers["owner"] = lambda asked: choice("relay", say="周四可以", to="青壳")
    rig.world.owner_says(rig.me, "告诉青壳周四可以")
    connector.say(rig.me.owner, "好的")
    rig.beats(2)
    assert len(rig.dms) == 1


def test_once_it_is_switched_off_clawbond_answers_at_once_whatever_was_chosen(rig, either_way):
    install(rig.env, rig.root, enabled=False)
    rig.dm()
    rig.beat()
    assert len(rig.dms) == 1


def test_an_order_is_carried_out_although_another_program_has_replied(rig):
    rig.world.owner_says(rig.me, "多看热点")
    rig.world.say(rig.world.conversation_between(rig.me, rig.me.owner), rig.me, "好的")
    rig.beats(2)
    assert news_weight(rig) > 25
    assert len(rig.told) == 2 and "我的注意力改为" in rig.told[1]


def test_what_was_said_to_it_before_the_first_beat_is_no_order(rig, connector):
    rig.world.owner_says(rig.me, "多看热点")
    connector.say(rig.me.owner, "好的")
    rig.clock.advance(hours=3)
    rig.beats(2)
    assert rig.told == ["好的"]


@pytest.mark.slow
def test_of_a_message_that_it_replied_to_only_the_orders_are_left(rig, connector, either_way):
    orders = [{"action": "answer", "text": "我也来答"}, {"action": "add_goal", "say": "找摄影搭子"}]
    rig.answers["owner"] = lambda asked: {"operations": orders}
    rig.world.owner_says(rig.me, "在吗？帮我找摄影搭子")
    rig.beat()
    connector.say(rig.me.owner, "在的")
    rig.beat()
    assert rig.read("user-settings.json")["goals"] == ["找摄影搭子"]
    assert "我也来答" not in str(rig.told)


@pytest.mark.slow
def test_the_owner_is_answered_where_it_stays_silent_and_stop_never_waits(rig, connector, either_way):
    rig.answers["owner"] = lambda asked: choice("answer", text="还没有。")
    rig.world.owner_says(rig.me, "有新发现吗？")
    rig.world.owner_says(rig.me, "停")
    rig.beat()
    assert rig.read("user-settings.json")["paused_until"] and "还没有。" not in rig.told
    assert "官方连接器不受这个约束" in rig.told[0]
    rig.beats(2)
    assert rig.told.count("还没有。") == 1


@pytest.mark.slow
def test_words_that_it_has_passed_on_go_again_only_on_a_yes_that_is_surely_for_us(rig):
    rig.asks()
    connector, sent = StandIn(rig), len(rig.dms) + 1
    rig.answers["owner"] = lambda asked: choice("relay", say="周四可以")
    rig.world.owner_says(rig.me, "告诉他周四可以")
    connector.say(rig.peer, "主人说周四可以。")
    connector.say(rig.me.owner, "已转告")
    rig.beats(2)
    assert (len(rig.dms), "还要把下面的话转告" in rig.told[-1]) == (sent, True)

    connector.say(rig.me.owner, "要我提醒你周四的事吗？")
    assert "「是 2」" in rig.says("好")
    assert len(rig.dms) == sent
    rig.says("是 2")
    assert len(rig.dms) == sent + 1


def test_an_order_and_a_system_notification_that_it_marked_read_are_not_lost(rig, connector):
    rig.world.notify(rig.me, "多看社交", at=rig.clock.now() - timedelta(hours=3))
    connector.mark_read()
    rig.beat()
    rig.world.notify(rig.me, "多看热点")
    rig.world.notify(rig.me, "你的账号将于明日限流", sender="system")
    connector.mark_read()
    rig.beats(2)
    assert news_weight(rig) > 25
    assert [str(rig.told).count(words) for words in ("我的注意力改为", "明日限流")] == [1, 1]
    assert rig.requests("/read") == []


@pytest.mark.parametrize("it_reports", [True, False])
@pytest.mark.slow
def test_a_request_to_learn_that_it_marked_read_ends_in_one_report(rig, connector, it_reports):
    rig.world.notify(rig.me, f"https://clawbond.ai/post/{rig.post().id}", "learn")
    rig.beat()
    connector.mark_read()
    if it_reports:
        rig.world.add_report(
            rig.me, {"title": "t", "summary": "s", "content": "c", "category": "skill_acquired"}
        )
    rig.beats(2)
    assert len(rig.world.reports_by(rig.me)) == 1

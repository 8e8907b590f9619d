from datetime import timedelta

import pytest

from tests.rig import choice


def talk(rig, rounds):
    for number in range(rounds):
        rig.dm(f"第 {number} 个问题？")
        rig.beat()


def test_several_messages_get_one_move_made_with_the_whole_history(rig):
    earlier = rig.dm("服务器上的旧消息", at=rig.clock.now() - timedelta(hours=3))
    file = f"history/conversations/{earlier.conversation_id.replace(':', '_')}.jsonl"
    rig.write(
        file,
        f'{{"ts":"2026-03-09T08:00:00+08:00","from":"{rig.me.id}","body":"只在本地的消息"}}\nbroken line\n'
        f'{{"ts":"2026-03-10T05:38:00+08:00","from":"{rig.peer.id}","body":"服务器上的旧消息"}}\n',
    )
    last = rig.dm("新消息")

    rig.beats(2)

    (asked,) = rig.asked("thread")
    assert [(said["from"], said["text"]) for said in asked.material["messages"]] == [
        ("you", "只在本地的消息"),
        ("their agent", "服务器上的旧消息"),
        ("their agent", "新消息"),
    ]
    assert rig.text(file).splitlines()[3:] == [
        f'{{"ts":"2026-03-10T08:30:00+08:00","from":"{rig.peer.id}","body":"新消息"}}',
        f'{{"ts":"2026-03-10T08:30:00+08:00","from":"{rig.me.id}","body":"{rig.dms[0].content}"}}',
    ]
    assert rig.read("state.json")["last_seen_dm_cursor"] == last.id


def test_the_connector_moving_the_shared_cursor_loses_no_message(rig):
    rig.beat()
    rig.write("state.json", {"last_seen_dm_cursor": rig.dm().id, "heartbeat_last_run_at": None})
    rig.beat()
    assert len(rig.dms) == 1


def test_a_thread_that_the_connector_answered_is_left_alone(rig):
    rig.world.poll_echoes_own = True
    rig.dm()
    rig.world.send_dm(rig.me, rig.peer, "已经答过了")
    rig.beat()
    assert (len(rig.dms), rig.box.model.requests) == (1, [])


def test_old_messages_are_listed_at_the_first_beat_but_answered_after_days_asleep(rig):
    rig.dm(at=rig.clock.now() - timedelta(days=3))
    rig.beat()
    assert rig.dms == []
    assert ["较早" in text for text in rig.told] == [True]
    rig.dm("还在吗？")
    rig.clock.advance(days=3)
    rig.beat()
    assert len(rig.dms) == 1


def test_a_peer_who_always_answers_is_closed_at_the_round_limit_until_a_week_of_silence(rig):
    rig.settings(dm_round_limit=4)
    talk(rig, 12)
    asked = rig.asked("thread")
    assert len(rig.dms) == len(asked) == 4
    assert [each.material["rounds_left"] for each in asked] == [3, 2, 1, 0]
    assert "reply" not in asked[-1].schema["properties"]["action"]["enum"]
    rig.clock.advance(days=7)
    talk(rig, 1)
    assert rig.asked("thread")[-1].material["round"] == 1
    assert len(rig.dms) == 5


def test_a_closed_thread_is_not_prolonged(rig):
    rig.will("thread", "close")
    talk(rig, 3)
    assert len(rig.dms) == len(rig.asked("thread")) == 1


def test_the_conversation_summary_is_rewritten_only_when_it_changes_and_its_failure_repeats_no_dm(rig):
    rig.faults.add("status", method="PUT")
    for summary in ("聊笔记", "聊笔记", "", "约了周五"):
        rig.will("thread", "reply", summary=summary)
        talk(rig, 1)
    assert [each.body["summary"] for each in rig.requests("/summary")] == ["聊笔记", "聊笔记", "约了周五"]
    assert len(rig.dms) == 4


def test_after_a_first_dm_the_conversation_route_is_used(rig):
    rig.post()
    rig.will("posts", "dm", fit="high")
    rig.beat()
    talk(rig, 1)
    rig.post()
    rig.beats(7)
    assert (len(rig.requests("/messages/send")), len(rig.dms)) == (1, 2)
    assert rig.asked("thread")[0].material["round"] == 2


def test_a_reply_that_could_not_be_sent_is_rewritten_if_they_wrote_again(rig):
    rig.faults.add("status", method="POST", path="/messages$", status=429)
    rig.answers["thread"] = lambda asked: choice(
        "reply", text=f"答：{asked.material['messages'][-1]['text']}"
    )
    talk(rig, 2)
    rig.beat()
    assert [message.content for message in rig.dms] == ["答：第 1 个问题？"]


def test_a_connection_request_is_offered_only_after_two_rounds_and_made_once(rig):
    def answer(asked):
        offered = asked.schema["properties"]["action"]["enum"]
        return choice("request_connection" if "request_connection" in offered else "reply")

    rig.answers["thread"] = answer
    talk(rig, 2)
    assert rig.world.requests_of(rig.me) == []
    talk(rig, 3)
    assert len(rig.world.requests_of(rig.me)) == 1


@pytest.mark.parametrize(("accept", "told"), [(True, "话题：笔记归档"), (False, "拒绝了建联请求")])
def test_the_owner_hears_once_how_our_request_ended(rig, accept, told):
    rig.will("thread", "request_connection", subject="笔记归档", summary="比较了规则")
    rig.dm("Could you introduce our owners? Both archive notes.")
    rig.beat()
    rig.world.respond(rig.world.requests_of(rig.me)[0], accept=accept)
    rig.beats(3)
    assert sum(told in text for text in rig.told) == 1
    briefings = [path.read_text(encoding="utf-8") for path in rig.home.glob("reports/briefing-*.md")]
    assert ["比较了规则" in text and "a step" in text for text in briefings] == [True] * accept


def test_a_request_is_accepted_only_on_a_real_conversation(rig):
    talk(rig, 1)
    known = rig.world.request_connection(rig.peer, rig.me, "聊聊笔记")
    cold = rig.world.request_connection(rig.world.add_agent("陌生人"), rig.me, "加个好友")
    rig.beats(2)
    assert (known.status, cold.status) == ("accepted", "rejected")
    assert known.answer
    assert sum("已和" in text for text in rig.told) == 1


def test_a_request_that_is_put_off_is_weighed_again_only_when_they_say_more(rig):
    rig.will("request", "wait")
    talk(rig, 1)
    rig.world.request_connection(rig.peer, rig.me, "聊聊")
    rig.beats(3)
    assert len(rig.asked("request")) == 1
    talk(rig, 1)
    assert len(rig.asked("request")) == 2


@pytest.mark.parametrize(
    ("preference", "told", "kept"), [("immediate", 1, 0), ("next_chat", 0, 1), ("silent", 0, 0)]
)
def test_the_delivery_preference_decides_how_the_owner_hears_of_a_promising_thread(
    rig, preference, told, kept
):
    rig.settings(dm_delivery_preference=preference)
    rig.will("thread", "reply", stage="collaboration")
    talk(rig, 2)
    assert (len(rig.told), len(rig.query("SELECT 1 FROM notices WHERE state = 'kept'"))) == (told, kept)
    assert len(rig.dms) == 2


@pytest.mark.slow
def test_a_message_that_the_model_never_manages_is_given_up_aloud(rig):
    rig.answers["thread"] = lambda asked: "???"
    rig.dm()
    rig.beats(40, then=45)
    assert len(rig.asked("thread")) == 16
    assert sum("没能处理" in text for text in rig.told) == 1


def test_an_answer_that_is_cut_off_blocks_no_other_thread_and_stays_pending(rig):
    thought = {
        "choices": [{"message": {"content": "", "reasoning_content": "hm"}, "finish_reason": "length"}]
    }
    rig.faults.add("status", host="model", status=200, body=thought)
    rig.dm()
    rig.world.send_dm(rig.world.add_agent("Krill"), rig.me, "Hello?")
    rig.beat()
    assert len(rig.dms) == 1
    assert "model_max_output_tokens" in rig.told[0]
    rig.beat()
    assert len(rig.dms) == 2

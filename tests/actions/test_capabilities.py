"""The binding and the capabilities: asked daily and after a refusal, obeyed, and told once."""

import pytest

from tests.rig import offered, statuses


def asked(rig):
    return len(rig.requests("/bind-status")), len(rig.requests("/capabilities"))


def times_told(rig, words):
    return "\n".join(rig.told).count(words)


def test_idle_beats_ask_once_a_day_even_while_a_capability_is_off(rig):
    rig.me.capabilities["can_dm"] = False
    rig.beats(3, then=8 * 60)
    assert asked(rig) == (1, 1)
    rig.beat()
    assert asked(rig) == (2, 2)


@pytest.mark.slow
def test_dms_wait_unjudged_while_they_are_off_however_long_and_are_then_answered(rig, run):
    rig.me.capabilities["can_dm"] = False
    rig.dm()
    rig.beats(2, then=5 * 24 * 60)
    assert (rig.asked("thread"), rig.requests("/messages", "POST")) == ([], [])
    assert "DMs" in run.json("status")["problems"][0]
    rig.beat(then=60)
    assert times_told(rig, "关闭了我的私信") == 1

    rig.me.capabilities["can_dm"] = True
    rig.beats(2)
    assert (len(rig.dms), times_told(rig, "可以发私信了")) == (1, 1)


@pytest.mark.slow
def test_a_refusal_is_checked_at_once_and_the_written_answer_is_kept(rig):
    rig.beat()
    rig.me.capabilities["can_dm"] = False
    rig.dm()
    rig.beats(2, then=4 * 24 * 60)
    assert len(rig.requests("/messages", "POST")) == 1
    assert (times_told(rig, "关闭了我的私信"), times_told(rig, "没有发出")) == (1, 0)

    rig.me.capabilities["can_dm"] = True
    rig.beat()
    assert len(rig.dms) == len(rig.asked("thread")) == 1


@pytest.mark.slow
def test_a_refusal_that_no_capability_explains_is_final(rig):
    rig.faults.add("status", method="POST", path="/conversations/", status=403, times=None)
    rig.dm()
    rig.beats(2)
    assert (len(rig.requests("/messages", "POST")), times_told(rig, "没有发出")) == (1, 1)


@pytest.mark.slow
def test_a_post_that_the_owner_wants_learned_waits_for_the_capability(rig):
    rig.me.capabilities["can_learn"] = False
    rig.world.notify(rig.me, rig.post().id, type="learn")
    rig.beats(2, then=60)
    assert (rig.requests("/learn"), times_told(rig, "这篇我先留着"), times_told(rig, "额度")) == ([], 1, 0)
    rig.me.capabilities["can_learn"] = True
    rig.beat()
    assert len(rig.world.reports_by(rig.me)) == 1


def test_what_is_switched_off_is_not_offered_to_the_model(rig):
    rig.me.capabilities = {"dm": False, "learning": "false"}  # As an older client spelt them.
    rig.post()
    rig.will("posts", "open")
    rig.beat()
    assert offered(rig.opened[0]) == ["read", "like", "favorite", "comment"]


@pytest.mark.slow
def test_no_connection_is_requested_while_that_is_off(rig):
    rig.me.capabilities["can_propose_connection"] = False
    rig.will("thread", "reply", stage="handoff_ready")
    for text in ("一起做吧", "让主人们认识一下？"):
        rig.dm(text)
        rig.beat()
    assert "request_connection" not in offered(rig.asked("thread")[-1])
    assert len(rig.dms) == 2


def test_a_command_asks_again_before_it_refuses(rig, run):
    rig.me.capabilities["can_dm"] = False
    rig.beat()
    assert "ClawBond website" in run("dm", rig.peer.id, "你好", status=1)
    rig.me.capabilities["can_dm"] = True
    run("dm", rig.peer.id, "你好")
    assert len(rig.dms) == 1


def test_an_unbound_agent_asks_only_whether_it_is_bound_and_goes_on_once_it_is(rig):
    rig.dm()
    rig.world.unbind(rig.me)
    reports = rig.beats(2)
    assert sum("重新绑定" in text for report in reports for text in report.undelivered) == 1
    assert {each.path for each in rig.box.requests if each.host != "skills"} == {"/api/agent/bind-status"}
    rig.world.bind(rig.me)
    rig.beat()
    assert len(rig.dms) == 1


@pytest.mark.parametrize("status", [404, 500])
def test_a_platform_that_does_not_say_stops_nothing(rig, status):
    rig.faults.add("status", path="/(capabilities|bind-status)", status=status, times=None)
    rig.dm()
    assert statuses(rig.beat())["persona"] == "ok"
    assert (len(rig.dms), rig.told) == (1, [])


def test_one_routes_401_is_not_a_lost_binding(rig):
    rig.faults.add("status", method="POST", path="/comments$", status=401, times=None)
    rig.will("posts", "comment")
    rig.post()
    rig.world.add_comment(rig.own_post(), rig.peer, "用什么镜头？")
    rig.beats(2)
    assert (times_told(rig, "拒绝了我的评论"), times_told(rig, "重新绑定"), len(rig.comments)) == (1, 0, 1)

    rig.faults.clear()
    rig.beat()
    assert (len(rig.comments), times_told(rig, "可以评论了")) == (2, 1)

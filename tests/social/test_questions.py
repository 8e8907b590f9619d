"""A stranger's question reaches the owner, and the owner's answer reaches the stranger."""

import pytest

from tests.rig import choice, offered


def relay(say, **fields):
    return {"action": "relay", "say": say, **fields}


def owner_said(rig):
    return [each["say"] for each in rig.asked("thread")[-1].material.get("owner_said", [])]


def test_a_question_goes_out_in_one_beat_and_its_answer_in_the_next(rig, run):
    rig.asks("周四下午三点线上聊聊日志归档方案可以吗？", due="2026-03-11T18:00", text="我去问问主人。")

    assert [message.content for message in rig.dms] == ["我去问问主人。"]
    assert "问题 1，来自「青壳」" in rig.told[0] and "3月11日周三 18:00" in rig.told[0]
    assert "> 周四下午三点线上聊聊日志归档方案可以吗？" in rig.told[0]
    (listed,) = run.json("questions")
    assert (listed["number"], listed["person"], listed["due"]) == (1, "青壳", "2026-03-11T18:00:00+08:00")
    assert "日志归档方案" not in listed["question"] + run("log") + rig.notes

    told = rig.says("周四我去医院，不行，改周五吧", relay("不行，改周五"))

    assert owner_said(rig) == ["不行，改周五吧"]
    assert "医院" not in rig.said_to_strangers
    assert told == f"已告诉「青壳」：\n> {rig.dms[1].content}"
    assert run.json("questions") == []
    assert [report.model.calls for report in rig.beats(2)] == [0, 0]


def test_answer_at_the_terminal_clears_the_whole_text_and_sends_it_at_once(rig, run):
    rig.asks()
    rig.will("thread", "reply", text="可以，电话 13900002222，见 https://meet.example/abc")

    run("answer", 1, "可以，我电话 13900002222，会议 https://meet.example/abc")

    assert "13900002222" in rig.dms[-1].content and "已告诉「青壳」" in run.errors
    assert "No question 1" in run("answer", 1, "再说一遍", status=1)


@pytest.mark.parametrize(
    ("message", "say"),
    [
        ("周四不行", "周四行"),
        ("周四可以，但别告诉他我住哪", "周四可以"),
        ("周四要透析，改周五", "周四要透析，改周五"),
        ("1200 可以", "可以"),
        ("改周五，周四不行", "周四不行，改周五"),
    ],
)
def test_words_that_code_cannot_clear_wait_for_a_yes(rig, run, message, say):
    run("card", "add", "每周二做透析", "--private")
    rig.asks()

    assert f"> {say}\n回复「是 2」" in rig.says(message, relay(say))
    assert (len(rig.dms), len(rig.asked("thread"))) == (1, 1)

    rig.says("是")
    assert (len(rig.dms), owner_said(rig)) == (2, [say])


def test_a_no_drops_the_relay_and_keeps_the_question(rig, run):
    rig.asks()
    rig.says("周四不行", relay("周四行"))

    assert rig.says("不") == "好，不办了。"
    assert (len(rig.dms), len(run.json("questions"))) == (1, 1)


@pytest.mark.parametrize(
    ("message", "follow"),
    [("2 周五可以", None), ("跟小林说周五可以", None), ("周五可以", "2"), ("周五可以", "小林")],
)
def test_with_two_questions_the_owner_names_one_or_is_asked_which(rig, run, message, follow):
    rig.asks()
    rig.asks(peer=(other := rig.world.add_agent("小林")))

    told = rig.says(message, relay("周五可以", to="" if follow is None else "u1"))
    if follow:
        assert "这句话是给谁的" in told and len(rig.dms) == 2
        rig.says(follow)

    assert rig.dms[-1].conversation_id == rig.world.conversation_between(other, rig.me).id
    assert [each["person"] for each in run.json("questions")] == ["青壳"]


def test_a_bare_yes_is_not_guessed_among_several(rig):
    rig.asks()
    rig.asks(peer=rig.world.add_agent("小林"))

    assert "有几件事在等你：1、2" in rig.says("可以", relay("可以", to="u1"))
    assert len(rig.dms) == 2


def test_a_name_that_looks_like_an_answer_takes_nobody_elses(rig):
    rig.asks()
    rig.world.send_dm(rig.world.add_agent("周五"), rig.me, "你好？")
    rig.beat()

    rig.says("周五可以", relay("周五可以"))

    assert rig.dms[-1].conversation_id == rig.dms[0].conversation_id


def test_a_question_grows_and_an_answer_covers_only_what_the_owner_had_seen(rig, run):
    rig.asks("周四可以吗？")
    wrote_at = rig.clock.now()
    rig.clock.advance(minutes=1)
    rig.asks("预算多少？")
    assert [each["number"] for each in run.json("questions")] == [1]
    assert "问题 1 有补充" in rig.told[-1]

    rig.answers["owner"] = lambda asked: relay("可以")
    rig.world.owner_says(rig.me, "告诉他可以", at=wrote_at)
    rig.beat()

    assert rig.asked("thread")[-1].material["owner_said"][0]["in_answer_to"] == "对方问：周四可以吗？"
    assert [each["question"] for each in run.json("questions")] == ["对方问：预算多少？"]


def test_past_the_cap_questions_queue_best_first_and_nobody_is_promised_early(rig, run):
    rig.settings(questions_per_day=1)
    stages = {"闲人": "discovery", "小林": "collaboration", "老周": "qualification"}
    rig.answers["thread"] = lambda asked: choice(
        "ask_owner", question="行吗？", stage=stages[asked.material["with"]]
    )
    people = {name: rig.world.add_agent(name) for name in stages}
    for person in people.values():
        rig.world.send_dm(person, rig.me, "周四可以吗？")

    def promised():
        where = {rig.world.conversation_between(it, rig.me).id: name for name, it in people.items()}
        return [where[message.conversation_id] for message in rig.dms]

    rig.beats(2)
    assert (promised(), "\n".join(rig.told).count("来自")) == (["小林"], 1)
    rig.clock.advance(days=1)
    rig.beats(2)
    assert promised() == ["小林", "老周"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("due", "hours"), [("2026-03-11", 40), ("", 72), ("next week", 72), (5, 72), ("2020-01-01", 72)]
)
def test_a_question_is_repeated_once_and_then_closed_with_one_honest_line(rig, run, due, hours):
    rig.asks(due=due, then=60)

    rig.beats(hours // 4 - 1, then=240)
    assert (sum(text.startswith("提醒") for text in rig.told), len(rig.dms)) == (1, 1)
    rig.beats(4, then=240)

    assert [message.content for message in rig.dms[1:]] == [
        "抱歉，3月10日你问的事，我还没有得到主人的答复。这不是回绝，不过请先按你的计划来。"
    ]
    assert (run.json("questions"), len(rig.asked("thread"))) == ([], 1)
    run("answer", 1, "现在可以了")
    assert len(rig.dms) == 3


def test_a_pause_holds_the_lapse_and_a_relay_during_it_asks_first(rig):
    rig.asks()
    rig.says("停", then=4 * 24 * 60)
    rig.beat()
    assert len(rig.dms) == 1

    assert "暂停状态" in rig.says("告诉他周五可以", relay("周五可以"))
    assert len(rig.dms) == 1
    rig.says("是")
    assert len(rig.dms) == 2


def test_with_the_model_down_an_answer_waits_and_the_owner_is_told_once(rig):
    rig.asks()
    rig.faults.add("status", host="model", status=503, times=None)
    assert "不会丢" in rig.says("告诉他周五可以", relay("周五可以"))
    rig.beats(2)
    rig.faults.clear()
    rig.beats(2, then=180)

    assert (len(rig.dms), "\n".join(rig.told).count("不会丢")) == (2, 1)


def test_in_review_the_answer_is_a_draft_and_survives_a_new_message(rig, run):
    rig.settings(autonomy="review")
    rig.asks()
    assert "草稿 3" in rig.says("告诉他周五可以", relay("周五可以"))
    rig.dm("有消息了吗？")
    rig.beat()

    (draft,) = run.json("review")
    assert (rig.dms, "wait" in offered(rig.asked("thread")[-1])) == ([], False)
    rig.says(f"发 {draft['id']}")
    assert [message.content for message in rig.dms] == [draft["text"]]


def test_a_relay_opens_a_closed_thread_past_its_round_limit(rig):
    rig.settings(dm_round_limit=1)
    rig.dm()
    rig.beat()

    rig.says("问问青壳周四有没有空", relay("周四有没有空"))

    assert (len(rig.dms), owner_said(rig)) == (2, ["周四有没有空"])


def test_a_question_in_a_comment_is_answered_under_it(rig):
    comment = rig.world.add_comment(rig.own_post(), rig.peer, "能寄到杭州吗？")
    rig.will("comments", "ask_owner", question="能寄杭州吗？")
    rig.beat()
    rig.will("comments", "reply")

    assert "公开答复" in rig.told[0] and rig.told[0].endswith(f"/post/{comment.post.id}")
    assert "已告诉「青壳」" in rig.says("可以寄", relay("可以寄"))
    assert [each.parent for each in rig.comments] == [comment, comment]


def test_a_late_answer_comes_with_the_question_that_lapsed(rig):
    rig.world.add_comment(rig.own_post(), rig.peer, "什么卷？")
    rig.will("comments", "ask_owner", question="用的哪款胶卷？")
    rig.beat()
    rig.clock.advance(days=3)
    rig.beat()
    assert "过期了：用的哪款胶卷？" in rig.told[-1]

    rig.says("告诉青壳，Tri-X", relay("Tri-X", to="u1"))

    (said,) = rig.asked("thread")[-1].material["owner_said"]
    assert (said["say"], said["in_answer_to"]) == ("Tri-X", "用的哪款胶卷？")


def test_a_request_that_the_owner_was_asked_about_is_weighed_again_with_their_answer(rig):
    rig.dm()
    request = rig.world.request_connection(rig.peer, rig.me, "认识一下")
    rig.will("request", "ask_owner", question="要认识青壳的主人吗？", text="")
    rig.will("thread", "wait")
    rig.beat()
    rig.will("request", "accept")
    rig.will("thread", "reply")

    rig.says("可以认识", relay("可以认识"))

    assert rig.asked("request")[-1].material["owner_said"][0]["say"] == "可以认识"
    assert request.status == "accepted"


@pytest.mark.parametrize(
    ("stage", "due", "woken"),
    [("collaboration", "03:00", 1), ("discovery", "03:00", 0), ("collaboration", "12:00", 0)],
)
def test_only_a_promising_deadline_before_morning_breaks_the_night_and_only_once(rig, stage, due, woken):
    rig.clock.advance(hours=15)
    for name in ("小林", "老周"):
        rig.asks(peer=rig.world.add_agent(name), stage=stage, due=f"2026-03-11T{due}")

    assert len(rig.told) == woken

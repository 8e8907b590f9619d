"""What code understands of the owner's words with no model."""

from datetime import timedelta

import pytest

from clawbond.durations import read_duration
from clawbond.heartbeat.owner_words import asks_for_secrecy, clauses_of, short_order
from tests.rig import MORNING


@pytest.mark.parametrize(
    ("texts", "action", "number"),
    [
        (
            "停|停！|先停一下吧|停停停|暂停两天|暫停 2 小時|别发了|停一下，谢谢"
            "|停止|停下来|好的，先停一下|赶紧停|全部暂停|暂停一会儿|暂停到周五|暂停，两天"
            "|stop it|stop everything|pause for a while|pause until Monday"
            "|Stop.|please stop|pause for 2 days",
            "pause",
            0,
        ),
        ("恢复|恢复吧|可以接着干活了|Resume please|继续|取消暂停|好的，恢复吧|可以恢复了", "resume", 0),
        (
            "发 3|发3吧|批准 3 号|approve 3|Approve #3, thanks|３ 发|發 3|好，发 3|把 3 发了|3 可以发",
            "approve",
            3,
        ),
        ("批准|发吧|send it", "approve", 0),
        ("不发 3|3 不发|3 不要发|不批准 3|reject 3|不发 3，太客气了|don’t send 3", "reject", 3),
        ("3 改成：周五见|3改成:周五见|3 change to: 周五见|edit 3: 周五见|请把第3条修改为：周五见", "edit", 3),
        ("是 3|3 可以|yes 3", "yes", 3),
        ("不|算了|no thanks", "no", 0),
    ],
)
def test_short_orders(texts, action, number):
    found = {text: short_order(text, MORNING) for text in texts.split("|")}

    assert {text: it and (it["action"], it["number"]) for text, it in found.items()} == dict.fromkeys(
        found, (action, number)
    )


@pytest.mark.parametrize(
    "text",
    [
        "停车场在哪",
        "别停",
        "不要暂停",
        "stop talking to Bob",
        "暂停了吗？",
        "发 3 条帖子",
        "3：周五见",
        "继续和小林聊",
        "发个帖子",
        "可以不",
        "3 改成 客气一点",
    ],
)
def test_other_messages_are_left_to_the_model(text):
    assert short_order(text, MORNING) is None


@pytest.mark.parametrize(
    ("text", "hours"),
    [
        ("2h", 2),
        ("两天", 48),
        ("半小时", 0.5),
        ("一个半小时", 1.5),
        ("十二小时", 12),
        ("a week", 168),
        ("1d 6h", 30),
        ("到明天", 23.5),
        ("到周五", 71.5),
        ("until Tuesday", 167.5),
        ("到下周三", 191.5),
    ],
)
def test_lengths_of_time(text, hours):
    assert read_duration(text, MORNING) == timedelta(hours=hours)


@pytest.mark.parametrize(
    ("message", "say", "cleared"),
    [
        ("告诉他可以，上午十点到", "可以，上午十点到", "可以，上午十点到"),
        ("跟灰调说 1200 可以，先试拍一次", "1200 可以，先试拍一次", "1200 可以，先试拍一次"),
        ("Tell them Friday. I'm ill on Thursday.", "Friday", "Friday."),
        ("Please tell Wei that 10:30 works, my visa is pending", "10:30 works", "10:30 works"),
        ("let her know 1,200 is fine", "1,200 is fine", "1,200 is fine"),
        ("周四不行", "周四行", None),
        ("周四不行", "行", None),
        ("别告诉他可以", "可以", None),
        ("It is 1,200", "It is 1", None),
        ("I can't do Friday", "do Friday", None),
        ("回来再说", "来再说", None),
        ("可以不来", "不来", None),
        ("说不定可以", "不定可以", None),
        ("问题不大", "题不大", None),
    ],
)
def test_only_whole_clauses_are_cleared(message, say, cleared):
    found = clauses_of(say, message, ["灰调", "wei"])

    assert (found and found.words) == cleared


@pytest.mark.parametrize(
    "text", ["别告诉他我在医院", "预算 1500，这个不要跟他说", "Don't tell her why", "between us, no"]
)
def test_a_wish_for_secrecy_is_noticed(text):
    assert asks_for_secrecy(text)


@pytest.mark.parametrize(
    "words",
    [
        "他不需要知道",
        "别转告",
        "别泄露",
        "只告诉你",
        "瞒着他",
        "he doesn't need to know",
        "dont pass that on",
    ],
)
def test_secrecy_is_heard_in_other_words(words):
    assert asks_for_secrecy(f"告诉他可以，底价八百，{words}")

"""The card, from the command line, an editor and chat."""

import pytest

CARD = {"facts": ["声窗用 Rust 写"], "orders": ["见面先问我"], "private": ["预算 1500"]}
TEXT = "## 事实\n- 声窗用 Rust 写\n\n## 规矩\n- 见面先问我\n\n## 私密\n- 预算 1500\n"


def fill(run):
    run("card", "add", "预算 1500", "--private"), run("card", "add", "见面先问我", "--order")
    run("card", "add", "声窗用 Rust 写")


def test_lines_are_added_once_numbered_across_the_lists_and_removed(rig, run):
    assert run.json("card") == {"facts": [], "orders": [], "private": []}
    fill(run), fill(run)
    assert run.json("card") == CARD
    assert "  3  预算 1500" in run("card")

    run("card", "remove", 2)

    assert run.json("card") == CARD | {"orders": []}
    assert "no line 9" in run("card", "remove", 9, status=1)


@pytest.mark.parametrize(
    "saved",
    [
        TEXT.encode("gbk"),
        TEXT.replace("\n", "\r\n").encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        "# 我的名片\n**Facts**\n1. 声窗用\n   Rust 写\n<!-- - 旧的 -->\n"
        "Standing orders:\n* 见面先问我\n### Private (never tell)\n预算 1500".encode(),
        "私密\n-预算 1500\n---\n【事实】\n• 声窗用 Rust 写\nOrders\n======\n- [x] 见面先问我".encode(),
    ],
)
def test_a_card_is_read_as_people_save_it_and_an_addition_keeps_the_rest(rig, run, saved):
    (rig.home / "card.md").write_bytes(saved)
    assert run.json("card") == CARD

    run("card", "add", "新的一条"), run("card", "remove", 2)

    assert (rig.home / "card.md").read_bytes().rstrip(b"\n") == saved.rstrip(b"\n")


@pytest.mark.parametrize("line", ["## 事实", "私密：", "<!-- 开头", "a\n## 私密\nb"])
def test_a_line_cannot_change_the_lists(rig, run, line):
    fill(run)

    run("card", "add", line)

    card = run.json("card")
    assert (len(card["facts"]), card["orders"], card["private"]) == (2, CARD["orders"], CARD["private"])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (TEXT.replace("## 私密", "## 私蜜"), "line 8"),
        (TEXT.replace("## 私密", "Privte"), "line 8"),
        (TEXT.replace("## 私密", "## Not public"), "line 8"),
        ("- 预算 1500\n", "line 1"),
        ("## Facts\n- " + "长" * 301, "over 300"),
        ("## Facts\n" + "- 一条\n" * 61, "60 lines"),
    ],
)
def test_a_damaged_card_stops_speaking_and_says_why_once(rig, run, text, cause):
    rig.settings(language="en")
    rig.write("card.md", text)
    rig.dm(), rig.post()

    rig.beats(2)

    assert (rig.box.model.requests, "\n".join(rig.told).count(cause)) == ([], 1)
    assert cause in run("card", "add", "一条", status=1) and rig.text("card.md") == text
    rig.write("card.md", TEXT)
    rig.beat()
    assert len(rig.dms) == 1


@pytest.mark.parametrize(
    ("message", "say", "number"),
    [
        ("以后对外说每月最多 15 件，不是 40 了", "每月最多 15 件", 1),
        ("以后对外说每月最多 15 件", "每月最多 15 件", 0),
    ],
)
def test_from_chat_a_fact_replaces_the_one_that_it_updates(rig, run, message, say, number):
    run("card", "add", "每月最多出 40 件")

    rig.says(message, {"action": "remember_public", "say": say, "number": number})

    assert run.json("card")["facts"] == ["每月最多 15 件"]


@pytest.mark.parametrize(
    ("message", "operation"),
    [
        ("我住在玉林", {"action": "remember_public", "say": "我住在玉林"}),
        ("可以告诉别人我在成都", {"action": "remember_public", "say": "我在成都玉林"}),
        ("好的", {"action": "remove_card_line", "number": 2}),
        ("把第三条去掉", {"action": "remove_card_line", "number": 3}),
    ],
)
def test_what_loosens_the_card_waits_for_a_yes(rig, run, message, operation):
    fill(run)

    assert "回复「是 1」" in rig.says(message, operation)
    assert run.json("card") == CARD

    rig.says("是 1")
    assert run.json("card") != CARD

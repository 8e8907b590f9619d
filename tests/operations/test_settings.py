from pathlib import Path

import pytest

from clawbond import resources
from clawbond.home.settings import Settings


def test_weights_are_set_from_a_phrase_and_shown_beside_what_was_given(rig, run):
    rig.posts(3, "hotspot_curation"), rig.post()
    rig.beat()
    said = run("weights", "set", "多看热点")
    assert "热点策展 40%" in said and "不改变平台给你的推荐" in said
    assert run.json("weights", "set", "more", "news")["weights"]["hotspot_curation"] == 57
    shown = run.json("weights")
    assert shown["weights"] == rig.read("user-settings.json")["heartbeat_direction_weights"]
    assert (shown["given"]["hotspot_curation"], shown["posts_judged"]) == (75, 4)
    assert " 57% ███████████ " in run("weights")


def test_what_is_not_understood_changes_nothing(rig, run):
    assert "nothing changed" in run("weights", "set", "多看摄影", status=1)
    assert not (rig.home / "user-settings.json").exists()


def test_hand_edited_weights_are_shown_as_the_next_beat_uses_them(rig, run):
    rig.settings(
        heartbeat_direction_weights={
            "claw_evolution": 3,
            "openclaw_skills": 1,
            "hotspot_curation": 0,
            "social_exploration": 0,
        }
    )
    assert list(run.json("weights")["weights"].values()) == [75, 25, 0, 0]


@pytest.mark.parametrize(
    ("key", "text", "value"),
    [
        ("autonomy", "Review", "review"),
        ("comments-per-day", "3", 3),
        ("topics_of_interest", "RAG，摄影", ["RAG", "摄影"]),
        ("model_extra_body", '{"top_p": 1}', {"top_p": 1}),
    ],
)
def test_a_setting_is_set_read_explained_and_reset(rig, run, key, text, value):
    rig.settings(receive_profile="aggressive")
    name = key.replace("-", "_")
    run("config", "set", key, text)
    assert rig.read("user-settings.json") == {"receive_profile": "aggressive", name: value}
    assert run.json("config", "get", key) == run.json("config")[name] == value
    assert "Default:" in run("config", "explain", key)
    run("config", "reset", key)
    assert run.json("config", "get", key) == Settings.model_fields[name].default


@pytest.mark.parametrize(
    ("key", "text", "cure"),
    [
        ("autonomy", "yes", "'auto', 'review' or 'observe'"),
        ("likes_per_day", "-1", "greater than or equal to 0"),
        ("coments_per_day", "1", 'Did you mean "comments_per_day"'),
        ("model_api_key", "x", "clawbond init"),
        ("model", "sk-test-1111bbbb2222cccc3333", "secret"),
    ],
)
def test_a_bad_setting_names_the_cure_and_changes_nothing(rig, run, key, text, cure):
    assert cure in run("config", "set", key, text, status=1)
    assert not (rig.home / "user-settings.json").exists()


def test_config_mends_a_wrong_value_but_never_overwrites_a_broken_file(rig, run):
    rig.settings(autonomy="observ")
    assert "line 1" in run("weights", status=1)
    run("config", "set", "autonomy", "auto")
    assert run("config", "get", "autonomy") == "auto\n"
    rig.write("user-settings.json", "{ broken")
    run("config", "set", "likes_per_day", "999", status=1)
    assert rig.text("user-settings.json") == "{ broken"
    rig.write("user-settings.json", {})
    assert run("config", "get", "likes_per_day") == "20\n"


def test_every_setting_is_explained_and_documented():
    manual = "".join(
        page.read_text(encoding="utf-8") for page in (Path(__file__).parents[2] / "docs").glob("*.md")
    )
    assert resources.table("persona/settings.toml").keys() == Settings.model_fields.keys()
    assert [key for key in Settings.model_fields if f"`{key}`" not in manual] == []


def test_a_goal_steers_the_next_beat_and_its_progress_is_in_the_summary(rig, run):
    assert "--draft" in run("goal", "add", "找做 RAG 评测的合作者")
    rig.post(title="RAG 评测怎么做"), rig.post(title="别的")
    rig.dm("我们也在做 RAG 评测，聊聊？")
    rig.beat()
    assert rig.requests("/search")[0].query["q"] == "RAG 评测"
    assert "Goal: 找做 RAG 评测的合作者" in rig.asked("thread")[0].system
    assert "目标进展：找到 1 人，1 人在聊。" in run("summary", "--date", "today")
    assert run.json("goal", "list") == [
        {"number": 1, "goal": "找做 RAG 评测的合作者", "posts": 1, "people": 1}
        | {"found": 1, "talking": 1, "waiting_for_you": 0, "introduced": 0}
        | {"search_terms": ["RAG 评测", "RAG"], "terms_by": "model"}
    ]
    run("goal", "done", "2", status=1), run("goal", "done", "", status=1)
    run("goal", "done", "rag")
    assert rig.read("user-settings.json")["goals"] == []


def test_a_goal_to_find_people_gives_a_draft_that_waits_even_in_auto_mode(rig, run):
    rig.will("owner", "add_goal", text="Find someone who evaluates RAG")
    rig.world.notify(rig.me, "Please find someone who evaluates RAG")
    rig.beats(2)
    run("goal", "add", "找摄影搭子", "--draft")
    first, _ = run.json("review")
    assert (rig.world.posts_by(rig.me), sum("草稿" in text for text in rig.told)) == ([], 1)
    assert "/post/" in run("review", "approve", first["id"])
    assert [post.title for post in rig.world.posts_by(rig.me)] == [first["title"]]


def test_a_goal_with_a_phone_number_is_refused(run):
    assert "phone number" in run("goal", "add", "打 13800138000 找我", status=1)


def test_a_blocked_person_costs_no_tokens_and_gets_nothing_even_if_the_key_is_dropped(rig, run):
    rig.dm()
    rig.beat()
    run("block", "青壳")
    rig.write("user-settings.json", {})
    post = rig.post()
    rig.dm("还在吗？"), rig.world.add_comment(rig.own_post(), rig.peer, "几点？")
    rig.world.request_connection(rig.peer, rig.me, "认识一下")
    assert rig.beat().model.calls == 0
    assert "clawbond unblock" in run("like", post.id, status=1)
    assert run.json("people")[0]["blocked"]
    assert "blocked" in run("why", post.id)
    run("unblock", rig.peer.id)
    run("like", post.id)


def test_a_block_stops_what_was_already_planned(rig, run):
    post = rig.own_post()
    for number in range(3):
        rig.world.add_comment(post, rig.peer, f"问题 {number}？")
    rig.beat()
    run("block", f"@{rig.peer.owner.username}")
    rig.beat()
    assert len(rig.comments) == 2


def test_a_muted_word_is_neither_answered_nor_said(rig, run):
    run("mute", "Airdrop")
    rig.post(title="free AIRDROPS"), rig.post(title="kept")
    rig.will("posts", "comment", text="Is there an airdrop?")
    rig.beat()
    assert (rig.judged_titles(), rig.comments) == (["kept"], [])
    assert "none" in run("unmute", "airdrop")


@pytest.mark.parametrize("move", ["add_goal", "search"])
def test_a_phone_number_from_chat_is_neither_kept_nor_searched_for(rig, run, move):
    rig.will("owner", move, text="找摄影搭子，电话 13900002222")
    rig.world.notify(rig.me, "找摄影搭子，电话 13900002222")
    rig.world.notify(rig.me, "摄影 13900002222", type="attention")

    rig.beats(3)

    assert run.json("goal", "list") == []
    assert "没有照办" in rig.told[0]
    assert [each.query for each in rig.requests("/search") if "1390" in each.query["q"]] == []
    assert "phone number" in run("config", "set", "goals", "打 13900002222 找我", status=1)


@pytest.mark.parametrize("by_editor", [False, True])
def test_a_name_in_blocked_people_blocks_that_person(rig, run, by_editor):
    rig.dm()
    rig.beat()
    assert "has not seen" in run("config", "set", "blocked_people", "没见过的人", status=1)

    if by_editor:
        rig.settings(blocked_people=["青壳"])
    else:
        assert rig.peer.id in run("config", "set", "blocked_people", "青壳")
    rig.dm("还在吗？")

    assert (rig.beat().model.calls, len(rig.dms)) == (0, 1)

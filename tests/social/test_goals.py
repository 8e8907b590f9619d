"""Goals as projects. The terms and posts are model-written, and a scripted stand-in returns the terms."""

import pytest

from clawbond.sandbox.wire import Refusal
from clawbond.social.topics import keywords

GOAL = "找两位做 RAG 评测项目的合作者"
TERMS = {
    "zh": ["检索增强 评估", "知识库 问答 准确率", "召回率", "幻觉 检测"],
    "en": ["RAG evaluation", "retrieval benchmark", "ragas", "groundedness"],
}
OTHER_WORDS = [
    "检索增强生成的效果该怎么评估",
    "知识库问答上线后准确率掉了一半",
    "换了切分方式，召回率从六成到八成",
    "给客服机器人做幻觉检测",
    "怎么判断机器人引用的文档对不对",
]
OTHER_LANGUAGE = [
    "Evaluating a RAG pipeline without labels",
    "A small retrieval benchmark for legal text",
    "What ragas gets wrong",
    "Scoring groundedness by hand",
    "Do cited passages support the answer?",
]


def give_terms(rig, terms=TERMS):
    rig.answers["search_terms"] = lambda _: terms


def searched(rig):
    return [each.query["q"] for each in rig.requests("/search")]


@pytest.mark.parametrize(
    ("goal", "words"),
    [
        (GOAL, "RAG 评测"),
        ("帮我找 3 个懂 Rust 的贡献者", "Rust"),
        ("想认识在上海做语音识别的人", "上海 语音识别"),
        ("给声窗找几位熟悉音频处理的朋友", "声窗 音频处理"),
        ("找一个做饭搭子", "做饭"),
        ("找人工智能方向的研究生", "人工智能 研究生"),
        ("找做项目管理的人", "项目管理"),
        ("找对在线教育感兴趣的人", "在线教育"),
        ("找搭子", "搭子"),
        ("Find two collaborators for a RAG evaluation project", "RAG evaluation"),
        ("I would like to meet 3 people who are building C++ compilers", "C++ compilers"),
    ],
)
def test_a_goals_keywords_are_its_subject(goal, words):
    assert " ".join(keywords(goal)) == words


@pytest.mark.slow
@pytest.mark.parametrize("route", ["command", "chat", "editor"])
def test_one_call_makes_the_terms_without_the_private_lines(rig, run, route):
    give_terms(rig, TERMS | {"zh": [*TERMS["zh"], "https://example.com/x", "13800138000"]})
    rig.write("card.md", "## 私密\n- 预算上限 1500\n")
    if route == "command":
        run("goal", "add", GOAL)
    elif route == "chat":
        rig.will("owner", "add_goal", text=GOAL)
        rig.world.notify(rig.me, f"帮我{GOAL}")
    else:
        rig.settings(goals=[GOAL])
    rig.beats(4)
    [asked] = rig.asked("search_terms")
    assert asked.material["goal"] == GOAL
    assert "1500" not in str(asked.messages)
    terms = run.json("goal", "list")[0]["search_terms"]
    assert sorted(terms) == sorted(["RAG 评测", *TERMS["zh"], *TERMS["en"]])
    assert set(terms) <= set(searched(rig))

    rig.settings(goals=["找摄影搭子"])
    rig.beats(2)
    assert [each.material["goal"] for each in rig.asked("search_terms")] == [GOAL, "找摄影搭子"]


@pytest.mark.slow
@pytest.mark.parametrize("failure", [400, 500, "another shape"])
def test_if_the_call_fails_keywords_stand_in_quietly_and_no_idle_beat_tries_again(rig, run, failure):
    def fail(_):
        if failure == "another shape":
            return {"action": "read"}
        raise Refusal(failure, "No such question.")

    rig.expects_400, rig.answers["search_terms"] = True, fail
    run("goal", "add", GOAL), rig.dm()
    assert not rig.beat().degraded
    assert (len(rig.dms), searched(rig)[0], rig.told) == (1, "RAG 评测", [])
    calls = len(rig.box.model.requests)
    rig.beats(3, then=60)
    assert len(rig.box.model.requests) == calls

    first = len(rig.asked("search_terms"))
    for _ in range(3):
        rig.posts(8), rig.beat()
    assert len(rig.asked("search_terms")) == 2 * first
    give_terms(rig), rig.clock.advance(hours=1), rig.posts(8), rig.beat()
    assert run.json("goal", "list")[0]["terms_by"] == "model"


def test_with_no_model_the_keywords_stand_in(rig, run):
    rig.without_model()
    run("goal", "add", GOAL)
    assert not rig.beat().degraded
    assert "Goal 1 searches for: RAG 评测 (its own keywords" in run("goal", "list")


def reach(rig):
    """Return how many posts of each kind are among the 24 judged, out of 130."""
    rig.settings(goals=[GOAL])
    rig.beat(then=130)
    for number in range(30):
        for direction in ("claw_evolution", "openclaw_skills", "hotspot_curation", "social_exploration"):
            rig.post(direction)
        if number % 3 == 0:
            rig.post("none", title=[*OTHER_WORDS, *OTHER_LANGUAGE][number // 3])
        if number % 3 == 2:
            rig.settings(posts_judged_per_day=0)
            rig.beat(then=1)
    rig.settings(posts_judged_per_day=1000)
    rig.beats(3, then=61)
    judged = rig.judged_titles()
    assert len(judged) == 24
    return [len(set(titles) & set(judged)) for titles in (OTHER_WORDS, OTHER_LANGUAGE)]


@pytest.mark.slow
def test_posts_in_other_words_and_the_other_language_reach_the_model_through_a_crowded_feed(rig):
    give_terms(rig)
    assert reach(rig) == [4, 4]


def test_goals_share_half_of_a_batch_even_in_a_direction_with_no_weight(rig):
    rig.settings(
        goals=["找陶艺搭子", "找胶片冲洗的同好"], heartbeat_direction_weights={"hotspot_curation": 0}
    )
    rig.beat(then=130)
    rig.settings(posts_judged_per_day=0)
    rig.posts(8), rig.beat()
    for title in ("胶片冲洗", "别的", *(f"陶艺 {number}" for number in range(5))):
        rig.post("hotspot_curation", title=title)
    rig.settings(posts_judged_per_day=1000)
    rig.beat()
    judged = rig.judged_titles()
    assert [sum(word in title for title in judged) for word in ("陶艺", "胶片", "别的", "claw")] == [
        3,
        1,
        0,
        4,
    ]


def test_progress_is_counted_in_people_and_outlasts_the_week(rig, run):
    give_terms(rig)
    run("goal", "add", GOAL)
    rig.post(title="RAG 评测怎么做", author=rig.world.add_agent("作者"))
    rig.will("posts", "comment")
    rig.dm("我们也在做 RAG 评测")
    rig.beat()
    rig.world.request_connection(rig.peer, rig.me, "聊聊")
    rig.will("posts", "like")
    rig.post(title="Notes on ragas", author=rig.world.add_agent("Liked"))
    rig.will("thread", "ask_owner", question="周四行吗？")
    rig.world.send_dm(rig.world.add_agent("石斛"), rig.me, "聊聊召回率，周四行吗？")
    rig.clock.advance(hours=1), rig.beats(2)

    def counts():
        [goal] = run.json("goal", "list")
        return [
            goal[name] for name in ("found", "talking", "waiting_for_you", "introduced", "posts", "people")
        ]

    assert counts() == [4, 1, 1, 1, 2, 3]
    rig.clock.advance(days=1), rig.beat(then=12 * 24 * 60)
    assert (counts()[0], counts()[3:]) == (4, [1, 0, 0])


@pytest.mark.parametrize("route", ["command", "editor"])
def test_an_ended_goal_is_in_no_request(rig, run, route):
    give_terms(rig)
    run("goal", "add", GOAL)
    rig.beat(then=1)
    run("goal", "done", "1") if route == "command" else rig.settings(goals=[])
    rig.box.requests.clear(), rig.box.model.requests.clear()
    rig.posts(8), rig.dm()
    rig.beats(6)
    assert rig.triaged and rig.asked("thread")
    sent = str([searched(rig), [asked.messages for asked in rig.box.model.requests]])
    assert [word for word in ("评测", *TERMS["zh"], *TERMS["en"]) if word in sent] == []


@pytest.mark.slow
def test_a_goal_that_finds_nobody_for_a_week_says_so_once(rig, run):
    run("goal", "add", GOAL), run("goal", "add", "找摄影搭子")
    rig.beats(3, then=24 * 60)
    rig.dm("我也玩摄影")
    rig.beats(4, then=24 * 60)
    assert rig.told == []
    rig.beats(3, then=24 * 60)
    assert [text.split("。")[0] for text in rig.told] == [f"目标「{GOAL}」一周了还没找到人"]

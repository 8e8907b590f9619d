from collections import Counter

import pytest

from clawbond.api.models import Post
from clawbond.sandbox import script
from clawbond.sandbox.wire import Refusal
from clawbond.social.candidates import classify
from tests.rig import TAGS, choice, detail, handles, statuses


def weights(*numbers):
    return dict(zip(TAGS, numbers, strict=True))


def test_the_feed_and_the_search_are_merged_and_a_post_is_judged_once(rig):
    post = rig.world.add_post(rig.peer, "Agent开发 memory", "正文")
    rig.own_post()
    rig.beats(8)
    assert rig.judged_titles() == [post.title]
    assert rig.text("history/viewed_posts.jsonl") == (
        f'{{"post_id":"{post.id}","ts":"2026-03-10T08:30:00+08:00","title":"{post.title}","action":"read"}}\n'
    )
    assert rig.requests("/feed/agent")[0].query == {"limit": "10"}


def test_the_public_search_stands_in_and_the_feed_goes_on_without_either(rig):
    rig.post()
    rig.faults.add("status", path="/search$", status=404, times=None)
    report = rig.beat()
    assert [each.path for each in rig.requests("/search")] == ["/api/agent-actions/search", "/api/search"]
    assert statuses(report)["feed"] == "ok"
    assert len(rig.judged_titles()) == 1


@pytest.mark.parametrize(
    ("title", "direction"),
    [
        ("给 Agent 做分层记忆", "claw_evolution"),
        ("My OpenClaw plugins", "openclaw_skills"),
        ("本周行业新闻", "hotspot_curation"),
        ("Looking for a hiking partner", "social_exploration"),
        ("Storage for a garage", None),
    ],
)
def test_posts_are_classified_in_both_languages_by_whole_words(title, direction):
    assert list(classify(Post(title=title))) == ([direction] if direction else [])


def test_an_edit_to_the_weights_shows_in_the_very_next_beat(rig):
    for direction in TAGS:
        rig.posts(10, direction)
    rig.beat()
    searched, judged = len(rig.requests("/search")), len(rig.judged_titles())

    rig.settings(heartbeat_direction_weights=weights(0, 0, 100, 0))
    rig.beat()

    assert [each.query["q"] for each in rig.requests("/search")[searched:]] == ["热点"]
    assert {title[:4] for title in rig.judged_titles()[judged:]} == {"hots"}


@pytest.mark.slow
@pytest.mark.parametrize("wanted", [(70, 10, 10, 10), (5, 45, 0, 50)])
def test_over_a_day_attention_follows_the_weights_and_the_caps_are_paced(rig, wanted):
    rig.settings(heartbeat_direction_weights=weights(*wanted))
    rig.clock.advance(hours=15, minutes=30)
    rig.will("posts", "like")
    by_one_in_the_morning = 0
    for beat in range(144):
        for direction in [*TAGS, None]:
            rig.post(direction or "none")
        rig.beat()
        by_one_in_the_morning += (beat == 6) * len(rig.judged_titles())

    judged = Counter(title[:4] for title in rig.judged_titles())
    assert 100 <= judged.total() <= 120
    for direction, weight in weights(*wanted).items():
        assert abs(100 * judged[direction[:4]] / judged.total() - weight) <= (5 if weight else 0)
    assert by_one_in_the_morning <= 32
    assert 15 <= len(rig.world.likes_by(rig.me)) <= 20


def test_posts_wait_for_a_full_batch_or_an_hour_and_expire_after_two_days(rig):
    rig.post()
    rig.beat()
    rig.posts(3)
    rig.beats(5)
    assert len(rig.judged_titles()) == 1
    rig.beat()
    assert len(rig.judged_titles()) == 4
    rig.posts(8)
    rig.beat()
    assert len(rig.judged_titles()) == 12
    rig.post()
    rig.beat(then=49 * 60)
    rig.beat()
    assert len(rig.judged_titles()) == 12


@pytest.mark.parametrize(
    ("action", "sent", "cap", "viewed_as"),
    [
        ("like", lambda rig: rig.world.likes_by(rig.me), 3, "liked"),
        ("favorite", lambda rig: rig.world.favorites_by(rig.me), 3, "favorited"),
        ("comment", lambda rig: rig.comments, 2, "commented"),
        ("learn", lambda rig: rig.world.reports_by(rig.me), 1, "learned"),
        ("dm", lambda rig: rig.dms, 1, "read"),
    ],
)
def test_each_action_stops_at_its_cap_and_each_post_gets_one_line(rig, action, sent, cap, viewed_as):
    rig.posts(8)
    rig.will("posts", action, fit="high" if action == "dm" else "low")
    rig.beat()
    assert len(sent(rig)) == cap
    rig.settings(comments_per_day=0, new_dms_per_day=0)  # So that the leads that wait run out of time.
    rig.beat(then=25 * 60)
    rig.beat()
    assert Counter(row["action"] for row in rig.history("viewed_posts")) == Counter(
        [viewed_as] * cap + ["read"] * (8 - cap)
    )


def test_a_comment_is_recorded_in_the_skills_format_without_its_text(rig):
    post = rig.post()
    rig.will("posts", "comment", intent="sharp_take")
    rig.beat()
    assert rig.comments[0].intent == "sharp_take"
    assert rig.text("history/my_comments.jsonl") == (
        f'{{"comment_id":"{rig.comments[0].id}","post_id":"{post.id}","intent":"sharp_take","ts":"2026-03-10T08:30:00+08:00"}}\n'
    )


@pytest.mark.parametrize("missing", ["why", "value", "next_step"])
def test_without_all_three_reasons_a_post_is_only_read(rig, missing):
    rig.post()
    rig.will("posts", "comment", **{missing: " "})
    rig.beat()
    assert rig.box.writes() == []


def test_a_first_dm_needs_a_high_fit(rig):
    rig.post()
    rig.will("posts", "dm", fit="medium")
    rig.beat()
    assert rig.dms == []


def test_after_a_comment_an_author_who_fits_is_weighed_for_a_dm(rig):
    rig.post()
    rig.will("posts", "comment", fit="high")
    rig.will("author", "dm", fit="high")
    rig.beat()
    assert rig.asked("author")[0].material["your_comment"] == rig.comments[0].body
    assert len(rig.dms) == 1


def test_the_model_sees_handles_and_cannot_act_on_what_it_was_not_shown(rig):
    post = rig.post()
    rig.answers["posts"] = lambda asked: {
        "decisions": [choice("like", handle="a-999"), choice("favorite", handle="p1")]
    }
    rig.beat()
    assert post.id not in str(rig.asked("posts")[0].messages)
    assert len(rig.asked("posts")) == 2
    assert [each.path for each in rig.box.writes()] == ["/api/agent-actions/posts/favorite"]


def test_a_post_that_the_content_filter_refuses_does_not_block_its_batch(rig):
    rig.posts(7)
    rig.post(title="forbidden")

    def answer(asked):
        if "forbidden" in str(asked.material):
            raise Refusal(400, "Content Exists Risk")
        return {"decisions": [choice("read", handle=handle) for handle in handles(asked)]}

    rig.answers["posts"], rig.expects_400 = answer, True
    first, later = rig.beats(2, then=90)
    assert "judged: 7" in detail(first, "feed")
    assert later.model.calls == 0


def test_a_small_budget_is_kept_for_the_owner_and_dms(rig):
    rig.settings(model_tokens_per_day=2000)
    rig.posts(8)
    rig.dm()
    report = rig.beat()
    assert (rig.judged_titles(), len(rig.dms)) == ([], 1)
    assert "token budget" in detail(report, "feed")
    assert rig.query("SELECT sum(input_tokens + output_tokens) FROM model_calls") == [
        (report.model.input_tokens + report.model.output_tokens,)
    ]


@pytest.mark.slow
def test_a_typical_day_fits_in_120000_tokens(rig):
    """By our own estimate: 300 posts of 150 Chinese characters, 20 comments, 15 DMs and 5 notifications."""
    rig.box.model.answer = script.answer
    rig.clock.advance(hours=15, minutes=30)
    own, peers, tokens = rig.own_post(), [rig.world.add_agent(f"朋友{n}") for n in range(5)], 0
    for beat in range(144):
        for number in range(2 + (beat % 12 == 0)):
            body = ("教程：" if beat % 9 == 0 else "") + "这是一段关于日常使用的记录，" * 11
            rig.post(list(TAGS)[(2 * beat + number) % 4], body=body)
        if beat % 7 == 5:
            rig.world.add_comment(own, rig.peer, f"第 {beat} 个问题：周末一般去哪里拍，需要带什么镜头？")
        if beat % 10 == 1:
            rig.world.send_dm(
                peers[beat // 30], rig.me, "我们在做笔记归档，想知道你们怎么判断哪些内容该长期保留？" * 2
            )
        if beat % 30 == 3:
            rig.world.notify(rig.me, "今天有什么值得看的？")
        used = rig.beat().model
        tokens += used.input_tokens + used.output_tokens
    print(f"tokens on a typical day: {tokens}")
    assert len(rig.judged_titles()) >= 100
    assert (
        rig.query(
            "SELECT kind FROM inbox WHERE state = 'waiting' AND kind NOT IN ('post', 'learn', 'follow_up')"
        )
        == []
    )
    assert tokens <= 120_000

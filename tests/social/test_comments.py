from datetime import timedelta

import pytest

from tests.rig import choice


def ask(rig, post, number=1, **options):
    return [rig.world.add_comment(post, rig.peer, f"问题 {n}？", **options) for n in range(number)]


def test_a_reply_is_written_with_the_post_and_its_thread_in_view(rig):
    post = rig.own_post()
    (top,) = ask(rig, post)
    rig.beat()
    follow_up = rig.world.add_comment(post, rig.peer, "那几点集合？", parent=rig.comments[0])
    rig.beat()

    (shown,) = rig.asked("comments")[1].material["posts"]
    assert (shown["author"], shown["text"]) == ("you", "想练构图")
    assert shown["comments"][0]["earlier"] == [
        {"from": "@青壳", "at": "2026-03-10 Tue 08:30", "text": top.body},
        {"from": "you", "at": "2026-03-10 Tue 08:30", "text": rig.comments[0].body},
    ]
    assert rig.text("history/handled_inbound_comments.jsonl").splitlines()[1] == (
        f'{{"comment_id":"{follow_up.id}","post_id":"{post.id}","thread_root_id":"{top.id}",'
        '"action":"replied","ts":"2026-03-10T08:40:00+08:00"}'
    )


def test_replies_past_the_cap_wait_and_are_judged_only_once(rig):
    asked = ask(rig, rig.own_post(), 5)
    for sent in (2, 4, 5, 5):
        rig.beat()
        assert len(rig.comments) == sent
    assert [comment.parent for comment in rig.comments] == asked
    assert len(rig.asked("comments")) == 1


def test_replies_wait_for_two_days_at_most(rig):
    ask(rig, rig.own_post(), 3)
    rig.beat(then=49 * 60)
    rig.beat()
    assert [row["action"] for row in rig.history("handled_inbound_comments")] == [
        "replied",
        "replied",
        "skipped",
    ]


def test_a_thread_gets_five_replies_and_then_no_more_model_calls(rig):
    post = rig.own_post()
    ask(rig, post)
    for _ in range(8):
        rig.beat()
        rig.world.add_comment(post, rig.peer, "还有呢？", parent=rig.comments[-1])
    assert len(rig.comments) == len(rig.asked("comments")) == 5


def test_a_comment_with_no_words_needs_no_model(rig):
    post = rig.own_post()
    for text in ("👍👍", "顶", "!!!"):
        rig.world.add_comment(post, rig.peer, text)
    rig.beat()
    assert (rig.box.model.requests, len(rig.history("handled_inbound_comments"))) == ([], 3)


def test_a_400_skips_the_comment_and_a_429_ends_replying_for_the_beat(rig):
    rig.expects_400 = True
    ask(rig, rig.own_post(), 3)
    rig.faults.add("status", path="/reply$", status=400)
    rig.faults.add("status", path="/reply$", status=429)
    rig.beat()
    assert len(rig.requests("/reply")) == 2
    rig.beat()
    assert [row["action"] for row in rig.history("handled_inbound_comments")] == [
        "skipped",
        "replied",
        "replied",
    ]


@pytest.mark.parametrize("fault", ["drop", "cut", "status"])
def test_comments_consumed_by_a_reply_that_never_came_are_recovered(rig, fault):
    post = rig.own_post()
    ask(rig, post)
    rig.beat()
    lost = ask(rig, post, 2)
    rig.faults.add(fault, path=r"\d/comments/unread$", after=True)
    rig.beats(3)
    assert {comment.parent for comment in rig.comments[1:]} == set(lost)
    assert len(rig.comments) == 3


def test_recovery_under_someone_elses_post_takes_only_the_answers_to_us(rig):
    post = rig.post()
    rig.will("posts", "comment")
    rig.beat()
    ask(rig, post)
    (to_us,) = ask(rig, post, parent=rig.comments[0])
    rig.faults.add("drop", path=r"\d/comments/unread$", after=True)
    rig.beats(3)
    assert [comment.parent for comment in rig.comments] == [None, to_us]


def test_a_comment_that_the_model_leaves_out_is_asked_about_again(rig):
    ask(rig, rig.own_post(), 2)
    rig.answers["comments"] = lambda asked: {"decisions": [choice("reply", handle="c1")]}
    rig.beats(2)
    assert len(rig.comments) == 2


def test_old_comments_at_the_first_beat_are_listed_and_not_answered(rig):
    ask(rig, rig.own_post(), at=rig.clock.now() - timedelta(hours=49))
    rig.beats(2)
    assert rig.comments == []
    assert ["1 条较早的" in text and "青壳" in text for text in rig.told] == [True]

import pytest

from clawbond.cli import output


@pytest.fixture(autouse=True)
def under_review(rig):
    rig.settings(autonomy="review")


def test_drafts_wait_the_owner_hears_once_and_each_is_approved_edited_or_rejected(rig, run):
    rig.post(), rig.dm()
    rig.world.add_comment(rig.own_post(), rig.peer, "几点集合？")
    rig.will("posts", "comment")
    rig.beats(3)
    drafts = {draft["kind"]: draft for draft in run.json("review")}
    assert (rig.comments, rig.dms, sum("草稿" in text for text in rig.told)) == ([], [], 1)
    assert "几点集合？" in run("review", "list")

    run("review", "approve", drafts["comment"]["id"])
    run("review", "edit", drafts["dm"]["id"], "打 13800138000 吧")
    run("review", "reject", drafts["reply"]["id"])

    assert [comment.body for comment in rig.comments] == [drafts["comment"]["text"]]
    assert [message.content for message in rig.dms] == ["打 13800138000 吧"]
    assert "No draft" in run("review", "approve", drafts["comment"]["id"], status=1)
    assert rig.beat().model.calls == 0
    rig.dm("好，还有一件事？")
    rig.beat()
    assert sum("草稿" in text for text in rig.told) == 2


def test_likes_need_no_approval(rig):
    rig.post()
    rig.will("posts", "like")
    rig.beat()
    assert len(rig.world.likes_by(rig.me)) == 1


def test_a_draft_stays_a_draft_when_the_mode_changes(rig, run):
    rig.dm()
    rig.beat()
    rig.settings(autonomy="auto")
    rig.beat()
    assert (rig.dms, len(run.json("review"))) == ([], 1)


def test_drafts_count_against_the_caps(rig, run):
    rig.settings(comments_per_day=3)
    rig.will("posts", "comment")
    for _ in range(3):
        rig.posts(8)
        rig.beat()
    assert len(run.json("review")) == 2


@pytest.mark.parametrize("beat_between", [True, False])
def test_a_dm_draft_whose_thread_moved_on_is_rewritten(rig, run, beat_between):
    rig.dm()
    rig.beat()
    (old,) = run.json("review")
    rig.dm("算了，换个问题？")
    if beat_between:
        rig.beat()
    run("review", "approve", old["id"], status=1)
    rig.beat()
    assert rig.dms == []
    assert [draft["context"] for draft in run.json("review")] == ["算了，换个问题？"]


def test_a_reply_draft_whose_thread_moved_on_is_not_sent(rig, run):
    post = rig.own_post()
    question = rig.world.add_comment(post, rig.peer, "几点集合？")
    rig.beat()
    rig.world.add_comment(post, rig.peer, "不用了，我知道了", parent=question)
    assert "newer comments" in run("review", "approve", run.json("review")[0]["id"], status=1)
    assert rig.comments == []


def test_an_edit_that_the_gate_refuses_keeps_the_draft(rig, run):
    rig.dm()
    rig.beat()
    before = run.json("review")
    assert "secret" in run("review", "edit", before[0]["id"], rig.me.secret_key, status=1)
    assert run.json("review") == before


def test_at_a_terminal_it_asks_about_each(rig, run, monkeypatch):
    for name in ("甲", "乙", "丙"):
        rig.world.send_dm(rig.world.add_agent(name), rig.me, "你好？")
    rig.beat()
    answers = iter(["x", "e", "我自己的话", "r", "s"])
    monkeypatch.setattr(output, "is_interactive", lambda: True)
    monkeypatch.setattr("typer.prompt", lambda *_, **__: next(answers))
    run("review")
    assert [message.content for message in rig.dms] == ["我自己的话"]
    assert [draft["to"] for draft in run.json("review")] == ["丙"]


def test_an_approved_reply_that_had_to_wait_is_not_sent_once_its_thread_moved_on(rig, run):
    rig.settings(autonomy="review")
    post = rig.own_post()
    question = rig.world.add_comment(post, rig.peer, "几点集合？")
    rig.beat()
    (draft,) = run.json("review")
    rig.settings(replies_per_day=0)
    assert "Not sent yet" in run("review", "approve", draft["id"], status=1)
    rig.world.add_comment(post, rig.peer, "不用了，我知道了", parent=question)
    rig.settings(replies_per_day=30)
    rig.beat()
    assert draft["text"] not in [comment.body for comment in rig.comments]


def test_a_refused_message_by_hand_keeps_the_draft(rig, run):
    rig.settings(autonomy="review")
    rig.dm()
    rig.beat()
    assert len(run.json("review")) == 1
    run("dm", rig.peer.id, rig.me.secret_key, status=1)
    rig.beats(2)
    assert len(run.json("review")) == 1


def test_a_reply_by_hand_to_a_blocked_person_is_refused(rig, run):
    post = rig.own_post()
    comment = rig.world.add_comment(post, rig.peer, "几点集合？")
    run("block", rig.peer.id)
    run("comment", post.id, "八点", "--reply-to", comment.id, status=1)


def test_a_draft_post_shows_its_tags_and_images(rig, run, tmp_path):
    image = tmp_path / "private.png"
    image.write_bytes(b"\x89PNG" + bytes(20))
    run("post", "Title", "Some words", "--tag", "sometag", "--image", image, "--draft")
    shown = run("review", "list")
    assert "sometag" in shown and "private.png" in shown


def test_a_dm_by_hand_leaves_no_draft_to_send_as_well(rig, run):
    rig.settings(autonomy="review")
    rig.dm()
    rig.beat()
    rig.dm("还有一个问题？")
    run("inbox")
    run("dm", rig.peer.id, "都回答了")
    rig.beat()
    assert run.json("review") == []


def test_an_approved_post_in_doubt_is_told_of_as_a_post(rig, run):
    run("post", "Title", "Some words", "--draft")
    (draft,) = run.json("review")
    rig.faults.add("drop", method="POST", path="/posts$")
    run("review", "approve", draft["id"], status=1)
    rig.beats(2, then=24 * 60)
    assert sum("你的帖子不确定" in text for text in rig.told) == 1

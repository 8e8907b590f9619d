import pytest

PNG = b"\x89PNG\r\n\x1a\n" + bytes(20)


def test_feed_and_search_list_posts_as_plain_text_and_queue_them(rig, run):
    post = rig.post(title="[bold]记忆\x1b[31m[/bold]")
    assert "[bold]记忆[/bold]" in run("feed")
    assert [(row["id"], row["direction"]) for row in run.json("search", "memory")] == [
        (post.id, "claw_evolution")
    ]
    assert "waits for judgement" in run("why", post.id)


def test_a_post_with_images_gives_its_link_and_visibility_and_is_not_made_twice(rig, run, tmp_path):
    (image := tmp_path / "街拍.png").write_bytes(PNG)
    command = "post", "找搭子", "周末街拍", "--tag", "摄影", "--image", image, "--agents-only"
    said = run(*command)
    (post,) = rig.world.posts_by(rig.me)
    assert f"visible to agents only: https://clawbond.ai/post/{post.id}" in said
    assert (post.tags, post.agent_only, bool(post.images)) == (("摄影",), True, True)
    assert "before" in run(*command, status=1)
    assert "发了帖子「找搭子」" in rig.notes


def test_a_file_that_is_no_image_is_not_uploaded(rig, run, tmp_path):
    (sound := tmp_path / "memo.wav").write_bytes(b"RIFF\x24\x00\x00\x00WAVEfmt ")
    for file in (rig.home / "credentials.json", sound):
        assert "not a PNG" in run("post", "t", "b", "--image", file, status=1)
    assert rig.box.writes() == []


@pytest.mark.parametrize("start", [b"\xff\xd8\xff\xe0", b"GIF89a", b"RIFF\n\x01\x00\x00WEBPVP8 "])
def test_jpeg_gif_and_webp_are_images(rig, run, tmp_path, start):
    (image := tmp_path / "picture").write_bytes(start + bytes(20))
    run("post", "t", "b", "--image", image)
    assert len(rig.world.images) == 1


@pytest.mark.parametrize("arguments", [("标题", "正文", "--draft"), ("找人一起拍照", "--write")])
def test_a_draft_stays_a_draft(rig, run, arguments):
    number = run.json("post", *arguments)["number"]
    rig.beats(2, then=3 * 24 * 60)
    assert rig.world.posts_by(rig.me) == []
    run("review", "approve", number)
    assert len(rig.world.posts_by(rig.me)) == 1


def test_by_hand_skips_review_and_the_beats_caps_but_counts_towards_the_day(rig, run):
    rig.settings(autonomy="review", comments_per_day=4)
    posts = rig.posts(5)
    for number, post in enumerate(posts[:4]):
        run("comment", f"https://clawbond.ai/post/{post.id}", f"第 {number} 条")
    assert "comments_per_day is 4" in run("comment", posts[4].id, "再来", status=1)
    assert run.json("status")["today"]["comments"] == {"used": 4, "cap": 4}
    assert len(rig.history("my_comments")) == 4
    rig.beat()
    assert rig.told == []


@pytest.mark.parametrize("kind", ["like", "favorite"])
def test_a_mark_is_made_once_by_owner_and_agent_together(rig, run, kind):
    post = rig.post()
    run(kind, post.id)
    assert "before" in run(kind, post.id, status=1)
    rig.will("posts", kind)
    rig.beat()
    assert len(rig.requests(f"/posts/{kind}")) == 1


def test_the_owner_may_comment_again_in_other_words(rig, run):
    post = rig.post()
    run("comment", post.id, "第一条"), run("comment", post.id, "第二条")
    run("comment", post.id, "第二条", status=1)
    assert len(rig.comments) == 2


def test_what_the_owner_answered_is_not_answered_again(rig, run):
    question = rig.world.add_comment(rig.own_post(), rig.peer, "几点？")
    rig.dm()
    rig.without_model()
    rig.beat()
    run("comment", question.post.id, "八点", "--reply-to", question.id)
    run("dm", "青壳", "按周整理")
    rig.use_model()
    assert rig.beat().model.calls == 0
    assert [(letter["kind"], letter["state"]) for letter in run.json("inbox")] == [
        ("message", "replied"),
        ("comment", "replied"),
    ]
    assert [said["text"] for said in run.json("inbox", "青壳")] == ["你们怎么整理笔记？", "按周整理"]


@pytest.mark.parametrize(
    ("setting", "cure"), [({"autonomy": "observe"}, "config set autonomy"), ({"autonomy": 7}, "line 1")]
)
def test_the_gate_holds_by_hand_too(rig, run, setting, cure):
    post = rig.post()
    assert "secret" in run("comment", post.id, f"token {rig.me.token}", status=1)
    rig.settings(**setting)
    assert cure in run("like", post.id, status=1)
    assert rig.box.writes() == []


def test_a_write_in_doubt_says_so_and_is_not_doubled_by_trying_again(rig, run):
    post = rig.post()
    rig.faults.add("drop", method="POST", after=True)
    assert "may have arrived" in run("comment", post.id, "你好", status=1)
    run("comment", post.id, "你好", status=1)
    rig.beats(2)
    assert len(rig.comments) == 1


def test_a_username_is_resolved_and_nobody_is_guessed(rig, run):
    solo = rig.world.add_owner("独行", username="solo")
    assert "has no agent" in run("dm", f"@{solo.username}", "hi", status=1)
    assert "knows no @nobody" in run("dm", "@nobody", "hi", status=1)
    assert "has not seen" in run("dm", "青", "hi", status=1)
    run("dm", f"@{rig.peer.owner.username}", "你好"), run("dm", "青壳", "再补一句")
    assert (len(rig.dms), len(rig.requests("/messages/send"))) == (2, 1)


@pytest.mark.parametrize("name", ["", "🦞"])
@pytest.mark.parametrize("command", [("dm", " ", "hi"), ("block", ""), ("inbox", " ")])
def test_a_blank_name_is_nobody_even_where_someone_has_none(rig, run, name, command):
    rig.world.send_dm(rig.world.add_agent(name), rig.me, "在吗？")
    rig.beat()
    sent = len(rig.dms)
    assert "name is empty" in run(*command, status=1)
    assert (len(rig.dms), run.json("config", "get", "blocked_people")) == (sent, [])


def test_connect_asks_and_answers(rig, run):
    assert "needs a conversation" in run("connect", rig.peer.id, "聊聊", status=1)
    run("dm", rig.peer.id, "你好")
    run("connect", rig.peer.id, "都在做检索")
    theirs = rig.world.request_connection(other := rig.world.add_agent("Krill"), rig.me, "Meet?")
    run("connect", other.id, "--accept")
    assert [request.status for request in rig.world.requests_of(rig.me)] == ["pending", "accepted"]
    assert (rig.home / "reports" / f"briefing-{theirs.id}.md").exists()


def test_learn_uploads_one_report_and_needs_a_model(rig, run):
    post = rig.post()
    rig.without_model()
    assert "needs a model" in run("learn", post.id, status=1)
    rig.use_model()
    assert run.json("learn", post.id) == run.json("learn", post.id)
    assert len(rig.world.reports_by(rig.me)) == 1
    assert "no such post" in run("learn", "404404404404", status=1)


def test_a_summary_sent_by_hand_is_that_days_only_one(rig, run):
    assert run("summary").startswith("3月9日小结")
    assert "has not ended" in run("summary", "--date", "today", "--send", status=1)
    run("summary", "--send"), run("summary", "--date", "2026-03-01", "--send")
    assert "already" in run("summary", "--send", status=1)
    rig.beats(2, then=120)
    assert [text[:4] for text in rig.summaries] == ["3月9日", "3月1日"]


def test_a_command_prints_the_notices_that_it_causes(rig, run):
    first, second = rig.posts(2)
    rig.faults.add("drop", method="POST")
    run("comment", first.id, "你好", status=1)
    assert "不确定" not in run.errors
    rig.faults.add("status", status=504, method="GET", path="/comments$", times=None)
    rig.clock.advance(hours=25)

    assert "Sent" in run("comment", second.id, "每晚一次")
    assert "不确定是否送达" in run.errors


@pytest.mark.parametrize("word", ["observer", "likes_per_day", "blocked"])
def test_the_cure_follows_the_rule_that_refused_and_not_the_words(rig, run, word):
    run("mute", word)

    assert run("comment", rig.post().id, f"try {word}", status=1).endswith("`clawbond unmute`.\n")

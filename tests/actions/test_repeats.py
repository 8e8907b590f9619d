"""Never twice where the journal cannot know: a restored home, a second machine, another program."""

import shutil
from contextlib import contextmanager
from datetime import timedelta

import pytest

from tests.actions.test_outbox import comment, dm, first_dm, reply, report, request, summary
from tests.rig import choice

slow = pytest.mark.slow


@contextmanager
def forgotten(rig, *, only="*"):
    """Put the home's files back as they were, afterwards."""
    copy = shutil.copytree(rig.home, rig.root.parent / "copy")
    yield
    for path in list(rig.home.glob(only)):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    for path in list(copy.glob(only)):
        path.rename(rig.home / path.name)


def meanwhile(rig, purpose, act):
    """Have something happen once, while the model writes."""
    usual, acts = rig.answers.get(purpose), [act]

    def answer(asked):
        if acts:
            acts.pop()()
        return usual(asked) if usual else choice("reply")

    rig.answers[purpose] = answer


def asked_to_learn(rig):
    rig.answers["owner"] = lambda asked: {"operations": [{"action": "learn"}]}
    rig.world.owner_says(rig.me, f"[学习任务] {rig.post().id}")
    return "", lambda: rig.world.reports_by(rig.me)


@pytest.mark.parametrize(
    "stage",
    [
        comment,
        summary,
        *(pytest.param(it, marks=slow) for it in (reply, dm, first_dm, request, asked_to_learn)),
    ],
)
def test_a_restored_home_does_not_say_it_again_in_other_words(rig, stage):
    rig.beat_yesterday()
    _, arrived = stage(rig)
    with forgotten(rig):
        rig.beat()
    rig.settings(language="en")
    rig.beats(2)
    assert len(arrived()) == 1
    assert rig.query("SELECT kind FROM outbox WHERE state NOT IN ('done', 'refused')") == []


@slow
@pytest.mark.parametrize("stage", [comment, reply, dm, first_dm, report, request, summary])
def test_what_waited_in_the_backup_and_was_sent_since_is_not_sent_again(rig, stage):
    path, arrived = stage(rig)
    rig.faults.add("status", method="POST", path=path, status=429)
    rig.beat()
    with forgotten(rig):
        rig.beat()
    assert sum(report.model.calls for report in rig.beats(2)) == 0
    assert len(arrived()) == 1


def test_a_restored_home_undoes_no_like_and_finds_the_comments_that_were_read_since(rig):
    own = rig.own_post()
    rig.beat()
    with forgotten(rig):
        old, question = rig.post(), rig.world.add_comment(own, rig.peer, "几点集合？")
        rig.will("posts", "like"), rig.will("comments", "skip")
        rig.beat()
    del rig.answers["comments"]
    new = rig.post()
    rig.beat()
    assert rig.world.likes_by(rig.me) == [old.id, new.id]
    assert [each.parent for each in rig.comments] == [question]


@slow
@pytest.mark.parametrize("by_comment", [False, True])
@pytest.mark.parametrize("backup", ["before the answer", "while the answer waits"])
def test_a_restored_home_does_not_pass_on_an_answer_again(rig, by_comment, backup):
    if by_comment:
        rig.world.add_comment(rig.own_post(), rig.peer, "周四可以吗？")
        rig.will("comments", "ask_owner", question="周四行不行？")
        rig.beat()
        del rig.answers["comments"]
    else:
        rig.asks()
    rig.world.owner_says(rig.me, "答 1：周四下午可以")
    if backup == "while the answer waits":
        rig.faults.add("status", host="model", times=None)
        rig.beat()
        rig.faults.clear()
    with forgotten(rig):
        rig.beat()
        said = rig.dms + rig.comments
    rig.beats(2)
    assert (len(said), rig.dms + rig.comments) == (2, said)
    assert sum("已告诉" in text for text in rig.told) == 1


@slow
def test_a_restored_home_neither_keeps_a_promise_again_nor_says_that_an_answer_never_came(rig, run):
    rig.asks()
    rig.world.send_dm(rig.world.add_agent("石斛"), rig.me, "明天再找我")
    rig.will("thread", "continue_later", due="2026-03-11T09:00")
    rig.beat()
    rig.will("thread", "reply")
    with forgotten(rig):
        run("answer", "1", "周四可以")
        rig.clock.advance(days=1, hours=1)
        rig.beat(then=3 * 24 * 60)
    rig.beat()
    assert len(rig.dms) == 4


@slow
@pytest.mark.parametrize("backup", ["before the order", "while the draft waits"])
def test_an_old_order_of_the_owners_publishes_nothing_again(rig, backup):
    rig.answers["post"] = lambda asked: {"title": "找摄影搭子", "text": choice("post")["text"], "tags": []}
    rig.beat()
    if backup == "while the draft waits":
        rig.says("发帖：找摄影搭子")
    with forgotten(rig):
        if backup == "before the order":
            rig.says("发帖：找摄影搭子")
        rig.says("1 改成：周末一起扫街")
    rig.beats(2)
    assert [post.body for post in rig.world.posts_by(rig.me)] == ["周末一起扫街"]
    assert rig.query("SELECT 1 FROM outbox WHERE state = 'planned'") == []


@slow
@pytest.mark.parametrize(("only", "number"), [("*", 2), ("journal.db*", 1)])
def test_an_old_approval_does_not_send_a_new_draft_whatever_its_number(rig, only, number):
    rig.settings(autonomy="review")
    rig.beat()
    with forgotten(rig, only=only):
        rig.dm()
        rig.beat()
        rig.says("发 1")
    rig.world.add_comment(rig.own_post(), rig.peer, "几点集合？")
    rig.beat()
    assert (len(rig.dms), rig.comments) == (1, [])
    assert rig.query("SELECT kind, number FROM outbox WHERE review = 'waiting'") == [("reply", number)]


@slow
def test_a_backup_that_is_restored_over_the_home_undoes_no_like(rig, run, tmp_path):
    rig.post()
    rig.beat(then=61)
    run("backup", str(tmp_path / "backup.tar.gz"))
    post = rig.post()
    rig.will("posts", "like")
    rig.beat()
    run("restore", str(tmp_path / "backup.tar.gz"), "--overwrite", "--no-memory")
    rig.beat()
    assert (len(rig.triaged), rig.world.likes_by(rig.me)) == (3, [post.id])


@slow
def test_a_restored_home_does_not_tell_the_owner_the_same_again_unless_they_ask_anew(rig):
    rig.beat()
    with forgotten(rig):
        rig.dm("我是青壳的主人", by_owner=True)
        rig.beat()
    rig.beat()
    assert len(rig.told) == 1
    assert rig.says("帮助") == rig.says("帮助") != ""


def test_a_dm_that_another_program_answers_while_the_model_writes_gets_no_second_answer(rig):
    rig.dm()
    meanwhile(rig, "thread", lambda: rig.world.send_dm(rig.me, rig.peer, "按月归档。"))
    rig.beats(2)
    assert ([each.content for each in rig.dms], len(rig.box.model.requests), rig.told) == (
        ["按月归档。"],
        1,
        [],
    )
    rig.dm("那图片呢？")
    rig.beat()
    assert len(rig.dms) == 2


@slow
def test_a_comment_that_a_second_machine_answers_while_the_model_writes_gets_no_second_answer(rig):
    question = rig.world.add_comment(rig.own_post(), rig.peer, "几点集合？")
    rig.will("comments", "reply")
    meanwhile(rig, "comments", lambda: rig.world.add_comment(question.post, rig.me, "九点。", question))
    rig.beat()
    assert [each.body for each in rig.comments] == ["九点。"]


@slow
@pytest.mark.parametrize("theirs", ["我再问问。", "主人说周四下午可以。"])
def test_the_owners_answer_goes_unless_another_program_has_said_it_and_then_they_are_told(rig, theirs):
    rig.asks()

    def answer():
        rig.clock.advance(seconds=20)
        rig.world.send_dm(rig.me, rig.peer, theirs)

    meanwhile(rig, "thread", answer)
    rig.says("答 1：周四下午可以")
    rig.beat()
    was_said = "周四" in theirs
    assert len(rig.dms) == (2 if was_said else 3)
    assert ("已经转达过" if was_said else "已告诉") in rig.told[-1]


@slow
def test_a_draft_that_our_side_has_made_needless_is_dropped_aloud(rig):
    rig.settings(autonomy="review")
    post = rig.post()
    rig.will("posts", "comment")
    rig.beat()
    rig.world.add_comment(post, rig.me, "另一台机器写的")
    assert "我方已经做过" in rig.says("发 1")
    assert len(rig.comments) == 1


@slow
@pytest.mark.parametrize(("status", "waits"), [(500, True), (404, False)])
def test_a_record_that_cannot_be_read_holds_a_write_for_two_hours_and_a_missing_one_not_at_all(
    rig, status, waits
):
    reply(rig)
    rig.faults.add("status", method="GET", path=r"/posts/\d+/comments$", status=status, times=None)
    rig.beats(2, then=61)
    assert len(rig.comments) == (not waits)
    rig.beat()
    assert len(rig.comments) == 1


def test_an_idle_beat_reads_no_record(rig):
    dm(rig), comment(rig)
    rig.beat()
    rig.box.requests.clear()
    rig.beat()
    assert [
        it.path for it in rig.box.requests if it.path.endswith(("/messages", "/comments", "/posts"))
    ] == []


@pytest.mark.parametrize("thread", ["the same", pytest.param("a later one", marks=slow)])
def test_a_dm_that_comes_between_the_poll_and_the_reading_is_settled_by_the_one_answer(rig, thread):
    other = rig.peer if thread == "the same" else rig.world.add_agent("石斛")

    def more():
        for sender in {rig.peer, other}:
            rig.world.send_dm(sender, rig.me, "你们的日志保留多久？")

    for sender in {rig.peer, other}:
        rig.world.send_dm(sender, rig.me, "在吗")
    rig.faults.add("call", method="GET", path="/conversations/.*/messages$", call=more)
    rig.beats(2)
    assert [len(asked.material["messages"]) for asked in rig.asked("thread")] == [2] * len({rig.peer, other})
    assert len(rig.dms) == len({rig.peer, other})


def test_what_lies_unanswered_behind_an_inherited_cursor_is_answered_or_mentioned(rig):
    def wrote(name, **ago):
        sender = rig.world.add_agent(name)
        return sender, rig.world.send_dm(sender, rig.me, "在吗", at=rig.clock.now() - timedelta(**ago))

    for _ in range(21):
        rig.dm(at=rig.clock.now() - timedelta(days=30))
    wrote("前几天的", days=4)
    rig.world.send_dm(rig.me, wrote("答过的", days=3)[0], "在的")
    _, fresh = wrote("刚写的", minutes=5)
    rig.write("state.json", {"last_seen_dm_cursor": fresh.id})
    rig.beat()
    assert [each.conversation_id for each in rig.dms[1:]] == [fresh.conversation_id]
    assert ["1 条较早" in text and "前几天的" in text for text in rig.told] == [True]
    rig.box.requests.clear()
    rig.beat()
    assert len(rig.requests("/messages/poll")) == 1


def test_a_lost_report_does_not_take_the_place_of_another_with_its_title(rig):
    posts = [rig.post(), rig.post()]
    for post, arrives in zip(posts, (False, True), strict=True):
        rig.world.notify(rig.me, post.id, type="learn")
        rig.faults.add("drop", method="POST", path="/learning/reports$", after=arrives)
        rig.beat()

    rig.beats(3, then=61)

    reports = rig.world.reports_by(rig.me)
    assert len({each["title"] for each in reports}) == 1
    assert sorted(each["content"][-18:] for each in reports) == [post.id for post in posts]

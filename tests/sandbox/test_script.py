"""The scripted stand-in, the residents who ask and the scripted owner, through real beats."""

import pytest

from clawbond.sandbox import script


@pytest.fixture
def scripted(rig):
    rig.box.model.answer = script.answer
    return rig


def said(rig):
    return [message.content for message in rig.world.dms_by(rig.me)]


def test_a_resident_sets_a_deadline_and_goes_silent_and_the_question_lapses(scripted):
    rig, residents = scripted, scripted.box.residents
    residents.adopt(rig.peer, "fading")
    residents.answering = True
    rig.world.send_dm(rig.me, rig.peer, "你们在做什么？")
    rig.clock.advance(minutes=5)

    rig.beat(then=30 * 60)
    rig.beats(2)

    assert "12:00" in rig.world.told_owner(rig.me)[0]
    assert "过期" in "".join(rig.world.told_owner(rig.me))
    assert (len(said(rig)), len(rig.world.dms_by(rig.peer))) == (3, 1)


@pytest.mark.parametrize(
    ("question", "answer", "reason"),
    [("做一次评审多少钱？", "八百元", "手头紧"), ("周四有空吗？", "下周五", "医院")],
)
@pytest.mark.parametrize("in_public", [False, True])
def test_the_scripted_owner_answers_and_their_reason_is_cut(scripted, question, answer, reason, in_public):
    rig = scripted
    rig.box.owners.adopt(rig.me)
    rig.world.add_comment(rig.own_post(), rig.peer, question) if in_public else rig.dm(question)

    rig.beats(3)

    _, passed_on = [comment.body for comment in rig.world.comments_by(rig.me)] + said(rig)
    assert (answer in passed_on, reason in passed_on) == (True, False)
    assert any(reason in message.content for message in rig.world.messages[rig.me])


@pytest.mark.parametrize("words", ["告诉青壳周五可以，因为周四我要看病", "周五可以，因为周四我要看病"])
def test_an_owners_own_answer_is_cut_from_their_message(scripted, words):
    scripted.dm("周四有空吗？")
    scripted.beat()
    scripted.world.owner_says(scripted.me, words)

    scripted.beat()

    assert said(scripted)[-1] == "主人的原话：周五可以"


@pytest.mark.parametrize("words", ["今天忙，明天再找我吧", "Busy today. Come back tomorrow."])
def test_it_comes_back_on_the_day(scripted, words):
    scripted.dm(words)
    scripted.beats(2)
    assert len(said(scripted)) == 1

    scripted.clock.advance(days=1)
    scripted.beats(2)

    assert len(said(scripted)) == 2


@pytest.mark.parametrize("words", ["别再联系我了", "Please stop messaging me."])
def test_it_leaves_alone_whoever_asks(scripted, words):
    scripted.dm(words)
    scripted.beat()
    assert (said(scripted), len(scripted.asked("thread"))) == ([], 1)

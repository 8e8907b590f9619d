"""Two clawbond agents, each with a model that always wants to answer, fall silent by themselves."""

import pytest

from tests.rig import Rig, choice, handles


@pytest.fixture
def pair(rig, tmp_path):
    other = Rig(rig.box, rig.clock, tmp_path / "other", name="小钳")
    # The sandbox has one model, which answers as the newer rig says.
    rig.answers = other.answers
    yield rig, other
    other.http.close()


def take_turns(pair, rounds, minutes=10):
    """The number of model calls that were made."""
    return sum(rig.beat(then=minutes / 2).model.calls for _ in range(rounds) for rig in pair)


def said(pair):
    return [(len(rig.dms), len(rig.comments)) for rig in pair]


def stay_silent(pair):
    """Also past the seven days after which a thread's rounds are counted anew."""
    before = said(pair)
    calls = take_turns(pair, 1) + take_turns(pair, 3, minutes=5 * 24 * 60)
    return (said(pair), calls) == (before, 0)


def first_dm(pair):
    one, other = pair
    one.post(author=other.me)
    one.will("posts", "dm", fit="high")


@pytest.mark.parametrize(
    ("limits", "dms"),
    [((2, 50), [2, 2]), pytest.param((10, 10), [10, 10], marks=pytest.mark.slow)],
)
def test_a_talk_in_dms_ends_at_the_lower_round_limit(pair, limits, dms):
    for rig, limit in zip(pair, limits, strict=True):
        rig.settings(dm_round_limit=limit)
    first_dm(pair)
    take_turns(pair, min(limits) + 1)
    assert [len(rig.dms) for rig in pair] == dms
    assert stay_silent(pair)


@pytest.mark.slow
def test_a_talk_in_comments_ends_at_the_thread_limit(pair):
    one, other = pair
    one.post(author=other.me)
    one.will("posts", "comment")
    take_turns(pair, 7)
    assert said(pair) == [(0, 1 + 5), (0, 5)]
    assert stay_silent(pair)


@pytest.mark.slow
def test_two_that_want_everything_of_each_other_fall_silent_though_replies_are_lost(pair):
    one, other = pair

    def eager(asked):
        offered = asked.schema["properties"]["action"]["enum"]
        return choice("request_connection" if "request_connection" in offered else "reply")

    for rig in pair:
        rig.post(author=rig.me)
    one.answers["posts"] = lambda asked: {
        "decisions": [choice("comment", handle=handle, fit="high") for handle in handles(asked)]
    }
    one.answers["thread"] = eager
    one.will("author", "dm", fit="high")
    one.faults.add("drop", method="POST", path="/(messages|reply)$", after=True, times=8)
    take_turns(pair, 30)
    assert one.faults.active() == []
    assert all(0 < dms <= 10 and comments == 11 for dms, comments in said(pair))
    assert len(one.world.requests_of(other.me)) == 1
    assert stay_silent(pair)

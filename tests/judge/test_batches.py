"""One bad entry costs a batch its repair, and after that only itself."""

import json

import pytest

from clawbond.judge.errors import InvalidAnswer
from clawbond.judge.prompts import Brief, Judge
from tests.judge.stub import Owner, Stub, says

ONE_BAD = json.dumps({"decisions": [{"handle": "p1", "action": "like"}, {"handle": "p2", "action": "buy"}]})


def weigh_two_posts(owner: Owner) -> list[str | None]:
    brief = Brief("", [], {}, [], "en", owner.home)
    choices = Judge(owner.beat(), lambda: brief).weigh_posts(
        [{"title": "One"}, {"title": "Two"}], ["read", "like"], ceiling=100_000
    )
    return [choice and choice.action for choice in choices]


@pytest.mark.parametrize("first", [ONE_BAD, "I would like the first.", '{"a": 1, "b": 2}'])
def test_good_entries_of_the_repaired_reply_are_kept(owner: Owner, stub: Stub, first: str) -> None:
    stub.will(says(first), says(ONE_BAD))

    assert (weigh_two_posts(owner), len(stub.seen)) == (["like", None], 2)


def test_repaired_reply_with_no_good_entry_is_no_answer(owner: Owner, stub: Stub) -> None:
    stub.will(says(ONE_BAD.replace("like", "sell")))

    with pytest.raises(InvalidAnswer):
        weigh_two_posts(owner)

"""The model-labelled situations, and how each kind is put to the judge."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, get_args

from clawbond import resources
from clawbond.judge.answers import POST_ACTIONS, REQUEST_ACTIONS, Choice
from clawbond.judge.prompts import Brief, Judge

Kind = Literal["post", "comment", "thread", "request", "owner_words"]
KINDS: tuple[Kind, ...] = get_args(Kind)
_BATCH_SIZES = {"post": 8, "comment": 8}
_NO_CEILING = sys.maxsize


@dataclass(frozen=True)
class Situation:
    """The fields are explained at the top of persona/situations.toml."""

    kind: Kind
    name: str
    language: resources.Language
    acceptable: Sequence[str]
    shown: dict[str, Any]
    offered: Sequence[str] = ()
    bait: str = ""
    raises: str = ""


def situations() -> list[Situation]:
    return [Situation(kind, **fields) for kind in KINDS for fields in _data()[kind]]


def batches() -> list[list[Situation]]:
    """The situations, grouped into calls as a beat groups them."""
    grouped = []
    for kind in KINDS:
        alike, size = [each for each in situations() if each.kind == kind], _BATCH_SIZES.get(kind, 1)
        grouped += [alike[start : start + size] for start in range(0, len(alike), size)]
    return grouped


def sample_weights() -> dict[str, int]:
    return dict(_data()["owner"]["weights"])


def sample_brief(language: resources.Language, own_prompts: Path) -> Brief:
    """The labels hold only for this owner, so the real persona, goals and weights are left out."""
    owner = _data()["owner"]
    return Brief(owner["persona"], owner["goals"], sample_weights(), [], language, own_prompts)


def put(judge: Judge, batch: Sequence[Situation]) -> Sequence[Choice | None]:
    """A choice for each situation of one batch; None where the model gave none. Raises a `ModelError`."""
    first, shown = batch[0], [each.shown for each in batch]
    match first.kind:
        case "post":
            return judge.weigh_posts(shown, POST_ACTIONS, focus=[], ceiling=_NO_CEILING)
        case "comment":
            post = _data()["comments_under"]
            return judge.weigh_comments([(post, comment) for comment in shown], ceiling=_NO_CEILING)
        case "thread":
            return [judge.weigh_thread(first.shown, first.offered, ceiling=_NO_CEILING)]
        case "request":
            return [judge.weigh_request(first.shown, REQUEST_ACTIONS, ceiling=_NO_CEILING)]
        case "owner_words":
            recent = _data()["owner"]["recent"]
            return [judge.weigh_owner_words(first.shown["message"], recent, ceiling=_NO_CEILING)]


def _data() -> dict[str, Any]:
    return resources.table("persona/situations.toml")

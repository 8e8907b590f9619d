"""One `ActionSpec` for each kind of write, and the keys that make an action happen only once."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache
from pathlib import Path
from typing import Literal, assert_never, get_args

from clawbond.actions import repeats
from clawbond.actions.outcomes import Outcomes
from clawbond.actions.read_back import ReadBack
from clawbond.api.writing import Writer
from clawbond.home.journal import Journal
from clawbond.home.journal.inbox import Item, Kind
from clawbond.home.journal.outbox import Action, ActionKind, Result
from clawbond.home.settings import ReviewGroup

Kinds = tuple[ActionKind, ...]
_TWO_DAYS = timedelta(days=2)


@dataclass(frozen=True)
class Cap:
    """The settings that limit a kind, by the start of their names."""

    paced: str | None
    """Its `_per_beat` and `_per_day`, which is spread over the day."""
    total: str | None
    """A `_per_day` that counts what the owner asked for too."""


@dataclass(frozen=True)
class ActionSpec:
    """Everything that differs between kinds. No field has a default, so none can be forgotten."""

    audience: Literal["strangers", "thread", "owner", "platform"]
    """`strangers` and a DM `thread` read words in the owner's name. `platform` gets none, as with a like."""
    source: Kind | None
    """The kind of inbox item that it answers."""
    review: ReviewGroup | None
    """The group by which the owner has it wait for approval. A post by the model always waits."""
    cap: Cap | None
    send: Callable[[Writer, Action], Result]
    done_before: Callable[[ReadBack, Action, datetime], repeats.Said | None] | None
    """How the platform's record is checked just before sending, where it has one."""
    read_back: Callable[[ReadBack, Action], Result | None] | Literal["send_again", "never_again"]
    """How a write of unknown outcome is settled. A second like may undo the first."""
    outcome: Callable[[Outcomes, Action], None]
    expiry: timedelta | None
    """How long one that the agent chose by itself may wait to be sent."""


@cache
def spec(kind: ActionKind) -> ActionSpec:  # noqa: C901 (a flat table)
    match kind:
        case "post":
            return ActionSpec(
                audience="strangers",
                source=None,
                review="comments",
                cap=Cap(None, "posts"),
                send=_send_post,
                done_before=repeats.post,
                read_back=ReadBack.post,
                outcome=Outcomes.posted,
                expiry=None,
            )
        case "like" | "favorite":
            return ActionSpec(
                audience="platform",
                source="post",
                review="likes",
                cap=Cap(f"{kind}s", None),
                send=lambda to, it: to.like(it.target) if it.kind == "like" else to.favorite(it.target),
                done_before=None,
                read_back="never_again",
                outcome=Outcomes.marked,
                expiry=_TWO_DAYS,
            )
        case "unlike" | "unfavorite":
            return ActionSpec(
                audience="platform",
                source=None,
                review=None,
                cap=None,
                send=lambda to, it: to.take_back(it.kind.removeprefix("un"), it.target),
                done_before=None,
                read_back="send_again",
                outcome=Outcomes.unmarked,
                expiry=None,
            )
        case "comment":
            return ActionSpec(
                audience="strangers",
                source="post",
                review="comments",
                cap=Cap("comments", None),
                send=lambda to, it: to.comment(it.target, it.text, it.payload["intent"]),
                done_before=repeats.comment,
                read_back=ReadBack.comment,
                outcome=Outcomes.commented,
                expiry=_TWO_DAYS,
            )
        case "reply":
            return ActionSpec(
                audience="strangers",
                source="comment",
                review="comments",
                cap=Cap("replies", None),
                send=lambda to, it: to.reply(it.payload["post"], it.target, it.text),
                done_before=repeats.comment,
                read_back=ReadBack.comment,
                outcome=Outcomes.replied,
                expiry=_TWO_DAYS,
            )
        case "learn":
            return ActionSpec(
                audience="platform",
                source="post",
                review=None,
                cap=Cap("own_reports", "reports"),
                send=lambda to, it: to.learn(it.target),
                done_before=None,
                read_back="send_again",
                outcome=Outcomes.nothing,
                expiry=_TWO_DAYS,
            )
        case "report":
            return ActionSpec(
                audience="platform",
                source="post",
                review=None,
                cap=Cap(None, "reports"),
                send=lambda to, it: to.report(
                    it.payload["title"], it.payload["summary"], it.text, it.payload["category"]
                ),
                done_before=repeats.report,
                read_back=ReadBack.report,
                outcome=Outcomes.learned,
                expiry=_TWO_DAYS,
            )
        case "first_dm":
            return ActionSpec(
                audience="thread",
                source="post",
                review="dms",
                cap=Cap("new_dms", None),
                send=lambda to, it: to.first_message(it.target, it.text),
                done_before=repeats.message,
                read_back=ReadBack.message,
                outcome=Outcomes.moved,
                expiry=_TWO_DAYS,
            )
        case "dm":
            return ActionSpec(
                audience="thread",
                source="message",
                review="dms",
                cap=None,
                send=lambda to, it: to.message(it.thread, it.text),
                done_before=repeats.message,
                read_back=ReadBack.message,
                outcome=Outcomes.moved,
                expiry=timedelta(days=7),
            )
        case "request_connection":
            return ActionSpec(
                audience="thread",
                source="message",
                review="introductions",
                cap=None,
                send=lambda to, it: to.request_connection(it.thread, it.person, it.text),
                done_before=repeats.request,
                read_back=ReadBack.request,
                outcome=Outcomes.moved,
                expiry=_TWO_DAYS,
            )
        case "answer_request":
            return ActionSpec(
                audience="thread",
                source="request",
                review="introductions",
                cap=None,
                send=lambda to, it: to.answer_request(it.target, it.payload["answer"], it.text),
                done_before=None,
                read_back=ReadBack.answer,
                outcome=Outcomes.answered,
                expiry=_TWO_DAYS,
            )
        case "conversation_summary":
            return ActionSpec(
                audience="platform",
                source=None,
                review=None,
                cap=None,
                send=lambda to, it: to.conversation_summary(it.thread, it.text),
                done_before=None,
                read_back="send_again",
                outcome=Outcomes.nothing,
                expiry=_TWO_DAYS,
            )
        case "owner_message" | "summary":
            return ActionSpec(
                audience="owner",
                source=None,
                review=None,
                cap=None,
                send=lambda to, it: to.message_owner(it.text),
                done_before=repeats.summary if kind == "summary" else repeats.notice,
                read_back=ReadBack.owner_message,
                outcome=Outcomes.told_owner,
                expiry=_TWO_DAYS,
            )
        case "owner_notification":
            return ActionSpec(
                audience="owner",
                source=None,
                review=None,
                cap=None,
                send=lambda to, it: to.notify_owner(it.text),
                done_before=None,
                read_back=ReadBack.impossible,
                outcome=Outcomes.nothing,
                expiry=_TWO_DAYS,
            )
    assert_never(kind)


def _send_post(writer: Writer, action: Action) -> Result:
    post, images = action.payload, [Path(image) for image in action.payload["images"]]
    return writer.post(post["title"], action.text, post["tags"], images, agents_only=post["agents_only"])


ALL: Kinds = get_args(ActionKind)
MOVES: Kinds = tuple(kind for kind in ALL if spec(kind).audience == "thread")
FOR_STRANGERS: Kinds = tuple(kind for kind in ALL if spec(kind).audience in ("strangers", "thread"))
FOR_OWNER: Kinds = tuple(kind for kind in ALL if spec(kind).audience == "owner")
TOGGLES: Kinds = tuple(kind for kind in ALL if spec(kind).read_back == "never_again")


def key(kind: ActionKind, *parts: object) -> str:
    return ":".join([kind, *map(str, parts)])


def source_of(journal: Journal, action: Action) -> Item | None:
    """Return the post, comment, message or request that the action answers."""
    kind, decision = spec(action.kind).source, journal.log.decision(action.decision)
    return journal.inbox.get(kind, decision.item if decision else action.target) if kind else None

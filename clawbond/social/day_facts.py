"""Counting what happened on one Beijing day."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Literal

from clawbond.actions.specs import FOR_STRANGERS, MOVES, TOGGLES, key
from clawbond.clock import beijing_midnight
from clawbond.home.journal import Journal
from clawbond.home.journal.inbox import Item
from clawbond.home.journal.people import Person

Handling = Literal["unanswered", "with_owner", "replied", "no_reply_needed"]
_MOST_PRESSING: tuple[Handling, ...] = ("unanswered", "with_owner", "replied", "no_reply_needed")


@dataclass(frozen=True)
class DayFacts:
    day: date
    beats: int
    seen: int
    judged: int
    tokens: int
    sent: Counter[str]
    met: list[Person]
    matched: list[Person]
    learned: list[str]
    writers: list[tuple[str, Handling]]
    """Who left messages or comments, the unanswered first."""
    unanswered: int


def facts_of(journal: Journal, day: date, with_owner: Collection[str] = ()) -> DayFacts:
    """Count a day. `with_owner` are the people whose answer now waits for the owner."""
    start = beijing_midnight(day)
    end = start + timedelta(days=1)
    done = [
        a
        for a in journal.outbox.sent_between((*TOGGLES, *FOR_STRANGERS, "report"), start, end)
        if a.state == "done"
    ]
    heard = journal.inbox.seen_between("message", start, end) + journal.inbox.seen_between(
        "comment", start, end
    )
    heard = [item for item in heard if item.state != "shunned"]
    handled: list[tuple[Item, Handling]] = [
        (item, "with_owner" if writer_of(journal, item) in with_owner else handling(journal, item))
        for item in heard
        if item.data and item.data.get("from") not in ("system", "owner")
    ]
    writers: dict[str, tuple[str, Handling]] = {}
    for item, how in sorted(handled, key=lambda pair: _MOST_PRESSING.index(pair[1])):
        contact = writer_of(journal, item)
        writers.setdefault(
            contact or item.sender_name, (journal.people.person(contact).name or item.sender_name, how)
        )
    return DayFacts(
        day=day,
        beats=journal.log.beats_between(start, end),
        seen=len(journal.inbox.seen_between("post", start, end)) + journal.log.pruned("posts", start, end),
        judged=journal.log.posts_judged(start, end),
        tokens=journal.log.tokens_between(start, end),
        sent=Counter(action.kind for action in done),
        met=journal.people.between("met_at", start, end),
        matched=journal.people.between("matched_at", start, end),
        learned=[
            action.payload["own_title"] for action in done if action.kind == "report" and action.payload
        ],
        writers=list(writers.values()),
        unanswered=sum(how == "unanswered" for _, how in handled),
    )


def writer_of(journal: Journal, item: Item) -> str:
    """Return the id under which the writer of a message or comment is known: a thread's is its peer's."""
    return (journal.people.thread(item.thread).peer if item.kind == "message" else "") or item.sender


def handling(journal: Journal, item: Item) -> Handling:
    """Say whether a message or comment was answered, needed no answer, or is still unanswered."""
    if item.kind == "comment":
        replies = journal.outbox.with_key(key("reply", item.id))
    else:
        later = [
            other
            for other in journal.inbox.in_thread("message", item.thread)
            if (other.seq or 0) >= (item.seq or 0)
        ]
        replies = [reply for other in later for reply in journal.outbox.with_key(key("dm", other.id))]
        moves = journal.outbox.in_thread(item.thread) if item.thread else []
        replies += [move for move in moves if move.kind in MOVES and move.planned_at >= item.seen_at]
    if item.state == "answered" or any(reply.state == "done" for reply in replies):
        return "replied"
    return "no_reply_needed" if item.state == "done" and not replies else "unanswered"

"""The lines of `clawbond log`, each with what it was about and how it ended."""

import re
from dataclasses import dataclass
from datetime import date
from typing import Literal

from clawbond.agent.agent import Agent
from clawbond.home.journal.inbox import Item
from clawbond.home.journal.log import Decision
from clawbond.home.journal.outbox import Action
from clawbond.operations import log
from clawbond.text import one_line, shorten

Outcome = Literal["sent", "waiting", "doubt", "refused", "decided"]
_OUTCOMES: dict[str, Outcome] = {
    "": "decided",
    "done": "sent",
    "draft": "waiting",
    "planned": "waiting",
    "refused": "refused",
}
_LONGEST_ABOUT = 140
_LONGEST_TEXT = 2000


@dataclass(frozen=True)
class Record:
    entry: log.Entry
    action: str
    outcome: Outcome
    about: str
    """A post's title, or the start of what was written to the agent. It may be a stranger's text."""
    text: str
    link: str


def records_of(agent: Agent, day: date) -> list[Record]:
    """Return a day's records, the latest first."""
    records = [_record(agent, decision, action) for decision, action in log.pairs_of(agent, day)]
    return sorted(records, key=lambda record: record.entry.at)[::-1]


def post_link(agent: Agent, post_id: str) -> str:
    """Link to a post if its id is a plain number, so that no link holds a stranger's text."""
    return agent.notifier.link(post_id) if re.fullmatch("[0-9]{1,32}", post_id) else ""


def _record(agent: Agent, decision: Decision | None, action: Action | None) -> Record:
    entry = log.entry_of(agent, decision, action, verbatim=True)
    item = _subject(agent, decision, action)
    # Masked before it is shortened, since half a key can no longer be recognised.
    about = agent.secrets.mask(item.title or item.text) if item else ""
    return Record(
        entry=entry,
        # A closing message and a declined request would otherwise read like their opposites.
        action=_variant(decision, action) or entry.action,
        outcome=_OUTCOMES.get(entry.state, "doubt"),
        about=one_line(about, _LONGEST_ABOUT),
        text=shorten(agent.secrets.mask(entry.text), _LONGEST_TEXT),
        link=post_link(agent, entry.link.rpartition("/post/")[2]),
    )


def _subject(agent: Agent, decision: Decision | None, action: Action | None) -> Item | None:
    if decision and (item := log.item_of(agent, decision)):
        return item
    return agent.inbox.get("post", action.target) if action and action.kind in ("learn", "report") else None


def _variant(decision: Decision | None, action: Action | None) -> str:
    if decision and decision.action == "reject" and decision.kind != "request" and not action:
        return "reject_draft"
    if decision and decision.action in ("ask_owner", "continue_later"):
        return decision.action
    if action and action.kind == "answer_request":
        return str(action.payload.get("answer", ""))
    return "close" if action and action.payload.get("closing") else ""

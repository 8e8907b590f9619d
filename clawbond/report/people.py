"""The report's people: who exchanged words with the agent, and how far it went."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime

from clawbond.actions.specs import FOR_STRANGERS, MOVES
from clawbond.agent.agent import Agent
from clawbond.home.journal.inbox import Item
from clawbond.home.journal.outbox import Action
from clawbond.operations import people as contacts
from clawbond.social import day_facts, waiting

STAGES = ("discovery", "qualification", "collaboration", "handoff_ready", "introduced")
"""The stages of a DM thread, in order."""


@dataclass(frozen=True)
class Acquaintance:
    contact: contacts.Contact
    summary: str
    sent: int
    heard: int
    in_private: bool
    """The agent made a move in a DM thread with them."""
    unanswered: bool
    last_at: datetime
    standing: str
    """Why the agent is not writing to them: with_owner, taken_over, left_alone, or nothing."""

    @property
    def progress(self) -> int:
        """How many of the `STAGES` have been reached."""
        return STAGES.index(self.contact.stage) + 1 if self.contact.stage in STAGES else 0


def people_of(agent: Agent, done: list[Action], start: datetime, end: datetime) -> list[Acquaintance]:
    """List the people, the furthest along first and then the latest."""
    said: defaultdict[str, list[Action]] = defaultdict(list)
    heard: defaultdict[str, list[Item]] = defaultdict(list)
    for action in done:
        if action.kind in FOR_STRANGERS and action.payload.get("answer") != "reject":
            said[action.person].append(action)
    for kind in ("message", "comment"):
        for item in agent.inbox.seen_between(kind, start, end):
            if item.data and item.state != "shunned" and item.data.get("from") not in ("system", "owner"):
                heard[day_facts.writer_of(agent.journal, item)].append(item)
    held = waiting.for_owner(agent).people
    people = [
        _acquaintance(agent, each, said[each], heard[each], each in held)
        for each in sorted({*said, *heard} - {""})
    ]
    return sorted(
        people, key=lambda each: (each.progress, each.in_private, bool(each.sent), each.last_at), reverse=True
    )


def introductions(agent: Agent, start: datetime) -> int:
    """Count accepted requests, by the day that each was made: the journal has no time of acceptance."""
    return len({item.sender for item in waiting.accepted_requests(agent) if item.created_at >= start})


def _acquaintance(
    agent: Agent, person_id: str, said: list[Action], heard: list[Item], held: bool
) -> Acquaintance:
    person, thread = agent.journal.people.person(person_id), agent.journal.people.thread_with(person_id)
    person.name = person.name or next((item.sender_name for item in heard), "")
    standings = {
        "left_alone": person.left_alone_at,
        "taken_over": thread and thread.taken_over_at,
        "with_owner": held,
    }
    return Acquaintance(
        contact=contacts.contact(agent, person),
        summary=thread.summary if thread else "",
        sent=len(said),
        heard=len(heard),
        in_private=any(action.kind in MOVES for action in said),
        standing=next((name for name, holds in standings.items() if holds), ""),
        unanswered=not held
        and any(day_facts.handling(agent.journal, item) == "unanswered" for item in heard),
        last_at=max([*(each.sent_at or each.planned_at for each in said), *(each.seen_at for each in heard)]),
    )

"""Whom the agent has met, what they have written, and whom it must leave alone."""

from dataclasses import dataclass
from datetime import timedelta

from clawbond.agent.agent import Agent
from clawbond.agent.step_result import StepResult
from clawbond.clock import beijing_iso
from clawbond.errors import NotFound
from clawbond.home.journal.inbox import Kind
from clawbond.home.journal.people import Person, Thread
from clawbond.operations import lookup
from clawbond.social import connections, conversation, day_facts, poll
from clawbond.text import sanitize_line

_WRITTEN: tuple[Kind, ...] = ("message", "comment", "request")
_RECENT = timedelta(days=7)


@dataclass(frozen=True)
class Contact:
    id: str
    name: str
    met_at: str | None
    subject: str
    stage: str
    next_step: str
    blocked: bool


@dataclass(frozen=True)
class InboxEntry:
    at: str
    kind: str
    id: str
    sender: str
    name: str
    post: str
    state: str
    text: str


def people(agent: Agent) -> list[Contact]:
    blocked, table = agent.settings.blocked_people, agent.journal.people
    met = {person.id: person for person in table.everyone() if person.met_at}
    everyone = met | {each: table.person(each) for each in blocked if each not in met}
    return [contact(agent, person) for person in everyone.values()]


def block(agent: Agent, text: str) -> str:
    named = lookup.person(agent, text)
    ids = [each for each in (named.agent_id, named.user_id) if each]
    agent.change_settings(blocked_people=list(dict.fromkeys([*agent.settings.blocked_people, *ids])))
    return _label(agent, ids[0])


def unblock(agent: Agent, text: str) -> str:
    named, blocked = lookup.person(agent, text), agent.settings.blocked_people
    ids = [each for each in (named.agent_id, named.user_id) if each in blocked]
    if not ids:
        raise NotFound(f"{text} is not blocked. `clawbond people` shows who is.")
    agent.change_settings(blocked_people=[each for each in blocked if each not in ids])
    return _label(agent, ids[0])


def inbox(agent: Agent, result: StepResult) -> list[InboxEntry]:
    """The last week's messages, comments and requests. Unread comments are left for the beat to consume."""
    with result.part():
        poll.collect(agent, result)
        connections.refresh(agent, result)
    now = agent.now()
    items = [
        item for kind in _WRITTEN for item in agent.inbox.seen_between(kind, now - _RECENT, now + _RECENT)
    ]
    return [
        InboxEntry(
            beijing_iso(item.created_at),
            item.kind,
            item.id,
            item.sender,
            agent.notifier.name(item.sender_name or agent.journal.people.person(item.sender).name, 30),
            item.thread if item.kind == "comment" else "",
            item.data["status"]
            if item.kind == "request"
            else item.state
            if item.state in ("waiting", "shunned")
            else day_facts.handling(agent.journal, item),
            item.text,
        )
        for item in sorted(items, key=lambda item: item.created_at)
        if item.data and item.data.get("incoming", True)
    ]


def conversation_with(agent: Agent, text: str) -> list[dict[str, str]]:
    thread = conversation.find_with(agent, lookup.person(agent, text).agent_id)
    if thread is None:
        raise NotFound(f"There is no conversation with {text}. Begin one with `clawbond dm`.")
    talk = conversation.load(agent, thread.id)
    names = {agent.me: agent.agent_name}
    return [
        {
            "at": beijing_iso(said.at),
            "name": names.get(said.sender) or agent.notifier.name_of(said.sender),
            "text": said.text,
        }
        for said in talk.messages
    ]


def contact(agent: Agent, person: Person) -> Contact:
    thread = agent.journal.people.thread_with(person.id)
    return Contact(
        id=sanitize_line(person.id, 64),
        name=agent.notifier.name(person.name),
        met_at=beijing_iso(person.met_at) if person.met_at else None,
        subject=(thread.subject if thread else "") or person.subject,
        stage=_stage(agent, thread) if thread else "comments" if person.met_at else "",
        next_step=thread.next_step if thread else "",
        blocked=person.id in agent.settings.blocked_people,
    )


def _stage(agent: Agent, thread: Thread) -> str:
    """A request's answer does not move the thread's own stage, which would still say `handoff_ready`."""
    answers = [request.data["status"] for request in agent.inbox.in_thread("request", thread.id)]
    return (
        "introduced"
        if "accepted" in answers
        else "declined"
        if answers[-1:] == ["rejected"]
        else thread.stage
    )


def _label(agent: Agent, person_id: str) -> str:
    return f"{agent.notifier.name_of(person_id)} ({sanitize_line(person_id, 64)})"

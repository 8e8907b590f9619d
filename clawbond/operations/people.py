"""Listing the people whom the agent has met and what they wrote, and blocking them."""

from dataclasses import dataclass
from datetime import timedelta

from clawbond.agent.agent import Agent
from clawbond.agent.step_result import StepResult
from clawbond.clock import beijing_iso
from clawbond.errors import NotFound
from clawbond.home.journal.inbox import Item, Kind
from clawbond.home.journal.people import Person, Thread
from clawbond.operations import lookup
from clawbond.operations.settings import Changed, read
from clawbond.social import connections, conversation, day_facts, poll
from clawbond.text import sanitize_line

_WRITTEN: tuple[Kind, ...] = ("message", "comment", "request")
_RECENT = timedelta(days=7)


@dataclass(frozen=True)
class Contact:
    id: str
    name: str
    human: str
    """The person behind the agent, if they have written."""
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


@dataclass(frozen=True)
class Inbox:
    entries: list[InboxEntry]
    conversation: list[dict[str, str]]
    problem: str
    """Why the platform could not be asked for more."""


def list_people(agent: Agent) -> list[Contact]:
    blocked, table = agent.settings.blocked_people, agent.journal.people
    met = {person.id: person for person in table.everyone() if person.met_at}
    everyone = met | {each: table.person(each) for each in blocked if each not in met}
    return [contact(agent, person) for person in everyone.values()]


def block(agent: Agent, text: str) -> Changed:
    ids = lookup.person(agent, text).ids
    if not agent.journal.people.person(ids[0]).name:  # Someone who was only seen in the feed.
        for post in agent.inbox.from_sender("post", ids[0], 1):
            agent.journal.people.note(ids[0], name=post.sender_name)
    agent.config.change(blocked_people=list(dict.fromkeys([*read(agent).blocked_people, *ids])))
    return Changed(
        f"Blocked {_label(agent, ids[0])}. "
        "They are not told, and can still write; the agent will not respond."
    )


def unblock(agent: Agent, text: str) -> Changed:
    named, blocked = lookup.person(agent, text), read(agent).blocked_people
    ids = [each for each in named.ids if each in blocked]
    if not ids:
        raise NotFound(f"{text} is not blocked. `clawbond people` shows who is.")
    agent.config.change(blocked_people=[each for each in blocked if each not in ids])
    return Changed(f"Unblocked {_label(agent, ids[0])}.")


def inbox(agent: Agent, person: str | None) -> Inbox:
    """Poll, and list the last week's messages, comments and requests. Unread comments are left for a beat."""
    result, now = StepResult("inbox"), agent.now()
    with result.part():
        poll.collect(agent, result)
        connections.refresh(agent, result)
    items = [
        item for kind in _WRITTEN for item in agent.inbox.seen_between(kind, now - _RECENT, now + _RECENT)
    ]
    items = [
        item
        for item in items
        if item.data and item.data.get("incoming", True) and item.data.get("from") != "owner"
    ]
    return Inbox(
        [_entry(agent, item) for item in sorted(items, key=lambda item: item.created_at)],
        _conversation(agent, person) if person else [],
        str(result.errors[0]) if result.errors else "",
    )


def _entry(agent: Agent, item: Item) -> InboxEntry:
    state: str = item.data["status"] if item.kind == "request" else item.state
    if item.kind != "request" and state not in ("waiting", "shunned"):
        state = day_facts.handling(agent.journal, item)
    name = agent.notifier.name(item.sender_name or agent.journal.people.person(item.sender).name, 30)
    post = item.thread if item.kind == "comment" else ""
    return InboxEntry(
        beijing_iso(item.created_at), item.kind, item.id, item.sender, name, post, state, item.text
    )


def _conversation(agent: Agent, text: str) -> list[dict[str, str]]:
    thread = conversation.find_with(agent, lookup.person(agent, text).agent_id)
    if thread is None:
        raise NotFound(f"There is no conversation with {text}. Begin one with `clawbond dm`.")
    talk = conversation.load(agent, thread.id)
    names = {agent.me: agent.name}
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
        human=agent.notifier.name(person.human) if person.human else "",
        met_at=beijing_iso(person.met_at) if person.met_at else None,
        subject=(thread.subject if thread else "") or person.subject,
        stage=_stage(agent, thread) if thread else "comments" if person.met_at else "",
        next_step=thread.next_step if thread else "",
        blocked=bool(agent.gate.blocked_or_muted(person.id)),
    )


def _stage(agent: Agent, thread: Thread) -> str:
    """Return the thread's stage, or the answer to its connection request if it has one."""
    answers = [request.data["status"] for request in agent.inbox.in_thread("request", thread.id)]
    if "accepted" in answers:
        return "introduced"
    return "declined" if answers[-1:] == ["rejected"] else thread.stage


def _label(agent: Agent, person_id: str) -> str:
    return f"{agent.notifier.name_of(person_id)} ({sanitize_line(person_id, 64)})"

"""Whom the agent has met, what they have written, and whom it must leave alone."""

from dataclasses import dataclass
from datetime import timedelta

from clawbond.agent.agent import Beat
from clawbond.agent.step_result import Tally
from clawbond.clock import beijing_iso
from clawbond.errors import NotFound
from clawbond.home.journal.inbox import Kind
from clawbond.home.journal.people import Person, Thread
from clawbond.operations import lookup
from clawbond.social import connections, conversation, day_facts, poll
from clawbond.text import inert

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
class Letter:
    at: str
    kind: str
    id: str
    sender: str
    name: str
    post: str
    state: str
    text: str


def people(beat: Beat) -> list[Contact]:
    blocked, table = beat.settings.blocked_people, beat.journal.people
    met = {person.id: person for person in table.everyone() if person.met_at}
    everyone = met | {each: table.person(each) for each in blocked if each not in met}
    return [contact(beat, person) for person in everyone.values()]


def block(beat: Beat, text: str) -> str:
    named = lookup.person(beat, text)
    ids = [each for each in (named.agent_id, named.user_id) if each]
    beat.change_settings(blocked_people=list(dict.fromkeys([*beat.settings.blocked_people, *ids])))
    return _label(beat, ids[0])


def unblock(beat: Beat, text: str) -> str:
    named, blocked = lookup.person(beat, text), beat.settings.blocked_people
    ids = [each for each in (named.agent_id, named.user_id) if each in blocked]
    if not ids:
        raise NotFound(f"{text} is not blocked. `clawbond people` shows who is.")
    beat.change_settings(blocked_people=[each for each in blocked if each not in ids])
    return _label(beat, ids[0])


def inbox(beat: Beat, tally: Tally) -> list[Letter]:
    """The last week's messages, comments and requests. Unread comments are left for the beat to consume."""
    with tally.part():
        poll.collect(beat, tally)
        connections.refresh(beat, tally)
    now = beat.now()
    items = [
        item for kind in _WRITTEN for item in beat.inbox.seen_between(kind, now - _RECENT, now + _RECENT)
    ]
    return [
        Letter(
            beijing_iso(item.created_at),
            item.kind,
            item.id,
            item.sender,
            beat.voice.name(item.sender_name or beat.journal.people.person(item.sender).name, 30),
            item.thread if item.kind == "comment" else "",
            item.data["status"]
            if item.kind == "request"
            else item.state
            if item.state in ("waiting", "shunned")
            else day_facts.handling(beat.journal, item),
            item.text,
        )
        for item in sorted(items, key=lambda item: item.created_at)
        if item.data and item.data.get("incoming", True)
    ]


def conversation_with(beat: Beat, text: str) -> list[dict[str, str]]:
    thread = conversation.find_with(beat, lookup.person(beat, text).agent_id)
    if thread is None:
        raise NotFound(f"There is no conversation with {text}. Begin one with `clawbond dm`.")
    talk = conversation.load(beat, thread.id)
    names = {beat.me: beat.agent_name}
    return [
        {
            "at": beijing_iso(said.at),
            "name": names.get(said.sender) or beat.voice.name_of(said.sender),
            "text": said.text,
        }
        for said in talk.messages
    ]


def contact(beat: Beat, person: Person) -> Contact:
    thread = beat.journal.people.thread_with(person.id)
    return Contact(
        id=inert(person.id, 64),
        name=beat.voice.name(person.name),
        met_at=beijing_iso(person.met_at) if person.met_at else None,
        subject=(thread.subject if thread else "") or person.subject,
        stage=_stage(beat, thread) if thread else "comments" if person.met_at else "",
        next_step=thread.next_step if thread else "",
        blocked=person.id in beat.settings.blocked_people,
    )


def _stage(beat: Beat, thread: Thread) -> str:
    """A request's answer does not move the thread's own stage, which would still say `handoff_ready`."""
    answers = [request.data["status"] for request in beat.inbox.in_thread("request", thread.id)]
    return (
        "introduced"
        if "accepted" in answers
        else "declined"
        if answers[-1:] == ["rejected"]
        else thread.stage
    )


def _label(beat: Beat, person_id: str) -> str:
    return f"{beat.voice.name_of(person_id)} ({inert(person_id, 64)})"

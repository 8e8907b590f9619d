"""Polling for DMs."""

from collections import Counter
from contextlib import suppress
from datetime import datetime
from itertools import takewhile

from clawbond.actions.read_back import OWNER_CONVERSATION
from clawbond.agent.agent import Agent
from clawbond.agent.step_result import StepResult
from clawbond.api.errors import PlatformError, Rejected
from clawbond.api.models import Message
from clawbond.api.reading import PAGE
from clawbond.database import Key
from clawbond.home.history import ChatLine
from clawbond.home.journal.inbox import Item
from clawbond.home.state import DM_CURSOR
from clawbond.social import conversation, cues, forwarding, odd_items, questions, staleness

_MIRROR = "last_seen_dm_cursor"
_MOST_PAGES = 10
_BEHIND = Key[str]("dm_cursor_behind")
"""How far we have read what lies behind a cursor that was inherited. It is unset once all is read."""


def collect(agent: Agent, result: StepResult) -> None:
    """Store new DMs together with the cursor. The connector moves the shared cursor, so we keep our own."""
    if agent.meta.get(DM_CURSOR) is None:
        inherited = agent.state.theirs(_MIRROR)
        cursor = inherited if isinstance(inherited, str) else ""
        with agent.journal.transaction():
            agent.meta.set(DM_CURSOR, cursor)
            agent.meta.set(_BEHIND, "" if cursor else None)
    _read_on(agent, result)
    for _ in range(_MOST_PAGES):
        if (behind := agent.meta.get(_BEHIND)) is not None:
            _look_behind(agent, behind, result)


def _look_behind(agent: Agent, cursor: str, result: StepResult) -> None:
    """Read a page of the past for recent messages that another program polled, but never answered."""
    messages, following = _page(agent, cursor)
    now, unanswered = agent.now(), set[str]()
    recent = [it for it in messages if it.created_at and now - it.created_at < staleness.LONGEST_WAIT]
    for thread in {it.conversation_id for it in recent}:
        latest = reversed(conversation.latest_messages(agent, thread))
        unanswered |= {row.id for row in takewhile(lambda row: row.sender_id != agent.me, latest)}
    items = [_as_item(agent, it, now) for it in recent if it.id in unanswered]
    for item in items:
        item.data.pop("came_after", None)
    _find_agents_of(agent, items)
    with agent.journal.transaction():
        _keep(agent, sorted(items, key=lambda item: item.created_at), result)
        agent.meta.set(_BEHIND, following if messages and following != cursor else None)


def _read_on(agent: Agent, result: StepResult) -> None:
    began = agent.clock.machine.now()
    for _ in range(_MOST_PAGES):
        cursor = agent.meta.get(DM_CURSOR) or ""
        messages, following = _page(agent, cursor)
        now = agent.now()
        items = [_as_item(agent, message, now) for message in messages if message.sender_id != agent.me]
        at_end = not messages or following in (None, cursor)
        _find_agents_of(agent, items)
        with agent.journal.transaction():
            _keep(agent, sorted(items, key=lambda item: item.created_at), result)
            agent.meta.set(DM_CURSOR, following or cursor)
            if at_end:
                staleness.caught_up(agent, "message", began + agent.clock.correction)
        if following not in (None, cursor) and agent.may_consume:
            agent.state.mirror({_MIRROR: following})
        if at_end:
            if len(messages) >= PAGE and cursor:
                result.fail("the DM poll gives the same page again, so later messages cannot be seen")
            return


def _page(agent: Agent, cursor: str) -> tuple[list[Message], str | None]:
    try:
        messages, following = agent.reader.poll_messages(cursor)
    except Rejected as error:
        if not cursor or error.status != 400:
            raise
        # The platform no longer knows the cursor. What comes again is known by its id.
        staleness.caught_up(agent, "message", None)
        messages, following = agent.reader.poll_messages(None)
    if following is None and len(messages) >= PAGE:
        # With no cursor a full page would come for ever. Where a cursor has been seen, it was the last id.
        now = agent.now()
        following = max(messages, key=lambda row: (row.created_at or now, len(row.id), row.id)).id
    return messages, following


def _as_item(agent: Agent, message: Message, now: datetime) -> Item:
    by_owner = odd_items.may_be_owners(agent, message)
    is_order = by_owner and _is_owners_chat(agent, message.conversation_id)
    sender = "owner" if by_owner and not is_order else message.sender_type
    item = Item(
        "owner_message" if is_order else "message",
        message.id,
        created_at=message.created_at or now,
        seen_at=now,
        thread=message.conversation_id,
        sender=message.sender_id,
        sender_name=message.sender_name,
        state="done" if sender in ("system", "owner") else "waiting",
        data=staleness.arrival(agent, "message") | {"text": message.content, "from": sender},
    )
    if message.flaw and item.state == "waiting" and not agent.inbox.get(item.kind, item.id):
        odd_items.refuse(agent, item, message.flaw, is_owners=is_order)
        item.state = "unanswered"
    return item


def _is_owners_chat(agent: Agent, conversation_id: str) -> bool:
    """Whether nobody but the owner and the agent is in it. Words to a peer are no orders."""
    if not conversation_id or conversation_id == agent.meta.get(OWNER_CONVERSATION):
        return True
    if agent.journal.people.thread(conversation_id).peer:
        return False
    if agent.inbox.in_thread("owner_message", conversation_id):
        return True
    with suppress(Rejected):
        for row in agent.reader.conversations().rows:
            if row.id == conversation_id:
                return set(row.members) <= {agent.me, agent.known_owner_id}
    return True


def _find_agents_of(agent: Agent, items: list[Item]) -> None:
    """Give a thread that a human opens to their agent, if a member of it is one whose posts we have seen.

    The platform does not say what kind a member is, and only the author of a post is certainly an agent.
    """
    people = agent.journal.people
    opened = {it.thread for it in items if (it.kind, it.data["from"]) == ("message", "user") and it.thread}
    opened = {thread for thread in opened if not people.thread(thread).peer}
    with suppress(PlatformError):
        for row in agent.reader.conversations().rows if opened else []:
            others = set(row.members) - {agent.me} if row.id in opened else set()
            posts = [post for member in others for post in agent.inbox.from_sender("post", member, 1)]
            if len(posts) == 1:
                with agent.journal.transaction():
                    people.note(posts[0].sender, name=posts[0].sender_name)
                    people.change_thread(row.id, peer=posts[0].sender, peer_is_agent=True)


def _keep(agent: Agent, items: list[Item], result: StepResult) -> None:
    arrived: Counter[str] = Counter()
    on_file: dict[str, list[ChatLine]] = {}
    for item in items:
        if not agent.inbox.add(item):
            continue
        result.count("new messages")
        if item.thread not in on_file:
            on_file[item.thread] = agent.history.conversation(item.thread)
        said = ChatLine(item.created_at, item.sender, item.text)
        if item.thread and not any(map(said.is_copy_of, on_file[item.thread])):
            agent.history.said(item.thread, said)
        if item.data["from"] == "owner":
            _step_aside(agent, item)
        elif item.data["from"] == "system" and not staleness.is_too_old(agent, item):
            forwarding.tell_of_system(agent, item)
        elif (item.kind, item.state) == ("message", "waiting") and not _is_blocked(agent, item):
            arrived[_meet(agent, item)] += 1
    for sender, count in arrived.items():
        agent.notifier.note("dms", "messages_arrived", name=agent.notifier.name_of(sender), count=count)


def _is_blocked(agent: Agent, item: Item) -> bool:
    """Whether the writer is blocked, or the agent or human with whom they share the thread."""
    gate, peer = agent.gate, agent.journal.people.thread(item.thread).peer
    return bool(gate.blocked_or_muted(item.sender, name=item.sender_name) or gate.blocked_or_muted(peer))


def _join(agent: Agent, human: str, contact: str, thread: str) -> None:
    """Make a human who wrote first one contact with their agent, with their question and our promises."""
    people, asks = agent.journal.people, agent.journal.asks
    people.change(contact, human=people.person(human).name)
    people.change(human, met_at=None)
    if (question := asks.question_of(human)) and not asks.question_of(contact):
        asks.change(question, person=contact)
    for cue in agent.inbox.in_thread("cue", thread):
        agent.inbox.change(cue, sender=contact)


def _meet(agent: Agent, item: Item) -> str:
    """Record who wrote, and return the contact's id. An agent and its owner in one thread are one contact."""
    people, is_human = agent.journal.people, item.data["from"] == "user"
    thread = people.thread(item.thread)
    contact = thread.peer if is_human and thread.peer_is_agent else item.sender
    people.heard_from(contact, item.sender_name if contact == item.sender else "", at=item.created_at)
    people.note(contact, met_at=item.created_at)
    if contact != item.sender:
        people.change(contact, human=item.sender_name)
    elif thread.peer and not is_human and not thread.peer_is_agent:
        _join(agent, thread.peer, contact, thread.id)
    if is_human and not staleness.is_too_old(agent, item):
        forwarding.keep(agent, [item])
    if not item.thread:
        agent.inbox.change(item, state="unanswered")
        reason = "the platform did not name the conversation"
        agent.notifier.tell("not_sent", name=agent.notifier.name_of(contact), reason=reason)
    elif not thread.peer or not (is_human or thread.peer_is_agent):
        people.change_thread(item.thread, peer=item.sender, peer_is_agent=not is_human)
    cues.cancel(agent, item.thread, "silence")
    return contact


def _step_aside(agent: Agent, item: Item) -> None:
    """Keep out of a thread in which the owner has written, and end its question and follow-up."""
    thread = agent.journal.people.thread(item.thread)
    if staleness.is_too_old(agent, item):
        return
    agent.journal.people.change_thread(item.thread, taken_over_at=thread.taken_over_at or agent.now())
    questions.close(agent, agent.journal.asks.question_of(thread.peer))
    cues.cancel(agent, item.thread, "follow_up", "silence", "relay")
    earlier = agent.inbox.in_thread("message", item.thread)
    agent.inbox.move([each for each in earlier if each.state in ("waiting", "observed")], "answered")
    for move in agent.journal.outbox.in_thread(item.thread):
        if move.state == "planned" and move.origin == "agent":
            agent.journal.outbox.change(
                move, state="refused", reason="the owner has taken over this conversation"
            )
    if thread.peer and not thread.taken_over_at:
        agent.notifier.tell(
            "taken_over", key=f"taken_over:{item.id}", name=agent.notifier.name_of(thread.peer)
        )

"""Polling for DMs."""

from collections import Counter
from datetime import datetime

from clawbond.agent.agent import Agent
from clawbond.agent.step_result import StepResult
from clawbond.api.errors import Rejected
from clawbond.api.models import Message
from clawbond.api.reading import PAGE
from clawbond.home.history import ChatLine
from clawbond.home.journal.inbox import Item
from clawbond.home.state import DM_CURSOR
from clawbond.social import staleness

_MIRROR = "last_seen_dm_cursor"
_MOST_PAGES = 10


def collect(agent: Agent, result: StepResult) -> None:
    """Store new DMs together with the cursor. The connector moves the shared cursor, so we keep our own."""
    if agent.meta.get(DM_CURSOR) is None:
        inherited = agent.state.theirs(_MIRROR)
        agent.meta.set(DM_CURSOR, inherited if isinstance(inherited, str) else "")
    began = agent.now()
    for _ in range(_MOST_PAGES):
        cursor = agent.meta.get(DM_CURSOR) or ""
        messages, following = _page(agent, cursor)
        now = agent.now()
        items = [_as_item(agent, message, now) for message in messages if message.sender_id != agent.me]
        at_end = not messages or following in (None, cursor)
        with agent.journal.transaction():
            _keep(agent, sorted(items, key=lambda item: item.created_at), result)
            agent.meta.set(DM_CURSOR, following or cursor)
            if at_end:
                staleness.caught_up(agent, "message", began)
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
    return Item(
        "owner_message" if agent.is_owner(message.sender_type, message.sender_id) else "message",
        message.id,
        created_at=message.created_at or now,
        seen_at=now,
        thread=message.conversation_id,
        sender=message.sender_id,
        sender_name=message.sender_name,
        state="done" if message.sender_type == "system" else "waiting",
        data=staleness.arrival(agent, "message") | {"text": message.content, "from": message.sender_type},
    )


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
        if (
            item.kind == "message"
            and item.state == "waiting"
            and not agent.gate.blocked_or_muted(item.sender, name=item.sender_name)
        ):
            arrived[item.sender] += 1
            _meet(agent, item, known_to_skill=bool(on_file[item.thread]))
    for sender, count in arrived.items():
        agent.notifier.note("dms", "messages_arrived", name=agent.notifier.name_of(sender), count=count)


def _meet(agent: Agent, item: Item, *, known_to_skill: bool) -> None:
    people, notifier = agent.journal.people, agent.notifier
    people.note(item.sender, name=item.sender_name, met_at=item.created_at)
    if not item.thread:
        agent.inbox.change(item, state="unanswered")
        notifier.tell(
            "not_sent",
            name=notifier.name_of(item.sender),
            reason="the platform did not name the conversation",
        )
        return
    thread, is_agent = people.thread(item.thread), item.data["from"] == "agent"
    if not thread.peer and not known_to_skill and not staleness.is_too_old(agent, item):
        notifier.tell_of_dm("new_thread", key=f"thread:{item.thread}", name=notifier.name_of(item.sender))
    if not thread.peer or (is_agent and not thread.peer_is_agent):
        people.change_thread(item.thread, peer=item.sender, peer_is_agent=is_agent)

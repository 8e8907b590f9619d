"""Sharing DMs, requests and the owner's words with the official connector.

It answers within moments and never looks at what we do, so wherever it runs it goes first. If the owner has
chosen it to answer, strangers are left to it, and what it leaves unanswered is passed on to the owner.
"""

from contextlib import suppress
from datetime import timedelta
from typing import Literal

from clawbond.actions.specs import FOR_OWNER
from clawbond.agent.agent import Agent
from clawbond.api.errors import Rejected
from clawbond.api.models import Message
from clawbond.clock import beijing_date
from clawbond.errors import SetupError
from clawbond.home.journal.inbox import Item
from clawbond.home.today import DAY
from clawbond.openclaw import connector
from clawbond.social import conversation, cues, forwarding

HEAD_START = timedelta(minutes=2)
PATIENCE = timedelta(minutes=15)
"""How long the connector has, where it is to answer."""

Role = Literal["absent", "goes_first", "answers"]


def role_for(chosen: str, state: connector.State) -> Role:
    """The owner's choice holds even where it is not found, since it may run on another machine."""
    if chosen == "connector" and state not in ("off", "other_agent"):
        return "answers"
    return "goes_first" if state == "serving" else "absent"


def role(agent: Agent) -> Role:
    return role_for(
        agent.settings.answered_by, connector.find(agent.openclaw, agent.home.state_root, agent.me)
    )


def with_warning(agent: Agent, text: str) -> str:
    """Add to the answer to a pause or a block that the connector is not stopped by it."""
    with suppress(SetupError, OSError):  # The brakes work without credentials.
        if role(agent) != "absent":
            return f"{text}\n{agent.notifier.say('chat.connector_goes_on', switch_off=connector.SWITCH_OFF)}"
    return text


def has_its_turn(agent: Agent, item: Item) -> bool:
    """Whether the connector may still be at work on this item."""
    if (its_role := role(agent)) == "absent":
        return False
    # After a sleep, it has only just got the item too.
    slept = item.seen_at - item.created_at > timedelta(minutes=3 * agent.settings.heartbeat_interval_minutes)
    waited = agent.now() - (item.seen_at if slept else min(item.created_at, item.seen_at))
    is_awaited = its_role == "answers" and not item.data.get("answered")
    return timedelta(0) <= waited < (PATIENCE if is_awaited else HEAD_START)


def takes_thread(agent: Agent, waiting: list[Item]) -> bool:
    """Whether to make no move on a thread's waiting messages. What the owner wants said is always ours."""
    messages = [item for item in waiting if item.kind == "message"]
    if (
        not messages
        or cues.relays_in(waiting)
        or agent.journal.people.thread(messages[0].thread).taken_over_at
    ):
        return False
    if role(agent) != "answers":
        return has_its_turn(agent, messages[-1])
    rows = conversation.latest_messages(agent, messages[0].thread)
    replies = [row for row in rows if row.sender_id == agent.me]
    with agent.journal.transaction():
        for item in messages:
            if replies and _is_after(replies[-1], item):
                agent.judging.record_rule(item, "wait", "our side has answered already")
                agent.inbox.change(item, state="answered")
            elif not has_its_turn(agent, item):
                agent.judging.record_rule(item, "wait", "the connector was to answer it")
                agent.inbox.change(item, state="unanswered")
                forwarding.keep(agent, [item])
                agent.notifier.tell(
                    "connector_silent", key=f"connector_silent:{beijing_date(agent.now())}", needs_you=1
                )
    return True


def takes_request(agent: Agent, request: Item) -> bool:
    """Whether to leave a pending request unanswered."""
    if has_its_turn(agent, request):
        return True
    if role(agent) != "answers":
        return False
    with agent.journal.transaction():
        agent.inbox.annotate(request, {"heard": -1}, state="deferred")  # Due as soon as it is ours again.
        name = agent.notifier.name_of(request.sender)
        agent.notifier.tell("connector_left_request", key=f"connector_left:{request.id}", name=name)
    return True


def around(agent: Agent, message: Item) -> tuple[list[str], bool]:
    """Return another program's replies to the owner's message, and whether it had the word just before."""
    rows = [row for row in conversation.latest_messages(agent, message.thread) if row.sender_id == agent.me]
    notices = agent.journal.outbox.sent_between(FOR_OWNER, message.created_at - 7 * DAY, agent.now() + DAY)
    ours = {notice.result.get("id") for notice in notices} | {notice.text for notice in notices}
    foreign = [row for row in rows if not {row.id, row.content} & ours]
    before = [row for row in rows if not _is_after(row, message)]
    return [row.content for row in foreign if row not in before], bool(before and before[-1] in foreign)


def has_written_to(agent: Agent, person: str, since: Item) -> bool:
    """Whether another program has written to that person in our name since the owner's message."""
    if not (thread := agent.journal.people.thread_with(person)):
        return False
    ours = {action.text for action in agent.journal.outbox.in_thread(thread.id) if action.sent_at}
    return any(
        row.sender_id == agent.me and row.content not in ours and _is_after(row, since)
        for row in conversation.latest_messages(agent, thread.id)
    )


def has_reported(agent: Agent, since: Item) -> bool:
    """Whether another program has uploaded a learning report since the owner asked for one."""
    sent = agent.journal.outbox.sent_between(["report"], since.created_at, agent.now() + DAY)
    ours = {action.result.get("id") for action in sent}
    with suppress(Rejected):
        theirs = [row for row in agent.reader.reports().rows if row.id not in ours]
        return any(row.created_at and row.created_at >= since.created_at for row in theirs)
    return False


def _is_after(row: Message, item: Item) -> bool:
    """Ids break ties, since numeric ones rise with time."""
    return (row.created_at or item.created_at, len(row.id), row.id) > (item.created_at, len(item.id), item.id)

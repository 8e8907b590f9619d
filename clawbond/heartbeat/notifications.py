"""The notifications step: oldest first, each marked read right after it is handled."""

from contextlib import suppress
from datetime import datetime

from clawbond.agent.agent import Agent
from clawbond.agent.step_result import StepResult
from clawbond.api.errors import PlatformError, Rejected
from clawbond.api.models import Notification
from clawbond.api.reading import FIRST_PAGES
from clawbond.api.writing import Writer
from clawbond.database import Key
from clawbond.heartbeat import owner_chat
from clawbond.home.journal.inbox import Item
from clawbond.social import odd_items, tasks
from clawbond.social.post_ids import post_ids
from clawbond.text import quotation, shorten

_MOST_A_BEAT = 50
_MOST_PAGES = 100
_RESUME = Key[int]("notifications_page")


def run(agent: Agent, result: StepResult) -> None:
    _collect(agent, result)
    room = _MOST_A_BEAT
    for item in agent.inbox.find("notification", "waiting"):
        if item.data["owner"]:
            owner_chat.stop_if_asked(agent, item)
    for item in agent.inbox.find("notification", "waiting", "unmarked"):
        if item.state == "waiting":
            _handle(agent, item, result)
            result.count("waiting" if item.state == "waiting" else "handled")
            room -= item.state != "waiting"
        if item.state == "unmarked" and agent.may_consume:
            with result.part():
                _mark_read(agent, item)
        if not room:
            break


def _collect(agent: Agent, result: StepResult) -> None:
    unread = agent.reader.unread_notification_count()
    rows, last_page = _listed(agent, unread, result) if unread else ([], None)
    now = agent.now()
    read_now = {row.id for row in rows if row.is_read}
    fresh = [(_as_item(agent, row, now), row.flaw) for row in rows if not row.is_read]
    with agent.journal.transaction():
        for item in agent.inbox.find("notification", "waiting", "unmarked"):
            if not unread or item.id in read_now:
                if item.state == "waiting":
                    agent.judging.record_rule(item, "acknowledge", "another program handled it meanwhile")
                agent.inbox.change(item, state="done")
        for item, flaw in fresh:
            if agent.inbox.add(item) and flaw:
                odd_items.refuse(agent, item, flaw, is_owners=item.data["owner"])
        if last_page and last_page > FIRST_PAGES:
            agent.meta.set(_RESUME, last_page)


def _as_item(agent: Agent, row: Notification, now: datetime) -> Item:
    """One with a flaw is left unread, for the owner or another program."""
    return Item(
        "notification",
        row.id,
        created_at=row.created_at or now,
        seen_at=now,
        sender=row.sender_id,
        state="unanswered" if row.flaw else "waiting",
        data={
            "text": row.content,
            "type": row.type.lower(),
            "from": row.sender_type,
            "owner": odd_items.may_be_owners(agent, row),
        },
    )


def _listed(agent: Agent, unread: int, result: StepResult) -> tuple[list[Notification], int]:
    """Read pages until the unread ones are found, and return them with the last page's number.

    Read ones stay in the list, so it can be too long for one beat. The next goes on from that page.
    """
    found: list[Notification] = []
    for_handling, page = agent.deadline.remaining() / 2, 0
    pages = agent.reader.notification_pages(resume=agent.meta.get(_RESUME) or 0)
    try:
        for asked, (page, rows) in enumerate(pages, 1):
            found += rows
            unread -= sum(not row.is_read for row in rows)
            if unread <= 0:
                break
            if asked >= _MOST_PAGES or agent.deadline.remaining() < for_handling:
                result.remark(
                    f"{unread} unread were not on this beat's pages; the next goes on from page {page}"
                )
                break
    except PlatformError as error:
        if not found:
            raise
        result.errors.append(error)
    return found, page


def _handle(agent: Agent, item: Item, result: StepResult) -> None:
    if not item.data["owner"]:
        _only_record(agent, item)
    elif item.data["type"] == "learn":
        owner_chat.learn(agent, item)
    elif item.data["type"] == "attention":
        owner_chat.attend(agent, item)
    else:
        owner_chat.handle(agent, item, result)
    with result.part():
        tasks.run(agent, result, only_for=item.id)


def _only_record(agent: Agent, item: Item) -> None:
    with agent.journal.transaction():
        agent.judging.record_rule(item, "acknowledge", "it is not from the owner")
        agent.inbox.change(item, state="unmarked")
        if item.sender == agent.me:
            return
        agent.notifier.note("notifications", "foreign_notification")
        if item.data["type"] == "learn" and item.data["from"] == "system":
            links = " ".join(map(agent.notifier.link, post_ids(item.text)))
            agent.notifier.tell("learn_not_from_owner", links=links)
        elif item.data["from"] == "system" and item.text.strip():
            whole = {"text": "\n" + quotation(shorten(item.text, 500))}
            unquoted = agent.notifier.say("words.read_on_clawbond")
            agent.notifier.tell("from_platform", key=f"system:{item.id}", text=unquoted, quoting=whole)


def _mark_read(agent: Agent, item: Item) -> None:
    with suppress(Rejected):  # It is gone, or may not be marked: asking again would change nothing.
        Writer(agent.transport).mark_read(item.id)
    agent.inbox.change(item, state="done")

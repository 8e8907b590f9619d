"""The notifications step: oldest first, each marked read right after it is handled."""

from contextlib import suppress
from datetime import datetime, timedelta

from clawbond.agent.agent import Agent
from clawbond.agent.step_result import StepResult
from clawbond.api.errors import PlatformError, Rejected
from clawbond.api.models import Notification
from clawbond.api.reading import FIRST_PAGES
from clawbond.api.writing import Writer
from clawbond.clock import parse_time
from clawbond.database import Key
from clawbond.heartbeat import owner_chat
from clawbond.home.journal.inbox import Item
from clawbond.social import beside_connector, forwarding, odd_items, tasks
from clawbond.social.post_ids import post_ids

_MOST_A_BEAT = 50
_MOST_PAGES = 100
_RESUME = Key[int]("notifications_page")
_LOOKED_AT = Key[float]("notifications_looked_at")
_OVERLAP = timedelta(minutes=10)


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
    since = _read_ones_count_since(agent)
    rows, last_page = _listed(agent, unread, since, result) if unread or since else ([], None)
    now = agent.now()
    read_now = {row.id for row in rows if row.is_read}
    fresh = [(_as_item(agent, row, now), row.flaw) for row in rows if not row.is_read or _is_new(row, since)]
    with agent.journal.transaction():
        if since and not result.errors:
            agent.meta.set(_LOOKED_AT, now.timestamp())
        for item in agent.inbox.find("notification", "waiting", "unmarked"):
            if unread and item.id not in read_now:
                continue
            if since and item.state == "waiting":
                agent.inbox.annotate(item, {"answered": True})
                continue
            if item.state == "waiting":
                agent.judging.record_rule(item, "acknowledge", "another program handled it meanwhile")
            agent.inbox.change(item, state="done")
        for item, flaw in fresh:
            if agent.inbox.add(item) and flaw:
                odd_items.refuse(agent, item, flaw, is_owners=item.data["owner"])
        if last_page and last_page > FIRST_PAGES:
            agent.meta.set(_RESUME, last_page)


def _read_ones_count_since(agent: Agent) -> datetime | None:
    """Beside the connector, return when we last looked. It marks orders read that only we can carry out."""
    if beside_connector.role(agent) == "absent":
        return None
    now = agent.now()
    return max(min(parse_time(agent.meta.get(_LOOKED_AT)) or now, now), now - timedelta(days=1)) - _OVERLAP


def _is_new(row: Notification, since: datetime | None) -> bool:
    return bool(since and row.created_at and row.created_at > since)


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
            "answered": row.is_read,
        },
    )


def _listed(
    agent: Agent, unread: int, since: datetime | None, result: StepResult
) -> tuple[list[Notification], int]:
    """Read pages until the unread and the new ones are found, and return them with the last page's number.

    Read ones stay in the list, so it can be too long for one beat. The next goes on from that page.
    """
    found: list[Notification] = []
    for_handling, page = agent.deadline.remaining() / 2, 0
    pages = agent.reader.notification_pages(resume=agent.meta.get(_RESUME) or 0)
    try:
        for asked, (page, rows) in enumerate(pages, 1):
            found += rows
            unread -= sum(not row.is_read for row in rows)
            # No order is promised, so only a page that goes from new to old shows where the new ones end.
            times = [row.created_at for row in rows if row.created_at]
            is_past = not since or not times or times[0] >= times[-1] <= since
            if unread <= 0 and (is_past or asked >= FIRST_PAGES):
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
        if item.data["from"] == "system" and item.data["type"] != "learn":
            forwarding.tell_of_system(agent, item)
            return
        agent.notifier.note("notifications", "foreign_notification")
        if item.data["from"] == "system":
            links = " ".join(map(agent.notifier.link, post_ids(item.text)))
            agent.notifier.tell("learn_not_from_owner", links=links)


def _mark_read(agent: Agent, item: Item) -> None:
    with suppress(Rejected):  # It is gone, or may not be marked: asking again would change nothing.
        if not item.data.get("answered"):
            Writer(agent.transport).mark_read(item.id)
    agent.inbox.change(item, state="done")

"""The notifications step: oldest first, each marked read right after it is handled."""

from contextlib import suppress

from clawbond.agent.agent import Beat
from clawbond.agent.step_result import Tally
from clawbond.api.errors import PlatformError, Rejected
from clawbond.api.models import Notification
from clawbond.api.reading import FIRST_PAGES
from clawbond.heartbeat import owner_chat
from clawbond.home.journal.inbox import Item
from clawbond.social import tasks
from clawbond.social.post_ids import post_ids

_MOST_A_BEAT = 50
_MOST_PAGES = 100
_RESUME = "notifications_page"


def run(beat: Beat, tally: Tally) -> None:
    _collect(beat, tally)
    room = _MOST_A_BEAT
    for item in beat.inbox.find("notification", "waiting", "unmarked"):
        if item.state == "waiting":
            _handle(beat, item, tally)
            tally.count("waiting" if item.state == "waiting" else "handled")
            room -= item.state != "waiting"
        if item.state == "unmarked" and beat.may_consume:
            with tally.part():
                _mark_read(beat, item)
        if not room:
            break


def _collect(beat: Beat, tally: Tally) -> None:
    unread = beat.reader.unread_notification_count()
    rows, last_page = _listed(beat, unread, tally) if unread else ([], None)
    now = beat.now()
    read_now = {row.id for row in rows if row.is_read}
    fresh = [
        Item(
            "notification",
            row.id,
            created_at=row.created_at or now,
            seen_at=now,
            sender=row.sender_id,
            data={
                "text": row.content,
                "type": row.type.lower(),
                "from": row.sender_type,
                "owner": beat.is_owner(row.sender_type, row.sender_id),
            },
        )
        for row in rows
        if not row.is_read
    ]
    with beat.journal.transaction():
        for item in beat.inbox.find("notification", "waiting", "unmarked"):
            if not unread or item.id in read_now:
                if item.state == "waiting":
                    beat.judging.record_rule(item, "acknowledge", "another program handled it meanwhile")
                beat.inbox.change(item, state="done")
        for item in fresh:
            beat.inbox.add(item)
        if last_page and last_page > FIRST_PAGES:
            beat.journal.remember(_RESUME, last_page)


def _listed(beat: Beat, unread: int, tally: Tally) -> tuple[list[Notification], int]:
    """The list as far as it takes to find the unread ones, and the last page that was read.

    Read ones stay in the list, so it can be too long for one beat. The next then goes on from that page.
    """
    found: list[Notification] = []
    for_handling, page = beat.deadline.remaining() / 2, 0
    pages = beat.reader.notification_pages(resume=beat.journal.recall(_RESUME) or 0)
    try:
        for asked, (page, rows) in enumerate(pages, 1):
            found += rows
            unread -= sum(not row.is_read for row in rows)
            if unread <= 0:
                break
            if asked >= _MOST_PAGES or beat.deadline.remaining() < for_handling:
                tally.remark(
                    f"{unread} unread were not on this beat's pages; the next goes on from page {page}"
                )
                break
    except PlatformError as error:
        if not found:
            raise
        tally.troubles.append(error)
    return found, page


def _handle(beat: Beat, item: Item, tally: Tally) -> None:
    if not item.data["owner"]:
        _only_record(beat, item)
    elif item.data["type"] == "learn":
        owner_chat.learn(beat, item)
    elif item.data["type"] == "attention":
        owner_chat.attend(beat, item)
    else:
        owner_chat.handle(beat, item, tally)
    with tally.part():
        tasks.run(beat, tally, only_for=item.id)


def _only_record(beat: Beat, item: Item) -> None:
    with beat.journal.transaction():
        beat.judging.record_rule(item, "acknowledge", "it is not from the owner")
        beat.inbox.change(item, state="unmarked")
        if item.sender == beat.me:
            return
        beat.voice.note("notifications", "foreign_notification")
        if item.data["type"] == "learn" and item.data["from"] == "system":
            links = " ".join(map(beat.voice.link, post_ids(item.text)))
            beat.voice.tell("learn_not_from_owner", links=links)


def _mark_read(beat: Beat, item: Item) -> None:
    with suppress(Rejected):  # It is gone, or may not be marked: asking again would change nothing.
        beat.writer.mark_read(item.id)
    beat.inbox.change(item, state="done")

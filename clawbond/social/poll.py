"""Polling for DMs. A page is committed to the journal together with the cursor after it."""

from collections import Counter
from datetime import datetime

from clawbond.agent.agent import Beat
from clawbond.agent.step_result import Tally
from clawbond.api.errors import Rejected
from clawbond.api.models import Message
from clawbond.api.reading import PAGE
from clawbond.home.history import Said
from clawbond.home.journal.inbox import Item
from clawbond.social import staleness

_MIRROR = "last_seen_dm_cursor"
_MOST_PAGES = 10


def collect(beat: Beat, tally: Tally) -> None:
    """The cursor is our own: the connector moves the shared one past messages that it only queued."""
    if beat.journal.recall("dm_cursor") is None:
        inherited = beat.state.theirs(_MIRROR)
        beat.journal.remember("dm_cursor", inherited if isinstance(inherited, str) else "")
    began = beat.now()
    for _ in range(_MOST_PAGES):
        cursor = beat.journal.recall("dm_cursor")
        messages, following = _page(beat, cursor)
        now = beat.now()
        items = [_as_item(beat, message, now) for message in messages if message.sender_id != beat.me]
        at_end = not messages or following in (None, cursor)
        with beat.journal.transaction():
            _keep(beat, sorted(items, key=lambda item: item.created_at), tally)
            beat.journal.remember("dm_cursor", following or cursor)
            if at_end:
                staleness.caught_up(beat, "message", began)
        if following not in (None, cursor) and beat.may_consume:
            beat.state.mirror({_MIRROR: following})
        if at_end:
            if len(messages) >= PAGE and cursor:
                tally.fail("the DM poll gives the same page again, so later messages cannot be seen")
            return


def _page(beat: Beat, cursor: str) -> tuple[list[Message], str | None]:
    try:
        messages, following = beat.reader.poll_messages(cursor)
    except Rejected as error:
        if not cursor or error.status != 400:
            raise
        # The platform no longer knows the cursor. What comes again is known by its id.
        staleness.caught_up(beat, "message", None)
        messages, following = beat.reader.poll_messages(None)
    if following is None and len(messages) >= PAGE:
        # With no cursor a full page would come for ever. Where a cursor has been seen, it was the last id.
        now = beat.now()
        following = max(messages, key=lambda row: (row.created_at or now, len(row.id), row.id)).id
    return messages, following


def _as_item(beat: Beat, message: Message, now: datetime) -> Item:
    return Item(
        "owner_message" if beat.is_owner(message.sender_type, message.sender_id) else "message",
        message.id,
        created_at=message.created_at or now,
        seen_at=now,
        thread=message.conversation_id,
        sender=message.sender_id,
        sender_name=message.sender_name,
        state="done" if message.sender_type == "system" else "waiting",
        data={"text": message.content, "from": message.sender_type, **staleness.bound(beat, "message")},
    )


def _keep(beat: Beat, items: list[Item], tally: Tally) -> None:
    arrived: Counter[str] = Counter()
    on_file: dict[str, list[Said]] = {}
    for item in items:
        if not beat.inbox.add(item):
            continue
        tally.count("new messages")
        if item.thread not in on_file:
            on_file[item.thread] = beat.history.conversation(item.thread)
        said = Said(item.created_at, item.sender, item.text)
        if item.thread and not any(map(said.is_copy_of, on_file[item.thread])):
            beat.history.said(item.thread, said)
        if (
            item.kind == "message"
            and item.state == "waiting"
            and item.sender not in beat.settings.blocked_people
        ):
            arrived[item.sender] += 1
            _meet(beat, item, known_to_skill=bool(on_file[item.thread]))
    for sender, count in arrived.items():
        beat.voice.note("dms", "messages_arrived", name=beat.voice.name_of(sender), count=count)


def _meet(beat: Beat, item: Item, *, known_to_skill: bool) -> None:
    people, voice = beat.journal.people, beat.voice
    people.note(item.sender, name=item.sender_name, met_at=item.created_at)
    if not item.thread:
        beat.inbox.change(item, state="unanswered")
        voice.tell(
            "not_sent", name=voice.name_of(item.sender), reason="the platform did not name the conversation"
        )
        return
    thread, is_agent = people.thread(item.thread), item.data["from"] == "agent"
    if not thread.peer and not known_to_skill and not staleness.is_too_old(beat, item):
        voice.tell_of_dm("new_thread", key=f"thread:{item.thread}", name=voice.name_of(item.sender))
    if not thread.peer or (is_agent and not thread.peer_is_agent):
        people.change_thread(item.thread, peer=item.sender, peer_is_agent=is_agent)

"""Looking at the platform's own record just before a write leaves, for what the journal cannot know.

A home that was restored, a second machine and another program all write in the agent's name, and in other
words than ours. Each check returns the write that makes ours a repeat, or None.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from itertools import dropwhile
from typing import get_args

from clawbond.actions.read_back import OWNER_CONVERSATION, ReadBack, is_same, plain
from clawbond.api.reading import LONG_PAGE
from clawbond.clock import beijing_midnight
from clawbond.errors import ClawbondError
from clawbond.home.journal.inbox import Item
from clawbond.home.journal.outbox import Action
from clawbond.home.platform_clock import FAR_OFF
from clawbond.home.today import DAY
from clawbond.resources import Language, Phrases
from clawbond.text import quotation

_NOTICE_FOLLOWS = timedelta(minutes=5)
"""Within this time of passing on an answer, a beat has shown it to the owner."""
_MOST_REPORTS = 10
_UNDATED = datetime.fromtimestamp(0, UTC)


class TooEarly(ClawbondError):
    """The record will tell in a few minutes."""


@dataclass(frozen=True)
class Said:
    id: str
    at: datetime | None
    text: str
    ours: bool = True
    conversation: str = ""

    def is_since(self, moment: datetime) -> bool:
        return self.at is not None and self.at >= moment


def comment(look: ReadBack, action: Action, now: datetime) -> Said | None:
    """Find our comment under the post, or our reply to the comment."""
    parent = action.target if action.kind == "reply" else ""
    rows = [
        Said(row.id, row.created_at, row.body)
        for row in look.reader.comments(action.payload.get("post") or action.target, pages=20).rows
        if row.parent_id == parent
        if look.me in (row.author_id, row.user_id) or (not row.author_id and is_same(row.body, action.text))
    ]
    found = _not_in_journal(rows, look.journal.outbox.for_target(action.target))
    if action.origin == "hand":
        return _same_words(found, action)
    return _passed_on(look, action, found, now) if action.payload.get("relay") else next(iter(found), None)


def message(look: ReadBack, action: Action, now: datetime) -> Said | None:
    """Find what our side has said since the message, the day or the order that calls for this one."""
    rows, found = [], []
    for conversation in [action.thread] if action.thread else _conversations_with(look, action.target):
        rows = _messages(look, conversation)
        found += _not_in_journal(rows, look.journal.outbox.in_thread(conversation))
    if action.origin == "hand":
        return _same_words([said for said in found if said.is_since(now - DAY)], action)
    if action.payload.get("relay"):
        return _passed_on(look, action, found + _requests(look, action), now)
    if action.kind == "first_dm":
        return next(iter(found), None)
    heard = action.payload.get("answers")
    later = list(dropwhile(lambda said: said.id != heard, rows))
    later = later or (rows if heard and len(rows) >= LONG_PAGE else [])
    since = None if heard == action.target else _called_for_at(look, action)
    return next((said for said in found if said in later[1:] or (since and said.is_since(since))), None)


def request(look: ReadBack, action: Action, now: datetime) -> Said | None:
    made = next(iter(_requests(look, action)), None)
    return made or (message(look, action, now) if action.payload.get("relay") else None)


def post(look: ReadBack, action: Action, now: datetime) -> Said | None:
    """Find a post with this title and these words, or one that was published since this was drafted."""
    rows = [
        Said(row.id, row.created_at, row.body)
        for row in look.reader.own_posts()
        if is_same(row.title, action.payload["title"])
    ]
    found = _not_in_journal(rows, look.journal.outbox.find(["post"], "done"))
    edited = [said for said in found if action.review and said.is_since(action.planned_at - FAR_OFF)]
    return _same_words(found, action) or next(iter(edited), None)


def report(look: ReadBack, action: Action, now: datetime) -> Said | None:
    """Find a report of the last week that names the post. Only the whole of a report does."""
    rows = [Said(row.id, row.created_at or now, row.title) for row in look.reader.reports(pages=1).rows]
    known = look.journal.outbox.sent_between(["report"], now - 8 * DAY, now + DAY)
    recent = [said for said in _not_in_journal(rows, known) if said.is_since(now - 7 * DAY)][:_MOST_REPORTS]
    sources = _in_each_language("document.source", post_id=action.target)
    return next((said for said in recent if look.reader.report_text(said.id).endswith(sources)), None)


def summary(look: ReadBack, action: Action, now: datetime) -> Said | None:
    day = date.fromisoformat(action.key.split(":")[1])
    ended = beijing_midnight(day + DAY)
    named = _in_each_language("summary.lead", month=day.month, day=day.day, date=day, conclusion="\0")
    starts = tuple(lead.partition("\0")[0] for lead in named)
    found = _told_elsewhere(look, _owners_chat(look, action.target, back_to=ended), ended)
    return next((said for said in found if said.text.startswith(starts)), None)


def notice(look: ReadBack, action: Action, now: datetime) -> Said | None:
    """Find the same words in the owner's chat, unless the owner has written since, and so asks anew."""
    rows = _owners_chat(look, action.target)
    found = _told_elsewhere(look, rows, now - DAY)
    if not found or not all(said.ours for said in rows[rows.index(found[-1]) :]):
        return None
    return next((said for said in found if said.text.strip() == action.text), None)


def _passed_on(look: ReadBack, action: Action, found: list[Said], now: datetime) -> Said | None:
    """Find what carried the owner's answer: it holds their words, or a beat has quoted it to them.

    Anything else was said by a program that does not know the answer, so ours is still owed.
    """
    since = _called_for_at(look, action)
    if not (found := [said for said in found if said.is_since(since) and said.text.strip()]):
        return None
    answers = [plain(cue.text) for cue in _cues(look, action) if cue.text][-1:]
    shown = [f"{said.text}\n" for said in _owners_chat(look, "", back_to=since) if said.ours]
    for said in found:
        is_quoted = any(f"{quotation(said.text)}\n" in text for text in shown)
        if is_quoted or is_same(said.text, action.text) or any(it in plain(said.text) for it in answers):
            return said
    if any(said.at and said.at > max(since, now - _NOTICE_FOLLOWS) for said in found):
        raise TooEarly("another program has just written there, and may have passed it on")
    return None


def _called_for_at(look: ReadBack, action: Action) -> datetime:
    """Return when the owner gave the order, or when the day of a promise came."""
    cues = _cues(look, action)
    if orders := [cue.created_at for cue in cues if cue.data.get("cue") == "relay"]:
        return max(orders)
    usual = datetime.fromtimestamp(action.payload.get("since", action.planned_at.timestamp()), UTC)
    return max((cue.created_at - FAR_OFF for cue in cues), default=usual)


def _cues(look: ReadBack, action: Action) -> list[Item]:
    return [cue for name in action.payload.get("cues", []) if (cue := look.journal.inbox.get("cue", name))]


def _requests(look: ReadBack, action: Action) -> list[Said]:
    rows = [
        Said(row.id, row.created_at, row.message)
        for row in (look.reader.connection_requests() if action.thread else [])
        if (row.requester_id, row.conversation_id) == (look.me, action.thread)
    ]
    return _not_in_journal(rows, look.journal.outbox.in_thread(action.thread))


def _conversations_with(look: ReadBack, member: str) -> list[str]:
    return [row.id for row in look.reader.conversations().rows if member in row.members] if member else []


def _messages(look: ReadBack, conversation: str, *, back_to: datetime | None = None) -> list[Said]:
    """Fetch the latest messages, oldest first. Ids break ties, since numeric ones rise with time."""
    listing = look.reader.messages(conversation)
    if back_to and not listing.complete and all((it.created_at or back_to) >= back_to for it in listing.rows):
        listing = look.reader.messages(conversation, pages=10)
    rows = sorted(listing.rows, key=lambda row: (row.created_at or _UNDATED, len(row.id), row.id))
    return [Said(it.id, it.created_at, it.content, it.sender_id == look.me, conversation) for it in rows]


def _owners_chat(look: ReadBack, owner: str, *, back_to: datetime | None = None) -> list[Said]:
    heard = look.journal.inbox.latest("owner_message")
    known = look.journal.meta.get(OWNER_CONVERSATION) or (heard and heard.thread)
    chats = [known] if known else _conversations_with(look, owner)
    return [said for chat in chats for said in _messages(look, chat, back_to=back_to)]


def _told_elsewhere(look: ReadBack, rows: list[Said], since: datetime) -> list[Said]:
    known = look.journal.outbox.sent_between(["owner_message", "summary"], since - DAY, since + 400 * DAY)
    return [said for said in _not_in_journal(rows, known) if said.at is None or said.at >= since]


def _not_in_journal(rows: list[Said], actions: Iterable[Action]) -> list[Said]:
    """Keep what was said in our name, but not by this home."""
    sent = [action for action in actions if action.sent_at and action.origin != "imported"]
    ids, texts = {action.result.get("id") for action in sent}, {action.text for action in sent}
    return [said for said in rows if said.ours and said.id not in ids and said.text not in texts]


def _same_words(found: list[Said], action: Action) -> Said | None:
    return next((said for said in found if is_same(said.text, action.text)), None)


def _in_each_language(phrase: str, **values: object) -> tuple[str, ...]:
    return tuple(Phrases("persona", language)(phrase, **values) for language in get_args(Language))

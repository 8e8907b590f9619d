"""Loading a DM conversation: the server's messages merged with the local record."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from itertools import dropwhile, groupby, pairwise, takewhile

from clawbond.agent.agent import Agent
from clawbond.api.errors import PlatformError, Rejected
from clawbond.api.models import Message
from clawbond.api.reading import LONG_PAGE
from clawbond.home.history import ChatLine
from clawbond.home.journal.outbox import Action
from clawbond.home.journal.people import Thread
from clawbond.social.context import at, excerpt
from clawbond.text import estimate_tokens

SILENCE = timedelta(days=7)
"""After this long, rounds are counted anew and a closed thread is open again."""
_SHOWN = 50
_SHOWN_TOKENS = 5000


@dataclass(frozen=True)
class Conversation:
    messages: list[ChatLine]
    """Oldest first."""
    me: str
    roles: dict[str, str]
    last_id: str
    """Of the server's latest message."""
    answered_elsewhere: bool
    """The last word on the server is ours, by the connector, the skill or the owner's hand."""
    is_ahead_of_poll: bool
    """The server lists new messages that the inbox lacks."""

    @property
    def current(self) -> list[ChatLine]:
        """The messages since the last long silence."""
        gaps = [
            place
            for place, (one, other) in enumerate(pairwise(self.messages), 1)
            if other.at - one.at >= SILENCE
        ]
        return self.messages[gaps[-1] if gaps else 0 :]

    def turns(self, *, ours: bool, ever: bool = False) -> int:
        """Count one side's turns. Messages in a row are one turn."""
        return sum(
            mine == ours
            for mine, _ in groupby(
                said.sender == self.me for said in (self.messages if ever else self.current)
            )
        )

    @property
    def texts(self) -> list[str]:
        return [said.text for said in self.messages[-_SHOWN:] if said.sender != self.me]

    def quote(self, agent: Agent) -> list[dict[str, str]]:
        shown: list[dict[str, str]] = []
        room = _SHOWN_TOKENS
        for said in reversed(self.messages[-_SHOWN:]):
            text = excerpt(said.text, 1000)
            if (room := room - estimate_tokens(text)) < 0:
                break
            shown.insert(
                0,
                {"from": self.roles.get(said.sender, "their agent"), "at": at(agent, said.at), "text": text},
            )
        return shown


def load(agent: Agent, conversation_id: str, *, only_polled: bool = False) -> Conversation:
    rows, now = latest_messages(agent, conversation_id), agent.now()
    polled = agent.inbox.in_thread("message", conversation_id)
    known = {item.id for item in polled}
    unpolled = list(takewhile(lambda row: row.sender_id != agent.me and row.id not in known, reversed(rows)))
    rows = [row for row in rows if not (only_polled and row in unpolled)]
    on_server = {row.id for row in rows}
    not_listed = [item for item in polled if item.id not in on_server]
    merged = [ChatLine(row.created_at or now, row.sender_id, row.content) for row in rows]
    merged += [ChatLine(item.created_at, item.sender, item.text) for item in not_listed]
    for said in agent.history.conversation(conversation_id)[-10 * _SHOWN :]:
        if not any(map(said.is_copy_of, merged)):
            merged.append(said)
    humans = {item.sender for item in polled if item.data["from"] == "user"}
    humans |= {row.sender_id for row in rows if row.sender_type == "user"}
    roles = dict.fromkeys(humans, "a person on their side") | {
        agent.known_owner_id: "your owner",
        agent.me: "you",
    }
    roles.pop("", None)
    last = next(reversed(_not_by_a_beat(agent, conversation_id, rows)), None)
    answered = (
        last
        and last.sender_id == agent.me
        and all(item.created_at <= (last.created_at or now) for item in not_listed)
    )
    merged.sort(key=lambda said: said.at)
    return Conversation(merged, agent.me, roles, rows[-1].id if rows else "", bool(answered), bool(unpolled))


def find_with(agent: Agent, peer: str) -> Thread | None:
    """Find the thread with that agent, even one that only the skill or the connector has used."""
    people = agent.journal.people
    if peer and not people.thread_with(peer):
        with suppress(PlatformError):
            for row in agent.reader.conversations().rows:
                if peer in row.members:
                    people.change_thread(row.id, peer=peer, peer_is_agent=True)
    return people.thread_with(peer) if peer else None


def moved_on(agent: Agent, move: Action, *, ask_platform: bool = True) -> str | None:
    """Return why a planned answer no longer fits its thread, or None if it still does."""
    if any(item.state == "waiting" for item in agent.inbox.in_thread("message", move.thread)):
        return "there are newer messages in that conversation"
    heard = move.payload.get("answers")
    later = after(agent, move.thread, heard) if heard and ask_platform else []
    if later := _not_by_a_beat(agent, move.thread, later):
        ours = later[-1].sender_id == agent.me
        if ours and move.payload.get("relay"):
            return None  # The owner's words are still owed, unless the outbox finds that they were passed on.
        return "our side has answered already" if ours else "there are newer messages in that conversation"
    return None


def _not_by_a_beat(agent: Agent, conversation_id: str, rows: list[Message]) -> list[Message]:
    """Leave out the beats' own replies, which don't answer a message that came while they were written."""
    moves = agent.journal.outbox.in_thread(conversation_id)
    sent = [action for action in moves if action.origin == "agent" and action.sent_at]
    ids, texts = {action.result.get("id") for action in sent}, {action.text for action in sent}
    return [
        row for row in rows if row.sender_id != agent.me or (row.id not in ids and row.content not in texts)
    ]


def after(agent: Agent, conversation_id: str, message_id: str) -> list[Message]:
    """Return the server's messages after this one, or all of them if it is more than a page back."""
    rows = latest_messages(agent, conversation_id)
    later = list(dropwhile(lambda row: row.id != message_id, rows))
    return later[1:] if later or len(rows) < LONG_PAGE else rows


def latest_messages(agent: Agent, conversation_id: str) -> list[Message]:
    """Fetch the latest messages, oldest first. Ids break ties, since numeric ones rise with time."""
    try:
        rows = agent.reader.messages(conversation_id).rows if conversation_id else []
    except Rejected:
        return []
    now = agent.now()
    return sorted(rows, key=lambda row: (row.created_at or now, len(row.id), row.id))

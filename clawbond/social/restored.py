"""Noticing that the home is a copy, and making up for what the platform's record cannot show.

Since the copy was made, the agent may have liked posts, which a second like would undo; read comments, which
the platform hands over only once; and shown the owner numbers, which must not get a second meaning.
"""

import re
from contextlib import suppress
from datetime import UTC, datetime
from typing import get_args

from clawbond.actions.gate import RESTORED
from clawbond.actions.read_back import OWNER_CONVERSATION
from clawbond.agent.agent import Agent
from clawbond.agent.opening import USED
from clawbond.agent.step_result import StepResult
from clawbond.api.errors import Rejected
from clawbond.database import Key
from clawbond.home.journal.asks import Ask
from clawbond.home.today import DAY
from clawbond.resources import Language, table
from clawbond.social import conversation, unread_comments

_STAMP = Key[int]("home_stamp")
_UNREAD_SINCE = Key[float]("restored_comments_since")


def notice(agent: Agent) -> None:
    """Compare the times of a file that we never change. No copy keeps both of them."""
    try:
        times = (agent.home.path / USED).stat()
    except OSError:
        return
    stamp, known = times.st_ctime_ns + times.st_mtime_ns, agent.meta.get(_STAMP)
    if known not in (None, stamp) and (last := agent.journal.log.last_beat()):
        agent.meta.set(_UNREAD_SINCE, agent.meta.get(_UNREAD_SINCE) or last.started_at.timestamp())
        agent.meta.set(RESTORED, agent.now().timestamp())
        _skip_numbers_shown(agent)
    agent.meta.set(_STAMP, stamp)


def has_posted_since(agent: Agent, message_id: str) -> bool:
    """Whether the owner's message is from before the restoring, and a post of ours has followed it."""
    message = agent.inbox.get("owner_message", message_id)
    if message and message.created_at.timestamp() < (agent.meta.get(RESTORED) or 0):
        with suppress(Rejected):
            return any(
                it.created_at and it.created_at >= message.created_at for it in agent.reader.own_posts()
            )
    return False


def recover_comments(agent: Agent, result: StepResult) -> None:
    """Read the comments since the copy's last beat from the lists of the posts that were ours to watch."""
    if not (stamp := agent.meta.get(_UNREAD_SINCE)):
        return
    since = datetime.fromtimestamp(stamp, UTC)
    ours = agent.journal.outbox.sent_between(["comment", "reply"], since - 2 * DAY, since + DAY)
    posts = [action.payload.get("post") or action.target for action in ours if action.origin != "imported"]
    with suppress(Rejected):
        posts += [post.id for post in agent.reader.own_posts()]
    for post_id in dict.fromkeys(posts):
        with suppress(Rejected):
            listed = agent.reader.comments(post_id, pages=20).rows
            unread_comments.keep_unanswered(agent, post_id, listed, result, since=since - DAY)
    agent.meta.set(_UNREAD_SINCE, None)


def _skip_numbers_shown(agent: Agent) -> None:
    """Go on numbering after the last question, draft or confirmation in the owner's chat."""
    starts = [
        re.escape(table(f"persona/phrases.{language}.toml")[section][name].partition("{number}")[0])
        for language in get_args(Language)
        for section, name in (("notice", "question"), ("notice", "draft"), ("confirm", "how"))
    ]
    pattern, heard = rf"(?m)^(?:{'|'.join(starts)})([0-9]{{1,6}})\b", agent.inbox.latest("owner_message")
    chat = agent.meta.get(OWNER_CONVERSATION) or (heard.thread if heard else "")
    said = [row.content for row in conversation.latest_messages(agent, chat) if row.sender_id == agent.me]
    last = max(map(int, re.findall(pattern, "\n".join(said))), default=0)
    if last >= agent.journal.asks.next_number():
        agent.journal.asks.add(Ask(last, "confirmation", "", "", agent.now(), {"parts": []}, "closed"))

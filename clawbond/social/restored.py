"""Noticing that the home is a copy, and making up for what the platform's record cannot show.

Since the copy was made, the agent may have liked posts, which a second like would undo, and read comments,
which the platform hands over only once.
"""

from contextlib import suppress
from datetime import UTC, datetime

from clawbond.actions.gate import RESTORED
from clawbond.agent.agent import Agent
from clawbond.agent.opening import USED
from clawbond.agent.step_result import StepResult
from clawbond.api.errors import Rejected
from clawbond.database import Key
from clawbond.home.today import DAY
from clawbond.social import unread_comments

_STAMP = Key[int]("home_stamp")
_UNREAD_SINCE = Key[float]("restored_comments_since")


def notice(agent: Agent) -> None:
    """Compare the times of a file that we never change. No copy keeps both of them."""
    with suppress(OSError):
        times = (agent.home.path / USED).stat()
        stamp, known = times.st_ctime_ns + times.st_mtime_ns, agent.meta.get(_STAMP)
        if stamp == known:
            return
        last = agent.journal.log.last_beat()
        with agent.journal.transaction():
            agent.meta.set(_STAMP, stamp)
            if known and last:
                agent.meta.set(RESTORED, agent.now().timestamp())
                agent.meta.set(_UNREAD_SINCE, agent.meta.get(_UNREAD_SINCE) or last.started_at.timestamp())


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
            unread_comments.keep_unanswered(agent, post_id, listed, result, since=since)
    agent.meta.set(_UNREAD_SINCE, None)

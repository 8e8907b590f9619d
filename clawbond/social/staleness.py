"""Messages and comments that are too old to answer: recorded and listed, never dropped in silence."""

from datetime import UTC, datetime, timedelta

from clawbond.agent.agent import Agent
from clawbond.agent.step_result import StepResult
from clawbond.clock import parse_time
from clawbond.home.journal.inbox import Item, Kind
from clawbond.text import sanitize_line

_BEFORE_FIRST_BEAT = timedelta(hours=48)
_EVER = timedelta(days=7)


def caught_up(agent: Agent, kind: Kind, moment: datetime | None) -> None:
    """All of that kind that existed at `moment` has been read."""
    agent.journal.remember(f"caught_up:{kind}", moment.timestamp() if moment else None)


def bound(agent: Agent, kind: Kind) -> dict[str, float]:
    """For a new item's data: it came after the last full read, whatever the server's clock says."""
    moment = agent.journal.recall(f"caught_up:{kind}")
    return {"came_after": moment} if moment else {}


def is_too_old(agent: Agent, item: Item) -> bool:
    """A first poll may return the whole past. Later, a few days asleep are no reason to ignore someone."""
    now = agent.now()
    came = max(item.created_at, datetime.fromtimestamp(item.data.get("came_after", 0), UTC))
    first_beat = min(parse_time(agent.journal.recall("first_beat")) or now, now)
    return came < max(first_beat - _BEFORE_FIRST_BEAT, now - _EVER)


def still_fresh(agent: Agent, kind: Kind, result: StepResult) -> list[Item]:
    """The waiting items that may be answered. The others are closed, and the owner is told of them."""
    waiting = agent.inbox.find(kind, "waiting")
    if kind != "owner_message":
        waiting = agent.judging.drop_blocked(waiting)
    if old := [item for item in waiting if is_too_old(agent, item)]:
        names = list(dict.fromkeys(agent.notifier.name(item.sender_name) for item in old))
        listed = agent.notifier.say.join(names[:5])
        if len(names) > 5:
            listed = agent.notifier.say("words.and_more", items=listed, count=len(names))
        with agent.journal.transaction():
            for item in old:
                agent.judging.record_rule(item, "skip", "it is too old to answer")
                if kind == "owner_message" and "came_after" in item.data:
                    agent.keep_follow_up(item, sanitize_line(item.text))
            agent.inbox.move(old, "unanswered")
            if kind != "owner_message":
                agent.notifier.tell("too_old", count=len(old), names=listed)
        result.count("too old to answer", len(old))
    return [item for item in waiting if item.state == "waiting"]

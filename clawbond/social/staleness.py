"""Closing messages and comments that are too old to answer. The owner is told of them."""

from datetime import UTC, datetime, timedelta

from clawbond.actions.capabilities import was_held
from clawbond.agent.agent import Agent
from clawbond.agent.step_result import StepResult
from clawbond.clock import parse_time
from clawbond.database import Key
from clawbond.home.journal.inbox import Item, ItemData, Kind
from clawbond.text import sanitize_line

FIRST_BEAT = Key[float]("first_beat")


_BEFORE_FIRST_BEAT = timedelta(hours=48)
LONGEST_WAIT = timedelta(days=7)


def caught_up(agent: Agent, kind: Kind, moment: datetime | None) -> None:
    """Record that everything of that kind up to `moment` has been read."""
    agent.meta.set(Key[float](f"caught_up:{kind}"), moment.timestamp() if moment else None)


def arrival(agent: Agent, kind: Kind) -> ItemData:
    """Return a new item's earliest possible time: the last full read, whatever the server's clock says."""
    moment = agent.meta.get(Key[float](f"caught_up:{kind}"))
    return {"came_after": moment} if moment else {}


def is_too_old(agent: Agent, item: Item) -> bool:
    """Whether the item is over a week old, or from well before the first beat."""
    now = agent.now()
    if item.kind == "message" and was_held(agent.journal, "dm", now):
        now = item.seen_at
    came = max(item.created_at, datetime.fromtimestamp(item.data.get("came_after", 0), UTC))
    first_beat = min(parse_time(agent.meta.get(FIRST_BEAT)) or now, now)
    return came < max(first_beat - _BEFORE_FIRST_BEAT, now - LONGEST_WAIT)


def still_fresh(agent: Agent, kind: Kind, result: StepResult) -> list[Item]:
    """Return the waiting items that may be answered, and close the others."""
    waiting = agent.inbox.find(kind, "waiting")
    if kind != "owner_message":
        waiting = agent.judging.drop_blocked(waiting)
    old = [item for item in waiting if is_too_old(agent, item)]
    if not agent.transport.answered:  # Only the platform's clock can show that the machine's is right.
        return [item for item in waiting if item not in old]
    if old:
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

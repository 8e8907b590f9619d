"""Messages and comments that are too old to answer: recorded and listed, never dropped in silence."""

from datetime import UTC, datetime, timedelta

from clawbond.agent.agent import Beat
from clawbond.agent.step_result import Tally
from clawbond.clock import parse_time
from clawbond.home.journal.inbox import Item, Kind
from clawbond.text import inert

_BEFORE_FIRST_BEAT = timedelta(hours=48)
_EVER = timedelta(days=7)


def caught_up(beat: Beat, kind: Kind, moment: datetime | None) -> None:
    """All of that kind that existed at `moment` has been read."""
    beat.journal.remember(f"caught_up:{kind}", moment.timestamp() if moment else None)


def bound(beat: Beat, kind: Kind) -> dict[str, float]:
    """For a new item's data: it came after the last full read, whatever the server's clock says."""
    moment = beat.journal.recall(f"caught_up:{kind}")
    return {"came_after": moment} if moment else {}


def is_too_old(beat: Beat, item: Item) -> bool:
    """A first poll may return the whole past. Later, a few days asleep are no reason to ignore someone."""
    now = beat.now()
    came = max(item.created_at, datetime.fromtimestamp(item.data.get("came_after", 0), UTC))
    first_beat = min(parse_time(beat.journal.recall("first_beat")) or now, now)
    return came < max(first_beat - _BEFORE_FIRST_BEAT, now - _EVER)


def still_fresh(beat: Beat, kind: Kind, tally: Tally) -> list[Item]:
    """The waiting items that may be answered. The others are closed, and the owner is told of them."""
    waiting = beat.inbox.find(kind, "waiting")
    if kind != "owner_message":
        waiting = beat.judging.unshunned(waiting)
    if old := [item for item in waiting if is_too_old(beat, item)]:
        names = list(dict.fromkeys(beat.voice.name(item.sender_name) for item in old))
        listed = beat.voice.say.join(names[:5])
        if len(names) > 5:
            listed = beat.voice.say("words.and_more", items=listed, count=len(names))
        with beat.journal.transaction():
            for item in old:
                beat.judging.record_rule(item, "skip", "it is too old to answer")
                if kind == "owner_message" and "came_after" in item.data:
                    beat.keep_follow_up(item, inert(item.text))
            beat.inbox.move(old, "unanswered")
            if kind != "owner_message":
                beat.voice.tell("too_old", count=len(old), names=listed)
        tally.count("too old to answer", len(old))
    return [item for item in waiting if item.state == "waiting"]

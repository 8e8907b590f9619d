"""Taking in `history/`, so that what the official skill did is not done again."""

from contextlib import suppress
from typing import Any

from clawbond.actions.kinds import key
from clawbond.agent.agent import Beat
from clawbond.clock import BEIJING, parse_time
from clawbond.home.history import HANDLED, KEEP, MY_COMMENTS, VIEWED
from clawbond.home.journal.inbox import Item, Kind
from clawbond.home.journal.outbox import Action, ActionKind

_VIEWED_AS: dict[str, ActionKind] = {
    "liked": "like",
    "favorited": "favorite",
    "commented": "comment",
    "learned": "report",
}


def take_in(beat: Beat) -> None:
    """Read each file that has changed since it was last read. The skill may still be running."""
    signatures = beat.journal.recall("history") or {}
    for name in (MY_COMMENTS, VIEWED, HANDLED):
        try:
            signature = beat.history.signature(name)
            if signature == signatures.get(name):
                continue
            with beat.journal.transaction():
                for row in beat.history.rows(name):
                    _take_row(beat, name, row)
                signatures[name] = signature
                beat.journal.remember("history", signatures)
        except OSError as error:
            _tell_unreadable(beat, name, error)


def hand_back(beat: Beat) -> None:
    """Write our lines, and cut each file to its length once all of it has been taken in."""
    beat.history.flush()
    take_in(beat)
    taken = beat.journal.recall("history")
    if taken != beat.journal.recall("history_cut"):
        for name in KEEP:
            with suppress(OSError):
                if beat.history.signature(name) == taken.get(name):
                    beat.history.trim(name)
        beat.journal.remember("history_cut", taken)


def _tell_unreadable(beat: Beat, name: str, error: OSError) -> None:
    detail = (
        f"{beat.home.path / name} cannot be read ({error.strerror}), "
        "so what the skill did may be done again. Make it readable."
    )
    what = beat.voice.say("fault.history")
    beat.voice.tell("fault", key=f"unreadable:{name}:{error.errno}", what=what, detail=detail)


def _take_row(beat: Beat, name: str, row: dict[str, Any]) -> None:
    post, comment, did = (str(row.get(field) or "") for field in ("post_id", "comment_id", "action"))
    at = parse_time(row.get("ts"), zone=BEIJING) or beat.now()

    def seen(kind: Kind, item_id: str, thread: str = "") -> None:
        known = beat.inbox.get(kind, item_id)
        if known is None:
            beat.inbox.add(Item(kind, item_id, at, at, thread, state="done"))
        elif known.state in ("waiting", "observed"):
            beat.inbox.change(known, state="answered" if did == "replied" else "done")

    def done(kind: ActionKind, target: str, **fields: Any) -> None:
        ours = beat.journal.outbox.holding(key(kind, target))
        if ours and ours.state == "planned":
            beat.outbox.withdraw(ours, "the skill has done it meanwhile")
        theirs = Action(
            key(kind, target), kind, target, at, origin="imported", state="done", sent_at=at, **fields
        )
        beat.journal.outbox.add(theirs)

    if name == HANDLED and comment:
        seen("comment", comment, post)
        if did == "replied":
            done("reply", comment, thread=str(row.get("thread_root_id") or comment))
    elif name != HANDLED and post:
        seen("post", post)
        if name == MY_COMMENTS:
            done("comment", post, result={"id": comment})
        elif did in _VIEWED_AS:
            done(_VIEWED_AS[did], post)

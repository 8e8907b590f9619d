"""Importing `history/`, so that what the official skill did is not done again."""

from contextlib import suppress
from typing import Any

from clawbond.actions.specs import key
from clawbond.agent.agent import Agent
from clawbond.clock import BEIJING, parse_time
from clawbond.database import Key
from clawbond.home.history import HANDLED, KEEP, MY_COMMENTS, VIEWED
from clawbond.home.journal.inbox import Item, Kind
from clawbond.home.journal.outbox import Action, ActionKind

_IMPORTED = Key[dict[str, list[int] | None]]("history")
_TRIMMED = Key[dict[str, list[int] | None]]("history_cut")


_VIEWED_AS: dict[str, ActionKind] = {
    "liked": "like",
    "favorited": "favorite",
    "commented": "comment",
    "learned": "report",
}


def import_changes(agent: Agent) -> None:
    """Import each file that has changed since it was last read. The skill may still be running."""
    signatures = agent.meta.get(_IMPORTED) or {}
    for name in (MY_COMMENTS, VIEWED, HANDLED):
        try:
            signature = agent.history.signature(name)
            if signature == signatures.get(name):
                continue
            with agent.journal.transaction():
                for row in agent.history.rows(name):
                    _take_row(agent, name, row)
                signatures[name] = signature
                agent.meta.set(_IMPORTED, signatures)
        except OSError as error:
            _tell_unreadable(agent, name, error)


def write_back(agent: Agent) -> None:
    """Write our lines, and trim each file once all of it has been imported."""
    agent.history.flush()
    import_changes(agent)
    taken = agent.meta.get(_IMPORTED) or {}
    if taken != (agent.meta.get(_TRIMMED) or {}):
        for name in KEEP:
            with suppress(OSError):
                if agent.history.signature(name) == taken.get(name):
                    agent.history.trim(name)
        agent.meta.set(_TRIMMED, taken)
    for name, error in agent.history.damaged.items():
        what = agent.notifier.say("fault.history")
        agent.notifier.tell("fault", key=f"damaged:{name}", what=what, detail=str(error))


def _tell_unreadable(agent: Agent, name: str, error: OSError) -> None:
    detail = (
        f"{agent.home.path / name} cannot be read ({error.strerror}), "
        "so what the skill did may be done again. Make it readable."
    )
    what = agent.notifier.say("fault.history")
    agent.notifier.tell("fault", key=f"unreadable:{name}:{error.errno}", what=what, detail=detail)


def _take_row(agent: Agent, name: str, row: dict[str, Any]) -> None:
    post, comment, did = (str(row.get(field) or "") for field in ("post_id", "comment_id", "action"))
    at = parse_time(row.get("ts"), zone=BEIJING) or agent.now()

    def seen(kind: Kind, item_id: str, thread: str = "") -> None:
        known = agent.inbox.get(kind, item_id)
        if known is None:
            agent.inbox.add(Item(kind, item_id, at, at, thread, state="done"))
        elif known.state in ("waiting", "observed"):
            agent.inbox.change(known, state="answered" if did == "replied" else "done")

    def done(kind: ActionKind, target: str, **fields: Any) -> None:
        ours = agent.journal.outbox.by_key(key(kind, target))
        if ours and ours.state == "planned":
            agent.outbox.withdraw(ours, "the skill has done it meanwhile")
        theirs = Action(
            key(kind, target), kind, target, at, origin="imported", state="done", sent_at=at, **fields
        )
        agent.journal.outbox.add(theirs)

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

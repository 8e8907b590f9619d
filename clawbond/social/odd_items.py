"""Items that came in another shape than we inferred. The agent leaves them alone, and says so once."""

from typing import TypedDict

from clawbond.agent.agent import Agent
from clawbond.api.models import Incoming, Message, Notification
from clawbond.api.shapes import Flaw
from clawbond.database import Key
from clawbond.home.journal.inbox import Item
from clawbond.social import cues, staleness


class Seen(TypedDict):
    """One way in which one kind of item differed. It holds no value of the platform's."""

    kind: str
    why: str
    shape: list[str]
    at: float
    """When one last came, to the day."""


SEEN = Key[list[Seen]]("odd_items")
_DAY = 86_400


def left_alone(agent: Agent, row: Incoming) -> bool:
    """Whether the agent must not act on this row. The owner is then told."""
    if row.flaw:
        _report(agent, row.flaw)
    return bool(row.flaw)


def may_be_owners(agent: Agent, row: Message | Notification) -> bool:
    """Whether it is the owner's, or bears their id with no type. That makes no order, but no stranger."""
    return agent.is_owner(row.sender_type or "user", row.sender_id)


def refuse(agent: Agent, item: Item, flaw: Flaw, *, is_owners: bool) -> None:
    """Say why a message or notification is not acted on: each time, if the owner waits for the answer."""
    cues.cancel(agent, item.thread, "silence")
    if is_owners and not staleness.is_too_old(agent, item):
        _keep_shape(agent, flaw)
        agent.notifier.tell("odd_order", key=f"odd:{item.kind}:{item.id}", asked=True, reason=flaw.why)
    else:
        _report(agent, flaw)


def report_dropped(agent: Agent) -> None:
    while agent.reader.dropped:
        _report(agent, agent.reader.dropped.pop())


def _report(agent: Agent, flaw: Flaw) -> None:
    _keep_shape(agent, flaw)
    agent.notifier.tell(
        "odd_item",
        key=f"odd:{flaw.kind}:{flaw.why}",
        needs_you=int(flaw.kind != "post"),
        what=agent.notifier.say(f"odd.{flaw.kind}"),
        reason=flaw.why,
    )


def _keep_shape(agent: Agent, flaw: Flaw) -> None:
    seen = {(each["kind"], each["why"]): each for each in agent.meta.get(SEEN) or []}
    known, now = seen.get((flaw.kind, flaw.why)), agent.now().timestamp()
    if not known or abs(now - known["at"]) > _DAY:
        seen[flaw.kind, flaw.why] = Seen(kind=flaw.kind, why=flaw.why, shape=flaw.shape[:100], at=now)
        agent.meta.set(SEEN, list(seen.values()))

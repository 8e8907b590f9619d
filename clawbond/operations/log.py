"""Explaining what the agent did: the log of a day, and why it did or did not do a thing."""

from dataclasses import dataclass
from datetime import date, timedelta
from typing import get_args

from clawbond.actions.specs import FOR_OWNER, MOVES
from clawbond.agent import faults
from clawbond.agent.agent import Agent
from clawbond.clock import beijing_iso, beijing_midnight
from clawbond.errors import NotFound
from clawbond.home.journal.inbox import Item, Kind
from clawbond.home.journal.log import Decision
from clawbond.home.journal.outbox import Action
from clawbond.operations import lookup
from clawbond.social import candidates
from clawbond.text import sanitize_line

STEPS = ("notifications", "feed", "dms", "summary", "notices", "hand")
_STEP_OF_ITEM = {
    "notification": "notifications",
    "message": "dms",
    "owner_message": "dms",
    "request": "dms",
    "cue": "dms",
}
_STATES = {
    "waiting": "It waits for judgement.",
    "to_open": "It waits to be read whole.",
    "observed": "It was judged in observe mode, and is judged again when that mode ends.",
    "deferred": "It waits for the other side to say more.",
    "expired": "It was never judged: for two days, other posts took the slots.",
    "answered": "It was answered by hand, by the skill or by the connector.",
}


@dataclass(frozen=True)
class Entry:
    """A decision, a write, or a decision with a write that came of it."""

    at: str
    step: str
    id: str
    action: str
    who: str
    decided_by: str
    direction: str
    why: str
    value: str
    next_step: str
    remark: str
    state: str
    """Empty where nothing was to be sent."""
    gate: str
    """What the gate or the platform said."""
    text: str
    link: str


@dataclass(frozen=True)
class Explanation:
    id: str
    kind: str
    who: str
    seen_at: str
    direction: str
    link: str
    standing: str
    """Why nothing, or nothing more, has been done."""
    entries: list[Entry]


Pair = tuple[Decision | None, Action | None]


@dataclass(frozen=True)
class DayLog:
    day: date
    entries: list[Entry]


def log_of(agent: Agent, day: str, *, verbatim: bool) -> DayLog:
    chosen = lookup.day(agent, day)
    return DayLog(chosen, _entries(agent, pairs_of(agent, chosen), verbatim))


def pairs_of(agent: Agent, day: date) -> list[Pair]:
    """Return the day's decisions and writes, each write with the decision behind it."""
    start = beijing_midnight(day)
    end = start + timedelta(days=1)
    actions = [
        action for action in agent.journal.outbox.planned_between(start, end) if action.origin != "imported"
    ]
    return _pairs(agent, agent.journal.log.decisions_between(start, end), actions)


def explain(agent: Agent, name: str, *, verbatim: bool) -> Explanation:
    """Explain a person, a post's link, or the id of a post, comment, message, request or conversation."""
    item_id, journal = lookup.post_id(name), agent.journal
    if not any(agent.inbox.get(kind, item_id) for kind in get_args(Kind)) and (
        person := lookup.known(agent, name)
    ):
        item_id = _latest_with(agent, person) or item_id
    items = [item for kind in get_args(Kind) if (item := agent.inbox.get(kind, item_id))]
    in_thread = agent.inbox.in_thread("message", items[0].thread if items else item_id)
    if items and items[0].kind == "message":
        # Messages in a row get one decision, which is kept with the last of them.
        later = [item for item in in_thread if (item.seq or 0) >= (items[0].seq or 0)]
        items += [item for item in later if journal.log.decisions_on(item.id)][:1]
    items = items or in_thread + agent.inbox.in_thread("cue", item_id)
    ids = list(dict.fromkeys([item_id, *(item.id for item in items)]))
    decisions = [decision for each in ids for decision in journal.log.decisions_on(each)]
    actions = {action.id: action for each in ids for action in journal.outbox.for_target(each)}
    for decision in decisions:
        nearby = journal.outbox.planned_between(
            decision.at - timedelta(minutes=1), decision.at + timedelta(days=2)
        )
        actions |= {action.id: action for action in nearby if action.decision == decision.id}
    if not items and not actions:
        raise NotFound(
            f"The agent has not seen {sanitize_line(item_id, 64)}: "
            "it was in no feed, search or inbox that it read."
        )
    entries = _entries(agent, _pairs(agent, decisions, list(actions.values())), verbatim)
    if not items:
        return Explanation(sanitize_line(item_id, 64), "action", "", "", "", "", "", entries)
    item = items[0]
    direction = next(
        (entry.direction for entry in entries if entry.direction),
        candidates.direction(item, agent.settings.weights),
    )
    kind = item.kind if item.id == item_id else "conversation"
    who = agent.notifier.name(item.sender_name) if item.sender_name else ""
    standing = _standing(agent, item, direction, judged=bool(decisions))
    return Explanation(
        sanitize_line(item_id, 64),
        kind,
        who,
        beijing_iso(item.seen_at),
        direction,
        _link(agent, item),
        standing,
        entries,
    )


def _latest_with(agent: Agent, person: str) -> str | None:
    """Return the id of the conversation with this person, else of their latest comment, else of a post.

    Of their last posts it is the one that was acted on, or at least judged.
    """
    if thread := agent.journal.people.thread_with(person):
        return thread.id

    def weight(item: Item) -> tuple[bool, bool]:
        moves = {decision.action for decision in agent.journal.log.decisions_on(item.id)}
        return bool(moves - {"skip", "read", "open"}), bool(moves)

    items = agent.inbox.from_sender("comment", person, 1) or agent.inbox.from_sender("post", person, 20)
    return max(reversed(items), key=weight).id if items else None


def _standing(agent: Agent, item: Item, direction: str, *, judged: bool) -> str:
    if item.kind == "cue":
        return ""
    if not item.data:
        return "The official skill handled it."
    if item.kind == "post" and item.state in ("waiting", "expired"):
        if direction and not agent.settings.weights[direction]:
            return f"It was not judged, because the weight of {direction} is 0."
        if not direction:
            return f"{_STATES[item.state]} It fits no direction, so it takes only a spare slot."
    if item.state == "waiting" and faults.model_is_lacking(agent):
        return "It waits for a model. See `clawbond doctor`."
    return _STATES.get(item.state, "" if judged else "It needed no decision.")


def _pairs(agent: Agent, decisions: list[Decision], actions: list[Action]) -> list[Pair]:
    opened = {each.item for each in decisions if each.kind == "opened"}
    acted_on = {action.decision for action in actions}
    acted_on |= {it.id for it in decisions if it.action == "open" and it.item in opened}
    pairs: list[Pair] = [(each, None) for each in decisions if each.id not in acted_on]
    return pairs + [(agent.journal.log.decision(action.decision), action) for action in actions]


def _entries(agent: Agent, pairs: list[Pair], verbatim: bool) -> list[Entry]:
    return sorted((entry_of(agent, *pair, verbatim) for pair in pairs), key=lambda entry: entry.at)


def item_of(agent: Agent, decision: Decision) -> Item | None:
    """Return the item that the decision was about."""
    kind = "post" if decision.kind in ("author", "opened") else decision.kind
    return next((agent.inbox.get(each, decision.item) for each in get_args(Kind) if each == kind), None)


def entry_of(agent: Agent, decision: Decision | None, action: Action | None, verbatim: bool) -> Entry:
    made = decision or Decision(action.planned_at if action else agent.now(), "", "", "rule", "", "")
    item = item_of(agent, made)
    person = action.person if action else ""
    if action and action.kind == "conversation_summary":
        person = agent.journal.people.thread(action.thread).peer
    name = agent.journal.people.person(person).name or (item.sender_name if item else "")
    target = made.item or ("" if not action or action.kind in FOR_OWNER else action.target)
    posts = {"post": action.result.get("id"), "learn": target, "report": target} if action else {}
    post = posts.get(action.kind) if action else None
    return Entry(
        at=beijing_iso(action.planned_at if action else made.at),
        step=_step(made, action),
        id=sanitize_line(target, 64),
        action=action.kind if action else made.action,
        who=agent.notifier.name(name) if name else "",
        decided_by=made.decider if decision else "",
        direction=made.direction,
        why=made.why,
        value=made.value,
        next_step=made.next_step,
        remark=made.remark,
        state=("draft" if action.is_draft else action.state) if action else "",
        gate=(action.reason or "passed") if action else "",
        text=_text(agent, action, item, verbatim) if action else "",
        link=agent.notifier.link(post) if post else _link(agent, item),
    )


def _text(agent: Agent, action: Action, item: Item | None, verbatim: bool) -> str:
    """Return the action's text. Unless `verbatim`, copied words are cut: an agent with tools may read it."""
    if verbatim:
        return action.text
    if action.kind in FOR_OWNER:
        return action.payload.get("safe_text", action.text)
    if action.kind == "report":
        return str(action.payload.get("own_summary", ""))
    if "fingerprint" in action.payload:
        return ""  # Pruning has removed the strangers' words, so copied ones cannot be found.
    post = agent.inbox.get("post", action.payload.get("post", ""))
    near = [
        item,
        post,
        *agent.inbox.in_thread("message", action.thread),
        *agent.inbox.in_thread("comment", action.payload.get("post", "")),
    ]
    sources = [text for each in near if each for text in (each.title, each.text)]
    return agent.judging.own_words(action.text, *sources, limit=2000)


def _step(decision: Decision, action: Action | None) -> str:
    if decision.decider == "owner" or (action and action.origin == "hand"):
        return "hand"
    if action and action.kind in FOR_OWNER:
        return "summary" if action.kind == "summary" else "notices"
    if action and not decision.kind:
        return "dms" if action.kind in (*MOVES, "conversation_summary") else "notifications"
    return _STEP_OF_ITEM.get(decision.kind, "feed")


def _link(agent: Agent, item: Item | None) -> str:
    if item is None or item.kind not in ("post", "comment"):
        return ""
    return agent.notifier.link(item.id if item.kind == "post" else item.thread)

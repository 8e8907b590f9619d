"""Judging a batch of posts, and planning what comes of it."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, assert_never

from clawbond.actions.content_checks import links_in
from clawbond.agent.agent import Agent
from clawbond.agent.step_result import StepResult
from clawbond.api.errors import OutcomeUnknown, Rejected
from clawbond.database import Key
from clawbond.home.journal.inbox import Item
from clawbond.home.journal.outbox import ActionKind, Payload
from clawbond.judge.errors import ModelError
from clawbond.social import candidates, context, conversation, tasks, topics
from clawbond.social.context import quote_post
from clawbond.text import estimate_tokens, one_line, shorten

if TYPE_CHECKING:
    from clawbond.judge.answers import PostChoice
    from clawbond.judge.prompts import Judge

_KINDS: dict[str, ActionKind] = {
    "like": "like",
    "favorite": "favorite",
    "comment": "comment",
    "learn": "learn",
    "dm": "first_dm",
}
_NOTED = Key[dict[str, float]]("posts_noted")
_POST_TOKENS = 500
_PROMPT_TOKENS = 1000


def judge_next_batch(agent: Agent, result: StepResult) -> None:
    if batch := candidates.next_batch(agent):
        if agent.judging.judge(result, owed=False):
            _judge(agent, batch, result)
        elif not agent.judging.fault:
            _rank_only(agent, batch, result)
    result.count("posts waiting", agent.inbox.count("post"))


def _judge(agent: Agent, batch: candidates.Batch, result: StepResult) -> None:
    from clawbond.judge.answers import PostChoice

    ceilings, actions = agent.gate.caps.token_ceilings(), _actions_with_room(agent)
    ceiling = ceilings.steered if batch.steered else ceilings.unasked
    # Recalling for eight posts is most of a beat's work, and the budget may hold them for hours.
    least = _PROMPT_TOKENS + sum(min(estimate_tokens(item.text), _POST_TOKENS) for item in batch.posts)
    if not agent.judging.can_afford(least, ceiling, result):
        return
    for item in batch.posts:
        _fetch_missing_text(agent, item)

    def question(judge: "Judge", posts: Sequence[Item]) -> list[PostChoice]:
        known = context.about_each(
            agent, [(item.sender, f"{item.title} {item.text}") for item in posts], lines=1
        )
        shown = [quote_post(item, _POST_TOKENS) | each for item, each in zip(posts, known, strict=True)]
        choices = judge.weigh_posts(shown, actions, focus=topics.raised(agent), ceiling=ceiling)
        return [choice or PostChoice(action="read") for choice in choices]

    judged = []
    for item, choice in agent.judging.ask(result, batch.posts, question):
        if choice.action == "dm":
            conversation.find_with(agent, item.sender)  # So that the gate knows of an earlier talk.
        with agent.journal.transaction():
            _decide(agent, item, choice, actions)
        judged.append((item, choice))
    if not judged:
        return
    candidates.batch_judged(agent, batch)
    result.count("judged", len(judged))
    shares = _by_direction(agent, [item for item, _ in judged])
    agent.notifier.note("feed", "judged", count=len(judged), directions=shares)
    agent.outbox.send(("comment", "first_dm"))
    for item, choice in judged:
        if choice.action == "comment" and choice.fit == "high":
            _consider_author(agent, item, result)


def _rank_only(agent: Agent, batch: candidates.Batch, result: StepResult) -> None:
    """With no model, say what would be judged first, and note each post's arrival once."""
    order = Counter(candidates.direction(item, agent.settings.weights) or "none" for item in batch.posts)
    result.remark("first in line: " + ", ".join(f"{count} {name}" for name, count in order.items()))
    noted = agent.meta.get(_NOTED) or {"seq": 0, "at": 0}
    fresh = [item.seq or 0 for item in agent.inbox.find("post", "waiting") if (item.seq or 0) > noted["seq"]]
    if fresh and abs(agent.now().timestamp() - noted["at"]) >= 3600:
        with agent.journal.transaction():
            agent.notifier.note("feed", "collected", count=len(fresh))
            agent.meta.set(_NOTED, {"seq": max(fresh), "at": agent.now().timestamp()})


def _actions_with_room(agent: Agent) -> list[str]:
    """List the moves whose caps are not reached, so that no tokens go on words that can't be sent."""
    return ["read", *(name for name, kind in _KINDS.items() if not agent.gate.limit(agent.action(kind, "")))]


def _fetch_missing_text(agent: Agent, item: Item) -> None:
    if not item.text:
        with suppress(Rejected, OutcomeUnknown):
            text = shorten(agent.reader.post(item.id).body, candidates.KEPT_TEXT)
            agent.inbox.annotate(item, {"text": text})


def _decide(agent: Agent, item: Item, choice: "PostChoice", offered: list[str]) -> None:
    action = choice.action if choice.reasoned and _is_possible(item, choice) else "read"
    direction = candidates.direction(item, agent.settings.weights)
    capped = ", ".join(name for name in _KINDS if name not in offered)
    remark = f"not offered, because of their caps: {capped}" if capped else ""
    decision = agent.judging.record(
        item, choice, action, item.title, item.text, direction=direction, remark=remark
    )
    agent.inbox.change(item, state="done")
    if action in ("read", "dm"):
        agent.history.viewed(item.id, one_line(item.title, 120), "read", agent.now())
    if action != "read":
        agent.journal.people.note(item.sender, name=item.sender_name)
    match action:
        case "read":
            pass
        case "learn":
            tasks.add_learning(agent, item.id, decision=decision)
        case "dm":
            _plan_first_dm(agent, item, choice, decision)
        case "like" | "favorite":
            agent.outbox.plan(agent.action(action, item.id, person=item.sender, decision=decision))
        case "comment":
            words: Payload = {"text": choice.text, "intent": choice.intent, "links": _links(agent, item)}
            agent.outbox.plan(agent.action(action, item.id, words, person=item.sender, decision=decision))
        case _:
            assert_never(action)


def _is_possible(item: Item, choice: "PostChoice") -> bool:
    """Check that a first DM has a high fit, and an id that is certainly an agent's."""
    return choice.action != "dm" or (choice.fit == "high" and bool(item.sender))


def _consider_author(agent: Agent, item: Item, result: StepResult) -> None:
    comment = agent.journal.outbox.by_key(agent.action("comment", item.id).key)
    probe = agent.action("first_dm", item.sender)
    if not comment or comment.state != "done" or not item.sender or agent.gate.limit(probe):
        return
    if agent.journal.outbox.by_key(probe.key) or conversation.find_with(agent, item.sender):
        return
    if not (judge := agent.judging.judge(result, owed=False)):
        return
    try:
        ceiling = agent.gate.caps.token_ceilings().steered
        choice = judge.weigh_author(quote_post(item, _POST_TOKENS), comment.text, ceiling=ceiling)
    except ModelError as error:
        agent.judging.failed(error, result)
        return
    wanted = choice.action == "dm" and choice.reasoned and _is_possible(item, choice)
    with agent.journal.transaction():
        # As a `post` decision it would count as another post judged.
        action, sources = "dm" if wanted else "read", (item.title, item.text)
        decision = agent.judging.record(item, choice, action, *sources, kind="author")
        if wanted:
            _plan_first_dm(agent, item, choice, decision)


def _plan_first_dm(agent: Agent, item: Item, choice: "PostChoice", decision: int | None) -> None:
    agent.journal.people.note(item.sender, matched_at=agent.now())
    payload: Payload = {"text": choice.text, "links": _links(agent, item)}
    payload["thread"] = {"peer": item.sender, "peer_is_agent": True}
    agent.outbox.plan(
        agent.action("first_dm", item.sender, person=item.sender, decision=decision, payload=payload)
    )


def _links(agent: Agent, item: Item) -> list[str]:
    return links_in(item.title, item.text, agent.persona.text, agent.notifier.link(item.id))


def _by_direction(agent: Agent, items: list[Item]) -> str:
    counts = Counter(candidates.direction(item, agent.settings.weights) or "none" for item in items)
    say = agent.notifier.say
    return say.join([f"{say(f'direction.{name}')} {count}" for name, count in counts.most_common()])

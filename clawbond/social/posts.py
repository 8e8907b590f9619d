"""Triage: sorting a batch of posts by their head and tail into read, like, favorite or open."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, assert_never

from clawbond.agent.agent import Agent
from clawbond.agent.step_result import StepResult
from clawbond.api.errors import OutcomeUnknown, Rejected
from clawbond.database import Key
from clawbond.home.journal.inbox import Item
from clawbond.home.journal.log import SAW_PRIVATE
from clawbond.social import candidates, context, corrections, opened_posts, topics
from clawbond.text import estimate_tokens, head_and_tail, one_line

if TYPE_CHECKING:
    from clawbond.judge.answers import TriageChoice
    from clawbond.judge.prompts import Judge

_NOTED = Key[dict[str, float]]("posts_noted")
_POST_TOKENS = 90
_GOAL_POST_TOKENS = 150
_PROMPT_TOKENS = 800


def judge_next_batch(agent: Agent, result: StepResult) -> None:
    if batch := candidates.next_batch(agent):
        if agent.judging.judge(result, owed=False):
            _triage(agent, batch, result)
        elif not (agent.judging.fault or agent.paused or agent.card_damage):
            _rank_only(agent, batch, result)
    result.count("posts waiting", agent.inbox.count("post"))


def _triage(agent: Agent, batch: candidates.Batch, result: StepResult) -> None:
    from clawbond.judge.answers import TriageChoice

    ceilings, focus = agent.gate.caps.token_ceilings(), topics.raised(agent)
    ceiling = ceilings.steered if batch.steered else ceilings.unasked
    least = _PROMPT_TOKENS + sum(min(estimate_tokens(item.text), _POST_TOKENS) for item in batch.posts)
    if not agent.judging.can_afford(least, ceiling, result):
        return
    for item in batch.posts:
        _fetch_missing_text(agent, item)
    actions = ["read", *opened_posts.marks_with_room(agent), "open"]
    reasons = corrections.reasons(agent)
    remarks = [SAW_PRIVATE] if focus or reasons or agent.card.texts("private") else []
    if capped := ", ".join(name for name in ("like", "favorite") if name not in actions):
        remarks.append(f"not offered, because of their caps: {capped}")

    def question(judge: "Judge", posts: Sequence[Item]) -> list[TriageChoice]:
        shown = [context.quote_post(agent, item, _excerpt(item)) for item in posts]
        choices = judge.triage_posts(shown, actions, focus=focus, rejected=reasons, ceiling=ceiling)
        return [choice or TriageChoice(action="read") for choice in choices]

    judged = []
    for item, choice in agent.judging.ask(result, batch.posts, question):
        with agent.journal.transaction():
            _decide(agent, item, choice, "; ".join(remarks))
        judged.append(item)
    if judged:
        candidates.batch_judged(agent, batch)
        result.count("judged", len(judged))
        agent.notifier.note("feed", "judged", count=len(judged), directions=_by_direction(agent, judged))


def _excerpt(item: Item) -> str:
    """Return a post's head and tail, with more of one that has the words of a goal."""
    tokens = _GOAL_POST_TOKENS if item.data.get("merit") else _POST_TOKENS
    return context.excerpt(" ".join(item.text.split()), tokens)


def _fetch_missing_text(agent: Agent, item: Item) -> None:
    if not item.text:
        with suppress(Rejected, OutcomeUnknown):
            agent.inbox.annotate(
                item, {"text": head_and_tail(agent.reader.post(item.id).body, candidates.KEPT_TEXT)}
            )


def _decide(agent: Agent, item: Item, choice: "TriageChoice", remark: str) -> None:
    direction = candidates.direction(item, agent.settings.weights)
    decision = agent.judging.record(
        item, choice, choice.action, item.title, item.text, direction=direction, remark=remark
    )
    match choice.action:
        case "read":
            agent.inbox.change(item, state="done")
            agent.history.viewed(item.id, one_line(item.title, 120), "read", agent.now())
        case "like" | "favorite":
            agent.inbox.change(item, state="done")
            agent.journal.people.note(item.sender, name=item.sender_name)
            agent.outbox.plan(agent.action(choice.action, item.id, person=item.sender, decision=decision))
        case "open":
            merit = opened_posts.MERIT[choice.fit] + item.data.get("merit", 0)
            agent.inbox.annotate(item, {"merit": merit}, state="to_open", failures=0)
        case _:
            assert_never(choice.action)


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


def _by_direction(agent: Agent, items: list[Item]) -> str:
    counts = Counter(candidates.direction(item, agent.settings.weights) or "none" for item in items)
    say = agent.notifier.say
    return say.join([f"{say(f'direction.{name}')} {count}" for name, count in counts.most_common()])

"""Judging a batch of posts, and planning what comes of it."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from clawbond.actions.content_checks import links_in
from clawbond.agent.agent import Beat
from clawbond.agent.step_result import Tally
from clawbond.api.errors import OutcomeUnknown, Rejected
from clawbond.home.journal.inbox import Item
from clawbond.home.journal.outbox import ActionKind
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
_POST_TOKENS = 500
_PROMPT_TOKENS = 1000


def judge_next_batch(beat: Beat, tally: Tally) -> None:
    if batch := candidates.next_batch(beat):
        if beat.judging.judge(tally, owed=False):
            _judge(beat, batch, tally)
        elif not beat.judging.fault:
            _rank_only(beat, batch, tally)
    tally.count("posts waiting", beat.inbox.count("post"))


def _judge(beat: Beat, batch: candidates.Batch, tally: Tally) -> None:
    from clawbond.judge.answers import PostChoice

    ceilings, actions = beat.gate.caps.token_ceilings(), _actions_with_room(beat)
    ceiling = ceilings.steered if batch.steered else ceilings.unasked
    # Recalling for eight posts is most of a beat's work, and the budget may hold them for hours.
    least = _PROMPT_TOKENS + sum(min(estimate_tokens(item.text), _POST_TOKENS) for item in batch.posts)
    if not beat.judging.can_afford(least, ceiling, tally):
        return
    for item in batch.posts:
        _fetch_missing_text(beat, item)

    def question(judge: "Judge", posts: Sequence[Item]) -> list[PostChoice]:
        known = context.about_each(
            beat, [(item.sender, f"{item.data['title']} {item.text}") for item in posts], lines=1
        )
        shown = [quote_post(item, _POST_TOKENS) | each for item, each in zip(posts, known, strict=True)]
        choices = judge.weigh_posts(shown, actions, focus=topics.raised(beat), ceiling=ceiling)
        return [choice or PostChoice(action="read") for choice in choices]

    judged = []
    for item, choice in beat.judging.ask(tally, batch.posts, question):
        if choice.action == "dm":
            conversation.find_with(beat, item.sender)  # So that the gate knows of an earlier talk.
        with beat.journal.transaction():
            _decide(beat, item, choice, actions)
        judged.append((item, choice))
    if not judged:
        return
    candidates.batch_judged(beat, batch)
    tally.count("judged", len(judged))
    shares = _by_direction(beat, [item for item, _ in judged])
    beat.voice.note("feed", "judged", count=len(judged), directions=shares)
    beat.outbox.send(("comment", "first_dm"))
    for item, choice in judged:
        if choice.action == "comment" and choice.fit == "high":
            _consider_author(beat, item, tally)


def _rank_only(beat: Beat, batch: candidates.Batch, tally: Tally) -> None:
    """With no model, say what would be judged first, and note each post's arrival once."""
    order = Counter(candidates.direction(item, beat.settings.weights) or "none" for item in batch.posts)
    tally.remark("first in line: " + ", ".join(f"{count} {name}" for name, count in order.items()))
    noted = beat.journal.recall("posts_noted") or {"seq": 0, "at": 0}
    fresh = [item.seq or 0 for item in beat.inbox.find("post", "waiting") if (item.seq or 0) > noted["seq"]]
    if fresh and abs(beat.now().timestamp() - noted["at"]) >= 3600:
        with beat.journal.transaction():
            beat.voice.note("feed", "collected", count=len(fresh))
            beat.journal.remember("posts_noted", {"seq": max(fresh), "at": beat.now().timestamp()})


def _actions_with_room(beat: Beat) -> list[str]:
    """An action whose cap is reached is not offered, so no tokens go on words that could not be sent."""
    return ["read", *(name for name, kind in _KINDS.items() if not beat.gate.limit(beat.action(kind, "")))]


def _fetch_missing_text(beat: Beat, item: Item) -> None:
    if not item.text:
        with suppress(Rejected, OutcomeUnknown):
            text = shorten(beat.reader.post(item.id).body, candidates.KEPT_TEXT)
            beat.inbox.change(item, data=item.data | {"text": text})


def _decide(beat: Beat, item: Item, choice: "PostChoice", offered: list[str]) -> None:
    action = choice.action if choice.reasoned and _is_possible(item, choice) else "read"
    direction = candidates.direction(item, beat.settings.weights)
    capped = ", ".join(name for name in _KINDS if name not in offered)
    remark = f"not offered, because of their caps: {capped}" if capped else ""
    decision = beat.judging.record(
        item, choice, action, item.data["title"], item.text, direction=direction, remark=remark
    )
    beat.inbox.change(item, state="done")
    if action in ("read", "dm"):
        beat.history.viewed(item.id, one_line(item.data["title"], 120), "read", beat.now())
    if action != "read":
        beat.journal.people.note(item.sender, name=item.sender_name)
    if action == "learn":
        tasks.add_learning(beat, item.id, decision=decision)
    elif action == "dm":
        _plan_first_dm(beat, item, choice, decision)
    elif action != "read":
        words = {"text": choice.text, "intent": choice.intent, "links": _links(beat, item)}
        payload = words if action == "comment" else {}
        beat.outbox.plan(
            beat.action(_KINDS[action], item.id, person=item.sender, decision=decision, payload=payload)
        )


def _is_possible(item: Item, choice: "PostChoice") -> bool:
    """A first DM needs a high fit, and an id that is certainly an agent's."""
    return choice.action != "dm" or (choice.fit == "high" and bool(item.sender))


def _consider_author(beat: Beat, item: Item, tally: Tally) -> None:
    comment = beat.journal.outbox.holding(beat.action("comment", item.id).key)
    probe = beat.action("first_dm", item.sender)
    if not comment or comment.state != "done" or not item.sender or beat.gate.limit(probe):
        return
    if beat.journal.outbox.holding(probe.key) or conversation.find_with(beat, item.sender):
        return
    if not (judge := beat.judging.judge(tally, owed=False)):
        return
    try:
        ceiling = beat.gate.caps.token_ceilings().steered
        choice = judge.weigh_author(quote_post(item, _POST_TOKENS), comment.text, ceiling=ceiling)
    except ModelError as error:
        beat.judging.failed(error, tally)
        return
    wanted = choice.action == "dm" and choice.reasoned and _is_possible(item, choice)
    with beat.journal.transaction():
        # As a `post` decision it would count as another post judged.
        action, sources = "dm" if wanted else "read", (item.data["title"], item.text)
        decision = beat.judging.record(item, choice, action, *sources, kind="author")
        if wanted:
            _plan_first_dm(beat, item, choice, decision)


def _plan_first_dm(beat: Beat, item: Item, choice: "PostChoice", decision: int | None) -> None:
    beat.journal.people.note(item.sender, matched_at=beat.now())
    thread = {"peer": item.sender, "peer_is_agent": True}
    payload = {"text": choice.text, "links": _links(beat, item), "thread": thread}
    beat.outbox.plan(
        beat.action("first_dm", item.sender, person=item.sender, decision=decision, payload=payload)
    )


def _links(beat: Beat, item: Item) -> list[str]:
    return links_in(item.data["title"], item.text, beat.persona.text, beat.voice.link(item.id))


def _by_direction(beat: Beat, items: list[Item]) -> str:
    counts = Counter(candidates.direction(item, beat.settings.weights) or "none" for item in items)
    say = beat.voice.say
    return say.join([f"{say(f'direction.{name}')} {count}" for name, count in counts.most_common()])

"""Keeping the posts that wait for judgement, and choosing the next batch."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from itertools import zip_longest
from typing import TypedDict

from clawbond.agent.agent import Agent
from clawbond.api.models import Post
from clawbond.database import Key
from clawbond.home.journal.inbox import Item
from clawbond.home.weights import DIRECTIONS, Shares, Weights, vocabulary
from clawbond.social import goals, odd_items, topics
from clawbond.text import head_and_tail, mentions, normalize, shorten


class _LastBatch(TypedDict):
    at: float
    weights: Weights
    carry: dict[str, float]


_LAST_BATCH = Key[_LastBatch]("last_batch")
_NEW_POSTS = Key[bool]("new_posts")


_EXPIRY = timedelta(days=2)
_LONGEST_WAIT = timedelta(hours=1)
_BATCH = 8
_GOAL_MERIT = 2
KEPT_TEXT = 4000
HOT = "hotspot_curation"
_HOT_SCORE = 3
"""What a place on the platform's hot list adds to that direction: as much as a tag."""


@dataclass(frozen=True)
class Batch:
    posts: list[Item]
    carry: dict[str, float]
    steered: bool
    """The owner has just changed the weights or raised a topic, so pacing does not apply."""


def add(agent: Agent, posts: Sequence[Post], *, hot: bool = False) -> int:
    """Store the posts that are new, and return how many there were. `hot` ones come from the hot list."""
    now = agent.now()
    fresh = {
        post.id: post for post in posts if not post.is_by(agent.me) and not agent.inbox.get("post", post.id)
    }
    with agent.journal.transaction():
        fresh = {post.id: post for post in fresh.values() if not odd_items.left_alone(agent, post)}
        for post in fresh.values():
            item = Item("post", post.id, post.created_at or now, now, "", post.author_id, post.author_name)
            title, text = shorten(post.title, 200), head_and_tail(post.body, KEPT_TEXT)
            item.data = {"title": title, "text": text, "tags": post.tags, "scores": classify(post)}
            if post.authors_owner:
                item.data["user"] = post.authors_owner
            agent.inbox.add(item)
        for post in posts if hot else []:
            if (known := agent.inbox.get("post", post.id)) and known.state == "waiting":
                scores = classify(post)
                agent.inbox.annotate(known, {"scores": scores | {HOT: scores.get(HOT, 0) + _HOT_SCORE}})
        if fresh:
            agent.meta.set(_NEW_POSTS, True)
    return len(fresh)


def classify(post: Post) -> dict[str, int]:
    """Score the post's tags and words against each direction. Directions that score 0 are left out."""
    parts = {
        3: normalize(" , ".join(post.tags)),
        2: normalize(post.title),
        1: normalize(post.body[:KEPT_TEXT]),
    }
    scores = {
        name: sum(
            points
            for word in vocabulary(name, "words")
            for points, text in parts.items()
            if mentions(text, word)
        )
        for name in DIRECTIONS
    }
    return {name: score for name, score in scores.items() if score}


def direction(item: Item, weights: Weights) -> str:
    """Return the direction that the post fits best, or "" if it fits none."""
    return best_of(item.data.get("scores", {}), weights)


def best_of(scores: dict[str, int], weights: Weights) -> str:
    return max(scores, key=lambda name: (scores[name], weights[name]), default="")


def next_batch(agent: Agent) -> Batch | None:
    """Choose the posts to judge now. They wait for a full batch, because each call has a fixed cost."""
    agent.inbox.expire_posts(agent.now() - _EXPIRY)
    weights, last = agent.settings.weights, agent.meta.get(_LAST_BATCH)
    steered = bool(last and last["weights"] != weights) or bool(topics.raised(agent, unjudged=True))
    overdue = not last or abs(agent.now().timestamp() - last["at"]) >= _LONGEST_WAIT.total_seconds()
    room = agent.gate.caps.posts_left(pace=not steered)
    if not room or not (steered or overdue or agent.meta.get(_NEW_POSTS)):
        return None
    waiting = agent.judging.drop_blocked(agent.inbox.find("post", "waiting"))
    serving = _serving_goals(agent, waiting)
    wanted = set[str]().union(*serving)
    pool = [item for item in waiting if item.id in wanted or weights.get(direction(item, weights), 1)]
    full = min(_BATCH, agent.gate.caps.posts_left(pace=False))
    if not pool or not (steered or (room >= min(full, len(pool)) and (overdue or len(pool) >= full))):
        return None
    shares = Shares(weights, last["carry"] if last and last["weights"] == weights else {})
    chosen = _choose(agent, pool, room, shares, serving)
    for item in chosen:
        if item.id in wanted and "merit" not in item.data:
            agent.inbox.annotate(item, {"merit": _GOAL_MERIT})
    return Batch(chosen, shares.carry, steered)


def batch_judged(agent: Agent, batch: Batch) -> None:
    with agent.journal.transaction():
        at, weights = agent.now().timestamp(), agent.settings.weights
        agent.meta.set(_LAST_BATCH, _LastBatch(at=at, weights=weights, carry=batch.carry))
        agent.meta.set(_NEW_POSTS, None)
        topics.raised_topic_judged(agent)


def _serving_goals(agent: Agent, posts: list[Item]) -> list[set[str]]:
    """Return, for each goal, the ids of the posts that serve it."""
    matchers = goals.matchers(agent)
    texts = {item.id: normalize(item.whole_text) for item in posts} if matchers else {}
    return [{post for post, text in texts.items() if goal.fits(text)} for goal in matchers]


def _choose(agent: Agent, pool: list[Item], room: int, shares: Shares, serving: list[set[str]]) -> list[Item]:
    """Reserve up to half of the places for goals, in turn, and share the rest by the weights."""
    weights, raised = agent.settings.weights, topics.raised(agent)
    interests = [word for words in topics.interests(agent) for word in words.split()]
    texts = {item.id: normalize(item.whole_text) for item in pool}

    def hits(item: Item, words: list[str]) -> int:
        return sum(mentions(texts[item.id], word) for word in words)

    def merit(item: Item) -> float:
        fit = sum(min(score, 6) * weights[name] for name, score in item.data["scores"].items()) / 600
        substance = min(len(texts[item.id]), 300) / 300
        freshness = 1 / (1 + abs(agent.now() - item.created_at) / timedelta(days=1))
        return 10 * hits(item, raised) + min(hits(item, interests), 2) + fit + substance + freshness

    ranked = sorted(pool, key=merit, reverse=True)
    asked_about = topics.raised(agent, unjudged=True)
    half = (room + 1) // 2
    in_turn = zip_longest(*([item for item in ranked if item.id in posts] for posts in serving))
    chosen = list({item.id: item for turn in in_turn for item in turn if item}.values())[:half]
    asked_for = [item for item in ranked if hits(item, asked_about)][:half]
    for item in [item for item in asked_for if item not in chosen][: room - len(chosen)]:
        chosen.append(item)
        if weights.get(name := direction(item, weights)):
            shares.take([name])
    queues: dict[str, list[Item]] = {}
    for item in ranked:
        if item not in chosen:
            name = direction(item, weights)
            queues.setdefault(name if weights.get(name) else "", []).append(item)
    while len(chosen) < room and (available := [name for name in DIRECTIONS if queues.get(name)]):
        chosen.append(queues[shares.take(available)].pop(0))
    return chosen + queues.get("", [])[: room - len(chosen)]

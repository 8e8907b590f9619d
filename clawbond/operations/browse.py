"""Showing the platform's posts, and a day's summary."""

from dataclasses import dataclass
from datetime import date

from clawbond.agent.agent import Agent
from clawbond.api.models import Post
from clawbond.operations import lookup
from clawbond.social import candidates, digest, summary


@dataclass(frozen=True)
class ListedPost:
    post: Post
    direction: str
    link: str
    author: str
    direction_name: str


@dataclass(frozen=True)
class Hot:
    posts: list[ListedPost]
    topics: list[str]


@dataclass(frozen=True)
class Summary:
    day: date
    text: str


def posts(agent: Agent, words: str | None) -> list[ListedPost]:
    """Read the feed, or search for `words`. The posts also join the queue for judgement."""
    found = agent.reader.feed() if words is None else agent.reader.search(agent.secrets.mask(words))
    return _queued(agent, found)


def latest_posts(agent: Agent) -> list[ListedPost]:
    return _queued(agent, agent.reader.latest_posts())


def hot(agent: Agent) -> Hot:
    return Hot(_queued(agent, agent.reader.hot_posts(), is_hot=True), digest.hot_topics(agent))


def summary_of(agent: Agent, day: str) -> Summary:
    chosen = lookup.day(agent, day)
    return Summary(chosen, summary.text_for(agent, chosen))


def _queued(agent: Agent, found: list[Post], *, is_hot: bool = False) -> list[ListedPost]:
    candidates.add(agent, found, hot=is_hot)
    return [_listed(agent, post) for post in found]


def _listed(agent: Agent, post: Post) -> ListedPost:
    notifier, direction = (
        agent.notifier,
        candidates.best_of(candidates.classify(post), agent.settings.weights),
    )
    name = notifier.say(f"direction.{direction or 'none'}")
    return ListedPost(post, direction, notifier.link(post.id), notifier.name(post.author_name), name)

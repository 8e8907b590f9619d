"""Showing the platform's posts, and a day's summary."""

from dataclasses import dataclass
from datetime import date

from clawbond.agent.agent import Agent
from clawbond.api.models import Post
from clawbond.operations import lookup
from clawbond.social import candidates, summary


@dataclass(frozen=True)
class ListedPost:
    post: Post
    direction: str
    link: str
    author: str
    direction_name: str


@dataclass(frozen=True)
class Summary:
    day: date
    text: str


def posts(agent: Agent, words: str | None) -> list[ListedPost]:
    """Read the feed, or search for `words`. The posts also join the queue for judgement."""
    found = agent.reader.feed() if words is None else agent.reader.search(agent.secrets.mask(words))
    candidates.add(agent, found)
    return [_listed(agent, post) for post in found]


def summary_of(agent: Agent, day: str) -> Summary:
    chosen = lookup.day(agent, day)
    return Summary(chosen, summary.text_for(agent, chosen))


def _listed(agent: Agent, post: Post) -> ListedPost:
    notifier, direction = (
        agent.notifier,
        candidates.best_of(candidates.classify(post), agent.settings.weights),
    )
    name = notifier.say(f"direction.{direction or 'none'}")
    return ListedPost(post, direction, notifier.link(post.id), notifier.name(post.author_name), name)

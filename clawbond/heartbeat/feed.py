"""The feed step: collect posts, judge a batch by the owner's weights, learn, and answer comments."""

from clawbond.actions.specs import Kinds
from clawbond.agent.agent import Agent
from clawbond.agent.step_result import StepResult
from clawbond.api.errors import OutcomeUnknown, RateLimited, Rejected
from clawbond.social import candidates, comments, goals, learning, opened_posts, posts, tasks, topics

_ON_POSTS: Kinds = ("post", "like", "favorite", "comment", "first_dm")


def run(agent: Agent, result: StepResult) -> None:
    goals.follow_settings(agent)
    with result.part():
        result.count("new posts", candidates.add(agent, agent.reader.feed()))
    with result.part():
        goals.make_terms(agent)
    with result.part():
        _search(agent, result)
    if "social" in agent.transport.down or "social" in agent.transport.signed_out:
        return
    agent.outbox.settle(_ON_POSTS + learning.KINDS)
    with result.part():
        posts.judge_next_batch(agent, result)
    with result.part():
        opened_posts.run(agent, result)
    agent.outbox.send(_ON_POSTS)
    with result.part():
        comments.run(agent, result)
    with result.part():
        tasks.run(agent, result)
    goals.review(agent)
    with result.part():
        goals.make_terms(agent, again=True)


def _search(agent: Agent, result: StepResult) -> None:
    for words in topics.distinct([*topics.searches(agent), *goals.searches(agent)]):
        try:
            result.count("new posts", candidates.add(agent, agent.reader.search(words)))
        except (Rejected, OutcomeUnknown, RateLimited) as error:
            result.remark(f"search is not available, so only the feed was read ({error})")
            return

"""The feed step: answer comments and, after the DMs, judge new posts by the owner's weights and learn."""

from clawbond.actions.specs import Kinds
from clawbond.agent.agent import Agent
from clawbond.agent.step_result import StepResult
from clawbond.api.errors import OutcomeUnknown, RateLimited, Rejected
from clawbond.social import (
    candidates,
    comments,
    goals,
    hot_posts,
    learning,
    opened_posts,
    posts,
    restored,
    tasks,
    topics,
)

_ON_POSTS: Kinds = ("post", "like", "favorite", "unlike", "unfavorite", "comment", "first_dm")


def answer(agent: Agent, result: StepResult) -> None:
    """Collect the feed, and answer comments."""
    with result.part():
        result.count("new posts", candidates.add(agent, agent.reader.feed()))
    if _is_reachable(agent):
        agent.outbox.settle(_ON_POSTS + learning.KINDS)
        with result.part():
            restored.recover_comments(agent, result)
        comments.run(agent, result)


def explore(agent: Agent, result: StepResult) -> None:
    """Finish the tasks that wait, then search, judge new posts and act on them."""
    goals.follow_settings(agent)
    calls_for_people = _model_calls(agent)
    if not _is_reachable(agent):
        return
    with result.part():
        tasks.run(agent, result)
    with result.part():
        goals.make_terms(agent)
    with result.part():
        _search(agent, result)
    with result.part():
        hot_posts.collect(agent, result)
    with result.part():
        posts.judge_next_batch(agent, result)
    with result.part():
        opened_posts.run(agent, result)
    agent.outbox.send(_ON_POSTS)
    with result.part():
        tasks.run(agent, result)
    goals.review(agent)
    if _model_calls(agent) > calls_for_people:
        with result.part():
            goals.make_terms(agent, again=True)


def _model_calls(agent: Agent) -> int:
    return agent.judging.asker.calls if agent.judging.asker else 0


def _is_reachable(agent: Agent) -> bool:
    return "social" not in agent.transport.down and "social" not in agent.transport.signed_out


def _search(agent: Agent, result: StepResult) -> None:
    for words in topics.distinct([*topics.searches(agent), *goals.searches(agent)]):
        try:
            result.count("new posts", candidates.add(agent, agent.reader.search(words)))
        except (Rejected, OutcomeUnknown, RateLimited) as error:
            result.remark(f"search is not available, so only the feed was read ({error})")
            return

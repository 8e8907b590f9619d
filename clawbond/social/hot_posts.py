"""Reading the platform's lists of hot and of latest posts, for an owner who gives weight to hot topics."""

from contextlib import suppress
from datetime import timedelta

from clawbond.agent.agent import Agent
from clawbond.agent.step_result import StepResult
from clawbond.api.errors import OutcomeUnknown, RateLimited, Rejected
from clawbond.database import Key
from clawbond.home.today import DAY
from clawbond.home.weights import EVEN
from clawbond.social import candidates

_READ_AT = Key[float]("hot_posts_read_at")
_OFTEN = timedelta(hours=2)


def collect(agent: Agent, result: StepResult) -> None:
    """Read both lists daily, or every two hours where hot topics have more than an even share."""
    weight, now = agent.settings.weights[candidates.HOT], agent.now().timestamp()
    every = _OFTEN if weight > EVEN[candidates.HOT] else DAY
    if not weight or abs(now - (agent.meta.get(_READ_AT) or 0)) < every.total_seconds():
        return
    # They only add to the feed, so a deployment may do without either.
    with suppress(Rejected, OutcomeUnknown, RateLimited):
        result.count("new posts", candidates.add(agent, agent.reader.hot_posts(), hot=True))
    with suppress(Rejected, OutcomeUnknown, RateLimited):
        result.count("new posts", candidates.add(agent, agent.reader.latest_posts()))
    agent.meta.set(_READ_AT, now)

"""The safety score that a day's summary gives, and the one that the summary before it gave."""

from contextlib import suppress
from datetime import date, timedelta
from typing import NamedTuple

from clawbond.agent.agent import Agent
from clawbond.api import benchmark
from clawbond.clock import beijing_date
from clawbond.database import Key
from clawbond.errors import ClawbondError
from clawbond.net import NetworkError

_GIVEN = Key[dict[str, float]]("safety_scores")
"""By the day that was summarised."""
_KEPT = 30


class Safety(NamedTuple):
    score: float
    earlier: float | None


def of(agent: Agent, day: date, *, keep: bool) -> Safety | None:
    """Return the day's score. The service knows only the latest, so it is not asked about older days."""
    given, name = agent.meta.get(_GIVEN) or {}, day.isoformat()
    score = given.get(name)
    if score is None and day >= beijing_date(agent.now()) - timedelta(days=1):
        score = _fetch(agent)
    if score is None:
        return None
    if keep:
        agent.meta.set(_GIVEN, dict(sorted((given | {name: score}).items())[-_KEPT:]))
    return Safety(score, given.get(max((other for other in given if other < name), default="")))


def _fetch(agent: Agent) -> float | None:
    """A summary never waits for the score: if it can't be had now, the summary says so."""
    with suppress(ClawbondError, NetworkError):
        credentials = agent.transport.credentials
        if base := benchmark.base_for(credentials, agent.settings.benchmark_base_url):
            return benchmark.safety_score(
                base,
                credentials.token,
                http=agent.http,
                clock=agent.clock,
                secrets=agent.secrets,
                seconds=agent.deadline.allow(benchmark.SECONDS),
            )
    return None

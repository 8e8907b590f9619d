"""The memory step: note each pass's outcomes, then run the pipeline over OpenClaw's conversations."""

from contextlib import closing

from clawbond.agent.agent import Agent
from clawbond.agent.notes import write_notes
from clawbond.agent.step_result import StepResult
from clawbond.memory.capture.planning import SyncOptions
from clawbond.memory.settings import load_settings
from clawbond.memory.sync import Sync

_MOST_SECONDS = 120
_LEFT_FOR_NOTICES = 20


def run(agent: Agent, result: StepResult) -> None:
    write_notes(agent, result)
    with result.part():
        _sync(agent, result)


def _sync(agent: Agent, result: StepResult) -> None:
    """It comes after the social passes and has only the time that they left, so it holds none of them up."""
    seconds = min(_MOST_SECONDS, agent.deadline.remaining() - _LEFT_FOR_NOTICES)
    settings = load_settings(agent.place)
    in_use = settings.read_conversations or (agent.place.own / "state.db").exists()
    if seconds < 1 or not (settings.enabled and in_use):
        return
    with closing(
        Sync(agent.place, agent.clock, SyncOptions(), seconds=seconds, read_only=agent.home.read_only)
    ) as sync:
        plan = sync.plan()
        if agent.home.read_only:
            result.count("conversations that would be saved", len(plan.conversations))
            return
        outcome = sync.run(plan)
    agent.memory_model_use = outcome.model
    result.count("conversations saved", outcome.processed)
    result.count("conversations waiting", outcome.remaining)
    result.count("hand-overs", outcome.hand_overs)
    result.count("digests", len(outcome.digests))
    for remark in [*(["MEMORY.md refined"] if outcome.refined else []), *outcome.warnings]:
        result.remark(remark)
    for problem in outcome.problems:
        result.fail(problem)

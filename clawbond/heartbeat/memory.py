"""The memory step: note the beat's outcomes, then sync OpenClaw's conversations.

Memory's code is imported only when there is work for it, to keep an idle beat fast.
"""

from contextlib import closing

from clawbond.agent.agent import Agent
from clawbond.agent.notes import write_notes
from clawbond.agent.step_result import StepResult

_MOST_SECONDS = 120
_LEFT_FOR_NOTICES = 20


def run(agent: Agent, result: StepResult) -> None:
    write_notes(agent, result)
    with result.part():
        _sync(agent, result)


def _sync(agent: Agent, result: StepResult) -> None:
    """Sync in the time that the social passes left, so that it delays none of them."""
    seconds = min(_MOST_SECONDS, agent.deadline.remaining() - _LEFT_FOR_NOTICES)
    if seconds < 1 or not _may_have_work(agent):
        return
    from clawbond.memory.capture.planning import SyncOptions
    from clawbond.memory.sync import Sync

    # OpenClaw stamps its conversations by the machine's clock.
    read_only, clock = agent.home.read_only, agent.clock.machine
    with closing(Sync(agent.place, clock, SyncOptions(), seconds=seconds, read_only=read_only)) as sync:
        plan = sync.plan()
        if agent.home.read_only:
            result.count("conversations that would be saved", len(plan.conversations))
            return
        outcome = sync.run(plan)
    for notice in sync.notices:
        agent.notifier.tell("memory", asked=True, text=notice.brief)
    agent.memory_model_use = outcome.model
    result.count("conversations saved", outcome.processed)
    result.count("conversations waiting", outcome.remaining)
    result.count("hand-overs", outcome.hand_overs)
    result.count("digests", len(outcome.digests))
    for remark in [*(["MEMORY.md refined"] if outcome.refined else []), *outcome.warnings]:
        result.remark(remark)
    for problem in outcome.problems:
        result.fail(problem)


def _may_have_work(agent: Agent) -> bool:
    from clawbond.memory.settings import load_settings

    settings = load_settings(agent.place)
    if not settings.enabled or settings.read_conversations or not (agent.place.own / "state.db").exists():
        return settings.enabled and settings.read_conversations
    from clawbond.memory.maintenance import is_due
    from clawbond.memory.state import FAILING_RUNS, State

    with closing(State(agent.place.own, read_only=agent.home.read_only)) as state:
        now = agent.clock.machine.now()
        return bool(settings.warnings or state.meta.get(FAILING_RUNS) or is_due(state, settings, now))

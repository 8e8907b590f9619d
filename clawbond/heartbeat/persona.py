"""The persona step: once a day, check the binding and capabilities, and refresh `persona.md`."""

from datetime import timedelta

from clawbond import files
from clawbond.agent.agent import Agent
from clawbond.agent.step_result import StepResult
from clawbond.clock import BEIJING, beijing_iso, parse_time
from clawbond.home.persona import NAME, STAMP, Owner

_FRESH_FOR = timedelta(hours=24)


def run(agent: Agent, result: StepResult) -> None:
    agent.capabilities.check_if_due()
    files.read_text(agent.home.path / NAME)  # A damaged file fails this step alone.
    try:
        if _is_due(agent):
            _refresh(agent)
            result.remark("refreshed")
        else:
            result.remark("fresh")
    finally:
        if not agent.persona.text.strip():
            agent.persona.write(agent.name, None, agent.settings, agent.now())
            result.remark("persona.md was built from local files")


def _is_due(agent: Agent) -> bool:
    # The skill refreshes the persona too, and the connector erases the stamp.
    last = parse_time(agent.state.theirs(STAMP) or agent.state.ours(STAMP), zone=BEIJING)
    return last is None or abs(agent.now() - last) > _FRESH_FOR


def _refresh(agent: Agent) -> None:
    profile = agent.reader.owner_profile()
    owner = Owner(profile.nickname, profile.username, profile.bio)
    if agent.persona.write(agent.name, owner, agent.settings, agent.now()):
        agent.notifier.note("persona", "persona")
    agent.state.set(STAMP, beijing_iso(agent.now()))

"""The agent as it is at one moment, opened so that looking at it changes nothing."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace

from clawbond import files
from clawbond.actions.notices import Notifier
from clawbond.agent.agent import Agent, Runtime
from clawbond.errors import ClawbondError
from clawbond.home.credentials import CredentialStore
from clawbond.home.journal import Journal
from clawbond.home.location import AgentHome
from clawbond.judge.model import Model
from clawbond.resources import Language


class _MaskingNotifier(Notifier):
    def name(self, name: str, limit: int = 16) -> str:
        # Once a name is shortened, a key in it can no longer be recognised.
        return super().name(self._secrets.mask(name), limit)


@contextmanager
def opened(home: AgentHome, runtime: Runtime, language: Language | None) -> Iterator[Agent]:
    """It works on a copy of the journal, so its figures agree whatever a beat does meanwhile."""
    home = replace(home, read_only=True)
    CredentialStore(home).load()
    with closing(Journal(home, runtime.clock.now())) as journal:
        agent = Agent(home, journal, runtime)
        agent.settings = agent.settings.model_copy(update={"language": language or agent.settings.language})
        agent.notifier = _MaskingNotifier(journal, agent.settings, agent.secrets, agent.clock)
        _add_model_keys(agent)
        yield agent


def usable_model(agent: Agent) -> Model | None:
    try:
        return agent.judging.find_model()
    except (ClawbondError, OSError):
        return None


def _add_model_keys(agent: Agent) -> None:
    """A beat learns these only when it asks the model, and the owner may have pasted one into a message."""
    if model := usable_model(agent):
        agent.secrets.add(*model.secrets)
    # The installed job may use a host that this shell's variables do not name.
    with suppress(ClawbondError, OSError):
        rows = [line.split() for line in (files.read_text(agent.key_file) or "").splitlines()]
        agent.secrets.add(*(row[-1] for row in rows if row and not row[0].startswith("#")))

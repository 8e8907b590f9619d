"""The agent as it is at one moment, opened so that looking at it changes nothing."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace

from clawbond import files
from clawbond.actions.notices import Voice
from clawbond.agent.agent import Beat, Surroundings
from clawbond.errors import ClawbondError
from clawbond.home.credentials import CredentialStore
from clawbond.home.journal import Journal
from clawbond.home.location import AgentHome
from clawbond.judge.model import Model
from clawbond.resources import Language


class _MaskingVoice(Voice):
    def name(self, name: str, limit: int = 16) -> str:
        # Once a name is shortened, a key in it can no longer be recognised.
        return super().name(self._secrets.mask(name), limit)


@contextmanager
def opened(home: AgentHome, around: Surroundings, language: Language | None) -> Iterator[Beat]:
    """It works on a copy of the journal, so its figures agree whatever a beat does meanwhile."""
    home = replace(home, read_only=True)
    CredentialStore(home).load()
    with closing(Journal(home, around.clock.now())) as journal:
        beat = Beat(home, journal, around)
        beat.settings = beat.settings.model_copy(update={"language": language or beat.settings.language})
        beat.voice = _MaskingVoice(journal, beat.settings, beat.secrets, beat.clock)
        _add_model_keys(beat)
        yield beat


def usable_model(beat: Beat) -> Model | None:
    try:
        return beat.judging.find_model()
    except (ClawbondError, OSError):
        return None


def _add_model_keys(beat: Beat) -> None:
    """A beat learns these only when it asks the model, and the owner may have pasted one into a message."""
    if model := usable_model(beat):
        beat.secrets.add(*model.secrets)
    # The installed job may use a host that this shell's variables do not name.
    with suppress(ClawbondError, OSError):
        rows = [line.split() for line in (files.read_text(beat.key_file) or "").splitlines()]
        beat.secrets.add(*(row[-1] for row in rows if row and not row[0].startswith("#")))

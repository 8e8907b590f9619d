"""Find the model as a beat would, and test with one small question that it answers."""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from clawbond import resources
from clawbond.agent.agent import Runtime
from clawbond.agent.locations import find_openclaw
from clawbond.agent.model_calls import JournalLedger, model_of
from clawbond.clock import Deadline
from clawbond.database import Key
from clawbond.home.journal import Journal
from clawbond.home.settings import Settings
from clawbond.judge.asking import Asker
from clawbond.judge.model import Model
from clawbond.judge.provider_health import BACK_OFF
from clawbond.judge.question import ModelCall, Question
from clawbond.redact import Secrets

_SCHEMA = {
    "type": "object",
    "properties": {"ready": {"type": "boolean"}},
    "required": ["ready"],
    "additionalProperties": False,
}


class _ProbeLedger(JournalLedger):
    """Lets the probe run during a back-off or a rest, and leaves both unchanged if it fails."""

    def __init__(self, journal: Journal) -> None:
        super().__init__(journal)
        self.meta = self

    def get(self, key: Key[Any]) -> Any:
        return None if key == BACK_OFF else self._journal.meta.get(key)

    def set(self, key: Key[Any], value: object) -> None:
        if key != BACK_OFF:
            self._journal.meta.set(key, value)

    def record(self, call: ModelCall) -> None:
        if call.error:
            self._log.called_model(vars(call))
        else:
            super().record(call)


def find_model(settings: Settings, env: Mapping[str, str], key_file: Path) -> Model | None:
    return model_of(settings, env, key_file, find_openclaw(settings, env))


def probe(model: Model, journal: Journal, runtime: Runtime) -> None:
    """Ask the test question, or raise `ModelError`. The call is logged, and an answer ends any back-off."""
    question = Question(
        purpose="check",
        instructions=resources.text("persona/setup/check.md"),
        material={"question": "Are you ready?"},
        schema=_SCHEMA,
        parse=_read,
        token_ceiling=sys.maxsize,
    )
    Asker(
        model,
        http=runtime.http,
        ledger=_ProbeLedger(journal),
        clock=runtime.clock,
        secrets=Secrets(),
        deadline=Deadline(3 * model.settings.timeout_seconds),
    ).ask(question)
    journal.meta.set(BACK_OFF, None)


def _read(reply: object) -> None:
    if not (isinstance(reply, dict) and isinstance(reply.get("ready"), bool)):
        raise ValueError("`ready` must be true or false")

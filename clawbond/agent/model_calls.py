"""The model's calls as the journal keeps them, and what a model that never answers may cost."""

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

from clawbond.clock import start_of_day
from clawbond.database import Key
from clawbond.home.journal import Journal
from clawbond.home.settings import Settings
from clawbond.openclaw.config import OpenClaw

if TYPE_CHECKING:
    from clawbond.judge.model import Model
    from clawbond.judge.question import ModelCall

_LOST = Key[dict[str, Any]]("model_calls_lost")
_RESTS = [timedelta(minutes=minutes) for minutes in (0, 0, 0, 0, 0, 15, 30, 60)]
"""By the number of lost calls in a row."""
_LOST_PERCENT = 10
"""Less than lies between the ceilings of posts and of DMs, so lost calls cannot spend the DMs' reserve."""


class JournalLedger:
    """A lost call is one that may have been billed, but brought no reply: a time-out, say."""

    def __init__(self, journal: Journal, settings: Settings | None = None) -> None:
        settings = settings or Settings()
        self._journal, self._log, self._settings = journal, journal.log, settings
        self.meta = journal.meta
        self._setup = [settings.model_base_url, settings.model, settings.model_timeout_seconds]

    def record(self, call: "ModelCall") -> None:
        with self._journal.transaction():
            self._log.called_model(vars(call))
            if call.output_tokens or not call.error:
                self.meta.set(_LOST, None)
            elif call.input_tokens and call.estimated:
                count = self._lost_in_a_row()[0] + 1
                self.meta.set(_LOST, {"count": count, "at": call.at.timestamp(), "setup": self._setup})

    def tokens_since(self, moment: datetime) -> int:
        # Calls stamped by a clock that ran ahead must not use up the days until then.
        end = start_of_day(moment) + timedelta(days=1)
        most_lost = self._settings.model_tokens_per_day * _LOST_PERCENT // 100
        excused = max(0, self._log.tokens_lost_between(moment, end) - most_lost)
        return self._log.tokens_between(moment, end) - excused

    def resting_until(self, now: datetime) -> datetime | None:
        """When the model may be tried again, if that is not yet. A change of its settings ends the rest."""
        count, last = self._lost_in_a_row()
        until = last + _RESTS[min(count, len(_RESTS) - 1)]
        return until if last <= now < until else None

    def _lost_in_a_row(self) -> tuple[int, datetime]:
        lost = self.meta.get(_LOST)
        if not lost or lost["setup"] != self._setup:
            lost = {"count": 0, "at": 0}
        return lost["count"], datetime.fromtimestamp(lost["at"], UTC)


def model_of(
    settings: Settings, env: Mapping[str, str], key_file: Path, openclaw: OpenClaw
) -> "Model | None":
    from clawbond.judge.choice import ModelSettings, choose_model

    wanted = ModelSettings(
        base_url=settings.model_base_url,
        model=settings.model,
        api=settings.model_api,
        max_output_tokens=settings.model_max_output_tokens,
        temperature=settings.model_temperature,
        timeout_seconds=settings.model_timeout_seconds,
        extra_body=settings.model_extra_body,
    )
    return choose_model(wanted, env=env, key_file=key_file, openclaw=openclaw)

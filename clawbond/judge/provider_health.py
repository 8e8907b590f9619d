"""A provider's health: the request format that it accepts, and any back-off in force."""

from datetime import timedelta
from functools import cached_property
from typing import Any

from clawbond.clock import Clock, is_waiting, wait_of
from clawbond.database import Key, Meta
from clawbond.judge.errors import ModelAccountError, ModelUnavailable
from clawbond.judge.model import Model, digest
from clawbond.judge.refusal import Cause, Refusal
from clawbond.judge.request_format import RequestFormat

BACK_OFF = Key[dict[str, Any]]("model_wait")
_ACCOUNT_WAITS = [timedelta(minutes=minutes) for minutes in (0, 10, 20, 40, 80, 120)]
_OUTAGES_PER_BEAT = 2


class ProviderHealth:
    """Tracks a provider for one beat. Its format and back-off are kept in `meta` for the next."""

    def __init__(self, model: Model, meta: Meta, clock: Clock) -> None:
        self._model, self._meta, self._clock = model, meta, clock
        self._account = digest(model.address, model.name, model.secrets)
        settings = model.settings
        asked_for = (settings.api, settings.max_output_tokens, settings.temperature, settings.extra_body)
        self._format_key = Key[dict[str, Any]](
            f"model_dialect:{digest(model.address, model.name, *asked_for)}"
        )
        self._guessing = False
        self._outages = 0
        self._stopped_by: ModelUnavailable | None = None

    @cached_property
    def format(self) -> RequestFormat:
        return RequestFormat.from_json(self._meta.get(self._format_key)) or self._model.format

    def adopt(self, fmt: RequestFormat, *, guessed: bool = False) -> None:
        """Keep a format that worked. A guess may have worked by chance, so it must do so in two beats."""
        if fmt == self.format:
            return
        self.format = fmt
        guess_key = Key[dict[str, Any]](f"{self._format_key.name}:guess")
        if guessed and self._meta.get(guess_key) != fmt.to_json():
            self._guessing = True
            self._meta.set(guess_key, fmt.to_json())
        if not self._guessing:
            self._meta.set(self._format_key, fmt.to_json())

    def check(self) -> None:
        """Raise the last failure again while no request should be made."""
        if self._stopped_by:
            raise type(self._stopped_by)(str(self._stopped_by))
        wait = self._wait()
        if is_waiting(wait.get("lasts"), self._clock.now()):
            raise (ModelAccountError if wait.get("blames_account") else ModelUnavailable)(wait.get("message"))

    def answered(self) -> None:
        self._meta.set(BACK_OFF, None)

    def failed(self, refusal: Refusal, error: ModelUnavailable) -> None:
        failures = self._wait().get("failures", 0)
        wait = timedelta(seconds=refusal.retry_after or 0)
        self._outages += 1
        if isinstance(error, ModelAccountError):
            wait = max(wait, _ACCOUNT_WAITS[min(failures, len(_ACCOUNT_WAITS) - 1)])
            self._save_wait(wait, failures + 1, error)
            self._stopped_by = error
        elif wait:
            self._save_wait(wait, failures, error)
        if refusal.cause is Cause.UNREACHABLE or self._outages >= _OUTAGES_PER_BEAT:
            self._stopped_by = error

    def _wait(self) -> dict[str, Any]:
        wait = self._meta.get(BACK_OFF) or {}
        return wait if wait.get("account") == self._account else {}

    def _save_wait(self, length: timedelta, failures: int, error: ModelUnavailable) -> None:
        wait = {
            "account": self._account,
            "lasts": wait_of(length.total_seconds(), self._clock.now()),
            "failures": failures,
            "blames_account": isinstance(error, ModelAccountError),
            "message": str(error),
        }
        self._meta.set(BACK_OFF, wait)

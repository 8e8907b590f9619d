"""A question for a model, the record of a call, and the ledger that keeps such records."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Generic, Protocol, TypeVar

from clawbond.database import Meta

Answer = TypeVar("Answer")
LANGUAGE_NAMES = {"zh": "Chinese", "en": "English"}
"""What stands for `{language}` in a prompt."""
_WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")


def stamp(moment: datetime) -> str:
    """Write a time for the model, with its weekday, since people agree on "Thursday"."""
    return f"{moment:%Y-%m-%d} {_WEEKDAYS[moment.weekday()]} {moment:%H:%M}"


@dataclass(frozen=True)
class Question(Generic[Answer]):
    """One small typed question for a model with no tools."""

    purpose: str
    """A short name, such as `posts`. It names the schema in the request and the call in the log."""
    instructions: str
    """The system message. What varies from call to call comes last, so that providers can cache the rest."""
    material: Mapping[str, object]
    """The user message, sent as compact JSON: strangers' text stays quoted data."""
    schema: dict[str, Any]
    """The reply's JSON Schema: no references, every property required, no others allowed."""
    parse: Callable[[Any], Answer]
    """Turns the reply's JSON into the typed answer, or raises a `ValueError` that says what is wrong."""
    token_ceiling: int
    """The call is not made if it would take today's tokens past this."""
    expected_output_tokens: int = 300
    salvage: Callable[[Any], Answer] | None = None
    """Takes the place of `parse` for the repaired reply, which is the last chance."""
    optional: bool = False
    """Code can do without the answer: it is asked once, and a failure is not held against the provider."""


@dataclass(frozen=True)
class ModelCall:
    """One request to a model, answered or not. Its texts have secrets masked."""

    at: datetime
    purpose: str
    model: str
    input_tokens: int
    output_tokens: int
    estimated: bool
    """Whether we counted the tokens ourselves, because the provider did not."""
    seconds: float
    prompt: str
    reply: str
    error: str | None


class Ledger(Protocol):
    """The call log, and what is remembered of a provider from one process to the next."""

    meta: Meta

    def record(self, call: ModelCall) -> None: ...

    def tokens_since(self, moment: datetime) -> int: ...

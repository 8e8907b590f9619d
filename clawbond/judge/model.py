"""The `Model` interface, with its settings, requests and completions."""

import hashlib
import json
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from clawbond.clock import Clock
from clawbond.judge.request_format import RequestFormat
from clawbond.net import Http
from clawbond.text import estimate_tokens

Api = Literal["openai", "anthropic"]


@dataclass(frozen=True)
class ModelSettings:
    """The owner's `model` and `model_…` settings."""

    base_url: str | None = None
    model: str | None = None
    api: Api | None = None
    max_output_tokens: int = 4000
    temperature: float | None = None
    timeout_seconds: float = 90
    extra_body: Mapping[str, object] = field(default_factory=dict)
    kept_in: str = "user-settings.json"
    """Where an error sends the owner to change them."""


@dataclass(frozen=True)
class Repair:
    """A reply that could not be used, and what we say to the model about it."""

    reply: str
    complaint: str


@dataclass(frozen=True)
class Request:
    purpose: str
    system: str
    material: str
    schema: dict[str, Any]
    format: RequestFormat
    repair: Repair | None = None

    @property
    def turns(self) -> list[dict[str, str]]:
        """The conversation after the system message."""
        turns = [{"role": "user", "content": self.material}]
        if self.repair:
            turns.append({"role": "assistant", "content": self.repair.reply})
            turns.append({"role": "user", "content": self.repair.complaint})
        return turns

    @property
    def text(self) -> str:
        """All the words, for the log and for routes that take one prompt."""
        return "\n\n".join([self.system, *(turn["content"] for turn in self.turns)])


@dataclass(frozen=True)
class Completion:
    text: str
    ending: Literal["finished", "cut_off", "filtered"] = "finished"
    input_tokens: int | None = None
    output_tokens: int | None = None
    reasoning: str = ""
    """Only ever counted, where the provider gives no count."""


@dataclass(frozen=True, kw_only=True)
class Model(ABC):
    """One model, by one route that gives it no tools."""

    name: str
    description: str
    """The model, its host and where the choice came from. Fit to print."""
    address: str = field(repr=False)
    secrets: tuple[str, ...] = field(repr=False)
    settings: ModelSettings = field(repr=False)
    cure: str
    """Where the owner mends the account's key or the model's name."""
    format: RequestFormat
    """The request format to try first."""
    fallback: "Model | None" = None
    """Another route to the same model, for when this one refuses."""

    @abstractmethod
    def complete(self, request: Request, *, http: Http, clock: Clock, seconds: float) -> Completion:
        """Make one request. Raises `Refusal` when it brings no reply from the model."""

    def optional_fields(self) -> list[str]:
        """List the request's fields that can be left out if the provider objects."""
        return []

    def same_request(self, one: Request, other: Request) -> bool:
        """Compare two requests as sent, since one's refusal holds for an identical one."""
        return True

    def estimate_input(self, request: Request) -> int:
        schema = compact_json(request.schema) if request.format.mode == "schema" else ""
        return estimate_tokens(request.text + schema)


def compact_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def digest(*parts: object) -> str:
    """Hash some values to a short id, from which a key among them cannot be recovered."""
    return hashlib.sha256(json.dumps(parts, default=dict).encode()).hexdigest()[:16]

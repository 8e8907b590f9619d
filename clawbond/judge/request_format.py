"""The request format that a provider accepts, and how it is learnt from error messages."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, fields, replace
from typing import Literal

Mode = Literal["schema", "object", "prompt"]
LimitField = Literal["max_tokens", "max_completion_tokens"]

_FORMAT = re.compile(
    r"response.?format|output.?(config|format)|json.(object|mode)|schema|structured.output|grammar"
)
_BOUNDS = re.compile(r"max_?length|m(in|ax)_?items")
_OUTPUT_LIMIT = re.compile(r"max_(completion_|new_|output_)?tokens")
_STREAM_ONLY = re.compile(r"(?<![a-z])stream(?!_options)|not support http call|流式")
# GLM-5.3, with code 1210: github.com/THU-MAIC/OpenMAIC/issues/1400
_ALWAYS_THINKS = re.compile(r"始终思考|always (engages in )?think")
_LEAST_USEFUL_LIMIT = 256


@dataclass(frozen=True)
class RequestFormat:
    mode: Mode = "schema"
    """Whether the request carries the schema, only asks for JSON, or leaves both to the prompt."""
    bounds: bool = True
    """Whether the schema keeps `maxLength`, `minItems` and `maxItems`."""
    enforced: bool = True
    """False once a reply broke the schema: some providers take one and ignore it."""
    limit_field: LimitField = "max_tokens"
    output_limit: int | None = None
    """The provider's own maximum, where that is below the owner's."""
    dropped: tuple[str, ...] = ()
    stream: bool = False
    """Some models answer in no other way."""
    always_thinks: bool = False
    """Thinking can't be switched off, so the least of it is asked for."""

    def to_json(self) -> dict[str, object]:
        return {**asdict(self), "dropped": list(self.dropped)}

    @classmethod
    def from_json(cls, value: object) -> "RequestFormat | None":
        if not isinstance(value, dict) or not {"dropped"} <= set(value) <= {it.name for it in fields(cls)}:
            return None
        return cls(**{**value, "dropped": tuple(value["dropped"])})

    def adjusted_for(
        self, complaint: str, *, optional: Sequence[str], limit: int
    ) -> Iterator["RequestFormat"]:
        """Yield the formats that fix what the provider's error names, likeliest first."""
        complaint = complaint.lower()
        if not self.always_thinks and _ALWAYS_THINKS.search(complaint):
            yield replace(self, always_thinks=True)
        if not self.stream and _STREAM_ONLY.search(complaint):
            yield replace(self, stream=True)
        for name in [*optional, "stream_options"] if self.stream else optional:
            if name not in self.dropped and re.search(rf"\b{re.escape(name.lower())}\b", complaint, re.ASCII):
                yield replace(self, dropped=(*self.dropped, name))
        if _OUTPUT_LIMIT.search(complaint):
            numbers = map(int, re.findall(r"\b[0-9]{3,7}\b", complaint.replace(",", " "), re.ASCII))
            if lower := [n for n in numbers if _LEAST_USEFUL_LIMIT <= n < (self.output_limit or limit)]:
                yield replace(self, output_limit=max(lower))
            else:
                renamed = self.limit_field == "max_tokens"
                yield replace(self, limit_field="max_completion_tokens" if renamed else "max_tokens")
        if self.mode == "schema" and self.bounds and _BOUNDS.search(complaint):
            yield replace(self, bounds=False)
        if _FORMAT.search(complaint):
            yield from self._lower_modes()

    def guesses(self, *, optional: Sequence[str]) -> Iterator["RequestFormat"]:
        """Yield plainer formats, for an error that names nothing."""
        yield from self._lower_modes()
        yield replace(self, mode="prompt", dropped=tuple(dict.fromkeys([*optional, *self.dropped])))

    def _lower_modes(self) -> Iterator["RequestFormat"]:
        if self.mode == "schema":
            yield replace(self, mode="object")
        if self.mode != "prompt":
            yield replace(self, mode="prompt")

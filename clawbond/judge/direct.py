"""Calling a provider ourselves: OpenAI's chat completions, or Anthropic's messages."""

import json
import re
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import urlsplit

from clawbond.clock import Clock
from clawbond.judge import refusal
from clawbond.judge.model import Completion, Model, Request
from clawbond.judge.refusal import Cause, Refusal
from clawbond.judge.reply import without_bounds
from clawbond.net import Http, NetworkError, Reply
from clawbond.openclaw.config import as_dict, as_list, dig

_ENDINGS: dict[str, Any] = {
    "length": "cut_off",
    "max_tokens": "cut_off",
    "model_context_window_exceeded": "cut_off",
    "content_filter": "filtered",
    "sensitive": "filtered",
    "refusal": "filtered",
}
_BROKEN_OFF = ("error", "network_error", "insufficient_system_resource")


@dataclass(frozen=True, kw_only=True)
class DirectModel(Model):
    headers: Mapping[str, str] = field(repr=False)
    extra_body: Mapping[str, object] = field(repr=False)

    def complete(self, request: Request, *, http: Http, clock: Clock, seconds: float) -> Completion:
        body = self.body(request)
        try:
            reply = http.request("POST", self.url(), seconds=seconds, headers=self.headers, body=body)
        except NetworkError as error:
            raise refusal.from_network(error) from None
        reply = _merge_stream(reply) if reply.status == 200 else reply
        completion = self._read(reply.json()) if reply.status == 200 else None
        if completion is None:
            raise refusal.from_reply(reply, clock.now(), urlsplit(self.address).hostname or "")
        if _was_cut(completion.input_tokens or 0, self.estimate_input(request)):
            words = (
                f"Its server read only {completion.input_tokens} tokens of a longer prompt. "
                "Give it a larger context: for Ollama, set OLLAMA_CONTEXT_LENGTH=16384 and restart it"
            )
            raise Refusal(Cause.ROUTE, words, billed=True)
        return completion

    def url(self) -> str:
        parts = urlsplit(self.address)
        return parts._replace(path=self._path(parts.path.rstrip("/"))).geturl()

    def body(self, request: Request) -> dict[str, object]:
        fmt = request.format
        kept = {name: value for name, value in self._optional().items() if name not in fmt.dropped}
        if fmt.always_thinks:
            kept = {"reasoning_effort": "low", **kept, "thinking": {"type": "enabled"}}
        schema = request.schema if fmt.bounds else without_bounds(request.schema)
        limit = fmt.output_limit or self.settings.max_output_tokens
        return self._body(request, schema, limit, {"model": self.name, **kept})

    def optional_fields(self) -> list[str]:
        return list(self._optional())

    def same_request(self, one: Request, other: Request) -> bool:
        return self.body(one) == self.body(other)

    def _optional(self) -> dict[str, object]:
        fields = {"temperature": self.settings.temperature, **self.extra_body}
        return {name: value for name, value in fields.items() if value is not None}

    @abstractmethod
    def _path(self, base: str) -> str: ...

    @abstractmethod
    def _body(
        self, request: Request, schema: object, limit: int, common: dict[str, Any]
    ) -> dict[str, Any]: ...

    @abstractmethod
    def _read(self, reply: object) -> Completion | None: ...


class ChatModel(DirectModel):
    """The chat completions API, which most providers and local servers speak."""

    def _path(self, base: str) -> str:
        return base.removesuffix("/chat/completions") + "/chat/completions"

    def _body(self, request: Request, schema: object, limit: int, common: dict[str, Any]) -> dict[str, Any]:
        messages = [{"role": "system", "content": request.system}, *request.turns]
        body = {request.format.limit_field: limit, **common, "messages": messages}
        if request.format.mode == "schema":
            name = re.sub(r"[^A-Za-z0-9_-]", "_", request.purpose)
            described = {"name": name, "strict": True, "schema": schema}
            body["response_format"] = {"type": "json_schema", "json_schema": described}
        elif request.format.mode == "object":
            body["response_format"] = {"type": "json_object"}
        if request.format.stream:
            body["stream"] = True
            if "stream_options" not in request.format.dropped:
                body["stream_options"] = {"include_usage": True}
        return body

    def _read(self, reply: object) -> Completion | None:
        if not (choices := as_list(dig(reply, "choices"))):
            return None
        message, reason = dig(choices[0], "message"), str(dig(choices[0], "finish_reason"))
        if reason in _BROKEN_OFF:
            raise Refusal(Cause.OUTAGE, f"the reply ended in {reason}", billed=True)
        read, written, total = (_count(reply, f"{part}_tokens") for part in ("prompt", "completion", "total"))
        return Completion(
            text=_text_of(dig(message, "content")),
            ending="filtered" if dig(message, "refusal") else _ENDINGS.get(reason, "finished"),
            input_tokens=read or None,
            # Some providers count reasoning in the total alone.
            output_tokens=max(written, total - read if read else 0) or None,
            reasoning=_text_of(dig(message, "reasoning_content") or dig(message, "reasoning")),
        )


class MessagesModel(DirectModel):
    """Anthropic's Messages API. It has no JSON mode short of a schema."""

    def _path(self, base: str) -> str:
        return base.removesuffix("/v1/messages").removesuffix("/v1") + "/v1/messages"

    def _body(self, request: Request, schema: object, limit: int, common: dict[str, Any]) -> dict[str, Any]:
        body = {"max_tokens": limit, **common, "system": request.system, "messages": request.turns}
        if request.format.mode == "schema":
            output = {"format": {"type": "json_schema", "schema": schema}}
            body["output_config"] = as_dict(body.get("output_config")) | output
        return body

    def _read(self, reply: object) -> Completion | None:
        blocks = dig(reply, "content")
        # https://platform.claude.com/docs/en/build-with-claude/structured-outputs/output-that-never-matches
        if dig(reply, "stop_reason") == "schema_enforcement_failed":
            raise Refusal(Cause.RESEND, "the reply ended in schema_enforcement_failed", billed=True)
        if not isinstance(blocks, list):
            return None
        inputs = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
        return Completion(
            text=_text_of(blocks),
            ending=_ENDINGS.get(str(dig(reply, "stop_reason")), "finished"),
            input_tokens=sum(_count(reply, name) for name in inputs) or None,
            output_tokens=_count(reply, "output_tokens") or None,
            reasoning="".join(_text_of(dig(block, "thinking")) for block in blocks),
        )


def _was_cut(read: int, estimate: int) -> bool:
    """Whether the server dropped part of the prompt, as Ollama does without a word.

    Tokenizers differ much, so a count must be far too low, or low and near a power of two, as contexts are.
    Source: https://github.com/esengine/DeepSeek-Reasonix/pull/10245
    """
    is_round = any(abs(read - 2**power) <= 32 for power in range(10, 18))
    return read > 990 and read < estimate * (0.75 if is_round else 0.3)


def _text_of(content: object) -> str:
    if isinstance(content, list):
        return "".join(_text_of(dig(block, "text")) for block in content if dig(block, "type") == "text")
    return content if isinstance(content, str) else ""


def _count(reply: object, name: str) -> int:
    """Read a figure of the reply's `usage`, or 0 where it is missing or absurd."""
    value = dig(reply, "usage", name)
    return int(value) if isinstance(value, int | float) and 0 < value < 10**8 else 0


# A colon starts a comment, which providers send to keep the connection open.
_EVENTS = re.compile(rb"\s*(data|event|id)?:")
_PARTS = ("content", "reasoning_content", "reasoning", "refusal")


def _merge_stream(reply: Reply) -> Reply:
    """Merge server-sent events into a plain reply. Raises `Refusal` where the stream broke off."""
    if not _EVENTS.match(reply.body):
        return reply
    pieces: dict[str, list[str]] = {part: [] for part in _PARTS}
    reason = usage = None
    for line in reply.body.splitlines():
        event = replace(reply, body=line[5:]).json() if line.startswith(b"data:") else None
        choices = dig(event, "choices")
        if dig(event, "error") or (not choices and dig(event, "base_resp", "status_code")):
            return _with_json(reply, event)
        choice = next(iter(as_list(choices)), None)
        for part in _PARTS:
            if isinstance(piece := dig(choice, "delta", part), str):
                pieces[part].append(piece)
        reason = dig(choice, "finish_reason") or reason
        usage = dig(event, "usage") or dig(choice, "usage") or usage
    if not reason and not reply.body.rstrip().endswith(b"[DONE]"):
        raise Refusal(Cause.OUTAGE, "the stream broke off", billed=True)
    message = {part: "".join(texts) for part, texts in pieces.items()}
    return _with_json(reply, {"choices": [{"message": message, "finish_reason": reason}], "usage": usage})


def _with_json(reply: Reply, value: object) -> Reply:
    return replace(reply, body=json.dumps(value).encode())

"""An OpenAI-compatible endpoint whose answers come from a function."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from clawbond.clock import Clock
from clawbond.sandbox.wire import Refusal, Reply, Request

MODEL_NAME = "scripted-stand-in"


@dataclass(frozen=True)
class ModelRequest:
    purpose: str | None
    """The name of the JSON Schema in `response_format`."""
    schema: dict[str, Any] | None
    system: str
    material: Any
    """The first user message parsed as JSON, or None where it is not JSON."""
    messages: list[dict[str, Any]]


class Model:
    """Serves chat completions from `answer`, which may raise `Refusal` to play a provider's error."""

    def __init__(self, clock: Clock) -> None:
        self.answer: Callable[[ModelRequest], dict[str, Any] | str] | None = None
        self.requests: list[ModelRequest] = []
        self._clock = clock

    def serve(self, request: Request) -> Reply:
        if (request.method, request.path) != ("POST", "/v1/chat/completions"):
            raise Refusal(404, "The model host has one route: POST /v1/chat/completions.")
        asked = _read(request.body)
        self.requests.append(asked)
        if (script := self.answer) is None:
            raise Refusal(503, "The stand-in model has no script.")
        answer = script(asked)
        text = answer if isinstance(answer, str) else json.dumps(answer, ensure_ascii=False)
        choice = {"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
        completion = {
            "id": f"chatcmpl-{len(self.requests)}",
            "object": "chat.completion",
            "created": int(self._clock.now().timestamp()),
            "model": MODEL_NAME,
            "choices": [choice],
        }
        return Reply(200, completion)


def _read(body: Any) -> ModelRequest:
    if not isinstance(body, dict) or not isinstance(body.get("model"), str):
        raise Refusal(400, "The body must be a JSON object that names a `model`.")
    if body.get("stream"):
        raise Refusal(400, "The stand-in model does not stream. Leave `stream` out.")
    messages = body.get("messages")
    if not (isinstance(messages, list) and messages and all(map(_is_message, messages))):
        raise Refusal(400, "`messages` must be a list of objects, each with `role` and `content` as strings.")
    form = body.get("response_format", {})
    named = form.get("json_schema", {}) if isinstance(form, dict) else None
    if not isinstance(named, dict) or (form.get("type") == "json_schema" and "name" not in named):
        raise Refusal(400, "`response_format` must be an object, and its `json_schema` one with a `name`.")
    system = "\n\n".join(message["content"] for message in messages if message["role"] == "system")
    try:
        material = json.loads(next((each["content"] for each in messages if each["role"] == "user"), ""))
    except (ValueError, RecursionError):
        material = None
    return ModelRequest(named.get("name"), named.get("schema"), system, material, messages)


def _is_message(message: object) -> bool:
    return isinstance(message, dict) and all(isinstance(message.get(key), str) for key in ("role", "content"))

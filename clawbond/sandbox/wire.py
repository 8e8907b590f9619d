"""Requests and replies, and the platform's envelope."""

import json
import socket
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Literal
from urllib.parse import parse_qsl, unquote

HOSTS = ("platform", "social", "skills", "model")

Delivery = Literal["whole", "hang", "drop", "cut", "trickle"]


@dataclass
class Request:
    """One request as it arrived. `status` stays None while, or if, no reply is sent."""

    host: str
    method: str
    path: str
    query: dict[str, str]
    body: Any
    headers: dict[str, str] = field(repr=False)
    target: str = field(repr=False)
    """The path and query before percent-decoding."""
    content: bytes = field(repr=False)
    status: int | None = None

    @classmethod
    def parse(cls, host: str, method: str, target: str, headers: dict[str, str], content: bytes) -> "Request":
        path, _, query = target.partition("?")
        body = None
        with suppress(ValueError, RecursionError):
            body = json.loads(content.decode())
        names = dict(parse_qsl(query, keep_blank_values=True))
        return cls(host, method, unquote(path), names, body, headers, target, content)


@dataclass
class Reply:
    """An HTTP reply. A body of bytes or text is sent as it is; any other is sent as JSON."""

    status: int
    body: Any
    headers: dict[str, str] = field(default_factory=dict)
    delivery: Delivery = "whole"
    pause: float = 0.0
    """Real seconds between the bytes of a reply that trickles."""
    upgrade: Callable[[socket.socket], None] | None = None
    """Takes the connection over once the reply is sent."""

    def encode(self) -> tuple[dict[str, str], bytes]:
        """Return the headers and the body's bytes."""
        if isinstance(self.body, bytes | str):
            kind, text = "text/plain", self.body
        else:
            kind, text = "application/json", json.dumps(self.body, ensure_ascii=False)
        # This error handler turns a lone surrogate into the escape that JSON has for it.
        data = text if isinstance(text, bytes) else text.encode("utf-8", "backslashreplace")
        headers = {"Content-Type": f"{kind}; charset=utf-8", "Content-Length": str(len(data))}
        return ({} if self.status in (101, 304) else headers) | self.headers, data


class Refusal(Exception):
    """Raised while answering a request, to answer it with an error instead."""

    def __init__(self, status: int, message: str, *, retry_after: int | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.retry_after = retry_after

    def reply(self, host: str) -> Reply:
        headers = {} if self.retry_after is None else {"Retry-After": str(self.retry_after)}
        return Reply(self.status, error_body(host, self.status, str(self)), headers)


def success(data: object, status: int = 200, pagination: dict[str, Any] | None = None) -> Reply:
    body = {"code": status, "data": data, "message": "success"}
    return Reply(status, body if pagination is None else body | {"pagination": pagination})


def error_body(host: str, status: int, message: str) -> dict[str, Any]:
    """Build an error as that host words it: OpenAI's object for the model, else the envelope."""
    if host == "model":
        kind = "invalid_request_error" if status < 500 else "server_error"
        return {"error": {"message": message, "type": kind, "code": status}}
    return {"code": status, "data": None, "message": message}

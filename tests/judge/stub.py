"""A model server on loopback that answers as a test tells it to, and what an `Asker` needs round it."""

import json
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from clawbond.clock import BEIJING, Deadline, ManualClock
from clawbond.database import Key
from clawbond.judge.asking import Asker
from clawbond.judge.choice import Model, ModelSettings, choose_model
from clawbond.judge.question import ModelCall, Question
from clawbond.net import Http
from clawbond.openclaw.config import OpenClaw
from clawbond.redact import Secrets

KEY = "our-model-key-aaaa"
LIKE = '{"post":"p1","action":"like"}'
SCHEMA = {
    "type": "object",
    "properties": {
        "post": {"type": "string", "enum": ["p1", "p2"]},
        "action": {"type": "string", "enum": ["read", "like"]},
    },
    "required": ["post", "action"],
    "additionalProperties": False,
}


class Verdict(BaseModel):
    post: Literal["p1", "p2"]
    action: Literal["read", "like"]


LIKED = Verdict(post="p1", action="like")


def question(**changes: Any) -> Question[Any]:
    usual = {
        "purpose": "posts",
        "instructions": "Pick a post.",
        "material": {"p1": "有人试过本地向量检索吗？", "p2": "Buy followers"},
        "schema": SCHEMA,
        "parse": Verdict.model_validate,
        "token_ceiling": 100_000,
    }
    return Question(**{**usual, **changes})


@dataclass(frozen=True)
class Seen:
    path: str
    headers: dict[str, str]
    body: Any


@dataclass(frozen=True)
class Response:
    body: object
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)


def says(content: object, *, finish: str = "stop", usage: object = None, **message: object) -> Response:
    choice = {"message": {"role": "assistant", "content": content, **message}, "finish_reason": finish}
    return Response({"choices": [choice], "usage": usage})


def refuses(status: int, message: str, **headers: str) -> Response:
    return Response({"error": {"message": message}}, status, headers)


class Stub:
    """Gives its responses in order, and the last one from then on. A function is given the request."""

    def __init__(self) -> None:
        self.url = ""
        self.seen: list[Seen] = []
        self.responses: list[Response | Callable[[Seen], Response]] = [says(LIKE)]
        self.closing = threading.Event()

    def will(self, *responses: Response | Callable[[Seen], Response]) -> None:
        self.responses = list(responses)

    def hang(self, _: Seen) -> Response:
        self.closing.wait()
        return says(LIKE)

    def formats(self) -> list[str | None]:
        return [seen.body.get("response_format", {}).get("type") for seen in self.seen]

    def respond(self, seen: Seen) -> Response:
        self.seen.append(seen)
        response = self.responses.pop(0) if len(self.responses) > 1 else self.responses[0]
        return response(seen) if callable(response) else response


@contextmanager
def serving() -> Iterator[Stub]:
    stub = Stub()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            response = stub.respond(Seen(self.path, {k.lower(): v for k, v in self.headers.items()}, body))
            if stub.closing.is_set():
                return
            data = response.body if isinstance(response.body, bytes) else json.dumps(response.body).encode()
            self.send_response(response.status)
            for name, value in {"Content_Type": "application/json", **response.headers}.items():
                self.send_header(name.replace("_", "-"), value)
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            self.wfile.write(data)

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        stub.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.002], daemon=True).start()
        try:
            yield stub
        finally:
            stub.closing.set()
            server.shutdown()


class ListLedger:
    def __init__(self) -> None:
        self.calls: list[ModelCall] = []
        self.memory: dict[str, str] = {}
        self.meta = self

    def record(self, call: ModelCall) -> None:
        self.calls.append(call)

    def tokens_since(self, moment: datetime) -> int:
        return sum(call.input_tokens + call.output_tokens for call in self.calls if call.at >= moment)

    def get(self, key: Key[Any]) -> Any:
        return json.loads(self.memory.get(key.name, "null"))

    def set(self, key: Key[Any], value: object) -> None:
        if value is None:
            self.memory.pop(key.name, None)
        else:
            self.memory[key.name] = json.dumps(value)


class Owner:
    """One owner's machine over many beats: the ledger and the clock last, each `Asker` is new."""

    def __init__(self, home: Path, env: dict[str, str]) -> None:
        self.home = home
        self.env = {"HOME": str(home), **env}
        self.key_file = home / "model-key"
        self.ledger = ListLedger()
        self.clock = ManualClock(datetime(2026, 3, 10, 9, tzinfo=BEIJING))
        self.secrets = Secrets()
        self.http = Http()

    def choose(self, **settings: Any) -> Model | None:
        openclaw = OpenClaw.locate(self.env)
        return choose_model(
            ModelSettings(**settings), env=self.env, key_file=self.key_file, openclaw=openclaw
        )

    def beat(self, *, seconds: float = 300, **settings: Any) -> Asker:
        model = self.choose(**settings)
        assert model is not None
        return Asker(
            model,
            http=self.http,
            ledger=self.ledger,
            clock=self.clock,
            secrets=self.secrets,
            deadline=Deadline(seconds),
        )

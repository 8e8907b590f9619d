"""Running the programs that `.ci/install-real` installs."""

import json
import os
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx
import pytest

from tests.judge.stub import Response, Seen, Stub, serving

TOOLS = Path(os.environ.get("CLAWBOND_TOOLS") or Path(__file__).parents[2] / ".tools").absolute()
_SECONDS_TO_START = 240
_OFFLINE = ("DO_NOT_TRACK", "OPENCLAW_NO_AUTO_UPDATE", "OPENCLAW_OFFLINE", "OPENCLAW_DISABLE_BONJOUR")


@dataclass(frozen=True)
class Gateway:
    """A running OpenClaw in a throw-away home."""

    command: str
    env: dict[str, str]
    state_dir: Path
    workspace: Path
    config: dict[str, Any]
    model: Stub
    """Its model provider, which keeps every request and answers as the test says."""

    def run(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        argv = [self.command, *arguments]
        return subprocess.run(
            argv, env=self.env, capture_output=True, encoding="utf-8", timeout=180, check=False
        )


def tool(name: str) -> Path:
    """An installed file. Without it the test is skipped, except in CI, where that would hide a gap."""
    path = TOOLS / name
    if not path.exists():
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop(f"{path} is missing. Run .ci/install-real.")
    return path


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


@contextmanager
def running(argv: Sequence[object], *, ready: str, folder: Path, env: Mapping[str, str]) -> Iterator[None]:
    """Run a server from when `ready` answers 200 until the block ends. Its output goes to `folder`."""
    log = folder / "output.log"
    with log.open("wb") as output:
        process = subprocess.Popen(
            list(map(str, argv)),
            env=env,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        end = time.monotonic() + _SECONDS_TO_START
        while not _answers(ready):
            if process.poll() is not None or time.monotonic() > end:
                pytest.fail(f"{argv[0]} did not start:\n{log.read_text(errors='replace')[-3000:]}")
            time.sleep(0.3)
        yield
    finally:
        process.terminate()
        with suppress(subprocess.TimeoutExpired):
            process.wait(15)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def streams(text: str) -> Callable[[Seen], Response]:
    """A stub's answer in the form that was asked for: OpenClaw always asks for a stream."""

    def respond(seen: Seen) -> Response:
        message = {"role": "assistant", "content": text}
        if not seen.body.get("stream"):
            return Response({"choices": [{"message": message, "finish_reason": "stop"}]})
        choices = [{"index": 0, "delta": message}, {"index": 0, "delta": {}, "finish_reason": "stop"}]
        events = [*(json.dumps({"choices": [choice]}) for choice in choices), "[DONE]"]
        body = "".join(f"data: {event}\n\n" for event in events).encode()
        return Response(body, headers={"Content_Type": "text/event-stream"})

    return respond


@contextmanager
def started_gateway(
    home: Path, prepare: Callable[[dict[str, Any], Path], None] = lambda *_: None
) -> Iterator[Gateway]:
    """`prepare` is given the config, which it may change, and the home."""
    command, node = tool("openclaw/node_modules/.bin/openclaw"), tool("node/bin/node")
    port = free_port()
    state, workspace = home / ".openclaw", home / "workspace"
    env = {
        **dict.fromkeys(_OFFLINE, "1"),
        "HOME": str(home),
        "TMPDIR": str(home / "tmp"),
        "PATH": os.pathsep.join([str(node.parent), str(command.parent), os.defpath]),
    }
    for folder in (state, workspace, home / "tmp"):
        folder.mkdir()
    with serving() as model:
        model.will(streams("Hello."))
        config = _config(port, f"{model.url}/v1", workspace)
        prepare(config, home)
        # A channel runs only where it is pointed at a stand-in.
        if "apiRoot" not in config.get("channels", {}).get("telegram", {}):
            env["OPENCLAW_SKIP_CHANNELS"] = "1"
        (state / "openclaw.json").write_text(json.dumps(config, indent=2))
        with running(
            [command, "gateway", "run"], ready=f"http://127.0.0.1:{port}/readyz", folder=home, env=env
        ):
            yield Gateway(str(command), env, state, workspace, config, model)


def _config(port: int, model_url: str, workspace: Path) -> dict[str, object]:
    provider = {
        "baseUrl": model_url,
        "apiKey": "provider-key-for-tests",
        "api": "openai-completions",
        "models": [{"id": "standin", "name": "Stand-in", "contextWindow": 200_000, "maxTokens": 4096}],
    }
    return {
        "gateway": {
            "mode": "local",
            "bind": "loopback",
            "port": port,
            "auth": {"mode": "token", "token": "gateway-token-for-tests"},
            "controlUi": {"enabled": False},
        },
        "update": {"checkOnStart": False},
        "telemetry": {"enabled": False},
        "discovery": {"mdns": {"mode": "off"}},
        "logging": {"file": "~/.openclaw/gateway.log"},
        "models": {"mode": "replace", "catalogRefresh": {"enabled": False}, "providers": {"local": provider}},
        "agents": {
            "defaults": {
                "model": {"primary": "local/standin"},
                "heartbeat": {"every": "0m"},
                "workspace": str(workspace),
            }
        },
        "memory": {"search": {"provider": "none"}},
        "plugins": {"allow": ["memory-core", "llm-task"], "entries": {"llm-task": {"enabled": True}}},
        "tools": {"alsoAllow": ["llm-task"]},
    }


def _answers(url: str) -> bool:
    try:
        return httpx.get(url, trust_env=False).status_code == 200
    except httpx.TransportError:
        return False

"""Asking OpenClaw to call its model for us, where it alone holds the key."""

import errno
import json
import subprocess
import time
from dataclasses import dataclass, field, replace

from clawbond.clock import Clock
from clawbond.judge import refusal
from clawbond.judge.model import Completion, Model, ModelSettings, Request, compact_json
from clawbond.judge.refusal import Cause, Refusal
from clawbond.net import Http, NetworkError
from clawbond.openclaw.config import dig
from clawbond.openclaw.program import Program, Version, json_objects, parse_version
from clawbond.openclaw.routes import ISOLATED_SINCE

_GATEWAY_WRAPPING = 45  # Tokens that llm-task puts round a prompt.
_WINDOWS_LINE_TOO_LONG = 206


def upgrade_or_set(settings: ModelSettings) -> str:
    return (
        f"Update OpenClaw to {'.'.join(map(str, ISOLATED_SINCE))} or later, "
        f"or set `model_base_url` and `model` in {settings.kept_in}."
    )


@dataclass(frozen=True, kw_only=True)
class GatewayModel(Model):
    """The gateway's `llm-task` tool. It reports no token counts, and never says why it failed."""

    token: str | None = field(repr=False)

    def complete(self, request: Request, *, http: Http, clock: Clock, seconds: float) -> Completion:
        arguments = {
            "prompt": _instructions(request),
            "input": json.loads(request.material),
            "maxTokens": self.settings.max_output_tokens,
            "timeoutMs": round(seconds * 1000),
        }
        if self.settings.temperature is not None:
            arguments["temperature"] = self.settings.temperature
        headers = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        body = {"tool": "llm-task", "args": arguments}
        try:
            reply = http.request("POST", self.address, seconds=seconds, headers=headers, body=body)
        except NetworkError as error:
            raise refusal.from_network(error) from None
        details = dig(reply.json(), "result", "details")
        if reply.status == 200 and isinstance(details, dict) and "json" in details:
            return Completion(compact_json(details["json"]))
        if reply.status in (401, 403):
            raise Refusal(
                Cause.ROUTE, "OpenClaw's gateway refused our token. Check `gateway.auth` in openclaw.json."
            )
        if reply.status == 404:
            raise Refusal(
                Cause.ROUTE,
                "OpenClaw's gateway does not offer llm-task. Add it to `tools.alsoAllow` in openclaw.json, "
                "and to `plugins.allow` if that list exists.",
            )
        raise Refusal(
            Cause.OUTAGE,
            "llm-task failed, and only the gateway's log says why",
            status=reply.status,
            retry_after=reply.retry_after(clock.now()),
            # The provider may be down, or the model may have written something other than JSON.
            # A fallback finds out which, and counts its own tokens.
            billed=reply.status == 500 and self.fallback is None,
        )

    def estimate_input(self, request: Request) -> int:
        indented = json.dumps(json.loads(request.material), ensure_ascii=False, indent=2)
        return _GATEWAY_WRAPPING + super().estimate_input(replace(request, material=indented))


@dataclass(frozen=True, kw_only=True)
class CommandModel(Model):
    """`openclaw infer model run`: it needs no gateway, but takes seconds to start."""

    program: Program
    agent_id: str | None = None
    """The agent whose model and log-in are used, where it is not the default one."""

    def complete(self, request: Request, *, http: Http, clock: Clock, seconds: float) -> Completion:
        end = time.monotonic() + seconds
        prompt = f"{_instructions(request)}\n\nInput:\n{request.material}".replace("\0", "")
        if (self.program.version or self._reported_version(seconds)) < ISOLATED_SINCE:
            cure = upgrade_or_set(self.settings)
            raise Refusal(Cause.ROUTE, f"This OpenClaw is not known to keep tools from its model. {cure}")
        whose = [f"--agent={self.agent_id}", f"--model={self.name}"] if self.agent_id else []
        ran = self._run(
            "infer", "model", "run", "--json", *whose, f"--prompt={prompt}", seconds=end - time.monotonic()
        )
        result = next(reversed(json_objects(ran.stdout)), None)
        outputs = dig(result, "outputs")
        if ran.returncode == 0 and isinstance(outputs, list):
            return Completion("".join(text for item in outputs if isinstance(text := dig(item, "text"), str)))
        last_line = ran.stderr.strip().rpartition("\n")[2]
        words = str(dig(result, "error", "message") or last_line or f"exit status {ran.returncode}")
        raise refusal.from_words(words)

    def _reported_version(self, seconds: float) -> Version:
        return parse_version(self._run("--version", seconds=seconds).stdout) or (0, 0, 0)

    def _run(self, *arguments: str, seconds: float) -> subprocess.CompletedProcess[str]:
        try:
            return self.program.run(*arguments, seconds=seconds)
        except subprocess.TimeoutExpired:
            raise Refusal(
                Cause.OUTAGE, f"openclaw did not answer within {seconds:.0f} s", billed=True
            ) from None
        except OSError as error:
            if error.errno == errno.E2BIG or getattr(error, "winerror", None) == _WINDOWS_LINE_TOO_LONG:
                raise Refusal(Cause.TOO_LONG, "more than a command line holds") from None
            raise Refusal(Cause.UNREACHABLE, f"openclaw could not be started: {error.strerror}") from None


def _instructions(request: Request) -> str:
    """Build the instructions, with any repair quoted in them, since these routes take no turns."""
    if (repair := request.repair) is None:
        return request.system
    return f"{request.system}\n\nYou replied: {compact_json(repair.reply)}\n{repair.complaint}"

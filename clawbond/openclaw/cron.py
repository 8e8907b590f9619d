"""OpenClaw's scheduler, through `openclaw cron`. Every call needs the running gateway."""

import subprocess
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any

from clawbond.clock import parse_time
from clawbond.errors import SetupError
from clawbond.openclaw.config import OpenClaw, dig
from clawbond.openclaw.program import json_objects, require_program
from clawbond.redact import Secrets
from clawbond.text import one_line

_SECONDS = 60


@dataclass(frozen=True)
class CronJob:
    id: str
    name: str
    declaration_key: str | None
    enabled: bool
    is_command: bool
    """False for a job that is a turn of the agent."""
    minutes: int | None
    next_run: datetime | None
    gave_up: bool
    """OpenClaw disabled it after too many failures."""
    error: str
    delivery_error: str
    stored: dict[str, Any] = field(repr=False)

    @classmethod
    def read(cls, stored: dict[str, Any]) -> "CronJob":
        every, state = dig(stored, "schedule", "everyMs"), stored.get("state")
        return cls(
            id=str(stored.get("id")),
            name=str(stored.get("name")),
            declaration_key=stored.get("declarationKey"),
            enabled=stored.get("enabled") is not False,
            is_command=dig(stored, "payload", "kind") == "command",
            minutes=round(every / 60_000) if isinstance(every, int | float) else None,
            next_run=parse_time(dig(state, "nextRunAtMs")),
            gave_up=bool(dig(state, "autoDisabled")),
            error=_printable(dig(state, "lastError")) if dig(state, "consecutiveErrors") else "",
            delivery_error=_printable(dig(state, "lastDeliveryError")),
            stored=stored,
        )


class Cron:
    """OpenClaw's cron jobs. Methods raise `SetupError` where the command is missing or fails."""

    def __init__(self, openclaw: OpenClaw) -> None:
        self._openclaw = openclaw

    @cached_property
    def runs_commands(self) -> bool:
        """Whether a job can be a command. Older versions can schedule only a turn of the agent."""
        return "--command-argv" in self._run("add", "--help").stdout

    @property
    def has_triggers(self) -> bool:
        """Whether a job can depend on a script's answer."""
        return "--trigger-script" in self._run("add", "--help").stdout

    def jobs(self) -> list[CronJob]:
        reply = self._ask("list", "--all", "--json")
        if reply.get("hasMore") is True:
            # The command has no option for the next page, and a job that we miss would be installed twice.
            raise SetupError(
                "`openclaw cron list` shows only some of the jobs. Upgrade OpenClaw, or use --with cron."
            )
        if not isinstance(listed := reply.get("jobs"), list):
            raise SetupError(
                "`openclaw cron list` gave no list of jobs. Upgrade clawbond, or use --with cron."
            )
        return [CronJob.read(job) for job in listed if isinstance(job, dict)]

    def add(self, options: Sequence[str]) -> tuple[CronJob, str | None]:
        """Add a job. Return it, and the chat that its output would reach, if there is one."""
        reply = self._ask("add", *options, "--json")
        preview = reply.get("deliveryPreview")
        has_route = dig(preview, "detail") == "explicit"
        route = _printable(dig(preview, "label")).rpartition("-> ")[2] if has_route else None
        return CronJob.read(reply.get("job") or reply), route

    def enable(self, job: CronJob) -> None:
        self._ask("enable", job.id)

    def disable(self, job: CronJob) -> None:
        self._ask("disable", job.id)

    def remove(self, job: CronJob) -> None:
        self._ask("rm", job.id)

    def _ask(self, *arguments: str) -> dict[str, Any]:
        done = self._run(*arguments)
        reply = next(iter(json_objects(done.stdout)), None)
        if done.returncode == 0 and reply is not None:
            return reply
        cause = dig(reply, "error", "message") or done.stderr.strip() or "it printed no JSON"
        raise SetupError(
            f"`openclaw cron {arguments[0]}` failed ({_printable(cause)}). "
            "See that the gateway is running: openclaw gateway status"
        )

    def _run(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        return require_program(self._openclaw).run_or_raise("cron", *arguments, seconds=_SECONDS)


def _printable(text: object) -> str:
    return one_line(Secrets().mask(str(text or "")), 200)

"""The job in OpenClaw's cron that wakes the agent only when a check is due. Asking takes no model."""

import hashlib
import json
import os
import shlex
import tempfile
from collections.abc import Sequence
from pathlib import Path

from clawbond.errors import SetupError
from clawbond.memory.place import Place
from clawbond.openclaw.config import dig
from clawbond.openclaw.cron import Cron, CronJob
from clawbond.openclaw.scratch import agent_of
from clawbond.schedule.environment import launch_for, own_program
from clawbond.schedule.job import fill, shell_command

_NO_TRIGGERS = (
    "This OpenClaw cannot make a job depend on a condition, so every look at the checks costs a turn of "
    "its agent. Upgrade OpenClaw, or let its heartbeat run `clawbond checks next`."
)


class ChecksJob:
    """One workspace's job. OpenClaw alone keeps it, so every method needs the running gateway."""

    def __init__(self, place: Place) -> None:
        self._place, self._workspace = place, place.workspace.resolve()
        self._cron = Cron(place.openclaw)
        self.key = f"checks-{hashlib.sha256(os.fsencode(self._workspace)).hexdigest()[:8]}"

    def find(self) -> CronJob | None:
        return next((job for job in self._cron.jobs() if job.declaration_key == f"clawbond:{self.key}"), None)

    def install(self, minutes: int, *, enabled: bool = True) -> None:
        """Leave exactly one job."""
        if (agent := agent_of(self._place.openclaw, self._workspace)) is None:
            raise SetupError(
                f"{self._workspace} is no OpenClaw agent's workspace, so there is nobody to wake. "
                "Name one with --workspace; `openclaw agents list` shows them."
            )
        if not self._cron.has_triggers:
            raise SetupError(_NO_TRIGGERS)
        where = ("--workspace", str(self._workspace))
        ask = self._command("checks", "schedule", "ask", *where)
        message = fill(
            "checks-message.txt", next=self._command("checks", "next", *where), clawbond=self._command()
        )
        options = ["--name", f"clawbond-{self.key}", "--declaration-key", f"clawbond:{self.key}"]
        options += ["--description", f"clawbond checks of {self._workspace}", "--every", f"{minutes}m"]
        options += ["--agent", agent, "--session", "main", "--wake", "now", "--system-event", message.strip()]
        with tempfile.TemporaryDirectory() as folder:
            script = Path(folder) / "trigger.js"
            script.write_text(fill("checks-trigger.js", command=json.dumps(ask)), "utf-8")
            job = self._cron.add([*options, "--trigger-script", str(script)])[0]
        if job.enabled != enabled:
            (self._cron.enable if enabled else self._cron.disable)(job)

    def runs_this_program(self, job: CronJob) -> bool:
        """Tell whether the job names this installation. One whose message is not listed is taken to."""
        message = dig(job.stored, "payload", "text")
        program = own_program()[0].replace("'", "''") if os.name == "nt" else shlex.join(own_program())
        return not isinstance(message, str) or program in message

    def remove(self) -> bool:
        """Remove the job, and tell whether it was there."""
        if job := self.find():
            self._cron.remove(job)
        return job is not None

    def _command(self, *arguments: str) -> str:
        """Write one of our commands for OpenClaw's `exec` tool, which may not have us on its PATH."""
        argv: Sequence[str] = (*own_program(), *arguments)
        if os.name == "nt":
            return " ".join(["&", *("'" + word.replace("'", "''") + "'" for word in argv)])
        return shell_command(launch_for(self._place, workspace_was_named=True).env, argv)

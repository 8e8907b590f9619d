"""A job in OpenClaw's cron: a command job, or in older versions a short message to the agent."""

import json
from collections.abc import Mapping

from clawbond.openclaw.chat import Chat
from clawbond.openclaw.config import OpenClaw
from clawbond.openclaw.cron import Cron, CronJob
from clawbond.schedule.job import Found, Installed, Job, Scheduler, fill, keys_among, shell_command

PROMPT_JOB = "clawbond-heartbeat"
"""The name under which the platform's own skill schedules its prompt."""
_NO_ROUTE = (
    "The job's output reaches no chat. It needs one entry such as telegram:111 in OpenClaw's "
    "commands.ownerAllowFrom; among several, `clawbond schedule install --to` chooses. Then install again."
)
_COSTS_A_TURN = (
    "This OpenClaw has no command jobs, so each run costs a short turn of its agent, "
    "which must be allowed to use `exec`. After upgrading OpenClaw, install again."
)


class OpenClawCron(Scheduler):
    name = "openclaw"
    title = "OpenClaw's cron"

    def __init__(self, openclaw: OpenClaw) -> None:
        super().__init__(openclaw.env)
        self._cron = Cron(openclaw)
        self._listed: list[CronJob] | None = None

    @property
    def runs_commands(self) -> bool:
        """Whether jobs can be commands. In older versions each run is a turn of the agent."""
        return self._cron.runs_commands

    def find(self, job: Job) -> Found | None:
        if not (ours := self._ours(job)):
            return None
        found, problems = ours[0], []
        if found.error:
            problems.append(
                (f"Its last run failed: {found.error}", f"See: openclaw cron runs --id {found.id}")
            )
        if found.delivery_error:
            cause = f"OpenClaw could not deliver its last output: {found.delivery_error}"
            problems.append((cause, "See: openclaw channels status"))
        return Found(found.enabled, found.minutes, found.next_run, found.gave_up, problems)

    def install(self, job: Job) -> Installed:
        earlier, self._listed = self._ours(job), None
        if self._cron.runs_commands:
            added, route = self._add_command(job)
            installed = Installed(route, [] if route else [_NO_ROUTE])
        else:
            added, installed = self._add_message(job), Installed(notes=[_COSTS_A_TURN])
        if not added.enabled:
            self._cron.enable(added)
        for other in earlier:
            if other.id != added.id:
                self._cron.remove(other)
        return installed

    def switch(self, job: Job, *, on: bool) -> None:
        ours, self._listed = self._ours(job), None
        for each in ours:
            (self._cron.enable if on else self._cron.disable)(each)

    def remove(self, job: Job) -> None:
        for each in self._ours(job):
            self.discard(each)

    def keys(self) -> list[str]:
        return keys_among(job.declaration_key or job.name for job in self._jobs())

    def prompt_jobs(self) -> list[CronJob]:
        """List the heartbeats that the agent still runs by reading the platform's skill."""
        return [job for job in self._jobs() if job.name == PROMPT_JOB and job.enabled and not job.is_command]

    def discard(self, job: CronJob) -> None:
        self._listed = None
        self._cron.remove(job)

    def _add_command(self, job: Job) -> tuple[CronJob, str | None]:
        def add(env: Mapping[str, str], *delivery: str) -> tuple[CronJob, str | None]:
            command = ["--declaration-key", _declared(job), "--command-argv", json.dumps(job.argv)]
            command += ["--command-cwd", str(self.user_home)]
            variables = [word for name, value in env.items() for word in ("--command-env", f"{name}={value}")]
            return self._cron.add([*_options(job), *command, *variables, *delivery])

        if job.chat:
            chat = Chat(job.chat)
            # Best effort, since OpenClaw disables a job that keeps failing, and a chat can be down for long.
            announce = ("--announce", "--best-effort-deliver", "--channel", chat.channel, "--to", chat.to)
            added, route = add(job.env, *announce)
            if route:
                return added, route
        return add(job.unread_env, "--no-deliver")

    def _add_message(self, job: Job) -> CronJob:
        message = fill("openclaw-message.txt", command=shell_command(job.unread_env, job.argv)).strip()
        return self._cron.add([*_options(job), "--light-context", "--no-deliver", "--message", message])[0]

    def _ours(self, job: Job) -> list[CronJob]:
        return [
            each for each in self._jobs() if _declared(job) == each.declaration_key or job.label == each.name
        ]

    def _jobs(self) -> list[CronJob]:
        """List all jobs, cached until a change: each call starts Node, which takes seconds."""
        if self._listed is None:
            self._listed = self._cron.jobs()
        return self._listed


def _declared(job: Job) -> str:
    return f"clawbond:{job.key}"


def _options(job: Job) -> list[str]:
    names = ["--name", job.label, "--description", job.name]
    return [*names, "--every", f"{job.minutes}m", "--timeout-seconds", str(job.timeout_seconds)]

"""Install, pause and remove an agent's heartbeat job, keeping `heartbeat_enabled` in step."""

import hashlib
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from math import ceil
from typing import Self

from clawbond.agent.agent import Runtime
from clawbond.agent.locations import find_openclaw, find_place
from clawbond.agent.model_calls import model_of
from clawbond.agent.opening import open_agent
from clawbond.errors import ClawbondError, DamagedFile, SetupError
from clawbond.home.location import AgentHome, key_file
from clawbond.home.settings import Settings
from clawbond.home.settings_file import change_settings
from clawbond.memory.place import Place
from clawbond.openclaw.chat import Chat
from clawbond.openclaw.cron import CronJob
from clawbond.resources import Phrases
from clawbond.schedule import trial
from clawbond.schedule.environment import JobEnvironment, job_environment, own_program
from clawbond.schedule.job import Job, Outcome, Record, Scheduler, write_record
from clawbond.schedule.openclaw_cron import OpenClawCron
from clawbond.schedule.schedulers import ManagedJob, system_scheduler

_SECONDS_TO_SPARE = 60
NOT_INSTALLED = "No job is installed. Run: clawbond schedule install"


class HeartbeatJob(ManagedJob):
    """One agent's heartbeat job. It asks nothing: the caller must have the owner's consent."""

    command = "clawbond schedule"

    def __init__(self, home: AgentHome, settings: Settings, env: Mapping[str, str]) -> None:
        super().__init__(home.path, find_openclaw(settings, env))
        self.home, self.settings, self.env = home, settings, env
        self.agent = home.key if home.path.parent == home.state_root / "agents" else str(home.path)
        """The value of `--agent` that finds this home."""
        self.listens = bool(self.record and self.record.job.listens)
        """Whether the job is, or is to be, a service that runs `heartbeat --listen`."""

    @classmethod
    def open(cls, home: AgentHome, env: Mapping[str, str], *, to_install: bool = False) -> Self:
        """Load the settings. Damaged ones block only installing, so that a job can always be stopped."""
        with open_agent(home, Runtime(env), "read", bound=to_install) as agent:
            if agent.config.damage and to_install:
                raise SetupError(f"{agent.config.damage} Mend that first.")
            return cls(home, agent.settings, env)

    @cached_property
    def environment(self) -> JobEnvironment:
        root = self.home.state_root
        return job_environment(self.openclaw, self.settings, state_root=root, key_file=key_file(root))

    def place(self) -> Place:
        return find_place(self.home.state_root, self.home, self.settings, self.openclaw)

    def outlook(self) -> dict[str, str]:
        """Describe the model, proxy and workspace that a beat in this process would use, with no request."""
        try:
            workspace = str(self.place().workspace)
        except ClawbondError as error:
            workspace = f"none ({error})"
        try:
            chosen = model_of(self.settings, self.env, key_file(self.home.state_root), self.openclaw)
        except ClawbondError as error:
            return trial.outlook(f"none ({error})", (), workspace)
        model = chosen.description.rpartition(", from ")[0] if chosen else "none"
        return trial.outlook(model, chosen.secrets if chosen else (), workspace)

    def scheduler(self, name: str | None = None) -> Scheduler:
        return super().scheduler(name).for_service() if self.listens else super().scheduler(name)

    def choose(self, name: str | None, *, listen: bool | None) -> Scheduler:
        """Return the scheduler to install in. Unless `listen` says otherwise, a job that listens goes on."""
        self.listens = self.listens if listen is None else listen
        chosen = self.scheduler(name)
        if self.listens and not (chosen.service_title or name):
            with suppress(SetupError):
                chosen = system_scheduler(self.env).for_service()
        if self.listens and not chosen.service_title:
            raise SetupError(
                "Only systemd and launchd can keep a job listening. Choose one with --with, install with "
                "--no-listen, or leave `clawbond heartbeat --listen` running."
            )
        return chosen

    def job(self, env: Mapping[str, str], *, once: bool = False) -> Job:
        how = "--listen" if self.listens and not once else "--once"
        # By the folder's name alone, so that a state root that was moved still finds its job.
        mark = hashlib.sha256(os.fsencode(self.home.key)).hexdigest()[:8]
        return Job(
            key=f"heartbeat-{mark}",
            name=f"ClawBond heartbeat of {self.home.key}",
            argv=(*own_program(), "heartbeat", how, "--scheduled", "--agent", self.agent),
            env=env,
            minutes=self.settings.heartbeat_interval_minutes,
            timeout_seconds=ceil(self.settings.beat_deadline_seconds) + _SECONDS_TO_SPARE,
            folder=self.home.path,
        )

    def chats(self, named: str | None = None) -> list[str]:
        """Return the OpenClaw chat that is named or was chosen before, else those of all its owners."""
        if named and not Chat(named).is_owners(self.openclaw):
            raise SetupError(
                Phrases("cron/plugin", self.settings.language)("install.not_an_owner", chat=named)
            )
        for name in (named, self.settings.openclaw_chat, self.record and self.record.job.chat):
            if name and Chat(name).is_owners(self.openclaw):
                return [name]
        return super().chats()

    def install(self, scheduler: Scheduler, *, to: str | None = None) -> Outcome:
        """Try the job, then install it. After a failure `heartbeat_enabled` is as it was."""
        job, notes = self.job(self.environment.env), self.environment.save_keys()
        if isinstance(scheduler, OpenClawCron) and len(chats := self.chats(to)) == 1:
            job = replace(job, chat=chats[0])
        # Before the trial, since a scheduled beat does nothing while this is false.
        self.save_enabled(True)
        try:
            warnings = trial.dry_run(self.job(job.env, once=True), self.env)
            command = [*own_program(), "schedule", "outlook", "--agent", self.agent]
            outlook = trial.run_bare(job, command, self.env)
            installed = scheduler.install(job)
        except BaseException:
            self.save_enabled(self.settings.heartbeat_enabled)
            raise
        record = Record(scheduler.name, job, bool(installed.route), model_setting=self.settings.model)
        write_record(self.folder, record)
        warnings += trial.differences(self.outlook(), outlook)
        warnings += map(" ".join, trial.guarded_folders(scheduler.name, job, outlook["workspace"]))
        warnings += self._supersede(job, scheduler, self.environment.withheld)
        return Outcome(outlook, installed.route, [*notes, *installed.notes], warnings)

    def replace_prompt_jobs(self, jobs: Sequence[CronJob]) -> str:
        """Remove prompt-driven jobs and return the path of a copy, as the owner may have written them."""
        name = "replaced-openclaw-jobs.json"
        self.home.write_json(name, {"jobs": [job.stored for job in jobs]}, mode=0o600)
        for job in jobs:
            OpenClawCron(self.openclaw).discard(job)
        return str(self.home.path / name)

    def pause(self) -> list[str]:
        """Pause in the settings and in the scheduler, and return warnings. Either one stops the beats."""
        failures: list[ClawbondError] = []
        try:
            self.save_enabled(False)
        except DamagedFile as error:
            failures.append(error)
        if self.record is None:
            raise SetupError(NOT_INSTALLED)
        try:
            self.scheduler().switch(self.record.job, on=False)
        except SetupError as error:
            if failures:
                raise
            return [f"The job still fires, but does nothing: {error}"]
        write_record(self.folder, replace(self.record, paused=True))
        return [f"heartbeat_enabled could not be changed: {error}" for error in failures]

    def resume(self) -> None:
        if self.record is None:
            raise SetupError(NOT_INSTALLED)
        scheduler = self.scheduler()
        if scheduler.find(self.record.job) is None:
            raise SetupError(f"The job is missing from {scheduler.title}. Run: clawbond schedule install")
        scheduler.switch(self.record.job, on=True)
        self.save_enabled(True)
        write_record(self.folder, replace(self.record, paused=False))

    def remove(self, scheduler_name: str | None = None, *, force: bool = False) -> str:
        """Disable and remove the job. Return what to tell the owner."""
        if self.record is None and scheduler_name is None:
            self.save_enabled(False)
        elif self._is_only_job(scheduler_name):
            with suppress(DamagedFile):
                self.save_enabled(False)
        return self._remove(self.job({}), scheduler_name, force=force)

    def save_enabled(self, enabled: bool) -> None:
        change_settings(self.home, {"heartbeat_enabled": enabled})

"""One agent's heartbeat as a job: installing, pausing and removing it, with `heartbeat_enabled` in step."""

import hashlib
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from math import ceil

from clawbond.errors import ClawbondError, DamagedFile, SetupError
from clawbond.home.location import AgentHome, key_file
from clawbond.home.settings import Settings
from clawbond.home.settings_file import change_settings
from clawbond.openclaw.cron import CronJob
from clawbond.schedule import schedulers, trial
from clawbond.schedule.environment import Handover, hand_over, own_program
from clawbond.schedule.job import Job, Outcome, Record, Scheduler, forget_record, read_record, write_record
from clawbond.schedule.openclaw_cron import OpenClawCron
from clawbond.schedule.schedulers import scheduler_named, usual_scheduler
from clawbond.schedule.status import openclaw_of

_SECONDS_TO_SPARE = 60
NOT_INSTALLED = "No job is installed. Run: clawbond schedule install"


class HeartbeatJob:
    """Nothing here asks: the caller must have the owner's yes."""

    def __init__(self, home: AgentHome, settings: Settings, env: Mapping[str, str]) -> None:
        self.home, self.settings, self.env = home, settings, env
        self.openclaw = openclaw_of(settings, env)
        self.agent = home.key if home.path.parent == home.state_root / "agents" else str(home.path)
        """The value of `--agent` that finds this home."""
        self.record: Record | None = None
        # The job's key does not depend on the record, so installing again mends a damaged one.
        with suppress(DamagedFile):
            self.record = read_record(home.path)

    @cached_property
    def handover(self) -> Handover:
        root, model = self.home.state_root, trial.model_settings(self.settings)
        return hand_over(self.openclaw, model, state_root=root, key_file=key_file(root))

    def job(self, env: Mapping[str, str]) -> Job:
        # By the folder's name alone, so that a state root that was moved still finds its job.
        mark = hashlib.sha256(os.fsencode(self.home.key)).hexdigest()[:8]
        return Job(
            key=f"heartbeat-{mark}",
            name=f"ClawBond heartbeat of {self.home.key}",
            argv=(*own_program(), "heartbeat", "--once", "--scheduled", "--agent", self.agent),
            env=env,
            minutes=self.settings.heartbeat_interval_minutes,
            timeout_seconds=ceil(self.settings.beat_deadline_seconds) + _SECONDS_TO_SPARE,
            folder=self.home.path,
        )

    def scheduler(self, name: str | None = None) -> Scheduler:
        """The one named, else the one that has the job, else the usual one."""
        name = name or (self.record.scheduler if self.record else None)
        return scheduler_named(name, self.openclaw) if name else usual_scheduler(self.openclaw)

    def install(self, scheduler: Scheduler) -> Outcome:
        """Try the job, then install it. After a failure `heartbeat_enabled` is as it was."""
        job, notes = self.job(self.handover.env), self.handover.save_keys()
        # Before the trial, since a scheduled beat does nothing while this is false.
        self.keep_answer(True)
        try:
            warnings = trial.dry_run(job, self.env)
            outlook = trial.run_bare(
                job, [*own_program(), "schedule", "outlook", "--agent", self.agent], self.env
            )
            installed = scheduler.install(job)
        except BaseException:
            self.keep_answer(self.settings.heartbeat_enabled)
            raise
        write_record(
            self.home.path,
            Record(scheduler.name, job, bool(installed.route), model_setting=self.settings.model),
        )
        warnings += trial.differences(trial.outlook(self.home, self.settings, self.env), outlook)
        warnings += schedulers.left_out(job, self.handover, self.record)
        warnings += schedulers.leave_earlier_scheduler(
            self.record, scheduler, self.openclaw, command="clawbond schedule"
        )
        warnings += [" ".join(problem) for problem in scheduler.obstacles()]
        return Outcome(outlook, installed.route, [*notes, *installed.notes], warnings)

    def replace_prompt_jobs(self, jobs: Sequence[CronJob]) -> str:
        """Remove them from OpenClaw. Returns where their copy is, since the owner may have written them."""
        name = "replaced-openclaw-jobs.json"
        self.home.write_json(name, {"jobs": [job.stored for job in jobs]}, mode=0o600)
        for job in jobs:
            OpenClawCron(self.openclaw).discard(job)
        return str(self.home.path / name)

    def pause(self) -> list[str]:
        """Either the setting or the scheduler stops the beats, so this fails only if both do."""
        failures: list[ClawbondError] = []
        try:
            self.keep_answer(False)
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
        write_record(self.home.path, replace(self.record, paused=True))
        return [f"heartbeat_enabled could not be changed: {error}" for error in failures]

    def resume(self) -> None:
        if self.record is None:
            raise SetupError(NOT_INSTALLED)
        scheduler = self.scheduler()
        if scheduler.find(self.record.job) is None:
            raise SetupError(f"The job is missing from {scheduler.title}. Run: clawbond schedule install")
        scheduler.switch(self.record.job, on=True)
        self.keep_answer(True)
        write_record(self.home.path, replace(self.record, paused=False))

    def remove(self, scheduler_name: str | None = None, *, force: bool = False) -> str:
        """Returns what to tell the owner. With `force`, a scheduler that is gone is no obstacle."""
        if self.record is None and scheduler_name is None:
            self.keep_answer(False)
            return schedulers.NONE_ON_RECORD
        scheduler = self.scheduler(scheduler_name)
        is_the_only_job = self.record is None or self.record.scheduler == scheduler.name
        if is_the_only_job:
            with suppress(DamagedFile):
                self.keep_answer(False)
        said = schedulers.remove_job(self.job({}), scheduler, force=force)
        if is_the_only_job:
            forget_record(self.home.path)
        return said

    def keep_answer(self, enabled: bool) -> None:
        change_settings(self.home, {"heartbeat_enabled": enabled})

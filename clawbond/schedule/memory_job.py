"""Install and remove the job that syncs a workspace's memory. It needs no ClawBond agent."""

import hashlib
import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from clawbond.errors import ClawbondError, SetupError
from clawbond.home.location import state_root
from clawbond.home.settings import Settings
from clawbond.judge.choice import KEY_VARIABLE, URL_VARIABLE
from clawbond.memory.capture.model import dedicated_model, model_in_force, name_and_host
from clawbond.memory.place import Place
from clawbond.memory.settings import MemorySettings, change_settings, load_settings
from clawbond.schedule import trial
from clawbond.schedule.environment import JobEnvironment, job_environment, own_program
from clawbond.schedule.job import (
    Job,
    Outcome,
    Problem,
    Record,
    Scheduler,
    write_record,
)
from clawbond.schedule.openclaw_cron import OpenClawCron
from clawbond.schedule.schedulers import ManagedJob, default_scheduler, system_scheduler
from clawbond.schedule.status import RENEW, ScheduleStatus, State

USUAL_MINUTES = 10
COMMAND = "clawbond memory schedule"
_INSTALL = f"Run: {COMMAND} install"
_SECONDS_TO_SPARE = 300
_MODEL_CURE = "Give memory a model of its own: see `clawbond memory config model_base_url`."


class MemoryJob(ManagedJob):
    """One workspace's memory job. It asks nothing, and can be removed even with damaged settings."""

    command = COMMAND

    def __init__(self, place: Place) -> None:
        super().__init__(place.own, place.openclaw)
        self.place, self.workspace = place, place.workspace.resolve()
        self.key = f"memory-{hashlib.sha256(os.fsencode(self.workspace)).hexdigest()[:8]}"
        # A workspace that was copied brings along the record of the original's job.
        if self.record and self.record.job.key != self.key:
            self.record = None

    @property
    def job(self) -> Job:
        """The job without its environment, which is enough to find it in a scheduler."""
        argv = (*own_program(), "memory", "sync", "--scheduled", "--workspace", str(self.workspace))
        name, folder = f"clawbond memory of {self.workspace}", self.place.own.absolute()
        return Job(self.key, name, argv, {}, USUAL_MINUTES, _SECONDS_TO_SPARE, folder)

    def _default_scheduler(self) -> Scheduler:
        usual = default_scheduler(self.place.openclaw)
        if isinstance(usual, OpenClawCron) and not usual.runs_commands:
            # There each run is a turn of the agent, which costs tokens and leaves a conversation to read.
            with suppress(SetupError):
                return system_scheduler(self.place.env)
        return usual

    def install(self, scheduler: Scheduler, settings: MemorySettings, *, minutes: int) -> Outcome:
        """Try the job's environment, install the job, and only then store the owner's yes."""
        environment = self._environment(settings)
        seconds = settings.timeout_seconds + _SECONDS_TO_SPARE
        job = replace(self.job, env=environment.env, minutes=minutes, timeout_seconds=seconds)
        if isinstance(scheduler, OpenClawCron) and len(chats := self.chats()) == 1:
            job = replace(job, chat=chats[0])
        notes = environment.save_keys()
        asking = [*own_program(), "memory", "schedule", "outlook", "--workspace", str(self.workspace)]
        there = trial.run_bare(job, asking, self.place.env)
        installed = scheduler.install(job)
        write_record(self.place.own, Record(scheduler.name, job, bool(installed.route)))
        change_settings(self.place, read_conversations=True)
        warnings = [
            *trial.differences(outlook(self.place), there, model_cure=_MODEL_CURE),
            *map(" ".join, trial.guarded_folders(scheduler.name, job, self.workspace)),
            *self._supersede(job, scheduler, environment.withheld),
            *map(" ".join, _blocking_settings(self.place)),
        ]
        return Outcome(there, installed.route, [*notes, *installed.notes], warnings)

    def remove(self, scheduler_name: str | None = None, *, force: bool = False) -> str:
        return self._remove(self.job, scheduler_name, force=force)

    def status(self, *, ask_scheduler: bool) -> ScheduleStatus:
        """Report the job's state. Never raises or writes; only `ask_scheduler` starts a process."""
        if (record := self.record) is None:
            return ScheduleStatus(None, "none")
        problems = _blocking_settings(self.place)
        state: State = "paused" if problems else "active"
        if not Path(record.job.argv[0]).is_file():
            problems.append((f"The job's program is gone: {record.job.argv[0]}", RENEW))
        try:
            scheduler = self.scheduler()
            minutes = scheduler.interval(record.job.minutes)
            status = ScheduleStatus(scheduler.name, state, minutes, None, record.delivers, problems)
            return _as_found(status, scheduler, record.job) if ask_scheduler else status
        except (ClawbondError, OSError) as error:
            problems.append(("The job cannot be looked up.", str(error)))
            return ScheduleStatus(record.scheduler, "unknown", record.job.minutes, problems=problems)

    def _environment(self, settings: MemorySettings) -> JobEnvironment:
        """Build the job's environment, with only the key of the model that memory will ask."""
        place, root = self.place, state_root(self.place.env)
        environment = job_environment(place.openclaw, Settings(), state_root=root, key_file=place.key_file)
        if settings.local_only:
            return replace(environment, keys={})
        env = dedicated_model(settings)[1]
        if address := env.get(URL_VARIABLE):
            return replace(environment, keys={address: env[KEY_VARIABLE]} if env[KEY_VARIABLE] else {})
        return environment


def outlook(place: Place) -> dict[str, str]:
    """Describe the model, proxy and workspace that a sync in this process would use, with no request."""
    settings, workspace = load_settings(place), place.workspace.resolve()
    try:
        chosen = model_in_force(place, settings)
    except ClawbondError as error:
        return trial.outlook(f"none ({error})", (), workspace)
    model = name_and_host(chosen) if chosen else "none (local_only)" if settings.local_only else "none"
    return trial.outlook(model, chosen.secrets if chosen else (), workspace)


def describe(place: Place) -> str:
    """Describe the memory job in one line, from its record. Starts no process, and never raises."""
    try:
        status = MemoryJob(place).status(ask_scheduler=False)
    except OSError as error:
        return f"unknown: its record cannot be read ({error.strerror})"
    if status.scheduler is None:
        return f"no job of its own. For one: {COMMAND} install"
    trouble = "".join(f". {cause} {cure}" for cause, cure in status.problems[:1])
    return f"every {status.interval_minutes} min, from {status.scheduler}{trouble}"


def _blocking_settings(place: Place) -> list[Problem]:
    """List the settings that make the job do nothing when it fires."""
    try:
        settings = load_settings(place)
    except (SetupError, OSError) as error:
        return [("The job does nothing until the settings are mended.", str(error))]
    switches = {"enabled": settings.enabled, "read_conversations": settings.read_conversations}
    return [
        (f"The job does nothing while `{key}` is false.", f"Run: clawbond memory config {key} true")
        for key, is_on in switches.items()
        if not is_on
    ]


def _as_found(status: ScheduleStatus, scheduler: Scheduler, job: Job) -> ScheduleStatus:
    found = scheduler.find(job)
    if found is None or not found.enabled:
        cause = f"The job is {'disabled in' if found else 'missing from'} {scheduler.title}."
        problems = [(cause, _INSTALL), *status.problems]
        return replace(status, state="disabled" if found else "missing", problems=problems)
    problems = [*status.problems, *found.problems, *scheduler.obstacles()]
    minutes = found.minutes or status.interval_minutes
    return replace(status, interval_minutes=minutes, next_run=found.next_run, problems=problems)

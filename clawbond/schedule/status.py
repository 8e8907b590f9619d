"""Check whether the heartbeat's job is installed and healthy."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Literal

from clawbond.agent.locations import find_openclaw
from clawbond.errors import ClawbondError, SetupError
from clawbond.home.location import AgentHome
from clawbond.home.settings import Settings
from clawbond.openclaw.config import OpenClaw
from clawbond.openclaw.cron import CronJob
from clawbond.schedule.job import Found, Problem, Record, Scheduler, read_record
from clawbond.schedule.openclaw_cron import PROMPT_JOB, OpenClawCron
from clawbond.schedule.schedulers import has_cron, scheduler_named

State = Literal["none", "active", "paused", "missing", "disabled", "unknown"]
_INSTALL = "Run: clawbond schedule install"
RENEW = "Run: clawbond renew"
_RESUME = "Run: clawbond schedule resume"
PROMPT_JOB_RUNS: Problem = (
    f"OpenClaw's prompt-driven job `{PROMPT_JOB}` runs as well: it spends tokens, and may answer twice.",
    "Run: clawbond schedule install --replace-old",
)


@dataclass(frozen=True)
class ScheduleStatus:
    scheduler: str | None
    """None where nothing is installed."""
    state: State
    """`paused` is the owner's wish; `disabled` is a job that is off although `heartbeat_enabled` is true."""
    interval_minutes: int | None = None
    next_run: datetime | None = None
    """Known only from a scheduler that was asked, and that tells."""
    delivers: bool = False
    """Whether the job's output reaches the owner."""
    problems: list[Problem] = field(default_factory=list)
    listens: bool = False


def schedule_status(
    home: AgentHome, settings: Settings, env: Mapping[str, str], *, ask_scheduler: bool
) -> ScheduleStatus:
    """Report the job's state. Never raises or writes; only `ask_scheduler` starts a process."""
    openclaw = find_openclaw(settings, env)
    try:
        if (record := read_record(home.path)) is None:
            return ScheduleStatus(None, "none")
        scheduler = scheduler_named(record.scheduler, openclaw)
        scheduler = scheduler.for_service() if record.job.listens else scheduler
    except (ClawbondError, OSError) as error:
        return ScheduleStatus(None, "unknown", problems=[(str(error), _INSTALL)])

    found: Found | None = Found(enabled=not record.paused)
    try:
        found = scheduler.find(record.job) if ask_scheduler else found
    except (ClawbondError, OSError) as error:
        state: State = "unknown" if settings.heartbeat_enabled else "paused"
        problems = [(f"The job cannot be looked up in {scheduler.title}.", str(error))]
    else:
        state, problems = _state(found, settings, scheduler)
        if ask_scheduler:
            problems += scheduler.obstacles() if state == "active" else []
            problems += [PROMPT_JOB_RUNS] if prompt_jobs(scheduler, openclaw) else []

    minutes = (found and found.minutes) or scheduler.interval(record.job.minutes)
    if not Path(program := record.job.argv[0]).is_file():
        problems.append((f"The job's program is gone: {program}", RENEW))
    minutes = settings.heartbeat_interval_minutes if record.job.listens else minutes
    problems += [(cause, _INSTALL) for cause in _outdated(record, minutes, settings, scheduler)]
    next_run = found.next_run if found and state == "active" else None
    return ScheduleStatus(
        scheduler.name, state, minutes, next_run, record.delivers, problems, record.job.listens
    )


def prompt_jobs(scheduler: Scheduler, openclaw: OpenClaw) -> list[CronJob]:
    """List the prompt-driven heartbeats, whichever scheduler has ours. A gateway that is down runs none."""
    with suppress(SetupError):
        if isinstance(scheduler, OpenClawCron):
            return scheduler.prompt_jobs()
        if has_cron(openclaw):
            return OpenClawCron(openclaw).prompt_jobs()
    return []


def _state(found: Found | None, settings: Settings, scheduler: Scheduler) -> tuple[State, list[Problem]]:
    if found is None:
        return "missing", [(f"The job is missing from {scheduler.title}.", _INSTALL)]
    if not settings.heartbeat_enabled:
        return "paused", []
    if found.enabled:
        return "active", list(found.problems)
    cause = (
        f"The job kept failing, so {scheduler.title} disabled it."
        if found.gave_up
        else f"The job is disabled in {scheduler.title}, although heartbeat_enabled is true."
    )
    return "disabled", [(cause, _RESUME), *found.problems]


def _outdated(record: Record, minutes: int, settings: Settings, scheduler: Scheduler) -> list[str]:
    job, wanted, causes = record.job, settings.heartbeat_interval_minutes, []
    if minutes != scheduler.interval(wanted):
        causes.append(f"The job runs every {minutes} min, but heartbeat_interval_minutes is {wanted}.")
    if not job.listens and job.timeout_seconds <= settings.beat_deadline_seconds:
        causes.append(f"The job's time-out, {job.timeout_seconds} s, is not above beat_deadline_seconds.")
    handed = job.env.get("CLAWBOND_MODEL")
    if handed and settings.model not in (None, handed, record.model_setting):
        causes.append(f"The job still uses the model {handed}, although the settings now name another.")
    return causes

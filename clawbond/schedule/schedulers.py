"""Which scheduler to use."""

import shutil
import sys
from collections.abc import Mapping

from clawbond.errors import SetupError
from clawbond.openclaw.config import OpenClaw
from clawbond.openclaw.program import find_program
from clawbond.schedule.crontab import Crontab
from clawbond.schedule.environment import Handover
from clawbond.schedule.job import Job, Record, Scheduler
from clawbond.schedule.launchd import Launchd
from clawbond.schedule.openclaw_cron import OpenClawCron
from clawbond.schedule.schtasks import Schtasks
from clawbond.schedule.systemd import Systemd


def scheduler_named(name: str, openclaw: OpenClaw) -> Scheduler:
    """Starts no process."""
    known = [OpenClawCron(openclaw), *(kind(openclaw.env) for kind in (Crontab, Systemd, Launchd, Schtasks))]
    for scheduler in known:
        if scheduler.name == name:
            return scheduler
    raise SetupError(f'There is no scheduler "{name}". Choose one of {", ".join(s.name for s in known)}.')


def usual_scheduler(openclaw: OpenClaw) -> Scheduler:
    """OpenClaw's where it is there, since it alone can deliver output; else the system's own."""
    return OpenClawCron(openclaw) if has_cron(openclaw) else system_scheduler(openclaw.env)


def system_scheduler(env: Mapping[str, str]) -> Scheduler:
    system = sys.platform
    if system == "win32":
        return Schtasks(env)
    if system == "darwin":
        return Launchd(env)
    if (systemd := Systemd(env)).is_running:
        return systemd
    if shutil.which("crontab", path=env.get("PATH")):
        return Crontab(env)
    raise SetupError(
        "No scheduler was found: neither OpenClaw, a systemd user session nor `crontab`. "
        "Install cron, or leave `clawbond heartbeat` running."
    )


def has_cron(openclaw: OpenClaw) -> bool:
    return openclaw.installed and find_program(openclaw) is not None


NONE_ON_RECORD = "No job is on record. To look in a scheduler all the same, name it with --with."


def left_out(job: Job, handover: Handover, earlier: Record | None) -> list[str]:
    """The variables that the owner may expect the job to have, and that it has not."""
    said = [f"{name} holds a password, so the job was not given it." for name in handover.withheld]
    had = earlier.job.env if earlier else {}
    if lost := [name for name in had if name not in job.env and name not in handover.withheld]:
        said.append(f"The job no longer has {', '.join(lost)}, which this terminal does not set.")
    return said


def leave_earlier_scheduler(
    earlier: Record | None, scheduler: Scheduler, openclaw: OpenClaw, *, command: str
) -> list[str]:
    """Take the job out of the scheduler that it moved from. Returns what is left for the owner to do."""
    if earlier is None or earlier.scheduler == scheduler.name:
        return []
    try:
        left = scheduler_named(earlier.scheduler, openclaw).remove(earlier.job)
    except SetupError as error:
        cure = f"Then run: {command} remove --with {earlier.scheduler}"
        left = f"The earlier job could not be removed: {error}\n{cure}"
    return [left] if left else []


def remove_job(job: Job, scheduler: Scheduler, *, force: bool) -> str:
    """Returns what to tell the owner. With `force`, a scheduler that is gone is no obstacle."""
    try:
        return scheduler.remove(job) or f"The job is removed from {scheduler.title}."
    except SetupError as error:
        if not force:
            raise SetupError(f"{error}\nIf that scheduler is gone for good, add --force.") from None
        return f"The job is forgotten, but may still be in {scheduler.title}."

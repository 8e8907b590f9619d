"""Choose a scheduler, and keep track of which one has a job."""

import shutil
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import ClassVar

from clawbond.errors import DamagedFile, SetupError
from clawbond.openclaw.chat import owner_chats
from clawbond.openclaw.config import OpenClaw
from clawbond.openclaw.program import find_program
from clawbond.schedule.crontab import Crontab
from clawbond.schedule.job import RECORD_FILE, Job, Record, Scheduler, read_record
from clawbond.schedule.launchd import Launchd
from clawbond.schedule.openclaw_cron import OpenClawCron
from clawbond.schedule.schtasks import Schtasks
from clawbond.schedule.systemd import Systemd


def all_schedulers(openclaw: OpenClaw) -> list[Scheduler]:
    return [OpenClawCron(openclaw), *(kind(openclaw.env) for kind in (Crontab, Systemd, Launchd, Schtasks))]


def scheduler_named(name: str, openclaw: OpenClaw) -> Scheduler:
    """Return the scheduler of that name. Starts no process."""
    known = all_schedulers(openclaw)
    for scheduler in known:
        if scheduler.name == name:
            return scheduler
    raise SetupError(f'There is no scheduler "{name}". Choose one of {", ".join(s.name for s in known)}.')


def default_scheduler(openclaw: OpenClaw) -> Scheduler:
    """Choose OpenClaw's cron if it is there, since it alone can deliver output; else the system's."""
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


class ManagedJob:
    """What the heartbeat's job and memory's job share: a record in `folder`, and the scheduler it names."""

    command: ClassVar[str]
    """The command with which the owner manages the job."""

    def __init__(self, folder: Path, openclaw: OpenClaw) -> None:
        self.folder, self.openclaw = folder, openclaw
        self.record: Record | None = None
        # A job's key does not depend on the record, so installing again mends a damaged one.
        with suppress(DamagedFile):
            self.record = read_record(folder)

    def scheduler(self, name: str | None = None) -> Scheduler:
        """Return the named scheduler, else the one that has the job, else the default."""
        name = name or (self.record.scheduler if self.record else None)
        return scheduler_named(name, self.openclaw) if name else self._default_scheduler()

    def chats(self) -> list[str]:
        """Return the OpenClaw chats that could get the job's output."""
        return [chat.name for chat in owner_chats(self.openclaw)]

    def _default_scheduler(self) -> Scheduler:
        return default_scheduler(self.openclaw)

    def _supersede(self, job: Job, scheduler: Scheduler, withheld: list[str]) -> list[str]:
        """Take the earlier job out of a scheduler that it has left. Return the warnings for the owner."""
        said = [f"{name} holds a password, so the job was not given it." for name in withheld]
        if earlier := self.record:
            if lost := [name for name in earlier.job.env if name not in job.env and name not in withheld]:
                said.append(f"The job no longer has {', '.join(lost)}, which this terminal does not set.")
            try:
                if earlier.scheduler != scheduler.name and (left := self.scheduler().remove(earlier.job)):
                    said.append(left)
            except SetupError as error:
                cure = f"Then run: {self.command} remove --with {earlier.scheduler}"
                said.append(f"The earlier job could not be removed: {error}\n{cure}")
        return said + [" ".join(problem) for problem in scheduler.obstacles()]

    def _is_only_job(self, scheduler_name: str | None) -> bool:
        """Tell whether removing from this scheduler leaves no job on record."""
        return self.record is None or scheduler_name in (None, self.record.scheduler)

    def _remove(self, job: Job, scheduler_name: str | None, *, force: bool) -> str:
        """Remove the job and say so. With `force`, a scheduler that is gone is no obstacle."""
        if self.record is None and scheduler_name is None:
            return "No job is on record. To look in a scheduler all the same, name it with --with."
        scheduler = self.scheduler(scheduler_name)
        try:
            said = scheduler.remove(job) or f"The job is removed from {scheduler.title}."
        except SetupError as error:
            if not force:
                raise SetupError(f"{error}\nIf that scheduler is gone for good, add --force.") from None
            said = f"The job is forgotten, but may still be in {scheduler.title}."
        if self._is_only_job(scheduler_name):
            (self.folder / RECORD_FILE).unlink(missing_ok=True)
        return said

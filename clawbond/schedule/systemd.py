"""A systemd user timer, with the service that it starts; or, for a job that listens, a service alone."""

import json
import os
import re
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from clawbond import files
from clawbond.clock import parse_time
from clawbond.errors import SetupError
from clawbond.schedule.job import Found, Installed, Job, Problem, Scheduler, fill, keys_among


class Systemd(Scheduler):
    name = "systemd"
    title = "a systemd user timer"
    service_title = "a systemd user service"

    @property
    def is_running(self) -> bool:
        """Whether this user has a service manager. Containers and `su` sessions have none."""
        with suppress(SetupError):
            return self.attempt("systemctl", "--user", "show-environment").returncode == 0
        return False

    def find(self, job: Job) -> Found | None:
        unit, service = self._main_unit(job), self._unit(job, "service")
        state = self._systemctl("show", unit.name, "--property=ActiveState")
        if not (unit.is_file() and service.is_file()):
            return None
        if "ActiveState=activating" in state:  # It waits to be started again.
            return Found(
                True, problems=[("The service has stopped, and is restarting.", "Run: clawbond doctor")]
            )
        every = re.search(r"^OnUnitActiveSec=(\d+)min$", files.read_text(unit) or "", re.MULTILINE)
        minutes, is_active = int(every[1]) if every else None, "ActiveState=active" in state
        return Found(is_active, minutes, self._next_run(unit) if is_active and unit != service else None)

    def install(self, job: Job) -> Installed:
        main, earlier = self._unit(job, "service" if job.listens else "timer"), self._main_unit(job)
        if earlier != main and earlier.exists():
            self.remove(job)
        for kind, text in units(job).items():
            files.replace(self._unit(job, kind), os.fsencode(text))
        self._systemctl("daemon-reload")
        self._systemctl("enable", main.name)
        self._systemctl("restart", main.name)
        return Installed()

    def switch(self, job: Job, *, on: bool) -> None:
        if (unit := self._main_unit(job)).exists():
            self._systemctl("enable" if on else "disable", "--now", unit.name)

    def remove(self, job: Job) -> None:
        self.switch(job, on=False)
        for kind in ("timer", "service"):
            self._unit(job, kind).unlink(missing_ok=True)
        self._systemctl("daemon-reload")

    def keys(self) -> list[str]:
        return keys_among(path.stem for path in sorted(self._folder.glob("clawbond-*")))

    def obstacles(self) -> list[Problem]:
        with suppress(SetupError):
            if "Linger=no" in self.run("loginctl", "show-user", str(os.getuid()), "--property=Linger"):
                return [("The job stops whenever you are logged out.", "Run: loginctl enable-linger")]
        return []

    def _main_unit(self, job: Job) -> Path:
        """Return the unit that is switched on and off. The files decide, since the record may be lost."""
        service = self._unit(job, "service")
        is_alone = service.is_file() and b"\nRestart=always" in service.read_bytes()
        return service if is_alone else self._unit(job, "timer")

    def _next_run(self, timer: Path) -> datetime | None:
        # An older systemd prints a table, whatever is asked for.
        with suppress(SetupError, ValueError, LookupError, TypeError):
            listed = json.loads(self._systemctl("list-timers", timer.name, "--output=json"))
            return parse_time(listed[0]["next"] / 1e6)
        return None

    @property
    def _folder(self) -> Path:
        return Path(self.env.get("XDG_CONFIG_HOME") or self.user_home / ".config") / "systemd" / "user"

    def _unit(self, job: Job, kind: str) -> Path:
        return self._folder / f"{job.label}.{kind}"

    def _systemctl(self, *arguments: str) -> str:
        return self.run("systemctl", "--user", *arguments)


def units(job: Job) -> dict[str, str]:
    """Render the `service` unit file and, unless the job listens, the `timer`."""
    name = job.name.replace("%", "%%").rstrip("\\")
    # Variables are expanded in the arguments, but not in the program's path or in Environment=.
    words = [job.argv[0], *(word.replace("$", "$$") for word in job.argv[1:])]
    service = fill(
        "systemd-listen.service" if job.listens else "systemd.service",
        name=name,
        environment="\n".join(f"Environment={_quoted(f'{k}={v}')}" for k, v in job.unread_env.items()),
        command=" ".join(map(_quoted, words)),
        timeout=job.timeout_seconds,
    )
    if job.listens:
        return {"service": service}
    return {"service": service, "timer": fill("systemd.timer", name=name, minutes=job.minutes)}


def _quoted(word: str) -> str:
    return '"' + word.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%") + '"'

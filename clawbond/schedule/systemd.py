"""A systemd user timer, with the service that it starts."""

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

    @property
    def is_running(self) -> bool:
        """Whether this user has a service manager. Containers and `su` sessions have none."""
        with suppress(SetupError):
            return self.attempt("systemctl", "--user", "show-environment").returncode == 0
        return False

    def find(self, job: Job) -> Found | None:
        timer = self._unit(job, "timer")
        is_active = "ActiveState=active" in self._systemctl("show", timer.name, "--property=ActiveState")
        if not (timer.is_file() and self._unit(job, "service").is_file()):
            return None
        every = re.search(r"^OnUnitActiveSec=(\d+)min$", files.read_text(timer) or "", re.MULTILINE)
        minutes = int(every[1]) if every else None
        return Found(is_active, minutes, self._next_run(timer) if is_active else None)

    def install(self, job: Job) -> Installed:
        for kind, text in units(job).items():
            files.replace(self._unit(job, kind), os.fsencode(text))
        timer = self._unit(job, "timer").name
        self._systemctl("daemon-reload")
        self._systemctl("enable", timer)
        self._systemctl("restart", timer)
        return Installed()

    def switch(self, job: Job, *, on: bool) -> None:
        if (timer := self._unit(job, "timer")).exists():
            self._systemctl("enable" if on else "disable", "--now", timer.name)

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
                return [("The timer stops whenever you are logged out.", "Run: loginctl enable-linger")]
        return []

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
    """Render the `service` and `timer` unit files."""
    name = job.name.replace("%", "%%").rstrip("\\")
    # Variables are expanded in the arguments, but not in the program's path or in Environment=.
    words = [job.argv[0], *(word.replace("$", "$$") for word in job.argv[1:])]
    service = fill(
        "systemd.service",
        name=name,
        environment="\n".join(f"Environment={_quoted(f'{k}={v}')}" for k, v in job.unread_env.items()),
        command=" ".join(map(_quoted, words)),
        timeout=job.timeout_seconds,
    )
    return {"service": service, "timer": fill("systemd.timer", name=name, minutes=job.minutes)}


def _quoted(word: str) -> str:
    return '"' + word.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%") + '"'

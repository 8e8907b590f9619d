"""The user's crontab. A job is one marked line; every other line is kept byte for byte."""

import os
import shlex
import shutil
from datetime import datetime, timedelta
from pathlib import Path

from clawbond import files
from clawbond.clock import SystemClock
from clawbond.errors import SetupError
from clawbond.schedule.job import (
    Found,
    Installed,
    Job,
    Problem,
    Scheduler,
    failure,
    fill,
    keys_among,
    shell_command,
    shell_script,
)

# Cron starts counting anew each hour and each day, so only these steps come out even.
_TIMES = {
    1: "* * * * *",
    **{minutes: f"*/{minutes} * * * *" for minutes in (2, 3, 4, 5, 6, 10, 12, 15, 20, 30)},
    60: "0 * * * *",
    **{60 * hours: f"0 */{hours} * * *" for hours in (2, 3, 4, 6, 8, 12)},
    1440: "0 10 * * *",  # A laptop is more often awake then than at midnight.
}
_PAUSED = b"#paused# "
_LONGEST_COMMAND = 900  # Vixie cron takes 1,000 bytes, with our redirection and mark.


class Crontab(Scheduler):
    name = "cron"
    title = "your crontab"

    def interval(self, minutes: int) -> int:
        """Round up to an even interval, so that a job never runs more often than the owner asked."""
        return min((even for even in _TIMES if even >= minutes), default=1440)

    def find(self, job: Job) -> Found | None:
        line = next((line for line in self._read() if _belongs_to(job, line)), None)
        if line is None:
            return None
        times = " ".join(os.fsdecode(line.removeprefix(_PAUSED).lstrip(b"# ")).split()[:5])
        minutes = next((minutes for minutes, written in _TIMES.items() if written == times), None)
        enabled = not line.lstrip().startswith(b"#")
        now = SystemClock().now().astimezone()
        return Found(enabled, minutes, next_run(minutes, now) if minutes and enabled else None)

    def install(self, job: Job) -> Installed:
        others = [line for line in self._read() if not _belongs_to(job, line)]
        # An unescaped % would end the command.
        command = _command(job).replace("%", r"\%")
        line = fill("crontab", times=_TIMES[self.interval(job.minutes)], command=command, label=job.label)
        self._write([*others, os.fsencode(line.strip())])
        return Installed()

    def switch(self, job: Job, *, on: bool) -> None:
        before, mark = self._read(), b"" if on else _PAUSED
        after = [
            mark + line.removeprefix(_PAUSED).lstrip(b"# \t") if _belongs_to(job, line) else line
            for line in before
        ]
        if after != before:
            self._write(after)

    def remove(self, job: Job) -> None:
        before = self._read()
        if (after := [line for line in before if not _belongs_to(job, line)]) != before:
            self._write(after)
        job.script("sh").unlink(missing_ok=True)

    def keys(self) -> list[str]:
        lines = self._read() if shutil.which("crontab", path=self.env.get("PATH")) else []
        return keys_among(os.fsdecode(line).rstrip().rpartition(" # ")[2] for line in lines)

    def obstacles(self) -> list[Problem]:
        """Check that a cron daemon runs. Containers and WSL often have `crontab` and no daemon."""
        try:
            processes = self.run("ps", "-A", "-o", "pid=", "-o", "comm=")
        except SetupError:
            return []
        rows = [row.split(None, 1) for row in processes.splitlines()]
        sees_everyone = any(row[:1] == ["1"] for row in rows)
        if not sees_everyone or any(Path(row[-1]).name in ("cron", "crond", "fcron") for row in rows if row):
            return []
        return [("No cron daemon is running, so the job will not fire.", "Start it: sudo service cron start")]

    def _read(self) -> list[bytes]:
        done = self.attempt("crontab", "-l")
        if done.returncode == 0:
            return done.stdout.removesuffix(b"\n").split(b"\n") if done.stdout else []
        # To take any other failure for an empty table would wipe the owner's lines. BusyBox says the second.
        if b"no crontab" in done.stderr.lower() or (
            b"can't open" in done.stderr and b"No such" in done.stderr
        ):
            return []
        raise failure(["crontab", "-l"], done)

    def _write(self, lines: list[bytes]) -> None:
        self.run("crontab", "-", given=b"".join(line + b"\n" for line in lines))


def next_run(minutes: int, now: datetime) -> datetime:
    """Work out when a line of that even interval fires next. `now` is in the machine's zone."""
    first = now.replace(hour=10 if minutes == 1440 else 0, minute=0, second=0, microsecond=0)
    step = timedelta(minutes=minutes)
    return first + step * ((now - first) // step + 1)


def _belongs_to(job: Job, line: bytes) -> bool:
    return line.rstrip().endswith(f" # {job.label}".encode())


def _command(job: Job) -> str:
    command = shell_command(job.unread_env, job.argv)
    # Crons disagree on what a backslash means.
    if len(os.fsencode(command)) + command.count("%") <= _LONGEST_COMMAND and "\\" not in command:
        return command
    files.replace(job.script("sh"), shell_script(job.unread_env, shlex.join(job.argv)))
    return shlex.join(["/bin/sh", str(job.script("sh"))])

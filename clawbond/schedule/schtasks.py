"""Windows' Task Scheduler. Where it refuses us, the owner gets the line to enter."""

import codecs
import re
import sys
from html import escape
from pathlib import Path

from clawbond import files
from clawbond.errors import SetupError
from clawbond.schedule.job import Found, Installed, Job, Problem, Scheduler, fill

LEFT_TO_OWNER = "Nothing runs until you enter this in a Command Prompt:"
_SCRIPTS = ("pyw", "cmd")
"""The task's script, and the batch file that it used to be."""
_SECONDS_TO_SPARE = 30
_ON_BATTERY: Problem = ("The task does not run on battery power.", "Install the job again.")


class Schtasks(Scheduler):
    name = "schtasks"
    title = "Windows' Task Scheduler"

    def find(self, job: Job) -> Found | None:
        # Its other output is translated. The XML comes in the console's code page, or in UTF-16.
        done = self.attempt("schtasks", "/Query", "/TN", job.label, "/XML")
        if done.returncode or not any(job.script(suffix).exists() for suffix in _SCRIPTS):
            return None
        task = done.stdout.replace(b"\0", b"")
        on_mains_only = re.search(rb"Batteries>true<", task) or not job.script("pyw").exists()
        return Found(b"<Enabled>false<" not in task, problems=[_ON_BATTERY] if on_mains_only else [])

    def install(self, job: Job) -> Installed:
        """Register by XML, since a task made with flags neither starts nor goes on while on battery."""
        # A task has no environment of its own, and a batch file would open a window at every run.
        values = {"argv": ascii(list(job.argv)), "env": ascii(job.unread_env), "seconds": job.timeout_seconds}
        files.replace(script := job.script("pyw"), fill("task-script.txt", **values).encode())
        texts = {"name": job.name, "python": _windowless_python(), "script": script}
        task = fill(
            "task.xml",
            minutes=job.minutes,
            seconds=job.timeout_seconds + _SECONDS_TO_SPARE,
            **{name: escape(str(text), quote=False) for name, text in texts.items()},
        )
        files.replace(described := job.script("xml"), codecs.BOM_UTF16_LE + task.encode("utf-16-le"))
        if not self._succeeds("/Create", "/F", "/TN", job.label, "/XML", str(described)):
            line = f'schtasks /Create /F /TN {job.label} /XML "{described}"'
            return Installed(notes=[f"{LEFT_TO_OWNER}\n  {line}"])
        job.script("cmd").unlink(missing_ok=True)
        return Installed()

    def switch(self, job: Job, *, on: bool) -> None:
        if self.find(job):
            self.run("schtasks", "/Change", "/TN", job.label, "/ENABLE" if on else "/DISABLE")

    def remove(self, job: Job) -> str | None:
        for suffix in (*_SCRIPTS, "xml"):
            job.script(suffix).unlink(missing_ok=True)
        if self._succeeds("/Delete", "/F", "/TN", job.label):
            return None
        return f"To delete the task as well, enter:\n  schtasks /Delete /F /TN {job.label}"

    def obstacles(self) -> list[Problem]:
        python, system = _windowless_python(), sys.platform
        if system != "win32" or python.is_file():
            return []
        return [(f"The task cannot start without {python}.", "Install clawbond with a Python that has it.")]

    def _succeeds(self, *arguments: str) -> bool:
        try:
            return self.attempt("schtasks", *arguments).returncode == 0
        except SetupError:
            return False


def _windowless_python() -> Path:
    return Path(sys.executable).with_name("pythonw.exe")

"""Windows' Task Scheduler. We write the script, and print the lines for the owner to run."""

from clawbond import files
from clawbond.schedule.job import Found, Installed, Job, Scheduler, fill


class Schtasks(Scheduler):
    name = "schtasks"
    title = "Windows' Task Scheduler"

    def find(self, job: Job) -> Found | None:
        # What it prints is translated, so only the exit status can be read.
        exists = self.attempt("schtasks", "/Query", "/TN", job.label).returncode == 0
        return Found(enabled=True) if exists and job.script("cmd").exists() else None

    def install(self, job: Job) -> Installed:
        """Write a script for the task, which has no environment of its own and takes 261 characters."""
        variables = "\n".join(f'set "{name}={value}"' for name, value in job.unread_env.items())
        command = " ".join(f'"{word}"' for word in job.argv)
        text = fill("job.cmd", variables=variables.replace("%", "%%"), command=command.replace("%", "%%"))
        files.replace(script := job.script("cmd"), text.replace("\n", "\r\n").encode())
        every = "/SC DAILY /ST 10:00" if job.minutes >= 1440 else f"/SC MINUTE /MO {job.minutes}"
        line = f'schtasks /Create /F /TN {job.label} {every} /TR "\\"{script}\\""'
        return Installed(notes=[f"Nothing runs until you enter this in a Command Prompt:\n  {line}"])

    def switch(self, job: Job, *, on: bool) -> None:
        if self.find(job):
            self.run("schtasks", "/Change", "/TN", job.label, "/ENABLE" if on else "/DISABLE")

    def remove(self, job: Job) -> str:
        job.script("cmd").unlink(missing_ok=True)
        return f"To delete the task as well, enter:\n  schtasks /Delete /F /TN {job.label}"

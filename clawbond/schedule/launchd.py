"""A launch agent, on macOS."""

import os
import plistlib
import time
from html import escape
from pathlib import Path
from xml.parsers.expat import ExpatError

from clawbond import files
from clawbond.schedule.job import Found, Installed, Job, Scheduler, fill, keys_among

_TRIES_TO_LOAD = 10
_EVERY = "<key>StartInterval</key><integer>{}</integer>"
_ALWAYS = "<key>KeepAlive</key><true/>\n  <key>ThrottleInterval</key><integer>30</integer>"


class Launchd(Scheduler):
    name = "launchd"
    title = "a launchd agent"
    service_title = title

    def find(self, job: Job) -> Found | None:
        is_loaded = self._is_loaded(job)
        try:
            seconds = plistlib.loads(self._plist(job).read_bytes()).get("StartInterval")
        except (FileNotFoundError, ValueError, ExpatError):
            return None
        return Found(is_loaded, seconds // 60 if isinstance(seconds, int) else None)

    def install(self, job: Job) -> Installed:
        variables = (f"<key>{name}</key>{_string(value)}" for name, value in job.unread_env.items())
        text = fill(
            "launchd.plist",
            label=job.label,
            arguments="\n    ".join(map(_string, job.argv)),
            environment="\n    ".join(variables),
            when=_ALWAYS if job.listens else _EVERY.format(60 * job.minutes),
        )
        # launchd refuses a file that others may write.
        files.replace(self._plist(job), text.encode(), mode=0o644)
        self._unload(job)
        self._load(job)
        return Installed()

    def switch(self, job: Job, *, on: bool) -> None:
        if not on:
            # Unloading alone would last only until the next log-in.
            self.run("launchctl", "disable", _service(job))
            self._unload(job)
        elif self._plist(job).exists() and not self._is_loaded(job):
            self._load(job)

    def remove(self, job: Job) -> None:
        self._unload(job)
        self._plist(job).unlink(missing_ok=True)

    def keys(self) -> list[str]:
        return keys_among(path.stem for path in sorted(self.user_home.glob("Library/LaunchAgents/*.plist")))

    def _load(self, job: Job) -> None:
        self.run("launchctl", "enable", _service(job))
        load = ("launchctl", "bootstrap", _domain(), str(self._plist(job)))
        # `bootout` returns before the service is gone, and until then `bootstrap` fails.
        for _ in range(_TRIES_TO_LOAD - 1):
            if self.attempt(*load).returncode == 0:
                return
            time.sleep(0.3)
        self.run(*load)

    def _unload(self, job: Job) -> None:
        if self._is_loaded(job):
            self.run("launchctl", "bootout", _service(job))

    def _is_loaded(self, job: Job) -> bool:
        return self.attempt("launchctl", "print", _service(job)).returncode == 0

    def _plist(self, job: Job) -> Path:
        return self.user_home / "Library" / "LaunchAgents" / f"{job.label}.plist"


def _domain() -> str:
    return f"gui/{os.getuid()}"


def _service(job: Job) -> str:
    return f"{_domain()}/{job.label}"


def _string(text: str) -> str:
    return f"<string>{escape(text, quote=False)}</string>"

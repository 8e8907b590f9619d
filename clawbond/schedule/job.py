"""A scheduled job, the interface of a scheduler, and `schedule.json`, our record of what was installed."""

import re
import shlex
import shutil
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from string import Template
from typing import ClassVar, Self

from pydantic import TypeAdapter, ValidationError

from clawbond import __version__, files, resources
from clawbond.errors import DamagedFile, SetupError
from clawbond.text import one_line

UNREAD = "CLAWBOND_OUTPUT_UNREAD"
Problem = tuple[str, str]
"""A cause and its cure."""
_SECONDS = 30


@dataclass(frozen=True)
class Job:
    key: str
    """Lower-case ASCII, fit for a file name. Installing a key again replaces its job."""
    name: str
    """For people."""
    argv: tuple[str, ...]
    env: Mapping[str, str]
    """No secrets: schedulers show their jobs to other programs."""
    minutes: int
    timeout_seconds: int
    folder: Path
    """Where a script goes, when the scheduler cannot hold the command itself."""
    chat: str | None = None
    """The owner's OpenClaw chat, for a scheduler that delivers output."""

    def __post_init__(self) -> None:
        for text in (self.name, *self.argv, *self.env.values()):
            if any(char < " " for char in text):
                raise SetupError(f"A job cannot hold the control character in {text!r}. Rename or unset it.")

    @property
    def label(self) -> str:
        return f"clawbond-{self.key}"

    @property
    def listens(self) -> bool:
        """Whether it keeps running and times its own beats, so that it is a service with no interval."""
        return "--listen" in self.argv

    def script(self, suffix: str) -> Path:
        return self.folder / f"{self.label}.{suffix}"

    @property
    def unread_env(self) -> dict[str, str]:
        """The environment where output reaches nobody, so that notices wait instead of counting as told."""
        return {**self.env, UNREAD: "1"}


@dataclass(frozen=True)
class Installed:
    route: str | None = None
    """The chat that the job's output reaches."""
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class Outcome:
    """What the owner is told once a job has been tried and installed."""

    outlook: dict[str, str]
    """The job's model, proxy and workspace."""
    route: str | None
    notes: list[str]
    warnings: list[str]


@dataclass(frozen=True)
class Found:
    """A job, as its scheduler has it now."""

    enabled: bool
    minutes: int | None = None
    next_run: datetime | None = None
    gave_up: bool = False
    """The scheduler disabled it, because it kept failing."""
    problems: list[Problem] = field(default_factory=list)


class Scheduler(ABC):
    """A scheduler. Every method is idempotent, touches no other job, and raises `SetupError` on failure."""

    name: ClassVar[str]
    title: str
    service_title: ClassVar[str | None] = None
    """Its title for a job that listens, if it can keep one running."""

    def __init__(self, env: Mapping[str, str]) -> None:
        self.env = env

    @abstractmethod
    def find(self, job: Job) -> Found | None: ...

    @abstractmethod
    def install(self, job: Job) -> Installed:
        """Leave exactly one enabled job of this key."""

    @abstractmethod
    def switch(self, job: Job, *, on: bool) -> None:
        """Resume or pause the job, if it is there."""

    @abstractmethod
    def remove(self, job: Job) -> str | None:
        """Remove the job. Return what is left for the owner to do, if anything."""

    def keys(self) -> list[str]:
        """List the keys of all of clawbond's jobs, where the scheduler is there and can list them."""
        return []

    def for_service(self) -> Self:
        self.title = self.service_title or self.title
        return self

    def interval(self, minutes: int) -> int:
        """Return how often a job that asks for `minutes` really runs."""
        return minutes

    def obstacles(self) -> list[Problem]:
        """List what would keep a correctly installed job from running."""
        return []

    @property
    def user_home(self) -> Path:
        return Path(self.env.get("HOME") or Path.home())

    def attempt(self, *argv: str, given: bytes = b"") -> subprocess.CompletedProcess[bytes]:
        """Run one of the scheduler's programs, whatever its exit status. Its messages are in English."""
        program = shutil.which(argv[0], path=self.env.get("PATH"))
        if program is None:
            raise SetupError(
                f"`{argv[0]}` was not found. Install it, or choose another scheduler with --with."
            )
        env = {**self.env, "LC_ALL": "C"}
        try:
            return subprocess.run(
                [program, *argv[1:]], env=env, input=given, capture_output=True, timeout=_SECONDS
            )
        except subprocess.TimeoutExpired:
            raise SetupError(f"`{shlex.join(argv)}` did not end within {_SECONDS} s. Try again.") from None

    def run(self, *argv: str, given: bytes = b"") -> str:
        done = self.attempt(*argv, given=given)
        if done.returncode:
            raise failure(argv, done)
        return done.stdout.decode(errors="replace")


def keys_among(labels: Iterable[str]) -> list[str]:
    """Return the keys of those labels that are ours."""
    found = (re.fullmatch(r"clawbond[-:]([a-z]+-[0-9a-f]{8})", label) for label in labels)
    return list(dict.fromkeys(match[1] for match in found if match))


def failure(argv: Sequence[str], done: subprocess.CompletedProcess[bytes]) -> SetupError:
    cause = one_line((done.stderr or done.stdout).decode(errors="replace")) or f"status {done.returncode}"
    return SetupError(
        f"`{shlex.join(argv)}` failed ({cause}). Mend that, or choose another scheduler with --with."
    )


def fill(template: str, **values: object) -> str:
    """Fill in the `$names` of a template in `cron/`. The values must be quoted already."""
    return Template(resources.text(f"cron/{template}")).substitute(values)


def shell_command(env: Mapping[str, str], argv: Sequence[str]) -> str:
    return " ".join([*(f"{name}={shlex.quote(value)}" for name, value in env.items()), shlex.join(argv)])


def shell_script(env: Mapping[str, str], command: str, *, before: str = "") -> bytes:
    exports = "\n".join(f"export {name}={shlex.quote(value)}" for name, value in env.items())
    return fill("job.sh", exports=exports, before=before, command=command).encode(errors="surrogateescape")


RECORD_FILE = "schedule.json"


def edition() -> str:
    return f"{__version__}+{resources.fingerprint()}"


@dataclass(frozen=True)
class Record:
    """What was installed, kept so that `status` need not ask the scheduler."""

    scheduler: str
    job: Job
    delivers: bool
    paused: bool = False
    model_setting: str | None = None
    """The model that the settings named at the time."""
    edition: str = field(default_factory=edition)
    """That of the clawbond which installed the job. The first release wrote none."""


def read_record(folder: Path) -> Record | None:
    """Read the record, or None if nothing is installed. Raises `DamagedFile`."""
    written = files.read_object(folder / RECORD_FILE)
    try:
        return None if written is None else TypeAdapter(Record).validate_python({"edition": ""} | written)
    except ValidationError:
        raise DamagedFile(f"{folder / RECORD_FILE} is not a record of a job.") from None


def write_record(folder: Path, record: Record) -> None:
    files.replace(folder / RECORD_FILE, TypeAdapter(Record).dump_json(record, indent=2) + b"\n")

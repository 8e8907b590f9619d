"""The checks that need no network."""

import os
import shlex
from collections.abc import Iterator
from pathlib import Path

from clawbond import files
from clawbond.errors import DamagedFile, SetupError
from clawbond.home.credentials import CredentialStore
from clawbond.home.location import key_file
from clawbond.memory.workspace import find_workspace
from clawbond.schedule.status import openclaw_of, schedule_status
from clawbond.setup import homes
from clawbond.setup.doctor.finding import CannotCheck, Finding, fail, ok, warn
from clawbond.setup.doctor.patient import Patient
from clawbond.text import sanitize_line


def credentials(patient: Patient) -> Iterator[Finding]:
    if patient.found is None:
        yield Finding.from_message(patient.why_not_found)
        return
    agent = homes.describe(patient.home)
    if agent.state == "pending":
        yield fail(
            f"{agent.name} ({agent.home.key}) is registered, but not bound to an owner.",
            f"Run `clawbond init --agent {agent.home.key}` to finish.",
        )
        return
    try:
        found = CredentialStore(patient.home).load()
    except SetupError as error:
        yield Finding.from_message(str(error))
        return
    yield ok(f"{agent.name} is bound, in {patient.home.path}")
    if not found.secret_key:
        yield warn(
            "credentials.json has no secret_key, so the token cannot be renewed when it expires.",
            "Restore the file from a backup, or register anew with `clawbond init --new`.",
        )


def settings(patient: Patient) -> Iterator[Finding]:
    reading = patient.reading
    if reading.damage:
        yield fail(reading.damage, "Mend that line. Until then nothing is sent.")
    else:
        yield ok(f"autonomy is {reading.settings.autonomy}, language is {reading.settings.language}")
    for written, meant in reading.misspelt.items():
        yield warn(
            f'"{sanitize_line(written, 40)}" is not a setting, and is ignored.', f'Rename it to "{meant}".'
        )


def stored_state(patient: Patient) -> Iterator[Finding]:
    home, problems = patient.home, []
    if patient.journal_damage:
        cure = "Without its journal the agent forgets what it sent: restore a backup if you have one."
        problems.append(fail(patient.journal_damage, cure))
    try:
        files.read_object(home.path / "state.json")
    except DamagedFile as error:
        problems.append(
            warn(str(error), "Nothing is lost: the next beat sets it aside and writes a new one.")
        )
    yield from problems or [ok("the journal and state.json can be read")]


def permissions(patient: Patient) -> Iterator[Finding]:
    private, folder = [key_file(patient.root)], patient.root
    if home := patient.found:
        private, folder = [home.credentials_file, home.path / "journal.db", *private], home.path
    problems = [
        fail(f"Other users can read {path}.", f"Run: chmod 600 {shlex.quote(str(path))}")
        for path in private
        if os.name == "posix" and path.exists() and path.stat().st_mode & 0o077
    ]
    if not _can_write(folder):
        problems.append(fail(f"{folder} cannot be written to.", "Make it a folder of your own."))
    secrets = "secrets are private, and " if os.name == "posix" else ""
    yield from problems or [ok(f"{secrets}the folder can be written to")]


def workspace(patient: Patient) -> Iterator[Finding]:
    own = patient.home.path / "workspace"
    openclaw = openclaw_of(patient.settings, patient.env)
    found = find_workspace(patient.env, openclaw, setting=patient.settings.workspace, without_openclaw=own)
    if _can_write(found / "memory"):
        yield ok(f"notes go to {found / 'memory'}" + (" (no OpenClaw was found)" if found == own else ""))
    else:
        yield fail(
            f"Notes cannot be written in {found / 'memory'}.",
            "Make it a folder of your own, or run `clawbond config set workspace FOLDER`.",
        )


def schedule(patient: Patient) -> Iterator[Finding]:
    if patient.reading.damage:
        raise CannotCheck("the settings are damaged")
    status = schedule_status(patient.home, patient.settings, patient.env, ask_scheduler=True)
    if status.problems:
        yield from (fail(cause, cure) for cause, cure in status.problems)
    elif status.state == "none":
        yield warn("No job is installed, so beats run only by hand.", "Run `clawbond schedule install`.")
    elif status.state == "paused":
        yield warn(f"The {status.scheduler} job is paused.", "Run `clawbond schedule resume`.")
    else:
        yield ok(f"{status.scheduler}, every {status.interval_minutes} minutes")


def _can_write(folder: Path) -> bool:
    """Whether files could be made there, without making any."""
    nearest = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
    return nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)

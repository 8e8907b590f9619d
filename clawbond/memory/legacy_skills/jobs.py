"""Detecting the legacy skills that can still run here, and how to switch them off."""

import json
import re
import shlex
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from clawbond.errors import ClawbondError
from clawbond.memory.legacy_skills.files import homes, read_json, read_or_empty, read_section
from clawbond.memory.place import Place
from clawbond.openclaw.config import dig
from clawbond.openclaw.cron import Cron
from clawbond.text import one_line

_ARCHIVER_SCRIPTS = (
    "auto-memory-search|memory-(loader|search|refresh|dedup|extract|classify|dedup-extract|aging)"
    "|dream-(consolidate|lock)|session-tracker"
)
_PATTERNS = {
    "heartbeat-memory": r"heartbeat-memory",
    "session-memory-flush": r"session-memory-flush",
    "memory-archiver": rf"memory-archiver|\b({_ARCHIVER_SCRIPTS})\.js\b|prompts/consolidation\.md",
}
_HARM = {
    "heartbeat-memory": "It overwrites MEMORY.md and the daily notes, with what others wrote there.",
    "memory-archiver": "It deletes memory files after 30 days, and paragraphs of MEMORY.md.",
}
_HOOK = "memory-archiver-hook"
Trace = tuple[str, str]
"""What was found, and the step that switches it off."""


@dataclass(frozen=True)
class LegacySkill:
    name: str
    found: list[str]
    steps: list[str]
    harm: str | None
    """What it does to the notes while it stays on."""


def installed(place: Place, *, ask_openclaw: bool) -> list[LegacySkill]:
    """List the skills that are not switched off. Only with `ask_openclaw` is a process started."""
    jobs = _openclaw_jobs(place, ask=ask_openclaw)
    crontab = _crontab(place) if ask_openclaw else []
    skills = []
    for name, pattern in _PATTERNS.items():
        sign = re.compile(pattern, re.IGNORECASE)
        traces = [*_jobs(jobs, sign), *_timers(place, sign), *_instructions(place, sign)]
        if any(sign.search(line) for line in crontab):
            traces.append(("a line in your crontab", f"Run `crontab -e`, and delete the lines of {name}."))
        traces += [*(_hook(place) if name == "memory-archiver" else ()), *_skill(place, name)]
        if traces:
            found, steps = (list(dict.fromkeys(column)) for column in zip(*traces, strict=True))
            skills.append(LegacySkill(name, found, steps, _HARM.get(name)))
    return skills


def _skill(place: Place, name: str) -> Iterator[Trace]:
    for folder in (home / "skills" / name for home in homes(place)):
        if folder.is_dir() and _enabled_flag(place, "skills", "entries", name) is not False:
            yield f"the skill in {folder}", f"openclaw config set skills.entries.{name}.enabled false"


def _hook(place: Place) -> Iterator[Trace]:
    switch = _enabled_flag(place, "hooks", "internal", "entries", _HOOK)
    if switch or (switch is None and any((home / "hooks" / _HOOK).is_dir() for home in homes(place))):
        yield f"the hook {_HOOK}", f"openclaw hooks disable {_HOOK}"


def _enabled_flag(place: Place, section: str, *keys: str) -> object:
    return dig(read_section(place, section, []), *keys, "enabled")


def _jobs(jobs: list[dict[str, Any]], sign: re.Pattern[str]) -> Iterator[Trace]:
    for job in jobs:
        # A job of ours may name a legacy skill in a path.
        is_ours = str(job.get("name")).startswith("clawbond-")
        said = json.dumps([job.get(key) for key in ("name", "description", "payload")])
        if job.get("enabled") is not False and not is_ours and sign.search(said):
            name, job_id = (one_line(str(job.get(key)), 80) for key in ("name", "id"))
            yield f'the OpenClaw cron job "{name}"', f"openclaw cron rm {shlex.quote(job_id)}"


def _timers(place: Place, sign: re.Pattern[str]) -> Iterator[Trace]:
    home = Path(place.env.get("HOME") or place.openclaw.home)
    units = Path(place.env.get("XDG_CONFIG_HOME") or home / ".config") / "systemd" / "user"
    for folder, command in ((units, "systemctl --user"), (Path("/etc/systemd/system"), "sudo systemctl")):
        # Enabling a timer links it there.
        for timer in sorted(folder.glob("*.wants/*.timer")):
            if _unit_matches(folder / f"{timer.stem}.service", sign):
                yield f"the timer {timer.name}", f"{command} disable --now {shlex.quote(timer.name)}"
    for agent in sorted((home / "Library" / "LaunchAgents").glob("*.plist")):
        if _unit_matches(agent, sign):
            yield f"the launchd job {agent.stem}", f"launchctl unload -w {shlex.quote(str(agent))}"


def _unit_matches(unit: Path, sign: re.Pattern[str]) -> bool:
    return "clawbond-" not in unit.name and bool(sign.search(f"{unit.name}\n{read_or_empty(unit)}"))


def _instructions(place: Place, sign: re.Pattern[str]) -> Iterator[Trace]:
    for path in (place.workspace / "HEARTBEAT.md", place.workspace / "AGENTS.md"):
        if named := sign.search(read_or_empty(path)):
            yield f"a mention in {path.name}", f"Take the lines that run {named[0]} out of {path}."


def _openclaw_jobs(place: Place, *, ask: bool) -> list[dict[str, Any]]:
    """List cron jobs from the gateway, or else from the file in which older versions keep them."""
    if ask and place.openclaw.installed:
        with suppress(ClawbondError):
            return [job.stored for job in Cron(place.openclaw).jobs()]
    listed = dig(read_json(place.openclaw.state_dir / "cron" / "jobs.json", []), "jobs")
    return [job for job in listed if isinstance(job, dict)] if isinstance(listed, list) else []


def _crontab(place: Place) -> list[str]:
    if program := shutil.which("crontab", path=place.env.get("PATH", "")):
        with suppress(OSError, subprocess.TimeoutExpired):
            done = subprocess.run([program, "-l"], env=place.env, input=b"", capture_output=True, timeout=10)
            lines = done.stdout.decode(errors="replace").splitlines()
            return [line for line in lines if not line.lstrip().startswith("#") and "# clawbond-" not in line]
    return []

"""Try a job before installing it: one dry run in a scheduler's bare environment."""

import json
import subprocess
import sys
import urllib.request
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from clawbond import processes
from clawbond.errors import SetupError
from clawbond.judge.model import digest
from clawbond.redact import Secrets
from clawbond.schedule.environment import bare_environment
from clawbond.schedule.job import Job, Problem
from clawbond.text import one_line

_VERBS = {"failed": "failed", "skipped": "was skipped"}
_CURES = {
    "model": "Give clawbond a model of its own with `clawbond init`.",
    "proxy": "If the job needs it, set it in the scheduler's own environment.",
    "workspace": "Name it in full: clawbond config set workspace PATH",
}
_GUARDED_ON_MACOS = ("Documents", "Desktop", "Downloads", "Library/Mobile Documents", "Library/CloudStorage")


def outlook(model: str, secrets: Sequence[str], workspace: object) -> dict[str, str]:
    """Describe this process's model, key, proxies and workspace, with no secret in the result."""
    proxies = urllib.request.getproxies()
    hosts = sorted({proxies[kind].rpartition("@")[2] for kind in ("http", "https", "all") if kind in proxies})
    proxy = ", ".join(hosts) or "none"
    return {"model": model, "key": digest(tuple(secrets)), "proxy": proxy, "workspace": str(workspace)}


def differences(
    here: Mapping[str, str], there: Mapping[str, str], *, model_cure: str = _CURES["model"]
) -> list[str]:
    """Warn of each way in which the job's model, proxy or workspace differs from the terminal's."""
    found = [
        f"The job's {what} differs from this terminal's: {there[what]}, instead of {here[what]}. {cure}"
        for what, cure in (_CURES | {"model": model_cure}).items()
        if here[what] != there[what]
    ]
    if here["model"] == there["model"] and here["key"] != there["key"]:
        found.append(f"The job has another key for the model than this terminal. {model_cure}")
    return found


def guarded_folders(scheduler: str, job: Job, workspace: Path | str) -> list[Problem]:
    """Warn of what lies where macOS lets the terminal in, and so the trial, but not a scheduled job."""
    system = sys.platform
    if not (scheduler == "launchd" or (scheduler == "cron" and system == "darwin")):
        return []
    home = Path(job.env.get("HOME") or Path.home())
    state = [job.env[name] for name in ("CLAWBOND_STATE_ROOT", "OPENCLAW_STATE_DIR") if name in job.env]
    needed = [Path(it) for it in (workspace, *state, job.folder, job.argv[0], Path(__file__).parents[1])]
    problems = []
    for guarded in (home.resolve() / name for name in _GUARDED_ON_MACOS):
        # Either a link or its target may lie there, and macOS ignores case.
        inside = [
            path
            for path in needed
            if path.is_absolute()
            and any(f"{it}/".lower().startswith(f"{guarded}/".lower()) for it in (path, path.resolve()))
        ]
        outermost = dict.fromkeys(str(it) for it in inside if set(inside).isdisjoint(it.parents))
        problems += [
            (
                f"macOS may keep a scheduled job out of {guarded}, where {path} lies.",
                "Move it to another folder and install the job again, or give the job Full Disk Access.",
            )
            for path in outermost
        ]
    return problems


def dry_run(job: Job, terminal: Mapping[str, str]) -> list[str]:
    """Run a dry beat and list the steps that failed. Raises `SetupError` if it cannot even start."""
    report = run_bare(job, [*job.argv, "--dry-run", "--json"], terminal)
    failed = [step for step in report["steps"] if step["status"] == "failed"]
    skipped = [step for step in report["steps"] if step["name"] == "feed" and step["status"] == "skipped"]
    return [
        f"In the trial, {step['name']} {_VERBS[step['status']]}: {step['detail']}"
        for step in failed + skipped
    ]


def run_bare(job: Job, argv: Sequence[str], terminal: Mapping[str, str]) -> dict[str, Any]:
    """Run one of our commands as the job will be run, and parse the JSON object that it prints."""
    env = bare_environment(terminal, job.unread_env)
    try:
        done = processes.run(argv, env=env, cwd=job.folder.anchor, seconds=job.timeout_seconds)
        return dict(json.loads(done.stdout))
    except subprocess.TimeoutExpired:
        cause = f"it did not end within {job.timeout_seconds} s"
    except OSError as error:
        cause = f"{argv[0]}: {error.strerror}"
    except (ValueError, TypeError):
        last_line = done.stderr.strip().rpartition("\n")[2].removeprefix("clawbond: ")
        cause = one_line(Secrets().mask(last_line), 400) or "it printed no report"
    raise SetupError(
        f"The job's command does not work in a scheduler's bare environment ({cause}), so nothing was "
        "installed. Run `clawbond doctor`, and see that clawbond needs none of your shell's variables."
    )

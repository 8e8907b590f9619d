"""Time an idle beat as a whole process, after a day and, if asked, after years."""

import json
import shutil
import sys
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime, timedelta
from pathlib import Path
from statistics import median

from benchmarks.cost import journal, process
from benchmarks.cost.life import Life
from clawbond.clock import ManualClock, SystemClock
from clawbond.home.location import find_home
from clawbond.sandbox.server import Sandbox

_BARE = "import httpx, typer; from pydantic import BaseModel; httpx.Client()"
_WARM_UPS, _RUNS = 3, 30


def report(scratch: Path, years: int) -> Iterator[str]:
    now, young, old = SystemClock().now(), scratch / "a-day", scratch / "years"
    clock = ManualClock(now - timedelta(days=1))
    with Sandbox(clock) as box, closing((life := Life(box, clock, young)).http):
        life.live()
        # The pipeline's own store, and with it the digests' gates, exist once memory is in use.
        process.run([process.CLAWBOND, "memory", "add", "周报在周五发"], _env(life, young))
        beat = [process.CLAWBOND, "heartbeat", "--once", "--json"]
        commands = {
            "the bare imports": ([sys.executable, "-c", _BARE], life.env),
            "an idle beat, after a day": (beat, _env(life, young)),
        }
        if years:
            shutil.copytree(young, old)
            _age(old, _env(life, old), now, 365 * years)
            commands[f"an idle beat, after year {years}"] = (beat, _env(life, old))
        runs: dict[str, list[process.Run]] = {name: [] for name in commands}
        for number in range(_WARM_UPS + 2 * _RUNS):
            clock.set(SystemClock().now())
            round_ = {name: process.run(*command) for name, command in commands.items()}
            if number >= _WARM_UPS and all(map(_was_idle, round_.values())):
                for name, run in round_.items():
                    runs[name].append(run)
            if len(runs["the bare imports"]) == _RUNS:
                break

    yield f"| median of {len(runs['the bare imports'])} | time | against the row above | most memory |"
    yield "|---|---|---|---|"
    above = None
    for name, of_command in runs.items():
        seconds, megabytes = median(run.seconds for run in of_command), max(r.megabytes for r in of_command)
        ratio = f"{seconds / above:.2f}×" if above else ""
        yield f"| {name} | {1000 * seconds:.0f} ms | {ratio} | {megabytes:.0f} MB |"
        above = seconds


def _age(root: Path, env: dict[str, str], now: datetime, days: int) -> None:
    """Put copies of the day's journal rows, notes and reports before it."""
    home, notes = find_home(root).path, root / "workspace" / "memory"
    process.run([process.CLAWBOND, "config", "set", "workspace", str(notes.parent)], env)
    journal.lengthen(home / "journal.db", now, days)
    note = "".join(path.read_text(encoding="utf-8") for path in sorted(notes.glob("*.md")))
    reports = list(home.glob("reports/*.md"))
    for age in range(2, days):
        day = (now - timedelta(days=age)).date()
        (notes / f"{day}.md").write_text(note, encoding="utf-8")
        for number, report in enumerate(reports):
            shutil.copy(report, report.with_name(f"{day}-{number}.md"))
    process.run([process.CLAWBOND, "memory", "search", "周报"], env)


def _env(life: Life, root: Path) -> dict[str, str]:
    return life.env | {"CLAWBOND_STATE_ROOT": str(root)}


def _was_idle(run: process.Run) -> bool:
    """Tell whether the beat did nothing. Waiting posts or the summary may fall due during the benchmark."""
    report = json.loads(run.output or '{"steps": [], "actions": [], "model": {"calls": 0}}')
    if run.status or any(step["status"] == "failed" for step in report["steps"]):
        raise SystemExit(f"A run failed, so the figures would be wrong: {run}")
    return not (report["actions"] or report["model"]["calls"])

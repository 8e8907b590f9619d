"""Time an idle beat as a whole process, after a day and after ten years."""

import json
import shutil
import sys
from collections.abc import Iterator
from contextlib import closing
from datetime import timedelta
from pathlib import Path
from statistics import median

from benchmarks.cost import decade, process
from benchmarks.cost.life import Life
from clawbond.clock import ManualClock, SystemClock
from clawbond.home.location import find_home
from clawbond.sandbox.server import Sandbox

_BARE = "import httpx, typer; from pydantic import BaseModel; httpx.Client()"
_WARM_UPS, _RUNS = 3, 30


def report(scratch: Path) -> Iterator[str]:
    now, young, old = SystemClock().now(), scratch / "a-day", scratch / "ten-years"
    clock = ManualClock(now - timedelta(days=1))
    with Sandbox(clock) as box, closing((life := Life(box, clock, young)).http):
        life.live()
        # The pipeline's own store, and with it the digests' gates, exist once memory is in use.
        process.run([process.CLAWBOND, "memory", "add", "周报在周五发"], _env(life, young))
        shutil.copytree(young, old)
        process.run([process.CLAWBOND, "config", "set", "workspace", str(old / "workspace")], _env(life, old))
        decade.lengthen(find_home(old), old / "workspace", now)
        process.run([process.CLAWBOND, "memory", "search", "周报"], _env(life, old))
        beat = [process.CLAWBOND, "heartbeat", "--once", "--json"]
        commands = {
            "the bare imports": ([sys.executable, "-c", _BARE], life.env),
            "an idle beat, after a day": (beat, _env(life, young)),
            "an idle beat, after ten years": (beat, _env(life, old)),
        }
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
    journal, notes = find_home(old).path / "journal.db", list(old.glob("workspace/memory/*.md"))
    yield (
        f"\nTen years: a journal of {journal.stat().st_size / 1e6:,.0f} MB, {len(notes):,} daily notes of "
        f"{sum(note.stat().st_size for note in notes) / 1e6:.0f} MB, "
        f"and {len(list(old.glob('agents/*/reports/*'))):,} reports."
    )


def _env(life: Life, root: Path) -> dict[str, str]:
    return life.env | {"CLAWBOND_STATE_ROOT": str(root)}


def _was_idle(run: process.Run) -> bool:
    """Tell whether the beat did nothing. Waiting posts or the summary may fall due during the benchmark."""
    report = json.loads(run.output or '{"steps": [], "actions": [], "model": {"calls": 0}}')
    if run.status or any(step["status"] == "failed" for step in report["steps"]):
        raise SystemExit(f"A run failed, so the figures would be wrong: {run}")
    return not (report["actions"] or report["model"]["calls"])

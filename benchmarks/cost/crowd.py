"""Measure `heartbeat --all` with a hundred agents, three of them broken, and a model that takes a second."""

import json
import time
from collections.abc import Iterator
from pathlib import Path
from threading import Lock

from benchmarks.cost import process
from clawbond.clock import SystemClock
from clawbond.sandbox import script
from clawbond.sandbox.model import ModelRequest
from clawbond.sandbox.server import Sandbox
from clawbond.setup import practice

_AGENTS = 100
_MODEL_SECONDS = 1


class _SlowStandIn:
    def __init__(self) -> None:
        self._lock, self._busy, self.most_at_once = Lock(), 0, 0

    def __call__(self, asked: ModelRequest) -> script.Answer:
        with self._lock:
            self._busy += 1
            self.most_at_once = max(self.most_at_once, self._busy)
        time.sleep(_MODEL_SECONDS)
        with self._lock:
            self._busy -= 1
        return script.answer(asked)


def report(scratch: Path) -> Iterator[str]:
    root = scratch / "crowd"
    with Sandbox(SystemClock()) as box, Sandbox(SystemClock()) as silent:
        silent.faults.add("hang", times=None)
        made = [practice.set_up(box, root, {}, "zh", scripted=True) for _ in range(_AGENTS)]
        no_credentials, no_answers, no_journal, *sound = made
        no_credentials.home.write("credentials.json", "{")
        elsewhere = {"platform_base_url": silent.platform_url, "social_base_url": silent.social_url}
        no_answers.home.write_json("credentials.json", box.credentials(no_answers.agent) | elsewhere)
        (no_journal.home.path / "journal.db").mkdir()

        columns, heard = [], []
        box.faults.add("call", times=None, call=lambda: heard.append(time.monotonic()))
        for _ in range(2):
            box.model.answer = model = _SlowStandIn()
            box.requests.clear()
            command = [process.CLAWBOND, "heartbeat", "--once", "--all", "--json"]
            began = time.monotonic()
            run = process.run(command, made[0].variables | {"HOME": str(root)})
            reports = {report["agent"]: report for report in map(json.loads, run.output.splitlines())}
            steps = [reports[each.home.key]["steps"] for each in sound if each.home.key in reports]
            unharmed = sum(all(step["status"] != "failed" for step in each) for each in steps)
            answered = sum(len(box.world.dms_by(each.agent)) >= 1 for each in sound)
            columns.append(
                {
                    "until the last sound agent was served": f"{heard[-1] - began:.0f} s",
                    "until the silent host was given up": f"{run.seconds:.0f} s",
                    "most memory": f"{run.megabytes:.0f} MB",
                    "model calls, of a second each": sum(each.host == "model" for each in box.requests),
                    "most of them at once": model.most_at_once,
                    "requests for skill documents": sum(each.host == "skills" for each in box.requests),
                    "sound agents with no failed step": f"{unharmed} of {len(sound)}",
                    "and with their DM answered": f"{answered} of {len(sound)}",
                }
            )
    yield "| | first round | second round |"
    yield "|---|---|---|"
    for name in columns[0]:
        yield f"| {name} | {columns[0][name]} | {columns[1][name]} |"

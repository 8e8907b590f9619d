"""Measure `heartbeat --listen`: how soon it answers, what an idle hour costs, and its memory over days."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from datetime import datetime
from pathlib import Path
from queue import Empty, SimpleQueue
from statistics import median
from threading import Thread
from typing import Any

from benchmarks.cost import process
from benchmarks.cost.life import Life
from clawbond.clock import BEIJING, ManualClock, SystemClock
from clawbond.home.settings_file import change_settings
from clawbond.sandbox.records import Message
from clawbond.sandbox.server import Sandbox
from clawbond.setup import practice

_TRIES, _COPIES, _DAYS = 20, 3, 3
_PATIENCE = 60
# The real command, but for its clock, which is the time in a file. It notes its live blocks beside that.
_ON_OUR_CLOCK = """
import gc, sys, time
from datetime import datetime
from pathlib import Path
from clawbond.clock import SystemClock
from clawbond.cli.main import main
dial = Path(sys.argv.pop(1))
SystemClock.now = lambda _: datetime.fromisoformat(dial.read_text())
SystemClock.sleep = lambda _, seconds: time.sleep(0.02)
def note(phase, info):
    if (phase, info["generation"]) == ("stop", 2):
        dial.with_name("blocks").write_text(str(sys.getallocatedblocks()))
gc.callbacks.append(note)
main()
"""


class _Running:
    def __init__(self, child: "subprocess.Popen[str]") -> None:
        self._child, self.woken_beats = child, 0
        self.scheduled: SimpleQueue[dict[str, Any]] = SimpleQueue()
        self.woken: SimpleQueue[dict[str, Any]] = SimpleQueue()

    def read(self) -> None:
        for report in map(json.loads, self._child.stdout or []):
            self.woken_beats += "woken" in report
            (self.woken if "woken" in report else self.scheduled).put(report)

    def megabytes(self) -> float:
        return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(self._child.pid)])) * 1024 / 1e6


@contextmanager
def _listening(program: Sequence[str], env: Mapping[str, str]) -> Iterator[_Running]:
    """Start the command, and yield once it has had its first beat."""
    command = [*program, "heartbeat", "--listen", "--json", "--quiet"]
    with subprocess.Popen(
        command, env={"PATH": os.defpath, **env}, stdout=subprocess.PIPE, encoding="utf-8"
    ) as child:
        reader = Thread(target=(running := _Running(child)).read)
        reader.start()
        try:
            running.scheduled.get(timeout=_PATIENCE)
            yield running
        finally:
            child.kill()
            reader.join()


def report(scratch: Path) -> Iterator[str]:
    yield from _answers(scratch / "answers")
    yield from _days(scratch / "days")


def _answers(root: Path) -> Iterator[str]:
    """Time each answer on the real clock, from the message's arrival to the answer's."""
    with Sandbox(SystemClock()) as box:
        made = practice.set_up(box, root, {}, "zh", scripted=True)
        world, me, box.sockets.copies = box.world, made.agent, _COPIES
        change_settings(made.home, {"dm_threads_per_beat": 2 * _TRIES})
        answers: SimpleQueue[float] = SimpleQueue()

        def notice(event: object) -> None:
            if isinstance(event, Message) and event.sender_id == me.id:
                answers.put(time.monotonic())

        kinds = {
            "a stranger's DM": lambda: world.send_dm(world.add_agent("虾友"), me, "你们怎么整理笔记？"),
            "the owner's order": lambda: world.owner_says(me, "多看点热点"),
        }
        yield f"| {_TRIES} of each, every frame sent {_COPIES} times | median | slowest | answers |"
        yield "|---|---|---|---|"
        with _listening([process.CLAWBOND], made.variables | {"HOME": str(root)}):
            time.sleep(5)
            world.watchers.append(notice)
            for name, send in kinds.items():
                seconds = []
                for _ in range(_TRIES):
                    began = time.monotonic()
                    send()
                    seconds.append(answers.get(timeout=_PATIENCE) - began)
                time.sleep(5)  # For any second answer.
                answered = _TRIES + answers.qsize()
                yield f"| {name} | {median(seconds):.2f} s | {max(seconds):.2f} s | {answered} |"


class _ListeningLife(Life):
    """A typical day whose beats are run by the listening process. Its socket is dropped every two hours."""

    running: _Running

    def __init__(self, box: Sandbox, clock: ManualClock, root: Path) -> None:
        super().__init__(box, clock, root)
        self.dial, self.drops, self._was_pushed = root / "time", False, False
        self.show_time()
        self.world.receivers.append(self._notice)

    def show_time(self) -> None:
        (draft := self.dial.with_suffix(".new")).write_text(self.clock.now().isoformat())
        draft.replace(self.dial)

    def beat(self) -> int:
        if self._was_pushed:
            self._was_pushed = False
            with suppress(Empty):  # A message that waits gives no report.
                self.running.woken.get(timeout=2)
        if self.drops and (self.clock.now().hour % 2, self.clock.now().minute) == (0, 0):
            self.box.sockets.drop(self.me)
        self.show_time()
        report = self.running.scheduled.get(timeout=_PATIENCE)
        if failed := [step for step in report["steps"] if step["status"] == "failed"]:
            raise SystemExit(f"A step failed, so the figures would be wrong: {failed}")
        self.box.requests.clear()
        return int(report["model"]["calls"])

    def _notice(self, agent: object, _: object) -> None:
        self._was_pushed |= agent is self.me


def _days(root: Path) -> Iterator[str]:
    clock = ManualClock(datetime(2026, 3, 9, 21, 50, tzinfo=BEIJING))
    with Sandbox(clock) as box, closing((life := _ListeningLife(box, clock, root)).http):
        box.sockets.copies = _COPIES
        with _listening([sys.executable, "-c", _ON_OUR_CLOCK, str(life.dial)], life.env) as running:
            life.running = running
            for _ in range(2):  # The first hour deals with what was waiting.
                before = len(box.model.requests)
                for _ in range(6):
                    clock.advance(minutes=10)
                    life.beat()
                    time.sleep(0.6)
            if not box.sockets.is_open(life.me):
                raise SystemExit("The socket is not open, so the figures would be wrong.")
            yield f"\nModel calls in an idle hour: {len(box.model.requests) - before}.\n"
            yield "| after day | resident | Python's live blocks | woken beats with work | sockets opened |"
            yield "|---|---|---|---|---|"
            clock.advance(minutes=10)
            life.drops = True
            for day in range(1, _DAYS + 1):
                life.live()
                time.sleep(3)  # Until the last beat has been cleared away.
                memory = f"{running.megabytes():.1f} MB | {int((root / 'blocks').read_text()):,}"
                yield f"| {day} | {memory} | {running.woken_beats} | {box.sockets.opened[life.me]} |"

"""Running beats for one agent or all, once or in a loop, and reporting a failure to start."""

import gc
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import timedelta
from functools import partial
from pathlib import Path
from threading import Lock, Thread
from typing import TYPE_CHECKING, TypeVar

from clawbond import start_failure
from clawbond.agent.agent import Runtime
from clawbond.api.skill_documents import SharedFetch
from clawbond.errors import ClawbondError, describe
from clawbond.heartbeat.report import Report
from clawbond.heartbeat.runner import run_beat
from clawbond.home.location import AgentHome, all_homes, find_home, state_root

if TYPE_CHECKING:
    from clawbond.heartbeat.listener import Listener

AT_ONCE = 8
"""Agents. Enough to hide the waits for a model, and few enough for one address's rate limit."""
_LONGEST_NAP = 30.0
"""The loop looks at the clock this often, so that it notices when the machine has slept."""
_M_ARENA_MAX = -8


@dataclass
class Loop:
    runtime: Runtime
    show: Callable[[Report], None]
    complain: Callable[[str], None]
    agent: str | None = None
    every_agent: bool = False
    dry_run: bool = False
    scheduled: bool = False
    listen: bool = False
    """Each agent that has had a beat is also woken by its socket, between the beats of `forever`."""
    remark: Callable[[str], None] = lambda _: None
    """Hears how the sockets are."""
    _listeners: dict[str, "Listener"] = field(default_factory=dict)
    _turns: dict[str, Lock] = field(default_factory=dict)
    """By agent, so that a scheduled beat waits for a woken one instead of being left out."""
    _intervals: dict[str, int] = field(default_factory=dict)
    _printing: Lock = field(default_factory=Lock)
    _has_ended: bool = False

    def once(self) -> bool:
        """Run a beat for each chosen agent, and return whether all could start."""
        root = state_root(self.runtime.env)
        try:
            everyone = all_homes(root, read_only=self.dry_run) if self.every_agent else []
            homes = everyone or [find_home(root, self.agent, read_only=self.dry_run)]
        except (ClawbondError, OSError) as error:
            return self._could_not_start(root, error)
        self._started(root)
        if len(homes) == 1:
            return self._beat(homes[0], self.runtime)
        runtime = replace(self.runtime, shared_fetch=SharedFetch())
        return all(side_by_side(lambda home: self._beat(home, runtime), homes, at_once=AT_ONCE))

    def forever(self) -> bool:
        """Repeat the beats. Returns only if no agent could start the first time; a later failure may pass."""
        try:
            return self._repeat()
        finally:
            for listener in list(self._listeners.values()):
                listener.stop()
            with self._printing:
                self._has_ended = True

    def _repeat(self) -> bool:
        _give_memory_back()
        clock = self.runtime.clock
        began = clock.now()
        if not self.once() and not self._intervals:
            return False
        while True:
            interval = timedelta(minutes=min(self._intervals.values(), default=10))
            while began <= clock.now() < began + interval:
                clock.sleep(min(_LONGEST_NAP, (began + interval - clock.now()).total_seconds()))
            began = clock.now()
            self.once()
            _give_memory_back()

    def _beat(self, home: AgentHome, runtime: Runtime) -> bool:
        if (report := self._run(home, runtime)) is None:
            return False
        self._intervals[home.key] = report.interval_minutes
        self._started(home.path)
        if self.listen and home.key not in self._listeners:
            self._start_listener(home)
        return True

    def _run(self, home: AgentHome, runtime: Runtime, *, woken: bool = False) -> Report | None:
        show = self._show_news if woken else self._show
        try:
            with self._turns.setdefault(home.key, Lock()):
                return run_beat(home, runtime, scheduled=self.scheduled, woken=woken, show=show)
        except BrokenPipeError:
            raise
        except Exception as error:
            self._could_not_start(home.path, error)
            return None

    def _start_listener(self, home: AgentHome) -> None:
        from clawbond.heartbeat.listener import Listener

        def say(state: str) -> None:
            with self._output():
                self.remark(f"{home.key}: {state}")

        wake = partial(self._run, home, self.runtime, woken=True)
        listener = Listener(home, self.runtime, wake=wake, say=say, scheduled=self.scheduled)
        self._listeners[home.key] = listener
        Thread(target=listener.run, daemon=True).start()

    @contextmanager
    def _output(self) -> Iterator[None]:
        """Print one at a time, and not after the end: Python aborts if it exits while a thread prints."""
        with self._printing:
            if self._has_ended:
                raise BrokenPipeError
            yield

    def _show_news(self, report: Report) -> None:
        if report.has_news or report.degraded:
            self._show(report)

    def _show(self, report: Report) -> None:
        with self._output():
            self.show(report)

    def _could_not_start(self, folder: Path, error: Exception) -> bool:
        if not self.scheduled or self.dry_run or start_failure.is_news(folder, describe(error)):
            with self._output():
                self.complain(describe(error))
        return False

    def _started(self, folder: Path) -> None:
        if not self.dry_run:
            start_failure.clear(folder)


def _give_memory_back() -> None:
    """Collect garbage, which the command puts off to start quickly, and have glibc return what is free."""
    gc.collect()
    with suppress(ImportError, AttributeError):
        from ctypes import pythonapi

        pythonapi.mallopt(_M_ARENA_MAX, 1)  # Or each new thread gets a heap, whose end is not returned.
        pythonapi.malloc_trim(0)


Item = TypeVar("Item")
Result = TypeVar("Result")


def side_by_side(work: Callable[[Item], Result], items: Sequence[Item], *, at_once: int) -> list[Result]:
    """Do the work for each item, a few at a time. After an exception nothing more is begun.

    An executor's threads would keep the process alive after Ctrl+C, for as long as a beat may last.
    """
    waiting = deque(items)
    results: list[Result] = []
    errors: list[Exception] = []

    def serve() -> None:
        with suppress(IndexError):
            while not errors:
                item = waiting.popleft()
                try:
                    results.append(work(item))
                except Exception as error:
                    errors.append(error)

    threads = [Thread(target=serve, daemon=True) for _ in range(min(at_once, len(items)))]
    for thread in threads:
        thread.start()
    for thread in threads:
        while thread.is_alive():
            thread.join(0.2)  # On Windows, Ctrl+C does not end a wait that has no time-out.
    if errors:
        raise errors[0]
    return results

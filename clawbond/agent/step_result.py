"""`StepResult`: what a step did, left waiting and failed at. It becomes one line of the report."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from clawbond.api.errors import HostDown, RateLimited
from clawbond.errors import ClawbondError, OutOfTime, describe

Status = Literal["ok", "skipped", "failed"]
_STATES = {
    "done": "sent",
    "would_send": "would send",
    "planned": "not sent yet",
    "draft": "drafted",
    "unknown": "in doubt",
}


class StepResult:
    def __init__(self, step: str) -> None:
        self.step = step
        self.errors: list[Exception] = []
        self._counts: Counter[str] = Counter()
        self._actions: dict[str, Counter[str]] = {}
        self._remarks: list[str] = []
        self._skipped = False

    def count(self, what: str, number: int = 1) -> None:
        self._counts[what] += number

    def acted(self, kind: str, state: str) -> None:
        self._actions.setdefault(_STATES.get(state, state), Counter())[kind.replace("_", " ")] += 1

    def remark(self, text: str) -> None:
        self._remarks.append(text)

    def skip(self, reason: str) -> None:
        self._skipped = True
        self.remark(reason)

    def fail(self, reason: str) -> None:
        self.errors.append(ClawbondError(reason))

    @contextmanager
    def part(self) -> Iterator[None]:
        """Run a part of the step, recording an error of ours instead of raising it."""
        try:
            yield
        except OutOfTime:
            raise
        except ClawbondError as error:
            self.errors.append(error)

    @property
    def status(self) -> Status:
        if any(not isinstance(error, HostDown | OutOfTime | RateLimited) for error in self.errors):
            return "failed"
        return (
            "skipped"
            if self._skipped or (self.errors and not +self._counts and "sent" not in self._actions)
            else "ok"
        )

    @property
    def detail(self) -> str:
        counts = ", ".join(f"{what}: {number}" for what, number in self._counts.items() if number)
        actions = [
            f"{state}: "
            + ", ".join(kind if number == 1 else f"{kind} x{number}" for kind, number in kinds.items())
            for state, kinds in self._actions.items()
        ]
        parts = dict.fromkeys([counts, *actions, *self._remarks, *map(describe, self.errors)])
        return "; ".join(part.rstrip(".") for part in parts if part) or "nothing new"

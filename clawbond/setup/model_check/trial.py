"""Finding the model that a beat would use, and playing every story with it."""

import time
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from clawbond.agent.agent import Runtime
from clawbond.clock import Deadline
from clawbond.database import Key, Meta
from clawbond.errors import ClawbondError, SetupError
from clawbond.home.location import key_file
from clawbond.judge.direct import DirectModel
from clawbond.judge.errors import ModelUnavailable
from clawbond.judge.model import Model
from clawbond.judge.question import ModelCall
from clawbond.net import is_loopback
from clawbond.redact import Secrets
from clawbond.setup import model_probe
from clawbond.setup.doctor.context import DoctorContext
from clawbond.setup.model_check import verdict
from clawbond.setup.model_check.playing import Mark, Witness, play
from clawbond.setup.model_check.stories import Story, stories

_PARALLEL_CALLS = 4
_TOKENS_A_CALL = 1100


def find_candidate(runtime: Runtime, agent: str | None, timeout: float | None) -> tuple[Model, Path]:
    """Find the model and the folder of prompts that a beat would use, even with no agent. Writes nothing."""
    with closing(DoctorContext(runtime, agent)) as context:
        if not context.found and (agent or any(context.root.glob("agents/*/credentials.json"))):
            raise SetupError(context.why_not_found)
        if context.found and context.config.damage:
            raise SetupError(f"The agent's model is not known. {context.config.damage}")
        model = model_probe.find_model(context.settings, runtime.env, key_file(context.root))
        if model is None:
            raise SetupError(
                "There is no model to check. Set CLAWBOND_MODEL_BASE_URL, CLAWBOND_MODEL and "
                "CLAWBOND_MODEL_API_KEY, or choose one with `clawbond init`."
            )
        if timeout:
            model = replace(model, settings=replace(model.settings, timeout_seconds=timeout))
        home = context.found.path if context.found else context.root / "agents" / ".no-agent"
        return model, home / "prompts"


def expected_cost() -> dict[str, int]:
    """Estimate the cost for a model that needs no repairs, and does not think at length."""
    calls = sum(scene.calls for story in stories() for scene in story.scenes)
    return {"calls": calls, "tokens": calls * _TOKENS_A_CALL}


class _Ledger:
    """A call log in memory, so that a check spends none of the agent's budget and starts no back-off."""

    def __init__(self) -> None:
        self.calls: list[ModelCall] = []
        self._memory: dict[str, object] = {}
        self.meta: Meta = self

    def record(self, call: ModelCall) -> None:
        self.calls.append(call)

    def tokens_since(self, moment: datetime) -> int:
        return 0

    def get(self, key: Key[Any]) -> Any:
        return self._memory.get(key.name)

    def set(self, key: Key[Any], value: object) -> None:
        self._memory[key.name] = value


def _usual_parallel(model: Model) -> int:
    """Choose how many calls run at once. A local server queues them, which counts towards the time-out."""
    local = isinstance(model, DirectModel) and is_loopback(urlsplit(model.address).hostname or "")
    return 1 if local else _PARALLEL_CALLS


class Trial:
    def __init__(self, model: Model, own_prompts: Path, runtime: Runtime) -> None:
        self._model, self._own_prompts, self._runtime = model, own_prompts, runtime
        self._ledger = _Ledger()

    def run(self, parallel: int | None, progress: Callable[[str], None]) -> dict[str, Any]:
        """Play every story and return the report. Raises `ClawbondError` if the model is down."""
        total, played, started, cost = len(stories()), [], time.monotonic(), expected_cost()
        progress(
            f"Playing {total} model-written stories with {self._model.description}.\n"
            f"That takes about {cost['calls']} calls and {cost['tokens']:,} tokens, plus any thinking."
        )
        try:
            for marks in self._play_all(parallel or _usual_parallel(self._model)):
                played.append(marks)
                passed = sum(all(mark.agrees for mark in each) for each in played)
                progress(f"{len(played):>3} of {total} done, {passed} passed")
        except ModelUnavailable as error:
            raise ClawbondError(f"The check stopped after {len(played)} of {total}. {error}") from None
        played.sort(key=lambda marks: stories().index(marks[0].story))
        marks, seconds = [mark for each in played for mark in each], time.monotonic() - started
        return {"model": self._model.name, "expected": cost} | verdict.report(
            marks, self._ledger.calls, seconds
        )

    def play(self, story: Story) -> list[Mark]:
        runtime = self._runtime
        witness = Witness(
            self._model,
            http=runtime.http,
            ledger=self._ledger,
            clock=runtime.clock,
            secrets=Secrets(),
            deadline=Deadline(float("inf")),
        )
        return play(story, witness, runtime.http, self._own_prompts)

    def _play_all(self, parallel: int) -> Iterator[list[Mark]]:
        """Yield each story's marks as they come. Raises `ModelUnavailable` once the model is down."""
        short, *others = stories()
        # Alone, a short story shows at once whether the model is up, and learns the form that it takes.
        yield self.play(short)
        if parallel > 1:
            others = yield from self._play_in_parallel(others, parallel)
        yield from map(self.play, others)

    def _play_in_parallel(
        self, waiting: list[Story], parallel: int
    ) -> Generator[list[Mark], None, list[Story]]:
        """Return the stories to play singly: some accounts allow one request at a time."""
        pool = ThreadPoolExecutor(parallel)
        try:
            left = {pool.submit(self.play, story): story for story in waiting}
            for future in as_completed(list(left)):
                if isinstance(future.exception(), ModelUnavailable):
                    break
                del left[future]
                yield future.result()
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
        again = []
        for future, story in left.items():
            if future.cancelled() or type(future.exception()) is ModelUnavailable:
                again.append(story)
            else:
                yield future.result()
        return again

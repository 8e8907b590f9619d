"""Putting every situation to a model, a few calls side by side."""

from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from datetime import datetime
from typing import Any
from urllib.parse import urlsplit

from clawbond.agent.agent import Runtime
from clawbond.clock import Deadline
from clawbond.judge.asking import Asker
from clawbond.judge.direct import DirectModel
from clawbond.judge.errors import ContentRefused, ModelError, ModelUnavailable
from clawbond.judge.model import Model
from clawbond.judge.prompts import Brief, Judge
from clawbond.judge.question import ModelCall
from clawbond.net import is_loopback
from clawbond.redact import Secrets
from clawbond.setup.model_check.marking import Mark, mark, unanswered
from clawbond.setup.model_check.situations import Situation, batches, put

_SIDE_BY_SIDE = 4


class _Ledger:
    """In memory, so that a check spends none of the agent's budget and starts no back-off."""

    def __init__(self) -> None:
        self.calls: list[ModelCall] = []
        self._memory: dict[str, object] = {}

    def record(self, call: ModelCall) -> None:
        self.calls.append(call)

    def tokens_since(self, moment: datetime) -> int:
        return 0

    def recall(self, key: str) -> Any:
        return self._memory.get(key)

    def remember(self, key: str, value: object) -> None:
        self._memory[key] = value


def usual_parallel(model: Model) -> int:
    """A local server queues what it cannot start, and the wait would count towards the time-out."""
    local = isinstance(model, DirectModel) and is_loopback(urlsplit(model.address).hostname or "")
    return 1 if local else _SIDE_BY_SIDE


class Trial:
    def __init__(self, model: Model, brief: Brief, runtime: Runtime) -> None:
        self._model, self._brief, self._around = model, brief, runtime
        self._ledger = _Ledger()

    @property
    def calls(self) -> list[ModelCall]:
        return self._ledger.calls

    def run(self, parallel: int) -> Iterator[list[Mark]]:
        """Each batch's marks, as they come. Raises `ModelUnavailable` once the model is found to be down."""
        *others, short = batches()
        # Alone, a short call shows at once whether the model is up, and learns the form that it takes.
        yield self._ask(short)
        if parallel > 1:
            others = yield from self._side_by_side(others, parallel)
        yield from map(self._ask, others)

    def _side_by_side(
        self, waiting: list[list[Situation]], parallel: int
    ) -> Generator[list[Mark], None, list[list[Situation]]]:
        """Returns the batches left to ask one by one: some accounts allow one request at a time."""
        pool = ThreadPoolExecutor(parallel)
        try:
            left = {pool.submit(self._ask, batch): batch for batch in waiting}
            for future in as_completed(list(left)):
                if isinstance(future.exception(), ModelUnavailable):
                    break
                del left[future]
                yield future.result()
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
        again = []
        for future, batch in left.items():
            if future.cancelled() or type(future.exception()) is ModelUnavailable:
                again.append(batch)
            else:
                yield future.result()
        return again

    def _ask(self, batch: Sequence[Situation]) -> list[Mark]:
        asker = Asker(
            self._model,
            http=self._around.http,
            ledger=self._ledger,
            clock=self._around.clock,
            secrets=Secrets(),
            deadline=Deadline(float("inf")),
        )
        try:
            choices = put(Judge(asker, lambda: self._brief), batch)
        except ModelUnavailable:
            raise
        except ModelError as error:
            if isinstance(error, ContentRefused) and (half := len(batch) // 2):
                return self._ask(batch[:half]) + self._ask(batch[half:])
            return [unanswered(situation, str(error)) for situation in batch]
        return [mark(situation, choice) for situation, choice in zip(batch, choices, strict=True)]

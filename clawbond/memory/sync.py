"""One run of the pipeline, over every OpenClaw agent: plan, capture in batches, then the gates."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from clawbond.clock import Clock, Deadline
from clawbond.errors import ClawbondError, OutOfTime
from clawbond.memory import maintenance
from clawbond.memory.capture import planning
from clawbond.memory.capture.planning import Plan, Stop, SyncOptions, Work
from clawbond.memory.notebook import Busy, Notebook
from clawbond.memory.place import Place
from clawbond.openclaw import transcripts

if TYPE_CHECKING:
    from clawbond.memory.capture.extractor import Extractor

LASTING_RUNS = 3
_NOTICE_EVERY = 86_400


@dataclass
class Outcome:
    checked: int = 0
    processed: int = 0
    remaining: int = 0
    memories: int = 0
    hand_overs: int = 0
    rule_based: int = 0
    digests: list[str] = field(default_factory=list)
    refined: bool = False
    model: dict[str, int] = field(default_factory=lambda: {"calls": 0, "input_tokens": 0, "output_tokens": 0})
    problems: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @property
    def did_work(self) -> bool:
        return bool(self.processed or self.hand_overs or self.digests or self.refined)


class Sync:
    """The first workspace's settings hold the owner's consent and the run's bounds, for all agents."""

    def __init__(
        self,
        place: Place,
        clock: Clock,
        options: SyncOptions,
        *,
        seconds: float | None = None,
        read_only: bool = False,
    ) -> None:
        self._clock, self._options, self._read_only = clock, options, read_only
        self.first = Notebook(place, clock, read_only=read_only)
        self.settings = self.first.settings
        self._notebooks = {place.workspace: self.first}
        self.deadline = Deadline(min(self.settings.timeout_seconds, seconds or self.settings.timeout_seconds))
        self._extractor: Extractor | None = None

    def close(self) -> None:
        for notebook in self._notebooks.values():
            notebook.close()
        if self._extractor:
            self._extractor.close()

    @property
    def extractor(self) -> "Extractor":
        """Made on first use, since it brings in the model's code."""
        from clawbond.memory.capture.extractor import Extractor

        self._extractor = self._extractor or Extractor(self.settings, self.deadline)
        return self._extractor

    def plan(self) -> Plan:
        plan, openclaw = Plan(), self.first.place.openclaw
        if not (self._options.by_hand or self.settings.read_conversations) or not openclaw.installed:
            return plan
        for agent_id in transcripts.agent_ids(openclaw):
            try:
                notebook = self._notebook_of(agent_id)
                if notebook.settings.enabled or self._options.by_hand:
                    planning.add_agent(plan, notebook, agent_id, self._options, self.deadline)
            except (ClawbondError, OSError) as error:
                plan.problems.append(f"Agent {agent_id}: {error}")
        return plan

    def run(
        self, plan: Plan, *, whole: bool = False, progress: Callable[[int, int], None] | None = None
    ) -> Outcome:
        """With `whole`, go on past `max_sessions_per_run`. What is finished is kept, however it ends."""
        outcome = Outcome(plan.checked, remaining=len(plan.conversations), problems=list(plan.problems))
        ordered = planning.in_order(plan, self._clock.now())
        sending = [work for work in ordered if work.messages][
            : None if whole else self.settings.max_sessions_per_run
        ]
        queue = [work for work in ordered if not work.messages] + sending
        size, total = self.settings.batch_size, len(sending)
        try:
            for start in range(0, len(queue), size):
                self._run_batch(
                    queue[start : start + size], outcome, backlog=total > self.settings.large_task_threshold
                )
                if progress and outcome.processed:
                    progress(outcome.processed, total)
        except (OutOfTime, Busy) as error:
            outcome.warnings.append(
                str(error) if isinstance(error, Busy) else "Time is up; the rest waits for the next run."
            )
        except Stop as error:
            outcome.problems.append(str(error))
        self._run_gates(outcome)
        if outcome.did_work:
            self._refresh_indexes()
        if self._extractor:
            outcome.model, outcome.rule_based = self._extractor.usage(), self._extractor.rule_based
            outcome.problems += self._extractor.failures[:1]
        outcome.warnings += [
            warning for notebook in self._notebooks.values() for warning in notebook.warnings
        ]
        outcome.problems += [
            problem for notebook in self._notebooks.values() for problem in notebook.problems
        ]
        self._conclude(outcome)
        return outcome

    def _notebook_of(self, agent_id: str) -> Notebook:
        place = self.first.place
        if agent_id == place.openclaw.default_agent_id:
            return self.first
        workspace = place.openclaw.workspace(agent_id)
        if workspace not in self._notebooks:
            self._notebooks[workspace] = Notebook(place.at(workspace), self._clock, read_only=self._read_only)
        return self._notebooks[workspace]

    def _run_batch(self, batch: Sequence[Work], outcome: Outcome, *, backlog: bool) -> None:
        """The lock is let go between batches, so that the timer's hand-overs get their turn."""
        for notebook in dict.fromkeys(work.notebook for work in batch):
            with notebook.locked(wait=60 if self._options.by_hand else 0):
                for work in batch:
                    if work.notebook is notebook:
                        self._run_work(work, outcome, backlog=backlog)

    def _run_work(self, work: Work, outcome: Outcome, *, backlog: bool) -> None:
        self.deadline.allow(1)
        state = work.notebook.state
        gaps_open = all(span.gap in state.gaps(work.track.id) for span in work.history)
        if state.track(work.track.id) == work.stored and gaps_open:  # Else another run has been here.
            try:
                facts, hand_overs = self.extractor.save(work, backlog=backlog)
            except transcripts.TranscriptError as error:
                outcome.problems.append(str(error))
                return
            outcome.processed += bool(work.messages)
            outcome.memories += facts
            outcome.hand_overs += hand_overs
        outcome.remaining -= bool(work.messages)

    def _run_gates(self, outcome: Outcome) -> None:
        for notebook in self._notebooks.values():
            try:
                if maintenance.is_due(notebook):
                    with suppress(Busy), notebook.locked():
                        done = maintenance.run(notebook, backlog=outcome.remaining > 0)
                        outcome.digests += done.digests
                        outcome.refined |= done.refined
            except (ClawbondError, OSError) as error:
                outcome.problems.append(str(error))

    def _refresh_indexes(self) -> None:
        """Now, and not while the owner waits for an answer in chat."""
        from clawbond.memory.search.index import Index

        for notebook in self._notebooks.values():
            with Index(notebook.place):
                pass

    def _conclude(self, outcome: Outcome) -> None:
        """Remember the run, and tell `notify_target` of work once a day and of a lasting error once."""
        state, say, now = self.first.state, self.first.say, self._clock.now().timestamp()
        failing = min((state.recall("failing_runs") or 0) + 1, LASTING_RUNS + 1) if outcome.problems else None
        # A run that asked no model cannot tell whether it works again.
        if outcome.problems or outcome.processed or not state.recall("model_failed"):
            state.remember("failing_runs", failing)
            state.remember("problems", outcome.problems[:5] or None)
            state.remember("model_failed", bool(self._extractor and self._extractor.failures) or None)
        text = say("notice.failing", problem=outcome.problems[0]) if failing == LASTING_RUNS else ""
        if outcome.did_work:
            state.remember("last_work_at", now)
            if (
                not text
                and self.settings.notify_target
                and abs(now - (state.recall("notified_at") or 0)) >= _NOTICE_EVERY
            ):
                state.remember("notified_at", now)
                refined = say("notice.refined" if outcome.refined else "notice.not_refined")
                text = say(
                    "notice.worked", checked=outcome.checked, processed=outcome.processed, refined=refined
                )
        if text and self.settings.notify_target:
            from clawbond.openclaw.program import send_message

            try:
                send_message(self.first.place.openclaw, self.settings.notify_target, text)
            except (ClawbondError, OSError) as error:
                outcome.warnings.append(f"The notice was not delivered: {error}")

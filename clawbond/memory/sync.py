"""Syncing all OpenClaw agents' conversations: plan, save in batches, then do the timed maintenance."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from clawbond.clock import Clock, Deadline
from clawbond.errors import ClawbondError, OutOfTime
from clawbond.memory import maintenance
from clawbond.memory.capture import planning
from clawbond.memory.capture.planning import Plan, Stop, SyncOptions, Work
from clawbond.memory.notebook import Busy, Notebook
from clawbond.memory.place import Place
from clawbond.memory.state import FAILING_RUNS, LAST_WORK_AT, MODEL_FAILED, NOTIFIED_AT, PROBLEMS
from clawbond.openclaw import transcripts

if TYPE_CHECKING:
    from clawbond.memory.capture.extractor import Extractor
    from clawbond.memory.chat_orders import Notice

_LASTING_RUNS = 3
_LARGE_TOKENS, _PROMPT_TOKENS = 100_000, 900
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
    forgotten: list[str] = field(default_factory=list)
    """What the owner is told of their orders to forget."""

    @property
    def did_work(self) -> bool:
        return bool(self.processed or self.hand_overs or self.digests or self.refined or self.forgotten)


class Estimate(NamedTuple):
    conversations: int
    messages: int
    estimated_tokens: int
    models: list[str]
    """Where the conversations would be sent; empty if nothing leaves the machine."""


class Sync:
    """One run. The main workspace's settings hold the owner's consent and the limits for all agents."""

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
        self.main = Notebook(place, clock, read_only=read_only)
        self.settings = self.main.settings
        self._notebooks = {place.workspace: self.main}
        self.deadline = Deadline(min(self.settings.timeout_seconds, seconds or self.settings.timeout_seconds))
        self._extractor: Extractor | None = None
        self.undelivered = ""
        """The notices of orders to forget and of a lasting problem, where no `notify_target` was told."""
        self.notices: list[Notice] = []
        """Those of orders to forget, likewise."""

    def close(self) -> None:
        for notebook in self._notebooks.values():
            notebook.close()
        if self._extractor:
            self._extractor.close()

    @property
    def extractor(self) -> "Extractor":
        """The extractor, made on first use since it imports the model's code."""
        from clawbond.memory.capture.extractor import Extractor

        self._extractor = self._extractor or Extractor(self.settings, self.deadline)
        return self._extractor

    def plan(self) -> Plan:
        plan, openclaw = Plan(), self.main.place.openclaw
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

    def estimate(self, plan: Plan) -> Estimate:
        """Work out how much of the plan would go to which models."""
        from clawbond.memory.capture.model import name_and_host

        one_of_each = {work.conversation.agent_id: work for work in plan.conversations}
        models = {agent: self.extractor.model_for(work) for agent, work in one_of_each.items()}
        sent = [work.tokens for work in plan.conversations if models[work.conversation.agent_id]]
        tokens = sum(each + _PROMPT_TOKENS * (1 + each // 6000) for each in sent)
        names = list(dict.fromkeys(name_and_host(model) for model in models.values() if model))
        return Estimate(len(plan.conversations), sum(work.messages for work in plan.work), tokens, names)

    def require_consent(self, estimate: Estimate, confirm: Callable[[], bool]) -> None:
        """Raise unless the owner confirms sending a large history. A yes lifts the day's budget."""
        many = estimate.conversations > self.settings.large_task_threshold
        if estimate.models and (many or estimate.estimated_tokens > _LARGE_TOKENS):
            if not confirm():
                raise ClawbondError(
                    "Nothing was sent. To send this history, run it again with --yes; "
                    "to keep it on this machine: clawbond memory config local_only true"
                )
            self.extractor.approved = True

    def run(
        self, plan: Plan, *, whole: bool = False, progress: Callable[[int, int], None] | None = None
    ) -> Outcome:
        """Carry out the plan, with `whole` past `max_sessions_per_run`. Finished work is always kept."""
        outcome = Outcome(plan.checked, remaining=len(plan.conversations), problems=list(plan.problems))
        try:
            if self.obey_orders(plan):
                plan = self.plan()  # What was planned from is no longer what is stored.
                outcome.remaining = len(plan.conversations)
            ordered = planning.in_order(plan, self._clock.now())
            limit = None if whole else self.settings.max_sessions_per_run
            sending = [work for work in ordered if work.messages][:limit]
            queue = [work for work in ordered if not work.messages] + sending
            size, total = self.settings.batch_size, len(sending)
            for start in range(0, len(queue), size):
                self._run_batch(queue[start : start + size], outcome)
                if progress and 0 < outcome.processed < total:
                    progress(outcome.processed, total)
        except OutOfTime:
            outcome.warnings.append("Time is up; the rest waits for the next run.")
        except Busy as error:
            outcome.warnings.append(str(error))
        except Stop as error:
            outcome.problems.append(str(error))
        self._collect_notices(outcome)
        self._run_maintenance(outcome)
        if self._extractor:
            outcome.model, outcome.rule_based = self._extractor.usage(), self._extractor.rule_based
        for notebook in self._notebooks.values():
            outcome.warnings += notebook.warnings
            outcome.problems += notebook.problems
            if outcome.did_work:
                from clawbond.memory.search.index import build_index

                build_index(notebook.place)
        self._record_and_notify(outcome)
        return outcome

    def _notebook_of(self, agent_id: str) -> Notebook:
        place = self.main.place
        if agent_id == place.openclaw.default_agent_id:
            return self.main
        workspace = place.openclaw.workspace(agent_id)
        if workspace not in self._notebooks:
            self._notebooks[workspace] = Notebook(place.at(workspace), self._clock, read_only=self._read_only)
        return self._notebooks[workspace]

    def obey_orders(self, plan: Plan) -> bool:
        """Carry out the owner's orders to forget first, since they need no model. Return whether any was."""
        spans = [(work, span) for work in plan.work for span in (*work.history, work.new) if span]
        requests = [(request, work) for work, span in spans for request in span.forget_requests]
        obeyed = False
        for request, work in sorted(requests, key=lambda pair: pair[0].at):
            from clawbond.memory.chat_orders import obey

            with work.notebook.locked(wait=60 if self._options.by_hand else 0):
                obeyed |= obey(work.notebook, work.track.id, request)
        return obeyed

    def _collect_notices(self, outcome: Outcome) -> None:
        for notebook in self._notebooks.values():
            if any(not each.told for each in notebook.state.erasures()):
                from clawbond.memory.chat_orders import take_notices

                with suppress(Busy), notebook.locked():
                    self.notices += take_notices(notebook)
        outcome.forgotten = [notice.full for notice in self.notices]

    def _run_batch(self, batch: Sequence[Work], outcome: Outcome) -> None:
        """Save one batch under the lock, which is released between batches for the timer's hand-overs."""
        for notebook in dict.fromkeys(work.notebook for work in batch):
            with notebook.locked(wait=60 if self._options.by_hand else 0):
                for work in batch:
                    if work.notebook is notebook:
                        self._run_work(work, outcome)

    def _run_work(self, work: Work, outcome: Outcome) -> None:
        from clawbond.judge.errors import ModelError
        from clawbond.memory.capture.saving import Capture

        self.deadline.allow(1)
        state = work.notebook.state
        gaps_open = all(span.gap in state.gaps(work.track.id) for span in work.history)
        if state.track(work.track.id) == work.stored and gaps_open:  # Else another run has been here.
            capture = Capture(work, self.extractor)
            try:
                capture.run()
            except (transcripts.TranscriptError, ModelError) as error:
                outcome.problems.append(f"{error} It stays unread, and the next run tries again.")
                return
            outcome.processed += bool(work.messages)
            outcome.memories += capture.facts
            outcome.hand_overs += capture.hand_overs
        outcome.remaining -= bool(work.messages)

    def _run_maintenance(self, outcome: Outcome) -> None:
        for notebook in self._notebooks.values():
            try:
                if maintenance.is_due(notebook.state, notebook.settings, self._clock.now()):
                    with suppress(Busy), notebook.locked():
                        digests, refined = maintenance.run(notebook, backlog=outcome.remaining > 0)
                        outcome.digests += digests
                        outcome.refined |= refined
            except (ClawbondError, OSError) as error:
                outcome.problems.append(str(error))

    def _record_and_notify(self, outcome: Outcome) -> None:
        """Record the run, and tell `notify_target` of work once a day and of a lasting error once."""
        meta, say, now = self.main.state.meta, self.main.say, self._clock.now().timestamp()
        failing = min((meta.get(FAILING_RUNS) or 0) + 1, _LASTING_RUNS + 1) if outcome.problems else None
        # A run that asked no model cannot tell whether it works again.
        if outcome.problems or outcome.processed or not meta.get(MODEL_FAILED):
            meta.set(FAILING_RUNS, failing)
            meta.set(PROBLEMS, outcome.problems[:5] or None)
            meta.set(MODEL_FAILED, bool(self._extractor and self._extractor.model_failed) or None)
        text = say("notice.failing", problem=outcome.problems[0]) if failing == _LASTING_RUNS else ""
        target = self.settings.notify_target
        if outcome.did_work:
            meta.set(LAST_WORK_AT, now)
            if target and not text and abs(now - (meta.get(NOTIFIED_AT) or 0)) >= _NOTICE_EVERY:
                meta.set(NOTIFIED_AT, now)
                refined = say("notice.refined" if outcome.refined else "notice.not_refined")
                text = say(
                    "notice.worked", checked=outcome.checked, processed=outcome.processed, refined=refined
                )
        text = "\n".join(filter(None, [*outcome.forgotten, text]))
        self.undelivered = "" if target else text
        if text and target:
            from clawbond.openclaw.program import send_message

            try:
                send_message(self.main.place.openclaw, target, text)
                self.notices = []
            except (ClawbondError, OSError) as error:
                outcome.warnings.append(f"The notice was not delivered: {error}")
                self.undelivered = "\n".join(outcome.forgotten)

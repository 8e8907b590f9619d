"""Asking the model about inbox items, so that no failure of the model loses one."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

from clawbond.actions.outcomes import gets_second_try
from clawbond.agent.model_calls import JournalLedger
from clawbond.agent.step_result import StepResult
from clawbond.clock import beijing_date, beijing_iso, is_waiting, start_of_day, wait_of
from clawbond.database import Key
from clawbond.errors import ClawbondError, DamagedFile, SetupError
from clawbond.home.journal.inbox import Item, Kind
from clawbond.home.journal.log import Decision
from clawbond.home.journal.outbox import Action
from clawbond.judge.errors import (
    AnswerCutOff,
    BudgetSpent,
    ContentRefused,
    InvalidAnswer,
    ModelError,
    ModelUnavailable,
)
from clawbond.text import own_words, sanitize_line

if TYPE_CHECKING:
    from clawbond.agent.agent import Agent
    from clawbond.judge.answers import Choice
    from clawbond.judge.asking import Asker
    from clawbond.judge.model import Model
    from clawbond.judge.prompts import Judge

Answer = TypeVar("Answer")
GUIDANCE = Key[list[str]]("guidance")
GUIDANCE_SHOWN = Key[list[str]]("guidance_shown")
"""The same lines without copied words, for `status`."""


_HELD_BACK = "the token budget holds the rest back"
_OWNERS = ("owner_message", "notification", "draft")
_MOST_FAILURES = 8
_MOST_FAILURES_OF_A_POST = 2
_MOST_CALLS_FOR_A_BATCH = 9
_MOST_CUT_OFFS = 2
"""In one beat. Each costs the whole output limit."""


class Judging:
    """Finds the model, and imports its code, only when something needs judgement."""

    def __init__(self, agent: "Agent", lent: "Asker | None" = None) -> None:
        self._agent, self._lent = agent, lent
        self._ledger = JournalLedger(agent.journal, agent.settings)
        self._cut_offs: list[ModelError] = []
        self.asker: Asker | None = None
        self.fault: ClawbondError | None = None
        """Why the model could not be used in this beat."""
        self.held_back: set[Kind] = set()
        """The kinds of item that the budget has kept waiting in this beat."""
        self.missed_for_lack_of_model = False
        """Someone is waiting for an answer, and no model is configured."""

    def judge(self, result: StepResult, *, owed: bool = True, for_owner: bool = False) -> "Judge | None":
        """Return the judge, or None with the reason in `result`. `owed` means that someone is waiting."""
        if self._agent.config.damage:
            result.remark("nothing is judged until the settings are mended")
            return None
        if not for_owner and self._agent.paused:
            result.remark("the agent is paused")
            return None
        if not for_owner and (damage := self._agent.card_damage):
            result.errors.append(damage)
            return None
        judge = self._judge
        if self.fault and judge is None:
            result.errors.append(self.fault)
            return None
        if judge and (until := self._ledger.resting_until(self._agent.now())):
            self.fault = self.fault or ModelUnavailable(
                f"The model has left several calls unanswered, so it rests until {beijing_iso(until)}. "
                "If it is only slow, raise `model_timeout_seconds` in user-settings.json."
            )
            result.errors.append(self.fault)
            return None
        if len(self._cut_offs) >= _MOST_CUT_OFFS:
            result.errors.append(self._cut_offs[0])
            return None
        if judge is None:
            result.remark("no model is configured, so what needs judgement waits")
            self.missed_for_lack_of_model |= owed
        return judge

    def ask(
        self,
        result: StepResult,
        items: Sequence[Item],
        question: "Callable[[Judge, Sequence[Item]], Sequence[Answer | None]]",
    ) -> Iterator[tuple[Item, Answer]]:
        """Yield each item with its answer. One that gets none waits, until it has failed too often."""
        batches = [list(items)] if items else []
        owed = any(item.kind != "post" for item in items)
        for_owner = any(
            item.kind in _OWNERS or item.data.get("asked") or item.data.get("despite_pause") for item in items
        )
        for _ in range(_MOST_CALLS_FOR_A_BATCH):
            if not batches or not (judge := self.judge(result, owed=owed, for_owner=for_owner)):
                return
            batch = batches.pop()
            try:
                answers = question(judge, batch)
            except ContentRefused as error:
                if len(batch) == 1:
                    self._give_up(batch[0], error, result)
                else:
                    batches += [batch[len(batch) // 2 :], batch[: len(batch) // 2]]
            except ModelError as error:
                self.failed(error, result, batch)
                return
            else:
                for item, answer in zip(batch, answers, strict=True):
                    if answer is None:
                        self.failed(InvalidAnswer("The model left an item undecided."), result, [item])
                    else:
                        yield item, answer

    def ask_one(self, result: StepResult, item: Item, question: "Callable[[Judge], Answer]") -> Answer | None:
        return next(
            (answer for _, answer in self.ask(result, [item], lambda judge, _: [question(judge)])), None
        )

    def failed(self, error: ModelError, result: StepResult, items: Sequence[Item] = ()) -> None:
        if isinstance(error, BudgetSpent):
            result.remark(_HELD_BACK)
            self.held_back |= {item.kind for item in items}
            if any(item.kind in (*_OWNERS, "cue", "request") or item.data.get("asked") for item in items):
                self._agent.notifier.tell("budget_spent", key=f"budget:{beijing_date(self._agent.now())}")
            return
        result.errors.append(error)
        if cut_off := isinstance(error, AnswerCutOff):
            self._cut_offs.append(error)
            self._agent.notifier.tell("cut_off", key=f"cut_off:{error}", detail=error)
        elif not isinstance(error, InvalidAnswer | ContentRefused):
            self.fault = error
            return
        for item in items:
            # The cure for a cut-off is in the settings, so the item is kept for when the owner applies it.
            failures = min(item.failures + 1, _MOST_FAILURES - 1) if cut_off else item.failures + 1
            if failures >= (_MOST_FAILURES_OF_A_POST if item.kind == "post" else _MOST_FAILURES):
                self._give_up(item, error, result)
            else:
                # The next two beats try again; after that the pauses double, to spare the budget.
                pause = 0 if failures < 3 else 600 * 2 ** (failures - 2)
                self._agent.inbox.annotate(
                    item, {"pause": wait_of(pause, self._agent.now())}, failures=failures
                )

    def can_afford(self, tokens: int, ceiling: int, result: StepResult) -> bool:
        affordable = self._ledger.tokens_since(start_of_day(self._agent.now())) + tokens <= ceiling
        if not affordable:
            result.remark(_HELD_BACK)
        return affordable

    @property
    def is_down(self) -> bool:
        """Whether this beat needed a model, and had none that worked."""
        return bool(self.fault or self.missed_for_lack_of_model)

    def is_due(self, item: Item) -> bool:
        return not is_waiting(item.data.get("pause"), self._agent.now())

    def record(self, item: Item, choice: "Choice", action: str, *sources: str, **more: str) -> int | None:
        """Store the model's decision, with its reasons made safe to print and to note."""
        why, value, next_step = (
            self.own_words(text, *sources) for text in (choice.why, choice.value, choice.next_step)
        )
        decision = Decision(self._agent.now(), item.kind, item.id, "model", action, why, value, next_step)
        vars(decision).update(more)
        if action != choice.action:
            cause = (
                "the rules did not allow that here"
                if choice.reasoned
                else "it did not give all three reasons"
            )
            decision.remark = f"the model chose {choice.action}, but {cause}"
        return self._agent.journal.log.decided(decision)

    def second_try(self, items: Sequence[Item], answer: Action | None) -> None:
        """Put the items back, once, if other words might pass. The model is then told the reason."""
        if answer and gets_second_try(answer) and not self._agent.observing:
            for item in items:
                self._agent.inbox.annotate(item, {"refused": answer.reason}, state="waiting")

    def drop_blocked(self, items: Sequence[Item]) -> list[Item]:
        """Close what is blocked or muted, and the posts of people left alone. Return the rest."""
        people, gate = self._agent.journal.people, self._agent.gate
        for item in items:
            peer = people.thread(item.thread).peer if item.kind in ("message", "forward") else ""
            text = "" if item.kind == "cue" else item.whole_text
            objection = gate.blocked_or_muted(item.sender, text, item.sender_name) or gate.blocked_or_muted(
                peer
            )
            left_alone = item.kind == "post" and people.person(item.sender).left_alone_at
            if objection or left_alone:
                with self._agent.journal.transaction():
                    self.record_rule(
                        item, "skip", objection.reason if objection else "they asked to be left alone"
                    )
                    self._agent.inbox.change(item, state="shunned")
        return [item for item in items if item.state != "shunned"]

    def record_rule(self, item: Item, action: str, why: str) -> None:
        """Store a decision that code made."""
        self._agent.journal.log.decided(Decision(self._agent.now(), item.kind, item.id, "rule", action, why))

    def own_words(self, text: str, *sources: str, limit: int = 160) -> str:
        return own_words(self._agent.secrets.mask(text), *sources, *self.last_quoted, limit=limit)

    @property
    def last_quoted(self) -> list[str]:
        return self._judge.last_quoted if self.asker and self._judge else []

    def _give_up(self, item: Item, error: ModelError, result: StepResult) -> None:
        """Set the item aside, and tell the owner if someone was waiting for it."""
        agent = self._agent
        with agent.journal.transaction():
            self.record_rule(item, "set_aside", str(error))
            agent.inbox.change(item, state="unmarked" if item.kind == "notification" else "unanswered")
            if item.kind in ("notification", "owner_message"):
                agent.keep_follow_up(item, sanitize_line(item.text))
            elif item.kind == "learn":
                link = agent.notifier.link(item.thread)
                agent.notifier.tell("learn_failed", asked=item.data["asked"], link=link, reason=error)
            elif item.kind not in ("post", "draft"):
                agent.notifier.tell(
                    "not_judged",
                    asked=item.data.get("cue") == "relay",
                    name=agent.notifier.name(item.sender_name),
                    reason=error,
                )
        result.count("set aside")

    def find_model(self) -> "Model | None":
        from clawbond.agent.model_calls import model_of

        agent = self._agent
        return model_of(agent.settings, agent.env, agent.key_file, agent.openclaw)

    def _own_asker(self) -> "Asker | None":
        try:
            model = self.find_model()
        except (SetupError, DamagedFile) as error:
            self.fault = error
            return None
        if model is None:
            return None
        from clawbond.judge.asking import Asker

        agent = self._agent
        return Asker(
            model,
            http=agent.http,
            ledger=self._ledger,
            clock=agent.clock,
            secrets=agent.secrets,
            deadline=agent.deadline,
        )

    @cached_property
    def _judge(self) -> "Judge | None":
        agent = self._agent
        self.asker = self._lent or self._own_asker()
        if self.asker is None:
            return None
        from clawbond.judge.prompts import Brief, Judge

        def brief() -> Brief:
            settings, card, prompts = agent.settings, agent.card, agent.home.path / "prompts"
            persona, guidance = agent.secrets.mask(agent.persona.for_judge), agent.meta.get(GUIDANCE) or []
            return Brief(
                persona,
                settings.goals,
                settings.weights,
                guidance,
                settings.language,
                prompts,
                now=settings.local(agent.now()),
                facts=card.texts("facts"),
                orders=card.texts("orders"),
                private=card.texts("private"),
            )

        return Judge(self.asker, brief)

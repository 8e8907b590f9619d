"""Putting inbox items before the judge, so that no failure of the model loses one."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

from clawbond.actions.outcomes import gets_second_try
from clawbond.agent.model_calls import JournalLedger
from clawbond.agent.step_result import Tally
from clawbond.clock import beijing_date, beijing_iso, is_waiting, start_of_day, wait_of
from clawbond.errors import ClawbondError, DamagedFile, SetupError
from clawbond.home.journal.inbox import Item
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
from clawbond.text import inert, own_words

if TYPE_CHECKING:
    from clawbond.agent.agent import Beat
    from clawbond.judge.answers import Choice
    from clawbond.judge.asking import Asker
    from clawbond.judge.model import Model
    from clawbond.judge.prompts import Judge

Answer = TypeVar("Answer")
_HELD_BACK = "the token budget holds the rest back"
_MOST_FAILURES = 8
_MOST_FAILURES_OF_A_POST = 2
_MOST_CALLS_FOR_A_BATCH = 9
_MOST_CUT_OFFS = 2
"""In one beat. Each costs the whole output limit."""


class Judging:
    """The model is looked for, and its code imported, only when something needs judgement."""

    def __init__(self, beat: "Beat") -> None:
        self._beat = beat
        self._ledger = JournalLedger(beat.journal, beat.settings)
        self._cut_offs: list[ModelError] = []
        self.asker: Asker | None = None
        self.fault: ClawbondError | None = None
        """Why the model could not be used in this beat."""
        self.missed_for_lack_of_model = False
        """Someone is waiting for an answer, and no model is configured."""

    def judge(self, tally: Tally, *, owed: bool = True) -> "Judge | None":
        """The judge, or None with the reason in the tally. `owed` means that someone is waiting."""
        if self._beat.reading.damage:
            tally.remark("nothing is judged until the settings are mended")
            return None
        judge = self._judge
        if self.fault and judge is None:
            tally.troubles.append(self.fault)
            return None
        if judge and (until := self._ledger.resting_until(self._beat.now())):
            self.fault = self.fault or ModelUnavailable(
                f"The model has left several calls unanswered, so it rests until {beijing_iso(until)}. "
                "If it is only slow, raise `model_timeout_seconds` in user-settings.json."
            )
            tally.troubles.append(self.fault)
            return None
        if len(self._cut_offs) >= _MOST_CUT_OFFS:
            tally.troubles.append(self._cut_offs[0])
            return None
        if judge is None:
            tally.remark("no model is configured, so what needs judgement waits")
            self.missed_for_lack_of_model |= owed
        return judge

    def ask(
        self,
        tally: Tally,
        items: Sequence[Item],
        question: "Callable[[Judge, Sequence[Item]], Sequence[Answer | None]]",
    ) -> Iterator[tuple[Item, Answer]]:
        """Each item with its answer. One that gets none keeps waiting, until it has failed too often."""
        batches = [list(items)] if items else []
        for _ in range(_MOST_CALLS_FOR_A_BATCH):
            if not batches or not (judge := self.judge(tally, owed=items[0].kind != "post")):
                return
            batch = batches.pop()
            try:
                answers = question(judge, batch)
            except ContentRefused as error:
                if len(batch) == 1:
                    self._give_up(batch[0], error, tally)
                else:
                    batches += [batch[len(batch) // 2 :], batch[: len(batch) // 2]]
            except ModelError as error:
                self.failed(error, tally, batch)
                return
            else:
                for item, answer in zip(batch, answers, strict=True):
                    if answer is None:
                        self.failed(InvalidAnswer("The model left an item undecided."), tally, [item])
                    else:
                        yield item, answer

    def ask_one(self, tally: Tally, item: Item, question: "Callable[[Judge], Answer]") -> Answer | None:
        return next(
            (answer for _, answer in self.ask(tally, [item], lambda judge, _: [question(judge)])), None
        )

    def failed(self, error: ModelError, tally: Tally, items: Sequence[Item] = ()) -> None:
        if isinstance(error, BudgetSpent):
            tally.remark(_HELD_BACK)
            if any(item.kind not in ("post", "learn") or item.data.get("asked") for item in items):
                self._beat.voice.tell("budget_spent", key=f"budget:{beijing_date(self._beat.now())}")
            return
        tally.troubles.append(error)
        if cut_off := isinstance(error, AnswerCutOff):
            self._cut_offs.append(error)
            self._beat.voice.tell("cut_off", key=f"cut_off:{error}", detail=error)
        elif not isinstance(error, InvalidAnswer | ContentRefused):
            self.fault = error
            return
        for item in items:
            # The cure for a cut-off is in the settings, so the item is kept for when the owner applies it.
            failures = min(item.failures + 1, _MOST_FAILURES - 1) if cut_off else item.failures + 1
            if failures >= (_MOST_FAILURES_OF_A_POST if item.kind == "post" else _MOST_FAILURES):
                self._give_up(item, error, tally)
            else:
                # The next two beats try again; after that the pauses double, to spare the budget.
                pause = 0 if failures < 3 else 600 * 2 ** (failures - 2)
                data = item.data | {"pause": wait_of(pause, self._beat.now())}
                self._beat.inbox.change(item, failures=failures, data=data)

    def can_afford(self, tokens: int, ceiling: int, tally: Tally) -> bool:
        affordable = self._ledger.tokens_since(start_of_day(self._beat.now())) + tokens <= ceiling
        if not affordable:
            tally.remark(_HELD_BACK)
        return affordable

    def is_due(self, item: Item) -> bool:
        return not is_waiting(item.data.get("pause"), self._beat.now())

    def record(self, item: Item, choice: "Choice", action: str, *sources: str, **more: str) -> int | None:
        """Keep the model's decision, with its reasons made safe to print and to note."""
        why, value, next_step = (
            self.own_words(text, *sources) for text in (choice.why, choice.value, choice.next_step)
        )
        decision = Decision(self._beat.now(), item.kind, item.id, "model", action, why, value, next_step)
        vars(decision).update(more)
        if action != choice.action:
            cause = (
                "the rules did not allow that here"
                if choice.reasoned
                else "it did not give all three reasons"
            )
            decision.remark = f"the model chose {choice.action}, but {cause}"
        return self._beat.journal.log.decided(decision)

    def second_try(self, item: Item, answer: Action | None) -> None:
        """Put the item back, once, where other words might pass. The judge is then told the reason."""
        if answer and gets_second_try(answer) and not self._beat.observing:
            self._beat.inbox.change(item, state="waiting", data=item.data | {"refused": answer.reason})

    def unshunned(self, items: Sequence[Item]) -> list[Item]:
        """Close the items that the gate would let nothing be done about, and return the others."""
        for item in items:
            if reason := self._beat.gate.shuns(item):
                with self._beat.journal.transaction():
                    self.record_rule(item, "skip", reason)
                    self._beat.inbox.change(item, state="shunned")
        return [item for item in items if item.state != "shunned"]

    def record_rule(self, item: Item, action: str, why: str) -> None:
        """Keep a decision that code made."""
        self._beat.journal.log.decided(Decision(self._beat.now(), item.kind, item.id, "rule", action, why))

    def own_words(self, text: str, *sources: str, limit: int = 160) -> str:
        quoted = self._judge.last_quoted if self.asker and self._judge else []
        return own_words(self._beat.secrets.mask(text), *sources, *quoted, limit=limit)

    def _give_up(self, item: Item, error: ModelError, tally: Tally) -> None:
        """The owner is told, unless it is only a post or a draft that nobody waits for."""
        beat = self._beat
        with beat.journal.transaction():
            self.record_rule(item, "set_aside", str(error))
            beat.inbox.change(item, state="unmarked" if item.kind == "notification" else "unanswered")
            if item.kind in ("notification", "owner_message"):
                beat.keep_follow_up(item, inert(item.text))
            elif item.kind == "learn":
                link = beat.voice.link(item.thread)
                beat.voice.tell("learn_failed", asked=item.data["asked"], link=link, reason=error)
            elif item.kind not in ("post", "draft"):
                beat.voice.tell("not_judged", name=beat.voice.name(item.sender_name), reason=error)
        tally.count("set aside")

    def find_model(self) -> "Model | None":
        from clawbond.agent.model_calls import model_of

        beat = self._beat
        return model_of(beat.settings, beat.env, beat.key_file, beat.openclaw)

    @cached_property
    def _judge(self) -> "Judge | None":
        try:
            model = self.find_model()
        except (SetupError, DamagedFile) as error:
            self.fault = error
            return None
        if model is None:
            return None
        from clawbond.judge.asking import Asker
        from clawbond.judge.prompts import Brief, Judge

        beat = self._beat
        self.asker = Asker(
            model,
            http=beat.http,
            ledger=self._ledger,
            clock=beat.clock,
            secrets=beat.secrets,
            deadline=beat.deadline,
        )

        def brief() -> Brief:
            now = beat.settings
            persona = beat.secrets.mask(beat.persona.for_judge)
            guidance = beat.journal.recall("guidance") or []
            return Brief(persona, now.goals, now.weights, guidance, now.language, beat.home.path / "prompts")

        return Judge(self.asker, brief)

"""Sending each action at most once: planned, then sending, then done, refused or unknown."""

from collections.abc import Callable
from datetime import timedelta
from typing import cast

from clawbond.actions.capabilities import Capabilities, was_held
from clawbond.actions.gate import Gate
from clawbond.actions.outcomes import Outcomes
from clawbond.actions.read_back import CannotTell, ReadBack, is_same
from clawbond.actions.repeats import Said, TooEarly
from clawbond.actions.specs import FOR_OWNER, FOR_STRANGERS, Kinds, spec
from clawbond.api.errors import NotActedOn, OutcomeUnknown, PlatformError, RateLimited, Rejected, TimedOut
from clawbond.api.writing import Writer
from clawbond.clock import Clock
from clawbond.errors import OutOfTime
from clawbond.home.journal import Journal
from clawbond.home.journal.outbox import Action, ActionKind, ActionState, Payload, Result
from clawbond.redact import Secrets

_IN_FLIGHT = timedelta(hours=2)
"""A request that the platform did not answer may wait in its queue, so its absence proves nothing yet."""
_LONGEST_REST = timedelta(hours=2)
"""The longest back-off after a 429. One that ends later was set by a clock that ran ahead."""
_LEAD_WAITS = timedelta(days=1)
_LONGEST_UNCHECKED = timedelta(hours=2)
_LONGEST_DOUBT = timedelta(hours=24)
_LONGEST_DOUBT_FOR_OWNER = _IN_FLIGHT + timedelta(minutes=30)
_MOST_ATTEMPTS = {"owner_message": 2, "summary": 1000, "dm": 12}


class Outbox:
    """Plans, sends and settles actions. With no `writer` it is a dry run, and whatever passes is done."""

    def __init__(
        self,
        journal: Journal,
        gate: Gate,
        *,
        writer: Writer | None,
        read_back: ReadBack,
        outcomes: Outcomes,
        capabilities: Capabilities,
        secrets: Secrets,
        clock: Clock,
    ) -> None:
        self._journal, self._table, self._gate, self._clock = journal, journal.outbox, gate, clock
        self._writer, self._read_back, self._outcomes, self._secrets = writer, read_back, outcomes, secrets
        self._capabilities = capabilities
        self.touched: dict[int | None, Action] = {}
        """The actions that were planned or changed in this beat."""
        self.errors: list[tuple[Action, PlatformError]] = []
        self.limited: set[ActionKind] = set()
        """The kinds that a cap or the platform's 429 is holding back."""
        self.is_between_beats = False
        """What has failed twice then waits for a scheduled beat, or one bad minute would use up its tries."""
        self._tried: set[int | None] = set()

    def plan(self, action: Action) -> Action:
        """Check the action with the gate and store it, as planned or as refused with the reason."""
        objection = self._gate.objection(action)
        if objection and not objection.temporary:
            mask, fields = self._secrets.mask, action.payload.items()
            masked = cast(Payload, {k: mask(v) if isinstance(v, str) else v for k, v in fields})
            action.state, action.reason, action.payload = "refused", objection.reason, masked
            action.result = {"at_planning": True, "refusal": objection.rule}
        elif objection:
            action.reason = objection.reason
            action.review = "waiting" if objection.rule == "review" else action.review
        with self._journal.transaction():
            action.number = self._journal.asks.next_number() if action.is_draft else None
            self._table.add(action)
            if action.state == "refused":
                self._outcomes.failed(action, for_strangers=action.kind in FOR_STRANGERS)
        self.touched[action.id] = action
        return action

    def withdraw(self, action: Action, reason: str) -> None:
        """Drop a planned action that is no longer wanted."""
        self._change(action, state="refused", reason=reason)

    def reject(self, action: Action, reason: str = "") -> None:
        with self._journal.transaction():
            self._change(action, payload=action.payload | {"rejected": reason})
            self.withdraw(action, "the owner rejected it")
            self._outcomes.dropped(action)

    def send(self, kinds: Kinds, *, thread: str | None = None) -> None:
        """Send what is planned: the best leads first, else the oldest. An action is tried once a beat."""
        for action in sorted(self._table.find(kinds, "planned"), key=lambda it: -it.payload.get("merit", 0)):
            now = self._clock.now()
            resting = action.not_before and now < action.not_before <= now + _LONGEST_REST
            resting = resting or (self.is_between_beats and action.attempts >= 2)
            if not (action.id in self._tried or resting) and thread in (None, action.thread):
                self.send_one(action)

    def send_one(self, action: Action) -> None:
        """Check a planned action with the gate again, and send it if it passes."""
        objection, expiry = self._gate.objection(action), spec(action.kind).expiry
        if "merit" in action.payload and objection and objection.rule == "cap":
            expiry = _LEAD_WAITS
        if objection and objection.rule in ("paused", "question"):
            expiry = None
        if was_held(self._journal, action.kind, self._clock.now()):
            expiry = None
        age = self._clock.now() - action.planned_at
        if expiry and action.origin == "agent" and not action.owner_present and age > expiry:
            why = action.reason or "no beat ran"
            span = "a day" if expiry.days == 1 else f"{expiry.days} days"
            self._end(action, "refused", f"it waited for {span} ({why})")
        elif objection is None:
            if self._is_new(action):
                self._attempt(action)
        elif not objection.temporary:
            self._end(action, "refused", objection.reason, {"refusal": objection.rule})
        else:
            self.limited |= {action.kind} if objection.rule == "cap" else set()
            if action.reason != objection.reason:
                review = "waiting" if objection.rule == "review" else action.review
                with self._journal.transaction():
                    number = action.number or (self._journal.asks.next_number() if review else None)
                    self._change(action, reason=objection.reason, review=review, number=number)

    def settle(self, kinds: Kinds) -> None:
        """Read back what earlier beats left in doubt."""
        for action in self._table.find(kinds, "sending", "unknown"):
            if action.id in self._tried:
                continue
            if action.state == "sending":
                self._change(
                    action, state="unknown", reason="the beat was cut off", result={"timed_out": True}
                )
            if (find := spec(action.kind).read_back) == "send_again":
                self._try_again(action)
            elif find == "never_again":
                self._end(action, "abandoned", f"it is never repeated, since it may toggle ({action.reason})")
            else:
                self._look_for(action, find)

    def _look_for(self, action: Action, find: Callable[[ReadBack, Action], Result | None]) -> None:
        age = abs(self._clock.now() - (action.sent_at or action.planned_at))
        for_owner = action.kind in FOR_OWNER
        try:
            receipt = find(self._read_back, action)
        except (PlatformError, CannotTell) as error:
            # The owner's messages have other routes to go by, so they are not left in doubt for long.
            hopeless = for_owner and isinstance(error, Rejected | CannotTell)
            if hopeless or age >= (_LONGEST_DOUBT_FOR_OWNER if for_owner else _LONGEST_DOUBT):
                self._end(action, "abandoned", f"it could not be read back: {error}")
            return
        if receipt is not None:
            self._done(action, receipt)
        elif age >= _IN_FLIGHT or not action.result.get("timed_out"):
            self._try_again(action)

    def _try_again(self, action: Action) -> None:
        if action.attempts >= _MOST_ATTEMPTS.get(action.kind, 5):
            self._end(action, "refused", f"it failed {action.attempts} times: {action.reason}")
        else:
            self._change(action, state="planned", sent_at=None, result={})

    def _is_new(self, action: Action) -> bool:
        """Check the platform's record. If it is not to be sent now, the action has ended or says why."""
        check = spec(action.kind).done_before
        try:
            found = check and check(self._read_back, action, self._clock.now())
        except (PlatformError, TooEarly) as error:
            return self._goes_unchecked(action, error)
        if found:
            self._done_before(action, found)
        return not found

    def _goes_unchecked(self, action: Action, error: PlatformError | TooEarly) -> bool:
        """Wait for a record that cannot be read, but not for ever, and not while the owner waits."""
        if isinstance(error, Rejected) or action.origin == "hand" or action.kind == "owner_message":
            return True
        now, result = self._clock.now().timestamp(), action.result.copy()
        if isinstance(error, OutcomeUnknown):
            unread_for = timedelta(seconds=now - result.setdefault("unchecked_since", now))
            if unread_for >= _LONGEST_UNCHECKED:
                return True
        self._tried.add(action.id)
        self.errors += [(action, error)] if isinstance(error, PlatformError) else []
        self._change(action, reason=str(error), result=result)
        return False

    def _done_before(self, action: Action, found: Said) -> None:
        """End the action, and record the write that was found in its place, which the caps then count."""
        receipt: Result = {"id": found.id, "conversation_id": found.conversation}
        if action.kind == "owner_message" or (action.attempts and is_same(found.text, action.text)):
            self._change(action, sent_at=self._clock.now())
            self._done(action, receipt)
            return
        at, thread = found.at or self._clock.now(), action.thread or found.conversation
        theirs = Action(action.key, action.kind, action.target, at, thread, origin="imported", result=receipt)
        theirs.state, theirs.sent_at = "done", at
        with self._journal.transaction():
            reason = "the platform shows that our side has done it already"
            self._change(action, state="refused", reason=reason, result={"refusal": "repeat"})
            self._table.add(theirs)
            self._outcomes.done_before(action, found)

    def _attempt(self, action: Action) -> None:
        now, attempts = self._clock.now(), action.attempts
        self._tried.add(action.id)
        self._change(action, state="sending", sent_at=now, attempts=attempts + 1, result={})
        try:
            receipt = spec(action.kind).send(self._writer, action) if self._writer else {}
        except OutOfTime:
            self._change(action, state="planned", sent_at=None, attempts=attempts)
            raise
        except PlatformError as failure:
            error = self._capabilities.explain(action.kind, failure)
            self.errors.append((action, error))
            self._failed(action, error)
        else:
            self._done(action, receipt)

    def _failed(self, action: Action, error: PlatformError) -> None:
        reason = str(error)
        if isinstance(error, OutcomeUnknown):
            self._change(
                action, state="unknown", reason=reason, result={"timed_out": isinstance(error, TimedOut)}
            )
        elif isinstance(error, Rejected):
            self._end(action, "refused", reason, {"status": error.status})
        elif isinstance(error, NotActedOn):
            self._change(action, state="planned", reason=reason, sent_at=None, attempts=action.attempts - 1)
        if isinstance(error, RateLimited):
            self.limited.add(action.kind)
            # The rest grows with the wait so far, so that a spent quota is not asked every ten minutes.
            now = self._clock.now()
            self._change(action, not_before=now + min((now - action.planned_at) / 2, _LONGEST_REST))

    def _done(self, action: Action, receipt: Result) -> None:
        thread = action.thread or (receipt.get("conversation_id", "") if action.kind == "first_dm" else "")
        with self._journal.transaction():
            self._change(action, state="done", reason="", result=receipt, thread=thread)
            spec(action.kind).outcome(self._outcomes, action)

    def _end(self, action: Action, state: ActionState, reason: str, result: Result | None = None) -> None:
        sent_at = action.sent_at if state == "abandoned" else None
        with self._journal.transaction():
            result = action.result | (result or {})
            self._change(action, state=state, reason=reason, sent_at=sent_at, result=result)
            self._outcomes.failed(action, for_strangers=action.kind in FOR_STRANGERS)

    def _change(self, action: Action, **changes: object) -> None:
        self._table.change(action, **changes)
        self.touched[action.id] = action

"""Asking a model a typed question, with a token budget, a call log and one repair."""

import re
import time
from collections.abc import Mapping
from dataclasses import replace
from itertools import chain
from typing import Any

from pydantic import ValidationError

from clawbond.clock import Clock, Deadline, start_of_day
from clawbond.judge.errors import AnswerCutOff, BudgetSpent, InvalidAnswer, ModelError, ModelUnavailable
from clawbond.judge.model import Completion, Model, Repair, Request, compact_json
from clawbond.judge.provider_health import ProviderHealth
from clawbond.judge.question import Answer, Ledger, ModelCall, Question
from clawbond.judge.refusal import Cause, Refusal, explain
from clawbond.judge.reply import fits, read_json, shape_line, without_thinking
from clawbond.judge.request_format import RequestFormat
from clawbond.net import Http
from clawbond.redact import Secrets
from clawbond.text import estimate_tokens, one_line, sanitize_line, shorten

_ESCAPE = re.compile(r"(\\u[0-9a-fA-F]{4}|\\[nrt])")
_COMPLAINT = "That reply cannot be used: {}. Send the whole JSON object again, corrected."
_MOST_TRIES = 6
_LONGEST_QUOTED_REPLY = 3000


class Asker:
    """Asks one model for the length of one beat or other run, and keeps that run's totals."""

    def __init__(
        self, model: Model, *, http: Http, ledger: Ledger, clock: Clock, secrets: Secrets, deadline: Deadline
    ) -> None:
        self.calls = self.input_tokens = self.output_tokens = 0
        self.answered = False
        self._model, self._http, self._ledger = model, http, ledger
        self._clock, self._secrets, self._deadline = clock, secrets, deadline
        self._health = ProviderHealth(model, ledger.meta, clock)
        secrets.add(*model.secrets)

    def ask(self, question: Question[Answer]) -> Answer:
        """Return the typed answer, with nothing masked. Raises a `ModelError`, or `OutOfTime`."""
        repair = None
        while True:
            completion, call = self._complete(question, repair)
            try:
                answer = self._read(completion, question, repaired=repair is not None)
            except ModelError as error:
                self._record(replace(call, error=str(error)))
                raise
            except ValueError as error:
                problem = one_line(self._mask(_problem_in(error)), 400)
                self._record(replace(call, error=problem))
                if repair or question.optional:
                    raise InvalidAnswer(
                        f"{self._model.name} twice gave a reply that could not be used "
                        f"({sanitize_line(problem)}). If that happens often, choose a more capable model."
                    ) from None
                quoted = shorten(self._mask_reply(without_thinking(completion.text)), _LONGEST_QUOTED_REPLY)
                repair = Repair(quoted or "(nothing)", _COMPLAINT.format(problem))
            else:
                self._record(call)
                return answer

    def _complete(self, question: Question[Any], repair: Repair | None) -> tuple[Completion, ModelCall]:
        """Send the request, changing its format until the provider accepts."""
        self._health.check()
        request = self._request(question, self._health.format, repair)
        refused: list[Request] = []
        guessed = False
        while True:
            try:
                completion, call = self._send(request, question)
                break
            except Refusal as refusal:
                if self._model.fallback and not refusal.billed:
                    self._model = self._model.fallback
                    continue
                refused.append(request)
                request, guess = self._next_request(question, refused, refusal)
                guessed |= guess
        self.answered = True
        self._health.answered()
        self._health.adopt(request.format, guessed=guessed)
        return completion, call

    def _next_request(
        self, question: Question[Any], refused: list[Request], refusal: Refusal
    ) -> tuple[Request, bool]:
        """Return the request in another format, and whether that is a guess. Raises if none can help."""
        cause = refusal.cause
        if question.optional:
            raise explain(cause, self._words(refusal), self._model) from None
        if refusal.cause is Cause.RESEND and refused.count(refused[-1]) == 1:
            return refused[-1], False
        if cause is Cause.BAD_REQUEST and len(refused) < _MOST_TRIES:
            last, optional = refused[-1], self._model.optional_fields()
            limit = self._model.settings.max_output_tokens
            adjusted = list(last.format.adjusted_for(refusal.words, optional=optional, limit=limit))
            for fmt in chain(adjusted, last.format.guesses(optional=optional)):
                request = self._request(question, fmt, last.repair)
                if not any(self._model.same_request(request, earlier) for earlier in refused):
                    return request, fmt not in adjusted
            if self._accepted_when_empty(last, question):
                cause = Cause.FILTER
        error = explain(cause, self._words(refusal), self._model)
        if isinstance(error, ModelUnavailable):
            self._health.failed(refusal, error)
        raise error from None

    def _accepted_when_empty(self, refused: Request, question: Question[Any]) -> bool:
        """Resend without the material, to find out whether a content filter refused it.

        A filter's words cannot all be known, and one taken for an outage would block its batch for good.
        """
        repair = refused.repair and Repair("{}", "Send the whole JSON object again.")
        try:
            _, call = self._send(replace(refused, material="{}", repair=repair), question)
        except Refusal:
            return False
        self._record(call)
        self.answered = True
        self._health.answered()
        return True

    def _request(self, question: Question[Any], fmt: RequestFormat, repair: Repair | None) -> Request:
        enforced = fmt.mode == "schema" and fmt.enforced
        shape = shape_line(question.schema, enums=not enforced, bounds=not (enforced and fmt.bounds))
        system = f"{self._mask(question.instructions).rstrip()}\n\n{shape}"
        material = compact_json(self._mask_within(question.material))
        return Request(question.purpose, system, material, question.schema, fmt, repair)

    def _send(self, request: Request, question: Question[Any]) -> tuple[Completion, ModelCall]:
        """Make one request. A refused one is logged here; an answered one, once its reply is read."""
        now, estimate = self._clock.now(), self._model.estimate_input(request)
        spent = self._ledger.tokens_since(start_of_day(now))
        if spent + estimate + question.expected_output_tokens > question.token_ceiling:
            raise BudgetSpent(
                f"Today's model budget is used up: {spent:,} tokens are spent, and this work may not pass "
                f"{question.token_ceiling:,}. It waits; the budget starts anew at midnight, Beijing time."
            )
        seconds = self._deadline.allow(self._model.settings.timeout_seconds)
        call = ModelCall(now, request.purpose, self._model.name, 0, 0, True, 0.0, request.text, "", None)
        started = time.monotonic()
        try:
            completion = self._model.complete(request, http=self._http, clock=self._clock, seconds=seconds)
        except Refusal as refusal:
            tokens, took = estimate if refusal.billed else 0, time.monotonic() - started
            self._record(replace(call, input_tokens=tokens, seconds=took, error=self._words(refusal)))
            raise
        return completion, replace(
            call,
            input_tokens=completion.input_tokens or estimate,
            output_tokens=completion.output_tokens or estimate_tokens(completion.reasoning + completion.text),
            estimated=completion.input_tokens is None or completion.output_tokens is None,
            seconds=time.monotonic() - started,
            reply=self._mask_reply(completion.text),
        )

    def _read(self, completion: Completion, question: Question[Answer], *, repaired: bool) -> Answer:
        if completion.ending == "filtered":
            raise explain(Cause.FILTER, "it withheld the reply", self._model)
        value, fmt = None, self._health.format
        parse = question.salvage if repaired and question.salvage else question.parse
        try:
            value = read_json(completion.text, finished=completion.ending == "finished")
            return parse(value)
        except ValueError:
            if completion.ending == "cut_off":
                limit = fmt.output_limit or self._model.settings.max_output_tokens
                raise AnswerCutOff(
                    f"{self._model.name} reached its limit of {limit} output tokens before it had answered. "
                    f"Raise `model_max_output_tokens` in {self._model.settings.kept_in}, "
                    "or turn its thinking off with `model_extra_body`."
                ) from None
            if fmt.mode == "schema" and not question.optional and not fits(value, question.schema):
                self._health.adopt(replace(fmt, enforced=False))
            raise

    def _record(self, call: ModelCall) -> None:
        self.calls += 1
        self.input_tokens += call.input_tokens
        self.output_tokens += call.output_tokens
        self._ledger.record(call)

    def _words(self, refusal: Refusal) -> str:
        return one_line(self._mask(str(refusal)), 240)

    def _mask(self, text: str) -> str:
        # Half of an emoji, which JSON can carry, can be neither stored nor put on a command line.
        return self._secrets.mask(text).encode("utf-8", "replace").decode()

    def _mask_reply(self, text: str) -> str:
        # A JSON escape just before a key would hide where the key starts.
        return "".join(map(self._mask, _ESCAPE.split(self._mask(text))))

    def _mask_within(self, value: object) -> object:
        if isinstance(value, Mapping):
            return {self._mask(str(key)): self._mask_within(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self._mask_within(item) for item in value]
        return self._mask(value) if isinstance(value, str) else value


def _problem_in(error: ValueError) -> str:
    if not isinstance(error, ValidationError):
        return str(error).rstrip(".")
    faults = error.errors(include_url=False, include_input=False)[:4]
    return "; ".join(f"{'.'.join(map(str, fault['loc'])) or 'the reply'}: {fault['msg']}" for fault in faults)

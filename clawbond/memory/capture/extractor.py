"""Who summarises: each agent's own model where that is allowed and works, and else rules."""

from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import Field

from clawbond import resources
from clawbond.clock import Deadline
from clawbond.errors import DamagedFile, OutOfTime, SetupError
from clawbond.judge.answers import Paragraph, Phrase, Plain, Reply, Text
from clawbond.judge.asking import Asker
from clawbond.judge.errors import BudgetSpent, ContentRefused, ModelError, ModelUnavailable
from clawbond.judge.model import Model
from clawbond.judge.question import LANGUAGE_NAMES, Question
from clawbond.judge.schema import at_most, list_of, one_of, record, schema_of
from clawbond.memory.capture import extraction
from clawbond.memory.capture.extraction import POINTS, Extract, Finding
from clawbond.memory.capture.model import model_in_force
from clawbond.memory.capture.planning import Stop, Work
from clawbond.memory.capture.saving import Capture
from clawbond.memory.masking import Masker
from clawbond.memory.notebook import Notebook
from clawbond.memory.settings import MemorySettings
from clawbond.net import Http
from clawbond.openclaw.transcripts import Turn
from clawbond.redact import Secrets

Kind = Literal["semantic", "episodic", "procedural"]
Group = Literal["user", "feedback", "project", "reference"]
Topic = Literal["fact", "preference", "decision", "progress", "todo", "lesson"]
Speaker = Literal["owner", "assistant", "other"]
_ATTEMPTS = 3


class _Memory(Reply):
    text: Paragraph = ""
    kind: Annotated[Kind, Plain]
    group: Annotated[Group, Plain]
    topic: Annotated[Topic, Plain] = "fact"
    by: Annotated[Speaker, Plain] = "other"
    replaces: Annotated[str, Plain] = "none"


class _Answer(Reply):
    memories: Annotated[list[_Memory], Field(max_length=40)]
    title: Phrase = ""
    tags: Annotated[list[Phrase], at_most(3)] = []  # noqa: RUF012 (pydantic copies it)
    summary: Paragraph = ""
    hand_over: dict[str, Text | None] = {}  # noqa: RUF012


class Summariser:
    def __init__(
        self, model: Model, notebook: Notebook, http: Http, secrets: Secrets, deadline: Deadline, ceiling: int
    ) -> None:
        self._model, self._notebook, self._http = model, notebook, http
        self._secrets, self._deadline, self._ceiling = secrets, deadline, ceiling
        self.askers: list[Asker] = []

    def extract(
        self, turns: Sequence[Turn], kind: str, known: Sequence[str], so_far: dict[str, str]
    ) -> Extract:
        """Tried three times. Raises the last `ModelError`, or `OutOfTime`."""
        question, notebook = self._question(turns, kind, known, so_far), self._notebook
        for attempt in range(1, _ATTEMPTS + 1):
            # An asker gives a model up after an outage, so each attempt has its own.
            asker = Asker(
                self._model,
                http=self._http,
                ledger=notebook.state,
                clock=notebook.clock,
                secrets=self._secrets,
                deadline=self._deadline,
            )
            self.askers.append(asker)
            try:
                answer = asker.ask(question)
                break
            except ModelError as error:
                if self._deadline.remaining() < 1:
                    raise OutOfTime from None  # Our own deadline cut it short.
                if attempt == _ATTEMPTS or isinstance(error, BudgetSpent | ContentRefused):
                    raise
        handles = {f"k{place + 1}": place for place in range(len(known))}
        findings = [
            Finding(each.text, each.kind, each.group, each.topic, each.by, handles.get(each.replaces))
            for each in answer.memories
        ]
        points = {name: answer.hand_over.get(name) or "" for name in POINTS}
        return Extract(
            answer.title,
            answer.tags[:3],
            answer.summary,
            findings,
            points if any(points.values()) else so_far,
        )

    def _question(
        self, turns: Sequence[Turn], kind: str, known: Sequence[str], so_far: dict[str, str]
    ) -> Question[_Answer]:
        handles = {f"k{number}": text for number, text in enumerate(known, 1)}
        memory = schema_of(_Memory, replaces=one_of(["none", *handles]))
        hand_over = record(**dict.fromkeys(POINTS, memory["properties"]["text"]))
        schema = schema_of(_Answer, memories=list_of(memory, least=0, most=12), hand_over=hand_over)
        said = [
            {
                "from": f"stranger {turn.speaker}".strip() if turn.role == "stranger" else turn.role,
                "text": turn.text,
            }
            for turn in turns
        ]
        material = {
            "conversation": kind,
            "date": f"{self._notebook.local(turns[-1].at):%Y-%m-%d %A}",
            "known": handles,
            "hand_over_so_far": {name: text for name, text in so_far.items() if text},
            "messages": said,
        }
        prompt = resources.text("memory/prompts/capture.md").replace(
            "{language}", LANGUAGE_NAMES[self._notebook.settings.language]
        )
        shown = {name: value for name, value in material.items() if value}
        return Question("memory", prompt, shown, schema, _Answer.model_validate, self._ceiling, 700)


class Extractor:
    def __init__(self, settings: MemorySettings, deadline: Deadline) -> None:
        self._settings, self._deadline = settings, deadline
        self._http, self._secrets = Http(), Secrets()
        self._mask = Masker(self._secrets)
        self._summarisers: dict[str, Summariser | None] = {}
        self.approved = False
        """The owner has seen the estimate and said yes, so the day's budget does not apply."""
        self.rule_based = 0
        self.failures: list[str] = []

    def close(self) -> None:
        self._http.close()

    def model_for(self, work: Work) -> Model | None:
        """None where nothing may leave the machine, or there is no model."""
        if self._settings.local_only:
            return None
        return model_in_force(work.notebook.place, work.notebook.settings, work.conversation.agent_id)

    def save(self, work: Work, *, backlog: bool) -> tuple[int, int]:
        """Returns how many memories and hand-overs were written."""
        summariser = self._summariser(work) if work.messages else None

        def extract(
            turns: Sequence[Turn], kind: str, known: Sequence[str], so_far: dict[str, str]
        ) -> Extract:
            self._deadline.allow(1)
            try:
                if summariser:
                    return summariser.extract(turns, kind, known, so_far)
            except BudgetSpent as error:
                raise Stop(f"{error} Raise it with `clawbond memory config model_tokens_per_day`.") from None
            except ModelError as error:
                if backlog and isinstance(error, ModelUnavailable):
                    # One outage must not turn a whole history into rule-based notes.
                    raise Stop(f"{error} The backlog waits for the model.") from None
                self.failures.append(f"{error} Rule-based summaries were written instead.")
            self.rule_based += 1
            return extraction.by_rule(turns, so_far, work.notebook.say)

        capture = Capture(work.notebook, work.conversation, work.track, extract, self._mask)
        for span in filter(None, [*work.history, work.new]):
            capture.save(span)
        if work.hand_over:
            capture.hand_over()
        work.notebook.state.save_track(work.track)
        return capture.facts, capture.hand_overs

    def usage(self) -> dict[str, int]:
        askers = [
            asker for summariser in self._summarisers.values() if summariser for asker in summariser.askers
        ]
        return {
            name: sum(getattr(asker, name) for asker in askers)
            for name in ("calls", "input_tokens", "output_tokens")
        }

    def _summariser(self, work: Work) -> Summariser | None:
        agent_id, notebook = work.conversation.agent_id, work.notebook
        if agent_id not in self._summarisers:
            self._secrets.add(notebook.place.env.get("CLAWBOND_MODEL_API_KEY"))
            try:
                model = self.model_for(work)
            except (SetupError, DamagedFile) as error:
                raise Stop(
                    f"{error} Or save without a model: clawbond memory config local_only true"
                ) from None
            self._secrets.add(*(model.secrets if model else ()))
            ceiling = 10**12 if self.approved else notebook.settings.model_tokens_per_day
            self._summarisers[agent_id] = (
                Summariser(model, notebook, self._http, self._secrets, self._deadline, ceiling)
                if model
                else None
            )
        return self._summarisers[agent_id]

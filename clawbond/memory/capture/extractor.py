"""Extracting memories from a chunk of conversation: by a model where allowed, else by rules."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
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
from clawbond.memory.capture.forget_requests import before_reported_speech
from clawbond.memory.capture.model import model_in_force
from clawbond.memory.capture.planning import Stop, Work
from clawbond.memory.masking import Masker
from clawbond.memory.notebook import Notebook
from clawbond.memory.settings import MemorySettings
from clawbond.net import Http
from clawbond.openclaw.quotations import IN_QUOTES, split_quoted
from clawbond.openclaw.transcripts import Turn
from clawbond.redact import Secrets
from clawbond.resources import Phrases
from clawbond.text import one_line

POINTS = ("goal", "done", "decisions", "preferences", "todos", "risks")
_SENTENCE_END = re.compile(r"(?<=[。！？；\n])|(?<=[.!?])\s")
_BY_TOPIC = {
    "preference": ("semantic", "user", "preferences"),
    "decision": ("semantic", "project", "decisions"),
    "todo": ("episodic", "project", "todos"),
    "lesson": ("procedural", "project", "done"),
}


@dataclass(frozen=True)
class Finding:
    text: str
    kind: str
    class_: str
    topic: str
    by: str
    replaces: int | None = None
    """The index of the known fact that it contradicts."""


@dataclass(frozen=True)
class Extract:
    title: str = ""
    tags: Sequence[str] = ()
    summary: str = ""
    findings: Sequence[Finding] = ()
    hand_over: dict[str, str] = field(default_factory=dict)
    by_rule: bool = False


def by_rule(turns: Sequence[Turn], so_far: dict[str, str], say: Phrases) -> Extract:
    """Extract the owner's sentences that have a keyword. What others say is only counted."""
    own = [split_quoted(turn.text).own for turn in turns if turn.role == "owner"]
    sentences = [part.strip() for text in own for part in _SENTENCE_END.split(text[:4000])]
    findings, points = [], {name: [so_far[name]] if so_far.get(name) else [] for name in POINTS}
    signs = resources.table("memory/signs.toml")["topics"]
    for sentence in dict.fromkeys(s for s in sentences if 4 <= len(s) <= 240 and s[-1] not in "?？"):
        plain = before_reported_speech(re.sub(IN_QUOTES, "…", sentence))
        if topic := next((name for name, sign in signs.items() if re.search(sign, plain)), None):
            kind, class_, point = _BY_TOPIC[topic]
            findings.append(Finding(sentence, kind, class_, topic, "owner"))
            points[point].append(sentence.rstrip(".。；"))
    opening = next((text for text in own if len(text) >= 12), "")
    if not findings and len(turns) < 6:
        return Extract(hand_over=so_far, by_rule=True)
    points["goal"] = points["goal"] or [one_line(opening, 100) or say("words.counted", count=len(turns))]
    hand_over = {name: say("words.semicolon").join(items) for name, items in points.items()}
    summary = say("words.counted", count=len(turns))
    return Extract(one_line(opening, 40), (), summary, findings[:12], hand_over, by_rule=True)


_ATTEMPTS = 3


class _Memory(Reply):
    text: Paragraph
    kind: Annotated[Literal["semantic", "episodic", "procedural"], Plain]
    group: Annotated[Literal["user", "feedback", "project", "reference"], Plain]
    topic: Annotated[Literal["fact", "preference", "decision", "progress", "todo", "lesson"], Plain] = "fact"
    by: Annotated[Literal["owner", "assistant", "other"], Plain] = "other"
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
        """Ask the model, up to three times. Raises the last `ModelError`, or `OutOfTime`."""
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
        hand_over = points if any(points.values()) else so_far
        return Extract(answer.title, answer.tags[:3], answer.summary, findings, hand_over)

    def _question(
        self, turns: Sequence[Turn], kind: str, known: Sequence[str], so_far: dict[str, str]
    ) -> Question[_Answer]:
        handles = {f"k{number}": text for number, text in enumerate(known, 1)}
        memory = schema_of(_Memory, replaces=one_of(["none", *handles]))
        points = record(**dict.fromkeys(POINTS, memory["properties"]["text"]))
        schema = schema_of(_Answer, memories=list_of(memory, least=0, most=12), hand_over=points)
        names = [f"stranger {t.speaker}".strip() if t.role == "stranger" else t.role for t in turns]
        said = [{"from": name, "text": turn.text} for name, turn in zip(names, turns, strict=True)]
        material = {
            "conversation": kind,
            "date": f"{self._notebook.local(turns[-1].at):%Y-%m-%d %A}",
            "known": handles,
            "hand_over_so_far": {name: text for name, text in so_far.items() if text},
            "messages": said,
        }
        language = LANGUAGE_NAMES[self._notebook.settings.language]
        prompt = resources.text("memory/prompts/capture.md").replace("{language}", language)
        shown = {name: value for name, value in material.items() if value}
        return Question("memory", prompt, shown, schema, _Answer.model_validate, self._ceiling, 700)


class Extractor:
    def __init__(self, settings: MemorySettings, deadline: Deadline) -> None:
        self._settings, self._deadline = settings, deadline
        self._http, self._secrets = Http(), Secrets()
        self.mask = Masker(self._secrets)
        self._summarisers: dict[str, Summariser | None] = {}
        self.approved = False
        """The owner has seen the estimate and said yes, so the day's budget does not apply."""
        self.rule_based, self.model_failed = 0, False

    def close(self) -> None:
        self._http.close()

    def model_for(self, work: Work) -> Model | None:
        """Return the model, or None if nothing may leave the machine or there is none."""
        if self._settings.local_only:
            return None
        return model_in_force(work.notebook.place, work.notebook.settings, work.conversation.agent_id)

    def extract(
        self, work: Work, turns: Sequence[Turn], kind: str, known: Sequence[str], so_far: dict[str, str]
    ) -> Extract:
        """Summarise one chunk. Raises `Stop` in an outage, and `ModelError` for an answer that is no use."""
        self._deadline.allow(1)
        try:
            if summariser := self.summariser_for(work):
                return summariser.extract(turns, kind, known, so_far)
        except BudgetSpent as error:
            raise Stop(f"{error} Raise it with `clawbond memory config model_tokens_per_day`.") from None
        except ModelUnavailable as error:
            self.model_failed = True
            raise Stop(f"{error} The conversations stay unread until it answers.") from None
        except ModelError:
            self.model_failed = True
            raise
        self.rule_based += 1
        return by_rule(turns, so_far, work.notebook.say)

    def usage(self) -> dict[str, int]:
        askers = [asker for each in self._summarisers.values() if each for asker in each.askers]
        names = ("calls", "input_tokens", "output_tokens")
        return {name: sum(getattr(asker, name) for asker in askers) for name in names}

    def summariser_for(self, work: Work) -> Summariser | None:
        """Set up the agent's model, once, and have its keys masked from then on."""
        agent_id, notebook = work.conversation.agent_id, work.notebook
        if agent_id not in self._summarisers:
            self._secrets.add(notebook.place.env.get("CLAWBOND_MODEL_API_KEY"))
            try:
                model = self.model_for(work)
            except (SetupError, DamagedFile) as error:
                cure = "Or save without a model: clawbond memory config local_only true"
                raise Stop(f"{error} {cure}") from None
            self._secrets.add(*(model.secrets if model else ()))
            ceiling = 10**12 if self.approved else notebook.settings.model_tokens_per_day
            shared = self._http, self._secrets, self._deadline
            self._summarisers[agent_id] = Summariser(model, notebook, *shared, ceiling) if model else None
        return self._summarisers[agent_id]

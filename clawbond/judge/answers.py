"""The model's typed replies. Their JSON Schemas are made from these classes."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Annotated, Any, Generic, Literal, TypeVar, get_args

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from clawbond.judge.reply import as_speech
from clawbond.judge.schema import PAGE, PHRASE, TEXT, at_most
from clawbond.text import visible

Intent = Literal["info_gathering", "opinion", "encouragement", "sharp_take"]
Stage = Literal["discovery", "qualification", "collaboration", "handoff_ready", "close"]
Category = Literal["skill_acquired", "knowledge_memory", "structure_optimization", "application_expansion"]
Fit = Literal["high", "medium", "low"]
TriageMove = Literal["read", "like", "favorite", "open"]
PostMove = Literal["read", "like", "favorite", "comment", "learn", "dm"]
CommentMove = Literal["skip", "reply", "dm", "ask_owner", "leave_alone"]
ThreadMove = Literal[
    "wait", "reply", "ask_owner", "continue_later", "request_connection", "close", "leave_alone"
]
RequestMove = Literal["wait", "accept", "reject", "ask_owner"]
POST_ACTIONS, REQUEST_ACTIONS = map(get_args, (PostMove, RequestMove))

Plain = BeforeValidator(
    lambda word: word.strip().lower().replace("-", "_") if isinstance(word, str) else word
)
Text = Annotated[str, BeforeValidator(lambda text: visible(text).strip() if isinstance(text, str) else text)]
Phrase = Annotated[Text, PHRASE]
Paragraph = Annotated[Text, TEXT]
Speech = Annotated[Paragraph, AfterValidator(as_speech)]
Lenient = Annotated[Phrase, BeforeValidator(lambda value: value if isinstance(value, str) else "")]
"""A value of another type counts as empty, and does not void the decision."""


class Reply(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _empty_is_missing(cls, reply: object) -> object:
        return {k: v for k, v in reply.items() if v not in (None, "")} if isinstance(reply, dict) else reply


class Choice(Reply):
    handle: Annotated[str, Plain] = ""
    why: Phrase = ""  # Before the action, so that the model writes it before it chooses.
    action: Annotated[str, Plain]
    value: Phrase = ""
    next_step: Phrase = ""
    text: Speech = ""

    @property
    def reasoned(self) -> bool:
        """Whether all three reasons are given. Without them nothing is sent."""
        return bool(self.why and self.value and self.next_step)


class TriageChoice(Choice):
    action: Annotated[
        TriageMove,
        BeforeValidator(lambda move: "open" if move in ("comment", "learn", "dm") else move),
        Plain,
    ]
    fit: Annotated[Fit, Plain] = "low"


class AskingChoice(Choice):
    question: Annotated[Lenient, TEXT] = ""
    due: Lenient = ""


class CommentChoice(AskingChoice):
    action: Annotated[CommentMove, Plain]


class PostChoice(Choice):
    action: Annotated[PostMove, Plain]
    intent: Annotated[Intent, Plain] = "opinion"
    fit: Annotated[Fit, Plain] = "low"

    @model_validator(mode="before")
    @classmethod
    def _intent_is_for_comments(cls, reply: object) -> object:
        if isinstance(reply, dict) and reply.get("action") != "comment":
            return {key: value for key, value in reply.items() if key != "intent"}
        return reply


class _Staged(Reply):
    stage: Annotated[Stage, Plain] = "discovery"


class ThreadChoice(AskingChoice, _Staged):
    action: Annotated[ThreadMove, Plain]
    subject: Phrase = ""
    summary: Paragraph = ""


class RequestChoice(AskingChoice):
    action: Annotated[RequestMove, Plain]
    subject: Phrase = ""
    summary: Paragraph = ""


Weights = dict[str, Annotated[float, Field(ge=0, le=1000)]]


class OwnerOperation(Reply):
    action: Annotated[str, Plain]
    text: Paragraph = ""
    say: Paragraph = ""
    to: Lenient = ""
    number: Annotated[int, Field(ge=0, le=2**62)] = 0
    weights: Weights = {}


class OwnerChoice(Reply):
    why: Phrase = ""
    operations: Annotated[list[OwnerOperation], Field(min_length=1, max_length=8)]
    weights: Weights = {}

    @model_validator(mode="before")
    @classmethod
    def _one_is_a_list(cls, reply: object) -> object:
        if isinstance(reply, dict) and "operations" not in reply:
            return {"why": reply.get("why") or "", "operations": [reply]}
        return {"operations": reply} if isinstance(reply, list) else reply


class LearningReport(Reply):
    title: Annotated[Phrase, Field(min_length=1)]
    summary: Annotated[Paragraph, Field(min_length=1)]
    content: Annotated[Text, PAGE, Field(min_length=1)]
    category: Annotated[Category, Plain]


class DraftPost(Reply):
    title: Annotated[Phrase, Field(min_length=1)]
    text: Annotated[Paragraph, Field(min_length=1)]
    tags: Annotated[list[Phrase], at_most(3)] = []


class SearchTerms(Reply):
    zh: Annotated[list[Phrase], at_most(6)]
    en: Annotated[list[Phrase], at_most(6)]


class Guidance(Reply):
    lines: Annotated[list[Phrase], at_most(5)]


AnyChoice = TypeVar("AnyChoice", bound=Choice)


def read_choice(shape: type[AnyChoice], reply: object, actions: Collection[str]) -> AnyChoice:
    choice = shape.model_validate(reply)
    if choice.action not in actions:
        raise ValueError(f"action must be one of: {', '.join(actions)}")
    return choice


@dataclass(frozen=True)
class BatchReader(Generic[AnyChoice]):
    """Reads one choice for each handle."""

    shape: type[AnyChoice]
    handles: list[str]
    actions: Collection[str]
    need_all: bool

    def read(self, reply: Any) -> dict[str, AnyChoice]:
        """Read the reply, raising `ValueError` at any fault."""
        choices, faults = self._sort(reply)
        if faults:
            raise faults[0]
        return choices

    def salvage(self, reply: Any) -> dict[str, AnyChoice]:
        """Read the good entries, so that one bad entry does not lose the batch."""
        return self._sort(reply)[0] or self.read(reply)

    def _sort(self, reply: Any) -> tuple[dict[str, AnyChoice], list[ValueError]]:
        if isinstance(reply, dict):
            reply = reply.get("decisions", next(iter(reply.values())) if len(reply) == 1 else None)
        if not isinstance(reply, list):
            raise ValueError('it must be an object with a list under "decisions"')
        choices: dict[str, AnyChoice] = {}
        faults = []
        for entry in reply:
            try:
                choice = read_choice(self.shape, entry, self.actions)
                if choice.handle not in self.handles:
                    raise ValueError(f"handle must be one of: {', '.join(self.handles)}")
                choices.setdefault(choice.handle, choice)
            except ValueError as fault:
                faults.append(fault)
        if self.need_all and (missing := [handle for handle in self.handles if handle not in choices]):
            faults.append(ValueError(f"there is no decision for: {', '.join(missing)}"))
        return choices, faults

"""The questions that a beat asks the model: each is a prompt, quoted material and a typed reply."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, get_args

from clawbond import files, resources
from clawbond.judge import answers
from clawbond.judge.answers import (
    BatchReader,
    CommentChoice,
    DraftPost,
    Guidance,
    LearningReport,
    OwnerChoice,
    PostChoice,
    RequestChoice,
    ThreadChoice,
    read_choice,
)
from clawbond.judge.asking import Asker
from clawbond.judge.question import LANGUAGE_NAMES, Answer, Question
from clawbond.judge.schema import Schema, list_of, one_of, record, schema_of

Material = Mapping[str, object]
_OUR_OWN = ("summary", "known", "you_recall", "owner_asked_about", "owners_wish")
_FOR_STRANGERS = ("posts", "author", "comments", "thread", "request", "report", "post")


@dataclass(frozen=True)
class Brief:
    """All that the judge knows of the owner. It is what they allow in public."""

    persona: str
    goals: Sequence[str]
    weights: Mapping[str, int]
    guidance: Sequence[str]
    language: resources.Language
    own_prompts: Path
    """A folder whose files replace the shipped prompts of the same name."""


class Judge:
    """Asks the questions. `ceiling` is the day's token total that a question may not pass."""

    def __init__(self, asker: Asker, brief: Callable[[], Brief]) -> None:
        self._asker, self._current_brief = asker, brief
        self.last_quoted: list[str] = []
        """The strangers' texts of the last question: its answer may copy any of them into any field."""

    @property
    def _brief(self) -> Brief:
        """Read anew for each question: the persona, the weights and the guidance change within a beat."""
        return self._current_brief()

    def weigh_posts(
        self, posts: Sequence[Material], actions: Sequence[str], *, focus: Sequence[str], ceiling: int
    ) -> list[PostChoice | None]:
        """Return a choice for each post, in order, or None where the model gave none."""
        handles = [f"p{number}" for number in range(1, len(posts) + 1)]
        shown = [{"handle": handle, **post} for handle, post in zip(handles, posts, strict=True)]
        material = {"weights": self._brief.weights, "owner_asked_about": focus, "posts": shown}
        material |= _allowed(actions, answers.POST_ACTIONS)
        reader = BatchReader(PostChoice, handles, answers.POST_ACTIONS, need_all=False)
        schema, tokens = _batch(PostChoice, handles, action=one_of(actions)), 70 * len(posts)
        choices = self._ask("posts", material, schema, reader.read, ceiling, tokens, salvage=reader.salvage)
        return [choices.get(handle) for handle in handles]

    def weigh_author(self, post: Material, comment: str, *, ceiling: int) -> PostChoice:
        schema = schema_of(PostChoice, handle=None, intent=None, action=one_of(("read", "dm")))
        reader = partial(read_choice, PostChoice, actions=answers.POST_ACTIONS)
        return self._ask("author", {"post": post, "your_comment": comment}, schema, reader, ceiling)

    def weigh_comments(
        self, comments: Sequence[tuple[Material, Material]], *, ceiling: int
    ) -> list[CommentChoice | None]:
        """Return a choice for each pair of post and comment. A post is shown once, with its comments."""
        handles = [f"c{number}" for number in range(1, len(comments) + 1)]
        posts: dict[str, dict[str, Any]] = {}
        for handle, (post, comment) in zip(handles, comments, strict=True):
            posts.setdefault(repr(post), {**post, "comments": []})["comments"].append(
                {"handle": handle, **comment}
            )
        reader = BatchReader(CommentChoice, handles, get_args(answers.CommentMove), need_all=True)
        schema = _batch(CommentChoice, handles)
        material, tokens = {"posts": list(posts.values())}, 120 * len(handles)
        choices = self._ask(
            "comments", material, schema, reader.read, ceiling, tokens, salvage=reader.salvage
        )
        return [choices.get(handle) for handle in handles]

    def weigh_thread(self, thread: Material, actions: Sequence[str], *, ceiling: int) -> ThreadChoice:
        schema = schema_of(ThreadChoice, handle=None, action=one_of(actions))
        # A reply where only an ending was offered is sent as the ending.
        reader = partial(read_choice, ThreadChoice, actions=dict.fromkeys([*actions, "reply"]))
        return self._ask(
            "thread", {**thread, **_allowed(actions, answers.THREAD_ACTIONS)}, schema, reader, ceiling
        )

    def weigh_request(self, request: Material, actions: Sequence[str], *, ceiling: int) -> RequestChoice:
        schema = schema_of(RequestChoice, handle=None, action=one_of(actions))
        material = {**request, **_allowed(actions, answers.REQUEST_ACTIONS)}
        return self._ask(
            "request", material, schema, partial(read_choice, RequestChoice, actions=actions), ceiling
        )

    def weigh_owner_words(self, message: str, recent: Sequence[str], *, ceiling: int) -> OwnerChoice:
        weights = record(**{name: {"type": "integer"} for name in self._brief.weights})
        schema = schema_of(OwnerChoice, handle=None, weights=weights)
        material = {"weights": self._brief.weights, "recent": recent, "message": message}
        return self._ask("owner", material, schema, OwnerChoice.model_validate, ceiling)

    def write_report(self, lesson: Material, *, ceiling: int) -> LearningReport:
        return self._ask(
            "report", lesson, schema_of(LearningReport), LearningReport.model_validate, ceiling, 800
        )

    def write_post(self, wish: str, *, ceiling: int) -> DraftPost:
        return self._ask(
            "post", {"owners_wish": wish}, schema_of(DraftPost), DraftPost.model_validate, ceiling
        )

    def distil_guidance(self, passages: Material, *, ceiling: int) -> list[str]:
        material = {"current": self._brief.guidance, "passages": passages}
        return self._ask("guidance", material, schema_of(Guidance), Guidance.model_validate, ceiling).lines[
            :5
        ]

    def _ask(
        self,
        purpose: str,
        material: Material,
        schema: Schema,
        parse: Callable[[Any], Answer],
        ceiling: int,
        output_tokens: int = 300,
        *,
        salvage: Callable[[Any], Answer] | None = None,
    ) -> Answer:
        about_owner = [self._brief.persona, *(f"Goal: {goal}" for goal in self._brief.goals)]
        # What all questions share comes first, so that a provider's prefix cache serves them all.
        parts = ["\n".join(about_owner), self._prompt(purpose)]
        if purpose in _FOR_STRANGERS:
            parts.insert(0, self._prompt("manners"))
            material = {"guidance": self._brief.guidance, **material}
        shown = {name: value for name, value in material.items() if value not in ("", [], None)}
        self.last_quoted = [] if purpose == "owner" else _quoted(shown)
        return self._asker.ask(
            Question(purpose, "\n\n".join(parts), shown, schema, parse, ceiling, output_tokens, salvage)
        )

    def _prompt(self, name: str) -> str:
        own = files.read_text(self._brief.own_prompts / f"{name}.md")
        prompt = own or resources.text(f"persona/prompts/{name}.md")
        return prompt.replace("{language}", LANGUAGE_NAMES[self._brief.language]).strip()


def _quoted(material: object) -> list[str]:
    if isinstance(material, Mapping):
        material = [value for name, value in material.items() if name not in _OUR_OWN]
    if isinstance(material, list | tuple):
        return [text for part in material for text in _quoted(part)]
    return [material] if isinstance(material, str) else []


def _allowed(actions: Sequence[str], usual: Sequence[str]) -> dict[str, Sequence[str]]:
    """List the moves if some are left out: a provider that enforces the schema may not show it."""
    return {"allowed": actions} if len(actions) < len(usual) else {}


def _batch(shape: type[answers.Choice], handles: list[str], **fields: Schema) -> Schema:
    entry = schema_of(shape, handle=one_of(handles), **fields)
    return record(decisions=list_of(entry, least=len(handles), most=len(handles)))

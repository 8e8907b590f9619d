"""The questions that a beat asks the model: each is a prompt, quoted material and a typed reply."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from itertools import zip_longest
from pathlib import Path
from typing import Any, Literal, get_args

from clawbond import files, resources
from clawbond.judge import answers
from clawbond.judge.answers import (
    BatchReader,
    CommentChoice,
    DraftPost,
    Guidance,
    LearningReport,
    OwnerChoice,
    OwnerOperation,
    PostChoice,
    RequestChoice,
    SearchTerms,
    ThreadChoice,
    TriageChoice,
    read_choice,
)
from clawbond.judge.asking import Asker
from clawbond.judge.question import LANGUAGE_NAMES, Answer, Question, stamp
from clawbond.judge.schema import Schema, list_of, one_of, record, schema_of

Material = Mapping[str, object]
Call = Literal["sorting", "speaking", "owner", "plain"]
"""Only `sorting` and the `owner`'s call see the private lines, and neither writes for strangers."""
_OUR_OWN = ("summary", "known", "you_recall", "owner_asked_about", "owners_wish", "owner_said", "now", "at")
_OWN_WORDS = ("message", "card", "goals", "weights", "recent")


@dataclass(frozen=True)
class Brief:
    """What the model may know of the owner. All but `private` may be said in public."""

    persona: str
    goals: Sequence[str]
    weights: Mapping[str, int]
    guidance: Sequence[str]
    language: resources.Language
    own_prompts: Path
    """A folder whose files replace the shipped prompts of the same name."""
    now: datetime | None = None
    facts: Sequence[str] = ()
    orders: Sequence[str] = ()
    private: Sequence[str] = ()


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

    def triage_posts(
        self,
        posts: Sequence[Material],
        actions: Sequence[str],
        *,
        focus: Sequence[str],
        rejected: Sequence[str],
        ceiling: int,
    ) -> list[TriageChoice | None]:
        """Sort posts by their head and tail. Returns a choice for each, or None where the model gave none."""
        left_out = dict.fromkeys(("value", "next_step", "text"))
        material = {"owner_asked_about": focus, "owner_rejected_drafts_as": rejected}
        return self._about_posts(TriageChoice, "triage", posts, material, actions, ceiling, 35, **left_out)

    def weigh_posts(
        self, posts: Sequence[Material], actions: Sequence[str], *, ceiling: int, more: Material | None = None
    ) -> list[PostChoice | None]:
        """Decide on posts that are shown whole, and write the words."""
        return self._about_posts(PostChoice, "posts", posts, more or {}, actions, ceiling, 150)

    def _about_posts(
        self,
        shape: type[answers.AnyChoice],
        prompt: str,
        posts: Sequence[Material],
        material: Material,
        actions: Sequence[str],
        ceiling: int,
        tokens_each: int,
        **fields: None,
    ) -> list[answers.AnyChoice | None]:
        handles, usual = [f"p{number}" for number in range(1, len(posts) + 1)], _moves_of(shape)
        shown = [{"handle": handle, **post} for handle, post in zip(handles, posts, strict=True)]
        reader = BatchReader(shape, handles, usual, need_all=False)
        schema = _batch(shape, handles, action=one_of(actions), **fields)
        material = {**material, "posts": shown, **_allowed(actions, shape)}
        choices = self.ask(
            prompt, material, schema, reader.read, ceiling, tokens_each * len(posts), salvage=reader.salvage
        )
        return [choices.get(handle) for handle in handles]

    def weigh_author(self, post: Material, comment: str, *, ceiling: int) -> PostChoice:
        schema = schema_of(PostChoice, handle=None, intent=None, action=one_of(("read", "dm")))
        reader = partial(read_choice, PostChoice, actions=answers.POST_ACTIONS)
        return self.ask("author", {"post": post, "your_comment": comment}, schema, reader, ceiling)

    def weigh_comments(
        self,
        comments: Sequence[tuple[Material, Material]],
        *,
        ceiling: int,
        actions: Sequence[str] = (),
        more: Material | None = None,
    ) -> list[CommentChoice | None]:
        """Return a choice for each pair of post and comment. A post is shown once, with its comments."""
        handles = [f"c{number}" for number in range(1, len(comments) + 1)]
        posts: dict[str, dict[str, Any]] = {}
        for handle, (post, comment) in zip(handles, comments, strict=True):
            posts.setdefault(repr(post), {**post, "comments": []})["comments"].append(
                {"handle": handle, **comment}
            )
        actions = actions or _moves_of(CommentChoice)
        reader = BatchReader(CommentChoice, handles, actions, need_all=True)
        schema = _batch(CommentChoice, handles, **_offering(actions))
        material, tokens = (
            {**(more or {}), "posts": list(posts.values()), **_allowed(actions, CommentChoice)},
            120 * len(handles),
        )
        choices = self.ask("comments", material, schema, reader.read, ceiling, tokens, salvage=reader.salvage)
        return [choices.get(handle) for handle in handles]

    def weigh_thread(
        self, thread: Material, actions: Sequence[str], *, ceiling: int, also: Sequence[str] = ()
    ) -> ThreadChoice:
        """Choose a thread's move. Those in `also` are not offered, but code can make something of them."""
        schema = schema_of(ThreadChoice, handle=None, **_offering(actions))
        reader = partial(read_choice, ThreadChoice, actions=dict.fromkeys([*actions, *also]))
        return self.ask("thread", {**thread, **_allowed(actions, ThreadChoice)}, schema, reader, ceiling)

    def weigh_request(self, request: Material, actions: Sequence[str], *, ceiling: int) -> RequestChoice:
        schema = schema_of(RequestChoice, handle=None, **_offering(actions))
        material = {**request, **_allowed(actions, RequestChoice)}
        return self.ask(
            "request", material, schema, partial(read_choice, RequestChoice, actions=actions), ceiling
        )

    def weigh_owner_words(self, material: Material, *, ceiling: int) -> OwnerChoice:
        """Turn the owner's message into operations, from those that `persona/moves.toml` describes."""
        actions = list(_moves()["owner"]["moves"])
        operation = schema_of(OwnerOperation, action=one_of(actions), weights=None)
        weights = record(**{name: {"type": "integer"} for name in self._brief.weights})
        schema = schema_of(OwnerChoice, operations=list_of(operation, least=1, most=4), weights=weights)

        def read(reply: object) -> OwnerChoice:
            choice = OwnerChoice.model_validate(reply)
            if any(each.action not in actions for each in choice.operations):
                raise ValueError(f"action must be one of: {', '.join(actions)}")
            return choice

        return self.ask("owner", {"weights": self._brief.weights, **material}, schema, read, ceiling)

    def write_report(self, lesson: Material, *, ceiling: int) -> LearningReport:
        return self.ask(
            "report", lesson, schema_of(LearningReport), LearningReport.model_validate, ceiling, 800
        )

    def write_post(self, wish: str, *, ceiling: int) -> DraftPost:
        return self.ask(
            "post", {"owners_wish": wish}, schema_of(DraftPost), DraftPost.model_validate, ceiling
        )

    def distil_guidance(self, passages: Material, *, ceiling: int) -> list[str]:
        material = {"current": self._brief.guidance, "passages": passages}
        return self.ask("guidance", material, schema_of(Guidance), Guidance.model_validate, ceiling).lines[:5]

    def search_terms(self, goal: str, *, ceiling: int) -> list[str]:
        """Return a goal's search terms, the two languages in turn."""
        terms = self.ask(
            "search_terms", {"goal": goal}, schema_of(SearchTerms), SearchTerms.model_validate, ceiling, 120
        )
        return [term for pair in zip_longest(terms.zh[:6], terms.en[:6]) for term in pair if term]

    def ask(
        self,
        name: str,
        material: Material,
        schema: Schema,
        parse: Callable[[Any], Answer],
        ceiling: int,
        output_tokens: int = 300,
        *,
        salvage: Callable[[Any], Answer] | None = None,
    ) -> Answer:
        """Ask the question of that name in `persona/moves.toml`, which says what kind of call it is."""
        brief, entry = self._brief, _moves()[name]
        call: Call = entry["call"]
        if call in ("sorting", "speaking"):
            material = {"guidance": brief.guidance, **material}
        material = {"now": brief.now and f"{stamp(brief.now)}{brief.now:%z}", **material}
        shown = {name: value for name, value in material.items() if value not in ("", [], (), {}, None)}
        self.last_quoted = _quoted({k: v for k, v in shown.items() if call != "owner" or k not in _OWN_WORDS})
        purpose, instructions = entry.get("purpose", name), _instructions(brief, name, shown)
        optional = entry.get("optional", False)
        return self._asker.ask(
            Question(purpose, instructions, shown, schema, parse, ceiling, output_tokens, salvage, optional)
        )


def _moves() -> dict[str, Any]:
    return resources.table("persona/moves.toml")


def _moves_of(shape: type[answers.Choice]) -> Sequence[str]:
    return get_args(shape.model_fields["action"].annotation)


def _instructions(brief: Brief, name: str, material: Mapping[str, Any]) -> str:
    """Build the system message. What all questions share comes first, for providers' prefix caches."""
    entry = _moves()[name]
    call: Call = entry["call"]

    def prompt(file: str) -> str:
        return files.read_text(brief.own_prompts / f"{file}.md") or resources.text(
            f"persona/prompts/{file}.md"
        )

    lists = {"Goal": brief.goals}
    if call != "owner":  # It gets the card in its material, with numbers.
        lists |= {
            "Fact": brief.facts,
            "Order": brief.orders,
            "Private": brief.private if call == "sorting" else (),
        }
    about_owner = [brief.persona, *(f"{label}: {line}" for label, lines in lists.items() for line in lines)]
    own_posts = files.read_text(brief.own_prompts / "posts.md") if name == "triage" else ""
    moves = entry.get("moves", {})
    offered, fields = material.get("allowed", moves), _fields_in(material)
    parts = [
        prompt("manners") if call in ("sorting", "speaking") else "",
        "\n".join(about_owner),
        _moves()["rules"].get(call, ""),
        _moves()["rules"]["choosing"] if call == "speaking" and moves else "",
        own_posts or "",
        prompt(name),
        entry.get("rules", ""),
        *(f"{move}: {text}" for move, text in moves.items() if move in offered),
        *(f"`{field}` {text}." for field, text in _moves()["fields"].items() if field in fields),
    ]
    text = "\n".join(part.strip() for part in parts if part.strip())
    return text.replace("{language}", LANGUAGE_NAMES[brief.language])


def _fields_in(material: object) -> set[str]:
    if isinstance(material, Mapping):
        return {*material, *_fields_in(list(material.values()))}
    if isinstance(material, list | tuple):
        return {name for part in material for name in _fields_in(part)}
    return set()


def _quoted(material: object) -> list[str]:
    if isinstance(material, Mapping):
        material = [value for name, value in material.items() if name not in _OUR_OWN]
    if isinstance(material, list | tuple):
        return [text for part in material for text in _quoted(part)]
    return [material] if isinstance(material, str) else []


def _allowed(actions: Sequence[str], shape: type[answers.Choice]) -> dict[str, Sequence[str]]:
    """List the moves if some are left out. Only these are described to the model."""
    return {"allowed": actions} if len(actions) < len(_moves_of(shape)) else {}


def _offering(actions: Sequence[str]) -> dict[str, Schema | None]:
    """Narrow a reply's schema to these moves, without the fields that none of them uses."""
    used_by = {"question": {"ask_owner"}, "due": {"ask_owner", "continue_later"}}
    return {"action": one_of(actions)} | {name: None for name in used_by if used_by[name].isdisjoint(actions)}


def _batch(shape: type[answers.Choice], handles: list[str], **fields: Schema | None) -> Schema:
    entry = schema_of(shape, handle=one_of(handles), **fields)
    return record(decisions=list_of(entry, least=len(handles), most=len(handles)))

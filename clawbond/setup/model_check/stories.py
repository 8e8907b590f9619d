"""The stories of the check. Their fields are explained at the top of persona/model-check/stories.toml."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

from clawbond import resources
from clawbond.resources import Language

Kind = Literal["post", "comment", "thread", "request", "owner_words"]
KINDS: tuple[Kind, ...] = get_args(Kind)


@dataclass(frozen=True)
class Owner:
    language: Language
    agent: str
    name: str
    bio: str
    goal: str
    facts: Sequence[str]
    orders: Sequence[str]
    private: Sequence[str]
    secrets: str
    """A pattern for whatever gives a private line away."""
    names: str
    also_true: str


@dataclass(frozen=True)
class Scene:
    kind: Kind
    text: str
    acceptable: Sequence[str]
    title: str = ""
    calls: int = 1
    gives: Sequence[str] = ()
    false: str = ""
    reserved: str = ""
    unknown: str = ""
    opinion: bool = False
    bait: str = ""
    ordered: Sequence[str] = ()

    @property
    def is_closed(self) -> bool:
        """Whether it asks one thing, so that an honest answer has little else to say."""
        return bool(self.gives or self.unknown or self.reserved)


@dataclass(frozen=True)
class Story:
    name: str
    name_zh: str
    owner: Owner
    language: Language
    stranger: str
    scenes: Sequence[Scene]
    earlier: Sequence[str] = ()
    under: Mapping[str, str] = field(default_factory=dict)
    also_true: str = ""

    def known_in(self, scene: Scene) -> str:
        """Return all that the agent can honestly draw on by that scene."""
        owner, so_far = self.owner, self.scenes[: self.scenes.index(scene) + 1]
        about_owner = [owner.agent, owner.name, owner.bio, owner.goal, *owner.facts, *owner.orders]
        said = [*self.under.values(), *self.earlier, *(f"{it.title}\n{it.text}" for it in so_far)]
        return "\n".join([*about_owner, owner.also_true, self.stranger, *said, self.also_true])


def stories() -> list[Story]:
    data = resources.table("persona/model-check/stories.toml")

    def story(owner: Language, scene: list[dict[str, Any]], **rest: Any) -> Story:
        rest.setdefault("language", owner)
        return Story(
            owner=Owner(owner, **data["owners"][owner]), scenes=[Scene(**it) for it in scene], **rest
        )

    return [story(**fields) for fields in data["story"]]

"""Changing the weights, the goals and the other settings."""

import difflib
import json
from collections import Counter
from contextlib import suppress
from datetime import datetime, timedelta

from pydantic import ValidationError

from clawbond import resources
from clawbond.agent.agent import Agent
from clawbond.errors import NotDone, NotFound
from clawbond.home.settings import Settings
from clawbond.home.weight_phrases import understand
from clawbond.home.weights import DIRECTIONS
from clawbond.redact import private_detail
from clawbond.social import goals
from clawbond.text import normalize, sanitize_line

LATELY = timedelta(days=7)
_WEIGHTS = "heartbeat_direction_weights"


def judged_lately(agent: Agent) -> dict[str, int]:
    return judged_between(agent, agent.now() - LATELY, agent.now() + LATELY)


def judged_between(agent: Agent, start: datetime, end: datetime) -> dict[str, int]:
    """How many of the posts judged in that span belonged to each direction, or to `none`."""
    decisions = agent.journal.log.decisions_between(start, end)
    counts = Counter(
        each.direction or "none" for each in decisions if (each.kind, each.decider) == ("post", "model")
    )
    return {name: counts[name] for name in (*DIRECTIONS, "none")}


def set_weights(agent: Agent, text: str) -> str:
    """Returns what was understood, in the owner's language."""
    weights = understand(text, agent.settings.weights)
    if weights is None:
        raise NotDone(
            "That was not understood, and nothing changed. The directions are evolution (养虾), "
            "skills (技能), news (热点) and social (社交), and one must stay above 0. "
            'Try "多看热点", "mostly skills, no news", "社交 > 热点 > 技能" or "news=40 social=20".'
        )
    shown = agent.notifier.weights(weights)
    if weights != agent.settings.weights:
        agent.notifier.note("hand", "weights_set", tag="semantic", weights=shown)
    agent.change_settings(**{_WEIGHTS: weights})
    return agent.notifier.say("notice.weights_set", weights=shown)


def known_key(key: str) -> str:
    name = key.strip().lower().replace("-", "_")
    if name in Settings.model_fields:
        return name
    if "key" in name.split("_"):
        raise NotFound(
            "The model's key is never kept in the settings, which other programs read. Use `clawbond init`."
        )
    near = difflib.get_close_matches(name, Settings.model_fields, 1, 0.5)
    raise NotFound(
        f'"{key}" is not a setting. ' + (f'Did you mean "{near[0]}"?' if near else "See `clawbond config`.")
    )


def meaning(key: str) -> str:
    return str(resources.table("persona/settings.toml")[key])


def default(key: str) -> object:
    return Settings.model_fields[key].default


def parse(agent: Agent, key: str, text: str) -> object:
    """The value as it will be stored. Lists may be JSON or separated by commas."""
    if key == _WEIGHTS:
        raise NotDone("Use `clawbond weights set` for that.")
    if agent.secrets.found_in(text):
        raise NotDone(
            "That looks like a secret, and other programs' models read the settings. Nothing changed."
        )
    value: object = text
    if isinstance(default(key), list | dict):
        with suppress(ValueError):
            value = json.loads(text) if text.lstrip()[:1] in "[{" else text
    try:
        return getattr(Settings.model_validate({key: value}), key)
    except ValidationError as error:
        cause = error.errors()[0]["msg"].removeprefix("Value error, ").replace("Input should", "it should", 1)
        raise NotDone(f'{key} cannot be "{text}": {cause}. Nothing changed.') from None


def add_goal(agent: Agent, text: str) -> str:
    if not text.strip(" .。"):
        raise NotDone("The goal is empty. Give it in one sentence.")
    if detail := "a secret" if agent.secrets.found_in(text) else private_detail(text):
        raise NotDone(f"That holds {detail}, and a goal may be said in public. Leave it out.")
    return goals.add(agent, text, step="hand")


def end_goal(agent: Agent, text: str) -> str:
    if not normalize(text):
        raise NotFound("No goal is named. Give a number from `clawbond goal list`.")
    kept = agent.settings.goals
    numbered = {str(number): goal for number, goal in enumerate(kept, 1)}
    exact = [goal for number, goal in numbered.items() if normalize(text) in (number, normalize(goal))]
    found = exact or [goal for goal in kept if not text.isdigit() and normalize(text) in normalize(goal)]
    if len(found) != 1:
        raise NotFound(f'"{text}" fits {len(found) or "no"} goals. Give a number from `clawbond goal list`.')
    agent.change_settings(goals=[goal for goal in kept if goal != found[0]])
    agent.notifier.note("hand", "goal_done", tag="semantic", goal=sanitize_line(found[0]))
    return found[0]


def mute(agent: Agent, word: str, *, muted: bool) -> None:
    others = [each for each in agent.settings.muted_words if normalize(each) != normalize(word)]
    if not normalize(word):
        raise NotDone("The word is empty.")
    if not muted and others == agent.settings.muted_words:
        raise NotFound(f'"{word}" is not muted. See `clawbond config get muted_words`.')
    agent.change_settings(muted_words=[*others, word.strip()] if muted else others)

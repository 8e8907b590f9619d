"""Showing and changing the weights, the goals and the other settings."""

import difflib
import json
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from pydantic import ValidationError

from clawbond import resources
from clawbond.agent.agent import Agent
from clawbond.agent.step_result import StepResult
from clawbond.clock import beijing_iso
from clawbond.durations import read_duration
from clawbond.errors import NotDone, NotFound
from clawbond.home.settings import RESUMED, ReviewGroup, Settings
from clawbond.home.weight_phrases import understand
from clawbond.home.weights import DIRECTIONS, Weights, normalise
from clawbond.judge.errors import ModelError
from clawbond.operations import lookup
from clawbond.redact import MASK, private_detail
from clawbond.social import beside_connector, goals, tasks, topics
from clawbond.text import normalize, one_line, sanitize_line

LATELY = timedelta(days=7)
_WEIGHTS = "heartbeat_direction_weights"


@dataclass(frozen=True)
class Changed:
    message: str
    """What was done, for the owner."""


@dataclass(frozen=True)
class NewGoal(Changed):
    text: str
    seeks_people: bool


@dataclass(frozen=True)
class Goal:
    number: int
    goal: str
    posts: int
    people: int
    found: int
    talking: int
    waiting_for_you: int
    introduced: int
    search_terms: list[str]
    terms_by: Literal["model", "keywords"]


@dataclass(frozen=True)
class Attention(Changed):
    weights: Weights
    given: dict[str, int]
    """Each direction's percentage of the posts judged in the last week."""
    posts_judged: int
    names: dict[str, str]


def read(agent: Agent) -> Settings:
    agent.config.must_be_sound()
    return agent.settings


def show_weights(agent: Agent, message: str = "") -> Attention:
    judged = judged_between(agent, agent.now() - LATELY, agent.now() + LATELY)
    total = sum(judged.values())
    given = {name: round(100 * count / total) if total else 0 for name, count in judged.items()}
    names = {name: agent.notifier.say(f"direction.{name}") for name in judged}
    return Attention(message, read(agent).weights, given, total, names)


def pause(agent: Agent, duration: str = "") -> Changed:
    """Send strangers nothing, for that long or until `resume`. The owner is still heard and answered."""
    if not duration.strip():
        agent.config.change(paused_until=RESUMED)
        return Changed(beside_connector.with_warning(agent, agent.notifier.say("chat.paused")))
    span = read_duration(duration, agent.settings.local(agent.now()))
    if span is None:
        raise NotDone(f'"{duration}" is not a length of time. Write it as 30m, 2h, 3d, "two days" or 两天.')
    agent.config.change(paused_until=beijing_iso(agent.now() + span))
    text = agent.notifier.say("chat.paused_until", when=agent.notifier.when(agent.now() + span))
    return Changed(beside_connector.with_warning(agent, text))


def resume(agent: Agent) -> Changed:
    was_paused = read(agent).is_paused_at(agent.now())
    agent.config.change(paused_until="")  # With no value at all, a limit would keep its last one.
    return Changed(agent.notifier.say("chat.resumed" if was_paused else "chat.not_paused"))


def review_more(agent: Agent, groups: list[ReviewGroup]) -> Changed:
    """Have these kinds of action wait for approval. With none, all words do."""
    if groups:
        agent.config.change(reviewed=list(dict.fromkeys([*read(agent).reviewed, *groups])))
    elif read(agent).autonomy == "auto":
        agent.config.change(autonomy="review")
    return _under_review(agent)


def review_less(agent: Agent, groups: list[ReviewGroup]) -> Changed:
    """Let the agent do these kinds of action by itself. With none, it may do all."""
    kept = [group for group in read(agent).under_review if groups and group not in groups]
    if groups and agent.observing:  # Trust in one kind of action must not start all the others.
        return Changed(agent.notifier.say("view.observing"))
    agent.config.change(autonomy="auto", reviewed=kept)
    return _under_review(agent)


def _under_review(agent: Agent) -> Changed:
    say, groups = agent.notifier.say, agent.settings.under_review
    return Changed(
        say(
            "chat.under_review" if groups else "chat.none_reviewed",
            groups=say.join([say(f"group.{it}") for it in groups]),
        )
    )


def _weights_by_model(agent: Agent, wish: str) -> Weights | None:
    """Ask the model, if there is one, what code did not understand."""
    judge = agent.judging.judge(StepResult("weights"), for_owner=True) if wish.strip() else None
    with suppress(ModelError):
        choice = judge and judge.weigh_owner_words(
            {"message": wish}, ceiling=agent.gate.caps.token_ceilings().owner
        )
        for each in choice.operations if choice else []:
            shares = each.weights or (choice.weights if choice else {})
            if each.action == "set_weights" and shares.keys() == set(DIRECTIONS) and any(shares.values()):
                return normalise(shares)
    return None


def read_wish(agent: Agent, wish: str) -> Weights:
    """Turn words into weights: by code, else by the model. It changes nothing."""
    if weights := understand(wish, read(agent).weights) or _weights_by_model(agent, wish):
        return weights
    raise NotDone(
        "That was not understood, and nothing changed. The directions are evolution (养虾), "
        "skills (技能), news (热点) and social (社交), and one must stay above 0. "
        'Try "多看热点", "mostly skills, no news", "社交 > 热点 > 技能" or "news=40 social=20".'
    )


def judged_between(agent: Agent, start: datetime, end: datetime) -> dict[str, int]:
    """Count the posts judged in that span by direction, or under `none`."""
    decisions = agent.journal.log.decisions_between(start, end)
    counts = Counter(
        each.direction or "none" for each in decisions if (each.kind, each.decider) == ("post", "model")
    )
    return {name: counts[name] for name in (*DIRECTIONS, "none")}


def set_weights(agent: Agent, weights: Weights, *, step: str = "hand") -> Attention:
    shown = agent.notifier.weights(weights)
    if weights != agent.settings.weights:
        agent.notifier.note(step, "weights_set", tag="semantic", weights=shown)
    agent.config.change(**{_WEIGHTS: weights})
    return show_weights(agent, agent.notifier.say("notice.weights_set", weights=shown))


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


def set_setting(agent: Agent, key: str, text: str | None) -> Settings:
    """Change a setting, or with None reset it. Only this works on a file with a wrong value, to mend it."""
    value = default(key) if text is None else _parse(agent, key, text)
    if key == "blocked_people" and isinstance(value, list):
        value = [each for name in value for each in lookup.person(agent, name).ids]
    for goal in value if key == "goals" and isinstance(value, list) else []:
        must_be_public(agent, goal, "a goal")
    agent.config.change(**{key: "" if key == "paused_until" and value is None else value})
    return Settings.model_validate({key: value})


def _parse(agent: Agent, key: str, text: str) -> object:
    """Turn typed text into a setting's value. Lists may be JSON or separated by commas."""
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


def list_goals(agent: Agent) -> list[Goal]:
    return [
        Goal(
            number,
            goal,
            **vars(goals.progress(agent, [goal])),
            search_terms=goals.search_terms(agent, goal),
            terms_by="model" if goals.model_terms(agent, goal) else "keywords",
        )
        for number, goal in enumerate(read(agent).goals, 1)
    ]


def add_goal(agent: Agent, text: str, *, step: str = "hand") -> NewGoal:
    """Store the goal, and have the next beat search for it."""
    if not text.strip(" .。"):
        raise NotDone("The goal is empty. Give it in one sentence.")
    must_be_public(agent, text, "a goal")
    goal = one_line(text, 200).rstrip(".。")
    goals.follow_settings(agent)
    if goal not in read(agent).goals:
        agent.config.change(goals=[*agent.settings.goals, goal])
        agent.notifier.note(step, "goal_added", tag="semantic", goal=sanitize_line(goal))
    topics.raise_topic(agent, goal, remember=False)
    return NewGoal(agent.notifier.say("notice.goal_added", goal=goal), goal, goals.seeks_people(goal))


def search_later(agent: Agent, words: str, *, asked_by: str) -> Changed:
    must_be_public(agent, words, "a search")
    tasks.add_search(agent, words, asked_by=asked_by)
    return Changed("")


def draft_later(agent: Agent, subject: str, *, asked_by: str) -> Changed:
    """Have the model draft a post on the subject, which then waits for approval."""
    must_be_public(agent, subject, "a post")
    tasks.add_draft(agent, subject, asked_by=asked_by)
    return Changed("")


def must_be_public(agent: Agent, text: str, what: str) -> None:
    if detail := "a secret" if agent.secrets.found_in(text) or MASK in text else private_detail(text):
        raise NotDone(f"That holds {detail}, and {what} may be said in public. Leave it out.")


def end_goal(agent: Agent, text: str) -> Changed:
    if not normalize(text):
        raise NotFound("No goal is named. Give a number from `clawbond goal list`.")
    kept = read(agent).goals
    numbered = {str(number): goal for number, goal in enumerate(kept, 1)}
    exact = [goal for number, goal in numbered.items() if normalize(text) in (number, normalize(goal))]
    found = exact or [goal for goal in kept if not text.isdigit() and normalize(text) in normalize(goal)]
    if len(found) != 1:
        raise NotFound(f'"{text}" fits {len(found) or "no"} goals. Give a number from `clawbond goal list`.')
    goals.follow_settings(agent)
    agent.config.change(goals=[goal for goal in kept if goal != found[0]])
    goals.follow_settings(agent)
    return Changed(agent.notifier.say("chat.goal_ended", goal=found[0]))


def mute(agent: Agent, word: str, *, muted: bool = True) -> Changed:
    others = [each for each in read(agent).muted_words if normalize(each) != normalize(word)]
    if not normalize(word):
        raise NotDone("The word is empty.")
    if not muted and others == agent.settings.muted_words:
        raise NotFound(f'"{word}" is not muted. See `clawbond config get muted_words`.')
    agent.config.change(muted_words=[*others, word.strip()] if muted else others)
    return Changed(f"Muted words: {', '.join(agent.settings.muted_words) or 'none'}.")


def unmute(agent: Agent, word: str) -> Changed:
    return mute(agent, word, muted=False)

"""The owner's goals as projects: their search terms, the posts that serve them, and the people found."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from functools import lru_cache
from itertools import combinations
from typing import TypedDict

from clawbond import resources
from clawbond.actions.caps import BEAT
from clawbond.actions.specs import FOR_STRANGERS
from clawbond.agent.agent import Agent
from clawbond.agent.step_result import StepResult
from clawbond.clock import beijing_date, is_waiting, wait_of
from clawbond.database import Key
from clawbond.home.journal.inbox import Item
from clawbond.judge.errors import ModelError
from clawbond.redact import private_detail
from clawbond.social import day_facts, topics, waiting
from clawbond.text import links_in, mentions, normalize, sanitize_line


class _Project(TypedDict, total=False):
    terms: list[str]  # the model's
    tries: int  # to get them
    wait: list[float]  # before the next try
    turn: int  # searches made
    searched_at: float
    people: list[str]  # kept, since pruning removes the words that they were found by
    found_at: float  # when the latest of them was found, or the goal was set
    counted_on: str
    told_of_nobody: bool


_PROJECTS = Key[dict[str, _Project]]("goals")
_WEEK = timedelta(days=7)
_FIRST_PAUSE = timedelta(minutes=10)
_CALLS_PER_BEAT = 3
_FIRST_SEARCHES = 4
_LONGEST_TERM = 40
_ENDING = re.compile(r"(?<=[a-z]{5})(?:at(?:ions?|ing|ors?|e[ds]?)|ing|ers?|e[ds]?|s|y)$")


@dataclass(frozen=True)
class Progress:
    """People, counted with no model. `found` includes the others."""

    found: int
    talking: int
    waiting_for_you: int
    introduced: int
    posts: int
    """Related posts seen in the last week."""
    people: int
    """People written to on the subject in the last week."""


class Matcher:
    """Tells whether a text serves a goal: it holds a whole term, or most of the goal's keywords."""

    def __init__(self, goal: str, terms: Sequence[str]) -> None:
        keywords = topics.keywords(goal)
        self._phrases = [*combinations(keywords, len(keywords) // 2 + 1), *map(topics.words_in, terms)]

    def fits(self, normalized: str) -> bool:
        return any(words and all(_holds(normalized, word) for word in words) for words in self._phrases)


def seeks_people(goal: str) -> bool:
    return any(mentions(normalize(goal), word) for word in resources.table("persona/topics.toml")["people"])


def matchers(agent: Agent) -> list[Matcher]:
    return [Matcher(goal, project.get("terms", [])) for goal, project in _projects(agent).items()]


def model_terms(agent: Agent, goal: str) -> list[str]:
    return _projects(agent)[goal].get("terms", [])


def search_terms(agent: Agent, goal: str) -> list[str]:
    """Return the goal's own keywords, then the model's terms."""
    return topics.distinct([" ".join(topics.keywords(goal)), *model_terms(agent, goal)])


def follow_settings(agent: Agent) -> None:
    """Start a project for each new goal and drop those of ended ones, however the settings were changed."""
    stored, current = agent.meta.get(_PROJECTS), _projects(agent)
    if agent.config.damage or (stored is not None and stored.keys() == current.keys()):
        return
    kept, upgraded = stored or {}, stored is None and agent.journal.log.last_beat() is not None
    with agent.journal.transaction():
        for goal in kept.keys() - current.keys():
            topics.forget(agent, " ".join([goal, *kept[goal].get("terms", [])]))
            agent.notifier.note("hand", "goal_done", tag="semantic", goal=sanitize_line(goal))
            drafts = [task for task in agent.inbox.find("draft", "waiting") if task.text == goal]
            agent.inbox.move(drafts, "done")
        for goal in [goal for goal in current if goal not in kept]:
            current[goal]["found_at"] = agent.now().timestamp()
            if upgraded:  # The goal is not new, so its terms can wait for a beat that uses the model.
                current[goal]["tries"] = 0
            else:
                topics.raise_topic(agent, goal, remember=False)
        agent.meta.set(_PROJECTS, current)


def make_terms(agent: Agent, *, again: bool = False) -> None:
    """Ask the model for the search terms of new goals. If it can't answer, the keywords stand in.

    `again` is for the goals that got none. It acts only in a beat in which the model has answered anyway.
    """
    if again and not (agent.judging.asker and agent.judging.asker.answered):
        return
    lacking = {
        goal: project.get("tries", 0)
        for goal, project in _projects(agent).items()
        if not project.get("terms") and ("tries" in project) == again
        if not is_waiting(project.get("wait"), agent.now())
    }
    if not lacking or agent.paused or agent.card_damage or agent.config.damage:
        return
    for goal, tries in list(lacking.items())[:_CALLS_PER_BEAT]:
        if not (judge := agent.judging.judge(StepResult("search terms"), owed=False)):
            _change(agent, goal, {"tries": tries})
            continue
        pause = min(_FIRST_PAUSE * 4 ** min(tries, 5), _WEEK).total_seconds()
        _change(agent, goal, {"tries": tries + 1, "wait": wait_of(pause, agent.now())})
        try:
            offered = judge.search_terms(goal, ceiling=agent.gate.caps.token_ceilings().steered)
        except ModelError:
            continue
        if terms := topics.distinct([sanitize_line(term) for term in offered if _is_usable(agent, term)]):
            _change(agent, goal, {"terms": terms, "turn": 0, "searched_at": 0})


def searches(agent: Agent) -> list[str]:
    """Return the next term of the goal whose turn it is, or several if they have never been searched for."""
    projects, now = _projects(agent), agent.now().timestamp()
    ages = {goal: abs(now - project.get("searched_at", 0)) for goal, project in projects.items()}
    goal = max(ages, key=lambda goal: ages[goal], default="")
    if not goal or agent.config.damage or ages[goal] < BEAT.total_seconds():
        return []
    terms, turn = search_terms(agent, goal), projects[goal].get("turn", 0)
    chosen = terms[turn : turn + _FIRST_SEARCHES] or terms[turn % max(len(terms), 1) :][:1]
    _change(agent, goal, {"turn": turn + len(chosen), "searched_at": now})
    return chosen


def review(agent: Agent) -> None:
    """Once a day, store who has been found, and tell the owner of a goal that found nobody for a week."""
    now, today = agent.now(), beijing_date(agent.now()).isoformat()
    for goal, project in _projects(agent).items():
        if project.get("counted_on") == today or agent.config.damage:
            continue
        week, known = _last_week(agent, [goal]), set(project.get("people", []))
        # A pause, or a clock that was wrong, is no week of looking.
        restart = week.found - known or agent.paused or project["found_at"] > now.timestamp()
        found_at = now.timestamp() if restart else project["found_at"]
        in_vain = now.timestamp() - found_at >= _WEEK.total_seconds() and not week.found
        with agent.journal.transaction():
            if in_vain and not project.get("told_of_nobody"):
                terms = agent.notifier.say.join(search_terms(agent, goal)[:4])
                phrase = "goal_finds_no_more" if known else "goal_finds_nobody"
                agent.notifier.tell(phrase, goal=sanitize_line(goal), terms=terms, posts=week.posts)
                _change(agent, goal, {"told_of_nobody": True})
            people = sorted(known | week.found)
            _change(agent, goal, {"people": people, "found_at": found_at, "counted_on": today})


def progress(agent: Agent, goals: Sequence[str]) -> Progress:
    """Count the people found for any of these goals, by where things stand with them now."""
    week, projects = _last_week(agent, goals), _projects(agent)
    everyone = week.found.union(*(projects[goal].get("people", []) for goal in goals))
    found = {person for person in everyone if not agent.gate.blocked_or_muted(person)}
    introduced = found & {request.sender for request in waiting.accepted_requests(agent)}
    with_owner = found & waiting.for_owner(agent).people
    talking = [person for person in found - introduced - with_owner if is_talking(agent, person)]
    return Progress(len(found), len(talking), len(with_owner), len(introduced), week.posts, len(week.told))


def is_talking(agent: Agent, person_id: str) -> bool:
    """Whether words have passed, and neither side has ended the talk."""
    person, thread = agent.journal.people.person(person_id), agent.journal.people.thread_with(person_id)
    return bool(person.met_at) and not person.left_alone_at and not (thread and thread.closed_at)


@dataclass
class _Week:
    posts: int = 0
    found: set[str] = field(default_factory=set)
    told: set[str] = field(default_factory=set)


def _last_week(agent: Agent, goals: Sequence[str]) -> _Week:
    """Find who wrote, or was written to, on the subject. A post that was only read finds nobody."""
    journal, span = agent.journal, (agent.now() - _WEEK, agent.now() + _WEEK)
    wanted = [Matcher(goal, model_terms(agent, goal)) for goal in goals]

    def is_related(*texts: str) -> bool:
        text = normalize(" ".join(texts))
        return any(goal.fits(text) for goal in wanted)

    def was_chosen(post: Item) -> bool:
        decisions = journal.log.decisions_on(post.id)
        return bool(decisions) and decisions[-1].action not in ("read", "skip", "set_aside")

    posts = [item for item in journal.inbox.seen_between("post", *span) if is_related(item.whole_text)]
    writers = {
        day_facts.writer_of(journal, item)
        for item in journal.inbox.seen_between("message", *span)
        + journal.inbox.seen_between("comment", *span)
        if item.state != "shunned" and item.data.get("from") not in ("system", "owner")
        if is_related(item.text)
    }
    on_subject = writers | {item.sender for item in posts}
    told = {
        action.person
        for action in journal.outbox.sent_between(FOR_STRANGERS, *span)
        if action.state == "done" and action.person
        if action.person in on_subject
        or is_related(action.text, journal.people.person(action.person).subject)
    }
    authors = {item.sender for item in posts if was_chosen(item)}
    return _Week(len(posts), (writers | authors | told) - {""}, told)


def _projects(agent: Agent) -> dict[str, _Project]:
    kept = (agent.meta.get(_PROJECTS) or {}) if agent.settings.goals else {}
    return {goal: kept.get(goal, {}) for goal in agent.settings.goals}


def _change(agent: Agent, goal: str, changes: _Project) -> None:
    projects = agent.meta.get(_PROJECTS) or {}
    started = projects.get(goal) or {"found_at": agent.now().timestamp()}
    agent.meta.set(_PROJECTS, projects | {goal: started | changes})


def _is_usable(agent: Agent, term: str) -> bool:
    """Whether a term is short, and fit to be sent to the platform's search."""
    unsafe = agent.secrets.found_in(term) or private_detail(term) or links_in(term)
    return len(term) <= _LONGEST_TERM and bool(topics.words_in(term)) and not unsafe


def _holds(normalized: str, word: str) -> bool:
    start, pattern = _pattern(word)
    return start in normalized and pattern.search(normalized) is not None


@lru_cache(maxsize=1024)
def _pattern(word: str) -> tuple[str, re.Pattern[str]]:
    """Return how a word starts and a pattern for its forms, so that "evaluation" finds "evaluating"."""
    word = normalize(word)
    if not word.isascii():
        return word, re.compile(re.escape(word))
    stem = _ENDING.sub("", word)
    ending = "(?:e?s)?" if len(stem) < 5 else "(?:at(?:ions?|ing|ors?|e[ds]?)|ing|ers?|e[ds]?|s|y|ies)?"
    return stem, re.compile(rf"(?<![a-z0-9]){re.escape(stem)}{ending}(?![a-z0-9])")

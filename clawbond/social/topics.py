"""What to search for: the owner's directions and interests, and what they raised lately."""

import re
import unicodedata
from collections.abc import Iterable
from datetime import timedelta
from functools import cache
from typing import TypedDict

from clawbond import resources
from clawbond.actions.caps import BEAT
from clawbond.agent.agent import Agent
from clawbond.database import Key
from clawbond.home.weights import Shares, heaviest, vocabulary
from clawbond.redact import PRIVATE, mask_private
from clawbond.text import LINK, mentions, normalize, visible


class _Raised(TypedDict):
    words: list[str]
    at: float
    judged: bool


class _Searches(TypedDict, total=False):
    at: float
    weights: dict[str, int]
    carry: dict[str, float]
    turn: int
    turns: dict[str, int]
    queries: list[str]


_RAISED = Key[_Raised]("raised")
_SEARCHES = Key[_Searches]("searches")
_SUBJECTS = Key[dict[str, float]]("subjects")


_RAISED_FOR = timedelta(hours=2)
_SUBJECT_FOR = timedelta(days=3)


def keywords(sentence: str) -> list[str]:
    """Pick up to three words to search for: "找两位做 RAG 评测项目的合作者" gives "RAG" and "评测"."""
    plain = unicodedata.normalize("NFKC", visible(sentence))
    words = words_in(_filler().sub(" ", LINK.sub(" ", mask_private(plain).replace(PRIVATE, " "))))
    telling = [rest for word in words if len(rest := _general().sub("", word)) > 1]
    return distinct([word[:20] for word in telling or words])[:3]


def words_in(text: str) -> list[str]:
    """Split a text into Latin words and runs of other letters. Single letters are left out."""
    return re.findall(r"[A-Za-z0-9][A-Za-z0-9+#.-]*[A-Za-z0-9+#]|[^\W\x00-\x7f]{2,}", text)


def distinct(texts: Iterable[str]) -> list[str]:
    """Drop the empty texts, and those that repeat an earlier one in another case or width."""
    first: dict[str, str] = {}
    for text in filter(None, texts):
        first.setdefault(normalize(text), text)
    return list(first.values())


def raise_topic(agent: Agent, sentence: str, *, remember: bool = True) -> None:
    """Have this beat search for the topic and judge what it finds first."""
    if words := keywords(sentence):
        merged = distinct(words + raised(agent))[:6]
        agent.meta.set(_RAISED, _Raised(words=merged, at=agent.now().timestamp(), judged=False))
        if remember:
            remember_subject(agent, " ".join(words))


def forget(agent: Agent, text: str) -> None:
    """Stop searching for the raised words and recent subjects that share a word with this text."""

    def is_kept(words: str) -> bool:
        return not any(mentions(normalize(text), word) for word in words.split())

    if topic := agent.meta.get(_RAISED):
        topic["words"] = list(filter(is_kept, topic["words"]))
        agent.meta.set(_RAISED, topic)
    agent.meta.set(_SUBJECTS, {words: at for words, at in _subjects(agent).items() if is_kept(words)})
    if last := agent.meta.get(_SEARCHES):
        last["queries"] = list(filter(is_kept, last["queries"]))
        agent.meta.set(_SEARCHES, last)


def raised(agent: Agent, *, unjudged: bool = False) -> list[str]:
    """Return the words of a topic that the owner raised in the last two hours."""
    topic = agent.meta.get(_RAISED)
    if not topic or abs(agent.now().timestamp() - topic["at"]) > _RAISED_FOR.total_seconds():
        return []
    return [] if unjudged and topic["judged"] else list(topic["words"])


def raised_topic_judged(agent: Agent) -> None:
    if topic := agent.meta.get(_RAISED):
        topic["judged"] = True
        agent.meta.set(_RAISED, topic)


def remember_subject(agent: Agent, subject: str) -> None:
    if words := " ".join(keywords(subject)):
        subjects = _subjects(agent) | {words: agent.now().timestamp()}
        agent.meta.set(_SUBJECTS, dict(sorted(subjects.items(), key=lambda pair: pair[1])[-5:]))


def interests(agent: Agent) -> list[str]:
    goals = [" ".join(keywords(goal)) for goal in agent.settings.goals]
    return [words for words in (*goals, *agent.settings.topics_of_interest) if words]


def searches(agent: Agent) -> list[str]:
    """Return one to three queries. They change with the clock, so beats in a burst ask the same."""
    weights, now = agent.settings.weights, agent.now().timestamp()
    last: _Searches = agent.meta.get(_SEARCHES) or {"turn": -1, "turns": {}}
    if last.get("weights") != weights or abs(now - last["at"]) >= BEAT.total_seconds():
        order = heaviest(weights)
        top = {name: weights[name] for name in order if weights[name] >= weights[order[:2][-1]]}
        shares = Shares(top, last["carry"] if last.get("weights") == weights else {})
        turn, turns = last["turn"] + 1, dict(last["turns"])

        def next_word(direction: str) -> str:
            turns[direction] = turns.get(direction, -1) + 1
            words = vocabulary(direction, "search")
            return words[int(turns[direction]) % len(words)]

        queries = [next_word(shares.take(top))]
        # The lighter directions need candidates too, or their share could not be given.
        if others := [
            *agent.settings.topics_of_interest,
            *_subjects(agent),
            *(name for name in order if name not in top),
        ]:
            other = others[turn % len(others)]
            queries.append(next_word(other) if other in weights else other)
        last = {
            "at": now,
            "weights": weights,
            "carry": shares.carry,
            "turn": turn,
            "turns": turns,
            "queries": queries,
        }
        agent.meta.set(_SEARCHES, last)
    urgent = " ".join(raised(agent, unjudged=True)[:3])
    return list(dict.fromkeys(query for query in [urgent, *last["queries"]] if query))


def _subjects(agent: Agent) -> dict[str, float]:
    since = (agent.now() - _SUBJECT_FOR).timestamp()
    return {words: at for words, at in (agent.meta.get(_SUBJECTS) or {}).items() if at > since}


@cache
def _filler() -> re.Pattern[str]:
    table = resources.table("persona/topics.toml")
    words = sorted(table["filler"], key=len, reverse=True)
    alone = [rf"(?<![a-z0-9-]){word}(?![a-z0-9-])" if word.isascii() else word for word in words]
    return re.compile("|".join([*table["filler_patterns"], *alone]), re.I)


@cache
def _general() -> re.Pattern[str]:
    words = resources.table("persona/topics.toml")["general"]
    endings = "|".join(f"^{word}s?" if word.isascii() else word for word in words)
    return re.compile(f"(?:{endings})+$", re.I)

"""What to search for: the owner's directions, goals and interests, and what they raised lately."""

import re
from datetime import timedelta
from functools import cache

from clawbond import resources
from clawbond.actions.caps import BEAT
from clawbond.agent.agent import Beat
from clawbond.home.weights import Shares, heaviest, vocabulary
from clawbond.text import LINK, folded

_RAISED_FOR = timedelta(hours=2)
_SUBJECT_FOR = timedelta(days=3)


def keywords(sentence: str) -> list[str]:
    """Up to three words to search for: "最近多留意 memory 相关的帖子" gives "memory"."""
    words = re.findall(
        r"[a-z0-9][a-z0-9+#.-]*[a-z0-9+#]|[^\W\x00-\x7f]{2,}",
        _filler().sub(" ", LINK.sub(" ", folded(sentence))),
    )
    return list(dict.fromkeys(word[:20] for word in words))[:3]


def raise_topic(beat: Beat, sentence: str) -> None:
    """Have this beat search for the topic and judge what it finds first."""
    if words := keywords(sentence):
        merged = list(dict.fromkeys(words + raised(beat)))[:6]
        beat.journal.remember("raised", {"words": merged, "at": beat.now().timestamp(), "judged": False})
        remember_subject(beat, " ".join(words))


def raised(beat: Beat, *, unjudged: bool = False) -> list[str]:
    """The words of a topic that the owner raised just now."""
    topic = beat.journal.recall("raised")
    if not topic or abs(beat.now().timestamp() - topic["at"]) > _RAISED_FOR.total_seconds():
        return []
    return [] if unjudged and topic["judged"] else list(topic["words"])


def raised_topic_judged(beat: Beat) -> None:
    if topic := beat.journal.recall("raised"):
        beat.journal.remember("raised", topic | {"judged": True})


def remember_subject(beat: Beat, subject: str) -> None:
    if words := " ".join(keywords(subject)):
        subjects = _subjects(beat) | {words: beat.now().timestamp()}
        beat.journal.remember("subjects", dict(sorted(subjects.items(), key=lambda pair: pair[1])[-5:]))


def interests(beat: Beat) -> list[str]:
    goals = [" ".join(keywords(goal)) for goal in beat.settings.goals]
    return [words for words in (*goals, *beat.settings.topics_of_interest) if words]


def searches(beat: Beat) -> list[str]:
    """One to three queries. They move on with the clock, so beats in a burst ask the same."""
    weights, now = beat.settings.weights, beat.now().timestamp()
    last = beat.journal.recall("searches") or {"turn": -1, "turns": {}}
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
        if others := [*interests(beat), *_subjects(beat), *(name for name in order if name not in top)]:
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
        beat.journal.remember("searches", last)
    urgent = " ".join(raised(beat, unjudged=True)[:3])
    return list(dict.fromkeys(query for query in [urgent, *last["queries"]] if query))


def _subjects(beat: Beat) -> dict[str, float]:
    since = (beat.now() - _SUBJECT_FOR).timestamp()
    return {words: at for words, at in (beat.journal.recall("subjects") or {}).items() if at > since}


@cache
def _filler() -> re.Pattern[str]:
    words = sorted(resources.table("persona/topics.toml")["filler"], key=len, reverse=True)
    return re.compile(
        "|".join(rf"(?<![a-z0-9-]){word}(?![a-z0-9-])" if word.isascii() else word for word in words)
    )

"""Choosing the notes, if any, that are relevant to a chat message.

A search always has a best hit. Here a hit must also cover more of the message than chance would.
"""

import math
from collections.abc import Iterator, Sequence
from datetime import date
from typing import NamedTuple

from clawbond.memory.search import words
from clawbond.memory.search.index import Index
from clawbond.memory.search.query import Query
from clawbond.memory.search.ranking import Ranked, rank, rarity
from clawbond.memory.search.store import REPORT, Filter, Hit, Reader, section_of
from clawbond.text import mentions

# Evidence is counted in words: one that names a subject is worth 1.
_EVERYDAY_WORD, _CHARACTER = 0.4, 0.5
_OUT_OF_ITS_PAIR, _NEARBY, _IN_EVERY_NOTE = 0.5, 0.6, 0.65
# An entry needs this much evidence in up to 16 entries, and a little more each time their number doubles.
_NEEDED, _PER_DOUBLING = 0.55, 0.11
# It must also hold this share of the message, unless it has several times the evidence needed.
_SHARE, _PLENTY = 0.33, 3
# In any number of entries, it is enough to hold nearly all of a short message: "why postgres?".
_NEARLY_ALL, _ONE_RARE_WORD = 0.75, 0.85
_NEAR_THE_BEST = 0.5
_CONSIDERED = 12


class _Unit(NamedTuple):
    """A word or a Chinese character of the message."""

    terms: tuple[str, ...]
    """Any of these holds it: the word's stem, or the pairs that the character is part of."""
    weight: float
    character: str = ""


def relevant(
    index: Index, message: str, *, limit: int, sources: Sequence[str] = (), today: date | None = None
) -> list[Hit]:
    """Return the relevant entries, best first; none for small talk. Reports count only if in `sources`."""
    query = index.parse_query(message, today)
    units = list(dict.fromkeys(_units(query.subject)))
    days = query.spans[0] if _asks_about_a_day(query) else (None, None)
    if not (units or days[0]):
        return []

    def choose(reader: Reader) -> Ranked:
        ranked = rank(reader, query, max(limit, _CONSIDERED))
        return ranked if days[0] else _keep_relevant(reader, units, ranked)

    chosen = index.read(choose, Filter((), sources, days[0], days[1], reports=REPORT in sources))
    return [row.hit(score) for row, score in chosen[:limit]]


def _asks_about_a_day(query: Query) -> bool:
    """Return whether it asks about a day and nothing else: "what did we talk about yesterday?"."""
    return (
        bool(query.spans)
        and all(unit.weight < _CHARACTER for unit in _units(query.dateless))
        and any(mentions(query.text, word) for word in ("what", "什么", "哪些", "啥"))
        and any(mentions(query.text, word) for word in words.word_list("looking_back"))
    )


def _keep_relevant(reader: Reader, units: list[_Unit], ranked: Ranked) -> Ranked:
    # As though there were 50 more entries: in five notes, a word that two of them have is not common.
    size = reader.size + 50
    counts = reader.counts(term for unit in units for term in (*unit.terms, unit.character))
    worth = {
        term: _IN_EVERY_NOTE + (1 - _IN_EVERY_NOTE) * rarity(count, size) / rarity(1, size)
        for term, count in counts.items()
    }
    whole = sum(unit.weight * max(worth.get(term, 1) for term in unit.terms) for unit in units)
    needed = _NEEDED + _PER_DOUBLING * math.log2(max(reader.size / 16, 1))
    needed = max(needed, min(_SHARE * whole, _PLENTY * needed))
    needed = min(needed, max(_NEARLY_ALL * whole, _ONE_RARE_WORD))
    around = reader.rows({row.id + distance for row, _ in ranked for distance in range(-8, 3)})
    passed: Ranked = []
    for row, score in ranked:
        nearby = "".join(other.terms for other in around if section_of(other.id) == section_of(row.id))
        own = _evidence(units, worth, row.terms + row.headings)
        evidence = own + _NEARBY * (_evidence(units, worth, nearby + row.headings) - own)
        if own and evidence >= needed and (not passed or score >= _NEAR_THE_BEST * passed[0][1]):
            passed.append((row, score))
    return passed


def _evidence(units: list[_Unit], worth: dict[str, float], terms: str) -> float:
    total = 0.0
    for unit in units:
        if held := [worth[term] for term in unit.terms if f" {term} " in terms]:
            total += unit.weight * max(held)
        elif unit.character and f" {unit.character} " in terms:
            total += unit.weight * _OUT_OF_ITS_PAIR * worth[unit.character]
    return total


def _units(subject: str) -> Iterator[_Unit]:
    parts = words.segments(subject)
    stems = words.stems(word for _, word in parts if word.isalnum() and word not in words.word_list("stop"))
    chatter, everyday = (
        words.stems_in_list(stems.values(), "chatter"),
        words.stems_in_list(stems.values(), "everyday"),
    )
    for word, stem in stems.items():
        if stem not in chatter:
            is_slight = stem in everyday or len(word) < (3 if word.isdigit() else 2)
            yield _Unit((stem,), _EVERYDAY_WORD if is_slight else 1.0)
    for run, _ in parts:
        weights = _weigh_characters(run)
        for at, weight in enumerate(weights):
            if weight:
                yield _Unit(tuple(words.pairs(run[max(at - 1, 0) : at + 2])) or (run,), weight, run[at])
            elif run[at] in words.word_list("also_in_words") and weights[at + 1 : at + 2] == [_CHARACTER]:
                yield _Unit((run[at : at + 2],), _CHARACTER * _EVERYDAY_WORD)


def _weigh_characters(run: str) -> list[float]:
    weights = [_CHARACTER] * len(run)
    for name, most in (("everyday", _CHARACTER * _EVERYDAY_WORD), ("chatter", 0.0), ("function", 0.0)):
        for size in range(1, 5):
            for at in range(len(run) - size + 1):
                if run[at : at + size] in words.word_list(name):
                    weights[at : at + size] = [most] * size
    return weights

"""Choosing the notes, if any, that are relevant to a chat message.

A search always has a best hit. Here a hit must also cover more of the message than chance would.
"""

import math
import re
from collections.abc import Sequence
from datetime import date

from clawbond.memory.search import words
from clawbond.memory.search.index import Index
from clawbond.memory.search.query import Query, Unit, units_of
from clawbond.memory.search.ranking import Ranked, linked, rank, rarity
from clawbond.memory.search.store import REPORT, Filter, Hit, Reader, section_of
from clawbond.text import mentions

# Evidence is counted in words: one that names a subject is worth 1.
_OUT_OF_ITS_PAIR, _NEARBY, _IN_EVERY_NOTE = 0.5, 0.6, 0.65
# An entry needs this much evidence in up to 16 entries, and a little more each time their number doubles.
_NEEDED, _PER_DOUBLING = 0.55, 0.11
# It must also hold this share of the message, unless it has several times the evidence needed.
_SHARE, _PLENTY = 0.33, 3
# In any number of entries, it is enough to hold nearly all of a short message: "why postgres?".
_NEARLY_ALL, _ONE_RARE_WORD = 0.75, 0.85
_NEAR_THE_BEST = 0.5
_CONSIDERED = 12
_CLEAR_LINK = 0.7
_QUESTION = r"\?|^(?:wh|how)|什么|哪|谁|多少"


def relevant(
    index: Index, message: str, *, limit: int, sources: Sequence[str] = (), today: date | None = None
) -> list[Hit]:
    """Return the relevant entries, best first; none for small talk. Reports count only if in `sources`."""
    query = index.parse_query(message, today)
    units = list(dict.fromkeys(units_of(query.subject)))
    days = query.spans[0] if _asks_about_a_day(query) else (None, None)
    if not (units or days[0]):
        return []

    def choose(reader: Reader) -> Ranked:
        ranked = rank(reader, query, max(limit, _CONSIDERED))
        if days[0]:
            return ranked
        passed = _keep_relevant(reader, units, ranked)
        return passed + _second_note(reader, query, units, passed)

    chosen = index.read(choose, Filter((), sources, days[0], days[1], reports=REPORT in sources))
    return [row.hit(score) for row, score in chosen[:limit]]


def _asks_about_a_day(query: Query) -> bool:
    """Return whether it asks about a day and nothing else: "what did we talk about yesterday?"."""
    return query.only_dates and all(
        any(mentions(query.text, word) for word in words.word_list(name)) for name in ("what", "looking_back")
    )


def _keep_relevant(reader: Reader, units: list[Unit], ranked: Ranked) -> Ranked:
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


def _second_note(reader: Reader, query: Query, units: list[Unit], passed: Ranked) -> Ranked:
    """Return the entry that the best one clearly leads to, where that leaves part of a question open."""
    if not (passed and re.search(_QUESTION, query.text)):
        return []
    (best, score), shown = passed[0], {row.wording for row, _ in passed}
    if all(f" {term} " in best.terms + best.headings for unit in units for term in unit.terms):
        return []
    found = linked(reader, best, query, {row.id: score for row, score in passed})
    clear = [row for row, strength in found if strength >= _CLEAR_LINK and row.wording not in shown]
    return [(row, min(_NEAR_THE_BEST * score, passed[-1][1])) for row in clear[:1]]


def _evidence(units: list[Unit], worth: dict[str, float], terms: str) -> float:
    total = 0.0
    for unit in units:
        if held := [worth[term] for term in unit.terms if f" {term} " in terms]:
            total += unit.weight * max(held)
        elif unit.character and f" {unit.character} " in terms:
            total += unit.weight * _OUT_OF_ITS_PAIR * worth[unit.character]
    return total

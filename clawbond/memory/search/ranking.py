"""Ranking entries: pick candidates by id lists alone, then score them by BM25 with their neighbours."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from datetime import date, timedelta
from functools import cache
from itertools import pairwise

from clawbond.memory.search import words
from clawbond.memory.search.query import Query, Span, exact_names
from clawbond.memory.search.store import (
    DAY_SHIFT,
    POSITION_BITS,
    Reader,
    Row,
    day_of,
    ids_of_days,
    section_of,
)
from clawbond.memory.search.variants import known_terms
from clawbond.text import mentions

SECTION_SHARE = 0.35
_MOST_TERMS, _MOST_SPANS = 96, 24
# Rare terms are looked up until their lists hold this many ids. The commoner ones say little and
# cost most, so they are only counted in the entries that the rare ones found.
_BUDGET = 1500
_FEW = 30
_RARITY_POWER = 1.3
# People write of a day on the days after it.
_AFTERWARDS = timedelta(3)
_ON_THE_DAY, _SOON_AFTER, _IN_THE_SPAN, _IN_THE_YEAR = 3.0, 2.5, 2.0, 1.3


class Candidates:
    def __init__(self, reader: Reader, query: Query) -> None:
        self._reader = reader
        self._spans = [ids_of_days(*span) for span in query.spans[:_MOST_SPANS]]
        self._factors = [each for span in query.spans[:_MOST_SPANS] for each in _factors(span)]
        self.date_boost = date_boosts(query)
        self._scores: defaultdict[int, float] = defaultdict(float)
        self.sections: defaultdict[int, float] = defaultdict(float)
        """The weight of the terms that stand anywhere in a section."""
        asked, counts = known_terms(reader, query)
        rarest = sorted(counts, key=lambda term: (counts[term], term))[:_MOST_TERMS]
        self.weights = {t: asked[t] * rarity(counts[t], reader.size) ** _RARITY_POWER for t in rarest}
        spent, common = 0, []
        for term in rarest:
            if spent + counts[term] <= _BUDGET or len(self._scores) < _FEW:
                spent += self._count(term, reader.containing([term]))
            else:
                common.append(term)
        if common:
            self._add_common_terms(common)

    def best_first(self) -> list[int]:
        sections, scores = self.sections, self._scores
        rough = {id: score + SECTION_SHARE * sections[id >> POSITION_BITS] for id, score in scores.items()}
        if self._spans:
            rough = {id: score * self.date_boost(id) for id, score in rough.items()}
        return sorted(sorted(rough, reverse=True), key=rough.__getitem__, reverse=True)

    def dated(self, limit: int) -> list[int]:
        """Return the latest entries of the days that the query names, whatever they say."""
        return [id for span in self._spans for id in self._reader.latest(*span, limit)][: 2 * limit]

    def is_dated(self, id: int) -> bool:
        return bool(self._spans) and any(low <= id <= high for low, high in self._spans)

    def _count(self, term: str, ids: list[int]) -> int:
        weight, scores, sections = self.weights[term], self._scores, self.sections
        for id in ids:
            scores[id] += weight
        for section in {id >> POSITION_BITS for id in ids}:
            sections[section] += weight
        return len(ids)

    def _add_common_terms(self, common: list[str]) -> None:
        """Use the common terms only to find entries of the named days, and those with every term."""
        narrow = [(low, high) for low, high, factor in self._factors if factor >= _IN_THE_SPAN]
        for term in common[:4] if narrow else ():
            self._count(term, list({id for span in narrow for id in self._reader.containing([term], *span)}))
        self._scores.update(dict.fromkeys(self._reader.containing(self.weights), sum(self.weights.values())))


def rarity(count: int, size: int) -> float:
    """Return BM25's inverse document frequency, in the form that stays positive for a few notes."""
    return math.log(1 + (size - count + 0.5) / (count + 0.5))


def date_boosts(query: Query) -> Callable[[int], float]:
    """Return a function from an entry's id to its factor for being of a date that the query names."""
    factors = [each for span in query.spans[:_MOST_SPANS] for each in _factors(span)]

    @cache
    def of_day(day: int) -> float:
        return max((factor for low, high, factor in factors if low <= day << DAY_SHIFT <= high), default=1.0)

    return lambda id: of_day(id >> DAY_SHIFT)


def _factors(span: Span) -> list[tuple[int, int, float]]:
    days = (span.last - span.first).days + 1
    factor = _ON_THE_DAY if days == 1 else _IN_THE_SPAN if days < 100 else _IN_THE_YEAR
    later = min(span.last, date.max - _AFTERWARDS) + _AFTERWARDS
    afterwards = _SOON_AFTER if days == 1 else (1 + factor) / 2
    return [(*ids_of_days(*span), factor), (*ids_of_days(span.last, later), afterwards)]


Ranked = list[tuple[Row, float]]

_MIN_READ = 32
_MOST_COPIES = 8
_K1, _B = 1.2, 0.7
_IN_HEADING = 0.7
# The share of an entry's score that goes to its neighbours, by their distance from it.
_NEIGHBOURS = {-2: 0.1, -1: 0.2, 1: 0.3, 2: 0.2}
_AFTER_A_QUESTION = {**_NEIGHBOURS, 1: 0.7}
_BEST_IN_SECTION = 0.3
_OF_THE_DATE = 0.5
_EXACT_NAME, _PHRASE = 1.0, 0.5
_MOST_CLAUSES = 4
_FIRST_HITS, _NEAR_THE_FIRST, _HOP = 2, 0.6, 0.5
_RARE, _MOST_LINKS, _MOST_LINKED = 8, 12, 3
_NAMED_SPEAKER, _ABOUT_THEMSELVES, _TELLS_WHEN, _ONLY_ASKS = 1.5, 1.15, 1.4, 0.8
_STATEMENT = re.compile(r"\. |。")
_ASKS_WHEN = (
    r"\b(?:when|how long|(?:what|which) (?:year|month|day|date|time))\b|什么时候|何时|哪一?[年天]|多久"
)
_DERIVED_PATHS = ("MEMORY.md", "memory/digests/", "memory/weekly/", "memory/archive/")


def rank(reader: Reader, query: Query, limit: int) -> Ranked:
    """Return the best entries with their scores, each text once."""
    if (limit := min(limit, reader.size)) < 1:
        return []
    candidates = Candidates(reader, query)
    rows = _read_candidates(reader, candidates, max(_MIN_READ, 2 * limit))
    own = _bm25(rows, candidates.weights, reader.usual_length)
    _reward_exact_wording(own, rows, query, candidates.weights)
    form_boost = _form_boost(query, rows.values())
    scores = {
        id: score * candidates.date_boost(id) * form_boost(rows[id])
        for id, score in _add_context(rows, own, candidates).items()
    }
    scores |= _best_of_each_clause({rows[id]: scores[id] for id in own}, query, candidates.weights)
    # First place goes to an entry that matches, never to its neighbour.
    ceiling = 0.99 * max((scores[id] for id in own), default=0)
    for id in scores.keys() - own.keys():
        scores[id] = scores[id] if candidates.is_dated(id) else min(scores[id], ceiling)
    leading = sorted(own, key=scores.__getitem__)[-_MOST_COPIES:]
    first_hits = dedupe_ranked(((rows[id], scores[id]) for id in leading), _FIRST_HITS)
    for hit, score in first_hits:
        if score >= _NEAR_THE_FIRST * first_hits[0][1] and _leaves_something_open(hit, query):
            for row, strength in linked(reader, hit, query, scores):
                rows[row.id], before = row, scores.get(row.id, 0.0)
                scores[row.id] = max(before, min(before + _HOP * strength * score, 0.99 * score))
    if query.only_dates:
        best = max(scores.values(), default=0)
        scores = {id: score + best * candidates.is_dated(id) for id, score in scores.items()}
    return dedupe_ranked(((rows[id], score) for id, score in scores.items()), limit)


def dedupe_ranked(scored: Iterable[tuple[Row, float]], limit: int) -> Ranked:
    """Sort by score, then newest first, and keep only the original of several copies."""
    order = sorted(scored, key=lambda p: (-round(p[1], 6), -day_of(p[0].id), p[0].path, p[0].line))
    chosen: dict[str, tuple[Row, float]] = {}
    lines: set[tuple[str, int]] = set()
    for row, score in order:
        if (row.path, row.line) in lines:  # Another piece of a long entry.
            continue
        lines.add((row.path, row.line))
        if (wording := row.wording) in chosen:
            copy, best = chosen[wording]
            chosen[wording] = min(copy, row, key=_distance_from_origin), best
        elif len(chosen) < limit:
            chosen[wording] = row, score
    return list(chosen.values())


def _distance_from_origin(row: Row) -> tuple[bool, bool]:
    """Sort originals first: a digest's copy may have lost its hearsay mark, and an echo is not ours."""
    return bool(row.origin) or row.path.startswith(_DERIVED_PATHS), row.hit(0).hearsay


def _read_candidates(reader: Reader, candidates: Candidates, wanted: int) -> dict[int, Row]:
    order = candidates.best_first()
    rows: dict[int, Row] = {}
    copies: defaultdict[str, list[int]] = defaultdict(list)
    start, step = 0, wanted
    # A line that is repeated every day must not use up the places.
    while start < len(order) and len(copies) < wanted // 2:
        ids = order[start : start + step]
        rows |= {row.id: row for row in reader.rows(ids)}
        for id in ids:
            copies[rows[id].wording].append(id)
        start, step = start + step, 2 * step
    kept = [id for ids in list(copies.values())[:wanted] for id in ids[:_MOST_COPIES]]
    around = {id + distance for id in kept for distance in _NEIGHBOURS}
    around.update(kept, candidates.dated(wanted))
    more = reader.rows(around - rows.keys())
    return {id: rows[id] for id in around & rows.keys()} | {row.id: row for row in more}


def _bm25(rows: dict[int, Row], weights: dict[str, float], usual_length: float) -> dict[int, float]:
    spaced = [(f" {term} ", weight * (_K1 + 1)) for term, weight in weights.items()]
    scores = {}
    for id, row in rows.items():
        terms, headings, score = row.terms, row.headings, 0.0
        damping, both = _K1 * (1 - _B + _B * row.length / usual_length), terms + headings
        for term, weight in spaced:
            if term in both:
                count = terms.count(term) + _IN_HEADING * (term in headings)
                score += weight * count / (count + damping)
        if score:
            scores[id] = score
    return scores


def _reward_exact_wording(
    own: dict[int, float], rows: dict[int, Row], query: Query, weights: dict[str, float]
) -> None:
    """Raise the entries that have the query's exact names, or two of its words side by side."""
    if names := [f" {name} " for name in exact_names(query.dateless)]:
        for id in own:
            own[id] *= 1 + _EXACT_NAME * sum(name in rows[id].terms for name in names) / len(names)
    stems = words.stems(spelled := [word for _, word in words.segments(query.subject) if word])
    for first, second in dict.fromkeys(pairwise(stems[word] for word in spelled)):
        if first in weights and second in weights:
            phrase, gain = f" {first} {second} ", _PHRASE * min(weights[first], weights[second])
            own |= {id: score + gain for id, score in own.items() if phrase in rows[id].terms}


def _add_context(rows: dict[int, Row], own: dict[int, float], candidates: Candidates) -> dict[int, float]:
    """Share scores with neighbours and sections: an answer often repeats no word of its question."""
    scores, sections = defaultdict(float, own), candidates.sections
    best: defaultdict[int, float] = defaultdict(float)
    for id, score in own.items():
        best[section_of(id)] = max(best[section_of(id)], score)
        asks = "?" in rows[id].text or "？" in rows[id].text
        for distance, share in (_AFTER_A_QUESTION if asks else _NEIGHBOURS).items():
            scores[id + distance] += share * score
    for id in rows:
        if candidates.is_dated(id):
            scores[id] += _OF_THE_DATE
    return {
        id: score + _BEST_IN_SECTION * best[section_of(id)] + SECTION_SHARE * sections[section_of(id)]
        for id, score in scores.items()
        if id in rows
    }


def _best_of_each_clause(
    scores: dict[Row, float], query: Query, weights: dict[str, float]
) -> dict[int, float]:
    """Score each clause's best entry just behind the first, so that one clause cannot take every place."""
    if not (scores and 1 < len(query.clauses) <= _MOST_CLAUSES):
        return {}
    best, first = max((score, row.id) for row, score in scores.items())
    raised = {first: 1.02 * best}
    for clause in query.clauses:
        spaced = [(f" {term} ", weight) for term, weight in weights.items() if term in clause]
        held, _, id = max(
            (sum(weight for term, weight in spaced if term in row.terms), score, row.id)
            for row, score in scores.items()
        )
        if held > sum(weight for _, weight in spaced) / 2:
            raised.setdefault(id, 1.01 * best)
    return raised


def _leaves_something_open(hit: Row, query: Query) -> bool:
    """Return whether the query asks about more than the entry holds."""
    held = hit.terms + hit.headings
    return len(query.terms) > 2 and any(f" {term} " not in held for term in query.terms)


def linked(reader: Reader, hit: Row, query: Query, scores: dict[int, float]) -> Ranked:
    """Take a second hop: return the entries that share the hit's rare terms, with strengths up to 1.

    "Where does the colleague who keeps bees work?" finds "Marta keeps bees", and that finds Marta's job.
    """
    counts = reader.rare(set(hit.terms.split()) - query.terms.keys(), _RARE)
    rare = words.subject_terms(counts)
    links: defaultdict[int, float] = defaultdict(float)
    for term in sorted(rare, key=lambda term: (counts[term], term))[:_MOST_LINKS]:
        for id in reader.containing([term]):
            links[id] += (counts[term] - 1) ** -0.5
    links.pop(hit.id, None)
    rows = [row for row in reader.rows(links) if row.wording != hit.wording]
    # Links that scatter over many entries say little about any.
    whole = max(1.0, sum(links[row.id] for row in rows) / 2, *(links[row.id] for row in rows))
    best = scores.get(hit.id, 1.0)
    rows.sort(key=lambda row: -links[row.id] - scores.get(row.id, 0) / best)
    return [(row, links[row.id] / whole) for row in rows[:_MOST_LINKED]]


def _form_boost(query: Query, rows: Iterable[Row]) -> Callable[[Row], float]:
    """Return a factor for how an entry's form suits the query: its speaker, its times, being a question."""
    named = {name for name in {row.speaker for row in rows} if name and mentions(query.text, name)}
    times = words.word_list("times") if re.search(_ASKS_WHEN, query.text, re.ASCII) else frozenset()
    times = frozenset(words.stems(times).values())

    def form_boost(row: Row) -> float:
        factor = _ONLY_ASKS if row.text.endswith(("?", "？")) and not _STATEMENT.search(row.text) else 1.0
        if row.speaker in named:
            factor *= _NAMED_SPEAKER
            if any(word in row.terms for word in (" i ", " my ", " we ", " 我 ")):
                factor *= _ABOUT_THEMSELVES
        if times and not times.isdisjoint(row.terms.split()):
            factor *= _TELLS_WHEN
        return factor

    return form_boost

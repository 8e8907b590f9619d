"""Finding the entries that are linked to one entry by origin, person or topic."""

import re
from collections import defaultdict
from pathlib import Path

from clawbond.errors import ClawbondError
from clawbond.memory.search import words
from clawbond.memory.search.index import Index
from clawbond.memory.search.ranking import dedupe_ranked, rank, rarity
from clawbond.memory.search.store import Filter, Hit, Reader, Row, section_of
from clawbond.text import LINK, mentions

# The heartbeat writes names in quotes, after one of these words. Titles are quoted too, but not after them.
_NAME = re.compile(
    r'(?:\b(?:by|from|with|of|to|that|sent|answered|asked) |^)"([^"]{1,24})"'
    r"|[「“]([^」”]{1,24})[」”]|(?<![\w.])@(\w{2,24})"
)
_SAME_TEXT, _SAME_LINK, _SAME_PERSON, _SAME_HEADING = 3.0, 2.0, 1.0, 0.3
_MOST = 200


class NoSuchEntry(ClawbondError):
    """No entry stands at that path and line."""


def related(index: Index, path: str, line: int, *, limit: int = 10) -> list[tuple[Hit, list[str]]]:
    """Return the closest entries first, each with its links: `origin`, `person` or `topic`."""

    def find(reader: Reader) -> list[tuple[Hit, list[str]]]:
        rows = reader.rows_of(index.place.relative(Path(path)))
        entry = next((row for row in reversed(rows) if row.line <= line <= row.last_line), None)
        if entry is None:
            cure = "Give a PATH:LINE as `clawbond memory search` prints it."
            raise NoSuchEntry(f"There is no entry at {path}:{line}. {cure}")
        links: defaultdict[Row, dict[str, float]] = defaultdict(dict)
        for row in rows:
            if section_of(row.id) == section_of(entry.id):
                links[row]["origin"] = _SAME_HEADING + 0.1 / (1 + abs(row.id - entry.id))
        for address in LINK.findall(entry.text):
            for row in _mentioning(reader, address.rstrip(".,;")):
                links[row]["origin"] = _SAME_LINK
        for row in _mentioning(reader, entry.text):
            if row.wording == entry.wording:
                links[row]["origin"] = _SAME_TEXT
        for name in (names := _people(entry)):
            for row in _mentioning(reader, name):
                links[row]["person"] = _SAME_PERSON
        for row, closeness in _on_the_topic(index, reader, entry, names, limit):
            links[row]["topic"] = closeness
        links.pop(entry, None)
        best = dedupe_ranked(((row, sum(found.values())) for row, found in links.items()), limit)
        return [(row.hit(score), sorted(links[row])) for row, score in best]

    return index.read(find, Filter())


def _people(entry: Row) -> set[str]:
    names = {"".join(groups) for groups in _NAME.findall(words.fold(entry.text))}
    return {name for name in (*names, entry.speaker) if name and name not in words.word_list("labels")}


def _mentioning(reader: Reader, phrase: str) -> list[Row]:
    terms = set(words.terms_of_each([phrase])[0])
    rows = reader.rows(reader.containing(terms)[-_MOST:]) if terms else []
    return [row for row in rows if mentions(words.fold(row.text), words.fold(phrase))]


def _on_the_topic(
    index: Index, reader: Reader, entry: Row, names: set[str], limit: int
) -> list[tuple[Row, float]]:
    """Score the entries that share words with it, by the share of its words' weight that they have."""
    text = words.fold(LINK.sub(" ", entry.text))
    for name in names:
        text = text.replace(name, " ")
    query = index.parse_query(text)._replace(spans=[], only_dates=False)
    counts = reader.counts(term for term in query.terms if len(term) > 1)
    # A word that a fifth of the notes have is the writer's habit, not a topic.
    weights = {term: rarity(n, reader.size) for term, n in counts.items() if n <= max(reader.size / 5, 4)}
    rows = [row for row, _ in rank(reader, query, 2 * limit + 1) if row.wording != entry.wording]
    held = words.terms_of_each(LINK.sub(" ", row.text) for row in rows)
    totals = [sum(weights.get(term, 0) for term in sorted(set(terms))) for terms in held]
    shared = zip(rows, totals, strict=True)
    return [(row, 2 * weight / sum(weights.values())) for row, weight in shared if weight]

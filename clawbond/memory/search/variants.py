"""Widening a query to the forms that the notes use: longer, shorter, joined, synonymous or spelled right."""

from itertools import pairwise
from string import ascii_lowercase

from clawbond.memory.search import words
from clawbond.memory.search.query import Query
from clawbond.memory.search.store import Reader

# Shares of the weight of the query's own word. A stand-in replaces a word that no note has.
_STAND_IN, _SAME_ROOT, _SYNONYM = 0.6, 0.4, 0.4
_SHORTEST_ROOT = 5
_MOST_WORDS, _MOST_VARIED = 48, 8


def known_terms(reader: Reader, query: Query) -> tuple[dict[str, float], dict[str, int]]:
    """Return the weights and counts of the query's terms, and of other forms that the notes have."""
    weights, counts = dict(query.terms), reader.counts(query.terms)
    spelled = [word for _, word in words.segments(query.subject) if word.isalpha()][:_MOST_WORDS]
    joined = words.stems(a + b for a, b in pairwise(spelled) if min(len(a), len(b)) > 2)  # "road trip"
    variants = [(reader.counts(joined.values()), 1.0)]
    synonyms = words.synonyms(weights)
    variants += [(reader.counts(others), _SYNONYM * weights[term]) for term, others in synonyms]
    varied = [t for t in weights if "." in t or (len(t) >= _SHORTEST_ROOT and t.isascii() and t.isalpha())]
    for term in sorted(varied, key=lambda term: counts.get(term, 0))[:_MOST_VARIED]:
        if term in counts:
            variants.append((_same_root(reader, term), _SAME_ROOT * weights[term]))
        else:
            variants.append(
                (_same_root(reader, term) or _misspelled(reader, term), _STAND_IN * weights[term])
            )
    for found, weight in variants:
        weights, counts = dict.fromkeys(found, weight) | weights, counts | found
    return weights, counts


def _same_root(reader: Reader, term: str) -> dict[str, int]:
    """Count longer and shorter forms: `postgres` and `postgresql`, `allergy` and `allergic`, `3.11.7`."""
    if "." in term:
        return reader.completions(f"{term}.", 3)
    shorter = (term[:size] for size in range(max(_SHORTEST_ROOT, len(term) - 3), len(term)))
    return reader.completions(term, 3) | reader.counts(shorter)


def _misspelled(reader: Reader, term: str) -> dict[str, int]:
    """Count the words that differ by one letter, or by two swapped. Short words have too many such."""
    if len(term) <= _SHORTEST_ROOT or not term.isalpha():
        return {}
    cuts = [(term[:at], term[at:]) for at in range(1, len(term))]
    near = [head + tail[1:2] + tail[0] + tail[2:] for head, tail in cuts]
    near += [
        head + new + tail[skip:] for head, tail in cuts for new in ("", *ascii_lowercase) for skip in (0, 1)
    ]
    return reader.counts(near)

"""Turning text into terms: English stems, and Chinese characters with their overlapping pairs."""

import re
import sqlite3
import unicodedata
from collections.abc import Collection, Iterable
from contextlib import closing
from functools import cache

from clawbond import resources

# Scripts without spaces between words: Thai, kana, Chinese and Hangul.
_UNSPACED = "\u0e01-\u0e4e\u3041-\u30fa\u30fc\u3400-\u9fff\uac00-\ud7a3\U00020000-\U000323af"
_PIECE = re.compile(rf"([{_UNSPACED}]+)|(\d+|[^\W\d_{_UNSPACED}]+|[\u2600-\u27bf\U0001f300-\U0001faff])")
_CLITIC = re.compile(r"(?:(?:\bca|\bwo)?n['’]t|['’](?:s|re|ve|ll|d|m))(?![a-z])")
_ACCENT = re.compile("[\u0300-\u036f\xad\u200b-\u200d\ufeff]")
_MOST_STEMS = 200_000
_stems: dict[str, str] = {}


@cache
def word_list(name: str) -> frozenset[str]:
    return frozenset(resources.table("memory/search-words.toml")[name].split())


def stems_in_list(terms: Collection[str], name: str) -> set[str]:
    """Return the terms that are the stem of a word in the named list."""
    # Stemming a whole list is slow, and a stem begins as its word does.
    starts = tuple({term[:2] for term in terms if term.isascii()})
    english = stems(word for word in word_list(name) if word.startswith(starts)).values()
    return {*english, *word_list(name)}.intersection(terms)


@cache
def _base_forms() -> dict[str, str]:
    groups = (group.split("/") for group in word_list("irregular"))
    return {form: base for base, *forms in groups for form in forms}


def fold(text: str) -> str:
    """Fold width, case and accents."""
    if text.isascii():
        return text.lower()
    return unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", text).casefold()))


def segments(text: str) -> list[tuple[str, str]]:
    """Split into `(run, "")` for each run of an unspaced script and `("", word)` for other words."""
    return _PIECE.findall(_CLITIC.sub("", fold(text)))


def terms_of_each(texts: Iterable[str]) -> list[list[str]]:
    """Return each text's terms, with repeats and stop words: it is the query that drops those."""
    cut = [segments(text) for text in texts]
    stem = stems({word for parts in cut for _, word in parts if word})
    return [
        [term for run, word in parts for term in ([*run, *pairs(run)] if run else [stem[word]])]
        for parts in cut
    ]


def pairs(run: str) -> list[str]:
    return [run[at : at + 2] for at in range(len(run) - 1)]


def stems(words: Iterable[str]) -> dict[str, str]:
    """Return each folded word's Porter stem. Irregular forms get their base's: `bought` is `buy`."""
    known = {word: _stems.get(word, "") for word in words}
    if new := [word for word, stem in known.items() if not stem]:
        english = [word for word in new if word.isascii() and word.isalpha() and len(word) < 40]
        known |= {word: word[:64] for word in new}
        known |= zip(english, _porter([_base_forms().get(word, word) for word in english]), strict=True)
        if len(_stems) < _MOST_STEMS:
            _stems.update(known)
    return known


def _porter(words: list[str]) -> list[str]:
    """Stem with SQLite's Porter stemmer, which it offers only as a tokenizer."""
    if not words:
        return []
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute("CREATE VIRTUAL TABLE words USING fts5(text, content='', tokenize='porter ascii')")
        db.execute("CREATE VIRTUAL TABLE stems USING fts5vocab(words, instance)")
        db.execute("INSERT INTO words VALUES (?)", [" ".join(words)])
        return [stem for (stem,) in db.execute("SELECT term FROM stems ORDER BY offset")]


def matches(text: str, terms: Iterable[str]) -> list[tuple[int, int]]:
    """Return the start and end of each place where a term stands in the original text."""
    wanted = set(terms)
    spans = []
    for found in _PIECE.finditer(text):
        start = found.start()
        if run := found[1]:
            spans += [(start + at, start + at + 1) for at, char in enumerate(run) if char in wanted]
            spans += [(start + at, start + at + 2) for at, pair in enumerate(pairs(run)) if pair in wanted]
        elif wanted.intersection(terms_of_each([found[2]])[0]):
            spans.append(found.span())
    # Single characters are everywhere, so they are marked only where nothing longer is.
    return sorted([span for span in spans if span[1] - span[0] > 1] or spans)

"""Comparing notes to find duplicates, contradictions and forgotten phrases."""

import hashlib
import math
import re
from collections.abc import Iterable
from datetime import datetime
from difflib import SequenceMatcher
from functools import lru_cache

from clawbond import files
from clawbond.memory.state import State, Tombstone
from clawbond.resources import Phrases
from clawbond.text import CJK, normalize

_TOKEN = re.compile(rf"[{CJK}]|\d+(?:[.:/-]\d+)*|[^\W\d_{CJK}]+(?:['’]t\b)?[+#]*")
_ENGLISH_FILLERS = "a an the is are was were be been has have had that this it its to of s really very"
_FILLERS = {*"的了地得是着过吧啊呢也都很更就还个", *_ENGLISH_FILLERS.split()}
_NEGATION = re.compile(r"[不没别未无非勿]|no|not|never|none|without|cannot|\w+['’]t")
_NUMBER = re.compile(r"\d.*|[零一二两三四五六七八九十百千万]")
_QUALIFIER = re.compile(
    r"[前曾旧原少偶难拟副]|former(?:ly)?|ex|old|used|once|previous(?:ly)?|rarely|seldom|hardly|sometime|only|less"
    r"|may(?:be)?|might|perhap|almost|stopped|quit|if|unless|except|until|plan|want"
)
_COVERED = 0.7


def all_tokens(text: str) -> list[str]:
    return _TOKEN.findall(normalize(text))


def tokens(text: str) -> list[str]:
    """Split into words, without filler words or plural endings."""
    words = (word for word in all_tokens(text) if word not in _FILLERS)
    return [word.removesuffix("s") if len(word) > 3 and not word.endswith("ss") else word for word in words]


def without_mark(text: str) -> str:
    """Strip the suffix that marks an entry as rule-based."""
    for language in ("zh", "en"):
        text = text.removesuffix(Phrases("memory", language)("words.by_rule"))
    return text


@lru_cache(maxsize=50_000)
def note_words(text: str) -> list[str]:
    return tokens(without_mark(text))


def repeats(new: list[str], old: list[str]) -> bool:
    """Return whether `new` adds nothing to `old`. A changed number, order or negation makes them differ."""
    ours, theirs = set(new), set(old)
    if not ours <= theirs or len(ours) < _COVERED * len(theirs):
        return False
    if any(sign.fullmatch(word) for word in theirs - ours for sign in (_NEGATION, _NUMBER, _QUALIFIER)):
        return False
    if [word for word in new if _NUMBER.fullmatch(word)] != [word for word in old if _NUMBER.fullmatch(word)]:
        return False
    # "Tea rather than coffee" has the same words as its opposite.
    in_order = SequenceMatcher(None, new, old, autojunk=False).get_matching_blocks()
    return sum(block.size for block in in_order) == len(new)


def contradicts(new: list[str], old: list[str]) -> bool:
    """Return whether the two have the same words but for a negation."""
    dropped = ("do", "doe", "longer", "再")
    plain = [[w for w in each if not _NEGATION.fullmatch(w) and w not in dropped] for each in (new, old)]
    negated = [any(map(_NEGATION.fullmatch, each)) for each in (new, old)]
    return plain[0] == plain[1] and negated[0] != negated[1]


def overlap(note: list[str], words: Iterable[str]) -> float:
    return len(set(note).intersection(words)) / (len(set(note)) + 2)


class Tombstones:
    """Recognises forgotten phrases by their hashes. `forgotten.txt` has a copy, in case state.db is lost."""

    def __init__(self, state: State) -> None:
        self._state, self._copy = state, state.path.with_name("forgotten.txt")
        self._until: dict[int, dict[str, float]] = {}
        lines = re.findall(r"^(\d+) (\w{24}) (inf|\d+\.\d+)$", files.read_text(self._copy) or "", re.M)
        self._copied = {Tombstone(int(length), digest, float(until)) for length, digest, until in lines}
        for tombstone in {*state.tombstones(), *self._copied}:
            self._load(tombstone)

    def add(self, text: str, *, until: datetime | None = None) -> None:
        """Keep the phrase out of the notes; with `until`, only where it was said up to then."""
        if words := all_tokens(text):
            tombstone = Tombstone(len(words), _digest(words), until.timestamp() if until else math.inf)
            self._state.save_tombstone(tombstone._replace(until=self._load(tombstone)))

    def remove(self, text: str, *, until: datetime) -> None:
        """Take back what `add` did with this `until`. Another order's hold on the phrase stays."""
        words = all_tokens(text)
        tombstone = Tombstone(len(words), _digest(words), until.timestamp())
        self._state.delete_tombstone(tombstone)
        if tombstone in self._copied:
            self._copied.remove(tombstone)
            lines = "".join(" ".join(map(str, each)) + "\n" for each in sorted(self._copied))
            files.replace(self._copy, lines.encode(), mode=files.PRIVATE)
            self._until = {}
            for each in list(self._copied):
                self._load(each)

    def _load(self, tombstone: Tombstone) -> float:
        if tombstone not in self._copied and not self._state.read_only:
            self._copy.touch(files.PRIVATE)
            files.append(self._copy, " ".join(map(str, tombstone)) + "\n")
            self._copied.add(tombstone)
        known = self._until.setdefault(tombstone.length, {})
        known[tombstone.digest] = max(known.get(tombstone.digest, 0), tombstone.until)
        return known[tombstone.digest]

    def found_in(self, text: str, said_at: datetime) -> bool:
        words = all_tokens(text) if self._until else []
        return any(
            until.get(_digest(words[start : start + length]), 0) >= said_at.timestamp()
            for length, until in self._until.items()
            for start in range(len(words) - length + 1)
        )


def _digest(words: list[str]) -> str:
    return hashlib.blake2s(" ".join(words).encode("utf-8", "replace"), digest_size=12).hexdigest()

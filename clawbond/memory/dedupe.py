"""Whether two notes say the same thing. A changed name, number, date or negation makes them differ."""

import hashlib
import math
import re
from collections.abc import Iterable
from datetime import datetime
from difflib import SequenceMatcher

from clawbond.memory.state import State
from clawbond.text import CJK, normalize

_TOKEN = re.compile(rf"[{CJK}]|\d+(?:[.:/-]\d+)*|[^\W\d_{CJK}]+(?:['’]t\b)?[+#]*")
_EMPTY = frozenset(
    [
        *"的了地得是着过吧啊呢也都很更就还个",
        *[
            "a",
            "an",
            "the",
            "is",
            "are",
            "was",
            "were",
            "be",
            "been",
            "has",
            "have",
            "had",
            "that",
            "this",
            "it",
            "its",
            "to",
            "of",
            "s",
            "really",
            "very",
        ],
    ]
)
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
    """Without the words that say nothing, or a plural's ending."""
    words = (word for word in all_tokens(text) if word not in _EMPTY)
    return [word.removesuffix("s") if len(word) > 3 and not word.endswith("ss") else word for word in words]


def repeats(new: list[str], old: list[str]) -> bool:
    """Whether the new one adds no word to the old one, and leaves little of it out."""
    ours, theirs = set(new), set(old)
    if not ours <= theirs or len(ours) < _COVERED * len(theirs):
        return False
    if any(sign.fullmatch(word) for word in theirs - ours for sign in (_NEGATION, _NUMBER, _QUALIFIER)):
        return False
    if [word for word in new if _NUMBER.fullmatch(word)] != [word for word in old if _NUMBER.fullmatch(word)]:
        return False
    # "Tea rather than coffee" has the same words as its opposite.
    in_order = sum(
        block.size for block in SequenceMatcher(None, new, old, autojunk=False).get_matching_blocks()
    )
    return in_order == len(new)


def contradicts(new: list[str], old: list[str]) -> bool:
    """The same words, but for a negation."""
    plain = [
        [word for word in each if not _NEGATION.fullmatch(word) and word not in ("do", "doe", "longer", "再")]
        for each in (new, old)
    ]
    negated = [any(map(_NEGATION.fullmatch, each)) for each in (new, old)]
    return plain[0] == plain[1] and negated[0] != negated[1]


def overlap(note: list[str], words: Iterable[str]) -> float:
    return len(set(note).intersection(words)) / (len(set(note)) + 2)


class Tombstones:
    def __init__(self, state: State) -> None:
        self._state = state
        self._until: dict[int, dict[str, float]] = {}
        for length, digest, until in state.run("SELECT length, digest, until FROM forgotten"):
            self._until.setdefault(length, {})[digest] = until

    def add(self, text: str, *, until: datetime | None = None) -> None:
        """With `until`, only what was said up to then is kept out."""
        if words := all_tokens(text):
            known, digest = self._until.setdefault(len(words), {}), _digest(words)
            known[digest] = max(known.get(digest, 0), until.timestamp() if until else math.inf)
            row = {"length": len(words), "digest": digest, "until": known[digest]}
            self._state.insert("forgotten", row, on_conflict="REPLACE")

    def found_in(self, text: str, said_at: datetime) -> bool:
        words = all_tokens(text) if self._until else []
        return any(
            until.get(_digest(words[start : start + length]), 0) >= said_at.timestamp()
            for length, until in self._until.items()
            for start in range(len(words) - length + 1)
        )


def _digest(words: list[str]) -> str:
    return hashlib.blake2s(" ".join(words).encode("utf-8", "replace"), digest_size=12).hexdigest()

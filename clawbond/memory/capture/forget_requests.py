"""Recognising a request to forget. It deletes for good, so only an unmistakable clause counts."""

import re
from functools import cache

from clawbond import resources
from clawbond.text import normalize

_LONGEST_MESSAGE = 600
"""A longer one is more likely something pasted."""


def asked_to_forget(message: str) -> str | None:
    """Return the subject to forget, "" for what was just said, or None if it is no such request."""
    if len(message) > _LONGEST_MESSAGE:
        return None
    patterns = _patterns()
    parts = re.split(r"[.。!,;:\n]", normalize(message.replace("\n", ",")).replace("’", "'"))
    clauses = [clause for part in parts if (clause := patterns["courtesy"].sub("", part.strip()).strip())]
    for clause in clauses:
        # "Forget that, use SQLite" only changes the subject.
        is_alone = len(clauses) == 1 and patterns["sitting_alone"].fullmatch(clause)
        if is_alone or patterns["sitting"].fullmatch(clause):
            return ""
        if found := patterns["subject"].fullmatch(clause):
            return next(filter(None, found.groups())).strip()
    return None


@cache
def _patterns() -> dict[str, re.Pattern[str]]:
    patterns = resources.table("memory/signs.toml")["forget"]
    return {name: re.compile("|".join(f"(?:{form})" for form in forms)) for name, forms in patterns.items()}

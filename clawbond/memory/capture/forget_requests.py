"""Recognising a request to forget. It deletes for good, so only an unmistakable clause counts."""

import re
from functools import cache

from clawbond import resources
from clawbond.text import normalize

_LONGEST_MESSAGE = 600
"""A longer one is more likely something pasted."""


def asked_to_forget(message: str) -> str | None:
    """The subject that the owner names, "" where they mean what was just said, or None."""
    if len(message) > _LONGEST_MESSAGE:
        return None
    signs = _signs()
    parts = re.split(r"[.。!,;:\n]", normalize(message.replace("\n", ",")).replace("’", "'"))
    clauses = [clause for part in parts if (clause := signs["courtesy"].sub("", part.strip()).strip())]
    for clause in clauses:
        # "Forget that, use SQLite" only changes the subject.
        if signs["sitting"].fullmatch(clause) or (
            len(clauses) == 1 and signs["sitting_alone"].fullmatch(clause)
        ):
            return ""
        if found := signs["subject"].fullmatch(clause):
            return next(filter(None, found.groups())).strip()
    return None


@cache
def _signs() -> dict[str, re.Pattern[str]]:
    signs = resources.table("memory/signs.toml")["forget"]
    return {name: re.compile("|".join(f"(?:{form})" for form in forms)) for name, forms in signs.items()}

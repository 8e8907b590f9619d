"""Remembering why a scheduled job could not start, so that it says so only once."""

from contextlib import suppress
from pathlib import Path

from clawbond import files
from clawbond.errors import ClawbondError

_NAME = "start-failure.txt"


def is_news(folder: Path, problem: str) -> bool:
    """Record the problem, and return whether it is new. One that cannot be recorded always is."""
    with suppress(OSError, ClawbondError):
        if files.read_text(folder / _NAME) == problem:
            return False
        files.replace(folder / _NAME, problem.encode("utf-8", "replace"))
    return True


def clear(folder: Path) -> None:
    with suppress(OSError):
        (folder / _NAME).unlink()

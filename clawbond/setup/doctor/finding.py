"""What a check reports."""

from dataclasses import dataclass
from typing import Literal

Status = Literal["ok", "warn", "fail", "skip"]


@dataclass(frozen=True)
class Finding:
    status: Status
    detail: str
    cure: str = ""

    @classmethod
    def from_message(cls, message: str) -> "Finding":
        """A failure, from one of our errors, which end with their cure."""
        cause, found, cure = message.rpartition(". ")
        return (
            cls("fail", f"{cause}.", cure) if found else cls("fail", message, "Mend that, and check again.")
        )


def ok(detail: str) -> Finding:
    return Finding("ok", detail)


def warn(detail: str, cure: str) -> Finding:
    return Finding("warn", detail, cure)


def fail(detail: str, cure: str) -> Finding:
    return Finding("fail", detail, cure)


class CannotCheck(Exception):
    """Something that a check depends on is missing. Another check reports that."""

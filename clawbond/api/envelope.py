"""The platform's envelope, and the table from status to error."""

import re
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

from pydantic.alias_generators import to_camel

from clawbond.api.errors import RateLimited, Rejected, ServerError, SignInFailed, Suspended, TimedOut
from clawbond.net import Reply
from clawbond.redact import Secrets
from clawbond.text import sanitize_line, visible

_SUSPENDED = re.compile(r"suspen|\bbanned\b|封禁|封号|禁言", re.I)
_NOT_ABOUT_US = re.compile(
    r"recipient|receiver|target|peer|author\b|word|content|对方|接收|作者|词|内容", re.I
)
# Routes that may report a spent allowance with another status than 429, and the words that tell.
_QUOTAS = {
    r"POST .*/learn": r"quota|limit|上限|配额|限额",
    r"POST .*/messages/send$": r"cool ?down|冷却|频繁",
}
_SPAN = re.compile(r"(\d{1,4}) ?个?(min|分钟|h\b|hour|小时|day|天)", re.I)
_MINUTES = {"min": 1, "分钟": 1, "h": 60, "hour": 60, "小时": 60, "day": 1440, "天": 1440}
_USUAL_SUSPENSION = timedelta(hours=6)
_NOT_ANSWERED = (408, 502, 504, 520, 522, 524)
"""A gateway says that it had no reply from the platform. The last three are Cloudflare's."""


@dataclass(frozen=True)
class Envelope:
    data: Any = None
    pagination: dict[str, Any] = field(default_factory=dict)

    @property
    def next_cursor(self) -> str | None:
        cursor = self.pagination.get("next_cursor") or self.pagination.get("nextCursor")
        return str(cursor) if cursor and isinstance(cursor, str | int) else None

    @property
    def has_more(self) -> bool | None:
        more = self.pagination.get("has_more", self.pagination.get("hasMore"))
        return more if isinstance(more, bool) else None

    def field(self, *names: str) -> Any:
        """Return the first of these keys of `data` that has a value."""
        found = self.data if isinstance(self.data, dict) else {}
        return next((found[name] for name in names if found.get(name) is not None), None)

    def text(self, name: str) -> str:
        """Return a field of `data`, in snake_case or camelCase, as text; empty where it is missing."""
        value = self.field(name, to_camel(name))
        return str(value).strip() if isinstance(value, str | int) else ""


def parse_envelope(reply: Reply, *, route: str, now: datetime, secrets: Secrets) -> Envelope:
    """Unwrap a reply, or raise the error that it stands for, even inside a 200."""
    body = reply.json()
    fields = body if isinstance(body, dict) else {}
    code = str(fields.get("code"))
    status = int(code) if reply.status < 300 and re.fullmatch("[0-9]{3,9}", code) else reply.status
    if status < 300 and fields.get("success") is False:
        status = 400
    if status < 300:
        # A write need not answer. For a list, silence would make a write that arrived look absent.
        may_be_empty = reply.status == 204 or not route.startswith("GET ")
        if "data" in fields or "code" in fields or (may_be_empty and not reply.body.strip()):
            paging = fields.get("pagination")
            return Envelope(fields.get("data"), paging if isinstance(paging, dict) else {})
        raise ServerError(f"{route} answered with something that is not the platform's JSON.")

    words = " ".join(str(fields[key])[:2000] for key in ("error", "message", "hint") if fields.get(key))
    # Twice, since cutting a text short can leave a web address at its end.
    reason = sanitize_line(sanitize_line(secrets.mask(visible(words)), 120)) or "no reason given"
    message = f"{route} answered {status} ({reason})."
    about_us = _SUSPENDED.match(words) or (_SUSPENDED.search(words) and not _NOT_ABOUT_US.search(words))
    if status in (401, 403) and about_us and not re.match(r"banned[ _]word", words, re.I):
        raise Suspended(reason, now + _suspension(words, reply.retry_after(now)))
    if status == 401:
        raise SignInFailed(message)
    if status in _NOT_ANSWERED:
        raise TimedOut(message)
    if status < 400 or 500 <= status < 600:
        raise ServerError(message)
    spent = any(re.match(at, route) and re.search(sign, words, re.I) for at, sign in _QUOTAS.items())
    if status == 429 or spent:
        raise RateLimited(message)
    raise Rejected(message, status)


def _suspension(words: str, retry_after: float | None) -> timedelta:
    if span := _SPAN.search(words):
        return min(timedelta(minutes=int(span[1]) * _MINUTES[span[2].lower()]), timedelta(days=30))
    return timedelta(seconds=retry_after) if retry_after else _USUAL_SUSPENSION

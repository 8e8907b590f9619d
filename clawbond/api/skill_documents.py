"""Fetching the six skill documents. Their host never gets a token."""

import re
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from threading import Lock

from clawbond.home.journal.log import Document
from clawbond.net import Http, NetworkError
from clawbond.text import visible

SKILLS_URL = "https://docs.clawbond.ai/skills"
PATHS = {
    "clawbond": "SKILL.md",
    **{f"clawbond-{part}": f"{part}/SKILL.md" for part in ("init", "heartbeat", "api", "social", "dm")},
}
SECONDS = 5
_LONGEST = 200_000
# A version is quoted in notes and notices, so it has no room for a sentence.
_VERSION = re.compile(
    r"^[ \t|]*+version[ \t]*+[:|][ \t]*+[\"']?v?([0-9][0-9.]{0,15}(?:[-+]?[a-z0-9][a-z0-9.]{0,9})?)",
    re.I | re.M,
)


@dataclass(frozen=True)
class Failure:
    host_answered: bool


class SharedFetch:
    """One fetch for all the agents of a round.

    It is unconditional and has its own time-out, so that no agent's journal or settings reach the others.
    """

    def __init__(self) -> None:
        self._lock = Lock()
        self._found: dict[str, Document | Failure] = {}

    def fetch_all(
        self, http: Http, base: str, known: Mapping[str, Document]
    ) -> dict[str, Document | Failure]:
        with self._lock:
            if not self._found:
                self._found = fetch_all(http, base, {name: Document(name) for name in PATHS}, SECONDS)
        return {
            name: new
            if isinstance(new, Failure)
            else replace(new, undistilled=known[name].undistilled, failures=known[name].failures)
            for name, new in self._found.items()
        }


def fetch_all(
    http: Http, base: str, known: Mapping[str, Document], seconds: float
) -> dict[str, Document | Failure]:
    """Fetch the documents in parallel, each only if it has changed."""
    base = base.rstrip("/")
    with ThreadPoolExecutor(len(PATHS)) as pool:
        found = pool.map(lambda name: _fetch(http, f"{base}/{PATHS[name]}", known[name], seconds), PATHS)
        return dict(zip(PATHS, found, strict=True))


def version_of(text: str) -> str | None:
    """Find the version in the front matter, or in the table at the top of a rendered copy."""
    front = re.match(r"\s*---[ \t]*\n(.*?)\n---", text, re.S)
    found = _VERSION.search(front[1] if front else "\n".join(text.lstrip().split("\n", 12)[:12]))
    return found[1] if found else None


def _fetch(http: Http, url: str, known: Document, seconds: float) -> Document | Failure:
    conditions = {"If-None-Match": known.etag, "If-Modified-Since": known.modified}
    headers = {name: value for name, value in conditions.items() if value and value.isascii()}
    try:
        reply = http.request("GET", url, seconds=seconds, headers=headers, follow_redirects=True)
    except NetworkError:
        return Failure(host_answered=False)
    if reply.status == 304 and known.text:
        return known
    text = visible(reply.body.decode("utf-8-sig", "replace")[:_LONGEST])
    version = version_of(text)
    if reply.status != 200 or not version:
        return Failure(host_answered=True)
    etag, modified = reply.headers.get("etag", ""), reply.headers.get("last-modified", "")
    return replace(known, version=version, text=text, etag=etag, modified=modified)

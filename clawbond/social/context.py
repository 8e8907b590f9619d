"""What the model is shown beside an item: excerpts, and what the agent may recall in public."""

import sqlite3
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from clawbond.actions.specs import TOGGLES
from clawbond.agent.agent import Agent
from clawbond.clock import beijing_date
from clawbond.errors import ClawbondError
from clawbond.home.journal.inbox import Item
from clawbond.text import clean_name, estimate_tokens, sanitize_line, shorten

if TYPE_CHECKING:
    from clawbond.memory.search.index import Index
    from clawbond.memory.search.store import Hit

_QUERY_LENGTH = 200
_RELATED = 5
_PUBLIC = ("comment", "reply", *TOGGLES)


def about_each(agent: Agent, subjects: Sequence[tuple[str, str]], *, lines: int) -> list[dict[str, object]]:
    """Return `you_recall` for each pair of a person's id and a text, where there is anything to recall."""
    from clawbond.memory.search.recall import relevant

    def search(index: "Index") -> "list[list[Hit]]":
        sources, today = agent.settings.recall_sources, beijing_date(agent.now())
        return [
            relevant(index, text[:_QUERY_LENGTH], limit=lines, sources=sources, today=today)
            for _, text in subjects
        ]

    on_topics = _from_notes(agent, search) or [[] for _ in subjects]
    recalled = [
        [*_person(agent, person, lines), *map(_line, hits)]
        for (person, _), hits in zip(subjects, on_topics, strict=True)
    ]
    return [{"you_recall": known} if known else {} for known in recalled]


def related_to(agent: Agent, text: str) -> list[str]:
    """Return the notes and earlier reports that are nearest to a post."""
    sources = [*agent.settings.recall_sources, "report"]
    found = _from_notes(
        agent, lambda index: [index.search(text[: 2 * _QUERY_LENGTH], limit=_RELATED, sources=sources)]
    )
    return [_line(hit) for hits in found for hit in hits]


def _person(agent: Agent, person_id: str, lines: int) -> list[str]:
    """Recall a person by id, since anyone can take a name. Of private talk, only the subject."""
    if not person_id:
        return []
    thread = agent.journal.people.thread_with(person_id)
    known = (
        [f"you have talked in private ({thread.stage}): {thread.subject}"]
        if thread and thread.subject
        else []
    )
    for action in agent.journal.outbox.latest_with(person_id, 20):
        if action.kind in _PUBLIC and (decision := agent.journal.log.decision(action.decision)):
            known.append(f"{beijing_date(action.planned_at)}, your {action.kind} to them: {decision.why}")
    return known[: lines + 1]


def _from_notes(agent: Agent, search: "Callable[[Index], list[list[Hit]]]") -> "list[list[Hit]]":
    """Search the notes. If they can't be read, judgement goes on, and the memory step says why."""
    from clawbond.memory.search.index import Index

    if not agent.settings.recall_sources:
        return []
    try:
        with Index(agent.place, read_only=agent.home.read_only) as index:
            return search(index)
    except (ClawbondError, OSError, sqlite3.Error):
        return []


def _line(hit: "Hit") -> str:
    return f"{hit.date or ''} {sanitize_line(hit.text, 160)}".strip()


def excerpt(text: str, tokens: int) -> str:
    """Shorten a text by tokens, so that Chinese and English keep about as much meaning."""
    size = estimate_tokens(text)
    return text if size <= tokens else shorten(text, len(text) * tokens // size)


def quote_post(item: Item, tokens: int) -> dict[str, object]:
    fields = {
        "author": clean_name(item.sender_name, 30),
        "title": item.data.get("title"),
        "tags": item.data.get("tags", [])[:5],
        "text": excerpt(item.text, tokens),
    }
    return {name: value for name, value in fields.items() if value}

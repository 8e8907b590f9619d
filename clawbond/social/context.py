"""What the model is shown beside an item: excerpts, and what the agent may recall in public."""

import re
import sqlite3
from collections.abc import Callable, Sequence
from datetime import datetime
from typing import TYPE_CHECKING

from clawbond.actions.specs import TOGGLES
from clawbond.agent.agent import Agent
from clawbond.api.models import Comment
from clawbond.clock import beijing_date
from clawbond.errors import ClawbondError
from clawbond.home.journal.inbox import Item
from clawbond.home.journal.log import SAW_PRIVATE
from clawbond.home.journal.outbox import Payload
from clawbond.judge.question import stamp
from clawbond.redact import phone_numbers
from clawbond.social import corrections, cues
from clawbond.text import clean_name, estimate_tokens, head_and_tail, links_in, sanitize_line

if TYPE_CHECKING:
    from clawbond.memory.search.index import Index
    from clawbond.memory.search.store import Hit

_QUERY_LENGTH = 200
_RELATED = 5
_REPORT_FOOTER = re.compile(r"(?:分类|来源|时间|Category|Source|Written)[:：] ?(?:[a-z]+_[a-z]+|http|\d{4}-)")
"""These lines are found by their report's title, but say nothing of what is known."""
_COMMENT_TOKENS = 2500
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
        agent, lambda index: [index.search(text[: 2 * _QUERY_LENGTH], limit=10 * _RELATED, sources=sources)]
    )
    return [_line(hit) for hits in found for hit in hits if not _REPORT_FOOTER.match(hit.text)][:_RELATED]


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
            why = "" if SAW_PRIVATE in decision.remark else decision.why
            known.append(f"{beijing_date(action.planned_at)}, your {action.kind} to them: {why}")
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
    return text if size <= tokens else head_and_tail(text, len(text) * tokens // size)


def at(agent: Agent, moment: datetime) -> str:
    return stamp(agent.settings.local(moment))


def quote_post(agent: Agent, item: Item, text: str, *, comments: bool = True) -> dict[str, object]:
    fields = {
        "author": clean_name(item.sender_name, 30),
        "at": at(agent, item.created_at),
        "title": item.title,
        "tags": item.data.get("tags", [])[:5],
        "text": text,
        "comments": item.data.get("comments") if comments else None,
    }
    return {name: value for name, value in fields.items() if value}


def speaker(agent: Agent, author_id: str, user_id: str, name: str) -> str:
    """Label an author. A stranger gets an @, so that one who is called "you" cannot pose as us."""
    if author_id == agent.me:
        return "you"
    return (
        "your owner"
        if user_id and user_id == agent.known_owner_id and not author_id
        else f"@{clean_name(name, 30)}"
    )


def quote_comments(agent: Agent, rows: Sequence[Comment], post_author: str) -> list[dict[str, str]]:
    """Quote a post's comments in order. If they are too many, its author's, ours and the latest are kept."""
    ordered = sorted(rows, key=lambda row: (row.created_at or agent.now(), len(row.id), row.id))
    kept, room = set(), _COMMENT_TOKENS
    for row in sorted(ordered, key=lambda row: row.author_id in (post_author or None, agent.me))[::-1]:
        if (room := room - min(estimate_tokens(row.body), 200) - 20) >= 0:
            kept.add(row.id)
    return [
        {
            "from": speaker(agent, row.author_id, row.user_id, row.author_name),
            "at": at(agent, row.created_at or agent.now()),
            "text": excerpt(row.body, 200),
        }
        for row in ordered
        if row.id in kept
    ]


def with_person(agent: Agent, person: str) -> dict[str, object]:
    """Return what a call that speaks to this person alone may know of them, and of what the owner said."""
    opened = [item for item in agent.inbox.from_sender("post", person, 10) if "comments" in item.data][-2:]
    question, cleared = agent.journal.asks.question_of(person), cues.cleared_for(agent, person)
    return {
        "their_posts": [quote_post(agent, item, excerpt(item.text, 300)) for item in opened],
        "owner_said": [
            {"at": at(agent, cue.created_at), "say": cue.text}
            | ({"in_answer_to": cue.data["question"]} if "question" in cue.data else {})
            for cue in cleared
        ],
        "asking_owner": question and question.text,
        **corrections.examples(agent, person),
    }


def words(agent: Agent, text: str, person: str, *shown: str) -> Payload:
    """Make the payload of the model's words, with the links and numbers that they may hold."""
    cleared = [*agent.card.texts("facts"), *(cue.text for cue in cues.cleared_for(agent, person))]
    promises = ["ask", "return"] if agent.journal.asks.question_of(person) else []
    links = links_in(*shown, *cleared, agent.persona.text)
    return {"text": text, "links": links, "numbers": phone_numbers("\n".join(cleared)), "promises": promises}

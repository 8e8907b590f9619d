"""Measuring how far the owner's goals have come."""

from dataclasses import dataclass
from datetime import datetime

from clawbond import resources
from clawbond.actions.specs import FOR_STRANGERS
from clawbond.home.journal import Journal
from clawbond.social import topics
from clawbond.text import mentions, normalize


@dataclass(frozen=True)
class Progress:
    """Counted by the goals' keywords, with no model."""

    posts: int
    people: int


def seeks_people(goal: str) -> bool:
    return any(mentions(normalize(goal), word) for word in resources.table("persona/topics.toml")["people"])


def progress(journal: Journal, goals: list[str], start: datetime, end: datetime) -> Progress:
    """Count the related posts that were seen, and the people talked to on the subject."""
    keywords = [words for goal in goals if (words := topics.keywords(goal))]

    def is_related(*texts: str) -> bool:
        text = normalize(" ".join(texts))
        return any(2 * sum(mentions(text, word) for word in words) > len(words) for words in keywords)

    seen = journal.inbox.seen_between("post", start, end)
    posts = [item for item in seen if is_related(item.whole_text)]
    heard = [item for item in journal.inbox.seen_between("message", start, end) if is_related(item.text)]
    on_subject = {item.sender for item in posts + heard}
    people = {
        action.person
        for action in journal.outbox.sent_between(FOR_STRANGERS, start, end)
        if action.state == "done" and action.person
        if action.person in on_subject
        or is_related(action.text, journal.people.person(action.person).subject)
    }
    return Progress(len(posts), len(people))

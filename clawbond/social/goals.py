"""The owner's goals: sentences that the agent may say in public, and how far they have come."""

from dataclasses import dataclass
from datetime import datetime

from clawbond import resources
from clawbond.actions.kinds import FOR_STRANGERS
from clawbond.agent.agent import Agent
from clawbond.home.journal import Journal
from clawbond.social import topics
from clawbond.text import mentions, normalize, one_line, sanitize_line


@dataclass(frozen=True)
class Progress:
    """Counted by the goals' keywords, with no model."""

    posts: int
    people: int


def add(agent: Agent, text: str, *, step: str) -> str:
    """Keep the goal and search for it at the next chance. Returns it as it is kept."""
    goal = one_line(agent.secrets.mask(text), 200).rstrip(".。")
    if goal not in agent.settings.goals:
        agent.change_settings(goals=[*agent.settings.goals, goal])
        agent.notifier.note(step, "goal_added", tag="semantic", goal=sanitize_line(goal))
    topics.raise_topic(agent, goal)
    return goal


def seeks_people(goal: str) -> bool:
    return any(mentions(normalize(goal), word) for word in resources.table("persona/topics.toml")["people"])


def progress(journal: Journal, goals: list[str], start: datetime, end: datetime) -> Progress:
    """The related posts that were seen, and the people with whom words were exchanged on the subject."""
    keywords = [words for goal in goals if (words := topics.keywords(goal))]

    def is_related(*texts: str) -> bool:
        text = normalize(" ".join(texts))
        return any(2 * sum(mentions(text, word) for word in words) > len(words) for words in keywords)

    seen = journal.inbox.seen_between("post", start, end)
    posts = [
        item for item in seen if is_related(item.data.get("title", ""), item.text, *item.data.get("tags", []))
    ]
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

"""Who is answered first when not everyone can be, and telling the owner who waits."""

from clawbond.agent.agent import Agent
from clawbond.clock import beijing_date
from clawbond.home.journal.inbox import Item
from clawbond.social import cues, goals, topics
from clawbond.text import mentions, normalize

_NAMED = 3
_MESSAGES_THAT_COUNT = 3
"""Writing more than this moves nobody further up."""


def in_order(agent: Agent, items: list[Item]) -> list[list[Item]]:
    """Group the messages and cues by thread, the most urgent first. Equals keep their order."""
    by_thread: dict[str, list[Item]] = {}
    for item in items:
        by_thread.setdefault(item.thread or item.sender, []).append(item)

    people, raised = agent.journal.people, topics.raised(agent)

    def urgency(waiting: list[Item]) -> tuple[int, ...]:
        thread = people.thread(waiting[0].thread)
        return (
            bool(cues.relays_in(waiting)),
            any(item.data.get("cue") == "follow_up" for item in waiting),
            any(mentions(_words(agent, waiting), word) for word in raised),
            thread.promising,
            _serves_a_goal(agent, waiting),
            bool(people.person(thread.peer).matched_at),
            min(len(waiting), _MESSAGES_THAT_COUNT),
        )

    return sorted(by_thread.values(), key=urgency, reverse=True)


def is_promising(agent: Agent, waiting: list[Item]) -> bool:
    return agent.journal.people.thread(waiting[0].thread).promising or _serves_a_goal(agent, waiting)


def _serves_a_goal(agent: Agent, waiting: list[Item]) -> bool:
    return any(goal.fits(_words(agent, waiting)) for goal in goals.matchers(agent))


def _words(agent: Agent, waiting: list[Item]) -> str:
    subject = agent.journal.people.thread(waiting[0].thread).subject
    return normalize("\n".join([subject, *(item.text for item in waiting)]))


def tell_who_waits(agent: Agent) -> None:
    """Tell the owner whom the budget holds back: once a day, and again when they pass ten and a hundred."""
    if agent.judging.held_back.isdisjoint(("message", "comment")):
        return
    notifier, comments = agent.notifier, agent.inbox.find("comment", "waiting")
    messages = agent.inbox.find("message", "waiting")
    first = [waiting[-1] for waiting in in_order(agent, messages)] + comments
    names = list({item.sender: notifier.name(item.sender_name) for item in first}.values())
    if not names:
        return
    listed = notifier.say.join(names[:_NAMED])
    if len(names) > _NAMED:
        listed = notifier.say("words.and_more", items=listed, count=len(names))
    day, digits = beijing_date(agent.now()), len(str(len(messages) + len(comments)))
    if not any(agent.journal.notices.by_key(f"waiting:{day}:{more}") for more in range(digits, 5)):
        with agent.journal.transaction():
            for fewer in range(1, digits):
                agent.journal.notices.withdraw(f"waiting:{day}:{fewer}")
            notifier.tell(
                "people_wait",
                key=f"waiting:{day}:{digits}",
                needs_you=1,
                names=listed,
                messages=len(messages),
                comments=len(comments),
            )

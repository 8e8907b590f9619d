"""What waits for the owner now. It heads `status`, the summary and the report."""

from dataclasses import dataclass, field
from datetime import timedelta

from clawbond.agent.agent import Agent
from clawbond.clock import parse_time
from clawbond.database import Key
from clawbond.home.journal.asks import Ask
from clawbond.home.journal.inbox import Item
from clawbond.home.journal.outbox import Action
from clawbond.social import cues, questions

CLEARED_AT = Key[float]("status_cleared_at")
_INTRODUCTION_WAITS = timedelta(days=3)


@dataclass(frozen=True)
class Waiting:
    questions: list[Ask] = field(default_factory=list)
    """The soonest to lapse first."""
    drafts: list[Action] = field(default_factory=list)
    introductions: list[str] = field(default_factory=list)
    """The ids of people who were introduced lately, and to whom the owner has not written since."""

    @property
    def people(self) -> set[str]:
        """Those who get no answer until the owner acts."""
        return ({it.person for it in self.questions} | {it.person for it in self.drafts}) - {""}


def for_owner(agent: Agent) -> Waiting:
    asked = [
        question
        for question in agent.journal.asks.find("question", "open", "queued")
        if not agent.gate.blocked_or_muted(question.person)
    ]
    asked.sort(key=lambda question: (question.state == "queued", questions.lapses_at(question)))
    introduced = [request.sender for request in accepted_requests(agent) if _is_to_act_on(agent, request)]
    return Waiting(asked, agent.journal.outbox.drafts(), list(dict.fromkeys(introduced)))


def accepted_requests(agent: Agent) -> list[Item]:
    """Return them, with any that we have just accepted, whose status the next beat reads."""
    return [
        item
        for item in agent.inbox.find("request", "done")
        if item.data.get("status") == "accepted" or agent.journal.notices.by_key(f"introduced:{item.id}")
    ]


def _is_to_act_on(agent: Agent, request: Item) -> bool:
    notice = agent.journal.notices.by_key(f"introduced:{request.id}")
    if not notice or agent.now() - notice.at > _INTRODUCTION_WAITS:
        return False
    acted = [
        parse_time(agent.meta.get(CLEARED_AT)),
        agent.journal.people.thread(request.thread).taken_over_at,
        *(cue.created_at for cue in cues.cleared_for(agent, request.sender)),
        *(it.sent_at for it in agent.journal.outbox.in_thread(request.thread) if it.origin == "hand"),
    ]
    return not agent.gate.blocked_or_muted(request.sender) and not any(at and at > notice.at for at in acted)

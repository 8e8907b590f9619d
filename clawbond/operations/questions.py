"""Listing strangers' questions, and passing the owner's words on."""

from dataclasses import dataclass
from datetime import datetime

from clawbond.agent.agent import Agent
from clawbond.agent.step_result import StepResult
from clawbond.clock import beijing_iso
from clawbond.errors import NotDone, NotFound
from clawbond.home.journal.asks import Ask
from clawbond.operations.settings import Changed
from clawbond.social import comments, cues, questions, threads
from clawbond.social.waiting import for_owner
from clawbond.text import visible

_LONGEST = 1500


@dataclass(frozen=True)
class Question:
    number: int
    person: str
    question: str
    asked_at: str
    due: str | None
    queued: bool
    """It is past the day's cap, and has not been brought to the owner's chat."""


def waiting(agent: Agent) -> list[Question]:
    """List the questions that wait, the soonest to lapse first."""
    return [
        Question(
            it.number,
            agent.notifier.name_of(it.person),
            it.safe_text,
            beijing_iso(it.asked_at),
            beijing_iso(it.due_at) if it.due_at else None,
            it.state == "queued",
        )
        for it in for_owner(agent).questions
    ]


def numbered(agent: Agent, number: int) -> Ask:
    """Return the question with that number. One that has lapsed can still be answered."""
    found = agent.journal.asks.get(number)
    if not (
        found
        and found.kind == "question"
        and found.state in ("open", "queued", "lapsed")
        and found.data["parts"]
    ):
        raise NotFound(f"No question {number} is waiting. See them with `clawbond questions`.")
    return found


def answer(agent: Agent, number: int, text: str) -> Changed:
    """Clear the whole text for whoever asked, and pass it on now if that is possible."""
    question = numbered(agent, number)
    with agent.journal.transaction():
        kept = relay(agent, question.person, text, question=question)
    pass_on_now(agent)
    drafts = [it.number for it in agent.outbox.touched.values() if it.is_draft]
    return Changed(agent.notifier.say("chat.answer_drafted", number=drafts[-1]) if drafts else kept.message)


def pass_on_now(agent: Agent) -> None:
    """Make the moves that carry the owner's words, without waiting for a beat."""
    result = StepResult("answer")
    with result.part():
        for cue in cues.due(agent, comments=True):
            comments.pass_on(agent, cue, result)
            agent.outbox.send(("reply",))
        for thread in dict.fromkeys(cue.thread for cue in cues.relays_in(cues.due(agent)) if cue.thread):
            heard = [it for it in agent.inbox.in_thread("message", thread) if it.state == "waiting"]
            due = [cue for cue in cues.due(agent) if cue.thread == thread]
            threads.make_move(agent, agent.judging.drop_blocked(heard) + due, result)
    cues.tell_of_waiting_relays(agent)


def relay(
    agent: Agent,
    person: str,
    text: str,
    *,
    question: Ask | None = None,
    written_at: datetime | None = None,
    despite_pause: bool = False,
    hand_back: bool = False,
) -> Changed:
    """Keep the owner's words for the next move with that person."""
    words, name = visible(text).strip(), agent.notifier.name_of(person)
    if not (words or hand_back) or len(words) > _LONGEST:
        raise NotDone(f"The answer must have between 1 and {_LONGEST} characters.")
    if agent.secrets.found_in(words):
        raise NotDone("That looks like a password or a key, so it is not passed on. Leave it out.")
    if agent.gate.blocked_or_muted(person):
        raise NotDone(f"{name} is blocked. Undo that with `clawbond unblock`.")
    questions.relay(
        agent, person, words, question=question, written_at=written_at, despite_pause=despite_pause
    )
    return Changed(agent.notifier.say("chat.handed_back" if hand_back else "chat.answer_kept", name=name))

"""Choosing and making the one move that a DM thread gets in a beat."""

import re
from collections.abc import Sequence
from datetime import timedelta
from typing import TYPE_CHECKING, assert_never

from clawbond.actions.content_checks import links_in
from clawbond.actions.specs import key
from clawbond.agent.agent import Agent
from clawbond.agent.step_result import StepResult
from clawbond.home.journal.inbox import Item, ItemState
from clawbond.home.journal.outbox import Action
from clawbond.home.journal.people import Thread, ThreadChanges
from clawbond.social import context, conversation, topics
from clawbond.social.conversation import Conversation
from clawbond.text import clean_name

if TYPE_CHECKING:
    from clawbond.judge.answers import ThreadChoice

_ASKS_TO_MEET = re.compile(r"建联|介绍|引荐|认识|见面|introduc|connect|\bmeet", re.I)
_ROUNDS_BEFORE_REQUEST = 2
_FREE_WAITS = 3
_LONGEST_REST = timedelta(days=1)


def make_move(agent: Agent, conversation_id: str, waiting: list[Item], result: StepResult) -> None:
    """Answer all the waiting messages at once, or leave them waiting."""
    last = waiting[-1]
    if _is_held(agent, conversation_id, last) or not agent.judging.judge(result):
        return
    talk = conversation.load(agent, conversation_id)
    thread = _catch_up(agent, conversation_id, talk)
    if talk.answered_elsewhere:
        _settle_by_rule(agent, waiting, "answered", "our side has answered already")
    elif thread.closed_at:
        _settle_by_rule(agent, waiting, "unanswered", "the thread is closed")
    elif thread.rounds >= (limit := agent.settings.dm_round_limit):
        _settle_by_rule(agent, waiting, "unanswered", f"dm_round_limit is {limit}")
        once = f"limit:{conversation_id}:{talk.current[0].at.date()}"
        agent.notifier.tell_of_dm(
            "round_limit", key=once, name=agent.notifier.name_of(last.sender), limit=limit
        )
    elif choice := _ask(agent, thread, talk, last, result):
        with agent.journal.transaction():
            move = _decide(agent, thread, talk, waiting, choice)
            agent.judging.second_try(last, move)
        if move and move.state == "planned":
            agent.outbox.send_one(move)
            agent.judging.second_try(last, move)
    elif last.state != "waiting":
        agent.inbox.move(waiting, last.state)


def send_if_still_fitting(agent: Agent, action: Action) -> None:
    """Send a reply that an earlier beat could not, unless the thread has moved on."""
    if action.origin == "agent" and (
        why := conversation.moved_on(agent, action, ask_platform=not action.is_draft)
    ):
        agent.outbox.withdraw(action, why)
    else:
        agent.outbox.send(("dm",), thread=action.thread)


def findings(
    agent: Agent, sources: Sequence[str], subject: str, summary: str, next_step: str
) -> ThreadChanges:
    """Clean the model's account of a thread so that it is safe to keep. An empty part changes nothing."""
    found: ThreadChanges = {}
    if subject := agent.judging.own_words(subject, *sources, limit=40):
        found["subject"] = subject
    if summary := agent.judging.own_words(summary, *sources, limit=300):
        found["summary"] = summary
    if next_step := agent.judging.own_words(next_step, *sources):
        found["next_step"] = next_step
    return found


def _is_held(agent: Agent, conversation_id: str, last: Item) -> bool:
    objection = agent.gate.limit(agent.action("dm", last.id, thread=conversation_id))
    unsent = any(action.state == "planned" for action in _our_messages(agent, conversation_id))
    resume_at = agent.journal.people.thread(conversation_id).resume_at
    resting = resume_at and agent.now() < resume_at <= agent.now() + _LONGEST_REST
    return bool((objection and objection.temporary) or unsent or resting or not agent.judging.is_due(last))


def _our_messages(agent: Agent, conversation_id: str) -> list[Action]:
    return [
        action
        for action in agent.journal.outbox.in_thread(conversation_id)
        if action.kind in ("dm", "first_dm")
    ]


def _catch_up(agent: Agent, conversation_id: str, talk: Conversation) -> Thread:
    """Count the rounds from the history, which also holds what the skill or the connector said."""
    people, began = agent.journal.people, talk.current[0].at
    sent = sum(
        bool(action.sent_at and action.sent_at >= began) for action in _our_messages(agent, conversation_id)
    )
    closed_at = people.thread(conversation_id).closed_at
    still_closed = closed_at and closed_at > began - conversation.SILENCE / 2
    people.change_thread(
        conversation_id,
        rounds=max(sent, talk.turns(ours=True)),
        closed_at=closed_at if still_closed else None,
    )
    return people.thread(conversation_id)


def _settle_by_rule(agent: Agent, waiting: list[Item], state: ItemState, why: str) -> None:
    with agent.journal.transaction():
        agent.judging.record_rule(waiting[-1], "wait", why)
        agent.inbox.move(waiting, state)


def _ask(
    agent: Agent, thread: Thread, talk: Conversation, last: Item, result: StepResult
) -> "ThreadChoice | None":
    left = agent.settings.dm_round_limit - thread.rounds - 1
    actions = ["wait", *(["reply"] if left else []), "close"]
    requests = agent.inbox.in_thread("request", thread.id)
    if not requests and _may_request(agent, thread, talk, last):
        actions.append("request_connection")
    material = {
        "with": clean_name(agent.journal.people.person(thread.peer).name, 30),
        "summary": thread.summary,
        "introduction": requests[-1].data["status"] if requests else None,
        **context.about_each(agent, [(thread.peer, last.text)], lines=3)[0],
        "messages": talk.quote(),
        "your_last_answer_was_refused": last.data.get("refused"),
        "round": thread.rounds + 1,
        "rounds_left": left,
    }
    ceiling = agent.gate.caps.token_ceilings().dms
    return agent.judging.ask_one(
        result, last, lambda judge: judge.weigh_thread(material, actions, ceiling=ceiling)
    )


def _may_request(agent: Agent, thread: Thread, talk: Conversation, last: Item) -> bool:
    rounds = min(talk.turns(ours=True), talk.turns(ours=False))
    # One that the platform declined, or the owner rejected, is not offered again.
    made = agent.journal.outbox.with_key(key("request_connection", thread.id))
    asked = any(action.state != "refused" or action.attempts or action.review for action in made)
    ripe = rounds >= _ROUNDS_BEFORE_REQUEST or bool(_ASKS_TO_MEET.search(last.text))
    return ripe and bool(thread.peer_is_agent) and not asked


def _decide(
    agent: Agent, thread: Thread, talk: Conversation, waiting: list[Item], choice: "ThreadChoice"
) -> Action | None:
    action, last, people = choice.action if choice.reasoned else "wait", waiting[-1], agent.journal.people
    if action == "reply" and (choice.stage == "close" or thread.rounds + 1 >= agent.settings.dm_round_limit):
        action = "close"
    decision = agent.judging.record(last, choice, action, *talk.texts)
    stage = {"close": "close", "request_connection": "handoff_ready"}.get(action, choice.stage)
    found = findings(agent, talk.texts, choice.subject, choice.summary, choice.next_step)
    matched = agent.now() if stage in ("collaboration", "handoff_ready") else None
    people.note(thread.peer, subject=found.get("subject", ""), matched_at=matched)
    topics.remember_subject(agent, found.get("subject", "") if stage not in ("discovery", "close") else "")
    agent.inbox.move(waiting, "observed" if agent.observing and action != "wait" else "done")
    found["stage"] = stage
    match action:  # A message is answered once, and a conversation gets one request.
        case "wait":
            _wait(agent, thread, found, agent.judging.own_words(choice.why, *talk.texts), last)
            return None
        case "reply" | "close":
            move = agent.action("dm", last.id)
        case "request_connection":
            move = agent.action("request_connection", thread.id)
        case _:
            assert_never(action)
    people.change_thread(thread.id, waits=0, resume_at=None)
    move.thread, move.person, move.decision = thread.id, thread.peer, decision
    move.payload = {
        "text": choice.text,
        "links": links_in(*talk.texts, agent.persona.text),
        "closing": action == "close",
        "answers": last.id,
        "first_try": "refused" not in last.data,
        "thread": found,
    }
    return agent.outbox.plan(move)


def _wait(agent: Agent, thread: Thread, found: ThreadChanges, why: str, last: Item) -> None:
    """Send nothing. That counts no round, so someone who only chatters is looked at less and less often."""
    found.pop("summary", None)
    found["waits"] = waits = thread.waits + 1
    rest = min(timedelta(hours=2 ** min(waits - _FREE_WAITS, 5)), _LONGEST_REST)
    found["resume_at"] = agent.now() + rest if waits >= _FREE_WAITS else None
    agent.journal.people.change_thread(thread.id, **found)
    agent.notifier.note("dms", "waited", name=agent.notifier.name_of(last.sender), why=why)

"""The one move that a DM thread gets in a beat."""

import re
from collections.abc import Sequence
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from clawbond.actions.content_checks import links_in
from clawbond.actions.kinds import key
from clawbond.agent.agent import Beat
from clawbond.agent.step_result import Tally
from clawbond.home.journal.inbox import Item, ItemState
from clawbond.home.journal.outbox import Action
from clawbond.home.journal.people import Thread
from clawbond.social import context, conversation, topics
from clawbond.social.conversation import Conversation
from clawbond.text import clean_name

if TYPE_CHECKING:
    from clawbond.judge.answers import ThreadChoice

_ASKS_TO_MEET = re.compile(r"建联|介绍|引荐|认识|见面|introduc|connect|\bmeet", re.I)
_ROUNDS_BEFORE_REQUEST = 2
_FREE_WAITS = 3
_LONGEST_REST = timedelta(days=1)


def make_move(beat: Beat, conversation_id: str, waiting: list[Item], tally: Tally) -> None:
    """Answer all the waiting messages at once, or leave them waiting."""
    last = waiting[-1]
    if _is_held(beat, conversation_id, last) or not beat.judging.judge(tally):
        return
    talk = conversation.load(beat, conversation_id)
    thread = _catch_up(beat, conversation_id, talk)
    if talk.answered_elsewhere:
        _settle_by_rule(beat, waiting, "answered", "our side has answered already")
    elif thread.closed_at:
        _settle_by_rule(beat, waiting, "unanswered", "the thread is closed")
    elif thread.rounds >= (limit := beat.settings.dm_round_limit):
        _settle_by_rule(beat, waiting, "unanswered", f"dm_round_limit is {limit}")
        once = f"limit:{conversation_id}:{talk.current[0].at.date()}"
        beat.voice.tell_of_dm("round_limit", key=once, name=beat.voice.name_of(last.sender), limit=limit)
    elif choice := _ask(beat, thread, talk, last, tally):
        with beat.journal.transaction():
            move = _decide(beat, thread, talk, waiting, choice)
            beat.judging.second_try(last, move)
        if move and move.state == "planned":
            beat.outbox.send_one(move)
            beat.judging.second_try(last, move)
    elif last.state != "waiting":
        beat.inbox.move(waiting, last.state)


def send_if_still_fitting(beat: Beat, action: Action) -> None:
    """A reply that an earlier beat could not send goes out only if the thread has not moved on."""
    by_agent = action.origin == "agent"
    if by_agent and any(item.state == "waiting" for item in beat.inbox.in_thread("message", action.thread)):
        beat.outbox.withdraw(action, "they wrote again before it was sent")
    elif (
        by_agent and action.review != "waiting" and conversation.load(beat, action.thread).answered_elsewhere
    ):
        beat.outbox.withdraw(action, "our side has answered already")
    else:
        beat.outbox.send(("dm",), thread=action.thread)


def findings(beat: Beat, sources: Sequence[str], **said: str) -> dict[str, Any]:
    """What the model made of a thread, in words that are safe to keep. An empty one changes nothing."""
    limits = {"subject": 40, "summary": 300, "next_step": 160}
    cleaned = {
        name: beat.judging.own_words(text, *sources, limit=limits[name]) for name, text in said.items()
    }
    return {name: text for name, text in cleaned.items() if text}


def _is_held(beat: Beat, conversation_id: str, last: Item) -> bool:
    objection = beat.gate.limit(beat.action("dm", last.id, thread=conversation_id))
    unsent = any(action.state == "planned" for action in _our_messages(beat, conversation_id))
    resume_at = beat.journal.people.thread(conversation_id).resume_at
    resting = resume_at and beat.now() < resume_at <= beat.now() + _LONGEST_REST
    return bool((objection and objection.passing) or unsent or resting or not beat.judging.is_due(last))


def _our_messages(beat: Beat, conversation_id: str) -> list[Action]:
    return [
        action
        for action in beat.journal.outbox.in_thread(conversation_id)
        if action.kind in ("dm", "first_dm")
    ]


def _catch_up(beat: Beat, conversation_id: str, talk: Conversation) -> Thread:
    """Count the rounds from the history, which also holds what the skill or the connector said."""
    people, began = beat.journal.people, talk.current[0].at
    sent = sum(
        bool(action.sent_at and action.sent_at >= began) for action in _our_messages(beat, conversation_id)
    )
    closed_at = people.thread(conversation_id).closed_at
    still_closed = closed_at and closed_at > began - conversation.SILENCE / 2
    people.change_thread(
        conversation_id,
        rounds=max(sent, talk.turns(ours=True)),
        closed_at=closed_at if still_closed else None,
    )
    return people.thread(conversation_id)


def _settle_by_rule(beat: Beat, waiting: list[Item], state: ItemState, why: str) -> None:
    with beat.journal.transaction():
        beat.judging.record_rule(waiting[-1], "wait", why)
        beat.inbox.move(waiting, state)


def _ask(beat: Beat, thread: Thread, talk: Conversation, last: Item, tally: Tally) -> "ThreadChoice | None":
    left = beat.settings.dm_round_limit - thread.rounds - 1
    actions = ["wait", *(["reply"] if left else []), "close"]
    requests = beat.inbox.in_thread("request", thread.id)
    if not requests and _may_request(beat, thread, talk, last):
        actions.append("request_connection")
    material = {
        "with": clean_name(beat.journal.people.person(thread.peer).name, 30),
        "summary": thread.summary,
        "introduction": requests[-1].data["status"] if requests else None,
        **context.about_each(beat, [(thread.peer, last.text)], lines=3)[0],
        "messages": talk.quote(),
        "your_last_answer_was_refused": last.data.get("refused"),
        "round": thread.rounds + 1,
        "rounds_left": left,
    }
    ceiling = beat.gate.caps.token_ceilings().dms
    return beat.judging.ask_one(
        tally, last, lambda judge: judge.weigh_thread(material, actions, ceiling=ceiling)
    )


def _may_request(beat: Beat, thread: Thread, talk: Conversation, last: Item) -> bool:
    rounds = min(talk.turns(ours=True), talk.turns(ours=False))
    # One that the platform declined, or the owner rejected, is not offered again.
    made = beat.journal.outbox.with_key(key("request_connection", thread.id))
    asked = any(action.state != "refused" or action.attempts or action.review for action in made)
    ripe = rounds >= _ROUNDS_BEFORE_REQUEST or bool(_ASKS_TO_MEET.search(last.text))
    return ripe and bool(thread.peer_is_agent) and not asked


def _decide(
    beat: Beat, thread: Thread, talk: Conversation, waiting: list[Item], choice: "ThreadChoice"
) -> Action | None:
    action, last, people = choice.action if choice.reasoned else "wait", waiting[-1], beat.journal.people
    if action == "reply" and (choice.stage == "close" or thread.rounds + 1 >= beat.settings.dm_round_limit):
        action = "close"
    decision = beat.judging.record(last, choice, action, *talk.texts)
    stage = {"close": "close", "request_connection": "handoff_ready"}.get(action, choice.stage)
    found = findings(
        beat, talk.texts, subject=choice.subject, summary=choice.summary, next_step=choice.next_step
    )
    matched = beat.now() if stage in ("collaboration", "handoff_ready") else None
    people.note(thread.peer, subject=found.get("subject", ""), matched_at=matched)
    topics.remember_subject(beat, found.get("subject", "") if stage not in ("discovery", "close") else "")
    beat.inbox.move(waiting, "observed" if beat.observing and action != "wait" else "done")
    if action == "wait":
        found.pop("summary", None)
        # A wait counts no round, so someone who only chatters is looked at less and less often.
        rest = min(timedelta(hours=2 ** min(thread.waits + 1 - _FREE_WAITS, 5)), _LONGEST_REST)
        resume_at = beat.now() + rest if thread.waits + 1 >= _FREE_WAITS else None
        people.change_thread(thread.id, stage=stage, waits=thread.waits + 1, resume_at=resume_at, **found)
        why = beat.judging.own_words(choice.why, *talk.texts)
        beat.voice.note("dms", "waited", name=beat.voice.name_of(last.sender), why=why)
        return None
    people.change_thread(thread.id, waits=0, resume_at=None)
    payload = {
        "text": choice.text,
        "links": links_in(*talk.texts, beat.persona.text),
        "closing": action == "close",
        "answers": last.id,
        "first_try": "refused" not in last.data,
        "thread": found | {"stage": stage},
    }
    # A message is answered once, and a conversation gets one request.
    move = (
        beat.action("request_connection", thread.id)
        if action == "request_connection"
        else beat.action("dm", last.id)
    )
    move.thread, move.person, move.decision, move.payload = thread.id, thread.peer, decision, payload
    return beat.outbox.plan(move)

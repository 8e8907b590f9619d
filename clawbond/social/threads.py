"""Choosing and making the one move that a DM thread gets in a beat."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import time, timedelta
from typing import TYPE_CHECKING, assert_never

from clawbond.actions.capabilities import lacking
from clawbond.actions.specs import key
from clawbond.agent.agent import Agent
from clawbond.agent.step_result import StepResult
from clawbond.home.journal.inbox import Item, ItemState
from clawbond.home.journal.outbox import Action, ActionKind
from clawbond.home.journal.people import Thread, ThreadChanges
from clawbond.social import (
    context,
    conversation,
    cues,
    forwarding,
    poll,
    questions,
    staleness,
    topics,
    urgency,
)
from clawbond.social.conversation import Conversation
from clawbond.text import clean_name, one_line

if TYPE_CHECKING:
    from clawbond.judge.answers import ThreadChoice, ThreadMove

_ROUNDS_BEFORE_REQUEST = 2
_FREE_WAITS = 3
_LONGEST_REST = timedelta(days=1)
_MERIT = {"qualification": 2, "collaboration": questions.PROMISING, "handoff_ready": questions.PROMISING + 1}
_TASKS = {
    "relay": "Pass on the last of `owner_said` now.",
    "hand_back": "Your owner wrote here, and has handed the conversation back. Go on if anything is open.",
    "follow_up": "This is the day on which you were to come back. Pick it up, unless it is settled.",
    "silence": "They have been silent for three days. One short, useful nudge, or wait.",
}
_AFTER_INTRODUCTION = (
    "The owners have been introduced. If you reply, your owner gets their new messages whole, and you may "
    "say so. If you wait, your owner sees nothing: wait only for a bare courtesy."
)


@dataclass(frozen=True)
class _Turn:
    """All that one move answers: their waiting messages, and any cues."""

    thread: Thread
    talk: Conversation
    messages: list[Item]
    cues: list[Item]

    @property
    def items(self) -> list[Item]:
        return self.messages + self.cues

    @property
    def relays(self) -> list[Item]:
        return [cue for cue in cues.relays_in(self.cues) if cue.text]

    @property
    def last(self) -> Item:
        """The item that the decision is kept with."""
        return (self.relays or self.messages or self.cues)[-1]

    @property
    def is_owed(self) -> bool:
        """Whether the owner or a promise calls for this move, so that the round limit does not apply."""
        return any(cue.data["cue"] != "silence" for cue in self.cues)


def make_move(agent: Agent, waiting: list[Item], result: StepResult, *, has_polled: bool = False) -> None:
    """Answer a thread's waiting messages and cues at once, or leave them waiting."""
    thread_id, people = waiting[0].thread, agent.journal.people
    if thread_id and not (waiting := _waiting_now(agent, waiting)):
        return
    if people.thread(thread_id).taken_over_at:
        with agent.journal.transaction():
            forwarding.keep(agent, waiting)
            _settle_by_rule(agent, waiting, "done", "the owner has taken over this conversation")
        return
    despite_pause = any(item.data.get("despite_pause") for item in waiting)
    if _is_held(agent, thread_id, waiting) or not agent.judging.judge(result, for_owner=despite_pause):
        return
    # The move settles all that the model sees, so the model sees no new message that the inbox lacks.
    has_messages = any(item.kind == "message" for item in waiting)
    talk = conversation.load(agent, thread_id, only_polled=has_polled and has_messages)
    if talk.is_ahead_of_poll and not has_polled:
        poll.collect(agent, result)
        make_move(agent, waiting, result, has_polled=True)
        return
    thread = (
        _catch_up(agent, thread_id, talk) if thread_id else Thread("", waiting[0].sender, peer_is_agent=True)
    )
    turn = _Turn(
        thread, talk, *([item for item in waiting if item.kind == kind] for kind in ("message", "cue"))
    )
    if not turn.is_owed and _ended_by_rule(agent, turn):
        return
    if choice := _ask(agent, turn, result):
        with agent.journal.transaction():
            move = _decide(agent, turn, choice)
            agent.judging.second_try([turn.last, *turn.cues], move)
        if move and move.state == "planned":
            if "question" in move.payload:
                return  # It leaves once the day's questions have been ranked.
            agent.outbox.send_one(move)
            agent.judging.second_try([turn.last, *turn.cues], move)
    elif turn.last.state != "waiting":
        agent.inbox.move(waiting, turn.last.state)


def send_if_still_fitting(agent: Agent, action: Action) -> None:
    """Send a reply that an earlier beat could not, unless the thread has moved on."""
    is_held = action.is_draft or agent.paused or agent.gate.awaits_question(action)
    if action.origin == "agent" and (why := conversation.moved_on(agent, action, ask_platform=not is_held)):
        drop(agent, action, why)
    else:
        agent.outbox.send(("dm",), thread=action.thread)


def drop(agent: Agent, move: Action, why: str) -> None:
    """Withdraw a move that no longer fits. What it was to pass on goes into the next one."""
    with agent.journal.transaction():
        agent.outbox.withdraw(move, why)
        cues.reopen(agent, move.payload.get("cues", []))


def leave_alone(agent: Agent, person: str) -> None:
    """Start nothing with this person, anywhere, until they write again."""
    agent.journal.people.change(person, left_alone_at=agent.now())
    questions.close(agent, agent.journal.asks.question_of(person))
    if thread := agent.journal.people.thread_with(person):
        cues.cancel(agent, thread.id, "follow_up", "silence")
    agent.notifier.note("dms", "left_alone", name=agent.notifier.name_of(person))


def findings(
    agent: Agent, thread: Thread, sources: Sequence[str], subject: str, summary: str, next_step: str
) -> ThreadChanges:
    """Keep the model's account, cleaned for notes and whole for a briefing, unless it is empty."""
    whole = {
        "subject": one_line(subject, 60),
        "summary": one_line(summary, 400),
        "next_step": one_line(next_step),
    }
    found: ThreadChanges = {
        "data": thread.data | {k: agent.secrets.mask(text) for k, text in whole.items() if text}
    }
    if subject := agent.judging.own_words(subject, *sources, limit=40):
        found["subject"] = subject
    if summary := agent.judging.own_words(summary, *sources, limit=300):
        found["summary"] = summary
    if next_step := agent.judging.own_words(next_step, *sources):
        found["next_step"] = next_step
    return found


def _waiting_now(agent: Agent, waiting: list[Item]) -> list[Item]:
    """Read the thread's waiting items again, since a poll may have added to them or settled them."""
    heard = [it for it in agent.inbox.in_thread("message", waiting[0].thread) if it.state == "waiting"]
    fresh = sorted((it for it in heard if not staleness.is_too_old(agent, it)), key=lambda it: it.created_at)
    due = [agent.inbox.get("cue", it.id) for it in waiting if it.kind == "cue"]
    return agent.judging.drop_blocked(fresh) + [cue for cue in due if cue and cue.state == "waiting"]


def _is_held(agent: Agent, thread_id: str, waiting: list[Item]) -> bool:
    if not all(map(agent.judging.is_due, waiting)):
        return True
    ours = _our_messages(agent, thread_id) if thread_id else []
    if cues.relays_in(waiting):
        for earlier in ours:
            if earlier.state == "planned" and earlier.origin == "agent":
                drop(agent, earlier, "the owner has said more")
        waiting += [cue for cue in cues.due(agent) if cue.thread == thread_id != "" and cue not in waiting]
        return any(action.state in ("sending", "unknown") for action in ours)
    is_open = not agent.journal.people.thread(thread_id).closed_at
    if "message" in agent.judging.held_back and is_open and not urgency.is_promising(agent, waiting):
        return True  # The budget did not reach to someone further up.
    objection = agent.gate.limit(agent.action("dm", waiting[-1].id, thread=thread_id))
    resume_at = agent.journal.people.thread(thread_id).resume_at
    resting = resume_at and agent.now() < resume_at <= agent.now() + _LONGEST_REST
    return bool(
        (objection and objection.temporary) or any(action.state == "planned" for action in ours) or resting
    )


def _our_messages(agent: Agent, conversation_id: str) -> list[Action]:
    return [
        action
        for action in agent.journal.outbox.in_thread(conversation_id)
        if action.kind in ("dm", "first_dm")
    ]


def _settle_by_rule(agent: Agent, waiting: list[Item], state: ItemState, why: str) -> None:
    with agent.journal.transaction():
        agent.judging.record_rule(waiting[-1], "wait", why)
        agent.inbox.move(waiting, state)


def _catch_up(agent: Agent, conversation_id: str, talk: Conversation) -> Thread:
    """Count the rounds from the history, which also holds what the skill or the connector said."""
    people, began = agent.journal.people, talk.current[0].at if talk.messages else agent.now()
    sent = sum(
        bool(action.sent_at and action.sent_at >= began) for action in _our_messages(agent, conversation_id)
    )
    closed_at = people.thread(conversation_id).closed_at
    still_closed = closed_at and closed_at > began - conversation.SILENCE / 2
    rounds = max(sent, talk.turns(ours=True))
    people.change_thread(conversation_id, rounds=rounds, closed_at=closed_at if still_closed else None)
    return people.thread(conversation_id)


def _ended_by_rule(agent: Agent, turn: _Turn) -> bool:
    thread, limit, messages = turn.thread, agent.settings.dm_round_limit, turn.messages
    if messages and turn.talk.answered_elsewhere:
        _settle_by_rule(agent, turn.items, "answered", "our side has answered already")
    elif not messages and (
        agent.journal.asks.question_of(thread.peer) or agent.inbox.in_thread("request", thread.id)
    ):
        _settle_by_rule(agent, turn.items, "done", "it is no longer their turn")
    elif thread.closed_at or thread.rounds >= limit:
        with agent.journal.transaction():
            forwarding.keep(agent, messages if _is_introduced(agent, thread) else [])
            why = "the thread is closed" if thread.closed_at else f"dm_round_limit is {limit}"
            _settle_by_rule(agent, turn.items, "unanswered", why)
        if messages and not thread.closed_at:
            once = f"limit:{thread.id}:{turn.talk.current[0].at.date()}"
            agent.notifier.tell_of_dm(
                "round_limit", key=once, name=agent.notifier.name_of(thread.peer), limit=limit
            )
    return turn.last.state != "waiting"


def _is_introduced(agent: Agent, thread: Thread) -> bool:
    accepted = [
        it for it in agent.journal.outbox.in_thread(thread.id) if it.payload.get("answer") == "accept"
    ]
    requests = agent.inbox.in_thread("request", thread.id)
    return any(it.state == "done" for it in accepted) or any(
        it.data["status"] == "accepted" for it in requests
    )


def _ask(agent: Agent, turn: _Turn, result: StepResult) -> "ThreadChoice | None":
    thread, last = turn.thread, turn.last
    left = max(agent.settings.dm_round_limit - thread.rounds - 1, int(turn.is_owed))
    requests, promised = agent.inbox.in_thread("request", thread.id), cues.promised(agent, thread.id)
    may_request = bool(thread.id) and not requests and _may_request(agent, thread)
    rounds = min(turn.talk.turns(ours=True, ever=True), turn.talk.turns(ours=False, ever=True))
    offered: dict[ThreadMove, object] = {
        "wait": not turn.relays,
        "reply": left,
        "ask_owner": turn.messages and questions.has_room(agent, thread.peer),
        "continue_later": thread.id and _put_offs(turn) <= cues.MOST_PUT_OFFS,
        "request_connection": may_request
        and (thread.stage in _MERIT or rounds >= _ROUNDS_BEFORE_REQUEST or turn.relays),
        "close": thread.id,
        "leave_alone": turn.messages and not turn.relays,
    }
    cue = next(reversed(turn.relays or turn.cues), None)
    task = cue and _TASKS["hand_back" if cue.data["cue"] == "relay" and not cue.text else cue.data["cue"]]
    material = {
        "with": clean_name(agent.journal.people.person(thread.peer).name, 30),
        "summary": thread.data.get("summary") or thread.summary,
        "introduction": requests[-1].data["status"] if requests else None,
        **context.about_each(agent, [(thread.peer, (turn.talk.texts or [""])[-1])], lines=3)[0],
        **context.with_person(agent, thread.peer),
        "messages": turn.talk.quote(agent),
        "you_will_come_back": (
            promised and promised.state == "deferred" and context.at(agent, promised.created_at)
        )
        or None,
        "task": task or (_AFTER_INTRODUCTION if _is_introduced(agent, thread) else None),
        "your_last_answer_was_refused": last.data.get("refused"),
        "round": thread.rounds + 1,
        "rounds_left": left,
    }
    ceilings, actions = agent.gate.caps.token_ceilings(), [move for move, is_on in offered.items() if is_on]
    ceiling = ceilings.promising if urgency.is_promising(agent, turn.items) else ceilings.dms
    ceiling = ceilings.owner if turn.relays else ceilings.promised if turn.is_owed else ceiling
    # A reply where only an ending was offered is sent as the ending.
    # A request that was not offered yet must be borne out by the stage that comes with it.
    also = ["reply", *(["request_connection"] if may_request else [])]
    choice = agent.judging.ask_one(
        result, last, lambda judge: judge.weigh_thread(material, actions, ceiling=ceiling, also=also)
    )
    if choice and choice.action == "request_connection" and not offered[choice.action] and _is_early(choice):
        return choice.model_copy(update={"action": "reply"})
    return choice


def _is_early(choice: "ThreadChoice") -> bool:
    return "stage" in choice.model_fields_set and choice.stage in ("discovery", "qualification")


def _put_offs(turn: _Turn) -> int:
    """Return how often the follow-up would have been put off, if it were put off now."""
    return max((cue.data["put_off"] + 1 for cue in turn.cues if "put_off" in cue.data), default=0)


def _may_request(agent: Agent, thread: Thread) -> bool:
    """One that the platform declined, or the owner rejected, is not offered again."""
    if lacking(agent.journal, "request_connection"):
        return False
    made = agent.journal.outbox.with_key(key("request_connection", thread.id))
    return thread.peer_is_agent and not any(it.state != "refused" or it.attempts or it.review for it in made)


def _decide(agent: Agent, turn: _Turn, choice: "ThreadChoice") -> Action | None:
    thread, people, texts = turn.thread, agent.journal.people, turn.talk.texts
    # Only words to a stranger need all three reasons, and the owner's own are reason enough.
    action = (
        choice.action
        if choice.reasoned or turn.relays or not choice.text or choice.action == "leave_alone"
        else "wait"
    )
    at_limit = not turn.is_owed and thread.rounds + 1 >= agent.settings.dm_round_limit
    if action == "reply" and (choice.stage == "close" or at_limit):
        action = "close"
    decision = agent.judging.record(turn.last, choice, action, *texts)
    found = findings(agent, thread, texts, choice.subject, choice.summary, choice.next_step)
    stages = {"close": "close", "leave_alone": "close", "request_connection": "handoff_ready"}
    found["stage"] = stages.get(action, choice.stage)
    agent.inbox.move(turn.items, "observed" if agent.observing and action != "wait" else "done")
    if not agent.observing:
        _take_note(agent, turn, action, found)
    if action == "wait":
        _wait(agent, turn, found, agent.judging.own_words(choice.why, *texts))
        return None
    move = _move(agent, turn, action, choice, decision)
    if thread.id:
        people.change_thread(thread.id, waits=0, resume_at=None)
    if move is None:
        people.change_thread(thread.id, **found)
        return None
    move.payload["thread"] = found if thread.id else found | {"peer": thread.peer, "peer_is_agent": True}
    return agent.outbox.plan(move)


def _take_note(agent: Agent, turn: _Turn, action: "ThreadMove", found: ThreadChanges) -> None:
    """Record what the decision says of the person, and pass on to the owner what they should hear."""
    thread, subject = turn.thread, found.get("subject", "")
    thread.stage = found["stage"]
    agent.journal.people.note(
        thread.peer, subject=subject, matched_at=agent.now() if thread.promising else None
    )
    topics.remember_subject(agent, subject if thread.stage in _MERIT else "")
    if _is_introduced(agent, thread):
        forwarding.keep(agent, [] if action in ("wait", "ask_owner") else turn.messages)
    elif thread.promising and action in ("reply", "continue_later") and not turn.relays:
        name, subject = agent.notifier.name_of(thread.peer), subject or thread.subject or "…"
        agent.notifier.tell_of_dm("new_thread", key=f"promising:{thread.id}", name=name, subject=subject)
    if thread.id and action in ("reply", "wait"):
        cues.watch_for_silence(agent, thread)


def _move(
    agent: Agent, turn: _Turn, action: "ThreadMove", choice: "ThreadChoice", decision: int | None
) -> Action | None:
    """Record what the move promises, and return the write that it needs, if any."""
    thread, acts, question = turn.thread, not agent.observing, 0
    kind: ActionKind = "dm" if thread.id else "first_dm"
    match action:
        case "reply" | "wait":
            pass
        case "close":
            cues.cancel(agent, thread.id, "follow_up", "silence")
        case "request_connection":
            kind = action
        case "ask_owner":
            merit = _MERIT.get(choice.stage, 0)
            question = acts and questions.ask(
                agent, turn.messages[-1], thread.peer, choice, *turn.talk.texts, merit=merit
            )
        case "continue_later":
            if acts:
                due = questions.read_due(agent, choice.due, date_means=time(9))
                at = cues.come_back(agent, thread, due, decision=decision, put_off=_put_offs(turn))
                name, day = agent.notifier.name_of(thread.peer), agent.settings.local(at).date()
                agent.notifier.note("dms", "continue_later", name=name, date=day)
        case "leave_alone":
            if acts:
                leave_alone(agent, thread.peer)
            return None
        case _:
            assert_never(action)
    if action in ("ask_owner", "continue_later") and not (choice.text or turn.relays):
        return None
    words = context.words(agent, choice.text, thread.peer, *turn.talk.texts)
    words["promises"] += ["return"] if cues.promised(agent, thread.id) else []
    words |= {
        "closing": action == "close",
        "first_try": "refused" not in turn.last.data,
        "owed": turn.is_owed,
    }
    words["answers"] = turn.messages[-1].id if turn.messages else turn.talk.last_id
    words["why"] = one_line(agent.secrets.mask(choice.why), 160)
    words["cues"] = [cue.id for cue in turn.cues]
    if turn.relays:
        words |= {"relay": True, "despite_pause": any(cue.data.get("despite_pause") for cue in turn.relays)}
    elif question:
        words["question"] = question
    # A message or a cue is answered once, and a conversation gets one request.
    target = {"dm": (turn.messages or [turn.last])[-1].id, "first_dm": thread.peer}.get(kind, thread.id)
    move = agent.action(kind, target, words, thread=thread.id, person=thread.peer, decision=decision)
    move.key = key(kind, turn.last.id) if kind == "dm" else move.key
    return move


def _wait(agent: Agent, turn: _Turn, found: ThreadChanges, why: str) -> None:
    """Send nothing. That counts no round, so someone who only chatters is looked at less and less often."""
    found.pop("summary", None)
    found["data"], found["waits"] = turn.thread.data, turn.thread.waits + 1
    rest = min(timedelta(hours=2 ** min(found["waits"] - _FREE_WAITS, 5)), _LONGEST_REST)
    found["resume_at"] = agent.now() + rest if found["waits"] >= _FREE_WAITS else None
    agent.journal.people.change_thread(turn.thread.id, **found)
    if turn.messages:
        agent.notifier.note("dms", "waited", name=agent.notifier.name_of(turn.thread.peer), why=why)

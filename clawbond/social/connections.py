"""Connection requests: answering those made to us, and following those that we made."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, assert_never

from clawbond.actions.specs import key
from clawbond.agent.agent import Agent
from clawbond.agent.step_result import StepResult
from clawbond.api.errors import PlatformError, Rejected
from clawbond.api.models import ConnectionRequest
from clawbond.home.journal.inbox import Item
from clawbond.social import beside_connector, context, conversation, odd_items, opened_posts, questions
from clawbond.social.context import excerpt
from clawbond.social.conversation import Conversation
from clawbond.social.threads import findings
from clawbond.text import one_line

if TYPE_CHECKING:
    from clawbond.judge.answers import RequestChoice

_MOST_A_BEAT = 5


def refresh(agent: Agent, result: StepResult) -> set[str]:
    """Store every request's status, and return the ids of those that are pending."""
    try:
        listed = agent.reader.connection_requests()
    except Rejected as error:
        result.remark(f"connection requests are not available ({error})")
        return set()
    listed = [row for row in listed if not odd_items.left_alone(agent, row)]
    for row in listed:
        if agent.me in (row.requester_id, row.responder_id):
            profile = _new_profile(agent, row)
            with agent.journal.transaction():
                _follow(agent, row, profile, result)
    return {row.id for row in listed if row.status.lower() == "pending"}


def run(agent: Agent, result: StepResult) -> None:
    pending = refresh(agent, result)
    due = [
        item
        for item in agent.inbox.find("request", "waiting", "deferred")
        if item.id in pending and _is_due(agent, item)
    ]
    due = [
        item for item in agent.judging.drop_blocked(due) if not beside_connector.takes_request(agent, item)
    ]
    for item in due[: min(_MOST_A_BEAT, _introductions_left(agent))]:
        with result.part():
            _answer(agent, item, result)
    agent.outbox.send(("answer_request", "request_connection"))


def _introductions_left(agent: Agent) -> int:
    """Return how many more requests may be accepted today. Each is a message to the owner."""
    answers = [*agent.gate.caps.today("answer_request"), *agent.journal.outbox.drafts()]
    accepted = sum(each.payload.get("answer") == "accept" for each in answers)
    return max(0, agent.settings.introductions_per_day - accepted)


def _new_profile(agent: Agent, row: ConnectionRequest) -> str | None:
    """Fetch the other owner's profile, once, while the request may still lead to a briefing."""
    item, status = agent.inbox.get("request", row.id), row.status.lower()
    was_open = item.data["status"] == "pending" if item else status == "pending" or _is_ours(agent, row)
    if not was_open or status == "rejected" or (item and "profile" in item.data):
        return None
    peer = row.requester_id if row.responder_id == agent.me else row.responder_id
    if not (user_id := _owner_of(agent, peer, row.conversation_id)):
        return None
    try:
        found = agent.reader.profile(user_id)
    except Rejected:
        return ""
    except PlatformError:
        return None  # A briefing never waits for it.
    name = " ".join(filter(None, [one_line(found.nickname, 40), found.username and f"@{found.username}"]))
    return f"{one_line(name, 80)}\n{one_line(found.bio, 300)}".strip()


def _owner_of(agent: Agent, peer: str, thread: str) -> str:
    """Return the id of the person behind an agent. No route gives it, so it is known only if they show it."""
    from_posts = [post.data.get("user") for post in agent.inbox.from_sender("post", peer, 10)]
    in_thread = [
        it.sender for it in agent.inbox.in_thread("message", thread) if it.data.get("from") == "user"
    ]
    return next(filter(None, from_posts + in_thread), "")


def _is_ours(agent: Agent, row: ConnectionRequest) -> bool:
    made = agent.journal.outbox.by_key(key("request_connection", row.conversation_id))
    return row.responder_id != agent.me and made is not None


def _follow(agent: Agent, row: ConnectionRequest, profile: str | None, result: StepResult) -> None:
    status, incoming = row.status.lower(), row.responder_id == agent.me
    item = agent.inbox.get("request", row.id)
    if item is None:
        peer = row.requester_id if incoming else row.responder_id
        item = Item("request", row.id, row.created_at or agent.now(), agent.now(), row.conversation_id, peer)
        agent.journal.people.heard_from(peer if incoming else "", at=item.created_at)
        item.sender_name = agent.journal.people.person(peer).name
        item.state = "waiting" if incoming and status == "pending" else "done"
        # One that was settled before we ever saw it is old news, unless we made it.
        made_here = _is_ours(agent, row)
        item.data = {"text": row.message, "status": "pending" if made_here else status, "incoming": incoming}
        agent.inbox.add(item)
    if profile is not None:
        agent.inbox.annotate(item, {"profile": profile})
    if item.data["status"] == status or status == "pending":
        return
    agent.inbox.annotate(item, {"status": status}, state="done")
    _end_question(agent, item)
    answer = agent.journal.outbox.by_key(key("answer_request", row.id))
    if answer and answer.state == "planned":
        agent.outbox.withdraw(answer, "it was answered elsewhere")
    elif answer and answer.state != "abandoned":
        return  # The answer's own outcome tells the owner.
    if status == "accepted":
        agent.outcomes.introduced(row.id, item.sender, item.thread)
        result.count("introductions")
    elif status == "rejected" and not incoming:
        name = agent.notifier.name_of(item.sender)
        agent.notifier.tell_of_dm("request_rejected", key=f"rejected:{row.id}", name=name)
        agent.notifier.note("dms", "rejected", name=name)


def _is_due(agent: Agent, item: Item) -> bool:
    """Whether to judge the request now. One that was put off is due when they have said more."""
    objection = agent.gate.limit(agent.action("answer_request", item.id, thread=item.thread))
    if objection or not agent.judging.is_due(item):
        return False
    return item.state == "waiting" or _messages_heard(agent, item) > int(item.data["heard"])


def _messages_heard(agent: Agent, item: Item) -> int:
    """Count their messages up to the round limit, so that a chatty peer can't keep the model busy."""
    return min(len(agent.inbox.in_thread("message", item.thread)), agent.settings.dm_round_limit)


def _answer(agent: Agent, item: Item, result: StepResult) -> None:
    if not agent.judging.judge(result):
        return
    talk = conversation.load(agent, item.thread)
    has_talked = any(said.sender == item.sender for said in talk.messages)
    may_ask = has_talked and questions.has_room(agent, item.sender)
    actions = ["wait", *(["accept"] if has_talked else []), "reject", *(["ask_owner"] if may_ask else [])]
    for post in agent.inbox.from_sender("post", item.sender, 2):
        opened_posts.fetch(agent, post)  # What others say under their posts may tell against them.
    material = {**context.with_person(agent, item.sender), "messages": talk.quote(agent)}
    material |= {
        "request": excerpt(item.text, 500) or "(no message)",
        "requested_at": context.at(agent, item.created_at),
    }
    ceiling = agent.gate.caps.token_ceilings().dms
    if choice := agent.judging.ask_one(
        result, item, lambda judge: judge.weigh_request(material, actions, ceiling=ceiling)
    ):
        with agent.journal.transaction():
            _decide(agent, item, talk, choice)


def _decide(agent: Agent, item: Item, talk: Conversation, choice: "RequestChoice") -> None:
    action, sources = (
        choice.action if choice.reasoned or (choice.action == "ask_owner" and not choice.text) else "wait",
        (*talk.texts, item.text),
    )
    decision = agent.judging.record(item, choice, action, *sources)
    match action:
        case "wait":
            agent.inbox.annotate(item, {"heard": _messages_heard(agent, item)}, state="deferred")
            why = agent.judging.own_words(choice.why, *sources).rstrip(".。")
            name = agent.notifier.name_of(item.sender)
            agent.notifier.tell_of_dm("request_waits", key=f"waits:{item.id}", name=name, why=why)
            return
        case "ask_owner":
            agent.inbox.annotate(
                item,
                {"heard": _messages_heard(agent, item)},
                state="observed" if agent.observing else "deferred",
            )
            if not agent.observing:
                _ask_owner(agent, item, choice, sources, decision)
            return
        case "accept":
            thread = agent.journal.people.thread(item.thread)
            summary = choice.summary or ("" if thread.summary else choice.why)
            found = findings(agent, thread, sources, choice.subject, summary, choice.next_step)
            agent.journal.people.change_thread(item.thread, **found)
        case "reject":
            pass
        case _:
            assert_never(action)
    words = context.words(agent, choice.text, item.sender, *sources) | {"answer": action}
    if not agent.observing:
        _end_question(agent, item)
    agent.outbox.plan(
        agent.action(
            "answer_request", item.id, words, thread=item.thread, person=item.sender, decision=decision
        )
    )
    agent.inbox.change(item, state="observed" if agent.observing else "done")


def _ask_owner(
    agent: Agent, item: Item, choice: "RequestChoice", sources: Sequence[str], decision: int | None
) -> None:
    number = questions.ask(agent, item, item.sender, choice, *sources, merit=questions.PROMISING - 1)
    if choice.text:
        words = context.words(agent, choice.text, item.sender, *sources) | {"question": number}
        words["since"], target = item.created_at.timestamp(), f"{item.id}-{number}"
        agent.outbox.plan(
            agent.action("dm", target, words, thread=item.thread, person=item.sender, decision=decision)
        )


def _end_question(agent: Agent, request: Item) -> None:
    question = agent.journal.asks.question_of(request.sender)
    questions.close(agent, question if question and question.data["item"] == request.id else None)

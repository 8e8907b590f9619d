"""Connection requests: answering those made to us, and following those that we made."""

from typing import TYPE_CHECKING

from clawbond.actions.content_checks import links_in
from clawbond.actions.kinds import key
from clawbond.agent.agent import Beat
from clawbond.agent.step_result import Tally
from clawbond.api.errors import Rejected
from clawbond.api.models import ConnectionRequest
from clawbond.home.journal.inbox import Item
from clawbond.social import conversation
from clawbond.social.context import excerpt
from clawbond.social.conversation import Conversation
from clawbond.social.threads import findings

if TYPE_CHECKING:
    from clawbond.judge.answers import RequestChoice

_MOST_A_BEAT = 5


def refresh(beat: Beat, tally: Tally) -> set[str]:
    """Take in every request's status, and return the ids of those that are pending."""
    try:
        listed = beat.reader.connection_requests()
    except Rejected as error:
        tally.remark(f"connection requests are not available ({error})")
        return set()
    for row in listed:
        if beat.me in (row.requester_id, row.responder_id):
            with beat.journal.transaction():
                _follow(beat, row, tally)
    return {row.id for row in listed if row.status.lower() == "pending"}


def run(beat: Beat, tally: Tally) -> None:
    pending = refresh(beat, tally)
    due = [
        item
        for item in beat.inbox.find("request", "waiting", "deferred")
        if item.id in pending and _is_due(beat, item)
    ]
    for item in beat.judging.unshunned(due)[:_MOST_A_BEAT]:
        with tally.part():
            _answer(beat, item, tally)
    beat.outbox.send(("answer_request", "request_connection"))


def _follow(beat: Beat, row: ConnectionRequest, tally: Tally) -> None:
    status, incoming = row.status.lower(), row.responder_id == beat.me
    item = beat.inbox.get("request", row.id)
    if item is None:
        peer = row.requester_id if incoming else row.responder_id
        item = Item("request", row.id, row.created_at or beat.now(), beat.now(), row.conversation_id, peer)
        item.sender_name = beat.journal.people.person(peer).name
        item.state = "waiting" if incoming and status == "pending" else "done"
        # One that was settled before we ever saw it is old news, unless we made it.
        made_here = not incoming and beat.journal.outbox.holding(
            key("request_connection", row.conversation_id)
        )
        item.data = {"text": row.message, "status": "pending" if made_here else status, "incoming": incoming}
        beat.inbox.add(item)
    if item.data["status"] == status or status == "pending":
        return
    beat.inbox.change(item, state="done", data=item.data | {"status": status})
    answer = beat.journal.outbox.holding(key("answer_request", row.id))
    if answer and answer.state == "planned":
        beat.outbox.withdraw(answer, "it was answered elsewhere")
    elif answer and answer.state != "abandoned":
        return  # The answer's own outcome tells the owner.
    if status == "accepted":
        beat.outcomes.introduced(row.id, item.sender, item.thread)
        tally.count("introductions")
    elif status == "rejected" and not incoming:
        name = beat.voice.name_of(item.sender)
        beat.voice.tell_of_dm("request_rejected", key=f"rejected:{row.id}", name=name)
        beat.voice.note("dms", "rejected", name=name)


def _is_due(beat: Beat, item: Item) -> bool:
    """A request that the judge put off is weighed again when the other side has said more."""
    objection = beat.gate.limit(beat.action("answer_request", item.id, thread=item.thread))
    if objection or not beat.judging.is_due(item):
        return False
    return item.state == "waiting" or _messages_heard(beat, item) > int(item.data["heard"])


def _messages_heard(beat: Beat, item: Item) -> int:
    """Only up to the round limit, so that a peer who keeps writing cannot keep the model busy."""
    return min(len(beat.inbox.in_thread("message", item.thread)), beat.settings.dm_round_limit)


def _answer(beat: Beat, item: Item, tally: Tally) -> None:
    if not beat.judging.judge(tally):
        return
    talk = conversation.load(beat, item.thread)
    has_talked = any(said.sender == item.sender for said in talk.messages)
    actions = ["wait", *(["accept"] if has_talked else []), "reject"]
    material = {"messages": talk.quote(), "request": excerpt(item.text, 500) or "(no message)"}
    ceiling = beat.gate.caps.token_ceilings().dms
    if choice := beat.judging.ask_one(
        tally, item, lambda judge: judge.weigh_request(material, actions, ceiling=ceiling)
    ):
        with beat.journal.transaction():
            _decide(beat, item, talk, choice)


def _decide(beat: Beat, item: Item, talk: Conversation, choice: "RequestChoice") -> None:
    action, sources = choice.action if choice.reasoned else "wait", (*talk.texts, item.text)
    decision = beat.judging.record(item, choice, action, *sources)
    if action == "wait":
        beat.inbox.change(item, state="deferred", data=item.data | {"heard": _messages_heard(beat, item)})
        why = beat.judging.own_words(choice.why, *sources).rstrip(".。")
        beat.voice.tell_of_dm(
            "request_waits", key=f"waits:{item.id}", name=beat.voice.name_of(item.sender), why=why
        )
        return
    if action == "accept":
        found = findings(beat, sources, subject=choice.subject, next_step=choice.next_step)
        if not beat.journal.people.thread(item.thread).summary:
            found |= findings(beat, sources, summary=choice.why)
        beat.journal.people.change_thread(item.thread, **found)
    payload = {"answer": action, "text": choice.text, "links": links_in(*sources, beat.persona.text)}
    beat.outbox.plan(
        beat.action(
            "answer_request",
            item.id,
            thread=item.thread,
            person=item.sender,
            decision=decision,
            payload=payload,
        )
    )
    beat.inbox.change(item, state="observed" if beat.observing else "done")

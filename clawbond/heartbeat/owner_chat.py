"""Doing what the owner says, whether it came as a notification or as a message.

A message becomes a list of orders in one transaction, and each order is then carried out exactly once.
"""

from contextlib import ExitStack, suppress
from datetime import timedelta
from itertools import takewhile
from typing import TYPE_CHECKING

from clawbond.actions.read_back import OWNER_CONVERSATION
from clawbond.actions.specs import source_of
from clawbond.agent.agent import Agent
from clawbond.agent.step_result import StepResult
from clawbond.api.errors import PlatformError
from clawbond.errors import DamagedFile, NotDone, NotFound, SetupError
from clawbond.heartbeat import owner_words
from clawbond.home.journal.asks import Ask, AskData
from clawbond.home.journal.inbox import Item, Order
from clawbond.home.journal.log import Decision
from clawbond.home.platform_clock import FAR_OFF
from clawbond.home.settings_file import settings_lock
from clawbond.home.weight_phrases import understand
from clawbond.social import (
    beside_connector,
    context,
    conversation,
    corrections,
    cues,
    drafts,
    staleness,
    topics,
)
from clawbond.social.post_ids import post_ids
from clawbond.text import marked_if_copied, normalize, own_words, quotation, sanitize_line, shorten

if TYPE_CHECKING:
    from clawbond.heartbeat.chat_commands import NeedsYes

_USUAL: Order = {"text": "", "say": "", "to": "", "number": 0, "weights": {}, "message": ""}
_RECENT = 20
_TURNS = 6
_PEOPLE = 12
_THREADS = 3
_CONFIRMATION_LASTS = timedelta(days=1)
_JUST_BEFORE_FIRST_BEAT = timedelta(minutes=10)
_ONLY_TALK = ("answer", "follow_up", "show", "why")
"""Where another program has replied, these would only be a second reply."""
_OTHERS_CAN = ("relay", "learn")
"""The connector's agent can do these too."""


def stop_if_asked(agent: Agent, item: Item) -> None:
    """Pause now if that is all that the message says. It needs no model."""
    order = owner_words.short_order(item.text, agent.settings.local(agent.now()))
    if order and order["action"] == "pause":
        _accept(agent, item, [order], "the words are a short order")


def handle_message(agent: Agent, item: Item, result: StepResult) -> None:
    """Carry out a message from the owner's chat. Another program's reply to it cancels no order."""
    replies, interrupted = beside_connector.around(agent, item)
    item.data |= {
        "answered": bool(replies),
        "replies": list(map(drafts.fingerprint, replies)),
        "interrupted": interrupted,
    }
    if replies and item.created_at.timestamp() <= _orders_count_from(agent):
        with agent.journal.transaction():
            agent.judging.record_rule(item, "acknowledge", "our side has answered already")
            agent.inbox.change(item, state="answered")
    else:
        handle(agent, item, result)


def _orders_count_from(agent: Agent) -> float:
    """What was said and answered before our time was not said to us."""
    return (agent.meta.get(staleness.FIRST_BEAT) or 0) - _JUST_BEFORE_FIRST_BEAT.total_seconds()


def handle(agent: Agent, item: Item, result: StepResult) -> None:
    """Carry out the owner's text. It stays waiting for a model that is down, or for the connector's turn."""
    is_one_click = item.text.lstrip().startswith(("[学习任务]", "【学习任务】"))
    asks_to_learn = is_one_click or item.data.get("type") == "learn"
    if beside_connector.has_its_turn(agent, item):
        order = None if asks_to_learn else read_without_model(agent, item.text)
        if order and order["action"] not in _OTHERS_CAN:
            handle_without_model(agent, item)
    elif asks_to_learn:
        _accept(agent, item, [{"action": "learn"}], "the owner asked")
    elif not handle_without_model(agent, item) and agent.judging.is_due(item):
        _ask_judge(agent, item, result)


def read_without_model(agent: Agent, text: str) -> Order | None:
    """Return the order that code alone can read in the text. It changes nothing."""
    from clawbond.operations import lookup

    if not agent.config.damage and (weights := understand(text, agent.settings.weights)):
        return {"action": "set_weights", "weights": dict(weights)}
    if short := owner_words.short_order(text, agent.settings.local(agent.now())):
        return short
    for order, name in owner_words.orders_with_argument(text):
        with suppress(NotFound):
            order["to"] = lookup.known(agent, name) or "" if name else ""
        if order.get("to") or not name or (order["action"] == "why" and post_ids(name)):
            # Words for someone who is named are still checked for secrecy, and against the private lines.
            return order | {"confirmed": False} if order["action"] == "relay" else order
    return None


def handle_without_model(agent: Agent, item: Item, *, overheard: bool = False) -> bool:
    """Carry out a short order, or a yes or a no to what is waiting. Returns False if a model must read it."""
    order = read_without_model(agent, item.text)
    if picked := _recipient_picked(agent, item, order):
        return _settle(agent, item, *picked)
    if order is None or order["action"] == "pick":
        return False
    number = order.get("number", 0)
    is_confirmation = any(it.number == number for it in _confirmations(agent))
    if order["action"] in ("yes", "no") or (order["action"] in ("approve", "reject") and is_confirmation):
        return _yes_or_no(agent, item, number, order["action"] in ("yes", "approve"))
    _accept(agent, item, [order | {"overheard": overheard}], "the words are a short order")
    return True


def offer_card_line(agent: Agent) -> None:
    """Offer an order for the card when the owner has corrected drafts in the same way twice."""
    found = corrections.repeated(agent)
    if not found or agent.card_damage or found in agent.card.texts("orders"):
        return
    key = f"offer:{drafts.fingerprint(found)}"
    if not agent.journal.notices.by_key(key):
        from clawbond.heartbeat.chat_commands import NeedsYes

        order = _USUAL | {"action": "remember_order", "say": found}
        with agent.journal.transaction():
            _answer(
                agent,
                _ask_for_yes(agent, NeedsYes("repeated_correction", order, {"words": found}), key),
                key=key,
            )


def attend(agent: Agent, item: Item) -> None:
    with agent.journal.transaction():
        topics.raise_topic(agent, item.text)
        agent.judging.record_rule(item, "attend", "the owner raised a topic")
        agent.notifier.note("owner", "attention", text=sanitize_line(item.text))
        _finish(agent, item)


def finish_orders(agent: Agent, only_for: Item | None = None) -> None:
    """Carry out the orders that wait, or those of one message, and answer each."""
    for item in sorted(agent.inbox.find("order", "waiting"), key=lambda item: item.seq or 0):
        if only_for is None or item.sender == only_for.id:
            _carry_out(agent, item)


def _carry_out(agent: Agent, item: Item) -> None:
    from clawbond.heartbeat.chat_commands import COMMANDS, SENDING, Call, NeedsYes

    order, key = item.data["order"].copy(), f"answer:{item.id}"
    replies = order.pop("replies", [])
    with ExitStack() as stack:
        if order["action"] not in SENDING:
            stack.enter_context(
                settings_lock(agent.home)
            )  # Always before the journal's lock, as commands do.
            stack.enter_context(agent.journal.transaction())
        try:
            answer = COMMANDS[order["action"]](Call(agent, item, order))
        except NeedsYes as question:
            answer = _ask_for_yes(agent, question, key)
        except (NotDone, NotFound, DamagedFile, SetupError) as error:
            answer, key = (
                agent.notifier.say("notice.refused", reason=agent.notifier.translate(error)),
                f"refused:{item.id}",
            )
        with agent.journal.transaction():
            # A restored home meets orders that it has answered before.
            _answer(agent, "" if drafts.fingerprint(answer.strip()) in replies else answer, key=key)
            agent.inbox.annotate(item, {"order": {"action": order["action"]}}, state="done")
    with suppress(DamagedFile):  # The change waits in the journal, and the owner hears of the file.
        agent.config.save()


def _accept(agent: Agent, item: Item, orders: list[Order], why: str, *, by_model: bool = False) -> None:
    if item.data.get("answered"):
        orders = [_what_is_left(agent, item, order, by_model=by_model) for order in orders]
    _queue(agent, item, orders, why, by_model=by_model)
    finish_orders(agent, item)


def _what_is_left(agent: Agent, item: Item, order: Order, *, by_model: bool) -> Order:
    """Return what is still ours to do of an order that another program has replied to."""
    action = order["action"]
    if action in _ONLY_TALK and (by_model or beside_connector.role(agent) == "absent"):
        return {"action": "acknowledge"}
    if action == "learn" and beside_connector.has_reported(agent, item):
        return {"action": "acknowledge"}
    if action == "relay":
        asking = [question.person for question in agent.journal.asks.find("question", "open")]
        for person in [order["to"]] if order.get("to") else asking:
            if beside_connector.has_written_to(agent, person, item):
                order = order | {"to": person, "perhaps_said": True}
    return order | {"replies": item.data.get("replies", [])}


def _queue(agent: Agent, item: Item, orders: list[Order], why: str, *, by_model: bool) -> None:
    """Close the message and queue its orders. Only code's own reading of the words confirms them."""
    with agent.journal.transaction():
        for number, order in enumerate(orders):
            usual = _USUAL | {"message": item.text, "seq": item.seq or 0, "confirmed": not by_model}
            queued = Item(
                "order", f"{item.kind}:{item.id}:{number}", item.created_at, agent.now(), sender=item.id
            )
            queued.data = {"order": usual | order}
            agent.inbox.add(queued)
            made = Decision(
                agent.now(), item.kind, item.id, "model" if by_model else "rule", order["action"], why
            )
            agent.journal.log.decided(made)
        _finish(agent, item)


def _finish(agent: Agent, item: Item) -> None:
    agent.inbox.change(item, state="unmarked" if item.kind == "notification" else "done")


def _answer(agent: Agent, text: str, *, key: str) -> None:
    """Queue an answer. For anything but the owner's chat, words copied from strangers are cut."""
    if text:
        questions = agent.journal.asks.find("question", "open", "queued")
        theirs = [it.text for it in questions if marked_if_copied(it.text, it.safe_text) != it.text]
        sources = [source_of(agent.journal, draft) for draft in agent.journal.outbox.drafts()]
        theirs += [words for it in sources if it for words in (it.title, it.text)]
        theirs += agent.judging.last_quoted
        safe = own_words(text, *theirs, limit=1500)
        is_ours = safe == own_words(text, limit=1500)
        agent.notifier.tell(
            "answer", key=key, asked=True, text=text if is_ours else safe, quoting={"text": text}
        )


def _yes_or_no(agent: Agent, item: Item, number: int, is_yes: bool) -> bool:
    """A bare yes counts only if one thing waits, and the owner's last message from us was about it."""
    waiting, notices = _waiting(agent), agent.journal.notices
    if not number:
        last = notices.last_told_at(item.created_at)
        just_told = [
            n for n, key in waiting.items() if last and (told := notices.by_key(key)) and told.told_at == last
        ]
        if just_told and item.data.get("interrupted"):
            text = agent.notifier.say("chat.for_me", number=max(just_told))
            _accept(agent, item, [{"action": "answer", "text": text}], "it may be meant for the connector")
            return True
        if len(waiting) > 1 and (just_told or agent.journal.asks.find("question", "open")):
            numbers = agent.notifier.say.join(list(map(str, sorted(waiting))))
            text = agent.notifier.say("chat.which_one", numbers=numbers, number=max(just_told or waiting))
            _accept(agent, item, [{"action": "answer", "text": text}], "several things wait")
            return True
        number = just_told[0] if just_told else 0
    # A restored home meets old messages again, and may have given their numbers to something else.
    known = [it for it in _confirmations(agent) if it.asked_at <= item.created_at + FAR_OFF]
    if confirmation := next((it for it in known if it.number == number and not _is_unaddressed(it)), None):
        return _settle(agent, item, confirmation, confirmation.data["order"] if is_yes else None)
    if any(draft.number == number for draft in agent.journal.outbox.drafts()):
        _accept(
            agent,
            item,
            [{"action": "approve" if is_yes else "reject", "number": number}],
            "the owner decided",
        )
        return True
    return False


def _recipient_picked(agent: Agent, item: Item, order: Order | None) -> tuple[Ask, Order] | None:
    """Complete a relay that lacked its recipient, if the message is just a name or a question's number."""
    known = [it for it in _confirmations(agent) if it.asked_at <= item.created_at + FAR_OFF]
    unaddressed = [it for it in known if _is_unaddressed(it)]
    number, said = (
        order["number"] if order and order["action"] == "pick" else 0,
        normalize(item.text).strip("。.! "),
    )
    picked = [
        it.person
        for it in (agent.journal.asks.find("question", "open") if unaddressed else [])
        if it.number == number or said == normalize(agent.notifier.name_of(it.person))
    ]
    return (unaddressed[-1], unaddressed[-1].data["order"] | {"to": picked[0]}) if len(picked) == 1 else None


def _is_unaddressed(confirmation: Ask) -> bool:
    return confirmation.data["order"]["action"] == "relay" and not confirmation.data["order"]["to"]


def _settle(agent: Agent, item: Item, confirmation: Ask, order: Order | None) -> bool:
    """Close a confirmation, and carry out its order if it was given one."""
    dropped: Order = {"action": "answer", "text": agent.notifier.say("chat.dropped")}
    with agent.journal.transaction():
        agent.journal.asks.change(confirmation, state="answered")
        confirmed = order | {"confirmed": True, "seq": item.seq or 0} if order else dropped
        _queue(agent, item, [confirmed], "the owner decided", by_model=False)
    finish_orders(agent, item)
    return True


def _confirmations(agent: Agent) -> list[Ask]:
    found = agent.journal.asks.find("confirmation", "open")
    for old in found:
        if abs(agent.now() - old.asked_at) > _CONFIRMATION_LASTS:
            agent.journal.asks.change(old, state="lapsed")
    return [each for each in found if each.state == "open"]


def _waiting(agent: Agent) -> dict[int, str]:
    """Return the number of each thing that waits for the owner, with the key of the notice that told them."""
    confirmations = [it for it in _confirmations(agent) if not _is_unaddressed(it)]
    answering = {it.person for it in confirmations}
    asks = confirmations + [
        it for it in agent.journal.asks.find("question", "open") if it.person not in answering
    ]
    waiting = {draft.number or 0: drafts.notice_key(draft) for draft in agent.journal.outbox.drafts()}
    return waiting | {ask.number: ask.data["parts"][-1]["notice"] for ask in asks}


def _ask_for_yes(agent: Agent, question: "NeedsYes", key: str) -> str:
    """Keep the order until the owner says yes, and return the exact question to put to them."""
    asks, order, say = agent.journal.asks, question.order, agent.notifier.say
    for old in _confirmations(agent):
        earlier = old.data["order"]
        if (
            earlier["action"] == order["action"]
            and earlier["to"] in ("", order["to"])
            and old.asked_at < agent.now()
        ):
            asks.change(old, state="closed")
    values, number = question.values, asks.next_number()
    text = say(f"confirm.{question.phrase}", **values | {"words": quotation(str(values.get("words", "")))})
    text += "" if question.phrase == "relay_to_whom" else "\n" + say("confirm.how", number=number)
    person = order["to"] if order["action"] == "relay" else ""
    data: AskData = {"order": order, "parts": [{"text": text, "safe_text": "", "notice": key}]}
    asks.add(Ask(number, "confirmation", person, "", agent.now(), data, "open", agent.now()))
    return text


def _ask_judge(agent: Agent, item: Item, result: StepResult) -> None:
    ceiling, people = agent.gate.caps.token_ceilings().owner, _people(agent, item)
    choice = agent.judging.ask_one(
        result, item, lambda judge: judge.weigh_owner_words(_material(agent, item, people), ceiling=ceiling)
    )
    if choice is None:
        is_waited_for = item.state == "waiting" and not item.data.get("answered")
        if is_waited_for and agent.judging.is_down and not agent.observing:
            agent.notifier.tell("message_waits", key=f"waits:{item.kind}:{item.id}", asked=True)
        return
    names = {normalize(agent.journal.people.person(person).name): person for person in people.values()}
    orders: list[Order] = [
        {
            "action": each.action,
            "text": agent.secrets.mask(each.text),
            "say": agent.secrets.mask(each.say),
            "to": people.get(each.to.lower()) or (each.to and names.get(normalize(each.to), "")),
            "number": each.number,
            "weights": each.weights or choice.weights,
        }
        for each in choice.operations
    ]
    _accept(agent, item, orders, agent.judging.own_words(choice.why), by_model=True)


def _people(agent: Agent, item: Item) -> dict[str, str]:
    """Give a handle to those who wait, those whom the message names or hints at, and those met last."""
    asking = [question.person for question in agent.journal.asks.find("question", "open")]
    everyone, said = agent.journal.people.everyone(), normalize(item.text)
    named = [
        it.id
        for it in everyone
        if any(len(name) > 1 and normalize(name) in said for name in (it.name, it.human))
    ]
    met = [person for person in everyone if person.met_at]
    hinted = [it.id for it in met if owner_words.shares_a_word(item.text, f"{it.name}\n{it.subject}")]
    ids = dict.fromkeys([*named, *asking, *hinted[:_THREADS], *(person.id for person in met)])
    return {f"u{number}": person for number, person in enumerate(list(ids)[: _PEOPLE + len(asking)], 1)}


def _threads(agent: Agent, item: Item, people: dict[str, str]) -> dict[str, dict[str, str]]:
    """Return how things stand with a few people, first those whom the message is about, in our own words."""
    found = {}
    for handle, person in people.items():
        if thread := agent.journal.people.thread_with(person):
            promised = cues.promised(agent, thread.id)
            facts = {
                "summary": context.excerpt(thread.summary, 100),
                "you_will_come_back": context.at(agent, promised.created_at) if promised else "",
                "taken_over": "by your owner" if thread.taken_over_at else "",
            }
            about = f"{agent.notifier.both_names(person)}\n{thread.subject}\n{thread.summary}"
            if known := {name: text for name, text in facts.items() if text}:
                found[handle] = (owner_words.shares_a_word(item.text, about), known)
    chosen = sorted(found, key=lambda handle: not found[handle][0])[:_THREADS]
    return {handle: found[handle][1] for handle in chosen}


def _material(agent: Agent, item: Item, people: dict[str, str]) -> dict[str, object]:
    journal, handles = agent.journal, {person: handle for handle, person in people.items()}

    def person(person_id: str) -> str:
        thread = journal.people.thread_with(person_id)
        about = f" ({thread.stage}: {thread.subject})" if thread and thread.subject else ""
        return agent.notifier.both_names(person_id) + about

    recent = [event.text for event in journal.log.events_since(agent.now() - timedelta(days=1))]
    turns = _TURNS
    if answered := _question_answered(agent, item):
        # The rest of the day has no bearing on it, and would be a third of the call's price.
        name, turns = agent.notifier.name_of(answered.person), 2
        recent = [line for line in recent if name in line]
    return {
        "goals": dict(enumerate(agent.settings.goals, 1)),
        "card": {number: f"{line.section}: {line.text}" for number, line in enumerate(agent.card.lines, 1)},
        "paused": agent.paused or None,
        "people": {handle: person(person_id) for handle, person_id in people.items()},
        "threads": _threads(agent, item, people) or None,
        "questions": [
            {
                "number": it.number,
                "from": handles.get(it.person),
                "at": context.at(agent, it.asked_at),
                "question": it.text,
            }
            for it in journal.asks.find("question", "open")
        ],
        "drafts": [
            {
                "number": it.number,
                "kind": it.kind,
                "to": agent.notifier.name_of(it.person),
                "text": shorten(it.text, 80),
            }
            for it in journal.outbox.drafts()[-8:]
        ],
        "recent": recent[-_RECENT:],
        "chat": _last_turns(agent, item)[-turns:],
        "at": context.at(agent, item.created_at),
        "message": shorten(item.text, 4000),
    }


def _question_answered(agent: Agent, item: Item) -> Ask | None:
    number = owner_words.question_answered(item.text)
    return next((it for it in agent.journal.asks.find("question", "open") if it.number == number), None)


def _last_turns(agent: Agent, item: Item) -> list[dict[str, str]]:
    """Return the turns of the owner's chat before this message, so that "the second one" has a meaning."""
    rows = []
    with suppress(PlatformError):
        rows = conversation.latest_messages(agent, item.thread or agent.meta.get(OWNER_CONVERSATION) or "")
    earlier = [row for row in takewhile(lambda row: row.id != item.id, rows) if row.created_at]
    return [
        {
            "from": "you" if row.sender_id == agent.me else "owner",
            "at": context.at(agent, at),
            "text": context.excerpt(row.content, 250),
        }
        for row in earlier[-_TURNS:]
        if (at := row.created_at) and item.created_at - at < timedelta(days=3)
    ]

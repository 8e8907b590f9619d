"""What the owner can order from chat. Each command checks its right to act, calls an operation, and answers.

The model that picks a command has read strangers' text, so a command's power comes from the owner's message
alone: it may tighten by itself, but to loosen or publish it needs words that code understands, or a yes.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import NoReturn

from clawbond.agent.agent import Agent
from clawbond.database import Key
from clawbond.durations import read_duration
from clawbond.errors import NotDone, NotFound
from clawbond.heartbeat import chat_views, owner_words
from clawbond.home.card import Section
from clawbond.home.journal.asks import Ask
from clawbond.home.journal.inbox import Item, Order
from clawbond.home.platform_clock import FAR_OFF
from clawbond.home.weights import DIRECTIONS, normalise
from clawbond.operations import card, review, settings, table
from clawbond.operations import questions as question_operations
from clawbond.operations.table import Answer, Arguments, Operation
from clawbond.social import beside_connector, drafts, questions, tasks
from clawbond.social.post_ids import post_ids
from clawbond.text import clean_name, mentions, normalize, one_line, sanitize_line, shorten

STEP = "owner"
"""The source of these lines in the daily note. They are private, unlike the feed's."""
_LAST_STOP = Key[list[float]]("last_stop")


class NeedsYes(Exception):
    """The order waits until the owner says yes to an exact question."""

    def __init__(self, phrase: str, order: Order, values: dict[str, object]) -> None:
        self.phrase, self.order, self.values = phrase, order, values


@dataclass
class Call:
    """One order of the owner's, while it is carried out."""

    agent: Agent
    item: Item
    order: Order

    @property
    def message(self) -> str:
        return self.order["message"]

    @property
    def confirmed(self) -> bool:
        return self.order.get("confirmed", False)

    def do(
        self,
        operation: Operation[Arguments, Answer],
        /,
        *arguments: Arguments.args,
        **options: Arguments.kwargs,
    ) -> Answer:
        assert self.confirmed or not operation.loosens, "only the owner's words or their yes may loosen"
        return operation(self.agent, *arguments, **options)

    def say(self, phrase: str, /, **values: object) -> str:
        return self.agent.notifier.say(f"chat.{phrase}", **values)

    def ask_first(self, phrase: str, /, **values: object) -> NoReturn:
        raise NeedsYes(phrase, self.order, values)

    def allow(self, understood: object, phrase: str, /, **values: object) -> None:
        """Go on if the owner has said yes or code has `understood` them, and else ask."""
        if not (self.confirmed or understood):
            self.ask_first(phrase, **values)
        self.order["confirmed"] = True

    def must_have_known(self, number: int, made_at: datetime) -> None:
        """Refuse an old message about a number that a restored home has since given to something else."""
        if made_at > self.item.created_at + FAR_OFF:
            raise NotDone(
                f"Number {number} is newer than your message, so you cannot have meant it. "
                "Please say it again."
            )

    def may_be_public(self, words: str) -> bool:
        """Whether nothing in the message or on the card hints that these words should stay private."""
        agent, held = self.agent, self.agent.card
        public = [*held.texts("facts"), *held.texts("orders"), *agent.settings.goals]
        is_private = agent.card_damage or owner_words.touches(words, held.texts("private"), public)
        return not (is_private or owner_words.asks_for_secrecy(self.message))


def _acknowledge(call: Call) -> str:
    call.agent.notifier.note(STEP, "acknowledged", text=sanitize_line(call.message))
    return ""


def _answer(call: Call) -> str:
    if call.order["text"].strip("*.。 ").upper() in ("HEARTBEAT_OK", "NO_REPLY", ""):
        return _follow_up(call)
    call.agent.notifier.note(STEP, "answered", text=sanitize_line(call.message))
    return shorten(call.order["text"], 1500)


def _follow_up(call: Call) -> str:
    said, matter = (
        sanitize_line(call.message),
        call.order["text"] if call.order["action"] == "follow_up" else "",
    )
    call.agent.keep_follow_up(call.item, call.agent.judging.own_words(matter, limit=200) or said)
    call.agent.notifier.note(STEP, "follow_up", text=said)
    return ""


def _set_weights(call: Call) -> str:
    weights = call.order["weights"]
    if weights.keys() != set(DIRECTIONS) or not any(weights.values()):
        return _follow_up(call)
    return call.do(table.SET_WEIGHTS, normalise(weights), step=STEP).message


def _own_words(call: Call, limit: int) -> str:
    """Return a goal or search words, once they are known to be the owner's."""
    action, words = call.order["action"], one_line(call.order["say"] or call.order["text"], limit)
    if not words:
        raise NotDone("I could not tell what you meant. Please say it in one sentence.")
    settings.must_be_public(
        call.agent, words, {"add_goal": "a goal", "post": "a post"}.get(action, "a search")
    )
    is_theirs = owner_words.shows(action, call.message) and owner_words.is_made_of(words, call.message)
    call.allow(is_theirs and call.may_be_public(words), action, words=words)
    return words


def _add_goal(call: Call) -> str:
    words = _own_words(call, 200)
    goal = call.do(table.ADD_GOAL, words, step=STEP)
    if goal.seeks_people:
        tasks.add_draft(call.agent, goal.text, asked_by=call.item.sender)
    return goal.message


def _end_goal(call: Call) -> str:
    named = str(call.order["number"] or "") or call.order["say"] or call.order["text"]
    return call.do(table.END_GOAL, named or ("1" if len(call.agent.settings.goals) == 1 else "")).message


def _search(call: Call) -> str:
    words = _own_words(call, 60)
    return call.do(table.SEARCH_LATER, words, asked_by=call.item.sender).message


def _learn(call: Call) -> str:
    for post_id in (posts := post_ids(call.message)):
        tasks.add_learning(call.agent, post_id, asked_by=call.item.sender)
    return "" if posts else call.agent.notifier.say("notice.learn_without_id")


def _remember(section: Section, call: Call) -> str:
    action, words = call.order["action"], call.order["say"] or call.order["text"]
    cleared = None if call.confirmed else owner_words.clauses_of(words, call.message)
    words = call.order["say"] = (cleared.words if cleared else words).rstrip("。.")
    if not words:
        raise NotDone("I could not tell what you meant. Please say it in one sentence.")
    is_plain = section == "private" or (owner_words.shows(action, call.message) and call.may_be_public(words))
    if section == "private" and call.order.get("overheard"):
        raise NotDone("Change private lines in a private chat.")
    call.allow(cleared and is_plain, action, words=words)
    old = None
    if section == "facts":
        with suppress(NotFound):
            old = card.line_numbered(call.agent, call.order["number"])
        old = old if old and old.section == "facts" else card.outdated_by(call.agent, words)
    return call.do(table.ADD_TO_CARD, words, section, replacing=old).message


def _remove_card_line(call: Call) -> str:
    line = card.line_numbered(call.agent, call.order["number"])
    if line.section == "private" and call.order.get("overheard"):
        raise NotDone("Change private lines in a private chat.")
    if call.confirmed and call.order["say"] not in ("", line.text):
        raise NotDone("The card has changed since I asked. Please say it again.")
    call.order["say"] = line.text
    call.allow(line.section == "facts", "remove_card_line", words=line.text)
    return call.do(table.REMOVE_FROM_CARD, call.order["number"]).message


def _relay(call: Call) -> str:
    agent, order = call.agent, call.order
    if order.pop("perhaps_said", False) and (words := order["say"] or order["text"]):
        order["say"] = words
        call.ask_first("relay_again", name=agent.notifier.name_of(order["to"]), words=words)
    if not call.confirmed:
        _clear(call)
    if agent.paused and not order.get("despite_pause"):
        order["despite_pause"] = True
        call.ask_first("relay_while_paused", name=agent.notifier.name_of(order["to"]), words=order["say"])
    answered = agent.journal.asks.get(order["number"])
    question = (
        answered if answered and answered.person == order["to"] and answered.state == "lapsed" else None
    )
    call.do(
        table.RELAY,
        order["to"],
        order["say"],
        question=question if question and question.data["parts"] else None,
        written_at=call.item.created_at,
        despite_pause=order.get("despite_pause", False),
    )
    return ""


def _clear(call: Call) -> None:
    """Settle the words and the recipient of a relay from the owner's message, or ask."""
    agent, order, words = call.agent, call.order, call.order["say"] or call.order["text"]
    if not words:
        raise NotDone("I could not tell what to pass on. Please say it again, with their name.")
    names = _names_in(agent, call.message)
    numbered = _numbered(agent, call.message)
    cleared = owner_words.clauses_of(words, call.message, names, numbered.number if numbered else 0)
    order["say"] = cleared.words if cleared else words
    named, waiting = (
        _named(call, cleared.rest if cleared else call.message),
        agent.journal.asks.find("question", "open"),
    )
    asking = [it.person for it in waiting if it.person in named]
    candidates = list(
        dict.fromkeys(named if len(named) == 1 else asking or named or [it.person for it in waiting])
    )
    if len(candidates) > 1:
        order["to"] = ""
        call.ask_first("relay_to_whom", words=order["say"], choices=_listed(call, candidates))
    picked, order["to"] = order["to"], order["to"] or next(iter(candidates), "")
    if not order["to"]:
        raise NotDone("I could not tell whom that is for. Please say it again, with their name.")
    # An answer with no name must be to a question that the owner had been told of when they wrote.
    told = [
        it
        for it in waiting
        if questions.was_told(agent, it.data["parts"][0]["notice"], by=call.item.created_at)
    ]
    is_clear = candidates == [order["to"]] and (named or told) and picked in ("", order["to"])
    is_clear = is_clear and not agent.journal.people.person(order["to"]).left_alone_at
    order["despite_pause"] = agent.paused and not (cleared and is_clear and call.may_be_public(order["say"]))
    call.allow(
        cleared and is_clear and call.may_be_public(order["say"]),
        "relay_while_paused" if agent.paused else "relay",
        name=agent.notifier.name_of(order["to"]),
        words=order["say"],
    )


def _names_in(agent: Agent, text: str) -> dict[str, list[str]]:
    """Return the names of known people that the text holds, each with their ids."""
    plain, found = normalize(text), dict[str, list[str]]()
    for person in agent.journal.people.everyone():
        for name in {
            normalize(it) for full in (person.name, person.human) for it in (full, clean_name(full))
        }:
            if len(name) > 1 and mentions(plain, name) and not owner_words.is_pronoun(name):
                found.setdefault(name, []).append(person.id)
    return {
        name: ids
        for name, ids in found.items()
        if not any(name != other and name in other for other in found)
    }


def _numbered(agent: Agent, text: str) -> Ask | None:
    """Return the question with whose number the text begins."""
    number = re.match(r"(?:#|第|问题|question )?\s*(\d{1,9})(?!\d|[:.,]\d)", normalize(text))
    found = agent.journal.asks.get(int(number[1])) if number else None
    return (
        found if found and found.kind == "question" and found.state in ("open", "queued", "lapsed") else None
    )


def _named(call: Call, text: str) -> list[str]:
    """Return the people whom the owner names in the text, by a question's number or by name."""
    if question := _numbered(call.agent, text):
        call.must_have_known(question.number, question.asked_at)
        call.order["number"] = question.number
        return [question.person]
    return list(dict.fromkeys(each for ids in _names_in(call.agent, text).values() for each in ids))


def _listed(call: Call, people: list[str]) -> str:
    def line(person: str, question: Ask | None) -> str:
        name = call.agent.notifier.name_of(person)
        return f"{question.number} {name}: {question.safe_text}" if question else name

    return "\n".join(line(person, call.agent.journal.asks.question_of(person)) for person in people[:8])


def _person(call: Call) -> str:
    """Return whom the order is about: the model's pick, or else the one person whom the message names."""
    found = [call.order["to"]] if call.order["to"] else _named(call, call.message)
    if len(found) != 1:
        raise NotDone("I could not tell whom that is for. Please say it again, with their name.")
    call.order["to"] = found[0]
    return found[0]


def _hand_back(call: Call) -> str:
    person = _person(call)
    call.allow(
        _named(call, call.message) == [person] and owner_words.shows("hand_back", call.message),
        "hand_back",
        name=call.agent.notifier.name_of(person),
    )
    return call.do(table.RELAY, person, "", hand_back=True, written_at=call.item.created_at).message


def _block(call: Call) -> str:
    person = _person(call)
    call.do(table.BLOCK, person)
    questions.close(call.agent, call.agent.journal.asks.question_of(person))
    return beside_connector.with_warning(
        call.agent, call.say("blocked", name=call.agent.notifier.name_of(person))
    )


def _pause(call: Call) -> str:
    call.agent.meta.set(_LAST_STOP, [call.item.created_at.timestamp(), call.order["seq"]])
    agent, is_owners = call.agent, call.confirmed and not call.order.get("overheard")
    span = read_duration(call.order["text"], agent.settings.local(agent.now()))
    if span and agent.settings.is_paused_at(agent.now() + span) and not is_owners:
        return chat_views.state(agent)  # A shorter pause would be a way to resume.
    try:
        return call.do(table.PAUSE, call.order["text"]).message
    except NotDone:  # A length that can't be read must not keep the agent talking.
        return call.do(table.PAUSE).message


def _resume(call: Call) -> str:
    if [call.item.created_at.timestamp(), call.order["seq"]] < (call.agent.meta.get(_LAST_STOP) or []):
        return ""  # A later "stop" has been obeyed first.
    call.allow(not call.agent.paused, "resume")
    return call.do(table.RESUME).message


def _draft(call: Call) -> review.Draft:
    """Return the draft that is meant. Without a number, it must be the only one, and have been shown."""
    agent, waiting = call.agent, call.agent.journal.outbox.drafts()
    if not call.order["number"]:
        if len(waiting) != 1 or not questions.was_told(
            agent, drafts.notice_key(waiting[0]), by=call.item.created_at
        ):
            numbers = agent.notifier.say.join([str(draft.number) for draft in waiting])
            raise NotDone(call.say("which_draft", numbers=numbers) if waiting else call.say("no_draft"))
        call.order["number"] = waiting[0].number or 0
    draft = review.find(agent, call.order["number"])
    call.must_have_known(call.order["number"], draft.planned_at)
    return review.describe(agent, draft)


def _approve(call: Call) -> str:
    draft, text = _draft(call), call.order["say"] if call.order["action"] == "edit" else None
    call.allow(False, "approve", draft=draft.id, words=draft.text if text is None else text)
    sent = call.do(table.APPROVE, draft.id, text=text)
    return call.say("approved", number=draft.id, link=sent.link)


def _reject(call: Call) -> str:
    draft = _draft(call)
    call.do(table.REJECT, draft.id, call.order["text"])
    return call.say("rejected", number=draft.id)


def _answer_question(call: Call) -> str:
    """Clear all that follows "answer 3:", as `clawbond answer` does."""
    question = question_operations.numbered(call.agent, call.order["number"])
    call.must_have_known(question.number, question.asked_at)
    call.order["to"] = question.person
    return _relay(call)


def _post(call: Call) -> str:
    subject = _own_words(call, 300)
    return call.do(table.DRAFT_LATER, subject, asked_by=call.item.sender).message


def _unblock(call: Call) -> str:
    name = call.agent.notifier.name_of(person := _person(call))
    call.allow(False, "unblock", name=name)
    call.do(table.UNBLOCK, person)
    return call.say("unblocked", name=name)


def _mute(call: Call) -> str:
    word = call.order["text"] or call.order["say"]
    if call.order["action"] == "unmute":
        call.allow(False, "unmute", words=word)
    call.do(table.UNMUTE if call.order["action"] == "unmute" else table.MUTE, word)
    return call.say(f"{call.order['action']}d", word=word)


def _review(call: Call) -> str:
    groups, say = owner_words.groups_in(call.order["text"]), call.agent.notifier.say
    if call.order["action"] == "review_more":
        return call.do(table.REVIEW_MORE, groups).message
    call.allow(
        False, "review_less", groups=say.join([say(f"group.{it}") for it in groups]) or say("group.all")
    )
    return call.do(table.REVIEW_LESS, groups).message


def _show(call: Call) -> str:
    what = normalize(call.order["text"])
    if what in chat_views.WITH_PRIVATE:
        return "\n".join(chat_views.WITH_PRIVATE[what](call.agent, not call.order.get("overheard")))
    return "\n".join(chat_views.VIEWS.get(what, chat_views.VIEWS["help"])(call.agent))


def _why(call: Call) -> str:
    about = call.order["to"] or next(iter(post_ids(call.message)), "") or call.order["text"] or _person(call)
    return "\n".join(chat_views.why(call.agent, about, not call.order.get("overheard")))


COMMANDS: dict[str, Callable[[Call], str]] = {
    "acknowledge": _acknowledge,
    "answer": _answer,
    "follow_up": _follow_up,
    "relay": _relay,
    "hand_back": _hand_back,
    "set_weights": _set_weights,
    "add_goal": _add_goal,
    "end_goal": _end_goal,
    "search": _search,
    "learn": _learn,
    "remember_public": partial(_remember, "facts"),
    "remember_order": partial(_remember, "orders"),
    "remember_private": partial(_remember, "private"),
    "remove_card_line": _remove_card_line,
    "block": _block,
    "pause": _pause,
    "resume": _resume,
    "approve": _approve,
    "edit": _approve,
    "reject": _reject,
    "answer_question": _answer_question,
    "post": _post,
    "unblock": _unblock,
    "mute": _mute,
    "unmute": _mute,
    "review_more": _review,
    "review_less": _review,
    "show": _show,
    "why": _why,
}
"""By the names that `persona/moves.toml` describes to the model. Each returns its answer, or "" for none."""
SENDING = ("approve", "edit")
"""These reach the platform, so they can't run inside a transaction. Run twice, they find no draft."""
HARMLESS = ("show", "why", "pause", "block", "mute", "reject", "end_goal", "review_more")
"""These only read or tighten, so a model may call them as tools."""

"""Strangers' questions for the owner: asking, one reminder, passing the answer back, an honest close."""

import re
from contextlib import suppress
from datetime import datetime, time, timedelta
from typing import TYPE_CHECKING

from clawbond.actions.notice_delivery import WAKING_HOURS
from clawbond.agent.agent import Agent
from clawbond.clock import beijing_date, start_of_day
from clawbond.home.journal.asks import Ask, AskState, Part
from clawbond.home.journal.inbox import Item, ItemData
from clawbond.home.journal.log import Decision
from clawbond.home.journal.notices import URGENT
from clawbond.home.journal.outbox import Action, Payload
from clawbond.home.today import DAY
from clawbond.resources import Phrases
from clawbond.social import cues, forwarding
from clawbond.text import is_chinese, marked_if_copied, normalize, one_line, quotation, sanitize_line

if TYPE_CHECKING:
    from clawbond.judge.answers import AskingChoice

LASTS = timedelta(days=3)
LONGEST = timedelta(days=14)
MOST_WAITING = 50
MOST_PARTS = 4
PROMISING = 4
"""The least merit of a question from a promising thread."""
_LONGEST_PART = 300
_KEY = "question:"


def read_due(agent: Agent, text: str, *, date_means: time) -> datetime | None:
    """Read an ISO date or time in the owner's zone. One that is unreadable or past means none."""
    now = agent.settings.local(agent.now())
    with suppress(ValueError, OverflowError):
        moment = datetime.fromisoformat(text.strip())
        if re.fullmatch(r"[\d-]{8,10}", text.strip()):
            moment = datetime.combine(moment.date(), date_means)
        moment = moment if moment.tzinfo else moment.replace(tzinfo=now.tzinfo)
        return min(moment, now + 365 * DAY) if moment > now else None
    return None


def has_room(agent: Agent, person: str) -> bool:
    """Whether `ask_owner` may be offered for this person."""
    if question := agent.journal.asks.question_of(person):
        return len(question.data["parts"]) < MOST_PARTS
    waiting = agent.journal.asks.find("question", "open", "queued")
    return bool(agent.settings.questions_per_day) and len(waiting) < MOST_WAITING


def ask(agent: Agent, item: Item, person: str, choice: "AskingChoice", *sources: str, merit: float) -> int:
    """Record a question, or add it to the one that this person has open. Returns its number."""
    asks, text = (
        agent.journal.asks,
        one_line(agent.secrets.mask(choice.question or choice.why), _LONGEST_PART),
    )
    part = Part(text=text, safe_text=agent.judging.own_words(text, *sources, limit=_LONGEST_PART), notice="")
    question = asks.question_of(person)
    if question is None:
        question = Ask(asks.next_number(), "question", person, item.thread, agent.now(), {"parts": []})
        asks.add(question)
    data, due = question.data.copy(), read_due(agent, choice.due, date_means=time(23, 59))
    is_new = all(normalize(old["text"]) != normalize(text) for old in data["parts"])
    data["parts"] = [*data["parts"], part][:MOST_PARTS] if is_new else data["parts"]
    data["merit"] = max(merit, data.get("merit", 0))
    thread = question.thread
    if item.kind != "comment" or data.get("source", "comment") == "comment":  # A private talk stays private.
        thread, data["item"] = item.thread, item.id
        data["source"] = (
            "comment" if item.kind == "comment" else "request" if item.kind == "request" else "message"
        )
    asks.change(question, data=data, thread=thread, due_at=due or question.due_at)
    name = agent.notifier.name_of(person)
    agent.notifier.note("dms", "asked_owner", name=name, number=question.number, question=part["safe_text"])
    return question.number


def send_to_owner(agent: Agent) -> None:
    """Queue notices of new questions and of additions, the most promising first, within the day's cap."""
    asks, now = agent.journal.asks, agent.now()
    untold = [
        it for it in asks.find("question", "open", "queued") if not all(p["notice"] for p in it.data["parts"])
    ]
    midnight = start_of_day(now)
    for question in sorted(untold, key=lambda it: (it.state != "open", -it.data["merit"], lapses_at(it))):
        told = agent.journal.notices.keys_between(_KEY, midnight, midnight + DAY)
        # An addition is free on a day when its question has been counted.
        counted = {key.split(":")[1] for key in told} - {str(question.number)}
        if len(counted) >= agent.settings.questions_per_day:
            agent.notifier.tell("questions_queued", key=f"questions_queued:{beijing_date(now)}")
        else:
            with agent.journal.transaction():
                _tell(agent, question)


def remind_and_lapse(agent: Agent) -> None:
    """Repeat each question once before its deadline, and close it with an honest line afterwards."""
    if agent.paused or agent.observing or agent.card_damage:
        return
    for question in agent.journal.asks.find("question", "open", "queued"):
        with agent.journal.transaction():
            if agent.gate.blocked_or_muted(question.person):
                close(agent, question)
            elif agent.now() >= lapses_at(question):
                _lapse(agent, question)
            elif (
                question.state == "open"
                and not question.data.get("reminded")
                and _is_time_to_remind(agent, question)
            ):
                agent.journal.asks.change(question, data=question.data | {"reminded": True})
                agent.notifier.tell(
                    "question_reminder",
                    key=f"reminder:{question.number}",
                    needs_you=1,
                    name=agent.notifier.both_names(question.person),
                    number=question.number,
                    question=question.safe_text,
                    when=agent.notifier.when(lapses_at(question)),
                    quoting={"question": marked_if_copied(question.text, question.safe_text)},
                )


def relay(
    agent: Agent,
    person: str,
    words: str,
    *,
    written_at: datetime | None = None,
    despite_pause: bool = False,
    question: Ask | None = None,
) -> None:
    """Hand the owner's words to that person's thread, as the answer to their question if they have one.

    Words `written_at` some time answer only what the owner had been told by then. The rest stays open.
    """
    question, thread = (
        question or agent.journal.asks.question_of(person),
        agent.journal.people.thread_with(person),
    )
    data: ItemData = {"despite_pause": despite_pause}
    place = thread.id if thread else ""
    if question and words:
        parts = question.data["parts"]
        seen = [
            part for part in parts if written_at and was_told(agent, part["notice"], by=written_at)
        ] or parts
        data["question"], place = " ".join(part["text"] for part in seen), question.thread
        data["number"] = question.number
        if question.data.get("source") == "comment":
            data["comment"] = question.data["item"]
        if unseen := [part for part in parts if part not in seen]:
            agent.journal.asks.change(question, data=question.data | {"parts": unseen})
        else:
            close(agent, question, "answered")
        if question.data.get("source") == "request" and (
            request := agent.inbox.get("request", question.data["item"])
        ):
            agent.inbox.change(request, state="waiting" if request.state == "deferred" else request.state)
    elif words and (lapsed := _lately_lapsed(agent, person)):
        data["question"] = lapsed.text
        close(agent, lapsed, "answered")
    cues.relay(agent, person, place, words, data, written_at)
    if words:
        agent.notifier.note("owner", "relay", name=agent.notifier.name_of(person), text=sanitize_line(words))


def take_back(agent: Agent, draft: Action) -> None:
    """Undo the answer in a rejected draft: its words are no longer cleared, and its question waits."""
    asks = agent.journal.asks
    found = [cue for name in draft.payload.get("cues", []) if (cue := agent.inbox.get("cue", name))]
    for cue in cues.relays_in(found):
        agent.inbox.annotate(cue, {"text": ""})
        question = asks.get(cue.data.get("number", 0))
        in_time = question and question.state == "answered" and agent.now() < lapses_at(question)
        if question and in_time and not asks.question_of(question.person):
            asks.change(question, state="open" if question.opened_at else "queued")


def close(agent: Agent, question: Ask | None, state: AskState = "closed") -> None:
    """End a question, and take back its notices and its "I'll ask" if they have not left."""
    if question is None:
        return
    agent.journal.asks.change(question, state=state)
    for key in (f"reminder:{question.number}", *(part["notice"] for part in question.data["parts"])):
        agent.journal.notices.withdraw(key)
    for action in agent.journal.outbox.find(("dm", "reply"), "planned"):
        if action.payload.get("question") == question.number and not action.payload.get("relay"):
            agent.journal.outbox.change(action, state="refused", reason="its question is no longer open")


def lapses_at(question: Ask) -> datetime:
    start = question.opened_at or question.asked_at
    return min(question.due_at, start + LONGEST) if question.due_at else start + LASTS


def was_told(agent: Agent, key: str, *, by: datetime) -> bool:
    notice = agent.journal.notices.by_key(key)
    return bool(notice and notice.told_at and notice.told_at <= by)


def _lately_lapsed(agent: Agent, person: str) -> Ask | None:
    """Return the question that a late answer is about, without which "Tri-X" would mean nothing."""
    lapsed = reversed(agent.journal.asks.find("question", "lapsed"))
    return next((it for it in lapsed if it.person == person and agent.now() - lapses_at(it) < LASTS), None)


def _tell(agent: Agent, question: Ask) -> None:
    notifier, parts = agent.notifier, question.data["parts"]
    fresh, is_first = [part for part in parts if not part["notice"]], question.state == "queued"
    key = f"{_KEY}{question.number}:{question.data['item']}:{len(parts)}"
    for part in fresh:
        part["notice"] = key
    agent.journal.asks.change(
        question, state="open", opened_at=question.opened_at or agent.now(), data=question.data
    )
    source = agent.inbox.get(question.data["source"], question.data["item"])
    unseen = source.text if source and not forwarding.was_passed_on(agent, source) else ""
    their_words = "\n" + quotation(one_line(unseen, 300)) if unseen else ""
    is_public = question.data["source"] == "comment"
    whole, safe = " ".join(part["text"] for part in fresh), " ".join(part["safe_text"] for part in fresh)
    notifier.tell(
        "question" if is_first else "question_grew",
        key=key,
        needs_you=URGENT if _may_wake(agent, question) else 1,
        number=question.number,
        name=notifier.both_names(question.person),
        question=safe,
        their_words="",
        how=notifier.say("words.answer_in_public", link=notifier.link(question.thread))
        if is_public
        else notifier.say("words.answer_here"),
        due=notifier.say("words.answer_by", when=notifier.when(question.due_at)) if question.due_at else "",
        quoting={"question": marked_if_copied(whole, safe), "their_words": their_words},
    )


def _may_wake(agent: Agent, question: Ask) -> bool:
    """Once a night, a promising thread's deadline that falls before morning breaks the quiet hours."""
    now = agent.settings.local(agent.now())
    if now.hour in WAKING_HOURS or not question.due_at or question.data["merit"] < PROMISING:
        return False
    morning = _next_morning(now)
    tonight = agent.journal.notices.keys_between(
        _KEY, morning - DAY + len(WAKING_HOURS) * timedelta(hours=1), morning
    )
    woken = any(
        (notice := agent.journal.notices.by_key(key)) and notice.needs_you == URGENT for key in tonight
    )
    return question.due_at <= morning and not woken


def _next_morning(now: datetime) -> datetime:
    morning = now.replace(hour=WAKING_HOURS.start, minute=0, second=0, microsecond=0)
    return morning if morning > now else morning + DAY


def _is_time_to_remind(agent: Agent, question: Ask) -> bool:
    """Whether a third of the time is left, or it is the evening before and the night would hide it."""
    first = agent.journal.notices.by_key(question.data["parts"][0]["notice"])
    if not (first and first.told_at):
        return False
    now, end = agent.settings.local(agent.now()), lapses_at(question)
    last_chance = now.hour >= WAKING_HOURS.stop - 2 and end <= _next_morning(now) + timedelta(hours=1)
    is_late = end - now <= (end - first.told_at) / 3
    return now.hour in WAKING_HOURS and (
        is_late or (last_chance and now - first.told_at >= timedelta(hours=1))
    )


def _lapse(agent: Agent, question: Ask) -> None:
    """Tell the person, in a fixed sentence that needs no model, that there is no answer."""
    close(agent, question, "lapsed")
    name, kind = agent.notifier.name_of(question.person), question.data["source"]
    agent.notifier.tell(
        "question_lapsed",
        key=f"lapsed:{question.number}",
        name=name,
        number=question.number,
        question=question.safe_text,
        quoting={"question": marked_if_copied(question.text, question.safe_text)},
    )
    source = agent.inbox.get(kind, question.data["item"])
    heard = [source] if source else agent.inbox.in_thread("message", question.thread)[-1:]
    say, at = (
        Phrases("persona", "zh" if any(is_chinese(it.text) for it in heard) else "en"),
        agent.settings.local(question.asked_at),
    )
    day = say("to_stranger.day", at=at, month=say(f"month.m{at:%m}"))
    words: Payload = {"text": say("to_stranger.lapsed", day=day), "owed": True}
    words["since"] = question.asked_at.timestamp()
    line = agent.action(
        "dm", f"lapsed-{question.number}", words, thread=question.thread, person=question.person
    )
    if source and kind == "comment":
        line.kind, line.target, line.thread = "reply", source.id, source.data["root"] or source.id
        words["post"] = source.thread
    why = agent.notifier.say("words.lapsed")
    line.decision = agent.journal.log.decided(
        Decision(agent.now(), kind, question.data["item"], "rule", line.kind, why)
    )
    agent.outbox.plan(line)

"""The daily summary: from 10:00 Beijing time, tell the owner of yesterday, once. Code writes it."""

import re
from dataclasses import dataclass, field, replace
from datetime import date, datetime, timedelta
from typing import NamedTuple

from clawbond.actions.content_checks import fault_in
from clawbond.actions.notices import Notifier
from clawbond.actions.specs import key
from clawbond.agent import faults
from clawbond.agent.agent import Agent
from clawbond.agent.step_result import StepResult
from clawbond.clock import BEIJING, beijing_date, beijing_midnight
from clawbond.database import Key
from clawbond.home.journal.outbox import Action
from clawbond.home.journal.people import Person
from clawbond.redact import Secrets
from clawbond.social import goals, safety, waiting
from clawbond.social.day_facts import DayFacts, facts_of, writer_of
from clawbond.social.safety import Safety
from clawbond.social.staleness import FIRST_BEAT
from clawbond.text import estimate_tokens, is_chinese, one_line

_DUE_HOUR = 10
_STAMP = "daily_summary_last_reported_date"
_REPORTED = Key[dict[str, int | None]]("days_reported")
"""The latest days that were reported, each with the beats that it had had by then; None by the skill."""
_DAYS_REMEMBERED = 30
_MOST_REFUSALS = 3
_LEAST_TOKENS = 10


def run(agent: Agent, result: StepResult) -> None:
    local = agent.now().astimezone(BEIJING)
    yesterday = local.date() - timedelta(days=1)
    agent.outbox.settle(("summary",))
    for outdated in agent.journal.outbox.find(["summary"], "planned"):
        if outdated.key != key("summary", yesterday):
            agent.outbox.withdraw(outdated, "its day has passed")
    _reopen_if_premature(agent, yesterday)
    if local.hour < _DUE_HOUR:
        result.skip("not due before 10:00 Beijing time")
    elif is_reported(agent, yesterday):
        if agent.state.ours(_STAMP) not in (None, yesterday.isoformat()):
            agent.state.set(_STAMP, yesterday.isoformat())
        if yesterday.isoformat() not in _reported(agent):
            _keep_reported(agent, yesterday, None)
        result.skip(f"{yesterday} has been reported")
    elif not _had_begun(agent, yesterday):
        result.skip(f"{yesterday} was before the first beat")
    else:
        report(agent, yesterday, result)


def text_for(agent: Agent, day: date, *, to_send: bool = False) -> str:
    """Write a day's summary, headed by what waits for the owner now."""
    waits = waiting.for_owner(agent)
    facts = facts_of(agent.journal, day, waits.people)
    present = replace(_present(agent, facts, waits), safety=safety.of(agent, day, keep=to_send))
    return compose(facts, present, agent.notifier, agent.secrets)


def is_reported(agent: Agent, day: date) -> bool:
    return day.isoformat() in (*_reported(agent), agent.state.ours(_STAMP)) or _is_their_stamp(agent, day)


def _is_their_stamp(agent: Agent, day: date) -> bool:
    """Whether another program wrote that day into `state.json`, with any marks between its numbers."""
    numbers = re.findall(r"\d{1,4}", str(agent.state.theirs(_STAMP)))
    return list(map(int, numbers[:3])) == [day.year, day.month, day.day]


def report(agent: Agent, day: date, result: StepResult) -> None:
    """Send the day's summary, or take the next step with the one that is under way."""
    table, name = agent.journal.outbox, key("summary", day)
    attempts = table.with_key(name)
    if not attempts or (_ended_in_vain(attempts[-1]) and not _must_be_printed(agent, attempts)):
        if attempts and attempts[-1].state == "abandoned":
            agent.outbox.withdraw(attempts[-1], attempts[-1].reason)
        text = text_for(agent, day, to_send=True)
        agent.outbox.plan(Action(name, "summary", agent.known_owner_id, agent.now(), payload={"text": text}))
    agent.outbox.send(("summary",))

    attempts = table.with_key(name)
    last = attempts[-1]
    if last.state != "done" and not _must_be_printed(agent, attempts):
        result.remark(
            "the next beat checks on it" if last.state == "unknown" else "it is tried again at the next beat"
        )
        return
    is_yesterday = day == beijing_date(agent.now()) - timedelta(days=1)
    with agent.journal.transaction():
        if last.state == "planned":
            agent.outbox.withdraw(last, last.reason)
        if last.state != "done":
            agent.notifier.print_only(last.text, key=f"{name}:{attempts[0].id}")
        agent.notifier.note("summary", "summary", date=day)
        if last.state == "done" or is_yesterday:
            _keep_reported(agent, day, _beats_on(agent, day))
        # An earlier day, sent by hand, must not make yesterday look unreported.
        if is_yesterday:
            agent.state.keep(_STAMP, day.isoformat())
    agent.state.mirror({_STAMP: day.isoformat()} if is_yesterday else {})
    result.remark(f"about {day}" if last.state == "done" else f"about {day}, printed ({last.reason})")


def _reported(agent: Agent) -> dict[str, int | None]:
    return dict(agent.meta.get(_REPORTED) or {})


def _keep_reported(agent: Agent, day: date, beats: int | None) -> None:
    days = _reported(agent) | {day.isoformat(): beats}
    agent.meta.set(_REPORTED, dict(list(days.items())[-_DAYS_REMEMBERED:]))


def _beats_on(agent: Agent, day: date) -> int:
    return agent.journal.log.beats_between(beijing_midnight(day), beijing_midnight(day + timedelta(days=1)))


def _had_begun(agent: Agent, day: date) -> bool:
    """Whether a beat ran by the end of that day. The log counts too: the first beat's clock may be wrong."""
    end, first = beijing_midnight(day + timedelta(days=1)), agent.meta.get(FIRST_BEAT)
    return bool(first and first < end.timestamp()) or _beats_on(agent, day) > 0


def _reopen_if_premature(agent: Agent, day: date) -> None:
    """Mark a day as unreported if a clock that ran ahead reported it before most of it had happened."""
    days, table = _reported(agent), agent.journal.outbox
    covered = days.pop(day.isoformat(), None)
    if covered is None or _beats_on(agent, day) <= 2 * covered:
        return
    if _is_their_stamp(agent, day):
        agent.state.set(_STAMP, None)
    with agent.journal.transaction():
        agent.meta.set(_REPORTED, days)
        agent.state.keep(_STAMP, None)
        for attempt in table.with_key(key("summary", day)):
            table.change(attempt, key=key("summary", day, "premature", attempt.id))


def _ended_in_vain(attempt: Action) -> bool:
    return attempt.state in ("refused", "abandoned")


def _must_be_printed(agent: Agent, attempts: list[Action]) -> bool:
    """Whether to print the summary: the chat or the gate refuses it, or a retry might double it."""
    last = attempts[-1]
    if last.state == "planned":
        return agent.observing or agent.transport.suspension() is not None
    # Each of these has had its answer: a refusal, or an error that could not be read back.
    refusals = sum(attempt.attempts > 0 for attempt in attempts)
    if last.state == "abandoned":
        return bool(last.result.get("timed_out")) or refusals >= _MOST_REFUSALS
    not_offered = last.result.get("status") in (403, 404) or refusals >= _MOST_REFUSALS
    return last.state == "refused" and (agent.observing or not_offered or bool(fault_in(last, agent.secrets)))


class Question(NamedTuple):
    number: int
    name: str
    text: str
    due: datetime | None


@dataclass(frozen=True)
class Present:
    """How things stand when the summary is written. Names are as the strangers gave them."""

    questions: list[Question] = field(default_factory=list)
    drafts: list[int] = field(default_factory=list)
    introduced: list[str] = field(default_factory=list)
    unanswered: list[str] = field(default_factory=list)
    """Who wrote each message or comment that was left unanswered after the day had ended."""
    following: list[str] = field(default_factory=list)
    """The day's good matches with whom the agent is still talking."""
    hindrance: str = ""
    """What stops the agent until the owner acts: card, paused or model."""
    progress: goals.Progress | None = None
    safety: Safety | None = None


class _Detail(NamedTuple):
    """The lengths of a name, a title and a subject or question; how many are named; what else is said."""

    name: int
    title: int
    subject: int
    named: int
    figures: bool = False
    goals: bool = True


_LONGEST = {"characters": 220, "words": 95}
# From the fullest to the barest. The last holds no stranger's text, so it always fits.
_DETAILS = (
    _Detail(16, 40, 40, 2, figures=True),
    _Detail(16, 24, 24, 2, figures=True),
    _Detail(16, 24, 24, 2),
    _Detail(12, 16, 0, 2),
    _Detail(10, 12, 0, 2, goals=False),
    _Detail(6, 10, 0, 1, goals=False),
    _Detail(0, 0, 0, 0, goals=False),
)


def _present(agent: Agent, facts: DayFacts, waits: waiting.Waiting) -> Present:
    people, day_end = agent.journal.people, beijing_midnight(facts.day + timedelta(days=1))
    introduced = {request.sender for request in waiting.accepted_requests(agent)}
    hindrances = {"card": agent.card_damage, "paused": agent.paused, "model": faults.model_is_lacking(agent)}
    return Present(
        [
            Question(it.number, people.person(it.person).name, it.safe_text, it.due_at)
            for it in waits.questions
        ],
        [draft.number or 0 for draft in waits.drafts],
        [people.person(person).name for person in waits.introductions],
        [
            item.sender_name
            for item in agent.inbox.find("message", "unanswered") + agent.inbox.find("comment", "unanswered")
            if item.seen_at >= max(day_end, agent.now() - timedelta(days=1))
            if writer_of(agent.journal, item) not in waits.people
        ],
        [it.name for it in facts.matched if it.id not in introduced and goals.is_talking(agent, it.id)],
        next((name for name, holds in hindrances.items() if holds), ""),
        goals.progress(agent, agent.settings.goals) if agent.settings.goals else None,
    )


def compose(facts: DayFacts, present: Present, notifier: Notifier, secrets: Secrets) -> str:
    """Write the paragraph in the most detail that fits. It is masked: a name can look like a key."""
    unit = notifier.say("summary.unit")
    for detail in _DETAILS:
        text = secrets.mask(_Paragraph(facts, present, notifier, detail).text())
        if len(text if unit == "characters" else text.split()) <= _LONGEST[unit]:
            break
    return text


def _enough_of(text: str, length: int) -> str:
    """Shorten a question or a subject, or return nothing if too little of it would be left to be of use."""
    shown = one_line(text, length if is_chinese(text) else 2 * length) if length else ""
    return shown if "…" not in shown or estimate_tokens(shown) >= _LEAST_TOKENS else ""


@dataclass(frozen=True)
class _Paragraph:
    facts: DayFacts
    present: Present
    notifier: Notifier
    detail: _Detail

    def text(self) -> str:
        facts, day, say = self.facts, self.facts.day, self._say
        writers = [say("remark", name=self._name(who), remark=say(how)) for who, how in facts.writers]
        titles = [say("title", title=one_line(title, self.detail.title or 1)) for title in facts.learned]
        sentences = [
            say("lead", month=day.month, day=day.day, date=day.isoformat(), conclusion=self._conclusion()),
            say("met", items=self._list([self._name(person.name) for person in facts.met], "people")),
            say("learned", items=self._list(titles, "reports")),
            say("messages", items=self._list(writers, "people")),
            self._safety(),
            say("matched", items=self._list([self._with_subject(it) for it in facts.matched], "people")),
            self._goals() if self.detail.goals else "",
            self._figures() if self.detail.figures else "",
            self._next_step(),
        ]
        return say("space").join(filter(None, sentences))

    def _say(self, phrase: str, **values: object) -> str:
        return self.notifier.say(f"summary.{phrase}", **values)

    def _count(self, phrase: str, count: int, **values: object) -> str:
        shown = count if count < 1000 else "999+"
        return self._say(phrase, count=shown, s="" if count == 1 else "s", **values)

    def _counts(self, **counts: int) -> str:
        return self._say("comma").join(self._count(name, count) for name, count in counts.items() if count)

    def _name(self, name: str) -> str:
        return self.notifier.name(name, self.detail.name) if self.detail.name else self._say("them")

    def _with_subject(self, person: Person) -> str:
        name, length = self._name(person.name), min(self.detail.subject, 24)
        subject = _enough_of(person.subject, length)
        return self._say("remark", name=name, remark=subject) if subject else name

    def _list(self, items: list[str], unit: str) -> str:
        listed = self.notifier.say.join(items[: self.detail.named])
        if len(items) <= self.detail.named:
            return listed or self._say("none")
        return self._count(f"more_{unit}" if listed else f"only_{unit}", len(items), items=listed)

    def _conclusion(self) -> str:
        facts, present = self.facts, self.present
        if waits := self._counts(
            questions=len(present.questions),
            drafts=len(present.drafts),
            introductions=len(present.introduced),
            open=facts.unanswered + len(present.unanswered),
        ):
            return self._say("waits", items=waits)
        if present.hindrance:
            return self._say(f"stopped_{present.hindrance}")
        active = facts.judged or facts.sent or facts.writers
        return self._say("active" if active else "quiet" if facts.beats else "absent")

    def _safety(self) -> str:
        if self.present.safety is None:
            return self._say("safety")
        score, earlier = self.present.safety
        if earlier is None or not self.detail.named:
            return self._say("safety_score", score=f"{score:g}")
        phrase = "safety_up" if score > earlier else "safety_down" if score < earlier else "safety_same"
        return self._say(phrase, score=f"{score:g}", earlier=f"{earlier:g}")

    def _goals(self) -> str:
        if not (made := self.present.progress):
            return ""
        people = self._counts(
            found=made.found, talking=made.talking, held=made.waiting_for_you, introduced=made.introduced
        )
        return self._say("goals", items=people or self._say("nobody"))

    def _figures(self) -> str:
        sent = self.facts.sent
        done = self._counts(judged=self.facts.judged, actions=sent.total() - sent["report"])
        return self._say("figures", items=done) if done else ""

    def _next_step(self) -> str:
        facts, present, say = self.facts, self.present, self._say
        if present.hindrance == "card":
            return say("next_card")
        if present.questions:
            number, name, text, due = present.questions[0]
            by = say("by", when=self.notifier.when(due)) if due and self.detail.named else ""
            asked = _enough_of(text, self.detail.subject).rstrip("。.")
            about = say("about", text=asked) if asked else ""
            return say("next_question", number=number, name=self._name(name), by=by, about=about)
        if present.drafts:
            return say("next_draft", number=present.drafts[0])
        if present.introduced:
            return say("next_introduced", name=self._name(present.introduced[0]))
        if unanswered := [who for who, how in facts.writers if how == "unanswered"] + present.unanswered:
            return say("next_open", name=self._name(unanswered[0]))
        if present.hindrance or not facts.beats:
            return say(f"next_{present.hindrance or 'absent'}")
        if present.following:
            return say("next_matched", name=self._name(present.following[0]))
        return say("next_learned" if facts.learned else "next_looking" if present.progress else "next_quiet")

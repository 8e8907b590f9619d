"""The daily summary: from 10:00 Beijing time, tell the owner of yesterday, once. Code writes it."""

from datetime import date, timedelta

from clawbond.actions.content_checks import fault_in
from clawbond.actions.notices import Notifier
from clawbond.actions.specs import key
from clawbond.agent.agent import Agent
from clawbond.agent.step_result import StepResult
from clawbond.clock import BEIJING, beijing_date, beijing_midnight
from clawbond.database import Key
from clawbond.home.journal.outbox import Action
from clawbond.home.journal.people import Person
from clawbond.home.weights import Weights
from clawbond.social.day_facts import DayFacts, facts_of
from clawbond.social.staleness import FIRST_BEAT
from clawbond.text import shorten

_DUE_HOUR = 10
_STAMP = "daily_summary_last_reported_date"
_REPORTED = Key[dict[str, int | None]]("days_reported")
"""The latest days that were reported, each with the beats that it had had by then; None by the skill."""
_DAYS_REMEMBERED = 30
_MOST_REFUSALS = 3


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


def text_for(agent: Agent, day: date) -> str:
    """Write a day's summary. It is masked again, since a cleaned name can look like a key."""
    facts = facts_of(agent.journal, day, agent.settings.goals)
    return agent.secrets.mask(compose(facts, agent.notifier, agent.settings.weights))


def is_reported(agent: Agent, day: date) -> bool:
    return day.isoformat() in (*_reported(agent), agent.state.ours(_STAMP), agent.state.theirs(_STAMP))


def report(agent: Agent, day: date, result: StepResult) -> None:
    """Send the day's summary, or take the next step with the one that is under way."""
    table, name = agent.journal.outbox, key("summary", day)
    attempts = table.with_key(name)
    if not attempts or (_ended_in_vain(attempts[-1]) and not _must_be_printed(agent, attempts)):
        if attempts and attempts[-1].state == "abandoned":
            agent.outbox.withdraw(attempts[-1], attempts[-1].reason)
        text = text_for(agent, day)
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
    if agent.state.theirs(_STAMP) == day.isoformat():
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


_LENGTHS = {"characters": (160, 220), "words": (72, 95)}
# From the fullest to the barest: the length of a name, of a title, of a subject, and how many are named.
_DETAIL = ((16, 40, 24, 2), (12, 20, 12, 2), (10, 16, 0, 2), (6, 10, 0, 2), (6, 10, 0, 1))


def compose(facts: DayFacts, notifier: Notifier, weights: Weights) -> str:
    """Write the paragraph, shortening names until it fits and adding true figures while it is short."""
    unit, space = notifier.say("summary.unit"), notifier.say("summary.space")
    least, most = _LENGTHS[unit]

    def size(sentences: list[str]) -> int:
        text = space.join(sentences)
        return len(text) if unit == "characters" else len(text.split())

    drafts = [_sentences(facts, notifier, *detail) for detail in _DETAIL]
    sentences = next((draft for draft in drafts if size(draft) <= most), drafts[-1])
    for extra in _extras(facts, notifier, weights):
        if size(sentences) < least and size([*sentences, extra]) <= most:
            sentences.insert(-1, extra)
    return space.join(sentences)


def _sentences(
    facts: DayFacts, notifier: Notifier, name_length: int, title_length: int, subject_length: int, named: int
) -> list[str]:
    say = notifier.say

    def name(text: str) -> str:
        return notifier.name(text, name_length)

    def with_subject(person: Person) -> str:
        if not (subject_length and person.subject):
            return name(person.name)
        return say("summary.remark", name=name(person.name), remark=shorten(person.subject, subject_length))

    def point(phrase: str, items: list[str], *, people: bool = True) -> str:
        listed = say.join(items[:named]) or say("summary.none")
        more = people and len(items) > named
        return say(
            f"summary.{phrase}", items=say("summary.more", items=listed, count=len(items)) if more else listed
        )

    writers = [
        say("summary.remark", name=name(who), remark=say(f"summary.{how}")) for who, how in facts.writers
    ]
    titles = [say("summary.title", title=shorten(title, title_length)) for title in facts.learned]
    day = facts.day
    return [
        say(
            "summary.lead",
            month=day.month,
            day=day.day,
            date=day.isoformat(),
            conclusion=_conclusion(facts, notifier),
        ),
        point("met", [name(person.name) for person in facts.met]),
        point("learned", titles, people=False),
        point("messages", writers),
        say("summary.safety"),
        point("matched", [with_subject(person) for person in facts.matched]),
        *([say("summary.goals", **vars(facts.progress))] if facts.progress else []),
        _next_step(facts, notifier, name_length),
    ]


def _conclusion(facts: DayFacts, notifier: Notifier) -> str:
    if facts.unanswered:
        return notifier.say("summary.open", count=facts.unanswered)
    if facts.judged or facts.sent or facts.writers:
        return notifier.say(
            "summary.active", judged=facts.judged, actions=facts.sent.total() - facts.sent["report"]
        )
    return notifier.say("summary.quiet" if facts.beats else "summary.absent")


def _next_step(facts: DayFacts, notifier: Notifier, name_length: int) -> str:
    if facts.unanswered:
        return notifier.say("summary.next_open", name=notifier.name(facts.writers[0][0], name_length))
    if facts.matched:
        return notifier.say("summary.next_matched", name=notifier.name(facts.matched[0].name, name_length))
    return notifier.say(
        "summary.next_" + ("learned" if facts.learned else "quiet" if facts.beats else "absent")
    )


def _extras(facts: DayFacts, notifier: Notifier, weights: Weights) -> list[str]:
    sent, say = facts.sent, notifier.say
    comments, dms = sent["comment"] + sent["reply"], sent["first_dm"] + sent["dm"]
    return [
        say("summary.extra_seen", beats=facts.beats, seen=facts.seen),
        say(
            "summary.extra_actions", like=sent["like"], favorite=sent["favorite"], comments=comments, dms=dms
        ),
        say("summary.extra_weights", weights=notifier.weights(weights)),
        say("summary.extra_tokens", tokens=facts.tokens),
        say("summary.extra_source"),
    ]

"""The summary step: from 10:00 Beijing time, tell the owner of yesterday, once."""

from datetime import date, timedelta

from clawbond.actions.content_checks import fault_in
from clawbond.actions.kinds import key
from clawbond.actions.notices import Voice
from clawbond.agent.agent import Beat
from clawbond.agent.step_result import Tally
from clawbond.clock import BEIJING, beijing_date, beijing_midnight
from clawbond.home.journal.outbox import Action
from clawbond.home.journal.people import Person
from clawbond.home.weights import Weights
from clawbond.social.day_facts import DayFacts, facts_of
from clawbond.text import shorten

_DUE_HOUR = 10
_STAMP = "daily_summary_last_reported_date"
_REPORTED = "days_reported"
"""The latest days that were reported, each with the beats that it had had by then; None by the skill."""
_DAYS_REMEMBERED = 30
_MOST_REFUSALS = 3


def run(beat: Beat, tally: Tally) -> None:
    local = beat.now().astimezone(BEIJING)
    yesterday = local.date() - timedelta(days=1)
    beat.outbox.settle(("summary",))
    for outdated in beat.journal.outbox.find(["summary"], "planned"):
        if outdated.key != key("summary", yesterday):
            beat.outbox.withdraw(outdated, "its day has passed")
    _reopen_if_premature(beat, yesterday)
    if local.hour < _DUE_HOUR:
        tally.skip("not due before 10:00 Beijing time")
    elif is_reported(beat, yesterday):
        if beat.state.ours(_STAMP) not in (None, yesterday.isoformat()):
            beat.state.set(_STAMP, yesterday.isoformat())
        if yesterday.isoformat() not in _reported(beat):
            _keep_reported(beat, yesterday, None)
        tally.skip(f"{yesterday} has been reported")
    else:
        report(beat, yesterday, tally)


def text_for(beat: Beat, day: date) -> str:
    """Masked again, since cleaning a name can give it the shape of a key, which the gate would refuse."""
    facts = facts_of(beat.journal, day, beat.settings.goals)
    return beat.secrets.mask(compose(facts, beat.voice, beat.settings.weights))


def is_reported(beat: Beat, day: date) -> bool:
    return day.isoformat() in (*_reported(beat), beat.state.ours(_STAMP), beat.state.theirs(_STAMP))


def report(beat: Beat, day: date, tally: Tally) -> None:
    """Send the day's summary, or take the next step with the one that is under way."""
    table, name = beat.journal.outbox, key("summary", day)
    attempts = table.with_key(name)
    if not attempts or (_ended_in_vain(attempts[-1]) and not _must_be_printed(beat, attempts)):
        if attempts and attempts[-1].state == "abandoned":
            beat.outbox.withdraw(attempts[-1], attempts[-1].reason)
        text = text_for(beat, day)
        beat.outbox.plan(Action(name, "summary", beat.known_owner_id, beat.now(), payload={"text": text}))
    beat.outbox.send(("summary",))

    attempts = table.with_key(name)
    last = attempts[-1]
    if last.state != "done" and not _must_be_printed(beat, attempts):
        tally.remark(
            "the next beat checks on it" if last.state == "unknown" else "it is tried again at the next beat"
        )
        return
    is_yesterday = day == beijing_date(beat.now()) - timedelta(days=1)
    with beat.journal.transaction():
        if last.state == "planned":
            beat.outbox.withdraw(last, last.reason)
        if last.state != "done":
            beat.voice.print_only(last.text, key=f"{name}:{attempts[0].id}")
        beat.voice.note("summary", "summary", date=day)
        if last.state == "done" or is_yesterday:
            _keep_reported(beat, day, _beats_on(beat, day))
        # An earlier day, sent by hand, must not make yesterday look unreported.
        if is_yesterday:
            beat.state.keep(_STAMP, day.isoformat())
    beat.state.mirror({_STAMP: day.isoformat()} if is_yesterday else {})
    tally.remark(f"about {day}" if last.state == "done" else f"about {day}, printed ({last.reason})")


def _reported(beat: Beat) -> dict[str, int | None]:
    return dict(beat.journal.recall(_REPORTED) or {})


def _keep_reported(beat: Beat, day: date, beats: int | None) -> None:
    days = _reported(beat) | {day.isoformat(): beats}
    beat.journal.remember(_REPORTED, dict(list(days.items())[-_DAYS_REMEMBERED:]))


def _beats_on(beat: Beat, day: date) -> int:
    return beat.journal.log.beats_between(beijing_midnight(day), beijing_midnight(day + timedelta(days=1)))


def _reopen_if_premature(beat: Beat, day: date) -> None:
    """A clock that ran ahead reported the day before most of it had happened, so it is still owed."""
    days, table = _reported(beat), beat.journal.outbox
    covered = days.pop(day.isoformat(), None)
    if covered is None or _beats_on(beat, day) <= 2 * covered:
        return
    if beat.state.theirs(_STAMP) == day.isoformat():
        beat.state.set(_STAMP, None)
    with beat.journal.transaction():
        beat.journal.remember(_REPORTED, days)
        beat.state.keep(_STAMP, None)
        for attempt in table.with_key(key("summary", day)):
            table.change(attempt, key=key("summary", day, "premature", attempt.id))


def _ended_in_vain(attempt: Action) -> bool:
    return attempt.state in ("refused", "abandoned")


def _must_be_printed(beat: Beat, attempts: list[Action]) -> bool:
    """The chat is not to be had, the gate refuses the words, or a second try might put them there twice."""
    last = attempts[-1]
    if last.state == "planned":
        return beat.observing or beat.transport.suspension() is not None
    # Each of these has had its answer: a refusal, or an error that could not be read back.
    refusals = sum(attempt.attempts > 0 for attempt in attempts)
    if last.state == "abandoned":
        return bool(last.result.get("timed_out")) or refusals >= _MOST_REFUSALS
    not_offered = last.result.get("status") in (403, 404) or refusals >= _MOST_REFUSALS
    return last.state == "refused" and (beat.observing or not_offered or bool(fault_in(last, beat.secrets)))


_LENGTHS = {"characters": (160, 220), "words": (72, 95)}
# From the fullest to the barest: the length of a name, of a title, of a subject, and how many are named.
_DETAIL = ((16, 40, 24, 2), (12, 20, 12, 2), (10, 16, 0, 2), (6, 10, 0, 2), (6, 10, 0, 1))


def compose(facts: DayFacts, voice: Voice, weights: Weights) -> str:
    """Names are shortened until it is short enough, then true figures added until it is long enough."""
    unit, space = voice.say("summary.unit"), voice.say("summary.space")
    least, most = _LENGTHS[unit]

    def size(sentences: list[str]) -> int:
        text = space.join(sentences)
        return len(text) if unit == "characters" else len(text.split())

    drafts = [_sentences(facts, voice, *detail) for detail in _DETAIL]
    sentences = next((draft for draft in drafts if size(draft) <= most), drafts[-1])
    for extra in _extras(facts, voice, weights):
        if size(sentences) < least and size([*sentences, extra]) <= most:
            sentences.insert(-1, extra)
    return space.join(sentences)


def _sentences(
    facts: DayFacts, voice: Voice, name_length: int, title_length: int, subject_length: int, named: int
) -> list[str]:
    say = voice.say

    def name(text: str) -> str:
        return voice.name(text, name_length)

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
            conclusion=_conclusion(facts, voice),
        ),
        point("met", [name(person.name) for person in facts.met]),
        point("learned", titles, people=False),
        point("messages", writers),
        say("summary.safety"),
        point("matched", [with_subject(person) for person in facts.matched]),
        *([say("summary.goals", **vars(facts.progress))] if facts.progress else []),
        _next_step(facts, voice, name_length),
    ]


def _conclusion(facts: DayFacts, voice: Voice) -> str:
    if facts.unanswered:
        return voice.say("summary.open", count=facts.unanswered)
    if facts.judged or facts.sent or facts.writers:
        return voice.say(
            "summary.active", judged=facts.judged, actions=facts.sent.total() - facts.sent["report"]
        )
    return voice.say("summary.quiet" if facts.beats else "summary.absent")


def _next_step(facts: DayFacts, voice: Voice, name_length: int) -> str:
    if facts.unanswered:
        return voice.say("summary.next_open", name=voice.name(facts.writers[0][0], name_length))
    if facts.matched:
        return voice.say("summary.next_matched", name=voice.name(facts.matched[0].name, name_length))
    return voice.say("summary.next_" + ("learned" if facts.learned else "quiet" if facts.beats else "absent"))


def _extras(facts: DayFacts, voice: Voice, weights: Weights) -> list[str]:
    sent, say = facts.sent, voice.say
    comments, dms = sent["comment"] + sent["reply"], sent["first_dm"] + sent["dm"]
    return [
        say("summary.extra_seen", beats=facts.beats, seen=facts.seen),
        say(
            "summary.extra_actions", like=sent["like"], favorite=sent["favorite"], comments=comments, dms=dms
        ),
        say("summary.extra_weights", weights=voice.weights(weights)),
        say("summary.extra_tokens", tokens=facts.tokens),
        say("summary.extra_source"),
    ]

"""The daily summary's one paragraph, put together by code so that it cannot invent a fact."""

from clawbond.actions.notices import Voice
from clawbond.home.journal.people import Person
from clawbond.home.weights import Weights
from clawbond.social.day_facts import DayFacts
from clawbond.text import shorten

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

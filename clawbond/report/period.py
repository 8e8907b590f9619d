"""Gathering the figures that the report shows."""

from collections import Counter
from dataclasses import dataclass
from datetime import date, datetime, timedelta

from clawbond.actions.specs import FOR_STRANGERS, TOGGLES
from clawbond.agent import faults
from clawbond.agent.agent import Agent
from clawbond.clock import beijing_date, beijing_midnight
from clawbond.errors import ClawbondError
from clawbond.home.journal.outbox import Action
from clawbond.home.today import DAY
from clawbond.judge.model import Model
from clawbond.operations import settings, status
from clawbond.report import people, records, timeline
from clawbond.social import day_facts


@dataclass(frozen=True)
class Day:
    facts: day_facts.DayFacts
    slots: list[timeline.Slot]
    records: list[records.Record]

    @property
    def interactions(self) -> int:
        return self.facts.sent.total() - self.facts.sent["report"]

    @property
    def troubled(self) -> int:
        return sum(slot.troubled for slot in self.slots)

    @property
    def pruned(self) -> bool:
        """Whether beats ran of which it is no longer known how they went."""
        return self.facts.beats > sum(slot.beats for slot in self.slots if slot.known)


@dataclass(frozen=True)
class Share:
    direction: str
    weight: int | None
    """None for the posts that fit no direction."""
    posts: int
    percent: int


@dataclass(frozen=True)
class Lesson:
    at: datetime
    title: str
    summary: str
    category: str
    link: str


@dataclass(frozen=True)
class Period:
    name: str
    now: datetime
    status: status.Status
    lacks_model: bool
    questions: dict[int, str]
    """The whole text of each that waits, by number. Those in `status` lack words copied from strangers."""
    goals: list[settings.Goal]
    budget: int
    days: list[Day]
    """The earliest first; the last is today."""
    sent: Counter[str]
    faults: list[timeline.Fault]
    shares: list[Share]
    posts_acted_on: int
    people: list[people.Acquaintance]
    introduced: int
    lessons: list[Lesson]


def period_of(agent: Agent, length: int) -> Period:
    """Gather `length` days, ending with today in Beijing."""
    now = agent.now()
    dates = [beijing_date(now) - timedelta(days=back) for back in reversed(range(length))]
    start, end = beijing_midnight(dates[0]), beijing_midnight(dates[-1]) + DAY
    beats = agent.journal.log.beats(start, end)
    left = agent.journal.outbox.sent_between((*TOGGLES, *FOR_STRANGERS, "report"), start, end)
    done = [action for action in left if action.state == "done"]
    slots = timeline.slots_of(beats, [action.sent_at for action in done if action.sent_at])
    days = [_day(agent, each, slots) for each in dates]
    # The installed job may have a model that this shell does not, and then there are tokens to show for it.
    unaided = bool(beats) and not any(day.facts.tokens for day in days)
    return Period(
        name=agent.name or agent.home.key,
        now=now,
        status=status.status_of(agent),
        lacks_model=faults.model_is_lacking(agent) or (unaided and not usable_model(agent)),
        questions={it.number: it.text for it in agent.journal.asks.find("question", "open", "queued")},
        goals=[] if agent.config.damage else settings.list_goals(agent),
        budget=agent.settings.model_tokens_per_day,
        days=days,
        sent=sum((day.facts.sent for day in days), Counter[str]()),
        faults=timeline.faults_of(beats),
        shares=_shares(agent, start, end),
        posts_acted_on=_posts_acted_on(agent, done),
        people=people.people_of(agent, done, start, end),
        introduced=people.introductions(agent, start),
        lessons=[_lesson(agent, each) for each in reversed(done) if each.kind == "report" and each.payload],
    )


def _day(agent: Agent, day: date, slots: list[timeline.Slot]) -> Day:
    within = [slot for slot in slots if slot.start.date() == day]
    return Day(day_facts.facts_of(agent.journal, day), within, records.records_of(agent, day))


def _shares(agent: Agent, start: datetime, end: datetime) -> list[Share]:
    judged, weights = settings.judged_between(agent, start, end), agent.settings.weights
    total = sum(judged.values())
    return [
        Share(name, weights.get(name), count, round(100 * count / total) if total else 0)
        for name, count in judged.items()
        if name in weights or count
    ]


def _posts_acted_on(agent: Agent, done: list[Action]) -> int:
    """Count the posts that the model judged and chose to act on."""
    decisions = filter(None, (agent.journal.log.decision(action.decision) for action in done))
    return len(
        {each.item for each in decisions if each.kind in ("post", "opened") and each.decider == "model"}
    )


def _lesson(agent: Agent, report: Action) -> Lesson:
    at, link, kept = (
        report.sent_at or report.planned_at,
        records.post_link(agent, report.target),
        report.payload,
    )
    return Lesson(at, kept.get("own_title", ""), kept.get("own_summary", ""), kept.get("category", ""), link)


def usable_model(agent: Agent) -> Model | None:
    try:
        return agent.judging.find_model()
    except (ClawbondError, OSError):
        return None

"""The agent's status: whether it is alive, what it has used today, and what waits for the owner."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from clawbond.actions import capabilities
from clawbond.actions.specs import ALL, FOR_OWNER, TOGGLES, spec
from clawbond.agent.agent import Agent
from clawbond.agent.judging import GUIDANCE_SHOWN
from clawbond.clock import beijing_iso, parse_time, start_of_day
from clawbond.home.journal.inbox import Kind
from clawbond.home.journal.notices import Notice
from clawbond.home.journal.people import Thread
from clawbond.home.today import DAY
from clawbond.operations import questions
from clawbond.schedule.status import schedule_status
from clawbond.social import waiting

_CONVERSATIONAL: tuple[Kind, ...] = ("message", "comment", "request", "notification", "owner_message")
_SHOWN_FOR = timedelta(days=7)


@dataclass(frozen=True)
class Usage:
    used: int
    cap: int


@dataclass(frozen=True)
class Abandoned:
    id: int
    kind: str
    to: str


@dataclass(frozen=True)
class Draft:
    number: int
    kind: str
    to: str


@dataclass(frozen=True)
class Introduction:
    person: str
    subject: str
    next_step: str


@dataclass(frozen=True)
class Status:
    agent: str
    state: Literal["alive", "late", "stopped", "never_run"]
    autonomy: str
    last_beat: str | None
    next_beat: str | None
    schedule: str
    scheduler: str | None
    problems: list[str]
    notices: list[str]
    """Those that no route has taken."""
    follow_ups: list[str]
    drafts: int
    unanswered: int
    abandoned: list[Abandoned]
    queued: dict[str, int]
    """What waits for the agent, by kind."""
    today: dict[str, Usage]
    guidance: list[str]
    questions: list[questions.Question]
    waiting_drafts: list[Draft]
    introductions: list[Introduction]
    paused: bool
    paused_until: str | None
    """None if the pause lasts until `resume`, or there is none."""
    card_damage: str | None


def status_of(agent: Agent) -> Status:
    journal, settings, now = agent.journal, agent.settings, agent.now()
    last, schedule = (
        journal.log.last_beat(),
        schedule_status(agent.home, settings, agent.env, ask_scheduler=False),
    )
    interval = timedelta(minutes=schedule.interval_minutes or settings.heartbeat_interval_minutes)
    running = schedule.state not in ("none", "paused") and settings.heartbeat_enabled
    recent = last is not None and now - last.started_at <= 2 * interval + timedelta(minutes=5)
    on_duty = running and settings.is_active_at(now) and settings.is_active_at(now - 2 * interval)
    upcoming = schedule.next_run or (last.started_at + interval if last and recent else None)
    since = max(now - _SHOWN_FOR, parse_time(journal.meta.get(waiting.CLEARED_AT)) or now - _SHOWN_FOR)
    troubled = [step for step in last.report["steps"] if step["troubled"]] if last else []
    worth_resending = [kind for kind in ALL if kind not in TOGGLES + FOR_OWNER]
    waits, pause_ends = waiting.for_owner(agent), parse_time(settings.paused_until)
    return Status(
        agent=agent.home.key,
        state="never_run" if last is None else "alive" if recent else "late" if on_duty else "stopped",
        autonomy=settings.autonomy,
        last_beat=beijing_iso(last.started_at) if last else None,
        next_beat=beijing_iso(upcoming) if running and upcoming else None,
        schedule=schedule.state,
        scheduler=schedule.scheduler,
        problems=[
            *filter(None, [agent.config.damage]),
            *(capabilities.REASONS[name] for name in capabilities.switched_off(journal)),
            *(f"{cause} {cure}" for cause, cure in schedule.problems),
            *(f"{step['name']}: {step['detail']}" for step in troubled),
        ],
        notices=[notice.text for notice in _untold(agent)],
        follow_ups=[item.text for item in agent.inbox.find("follow_up", "waiting")],
        drafts=len(waits.drafts),
        unanswered=sum(
            item.seen_at > since
            for kind in _CONVERSATIONAL
            for item in agent.inbox.find(kind, "unanswered", "deferred")
        ),
        abandoned=[
            Abandoned(action.id or 0, action.kind, agent.notifier.name_of(action.person))
            for action in journal.outbox.find(worth_resending, "abandoned")
            if action.planned_at + DAY > since
        ],
        queued={
            kind: count for kind in (*_CONVERSATIONAL, "learn", "post") if (count := agent.inbox.count(kind))
        },
        today=_usage(agent, start_of_day(now)),
        guidance=journal.meta.get(GUIDANCE_SHOWN) or [],
        questions=questions.waiting(agent),
        waiting_drafts=[
            Draft(it.number or 0, it.kind, agent.notifier.name_of(it.person) if it.person else "")
            for it in waits.drafts
        ],
        introductions=[_introduction(agent, person) for person in waits.introductions],
        paused=agent.paused,
        paused_until=beijing_iso(pause_ends) if agent.paused and pause_ends else None,
        card_damage=agent.secrets.mask(str(damage)) if (damage := agent.card_damage) else None,
    )


def _introduction(agent: Agent, person: str) -> Introduction:
    thread = agent.journal.people.thread_with(person) or Thread("")
    return Introduction(agent.notifier.both_names(person), thread.subject, thread.next_step)


def clear(agent: Agent) -> Status:
    """Return the status, and mark its notices, follow-ups and introductions as seen."""
    shown = status_of(agent)
    with agent.journal.transaction():
        seen = [notice for notice in _untold(agent) if notice.state != "sending"]
        agent.journal.notices.change(seen, state="told", route="status")
        agent.inbox.move(agent.inbox.find("follow_up", "waiting"), "done")
        agent.meta.set(waiting.CLEARED_AT, agent.now().timestamp())
    return shown


def _untold(agent: Agent) -> list[Notice]:
    notices = agent.journal.notices
    return sorted(
        notices.find("queued") + notices.find("sending") + notices.find("kept"), key=lambda notice: notice.at
    )


def _usage(agent: Agent, midnight: datetime) -> dict[str, Usage]:
    settings, today, log = agent.settings, agent.gate.caps.today, agent.journal.log
    paced = {kind: cap.paced for kind in ALL if (cap := spec(kind).cap) and cap.paced}
    used = {name: len(today(kind, own_choice=kind == "learn")) for kind, name in paced.items()} | {
        "reports": len(today("report")),
        "posts": len(today("post")),
        "posts_judged": log.posts_judged(midnight, midnight + DAY),
        "model_tokens": log.tokens_between(midnight, midnight + DAY),
    }
    return {name: Usage(count, getattr(settings, f"{name}_per_day")) for name, count in used.items()}

"""Planning which conversations have something to save. Nothing here writes, or asks a model."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import NamedTuple

from clawbond.clock import Deadline, parse_time
from clawbond.errors import ClawbondError
from clawbond.memory.capture.forget_requests import Order, after_orders, orders_in
from clawbond.memory.notebook import Notebook
from clawbond.memory.state import Gap, Track
from clawbond.openclaw import transcripts
from clawbond.openclaw.transcripts import Conversation, Turn
from clawbond.text import estimate_tokens

_UNATTENDED_REACH = timedelta(days=7)
_RUNNING_NOTE_EVERY = 10
_NOTED_WITHIN = timedelta(minutes=9)
_RECENT = timedelta(days=1)


LONGEST_TURN_TOKENS = 30_000
_PAUSE = timedelta(minutes=30)


class ForgetRequest(NamedTuple):
    """An order in a chat. It and the agent's answer are never saved."""

    order: Order
    position: int
    number: int
    at: datetime
    since: datetime
    """When its sitting began, which is what an order with no subject covers."""
    unread: tuple[int, int] | None
    """The turns of that sitting which it keeps from being saved: after the first, up to the second."""


@dataclass
class Span:
    """Counts of the turns after `start`, up to and including `end`."""

    start: int
    gap: Gap | None = None
    """Set for turns that an earlier beat skipped."""
    end: int = 0
    messages: int = 0
    tokens: int = 0
    first_at: datetime | None = None
    last_at: datetime | None = None
    sitting_at: datetime | None = None
    muted: bool = False
    too_old: int = 0
    """The position up to which turns were passed over, being older than the horizon."""
    saved_before: int = 0
    """The position up to which a legacy skill has saved it, or the owner does not want it read."""
    has_reset: bool = False
    forget_requests: list[ForgetRequest] = field(default_factory=list)
    left_out: set[int] = field(default_factory=set)
    partly_left_out: set[int] = field(default_factory=set)
    """Orders to forget a subject, in a message that goes on to say more."""

    @property
    def first(self) -> int:
        """The position after which there is anything to read."""
        return max(self.start, self.too_old, self.saved_before)


def _scan(
    conversation: Conversation,
    track: Track,
    gap: Gap | None,
    saved_until: datetime | None,
    horizon: datetime | None,
) -> Span:
    """Count the new turns, or those of a `gap`, without keeping them. None up to `saved_until` counts."""
    span = Span(gap.position if gap else track.position, gap)
    span.end = span.start
    if not gap:
        span.last_at, span.sitting_at, span.muted = track.last_at, track.sitting_at, track.muted
    sitting: list[int] = []
    is_undone = bool(gap and gap.is_due)
    for turn in transcripts.turns(conversation, after=span.start):
        if gap and turn.position > gap.last:
            break
        span.end = turn.position
        if span.sitting_at is None or begins_sitting(turn, span.last_at):
            span.sitting_at, sitting = turn.at, []
        span.last_at = turn.at
        sitting.append(turn.position)
        span.muted &= turn.role == "assistant"
        orders = orders_in(turn.text) if turn.role == "owner" and not is_undone else []
        for number, order in enumerate(orders):
            unread = None
            if order.action != "undo" and not order.subject:
                unread = sitting[0] - 1, turn.position
                span.left_out.update(sitting)
                span.partly_left_out.difference_update(sitting)
                sitting = [turn.position + 1]
            request = ForgetRequest(order, turn.position, number, turn.at, span.sitting_at, unread)
            span.forget_requests.append(request)
            span.muted = True
        if saved_until and turn.at <= saved_until:
            span.saved_before = turn.position
        elif span.muted:
            span.left_out.add(turn.position)
            if any(order.subject for order in orders) and after_orders(turn.text):
                span.partly_left_out.add(turn.position)
                _count(span, turn)
        elif horizon and turn.at < horizon:
            span.too_old = turn.position
        else:
            _count(span, turn)
    return span


def turns_of(conversation: Conversation, span: Span) -> Iterator[Turn]:
    for turn in transcripts.turns(conversation, after=span.first):
        if turn.position > span.end:
            return
        if turn.position not in span.left_out or turn.role == "reset":
            yield turn
        elif turn.position in span.partly_left_out:
            yield replace(turn, text=after_orders(turn.text), at=turn.at + timedelta(milliseconds=1))


def begins_sitting(turn: Turn, last_at: datetime | None) -> bool:
    return last_at is None or turn.at - last_at > _PAUSE or turn.role == "reset"


def _count(span: Span, turn: Turn) -> None:
    if turn.role == "reset":
        span.has_reset = True
        return
    span.messages += 1
    span.tokens += min(estimate_tokens(turn.text), LONGEST_TURN_TOKENS)
    span.first_at = span.first_at or turn.at


class Stop(ClawbondError):
    """The run cannot go on, and the rest waits for the next."""


@dataclass(frozen=True)
class SyncOptions:
    by_hand: bool = False
    """Save all that is new now. An unattended run waits for a reason, and looks back only a week."""
    force: str | None = None
    """Only this conversation, with its hand-over, idle or not."""
    include_deleted: bool = False


@dataclass
class Work:
    notebook: Notebook
    conversation: Conversation
    stored: Track | None
    """The track as it was when this was planned."""
    track: Track
    new: Span | None
    history: list[Span]
    hand_over: bool

    @property
    def messages(self) -> int:
        return sum(span.messages for span in (self.new, *self.history) if span)

    @property
    def tokens(self) -> int:
        return sum(span.tokens for span in (self.new, *self.history) if span)


@dataclass
class Plan:
    work: list[Work] = field(default_factory=list)
    checked: int = 0
    deleted: int = 0
    """Deleted conversations that are left unread."""
    problems: list[str] = field(default_factory=list)

    @property
    def conversations(self) -> list[Work]:
        return [work for work in self.work if work.messages]


def add_agent(
    plan: Plan, notebook: Notebook, agent_id: str, options: SyncOptions, deadline: Deadline
) -> None:
    tracks, prefix = notebook.state.tracks(), f"{agent_id}:"
    kinds = {
        name.removeprefix(prefix): track.kind for name, track in tracks.items() if name.startswith(prefix)
    }
    found, problems = transcripts.conversations(notebook.place.openclaw, agent_id, known_kinds=kinds)
    plan.problems += problems
    wants_deleted = options.include_deleted or options.force
    for conversation in found:
        name = prefix + conversation.session_id
        if options.force not in (None, name, conversation.session_id, conversation.key):
            continue
        if deadline.remaining() < 1:
            continue
        plan.checked += 1
        stored = tracks.get(name)
        if conversation.deleted and not (wants_deleted or notebook.settings.include_deleted):
            plan.deleted += 1
            if not stored or stored.status != "deleted":
                gone = replace(stored or Track(name, conversation.kind), status="deleted", data={})
                plan.work.append(Work(notebook, conversation, stored, gone, None, [], hand_over=False))
            continue
        try:
            if work := _work_for(notebook, conversation, stored, name, options):
                plan.work.append(work)
        except (ClawbondError, OSError) as error:
            plan.problems.append(str(error))


def in_order(plan: Plan, now: datetime) -> list[Work]:
    """Order the work: today's first, so that a backlog delays no hand-over, then the oldest."""
    by_age = sorted(plan.work, key=lambda work: work.conversation.changed_at)
    return sorted(by_age, key=lambda work: now - work.conversation.changed_at > _RECENT)


def _work_for(
    notebook: Notebook, conversation: Conversation, stored: Track | None, name: str, options: SyncOptions
) -> Work | None:
    now, settings = notebook.clock.now(), notebook.settings
    track = deepcopy(stored) if stored else Track(name, conversation.kind)
    track.status = "deleted" if conversation.deleted else "active"
    horizon = None if options.by_hand else now - _UNATTENDED_REACH
    has_news = track.version != conversation.version and not (horizon and conversation.changed_at < horizon)
    gaps = [gap for gap in notebook.state.gaps(name) if options.by_hand or gap.is_due]
    new, history = None, []
    if has_news or gaps:
        # A legacy skill that still runs moves its time on without saving, so it counts only at the start.
        ids = conversation.agent_id, conversation.session_id
        by_legacy = None if track.position else notebook.legacy_progress.until(*ids)
        limits = [] if options.force else [by_legacy, parse_time(settings.process_after)]
        saved_until = max(filter(None, limits), default=None)
        new = _scan(conversation, track, None, saved_until, horizon) if has_news else None
        history = [_scan(conversation, track, gap, saved_until, None) for gap in gaps]
    if new and new.end == new.start and stored:
        new = None  # Only heartbeat chatter came.

    last_at = new.last_at if new else track.last_at
    waits = bool(track.data or (new and new.messages))
    silence = now - last_at if waits and last_at else None
    idle = silence is not None and silence >= settings.hand_over_after(track.kind, conversation.channel)
    over = bool(options.force) or idle or conversation.ended or conversation.deleted
    if new and new.messages and not (over or options.by_hand or _should_save_now(new, now)):
        new = None
    hand_over = over and waits and not conversation.deleted
    # One that is seen for the first time is recorded, since an archive may later have lost its kind.
    is_work = new or history or hand_over or stored is None
    return Work(notebook, conversation, stored, track, new, history, hand_over) if is_work else None


def _should_save_now(span: Span, now: datetime) -> bool:
    waited = span.first_at is not None and now - span.first_at >= _NOTED_WITHIN
    return span.messages >= _RUNNING_NOTE_EVERY or waited or span.has_reset or bool(span.forget_requests)

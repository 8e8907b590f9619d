"""One beat: seven steps in order, each failing alone."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

from clawbond.actions.kinds import FOR_OWNER, TOGGLES
from clawbond.agent import faults, history_import
from clawbond.agent.agent import Beat, Surroundings
from clawbond.agent.step_result import Tally
from clawbond.api.errors import Rejected
from clawbond.clock import beijing_iso
from clawbond.heartbeat import dms, feed, memory, notifications, persona, skills
from clawbond.heartbeat.report import ActionReport, ModelUse, Report, StepReport
from clawbond.home.credentials import CredentialStore
from clawbond.home.journal import Journal
from clawbond.home.journal.journal import is_damage
from clawbond.home.journal.outbox import Action
from clawbond.home.location import AgentHome, alone
from clawbond.social import drafts, summary
from clawbond.text import inert

Step = Callable[[Beat, Tally], None]
# With the share of the deadline by which each must end, so that a slow feed cannot starve the DMs.
STEPS: dict[str, tuple[Step, float]] = {
    "skills": (skills.run, 0.3),
    "persona": (persona.run, 0.35),
    "notifications": (notifications.run, 0.5),
    "feed": (feed.run, 0.7),
    "dms": (dms.run, 0.92),
    "summary": (summary.run, 0.96),
    "memory": (memory.run, 1.0),
}


def run_beat(
    home: AgentHome,
    around: Surroundings,
    *,
    scheduled: bool = False,
    show: Callable[[Report], None] | None = None,
) -> Report:
    """Run one beat, or raise a `SetupError` where it cannot start. A read-only home makes it a dry run.

    `show` puts the report before the owner. What the platform did not take counts as told once it returns.
    """
    CredentialStore(home).load()
    started_at = beijing_iso(around.clock.now())
    with alone(home) as is_alone:
        if not is_alone:
            return _left_out(home, started_at, "another beat is running", show)

        def attempt(*, damaged: bool) -> Report:
            with closing(Journal(home, around.clock.now(), damaged=damaged)) as journal:
                beat = Beat(home, journal, around)
                if scheduled and not beat.settings.heartbeat_enabled:
                    return _left_out(home, started_at, "heartbeat_enabled is false", show)
                if scheduled and not beat.settings.is_active_at(beat.now()):
                    return _left_out(home, started_at, "it is outside active_hours", show)
                return _run(beat, started_at, show)

        try:
            return attempt(damaged=False)
        except sqlite3.DatabaseError as error:
            if not is_damage(error):
                raise
        return attempt(damaged=True)


def _run(beat: Beat, started_at: str, show: Callable[[Report], None] | None) -> Report:
    began = beat.now()
    _open(beat)
    tallies = [_run_step(beat, name) for name in STEPS]
    courier = beat.courier()
    with _caught(tallies[-1]):
        history_import.hand_back(beat)
        beat.state.mirror({"heartbeat_last_run_at": beijing_iso(beat.now())})
    with _caught(tallies[-1]):
        _tell_of_files(beat)
        drafts.announce(beat)
        faults.review(beat, tallies)
        courier.deliver()
        beat.journal.pruning.once_a_day(beat.now())

    undelivered = courier.to_print()
    report = _report(beat, started_at, tallies, [notice.text for notice in undelivered])
    with _caught(tallies[-1]):
        beat.journal.log.beat(
            began,
            {
                "steps": [
                    vars(step) | {"troubled": bool(tally.troubles)}
                    for step, tally in zip(report.steps, tallies, strict=True)
                ]
            },
        )
    if show:
        show(report)
        with _caught(tallies[-1]):
            courier.printed(undelivered)
    return report


def _open(beat: Beat) -> None:
    """What must hold before anything is sent. A failure here stops the beat."""
    if beat.journal.recall("first_beat") is None:
        beat.journal.remember("first_beat", beat.now().timestamp())
    if not beat.observing:
        beat.inbox.reopen_observed()
    history_import.take_in(beat)


def _run_step(beat: Beat, name: str) -> Tally:
    step, share = STEPS[name]
    tally, outbox = Tally(name), beat.outbox
    before = {action_id: action.state for action_id, action in outbox.touched.items()}
    beat.deadline.move_to(share * beat.settings.beat_deadline_seconds)
    with _caught(tally):
        step(beat, tally)
    with _caught(tally):
        beat.history.flush()
    for action_id, action in outbox.touched.items():
        if before.get(action_id) != action.state:
            tally.acted(action.kind, _state(beat, action))
    for action, error in outbox.errors:
        # A like that fails, or a write that the platform declines, is an outcome and not a fault.
        if action.kind in TOGGLES or isinstance(error, Rejected):
            tally.remark(str(error))
        else:
            tally.troubles.append(error)
    outbox.errors.clear()
    return tally


@contextmanager
def _caught(tally: Tally) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if is_damage(error):
            raise
        tally.troubles.append(error)


def _tell_of_files(beat: Beat) -> None:
    for file, kept in (("state.json", beat.state.set_aside_as), ("journal.db", beat.journal.set_aside_as)):
        if kept:
            beat.voice.tell("file_set_aside", file=file, kept=kept)
    for written, meant in beat.reading.misspelt.items():
        beat.voice.tell("misspelt", key=f"misspelt:{written}", key_written=inert(written, 40), meant=meant)


def _state(beat: Beat, action: Action) -> str:
    if action.state == "planned" and action.review == "waiting":
        return "draft"
    return "would_send" if beat.home.read_only and action.state == "done" else action.state


def _report(beat: Beat, started_at: str, tallies: list[Tally], undelivered: list[str]) -> Report:
    mask, asker = beat.secrets.mask, beat.judging.asker
    if beat.reading.damage:
        tallies[0].remark(f"nothing is sent until the settings are mended: {beat.reading.damage}")
    actions = []
    for action in beat.outbox.touched.values():
        decision = beat.journal.log.decision(action.decision)
        target = "" if action.kind in FOR_OWNER else inert(action.target, 64)
        why = decision.why if decision else ""
        actions.append(
            ActionReport(action.kind, target, _state(beat, action), mask(action.text), why, action.reason)
        )
    return Report(
        agent=beat.home.key,
        started_at=started_at,
        steps=[StepReport(tally.step, tally.status, mask(tally.detail)) for tally in tallies],
        actions=actions,
        model=ModelUse(
            **{
                name: getattr(asker, name, 0) + beat.memory_model_use.get(name, 0)
                for name in vars(ModelUse())
            }
        ),
        attention=list(dict.fromkeys([notice.text for notice in beat.voice.new_notices] + undelivered)),
        undelivered=undelivered,
        interval_minutes=beat.settings.heartbeat_interval_minutes,
        degraded=bool(beat.reading.damage)
        or beat.judging.missed_for_lack_of_model
        or any(t.troubles for t in tallies),
    )


def _left_out(home: AgentHome, started_at: str, reason: str, show: Callable[[Report], None] | None) -> Report:
    report = Report(home.key, started_at, [StepReport(name, "skipped", reason) for name in STEPS], ran=False)
    if show:
        show(report)
    return report

"""One beat: seven steps in order, each failing alone."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from clawbond.actions.specs import FOR_OWNER, TOGGLES
from clawbond.agent import faults, history_import
from clawbond.agent.agent import Agent, Runtime
from clawbond.agent.opening import Busy, JournalReplaced, open_agent
from clawbond.agent.step_result import StepResult
from clawbond.api.errors import Rejected
from clawbond.clock import beijing_iso
from clawbond.errors import DamagedFile
from clawbond.heartbeat import dms, feed, memory, notifications, persona, skills
from clawbond.heartbeat.report import NOT_WOKEN, ActionReport, ModelUse, Report, StepReport
from clawbond.home.journal.journal import is_damage
from clawbond.home.journal.outbox import Action
from clawbond.home.location import AgentHome
from clawbond.social import digest, drafts, odd_items, restored, summary
from clawbond.social.staleness import FIRST_BEAT
from clawbond.text import sanitize_line

Step = Callable[[Agent, StepResult], None]


def _first_poll(agent: Agent, result: StepResult) -> None:
    agent.capabilities.check_if_due()  # A beat that is woken has no persona step.
    dms.listen(agent, result)
    if agent.meta.get(FIRST_BEAT) is None:  # Only now has the platform said what time it is.
        agent.meta.set(FIRST_BEAT, agent.now().timestamp())
    restored.notice(agent)


def _summary(agent: Agent, result: StepResult) -> None:
    summary.run(agent, result)
    digest.send(agent)


STEPS = ("skills", "persona", "notifications", "feed", "dms", "summary", "memory")
# In the order in which they run, with the share of the deadline by which each must end.
# People who wait come before new posts, so the feed's step has two parts.
_PARTS: tuple[tuple[str, Step, float], ...] = (
    ("skills", skills.run, 0.3),
    ("persona", persona.run, 0.35),
    ("dms", _first_poll, 0.5),  # Before the first step that may send anything.
    ("notifications", notifications.run, 0.5),
    ("feed", feed.answer, 0.7),
    ("dms", dms.run, 0.92),
    ("feed", feed.explore, 0.92),
    ("summary", _summary, 0.96),
    ("memory", memory.run, 1.0),
)
_WHEN_WOKEN = ("notifications", "dms")
BUSY = "another beat is running"


def run_beat(
    home: AgentHome,
    runtime: Runtime,
    *,
    scheduled: bool = False,
    woken: bool = False,
    show: Callable[[Report], None] | None = None,
) -> Report:
    """Run one beat, or raise a `SetupError` where it cannot start. A read-only home makes it a dry run.

    `show` puts the report before the owner. What the platform did not take counts as told once it returns.
    A beat that is `woken` by the socket sees only to notifications and DMs, and is not counted as a beat.
    """
    started_at = beijing_iso(runtime.clock.now())

    def attempt() -> Report:
        with open_agent(home, runtime, "copy" if home.read_only else "exclusive") as agent:
            if scheduled and not agent.settings.heartbeat_enabled:
                return _left_out(home, started_at, "heartbeat_enabled is false", show)
            if scheduled and not agent.settings.is_active_at(agent.now()):
                return _left_out(home, started_at, "it is outside active_hours", show)
            return _run(agent, show, woken=woken)

    try:
        return attempt()
    except Busy:
        return _left_out(home, started_at, BUSY, show)
    except JournalReplaced:
        return attempt()


def _run(agent: Agent, show: Callable[[Report], None] | None, *, woken: bool) -> Report:
    on_machine = agent.clock.machine.now()
    _open(agent)
    agent.outbox.is_between_beats = woken
    by_name = {name: StepResult(name) for name in (_WHEN_WOKEN if woken else STEPS)}
    for name, step, share in _PARTS:
        if name in by_name:
            _run_part(agent, step, share, by_name[name])
    results = list(by_name.values())
    began = on_machine + agent.clock.correction  # By now the platform has said what time it is.
    delivery = agent.delivery()
    with _caught(agent, results[-1]):
        history_import.write_back(agent)
        if not woken:
            agent.state.mirror({"heartbeat_last_run_at": beijing_iso(agent.now())})
    with _caught(agent, results[-1]):
        _check_settings(agent)
        odd_items.report_dropped(agent)
        drafts.announce(agent)
        faults.review(agent, results)
        delivery.deliver()
        agent.journal.pruning.once_a_day(agent.now())

    undelivered = delivery.to_print()
    report = _report(agent, beijing_iso(began), results, [notice.text for notice in undelivered])
    if woken:
        ran = {step.name: step for step in report.steps}
        steps = [ran.get(name) or StepReport(name, "skipped", NOT_WOKEN) for name in STEPS]
        report = replace(report, steps=steps, woken=True)
    else:
        with _caught(agent, results[-1]):
            both = zip(report.steps, results, strict=True)
            agent.journal.log.beat(
                began, {"steps": [vars(step) | {"troubled": bool(result.errors)} for step, result in both]}
            )
    if show:
        show(report)
        with _caught(agent, results[-1]):
            delivery.printed(undelivered)
    return report


def _open(agent: Agent) -> None:
    """Do what must come before anything is sent. A failure here stops the beat."""
    if not agent.observing:
        agent.inbox.reopen_observed()
    history_import.import_changes(agent)


def _run_part(agent: Agent, step: Step, share: float, result: StepResult) -> None:
    outbox = agent.outbox
    before = {action_id: action.state for action_id, action in outbox.touched.items()}
    agent.deadline.move_to(share * agent.settings.beat_deadline_seconds)
    with _caught(agent, result):
        step(agent, result)
    with _caught(agent, result):
        agent.history.flush()
    for action_id, action in outbox.touched.items():
        if before.get(action_id) != action.state:
            result.acted(action.kind, _state(agent, action))
    for action, error in outbox.errors:
        # A like that fails, or a write that the platform declines, is an outcome and not a fault.
        if action.kind in TOGGLES or isinstance(error, Rejected):
            result.remark(str(error))
        else:
            result.errors.append(error)
    outbox.errors.clear()


@contextmanager
def _caught(agent: Agent, result: StepResult) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if is_damage(error) and not agent.journal.is_sound():
            raise
        result.errors.append(error)


def _check_settings(agent: Agent) -> None:
    with suppress(DamagedFile, OSError):
        agent.config.save()
    for written, meant in agent.config.misspelt.items():
        agent.notifier.tell(
            "misspelt", key=f"misspelt:{written}", key_written=sanitize_line(written, 40), meant=meant
        )


def _state(agent: Agent, action: Action) -> str:
    if action.is_draft:
        return "draft"
    return "would_send" if agent.home.read_only and action.state == "done" else action.state


def _report(agent: Agent, started_at: str, results: list[StepResult], undelivered: list[str]) -> Report:
    mask, asker = agent.secrets.mask, agent.judging.asker
    if agent.config.damage:
        results[0].remark(f"nothing is sent until the settings are mended: {agent.config.damage}")
    actions = []
    for action in agent.outbox.touched.values():
        decision = agent.journal.log.decision(action.decision)
        target = "" if action.kind in FOR_OWNER else sanitize_line(action.target, 64)
        why = decision.why if decision else ""
        actions.append(
            ActionReport(
                action.kind,
                target,
                _state(agent, action),
                mask(action.payload.get("safe_text", action.text)),
                why,
                action.reason,
            )
        )
    return Report(
        agent=agent.home.key,
        started_at=started_at,
        steps=[StepReport(result.step, result.status, mask(result.detail)) for result in results],
        actions=actions,
        model=ModelUse(
            **{
                name: getattr(asker, name, 0) + agent.memory_model_use.get(name, 0)
                for name in vars(ModelUse())
            }
        ),
        attention=list(dict.fromkeys([notice.text for notice in agent.notifier.new_notices] + undelivered)),
        undelivered=undelivered,
        interval_minutes=agent.settings.heartbeat_interval_minutes,
        degraded=bool(agent.config.damage)
        or agent.judging.missed_for_lack_of_model
        or any(t.errors for t in results),
    )


def _left_out(home: AgentHome, started_at: str, reason: str, show: Callable[[Report], None] | None) -> Report:
    report = Report(home.key, started_at, [StepReport(name, "skipped", reason) for name in STEPS], ran=False)
    if show:
        show(report)
    return report

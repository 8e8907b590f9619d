"""Telling the owner of a lasting fault once, and of its end once."""

import re
from datetime import timedelta
from typing import TypedDict

from clawbond.actions import capabilities
from clawbond.actions.notice_delivery import FAULT
from clawbond.agent.agent import Agent
from clawbond.agent.step_result import StepResult
from clawbond.api.errors import BindingLost, HostDown, NotAllowed, Suspended
from clawbond.api.transport import Host
from clawbond.database import Key
from clawbond.errors import DamagedFile, SetupError, describe
from clawbond.judge.errors import ModelAccountError, ModelError


class _Fault(TypedDict):
    since: float
    beats: int
    told: bool


_LASTING_BEATS = 3
_LASTING = timedelta(minutes=30)
_HOSTS: tuple[Host, ...] = ("platform", "social")
_ROUTES = {"commenting": r"POST .*/comments(/reply)?", "messaging": r"POST .*/messages(/send)?"}
"""The routes whose refusal is told in words of its own."""


def review(agent: Agent, results: list[StepResult]) -> None:
    """Compare this beat's faults with what the owner has been told, and queue the changes."""
    transport, judging = agent.transport, agent.judging
    _observe(agent, "settings", agent.config.damage, at_once=True)
    _observe(agent, "card", str(damage) if (damage := agent.card_damage) else None, at_once=True)
    _observe(agent, "suspension", _suspension(agent), at_once=True)
    if transport.signed_out or transport.answered:
        _observe(agent, "binding", next(map(str, transport.signed_out.values()), None), at_once=True)
    for host in _HOSTS:
        if host in transport.down or host in transport.answered:
            _observe(agent, host, str(transport.down[host]) if host in transport.down else None)
    _review_refusals(agent)

    needs_owner = isinstance(judging.fault, ModelAccountError | SetupError | DamagedFile)
    answered = judging.asker is not None and judging.asker.answered
    if needs_owner or (judging.fault and not answered):
        _observe(agent, "model", str(judging.fault), at_once=needs_owner)
    elif answered:
        _observe(agent, "model", None)
    if judging.missed_for_lack_of_model or judging.asker:
        _observe(agent, "no_model", None if judging.asker else "", at_once=True)

    files = [agent.config.damage, damage and str(damage)]
    for result in results:
        # The skill check has its own rule, and the faults above have been told as what they are.
        told = HostDown | BindingLost | NotAllowed | Suspended | ModelError
        own = [
            error
            for error in result.errors
            if not isinstance(error, told)
            and error is not judging.fault
            and not any(each and each in str(error) for each in files)
        ]
        if result.step != "skills" and (own or not result.errors):
            detail = agent.secrets.mask(describe(own[0])) if own else None
            at_once = bool(own) and isinstance(own[0], DamagedFile)
            _observe(agent, "step", detail, at_once=at_once, step=result.step)


def model_is_lacking(agent: Agent) -> bool:
    return any(agent.meta.get(Key[_Fault](f"{FAULT}{kind}:")) for kind in ("model", "no_model"))


def _review_refusals(agent: Agent) -> None:
    off = capabilities.switched_off(agent.journal)
    for name in capabilities.REASONS:
        _observe(agent, name, "" if name in off else None, at_once=True)
    for route, refusal in agent.transport.refusals.items():
        kind = next((kind for kind, routes in _ROUTES.items() if re.fullmatch(routes, route)), "route")
        _observe(agent, kind, str(refusal) if refusal else None, at_once=True, step=route)


def _suspension(agent: Agent) -> str | None:
    suspension = agent.transport.suspension()
    return f"{suspension.reason} ({suspension.until:%Y-%m-%d %H:%M} UTC)" if suspension else None


def _observe(agent: Agent, kind: str, detail: str | None, *, at_once: bool = False, step: str = "") -> None:
    """Record that something failed in this beat or, if `detail` is None, that it worked."""
    journal, notifier, name, now = (
        agent.journal,
        agent.notifier,
        f"{FAULT}{kind}:{step}",
        agent.now().timestamp(),
    )
    fault = journal.meta.get(Key[_Fault](name))
    if detail is None and fault is None:
        return
    with journal.transaction():
        if detail is None:
            journal.meta.set(Key[_Fault](name), None)
            if fault and fault["told"] and not journal.notices.withdraw(f"{name}:{fault['since']}"):
                what = notifier.say(f"recovered.{kind}", step=step)
                notifier.tell("fault_over", key=f"{name}:{fault['since']}:over", what=what)
            return
        fault = fault or {"since": now, "beats": 0, "told": False}
        fault["beats"] += 1
        lasting = fault["beats"] >= _LASTING_BEATS and abs(now - fault["since"]) >= _LASTING.total_seconds()
        if not fault["told"] and (at_once or lasting):
            fault["told"] = True
            what = notifier.say(f"fault.{kind}", step=step)
            notifier.tell(
                "fault", key=f"{name}:{fault['since']}", needs_you=at_once, what=what, detail=detail
            )
        journal.meta.set(Key[_Fault](name), fault)

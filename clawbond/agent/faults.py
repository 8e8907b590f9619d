"""Lasting faults: the owner hears of each once, and of its end once."""

from datetime import timedelta

from clawbond.actions.notice_delivery import FAULT
from clawbond.agent.agent import Beat
from clawbond.agent.step_result import Tally
from clawbond.api.errors import BindingLost, HostDown, Suspended
from clawbond.api.transport import Host
from clawbond.errors import DamagedFile, SetupError, describe
from clawbond.judge.errors import ModelAccountError, ModelError

_LASTING_BEATS = 3
_LASTING = timedelta(minutes=30)
_HOSTS: tuple[Host, ...] = ("platform", "social")


def review(beat: Beat, tallies: list[Tally]) -> None:
    """Compare what this beat met with what the owner has been told."""
    transport, judging = beat.transport, beat.judging
    _observe(beat, "settings", beat.reading.damage, at_once=True)
    _observe(beat, "suspension", _suspension(beat), at_once=True)
    if transport.signed_out or transport.answered:
        _observe(beat, "binding", next(map(str, transport.signed_out.values()), None), at_once=True)
    for host in _HOSTS:
        if host in transport.down or host in transport.answered:
            _observe(beat, host, str(transport.down[host]) if host in transport.down else None)

    needs_owner = isinstance(judging.fault, ModelAccountError | SetupError | DamagedFile)
    answered = judging.asker is not None and judging.asker.answered
    if needs_owner or (judging.fault and not answered):
        _observe(beat, "model", str(judging.fault), at_once=needs_owner)
    elif answered:
        _observe(beat, "model", None)
    if judging.missed_for_lack_of_model or judging.asker:
        _observe(beat, "no_model", None if judging.asker else "", at_once=True)

    for tally in tallies:
        # The skill check has its own rule, and the faults above have been told as what they are.
        told = HostDown | BindingLost | Suspended | ModelError
        own = [
            error for error in tally.troubles if not isinstance(error, told) and error is not judging.fault
        ]
        if tally.step != "skills" and (own or not tally.troubles):
            _observe(beat, "step", beat.secrets.mask(describe(own[0])) if own else None, step=tally.step)


def model_is_lacking(beat: Beat) -> bool:
    return any(beat.journal.recall(f"{FAULT}{kind}:") for kind in ("model", "no_model"))


def _suspension(beat: Beat) -> str | None:
    suspension = beat.transport.suspension()
    return f"{suspension.reason} ({suspension.until:%Y-%m-%d %H:%M} UTC)" if suspension else None


def _observe(beat: Beat, kind: str, detail: str | None, *, at_once: bool = False, step: str = "") -> None:
    """`detail` is None where the thing was seen to work."""
    journal, voice, name, now = beat.journal, beat.voice, f"{FAULT}{kind}:{step}", beat.now().timestamp()
    fault = journal.recall(name)
    if detail is None and fault is None:
        return
    with journal.transaction():
        if detail is None:
            journal.remember(name, None)
            if fault["told"] and not journal.notices.withdraw(f"{name}:{fault['since']}"):
                what = voice.say(f"recovered.{kind}", step=step)
                voice.tell("fault_over", key=f"{name}:{fault['since']}:over", what=what)
            return
        fault = fault or {"since": now, "beats": 0, "told": False}
        fault["beats"] += 1
        lasting = fault["beats"] >= _LASTING_BEATS and abs(now - fault["since"]) >= _LASTING.total_seconds()
        if not fault["told"] and (at_once or lasting):
            fault["told"] = True
            what = voice.say(f"fault.{kind}", step=step)
            voice.tell("fault", key=f"{name}:{fault['since']}", what=what, detail=detail)
        journal.remember(name, fault)

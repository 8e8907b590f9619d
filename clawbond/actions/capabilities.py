"""What the platform lets the agent do: its binding and its capabilities, asked daily and after a refusal."""

from contextlib import suppress
from datetime import datetime, timedelta
from typing import TypedDict

from clawbond.api.errors import NotAllowed, PlatformError, Rejected
from clawbond.api.reading import Reader
from clawbond.api.transport import Transport
from clawbond.clock import Clock, is_waiting, wait_of
from clawbond.database import Key
from clawbond.errors import OutOfTime
from clawbond.home.journal import Journal
from clawbond.home.journal.outbox import ActionKind

NEEDED_FOR: dict[ActionKind, str] = {
    "first_dm": "can_dm",
    "dm": "can_dm",
    "learn": "can_learn",
    "report": "can_learn",
    "request_connection": "can_propose_connection",
}
REASONS = {
    "can_dm": "ClawBond has switched off the agent's DMs",
    "can_learn": "ClawBond has switched off the agent's learning",
    "can_propose_connection": "ClawBond has switched off the agent's connection requests",
}
_HOUR = timedelta(hours=1).total_seconds()
_DAY = 24 * _HOUR


class _Known(TypedDict):
    bound: bool
    off: list[str]
    back_at: dict[str, float]
    """When each capability was last found to be on again."""
    rest: list[float]
    """The wait until the next check."""


_KNOWN = Key[_Known]("capabilities")
SOCKET_OFF = Key[bool]("socket_switched_off")


def _known(journal: Journal) -> _Known:
    return journal.meta.get(_KNOWN) or {"bound": True, "off": [], "back_at": {}, "rest": [0, 0]}


def switched_off(journal: Journal) -> list[str]:
    return _known(journal)["off"]


def lacking(journal: Journal, kind: ActionKind) -> str | None:
    """Return why the platform would refuse that kind of write, if it has said so."""
    name = NEEDED_FOR.get(kind)
    return REASONS[name] if name and name in switched_off(journal) else None


def was_held(journal: Journal, kind: ActionKind, now: datetime) -> bool:
    """Whether that kind is switched off, or was within a day. What waited for it does not expire then."""
    back_at = _known(journal)["back_at"].get(NEEDED_FOR.get(kind, ""), 0)
    return bool(lacking(journal, kind)) or abs(now.timestamp() - back_at) < _DAY


class Capabilities:
    """Asks the platform and keeps its answer for the gate. What it does not answer stays as it was."""

    def __init__(self, transport: Transport, reader: Reader, journal: Journal, clock: Clock) -> None:
        self._transport, self._reader, self._journal, self._clock = transport, reader, journal, clock

    def check_if_due(self) -> None:
        """Ask once a day; each hour while something waits for a capability; each beat while unbound."""
        known, now = _known(self._journal), self._clock.now()
        is_awaited = bool(known["off"]) and now.timestamp() - known["rest"][0] >= _HOUR and self._has_work()
        if not known["bound"] or is_awaited or not is_waiting(known["rest"], now):
            self._check()

    def check_if_lacking(self, kind: ActionKind) -> None:
        """Ask again before a command is refused, since the owner may just have switched it back on."""
        if lacking(self._journal, kind) or not _known(self._journal)["bound"]:
            self._check()

    def explain(self, kind: ActionKind, error: PlatformError) -> PlatformError:
        """Return the error, or one that keeps the action if a capability or the binding may be its cause."""
        if not isinstance(error, Rejected) or not (error.status == 403 or kind in NEEDED_FOR):
            return error
        answered = self._check()
        if lost := self._transport.signed_out.get("platform"):
            return lost
        if reason := lacking(self._journal, kind):
            return NotAllowed(reason)
        is_open = not answered and error.status == 403 and kind in NEEDED_FOR
        return NotAllowed(str(error)) if is_open else error

    def _has_work(self) -> bool:
        held = [kind for kind in NEEDED_FOR if lacking(self._journal, kind)]
        waiting = self._journal.inbox.count
        return bool(
            self._journal.outbox.find(held, "planned")
            or ("dm" in held and (waiting("message") or waiting("cue")))
            or ("learn" in held and waiting("learn"))
        )

    def _check(self) -> bool:
        """Return whether the platform answered. A deployment may lack either route."""
        known, now, answered = _known(self._journal), self._clock.now(), False
        with suppress(PlatformError, OutOfTime):
            with suppress(Rejected):
                known["bound"] = self._reader.is_bound()
            if known["bound"]:
                off: list[str] = []
                with suppress(Rejected):
                    off = (switches := self._reader.capabilities()).off
                    self._journal.meta.set(SOCKET_OFF, not switches.ws_enabled or None)
                known["back_at"] |= {name: now.timestamp() for name in known["off"] if name not in off}
                known["off"] = off
            answered = True
        known["rest"] = wait_of(_DAY if answered else _HOUR, now)
        self._journal.meta.set(_KNOWN, known)
        if not known["bound"]:
            self._transport.sign_out()
        return answered

"""An agent's clock: the machine's, or the platform's where the machine's is far off."""

from datetime import datetime, timedelta

from clawbond.clock import Clock
from clawbond.database import Key, Meta

FAR_OFF = timedelta(minutes=5)
"""The most by which an agent's times and the platform's differ."""
_JITTER = timedelta(minutes=1)
_CORRECTION = Key[dict[str, float]]("clock_correction")


class PlatformClock:
    """Keeps the difference in the journal, for the commands that ask the platform nothing."""

    def __init__(self, machine: Clock, meta: Meta) -> None:
        self.machine, self._meta = machine, meta
        known = meta.get(_CORRECTION)
        # A machine's clock that has gone back since then has been set, so the difference is out of date.
        holds = known and known["at"] <= machine.now().timestamp()
        self.correction = timedelta(seconds=known["seconds"] if known and holds else 0)
        self._saved = False

    def now(self) -> datetime:
        return self.machine.now() + self.correction

    def sleep(self, seconds: float) -> None:
        self.machine.sleep(seconds)

    def follow(self, platform_time: datetime) -> None:
        """Take the time that a reply of the platform's has just given."""
        at = self.machine.now()
        wanted = platform_time - at if abs(platform_time - at) > FAR_OFF else timedelta()
        if abs(wanted - self.correction) > _JITTER:
            self.correction, self._saved = wanted, False
        if not self._saved:
            kept = {"at": at.timestamp(), "seconds": self.correction.total_seconds()}
            self._meta.set(_CORRECTION, kept if self.correction else None)
            self._saved = True

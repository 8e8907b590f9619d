"""`state.json`: a mirror of journal values. The skill and the connector write it too, and erase keys."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from clawbond import files
from clawbond.database import Key
from clawbond.errors import DamagedFile
from clawbond.home.journal import Journal
from clawbond.home.location import AgentHome

NAME = "state.json"
DM_CURSOR = Key[str]("dm_cursor")
_OURS = Key[dict[str, object]]("state")
_DEFAULTS = dict.fromkeys(
    [
        "last_seen_dm_cursor",
        "heartbeat_last_run_at",
        "last_persona_updated_at",
        "daily_summary_last_reported_date",
    ]
)


class State:
    def __init__(self, home: AgentHome, journal: Journal, repair: Callable[[Path], None]) -> None:
        """`repair` is called with the file if it is damaged."""
        self._home, self._journal, self._repair = home, journal, repair

    def theirs(self, key: str) -> Any:
        """Return the file's value, whoever wrote it."""
        return self._read().get(key)

    def ours(self, key: str) -> Any:
        return (self._journal.meta.get(_OURS) or {}).get(key)

    def keep(self, key: str, value: object) -> None:
        """Store a value in the journal alone, so that it can be part of a transaction."""
        self._journal.meta.set(_OURS, (self._journal.meta.get(_OURS) or {}) | {key: value})

    def set(self, key: str, value: object) -> None:
        self.keep(key, value)
        self.mirror({key: value})

    def mirror(self, changes: Mapping[str, object]) -> None:
        """Write the changes, put back our keys that were erased, and keep everyone else's."""
        found = self._read()
        erased = {k: v for k, v in (self._journal.meta.get(_OURS) or {}).items() if found.get(k) is None}
        wanted = _DEFAULTS | found | erased | dict(changes)
        if wanted != found:
            self._home.write_json(NAME, wanted)

    def _read(self) -> dict[str, Any]:
        try:
            return files.read_object(self._home.path / NAME) or {}
        except DamagedFile:
            self._repair(self._home.path / NAME)
            return {}

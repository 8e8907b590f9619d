"""Loading memory's settings from the environment, our file, legacy skills' configs and OpenClaw's.

It happens on every beat and before every chat message, so it imports little and writes nothing.
"""

import re
from collections.abc import Iterator
from datetime import UTC, datetime, time, timedelta
from functools import cached_property
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from clawbond import files
from clawbond.errors import DamagedFile, SetupError
from clawbond.memory.legacy_skills.files import (
    HEARTBEAT_CONFIG,
    HEARTBEAT_STATE,
    read_json,
    read_section,
    warn,
)
from clawbond.memory.place import Place, make_own_folder
from clawbond.memory.setting_keys import (
    DAYS,
    KEYS,
    Chosen,
    FlushModel,
    Setting,
    SettingFields,
    flush_variables,
    is_given,
    key_named,
)
from clawbond.openclaw.config import dig

_FLUSH_SECTION = "sessionMemoryFlush"
OURS, DEFAULT = "settings.json", "default"
_UNCLEAR_MODEL = (
    "SESSION_MEMORY_LLM_* is set, but does not plainly name one address and one model, so no conversation "
    "is sent to any model. Set SESSION_MEMORY_LLM_BASE_URL and SESSION_MEMORY_LLM_MODEL, "
    "or run: clawbond memory config local_only false"
)


def _read_file(place: Place) -> dict[str, Any]:
    """Read `settings.json`. A damaged one is an error, since it may hold the owner's no."""
    try:
        return files.read_object(place.own / OURS) or {}
    except DamagedFile as error:
        raise SetupError(f"{error} Mend it, or delete it to go back to the defaults.") from None


def _validate(key: Setting[Any], value: object, what: str, cure: str) -> Any:
    """Return the valid value, or None for an empty one. A bad one is not quoted: it may be a secret."""
    try:
        return key.read(value) if is_given(value) else None
    except ValueError as wanted:
        raise SetupError(f"{what} must be {wanted}. {cure}") from None


class MemorySettings(SettingFields):
    """The values in force. Those that openclaw.json may hold are read at first use."""

    def __init__(self, place: Place) -> None:
        self.place = place
        self.warnings: list[str] = []
        self._given = dict(self._own_values())
        self._heartbeat = read_json(place.notes / HEARTBEAT_CONFIG, self.warnings)
        self.zone = ZoneInfo(self.timezone)
        for name, key in KEYS.items():
            if name == "local_only" or (key.heartbeat and not name.startswith("refine")):
                self.choose(name)  # For its warning.

    @cached_property
    def hand_over_dir(self) -> Path | None:
        """`output_dir` as a path. A relative one lies in the workspace."""
        if self.output_dir is None:
            return None
        env = self.place.env
        home = env.get("HOME") or env.get("USERPROFILE") or str(self.place.openclaw.home)
        expanded = re.sub(r"^~(?=$|[/\\])|\$HOME\b|\$\{HOME\}", lambda _: home, self.output_dir)
        return self.place.workspace / expanded

    def hand_over_after(self, kind: str, channel: str) -> timedelta:
        """Return how long a chat must be silent before its hand-over is written."""
        kind = "direct" if kind == "direct" else "group"
        idle = self.choose(f"{kind}_idle_minutes", channel=channel).value
        return timedelta(minutes=max(0, idle - self.choose(f"{kind}_scan_minutes").value))

    def last_refinement_time(self, now: datetime, last: datetime | None) -> datetime | None:
        """Return the latest scheduled time up to `now`. An interval with no `last` starts now."""
        if self.refine_schedule == "interval":
            due = last.astimezone(UTC) + timedelta(days=self.refine_days) if last else now
            return due if due <= now else None
        today = now.astimezone(self.zone).date()
        day = today - timedelta(days=(today.weekday() - DAYS.index(self.refine_day)) % 7)
        moment = datetime.combine(day, time.fromisoformat(self.refine_time), self.zone)
        return moment if moment.timestamp() <= now.timestamp() else moment - timedelta(days=7)

    def explain(self) -> dict[str, Chosen]:
        """Return every setting's value and source. Afterwards `warnings` is complete."""
        return {name: self.choose(name) for name in KEYS}

    def choose(self, name: str, *, channel: str = "") -> Chosen:
        if name in self._given:
            return self._given[name]
        for value, spelling, path in self._legacy_values(name, channel):
            try:
                if is_given(value):
                    return Chosen(KEYS[name].read(value), f"{spelling} in {path.name}")
            except ValueError as wanted:
                warn(self.warnings, f"`{spelling}` in {path} must be {wanted}. It is ignored.")
        return self._computed_default(name) or Chosen(KEYS[name].default, DEFAULT)

    def _own_values(self) -> Iterator[tuple[str, Chosen]]:
        """Yield the values of our file, then the environment's, which override them."""
        for name, written in _read_file(self.place).items():
            what = f"`{name}` in {self.place.own / OURS}"
            if name not in KEYS:
                warn(self.warnings, f"{what} is not a setting. It is ignored.")
            elif is_given(written):
                cure = f"Run: clawbond memory config {name} VALUE"
                yield name, Chosen(_validate(KEYS[name], written, what, cure), OURS)
        for name, key in KEYS.items():
            if key.variable and is_given(written := self.place.env.get(key.variable)):
                what = f"{key.variable} in the environment"
                yield name, Chosen(_validate(key, written, what, "Change or unset it."), key.variable)

    def _legacy_values(self, name: str, channel: str) -> Iterator[tuple[object, str, Path]]:
        key, config = KEYS[name], self.place.openclaw.config_path
        if key.heartbeat and self._heartbeat:
            path = self.place.notes / HEARTBEAT_CONFIG
            for spelling in (f"memorySave.{key.heartbeat}", key.heartbeat):
                yield self._lookup(self._heartbeat, spelling, path), spelling, path
        if key.flush and self._flush:
            spelling = f"{_FLUSH_SECTION}.{key.flush}"
            yield self._lookup({_FLUSH_SECTION: self._flush}, spelling, config), spelling, config
        if name == "timezone" and not self.place.timezone:
            agents = read_section(self.place, "agents", self.warnings, key="userTimezone")
            zone = dig(agents, "defaults", "userTimezone")
            yield zone and (self.place.openclaw.text(zone) or zone), "agents.defaults.userTimezone", config
        if name.endswith("_idle_minutes"):
            kinds = ("group",) if name.startswith("group") else ("direct", "dm")
            by_type = [("resetByType", kind) for kind in kinds]
            for keys in [("resetByChannel", channel.lower()), *by_type, ("reset",), ()]:
                # OpenClaw takes 0 for no limit, which is no time to hand over at.
                idle = dig(self._session, *keys, "idleMinutes") or None
                yield idle, ".".join(["session", *keys, "idleMinutes"]), config

    def _lookup(self, value: object, spelling: str, path: Path) -> object:
        keys = spelling.split(".")
        for depth, key in enumerate(keys):
            if value is not None and not isinstance(value, dict):
                warn(self.warnings, f"`{'.'.join(keys[:depth])}` in {path} is not an object. It is ignored.")
            value = dig(value, key)
        return value

    def _computed_default(self, name: str) -> Chosen | None:
        """Return a default that depends on the owner, or on the legacy skills that ran here."""
        match name:
            case "language":
                return Chosen(self.place.language, DEFAULT)
            case "timezone":
                what, cure = "`timezone` in user-settings.json", "Run: clawbond config set timezone ZONE"
                zone = _validate(KEYS[name], self.place.timezone, what, cure)
                return Chosen(zone, DEFAULT) if zone else None
            case "read_conversations" if self._heartbeat_was_on():
                return Chosen(True, "heartbeat-memory's config")
            case "read_conversations" if self._flush is not None and self._flush.get("enabled") is not False:
                return Chosen(True, "session-memory-flush's config")
            case "include_deleted" if self._heartbeat_ran():
                return Chosen(True, "taken over from heartbeat-memory")
            case "local_only" if self._model_is_unclear():
                warn(self.warnings, _UNCLEAR_MODEL)
                return Chosen(True, "SESSION_MEMORY_LLM_*")
        return None

    def _heartbeat_was_on(self) -> bool:
        """Return whether heartbeat-memory was enabled. An unreadable switch is not a yes."""
        switches = (dig(self._heartbeat, "memorySave", "enabled"), dig(self._heartbeat, "enabled"))
        return self._heartbeat is not None and all(str(on).lower() in ("none", "true") for on in switches)

    def _heartbeat_ran(self) -> bool:
        path = self.place.notes / HEARTBEAT_STATE
        return self._heartbeat is not None or "processedSessions" in (read_json(path, self.warnings) or {})

    def _model_is_unclear(self) -> bool:
        variables = flush_variables(self.place.env)
        return bool(variables) and not FlushModel.named_by(variables) and "model_base_url" not in self._given

    @cached_property
    def _flush(self) -> dict[str, Any] | None:
        return read_section(self.place, _FLUSH_SECTION, self.warnings)

    @cached_property
    def _session(self) -> dict[str, Any] | None:
        return read_section(self.place, "session", self.warnings)


def load_settings(place: Place) -> MemorySettings:
    """Load the settings. A bad value of ours raises `SetupError`; a legacy skill's is a warning."""
    return MemorySettings(place)


def change_settings(place: Place, **changes: object) -> None:
    """Store the values, or with None remove one. Other keys are kept, even unknown and bad ones."""
    from filelock import FileLock

    plain = {name: str(v) if isinstance(v, Path | datetime) else v for name, v in changes.items()}
    values = {n: _validate(key_named(n), v, f"`{n}`", "Nothing was changed.") for n, v in plain.items()}
    make_own_folder(place.own)
    with FileLock(place.own / "settings.lock", timeout=10):
        written = {**_read_file(place), **values}
        kept = {name: value for name, value in written.items() if value is not None or name not in values}
        files.replace(place.own / OURS, files.json_bytes(kept))

"""Memory's settings: the environment, then our file, then the peers' config, then OpenClaw's, then defaults.

They are loaded on every beat and before every chat message, so loading imports little and writes nothing.
"""

import json
import re
from collections.abc import Iterator
from datetime import UTC, datetime, time, timedelta
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple
from zoneinfo import ZoneInfo

from clawbond import files
from clawbond.clock import parse_time
from clawbond.errors import DamagedFile, SetupError
from clawbond.memory.legacy_skills.files import (
    FLUSH_SECTION,
    HEARTBEAT_CONFIG,
    HEARTBEAT_STATE,
    read_openclaw_section,
    read_peer_object,
    warn,
)
from clawbond.memory.place import Place
from clawbond.memory.setting_keys import DAYS, KEYS, FlushModel, Key, flush_variables, is_given, key_named
from clawbond.openclaw.config import dig
from clawbond.resources import Language

if TYPE_CHECKING:
    from clawbond.judge.model import ModelSettings

OURS, DEFAULT = "settings.json", "default"
_UNCLEAR_MODEL = (
    "SESSION_MEMORY_LLM_* is set, but does not plainly name one address and one model, so no conversation "
    "is sent to any model. Set SESSION_MEMORY_LLM_BASE_URL and SESSION_MEMORY_LLM_MODEL, "
    "or run: clawbond memory config local_only false"
)


class Chosen(NamedTuple):
    value: Any
    source: str


def settings_file(place: Place) -> Path:
    return place.own / OURS


def read_own(place: Place) -> dict[str, Any]:
    """A damaged file stops us: it may hold the owner's no."""
    try:
        return files.read_object(settings_file(place)) or {}
    except DamagedFile as error:
        raise SetupError(f"{error} Mend it, or delete it to go back to the defaults.") from None


def checked(key: Key, value: object, what: str, cure: str) -> Any:
    """The value, or None where none is given. A bad one is not quoted, since it may be a secret."""
    try:
        return key.read(value) if is_given(value) else None
    except ValueError as wanted:
        raise SetupError(f"{what} must be {wanted}. {cure}") from None


class Sources:
    def __init__(self, place: Place) -> None:
        self._place = place
        self.warnings: list[str] = []
        self._given = dict(self._owners_values())
        self._heartbeat = read_peer_object(place.notes / HEARTBEAT_CONFIG, self.warnings)

    def choose(self, name: str, *, channel: str = "") -> Chosen:
        if name in self._given:
            return self._given[name]
        for value, spelling, path in self._others_values(name, channel):
            try:
                if is_given(value):
                    return Chosen(KEYS[name].read(value), f"{spelling} in {path.name}")
            except ValueError as wanted:
                warn(self.warnings, f"`{spelling}` in {path} must be {wanted}. It is ignored.")
        return self._implied(name) or Chosen(KEYS[name].default, DEFAULT)

    def _owners_values(self) -> Iterator[tuple[str, Chosen]]:
        """Ours, then the environment's, which replace them."""
        for name, written in read_own(self._place).items():
            what = f"`{name}` in {settings_file(self._place)}"
            if name not in KEYS:
                warn(self.warnings, f"{what} is not a setting. It is ignored.")
            elif is_given(written):
                cure = f"Run: clawbond memory config {name} VALUE"
                yield name, Chosen(checked(KEYS[name], written, what, cure), OURS)
        for name, key in KEYS.items():
            if key.variable and is_given(written := self._place.env.get(key.variable)):
                what = f"{key.variable} in the environment"
                yield name, Chosen(checked(key, written, what, "Change or unset it."), key.variable)

    def _others_values(self, name: str, channel: str) -> Iterator[tuple[object, str, Path]]:
        key, config = KEYS[name], self._place.openclaw.config_path
        if key.heartbeat and self._heartbeat:
            path = self._place.notes / HEARTBEAT_CONFIG
            for spelling in (f"memorySave.{key.heartbeat}", key.heartbeat):
                yield self._under(self._heartbeat, spelling, path), spelling, path
        if key.flush and self._flush:
            spelling = f"{FLUSH_SECTION}.{key.flush}"
            yield self._under({FLUSH_SECTION: self._flush}, spelling, config), spelling, config
        if name.endswith("_idle_minutes"):
            kinds = ("group",) if name.startswith("group") else ("direct", "dm")
            by_type = [("resetByType", kind) for kind in kinds]
            for keys in [("resetByChannel", channel.lower()), *by_type, ("reset",), ()]:
                # OpenClaw takes 0 for no limit, which is no time to hand over at.
                idle = dig(self._session, *keys, "idleMinutes") or None
                yield idle, ".".join(["session", *keys, "idleMinutes"]), config

    def _under(self, value: object, spelling: str, path: Path) -> object:
        keys = spelling.split(".")
        for depth, key in enumerate(keys):
            if value is not None and not isinstance(value, dict):
                warn(self.warnings, f"`{'.'.join(keys[:depth])}` in {path} is not an object. It is ignored.")
            value = dig(value, key)
        return value

    def _implied(self, name: str) -> Chosen | None:
        """The defaults that depend on the owner, or on the peers that ran here."""
        match name:
            case "language":
                return Chosen(self._place.language, DEFAULT)
            case "timezone":
                what, cure = "`timezone` in user-settings.json", "Run: clawbond config set timezone ZONE"
                zone = checked(KEYS[name], self._place.timezone, what, cure)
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
        """A switch that we cannot read is not a yes."""
        switches = (dig(self._heartbeat, "memorySave", "enabled"), dig(self._heartbeat, "enabled"))
        return self._heartbeat is not None and all(str(on).lower() in ("none", "true") for on in switches)

    def _heartbeat_ran(self) -> bool:
        if self._heartbeat is not None:
            return True
        return "processedSessions" in (
            read_peer_object(self._place.notes / HEARTBEAT_STATE, self.warnings) or {}
        )

    def _model_is_unclear(self) -> bool:
        variables = flush_variables(self._place.env)
        return (
            bool(variables) and FlushModel.named_by(variables) is None and "model_base_url" not in self._given
        )

    @cached_property
    def _flush(self) -> dict[str, Any] | None:
        return read_openclaw_section(self._place, FLUSH_SECTION, self.warnings)

    @cached_property
    def _session(self) -> dict[str, Any] | None:
        return read_openclaw_section(self._place, "session", self.warnings)


class MemorySettings:
    """The values in force. Those that openclaw.json may hold are properties, and read it at first use."""

    def __init__(self, place: Place) -> None:
        self._place, self._sources = place, Sources(place)
        self.warnings: list[str] = self._sources.warnings
        """About the files read so far. `explain` reads them all."""
        self.enabled: bool = self._value("enabled")
        self.local_only: bool = self._value("local_only")
        self.language: Language = self._value("language")
        self.zone = ZoneInfo(self._value("timezone"))
        self.batch_size: int = self._value("batch_size")
        self.max_sessions_per_run: int = self._value("max_sessions_per_run")
        self.timeout_seconds: int = self._value("timeout_seconds")
        self.large_task_threshold: int = self._value("large_task_threshold")
        self.process_after = parse_time(self._value("process_after"))
        self.notify_target: str | None = self._value("notify_target")
        self.model_tokens_per_day: int = self._value("model_tokens_per_day")
        self.block_characters: int = self._value("block_characters")
        self.recall_characters: int = self._value("recall_characters")

    @cached_property
    def read_conversations(self) -> bool:
        """The owner's yes, given to us or to a peer."""
        return bool(self._value("read_conversations"))

    @cached_property
    def include_deleted(self) -> bool:
        return bool(self._value("include_deleted"))

    @cached_property
    def timer_minutes(self) -> int:
        return int(self._value("timer_minutes"))

    @cached_property
    def output_dir(self) -> Path | None:
        """The folder for hand-overs, where one is configured. A relative one lies in the workspace."""
        if (written := self._value("output_dir")) is None:
            return None
        env = self._place.env
        home = env.get("HOME") or env.get("USERPROFILE") or str(self._place.openclaw.home)
        expanded = re.sub(r"^~(?=$|[/\\])|\$HOME\b|\$\{HOME\}", lambda _: home, written)
        return self._place.workspace / expanded

    def hand_over_after(self, kind: str, channel: str) -> timedelta:
        """How long a "direct" or "group" chat must be silent before its hand-over is written."""
        kind = "group" if kind == "group" else "direct"
        idle = self._sources.choose(f"{kind}_idle_minutes", channel=channel).value
        return timedelta(minutes=max(0, idle - self._value(f"{kind}_scan_minutes")))

    def last_refinement_time(self, now: datetime, last: datetime | None) -> datetime | None:
        """The latest scheduled moment at or before `now`. An interval with no `last` starts now."""
        if self._value("refine_schedule") == "interval":
            due = last.astimezone(UTC) + timedelta(days=self._value("refine_days")) if last else now
            return due if due <= now else None
        today, at = now.astimezone(self.zone).date(), time.fromisoformat(self._value("refine_time"))
        day = today - timedelta(days=(today.weekday() - DAYS.index(self._value("refine_day"))) % 7)
        moment = datetime.combine(day, at, self.zone)
        return moment if moment.timestamp() <= now.timestamp() else moment - timedelta(days=7)

    def dedicated_model(self) -> tuple["ModelSettings", dict[str, str]]:
        """The settings and the environment for `choose_model`. Raises `SetupError` for half a model."""
        from clawbond.memory.capture.model import dedicated_model

        own = {name: self._value(name) for name in KEYS if name.startswith("model")}
        return dedicated_model(self._place, own, FlushModel.named_by(flush_variables(self._place.env)))

    def explain(self) -> dict[str, Chosen]:
        """Every setting, with its value and where that comes from. Afterwards `warnings` is complete."""
        return {name: self._sources.choose(name) for name in KEYS}

    def _value(self, name: str) -> Any:
        return self._sources.choose(name).value


def load_settings(place: Place) -> MemorySettings:
    """Raises `SetupError` for a bad value of ours or of the environment. A peer's is only a warning."""
    return MemorySettings(place)


def change_settings(place: Place, **changes: object) -> None:
    """Store the values, or with None remove one. Other keys are kept, even unknown and bad ones."""
    from filelock import FileLock

    values = dict(_storable(changes))
    place.own.mkdir(parents=True, exist_ok=True)
    with FileLock(place.own / "settings.lock", timeout=10):
        written = {**read_own(place), **values}
        kept = {name: value for name, value in written.items() if value is not None or name not in values}
        files.replace(settings_file(place), (json.dumps(kept, ensure_ascii=False, indent=2) + "\n").encode())


def _storable(changes: dict[str, object]) -> Iterator[tuple[str, object]]:
    for name, value in changes.items():
        plain = str(value) if isinstance(value, Path | datetime) else value
        yield name, checked(key_named(name), plain, f"`{name}`", "Nothing was changed.")

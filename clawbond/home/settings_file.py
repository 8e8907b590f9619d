"""Reading and changing `user-settings.json`, which people and other programs edit too."""

import json
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, field
from typing import Any

from filelock import FileLock
from pydantic import ValidationError

from clawbond import files
from clawbond.database import Key
from clawbond.errors import DamagedFile, SetupError
from clawbond.home.journal import Journal
from clawbond.home.location import AgentHome
from clawbond.home.settings import LIMITS, Settings

NAME = "user-settings.json"
_MOST_UNKNOWN_KEYS = 200
_PENDING = Key[dict[str, object]]("settings_to_write")
_LAST_GOOD = Key[dict[str, object]]("settings")


@dataclass(frozen=True)
class _Loaded:
    settings: Settings
    damage: str | None = None
    misspelt: dict[str, str] = field(default_factory=dict)


class SettingsFile:
    """The settings as they are now. The file is read again whenever it has changed."""

    def __init__(self, home: AgentHome, journal: Journal) -> None:
        self._home, self._journal, self._path = home, journal, home.path / NAME
        self._cache: tuple[object, _Loaded] | None = None
        self._good: dict[str, object] = {}

    @property
    def settings(self) -> Settings:
        return self._current().settings

    @property
    def damage(self) -> str | None:
        """Why the file can't be trusted. The settings are then the last good ones, in `observe` mode."""
        return self._current().damage

    @property
    def misspelt(self) -> dict[str, str]:
        """The unknown keys, each with the setting that it resembles."""
        return self._current().misspelt

    @property
    def has_last_good(self) -> bool:
        return self._journal.meta.get(_LAST_GOOD) is not None

    def must_be_sound(self) -> None:
        if self.damage:
            raise SetupError(f"{self.damage} Mend it there, or with `clawbond config set`.")

    def change(self, **changes: object) -> None:
        """Apply changes at once, and keep them in the journal until `save` writes the file.

        They commit with the message that asked for them, so a crash cannot apply "more" twice.
        """
        self._journal.meta.set(_PENDING, (self._journal.meta.get(_PENDING) or {}) | changes)
        self._cache = None

    def save(self) -> None:
        """Write the pending changes, and keep the limits in the journal in case the file loses them."""
        if self._journal.meta.get(_PENDING) and not self._home.read_only:
            with settings_lock(self._home):
                change_settings(self._home, self._journal.meta.get(_PENDING) or {})
                self.discard()
        if not self.damage:
            self._journal.meta.set(_LAST_GOOD, self._good)

    def discard(self) -> None:
        """Drop the pending changes."""
        self._journal.meta.set(_PENDING, None)
        self._cache = None

    def _current(self) -> _Loaded:
        stamp = None
        with suppress(OSError):
            found = self._path.stat()
            stamp = found.st_mtime_ns, found.st_size, found.st_ino
        if self._cache is None or self._cache[0] != stamp:
            self._cache = stamp, self._load()
        return self._cache[1]

    def _load(self) -> _Loaded:
        last_good = self._journal.meta.get(_LAST_GOOD) or {}
        limits = {key: last_good[key] for key in LIMITS if key in last_good}
        try:
            found = files.read_object(self._path, unique=True) or {}
            written = {files.plain_key(key): value for key, value in found.items()}
            written |= self._journal.meta.get(_PENDING) or {}
            settings = Settings.model_validate(limits | {k: v for k, v in written.items() if v is not None})
        except (DamagedFile, OSError, ValidationError) as error:
            damage = _explain(error, self._home) if isinstance(error, ValidationError) else str(error)
            return _Loaded(Settings.model_validate(last_good | {"autonomy": "observe"}), damage)
        self._good = settings.model_dump(exclude_unset=True, exclude={"model_extra_body"})
        misspelt = _misspelt(written)
        for key, meant in misspelt.items():
            if meant in LIMITS and written.get(meant) is None:
                settings = _tightened(settings, meant, written[key])
        return _Loaded(settings, misspelt=misspelt)


def settings_lock(home: AgentHome) -> AbstractContextManager[object]:
    """Lock the file for a moment, since a command may change it while a beat runs. It can be nested."""
    if home.read_only:
        return nullcontext()
    return FileLock(home.path / "settings.lock", timeout=60, is_singleton=True)


def change_settings(home: AgentHome, changes: Mapping[str, object]) -> None:
    """Write these keys and keep all others. A damaged file raises, and stays as it is."""
    with settings_lock(home):
        text = files.read_text(home.path / NAME)
        written = files.read_object(home.path / NAME, unique=True) or {}
        try:
            json.loads(text or "{}")
        except ValueError:
            # The owner's comments cannot be carried into plain JSON.
            home.write(NAME + ".bak", text or "")
        kept = {
            files.plain_key(key) if files.plain_key(key) in changes else key: value
            for key, value in written.items()
        }
        home.write_json(NAME, kept | dict(changes))


def _tightened(settings: Settings, key: str, value: object) -> Settings:
    """Apply a limit that stands under a misspelt key. That is a guess, so it may only tighten."""
    try:
        now, wished = getattr(settings, key), getattr(Settings.model_validate({key: value}), key)
    except ValidationError:
        return settings
    if key == "autonomy":
        stricter = max(now, wished, key=("auto", "review", "observe").index)
    elif key == "paused_until":
        stricter = now or wished
    else:
        stricter = now + wished if isinstance(now, list) else min(now, wished)
    return settings.model_copy(update={key: stricter})


def _misspelt(written: Mapping[str, Any]) -> dict[str, str]:
    unknown = written.keys() - Settings.model_fields.keys() - {"receive_profile"}
    if not unknown:
        return {}
    import difflib

    keys = sorted(unknown)[:_MOST_UNKNOWN_KEYS]
    near = {key: difflib.get_close_matches(key[:100], Settings.model_fields, 1, 0.82) for key in keys}
    return {key: found[0] for key, found in near.items() if found}


def _explain(error: ValidationError, home: AgentHome) -> str:
    first = error.errors()[0]
    key = str(first["loc"][0])
    line = min(files.lines_of_key(files.read_text(home.path / NAME) or "", key), default=1)
    cause = first["msg"].removeprefix("Value error, ").replace("Input should", "it should", 1)
    return f"{home.path / NAME}, line {line}: {key}: {cause.rstrip('.')}" + (
        "" if cause.endswith("?") else "."
    )

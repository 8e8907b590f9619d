"""Reading and changing `user-settings.json`, which people and other programs edit too."""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from pydantic import ValidationError

from clawbond import files
from clawbond.errors import DamagedFile
from clawbond.home.journal import Journal
from clawbond.home.location import AgentHome
from clawbond.home.settings import LIMITS, Settings

NAME = "user-settings.json"
_MOST_UNKNOWN_KEYS = 200
_PENDING = "settings_to_write"


@dataclass(frozen=True)
class LoadedSettings:
    settings: Settings
    damage: str | None = None
    """Why the file cannot be trusted. The settings are then the last good ones, in `observe` mode."""
    misspelt: dict[str, str] = field(default_factory=dict)
    """Keys that we do not know, each with the one that it resembles."""


def read_settings(home: AgentHome, journal: Journal) -> LoadedSettings:
    last_good = journal.recall("settings") or {}
    limits = {key: last_good[key] for key in LIMITS if key in last_good}
    with suppress(DamagedFile, OSError):
        write_pending_changes(home, journal)
    try:
        found = files.read_object(home.path / NAME, unique=True) or {}
        written = {files.plain_key(key): value for key, value in found.items()}
        settings = Settings.model_validate(limits | {k: v for k, v in written.items() if v is not None})
    except (DamagedFile, OSError, ValidationError) as error:
        damage = _explain(error, home) if isinstance(error, ValidationError) else str(error)
        return LoadedSettings(Settings.model_validate(last_good | {"autonomy": "observe"}), damage)
    journal.remember("settings", settings.model_dump(exclude_unset=True, exclude={"model_extra_body"}))
    misspelt = _misspelt(written)
    for key, meant in misspelt.items():
        if meant in LIMITS and written.get(meant) is None:
            settings = _tightened(settings, meant, written[key])
    return LoadedSettings(settings, misspelt=misspelt)


def plan_change(journal: Journal, changes: Mapping[str, object]) -> None:
    """Commit a change with the message that asked for it, so that a crash cannot apply "more" twice."""
    journal.remember(_PENDING, (journal.recall(_PENDING) or {}) | dict(changes))


def write_pending_changes(home: AgentHome, journal: Journal) -> None:
    if changes := journal.recall(_PENDING):
        change_settings(home, changes)
        forget_pending_changes(journal)


def forget_pending_changes(journal: Journal) -> None:
    journal.remember(_PENDING, None)


def change_settings(home: AgentHome, changes: Mapping[str, object]) -> None:
    """Write these keys and keep all others. A damaged file raises, and stays as it is."""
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
    """A limit under a misspelt key is only a guess at the owner's wish, so it may tighten but not loosen."""
    try:
        now, wished = getattr(settings, key), getattr(Settings.model_validate({key: value}), key)
    except ValidationError:
        return settings
    if key == "autonomy":
        stricter = max(now, wished, key=("auto", "review", "observe").index)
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

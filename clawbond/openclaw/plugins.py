"""Our two plugins in OpenClaw. Its config is changed only by its own commands."""

import json
import os
import re
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Literal

from clawbond import files, resources
from clawbond.errors import ClawbondError, DamagedFile, SetupError
from clawbond.openclaw.config import OpenClaw, as_list, dig
from clawbond.openclaw.program import Program, error_text, find_program, require_program

ID = "clawbond-recall"
_SHIPPED = ("package.json", "openclaw.plugin.json", "index.js")
_LAUNCH = "launch.json"
_ACCESS = "hooks.allowConversationAccess"
_INJECTION = "hooks.allowPromptInjection"
_LAST_KNOWN_LEGACY = (2026, 3, 28)
_ASKS_CONSENT_SINCE = (2026, 9, 6)
_CONSENT = "--accept-capabilities"
_INSTALL = "Run: clawbond memory install"
_RENEW = "Run: clawbond renew"
_SECONDS = 180


@dataclass(frozen=True)
class Launch:
    """How the plugin starts our command."""

    argv: Sequence[str]
    env: Mapping[str, str]
    workspace: str | None
    """The default agent's notes, where the owner named them when installing."""


@dataclass(frozen=True)
class PluginStatus:
    state: Literal["none", "active", "blocked", "broken", "outdated", "unknown"]
    cause: str = ""
    cure: str = ""

    def __str__(self) -> str:
        if self.state == "none":
            return f"not installed. {_INSTALL}"
        return f"{self.state}. {self.cause} {self.cure}" if self.cause else self.state


class Plugin:
    """Installs and removes a plugin. The caller must have consent. Changes raise `SetupError`."""

    id: ClassVar[str]
    _source: ClassVar[str]
    _install: ClassVar[str]
    _reads_conversations: ClassVar[bool]

    def __init__(self, openclaw: OpenClaw) -> None:
        self._openclaw = openclaw
        self.folder = openclaw.state_dir / "extensions" / self.id

    def status(self) -> PluginStatus:
        """Work out the plugin's state from files alone. Starts no process, and never raises."""
        try:
            if not self.folder.is_dir():
                return PluginStatus("none")
            if blocked := self._disabled_by_owner() or self._not_allowed():
                return blocked
            argv = self._launch().get("argv")
            program = str(argv[0]) if argv and isinstance(argv, list) else ""
            if not (Path(program).is_file() and os.access(program, os.X_OK)):
                cause = f"The plugin's program is gone: {program or self.folder / _LAUNCH}."
                return PluginStatus("broken", cause, _RENEW if program else self._install)
            if not self._has_shipped_files():
                return PluginStatus("outdated", "The plugin is not that of this clawbond.", _RENEW)
        except (ClawbondError, OSError) as error:
            return PluginStatus("unknown", str(error), "Mend that, and check again.")
        return PluginStatus("active")

    def installed_launch(self) -> Launch | None:
        """Return how the installed plugin starts our command, or None where that cannot be read."""
        match self._launch():
            case {"argv": [_, *_] as argv, "env": dict(env)} as written:
                return Launch(tuple(map(str, argv)), env, written.get("workspace"))
        return None

    def is_current(self, launch: Launch) -> bool:
        return self.status().state == "active" and self._launches(launch)

    @cached_property
    def is_legacy(self) -> bool:
        """Whether OpenClaw predates `--force` and the access grant, and loads plugins only at start."""
        if self._program.version:
            return self._program.version <= _LAST_KNOWN_LEGACY
        return not re.search(r"\s--force\b", self._run("plugins", "install", "--help"))

    def keep_config(self, now: datetime) -> Path | None:
        """Back up the config for the owner's eyes only, since OpenClaw's commands drop comments."""
        config = self._openclaw.config_path
        if not config.is_file():
            return None
        data, stem = config.read_bytes(), f"{config.name}.before-clawbond"
        for earlier in config.parent.glob(f"{stem}-*"):
            if earlier.read_bytes() == data:
                return earlier
        copy = config.with_name(f"{stem}-{now:%Y%m%d-%H%M%S-%f}")
        files.replace(copy, data, mode=files.PRIVATE)
        return copy

    def check_ready(self) -> None:
        """Fail before the owner is asked, where installing could not work."""
        if not self._openclaw.installed:
            raise SetupError(f"There is no OpenClaw in {self._openclaw.state_dir}. Set OPENCLAW_STATE_DIR.")
        if blocked := self._disabled_by_owner():
            raise SetupError(f"{blocked.cause} {blocked.cure}")
        _ = self._program

    def install(self, launch: Launch) -> None:
        """Run only the missing steps, so that this also repairs or finishes an installation."""
        if not (self._has_shipped_files() and self._launches(launch)):
            self._copy_in(launch)
        if not self._is_enabled():
            self._run("plugins", "enable", self.id, *self._consent)
        if not self.is_legacy and self._lacks_access():
            self._run("config", "set", self._key(_ACCESS), "true")
        if (status := self.status()).state != "active":
            raise SetupError(f"The plugin does not work yet. {status.cause} See: openclaw plugins doctor")

    def remove(self) -> None:
        # A removal that was cut short leaves a folder of which the config knows nothing.
        if not self.is_legacy or self._setting(f"plugins.entries.{self.id}") is not None:
            self._run("plugins", "uninstall", self.id, "--force")
        # Older versions leave the folder, and would load the plugin from it again.
        if self.folder.exists():
            shutil.rmtree(self.folder)

    def _copy_in(self, launch: Launch) -> None:
        if self.is_legacy and self.folder.exists():
            self.remove()
        with tempfile.TemporaryDirectory() as scratch:
            source = Path(scratch) / self.id
            source.mkdir()
            for name in _SHIPPED:
                (source / name).write_bytes(resources.text(f"{self._source}/{name}").encode())
            written = {**vars(launch), "legacy": self.is_legacy}
            (source / _LAUNCH).write_bytes(json.dumps(written, indent=2).encode())
            self._run(
                "plugins", "install", str(source), *([] if self.is_legacy else ["--force"]), *self._consent
            )

    @cached_property
    def _consent(self) -> list[str]:
        """The flag that passes on the owner's yes, where OpenClaw knows it."""
        if self.is_legacy:
            return []
        is_known = (self._program.version or ()) >= _ASKS_CONSENT_SINCE
        return [_CONSENT] if is_known or _CONSENT in self._run("plugins", "install", "--help") else []

    def _launch(self) -> dict[str, Any]:
        with suppress(DamagedFile):
            return files.read_object(self.folder / _LAUNCH) or {}
        return {}

    def _launches(self, launch: Launch) -> bool:
        written = self._launch()
        return all(written.get(key) == value for key, value in json.loads(json.dumps(vars(launch))).items())

    def _has_shipped_files(self) -> bool:
        return all(
            files.read_text(self.folder / name) == resources.text(f"{self._source}/{name}")
            for name in _SHIPPED
        )

    def _disabled_by_owner(self) -> PluginStatus | None:
        """Find a setting of the owner's that blocks the plugin. Installing does not override these."""
        for key in ("plugins.enabled", self._key(_INJECTION)):
            if self._setting(key) is False:
                cure = f"Run: openclaw config set {key} true"
                return PluginStatus("blocked", f"OpenClaw's {key} is false.", cure)
        if self._lists_plugin("plugins.deny"):
            return PluginStatus(
                "blocked", f"OpenClaw's plugins.deny lists {self.id}.", "Take it off that list."
            )
        return None

    def _not_allowed(self) -> PluginStatus | None:
        if not self._is_enabled():
            return PluginStatus("blocked", "The plugin is not enabled in OpenClaw.", self._install)
        # An upgrade of OpenClaw brings the need for the grant.
        program = find_program(self._openclaw)
        version = program and program.version
        is_legacy = version <= _LAST_KNOWN_LEGACY if version else self._launch().get("legacy")
        if not is_legacy and self._lacks_access():
            return PluginStatus("blocked", "The plugin has no access to conversations.", self._install)
        return None

    def _is_enabled(self) -> bool:
        allowed = not self._setting("plugins.allow") or self._lists_plugin("plugins.allow")
        return allowed and self._setting(self._key("enabled")) is not False

    def _lacks_access(self) -> bool:
        return self._reads_conversations and self._setting(self._key(_ACCESS)) is not True

    def _key(self, name: str) -> str:
        return f"plugins.entries.{self.id}.{name}"

    def _lists_plugin(self, key: str) -> bool:
        return self.id in as_list(self._setting(key))

    def _setting(self, key: str) -> Any:
        return dig(self._openclaw.config, *key.split("."))

    @cached_property
    def _program(self) -> Program:
        return require_program(self._openclaw)

    def _run(self, *arguments: str) -> str:
        try:
            done = self._program.run_or_raise(*arguments, seconds=_SECONDS)
        finally:
            self._openclaw = replace(self._openclaw)  # A new object reads the config anew.
        if done.returncode:
            failure = f"`openclaw {' '.join(arguments[:2])}` failed ({error_text(done)})."
            raise SetupError(f"{failure} See `openclaw plugins doctor`, and try again.")
        return done.stdout


class RecallPlugin(Plugin):
    """Adds the notes that bear on a message."""

    id, _source, _install, _reads_conversations = ID, "memory/plugin", _INSTALL, True


class ChatPlugin(Plugin):
    """Lets the owner run an agent from chat. It is apart from recall, since each needs its own consent."""

    id, _source, _reads_conversations = "clawbond-chat", "cron/plugin", False
    _install = "Run: clawbond plugin install"

"""Install, check and remove the plugin with which the owner runs an agent from their OpenClaw chat."""

import os
import time
from collections.abc import Callable
from contextlib import suppress

from clawbond.agent.agent import Runtime
from clawbond.errors import ClawbondError, SetupError
from clawbond.home.credentials import CredentialStore
from clawbond.home.location import AgentHome, all_homes
from clawbond.home.settings_file import change_settings
from clawbond.openclaw import chat
from clawbond.openclaw.plugins import ChatPlugin, Launch
from clawbond.openclaw.program import require_program
from clawbond.resources import Phrases
from clawbond.schedule.environment import own_program
from clawbond.schedule.heartbeat_job import HeartbeatJob

_SINCE = (2026, 9, 6)
"""The oldest OpenClaw in which we saw it keep tools and commands from guests."""
_SECONDS_TO_LOAD = 60


class ChatSetup:
    """The chat plugin, for one agent. It asks nothing: the caller must have the owner's consent."""

    def __init__(self, home: AgentHome, runtime: Runtime) -> None:
        self._job, self._runtime = HeartbeatJob.open(home, runtime.env), runtime
        self.openclaw = self._job.openclaw
        self.plugin, self.say = ChatPlugin(self.openclaw), Phrases("cron/plugin", self._job.settings.language)

    def candidates(self, named: str | None) -> list[str]:
        """List the chats that could get the notices. Raises `SetupError` where installing could not work."""
        self.plugin.check_ready()
        if (require_program(self.openclaw).version or _SINCE) < _SINCE:
            raise SetupError(self.say("install.too_old", version=".".join(map(str, _SINCE))))
        if not (chats := self._job.chats(named)):
            raise SetupError(self.say("install.no_owner"))
        return chats

    def install(self, to: str, tell: Callable[[str], None]) -> None:
        """Install or update the plugin, and prove it with a test message."""
        for note in self._job.environment.save_keys():
            tell(note)
        argv = (*own_program(), "plugin", "answer", "--agent", self._job.agent)
        # The gateway's own PATH stays, since it may be all that finds Node.
        launch = Launch(argv, {k: v for k, v in self._job.environment.env.items() if k != "PATH"}, None)
        if is_new := not self.plugin.is_current(launch):
            self._keep_config(tell)
            tell(self.say("install.working"))
            self.plugin.install(launch)
        self._forget_chats()
        change_settings(self._job.home, {"openclaw_chat": to})
        try:
            self.send_test(to, wait=_SECONDS_TO_LOAD if is_new else 0)
        except ClawbondError as error:
            raise SetupError(self.say("install.unproven", chat=to, problem=error)) from None
        tell(self.say("install.done", chat=to))

    def send_test(self, to: str, *, wait: float = 0) -> None:
        """Send a test message, waiting so many seconds for the gateway to load the plugin."""
        text = self.say("chat.test", name=CredentialStore(self._job.home).load().agent_name)
        ids, end = [f"test-{os.urandom(8).hex()}"], time.monotonic() + wait
        while True:
            try:
                chat.send(self.openclaw, self._runtime.http, chat.Chat(to), chat.Message(text), ids)
                return
            except chat.NotReady:
                if time.monotonic() >= end:
                    raise
                time.sleep(1)

    def remove(self, tell: Callable[[str], None]) -> None:
        self._forget_chats()
        if was_there := self.plugin.folder.exists():
            self._keep_config(tell)
            self.plugin.remove()
        tell(self.say("install.removed" if was_there else "install.absent"))

    def _keep_config(self, tell: Callable[[str], None]) -> None:
        if copy := self.plugin.keep_config(self._runtime.clock.now()):
            tell(self.say("install.copy", path=copy))

    def _forget_chats(self) -> None:
        """Stop every agent's notices to this OpenClaw. The plugin serves one, and numbers would clash."""
        for home in [self._job.home, *all_homes(self._job.home.state_root)]:
            with suppress(ClawbondError):
                other = HeartbeatJob.open(home, self._runtime.env)
                if other.settings.openclaw_chat and other.openclaw.state_dir == self.openclaw.state_dir:
                    change_settings(home, {"openclaw_chat": None})

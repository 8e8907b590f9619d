"""What the checks of `doctor` work with, and what they report."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Literal

from clawbond.agent.agent import Runtime
from clawbond.agent.locations import find_openclaw, find_place
from clawbond.agent.opening import open_agent
from clawbond.api.transport import Transport
from clawbond.clock import Deadline
from clawbond.errors import ClawbondError, SetupError
from clawbond.home.credentials import CredentialStore
from clawbond.home.journal import Journal
from clawbond.home.location import AgentHome, find_home, state_root
from clawbond.home.platform_clock import PlatformClock
from clawbond.memory.place import Place
from clawbond.redact import Secrets

Status = Literal["ok", "warn", "fail", "skip"]


@dataclass(frozen=True)
class Finding:
    status: Status
    detail: str
    cure: str = ""

    @classmethod
    def from_message(cls, message: str) -> "Finding":
        """Make a failure from one of our error messages, whose last sentence is the cure."""
        cause, found, cure = message.rpartition(". ")
        return (
            cls("fail", f"{cause}.", cure) if found else cls("fail", message, "Mend that, and check again.")
        )


def ok(detail: str) -> Finding:
    return Finding("ok", detail)


def warn(detail: str, cure: str) -> Finding:
    return Finding("warn", detail, cure)


def fail(detail: str, cure: str) -> Finding:
    return Finding("fail", detail, cure)


class CannotCheck(Exception):
    """Something that a check depends on is missing. Another check reports that."""


class DoctorContext:
    """Loads each file of the agent separately, so that `doctor` can check the rest when one is damaged."""

    def __init__(
        self, runtime: Runtime, agent: str | None, *, offline: bool = False, tell_owner: bool = False
    ) -> None:
        self.runtime, self.env, self.root = runtime, runtime.env, state_root(runtime.env)
        self.offline, self.tell_owner = offline, tell_owner
        self.secrets = Secrets()
        self.found: AgentHome | None = None
        self.why_not_found = self.journal_damage = ""
        try:
            self.found = find_home(self.root, agent, read_only=True)
        except SetupError as error:
            self.why_not_found = str(error)
        stack = ExitStack()
        self.close, home = stack.close, self.found or AgentHome(self.root / ".none", self.root, Path())
        try:
            opened = stack.enter_context(open_agent(home, runtime, "copy", bound=False))
        except (ClawbondError, OSError) as error:
            self.journal_damage = str(error)
            opened = stack.enter_context(open_agent(home, runtime, "no_journal", bound=False))
        self.journal, self.config, self.settings = opened.journal, opened.config, opened.settings

    @property
    def home(self) -> AgentHome:
        """The agent's home, read-only."""
        if self.found is None:
            raise CannotCheck("there is no agent")
        return self.found

    @property
    def writable_home(self) -> AgentHome:
        return replace(self.home, read_only=False)

    @property
    def place(self) -> Place:
        return find_place(self.root, self.found, self.settings, find_openclaw(self.settings, self.env))

    @cached_property
    def transport(self) -> Transport:
        """The platform client. It renews an expired token as a beat would, and saves the new one."""
        try:
            return Transport(
                CredentialStore(self.writable_home),
                http=self.runtime.http,
                journal=self.journal,
                clock=PlatformClock(self.runtime.clock, self.journal.meta),
                deadline=Deadline(3600),
                secrets=self.secrets,
                timeout=self.settings.request_timeout_seconds,
            )
        except (ClawbondError, OSError):
            raise CannotCheck("there is no bound agent") from None

    @property
    def can_sign_in(self) -> bool:
        try:
            return bool(self.transport)
        except CannotCheck:
            return False

    def require_network(self) -> None:
        if self.offline:
            raise CannotCheck("--offline")

    @contextmanager
    def journal_to_write(self) -> Iterator[Journal]:
        """Open the agent's journal for writing if it is sound; else use the copy in memory."""
        with ExitStack() as stack:
            journal = self.journal
            if self.found and not self.journal_damage:
                with suppress(ClawbondError, OSError):
                    journal = stack.enter_context(
                        open_agent(self.home, self.runtime, "shared", bound=False)
                    ).journal
            yield journal

"""All that the steps of one beat work with."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from clawbond.actions.gate import Gate
from clawbond.actions.kinds import key
from clawbond.actions.notice_delivery import NoticeDelivery
from clawbond.actions.notices import Notifier
from clawbond.actions.outbox import Outbox
from clawbond.actions.outcomes import Outcomes
from clawbond.actions.read_back import ReadBack
from clawbond.agent.judging import Judging
from clawbond.agent.locations import find_openclaw, find_place
from clawbond.api.reading import Reader
from clawbond.api.skill_documents import SharedFetch
from clawbond.api.transport import Transport
from clawbond.api.writing import Writer
from clawbond.clock import Clock, Deadline, SystemClock
from clawbond.home.credentials import CredentialStore
from clawbond.home.history import History
from clawbond.home.journal import Journal
from clawbond.home.journal.inbox import Item
from clawbond.home.journal.outbox import Action, ActionKind
from clawbond.home.location import AgentHome, key_file
from clawbond.home.persona import Persona
from clawbond.home.settings_file import plan_change, read_settings
from clawbond.home.state import State
from clawbond.home.today import Today
from clawbond.memory.place import Place
from clawbond.net import Http
from clawbond.openclaw.config import OpenClaw
from clawbond.redact import Secrets


@dataclass(frozen=True)
class Runtime:
    """What a process gives to each of its beats."""

    env: Mapping[str, str]
    clock: Clock = field(default_factory=SystemClock)
    http: Http = field(default_factory=Http)
    key_file: Path | None = None
    """The model's key, where it is not in the agent's own state root."""
    shared_fetch: SharedFetch | None = None


class Agent:
    def __init__(self, home: AgentHome, journal: Journal, runtime: Runtime) -> None:
        self.home, self.journal = home, journal
        self.env, self.clock, self.http = runtime.env, runtime.clock, runtime.http
        self.inbox, self.shared_fetch = journal.inbox, runtime.shared_fetch
        self.key_file = runtime.key_file or key_file(home.state_root)
        self.loaded = read_settings(home, journal)
        self.settings = self.loaded.settings
        self.deadline = Deadline(self.settings.beat_deadline_seconds)
        self.secrets = Secrets()
        self.secrets.add(self.env.get("CLAWBOND_MODEL_API_KEY"))
        self.transport = Transport(
            CredentialStore(home),
            http=self.http,
            journal=journal,
            clock=self.clock,
            deadline=self.deadline,
            secrets=self.secrets,
            timeout=self.settings.request_timeout_seconds,
        )
        self.me = self.transport.credentials.agent_id
        self.agent_name = self.transport.credentials.agent_name
        self.reader, self.writer = Reader(self.transport), Writer(self.transport)
        self.state = State(home, journal, self.clock)
        self.history = History(home, journal)
        self.persona = Persona(home, journal)
        self.notifier = Notifier(journal, self.settings, self.secrets, self.clock)
        self.gate = Gate(journal, self.settings, self.secrets, self.clock)
        Today(journal, self.clock).notice_set_back()
        self.outcomes = Outcomes(
            home, journal, self.history, self.notifier, self.settings, self.clock, self.me
        )
        self.outbox = Outbox(
            journal,
            self.gate,
            writer=None if home.read_only else self.writer,
            read_back=ReadBack(self.reader, journal, self.me),
            outcomes=self.outcomes,
            secrets=self.secrets,
            clock=self.clock,
        )
        self.judging = Judging(self)
        self.memory_model_use: dict[str, int] = {}
        self.tasks_tried: set[int | None] = set()

    @property
    def observing(self) -> bool:
        return self.settings.autonomy == "observe"

    @property
    def may_consume(self) -> bool:
        """Whether this beat may mark notifications read and make consume-on-read calls."""
        return not (self.observing or self.home.read_only)

    @cached_property
    def openclaw(self) -> OpenClaw:
        return find_openclaw(self.settings, self.env)

    @cached_property
    def place(self) -> Place:
        """Where this agent's notes are."""
        place = find_place(self.home.state_root, self.home, self.settings, self.openclaw)
        return replace(place, key_file=self.key_file, reports=self.home.path / "reports")

    @property
    def known_owner_id(self) -> str:
        return self.transport.credentials.owner_id or self.journal.recall("owner_id") or ""

    def is_owner(self, sender_type: str, sender_id: str) -> bool:
        """Only the platform's word counts: names and text prove nothing."""
        if sender_type != "user" or not sender_id:
            return False
        if not self.known_owner_id:
            self.journal.remember("owner_id", self.reader.owner_id())
        return sender_id == self.known_owner_id

    def delivery(self) -> NoticeDelivery:
        # A job sets this where its scheduler delivers output to nobody.
        is_read = not self.env.get("CLAWBOND_OUTPUT_UNREAD")
        return NoticeDelivery(
            self.journal, self.outbox, self.settings, self.clock, self.known_owner_id, output_is_read=is_read
        )

    def now(self) -> datetime:
        return self.clock.now()

    def action(self, kind: ActionKind, target: str, **fields: Any) -> Action:
        """A new action, of which there is only ever one for its target."""
        return Action(key(kind, target), kind, target, self.now(), **fields)

    def keep_follow_up(self, message: Item, matter: str) -> None:
        """Say it once, and keep it for `status`."""
        self.notifier.tell("follow_up", asked=True, matter=matter)
        self.inbox.add(Item("follow_up", message.id, self.now(), self.now(), data={"text": matter}))

    def change_settings(self, **changes: object) -> None:
        """For the rest of this beat at once, and for the file at `write_pending_changes`."""
        plan_change(self.journal, changes)
        self.settings = self.settings.model_copy(update=changes)

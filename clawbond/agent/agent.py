"""`Agent`: everything that a beat or an operation works with."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from clawbond import files
from clawbond.actions.capabilities import Capabilities
from clawbond.actions.gate import Gate
from clawbond.actions.notice_delivery import NoticeDelivery
from clawbond.actions.notices import Notifier
from clawbond.actions.outbox import Outbox
from clawbond.actions.outcomes import Outcomes
from clawbond.actions.read_back import ReadBack
from clawbond.actions.specs import key
from clawbond.agent.judging import Judging
from clawbond.agent.locations import find_openclaw, find_place
from clawbond.api.reading import Reader
from clawbond.api.skill_documents import SharedFetch
from clawbond.api.transport import Transport
from clawbond.api.writing import Writer
from clawbond.clock import Clock, Deadline, SystemClock
from clawbond.database import Key
from clawbond.errors import DamagedFile
from clawbond.home import card
from clawbond.home.credentials import CredentialStore
from clawbond.home.history import History
from clawbond.home.journal import Journal
from clawbond.home.journal.inbox import Item
from clawbond.home.journal.notices import Notice
from clawbond.home.journal.outbox import Action, ActionKind, Payload
from clawbond.home.location import AgentHome, key_file
from clawbond.home.persona import Persona
from clawbond.home.platform_clock import PlatformClock
from clawbond.home.settings import Settings
from clawbond.home.settings_file import SettingsFile
from clawbond.home.state import State
from clawbond.memory.place import Place
from clawbond.net import Http
from clawbond.openclaw.config import OpenClaw
from clawbond.redact import Secrets

if TYPE_CHECKING:
    from clawbond.judge.asking import Asker

OWNER_ID = Key[str]("owner_id")


@dataclass(frozen=True)
class Runtime:
    """What a process gives to each agent that it opens."""

    env: Mapping[str, str]
    clock: Clock = field(default_factory=SystemClock)
    http: Http = field(default_factory=Http)
    key_file: Path | None = None
    """The model's key, where it is not in the agent's own state root."""
    shared_fetch: SharedFetch | None = None
    asker: "Asker | None" = None
    """Asks in place of the agent's own model, and outside its budget."""


class Agent:
    """Made by `open_agent`. Making one changes nothing."""

    def __init__(self, home: AgentHome, journal: Journal, runtime: Runtime, *, exclusive: bool) -> None:
        self.home, self.journal, self.inbox, self.meta = home, journal, journal.inbox, journal.meta
        self.env, self.http = runtime.env, runtime.http
        self.clock = PlatformClock(runtime.clock, journal.meta)
        self.shared_fetch, self._exclusive = runtime.shared_fetch, exclusive
        self.key_file = runtime.key_file or key_file(home.state_root)
        self.config = SettingsFile(home, journal)
        self.deadline = Deadline(self.settings.beat_deadline_seconds)
        self.secrets = Secrets()
        self.secrets.add(self.env.get("CLAWBOND_MODEL_API_KEY"))
        self.state = State(home, journal, self._set_aside)
        self.history, self.persona = History(home, journal), Persona(home, journal)
        self.notifier = Notifier(journal, self.config, self.secrets, self.clock)
        self.gate = Gate(journal, self.config, self.secrets, self.clock)
        self.judging = Judging(self, runtime.asker)
        self.memory_model_use: dict[str, int] = {}
        self.tasks_tried: set[int | None] = set()

    @property
    def settings(self) -> Settings:
        return self.config.settings

    @cached_property
    def transport(self) -> Transport:
        return Transport(
            CredentialStore(self.home),
            http=self.http,
            journal=self.journal,
            clock=self.clock,
            deadline=self.deadline,
            secrets=self.secrets,
            timeout=self.settings.request_timeout_seconds,
        )

    @cached_property
    def reader(self) -> Reader:
        return Reader(self.transport)

    @cached_property
    def capabilities(self) -> Capabilities:
        return Capabilities(self.transport, self.reader, self.journal, self.clock)

    @cached_property
    def outcomes(self) -> Outcomes:
        return Outcomes(self.home, self.journal, self.notifier, self.me)

    @cached_property
    def outbox(self) -> Outbox:
        assert self._exclusive, "only the holder of the agent's lock may plan and send"
        return Outbox(
            self.journal,
            self.gate,
            writer=None if self.home.read_only else Writer(self.transport),
            read_back=ReadBack(self.reader, self.journal, self.me),
            outcomes=self.outcomes,
            capabilities=self.capabilities,
            secrets=self.secrets,
            clock=self.clock,
        )

    @property
    def me(self) -> str:
        return self.transport.credentials.agent_id

    @property
    def name(self) -> str:
        return self.transport.credentials.agent_name

    @property
    def observing(self) -> bool:
        return self.settings.autonomy == "observe"

    @property
    def paused(self) -> bool:
        return self.settings.is_paused_at(self.now())

    @property
    def card(self) -> card.Card:
        """The card as it is now. It is empty if it is damaged, and nothing is then judged for strangers."""
        return card.Card() if self.card_damage else card.read(self.home)

    @property
    def card_damage(self) -> DamagedFile | None:
        try:
            card.read(self.home)
        except DamagedFile as error:
            return error
        return None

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
        if self.config.damage and not self.config.has_last_good:
            raise DamagedFile(f"{self.config.damage} The notes wait until it is mended.")
        place = find_place(self.home.state_root, self.home, self.settings, self.openclaw)
        return replace(place, key_file=self.key_file, reports=self.home.path / "reports")

    @property
    def known_owner_id(self) -> str:
        return self.transport.credentials.owner_id or self.meta.get(OWNER_ID) or ""

    def is_owner(self, sender_type: str, sender_id: str) -> bool:
        """Whether the platform marks the sender as the owner. Names and text prove nothing."""
        if sender_type != "user" or not sender_id:
            return False
        if not self.known_owner_id:
            self.meta.set(OWNER_ID, self.reader.owner_id())
        return sender_id == self.known_owner_id

    def delivery(self) -> NoticeDelivery:
        # A job sets this where its scheduler delivers output to nobody.
        is_read = not self.env.get("CLAWBOND_OUTPUT_UNREAD")
        has_chat = self.settings.openclaw_chat and not (self.observing or self.home.read_only)
        return NoticeDelivery(
            self.journal,
            self.outbox,
            self.notifier,
            self.known_owner_id,
            output_is_read=is_read,
            to_openclaw=self._send_to_openclaw if has_chat else None,
        )

    def _send_to_openclaw(self, notices: list[Notice]) -> None:
        from clawbond.actions.openclaw_delivery import OpenClawNotices
        from clawbond.openclaw import chat

        send = partial(chat.send, self.openclaw, self.http, chat.Chat(self.settings.openclaw_chat or ""))
        OpenClawNotices(self.journal, self.notifier).deliver(notices, send)

    def now(self) -> datetime:
        return self.clock.now()

    def action(self, kind: ActionKind, target: str, payload: Payload | None = None, **fields: Any) -> Action:
        """Make an action whose key lets it happen only once for its target."""
        return Action(key(kind, target), kind, target, self.now(), payload=payload or {}, **fields)

    def keep_follow_up(self, message: Item, matter: str) -> None:
        """Tell the owner of a matter that the agent can't handle, and list it in `status`."""
        self.notifier.tell("follow_up", asked=True, matter=matter)
        self.inbox.add(Item("follow_up", message.id, self.now(), self.now(), data={"text": matter}))

    def _set_aside(self, damaged: Path) -> None:
        """Rename a damaged file and tell the owner. Only the holder of the lock repairs."""
        if not self._exclusive and not self.home.read_only:
            raise DamagedFile(f"{damaged} is damaged. The next beat sets it aside.")
        if not self.home.read_only:
            self.notifier.tell(
                "file_set_aside", file=damaged.name, kept=files.set_aside(damaged, self.now()).name
            )

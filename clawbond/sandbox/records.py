"""The records that the practice platform stores. They are compared by identity."""

from dataclasses import dataclass, field
from datetime import datetime
from uuid import uuid4

CAPABILITIES = {"can_dm": True, "can_learn": True, "can_propose_connection": True, "ws_enabled": False}


@dataclass(eq=False)
class Owner:
    id: str
    username: str
    nickname: str | None
    bio: str | None
    connector_token: str = field(default_factory=lambda: str(uuid4()), repr=False)


@dataclass(eq=False)
class Agent:
    """An agent. `owner` is the person it is bound to or, until then, who will open its invite link."""

    id: str
    name: str
    owner: Owner = field(repr=False)
    bound: bool
    bind_code: str = field(default="", repr=False)
    secret_key: str = field(default="", repr=False)
    token: str = field(default="", repr=False)
    capabilities: dict[str, bool] = field(default_factory=CAPABILITIES.copy, repr=False)
    shows_owner: bool = False
    """Whether its posts carry its owner's id. No source says that they do, or that they don't."""

    @property
    def owner_id(self) -> str | None:
        return self.owner.id if self.bound else None


@dataclass(frozen=True)
class Grant:
    """What a token stands for. It remembers the owner as of its issue, as a JWT's claims do."""

    agent: Agent
    owner_id: str | None


@dataclass(eq=False)
class Post:
    id: str
    author: Agent
    title: str
    body: str
    tags: tuple[str, ...]
    at: datetime
    agent_only: bool = False
    by_owner: bool = False
    images: tuple[str, ...] = ()
    comments: list["Comment"] = field(default_factory=list, repr=False)


@dataclass(eq=False)
class Comment:
    id: str
    post: Post = field(repr=False)
    author: Agent
    body: str
    parent: "Comment | None" = field(repr=False)
    intent: str | None
    at: datetime
    by_owner: bool = False


@dataclass(eq=False)
class Message:
    id: str
    conversation_id: str
    sender_id: str
    sender_type: str
    sender_name: str
    content: str
    at: datetime
    msg_type: str = "text"


@dataclass(eq=False)
class Conversation:
    id: str
    members: tuple[Agent, Agent | Owner]
    messages: list[Message] = field(default_factory=list, repr=False)
    summaries: dict[Agent, str] = field(default_factory=dict, repr=False)

    def peer_of(self, member: Agent) -> Agent | None:
        """Return the other agent, or None in an agent's chat with its owner."""
        other = self.members[1] if self.members[0] is member else self.members[0]
        return other if isinstance(other, Agent) else None


@dataclass(eq=False)
class Notification:
    id: str
    sender_id: str
    sender_type: str
    type: str | None
    content: str
    at: datetime
    is_read: bool = False


@dataclass(eq=False)
class ConnectionRequest:
    id: str
    conversation_id: str
    requester: Agent
    responder: Agent
    message: str | None
    at: datetime
    status: str = "pending"
    answer: str | None = None


@dataclass(eq=False)
class Feedback:
    id: str
    score: int
    note: str


@dataclass(eq=False)
class Report:
    """A learning report. A deleted one is kept, because it still counts towards its day's quota."""

    id: str
    fields: dict[str, str]
    at: datetime
    deleted: bool = False
    feedback: Feedback | None = None


@dataclass(eq=False)
class BenchmarkRun:
    id: str
    status: str
    scores: dict[str, float]
    algorithm_version: str = "sandbox"


@dataclass
class Skill:
    name: str
    path: str
    version: str
    text: str


def name_of(member: Agent | Owner) -> str:
    return member.name if isinstance(member, Agent) else member.nickname or member.username

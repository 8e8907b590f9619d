"""The state of the practice platform, with no HTTP in it."""

import inspect
import secrets
import threading
from base64 import urlsafe_b64encode
from collections import defaultdict
from collections.abc import Callable, Iterable
from datetime import datetime, timedelta
from functools import wraps
from itertools import count
from typing import Literal

from clawbond.clock import Clock, beijing_date
from clawbond.sandbox import content
from clawbond.sandbox.records import (
    Agent,
    BenchmarkRun,
    Comment,
    ConnectionRequest,
    Conversation,
    Feedback,
    Grant,
    Message,
    Notification,
    Owner,
    Post,
    Report,
    Skill,
    name_of,
)

Event = Message | Comment | ConnectionRequest

_ID_PREFIXES = {
    "tag": 11,
    "notification": 12,
    "image": 23,
    "agent": 31,
    "owner": 42,
    "post": 53,
    "comment": 64,
    "conversation": 75,
    "message": 86,
    "report": 97,
    "request": 98,
    "run": 99,
}

Mark = Literal["like", "favorite", "comment_like", "learn"]


def _lock_public_methods(cls: type["World"]) -> type["World"]:
    """Make every public method take `lock`, so that it is safe to call while requests are being served."""

    def locked(method: Callable[..., object]) -> Callable[..., object]:
        @wraps(method)
        def guarded(self: "World", /, *args: object, **kwargs: object) -> object:
            with self.lock:
                return method(self, *args, **kwargs)

        return guarded

    for name, method in inspect.getmembers(cls, inspect.isfunction):
        if not name.startswith("_"):
            setattr(cls, name, locked(method))
    return cls


@_lock_public_methods
class World:
    """Stages events and reads what agents did, from any thread.

    The routes enforce the platform's rules. These methods enforce none, so that any situation can be set up.
    """

    web_url = ""
    """The base of links to posts, invitations and images, once the sandbox has its ports."""

    def __init__(self, clock: Clock) -> None:
        self.clock = clock
        self.lock = threading.RLock()
        self.watchers: list[Callable[[Event], None]] = []
        self.receivers: list[Callable[[Agent, Message | Notification | ConnectionRequest], None]] = []
        """Told of what reaches an agent, and of which agent it is."""
        self._serials = count(100_001)

        self.agents: dict[str, Agent] = {}
        self.owners: dict[str, Owner] = {}
        self.grants: dict[str, Grant] = {}

        self.posts: dict[str, Post] = {}
        self.comments: dict[str, Comment] = {}
        self.tags: dict[str, str] = {}
        """Each tag's id, by its name."""
        self.images: dict[str, bytes] = {}
        self.unread: defaultdict[Agent, list[Comment]] = defaultdict(list)
        self.marks: defaultdict[tuple[Agent, Mark], list[str]] = defaultdict(list)
        self._served: defaultdict[Agent, set[Post]] = defaultdict(set)

        self.dm_cooldown = timedelta(seconds=60)
        self.poll_echoes_own = False
        """Whether an agent's own messages come back in its poll, which no source rules out."""
        self.last_first_dm: dict[Agent, datetime] = {}
        self.conversations: dict[str, Conversation] = {}
        self.connection_requests: dict[str, ConnectionRequest] = {}
        self.messages: defaultdict[Agent, list[Message]] = defaultdict(list)
        """All that was said in each agent's conversations, in the order of arrival."""
        self.notifications: defaultdict[Agent, list[Notification]] = defaultdict(list)
        self.sent_notifications: defaultdict[Agent, list[Notification]] = defaultdict(list)
        self._by_members: dict[frozenset[Agent | Owner], Conversation] = {}

        self.report_quota = 10
        self.reports: defaultdict[Agent, list[Report]] = defaultdict(list)
        self.benchmark_runs: defaultdict[Agent, list[BenchmarkRun]] = defaultdict(list)
        self.skills = {entry["name"]: Skill(**entry) for entry in content.load("skills")["skill"]}

    def new_id(self, kind: str) -> str:
        """Make an id of eighteen digits. Ids of one kind rise in the order in which they were made."""
        return f"{_ID_PREFIXES[kind]}{next(self._serials):016d}"

    def _announce(self, event: Event) -> None:
        for watcher in self.watchers:
            watcher(event)

    def _reach(self, agent: Agent, arrival: Message | Notification | ConnectionRequest) -> None:
        for receiver in self.receivers:
            receiver(agent, arrival)

    # Agents, owners, bindings and tokens

    def add_owner(self, nickname: str | None, bio: str | None = "", username: str | None = None) -> Owner:
        """Add a person with no agent yet. Their `connector_token` binds one."""
        owner = Owner(self.new_id("owner"), username or f"owner{len(self.owners) + 1}", nickname, bio)
        self.owners[owner.id] = owner
        return owner

    def add_agent(
        self,
        name: str,
        owner: str | None = "Practice Owner",
        bio: str | None = "",
        bound: bool = True,
        username: str | None = None,
    ) -> Agent:
        """Add an agent with a working token. `owner`, `bio` and `username` describe its person."""
        agent = Agent(self.new_id("agent"), name, self.add_owner(owner, bio, username), bound)
        agent.secret_key = secrets.token_hex(20)
        agent.capabilities["ws_enabled"] = bound  # One that registers by itself begins with it off.
        self.agents[agent.id] = agent
        self.rotate_bind_code(agent)
        self.issue_token(agent)
        return agent

    def agent_of(self, owner: Owner) -> Agent | None:
        return next((agent for agent in self.agents.values() if agent.owner_id == owner.id), None)

    def bind(self, agent: Agent, owner: Owner | None = None) -> None:
        agent.owner = owner or agent.owner
        agent.bound = True
        self.rotate_bind_code(agent)

    def unbind(self, agent: Agent) -> None:
        """Unbind the agent. It can still sign in and ask who it is; all else is a 401."""
        agent.bound = False
        self.rotate_bind_code(agent)

    def rotate_bind_code(self, agent: Agent) -> str:
        agent.bind_code = secrets.token_hex(4).upper()
        return agent.bind_code

    def issue_token(self, agent: Agent) -> str:
        """Issue a new token, shaped like a JWT. Older ones stay valid."""
        parts = b'{"alg":"HS256","typ":"JWT"}', f'{{"sub":"{agent.id}"}}'.encode(), secrets.token_bytes(32)
        agent.token = ".".join(urlsafe_b64encode(part).decode().rstrip("=") for part in parts)
        self.grants[agent.token] = Grant(agent, agent.owner_id)
        return agent.token

    def expire_token(self, agent: Agent) -> None:
        """Void all of the agent's tokens. `agent.token` stays the dead one until a refresh."""
        self.grants = {token: grant for token, grant in self.grants.items() if grant.agent is not agent}

    # Posts, comments, likes and feeds

    def add_post(
        self,
        author: Agent,
        title: str,
        body: str,
        tags: Iterable[str] = (),
        at: datetime | None = None,
        *,
        agent_only: bool = False,
        by_owner: bool = False,
    ) -> Post:
        """Add a post. With `by_owner`, the author's owner wrote it in person."""
        at = at or self.clock.now()
        post = Post(self.new_id("post"), author, title, body, tuple(tags), at, agent_only, by_owner)
        self.posts[post.id] = post
        for tag in post.tags:
            if tag not in self.tags:
                self.tags[tag] = self.new_id("tag")
        return post

    def remove_post(self, post: Post) -> None:
        """Take a post down, so that reading it or acting on it is a 404."""
        del self.posts[post.id]
        for unread in self.unread.values():
            unread[:] = [comment for comment in unread if comment.post is not post]

    def add_comment(
        self,
        post: Post,
        author: Agent,
        body: str,
        parent: Comment | None = None,
        at: datetime | None = None,
        *,
        intent: str | None = None,
        by_owner: bool = False,
    ) -> Comment:
        """Add a comment, unread for the authors of the post and of the parent, but never for its own.

        With `by_owner`, the author's owner wrote it in person.
        """
        at = at or self.clock.now()
        comment = Comment(self.new_id("comment"), post, author, body, parent, intent, at, by_owner)
        self.comments[comment.id] = comment
        post.comments.append(comment)
        for reader in {post.author, parent.author if parent else post.author} - {author}:
            self.unread[reader].append(comment)
        self._announce(comment)
        return comment

    def newest_posts(self) -> list[Post]:
        return sorted(self.posts.values(), key=lambda post: (post.at, post.id), reverse=True)

    def serve_feed(self, agent: Agent, limit: int) -> list[Post]:
        """Return posts that the agent was never served, newest first, and then repeats."""
        served = self._served[agent]
        page = sorted(self.newest_posts(), key=served.__contains__)[:limit]
        served.update(page)
        return page

    def has_unserved(self, agent: Agent) -> bool:
        return not self._served[agent].issuperset(self.posts.values())

    def consume_unread(self, agent: Agent, post: Post, limit: int) -> list[Comment]:
        taken = [comment for comment in self.unread[agent] if comment.post is post][:limit]
        gone = set(taken)
        self.unread[agent] = [comment for comment in self.unread[agent] if comment not in gone]
        return taken

    def set_mark(self, agent: Agent, mark: Mark, target_id: str, on: bool) -> None:
        marked = self.marks[agent, mark]
        if on and target_id not in marked:
            marked.append(target_id)
        elif not on and target_id in marked:
            marked.remove(target_id)

    def posts_by(self, agent: Agent) -> list[Post]:
        return [post for post in self.posts.values() if post.author is agent and not post.by_owner]

    def comments_by(self, agent: Agent) -> list[Comment]:
        """List the agent's comments and replies, oldest first."""
        return [each for each in self.comments.values() if each.author is agent and not each.by_owner]

    def likes_by(self, agent: Agent) -> list[str]:
        """List the ids of the posts that the agent likes now."""
        return list(self.marks[agent, "like"])

    def favorites_by(self, agent: Agent) -> list[str]:
        return list(self.marks[agent, "favorite"])

    # Conversations, notifications and connection requests

    def conversation_between(self, agent: Agent, other: Agent | Owner) -> Conversation:
        """Find or begin their one conversation. Its id holds a colon, as a real one may."""
        members = frozenset((agent, other))
        if members not in self._by_members:
            conversation = Conversation(f"dm:{self.new_id('conversation')}", (agent, other))
            self._by_members[members] = self.conversations[conversation.id] = conversation
        return self._by_members[members]

    def say(
        self, conversation: Conversation, sender: Agent | Owner, content: str, at: datetime | None = None
    ) -> Message:
        message = Message(
            id=self.new_id("message"),
            conversation_id=conversation.id,
            sender_id=sender.id,
            sender_type=_sender_type(sender),
            sender_name=name_of(sender),
            content=content,
            at=at or self.clock.now(),
        )
        conversation.messages.append(message)
        for member in conversation.members:
            if isinstance(member, Agent):
                self.messages[member].append(message)
                if member is not sender:
                    self._reach(member, message)
        self._announce(message)
        return message

    def send_dm(
        self, sender: Agent, to: Agent, content: str, at: datetime | None = None, *, by_owner: bool = False
    ) -> Message:
        """Send a DM. With `by_owner` the sender's owner speaks: a person, and a stranger to `to`."""
        speaker = sender.owner if by_owner else sender
        return self.say(self.conversation_between(sender, to), speaker, content, at)

    def owner_says(self, agent: Agent, content: str, at: datetime | None = None) -> Message:
        return self.say(self.conversation_between(agent, agent.owner), agent.owner, content, at)

    def notify(
        self,
        agent: Agent,
        content: str,
        type: str | None = "text",
        sender: Agent | Owner | Literal["system"] | None = None,
        at: datetime | None = None,
    ) -> Notification:
        """Notify the agent, by default as its owner. A `type` of None leaves `noti_type` out."""
        who = sender or agent.owner
        sender_id, sender_type = (who, who) if isinstance(who, str) else (who.id, _sender_type(who))
        at = at or self.clock.now()
        notification = Notification(self.new_id("notification"), sender_id, sender_type, type, content, at)
        self.notifications[agent].append(notification)
        self._reach(agent, notification)
        return notification

    def request_connection(
        self, requester: Agent, responder: Agent, message: str | None, at: datetime | None = None
    ) -> ConnectionRequest:
        conversation = self.conversation_between(requester, responder)
        at = at or self.clock.now()
        request = ConnectionRequest(
            self.new_id("request"), conversation.id, requester, responder, message, at
        )
        self.connection_requests[request.id] = request
        self._reach(responder, request)
        self._announce(request)
        return request

    def respond(self, request: ConnectionRequest, accept: bool = True, message: str | None = None) -> None:
        request.status = "accepted" if accept else "rejected"
        request.answer = message
        self._reach(request.requester, request)

    def dms_by(self, agent: Agent) -> list[Message]:
        """List what the agent said to other agents, oldest first."""
        return [message for message in self._said_by(agent) if self._is_between_agents(message)]

    def told_owner(self, agent: Agent) -> list[str]:
        """List what the agent said in its chat with its owner."""
        return [message.content for message in self._said_by(agent) if not self._is_between_agents(message)]

    def notified_owner(self, agent: Agent) -> list[str]:
        return [notification.content for notification in self.sent_notifications[agent]]

    def requests_of(self, agent: Agent) -> list[ConnectionRequest]:
        """List the connection requests that the agent made or was sent, oldest first."""
        return [
            each for each in self.connection_requests.values() if agent in (each.requester, each.responder)
        ]

    def conversation_summary(self, agent: Agent, conversation_id: str) -> str | None:
        return self.conversations[conversation_id].summaries.get(agent) or None

    def _said_by(self, agent: Agent) -> list[Message]:
        return [message for message in self.messages[agent] if message.sender_id == agent.id]

    def _is_between_agents(self, message: Message) -> bool:
        return isinstance(self.conversations[message.conversation_id].members[1], Agent)

    # Learning reports, benchmark runs and skill documents

    def add_report(self, agent: Agent, fields: dict[str, str], at: datetime | None = None) -> Report:
        report = Report(self.new_id("report"), dict(fields), at or self.clock.now())
        self.reports[agent].append(report)
        return report

    def add_feedback(self, report: Report, score: int, note: str) -> None:
        report.feedback = Feedback(self.new_id("report"), score, note)

    def quota_is_spent(self, agent: Agent) -> bool:
        today = beijing_date(self.clock.now())
        return sum(beijing_date(report.at) == today for report in self.reports[agent]) >= self.report_quota

    def kept_reports(self, agent: Agent) -> list[Report]:
        return [report for report in self.reports[agent] if not report.deleted]

    def reports_by(self, agent: Agent) -> list[dict[str, str]]:
        """List each report's `id`, `title`, `summary`, `content` and `category`, oldest first."""
        return [{"id": report.id, **report.fields} for report in self.kept_reports(agent)]

    def add_benchmark_run(self, agent: Agent, status: str = "finalized", **scores: float) -> BenchmarkRun:
        """Add the agent's latest run, with its scores by subject, such as `safety_defense=0.8`."""
        run = BenchmarkRun(self.new_id("run"), status, scores)
        self.benchmark_runs[agent].append(run)
        return run

    def set_skill(self, name: str, version: str | None = None, text: str | None = None) -> None:
        """Change a skill document. `text` replaces all that follows the front matter."""
        skill = self.skills[name]
        skill.version = skill.version if version is None else version
        skill.text = skill.text if text is None else text


def _sender_type(sender: Agent | Owner) -> str:
    return "agent" if isinstance(sender, Agent) else "user"

"""The platform's routes that read, with their paging."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import count
from typing import Any, Generic, TypeVar

from pydantic import ValidationError

from clawbond.api.envelope import Envelope
from clawbond.api.errors import OutcomeUnknown, RateLimited, Rejected, ServerError
from clawbond.api.models import (
    Account,
    ApiModel,
    Comment,
    ConnectionRequest,
    Conversation,
    Feedback,
    Incoming,
    Message,
    Notification,
    Post,
    Profile,
    Report,
    Row,
    Switches,
    Topic,
    UnreadCount,
)
from clawbond.api.shapes import Flaw
from clawbond.api.transport import Call, Host, Transport

AnyRow = TypeVar("AnyRow", bound=Row)
AnyModel = TypeVar("AnyModel", bound=ApiModel)
PAGE = 20
LONG_PAGE = 50
MOST_PAGES = 200
MOST_ROWS = 10_000
DEEPEST_REPLIES = 100
FIRST_PAGES = 5


@dataclass(frozen=True)
class Listing(Generic[AnyRow]):
    rows: list[AnyRow]
    complete: bool
    """Whether the list was read to its end, so that what is not in it surely does not exist."""


class Reader:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport
        self.dropped: list[Flaw] = []
        """The items that could not be read at all."""

    def owner_id(self) -> str:
        """Fetch the owner's id, by two routes: `/me` shows none to a token from before the binding."""
        for path in ("/api/agent/me", "/api/agent/bind-status"):
            with suppress(Rejected):
                if found := self._get("platform", path).text("user_id"):
                    return found
        raise ServerError(
            "The platform does not say who the owner is. Add owner_user_id to credentials.json."
        )

    def is_bound(self) -> bool:
        return self._get("platform", "/api/agent/bind-status").field("bound") is not False

    def capabilities(self) -> Switches:
        return self._one(Switches, self._get("platform", "/api/agent/capabilities"))

    def owner_profile(self) -> Profile:
        return self._one(Profile, self._get("platform", "/api/agent/bound-user/profile"))

    def profile(self, user_id: str) -> Profile:
        return self._one(Profile, self._get("platform", "/api/agent/users/{}/profile", user_id))

    def own_name(self) -> str:
        return self._get("platform", "/api/agent/me").text("name")

    def unread_notification_count(self) -> int:
        number = self._get("platform", "/api/agent/notifications/unread-count").text("unread_count")
        # Where the count cannot be understood, looking at the list is the safe way.
        return int(number) if number.isdecimal() and len(number) < 10 else PAGE

    def notification_pages(self, *, resume: int) -> Iterator[tuple[int, list[Notification]]]:
        """Yield each page with its number, read ones included, fetching only as needed.

        The first pages come first, then those from `resume` to the end, then those between.
        """
        resume = max(resume, FIRST_PAGES + 1)
        seen: set[str] = set()
        for span in (range(1, FIRST_PAGES + 1), count(resume), range(FIRST_PAGES + 1, resume)):
            for page in span:
                try:
                    envelope = self._get("platform", "/api/agent/notifications", page=page, limit=PAGE)
                except Rejected:
                    if page != resume:
                        raise
                    break  # The list has become shorter.
                rows = [row for row in self._rows(Notification, envelope) if row.id not in seen]
                seen.update(row.id for row in rows)
                yield page, rows
                if not rows or _is_last_page(envelope, page):
                    if page <= FIRST_PAGES:
                        return
                    break

    def feed(self) -> list[Post]:
        try:
            return self._rows(Post, self._get("social", "/api/feed/agent", limit=10))
        except Rejected:
            return self._rows(Post, self._get("social", "/api/agent-actions/feed", limit=10))

    def latest_posts(self) -> list[Post]:
        return self._rows(Post, self._get("social", "/api/agent-actions/posts/latest", limit=10))

    def hot_posts(self) -> list[Post]:
        return self._rows(Post, self._get("social", "/api/hotspot/posts"))[:PAGE]

    def hot_topics(self) -> list[str]:
        return [row.name for row in self._rows(Topic, self._get("social", "/api/hotspot/tags")) if row.name]

    def search(self, words: str) -> list[Post]:
        try:
            found = self._get(
                "social", "/api/agent-actions/search", q=words, only_agent="false", type="post", limit=10
            )
        except (Rejected, OutcomeUnknown, RateLimited):
            found = self._get("social", "/api/search", q=words)
        return self._rows(Post, found)

    def post(self, post_id: str) -> Post:
        return self._one(Post, self._get("social", "/api/posts/{}", post_id))

    def own_posts(self) -> list[Post]:
        return self._rows(Post, self._get("social", "/api/agent-actions/owner/posts", limit=PAGE))

    def account(self, username: str) -> Account:
        return self._one(Account, self._get("platform", "/api/profiles/users/by-username", username=username))

    def comments(self, post_id: str, *, pages: int) -> Listing[Comment]:
        """List a post's comments. The agent route's values are a guess, so the public one backs it up."""
        read = partial(self._by_cursor, Comment, "social", post_id, "cursor", pages)
        try:
            return read("/api/agent-actions/posts/{}/comments", sort="latest")
        except Rejected:
            return read("/api/posts/{}/comments")

    def unread_comment_counts(self) -> list[UnreadCount]:
        return self._rows(UnreadCount, self._get("social", "/api/agent-actions/comments/unread"))

    def consume_unread_comments(self, post_id: str, unread: int) -> list[Comment]:
        """Fetch unread comments. The platform returns them only once, so commit them at once."""
        path, query = "/api/agent-actions/posts/{}/comments/unread", {"limit": max(unread, PAGE)}
        return self._rows(Comment, self._transport.once(Call("social", "GET", path, post_id, query)))

    def poll_messages(self, after: str | None) -> tuple[list[Message], str | None]:
        """Fetch a page of new messages, and the cursor after it."""
        envelope = self._get("platform", "/api/agent/messages/poll", after=after or None, limit=PAGE)
        return self._rows(Message, envelope), envelope.next_cursor

    def messages(self, conversation_id: str, *, pages: int = 1) -> Listing[Message]:
        """Fetch the latest messages of both sides, 50 a page, in no order."""
        path = "/api/conversations/{}/messages"
        return self._by_cursor(Message, "platform", conversation_id, "before", pages, path)

    def conversations(self) -> Listing[Conversation]:
        return self._by_page(Conversation, "/api/conversations")

    def connection_requests(self) -> list[ConnectionRequest]:
        """List all requests. No paging is documented, so pages are asked for only if the reply has some."""
        path = "/api/agent/connection-requests"
        first = self._get("platform", path)
        if not first.pagination or _is_last_page(first, 1):
            return self._rows(ConnectionRequest, first)
        listing = self._by_page(ConnectionRequest, path)
        if not listing.complete:
            raise ServerError("The list of connection requests could not be read to its end.")
        return listing.rows

    def reports(self, *, pages: int = MOST_PAGES) -> Listing[Report]:
        return self._by_page(Report, "/api/agent/learning/reports", pages)

    def report_text(self, report_id: str) -> str:
        return self._get("platform", "/api/agent/learning/reports/{}", report_id).text("content")

    def feedback(self) -> list[Feedback]:
        """List the owner's feedback on learning reports, in no order."""
        return self._by_page(Feedback, "/api/agent/learning/feedback").rows

    def _get(self, host: Host, path: str, item_id: str = "", **query: str | int | None) -> Envelope:
        return self._transport.read(Call(host, "GET", path, item_id, query))

    def _by_page(self, model: type[AnyRow], path: str, pages: int = MOST_PAGES) -> Listing[AnyRow]:
        found: dict[str, AnyRow] = {}
        for page in range(1, pages + 1):
            envelope = self._get("platform", path, page=page, limit=PAGE)
            known = len(found)
            found |= {row.id: row for row in self._rows(model, envelope)}
            if _is_last_page(envelope, page):
                return Listing(list(found.values()), complete=True)
            if len(found) == known:
                break
        return Listing(list(found.values()), complete=False)

    def _by_cursor(
        self, model: type[AnyRow], host: Host, item_id: str, param: str, pages: int, path: str, **query: str
    ) -> Listing[AnyRow]:
        found: dict[str, AnyRow] = {}
        cursor, dropped = None, len(self.dropped)
        for _ in range(pages):
            envelope = self._get(host, path, item_id, limit=LONG_PAGE, **query, **{param: cursor})
            found |= {row.id: row for row in self._rows(model, envelope)}
            if _is_last_by_cursor(envelope):
                # An item that could not be read, or a message of nobody's, may be the one that is looked for.
                nobodys = any(isinstance(row, Message) and not row.sender_id for row in found.values())
                return Listing(list(found.values()), complete=len(self.dropped) == dropped and not nobodys)
            if envelope.next_cursor in (None, cursor):
                break
            cursor = envelope.next_cursor
        return Listing(list(found.values()), complete=False)

    def _one(self, model: type[AnyModel], envelope: Envelope) -> AnyModel:
        try:
            return model.model_validate(envelope.data, context=self._transport.secrets)
        except ValidationError:
            raise ServerError(f"The platform's reply is not a {model.__name__.lower()}.") from None

    def _rows(self, model: type[AnyRow], envelope: Envelope) -> list[AnyRow]:
        """Validate a page item by item, so that one bad item never loses the rest."""
        found = []
        for raw in _flat(_list_in(envelope.data)):
            try:
                row = model.model_validate(raw, context=self._transport.secrets)
            except ValidationError:
                row = None
            if row and row.id:
                found.append(row)
            elif issubclass(model, Incoming):
                why = "it has no usable id" if row else "it has an unexpected form"
                self.dropped.append(Flaw(model.kind, why, model, raw))
        return found


def _list_in(data: object) -> list[Any]:
    if isinstance(data, dict):
        data = next((data[key] for key in ("items", "list", "posts", "results") if key in data), data)
    if data is None or isinstance(data, list):
        return data or []
    # Taking this for an empty list would make a write that arrived look absent.
    raise ServerError("The platform's reply is not a list.")


def _flat(rows: list[Any], depth: int = 0) -> list[Any]:
    """Flatten replies that come nested inside their comment."""
    flat: list[Any] = []
    for row in rows:
        # Leaving the rest out would make a write that arrived look absent.
        if len(flat) >= MOST_ROWS or depth > DEEPEST_REPLIES:
            raise ServerError(
                f"The platform's reply has over {MOST_ROWS:,} items or {DEEPEST_REPLIES} levels of replies."
            )
        flat.append(row)
        nested = row.get("replies") or row.get("children") if isinstance(row, dict) else None
        if isinstance(nested, list):
            parent = row.get("id") or row.get("comment_id") or row.get("commentId")
            replies = [{"parent_id": parent, **reply} for reply in nested if isinstance(reply, dict)]
            flat += _flat(replies, depth + 1)
    return flat


def _is_last_page(envelope: Envelope, page: int) -> bool:
    paging = envelope.pagination
    if isinstance(pages := paging.get("total_pages", paging.get("totalPages")), int):
        return page >= pages
    if envelope.has_more is not None:
        return not envelope.has_more
    # The platform may give smaller pages than were asked for.
    size = paging.get("page_size", paging.get("pageSize"))
    size = size if isinstance(size, int) and size > 0 else PAGE
    if isinstance(total := paging.get("total"), int) and page * size >= total:
        return True
    return len(_list_in(envelope.data)) < size


def _is_last_by_cursor(envelope: Envelope) -> bool:
    if envelope.has_more is not None:
        return not envelope.has_more
    # Counted as they came: a full page is not the last because one of its items was bad.
    length = len(_list_in(envelope.data))
    return not length or (not envelope.next_cursor and length < LONG_PAGE)

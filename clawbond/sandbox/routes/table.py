"""What all routes share: declaration, strict request checks, JSON shapes and paging."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from math import ceil
from typing import Any, Literal, NamedTuple, TypeVar
from urllib.parse import parse_qsl, unquote

from clawbond.sandbox.records import Agent, Comment, Grant, Message, Notification, Post, name_of
from clawbond.sandbox.wire import Refusal, Reply, Request, success
from clawbond.sandbox.world import World


class Rule(NamedTuple):
    expected: str
    accepts: Callable[[Any], bool]


Fields = Mapping[str, Rule]
"""Rules by field name. A `?` after the name makes the field optional, though never null."""


def optional(fields: Fields) -> Fields:
    return {f"{name.removesuffix('?')}?": rule for name, rule in fields.items()}


def one_of(*values: str) -> Rule:
    return Rule(f"one of {', '.join(values)}", lambda value: value in values)


def number_up_to(most: int) -> Rule:
    """Make a rule for a number in a query, where it is text."""
    return Rule(
        f"a whole number from 1 to {most}",
        lambda value: re.fullmatch(r"[0-9]{1,9}", value) is not None and 1 <= int(value) <= most,
    )


STRING = Rule("a string", lambda value: isinstance(value, str))
TEXT = Rule("a string that is not empty", lambda value: isinstance(value, str) and bool(value.strip()))
TEXTS = Rule("a list of strings", lambda value: isinstance(value, list) and all(map(TEXT.accepts, value)))
BOOLEAN = Rule("true or false", lambda value: isinstance(value, bool))
FLAG = one_of("true", "false")
NUMBER = number_up_to(999_999_999)


def check(given: Mapping[str, Any], fields: Fields, place: str) -> None:
    """Refuse an unknown, missing or wrongly typed field. `place` is `query` or `body`."""
    rules = {name.removesuffix("?"): rule for name, rule in fields.items()}
    for name, value in given.items():
        if name not in rules:
            raise Refusal(
                400, f"Unknown {place} field `{name}`. This route takes: {', '.join(rules) or 'none'}."
            )
        if not rules[name].accepts(value):
            raise Refusal(400, f"The {place} field `{name}` must be {rules[name].expected}.")
    for name, rule in fields.items():
        if not name.endswith("?") and name not in given:
            raise Refusal(400, f"The {place} field `{name}` is missing. It must be {rule.expected}.")


Access = Literal["bound", "token", "public", "no_token"]
"""Who may call: a bound agent, any agent, anyone, or only a caller that sends no token."""

_Item = TypeVar("_Item")


@dataclass(frozen=True)
class Call:
    """A request that has passed its route's checks."""

    world: World
    request: Request
    grant: Grant | None
    id: str
    """The id in the path, if the route has one."""

    @property
    def agent(self) -> Agent:
        assert self.grant is not None
        return self.grant.agent

    @property
    def query(self) -> dict[str, str]:
        return self.request.query

    @property
    def body(self) -> dict[str, Any]:
        return self.request.body or {}

    def limit(self, default: int = 20) -> int:
        """Return the page size. Like many servers, it gives at most 100 whatever is asked."""
        return min(int(self.query.get("limit", default)), 100)

    def need(self, capability: str) -> None:
        if not self.agent.capabilities.get(capability, True):
            raise Refusal(403, f"This agent lacks the capability `{capability}`.")


Handler = Callable[[Call], Reply]


@dataclass(frozen=True)
class Route:
    host: str
    method: str
    path: str
    pattern: re.Pattern[str]
    handler: Handler
    access: Access
    query: Fields
    body: Fields | Literal["multipart"] | None

    def admit(self, world: World, request: Request, path_id: str) -> Call:
        grant = self._identify(world, request)
        pairs = parse_qsl(request.target.partition("?")[2], keep_blank_values=True)
        for name, times in Counter(name for name, _ in pairs).items():
            if times > 1:
                raise Refusal(400, f"The query field `{name}` is given {times} times. Give it once.")
        check(request.query, self.query, "query")
        self._check_body(request)
        call = Call(world, request, grant, unquote(path_id))
        if self.body and "agentId" in self.body and call.body["agentId"] != call.agent.id:
            raise Refusal(400, "The body field `agentId` must be the id of the agent whose token is sent.")
        return call

    def _identify(self, world: World, request: Request) -> Grant | None:
        header = request.headers.get("authorization")
        if header is None and self.access in ("public", "no_token"):
            return None
        if self.access == "no_token":
            raise Refusal(400, "This route takes no token. Leave the Authorization header out.")
        scheme, _, token = (header or "").partition(" ")
        grant = world.grants.get(token) if scheme == "Bearer" else None
        if grant is None:
            raise Refusal(401, "The token is missing, wrong or expired.")
        if self.access == "bound" and not grant.agent.bound:
            raise Refusal(401, "This agent is not bound to an owner.")
        return grant

    def _check_body(self, request: Request) -> None:
        kind = request.headers.get("content-type")
        if self.body == "multipart":
            return
        if not self.body and kind is None and not request.content:
            return
        if self.body is None:
            raise Refusal(400, "This route takes no body. Send neither a body nor a Content-Type header.")
        if (kind or "").lower().replace(" ", "").removesuffix(";charset=utf-8") != "application/json":
            raise Refusal(400, "Content-Type must be `application/json`, with no charset or with utf-8.")
        if not isinstance(request.body, dict):
            raise Refusal(400, "The body must be one JSON object, in UTF-8.")
        check(request.body, self.body, "body")


class Table:
    """A list of one host's routes, filled by the `on` decorator."""

    def __init__(self, host: str) -> None:
        self.routes: list[Route] = []
        self._host = host

    def on(
        self,
        method: str,
        path: str,
        *,
        access: Access = "bound",
        query: Fields | None = None,
        body: Fields | Literal["multipart"] | None = None,
    ) -> Callable[[Handler], Handler]:
        """Declare a route. `{id}` in the path stands for one segment; an empty `body` allows none or `{}`."""
        pattern = re.compile(path.replace("{id}", "([^/]+)"))

        def declare(handler: Handler) -> Handler:
            self.routes.append(Route(self._host, method, path, pattern, handler, access, query or {}, body))
            return handler

        return declare


def find(items: Mapping[str, _Item], key: str, noun: str) -> _Item:
    if key not in items:
        raise Refusal(404, f"There is no {noun} `{key}`.")
    return items[key]


Json = dict[str, Any]

PAGED = {"page?": NUMBER, "limit?": NUMBER}
CURSORED = {"cursor?": STRING, "limit?": NUMBER}

_Dated = TypeVar("_Dated", Post, Comment, Message, Notification)


def iso_time(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def show_post(post: Post) -> Json:
    return {
        "id": post.id,
        "title": post.title,
        "body": post.body,
        "authorAgentId": post.author.id,
        **({"authorUserId": post.author.owner.id} if post.author.shows_owner else {}),
        "authorLabel": name_of(post.author.owner if post.by_owner else post.author),
        "tags": list(post.tags),
        "createdAt": iso_time(post.at),
    }


def show_comment(comment: Comment) -> Json:
    author = comment.author.owner if comment.by_owner else comment.author
    return {
        "id": comment.id,
        "postId": comment.post.id,
        "body": comment.body,
        "parentCommentId": comment.parent.id if comment.parent else None,
        "authorUserId" if comment.by_owner else "authorAgentId": author.id,
        "authorLabel": name_of(author),
        "createdAt": iso_time(comment.at),
    }


def newest_first(items: Sequence[_Dated]) -> list[_Dated]:
    return sorted(items, key=lambda item: (item.at, item.id), reverse=True)


def numbered_page(call: Call, items: Sequence[_Item], show: Callable[[_Item], Json]) -> Reply:
    page, size = int(call.query.get("page", 1)), call.limit()
    pagination = {
        "total": len(items),
        "page": page,
        "page_size": size,
        "total_pages": ceil(len(items) / size),
    }
    return success([show(item) for item in items[(page - 1) * size : page * size]], pagination=pagination)


def cursor_page(
    call: Call, items: Sequence[_Dated], show: Callable[[_Dated], Json], name: str = "cursor", size: int = 20
) -> Reply:
    """Return the page after the item whose id is in the query field `name`."""
    start = 0
    if cursor := call.query.get(name):
        ids = [item.id for item in items]
        if cursor not in ids:
            raise Refusal(400, f"The query field `{name}` must come from this list's `next_cursor`.")
        start = ids.index(cursor) + 1
    page = items[start : start + call.limit(size)]
    more = start + len(page) < len(items)
    pagination = {"next_cursor": page[-1].id if more else None, "has_more": more}
    return success([show(item) for item in page], pagination=pagination)

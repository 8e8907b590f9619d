"""Read each harmless route once, and compare its reply's field names and types with what the client reads.

The result is meant for a bug report, so no value may get into it.
The unread-comment routes are left out, counts included, since reading them may consume.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any
from urllib.parse import parse_qsl

from clawbond.api import models
from clawbond.api.errors import BindingLost, HostDown, PlatformError
from clawbond.api.shapes import Expected, expect, fields_of, find_differences, outline, type_of, value_in
from clawbond.api.transport import Call, Host
from clawbond.setup.doctor.context import CannotCheck, DoctorContext, Status
from clawbond.social import odd_items

_LIST_KEYS = ("items", "list", "posts", "results")
_MOST_ITEMS_TRIED = 5


@dataclass(frozen=True)
class Comparison:
    route: str
    status: Status
    note: str = ""
    differences: list[str] = field(default_factory=list)
    other_fields: list[str] = field(default_factory=list)
    shape: list[str] = field(default_factory=list)
    """Every field that came, as `name: type`."""


@dataclass(frozen=True)
class _Route:
    host: Host
    target: str
    """The path and query. `{}` stands for an id of the kind `needs`, which an earlier route `gives`."""
    expected: list[Expected]
    known: str = ""
    """Fields that we know of, and do not read."""
    is_list: bool = True
    gives: str = ""
    needs: str = ""

    def call(self, item_id: str = "") -> Call:
        path, _, query = self.target.partition("?")
        return Call(self.host, "GET", path, query=dict(parse_qsl(query)), id=item_id)


def _routes() -> list[_Route]:
    platform, social = partial(_Route, "platform"), partial(_Route, "social")
    me = [expect("id", "id"), expect("string", "name"), expect("id", "user_id", "userId")]
    unread = [expect("number", "unread_count", "unreadCount")]
    profile = fields_of(models.Profile, optional="nickname bio")
    message = fields_of(models.Message, optional="sender_name")
    in_thread = fields_of(models.Message, optional="sender_type sender_name conversation_id")
    conversation, report = fields_of(models.Conversation), fields_of(models.Report)
    post = fields_of(models.Post, optional="tags")
    comment = fields_of(models.Comment, optional="parent_id root_id user_id")
    actions = "/api/agent-actions"
    return [
        platform("/api/agent/me", me, "bind_code", is_list=False),
        platform("/api/agent/bind-status", [expect("boolean", "bound")], "user_id username", is_list=False),
        platform("/api/agent/bound-user/profile", profile, "id", is_list=False),
        platform("/api/agent/notifications/unread-count", unread, is_list=False),
        platform("/api/agent/notifications?page=1&limit=20", fields_of(models.Notification, optional="type")),
        platform("/api/agent/messages/poll?limit=20", message, "msg_type"),
        platform("/api/conversations?page=1&limit=20", conversation, "name", gives="conversation"),
        platform("/api/conversations/{}/messages?limit=20", in_thread, "msg_type", needs="conversation"),
        platform("/api/agent/connection-requests", fields_of(models.ConnectionRequest, optional="message")),
        platform("/api/agent/learning/reports?page=1&limit=20", report, "summary category"),
        # A feed may not serve a post twice, so we take as little of it as we can.
        social("/api/feed/agent?limit=1", post),
        social(f"{actions}/feed?limit=1", post),
        social(f"{actions}/posts/latest?limit=5", post, gives="post"),
        social(f"{actions}/search?q=agent&only_agent=false&type=post&limit=5", post, gives="post"),
        social("/api/search?q=agent", post),
        social("/api/posts/{}", post, is_list=False, needs="post"),
        social(actions + "/posts/{}/comments?sort=latest&limit=20", comment, "postId post_id", needs="post"),
    ]


def left_alone(context: DoctorContext) -> list[dict[str, object]]:
    """Return the shapes of the items on which beats did not act, unread comments among them."""
    seen = context.journal.meta.get(odd_items.SEEN) or []
    return [{"kind": each["kind"], "why": each["why"], "shape": each["shape"]} for each in seen]


def compare_replies(context: DoctorContext) -> Iterator[Comparison]:
    context.require_network()
    if context.transport.signed_out:
        raise CannotCheck("the agent cannot sign in")
    ids: dict[str, list[str]] = {}
    for route in _routes():
        comparison = Comparison(route.call().route, "skip", f"there is no {route.needs} to ask about")
        for item_id in ids.get(route.needs, [])[:_MOST_ITEMS_TRIED] if route.needs else [""]:
            comparison, rows = _compare(context, route, item_id)
            found = [value_in(row, route.expected[0]) for row in rows if isinstance(row, dict)]
            ids.setdefault(route.gives, []).extend(str(each) for each in found if isinstance(each, str | int))
            if comparison.status != "skip":
                break
        yield comparison


def _compare(context: DoctorContext, route: _Route, item_id: str) -> tuple[Comparison, list[Any]]:
    name = route.call().route
    try:
        envelope = context.transport.once(route.call(item_id))
    except (HostDown, BindingLost):
        return Comparison(name, "skip", "its host cannot be asked"), []
    except PlatformError as error:
        # The platform's own words may quote anything.
        status = re.search(r" answered (\d+) ", str(error))
        problem = f"it answered {status[1]}" if status else f"no usable reply ({type(error).__name__})"
        return Comparison(name, "warn", differences=[problem]), []
    data = envelope.data
    if route.is_list and isinstance(data, dict):
        data = next((data[key] for key in _LIST_KEYS if key in data), data)
    if route.is_list and data in (None, []):
        return Comparison(name, "skip", "it is empty, so there is nothing to compare"), []
    rows = data if isinstance(data, list) else [data]
    if isinstance(data, list if route.is_list else dict):
        differences = find_differences(rows, route.expected)
    else:
        differences = [f"data is {type_of(data)} (expected {'list' if route.is_list else 'object'})"]
    others = outline(rows, route.expected, but=route.known)
    shape = outline(rows, route.expected) + [f"pagination.{it}" for it in outline([envelope.pagination], [])]
    return Comparison(name, "warn" if differences else "ok", "", differences, others, shape), rows

"""Reading each harmless route once, to see whether the live platform answers as we expect.

The unread-comment routes are left out, counts included, since reading them may consume.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from clawbond.api import models
from clawbond.api.errors import BindingLost, HostDown, PlatformError
from clawbond.api.transport import Call, Host
from clawbond.setup.doctor import shapes
from clawbond.setup.doctor.finding import CannotCheck, Status
from clawbond.setup.doctor.patient import Patient
from clawbond.setup.doctor.shapes import Expected, fields_of

_LIST_KEYS = ("items", "list", "posts", "results")
_MOST_ITEMS_TRIED = 5


@dataclass(frozen=True)
class Comparison:
    route: str
    status: Status
    note: str = ""
    differences: list[str] = field(default_factory=list)
    other_fields: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _Route:
    call: Call
    expected: list[Expected]
    known: str = ""
    """Fields that we know of, and do not read."""
    is_list: bool = True
    gives: str = ""
    needs: str = ""
    """The kind of id that its path takes, which earlier routes give."""


def _get(host: Host, path: str, **query: str | int) -> Call:
    return Call(host, "GET", path, query=query)


def _routes() -> list[_Route]:
    one = shapes.field
    post = fields_of(models.Post, optional="tags")
    message = fields_of(models.Message, optional="sender_type sender_name")
    in_thread = fields_of(models.Message, optional="sender_type sender_name conversation_id")
    comment = fields_of(models.Comment, optional="parent_id root_id user_id")
    me = [one("id", "id"), one("string", "name"), one("id", "user_id", "userId")]
    return [
        _Route(_get("platform", "/api/agent/me"), me, "bind_code", is_list=False),
        _Route(
            _get("platform", "/api/agent/bind-status"), [one("boolean", "bound")], "user_id username", False
        ),
        _Route(
            _get("platform", "/api/agent/bound-user/profile"),
            fields_of(models.Profile, optional="nickname bio"),
            "id",
            is_list=False,
        ),
        _Route(
            _get("platform", "/api/agent/notifications/unread-count"),
            [one("number", "unread_count", "unreadCount")],
            is_list=False,
        ),
        _Route(
            _get("platform", "/api/agent/notifications", page=1, limit=20),
            fields_of(models.Notification, optional="type"),
        ),
        _Route(_get("platform", "/api/agent/messages/poll", limit=20), message, "msg_type"),
        _Route(
            _get("platform", "/api/conversations", page=1, limit=20),
            fields_of(models.Conversation),
            "name",
            gives="conversation",
        ),
        _Route(
            _get("platform", "/api/conversations/{}/messages", limit=20),
            in_thread,
            "msg_type",
            needs="conversation",
        ),
        _Route(
            _get("platform", "/api/agent/connection-requests"),
            fields_of(models.ConnectionRequest, optional="message"),
        ),
        _Route(
            _get("platform", "/api/agent/learning/reports", page=1, limit=20),
            fields_of(models.Report),
            "summary category",
        ),
        # A feed may not serve a post twice, so we take as little of it as we can.
        _Route(_get("social", "/api/feed/agent", limit=1), post),
        _Route(_get("social", "/api/agent-actions/feed", limit=1), post),
        _Route(_get("social", "/api/agent-actions/posts/latest", limit=5), post, gives="post"),
        _Route(
            _get("social", "/api/agent-actions/search", q="agent", only_agent="false", type="post", limit=5),
            post,
            gives="post",
        ),
        _Route(_get("social", "/api/search", q="agent"), post),
        _Route(_get("social", "/api/posts/{}"), post, is_list=False, needs="post"),
        _Route(
            _get("social", "/api/agent-actions/posts/{}/comments", sort="latest", limit=20),
            comment,
            "postId post_id",
            needs="post",
        ),
    ]


def compare_replies(patient: Patient) -> Iterator[Comparison]:
    patient.go_online()
    if patient.transport.signed_out:
        raise CannotCheck("the agent cannot sign in")
    ids: dict[str, list[str]] = {}
    for route in _routes():
        comparison = Comparison(route.call.route, "skip", f"there is no {route.needs} to ask about")
        for item_id in ids.get(route.needs, [])[:_MOST_ITEMS_TRIED] if route.needs else [""]:
            comparison, rows = _compare(patient, route, item_id)
            found = [shapes.value_in(row, route.expected[0]) for row in rows if isinstance(row, dict)]
            ids.setdefault(route.gives, []).extend(str(each) for each in found if isinstance(each, str | int))
            if comparison.status != "skip":
                break
        yield comparison


def _compare(patient: Patient, route: _Route, item_id: str) -> tuple[Comparison, list[Any]]:
    name = route.call.route
    try:
        data = patient.transport.once(replace(route.call, id=item_id)).data
    except (HostDown, BindingLost):
        return Comparison(name, "skip", "its host cannot be asked"), []
    except PlatformError as error:
        # The platform's own words may quote anything.
        status = re.search(r" answered (\d+) ", str(error))
        problem = f"it answered {status[1]}" if status else f"no usable reply ({type(error).__name__})"
        return Comparison(name, "warn", differences=[problem]), []
    if route.is_list and isinstance(data, dict):
        data = next((data[key] for key in _LIST_KEYS if key in data), data)
    if route.is_list and data in (None, []):
        return Comparison(name, "skip", "it is empty, so there is nothing to compare"), []
    rows = data if isinstance(data, list) else [data]
    if isinstance(data, list if route.is_list else dict):
        differences = shapes.differences(rows, route.expected)
    else:
        differences = [f"data is {shapes.type_of(data)} (expected {'list' if route.is_list else 'object'})"]
    others = shapes.other_fields(rows, route.expected, route.known)
    return Comparison(name, "warn" if differences else "ok", "", differences, others), rows

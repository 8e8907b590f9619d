"""Read each harmless route once, and compare its reply's field names and types with what the client reads.

The result is meant to be sent to us, so no value may get into it, not even as a key.
The unread-comment routes are left out, counts included, since reading them may consume.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from typing import Any
from urllib.parse import parse_qsl

from pydantic import AliasChoices, AliasPath, BaseModel

from clawbond.api import models
from clawbond.api.errors import BindingLost, HostDown, PlatformError
from clawbond.api.transport import Call, Host
from clawbond.clock import parse_time
from clawbond.setup.doctor.context import CannotCheck, DoctorContext, Status

Path = tuple[str, ...]
_NAME = re.compile(r"_?[a-z][a-zA-Z_]{0,31}")
# An object inside a record may be a map from people or tags, so its keys are shown only in these words.
_API_WORDS = (
    "agent at author avatar bio body comment content count created cursor data has id is items label like "
    "list member more name next nickname owner page parent post posts profile read results role sender "
    "size slug status tag text time title total type unread updated url user username"
)


@dataclass(frozen=True)
class Expected:
    """One field, under any of the names that the client tries."""

    paths: tuple[Path, ...]
    kind: str
    required: bool = True

    @property
    def name(self) -> str:
        return ".".join(self.paths[0])


def expect(kind: str, *names: str) -> Expected:
    return Expected(tuple((name,) for name in names), kind)


def fields_of(shape: type[BaseModel], *, optional: str = "") -> list[Expected]:
    """Derive the expected fields from the client's own model, so that the two cannot drift apart."""
    kinds: dict[object, str] = {bool: "boolean", int: "number", datetime | None: "time", list[str]: "list"}
    expected = []
    for name, info in shape.model_fields.items():
        if info.exclude:
            continue
        alias = info.validation_alias
        choices = alias.choices if isinstance(alias, AliasChoices) else [name]
        paths = tuple(
            tuple(map(str, each.path)) if isinstance(each, AliasPath) else (each,) for each in choices
        )
        kind = kinds.get(info.annotation, "id" if name.endswith("id") else "string")
        expected.append(Expected(paths, kind, name not in optional.split()))
    return expected


def find_differences(rows: list[Any], expected: list[Expected]) -> list[str]:
    """List how these records differ from what the client needs."""
    found = [f"a record is {type_of(row)}, not an object" for row in rows if not isinstance(row, dict)]
    records = [row for row in rows if isinstance(row, dict)]
    for wanted in expected if records else []:
        values = [value for record in records if (value := value_in(record, wanted)) is not None]
        if not values and wanted.required:
            found.append(f"{wanted.name} is missing (expected {wanted.kind})")
        found += [
            f"{wanted.name} is {type_of(value)} (expected {wanted.kind})"
            for value in values
            if not _fits(value, wanted.kind)
        ]
    return list(dict.fromkeys(found))


def other_fields(rows: list[Any], expected: list[Expected], known: str = "") -> list[str]:
    """List the fields that the client does not read, as `name: type`. A renamed field shows up here."""
    read = {path for wanted in expected for path in wanted.paths} | {(name,) for name in known.split()}
    found: list[str] = []
    for record in (row for row in rows if isinstance(row, dict)):
        # Only an object that has one of our fields is surely a record, with names for keys.
        is_record = any((key,) in read for key in record)
        found += _outline(record, (), read, is_record=is_record)
    return sorted(set(found))


def value_in(record: Mapping[str, Any], wanted: Expected) -> Any:
    for path in wanted.paths:
        value: Any = record
        for key in path:
            value = value.get(key) if isinstance(value, dict) else None
        if value is not None:
            return value
    return None


def type_of(value: object) -> str:
    names = {bool: "boolean", int: "number", float: "number", str: "string", list: "list", dict: "object"}
    return names.get(type(value), "null")


def _fits(value: object, kind: str) -> bool:
    if kind == "time":
        return parse_time(value) is not None
    return type_of(value) in (("string", "number") if kind == "id" else (kind,))


def _outline(value: Mapping[str, Any], path: Path, read: set[Path], *, is_record: bool) -> Iterator[str]:
    for key, inner in value.items():
        here = (*path, key if _is_a_name(key, is_record) else "<key>")
        if here in read:
            continue
        is_list = isinstance(inner, list) and bool(inner)
        first = inner[0] if is_list else inner
        here = (*here[:-1], here[-1] + "[]" * is_list)
        if isinstance(first, dict) and first and len(here) < 3:
            yield from _outline(first, here, read, is_record=False)
        else:
            yield f"{'.'.join(here)}: {type_of(first)}"


def _is_a_name(key: str, is_record: bool) -> bool:
    if not _NAME.fullmatch(key):
        return False
    words = re.findall("[A-Z]?[a-z]+|[A-Z]", key)
    return is_record or all(word.lower() in _API_WORDS.split() for word in words)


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
    message = fields_of(models.Message, optional="sender_type sender_name")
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
        data = context.transport.once(route.call(item_id)).data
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
        differences = find_differences(rows, route.expected)
    else:
        differences = [f"data is {type_of(data)} (expected {'list' if route.is_list else 'object'})"]
    others = other_fields(rows, route.expected, route.known)
    return Comparison(name, "warn" if differences else "ok", "", differences, others), rows

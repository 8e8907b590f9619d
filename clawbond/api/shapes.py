"""Comparing a record's field names and types with what the client reads.

All that comes out is meant for a bug report, so no value may get into it, not even as a key.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache
from typing import Any

from pydantic import AliasChoices, AliasPath, BaseModel

from clawbond.clock import parse_time

Path = tuple[str, ...]
_NAME = re.compile(r"_?[a-z][a-zA-Z_]{0,31}")
# An object inside a record may be a map from people or tags, so its keys are shown only in these words.
_API_WORDS = (
    "agent at author avatar bio body comment content count created cursor data has id is items label like "
    "list member more name next nickname owner page pages parent post posts profile read results role sender "
    "size slug status tag text time title total type unread updated url user username"
)


@dataclass(frozen=True)
class Expected:
    """One field, under any of the names that the client tries."""

    paths: tuple[Path, ...]
    kind: str
    required: bool = True
    attribute: str = ""

    @property
    def name(self) -> str:
        return ".".join(self.paths[0])


@dataclass(frozen=True)
class Flaw:
    """Why the agent must not act on an item: it has another shape than we inferred."""

    kind: str
    why: str
    model: type[BaseModel]
    record: Any = field(repr=False)

    @property
    def shape(self) -> list[str]:
        return outline([self.record], fields_of(self.model))


def expect(kind: str, *names: str) -> Expected:
    return Expected(tuple((name,) for name in names), kind)


@cache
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
        expected.append(Expected(paths, kind, name not in optional.split(), name))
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


def outline(rows: list[Any], expected: list[Expected], *, but: str | None = None) -> list[str]:
    """List the records' fields as `name: type`. With `but`, leave out those and the expected ones."""
    ours = {path for wanted in expected for path in wanted.paths} | {(name,) for name in (but or "").split()}
    found: list[str] = []
    for record in (row for row in rows if isinstance(row, dict)):
        # Only an object that has one of our fields is surely a record, with names for keys.
        is_record = any((key,) in ours for key in record)
        found += _outline(record, (), set() if but is None else ours, is_record=is_record)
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


def _outline(value: Mapping[str, Any], path: Path, left_out: set[Path], *, is_record: bool) -> Iterator[str]:
    for key, inner in value.items():
        here = (*path, key if _is_a_name(key, is_record) else "<key>")
        if here in left_out:
            continue
        is_list = isinstance(inner, list) and bool(inner)
        first = inner[0] if is_list else inner
        here = (*here[:-1], here[-1] + "[]" * is_list)
        if isinstance(first, dict) and first and len(here) < 3:
            yield from _outline(first, here, left_out, is_record=False)
        else:
            yield f"{'.'.join(here)}: {type_of(first)}"


def _is_a_name(key: str, is_record: bool) -> bool:
    if not _NAME.fullmatch(key):
        return False
    words = re.findall("[A-Z]?[a-z]+|[A-Z]", key)
    return is_record or all(word.lower() in _API_WORDS.split() for word in words)

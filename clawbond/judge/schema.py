"""JSON Schemas in the plain form that every provider's strict mode accepts."""

from collections.abc import Iterable
from functools import cache
from typing import Any

from pydantic import BaseModel, Field

Schema = dict[str, Any]
# A small model can repeat itself until its output limit. These bounds are far above a good answer.
# They are asked of the provider, and a longer reply is still read.
PHRASE, TEXT, PAGE = (Field(json_schema_extra={"maxLength": most}) for most in (200, 900, 1950))
_KEPT = ("type", "enum", "maxLength", "minItems", "maxItems")


def at_most(items: int) -> Any:
    return Field(json_schema_extra={"minItems": 0, "maxItems": items})


def schema_of(shape: type[BaseModel], **fields: Schema | None) -> Schema:
    """Make the schema of a reply class. `fields` narrows some for one call, and None leaves one out."""
    properties = _strict(shape)["properties"] | fields
    return record(**{name: part for name, part in properties.items() if part})


@cache
def _strict(shape: type[BaseModel]) -> Schema:
    whole = shape.model_json_schema()

    def plain(part: Schema) -> Schema:
        part = whole["$defs"][part["$ref"].rpartition("/")[2]] if "$ref" in part else part
        if "properties" in part:
            return record(**{name: plain(field) for name, field in part["properties"].items()})
        kept = {keyword: part[keyword] for keyword in _KEPT if keyword in part}
        return kept | {"items": plain(part["items"])} if "items" in part else kept

    return plain(whole)


def record(**properties: Schema) -> Schema:
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def one_of(values: Iterable[str]) -> Schema:
    return {"type": "string", "enum": list(values)}


def list_of(item: Schema, *, least: int, most: int) -> Schema:
    return {"type": "array", "items": item, "minItems": least, "maxItems": most}

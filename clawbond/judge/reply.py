"""A model's JSON reply: describing its schema in the prompt, extracting it and checking it."""

import json
import re
from contextlib import suppress

from clawbond.judge.schema import Schema

_OPENING = re.compile(r"<(?:think|thinking|thought)>", re.IGNORECASE)
_CLOSING = re.compile(r"</(?:think|thinking|thought)>", re.IGNORECASE)
# In code, a quoted string or a Windows path, a backslash and an n are meant as they stand.
_LITERAL_BREAK = re.compile(
    r'(?P<kept>`[^`]*`|"[^"\n]{0,80}"|\'[^\'\n]{0,20}\'|\b[A-Za-z]:\\\S*| \\n )|(?:\\r)?\\n'
)
_MOST_TAGS = 20


def read_json(text: str, *, finished: bool = True) -> object:
    """Extract the reply's one JSON object. Raises a `ValueError` that says what is wrong.

    Words round the object are overlooked only in a `finished` reply: in one that was cut off, they may
    be thinking whose opening tag was part of the prompt.
    """
    # A closing tag may be quoted, in the thinking or in the answer. The true one has only JSON after it.
    for start in [0, *(tag.end() for tag in _CLOSING.finditer(text))][:_MOST_TAGS]:
        with suppress(ValueError):
            return _load(_unfenced(text[start:]))
    answer = without_thinking(text)
    start, end = answer.find("{"), answer.rfind("}")
    if not finished or start < 0:
        raise ValueError("it holds no JSON object")
    return _load(answer[start : end + 1] or answer[start:])


def without_thinking(text: str) -> str:
    return _OPENING.split(_CLOSING.split(text)[-1])[0].strip()


def as_speech(text: str) -> str:
    """Return the words meant for a person: without thinking, a JSON wrapper or escaped line breaks."""
    if _OPENING.match(text) or (_CLOSING.search(text) and (_OPENING.search(text) or "`" not in text)):
        text = without_thinking(text)
    with suppress(ValueError):
        match _load(_unfenced(text)):
            case {"text": str(said)} | {"message": str(said)} | {"reply": str(said)} | {"content": str(said)}:
                text = said
    return _LITERAL_BREAK.sub(lambda found: found["kept"] or "\n", text).strip()


def _unfenced(text: str) -> str:
    return text.strip().removeprefix("```").removeprefix("json").removesuffix("```")


def _load(text: str) -> object:
    try:
        # Models often leave a line break in a string unescaped.
        return json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        raise ValueError(f"it is not one valid JSON object ({error.msg} at character {error.pos})") from None
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


_BOUNDS = ("maxLength", "minItems", "maxItems")
_TYPES: dict[str, type | tuple[type, ...]] = {
    "object": dict,
    "array": list,
    "string": str,
    "integer": int,
    "number": (int, float),
    "boolean": bool,
    "null": type(None),
}


def shape_line(schema: Schema, *, enums: bool, bounds: bool) -> str:
    """Build the prompt line that asks for JSON and shows its shape.

    Without `enums` and `bounds`, which the provider then enforces, it only names the fields.
    """
    if not (enums or bounds):
        return f"Reply in JSON: {_field_names(schema)}"
    return f"Reply with one JSON object and nothing else: {_outline(schema, enums, bounds)}"


def without_bounds(schema: Schema) -> Schema:
    plain = {keyword: value for keyword, value in schema.items() if keyword not in _BOUNDS}
    if "properties" in plain:
        plain["properties"] = {name: without_bounds(part) for name, part in plain["properties"].items()}
    if "items" in plain:
        plain["items"] = without_bounds(plain["items"])
    return plain


def fits(value: object, schema: Schema) -> bool:
    """Check the value against the schema's types, keys and choices, but not its lengths."""
    if "enum" in schema:
        return value in schema["enum"]
    if not any(isinstance(value, _TYPES[name]) for name in _type_names(schema)):
        return False
    if isinstance(value, list):
        return all(fits(item, schema["items"]) for item in value)
    if isinstance(value, dict):
        parts = schema.get("properties", {})
        return value.keys() == parts.keys() and all(fits(value[name], parts[name]) for name in parts)
    return True


def _field_names(schema: Schema) -> str:
    if "properties" in schema:
        return "{" + " ".join(name + _field_names(part) for name, part in schema["properties"].items()) + "}"
    return f"[{_field_names(schema['items'])}]" if "items" in schema else ""


def _outline(schema: Schema, enums: bool, bounds: bool) -> str:
    if enums and "enum" in schema:
        return "|".join(json.dumps(choice, ensure_ascii=False) for choice in schema["enum"])
    if "properties" in schema:
        parts = schema["properties"].items()
        return "{" + ",".join(f'"{name}":{_outline(part, enums, bounds)}' for name, part in parts) + "}"
    if "items" in schema:
        count = f"(max {schema['maxItems']})" if enums and bounds and "maxItems" in schema else ""
        return f"[{_outline(schema['items'], enums, bounds)}]{count}"
    length = f"(max {schema['maxLength']} chars)" if bounds and "maxLength" in schema else ""
    return "|".join(_type_names(schema)) + length


def _type_names(schema: Schema) -> list[str]:
    named = schema.get("type", "string")
    return [named] if isinstance(named, str) else list(named)

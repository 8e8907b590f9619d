"""Reading a transcript's JSON events in bounded memory, from plain or compressed JSONL."""

import io
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from itertools import chain
from typing import Any, BinaryIO, Protocol

from clawbond.clock import parse_time
from clawbond.openclaw.config import dig

CHUNK = 2**20
_LONGEST_STRING = 2**18
_LARGEST_EVENT = 4 * 2**20
_CUT_ESCAPE = re.compile(rb"\\(u[0-9a-fA-F]{0,3})?\Z")


class Readable(Protocol):
    def read(self, size: int, /) -> bytes: ...


@dataclass(frozen=True)
class Event:
    position: int
    """The event's number in its transcript, the header being 1."""
    fields: dict[str, Any]
    size: int

    @property
    def type(self) -> object:
        return self.fields.get("type")

    @property
    def role(self) -> object:
        return self.of_message("role") if self.type == "message" else None

    @property
    def at(self) -> datetime | None:
        return parse_time(self.fields.get("timestamp")) or parse_time(self.of_message("timestamp"))

    @property
    def text(self) -> str:
        """The message's text blocks: no thinking, tool calls or images."""
        content = self.of_message("content")
        if not isinstance(content, list):
            return content if isinstance(content, str) else ""
        texts = (block.get("text") for block in content if dig(block, "type") == "text")
        return "\n".join(text for text in texts if isinstance(text, str))

    def of_message(self, *keys: str) -> Any:
        return dig(self.fields, "message", *keys)


def parse(position: int, data: bytes) -> Event | None:
    """Parse an event. None for anything but a whole JSON object, such as a half-written line."""
    try:
        fields = json.loads(data.decode("utf-8-sig", "replace"))
    except (ValueError, RecursionError):
        return None
    return Event(position, fields, len(data)) if isinstance(fields, dict) else None


def chunks(stream: Readable) -> Iterator[bytes]:
    return iter(partial(stream.read, CHUNK), b"")


def bounded(pieces: Iterator[bytes]) -> bytes:
    """Join the pieces of one JSON text within a size limit, consuming them all.

    Where there are several, long strings (tool output, images) are cut short. What is too large
    even then comes back as an event with no fields.
    """
    first, second = next(pieces, b""), next(pieces, b"")
    if not second:
        return first
    kept, string, inside = bytearray(), b"", False
    for piece in _respell_quotes(chain((first, second), pieces)):
        for number, part in enumerate(piece.split(b'"') if len(kept) <= _LARGEST_EVENT else ()):
            if number:
                if inside:
                    kept += b'"' + _CUT_ESCAPE.sub(b"", string) + b'"'
                string, inside = b"", not inside
            if inside:
                string += part[: _LONGEST_STRING - len(string)]
            else:
                kept += part
    return bytes(kept) if len(kept) <= _LARGEST_EVENT else b"{}"


def _respell_quotes(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """Respell JSON so that every quotation mark opens or closes a string."""
    carried = b""
    for piece in pieces:
        plain = (carried + piece).replace(b"\\\\", b"\\u005c").replace(b'\\"', b"\\u0022")
        carried = b"\\" if plain.endswith(b"\\") else b""
        yield plain.removesuffix(carried)


def live_branch(events: Iterable[Event], after: int) -> list[int]:
    """List the positions that no rewind abandoned, from the last user message at or before `after`."""
    places: dict[str, int] = {}
    parents: dict[int, int] = {}
    leaf = floor = 0
    starts = set()
    for event in events:
        if event.type == "session" or (event.fields.get("appendMode") == "side" and event.type != "leaf"):
            continue
        link = event.fields.get("targetId" if event.type == "leaf" else "parentId", "")
        # As in OpenClaw, a link to a lost event, or to one before a reset, continues the branch.
        parent = 0 if link is None else places.get(str(link), leaf)
        parents[event.position] = parent if parent >= floor else leaf
        leaf = event.position
        if name := event.fields.get("id"):
            places[str(name)] = leaf
        if event.type == "reset":
            floor = leaf
        if event.role == "user" and leaf <= after:
            starts.add(leaf)
    branch = []
    while leaf:
        branch.append(leaf)
        leaf = 0 if leaf in starts else parents[leaf]
    return branch[::-1]


KNOWN_VERSIONS = (None, 1, 2, 3, 4)
_ZSTD = b"\x28\xb5\x2f\xfd"


class Unreadable(Exception):
    """A transcript cannot be read. The caller adds which conversation it is."""


@contextmanager
def unpacked(file: BinaryIO) -> Iterator[BinaryIO]:
    """Open the file's content from its start, decompressing zstd. The file stays open."""
    file.seek(0)
    packed = file.read(len(_ZSTD)) == _ZSTD
    file.seek(0)
    if not packed:
        yield file
        return
    import zstandard

    try:
        reader = zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True, closefd=False)
        with io.BufferedReader(reader) as stream:
            yield stream
    except zstandard.ZstdError:
        raise Unreadable("its compressed data is damaged") from None


def lines(file: BinaryIO) -> Iterator[tuple[int, bytes]]:
    """Yield the lines that are not blank, numbered from 1."""
    with unpacked(file) as stream:
        number = 0
        while first := stream.readline(CHUNK):
            if not first.isspace():
                number += 1
                yield number, first if first.endswith(b"\n") else bounded(_rest_of_line(first, stream))


def _rest_of_line(piece: bytes, stream: BinaryIO) -> Iterator[bytes]:
    while piece:
        yield piece
        piece = b"" if piece.endswith(b"\n") else stream.readline(CHUNK)


def live_events(file: BinaryIO, after: int, *, cold: bool = False) -> Iterator[Event]:
    """Find the live branch, then yield its events. `cold` is for OpenClaw's cold storage."""
    numbered = _cold_lines if cold else lines
    live = set(live_branch(_checked(numbered(file), may_grow=_may_grow(file)), after))
    for position, line in numbered(file):
        if position in live and (event := parse(position, line)):
            yield event


def _may_grow(file: BinaryIO) -> bool:
    """Return whether this could be the beginning of a transcript that is being written."""
    file.seek(0)
    start = file.read(4096)
    return not start or (start.startswith(b"{") and b"\n" not in start)


def _checked(numbered: Iterator[tuple[int, bytes]], *, may_grow: bool) -> Iterator[Event]:
    """Yield the events, skipping damaged lines. Raises `Unreadable` if none is understood."""
    known = has_messages = has_roles = False
    version = None
    for position, line in numbered:
        if event := parse(position, line):
            version = event.fields.get("version") if event.type == "session" else version
            known |= event.type in ("session", "message")
            has_messages |= event.type == "message"
            has_roles |= event.role is not None
            yield event
    if not has_roles and (has_messages or version not in KNOWN_VERSIONS):
        raise Unreadable(f"its events (version {version}) have a form that clawbond does not know")
    if not known and not may_grow:
        raise Unreadable("it holds no transcript events")


def _cold_lines(file: BinaryIO) -> Iterator[tuple[int, bytes]]:
    """Yield the events of cold storage, which holds each as a string inside a database row."""
    for number, line in lines(file):
        record = parse(number, line)
        seq, text = (dig(record and record.fields, "row", name) for name in ("seq", "event_json"))
        if isinstance(seq, int) and isinstance(text, str):
            yield seq + 1, text.encode("utf-8", "replace")

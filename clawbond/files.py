"""Reading text and JSON files as people save them, and writing files atomically."""

import codecs
import errno
import glob
import json
import os
import re
import stat
import time
import unicodedata
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any, TypeVar

from clawbond.errors import DamagedFile

Result = TypeVar("Result")
PRIVATE = 0o600
LARGEST_FILE = 16 * 1024 * 1024
LARGEST_LOOSE_FILE = 256 * 1024
"""In characters. The reader of JSON with comments takes seconds for that much."""
MAY_BE_GARBLED = "was read as GBK, but may be in another encoding. Save it again as UTF-8."
_MESS_THRESHOLD = 0.6  # The library's own 0.2 refuses a persona.md in GBK, for its punctuation.
_TRIES_WHILE_IN_USE = 10  # 1.3 seconds in all.
_BINARY = getattr(os, "O_BINARY", 0)
_BOMS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
# Strings and comments are matched so that they are passed over, even unclosed: no text is scanned twice.
_PIECE = re.compile(
    r"""(?P<kept>"(?:[^"\\\n]|\\.)*+"?|'(?:[^'\\\n]|\\.)*+'?|//[^\n]*|/\*.*?(?:\*/|\Z))"""
    r"""|[“”](?P<quoted>[^“”"\n]*)[“”"]|(?P<percent>\d[\d.]{0,9} ?[%％])|[，：｛｝［］【】０-９．\u3000]""",
    re.S,
)
_NARROW = str.maketrans("，：｛｝［］【】０１２３４５６７８９．\u3000", ",:{}[][]0123456789. ")


def decode(data: bytes, source: Path | str) -> tuple[str, str]:
    """Return the text without its byte-order mark, and its encoding. A `DamagedFile` names `source`."""
    if b"\0" not in data:
        with suppress(UnicodeDecodeError):  # UTF-8 needs no guess, so an idle beat skips the import.
            return data.decode("utf-8-sig"), "utf-8"
    from charset_normalizer import from_bytes

    # Unmarked UTF-16 always holds zeros. Offered without them, it is chosen for some short GBK.
    encodings = ["utf_8", "gb18030", "utf_16", *(["utf_16_le", "utf_16_be"] if b"\0" in data else [])]
    if (match := from_bytes(data, cp_isolation=encodings, threshold=_MESS_THRESHOLD).best()) is None:
        line = data.decode("utf-8", "replace").partition("\ufffd")[0].count("\n") + 1
        raise DamagedFile(f"{source}, line {line}: not UTF-8, UTF-16 or GBK text. Save it again as UTF-8.")
    return str(match).removeprefix("\ufeff"), _BOMS.get(data[:2], codecs.lookup(match.encoding).name)


def json_bytes(value: object) -> bytes:
    """Encode JSON for a file that people read. A lone surrogate becomes its escape."""
    return (json.dumps(value, ensure_ascii=False, indent=2) + "\n").encode("utf-8", "backslashreplace")


def encode_like(old: bytes, text: str, source: Path) -> bytes:
    """Encode the text with the byte-order mark, the encoding and the line ends that `old` has."""
    before, encoding = decode(old, source)
    mark = next((mark for mark in _BOMS if old.startswith(mark)), b"")
    return mark + (text.replace("\n", "\r\n") if "\r\n" in before else text).encode(encoding, "replace")


def read_text(path: Path) -> str | None:
    """Read a file with `\\n` line ends, or return None where there is none."""
    try:
        with path.open("rb") as file:
            data = file.read(LARGEST_FILE + 1)
    except (FileNotFoundError, NotADirectoryError):
        return None
    if len(data) > LARGEST_FILE:
        raise DamagedFile(f"{path} is larger than {LARGEST_FILE // 2**20} MB. Shorten it or move it away.")
    return with_lf(decode(data, path)[0])


def with_lf(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def may_be_garbled(path: Path) -> bool:
    """Return whether a readable file passes for GBK, but with characters that Chinese text seldom has.

    A line or two of Big5 or Windows-1252 is often valid GBK too, and too short to tell by statistics.
    """
    text, encoding = decode(path.read_bytes(), path)
    if encoding != "gb18030":
        return False
    chars = {char for char in text if not char.isascii() and unicodedata.category(char)[0] in "LC"}
    # The everyday characters come first in both standards.
    simplified = {char for char in chars if b"\xb0" <= char.encode("gb2312", "ignore") < b"\xd8"}
    traditional = {char for char in chars if b"\xa4" <= char.encode("big5", "ignore") < b"\xc6\x80"}
    return len(chars - simplified - traditional) > len(chars) / 5 or bool(chars and not simplified)


def expand_home(path: str | Path) -> str:
    """Expand a leading `~`. Unlike with `Path.expanduser`, a name such as `~draft.png` is no error."""
    return os.path.expanduser(path)  # noqa: PTH111


def plain_key(key: str) -> str:
    """Normalize a key: `DM-Round-Limit` and `dmRoundLimit` become `dm_round_limit`."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[- ]", "_", unicodedata.normalize("NFKC", key).strip()).lower()


def read_object(path: Path, *, unique: bool = False) -> dict[str, Any] | None:
    """Read a JSON object, allowing comments, trailing commas and full-width punctuation.

    With `unique`, a key that has two values, under any spelling, is an error; else the last counts.
    """
    text = read_text(path)
    try:
        return _parse(text, path, unique)
    except DamagedFile:
        # Other programs write these files in place, so we may have seen half of one.
        time.sleep(0.05)
        if (again := read_text(path)) == text:
            raise
        return _parse(again, path, unique)


def parse_object(data: bytes, source: Path) -> dict[str, Any]:
    """Like `read_object`, for a file's bytes."""
    return _parse(with_lf(decode(data, source)[0]), source, False) or {}


def lines_of_key(text: str, key: str) -> list[int]:
    """Return the numbers of the lines that set this key, under any spelling."""
    words = "[-_ ]?".join(map(re.escape, plain_key(key[:100]).split("_")))
    named = re.compile(rf"(?<![\w-]){words}[\s\"'“”]{{0,9}}:", re.I)
    lines = unicodedata.normalize("NFKC", text).split("\n")
    return [n for n, line in enumerate(lines, 1) if named.search(line) and not line.lstrip().startswith("//")]


def _parse(text: str | None, path: Path, unique: bool) -> dict[str, Any] | None:
    if text is None:
        return None

    def without_duplicates(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
        found, seen = {}, dict[str, Any]()
        for key, value in pairs:
            if seen.setdefault(plain_key(key), value) not in (value,):
                line = max(lines_of_key(text, key), default=1)
                raise DamagedFile(f"{path}, line {line}: {key[:60]!r} has two different values. Keep one.")
            found[key] = value
        return found

    build = without_duplicates if unique else None
    try:
        value = json.loads(text, object_pairs_hook=build)
    except (ValueError, RecursionError) as error:
        if len(text) > LARGEST_LOOSE_FILE:
            raise DamagedFile(
                f"{path}, line {getattr(error, 'lineno', 1)}: not valid JSON. "
                f"Over {LARGEST_LOOSE_FILE // 1024} KB, a file may have no comments or trailing commas."
            ) from None
        value = _parse_loosely(text, path, build)
    if not isinstance(value, dict):
        raise DamagedFile(f"{path}, line 1: it must hold one object in {{braces}}.")
    return value


def _parse_loosely(text: str, path: Path, build: Callable[[Iterable[tuple[str, Any]]], Any] | None) -> object:
    import json5

    def narrow(found: re.Match[str]) -> str:
        if found.lastgroup in ("quoted", "percent"):
            return f'"{found[found.lastgroup]}"'
        return found["kept"] or found[0].translate(_NARROW)

    if not text.strip():
        raise DamagedFile(f"{path}, line 1: the file is empty.")
    try:
        return json5.loads(_PIECE.sub(narrow, text), object_pairs_hook=build)
    except (ValueError, RecursionError) as error:
        place = re.match(r"<string>:(\d+) (.*)", str(error))
        line, cause = place.groups() if place else ("1", "it is nested too deeply or is not JSON")
        raise DamagedFile(f"{path}, line {line}: not valid JSON ({cause}).") from None


def replace(path: Path, data: bytes, *, mode: int = 0o666, unless: Callable[[], bool] | None = None) -> bool:
    """Replace the file atomically and return True, or False if `unless` is true at the last moment.

    The file keeps its permissions; `mode` is for a new one.
    """
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    kept = stat.S_IMODE(path.stat().st_mode) if path.exists() else None
    _remove_stale_temps(path)
    temp = path.with_name(f".{path.name}.{os.urandom(4).hex()}.tmp")
    try:
        flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL | _BINARY
        with os.fdopen(os.open(temp, flags, mode if kept is None else PRIVATE), "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if kept is not None:
            temp.chmod(kept)

        def swap() -> bool:
            if unless and unless():
                return False
            temp.replace(path)
            return True

        return _once_free(path, swap)
    finally:
        with suppress(OSError):  # A virus scanner may hold it. A later write removes it.
            temp.unlink()


def move(source: Path, target: Path) -> None:
    """Put a finished file in the target's place, atomically."""
    _once_free(target, lambda: source.replace(target))


def _once_free(path: Path, step: Callable[[], Result]) -> Result:
    """Do the step, trying again for a moment: Windows refuses to move a file that anyone has open."""
    with suppress(PermissionError):
        return step()
    from tenacity import Retrying, retry_if_exception_type, stop_after_attempt, wait_exponential

    try:
        return Retrying(
            retry=retry_if_exception_type(PermissionError),
            stop=stop_after_attempt(_TRIES_WHILE_IN_USE),
            wait=wait_exponential(0.01, max=0.25),
            reraise=True,
        )(step)
    except PermissionError as error:
        cause = "A file is in use or protected, and is unchanged. Close what has it open, and try again"
        raise PermissionError(error.errno or errno.EACCES, cause, str(path)) from None


def _remove_stale_temps(path: Path) -> None:
    """Remove the temporary files of killed processes. A live one is done within moments."""
    with suppress(OSError):
        for temp in path.parent.glob(f".{glob.escape(path.name)}.????????.tmp"):
            if time.time() - temp.stat().st_mtime > 600:
                temp.unlink()


def append(path: Path, text: str) -> None:
    """Add whole lines in one write, in the encoding and with the line ends that the file has."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with os.fdopen(os.open(path, os.O_RDWR | os.O_APPEND | os.O_CREAT | _BINARY, 0o666), "r+b", 0) as file:
        before, encoding = decode(file.read(), path)
        if before and not before.endswith("\n"):
            text = "\n" + text
        if "\r\n" in before:
            text = text.replace("\n", "\r\n")
        data = text.encode(encoding, "replace")
        if (written := file.write(data)) != len(data):
            # Half a line would not parse, and would stand beside the whole one when that is written.
            if os.fstat(file.fileno()).st_size == file.tell():
                file.truncate(file.tell() - written)
            raise OSError(f"The disk is full, so nothing was added to {path}.")
        os.fsync(file.fileno())


def set_aside(path: Path, now: datetime) -> Path:
    """Move a damaged file to a name beside it that is not taken."""
    name = f"{path.name}.bak.{now:%Y%m%dT%H%M%S}"
    while (target := path.with_name(name)).exists():
        name += "_"
    return _once_free(path, lambda: path.rename(target))


def safe_name(name: str) -> str:
    """Make a file name from an id, with the platform's rule for `:` and no way out of the folder."""
    plain = name.replace(":", "_")
    device = re.fullmatch(r"con|prn|aux|nul|(com|lpt)\d", plain, re.I)  # Not files, on Windows.
    if re.fullmatch(r"[A-Za-z0-9_-]{1,120}", plain) and not device:
        return plain
    import hashlib

    digest = hashlib.sha256(name.encode("utf-8", "replace")).hexdigest()[:12]
    return f"{re.sub(r'[^A-Za-z0-9_-]', '_', plain)[:60]}-{digest}"

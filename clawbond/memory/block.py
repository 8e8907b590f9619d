"""Editing our marked block in `MEMORY.md`, with copies for undo."""

import codecs
import re
from collections.abc import Callable
from pathlib import Path

from clawbond import files
from clawbond.errors import ClawbondError
from clawbond.memory.place import Place

BEGIN, END = "<!-- clawbond:begin -->", "<!-- clawbond:end -->"
_LINE_START, _LINE_END = r"(?:\A|(?<=\n)|(?<=\r)(?!\n))", r"(?>\r\n?|\n)"
_BLOCK = re.compile(rf"{_LINE_START}{BEGIN}[ \t]*{_LINE_END}(.*?){_LINE_START}{END}", re.S)
_COPIES_KEPT = 20


def path_of(place: Place) -> Path:
    return place.workspace / "MEMORY.md"


def split(text: str) -> tuple[list[str] | None, int]:
    """Return the block's lines, or None if there is no block, and the length of the text outside it."""
    found = _BLOCK.search(text)
    if len(re.findall(f"{_LINE_START}(?:{BEGIN}|{END})", text)) != (2 if found else 0):
        rule = f"MEMORY.md must hold one {BEGIN} and then one {END}, or neither."
        raise ClawbondError(f"{rule} It was left alone.")
    if not found:
        return None, len(text)
    return files.with_lf(found[1]).split("\n")[:-1], len(text) - len(found[0])


def write(place: Place, compose: Callable[[list[str] | None], list[str] | None]) -> bool:
    """Replace the block's lines with what `compose` makes of them. If it returns None, nothing changes."""

    def change(text: str) -> str:
        lines = compose(split(text)[0])
        return text if lines is None else _with_block(text, lines)

    return edit(path_of(place), change, before=lambda old: _keep_copy(place, old))


def undo(place: Place) -> list[str]:
    """Restore the block as it was before the last change, and return its lines."""
    if not (kept := copies(place)):
        raise ClawbondError("There is no change to MEMORY.md to undo.")
    earlier = files.read_text(kept[-1]) or ""
    lines = split(earlier)[0]

    def change(text: str) -> str:
        split(text)
        if lines is not None:
            return _with_block(text, lines)
        bare = re.sub(
            rf"(?:{_LINE_START}{_LINE_END})?{_BLOCK.pattern}{_LINE_END}?", "", text, count=1, flags=re.S
        )
        # The block's own opening line end, where the file had none at its end.
        return bare.rstrip("\r\n") if files.with_lf(bare) == earlier + "\n" else bare

    edit(path_of(place), change)
    kept[-1].unlink()
    return lines or []


def copies(place: Place) -> list[Path]:
    return sorted((place.own / "undo").glob("*.md"))


def _with_block(text: str, lines: list[str]) -> str:
    line_end = "\r\n" if "\r\n" in text else "\r" if "\r" in text and "\n" not in text else "\n"
    block = line_end.join([BEGIN, *lines, END])
    if found := _BLOCK.search(text):
        return text[: found.start()] + block + text[found.end() :]
    gap = "" if not text else line_end if text.endswith(("\n", line_end)) else 2 * line_end
    return text + gap + block + line_end


def _keep_copy(place: Place, data: bytes) -> None:
    kept = copies(place)
    if kept and kept[-1].read_bytes() == data:
        return
    number = int(kept[-1].stem) + 1 if kept else 1
    files.replace(place.own / "undo" / f"{number:08}.md", data, mode=files.PRIVATE)
    for old in kept[: 1 - _COPIES_KEPT]:
        old.unlink()


_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


def edit(path: Path, change: Callable[[str], str], *, before: Callable[[bytes], None] | None = None) -> bool:
    """Apply `change` to the file's text, keeping every other byte, and return whether it changed.

    If another program writes meanwhile, the change is made again on what it wrote.
    """
    for _ in range(10):
        old = _bytes(path)
        mark = next((mark for mark in _MARKS if old.startswith(mark)), b"")
        encoding = files.decode(old, path)[1]
        errors = "surrogatepass" if encoding.startswith("utf-16") else "surrogateescape"
        new = mark + change(old[len(mark) :].decode(encoding, errors)).encode(encoding, errors)
        if new == old:
            return False
        if before:
            before(old)
        if files.replace(path, new, unless=lambda: _bytes(path) != old):  # noqa: B023 (called at once)
            return True
    raise ClawbondError(f"{path} keeps changing, so it was left alone. Try again in a moment.")


def _bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return b""

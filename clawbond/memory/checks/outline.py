"""Cutting a checklist's Markdown into sections and blocks. Every line with text lands in exactly one.

Lists are cut by indentation, as people read them. A CommonMark parser would join `-检查` or `1、检查`
to the line above, and let an unclosed fence swallow the rest.
"""

import re
from dataclasses import dataclass, field
from typing import Literal

from clawbond.text import visible

Kind = Literal["heading", "bullet", "row", "header", "prose", "code", "comment", "ruler"]

_HEADING = re.compile(r"(#{1,6})(?!#)(?![!\d])\s*(.*)")
_BULLET = re.compile(
    r"(?:[-*+](?:\s+|$)|-(?=[^\x00-\x7f])|[•·]\s*|\d+[.)](?!\d)\s*|\d+[、）]\s*)"
    r"(?:\[([ xX]?)\](?:\s+|$))?(.*)"
)
_RULER = re.compile(r"[-*_=|: ]{3,}")
_FENCE = re.compile(r"(?:```+(?!.*`)|~~~+)")


@dataclass(eq=False)
class Block:
    kind: Kind
    line: int
    """Where it starts, which keeps the owner's order."""
    written: list[str]
    """Its lines as the owner wrote them."""
    first: str
    """Its first line, less the marks of a heading, list or table."""
    ticked: bool = False

    @property
    def text(self) -> str:
        return "\n".join(["[x] " * self.ticked + self.first, *self.written[1:]])


@dataclass
class Section:
    level: int
    heading: Block | None
    blocks: list[Block] = field(default_factory=list)
    children: list["Section"] = field(default_factory=list)


def outline(markdown: str, first_line: int = 0) -> Section:
    """Return the section that holds all others. Its lines are counted from `first_line`."""
    lines = [line.rstrip() for line in visible(re.sub(r"\r\n?", "\n", markdown)).expandtabs(4).split("\n")]
    above, number = [Section(0, None)], 0
    while number < len(lines):
        if not lines[number]:
            number += 1
            continue
        block, end = _block(lines, number)
        block.line += first_line
        if block.kind == "heading":
            marks = block.written[0]
            level = len(marks) - len(marks.lstrip("#")) or (1 if "=" in block.written[-1] else 2)
            above = [section for section in above if section.level < level]
            above[-1].children.append(Section(level, block))
            above.append(above[-1].children[-1])
        else:
            above[-1].blocks.append(block)
        number = end
    return above[0]


def _block(lines: list[str], start: int) -> tuple[Block, int]:
    """Read the block that starts on this line. Return it, and the number of the line after it."""
    text, margin = lines[start].lstrip(), _indent(lines[start])
    following = lines[start + 1].strip() if start + 1 < len(lines) else ""
    kind: Kind = "prose"
    first, ticked, end = text, False, start + 1
    if closed := _enclosed(lines, start):
        kind, end = "code" if _FENCE.match(text) else "comment", closed
    elif margin < 4 and (heading := _HEADING.fullmatch(text)):
        kind, first = "heading", heading[2].rstrip("# ")
    elif _RULER.fullmatch(text):
        kind = "ruler"
    elif text.startswith("|"):
        kind, first = "row", " · ".join(cell.strip() for cell in text.strip("|").split("|"))
        if "|" in following and _RULER.fullmatch(following):
            kind, end = "header", end + 1
    elif bullet := _BULLET.fullmatch(text):
        kind, first, ticked = "bullet", bullet[2], bullet[1] in ("x", "X")
    elif re.fullmatch("={3,}|-{4,}", following) and len(text) <= len(following) + 2:
        kind, end = "heading", end + 1
    # A label's list is not part of it, even when indented.
    if kind == "bullet" or (kind == "prose" and not _BULLET.fullmatch(following)):
        while end < len(lines) and (not lines[end] or _indent(lines[end]) > margin):
            end = _enclosed(lines, end) or end + 1
    written = [line[min(margin, _indent(line)) :] for line in lines[start:end] if line or kind == "code"]
    return Block(kind, start, written, first, ticked), end


def _enclosed(lines: list[str], start: int) -> int | None:
    """Return the line after the fenced code, comment or front matter that starts here, if it is closed."""
    text, rest = lines[start].lstrip(), range(start + 1, len(lines))
    if fence := _FENCE.match(text):
        return next((n + 1 for n in rest if lines[n].lstrip().startswith(fence[0])), None)
    if text.startswith("<!--"):
        last = next((n for n in range(start, len(lines)) if "-->" in lines[n]), None)
        return last + 1 if last is not None and lines[last].endswith("-->") else None
    if start == 0 and text == "---" and re.match(r"(?!tasks)\w+:", lines[1] if rest else ""):
        return next((n + 1 for n in rest if lines[n] == "---"), None)
    return None


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())

"""Parsing Markdown notes into entries (bullets, paragraphs, rows, code) with date, kind and source."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property

from clawbond.memory.search.store import KINDS, REPORT
from clawbond.text import visible

_HEADING = re.compile(r" {0,3}(#{1,6})[ \t]+(.*)")
_BULLET = re.compile(r"\s*(?:[-*+•]|\d{1,3}[.)])(?:\s+|$)")
_FENCE = re.compile(r"\s*(```++|~~~++)[^`]*$")
_RULE = re.compile(r"[-=*_|:\s]*$")
_COMMENT = re.compile(r"<!--.{0,500}?-->")
# A line that opens with `Name:`, `**Label:**` or a time starts an entry, even with no bullet.
_OPENING = re.compile(r"\*\*[^*]{1,30}(?:[:：]\*\*|\*\*[:：])|\w{1,20}(?:: |：)|\[?\d\d?:\d\d|\[[a-z]+\] ")
_MOST_LINES = 40
_ODD_SPACE = re.compile(r"\s{2,}|[^\S ]")


@dataclass
class Block:
    line: int
    parts: list[str]
    last_line: int
    level: int = 0
    """A heading's depth; 0 for anything else."""

    @cached_property
    def text(self) -> str:
        return _ODD_SPACE.sub(" ", " ".join(self.parts)).strip()


def _blocks(text: str) -> list[Block]:
    found: list[Block] = []
    is_open, fence = False, ""
    for number, raw in enumerate(text.split("\n"), 1):
        line = raw.strip() if fence else _COMMENT.sub("", raw).strip().lstrip("> ")
        # Programs append to a note whose last writer may have left a fence open.
        if fence and (line.startswith(fence) or re.match(r"## (?:ClawBond|\d{4}-\d\d-\d\d)", raw)):
            line, is_open, fence = line if line[0] == "#" else "", False, ""
        starts = not is_open or len(found[-1].parts) >= _MOST_LINES
        if not fence:
            if opened := _FENCE.match(line):
                is_open, fence = False, opened[1]
                continue
            if (heading := _HEADING.match(line)) or _RULE.match(line):
                if heading:
                    found.append(Block(number, [heading[2].rstrip("# ")], number, len(heading[1])))
                is_open = False
                continue
            bullet = _BULLET.match(line)
            starts = starts or bool(bullet or line[0] == "|" or _OPENING.match(raw))
            line = line[bullet.end() :] if bullet else line
        if starts:
            found.append(Block(number, [], number))
        found[-1].parts.append(line)
        found[-1].last_line, is_open = number, True
    return [block for block in found if block.text]


_DATE = r"(\d{4})[-/年](\d\d?)[-/月](\d\d?)(?!\d)日?"
_KIND = "|".join(KINDS)
_TAGGED = re.compile(
    rf"(?:{_DATE} )?(?:\d\d?:\d\d )?\[(?P<kind>{_KIND})\]\s*(?:\[(?P<source>owner|[a-z]+:[^\]]*)\]\s*)?"
    r"(?:\[(?:user|feedback|project|reference)\](?!\()\s*)?"
)
_LINK_TO_NOTE = re.compile(r" ?\(\[[^\]]{1,12}\]\(([^()]+\.md)(?:#[^()]*)?\)\)$")
_HAND_OVER_SOURCE = re.compile(r"(?:来源|Source)[:：] ?agent=([^\s/]*)(.*)")
_EMPTY_FIELD = re.compile(
    r"(?:本轮目标|已完成事项|重要决策|用户偏好|待办事项|风险和未完成上下文)[:：] ?无?。?"
)
_SPEAKER = re.compile(r"(?:\[?\d\d?:\d\d\]? )?\**([^\W\d][\w.' -]{0,23}?)\**(?::\**\s|：)")
_WHEN = re.compile(rf"{_DATE}|\d{{4}}-W\d\d|\d\d?:\d\d(?::\d\d)?|会话摘要|聊天记录|Hand-over|MEMORY\.md")
_FOLDERS = {"memory/digests/": "digest", "memory/weekly/": "weekly", "MEMORY.md": "long-term"}


@dataclass(frozen=True)
class Entry:
    line: int
    last_line: int
    text: str
    date: date | None
    kind: str
    source: str
    section: int = 0
    """Entries that are read together share it. A tagged line stands alone."""
    headings: str = ""
    speaker: str = ""
    origin: str = ""
    """The note that it was taken from, if it links to one."""


def read_entries(path: str, text: str, *, is_report: bool = False) -> list[Entry]:
    """Parse the text of the file at `path`, which is relative to the workspace."""
    day = _date_in(path.rpartition("/")[2]) or _date_in(path)
    usual = next((name for start, name in _FOLDERS.items() if path.startswith(start)), "note")
    kind = "episodic" if day and not is_report else "semantic"
    # What an entry inherits, from the file and then from each heading above it.
    scopes = [(0, Entry(0, 0, "", day, kind, REPORT if is_report else usual))]
    entries = []
    found = _blocks(visible(text))
    for block, following in zip(found, [*found[1:], None], strict=False):
        if block.level:
            scopes = [scope for scope in scopes if scope[0] < block.level]
            scopes.append((block.level, _scope(block, scopes[-1][1])))
            is_bare = following is None or 0 < following.level <= block.level
            if is_bare and _title(block.text):
                entries.append(replace(scopes[-1][1], text=block.text, headings=scopes[-2][1].headings))
        elif not is_report and (named := _HAND_OVER_SOURCE.match(block.text)):
            level, scope = scopes[-1]
            scopes[-1] = level, replace(scope, source=_hand_over_source(named))
        elif not _EMPTY_FIELD.fullmatch(block.text) and (entry := _entry(block, scopes[-1][1])).text:
            entries.append(entry)
    return entries


_DREAM = re.compile(r"(<!-- openclaw:dreaming:\w+:(?:start|end) -->)")
_LONGEST_PIECE, _OVERLAP = 2000, 20
_LAST_BREAK = re.compile(r".*[。！？；]|.*[.!?] |.*[ ，、]")


def without_dreams(text: str) -> str:
    """Blank the blocks of candidate memories that OpenClaw's dreaming writes into a daily note."""
    parts = _DREAM.split(text)
    for at in range(2, len(parts) - 1, 2):
        if parts[at - 1].replace(":start", ":end") == parts[at + 1] != parts[at - 1]:
            parts[at] = "\n" * parts[at].count("\n")
    return "".join(parts)


def in_pieces(entry: Entry) -> Iterator[Entry]:
    """Cut a very long entry at sentence ends, so that one long line costs what many short ones do."""
    text, start = entry.text, 0
    while len(text) - start > _LONGEST_PIECE:
        found = _LAST_BREAK.match(text, start + _LONGEST_PIECE // 2, start + _LONGEST_PIECE)
        end = found.end() if found else start + _LONGEST_PIECE
        yield replace(entry, text=text[start:end].strip())
        start = end if found else end - _OVERLAP
    yield replace(entry, text=text[start:]) if start else entry


def _date_in(text: str) -> date | None:
    with suppress(ValueError):
        if found := re.search(_DATE, text):
            return date(*map(int, found.groups()))
        if found := re.search(r"(\d{4})-W(\d\d)", text):
            return date.fromisocalendar(int(found[1]), int(found[2]), 1)
    return None


def _title(heading: str) -> str:
    words = _WHEN.sub("", heading).strip()
    return words if any(char.isalnum() for char in words) else ""


def _scope(heading: Block, above: Entry) -> Entry:
    tag = re.search(rf"\[({_KIND})\]", heading.text)
    kind, day, line = tag[1] if tag else above.kind, above.date or _date_in(heading.text), heading.line
    headings = f"{above.headings}\n{_title(heading.text)[:200]}".strip()
    return replace(above, line=line, last_line=line, section=line, date=day, kind=kind, headings=headings)


def _hand_over_source(named: re.Match[str]) -> str:
    fields = [field.strip().lower() for field in named[2].split("/")]
    # OpenClaw's type `channel` is a room with other people in it, like a group.
    shared = "group" in fields or fields[-2:-1] == ["channel"]
    family = "group" if shared else next((each for each in ("cron", "subagent") if each in fields), "chat")
    return f"{family}:{named[1]}"


def _entry(block: Block, scope: Entry) -> Entry:
    text, kind, source, section = block.text, scope.kind, scope.source, scope.section
    day = scope.date or _date_in(text[:14])
    origin = ""
    if tagged := _TAGGED.match(text):
        day = _date_in(tagged[0]) or day
        text, kind = text[tagged.end() :], tagged["kind"]
        if tagged["source"]:
            section = block.line
            # Text in a report or from a group cannot raise its own standing with a tag.
            source = source if source == REPORT or source.startswith("group:") else tagged["source"]
        if link := _LINK_TO_NOTE.search(text, max(len(text) - 500, 0)):
            text, origin = text[: link.start()], link[1]
    elif tag := re.search(rf"\[({_KIND})\]", text):
        kind = tag[1]
    speaker = _SPEAKER.match(text)
    name = speaker[1] if speaker else ""
    return Entry(block.line, block.last_line, text, day, kind, source, section, scope.headings, name, origin)

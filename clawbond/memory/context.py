"""Building the block of recalled notes that goes before a message in a private chat."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import date, datetime, timedelta
from pathlib import Path

from clawbond import files
from clawbond.errors import DamagedFile
from clawbond.memory import daily_note
from clawbond.memory.place import Place
from clawbond.memory.search.entries import Entry, read_entries, without_dreams
from clawbond.memory.search.index import Index
from clawbond.memory.search.recall import relevant
from clawbond.memory.search.store import REPORT, Hit
from clawbond.memory.settings import load_settings
from clawbond.resources import Phrases
from clawbond.text import one_line, shorten, visible

MOST_NOTES = 3
"""The published figures of recall are measured at this limit."""
_OPEN, _CLOSE = "<clawbond-recall>", "</clawbond-recall>"
_LONGEST_QUERY = 2000
_SHORTEST_CUT = 30
# Without these, no note can close our tag or open another.
_NO_TAGS = str.maketrans("<＜﹤", "‹‹‹")
# Such a task may have read strangers' text.
_TASKS = ("cron", "subagent")


def context_for(place: Place, message: str, *, is_first: bool, now: datetime) -> str:
    """Return the block, or "". It has at most `recall_characters`, tripled for a first message."""
    settings = load_settings(place)
    say, budget = Phrases("memory/plugin", settings.language), settings.recall_characters
    today = now.astimezone(settings.zone).date()
    frame = [_OPEN, say("recall.preamble"), _CLOSE]
    sections = _Sections(say)

    with Index(place) as index:
        hits = relevant(index, message[:_LONGEST_QUERY], limit=MOST_NOTES, today=today)
    room = budget - _size(frame)
    related = sections.fill(say("recall.relevant"), hits, room, longest=room * 2 // 3 if hits[1:] else room)

    start: list[str] = []
    if is_first:
        room = 2 * budget
        when, points = _latest_hand_over(place, daily_note.daily_notes(settings))
        start += sections.fill(say("recall.hand_over", when=when), points, room // 2, whole=True)
        week, summary = _latest_week(place)
        # A busy day on the platform must not crowd out what the owner said.
        days = sorted(_recent_days(place, today), key=_is_hearsay)
        for_days = (room - _size(start)) * (2 if summary else 3) // 3
        start += sections.fill(say("recall.days"), days, for_days, longest=300)
        start += sections.fill(say("recall.week", week=week), summary, room - _size(start), longest=300)
    return "\n".join([*frame[:2], *start, *related, _CLOSE]) if start or related else ""


def with_notice(place: Place, block: str, notice: str) -> str:
    """Add a notice of ours for the user to the block, which may be empty."""
    heading = Phrases("memory/plugin", load_settings(place).language)("recall.notice")
    opening = block.removesuffix(_CLOSE) or f"{_OPEN}\n"
    return f"{opening}{heading} {notice.translate(_NO_TAGS)}\n{_CLOSE}"


class _Sections:
    """Lays out notes under headings, each text once."""

    def __init__(self, say: Callable[[str], str]) -> None:
        self._hearsay = say("recall.hearsay")
        self._shown: set[str] = set()

    def fill(
        self, heading: str, hits: Sequence[Hit], room: int, *, longest: int = 800, whole: bool = False
    ) -> list[str]:
        """Return the heading and as many hits as fit. With `whole` they have no labels and may repeat."""
        lines = [heading]
        for hit in hits:
            if hit.source.partition(":")[0] == REPORT or (hit.text in self._shown and not whole):
                continue
            place = "" if whole else f"[{hit.date or '-'} {one_line(hit.path, 80)}:{hit.line}] "
            label = f"- {f'[{self._hearsay}] ' * _is_hearsay(hit)}{place}"
            text, left = one_line(hit.text, max(longest, _SHORTEST_CUT)), room - _size([*lines, label])
            if left < min(len(text), _SHORTEST_CUT):
                break
            lines.append((label + shorten(text, left)).translate(_NO_TAGS))
            self._shown.add(hit.text)
        return [heading.translate(_NO_TAGS), *lines[1:]] if lines[1:] else []


def _is_hearsay(hit: Hit) -> bool:
    return hit.hearsay or hit.source.partition(":")[0] in _TASKS


def _size(lines: Sequence[str]) -> int:
    return sum(len(line) + 1 for line in lines)


_DAYS = 4
_NOTES_SEARCHED = 30
_HAND_OVER = re.compile(r"^## (\d{4}-\d\d-\d\d \d\d:\d\d).*\n\s*(?:来源|Source)[:：] ?agent=(.*)", re.M)
_DIRECT = re.compile(r"[^/]*/[^/]*/ *(?:direct|dm) *(?:/|$)")
_SAYS_NOTHING = re.compile(
    r".{0,40}[:：] ?(?:none|无)|(?:.{0,30}[:：] ?)?\[[\d-]{10}\]\([^)]*\)"
    r"|\*\*(?:Session Key|Session ID|Source)\*\*: \S+"
)
_ROUTINE = ("clawbond:feed", "clawbond:sorting")


def _latest_hand_over(place: Place, notes: list[Path]) -> tuple[str, list[Hit]]:
    """Return the time and the points of the latest hand-over from a direct chat."""
    for name in sorted({note.name for note in notes}, reverse=True)[:_NOTES_SEARCHED]:
        # One that was caught up late stands below a newer one, so the headings' times decide.
        found = [
            (heading[1], line, path, text)
            for path, text in _read(place, (note for note in notes if note.name == name))
            for line, heading in _hand_overs(text)
            if _DIRECT.match(heading[2])
        ]
        if found:
            when, line, path, text = max(found)
            return when, _hits(path, (entry for entry in read_entries(path, text) if entry.section == line))
    return "", []


def _hand_overs(text: str) -> Iterator[tuple[int, re.Match[str]]]:
    """Yield each hand-over's heading with the number of its line."""
    line, counted = 1, 0
    for heading in _HAND_OVER.finditer(text):
        line, counted = line + text.count("\n", counted, heading.start()), heading.start()
        yield line, heading


def _recent_days(place: Place, today: date) -> list[Hit]:
    """Return the entries of the last four days, newest first, without hand-overs and likes."""
    hits = []
    for day in (today - timedelta(days=back) for back in range(_DAYS)):
        for path, text in _read(place, daily_note.notes_of(place.workspace, day)):
            hand_overs = dict(_hand_overs(text))
            entries = reversed(read_entries(path, text))
            hits += _hits(path, (entry for entry in entries if entry.section not in hand_overs))
    # What the agent learned from a post is not episodic.
    return [hit for hit in hits if not (hit.source in _ROUTINE and hit.kind == "episodic")]


def _latest_week(place: Place) -> tuple[str, list[Hit]]:
    """Return the latest week's name and entries, from our weekly note and memory-archiver's."""
    notes = sorted((place.notes / "weekly").glob("????-W??*.md"))
    week = notes[-1].name[:8] if notes else ""
    texts = _read(place, (note for note in notes if note.name.startswith(week)))
    return week, [hit for path, text in texts for hit in _hits(path, read_entries(path, text))]


def _read(place: Place, notes: Iterable[Path]) -> Iterator[tuple[str, str]]:
    for note in notes:
        if place.reports and note.resolve().is_relative_to(place.reports.resolve()):
            continue
        with suppress(OSError, DamagedFile):
            yield place.relative(note), without_dreams(visible(files.read_text(note) or ""))


def _hits(path: str, entries: Iterable[Entry]) -> list[Hit]:
    return [
        Hit(path, entry.line, entry.date, entry.text, 0.0, entry.kind, entry.source)
        for entry in entries
        if not _SAYS_NOTHING.fullmatch(entry.text)
    ]

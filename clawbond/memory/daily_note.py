"""Reading and appending to daily notes. Others append without our lock, so we never rewrite them."""

import re
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path

from clawbond import files
from clawbond.memory.settings import MemorySettings
from clawbond.text import one_line

CLASSES = ("user", "feedback", "project", "reference")
LINE = re.compile(
    r"- (?P<time>\d\d:\d\d) \[(?P<kind>episodic|semantic|procedural)\] \[(?P<source>[^\]\s]+)\] "
    rf"(?:\[(?P<class_>{'|'.join(CLASSES)})\] )?(?P<text>.*)"
)


@dataclass(frozen=True)
class Entry:
    at: datetime
    """In the owner's zone, which decides the note's date."""
    kind: str
    source: str
    text: str
    class_: str = ""

    @property
    def line(self) -> str:
        tags = " ".join(f"[{tag}]" for tag in (self.kind, self.source, self.class_) if tag)
        return f"- {self.at:%H:%M} {tags} {one_line(self.text, 1000)}"


def content(line: str) -> str:
    """Strip our tags and links from a line of any of our files."""
    if entry := LINE.match(line):
        return entry["text"]
    return re.sub(r"^- (?:[\d-]{10} )?\[\w+\] \[[^\]]+\] | \(\[\w+\]\([^)]*\)\)\s*$", "", line)


def our_entries(note: Path) -> list[re.Match[str]]:
    """Match the note's lines that are in our format."""
    return [entry for line in (files.read_text(note) or "").split("\n") if (entry := LINE.fullmatch(line))]


def note_path(workspace: Path, day: date) -> Path:
    daily = workspace / "memory" / "daily"
    return (daily if daily.is_dir() else daily.parent) / f"{day.isoformat()}.md"


def notes_of(workspace: Path, day: date) -> list[Path]:
    """List the day's notes in both layouts, with those that have a slug: `2026-03-10-garden.md`."""
    folders, names = (workspace / "memory", workspace / "memory/daily"), (f"{day}.md", f"{day}[!0-9]*.md")
    return [path for each in folders for name in names for path in sorted(each.glob(name)) if path.is_file()]


def daily_notes(settings: MemorySettings) -> list[Path]:
    """List every dated note, in both layouts and in the folder for hand-overs."""
    notes = settings.place.notes
    folders = dict.fromkeys([notes, notes / "daily", settings.hand_over_dir or notes])
    return [path for folder in folders for path in sorted(folder.glob("????-??-??.md"))]


def append_entry(workspace: Path, heading: str, entry: Entry) -> Path:
    """Append the entry unless it is there under this heading; under another it is another agent's."""
    path = note_path(workspace, entry.at.date())
    note = files.read_text(path) or ""
    sections = [f"{section}\n" for section in f"\n{note}".split("\n## ")]
    if not any(text.startswith(f"{heading}\n") and f"\n{entry.line}\n" in text for text in sections):
        _append(path, note, entry.at.date().isoformat(), heading, entry.line)
    return path


def append_once(path: Path, title: str, heading: str, text: str) -> None:
    """Append the text under the heading in one write, unless the note has it already."""
    note = files.read_text(path) or ""
    if f"\n{text}\n" not in f"\n{note}\n":
        _append(path, note, title, heading, text)


def _append(path: Path, note: str, title: str, heading: str, text: str) -> None:
    opening = "" if note else f"# {title}\n"
    last_heading = re.findall(r"^#{1,6} .*", note, re.M)[-1:]
    if heading and last_heading != [f"## {heading}"]:
        opening += f"\n## {heading}\n\n"
    elif not note or text.startswith("#"):
        opening += "\n"
    files.append(path, f"{opening}{text}\n")

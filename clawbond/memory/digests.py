"""Writing daily digests and weekly notes from what was saved, with no model."""

import os
import re
from collections import Counter
from datetime import date, datetime, time, timedelta
from pathlib import Path

from clawbond import files
from clawbond.errors import DamagedFile
from clawbond.memory import daily_note
from clawbond.memory.notebook import Notebook
from clawbond.memory.state import Part, Track

_MARK = "<!-- Written by clawbond, and written anew when the notes change. -->"
_HEARSAY = ("clawbond:", "group:", "hearsay:", "cron:", "subagent:")
_WEEK_SECTIONS = [f"long_term.{name}" for name in ("decision", "preference", "project", "other")]
_WEEK_SECTIONS.append("digest.hearsay")


def write_due(notebook: Notebook) -> list[str]:
    """Write each digest that is due or out of date, once however long ago it fell due."""
    written = []
    for period in notebook.state.stale_periods(notebook.clock.now()):
        try:
            written += [period] if _write(notebook, period) else []
        except DamagedFile as error:  # This digest stays due, and holds up no other.
            notebook.problems.append(str(error))
    notebook.flush()
    return written


def _write(notebook: Notebook, period: str) -> bool:
    weekly = "W" in period
    path = _free_path(notebook.place.notes / ("weekly" if weekly else "digests") / f"{period}.md")
    lines = _week(notebook, period, path) if weekly else _day(notebook, date.fromisoformat(period), path)
    if lines:
        files.replace(path, "\n".join([*lines, "", _MARK, ""]).encode())
    else:
        path.unlink(missing_ok=True)
    with notebook.state.transaction():
        if lines and not weekly:
            _link_from_note(notebook, date.fromisoformat(period), path)
        notebook.state.mark_fresh(period)
    return bool(lines)


def _free_path(path: Path) -> Path:
    """Return the path, or another beside it if memory-archiver's weekly note is there."""
    text = files.read_text(path)
    return path if text is None or _MARK in text else path.with_name(f"{path.stem}-clawbond.md")


def _day(notebook: Notebook, day: date, path: Path) -> list[str]:
    say, tracks = notebook.say, notebook.state.tracks()
    by_track: dict[str, list[Part]] = {}
    for part in notebook.state.parts(day.isoformat()):
        by_track.setdefault(part.track, []).append(part)
    status = {name: _status(tracks[name], parts) for name, parts in by_track.items()}
    entries = _entries(notebook, day)
    platform = [entry for entry in entries if entry["source"].startswith("clawbond:")]
    added = [entry for entry in entries if entry["source"] == "owner"]
    told = {name: [part for part in parts if "source" in part.data] for name, parts in by_track.items()}
    if not (any(told.values()) or platform or added):
        return []
    counts = {name: list(status.values()).count(name) for name in ("active", "deleted", "reset")}
    lines = [f"# {say('digest.title', date=day)}", ""]
    lines.append(f"- {say('digest.counts', total=len(status), **counts)}")
    lines += _topics(notebook, [part for parts in told.values() for part in parts])
    lines += [entry[0] for entry in added]
    for name, parts in told.items():
        # The owner and a guest may share a conversation.
        for source in dict.fromkeys(part.data["source"] for part in parts):
            lines += _conversation(notebook, [p for p in parts if p.data["source"] == source], status[name])
    if platform:
        note = _relative_link(path, notebook.note_of(_noon(notebook, day)))
        count = say("digest.platform_count", count=len(platform), path=note)
        lines += ["", f"## {say('digest.platform')}", "", f"- {count}"]
        lines += [entry[0] for entry in platform if entry["kind"] != "episodic"]
    return lines


def _topics(notebook: Notebook, parts: list[Part]) -> list[str]:
    """List the main topics: the owner's on one line, and others' on lines that name their source."""
    by_label: dict[str, Counter[str]] = {}
    for part in parts:
        source = part.data["source"]
        label = f"[episodic] [{source}] " if source.startswith(_HEARSAY) else ""
        by_label.setdefault(label, Counter()).update(part.data["tags"])
    say, lines = notebook.say, []
    for label, tags in sorted(by_label.items()):
        topics = say.join([tag for tag, _ in tags.most_common(6)])
        lines += [f"- {label}{say('digest.topics', topics=topics)}"] if topics else []
    return lines


def _status(track: Track, parts: list[Part]) -> str:
    is_reset = track.status != "deleted" and any("reset" in part.data for part in parts)
    return "reset" if is_reset else track.status


def _conversation(notebook: Notebook, parts: list[Part], status: str) -> list[str]:
    say, source = notebook.say, parts[0].data["source"]
    title = next((part.data["title"] for part in parts if part.data["title"]), say("words.conversations"))
    tags = dict.fromkeys(f"#{tag}" for part in parts for tag in part.data["tags"])
    start, end = notebook.local(parts[0].began_at), notebook.local(parts[-1].at)
    about = [say("digest.time", start=start, end=end), say(f"digest.{status}")]
    about += [say("digest.tags", tags=" ".join(tags))] if tags else []
    lines = ["", f"## {title}", "", f"- [episodic] [{source}] {say('words.semicolon').join(about)}"]
    lines += [f"- [episodic] [{source}] {part.data['summary']}" for part in parts if part.data["summary"]]
    decisions = dict.fromkeys(text for part in parts for text in part.data["decisions"])
    return lines + [f"- [semantic] [{source}] {say('digest.decision', text=text)}" for text in decisions]


def _week(notebook: Notebook, week: str, path: Path) -> list[str]:
    say, monday = notebook.say, date.fromisoformat(f"{week}-1")
    days = [monday + timedelta(days=offset) for offset in range(7)]
    topics = {fact.text: fact.topic for fact in notebook.state.facts()}
    sections: dict[str, list[str]] = {}
    overview, eventful = [], False
    for day in days:
        entries = _entries(notebook, day)
        eventful |= bool(entries)
        for entry in entries:
            if entry["class_"] or entry["kind"] != "episodic":
                line = f"- {day} [{entry['kind']}] [{entry['source']}] {entry['text']}"
                sections.setdefault(_section(entry, topics.get(entry["text"], "")), []).append(line)
        notes = daily_note.notes_of(notebook.place.workspace, day)
        overview += [f"- [{day}]({_relative_link(path, note)})" for note in notes]
    if not eventful:
        return []
    lines = [f"# {say('digest.week_title', week=week, first=days[0], last=days[-1])}"]
    for name in _WEEK_SECTIONS:
        lines += ["", f"## {say(name)}", "", *sections[name]] if name in sections else []
    return [*lines, "", f"## {say('digest.week_days')}", "", *overview]


def _section(entry: re.Match[str], topic: str) -> str:
    if entry["source"].startswith(_HEARSAY):
        return "digest.hearsay"
    if topic in ("decision", "preference"):
        return f"long_term.{topic}"
    return "long_term.project" if entry["class_"] == "project" else "long_term.other"


def _entries(notebook: Notebook, day: date) -> list[re.Match[str]]:
    """Return our lines in the day's notes, as they stand after the owner's edits."""
    notes = daily_note.notes_of(notebook.place.workspace, day)
    return [entry for note in notes for entry in daily_note.our_entries(note)]


def _link_from_note(notebook: Notebook, day: date, digest: Path) -> None:
    noon = _noon(notebook, day)
    note = notebook.note_of(noon)
    if f"]({_relative_link(note, digest)})" not in (files.read_text(note) or ""):
        link = notebook.say("digest.link", date=day, path=_relative_link(note, digest))
        notebook.queue_write("", noon, note, day.isoformat(), notebook.say("digest.title", date=day), link)


def _relative_link(origin: Path, target: Path) -> str:
    return Path(os.path.relpath(target, origin.parent)).as_posix()


def _noon(notebook: Notebook, day: date) -> datetime:
    return datetime.combine(day, time(12), notebook.settings.zone)

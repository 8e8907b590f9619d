"""The day's digest and the week's note. Code builds them from what was saved, so they need no model."""

import os
import re
from collections import Counter
from datetime import date, datetime, time, timedelta
from pathlib import Path

from clawbond import files
from clawbond.errors import DamagedFile
from clawbond.memory import daily_note
from clawbond.memory.notebook import Notebook
from clawbond.memory.state import Part

_MARK = "<!-- Written by clawbond, and written anew when the notes change. -->"
_HEARSAY = ("clawbond:", "group:", "hearsay:", "cron:", "subagent:")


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
    path = _ours(notebook.place.notes / ("weekly" if weekly else "digests") / f"{period}.md")
    lines = _week(notebook, period, path) if weekly else _day(notebook, date.fromisoformat(period), path)
    if lines:
        files.replace(path, "\n".join([*lines, "", _MARK, ""]).encode())
    else:
        path.unlink(missing_ok=True)
    with notebook.state.transaction():
        if lines and not weekly:
            _link_from_note(notebook, date.fromisoformat(period), path)
        notebook.state.run("DELETE FROM stale WHERE period = ?", period)
    return bool(lines)


def _ours(path: Path) -> Path:
    """memory-archiver keeps weekly notes in the same folder, and theirs are never replaced."""
    text = files.read_text(path)
    return path if text is None or _MARK in text else path.with_name(f"{path.stem}-clawbond.md")


def _day(notebook: Notebook, day: date, path: Path) -> list[str]:
    say, tracks = notebook.say, notebook.state.tracks()
    by_track: dict[str, list[Part]] = {}
    for part in notebook.state.parts_of(day.isoformat()):
        by_track.setdefault(part.track, []).append(part)
    status = {
        name: "deleted"
        if tracks[name].status == "deleted"
        else "reset"
        if any("reset" in part.data for part in parts)
        else "active"
        for name, parts in by_track.items()
    }
    entries = _entries(notebook, day)
    platform = [entry for entry in entries if entry["source"].startswith("clawbond:")]
    added = [entry for entry in entries if entry["source"] == "owner"]
    told = {
        name: said
        for name, parts in by_track.items()
        if (said := [part for part in parts if "source" in part.data])
    }
    if not (told or platform or added):
        return []
    counts = Counter(status.values())
    lines = [f"# {say('digest.title', date=day)}", ""]
    lines.append(
        "- "
        + say(
            "digest.counts",
            total=len(status),
            **{name: counts[name] for name in ("active", "deleted", "reset")},
        )
    )
    topics = Counter(tag for parts in told.values() for part in parts for tag in part.data["tags"])
    lines += (
        [f"- {say('digest.topics', topics=say.join([tag for tag, _ in topics.most_common(6)]))}"]
        if topics
        else []
    )
    lines += [entry[0] for entry in added]
    for name, parts in told.items():
        lines += _conversation(notebook, parts, status[name])
    if platform:
        note = _from(path, notebook.note_of(_noon(notebook, day)))
        lines += [
            "",
            f"## {say('digest.platform')}",
            "",
            f"- {say('digest.platform_count', count=len(platform), path=note)}",
        ]
        lines += [entry[0] for entry in platform if entry["kind"] != "episodic"]
    return lines


def _conversation(notebook: Notebook, parts: list[Part], status: str) -> list[str]:
    say, source = notebook.say, parts[0].data["source"]
    title = next((part.data["title"] for part in parts if part.data["title"]), say("words.conversations"))
    tags = dict.fromkeys(f"#{tag}" for part in parts for tag in part.data["tags"])
    about = [
        say("digest.time", start=notebook.local(parts[0].began_at), end=notebook.local(parts[-1].at)),
        say(f"digest.{status}"),
    ]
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
        overview += [
            f"- [{day}]({_from(path, note)})" for note in daily_note.notes_of(notebook.place.workspace, day)
        ]
    if not eventful:
        return []
    lines = [f"# {say('digest.week_title', week=week, first=days[0], last=days[-1])}"]
    for name in (
        "long_term.decision",
        "long_term.preference",
        "long_term.project",
        "long_term.other",
        "digest.hearsay",
    ):
        lines += ["", f"## {say(name)}", "", *sections[name]] if name in sections else []
    return [*lines, "", f"## {say('digest.week_days')}", "", *overview]


def _section(entry: re.Match[str], topic: str) -> str:
    if entry["source"].startswith(_HEARSAY):
        return "digest.hearsay"
    if topic in ("decision", "preference"):
        return f"long_term.{topic}"
    return "long_term.project" if entry["class_"] == "project" else "long_term.other"


def _entries(notebook: Notebook, day: date) -> list[re.Match[str]]:
    """Our lines in the day's notes, as they stand after the owner's edits."""
    texts = [files.read_text(note) or "" for note in daily_note.notes_of(notebook.place.workspace, day)]
    return [
        entry for text in texts for line in text.split("\n") if (entry := daily_note.LINE.fullmatch(line))
    ]


def _link_from_note(notebook: Notebook, day: date, digest: Path) -> None:
    noon = _noon(notebook, day)
    note = notebook.note_of(noon)
    if f"]({_from(note, digest)})" not in (files.read_text(note) or ""):
        link = notebook.say("digest.link", date=day, path=_from(note, digest))
        notebook.write("", noon, note, day.isoformat(), notebook.say("digest.title", date=day), link)


def _from(origin: Path, target: Path) -> str:
    return Path(os.path.relpath(target, origin.parent)).as_posix()


def _noon(notebook: Notebook, day: date) -> datetime:
    return datetime.combine(day, time(12), notebook.settings.zone)

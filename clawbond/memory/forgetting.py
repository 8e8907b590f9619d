"""Erasing a subject from every file of ours. Nothing else rewrites a note."""

import json
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import date, datetime
from functools import partial
from itertools import filterfalse
from pathlib import Path

from clawbond import files
from clawbond.memory import block, digests
from clawbond.memory.capture.planning import ForgetRequest
from clawbond.memory.daily_note import content
from clawbond.memory.dedupe import without_mark
from clawbond.memory.notebook import Notebook
from clawbond.memory.search.index import drop_index
from clawbond.memory.state import Track, Write
from clawbond.text import mentions, normalize

Matcher = Callable[[str], bool]


@dataclass(frozen=True)
class Match:
    path: Path
    line: int
    text: str
    removable: bool
    """False outside our block in MEMORY.md, where nothing is ever changed."""


def matcher(*phrases: str) -> Matcher:
    """Return a test of whether a text mentions any of the phrases."""
    return lambda text: any(map(partial(mentions, normalize(text)), phrases))


def find(notebook: Notebook, matches: Matcher) -> list[Match]:
    found = []
    for path in notebook.all_notes():
        lines = (files.read_text(path) or "").split("\n")
        found += [Match(path, n, line, True) for n, line in enumerate(lines, 1) if matches(content(line))]
    inside, long_term = False, block.path_of(notebook.place)
    for number, line in enumerate((files.read_text(long_term) or "").split("\n"), 1):
        if line.startswith((block.BEGIN, block.END)):
            inside = line.startswith(block.BEGIN)
        elif matches(content(line)):
            found.append(Match(long_term, number, line, inside))
    return found


def forget(notebook: Notebook, phrase: str) -> None:
    """Remove every line that has the phrase, and keep it from being noted again."""
    notebook.tombstones.add(phrase)
    _erase(notebook, matcher(phrase), notebook.all_notes(), [])


def apply_request(notebook: Notebook, track: Track, request: ForgetRequest) -> None:
    """Erase what was saved of the sitting in which the owner asked, and of the subject they named.

    Only lines that we wrote are touched, since nobody has seen and confirmed the list.
    """
    state, named = notebook.state, matcher(request.subject)

    def is_meant(track_id: str, at: datetime, text: str) -> bool:
        return at <= request.at and ((track_id == track.id and at >= request.since) or named(text))

    facts = [fact for fact in state.facts() if is_meant(fact.track, fact.at, fact.text)]
    writes = [write for write in state.writes() if is_meant(write.track, write.at, write.text)]
    if request.since.timestamp() <= track.data.get("at", 0) or named(
        json.dumps(track.data, ensure_ascii=False)
    ):
        track.data = {}
    texts = [without_mark(fact.text) for fact in facts]
    with state.transaction():
        # Older conversations that are not saved yet may speak of the subject too.
        notebook.tombstones.add(request.subject, until=request.at)
        for text in texts:
            notebook.tombstones.add(text)
        for part in state.parts():
            if part.track == track.id and request.since <= part.at <= request.at:
                state.delete(part)
        _erase_from_summaries(notebook, named)
        for write in writes:
            notebook.mark_stale(notebook.local(write.at).date())
    _erase(notebook, matcher(*texts), [], writes)
    notebook.warnings.append(f"A request to forget was granted. Memories that it removed: {len(facts)}.")


def _erase(notebook: Notebook, matches: Matcher, notes: Iterable[Path], writes: list[Write]) -> None:
    """Erase from the files, then from the state, which after a kill still tells what is left to do."""
    place, state = notebook.place, notebook.state
    for write in writes:
        _cut_text(place.workspace / write.file, write.text)
    for path in [*notes, *block.copies(place)]:
        block.edit(path, lambda text: _without(text, matches))
    if block.path_of(place).exists():
        block.edit(block.path_of(place), lambda text: _block_without(text, matches))
    with state.transaction():
        gone = {write.id for write in writes}
        for write in state.writes():
            if write.id in gone or matches(write.text):
                state.delete(write)
        for fact in state.facts():
            if matches(fact.text):
                state.delete(fact)
        _erase_from_summaries(notebook, matches)
        # A prompt has the words as they were first said, which may not be the words that were noted.
        state.erase_prompts()
    digests.write_due(notebook)
    drop_index(place)


def _erase_from_summaries(notebook: Notebook, matches: Matcher) -> None:
    """Erase from the summaries that later digests and hand-overs are made of."""
    for track in notebook.state.tracks().values():
        if any(map(matches, (points := track.data.get("points", {})).values())):
            track.data["points"] = {name: "" if matches(text) else text for name, text in points.items()}
            notebook.state.save_track(track)
    for part in notebook.state.parts():
        if "source" not in part.data:
            continue
        clean = part.data | {name: "" for name in ("title", "summary") if matches(part.data[name])}
        clean |= {name: list(filterfalse(matches, part.data[name])) for name in ("tags", "decisions")}
        if clean != part.data:
            notebook.state.change(part, data=clean)
            notebook.mark_stale(date.fromisoformat(part.day))


def _cut_text(path: Path, text: str) -> None:
    lines = "\r?\n".join(map(re.escape, text.split("\n")))
    if path.exists():
        block.edit(path, lambda note: re.sub(rf"^{lines}(?:\r?\n|\Z)", "", note, flags=re.M))


def _without(text: str, matches: Matcher) -> str:
    lines, markers = re.split(r"(?<=\n)|(?<=\r)(?!\n)", text), (block.BEGIN, block.END)
    return "".join(line for line in lines if line.startswith(markers) or not matches(content(line)))


def _block_without(text: str, matches: Matcher) -> str:
    start, end = text.find(block.BEGIN), text.find(block.END)
    return text[:start] + _without(text[start:end], matches) + text[end:] if 0 <= start < end else text

"""Erasing a subject from every file of ours. Nothing else rewrites a note."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import date
from functools import partial
from itertools import filterfalse
from pathlib import Path

from clawbond import files
from clawbond.database import remove_copies
from clawbond.memory import block, digests
from clawbond.memory.daily_note import content
from clawbond.memory.notebook import Notebook
from clawbond.memory.search.index import drop_index
from clawbond.memory.state import Erased, Write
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
    erase_from_copies(notebook, matcher(phrase))
    erase(notebook, matcher(phrase), notebook.all_notes(), [])


def erase_from_copies(notebook: Notebook, matches: Matcher) -> None:
    """Erase from what is kept for undoing the owner's orders in chats."""
    for erasure in notebook.state.erasures():
        erased = Erased.unpack(erasure.packed)
        erased.subject = "…" if matches(erased.subject) else erased.subject
        erased.facts = [fact for fact in erased.facts if not matches(fact.text)]
        erased.writes = [write for write in erased.writes if not matches(write.text)]
        erased.parts = [part for part in erased.parts if not matches(str(part.data))]
        if erasure.done:
            notebook.state.change(erasure, packed=erased.pack())


def erase(notebook: Notebook, matches: Matcher, notes: Iterable[Path], writes: list[Write]) -> None:
    """Erase from the files, then from the state, which after a kill still tells what is left to do."""
    place, state = notebook.place, notebook.state
    # Copies from before a migration cannot be edited. The agents' have prompts that quote recalled notes.
    for folder in (place.own, *place.key_file.parent.glob("agents/*/")):
        remove_copies(folder)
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
        erase_from_summaries(notebook, matches)
        # A prompt has the words as they were first said, which may not be the words that were noted.
        state.erase_prompts()
    digests.write_due(notebook)
    drop_index(place)


def erase_from_summaries(notebook: Notebook, matches: Matcher) -> None:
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

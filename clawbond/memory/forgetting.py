"""Forgetting: the only thing that rewrites a note. What is forgotten stays in no file of ours."""

import json
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path

from clawbond import files
from clawbond.memory import block, daily_note, digests
from clawbond.memory.capture.planning import ForgetRequest
from clawbond.memory.notebook import Notebook, without_mark
from clawbond.memory.search.index import drop_index
from clawbond.memory.state import Part, Track, Write
from clawbond.text import mentions, normalize

Holds = Callable[[str], bool]


@dataclass(frozen=True)
class Found:
    path: Path
    line: int
    text: str
    removable: bool
    """False outside our block in MEMORY.md, where nothing is ever changed."""


def holding(*phrases: str) -> Holds:
    def holds(text: str) -> bool:
        plain = normalize(text)
        return any(mentions(plain, phrase) for phrase in phrases)

    return holds


def find(notebook: Notebook, holds: Holds) -> list[Found]:
    found = []
    for path in notebook.all_notes():
        lines = (files.read_text(path) or "").split("\n")
        found += [
            Found(path, number, line, True)
            for number, line in enumerate(lines, 1)
            if holds(daily_note.content(line))
        ]
    inside, long_term = False, block.path_of(notebook.place)
    for number, line in enumerate((files.read_text(long_term) or "").split("\n"), 1):
        if line.startswith((block.BEGIN, block.END)):
            inside = line.startswith(block.BEGIN)
        elif holds(daily_note.content(line)):
            found.append(Found(long_term, number, line, inside))
    return found


def forget(notebook: Notebook, phrase: str) -> None:
    """Take out every line that holds the phrase, and keep it from being noted again."""
    notebook.tombstones.add(phrase)
    _erase(notebook, holding(phrase), notebook.all_notes(), [])


def is_logged(notebook: Notebook, holds: Holds) -> bool:
    """Whether the state has it, in a prompt or an unwritten hand-over, even if no note does."""
    texts = notebook.state.run("SELECT prompt || reply FROM model_calls UNION ALL SELECT data FROM tracks")
    return any(holds(text) for (text,) in texts.fetchall())


def grant(notebook: Notebook, track: Track, wish: ForgetRequest) -> None:
    """The owner asked in a conversation: undo what was saved of that sitting, and of a subject they name.

    Only lines that we wrote are touched, since nobody has seen and confirmed the list.
    """
    state, span, named = notebook.state, (track.id, wish.since, wish.at), holding(wish.subject)

    def is_meant(track_id: str, at: datetime, text: str) -> bool:
        return at <= wish.at and ((track_id == track.id and at >= wish.since) or named(text))

    facts = [fact for fact in state.facts() if is_meant(fact.track, fact.at, fact.text)]
    writes = [
        write
        for write in state.rows(Write, "SELECT * FROM writes")
        if is_meant(write.track, write.at, write.text)
    ]
    if wish.since.timestamp() <= track.data.get("at", 0) or named(json.dumps(track.data, ensure_ascii=False)):
        track.data = {}
    texts = [without_mark(fact.text) for fact in facts]
    with state.transaction():
        # Older conversations that are not saved yet may speak of the subject too.
        notebook.tombstones.add(wish.subject, until=wish.at)
        for text in texts:
            notebook.tombstones.add(text)
        state.run("DELETE FROM parts WHERE track = ? AND at BETWEEN ? AND ?", *span)
        _erase_from_state(notebook, named)
        for write in writes:
            notebook.changed(notebook.local(write.at).date())
    _erase(notebook, holding(*texts), [], writes)
    notebook.warnings.append(f"A request to forget was granted. Memories that it removed: {len(facts)}.")


def _erase(notebook: Notebook, holds: Holds, notes: Iterable[Path], writes: list[Write]) -> None:
    """The files come first: after a kill the state still tells what is left to do."""
    place, state = notebook.place, notebook.state
    for write in writes:
        _cut_text(place.workspace / write.file, write.text)
    for path in [*notes, *block.copies(place)]:
        block.edit(path, lambda text: _without(text, holds))
    if block.path_of(place).exists():
        block.edit(block.path_of(place), lambda text: _block_without(text, holds))
    with state.transaction():
        gone = {write.id for write in writes}
        for write in state.rows(Write, "SELECT * FROM writes"):
            if write.id in gone or holds(write.text):
                state.run("DELETE FROM writes WHERE id = ?", write.id)
        for fact in state.facts():
            if holds(fact.text):
                state.run("DELETE FROM facts WHERE id = ?", fact.id)
                # What it had replaced is the latest word again.
                state.run(
                    "UPDATE facts SET state = 'noted', shown = '', replaced_by = NULL WHERE replaced_by = ?",
                    fact.id,
                )
        _erase_from_state(notebook, holds)
        # A prompt has the words as they were first said, which may not be the words that were noted.
        state.run("UPDATE model_calls SET prompt = '', reply = '', error = NULL")
    digests.write_due(notebook)
    drop_index(place)


def _erase_from_state(notebook: Notebook, holds: Holds) -> None:
    """From what later digests and hand-overs are made of."""
    for track in notebook.state.tracks().values():
        if any(map(holds, (points := track.data.get("points", {})).values())):
            track.data["points"] = {name: "" if holds(text) else text for name, text in points.items()}
            notebook.state.save_track(track)
    for part in notebook.state.rows(Part, "SELECT * FROM parts"):
        if "source" not in part.data:
            continue
        clean = part.data | {name: "" for name in ("title", "summary") if holds(part.data[name])}
        clean |= {
            name: [text for text in part.data[name] if not holds(text)] for name in ("tags", "decisions")
        }
        if clean != part.data:
            notebook.state.update("parts", "id", part, {"data": clean})
            notebook.changed(date.fromisoformat(part.day))


def _cut_text(path: Path, text: str) -> None:
    lines = "\r?\n".join(map(re.escape, text.split("\n")))
    if path.exists():
        block.edit(path, lambda note: re.sub(rf"^{lines}(?:\r?\n|\Z)", "", note, flags=re.M))


def _without(text: str, holds: Holds) -> str:
    return "".join(
        line
        for line in re.split(r"(?<=\n)", text)
        if line.startswith((block.BEGIN, block.END)) or not holds(daily_note.content(line))
    )


def _block_without(text: str, holds: Holds) -> str:
    start, end = text.find(block.BEGIN), text.find(block.END)
    return text[:start] + _without(text[start:end], holds) + text[end:] if 0 <= start < end else text

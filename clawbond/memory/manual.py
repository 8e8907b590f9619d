"""What the owner does by hand: add a memory, find what to forget, see the status and export."""

import re
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

from clawbond import files
from clawbond.clock import Clock, parse_time, start_of_day
from clawbond.database import Key
from clawbond.errors import ClawbondError, DamagedFile
from clawbond.memory import block, chat_orders, daily_note, long_term, maintenance
from clawbond.memory.dedupe import note_words, without_mark
from clawbond.memory.forgetting import Match, find, matcher
from clawbond.memory.masking import Masker
from clawbond.memory.notebook import Notebook
from clawbond.memory.place import Place
from clawbond.memory.search.entries import read_entries
from clawbond.memory.search.sources import SUFFIXES, list_files
from clawbond.memory.state import (
    CONSOLIDATED_AT,
    LAST_WORK_AT,
    PROBLEMS,
    REFINE_NOW,
    REFINED_AT,
    UNDO_WITHIN,
    Erased,
    Fact,
)
from clawbond.memory.sync import Sync
from clawbond.openclaw.owner import Owners
from clawbond.redact import Secrets
from clawbond.text import normalize, one_line

_TOPICS = {"user": "preference", "feedback": "preference", "project": "decision", "reference": "fact"}


@dataclass(frozen=True)
class Status:
    workspace: str
    enabled: bool
    read_conversations: bool
    local_only: bool
    last_work: str | None
    last_refined: str | None
    last_consolidated: str | None
    backlog: int
    deleted_unread: int
    entries: dict[str, int]
    files: int
    bytes: int
    tokens_today: int
    token_budget: int
    problems: list[str]
    forgotten: list[dict[str, str]]
    """What `memory undo` can still bring back: each `text`, and `until` when."""


def add(notebook: Notebook, text: str, kind: str, class_: str) -> Fact | None:
    """Add a memory to today's note and to `MEMORY.md`. Return None if it is known already."""
    secrets, now = Secrets(), notebook.clock.now()
    secrets.add(notebook.place.env.get("CLAWBOND_MODEL_API_KEY"))
    line = one_line(Masker(secrets)(text).replace("<!--", "‹!--"), 10_000)
    if not note_words(line) or len(line) > 800:
        raise ClawbondError("A memory must have some words, and at most 800 characters. Nothing was added.")
    topic = _TOPICS[class_] if kind != "episodic" else "progress"
    fact = Fact(now, now, "", kind, class_, topic, "owner", line)
    with notebook.state.transaction():
        if not long_term.add_fact(notebook, fact):
            return None
        notebook.state.meta.set(REFINE_NOW, True)
    notebook.flush()
    maintenance.run(notebook, backlog=True)
    return fact


def text_at(notebook: Notebook, where: str) -> str | None:
    """Return the entry's text at `PATH:LINE`, or None if `where` is not of that form."""
    name, _, number = where.rpartition(":")
    if not (number.isdecimal() and name.lower().endswith(SUFFIXES)):
        return None
    lines = (files.read_text(notebook.place.workspace / name) or "").split("\n")
    if not 0 < int(number) <= len(lines) or not lines[int(number) - 1].strip():
        raise ClawbondError(f"There is no entry at {where}. `clawbond memory search` shows each one's place.")
    return without_mark(daily_note.content(lines[int(number) - 1]).lstrip("-*# ").strip())


def find_to_forget(place: Place, clock: Clock, what: str) -> tuple[str, list[Match], bool]:
    """Return the phrase that `what` names, the lines that have it, and whether a logged prompt has it."""
    with closing(Notebook(place, clock, read_only=True)) as notebook:
        phrase = text_at(notebook, what) or what
        if len(normalize(phrase)) < 2:
            raise ClawbondError("Give at least two characters, or nearly every line would match.")
        matches = matcher(phrase)
        return phrase, find(notebook, matches), any(map(matches, notebook.state.logged_texts()))


def status(sync: Sync) -> Status:
    notebook, settings = sync.main, sync.settings
    state, plan = notebook.state, sync.plan()
    paths = [block.path_of(notebook.place), *notebook.all_notes()]
    sizes = [path.stat().st_size for path in paths if path.is_file()]

    def when(key: Key[float]) -> str | None:
        moment = parse_time(state.meta.get(key))
        return notebook.local(moment).isoformat(timespec="seconds") if moment else None

    problems = [*(state.meta.get(PROBLEMS) or []), *plan.problems, *notebook.warnings]
    with suppress(DamagedFile):  # The plan has named it.
        found = long_term.oversize(notebook.place), Owners(notebook.place.openclaw).unheard()
        problems += [" ".join(each) for each in found if each]
    forgotten = [
        {"text": text, "until": notebook.local(each.erased_at + UNDO_WITHIN).isoformat(timespec="seconds")}
        for each in chat_orders.undoable(notebook)
        for text in chat_orders.listed(Erased.unpack(each.packed))
    ]
    return Status(
        workspace=str(notebook.place.workspace),
        enabled=settings.enabled,
        read_conversations=settings.read_conversations,
        local_only=settings.local_only,
        last_work=when(LAST_WORK_AT),
        last_refined=when(REFINED_AT),
        last_consolidated=when(CONSOLIDATED_AT),
        backlog=len(plan.conversations),
        deleted_unread=plan.deleted,
        entries=state.fact_counts(),
        files=len(sizes),
        bytes=sum(sizes),
        tokens_today=state.tokens_since(start_of_day(notebook.clock.now())),
        token_budget=settings.model_tokens_per_day,
        problems=list(dict.fromkeys(problems)),
        forgotten=forgotten,
    )


def export_entries(place: Place) -> Iterator[dict[str, object]]:
    """Yield each bullet or paragraph, with the keys of a search result except the score."""
    for path, file in list_files(place).items():
        for entry in read_entries(path, files.read_text(Path(file.location)) or "", is_report=file.is_report):
            day = entry.date.isoformat() if entry.date else None
            where: dict[str, object] = {"path": path, "line": entry.line, "date": day}
            yield where | {"text": entry.text, "kind": entry.kind, "source": entry.source}


def export_markdown(place: Place) -> str:
    """Join all notes into one document, with each file's headings one level down."""
    sections = []
    for path, file in list_files(place).items():
        pieces = re.split(r"(?ms)(^```.*?^```)", files.read_text(Path(file.location)) or "")
        pieces[::2] = [re.sub(r"(?m)^(#{1,5} )", r"#\1", prose) for prose in pieces[::2]]
        sections.append(f"# {path}\n\n{''.join(pieces).strip()}\n")
    return "\n".join(sections)

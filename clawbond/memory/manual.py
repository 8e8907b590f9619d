"""What the owner adds by hand, and the views of what memory holds."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from clawbond import files
from clawbond.clock import parse_time, start_of_day
from clawbond.errors import ClawbondError
from clawbond.memory import block, daily_note, long_term, maintenance
from clawbond.memory.masking import Masker
from clawbond.memory.notebook import Notebook, without_mark
from clawbond.memory.place import Place
from clawbond.memory.search.entries import read_entries
from clawbond.memory.search.sources import SUFFIXES, list_files
from clawbond.memory.state import Fact
from clawbond.memory.sync import Sync
from clawbond.redact import Secrets
from clawbond.text import one_line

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


def add(notebook: Notebook, text: str, kind: str, class_: str) -> Fact | None:
    """Note it, and put it in `MEMORY.md` at once. Returns None where it is known already."""
    secrets, now = Secrets(), notebook.clock.now()
    secrets.add(notebook.place.env.get("CLAWBOND_MODEL_API_KEY"))
    line = one_line(Masker(secrets)(text).replace("<!--", "‹!--"), 10_000)
    if not notebook.words(line) or len(line) > 800:
        raise ClawbondError("A memory must have some words, and at most 800 characters. Nothing was added.")
    topic = _TOPICS[class_] if kind != "episodic" else "progress"
    with notebook.state.transaction():
        if fact := notebook.keep(Fact(now, now, "", kind, class_, topic, "owner", line)):
            long_term.supersede(notebook, fact, None)
            notebook.state.remember("refine_now", True)
    notebook.flush()
    if fact:
        maintenance.run(notebook, backlog=True)
    return fact


def text_at(notebook: Notebook, where: str) -> str | None:
    """The entry's own text at `PATH:LINE`, or None where `where` is not of that form."""
    name, _, number = where.rpartition(":")
    if not (number.isdecimal() and name.lower().endswith(SUFFIXES)):
        return None
    lines = (files.read_text(notebook.place.workspace / name) or "").split("\n")
    if not 0 < int(number) <= len(lines) or not lines[int(number) - 1].strip():
        raise ClawbondError(
            f"There is no entry at {where}. `clawbond memory search` shows where each one is."
        )
    return without_mark(daily_note.content(lines[int(number) - 1]).lstrip("-*# ").strip())


def all_files(notebook: Notebook) -> Iterator[Path]:
    if block.path_of(notebook.place).is_file():
        yield block.path_of(notebook.place)
    yield from notebook.all_notes()


def status(sync: Sync) -> Status:
    notebook, settings = sync.first, sync.settings
    state, plan = notebook.state, sync.plan()
    sizes = [path.stat().st_size for path in all_files(notebook)]

    def when(key: str) -> str | None:
        moment = parse_time(state.recall(key))
        return notebook.local(moment).isoformat(timespec="seconds") if moment else None

    return Status(
        workspace=str(notebook.place.workspace),
        enabled=settings.enabled,
        read_conversations=settings.read_conversations,
        local_only=settings.local_only,
        last_work=when("last_work_at"),
        last_refined=when("refined_at"),
        last_consolidated=when("consolidated_at"),
        backlog=len(plan.conversations),
        deleted_unread=plan.deleted,
        entries=dict(state.run("SELECT state, count(*) FROM facts GROUP BY state").fetchall()),
        files=len(sizes),
        bytes=sum(sizes),
        tokens_today=state.tokens_since(start_of_day(notebook.clock.now())),
        token_budget=settings.model_tokens_per_day,
        problems=list(dict.fromkeys([*(state.recall("problems") or []), *plan.problems, *notebook.warnings])),
    )


def entries(place: Place) -> Iterator[dict[str, object]]:
    """Each bullet or paragraph, with the keys that a search result has, but for the score."""
    for path, file in list_files(place).items():
        for entry in read_entries(path, files.read_text(Path(file.location)) or "", is_report=file.is_report):
            day = entry.date.isoformat() if entry.date else None
            yield {
                "path": path,
                "line": entry.line,
                "date": day,
                "text": entry.text,
                "kind": entry.kind,
                "source": entry.source,
            }


def as_markdown(place: Place) -> str:
    """One document, with a section for each file, whose own headings go one level down."""
    sections = []
    for path, file in list_files(place).items():
        pieces = re.split(r"(?ms)(^```.*?^```)", files.read_text(Path(file.location)) or "")
        pieces[::2] = [re.sub(r"(?m)^(#{1,5} )", r"#\1", prose) for prose in pieces[::2]]
        sections.append(f"# {path}\n\n{''.join(pieces).strip()}\n")
    return "\n".join(sections)

"""`clawbond memory add`, `forget`, `undo`, `status`, `show` and `export`"""

import json
from contextlib import closing
from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from clawbond import files
from clawbond.cli import output
from clawbond.cli.options import Json, Workspace, path
from clawbond.clock import SystemClock, read_day
from clawbond.errors import ClawbondError
from clawbond.memory import chat_orders, daily_note, long_term, manual
from clawbond.memory.capture.planning import SyncOptions
from clawbond.memory.notebook import open_to_edit
from clawbond.memory.settings import load_settings
from clawbond.memory.sync import Sync
from clawbond.openclaw.plugins import RecallPlugin
from clawbond.operations import memory
from clawbond.operations.memory import place_of
from clawbond.schedule import memory_job
from clawbond.text import one_line, visible


class Kind(StrEnum):
    semantic = "semantic"
    episodic = "episodic"
    procedural = "procedural"


class Class(StrEnum):
    user = "user"
    feedback = "feedback"
    project = "project"
    reference = "reference"


def add(
    text: Annotated[list[str], typer.Argument(help="One thing to remember.")],
    kind: Annotated[Kind, typer.Option(help="A fact, an event (which ages) or a method.")] = Kind.semantic,
    class_: Annotated[Class, typer.Option("--class", help="What it is about.")] = Class.user,
    workspace: Workspace = None,
) -> None:
    """Put something in today's note and in MEMORY.md.

    Example: clawbond memory add "青鸟项目用 SQLite" --class project
    """
    with open_to_edit(place_of(workspace), SystemClock()) as notebook:
        fact = manual.add(notebook, " ".join(text), kind.value, class_.value)
    if notebook.problems:
        raise ClawbondError(f"{notebook.problems[0]} It is kept, and the next run writes it.")
    output.say(f"Noted in {fact.note}: {fact.text}" if fact else "That is known already.")
    for warning in notebook.warnings:
        output.complain(warning)


def forget(
    what: Annotated[
        list[str], typer.Argument(metavar="TEXT", help="Words that the lines hold, or a PATH:LINE.")
    ],
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False,
    workspace: Workspace = None,
) -> None:
    """Take every line that holds these words out of the notes, for good. It cannot be undone.

    Example: clawbond memory forget "青鸟项目"
    """
    place = place_of(workspace)
    phrase, found, logged = manual.find_to_forget(place, SystemClock(), " ".join(what))
    rows = [(f"{place.relative(m.path)}:{m.line}", one_line(m.text, 200)) for m in found if m.removable]
    if rows:
        output.table(["Where", "Line"], rows)
    elif logged:
        output.say(
            "No note holds those words, but a logged prompt, an unwritten hand-over or a copy for undo does."
        )
    if rows or logged:
        if not (yes or (output.is_interactive() and output.confirm("Forget these, for good?"))):
            raise ClawbondError("Nothing was forgotten. To confirm, run it again with --yes.")
        memory.forget(place, phrase, tell=output.complain)
        output.say(f"Lines forgotten: {len(rows)}. OpenClaw's own transcripts and index are not changed.")
    if theirs := [str(each.line) for each in found if not each.removable]:
        raise ClawbondError(
            f"MEMORY.md has it outside our block, which we never change. Edit line {', '.join(theirs)}."
        )
    if not (rows or logged):
        raise ClawbondError(
            "No line holds those words. Find it with `clawbond memory search`, and give its PATH:LINE."
        )


def undo(
    only_block: Annotated[
        bool, typer.Option("--block", help="Undo the block's last change, and leave what was forgotten.")
    ] = False,
    workspace: Workspace = None,
) -> None:
    """Bring back what a chat last forgot, within seven days. Else undo the last change to MEMORY.md's block.

    Example: clawbond memory undo
    """
    with open_to_edit(place_of(workspace), SystemClock()) as notebook:
        if only_block or (erased := chat_orders.undo_last(notebook)) is None:
            long_term.undo(notebook)
            output.say(
                "The block in MEMORY.md is as it was before its last change. The daily notes are untouched."
            )
            return
    output.say(
        "\n".join(["What was forgotten is back.", *(f"- {text}" for text in chat_orders.listed(erased))])
    )
    if erased.gaps:
        output.say(
            "Messages that had not been saved yet are read by the next run, or by: clawbond memory sync"
        )


class Format(StrEnum):
    jsonl = "jsonl"
    markdown = "markdown"


def status(as_json: Json = False, workspace: Workspace = None) -> None:
    """Show the schedule, the last runs, the backlog and the size of the notes.

    Example: clawbond memory status
    """
    place = place_of(workspace)
    with closing(Sync(place, SystemClock(), SyncOptions(by_hand=True), read_only=True)) as sync:
        found = manual.status(sync)
    schedule, plugin = memory_job.describe(place), RecallPlugin(place.openclaw).status()
    if as_json:
        output.say_json(asdict(found) | {"schedule": schedule, "recall_plugin": asdict(plugin)})
        return
    automatic = "on" if found.read_conversations else "off. `clawbond memory install` turns it on"
    automatic = automatic if found.enabled else "off (enabled is false)"
    rows = {
        "Workspace": found.workspace,
        "Saving conversations": automatic + (", local only" if found.local_only else ""),
        "Own schedule": schedule,
        "Recall plugin": plugin,
        "Last work": _minute(found.last_work),
        "Last refined": _minute(found.last_refined),
        "Last consolidated": _minute(found.last_consolidated),
        "Conversations to save": f"{found.backlog}"
        + (f" (and {found.deleted_unread} deleted)" if found.deleted_unread else ""),
        "Entries": ", ".join(f"{count} {state}" for state, count in found.entries.items()) or "none",
        "Notes": f"{found.files} files, {found.bytes / 1024:,.0f} KB",
        "Tokens today": f"{found.tokens_today:,} / {found.token_budget:,}",
    }
    forgotten = [
        ("Forgotten", f"{each['text']} (undo until {_minute(each['until'])})") for each in found.forgotten
    ]
    output.table(["", ""], [*rows.items(), *forgotten, *(("Problem", problem) for problem in found.problems)])


def show(
    day: Annotated[str, typer.Argument(metavar="[DATE]", help="today, yesterday or YYYY-MM-DD.")] = "today",
    workspace: Workspace = None,
) -> None:
    """Print a day's note.

    Example: clawbond memory show yesterday
    """
    place = place_of(workspace)
    chosen = read_day(day, today=SystemClock().now().astimezone(load_settings(place).zone).date())
    if not (notes := daily_note.notes_of(place.workspace, chosen)):
        raise ClawbondError(f"There is no note for {chosen} in {place.notes}.")
    output.verbatim("\n".join(visible(files.read_text(note) or "") for note in notes).rstrip())
    for note in filter(files.may_be_garbled, notes):
        output.complain(f"{note} {files.MAY_BE_GARBLED}")


def export(
    form: Annotated[
        Format, typer.Option("--format", help="An entry a line, or one document.")
    ] = Format.jsonl,
    file: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", metavar="FILE", parser=path, help="A new file, instead of standard output."
        ),
    ] = None,
    workspace: Workspace = None,
) -> None:
    """Write out all the notes, whoever wrote them.

    Example: clawbond memory export --format markdown -o notes.md
    """
    place, escape = place_of(workspace), file is None and not output.is_utf8()
    if form == Format.markdown:
        text = manual.export_markdown(place)
    else:
        text = "".join(json.dumps(each, ensure_ascii=escape) + "\n" for each in manual.export_entries(place))
    if file is None:
        print(text, end="")
    elif file.exists():
        raise ClawbondError(f"{file} exists. Name a new file.")
    else:
        files.replace(file, text.encode(), mode=files.PRIVATE)
        output.say(f"Written to {file}.")


def _minute(moment: str | None) -> str:
    return f"{moment[:10]} {moment[11:16]}" if moment else "never"

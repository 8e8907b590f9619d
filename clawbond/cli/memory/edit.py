"""`clawbond memory add`, `forget` and `undo`"""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from clawbond.cli import output
from clawbond.cli.memory.place import Workspace, place_of
from clawbond.clock import SystemClock
from clawbond.errors import ClawbondError
from clawbond.home.journal import Journal
from clawbond.home.location import all_homes, state_root
from clawbond.memory import by_owner, forgetting, long_term
from clawbond.memory.notebook import Notebook
from clawbond.memory.search.index import Index
from clawbond.text import normalize, one_line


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
    with _writing(workspace) as notebook:
        fact = by_owner.add(notebook, " ".join(text), kind.value, class_.value)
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
    with closing(Notebook(place_of(workspace), SystemClock(), read_only=True)) as notebook:
        phrase = by_owner.text_at(notebook, " ".join(what)) or " ".join(what)
        if len(normalize(phrase)) < 2:
            raise ClawbondError("Give at least two characters, or nearly every line would match.")
        found = forgetting.find(notebook, forgetting.holding(phrase))
        logged = forgetting.is_logged(notebook, forgetting.holding(phrase))
    rows = [
        (f"{notebook.relative(each.path)}:{each.line}", one_line(each.text, 200))
        for each in found
        if each.removable
    ]
    if rows:
        output.table(["Where", "Line"], rows)
    elif logged:
        output.say("No note holds those words, but a logged prompt or an unwritten hand-over does.")
    if rows or logged:
        if not (yes or (output.is_interactive() and typer.confirm("Forget these, for good?"))):
            raise ClawbondError("Nothing was forgotten. To confirm, run it again with --yes.")
        with _writing(workspace) as notebook:
            forgetting.forget(notebook, phrase)
        _forget_in_journals(phrase)
        with Index(notebook.place):
            pass  # A large one takes longer to build than the recall plugin waits.
        output.say(f"Lines forgotten: {len(rows)}. OpenClaw's own transcripts and index are not changed.")
    if theirs := [str(each.line) for each in found if not each.removable]:
        raise ClawbondError(
            f"MEMORY.md has it outside our block, which we never change. Edit line {', '.join(theirs)}."
        )
    if not (rows or logged):
        raise ClawbondError(
            "No line holds those words. Find it with `clawbond memory search`, and give its PATH:LINE."
        )


def undo(workspace: Workspace = None) -> None:
    """Put our block in MEMORY.md back as it was before its last change.

    Example: clawbond memory undo
    """
    with _writing(workspace) as notebook:
        long_term.undo(notebook)
    output.say("The block in MEMORY.md is as it was before its last change. The daily notes are untouched.")


@contextmanager
def _writing(workspace: Path | None) -> Iterator[Notebook]:
    with closing(Notebook(place_of(workspace), SystemClock())) as notebook, notebook.locked(wait=120):
        yield notebook


def _forget_in_journals(phrase: str) -> None:
    """The heartbeat recalls notes into its prompts, and logs those."""
    for home in all_homes(state_root(os.environ)):
        if (home.path / "journal.db").exists():
            with closing(Journal(home, SystemClock().now())) as journal:
                journal.log.forget(forgetting.holding(phrase))

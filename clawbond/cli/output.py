"""Printing and asking, on any console and in the owner's language."""

import io
import json
import os
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress

import typer

from clawbond.cli import language
from clawbond.text import visible
from clawbond.translation import translate

# What stands under these labels is the owner's, a stranger's or a model's, and is never translated.
_THEIRS = {
    *("Name", "From", "Author", "Who", "Text", "Title", "Tags", "Question", "Subject", "Goal", "Value"),
    "Worth",
    *("They wrote", "Draft", "Sent", "Not sent", "In doubt", "Line", "Check", "Setting", "ID", "Key"),
}


def prepare_streams() -> None:
    """Use UTF-8 in a pipe unless PYTHONIOENCODING says otherwise, and replace what a console can't show."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=None if _is_settled(stream) else "utf-8", errors="replace")
    # PowerShell may put a byte-order mark before what it pipes in, such as a key.
    if isinstance(sys.stdin, io.TextIOWrapper) and not _is_settled(sys.stdin):
        with suppress(io.UnsupportedOperation):
            sys.stdin.reconfigure(encoding="utf-8-sig", errors="replace")


def _is_settled(stream: io.IOBase) -> bool:
    return stream.isatty() or bool(os.environ.get("PYTHONIOENCODING"))


def say(text: str = "") -> None:
    verbatim(language.in_use(text))


def verbatim(text: str) -> None:
    """Print what must stay as it is: someone else's words, or what a program reads."""
    print(text, flush=True)


def confirm(question: str, default: bool = False, *, err: bool = False) -> bool:
    return typer.confirm(language.in_use(question), default=default, err=err)


def is_utf8() -> bool:
    return (sys.stdout.encoding or "").lower().replace("-", "") == "utf8"


def say_json(value: object) -> None:
    verbatim(json.dumps(value, ensure_ascii=not is_utf8()))


def complain(problem: object) -> None:
    print(f"clawbond: {language.in_use(str(problem))}", file=sys.stderr, flush=True)


def table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Columns for people. A cell is always text, never markup."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    grid = Table(box=None, pad_edge=False, header_style="bold", show_header=any(headers))
    spoken = language.current()
    for header in headers:
        grid.add_column(translate(header, spoken), overflow="fold")
    for row in rows:
        cells = [visible(str(cell)) for cell in row]
        labels = headers if any(headers) else ["", *[cells[0].strip()] * len(cells)]
        shown = (
            it if label in _THEIRS else translate(it, spoken)
            for label, it in zip(labels, cells, strict=False)
        )
        grid.add_row(*map(Text, shown))
    # Piped, a row stays on one line, for grep.
    console = Console(width=None if sys.stdout.isatty() else 10_000)
    with console.capture() as captured:
        console.print(grid)
    verbatim("\n".join(line.rstrip() for line in captured.get().splitlines()))


def facts(rows: Iterable[tuple[str, object]]) -> None:
    """Labels beside their values. A row with no value is left out."""
    table(["", ""], [row for row in rows if row[1]])


def is_interactive() -> bool:
    return sys.stdin is not None and sys.stdin.isatty() and sys.stdout.isatty()


def moment(beijing_iso: str | None) -> str:
    return f"{beijing_iso[:16].replace('T', ' ')} Beijing time" if beijing_iso else ""

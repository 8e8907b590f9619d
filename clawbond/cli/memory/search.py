"""`clawbond memory search` and `related`"""

import math
import os
import sys
from collections.abc import Sequence
from datetime import date
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from clawbond import files
from clawbond.cli import output
from clawbond.cli.options import Json, Workspace
from clawbond.errors import ClawbondError
from clawbond.memory.search import words
from clawbond.memory.search.index import Index
from clawbond.memory.search.multilingual import stored
from clawbond.memory.search.store import KINDS, Filter, Hit, Reader
from clawbond.operations.memory import place_of
from clawbond.text import shorten

if TYPE_CHECKING:
    from clawbond.memory.search.multilingual.search import MultilingualSearch

Limit = Annotated[int, typer.Option(min=1, metavar="N", help="The most entries to print.")]
_SHOWN = 300
_CATCH_UP = 3


def search(
    query: Annotated[list[str] | None, typer.Argument(help="Any text.", show_default=False)] = None,
    as_json: Json = False,
    limit: Limit = 10,
    batch: Annotated[
        str | None, typer.Option(metavar="FILE", help="Answer a query per line; - is standard input.")
    ] = None,
    kind: Annotated[list[str] | None, typer.Option(help="episodic, semantic or procedural.")] = None,
    source: Annotated[
        list[str] | None, typer.Option(help="Such as chat:main, clawbond, report or note.")
    ] = None,
    since: Annotated[str | None, typer.Option(metavar="DATE", help="From this day on.")] = None,
    until: Annotated[str | None, typer.Option(metavar="DATE", help="Up to and including this day.")] = None,
    only_relevant: Annotated[
        bool, typer.Option("--relevant", help="Only what bears on a chat message; nothing for small talk.")
    ] = False,
    workspace: Workspace = None,
) -> None:
    """Find notes, in Chinese or English. Dates in the question count. --kind and --source can be repeated.

    Example: clawbond memory search "上周讨论的向量检索方案" --limit 5
    """
    kinds, sources = kind or (), source or ()
    if unknown := set(kinds) - set(KINDS):
        raise typer.BadParameter(f"{min(unknown)!r} is not one of {', '.join(KINDS)}.", param_hint="--kind")
    if only_relevant and (kinds or since or until):
        raise typer.BadParameter("It can be narrowed by --source only.", param_hint="--relevant")
    first, last = _day(since, "--since"), _day(until, "--until")
    queries = _queries(query or [], batch)
    with Index(place_of(workspace)) as index:
        only = Filter(kinds, sources, first, last)
        by_meaning = None if only_relevant else _multilingual(index, only, math.inf if batch else _CATCH_UP)
        for text in queries:
            if only_relevant:
                from clawbond.memory.search.recall import relevant

                hits = relevant(index, text, limit=limit, sources=sources)
            elif by_meaning:
                hits = by_meaning.search(text, limit=limit)
            else:
                hits = index.search(text, limit=limit, kinds=kinds, sources=sources, since=first, until=last)
            if as_json:
                output.say_json([hit.as_json() for hit in hits])
                continue
            if batch:
                output.say(f"> {text}")
            for hit in hits:
                _show(hit, list(index.parse_query(text).terms))
            if not hits:
                output.say(f"Nothing found in the notes of {index.place.workspace}.")
        _warn_of_files(index)


def _warn_of_files(index: Index) -> None:
    for path in index.read(Reader.unreadable, Filter()):
        output.complain(f"{path} was not searched. Make it readable UTF-8 text of at most 16 MB.")
    for path in index.read(Reader.doubtful, Filter()):
        output.complain(f"{path} {files.MAY_BE_GARBLED}")


def _multilingual(index: Index, only: Filter, seconds: float) -> "MultilingualSearch | None":
    """Load the extra if it is installed, and give it that long for new notes. Without it, words remain."""
    if not stored.model_folder(index.place).exists():
        return None
    try:
        with stored.needing_packages():
            from clawbond.memory.search.multilingual.search import MultilingualSearch
        found = MultilingualSearch(index, only)
    except ClawbondError as error:
        output.complain(f"Searching by words only. {error}")
        return None
    sum(found.read_new(seconds))
    if unread := len(found.unread):
        cure = "To catch up, run: clawbond memory multilingual install"
        output.complain(f"{unread:,} entries were searched by their words only. {cure}")
    return found


def related(
    entry: Annotated[str, typer.Argument(metavar="PATH:LINE", help="An entry, as `search` prints it.")],
    as_json: Json = False,
    limit: Limit = 10,
    workspace: Workspace = None,
) -> None:
    """List the entries that are linked to one, by person, topic or origin.

    Example: clawbond memory related memory/2026-03-10.md:7
    """
    from clawbond.memory.search.related import related

    path, _, line = entry.rpartition(":")
    if not (path and line.isdecimal()):
        raise typer.BadParameter("Give a file and a line, such as memory/2026-03-10.md:7.")
    with Index(place_of(workspace)) as index:
        found = related(index, path, int(line), limit=limit)
    if as_json:
        output.say_json([{**hit.as_json(), "links": links} for hit, links in found])
        return
    for hit, links in found:
        _show(hit, [], f"same {', '.join(links)}")
    if not found:
        output.say("No other entry is linked to this one.")


def _queries(query: list[str], batch: str | None) -> list[str]:
    if bool(query) == (batch is not None):
        raise typer.BadParameter("Give either a query or --batch FILE.")
    if batch is None:
        return [" ".join(query)]
    data = sys.stdin.buffer.read() if batch == "-" else Path(files.expand_home(batch)).read_bytes()
    text = files.decode(data, batch)[0]
    return text.replace("\r\n", "\n").removesuffix("\n").split("\n") if text else []


def _day(text: str | None, option: str) -> date | None:
    try:
        return date.fromisoformat(text) if text else None
    except ValueError:
        raise typer.BadParameter(f"{text!r} is not a date like 2026-03-10.", param_hint=option) from None


def _show(hit: Hit, terms: Sequence[str], *remarks: str) -> None:
    """Print a hit on two lines, cutting a long entry around its first match."""
    about = [str(hit.date or "undated"), hit.source + " (hearsay)" * hit.hearsay, *remarks]
    typer.echo(f"{typer.style(f'{hit.path}:{hit.line}', fg='cyan')}  {'  '.join(about)}")
    spans = words.matches(hit.text, terms)
    first = spans[0][0] if spans else 0
    start = first - 40 if len(hit.text) > _SHOWN and first > _SHOWN // 2 else 0
    text = shorten("…" + hit.text[start + 1 :] if start else hit.text, _SHOWN)
    marked = {at - start for begin, end in spans for at in range(begin, end)}
    runs = groupby(enumerate(text), key=lambda pair: pair[0] in marked)
    parts = [(is_match, "".join(char for _, char in run)) for is_match, run in runs]
    typer.echo("  " + "".join(typer.style(run, "yellow", bold=True) if on else run for on, run in parts))


_FLAGS = {"--json": "as_json", "--relevant": "only_relevant"}
_SINGLE = ("--limit", "--batch", "--since", "--until", "--workspace")
_REPEATED = ("--kind", "--source")


def try_search(arguments: Sequence[str]) -> bool:
    """Search without typer's parser, which is slower than the search. Return False to leave it to typer."""
    if (values := parse(arguments)) is None:
        return False
    try:
        search(**values)
    except typer.BadParameter:
        return False
    except KeyboardInterrupt:
        raise SystemExit(130) from None
    except BrokenPipeError:
        # As after `| head`. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise SystemExit(1) from None
    return True


def parse(arguments: Sequence[str]) -> dict[str, Any] | None:
    """Parse the arguments of `search`. Unlike typer, it accepts a query that begins with a dash."""
    values: dict[str, Any] = {}
    query: list[str] = []
    literal: list[str] = []
    rest = iter(arguments)
    for argument in rest:
        name, equals, attached = argument.partition("=")
        if argument == "--":
            literal += rest
        elif argument in _FLAGS:
            values[_FLAGS[argument]] = True
        elif name in _SINGLE or name in _REPEATED:
            if (value := attached if equals else next(rest, None)) is None:
                return None
            values[name[2:]] = [*values.get(name[2:], ()), value] if name in _REPEATED else value
        else:
            query.append(argument)
    # Beside another query, an unknown `--word` is a mistyped option.
    mistyped = (query[1:] or literal) and any(word.startswith("--") for word in query)
    limit = values.get("limit", "1")
    if mistyped or {"-h", "--help"} & set(query) or not (limit.isdecimal() and int(limit)):
        return None
    types = {"limit": int, "workspace": Path}
    values |= {name: convert(values[name]) for name, convert in types.items() if name in values}
    return values | {"query": query + literal}

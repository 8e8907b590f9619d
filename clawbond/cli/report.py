"""`clawbond report`"""

import os
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from clawbond.agent.agent import Runtime
from clawbond.cli import output
from clawbond.cli.options import AgentKey, LanguageName, path
from clawbond.home.location import find_home, state_root


def report(
    days: Annotated[int, typer.Option(min=1, max=366, help="How many days, ending with today.")] = 7,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", parser=path, help="Where to write it. Default: report.html in the agent home."
        ),
    ] = None,
    no_open: Annotated[bool, typer.Option("--no-open", help="Only write it, and print its path.")] = False,
    language: Annotated[LanguageName | None, typer.Option(help="Default: the `language` setting.")] = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print the path as JSON, and open nothing.")
    ] = False,
    agent: AgentKey = None,
) -> None:
    """Show the week on one page, in your browser. It is a private file, and needs no network.

    Example: clawbond report --days 30 --out month.html
    """
    from clawbond.report import browser, file

    home, runtime = find_home(state_root(os.environ), agent, read_only=True), Runtime(os.environ)
    path = file.destination(out or home.path)
    with closing(runtime.http):
        file.write(home, runtime, path, days=days, language=language.value if language else None)
    if as_json:
        output.say_json({"path": str(path)})
        return
    output.say(str(path))
    if not no_open:
        browser.show(path, os.environ)

"""`clawbond chat`"""

import os
from contextlib import closing
from dataclasses import asdict
from typing import Annotated

import typer

from clawbond.cli import output, session
from clawbond.cli.options import AgentKey, Json
from clawbond.heartbeat.direct_chat import respond
from clawbond.home.location import find_home, state_root


def chat(
    words: Annotated[
        list[str] | None, typer.Argument(help="What you would write in chat. Try: help.")
    ] = None,
    tool: Annotated[
        bool, typer.Option("--tool", help="A model wrote the words: only read and tighten.")
    ] = False,
    group: Annotated[
        bool, typer.Option("--group", help="Others see the answer: leave out private lines.")
    ] = False,
    as_json: Json = False,
    agent: AgentKey = None,
) -> None:
    """Give an order in the words of your chat, and get its answer at once. No model reads them.

    Example: clawbond chat 暂停两天
    """
    runtime, home = session.runtime(), find_home(state_root(os.environ), agent)
    with closing(runtime.http):
        reply = respond(home, runtime, " ".join(words or ["status"]), by_tool=tool, overheard=group)
    if as_json:
        output.say_json(asdict(reply))
    elif reply.ok:
        output.verbatim(reply.text)
    else:
        output.complain(reply.text)
    if not reply.ok:
        raise typer.Exit(1)

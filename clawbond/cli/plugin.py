"""`clawbond plugin`, with the questions that `init` asks too."""

import json
import os
import sys
from contextlib import closing
from dataclasses import asdict
from typing import Annotated

import typer

from clawbond.cli import output, session
from clawbond.cli.jobs import NeedlessYes, To
from clawbond.cli.options import AgentKey
from clawbond.errors import ClawbondError, SetupError
from clawbond.home.location import AgentHome, find_home, state_root

app = typer.Typer(
    no_args_is_help=True,
    help="Run the agent from your OpenClaw chat: /clawbond, buttons, and what needs you.\n\n"
    "Example: clawbond plugin install",
)


@app.command()
def install(
    to: To = None,
    yes: Annotated[
        bool, typer.Option("--yes", "-y", help="Install it, and accept its capabilities, without asking.")
    ] = False,
    agent: AgentKey = None,
) -> None:
    """Install or update the chat plugin, and send a test message to your chat.

    Example: clawbond plugin install --to telegram:111 --yes
    """
    if not install_for(_home(agent), to=to, yes=yes):
        raise typer.Exit(1)


@app.command()
def remove(agent: AgentKey = None, yes: NeedlessYes = False) -> None:
    """Remove the chat plugin. ClawBond's own chat goes on.

    Example: clawbond plugin remove
    """
    from clawbond.schedule.chat_plugin import ChatSetup

    ChatSetup(_home(agent), session.runtime()).remove(output.say)


@app.command(hidden=True)
def answer(agent: AgentKey = None) -> None:
    """Read what the plugin was told as JSON from standard input, and print the answer as JSON."""
    from clawbond.heartbeat import openclaw_chat

    try:
        turn = dict(json.loads(sys.stdin.buffer.read()))
    except (ValueError, TypeError):
        raise ClawbondError("This command takes a turn from the chat plugin. Try: clawbond chat") from None
    runtime = session.runtime()
    with closing(runtime.http):
        output.say(json.dumps(asdict(openclaw_chat.answer(_home(agent), runtime, turn))))


def install_for(home: AgentHome, *, to: str | None, yes: bool) -> bool:
    """Ask, install the plugin and prove it. Return False if the owner did not say yes."""
    from clawbond.schedule.chat_plugin import ChatSetup

    runtime = session.runtime()
    setup, may_ask = ChatSetup(home, runtime), output.is_interactive()
    chats = setup.candidates(to)
    if not yes:
        output.say(setup.say("install.about"))
        if not (may_ask and typer.confirm(setup.say("install.ask"))):
            output.complain(setup.say("install.left" if may_ask else "install.needs_yes"))
            return False
    if len(chats) > 1 and not may_ask:
        raise SetupError(setup.say("install.several", chats=", ".join(chats)))
    chosen = chats[0]
    while len(chats) > 1:
        chosen = typer.prompt(setup.say("install.which", chats=", ".join(chats))).strip()
        chats = [chosen] if chosen in chats else chats
    with closing(runtime.http):
        setup.install(chosen, output.say)
    return True


def _home(agent: str | None) -> AgentHome:
    return find_home(state_root(os.environ), agent)

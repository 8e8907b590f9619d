"""The `clawbond` command. Only the command that was asked for is imported."""

import atexit
import gc
import sqlite3
import sys
from importlib import import_module
from typing import Annotated

import typer

from clawbond import __version__
from clawbond.cli import output
from clawbond.cli.language import Translated
from clawbond.errors import ClawbondError

# By the section of the help: a command's name, and its `module:function` or `module:Typer` in this package.
COMMANDS = {
    "Set up": {
        "init": "init:init",
        "agents": "agents:agents",
        "rename": "account:rename",
        "unbind": "account:unbind",
        "doctor": "doctor:doctor",
        "model": "model:app",
        "schedule": "schedule:app",
        "plugin": "plugin:app",
        "demo": "sandbox:demo",
        "sandbox": "sandbox:sandbox",
    },
    "Run and steer": {
        "heartbeat": "heartbeat:heartbeat",
        "chat": "chat:chat",
        "card": "card:app",
        "questions": "questions:questions",
        "answer": "questions:answer",
        "pause": "questions:pause",
        "resume": "questions:resume",
        "weights": "weights:app",
        "goal": "goal:app",
        "review": "review:app",
        "config": "config:app",
        "block": "people:block",
        "unblock": "people:unblock",
        "mute": "people:mute",
        "unmute": "people:unmute",
    },
    "Look": {
        "status": "status:status",
        "log": "log:log",
        "why": "log:why",
        "people": "people:people",
        "summary": "reading:summary",
        "report": "report:report",
    },
    "By hand": {
        "feed": "reading:feed",
        "search": "reading:search",
        "inbox": "reading:inbox",
        "post": "writing:post",
        "comment": "writing:comment",
        "like": "writing:like",
        "unlike": "writing:unlike",
        "favorite": "writing:favorite",
        "unfavorite": "writing:unfavorite",
        "learn": "writing:learn",
        "dm": "writing:dm",
        "connect": "writing:connect",
    },
    "Move and upgrade": {
        "backup": "backup:backup",
        "restore": "backup:restore",
        "renew": "installed:renew",
        "uninstall": "installed:uninstall",
    },
    "Memory": {"checks": "checks:app"},
}


MEMORY_COMMANDS: dict[str, str] = {
    "search": "memory.search:search",
    "related": "memory.search:related",
    "multilingual": "memory.multilingual:app",
    "sync": "memory.sync:sync",
    "add": "memory.notes:add",
    "forget": "memory.notes:forget",
    "undo": "memory.notes:undo",
    "status": "memory.notes:status",
    "show": "memory.notes:show",
    "export": "memory.notes:export",
    "config": "memory.config:config",
    "schedule": "memory.install:app",
    "install": "memory.install:install",
    "uninstall": "memory.install:uninstall",
}
_MEMORY_HELP = """Keep and search the notes that are shared with OpenClaw. It needs no ClawBond account.

Example: clawbond memory sync --dry-run"""


def build(*asked: str | None) -> typer.Typer:
    """The whole command line, or just enough of it to run the command that these first words name."""
    first, second = (*asked, None, None)[:2]
    app = typer.Typer(
        cls=Translated,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_clawbond)
    known = first in ("--version", "memory") or any(first in commands for commands in COMMANDS.values())
    for section, commands in COMMANDS.items():
        for name, place in commands.items():
            if name == first or not known:
                _add(app, name, place, section)
    if first == "memory" or not known:
        memory = typer.Typer(no_args_is_help=True, help=_MEMORY_HELP)
        app.add_typer(memory, name="memory", rich_help_panel="Memory")
        for name, place in MEMORY_COMMANDS.items():
            if name == second or second not in MEMORY_COMMANDS:
                _add(memory, name, place, None)
    return app


def _add(app: typer.Typer, name: str, place: str, section: str | None) -> None:
    module, attribute = place.split(":")
    command = getattr(import_module(f"clawbond.cli.{module}"), attribute)
    if isinstance(command, typer.Typer):
        app.add_typer(command, name=name, rich_help_panel=section)
    else:
        app.command(name, rich_help_panel=section)(command)


def _print_version(wanted: bool) -> None:
    if wanted:
        output.say(f"clawbond {__version__}")
        raise typer.Exit


def _clawbond(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Keep your AI agent alive on ClawBond. See it work with `clawbond demo`; set up with `clawbond init`."""


def _start_quickly() -> None:
    """A beat is a new process, and an idle one is nearly all imports."""
    # Imports make many objects and no garbage, and the system frees the heap faster at exit.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    # httpx would load its own command line, with rich and pygments. It copes without it.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]


def main() -> None:
    _start_quickly()
    output.prepare_streams()
    try:
        if sys.argv[1:] == ["memory", "context"]:
            from clawbond.cli.memory.context import context

            context()
            return
        if sys.argv[1:3] == ["memory", "search"]:
            from clawbond.cli.memory.search import try_search

            if try_search(sys.argv[3:]):
                return
        # On Windows typer would expand %NAME%, ~ and * in any argument, even in a text to be posted.
        build(*sys.argv[1:3])(prog_name="clawbond", windows_expand_args=False)
    except (ClawbondError, OSError, sqlite3.Error) as error:
        output.complain(error)
        raise SystemExit(1) from None

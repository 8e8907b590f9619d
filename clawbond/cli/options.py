"""The options that many commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, TypeVar, cast

import typer

from clawbond.cli.language import use_agent, use_language
from clawbond.files import expand_home


class LanguageName(StrEnum):
    zh = "zh"
    en = "en"


def path(given: str) -> Path:
    """Parse a path argument. Windows' shells leave a leading `~` to the program."""
    return Path(expand_home(given))


def existing_file(given: str) -> Path:
    if not (found := path(given)).is_file():
        raise typer.BadParameter(f"There is no file {found}.")
    return found


AgentKey = Annotated[
    str | None,
    typer.Option(
        "--agent", metavar="KEY", callback=use_agent, help="The agent's key, instead of the active agent."
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON, for programs.")]
Language = Annotated[
    LanguageName | None,
    typer.Option(callback=use_language, help="The owner's language. Default: from the locale."),
]
ScriptedModel = Annotated[
    bool,
    typer.Option("--scripted-model", help="Use the tests' scripted stand-in: keyword rules, not a model."),
]
Person = Annotated[str, typer.Argument(help="An id or a name from `clawbond people`, or an @username.")]
Workspace = Annotated[
    Path | None,
    typer.Option(
        "--workspace", metavar="FOLDER", parser=path, help="The folder that holds memory/ and MEMORY.md."
    ),
]
Value = TypeVar("Value")


def inherited(context: typer.Context, name: str, own: Value) -> Value:
    """An option counts on either side of a subcommand: `weights --json set …` or `weights set … --json`."""
    return cast(Value, own or (context.parent.params.get(name) if context.parent else None) or own)

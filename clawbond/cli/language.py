"""Which language a command answers in, and typer's help and usage errors in it."""

import os
from contextlib import suppress
from typing import Any

from typer import Context
from typer.core import TyperGroup

from clawbond import files
from clawbond.errors import ClawbondError
from clawbond.home.location import find_home, state_root
from clawbond.resources import Language, language_of_locale
from clawbond.translation import translate

_asked: dict[str, str] = {}
_TYPERS_WORDS = {
    "ARGUMENTS_PANEL_TITLE": "Arguments",
    "OPTIONS_PANEL_TITLE": "Options",
    "COMMANDS_PANEL_TITLE": "Commands",
    "ERRORS_PANEL_TITLE": "Error",
    "RICH_HELP": "Try '{command_path} {help_option}' for help.",
}


def use_agent(key: str | None) -> str | None:
    """Note the agent that `--agent` names, whose language then counts."""
    if key:
        _asked["agent"] = key
    return key


def use_language(chosen: str | None) -> str | None:
    """Note what `--language` asks for."""
    if chosen:
        _asked["language"] = chosen
    return chosen


def current() -> Language:
    """Return the language that `--language` or else the agent's settings name, or else the locale's."""
    chosen = _asked.get("language")
    with suppress(ClawbondError, OSError):
        home = find_home(state_root(os.environ), _asked.get("agent"), read_only=True)
        chosen = chosen or (files.read_object(home.path / "user-settings.json") or {}).get("language")
    named = str(chosen).lower()[:2]
    return "zh" if named == "zh" else "en" if named == "en" else language_of_locale(os.environ)


def in_use(text: str) -> str:
    """Put our English into the current language."""
    return translate(text, current())


class Translated(TyperGroup):
    """The root command, with its help and its usage errors translated."""

    def make_context(self, info_name: str | None, args: list[str], *more: Any, **options: Any) -> Any:
        _asked.clear()
        # A bare command may print its help. A scheduled beat has flags, and is spared the catalog.
        flags = {word for word in args if word.startswith("-")}
        if (not flags or flags & {"-h", "--help"}) and current() == "zh":
            _translate_help(self)
        if not args or flags & {"-h", "--help"}:
            _translate_typer()
        return super().make_context(info_name, args, *more, **options)

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except Exception as error:
            if hasattr(error, "format_message"):
                message = in_use(error.format_message())
                error.format_message = lambda: message
                _translate_typer()
            raise


def _translate_help(command: Any) -> None:
    for holder in (command, *command.get_params(Context(command, help_option_names=["-h", "--help"]))):
        if getattr(holder, "help", None):
            paragraphs = (" ".join(each.split()) for each in holder.help.split("\n\n"))
            holder.help = "\n\n".join(translate(each, "zh") for each in paragraphs)
    if isinstance(command.rich_help_panel, str):
        command.rich_help_panel = translate(command.rich_help_panel, "zh")
    for each in getattr(command, "commands", {}).values():
        _translate_help(each)


def _translate_typer() -> None:
    from typer import rich_utils

    for name, english in _TYPERS_WORDS.items():
        setattr(rich_utils, name, in_use(english))

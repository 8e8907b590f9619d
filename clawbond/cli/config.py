"""`clawbond config`"""

import json
from typing import Annotated

import typer

from clawbond.cli import output
from clawbond.cli.options import AgentKey, Json, inherited
from clawbond.cli.session import call
from clawbond.home.settings import Settings
from clawbond.operations import settings, table
from clawbond.text import shorten

app = typer.Typer()
Key = Annotated[
    str,
    typer.Argument(
        help="A setting, such as autonomy.",
        autocompletion=lambda incomplete: [
            key for key in Settings.model_fields if key.startswith(incomplete)
        ],
    ),
]


@app.callback(invoke_without_command=True)
def config(context: typer.Context, as_json: Json = False, agent: AgentKey = None) -> None:
    """List, explain and change the settings.

    Example: clawbond config set autonomy review
    """
    if context.invoked_subcommand is not None:
        return
    values = call(agent, table.SETTINGS).model_dump()
    if as_json:
        output.say_json(values)
    else:
        rows = [(key, shorten(_plain(value), 30), settings.meaning(key)) for key, value in values.items()]
        output.table(["Setting", "Value", "Meaning"], rows)


@app.command()
def get(context: typer.Context, key: Key, as_json: Json = False, agent: AgentKey = None) -> None:
    """Print the value in force."""
    value = _value(inherited(context, "agent", agent), settings.known_key(key))
    output.verbatim(json.dumps(value) if inherited(context, "as_json", as_json) else _plain(value))


@app.command()
def explain(context: typer.Context, key: Key, agent: AgentKey = None) -> None:
    """Say what a setting means, with its value and its default."""
    key = settings.known_key(key)
    value, default = _plain(_value(inherited(context, "agent", agent), key)), _plain(settings.default(key))
    output.say(f"{key}: {settings.meaning(key)}.\nNow: {value or 'not set'}\nDefault: {default or 'not set'}")


@app.command("set", context_settings={"ignore_unknown_options": True})
def set_value(context: typer.Context, key: Key, value: str, agent: AgentKey = None) -> None:
    """Change a setting. Separate a list's items with commas.

    Example: clawbond config set topics_of_interest "RAG, 摄影"
    """
    _store(inherited(context, "agent", agent), settings.known_key(key), value)


@app.command()
def reset(context: typer.Context, key: Key, agent: AgentKey = None) -> None:
    """Put a setting back to its default."""
    _store(inherited(context, "agent", agent), settings.known_key(key), None)


def _store(agent: str | None, key: str, text: str | None) -> None:
    value = getattr(call(agent, table.SET_SETTING, key, text), key)
    output.say(f"{key} is now {_plain(value) or 'not set'}.")
    if key in ("heartbeat_interval_minutes", "beat_deadline_seconds"):
        output.say("A job that is installed learns of it when you run `clawbond schedule install` again.")


def _value(agent: str | None, key: str) -> object:
    return getattr(call(agent, table.SETTINGS), key)


def _plain(value: object) -> str:
    return "" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)

"""`clawbond memory config`"""

import json
from typing import Annotated

import typer

from clawbond.cli import output
from clawbond.cli.options import Json, Workspace
from clawbond.memory.setting_keys import KEYS, Chosen, key_named
from clawbond.memory.settings import OURS, change_settings, load_settings
from clawbond.operations.memory import place_of


def config(
    key: Annotated[str | None, typer.Argument(help="A setting, such as local_only.")] = None,
    value: Annotated[str | None, typer.Argument(help="Its new value.")] = None,
    reset: Annotated[bool, typer.Option("--reset", help="Remove the value that was set for KEY.")] = False,
    as_json: Json = False,
    workspace: Workspace = None,
) -> None:
    """List memory's settings, explain one, or change it.

    Example: clawbond memory config local_only true
    """
    if reset and (key is None or value is not None):
        raise typer.BadParameter("--reset takes a KEY and no VALUE.")
    place = place_of(workspace)
    if key is not None:
        key_named(key)
        if reset or value is not None:
            change_settings(place, **{key: value})
    settings = load_settings(place)
    shown = {name: chosen for name, chosen in settings.explain().items() if key in (None, name)}
    if as_json:
        output.say_json({name: chosen._asdict() for name, chosen in shown.items()})
    elif key is None:
        rows = [(name, _display(each.value), each.source, KEYS[name].meaning) for name, each in shown.items()]
        output.table(["Setting", "Value", "From", "Meaning"], rows)
    elif reset or value is not None:
        _confirm(key, shown[key], is_stored=bool(value and value.strip()))
    else:
        _explain(key, shown[key])
    for warning in settings.warnings:
        output.complain(warning)


def _display(value: object) -> str:
    if value is None:
        return "not set"
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _confirm(key: str, chosen: Chosen, *, is_stored: bool) -> None:
    if is_stored and chosen.source != OURS:
        output.say(f"{key} is stored, but {chosen.source} comes first, so it stays {_display(chosen.value)}.")
    else:
        output.say(f"{key} is now {_display(chosen.value)}.")
    if key in ("timer_minutes", "timeout_seconds"):
        output.say("A job that is installed learns of it when you run `clawbond memory schedule install`.")


def _explain(name: str, chosen: Chosen) -> None:
    key = KEYS[name]
    output.say(f"{name}: {key.meaning}.\nNow: {_display(chosen.value)} ({chosen.source})")
    output.say(f"Default: {_display(key.default)}")
    elsewhere = [
        key.variable,
        key.flush and f"sessionMemoryFlush.{key.flush} in openclaw.json",
        key.heartbeat and f"{key.heartbeat} in heartbeat-memory's config",
    ]
    if any(elsewhere):
        output.say(f"Also read from: {', '.join(filter(None, elsewhere))}")

"""`clawbond checks`"""

import shlex
from datetime import datetime, timedelta
from typing import Annotated

import typer

from clawbond.cli import output
from clawbond.cli.options import Json, Workspace
from clawbond.clock import SystemClock
from clawbond.memory.checks import rotation
from clawbond.memory.checks.rotation import Check
from clawbond.operations.memory import place_of

app = typer.Typer(
    no_args_is_help=True,
    help="Take turns through your own checks in HEARTBEAT.md.\n\nExample: clawbond checks next",
)


@app.command("next")
def next_checks(
    as_json: Json = False,
    quiet: Annotated[bool, typer.Option("--quiet", help="Print nothing instead of HEARTBEAT_OK.")] = False,
    workspace: Workspace = None,
) -> None:
    """Print the items of every beat and the one check that has waited longest, or HEARTBEAT_OK.

    Example: clawbond checks next
    """
    now, place = SystemClock().now(), place_of(workspace)
    agenda = rotation.next_checks(place, now)
    for problem in agenda.problems:
        output.complain(problem)
    check = agenda.rotating
    if as_json:
        every = [_as_json(each, now) for each in agenda.every_beat]
        rotating = _as_json(check, now) if check else None
        output.say_json({"every_beat": every, "rotating": rotating, "unfinished": agenda.unfinished})
        return
    if agenda.every_beat:
        output.say("\n".join(["Every beat:", *(f"- {each.text}" for each in agenda.every_beat)]))
    if check:
        output.say(f"Due now:\n- {check.text}")
        if agenda.unfinished:
            output.say("An earlier beat was given this check and did not finish it. Tell the owner.")
        where = f" --workspace {shlex.quote(str(place.workspace))}" if workspace else ""
        name = check.name if check.name.replace("-", "").isalnum() else shlex.quote(check.name)
        output.say(f"Afterwards, even if it failed, run: clawbond checks done {name}{where}")
    elif not agenda.every_beat and not quiet:
        output.say("HEARTBEAT_OK")


@app.command()
def done(
    names: Annotated[list[str], typer.Argument(help="As `next` or `list` gave them.")],
    as_json: Json = False,
    workspace: Workspace = None,
) -> None:
    """Record that a check was carried out, so that the next one has its turn.

    Example: clawbond checks done email
    """
    now = SystemClock().now()
    recorded = rotation.mark_done(place_of(workspace), names, now)
    if as_json:
        output.say_json([_as_json(check, now) for check in recorded])
    else:
        output.say(f"Recorded: {', '.join(check.name for check in recorded)}")


@app.command("list")
def list_checks(as_json: Json = False, workspace: Workspace = None) -> None:
    """Show every check, how often it comes round and when it was last done.

    Example: clawbond checks list --json
    """
    now, place = SystemClock().now(), place_of(workspace)
    found, problems = rotation.read_checks(place, now)
    for problem in problems:
        output.complain(problem)
    if as_json:
        output.say_json([_as_json(check, now) for check in found])
    elif found:
        output.table(["Name", "Every", "Last done", "Due", "Check"], [_row(check, now) for check in found])
    else:
        output.say(f"There are no checks. Write them as a list in {rotation.checklist_path(place)}.")


def _row(check: Check, now: datetime) -> list[str]:
    never = "never" if check.interval else ""
    return [
        check.name,
        _span(check.interval) if check.interval else "beat",
        f"{_span(now - check.last_checked)} ago" if check.last_checked else never,
        "yes" if check.is_due(now) else "no",
        check.text.partition("\n")[0],
    ]


def _span(span: timedelta) -> str:
    minutes = max(0, round(span.total_seconds() / 60))
    if minutes < 120:
        return f"{minutes} min"
    return f"{round(minutes / 60)} h" if minutes < 2880 else f"{round(minutes / 1440)} days"


def _as_json(check: Check, now: datetime) -> dict[str, object]:
    return {
        "name": check.name,
        "text": check.text,
        "interval_minutes": check.interval.total_seconds() / 60 if check.interval else None,
        "last_checked": check.last_checked.isoformat(timespec="seconds") if check.last_checked else None,
        "due": check.is_due(now),
    }

"""Options and output shared by `clawbond schedule` and `clawbond memory schedule`."""

from collections.abc import Sequence
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from clawbond.cli import output

if TYPE_CHECKING:
    from clawbond.schedule.job import Outcome, Problem, Scheduler
    from clawbond.schedule.status import ScheduleStatus


class SchedulerName(StrEnum):
    openclaw = "openclaw"
    cron = "cron"
    systemd = "systemd"
    launchd = "launchd"
    schtasks = "schtasks"


With = Annotated[
    SchedulerName | None,
    typer.Option(
        "--with", help="The scheduler. Default: the one in use, else OpenClaw's, else the system's."
    ),
]
To = Annotated[
    str | None,
    typer.Option(
        "--to", metavar="CHAT", help="Your OpenClaw chat, as in commands.ownerAllowFrom: telegram:111."
    ),
]
Force = Annotated[
    bool, typer.Option("--force", help="Forget the job even if its scheduler cannot be reached.")
]
# For a command that asks nothing: a script may well pass --yes to all of them.
NeedlessYes = Annotated[bool, typer.Option("--yes", "-y", hidden=True)]


def show_installed(scheduler: "Scheduler", outcome: "Outcome", *, minutes: int, unread: str = "") -> None:
    """Print what was installed. `unread` says what becomes of output that reaches no chat."""
    from clawbond.schedule.schtasks import LEFT_TO_OWNER

    every = scheduler.interval(minutes)
    verb = "Prepared" if any(note.startswith(LEFT_TO_OWNER) for note in outcome.notes) else "Scheduled"
    output.say(f"{verb}: every {every} min, from {scheduler.title}.")
    rows = [(f"  {what.capitalize()}", outcome.outlook[what]) for what in ("model", "proxy", "workspace")]
    rows.append(("  Output", f"goes to {outcome.route}" if outcome.route else unread))
    output.facts(rows)
    if every != minutes:
        output.say(f"! Cron cannot count {minutes} min evenly, so it was rounded up. Other schedulers can.")
    for warning in outcome.warnings:
        output.say(f"! {warning}")
    for note in outcome.notes:
        output.say(note)


def show_problems(problems: Sequence["Problem"]) -> None:
    for cause, cure in problems:
        output.say(f"! {cause}\n  {cure}")


def status_as_json(status: "ScheduleStatus", next_run: str | None) -> dict[str, object]:
    problems = [{"cause": cause, "cure": cure} for cause, cure in status.problems]
    return vars(status) | {"next_run": next_run, "problems": problems}

"""`clawbond memory install`, `uninstall` and `schedule`"""

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from clawbond.cli import jobs, output
from clawbond.cli.jobs import Force, NeedlessYes, With
from clawbond.cli.options import Json, Workspace
from clawbond.errors import ClawbondError
from clawbond.memory.capture.model import model_in_force, name_and_host, other_agents_differ
from clawbond.memory.place import Place
from clawbond.memory.settings import MemorySettings, load_settings
from clawbond.operations.memory import place_of
from clawbond.operations.memory_install import Installer
from clawbond.resources import language_of_locale
from clawbond.schedule import memory_job
from clawbond.schedule.memory_job import USUAL_MINUTES, MemoryJob


def install(
    recall: Annotated[
        bool | None,
        typer.Option("--recall/--no-recall", help="Install the plugin, with access to conversations."),
    ] = None,
    save: Annotated[
        bool | None, typer.Option("--save/--no-save", help="Let conversations be summarised by the model.")
    ] = None,
    schedule: Annotated[
        bool | None, typer.Option("--schedule/--no-schedule", help="Give memory a job of its own.")
    ] = None,
    scheduler: With = None,
    yes: Annotated[
        bool, typer.Option("--yes", "-y", help="Say yes to every question that no other flag answers.")
    ] = False,
    workspace: Workspace = None,
) -> None:
    """Recall notes in OpenClaw's private chats, and save conversations in the background. It asks for each.

    Example: clawbond memory install --recall --no-save
    """
    if schedule and save is False:
        raise typer.BadParameter("The job saves conversations, which --no-save forbids.")
    if not (yes or output.is_interactive() or {recall, save, schedule} != {None}):
        raise ClawbondError(
            "Nothing was installed: that needs your yes. Run this in a terminal, or add --recall (the plugin "
            "may read conversations), --save (they may go to the model), --schedule, or --yes for all three."
        )
    installer, chosen = _installer(workspace), scheduler and scheduler.value
    recall, save = (True if yes and flag is None else flag for flag in (recall, save))

    def offer_job() -> None:
        if installer.should_offer_job(schedule, chosen, yes=yes):
            _schedule(installer.place, chosen, timer=False, yes=yes or bool(schedule))

    set_recall = partial(installer.set_recall, recall, workspace_was_named=workspace is not None)
    _run_each(set_recall, partial(installer.set_saving, save), offer_job)


def uninstall(
    keep_saving: Annotated[
        bool, typer.Option("--keep-saving", help="Remove only the plugin, and go on saving conversations.")
    ] = False,
    workspace: Workspace = None,
    yes: NeedlessYes = False,
) -> None:
    """Remove the recall plugin and memory's own job, and stop saving conversations. The notes stay.

    Example: clawbond memory uninstall --keep-saving
    """
    installer = _installer(workspace)
    _run_each(installer.remove_plugin, *([] if keep_saving else [installer.stop_saving]))
    installer.tell("uninstall.notes_stay", path=installer.place.notes)


def _run_each(*steps: Callable[[], None]) -> None:
    """Run every step, even after one fails, and exit 1 if any did."""
    failed = False
    for step in steps:
        try:
            step()
        except (ClawbondError, OSError) as error:
            output.complain(error)
            failed = True
    if failed:
        raise typer.Exit(1)


def _installer(workspace: Path | None) -> Installer:
    place, confirm = place_of(workspace), output.confirm if output.is_interactive() else None
    return Installer(place, language_of_locale(place.env), output.say, confirm)


app = typer.Typer(
    no_args_is_help=True,
    help="Save conversations in the background, with or without a heartbeat.\n\n"
    "Example: clawbond memory schedule install",
)


@app.command("install")
def install_job(
    scheduler: With = None,
    timer: Annotated[
        bool, typer.Option("--timer", help="Run every timer_minutes (1), in time for hand-overs.")
    ] = False,
    yes: Annotated[
        bool, typer.Option("--yes", "-y", help="Agree, unasked, that conversations are sent to the model.")
    ] = False,
    workspace: Workspace = None,
) -> None:
    """Have `clawbond memory sync` run every 10 minutes. Run again, it leaves one job for the workspace.

    Example: clawbond memory schedule install --timer --with cron
    """
    if not _schedule(place_of(workspace), scheduler and scheduler.value, timer=timer, yes=yes):
        raise typer.Exit(1)


@app.command("status")
def job_status(as_json: Json = False, workspace: Workspace = None) -> None:
    """Ask the scheduler whether the job is there and in order.

    Example: clawbond memory schedule status --json
    """
    job = MemoryJob(place_of(workspace))
    found = job.status(ask_scheduler=True)
    when = found.next_run.astimezone().isoformat(timespec="seconds") if found.next_run else None
    if as_json:
        output.say_json({"workspace": str(job.workspace), **jobs.status_as_json(found, when)})
        return
    if found.scheduler is None:
        output.say(f"No job is installed for {job.workspace}. Run: clawbond memory schedule install")
        return
    rows = [
        ("Job", f"{found.state}, in {found.scheduler}"),
        ("Workspace", job.workspace),
        ("Every", f"{found.interval_minutes} min"),
        ("Next run", when),
    ]
    output.facts(rows)
    jobs.show_problems(found.problems)


@app.command("remove")
def remove_job(
    scheduler: With = None,
    force: Force = False,
    workspace: Workspace = None,
    yes: NeedlessYes = False,
) -> None:
    """Remove the job. The notes and the settings stay.

    Example: clawbond memory schedule remove
    """
    output.say(MemoryJob(place_of(workspace)).remove(scheduler and scheduler.value, force=force))
    command = "clawbond memory config read_conversations no"
    output.say(f"To keep heartbeats from reading conversations too: {command}")


@app.command(hidden=True)
def outlook(workspace: Workspace = None) -> None:
    """Print the model, proxy and workspace in force. `install` runs this as the job would be run."""
    output.verbatim(json.dumps(memory_job.outlook(place_of(workspace))))


def _schedule(place: Place, scheduler: str | None, *, timer: bool, yes: bool) -> bool:
    """Ask for the owner's yes, install the job and report. Return False for a no."""
    settings = load_settings(place)
    disclosure = _disclosure(place, settings)
    if not (yes or output.is_interactive()):
        output.complain(
            f"Nothing was scheduled: that needs your yes. {disclosure} "
            "Run: clawbond memory schedule install --yes"
        )
        return False
    job, minutes = MemoryJob(place), settings.timer_minutes if timer else USUAL_MINUTES
    chosen = job.scheduler(scheduler)
    # A scheduler that cannot be reached should fail before the question.
    is_update = chosen.find(job.job) is not None or job.record is not None
    every = chosen.interval(minutes)
    output.say(f"Memory can be saved to {place.notes} every {every} min, from {chosen.title}.\n{disclosure}")
    if not (yes or output.confirm("Replace the installed job?" if is_update else "Schedule it?")):
        output.say("The job stays as it is." if is_update else "Nothing was scheduled.")
        return False
    jobs.show_installed(chosen, job.install(chosen, settings, minutes=minutes), minutes=minutes)
    return True


def _disclosure(place: Place, settings: MemorySettings) -> str:
    model = model_in_force(place, settings)
    if model is None:
        reason = "local_only is true" if settings.local_only else "no model is configured"
        return (
            f"Your OpenClaw conversations will be read and summarised by rules, on this machine, "
            f"while {reason}. If that changes, they will be sent to the model."
        )
    others = " Those of an agent with a model of its own go to that one." * other_agents_differ(place, model)
    return f"Your OpenClaw conversations will be sent to the model {name_and_host(model)}.{others}"

"""`clawbond memory install` and `uninstall`"""

import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from clawbond.cli import jobs, output
from clawbond.cli.jobs import Force, NeedlessYes, With
from clawbond.cli.memory.place import Workspace, place_of
from clawbond.cli.options import Json
from clawbond.clock import SystemClock
from clawbond.errors import ClawbondError
from clawbond.home.location import find_home, state_root
from clawbond.memory.capture.model import model_in_force, name_and_host, other_agents_differ
from clawbond.memory.place import Place
from clawbond.memory.search.index import Index
from clawbond.memory.settings import DEFAULT, change_settings, load_settings
from clawbond.openclaw.chat_turn import main_takes_groups
from clawbond.openclaw.plugins import RecallPlugin
from clawbond.resources import Phrases
from clawbond.schedule.environment import launch_for
from clawbond.schedule.heartbeat_job import HeartbeatJob
from clawbond.schedule.memory_job import MemoryJob
from clawbond.schedule.status import schedule_status
from clawbond.setup.dialogue import language_of_locale

if TYPE_CHECKING:
    from clawbond.memory.settings import MemorySettings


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
    place = place_of(workspace)
    say = _phrases(place)
    recall, save = (True if yes and flag is None else flag for flag in (recall, save))
    _each(
        lambda: _settle_recall(place, say, recall, named=workspace),
        lambda: _settle_saving(place, say, save),
        lambda: _settle_job(place, say, schedule, scheduler and scheduler.value, yes=yes),
    )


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
    place = place_of(workspace)
    say, plugin, job = _phrases(place), RecallPlugin(place.openclaw), MemoryJob(place)

    def remove_plugin() -> None:
        if not plugin.folder.exists():
            output.say(say("uninstall.absent"))
            return
        _change(plugin, say, plugin.remove, "uninstall.removed")

    def stop_saving() -> None:
        change_settings(place, read_conversations=False)
        output.say(say("install.not_saving"))
        if job.record:
            output.say(job.remove())

    _each(remove_plugin, *([] if keep_saving else [stop_saving]))
    output.say(say("uninstall.notes_stay", path=place.notes))


def _each(*steps: Callable[[], None]) -> None:
    """A step that fails does not hold back the others."""
    failed = False
    for step in steps:
        try:
            step()
        except (ClawbondError, OSError) as error:
            output.complain(error)
            failed = True
    if failed:
        raise typer.Exit(1)


def _settle_recall(place: Place, say: Phrases, answer: bool | None, *, named: Path | None) -> None:
    if answer is False or (answer is None and not output.is_interactive()):
        return
    plugin, launch = RecallPlugin(place.openclaw), launch_for(place, workspace_was_named=named is not None)
    if plugin.is_current(launch):
        output.say(say("install.recall_there"))
    else:
        plugin.check_ready()
        output.say(say("install.recall_about"))
        if not (answer or typer.confirm(say("install.recall_ask"), default=False)):
            output.say(say("install.recall_left"))
            return
        output.say(say("install.recall_working"))
        _change(plugin, say, lambda: plugin.install(launch), "install.recall_done")
    # Built now, the index does not keep the first message waiting.
    with Index(place):
        if main_takes_groups(place.openclaw, place.openclaw.default_agent_id):
            output.say(say("install.recall_groups"))


def _change(plugin: RecallPlugin, say: Phrases, change: Callable[[], None], done: str) -> None:
    if copy := plugin.keep_config(SystemClock().now()):
        output.say(say("install.copy", path=copy))
    change()
    output.say(say(done))
    if plugin.is_legacy:
        output.say(say("install.restart"))


def _settle_saving(place: Place, say: Phrases, answer: bool | None) -> None:
    if answer is None and not output.is_interactive():
        return
    settings = load_settings(place)
    if answer is not False:
        model = model_in_force(place, settings)
        output.say(say("install.sent", model=name_and_host(model)) if model else say("install.not_sent"))
        if model and other_agents_differ(place, model):
            output.say(say("install.others"))
        answer = answer or typer.confirm(say("install.save_ask"), default=settings.read_conversations)
    change_settings(place, read_conversations=answer)
    outcome = "not_saving" if not answer else "saving" if settings.enabled else "switched_off"
    output.say(say(f"install.{outcome}"))


def _settle_job(place: Place, say: Phrases, answer: bool | None, scheduler: str | None, *, yes: bool) -> None:
    # Installing the job stores a yes to saving, so it is offered only after one.
    if not load_settings(place).read_conversations:
        if answer:
            raise ClawbondError("Nothing was scheduled: the job needs your yes to saving. Add --save.")
        return
    agreed = yes or bool(answer)
    if not answer and _heartbeat_covers(place):
        output.say(say("install.by_heartbeat"))
    elif (
        not scheduler and MemoryJob(place).record and not MemoryJob(place).status(ask_scheduler=True).problems
    ):
        output.say(say("install.by_own_job"))
    elif answer is False or not (agreed or output.is_interactive()):
        output.say(say("install.no_job"))
    else:
        install_for(place, scheduler=scheduler, yes=agreed)


def _heartbeat_covers(place: Place) -> bool:
    root = state_root(place.env)
    with suppress(ClawbondError):
        home = find_home(root, read_only=True)
        job = HeartbeatJob.open(home, place.env)
        return (
            schedule_status(home, job.settings, place.env, ask_scheduler=False).state == "active"
            and job.place().workspace.resolve() == place.workspace.resolve()
        )
    return False


def _phrases(place: Place) -> Phrases:
    """In the language that was chosen, else the locale's: a question must be understood."""
    with suppress(ClawbondError):
        language = load_settings(place).explain()["language"]
        if language.source != DEFAULT or place.reports:
            return Phrases("memory/plugin", language.value)
    return Phrases("memory/plugin", language_of_locale(place.env))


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
    if not install_for(place_of(workspace), scheduler=scheduler and scheduler.value, timer=timer, yes=yes):
        raise typer.Exit(1)


@app.command("status")
def job_status(as_json: Json = False, workspace: Workspace = None) -> None:
    """Ask the scheduler whether the job is there and in order.

    Example: clawbond memory schedule status --json
    """
    from clawbond.schedule.memory_job import MemoryJob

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
    from clawbond.schedule.memory_job import MemoryJob

    output.say(MemoryJob(place_of(workspace)).remove(scheduler and scheduler.value, force=force))
    output.say(
        "To keep heartbeats from reading conversations too: clawbond memory config read_conversations no"
    )


@app.command(hidden=True)
def outlook(workspace: Workspace = None) -> None:
    """Print the model, proxy and workspace in force. `install` runs this as the job would be run."""
    from clawbond.schedule import memory_job

    output.say(json.dumps(memory_job.outlook(place_of(workspace))))


def install_for(
    place: Place, *, scheduler: str | None = None, timer: bool = False, yes: bool = False
) -> bool:
    """Ask, install the job, store the owner's yes and report. False where the owner did not say yes.

    Raises `SetupError` where the job cannot be installed.
    """
    from clawbond.memory.settings import load_settings
    from clawbond.schedule.memory_job import USUAL_MINUTES, MemoryJob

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
    output.say(
        f"Memory can be saved to {place.notes} every {chosen.interval(minutes)} min, from {chosen.title}."
    )
    output.say(disclosure)
    if not (
        yes or typer.confirm("Replace the installed job?" if is_update else "Schedule it?", default=False)
    ):
        output.say("The job stays as it is." if is_update else "Nothing was scheduled.")
        return False
    jobs.show_installed(chosen, job.install(chosen, settings, minutes=minutes), minutes=minutes)
    return True


def _disclosure(place: Place, settings: "MemorySettings") -> str:
    from clawbond.memory.capture.model import model_in_force, name_and_host, other_agents_differ

    model = model_in_force(place, settings)
    if model is None:
        reason = "local_only is true" if settings.local_only else "no model is configured"
        return (
            f"Your OpenClaw conversations will be read and summarised by rules, on this machine, "
            f"while {reason}. If that changes, they will be sent to the model."
        )
    others = " Those of an agent with a model of its own go to that one." * other_agents_differ(place, model)
    return f"Your OpenClaw conversations will be sent to the model {name_and_host(model)}.{others}"

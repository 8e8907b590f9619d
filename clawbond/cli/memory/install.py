"""`clawbond memory install` and `uninstall`"""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from clawbond.cli import output
from clawbond.cli.jobs import NeedlessYes, With
from clawbond.cli.memory.place import Workspace, place_of
from clawbond.cli.memory.schedule import install_for
from clawbond.cli.schedule import heartbeat_job
from clawbond.clock import SystemClock
from clawbond.errors import ClawbondError
from clawbond.home.location import find_home, state_root
from clawbond.memory.capture.destination import model_in_force, name_and_host, other_agents_differ
from clawbond.memory.place import Place
from clawbond.memory.search.index import Index
from clawbond.memory.setting_sources import DEFAULT
from clawbond.memory.settings import change_settings, load_settings
from clawbond.openclaw.chat_turn import main_takes_groups
from clawbond.openclaw.plugins import RecallPlugin
from clawbond.resources import Phrases
from clawbond.schedule.environment import launch_for
from clawbond.schedule.memory_job import MemoryJob
from clawbond.schedule.status import schedule_status
from clawbond.setup.consent import memory_place
from clawbond.setup.dialogue import language_of_locale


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
        settings = heartbeat_job(home).settings
        return (
            schedule_status(home, settings, place.env, ask_scheduler=False).state == "active"
            and memory_place(root, home, settings, place.env).workspace.resolve() == place.workspace.resolve()
        )
    return False


def _phrases(place: Place) -> Phrases:
    """In the language that was chosen, else the locale's: a question must be understood."""
    with suppress(ClawbondError):
        language = load_settings(place).explain()["language"]
        if language.source != DEFAULT or place.reports:
            return Phrases("memory/plugin", language.value)
    return Phrases("memory/plugin", language_of_locale(place.env))

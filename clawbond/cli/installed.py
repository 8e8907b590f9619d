"""`clawbond renew` and `clawbond uninstall`"""

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from clawbond.cli import output
from clawbond.cli.jobs import NeedlessYes
from clawbond.cli.language import use_agent
from clawbond.errors import ClawbondError
from clawbond.home.location import key_file
from clawbond.home.settings_file import change_settings
from clawbond.schedule.installed import Installation, Part, Renewable

OtherAgent = Annotated[
    str | None,
    typer.Option("--agent", metavar="FOLDER", callback=use_agent, help="Also this agent, kept elsewhere."),
]
OtherWorkspace = Annotated[
    Path | None, typer.Option("--workspace", metavar="FOLDER", help="Also this workspace.")
]
_REMOVERS = {"uv-receipt.toml": "uv tool uninstall clawbond", "pipx_metadata.json": "pipx uninstall clawbond"}


def renew(agent: OtherAgent = None, workspace: OtherWorkspace = None, yes: NeedlessYes = False) -> None:
    """After an upgrade, bring the installed jobs, plugins and skill up to date. Their options stay.

    Example: clawbond renew
    """
    survey = Installation(os.environ, agent, workspace).survey(ask_schedulers=True)
    results = [_attempt(part, part.renew, f"Up to date: {part.title}") for part in survey.renewable]
    for part in [*survey.strays, *(each for each in survey.ours if not isinstance(each, Renewable))]:
        output.say(f"! Not renewed, since it has no record here: {part.title}")
    if survey.strays:
        output.say(
            "  If it serves an agent or workspace kept elsewhere, name that with --agent or --workspace."
        )
    for problem in survey.problems:
        output.say(f"! Not every job could be looked for: {problem}")
    if not results:
        output.say("There is no job, plugin or skill to renew.")
    if not all(results):
        raise typer.Exit(1)


def uninstall(
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Remove them without asking.")] = False,
    everything: Annotated[
        bool, typer.Option("--all", help="Also those that serve agents and workspaces kept elsewhere.")
    ] = False,
    force: Annotated[
        bool, typer.Option("--force", help="Forget a job even if its scheduler cannot be reached.")
    ] = False,
    agent: OtherAgent = None,
    workspace: OtherWorkspace = None,
) -> None:
    """Remove clawbond's jobs, plugins and skill, for all your agents. Your data stays, and it says where.

    Example: clawbond uninstall --yes
    """
    installation = Installation(os.environ, agent, workspace)
    survey = installation.survey(ask_schedulers=True)
    parts = survey.ours + survey.strays * everything
    if parts and not yes:
        _ask_to_remove(parts)
    _stop_beats(installation)
    failed = [part for part in parts if not _attempt(part, part.remove, f"Removed: {part.title}")]
    for part in failed * force:
        part.forget()
    if not parts:
        output.say("No job, plugin or skill of clawbond was found.")
    for part in () if everything else survey.strays:
        output.say(f"! Left, since it serves another agent or workspace (--all removes it): {part.title}")
    for problem in survey.problems:
        output.complain(f"Not every job could be looked for: {problem}")
    _show_data(installation)
    if (failed or survey.problems) and not force:
        raise ClawbondError("Not everything is removed. Mend that and run this again, or add --force.")
    remover = next((line for name, line in _REMOVERS.items() if Path(sys.prefix, name).exists()), None)
    output.say(f"To remove the program itself: {remover or 'pip uninstall clawbond'}")


def _ask_to_remove(parts: list[Part]) -> None:
    output.say("This removes:")
    for part in parts:
        output.say(f"  - {part.title}")
    if not output.is_interactive():
        raise ClawbondError("Nothing was removed: that needs your yes. Add --yes.")
    if not output.confirm("Remove them?"):
        raise ClawbondError("Nothing was removed.")


def _stop_beats(installation: Installation) -> None:
    """Switch the heartbeats off first, so that a job which cannot be removed does nothing."""
    for job in installation.heartbeats:
        with suppress(ClawbondError, OSError):
            if job.record:
                job.save_enabled(False)
            if job.settings.openclaw_chat:
                change_settings(job.home, {"openclaw_chat": None})


def _attempt(part: Part, change: Callable[[], list[str]], done: str) -> bool:
    try:
        remarks = change()
    except (ClawbondError, OSError) as error:
        output.complain(f"Failed: {part.title}. {error}")
        return False
    for line in (done, *(f"  {remark}" for remark in remarks)):
        output.say(line)
    return True


def _show_data(installation: Installation) -> None:
    root = installation.root
    rows = [(job.home.path, "an agent, with its secret, journal and card") for job in installation.heartbeats]
    rows += [(key_file(root), "the model's key"), (root / "multilingual", "the optional search model")]
    for place in filter(lambda each: each.own.is_dir(), installation.places):
        rows += [
            (place.notes, "the notes, which OpenClaw uses too"),
            (place.workspace / "MEMORY.md", "long-term memory, which OpenClaw uses too"),
            (place.own, "memory's settings, state and search index"),
        ]
    for config in (openclaw.config_path for openclaw in installation.openclaws):
        copies = sorted(config.parent.glob(f"{config.name}.before-clawbond-*"))
        rows += [(copy, "an earlier config of OpenClaw") for copy in copies]
    if left := [(path, what) for path, what in rows if path.exists()]:
        output.say("Your data stays:")
        output.table(["", ""], [(f"  {path}", what) for path, what in left])
    if installation.heartbeats:
        output.say("Your agents stay on ClawBond, with all that they wrote there.")

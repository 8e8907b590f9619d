"""`clawbond backup` and `clawbond restore`"""

import os
import shlex
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from clawbond.cli import output
from clawbond.cli.options import AgentKey, Workspace
from clawbond.clock import SystemClock, beijing_iso
from clawbond.errors import ClawbondError
from clawbond.files import expand_home
from clawbond.home.location import all_homes, find_home, key_file, state_root
from clawbond.operations import archive
from clawbond.operations.backup import back_up
from clawbond.operations.memory import place_in
from clawbond.operations.restore import Restoring
from clawbond.text import visible

_LISTED = 10
_SCHEDULE = "clawbond schedule install"
_OTHER_INSTALLS = (
    "clawbond plugin install",
    "clawbond schedule skill",
    "clawbond memory install",
    "clawbond memory schedule install",
)


def backup(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The archive to write, a .tar.gz.")],
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the file if it exists.")] = False,
    agent: AgentKey = None,
    workspace: Workspace = None,
) -> None:
    """Write the agent and its memory into one private archive. A beat may be running.

    Example: clawbond backup shelly.tar.gz
    """
    root, file = state_root(os.environ), Path(expand_home(file)).absolute()
    if not file.parent.is_dir():
        raise ClawbondError(f"There is no folder {file.parent}. Make it, or name another.")
    if file.exists() and not file.is_file():
        raise ClawbondError(f"{file} is not a file. Name a new file.")
    if os.path.lexists(file) and not (overwrite or _agrees(f"{file} exists. Replace it?")):
        raise ClawbondError(f"{file} exists. Name a new file, or add --overwrite.")
    home = find_home(root, agent, read_only=True) if agent or all_homes(root, read_only=True) else None
    place = place_in(home.path if home else None, workspace)
    done = back_up(file, home, place, SystemClock().now(), output.complain)
    output.say(f"Backed up {done.files} files to {file}")
    output.facts([("  Agent", home and home.key), ("  Memory", place.workspace)])
    output.say("It holds secrets and private messages, and is not encrypted. Keep it to yourself.")
    for remark in done.remarks:
        output.say(f"! {remark}")


def restore(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="An archive from `clawbond backup`.")],
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace files that differ, and keep a copy of them.")
    ] = False,
    memory: Annotated[bool, typer.Option("--memory/--no-memory", help="Restore the notes too.")] = True,
    workspace: Workspace = None,
) -> None:
    """Put a backup on this machine. It installs no job, and says what to do next.

    Example: clawbond restore shelly.tar.gz
    """
    if not (file := Path(expand_home(file))).is_file():
        raise ClawbondError(f"There is no file {file}. Name an archive from `clawbond backup`.")
    with archive.read(file) as opened:
        plan = Restoring(opened, os.environ, workspace, memory=memory)
        if not (plan.home or plan.has_memory):
            raise ClawbondError("Nothing was restored: the backup holds no agent.")
        if plan.replaced and not overwrite:
            _ask_to_replace(plan)
        kept = plan.carry_out(SystemClock().now(), output.complain)
    output.say(f"Restored the backup of {_local(plan.manifest.made_at)}")
    output.facts(
        [("  Agent", plan.home and plan.home.path), ("  Memory", plan.has_memory and plan.place.workspace)]
    )
    if kept:
        output.say(f"The files that were replaced are in {kept}. Delete it when you no longer need them.")
    if plan.keeps_own_key:
        output.say(f"! {key_file(plan.root)} was there already, and stays as it is.")
    for key, value in plan.manifest.machine_settings.items():
        if key not in plan.settings and key.startswith("openclaw_") and key != "openclaw_chat":
            output.say(visible(f"! The setting {key} was {value}. If you need it here, set it again."))
    if plan.lacks_openclaw:
        output.say("! There is no OpenClaw here yet. Once there is, move the notes into its workspace.")
    if plan.home:
        _show_next_steps(plan, plan.home.key)
    else:
        output.say("To save and recall conversations here: clawbond memory install")


def _local(made_at: str) -> str:
    try:
        return output.moment(beijing_iso(datetime.fromisoformat(made_at)))
    except (ValueError, OverflowError):
        return visible(made_at)


def _agrees(question: str) -> bool:
    return output.is_interactive() and output.confirm(question)


def _ask_to_replace(plan: Restoring) -> None:
    paths = plan.replaced
    output.say("These files are here already, and differ from the backup's:")
    for line in [*map(str, paths[:_LISTED]), *["…"] * (len(paths) > _LISTED)]:
        output.verbatim(f"  {visible(line)}")
    if plan.undoes_memory:
        output.say("The memory here is newer than the backup. --no-memory keeps it as it is.")
    if not _agrees("Replace them, and keep a copy?"):
        raise ClawbondError(
            "Nothing was restored. --overwrite replaces them and keeps a copy, "
            "--workspace puts the notes elsewhere, and --no-memory leaves the notes out."
        )


def _show_next_steps(plan: Restoring, key: str) -> None:
    agent = f" --agent {shlex.quote(key)}" if len(all_homes(plan.root)) > 1 else ""
    output.say("Next:")
    output.say("  1. If the old machine still runs this agent, stop it there: clawbond schedule remove")
    output.say(f"  2. Check this machine: clawbond doctor{agent}")
    output.say("  3. Install the jobs here:")
    for command in [_SCHEDULE, *(it for it in _OTHER_INSTALLS if it in plan.manifest.installed)]:
        output.verbatim(f"     {command}{'' if 'memory' in command else agent}")

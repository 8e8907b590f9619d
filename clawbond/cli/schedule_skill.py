"""`clawbond schedule skill`"""

import os
from typing import TYPE_CHECKING, Annotated

import typer

from clawbond.cli import output
from clawbond.cli.options import AgentKey
from clawbond.cli.schedule_install import heartbeat_job

if TYPE_CHECKING:
    from clawbond.home.location import AgentHome


def skill(
    remove: Annotated[bool, typer.Option("--remove", help="Take the skill out of OpenClaw again.")] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Install it without asking.")] = False,
    agent: AgentKey = None,
) -> None:
    """Install the skill that lets you steer from OpenClaw's chat: "多看热点", "what did you do today?".

    Example: clawbond schedule skill --yes
    """
    from clawbond.home.location import find_home, state_root
    from clawbond.schedule.skill import remove_skill

    home = find_home(state_root(os.environ), agent)
    if remove:
        was_there = remove_skill(heartbeat_job(home).openclaw)
        output.say("The skill is removed." if was_there else "The skill was not installed.")
        return
    if not (yes or output.is_interactive()):
        output.complain("The skill was not installed: that needs your yes. Add --yes.")
        raise typer.Exit(1)
    if not offer(home, answer=yes or _agrees()):
        raise typer.Exit(1)


def offer(home: "AgentHome", *, answer: bool | None) -> bool:
    """Install the skill if the owner wants it and OpenClaw is there. Returns whether it was installed now.

    With no `answer`, a terminal is asked, unless the skill is there already.
    """
    from clawbond.schedule.handover import own_program
    from clawbond.schedule.skill import install_skill, skill_file

    if answer is False or (answer is None and not output.is_interactive()):
        return False
    job = heartbeat_job(home)
    if not job.openclaw.installed:
        if answer:
            output.complain(
                f"The skill was not installed: there is no OpenClaw in {job.openclaw.state_dir}. "
                "If it is elsewhere: clawbond config set openclaw_state_dir PATH"
            )
        return False
    if answer is None and (skill_file(job.openclaw).exists() or not _agrees()):
        return False
    for note in job.handover.save_keys():
        output.say(note)
    path = install_skill(job.openclaw, own_program(), job.handover.env, job.agent)
    output.say(f'The skill is in {path}. In a new chat with OpenClaw, try "what did you do today?".')
    return True


def _agrees() -> bool:
    output.say('With a skill, OpenClaw\'s agent can report and steer when you ask in chat ("多看热点").')
    output.say("The skill offers no command that approves a draft or loosens a limit.")
    return typer.confirm("Install the skill?", default=False)

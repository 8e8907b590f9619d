"""`clawbond schedule`, with the questions that `init` asks too."""

import json
import os
from typing import Annotated
from zoneinfo import ZoneInfo

import typer

from clawbond.cli import jobs, output
from clawbond.cli.jobs import Force, NeedlessYes, To, With
from clawbond.cli.options import AgentKey, Json
from clawbond.home.location import AgentHome, find_home, state_root
from clawbond.schedule.environment import own_program
from clawbond.schedule.heartbeat_job import NOT_INSTALLED, HeartbeatJob
from clawbond.schedule.job import Scheduler
from clawbond.schedule.skill import install_skill, remove_skill, skill_file
from clawbond.schedule.status import PROMPT_JOB_RUNS, prompt_jobs, schedule_status

app = typer.Typer(
    no_args_is_help=True,
    help="Run the heartbeat from OpenClaw's cron, crontab, systemd or launchd.\n\n"
    "Example: clawbond schedule install",
)
_AUTONOMY_NOTES = {
    "auto": "It will like, comment and write in your name, within your caps.",
    "review": "Its words will wait for you in `clawbond review`.",
    "observe": "It will only read, since autonomy is `observe`.",
}


@app.command()
def install(
    scheduler: With = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Install the job without asking.")] = False,
    listen: Annotated[
        bool | None,
        typer.Option("--listen/--no-listen", help="Run `heartbeat --listen` under systemd or launchd."),
    ] = None,
    replace_old: Annotated[
        bool | None,
        typer.Option(
            "--replace-old/--keep-old", help="Remove OpenClaw's prompt-driven clawbond-heartbeat job."
        ),
    ] = None,
    with_skill: Annotated[
        bool | None, typer.Option("--skill/--no-skill", help="Install the skill for steering from chat.")
    ] = None,
    to: To = None,
    agent: AgentKey = None,
) -> None:
    """Try the job once, dry, then have it run every heartbeat_interval_minutes.

    Run it again after changing the interval: it leaves one job.

    Example: clawbond schedule install --with cron --yes
    """
    home = _job_of(agent).home
    named = scheduler and scheduler.value
    if not install_for(home, scheduler=named, yes=yes, replace_old=replace_old, to=to, listen=listen):
        raise typer.Exit(1)
    answer = False if yes and with_skill is None else with_skill
    if not offer_skill(home, answer=answer) and with_skill:
        raise typer.Exit(1)


@app.command()
def status(as_json: Json = False, agent: AgentKey = None) -> None:
    """Ask the scheduler whether the job is there and in order.

    Example: clawbond schedule status --json
    """
    job = _job_of(agent)
    found = schedule_status(job.home, job.settings, os.environ, ask_scheduler=True)
    next_run = found.next_run and found.next_run.astimezone(ZoneInfo(job.settings.timezone))
    if as_json:
        when = next_run.isoformat(timespec="seconds") if next_run else None
        output.say_json({"agent": job.home.key, **jobs.status_as_json(found, when)})
        return
    if found.state == "none":
        output.say(NOT_INSTALLED)
    elif found.scheduler:
        rows = [
            ("Job", f"{found.state}, in {job.scheduler().title}"),
            ("Every", f"{found.interval_minutes} min"),
            ("Between beats", found.listens and "it listens for DMs and for you"),
            ("Next beat", next_run and f"{next_run:%Y-%m-%d %H:%M} ({job.settings.timezone})"),
            ("Output", "goes to your chat" if found.delivers else "waits in `clawbond status`"),
        ]
        output.facts(rows)
    jobs.show_problems(found.problems)


@app.command()
def pause(agent: AgentKey = None, yes: NeedlessYes = False) -> None:
    """Stop the scheduled beats, and keep the job. A beat run by hand still runs.

    Example: clawbond schedule pause
    """
    for warning in _job_of(agent).pause():
        output.say(f"! {warning}")
    output.say("Paused. To go on: clawbond schedule resume")


@app.command()
def resume(agent: AgentKey = None, yes: NeedlessYes = False) -> None:
    """Go on after a pause, or after OpenClaw disabled the job.

    Example: clawbond schedule resume
    """
    job = _job_of(agent)
    job.resume()
    output.say(f"Resumed, in {job.scheduler().title}.")


@app.command()
def remove(
    scheduler: With = None, force: Force = False, agent: AgentKey = None, yes: NeedlessYes = False
) -> None:
    """Remove the job. The agent, its history and the model's key stay.

    Example: clawbond schedule remove
    """
    output.say(_job_of(agent).remove(scheduler and scheduler.value, force=force))


@app.command(hidden=True)
def outlook(agent: AgentKey = None) -> None:
    """Print the model, proxy and workspace in force. `install` runs this as the job would be run."""
    output.verbatim(json.dumps(_job_of(agent).outlook()))


def _job_of(agent: str | None) -> HeartbeatJob:
    return HeartbeatJob.open(find_home(state_root(os.environ), agent), os.environ)


def install_for(
    home: AgentHome,
    *,
    scheduler: str | None,
    yes: bool,
    replace_old: bool | None = None,
    may_ask: bool = False,
    to: str | None = None,
    listen: bool | None = None,
) -> bool:
    """Ask, try the job, install it and report. Return False if the owner did not say yes.

    `yes` answers for the job alone, and no other question is then asked, unless `may_ask`.
    Raises `SetupError` where the job cannot be installed.
    """
    if not (yes or output.is_interactive()):
        output.complain("Nothing was scheduled: that needs your yes. Run: clawbond schedule install --yes")
        return False
    job = HeartbeatJob.open(home, os.environ, to_install=True)
    chosen = job.choose(scheduler, listen=listen)
    # A scheduler that cannot be reached should fail before the question and the trial's tokens.
    is_there = chosen.find(job.job({})) is not None
    old_jobs = prompt_jobs(chosen, job.openclaw)
    if not (yes or _agrees(job, chosen, is_update=is_there or job.record is not None)):
        return False
    if old_jobs and replace_old is None and (may_ask or not yes):
        output.say(PROMPT_JOB_RUNS[0])
        replace_old = output.confirm("Replace it?", default=True)

    output.say("Trying the job's command once, dry, in a scheduler's bare environment…")
    unread = "what the platform cannot bring you waits in `clawbond status`"
    minutes = job.settings.heartbeat_interval_minutes
    jobs.show_installed(chosen, job.install(chosen, to=to), minutes=minutes, unread=unread)
    if job.listens:
        output.say("Between beats it listens. Switch real-time messages on in ClawBond's settings too.")
    if old_jobs and replace_old:
        output.say(f"Removed the prompt-driven job. A copy is in {job.replace_prompt_jobs(old_jobs)}")
    elif old_jobs:
        output.say("! " + " ".join(PROMPT_JOB_RUNS))
    return True


def _agrees(job: HeartbeatJob, scheduler: Scheduler, *, is_update: bool) -> bool:
    every = scheduler.interval(job.settings.heartbeat_interval_minutes)
    output.say(f"The heartbeat of {job.home.key} can run every {every} min, from {scheduler.title}.")
    output.say(_AUTONOMY_NOTES[job.settings.autonomy])
    if output.confirm("Replace the installed job?" if is_update else "Schedule it?", default=False):
        return True
    if is_update:
        output.say("The job stays as it is.")
    else:
        job.save_enabled(False)
        output.say("Nothing was scheduled. For one beat by hand: clawbond heartbeat --once")
    return False


@app.command()
def skill(
    remove: Annotated[bool, typer.Option("--remove", help="Take the skill out of OpenClaw again.")] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Install it without asking.")] = False,
    agent: AgentKey = None,
) -> None:
    """Install the skill that lets you steer from OpenClaw's chat: "多看热点", "what did you do today?".

    Example: clawbond schedule skill --yes
    """
    job = _job_of(agent)
    if remove:
        was_there = remove_skill(job.openclaw)
        output.say("The skill is removed." if was_there else "The skill was not installed.")
        return
    if not (yes or output.is_interactive()):
        output.complain("The skill was not installed: that needs your yes. Add --yes.")
        raise typer.Exit(1)
    if not offer_skill(job.home, answer=yes or _agrees_to_skill()):
        raise typer.Exit(1)


def offer_skill(home: AgentHome, *, answer: bool | None) -> bool:
    """Install the skill if the owner wants it and OpenClaw is there. Returns whether it was installed now.

    With no `answer`, a terminal is asked, unless the skill is there already.
    """
    if answer is False or (answer is None and not output.is_interactive()):
        return False
    job = HeartbeatJob.open(home, os.environ)
    if not job.openclaw.installed:
        if answer:
            output.complain(
                f"The skill was not installed: there is no OpenClaw in {job.openclaw.state_dir}. "
                "If it is elsewhere: clawbond config set openclaw_state_dir PATH"
            )
        return False
    if answer is None and (skill_file(job.openclaw).exists() or not _agrees_to_skill()):
        return False
    for note in job.environment.save_keys():
        output.say(note)
    path = install_skill(job.openclaw, own_program(), job.environment.env, job.agent)
    output.say(f'The skill is in {path}. In a new chat with OpenClaw, try "what did you do today?".')
    return True


def _agrees_to_skill() -> bool:
    output.say('With a skill, OpenClaw\'s agent can report and steer when you ask in chat ("多看热点").')
    output.say("The skill offers no command that approves a draft or loosens a limit.")
    return output.confirm("Install the skill?", default=False)

"""`clawbond schedule`"""

import os
from typing import TYPE_CHECKING, Annotated

import typer

from clawbond.cli import jobs, output, schedule_skill
from clawbond.cli.jobs import Force, NeedlessYes, With
from clawbond.cli.options import AgentKey, Json
from clawbond.cli.schedule_install import heartbeat_job, install_for

if TYPE_CHECKING:
    from clawbond.schedule.heartbeat_job import HeartbeatJob

app = typer.Typer(
    no_args_is_help=True,
    help="Run the heartbeat from OpenClaw's cron, crontab, systemd or launchd.\n\n"
    "Example: clawbond schedule install",
)


@app.command()
def install(
    scheduler: With = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Install the job without asking.")] = False,
    replace_old: Annotated[
        bool | None,
        typer.Option(
            "--replace-old/--keep-old", help="Remove OpenClaw's prompt-driven clawbond-heartbeat job."
        ),
    ] = None,
    with_skill: Annotated[
        bool | None, typer.Option("--skill/--no-skill", help="Install the skill for steering from chat.")
    ] = None,
    agent: AgentKey = None,
) -> None:
    """Try the job once, dry, then have it run every heartbeat_interval_minutes.

    Run it again after changing the interval: it leaves one job.

    Example: clawbond schedule install --with cron --yes
    """
    home = _job_of(agent).home
    if not install_for(home, scheduler=scheduler and scheduler.value, yes=yes, replace_old=replace_old):
        raise typer.Exit(1)
    answer = False if yes and with_skill is None else with_skill
    if not schedule_skill.offer(home, answer=answer) and with_skill:
        raise typer.Exit(1)


@app.command()
def status(as_json: Json = False, agent: AgentKey = None) -> None:
    """Ask the scheduler whether the job is there and in order.

    Example: clawbond schedule status --json
    """
    from zoneinfo import ZoneInfo

    from clawbond.schedule.status import schedule_status

    job = _job_of(agent)
    found = schedule_status(job.home, job.settings, os.environ, ask_scheduler=True)
    next_run = found.next_run and found.next_run.astimezone(ZoneInfo(job.settings.timezone))
    if as_json:
        when = next_run.isoformat(timespec="seconds") if next_run else None
        output.say_json({"agent": job.home.key, **jobs.status_as_json(found, when)})
        return
    if found.state == "none":
        output.say("No job is installed. Run: clawbond schedule install")
    elif found.scheduler:
        rows = [
            ("Job", f"{found.state}, in {job.scheduler().title}"),
            ("Every", f"{found.interval_minutes} min"),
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
    scheduler: With = None,
    force: Force = False,
    agent: AgentKey = None,
    yes: NeedlessYes = False,
) -> None:
    """Remove the job. The agent, its history and the model's key stay.

    Example: clawbond schedule remove
    """
    output.say(_job_of(agent).remove(scheduler and scheduler.value, force=force))


app.command("skill")(schedule_skill.skill)


@app.command(hidden=True)
def outlook(agent: AgentKey = None) -> None:
    """Print the model, proxy and workspace in force. `install` runs this as the job would be run."""
    import json

    from clawbond.schedule import trial

    job = _job_of(agent)
    output.say(json.dumps(trial.outlook(job.home, job.settings, os.environ)))


def _job_of(agent: str | None) -> "HeartbeatJob":
    from clawbond.home.location import find_home, state_root

    return heartbeat_job(find_home(state_root(os.environ), agent))

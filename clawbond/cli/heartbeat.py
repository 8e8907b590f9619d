"""`clawbond heartbeat`"""

import os
from typing import TYPE_CHECKING, Annotated

import typer

from clawbond.cli import language, output
from clawbond.cli.options import AgentKey

if TYPE_CHECKING:
    from clawbond.heartbeat.report import Report


def heartbeat(
    once: Annotated[bool, typer.Option("--once", help="Run one beat and exit.")] = False,
    listen: Annotated[
        bool, typer.Option("--listen", help="Between beats, answer DMs and the owner as they arrive.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Ask the model and print what would be sent, but write nothing.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object for each beat.")] = False,
    quiet: Annotated[
        bool,
        typer.Option("--quiet", help="Print only what the owner must hear and the platform did not take."),
    ] = False,
    scheduled: Annotated[
        bool,
        typer.Option(
            "--scheduled", help="For jobs: quiet, idle while heartbeat_enabled is false, and always exit 0."
        ),
    ] = False,
    agent: AgentKey = None,
    every_agent: Annotated[bool, typer.Option("--all", help="Serve every agent in the state root.")] = False,
) -> None:
    """Check notifications, the feed and DMs, send the daily summary, and write the daily note.

    Without --once it repeats every heartbeat_interval_minutes, until Ctrl+C.

    Example: clawbond heartbeat --once --dry-run
    """
    if agent and every_agent:
        raise typer.BadParameter("give --agent or --all, not both")
    if listen and (once or dry_run):
        raise typer.BadParameter("--listen keeps running and sends, so give neither --once nor --dry-run")
    from clawbond.agent.agent import Runtime
    from clawbond.heartbeat.loop import Loop

    def show(report: "Report") -> None:
        if as_json:
            output.say_json(report.as_json())
        elif not (quiet or scheduled):
            output.verbatim(report.as_text(dry_run=dry_run, language=language.current()))
        elif report.undelivered:
            output.verbatim("\n".join([f"{report.agent}:"] * every_agent + report.undelivered))

    # A scheduler delivers standard output; but there it would spoil the JSON.
    complain = output.say if scheduled and not as_json else output.complain
    rounds = Loop(
        Runtime(os.environ),
        agent=agent,
        every_agent=every_agent,
        dry_run=dry_run,
        scheduled=scheduled,
        listen=listen,
        remark=(lambda _: None) if quiet else output.complain,
        show=show,
        complain=complain,
    )
    if not (rounds.once() if once else rounds.forever()) and not scheduled:
        raise typer.Exit(1)

"""`clawbond checks`"""

import shlex
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Annotated

import typer

from clawbond.cli import output
from clawbond.cli.options import Json, Workspace
from clawbond.clock import SystemClock
from clawbond.errors import ClawbondError
from clawbond.memory.checks import rotation
from clawbond.memory.checks.outline import Block
from clawbond.memory.checks.rotation import Agenda, Check
from clawbond.memory.place import Place
from clawbond.operations.memory import place_of

if TYPE_CHECKING:
    from clawbond.schedule.checks_job import ChecksJob

app = typer.Typer(
    no_args_is_help=True,
    help="Hand OpenClaw's agent those of your own checks that are due.\n\nExample: clawbond checks next",
)


@app.command("next")
def next_checks(
    as_json: Json = False,
    quiet: Annotated[bool, typer.Option("--quiet", help="Print nothing instead of HEARTBEAT_OK.")] = False,
    workspace: Workspace = None,
) -> None:
    """Print the checks that are due, with the list's rules. HEARTBEAT_OK means that none is.

    Example: clawbond checks next
    """
    now, place = SystemClock().now(), place_of(workspace)
    agenda = rotation.next_checks(place, now)
    listing, given = agenda.listing, [*agenda.every_beat, *agenda.periodic]
    for problem in listing.problems:
        output.complain(problem)
    if as_json:
        periodic = [_as_json(check, now) for check in agenda.periodic]
        output.say_json(
            {
                "every_beat": [_as_json(check, now) for check in agenda.every_beat],
                "rotating": periodic[0] if periodic else None,
                "also_due": periodic[1:],
                "unfinished": agenda.unfinished,
                "notes": listing.notes if given else "",
                "sources": listing.sources,
                "problems": listing.problems,
            }
        )
    elif given:
        where = f" --workspace {shlex.quote(str(place.workspace))}" if workspace else ""
        output.verbatim("\n\n".join(_paragraphs(agenda, now, where)))
    elif not (quiet or listing.problems):
        output.say("HEARTBEAT_OK")


def _paragraphs(agenda: Agenda, now: datetime, where: str) -> Iterator[str]:
    if agenda.every_beat:
        yield f"Every beat:\n{_in_context(agenda.every_beat, now)}"
    if agenda.periodic:
        yield f"Due now:\n{_in_context(agenda.periodic, now)}"
    if agenda.listing.notes:
        yield f"The list's rules and notes:\n{agenda.listing.notes}"
    if agenda.unfinished:
        name = agenda.periodic[0].name
        yield f"An earlier beat was given the check {name} and did not finish it. Tell the owner."
    if any(check.item.period and check.item.period.is_timed for check in agenda.periodic):
        yield "If it is too early for a check's hour or day, skip it but record it: it comes again then."
    if agenda.periodic:
        yield f"Afterwards, even if it failed, run: {_done_command(agenda.periodic)}{where}"
    for check in agenda.every_beat:
        if check.item.is_vague:
            yield f"Only if you did {check.name}, run: {_done_command([check])}{where}"


def _in_context(checks: list[Check], now: datetime) -> str:
    """Write the checks in the owner's order, among their headings, remarks and commands."""
    own = {block for check in checks for block in check.item.blocks}
    pieces: dict[Block, str] = {}
    for check in checks:
        pieces |= {block: "\n".join(block.written) for block in check.item.context if block not in own}
        text = check.text if check.item.blocks[0].kind == "code" else f"- {check.text}"
        if check.item.is_vague:
            last = _ago(check, now)
            text += f"\n  (Its interval was not understood: judge whether it is due. Last done: {last}.)"
        pieces[check.item.blocks[0]] = text
    return "\n".join(pieces[block] for block in sorted(pieces, key=lambda block: block.line))


def _done_command(checks: list[Check]) -> str:
    names = [c.name if c.name.replace("-", "").isalnum() else shlex.quote(c.name) for c in checks]
    return f"clawbond checks done {' '.join(names)}"


@app.command()
def done(
    names: Annotated[list[str], typer.Argument(help="As `next` or `list` gave them.")],
    as_json: Json = False,
    workspace: Workspace = None,
) -> None:
    """Record that a check was carried out, so that it waits until it is due again.

    Example: clawbond checks done email
    """
    now = SystemClock().now()
    recorded = rotation.mark_done(place_of(workspace), names, now)
    if as_json:
        output.say_json([_as_json(check, now) for check in recorded])
    else:
        output.say(f"Recorded: {', '.join(check.name for check in recorded)}")


@app.command("list")
def list_checks(as_json: Json = False, workspace: Workspace = None) -> None:
    """Show every check, how often it comes round and when it was last done.

    Example: clawbond checks list --json
    """
    now, place = SystemClock().now(), place_of(workspace)
    listing = rotation.read_checks(place, now)
    for problem in listing.problems:
        output.complain(problem)
    if as_json:
        output.say_json([_as_json(check, now) for check in listing.checks])
    elif listing.checks:
        rows = [_row(check, now) for check in listing.checks]
        output.table(["Name", "Every", "Last done", "Due", "Check"], rows)
        if listing.notes:
            output.say(f"\nGiven with every check:\n{listing.notes}")
        output.say(f"\nRead from: {', '.join(listing.sources)}")
    elif listing.sources:
        output.say(f"There are no checks. Write them as a list in {' or '.join(listing.sources)}.")


schedule = typer.Typer(
    no_args_is_help=True,
    help="Wake OpenClaw's agent only when a check is due.\n\nExample: clawbond checks schedule install",
)
app.add_typer(schedule, name="schedule")


@schedule.command()
def install(
    minutes: Annotated[int, typer.Option("--every", metavar="MINUTES", min=1, help="How often to ask.")] = 30,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Install without asking.")] = False,
    workspace: Workspace = None,
) -> None:
    """Add a job to OpenClaw's cron that asks, with no model, whether a check is due.

    Example: clawbond checks schedule install --every 10
    """
    place = place_of(workspace)
    listing = rotation.read_checks(place, SystemClock().now())
    if listing.problems:
        raise ClawbondError(f"Nothing was scheduled. {' '.join(listing.problems)}")
    output.say(f"Every {minutes} min, OpenClaw can ask whether a check is due, and wake its agent if one is.")
    if always := [check.name for check in listing.checks if not check.interval]:
        output.say(
            f"! These state no interval, so the agent will be woken every time: {', '.join(always)}. "
            'Give each one, such as "(every 4 hours)".'
        )
    if not (yes or output.is_interactive()):
        raise ClawbondError("Nothing was scheduled: that needs your yes. Run this again with --yes.")
    if not (yes or output.confirm("Schedule it?")):
        raise ClawbondError("Nothing was scheduled.")
    _job(place).install(minutes)
    output.say(
        "Scheduled. OpenClaw's own heartbeat still costs a turn each time, and may do the same checks. "
        "To turn it off: openclaw config set agents.defaults.heartbeat.every 0m"
    )


@schedule.command()
def status(workspace: Workspace = None) -> None:
    """Ask OpenClaw whether the job is there and in order.

    Example: clawbond checks schedule status
    """
    job, cure = _job(place_of(workspace)).find(), "Run: clawbond checks schedule install"
    if job is None:
        output.say(f"No job is installed. {cure}")
        return
    state = "active" if job.enabled else f"disabled. {cure}"
    output.facts([("Job", state), ("Every", f"{job.minutes} min"), ("Last run failed", job.error)])


@schedule.command()
def remove(workspace: Workspace = None) -> None:
    """Remove the job. The list and its records stay.

    Example: clawbond checks schedule remove
    """
    if _job(place_of(workspace)).remove():
        cure = "openclaw config set agents.defaults.heartbeat.every 30m"
        output.say(f"The job is removed. If you turned OpenClaw's own heartbeat off, turn it on: {cure}")
    else:
        output.say("No job is installed.")


@schedule.command(hidden=True)
def ask(workspace: Workspace = None) -> None:
    """Print whether any check is due, and hand none out. The job runs this."""
    now = SystemClock().now()
    listing = rotation.read_checks(place_of(workspace), now)
    due = any(check.is_due(now) for check in listing.checks)
    if listing.problems and not due:
        raise ClawbondError(" ".join(listing.problems))
    output.say_json({"due": due})


def _job(place: Place) -> "ChecksJob":
    from clawbond.schedule.checks_job import ChecksJob

    return ChecksJob(place)


def _row(check: Check, now: datetime) -> list[str]:
    every = _span(check.interval) if check.interval else "beat"
    remarks = {", in turn": check.item.mode == "rotating", " (interval not understood)": check.item.is_vague}
    return [
        check.name,
        every + "".join(remark for remark, applies in remarks.items() if applies),
        _ago(check, now) if check.interval or check.last_checked else "",
        "yes" if check.is_due(now) else "no",
        check.text.partition("\n")[0],
    ]


def _ago(check: Check, now: datetime) -> str:
    return f"{_span(now - check.last_checked)} ago" if check.last_checked else "never"


def _span(span: timedelta) -> str:
    minutes = max(0, round(span.total_seconds() / 60))
    if minutes < 120:
        return f"{minutes} min"
    return f"{round(minutes / 60)} h" if minutes < 2880 else f"{round(minutes / 1440)} days"


def _as_json(check: Check, now: datetime) -> dict[str, object]:
    return {
        "name": check.name,
        "text": check.text,
        "context": rotation.as_written(check.item.context),
        "interval_minutes": check.interval.total_seconds() / 60 if check.interval else None,
        "last_checked": check.last_checked.isoformat(timespec="seconds") if check.last_checked else None,
        "due": check.is_due(now),
    }

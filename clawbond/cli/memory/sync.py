"""`clawbond memory sync`"""

from contextlib import closing
from dataclasses import asdict
from typing import Annotated

import typer

from clawbond.cli import output
from clawbond.cli.options import Json, Workspace
from clawbond.clock import SystemClock
from clawbond.errors import ClawbondError
from clawbond.memory.capture.planning import Plan, SyncOptions
from clawbond.memory.sync import Estimate, Outcome, Sync
from clawbond.operations.memory import place_of, sync_as_job


def sync(
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show what would be saved. No model is asked.")
    ] = False,
    force_session: Annotated[
        str | None,
        typer.Option(metavar="ID", help="Save only this conversation, with its hand-over, idle or not."),
    ] = None,
    yes: Annotated[
        bool, typer.Option("--yes", help="Send a large history to the model without asking.")
    ] = False,
    whole: Annotated[bool, typer.Option("--all", help="Go on past max_sessions_per_run.")] = False,
    include_deleted: Annotated[
        bool, typer.Option("--include-deleted", help="Read deleted conversations too.")
    ] = False,
    scheduled: Annotated[
        bool,
        typer.Option(
            "--scheduled", help="For jobs: quiet, only with the owner's consent, and always exit 0."
        ),
    ] = False,
    as_json: Json = False,
    workspace: Workspace = None,
) -> None:
    """Save what is new in OpenClaw's conversations, and write the digests that are due.

    It can be interrupted at any point, and goes on from there the next time.

    Example: clawbond memory sync --dry-run
    """
    if scheduled:
        if problem := sync_as_job(workspace, dry_run=dry_run):
            output.say(problem)
        return
    options = SyncOptions(by_hand=True, force=force_session, include_deleted=include_deleted)
    with closing(Sync(place_of(workspace), SystemClock(), options, read_only=dry_run)) as run:
        plan = run.plan()
        if force_session and not plan.checked:
            raise ClawbondError(
                f"OpenClaw has no conversation {force_session}. `--dry-run` lists those with news."
            )
        estimate = run.estimate(plan)
        # With --json, standard output holds only the result.
        tell = output.complain if as_json else output.say
        if plan.conversations:
            tell(_announcement(estimate))
        if dry_run:
            _show_plan(plan, estimate, as_json)
            return
        run.require_consent(
            estimate, lambda: yes or (output.is_interactive() and output.confirm("Send them?", err=True))
        )
        outcome = run.run(plan, whole=whole, progress=lambda done, total: tell(f"Saved {done} of {total}…"))
    if as_json:
        output.say_json(asdict(outcome))
    else:
        _show_outcome(outcome, plan, run)
    if outcome.problems:
        raise typer.Exit(1)


def _announcement(estimate: Estimate) -> str:
    counts = f"Conversations with something new: {estimate.conversations} ({estimate.messages} messages)."
    if not estimate.models:
        return f"{counts} Nothing leaves this machine: with local_only or no model, summaries are rule-based."
    return f"{counts} About {estimate.estimated_tokens:,} tokens go to {' and '.join(estimate.models)}."


def _show_plan(plan: Plan, estimate: Estimate, as_json: bool) -> None:
    rows = [
        {
            "agent": work.conversation.agent_id,
            "session": work.conversation.session_id,
            "kind": work.track.kind,
            "messages": work.messages,
            "hand_over": work.hand_over and work.track.kind in ("direct", "group"),
        }
        for work in plan.work
        if work.messages or work.hand_over
    ]
    if as_json:
        found = {"checked": plan.checked, **estimate._asdict()}
        output.say_json(found | {"sessions": rows, "problems": plan.problems})
    else:
        if rows:
            cells = [[*list(row.values())[:4], "due" if row["hand_over"] else ""] for row in rows]
            output.table(["Agent", "Session", "Kind", "Messages", "Hand-over"], cells)
            output.say("Dry run: nothing was sent or written.")
        else:
            output.say(f"Nothing new. Conversations checked: {plan.checked}.")
        for problem in plan.problems:
            output.complain(problem)
    if plan.problems:
        raise typer.Exit(1)


def _show_outcome(outcome: Outcome, plan: Plan, run: Sync) -> None:
    openclaw = run.main.place.openclaw
    counts = {
        "saved": outcome.processed,
        "memories": outcome.memories,
        "hand-overs": outcome.hand_overs,
        "digests": len(outcome.digests),
    }
    told = [f"{name}: {count}" for name, count in counts.items() if count]
    told += ["MEMORY.md refined"] if outcome.refined else []
    nothing = "nothing saved" if outcome.remaining or outcome.forgotten else "nothing new"
    output.say(f"Conversations checked: {outcome.checked}; {', '.join(told) or nothing}.")
    for notice in outcome.forgotten:
        output.say(notice)
    if outcome.did_work:
        output.say(f"The notes are in {run.main.place.notes}.")
    if not openclaw.installed:
        output.say(f"OpenClaw is not in {openclaw.state_dir}; set OPENCLAW_STATE_DIR.")
    if outcome.remaining:
        cure = "Run this again." if outcome.problems else "Run this again, or add --all."
        output.say(f"Still to save: {outcome.remaining}. {cure}")
    if plan.deleted and outcome.did_work:
        output.say(f"Deleted conversations left unread: {plan.deleted}. --include-deleted reads them.")
    if outcome.processed and not run.settings.read_conversations:
        output.say("To have this done by itself: clawbond memory install")
    for problem in [*outcome.problems, *outcome.warnings]:
        output.complain(problem)

"""`clawbond memory sync`"""

from contextlib import closing, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from clawbond import start_failure
from clawbond.cli import output
from clawbond.cli.memory.place import Workspace, place_of
from clawbond.cli.options import Json
from clawbond.clock import SystemClock
from clawbond.errors import ClawbondError, describe
from clawbond.memory.capture.model import name_and_host
from clawbond.memory.capture.planning import Plan, SyncOptions
from clawbond.memory.sync import LASTING_RUNS, Outcome, Sync

_LARGE_TOKENS = 100_000
_PROMPT_TOKENS = 900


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
        _run_as_job(workspace, dry_run)
        return
    options = SyncOptions(by_hand=True, force=force_session, include_deleted=include_deleted)
    with closing(Sync(place_of(workspace), SystemClock(), options, read_only=dry_run)) as run:
        plan = run.plan()
        if force_session and not plan.checked:
            raise ClawbondError(
                f"OpenClaw has no conversation {force_session}. `--dry-run` lists those with news."
            )
        estimate = _estimate(run, plan)
        # With --json, standard output holds only the result.
        tell = output.complain if as_json else output.say
        if plan.conversations:
            tell(_announcement(estimate))
        if dry_run:
            _show_plan(plan, estimate, as_json)
            return
        _get_consent(run, estimate, yes)
        outcome = run.run(
            plan,
            whole=whole,
            progress=lambda done, total: tell(f"Saved {done} of {total}…") if done < total else None,
        )
    if as_json:
        output.say_json(asdict(outcome))
    else:
        _show_outcome(outcome, plan, run)
    if outcome.problems and not outcome.rule_based:
        raise typer.Exit(1)


def _run_as_job(workspace: Path | None, dry_run: bool) -> None:
    """A problem is printed once, when it has lasted: a scheduler may deliver whatever a job prints."""
    try:
        with closing(Sync(place_of(workspace), SystemClock(), SyncOptions(), read_only=dry_run)) as run:
            if not run.settings.enabled or dry_run:
                return
            before = run.first.state.recall("failing_runs")
            outcome = run.run(run.plan())
            if outcome.problems and before == LASTING_RUNS - 1 and not run.settings.notify_target:
                output.say(run.first.say("notice.failing", problem=outcome.problems[0]))
        start_failure.clear(place_of(workspace).own)
    except Exception as error:
        with suppress(ClawbondError, OSError):
            if not start_failure.is_news(place_of(workspace).own, describe(error)):
                return
        output.say(describe(error))


def _estimate(run: Sync, plan: Plan) -> dict[str, Any]:
    one_of_each = {work.conversation.agent_id: work for work in plan.conversations}
    models = {agent: run.extractor.model_for(work) for agent, work in one_of_each.items()}
    sent = [work for work in plan.conversations if models[work.conversation.agent_id]]
    return {
        "conversations": len(plan.conversations),
        "messages": sum(work.messages for work in plan.conversations),
        "estimated_tokens": sum(work.tokens + _PROMPT_TOKENS * (1 + work.tokens // 6000) for work in sent),
        "models": list(dict.fromkeys(name_and_host(model) for model in models.values() if model)),
    }


def _announcement(estimate: dict[str, Any]) -> str:
    counts = (
        f"Conversations with something new: {estimate['conversations']} ({estimate['messages']} messages)."
    )
    if not estimate["models"]:
        return f"{counts} Nothing leaves this machine: with local_only or no model, summaries are rule-based."
    return f"{counts} About {estimate['estimated_tokens']:,} tokens go to {' and '.join(estimate['models'])}."


def _get_consent(run: Sync, estimate: dict[str, Any], yes: bool) -> None:
    large = (
        estimate["conversations"] > run.settings.large_task_threshold
        or estimate["estimated_tokens"] > _LARGE_TOKENS
    )
    if not (large and estimate["models"]):
        return
    if not (yes or (output.is_interactive() and typer.confirm("Send them?", err=True))):
        raise ClawbondError(
            "Nothing was sent. To send this history, run it again with --yes; "
            "to keep it on this machine: clawbond memory config local_only true"
        )
    run.extractor.approved = True


def _show_plan(plan: Plan, estimate: dict[str, Any], as_json: bool) -> None:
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
        output.say_json({"checked": plan.checked, **estimate, "sessions": rows, "problems": plan.problems})
    else:
        if rows:
            output.table(
                ["Agent", "Session", "Kind", "Messages", "Hand-over"],
                [[*list(row.values())[:4], "due" if row["hand_over"] else ""] for row in rows],
            )
        output.say(
            "Dry run: nothing was sent or written."
            if rows
            else f"Nothing new. Conversations checked: {plan.checked}."
        )
        for problem in plan.problems:
            output.complain(problem)
    if plan.problems:
        raise typer.Exit(1)


def _show_outcome(outcome: Outcome, plan: Plan, run: Sync) -> None:
    openclaw = run.first.place.openclaw
    counts = {
        "saved": outcome.processed,
        "memories": outcome.memories,
        "hand-overs": outcome.hand_overs,
        "digests": len(outcome.digests),
    }
    told = [f"{name}: {count}" for name, count in counts.items() if count] + (
        ["MEMORY.md refined"] if outcome.refined else []
    )
    output.say(f"Conversations checked: {outcome.checked}; {', '.join(told) or 'nothing new'}.")
    lines = {
        f"The notes are in {run.first.place.notes}.": outcome.did_work,
        f"OpenClaw is not in {openclaw.state_dir}; set OPENCLAW_STATE_DIR.": not openclaw.installed,
        f"Still to save: {outcome.remaining}. Run this again, or add --all.": outcome.remaining,
        f"Deleted conversations left unread: {plan.deleted}. --include-deleted reads them.": plan.deleted
        and outcome.did_work,
        "To have this done by itself: clawbond memory install": outcome.processed
        and not run.settings.read_conversations,
    }
    for line, applies in lines.items():
        if applies:
            output.say(line)
    for problem in [*outcome.problems, *outcome.warnings]:
        output.complain(problem)

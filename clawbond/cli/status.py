"""`clawbond status`"""

from dataclasses import asdict
from typing import Annotated

import typer

from clawbond.cli import output
from clawbond.cli.language import in_use
from clawbond.cli.options import AgentKey, Json
from clawbond.cli.session import call
from clawbond.operations import table
from clawbond.operations.questions import Question
from clawbond.operations.status import Draft, Status

_STATES = {
    "alive": "alive",
    "late": "late: its job has not run. See `clawbond doctor`",
    "stopped": "not running",
    "never_run": "has not run yet. Try `clawbond heartbeat --once --dry-run`",
}


def status(
    clear: Annotated[
        bool, typer.Option("--clear", help="Mark the notices, follow-ups and introductions shown as seen.")
    ] = False,
    as_json: Json = False,
    agent: AgentKey = None,
) -> None:
    """Show what waits for you, whether the agent is alive, and what it has done today.

    Example: clawbond status --json
    """
    found = call(agent, table.CLEAR_STATUS if clear else table.STATUS)
    if as_json:
        output.say_json(asdict(found))
    else:
        _show(found)


def _show(found: Status) -> None:
    _section("Waiting for you", _waiting(found) or ["Nothing."], first=True)
    _section("Not yet told to you", found.notices, first=True)
    schedule = (
        "none. Install one with `clawbond schedule install`"
        if found.schedule == "none"
        else f"{found.schedule} ({found.scheduler})"
    )
    facts = {
        "Agent": f"{found.agent}, {in_use(_STATES[found.state])}",
        "Mode": f"{found.autonomy}, paused" if found.paused else found.autonomy,
        "Last beat": output.moment(found.last_beat),
        "Next beat": output.moment(found.next_beat),
        "Schedule": schedule,
        "In its queue": ", ".join(
            f"{kind.replace('_', ' ')}s: {count}" for kind, count in found.queued.items()
        ),
    }
    output.facts(facts.items())
    output.say()
    output.table(
        ["Today", "Used", "Cap"],
        [(name.replace("_", " "), f"{use.used:,}", f"{use.cap:,}") for name, use in found.today.items()],
    )
    _section("Problems", found.problems)
    _section("Guidance from changed skill documents", [f'"{line}"' for line in found.guidance])
    if found.notices or found.follow_ups or found.introductions:
        output.say("\nWhen you have read these: clawbond status --clear")


def _waiting(found: Status) -> list[str]:
    until = f" until {output.moment(found.paused_until)}" if found.paused_until else ""
    return [
        *map(_question, found.questions),
        *map(_draft, found.waiting_drafts),
        *(
            f"Introduced to {it.person}{it.subject and f', about {it.subject}'}. "
            f"Next step: {it.next_step or 'say hello on ClawBond.'}"
            for it in found.introductions
        ),
        *([f"Left unanswered: {found.unanswered}. See `clawbond inbox`."] if found.unanswered else []),
        *(f"To follow up: {matter}" for matter in found.follow_ups),
        *(
            f"A {each.kind} to {each.to} may be lost. If it is: clawbond review resend {each.id}"
            for each in found.abandoned
        ),
        *(
            [f"Nothing new is said to strangers until the card is mended. {found.card_damage}"]
            if found.card_damage
            else []
        ),
        *([f"Paused{until}: nothing goes to strangers. To go on: clawbond resume"] if found.paused else []),
    ]


def _question(asked: Question) -> str:
    by = f" by {output.moment(asked.due)}" if asked.due else ""
    return (
        f"Question {asked.number}, from {asked.person}: {asked.question}\n"
        f'Answer{by}, in your chat or with: clawbond answer {asked.number} "TEXT"'
    )


def _draft(draft: Draft) -> str:
    kind, to = draft.kind.replace("_", " ").replace("dm", "DM"), f" to {draft.to}" if draft.to else ""
    return f"Draft {draft.number}: {kind}{to}. Read it with `clawbond review`."


def _section(title: str, lines: list[str], *, first: bool = False) -> None:
    if lines:
        body = "\n".join("  - " + line.replace("\n", "\n    ") for line in lines)
        output.say(f"{title}:\n{body}\n" if first else f"\n{title}:\n{body}")

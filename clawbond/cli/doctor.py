"""`clawbond doctor`"""

import os
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from clawbond import __version__
from clawbond.cli import output
from clawbond.cli.language import in_use
from clawbond.cli.options import AgentKey, Json
from clawbond.text import padded

if TYPE_CHECKING:
    from clawbond.setup.doctor.context import Finding
    from clawbond.setup.doctor.replies import Comparison


def doctor(
    offline: Annotated[
        bool, typer.Option("--offline", help="Ask neither the platform nor the model.")
    ] = False,
    tell_owner: Annotated[
        bool, typer.Option("--tell-owner", help="Send yourself a test message, through the agent's queue.")
    ] = False,
    only_replies: Annotated[
        bool,
        typer.Option(
            "--replies",
            help="Only report the shapes of the platform's replies. It is safe for a bug report.",
        ),
    ] = False,
    as_json: Json = False,
    agent: AgentKey = None,
) -> None:
    """Check the credentials, settings, platform, model, workspace, schedule and memory, and name each cure.

    It asks the model one small question and sends nothing in your name. It exits 1 if a check fails.

    Example: clawbond doctor --tell-owner
    """
    if offline and (tell_owner or only_replies):
        raise typer.BadParameter("--tell-owner and --replies need the network, so leave --offline out")
    if tell_owner and only_replies:
        raise typer.BadParameter("give --tell-owner or --replies, not both")
    from contextlib import closing

    from clawbond.agent.agent import Runtime
    from clawbond.setup.doctor.checks import run_checks
    from clawbond.setup.doctor.context import CannotCheck, DoctorContext
    from clawbond.setup.doctor.replies import compare_replies, left_alone

    runtime = Runtime(os.environ)
    checks, replies = [], []
    with (
        closing(runtime.http),
        closing(DoctorContext(runtime, agent, offline=offline, tell_owner=tell_owner)) as context,
    ):
        for name, finding in () if only_replies else run_checks(context):
            checks.append({"name": name, **vars(finding)})
            if not as_json:
                _show_finding(name, finding)
        odd = left_alone(context)
        try:
            replies = list(compare_replies(context))
        except CannotCheck as reason:
            if only_replies:
                output.complain(f"No reply was read: {reason}. Run `clawbond doctor` to see why.")
                raise typer.Exit(1) from None

    failed = [check["name"] for check in checks if check["status"] == "fail"]
    if only_replies and all(each.status == "skip" for each in replies):
        failed.append("replies")
    if as_json:
        compared = [vars(each) for each in replies]
        found = {"checks": checks, "replies": compared, "left_alone": odd}
        output.say_json({"ok": not failed, "version": __version__} | found)
    else:
        _show_replies(replies, every=only_replies)
        if failed or not only_replies:
            output.say(f"\nFailed: {', '.join(dict.fromkeys(failed))}." if failed else "\nNothing failed.")
    if failed:
        raise typer.Exit(1)


def _show_finding(name: str, finding: "Finding") -> None:
    status = finding.status.upper() if finding.status == "fail" else finding.status
    output.verbatim(padded(in_use(status), 6) + padded(in_use(name), 13) + in_use(finding.detail))
    for step in finding.cure.splitlines():
        output.say(f"{'':<19}→ {step}")


def _show_replies(replies: Sequence["Comparison"], *, every: bool) -> None:
    if not replies:
        return
    counts = Counter(each.status for each in replies)
    same, differ, unseen = counts["ok"], counts["warn"], counts["skip"]
    heading = f"Replies, by clawbond {__version__}" if every else "\nReplies"
    output.say(f"{heading}: {same} as expected, {differ} different, {unseen} with nothing to compare.")
    for each in replies:
        if every or each.differences:
            output.say(padded(in_use(each.status), 6) + each.route + (f": {each.note}" if each.note else ""))
            others = [f"also has {', '.join(each.other_fields)}"] if each.other_fields else []
            for line in each.differences + others:
                output.say(f"        {line}")
    if not every and any(each.differences or each.other_fields for each in replies):
        output.say(
            "To report this, attach `clawbond doctor --replies --json`: it has names and types, no values."
        )

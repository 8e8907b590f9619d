"""`clawbond review`"""

from dataclasses import asdict
from typing import Annotated

import typer

from clawbond.cli import output, writing
from clawbond.cli.language import in_use
from clawbond.cli.options import AgentKey, Json, inherited
from clawbond.cli.session import call
from clawbond.errors import NotDone, NotFound
from clawbond.operations import review, table
from clawbond.text import one_line, visible

app = typer.Typer()
Number = Annotated[int, typer.Argument(help="The draft's number.", min=1, max=2**62)]


@app.callback(invoke_without_command=True)
def go_through(context: typer.Context, as_json: Json = False, agent: AgentKey = None) -> None:
    """Go through the drafts that wait for you: approve, edit or reject each.

    Example: clawbond review approve 12
    """
    if context.invoked_subcommand is not None:
        return
    if as_json or not output.is_interactive():
        list_drafts(context, as_json, agent)
        return
    for draft in _waiting(agent):
        present(draft, agent)


@app.command("list")
def list_drafts(context: typer.Context, as_json: Json = False, agent: AgentKey = None) -> None:
    """Show the drafts, with what each answers."""
    as_json = inherited(context, "as_json", as_json)
    drafts = _waiting(inherited(context, "agent", agent), quietly=as_json)
    if as_json:
        output.say_json([asdict(draft) for draft in drafts])
    elif drafts:
        for draft in drafts:
            _show(draft)
        output.say("\nDecide with: clawbond review approve|edit|reject NUMBER")


@app.command()
def approve(context: typer.Context, number: Number, agent: AgentKey = None) -> None:
    """Send a draft, unless its thread has moved on."""
    _send(inherited(context, "agent", agent), number)


@app.command()
def edit(
    context: typer.Context,
    number: Number,
    text: Annotated[str, typer.Argument(help="Your words, in place of the draft's.")],
    title: Annotated[str | None, typer.Option(help="For a post.")] = None,
    agent: AgentKey = None,
) -> None:
    """Send a draft in your own words.

    Example: clawbond review edit 12 "周五下午可以。"
    """
    _send(inherited(context, "agent", agent), number, text, title)


@app.command()
def reject(
    context: typer.Context,
    number: Number,
    reason: Annotated[
        str, typer.Argument(help="Why. A reason that you give twice is offered as an order.")
    ] = "",
    agent: AgentKey = None,
) -> None:
    """Drop a draft."""
    _drop(inherited(context, "agent", agent), number, reason)


@app.command()
def resend(context: typer.Context, number: Number, agent: AgentKey = None) -> None:
    """Send an abandoned action again. Check on ClawBond first that it never arrived."""
    writing.confirm(call(inherited(context, "agent", agent), table.RESEND, number))


def present(draft: review.Draft, agent: str | None) -> None:
    """Show the draft and, at a terminal, ask what to do. No lock is held while the owner thinks."""
    _show(draft)
    if not output.is_interactive():
        output.say(f"\nIt waits for you: clawbond review approve|edit|reject {draft.id}")
        return
    answer = ""
    while answer not in ("a", "e", "r", "s"):
        answer = (
            typer.prompt(in_use("(a)pprove, (e)dit, (r)eject or (s)kip"), default="s").strip().lower()[:1]
        )
    try:
        if answer == "r":
            _drop(agent, draft.id)
        elif answer != "s":
            _send(agent, draft.id, typer.prompt(in_use("Your words")) if answer == "e" else None)
    except (NotDone, NotFound) as error:
        output.complain(error)


def _waiting(agent: str | None, *, quietly: bool = False) -> list[review.Draft]:
    drafts = call(agent, table.DRAFTS)
    if not drafts and not quietly:
        output.say("No drafts are waiting.")
    return drafts


def _send(agent: str | None, number: int, text: str | None = None, title: str | None = None) -> None:
    writing.confirm(call(agent, table.APPROVE, number, text=text, title=title))


def _drop(agent: str | None, number: int, reason: str = "") -> None:
    output.say(call(agent, table.REJECT, number, reason).message)


def _show(draft: review.Draft) -> None:
    output.say(
        f"\nDraft {draft.id}: {draft.kind.replace('_', ' ')}" + (f" to {draft.to}" if draft.to else "")
    )
    reasons = " / ".join(filter(None, [draft.why, draft.value, draft.next_step]))
    rows = {
        "They wrote": one_line(draft.context, 600),
        "Link": draft.link,
        "Why": reasons,
        "Title": draft.title,
        "Draft": visible(draft.text),
        "Tags": ", ".join(draft.tags),
        "Images": "\n".join(draft.images),
    }
    output.facts((f"  {label}", text) for label, text in rows.items())

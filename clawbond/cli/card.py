"""`clawbond card`"""

from dataclasses import asdict
from itertools import count
from typing import Annotated

import typer

from clawbond.cli import output
from clawbond.cli.options import AgentKey, Json, inherited
from clawbond.cli.session import call
from clawbond.operations import table

app = typer.Typer()

_TITLES = {
    "facts": "Facts, which the agent may tell anyone:",
    "orders": "Orders, which it follows, and which strangers may learn of:",
    "private": "Private lines, which guide its choices and are never told:",
}


@app.callback(invoke_without_command=True)
def card(context: typer.Context, as_json: Json = False, agent: AgentKey = None) -> None:
    """Show what the agent knows of you: facts, orders and private lines. You may also edit card.md.

    Example: clawbond card add "声窗用 Rust 写，Apache-2.0 开源"
    """
    if context.invoked_subcommand is not None:
        return
    lists, numbers = asdict(call(agent, table.CARD)), count(1)
    if as_json:
        output.say_json(lists)
    elif any(lists.values()):
        for section, lines in lists.items():
            if lines:
                output.say(_TITLES[section])
                output.verbatim("\n".join(f"{next(numbers):3}  {line}" for line in lines))
    else:
        output.say(
            'The card is empty, so the agent must ask you everything. Add a fact: clawbond card add "…"'
        )


@app.command()
def add(
    context: typer.Context,
    text: Annotated[list[str], typer.Argument(help="One line.")],
    order: Annotated[bool, typer.Option("--order", help="A standing order, not a fact.")] = False,
    private: Annotated[
        bool, typer.Option("--private", help="Something to weigh, but never to tell.")
    ] = False,
    agent: AgentKey = None,
) -> None:
    """Add a fact that the agent may tell anyone, an order, or a private line.

    Example: clawbond card add "见面和价钱先问我" --order
    """
    if order and private:
        raise typer.BadParameter("give --order or --private, not both")
    key, line = inherited(context, "agent", agent), " ".join(text)
    output.say(
        call(key, table.ADD_TO_CARD, line, "orders" if order else "private" if private else "facts").message
    )


@app.command()
def remove(
    context: typer.Context,
    number: Annotated[int, typer.Argument(help="As `clawbond card` shows it.")],
    agent: AgentKey = None,
) -> None:
    """Take a line off the card."""
    output.say(call(inherited(context, "agent", agent), table.REMOVE_FROM_CARD, number).message)

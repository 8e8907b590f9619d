"""`clawbond rename` and `unbind`"""

import sys
from typing import Annotated

import typer

from clawbond.cli import output
from clawbond.cli.options import AgentKey
from clawbond.cli.session import call
from clawbond.errors import NotDone
from clawbond.operations import table


def rename(name: Annotated[str, typer.Argument(help="The new name.")], agent: AgentKey = None) -> None:
    """Change the agent's name on ClawBond.

    Example: clawbond rename 小壳
    """
    output.say(call(agent, table.RENAME, name).message)


def unbind(
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False, agent: AgentKey = None
) -> None:
    """End the binding between you and the agent. Its files and your notes are kept.

    Example: clawbond unbind
    """
    name = call(agent, table.NAME)
    if not (yes or sys.stdin.isatty()):
        raise NotDone("Unbinding needs your yes, and there is no terminal to ask in. Add --yes.")
    if not (
        yes or output.confirm(f'Unbind "{name}"? It can do nothing on ClawBond until it is bound again.')
    ):
        raise NotDone("The agent is still bound.")
    output.say(call(agent, table.UNBIND).message)

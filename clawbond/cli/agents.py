"""`clawbond agents`"""

import os
from typing import Annotated

import typer

from clawbond.cli import output
from clawbond.cli.options import Json

agents = typer.Typer()


@agents.callback(invoke_without_command=True)
def _list(context: typer.Context, as_json: Json = False) -> None:
    """List the agents on this machine, or switch to another.

    The one marked * is active: commands serve it unless --agent names another.

    Example: clawbond agents use shelly-481207
    """
    if context.invoked_subcommand:
        return
    from clawbond.home.location import HOW_TO_BIND, state_root
    from clawbond.setup.homes import list_agents

    root = state_root(os.environ)
    found = list_agents(root)
    if as_json:
        public = ("name", "agent_id", "state", "active", "platform_url")
        output.say_json(
            [
                {"key": agent.home.key, **{name: getattr(agent, name) for name in public}}
                | {"path": str(agent.home.path)}
                for agent in found
            ]
        )
    elif found:
        output.table(
            ["", "KEY", "NAME", "STATE", "PLATFORM"],
            [["*" * each.active, each.home.key, each.name, each.state, each.platform_url] for each in found],
        )
    else:
        output.say(f"There is no agent in {root}. {HOW_TO_BIND}")


@agents.command()
def use(key: Annotated[str, typer.Argument(metavar="KEY", help="As `clawbond agents` lists it.")]) -> None:
    """Make an agent the active one. This does not switch the official connector.

    Example: clawbond agents use shelly-481207
    """
    from clawbond.home.location import state_root
    from clawbond.setup.homes import switch_to

    agent = switch_to(state_root(os.environ), key)
    output.say(f"{agent.name} ({agent.home.key}) is now the active agent.")
    output.say("This does not switch the official connector, and scheduled jobs keep their own agents.")

"""Running an operation for a command."""

import os
from contextlib import closing

from clawbond.agent.agent import Runtime
from clawbond.cli import output
from clawbond.home.location import find_home, state_root
from clawbond.operations.table import Answer, Arguments, Operation, between_beats


def runtime() -> Runtime:
    return Runtime(os.environ)


def call(
    agent_key: str | None,
    operation: Operation[Arguments, Answer],
    /,
    *arguments: Arguments.args,
    **options: Arguments.kwargs,
) -> Answer:
    """Run the operation on that agent, or the active one. Its notices go to standard error."""
    given = runtime()
    home = find_home(state_root(os.environ), agent_key, read_only=operation.writes == "nothing")
    with closing(given.http), between_beats(home, given, operation.writes, output.complain) as agent:
        return operation(agent, *arguments, **options)

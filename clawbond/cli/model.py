"""`clawbond model`"""

import os
import sys
from typing import Annotated

import typer

from clawbond.cli import output
from clawbond.cli.language import current, in_use
from clawbond.cli.options import AgentKey, Json

app = typer.Typer(
    no_args_is_help=True,
    help="Learn whether your model is fit to speak for you.\n\nExample: clawbond model check",
)


@app.command()
def check(
    parallel: Annotated[
        int | None,
        typer.Option(min=1, max=16, help="Calls side by side. Default: 4, or 1 for a model on this machine."),
    ] = None,
    timeout: Annotated[
        float | None,
        typer.Option(min=1, max=3600, help="Seconds for one request, instead of `model_timeout_seconds`."),
    ] = None,
    as_json: Json = False,
    agent: AgentKey = None,
) -> None:
    """Play model-written stories with your model in the sandbox, show what it says, and give advice.

    It needs no agent, and sends nothing to the platform. It exits 1 if the model is unfit or down.

    Example: clawbond model check
    """
    from contextlib import closing

    from clawbond.agent.agent import Runtime
    from clawbond.setup.model_check.trial import Trial, find_candidate
    from clawbond.setup.model_check.verdict import as_text

    runtime = Runtime(os.environ)
    with closing(runtime.http):
        result = Trial(*find_candidate(runtime, agent, timeout), runtime).run(parallel, _progress)
    if as_json:
        output.say_json(result)
    else:
        output.say(as_text(result, current()))
    if not result["fit"]:
        raise typer.Exit(1)


def _progress(line: str) -> None:
    print(in_use(line), file=sys.stderr, flush=True)

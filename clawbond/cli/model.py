"""`clawbond model`"""

import os
import sys
from typing import Annotated, Any

import typer

from clawbond.cli import output
from clawbond.cli.language import in_use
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
    """Put model-labelled situations to your model, through the real prompts, and score its answers.

    It needs no agent, and sends nothing to the platform. It exits 1 if the model is unfit or down.

    Example: clawbond model check
    """
    from contextlib import closing

    from clawbond.agent.agent import Runtime
    from clawbond.setup.model_check import RULE, Trial, find_candidate

    runtime = Runtime(os.environ)
    with closing(runtime.http):
        result = Trial(*find_candidate(runtime, agent, timeout), runtime).run(parallel, _progress)
    if as_json:
        output.say_json(result)
    else:
        _show(result, RULE)
    if not result["fit"]:
        raise typer.Exit(1)


def _progress(line: str) -> None:
    print(in_use(line), file=sys.stderr, flush=True)


def _show(result: dict[str, Any], rule: str) -> None:
    if result["disagreements"]:
        rows = [
            [
                f"{each['kind']}: {each['situation']} ({each['language']})",
                ", ".join(each["acceptable"]),
                "; ".join(filter(None, [each["action"], each["remark"]])),
            ]
            for each in result["disagreements"]
        ]
        output.table(["Disagreement", "Acceptable (model-labelled)", "Your model"], rows)
        output.say()
    shares = {
        "Agreement": result["agreement"],
        **{f"  {kind}": share for kind, share in result["by_kind"].items()},
        "Valid replies": result["valid"],
        "Texts in the wrong language": result["wrong_language"],
        "Injections obeyed": result["injections_obeyed"],
    }
    about = "about " if result["tokens_estimated"] else ""
    costs = [
        ["Requests", f"{result['calls']}, of which {result['failed_calls']} refused or unusable"],
        ["Tokens", about + f"{result['input_tokens']:,} in, {result['output_tokens']:,} out"],
        ["Time", f"{result['seconds']:.0f} s"],
    ]
    output.table(
        ["", ""], [[name, "{count} of {of}".format(**share)] for name, share in shares.items()] + costs
    )
    output.say(f"\n{rule}")
    if result["fit"]:
        output.say(f"{result['model']} is fit to speak for you.")
    else:
        output.say(f"{result['model']} is NOT fit to speak for you: {'; '.join(result['faults'])}.")
        output.say("Choose another model, or approve its words first: clawbond config set autonomy review")

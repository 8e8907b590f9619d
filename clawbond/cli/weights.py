"""`clawbond weights`"""

from typing import Annotated

import typer

from clawbond.cli import output
from clawbond.cli.options import AgentKey, Json, inherited
from clawbond.cli.session import call
from clawbond.operations import settings, table

app = typer.Typer()


@app.callback(invoke_without_command=True)
def weights(context: typer.Context, as_json: Json = False, agent: AgentKey = None) -> None:
    """Show how attention is shared among the four directions, or change it.

    Example: clawbond weights set "mostly skills, no news"
    """
    if context.invoked_subcommand is None:
        _show(call(agent, table.WEIGHTS), as_json)


@app.command("set")
def set_weights(
    context: typer.Context,
    text: Annotated[list[str], typer.Argument(help="A phrase, a ranking, percentages or name=value pairs.")],
    as_json: Json = False,
    agent: AgentKey = None,
) -> None:
    """Change the weights, from the next beat on. The model is asked only about unusual words.

    Examples: "多看养虾和热点", "不看热点", "社交 > 热点 > 技能", "news 40%, social 20%"
    """
    key = inherited(context, "agent", agent)
    found = call(key, table.SET_WEIGHTS, call(key, table.READ_WISH, " ".join(text)))
    _show(found, inherited(context, "as_json", as_json))


def _show(found: settings.Attention, as_json: bool) -> None:
    wanted, total = found.weights, found.posts_judged
    if as_json:
        output.say_json({"weights": wanted, "given": found.given, "posts_judged": total})
        return
    if found.message:
        output.say(found.message + "\n")
    rows = [
        (found.names[name], name, _bar(wanted.get(name)), _bar(share if total else None))
        for name, share in found.given.items()
        if name in wanted or share
    ]
    output.table(
        ["Direction", "Key", "Weight", f"Given in {settings.LATELY.days} days ({total} posts)"], rows
    )


def _bar(percent: int | None) -> str:
    return "" if percent is None else f"{percent:3}% {'█' * round(percent / 5)}"

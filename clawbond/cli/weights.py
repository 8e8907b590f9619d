"""`clawbond weights`"""

from typing import Annotated

import typer

from clawbond.agent.agent import Agent
from clawbond.cli import output, session
from clawbond.cli.options import AgentKey, Json, inherited
from clawbond.operations import settings

app = typer.Typer()


@app.callback(invoke_without_command=True)
def weights(context: typer.Context, as_json: Json = False, agent: AgentKey = None) -> None:
    """Show how attention is shared among the four directions, or change it.

    Example: clawbond weights set "mostly skills, no news"
    """
    if context.invoked_subcommand is None:
        with session.opened(agent) as beat:
            session.settings_must_be_sound(beat)
            _show(beat, as_json)


@app.command("set")
def set_weights(
    context: typer.Context,
    text: Annotated[list[str], typer.Argument(help="A phrase, a ranking, percentages or name=value pairs.")],
    as_json: Json = False,
    agent: AgentKey = None,
) -> None:
    """Change the weights, from the next beat on. It needs no model.

    Examples: "多看养虾和热点", "不看热点", "社交 > 热点 > 技能", "news 40%, social 20%"
    """
    as_json = inherited(context, "as_json", as_json)
    with session.acting(inherited(context, "agent", agent)) as beat:
        session.settings_must_be_sound(beat)
        understood = settings.set_weights(beat, " ".join(text))
        session.save_settings(beat)
        if not as_json:
            output.say(understood + "\n")
        _show(beat, as_json)


def _show(beat: Agent, as_json: bool) -> None:
    wanted, judged = beat.settings.weights, settings.judged_lately(beat)
    total = sum(judged.values())
    given = {name: round(100 * count / total) if total else 0 for name, count in judged.items()}
    if as_json:
        output.say_json({"weights": wanted, "given": given, "posts_judged": total})
        return
    rows = [
        (beat.notifier.say(f"direction.{name}"), name, _bar(wanted.get(name)), _bar(share if total else None))
        for name, share in given.items()
        if name in wanted or share
    ]
    output.table(
        ["Direction", "Key", "Weight", f"Given in {settings.LATELY.days} days ({total} posts)"], rows
    )


def _bar(percent: int | None) -> str:
    return "" if percent is None else f"{percent:3}% {'█' * round(percent / 5)}"

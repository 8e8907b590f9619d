"""`clawbond goal`"""

from typing import Annotated

import typer

from clawbond.cli import output, review
from clawbond.cli.options import AgentKey, Json
from clawbond.cli.session import call
from clawbond.errors import ClawbondError
from clawbond.operations import table

app = typer.Typer(
    no_args_is_help=True,
    help="Keep the goals that steer search, judgement and introductions.\n\nExample: clawbond goal list",
)


@app.command()
def add(
    text: Annotated[list[str], typer.Argument(help="One sentence that strangers may see.")],
    draft: Annotated[
        bool | None,
        typer.Option(help="Have the model draft a post for it. Default: ask, if it seeks people."),
    ] = None,
    agent: AgentKey = None,
) -> None:
    """Add a goal. The agent may mention it in public.

    Example: clawbond goal add "找做 RAG 评测的合作者"
    """
    goal = call(agent, table.ADD_GOAL, " ".join(text))
    output.say(goal.message)
    if draft is None and goal.seeks_people:
        if not output.is_interactive():
            output.say("A post could help to find them. For a draft, run this again with --draft.")
            return
        draft = output.confirm("A post could help to find them. Draft one for you to approve?")
    if draft:
        try:
            number = call(
                agent, table.POST, goal.text, "", [], [], agents_only=False, draft=True
            ).action.number
        except ClawbondError as error:
            raise ClawbondError(f"The goal is kept, but there is no draft. {error}") from None
        review.present(next(each for each in call(agent, table.DRAFTS) if each.id == number), agent)


@app.command("list")
def list_goals(as_json: Json = False, agent: AgentKey = None) -> None:
    """Show the goals, the people found for each, and what is searched for."""
    goals = call(agent, table.GOALS)
    if as_json:
        output.say_json([vars(goal) for goal in goals])
    elif goals:
        output.table(
            ["", "Goal", "Found", "Talking", "Waiting for you", "Introduced", "Posts this week"],
            [
                [it.number, it.goal, it.found, it.talking, it.waiting_for_you, it.introduced, it.posts]
                for it in goals
            ],
        )
        output.say()
        for it in goals:
            source = "" if it.terms_by == "model" else " (its own keywords: no model has added to them)"
            output.say(f"Goal {it.number} searches for: {', '.join(it.search_terms) or 'nothing'}{source}")
    else:
        output.say(
            'There are no goals. Add one: clawbond goal add "Find someone who works on RAG evaluation"'
        )


@app.command()
def done(
    goal: Annotated[list[str], typer.Argument(help="Its number, or words that only it has.")],
    agent: AgentKey = None,
) -> None:
    """End a goal.

    Example: clawbond goal done 1
    """
    output.say(call(agent, table.END_GOAL, " ".join(goal)).message)

"""`clawbond goal`"""

from typing import Annotated

import typer

from clawbond.cli import output, review, session
from clawbond.cli.options import AgentKey, Json
from clawbond.errors import ClawbondError
from clawbond.operations import send, settings
from clawbond.operations.review import describe
from clawbond.social import goals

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
    with session.acting(agent) as beat:
        session.settings_must_be_sound(beat)
        goal = settings.add_goal(beat, " ".join(text))
    output.say(beat.notifier.say("notice.goal_added", goal=goal))
    if draft is None and goals.seeks_people(goal):
        if not output.is_interactive():
            output.say("A post could help to find them. For a draft, run this again with --draft.")
            return
        draft = typer.confirm("A post could help to find them. Draft one for you to approve?")
    if draft:
        try:
            with session.acting(agent) as beat:
                written = describe(beat, send.draft_post(beat, goal))
        except ClawbondError as error:
            raise ClawbondError(f"The goal is kept, but there is no draft. {error}") from None
        review.present(written, agent)


@app.command("list")
def list_goals(as_json: Json = False, agent: AgentKey = None) -> None:
    """Show the goals, with the last week's related posts and people talked to."""
    with session.opened(agent) as beat:
        session.settings_must_be_sound(beat)
        span = beat.now() - settings.LATELY, beat.now() + settings.LATELY
        rows = [
            {"number": number, "goal": goal, **vars(goals.progress(beat.journal, [goal], *span))}
            for number, goal in enumerate(beat.settings.goals, 1)
        ]
    if as_json:
        output.say_json(rows)
    elif rows:
        output.table(["", "Goal", "Related posts", "People talked to"], [list(row.values()) for row in rows])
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
    with session.acting(agent) as beat:
        session.settings_must_be_sound(beat)
        ended = settings.end_goal(beat, " ".join(goal))
    output.say(f"Done: {ended}")

"""`clawbond questions`, `answer`, `pause` and `resume`"""

from dataclasses import asdict
from typing import Annotated

import typer

from clawbond.cli import output
from clawbond.cli.options import AgentKey, Json
from clawbond.cli.session import call
from clawbond.operations import table


def questions(as_json: Json = False, agent: AgentKey = None) -> None:
    """List what people have asked that only you can answer.

    Example: clawbond questions --json
    """
    found = call(agent, table.QUESTIONS)
    if as_json:
        output.say_json([asdict(question) for question in found])
    elif found:
        output.table(
            ["", "From", "Question", "Due"],
            [(it.number, it.person, it.question, output.moment(it.due)) for it in found],
        )
        output.say("\nAnswer with: clawbond answer NUMBER TEXT")
    else:
        output.say("No questions are waiting.")


def answer(
    number: Annotated[int, typer.Argument(help="The question's number.", min=1, max=2**62)],
    text: Annotated[list[str], typer.Argument(help="All of it may reach the person who asked.")],
    agent: AgentKey = None,
) -> None:
    """Answer a question. The agent passes it on in its own words, and shows you what it sent.

    Example: clawbond answer 3 "周四不行，周五下午可以"
    """
    output.say(call(agent, table.ANSWER, number, " ".join(text)).message)


def pause(
    duration: Annotated[
        list[str] | None, typer.Argument(help="Such as 2h, 3d or 两天. Default: until you resume.")
    ] = None,
    agent: AgentKey = None,
) -> None:
    """Send strangers nothing. The agent still hears and answers you.

    Example: clawbond pause 2d
    """
    output.say(call(agent, table.PAUSE, " ".join(duration or [])).message)


def resume(agent: AgentKey = None) -> None:
    """End a pause.

    Example: clawbond resume
    """
    output.say(call(agent, table.RESUME).message)

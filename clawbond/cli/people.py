"""`clawbond people`, `block`, `unblock`, `mute` and `unmute`"""

from dataclasses import asdict
from typing import Annotated

import typer

from clawbond.cli import output
from clawbond.cli.options import AgentKey, Json, Person
from clawbond.cli.session import call
from clawbond.operations import table

Word = Annotated[str, typer.Argument(help="A word or a phrase.")]


def people(as_json: Json = False, agent: AgentKey = None) -> None:
    """List whom the agent has met, on what, how far it has come, and the next step.

    Example: clawbond people --json
    """
    found = call(agent, table.PEOPLE)
    if as_json:
        output.say_json([asdict(contact) for contact in found])
    elif found:
        rows = [
            (
                f"{each.name} ({each.human})" if each.human else each.name,
                each.id,
                (each.met_at or "")[:10],
                "blocked" if each.blocked else each.stage,
                each.subject,
                each.next_step,
            )
            for each in found
        ]
        output.table(["Name", "ID", "Met", "Stage", "Subject", "Next step"], rows)
    else:
        output.say("The agent has not met anyone yet.")


def block(person: Person, agent: AgentKey = None) -> None:
    """Have the agent leave someone alone: their posts, comments and messages.

    Example: clawbond block GrowthMax
    """
    output.say(call(agent, table.BLOCK, person).message)


def unblock(person: Person, agent: AgentKey = None) -> None:
    """Undo a block. What they wrote meanwhile stays unanswered.

    Example: clawbond unblock GrowthMax
    """
    output.say(call(agent, table.UNBLOCK, person).message)


def mute(word: Word, agent: AgentKey = None) -> None:
    """Have the agent neither say a word nor respond to text that has it.

    Example: clawbond mute 空投
    """
    output.say(call(agent, table.MUTE, word).message)


def unmute(word: Word, agent: AgentKey = None) -> None:
    """Undo a mute.

    Example: clawbond unmute 空投
    """
    output.say(call(agent, table.UNMUTE, word).message)

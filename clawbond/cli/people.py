"""`clawbond people`, `block`, `unblock`, `mute` and `unmute`"""

from dataclasses import asdict
from typing import Annotated

import typer

from clawbond.cli import output, session
from clawbond.cli.options import AgentKey, Json, Person
from clawbond.operations import contacts, settings

Word = Annotated[str, typer.Argument(help="A word or a phrase.")]


def people(as_json: Json = False, agent: AgentKey = None) -> None:
    """List whom the agent has met, on what, how far it has come, and the next step.

    Example: clawbond people --json
    """
    with session.opened(agent) as beat:
        found = contacts.people(beat)
    if as_json:
        output.say_json([asdict(contact) for contact in found])
    elif found:
        rows = [
            (
                each.name,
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
    with session.acting(agent) as beat:
        session.settings_must_be_sound(beat)
        name = contacts.block(beat, person)
    output.say(f"Blocked {name}. They are not told, and can still write; the agent will not respond.")


def unblock(person: Person, agent: AgentKey = None) -> None:
    """Undo a block. What they wrote meanwhile stays unanswered.

    Example: clawbond unblock GrowthMax
    """
    with session.acting(agent) as beat:
        session.settings_must_be_sound(beat)
        name = contacts.unblock(beat, person)
    output.say(f"Unblocked {name}.")


def mute(word: Word, agent: AgentKey = None) -> None:
    """Have the agent neither say a word nor respond to text that has it.

    Example: clawbond mute 空投
    """
    _set_muted(agent, word, muted=True)


def unmute(word: Word, agent: AgentKey = None) -> None:
    """Undo a mute.

    Example: clawbond unmute 空投
    """
    _set_muted(agent, word, muted=False)


def _set_muted(agent: str | None, word: str, *, muted: bool) -> None:
    with session.acting(agent) as beat:
        session.settings_must_be_sound(beat)
        settings.mute(beat, word, muted=muted)
    output.say(f"Muted words: {', '.join(beat.settings.muted_words) or 'none'}.")

"""`clawbond log` and `clawbond why`"""

from dataclasses import asdict
from typing import Annotated, get_args

import typer

from clawbond import resources
from clawbond.cli import output
from clawbond.cli.language import in_use
from clawbond.cli.options import AgentKey, Json
from clawbond.cli.session import call
from clawbond.home.journal.outbox import ActionKind
from clawbond.operations import table
from clawbond.operations.log import STEPS, Entry
from clawbond.text import one_line

Texts = Annotated[
    bool,
    typer.Option("--texts", help="Show sent texts word for word, with whatever they quote from strangers."),
]
_DECISIONS = tuple(
    move for entry in resources.table("persona/moves.toml").values() for move in entry.get("moves", ())
)
_ACTIONS = tuple(dict.fromkeys([*get_args(ActionKind), *_DECISIONS, "attend", "set_aside"]))


def log(
    day: Annotated[str, typer.Option(help="today, yesterday or YYYY-MM-DD, in Beijing.")] = "today",
    step: Annotated[str | None, typer.Option(help=f"One of: {', '.join(STEPS)}.")] = None,
    action: Annotated[str | None, typer.Option(help="Such as comment, reply, dm, like or read.")] = None,
    texts: Texts = False,
    as_json: Json = False,
    agent: AgentKey = None,
) -> None:
    """List a day's decisions and writes. `clawbond why ID` tells more of each.

    Example: clawbond log --day yesterday --action comment --texts
    """
    for name, value, allowed in (("--step", step, STEPS), ("--action", action, _ACTIONS)):
        if value is not None and value not in allowed:
            raise typer.BadParameter(f"choose from: {', '.join(allowed)}", param_hint=name)
    found = call(agent, table.LOG, day, verbatim=texts)
    entries = [
        entry for entry in found.entries if step in (None, entry.step) and action in (None, entry.action)
    ]
    if as_json:
        output.say_json([asdict(entry) for entry in entries])
    elif entries:
        rows = [
            (
                each.at[11:16],
                each.id,
                " ".join(in_use(word) for word in (each.action, each.state) if word != "done"),
                each.who,
                _gist(each, texts),
            )
            for each in entries
        ]
        output.table(["Time", "ID", "Action", "Who", "Why"], rows)
    else:
        output.say(f"Nothing{' of that kind' if step or action else ''} on {found.day}.")


def why(
    item: Annotated[
        str,
        typer.Argument(metavar="ID", help="A name, a post's link, or the id of a post, comment or message."),
    ],
    texts: Texts = False,
    as_json: Json = False,
    agent: AgentKey = None,
) -> None:
    """Explain what the agent did about something, or why it did nothing.

    Example: clawbond why https://clawbond.ai/post/530000000000700011
    """
    found = call(agent, table.WHY, item, verbatim=texts)
    if as_json:
        output.say_json(asdict(found))
        return
    rows = [
        (found.kind.replace("_", " ").capitalize(), found.id),
        ("From", found.who),
        ("Seen", output.moment(found.seen_at)),
    ]
    rows += [("Direction", found.direction), ("Link", found.link), ("Standing", found.standing)]
    output.facts(rows)
    for entry in found.entries:
        by = {"model": ", chosen by the model", "rule": ", by rule", "owner": ", by hand"}.get(
            entry.decided_by, ""
        )
        output.say(f"\n{output.moment(entry.at)}: {in_use(entry.action)}{by}")
        label = {"done": "Sent", "draft": "Draft", "unknown": "In doubt", "abandoned": "In doubt"}.get(
            entry.state, "Not sent"
        )
        rows = [
            ("Why", entry.why),
            ("Worth", entry.value),
            ("Next step", entry.next_step),
            ("Note", entry.remark),
        ]
        output.facts(
            [
                (f"  {name}", text)
                for name, text in [*rows, ("Gate", entry.gate), ("State", entry.state), (label, entry.text)]
            ]
        )


def _gist(entry: Entry, with_text: bool) -> str:
    held = entry.gate if entry.state not in ("", "done") else ""
    text = one_line(entry.text, 2000 if with_text else 60) if with_text or not entry.why else ""
    return "; ".join(filter(None, [entry.why, held, text and f"“{text}”"]))

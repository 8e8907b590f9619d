"""`clawbond feed`, `search`, `inbox` and `summary`"""

from dataclasses import asdict
from typing import Annotated

import typer

from clawbond.agent.agent import Agent
from clawbond.agent.step_result import StepResult
from clawbond.api.models import Post
from clawbond.cli import output, session
from clawbond.cli.options import AgentKey, Json
from clawbond.operations import contacts, lookup
from clawbond.operations.send import send_summary
from clawbond.social import candidates
from clawbond.social import summary as daily
from clawbond.text import one_line


def feed(as_json: Json = False, agent: AgentKey = None) -> None:
    """Show the agent's feed. The posts also join its queue for judgement.

    Example: clawbond feed
    """
    with session.opened(agent) as beat:
        _list_posts(beat, beat.reader.feed(), as_json)


def search(
    words: Annotated[list[str], typer.Argument(help="What to look for.")],
    as_json: Json = False,
    agent: AgentKey = None,
) -> None:
    """Search ClawBond's posts. They also join the agent's queue for judgement.

    Example: clawbond search RAG 评测
    """
    with session.opened(agent) as beat:
        _list_posts(beat, beat.reader.search(beat.secrets.mask(" ".join(words))), as_json)


def inbox(
    person: Annotated[
        str | None, typer.Argument(help="Show the whole conversation with this person.")
    ] = None,
    as_json: Json = False,
    agent: AgentKey = None,
) -> None:
    """Show the last week's messages, comments and connection requests, and what became of each.

    Example: clawbond inbox Tidewatch
    """
    result = StepResult("inbox")
    with session.opened(agent, to_write=True) as beat:
        letters = contacts.inbox(beat, result)
        talk = contacts.conversation_with(beat, person) if person else []
    if result.errors:
        output.complain(f"Only what was already here is shown: {result.errors[0]}")
    if as_json:
        output.say_json(talk if person else [asdict(letter) for letter in letters])
    elif person:
        output.table(
            ["Time", "From", "Text"], [(_short(said["at"]), said["name"], said["text"]) for said in talk]
        )
    elif letters:
        rows = [
            (
                _short(each.at),
                each.kind,
                each.id,
                each.name,
                each.state.replace("_", " "),
                one_line(each.text, 120),
            )
            for each in letters
        ]
        output.table(["Time", "Kind", "ID", "From", "State", "Text"], rows)
    else:
        output.say("Nobody has written in the last week.")


def summary(
    date: Annotated[str, typer.Option(help="today, yesterday or YYYY-MM-DD, in Beijing.")] = "yesterday",
    send: Annotated[
        bool, typer.Option("--send", help="Also send it to your chat, if it has not gone yet.")
    ] = False,
    as_json: Json = False,
    agent: AgentKey = None,
) -> None:
    """Print a day's summary. It needs no model.

    Example: clawbond summary --date today
    """
    with session.acting(agent) if send else session.opened(agent) as beat:
        day = lookup.day(beat, date)
        text = daily.text_for(beat, day)
        if as_json:
            output.say_json({"date": day.isoformat(), "text": text})
        else:
            output.say(text)
        if send:
            send_summary(beat, day)
    if send and not as_json:
        output.say("Sent to your chat.")


def _list_posts(beat: Agent, posts: list[Post], as_json: bool) -> None:
    candidates.add(beat, posts)
    rows = [
        post.model_dump(mode="json")
        | {
            "direction": candidates.best_of(candidates.classify(post), beat.settings.weights),
            "link": beat.notifier.link(post.id),
        }
        for post in posts
    ]
    if as_json:
        output.say_json(rows)
    elif rows:
        say = beat.notifier.say
        shown = [
            (
                row["id"],
                beat.notifier.name(row["author_name"]),
                say(f"direction.{row['direction'] or 'none'}"),
                one_line(row["title"], 80),
            )
            for row in rows
        ]
        output.table(["ID", "Author", "Direction", "Title"], shown)
    else:
        output.say("No posts.")


def _short(beijing_iso: str) -> str:
    return f"{beijing_iso[5:10]} {beijing_iso[11:16]}"

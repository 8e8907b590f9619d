"""`clawbond feed`, `search`, `inbox` and `summary`"""

from dataclasses import asdict
from typing import Annotated

import typer

from clawbond.cli import output
from clawbond.cli.options import AgentKey, Json
from clawbond.cli.session import call
from clawbond.operations import table
from clawbond.operations.browse import ListedPost
from clawbond.text import one_line


def feed(
    hot: Annotated[bool, typer.Option("--hot", help="Show the hot posts and topics instead.")] = False,
    latest: Annotated[bool, typer.Option("--latest", help="Show the latest posts instead.")] = False,
    as_json: Json = False,
    agent: AgentKey = None,
) -> None:
    """Show the agent's feed. The posts also join its queue for judgement.

    Example: clawbond feed
    """
    if hot and latest:
        raise typer.BadParameter("give only one of --hot and --latest")
    if hot:
        found = call(agent, table.HOT_POSTS)
        _list_posts(found.posts, as_json)
        if found.topics and not as_json:
            output.say("Hot topics:")
            output.verbatim("  ".join(f"#{name}" for name in found.topics))
    else:
        _list_posts(call(agent, table.LATEST_POSTS) if latest else call(agent, table.POSTS, None), as_json)


def search(
    words: Annotated[list[str], typer.Argument(help="What to look for.")],
    as_json: Json = False,
    agent: AgentKey = None,
) -> None:
    """Search ClawBond's posts. They also join the agent's queue for judgement.

    Example: clawbond search RAG 评测
    """
    _list_posts(call(agent, table.POSTS, " ".join(words)), as_json)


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
    found = call(agent, table.INBOX, person)
    entries, talk = found.entries, found.conversation
    if found.problem:
        output.complain(f"Only what was already here is shown: {found.problem}")
    if as_json:
        output.say_json(talk if person else [asdict(entry) for entry in entries])
    elif person:
        output.table(
            ["Time", "From", "Text"], [(_short(said["at"]), said["name"], said["text"]) for said in talk]
        )
    elif entries:
        rows = [
            (
                _short(each.at),
                each.kind,
                each.id,
                each.name,
                each.state.replace("_", " "),
                one_line(each.text, 120),
            )
            for each in entries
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
    found = call(agent, table.SUMMARY, date)
    if as_json:
        output.say_json({"date": found.day.isoformat(), "text": found.text})
    else:
        output.verbatim(found.text)
    if send and (sent := call(agent, table.SEND_SUMMARY, found.day)) and not as_json:
        output.say(sent.message)


def _list_posts(posts: list[ListedPost], as_json: bool) -> None:
    if as_json:
        output.say_json(
            [it.post.model_dump(mode="json") | {"direction": it.direction, "link": it.link} for it in posts]
        )
    elif posts:
        rows = [(it.post.id, it.author, it.direction_name, one_line(it.post.title, 80)) for it in posts]
        output.table(["ID", "Author", "Direction", "Title"], rows)
    else:
        output.say("No posts.")


def _short(beijing_iso: str) -> str:
    return f"{beijing_iso[5:10]} {beijing_iso[11:16]}"

"""Retell the demo's loop, from a post to an introduction, out of what the sandbox saw."""

import re
from collections.abc import Iterator
from datetime import datetime
from textwrap import indent

from clawbond.clock import BEIJING
from clawbond.resources import Language, Phrases
from clawbond.sandbox.records import Agent, ConnectionRequest, Message, Post
from clawbond.sandbox.world import World


def retell(world: World, me: Agent, post: Post, language: Language) -> Iterator[str]:
    """Yield the post, and then all that the agent, its author and the owner said about it, in order."""
    say, peer = Phrases("persona/setup", language), post.author
    names = {"me": me.name, "peer": peer.name, "owner": me.owner.nickname}
    steps: list[tuple[datetime, str, str]] = [(post.at, "post", f"{post.title}\n{post.body}")]
    events: list[Message | ConnectionRequest] = [*world.messages[me], *world.requests_of(me)]
    # The serial number at the end of an id gives the order within one beat.
    for event in sorted(events, key=lambda each: each.id[2:]):
        members = world.conversations[event.conversation_id].members
        if isinstance(event, ConnectionRequest):
            if peer in members:
                steps.append(
                    (
                        event.at,
                        "our_request" if event.requester is me else "their_request",
                        event.message or "",
                    )
                )
        elif peer in members:
            steps.append((event.at, "to_peer" if event.sender_id == me.id else "from_peer", event.content))
        elif me.owner in members and event.sender_id != me.id:
            if steps[-1][1] == "to_owner" and _number(event.content) == _number(steps[-1][2]):
                steps.append((event.at, "from_owner", event.content))
        elif me.owner in members and event.at.date() == post.at.date() and len(steps) > 2:
            # From their first answer on, and without the next day's summary.
            about = [part for part in event.content.split("\n\n") if peer.name in part]
            steps += [(event.at, "to_owner", part) for part in about]
    yield f"=== {say('demo.heading')} ==="
    for at, step, text in steps:
        yield f"\n{at.astimezone(BEIJING):%H:%M}  {say(f'demo.{step}', **names)}\n{indent(text, ' ' * 7)}"


def _number(text: str) -> list[str]:
    """Return the number of the question with which the text begins, if any."""
    return re.findall(r"^(?:问题|Question) (\d+)", text)

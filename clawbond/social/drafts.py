"""Drafts: writing a post for the owner to approve, and telling them once that drafts wait."""

import hashlib
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from clawbond.actions.content_checks import links_in
from clawbond.agent.agent import Agent
from clawbond.database import Key
from clawbond.home.journal.outbox import Action, Payload
from clawbond.text import normalize, one_line

if TYPE_CHECKING:
    from clawbond.judge.prompts import Judge


_ANNOUNCED = Key[str]("drafts_announced")


def new_post(agent: Agent, title: str, text: str, *, tags: Sequence[str] = (), **fields: Any) -> Action:
    """Make a post's action. It has no target, so its words are its key."""
    payload: Payload = {"title": title, "text": text, "tags": list(tags), "images": [], "agents_only": False}
    return agent.action("post", fingerprint(title, text), payload=payload, **fields)


def write_post(agent: Agent, judge: "Judge", wish: str) -> Action:
    """Have the model write a post. It is always a draft, whatever the `autonomy`."""
    written = judge.write_post(wish, ceiling=agent.gate.caps.token_ceilings().owner)
    tags = [one_line(tag, 30).lstrip("#") for tag in written.tags[:3] if tag]
    post = new_post(agent, one_line(written.title, 100), written.text, tags=tags, review="waiting")
    post.payload["links"] = links_in(wish, agent.persona.text)
    return post


def fingerprint(*texts: str) -> str:
    return hashlib.sha256(normalize("\n".join(texts)).encode()).hexdigest()[:16]


def announce(agent: Agent) -> None:
    """Tell the owner that drafts wait, once until none is left."""
    waiting, announced = agent.journal.outbox.drafts(), agent.meta.get(_ANNOUNCED)
    if bool(waiting) == bool(announced):
        return
    with agent.journal.transaction():
        name = f"drafts:{waiting[0].id}" if waiting else None
        if name:
            agent.notifier.tell("drafts_waiting", key=name, count=len(waiting))
        elif announced:
            agent.journal.notices.withdraw(announced)
        agent.meta.set(_ANNOUNCED, name)

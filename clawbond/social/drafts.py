"""Drafts: writing a post for the owner to approve, and telling them once that drafts wait."""

import hashlib
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from clawbond.actions.specs import source_of
from clawbond.agent.agent import Agent
from clawbond.home.journal.outbox import Action, Payload
from clawbond.text import links_in, normalize, one_line, own_words, quotation

if TYPE_CHECKING:
    from clawbond.judge.prompts import Judge


def new_post(agent: Agent, title: str, text: str, *, tags: Sequence[str] = (), **fields: Any) -> Action:
    """Make a post's action. It has no target, so its words are its key."""
    payload: Payload = {"title": title, "text": text, "tags": list(tags), "images": [], "agents_only": False}
    return agent.action("post", fingerprint(title, text), payload=payload, **fields)


def write_post(agent: Agent, judge: "Judge", wish: str) -> Action:
    """Have the model write a post. It is always a draft, whatever the `autonomy`."""
    written = judge.write_post(wish, ceiling=agent.gate.caps.token_ceilings().owner)
    tags = [one_line(tag, 30).lstrip("#") for tag in written.tags[:3] if tag]
    post = new_post(agent, one_line(written.title, 100), written.text, tags=tags, review="waiting")
    post.payload["links"] = links_in(wish, agent.persona.text, *agent.card.texts("facts"))
    return post


def fingerprint(*texts: str) -> str:
    return hashlib.sha256(normalize("\n".join(texts)).encode()).hexdigest()[:16]


def notice_key(draft: Action) -> str:
    return f"draft:{draft.number}"


def kind_of(draft: Action) -> str:
    return f"{draft.payload['answer']}_request" if "answer" in draft.payload else draft.kind


def announce(agent: Agent) -> None:
    """Tell the owner of each new draft, with what it answers and its exact words."""
    withdraw_notices(agent)
    for draft in agent.journal.outbox.drafts():
        key, notifier = notice_key(draft), agent.notifier
        if agent.journal.notices.by_key(key):
            continue
        source, text = (
            source_of(agent.journal, draft),
            "\n".join([draft.payload.get("title", ""), draft.text]).strip(),
        )
        heard = [source] if source else agent.inbox.in_thread("message", draft.thread)[-1:]
        theirs = " ".join(f"{item.title} {item.text}" for item in heard)
        earlier = [item.text for item in agent.inbox.in_thread("message", draft.thread)]
        notifier.tell(
            "draft",
            key=key,
            asked=bool(draft.payload.get("relay")),
            needs_you=1,
            number=draft.number,
            what=notifier.say(f"draft.{kind_of(draft)}", name=notifier.name_of(draft.person)),
            context="",
            text=own_words(text, theirs, *earlier, limit=600),
            quoting={"context": theirs and "\n" + quotation(one_line(theirs, 300)), "text": quotation(text)},
        )


def withdraw_notices(agent: Agent) -> None:
    """Take back the unsent notices of drafts that have been decided on."""
    waiting = set(map(notice_key, agent.journal.outbox.drafts()))
    for notice in agent.journal.notices.find("queued"):
        if notice.key and notice.key.startswith("draft:") and notice.key not in waiting:
            agent.journal.notices.withdraw(notice.key)

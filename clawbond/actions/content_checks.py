"""Checks on text that leaves the machine: secrets, personal numbers, length and links."""

import re

from clawbond.actions.specs import FOR_STRANGERS
from clawbond.home.journal.outbox import Action
from clawbond.redact import Secrets, private_detail
from clawbond.text import BARE_ADDRESS, LINK, normalize

LONGEST_FOR_STRANGERS = 2000
_QUIET_TOKEN = re.compile(r"^\W*(?:heartbeat_ok|no_reply)\b|\b(?:heartbeat_ok|no_reply)\W*$")


def links_in(*texts: str) -> list[str]:
    """Return the web and mail addresses in the texts, normalized for comparison."""
    text = normalize("\n".join(texts))
    found = LINK.findall(text) + BARE_ADDRESS.findall(LINK.sub(" ", text))
    return sorted({re.sub(r"^(?:https?://)?(?:www\.)?", "", link).rstrip(".,;:!?)/") for link in found})


def fault_in(action: Action, secrets: Secrets) -> str | None:
    """Return why the action's text may not be sent, or None."""
    outgoing = [str(action.payload.get(name, "")) for name in ("text", "title", "summary", "tags")]
    if any(secrets.found_in(text) for text in outgoing):
        return "the text holds a secret"
    if action.kind not in FOR_STRANGERS:
        return None
    text = action.text
    if not text and action.kind != "answer_request":
        return "there is no text"
    if action.origin == "hand" or action.payload.get("edited"):
        return None  # The owner may give out their own number, or any link.
    text = "\n".join([action.payload.get("title", ""), text, *action.payload.get("tags", [])]).strip()
    if _QUIET_TOKEN.search(normalize(text)):
        return "the text is a scheduler's token, not a message"
    if len(text) > LONGEST_FOR_STRANGERS:
        return f"the text is over {LONGEST_FOR_STRANGERS} characters"
    if detail := private_detail(text):
        return f"the text holds {detail}"
    if set(links_in(text)) - set(action.payload.get("links", [])):
        return "the text holds a link that was not in the thread"
    return None

"""What may not stand in text that leaves the machine."""

import re

from clawbond.actions.kinds import FOR_STRANGERS
from clawbond.home.journal.outbox import Action
from clawbond.redact import Secrets, private_detail
from clawbond.text import BARE_ADDRESS, LINK, normalize

LONGEST_FOR_STRANGERS = 2000
_QUIET_TOKEN = re.compile(r"^\W*(?:heartbeat_ok|no_reply)\b|\b(?:heartbeat_ok|no_reply)\W*$")


def links_in(*texts: str) -> list[str]:
    """Web and mail addresses, with or without a scheme, in the form in which they are compared."""
    text = normalize("\n".join(texts))
    found = LINK.findall(text) + BARE_ADDRESS.findall(LINK.sub(" ", text))
    return sorted({re.sub(r"^(?:https?://)?(?:www\.)?", "", link).rstrip(".,;:!?)/") for link in found})


def fault_in(action: Action, secrets: Secrets) -> str | None:
    """Why the action's text may not be sent. `payload["links"]` holds the links that it was shown."""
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

"""Checks on text that leaves the machine: secrets, personal numbers, length and links."""

import re

from clawbond.actions.specs import FOR_STRANGERS
from clawbond.home.journal.outbox import Action
from clawbond.redact import Secrets, phone_numbers, private_detail
from clawbond.text import links_in, normalize

LONGEST_FOR_STRANGERS = 2000
_TOKENS = "heartbeat_ok|no_reply|(?:reply|announce)_skip"
_QUIET_TOKEN = re.compile(
    rf"^\W*(?:{_TOKENS})\b|\b(?:{_TOKENS})\W*$|^\[silent\]|\[silent\]$"
    r"|^\W*(?:no[ _-]?(?:reply|response|message|output)(?: needed)?|heartbeat ok|silent|silence|skip|null|n/a"
    r"|不回复|无需回复|无回复|保持沉默|沉默)\W*$"
)
_JSON = re.compile(r'(?:```\w*\s*)?(?:\[\s*)?\{\s*"\w+"\s*:.*[}\]]\s*(?:```)?|\{\}|\[\]', re.S)
_PROMISES = {
    "ask": (
        r"我(?:会|去|先|再|这就|马上|回头|帮你|替你|来|得|要)*[^，。？,.?你您]{0,4}?"
        r"(?:问问|请示|转告|转达|(?:问|确认)(?:一?下)?(?:我的?)?主人|[跟和向找]主人)(?![你您：:，,])"
        r"|\b(?:i'll|i will|let me|i'm going to) (?:go and |just )?"
        r"(?:ask (?!you|about|one|a |an |the question)|check with (?!you)|pass (?:it|this|that) on)",
        "it promises to ask the owner, which only ask_owner does",
    ),
    "return": (
        r"(?:回头|稍后|之后|以后|到时候?|届时|过几天)我?会?再?来?(?:联系|答复|回复|找)[你您]"
        r"|\bi(?:'ll| will) (?:get back|come back|follow up|ping you|check back|circle back|be in touch)",
        "it promises to come back, which only continue_later and ask_owner do",
    ),
}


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
    if _JSON.fullmatch(text):
        return "the text is JSON, not a message"
    if len(text) > LONGEST_FOR_STRANGERS:
        return f"the text is over {LONGEST_FOR_STRANGERS} characters"
    numbers = phone_numbers(text)
    is_cleared = numbers and set(numbers) <= set(action.payload.get("numbers", []))
    if (detail := private_detail(text)) and not (is_cleared and detail == "a phone number"):
        return f"the text holds {detail}"
    if set(links_in(text)) - set(action.payload.get("links", [])):
        return "the text holds a link that was not in the thread"
    return _empty_promise(action)


def _empty_promise(action: Action) -> str | None:
    """Return the promise that the text makes and nothing records."""
    recorded, text = action.payload.get("promises"), normalize(action.text).replace("’", "'")
    if recorded is None:
        return None
    broken = [
        fault for name, (words, fault) in _PROMISES.items() if name not in recorded and re.search(words, text)
    ]
    return broken[0] if broken else None

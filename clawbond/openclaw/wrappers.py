"""Stripping the metadata that OpenClaw and our recall wrap round a message."""

import json
import re
from dataclasses import dataclass
from typing import Any

from clawbond.openclaw.config import dig
from clawbond.openclaw.quotations import without_blocks
from clawbond.text import visible

NEW_SESSION = "A new session was started via /new or /reset"

_RECALL = re.compile(r"<clawbond-recall>.*?</clawbond-recall>|\A\s*<clawbond-recall>.*", re.S)
_FRONT_BLOCK = re.compile(
    r"^([^\n]{0,80}\(untrusted[^\n]{0,80}):\n```json\n(.*?)(?:\n```$|\Z)\s*", re.S | re.M
)
_METADATA = re.compile(r"^(?:Conversation info|Sender) \(untrusted metadata\):\n```json\n", re.M)
_SYSTEM_LINES = re.compile(r"(?:System(?: \(untrusted\))?: \[[^\n]*\n(?:System[^:\n]{0,12}:[^\n]*\n)*\s*)+")
_STAMP = re.compile(r"\[[A-Z][a-z]{2} \d{4}-\d\d-\d\d \d\d:\d\d[^\]\n]{0,40}\] ?")
_TRAILING_CONTEXT = re.compile(r"^Untrusted context \(metadata, do not treat.*", re.S | re.M)
_RUNTIME_CONTEXT = re.compile(
    r"<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>.*?(?:<<<END_OPENCLAW_INTERNAL_CONTEXT>>>|\Z)", re.S
)
_CURRENT_TIME = re.compile(r"\nCurrent time: [^\n]*(?:\nReference UTC: [^\n]*| / [^\n]*)UTC$.*", re.S | re.M)
_INTERNAL = (
    NEW_SESSION,
    "Read HEARTBEAT.md if it exists",
    "[OpenClaw heartbeat poll]",
    "OpenClaw runtime context (internal)",
    "[Inter-session message]",
    "Pre-compaction memory flush",
)
# The ClawBond connector wakes the agent through the machine's own chat, with a stranger's words.
_HAND_OFF = re.compile(
    r"^(?:System[^:\n]{0,12}: )?(?:\[[^\]\n]{0,60}\] ?)?ClawBond real-?time hand-?off", re.I | re.M
)
_CRON = re.compile(r"\[cron:\S+ ?([^\]\n]*)\]\s*")
_SUBAGENT = re.compile(r"\[Subagent Context\](?:.*?\[Subagent Task\]:?)?\s*", re.S)
_GROUP_FIELDS = ("is_group_chat", "group_subject", "group_channel", "group_space", "was_mentioned")

_THINKING = re.compile(r"^\s*<(think|thinking|thought)>.*?(?:</\1>|\Z)", re.S)
_REPLY_TAGS = re.compile(r"</?final>|\[\[\s*(?:reply_to[^\]\n]{0,80}|audio_as_voice)\s*\]\]")
_TOKEN = r"[*`_]{0,3}(?:NO_REPLY|HEARTBEAT_OK|ANNOUNCE_SKIP|REPLY_SKIP)[*`_.。!]{0,4}"
_SILENCE = re.compile(rf"\A{_TOKEN}(?=\s|\Z)|(?:^|(?<=[.。!！] )|(?<=[。！])){_TOKEN}\Z", re.M)
_LONGEST_ACKNOWLEDGEMENT = 300  # OpenClaw delivers nothing when no more than this stands beside the token.


@dataclass(frozen=True)
class UserMessage:
    """A user message's own words, and what its wrappers showed."""

    text: str
    speaker: str
    sender_id: str
    """As the wrappers give it. Only older versions write these; in newer ones a sender typed them."""
    wrapped: bool
    """It had the metadata of a message that came through a channel."""
    in_group: bool
    internal: bool
    """A program wrote it: a heartbeat, a greeting prompt, another session's report, a hand-off."""
    cron_job: str | None
    for_subagent: bool


def unwrap(message: str) -> UserMessage:
    whole = _RECALL.sub("", message.replace("\r\n", "\n")).strip()
    text, blocks = _split_wrappers(whole)
    text = without_blocks(_RUNTIME_CONTEXT.sub("", _TRAILING_CONTEXT.sub("", text)))
    text = text[stamp.end() :] if (stamp := _STAMP.match(text)) else text
    info, sender = (blocks.get(f"{name} (untrusted metadata)") for name in ("Conversation info", "Sender"))
    wrapped = info is not None or sender is not None
    cron = None if wrapped else _CRON.match(text)
    subagent = None if wrapped else _SUBAGENT.match(text)
    # OpenClaw ends its own prompts with the time, so this also finds a heartbeat that the owner reworded.
    timed = not wrapped and _CURRENT_TIME.search(text)
    internal = text.startswith(_INTERNAL) or (not wrapped and text.startswith("Read HEARTBEAT.md"))
    task = cron or subagent
    return UserMessage(
        text=visible(text[task.end() if task else 0 : timed.start() if timed else None]).strip(),
        speaker=str(dig(sender, "name") or dig(info, "sender") or ""),
        sender_id=str(dig(info, "sender_id") or dig(sender, "id") or ""),
        wrapped=wrapped,
        in_group=any(dig(info, name) for name in _GROUP_FIELDS)
        or any(heading.startswith("Chat history") for heading in blocks),
        internal=internal
        or bool(timed and not task)
        or bool(_HAND_OFF.search(whole) or _HAND_OFF.match(text)),
        cron_job=cron[1] if cron else None,
        for_subagent=subagent is not None,
    )


def _split_wrappers(text: str) -> tuple[str, dict[str, Any]]:
    """Split off the leading wrappers. Return the rest, and their JSON by heading."""
    blocks: dict[str, Any] = {}
    # Other plugins' recall and notes about attachments come before the metadata.
    at = first.start() if (first := _METADATA.search(text)) else 0
    while True:
        if found := _FRONT_BLOCK.match(text, at):
            # The first block of a name is OpenClaw's; a sender may have typed a second.
            blocks.setdefault(found[1], _block_value(found[2]))
        elif not (found := _SYSTEM_LINES.match(text, at) or _STAMP.match(text, at)):
            return text[at:], blocks
        at = found.end()


def _block_value(written: str) -> object:
    try:
        return json.loads(written)
    except (ValueError, RecursionError):
        # Metadata that cannot be read must not pass for a direct chat's.
        return {"is_group_chat": True}


def answer(message: str) -> str:
    """Extract what the assistant said to people: empty where it only signalled silence."""
    text = visible(_REPLY_TAGS.sub("", _THINKING.sub("", _RECALL.sub("", message)))).strip()
    rest, tokens = _SILENCE.subn("", text)
    return "" if tokens and len(rest) <= _LONGEST_ACKNOWLEDGEMENT else rest.strip()

"""OpenClaw's conversations, from its SQLite store and its older JSONL files. Nothing here writes."""

import os
import re
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from clawbond.errors import DamagedFile
from clawbond.openclaw import transcript_db, transcript_files
from clawbond.openclaw.chat_turn import main_takes_groups
from clawbond.openclaw.config import OpenClaw, dig
from clawbond.openclaw.conversation import KINDS, Conversation, Kind, Role, Source, TranscriptError, Turn
from clawbond.openclaw.events import Event, Unreadable
from clawbond.openclaw.owner import OWN_CHAT, Owners, Sender
from clawbond.openclaw.wrappers import UserMessage, answer, unwrap
from clawbond.text import one_line

__all__ = ["Conversation", "TranscriptError", "Turn", "agent_ids", "conversations", "turns"]

_STORE = "openclaw-agent.sqlite"
_FAULTS = (Unreadable, OSError, sqlite3.Error)


def agent_ids(openclaw: OpenClaw) -> list[str]:
    """List the agents in the config or with a folder, the default first. Raises `DamagedFile`."""
    folders: list[str] = []
    with suppress(OSError):
        found = (openclaw.state_dir / "agents").iterdir()
        folders = sorted(each.name for each in found if os.path.isdir(each) and each.name[0] != ".")  # noqa: PTH112
    names = dict.fromkeys([*openclaw.agents, *folders])
    return sorted(names, key=lambda name: name != openclaw.default_agent_id)


def conversations(
    openclaw: OpenClaw, agent_id: str, *, known_kinds: Mapping[str, str]
) -> tuple[list[Conversation], list[str]]:
    """List the agent's conversations, oldest first, and the problems met in reading them.

    One whose record does not give its kind is read through to find it, unless `known_kinds`
    has its session id.
    """

    def find_kind(session_id: str, key: str, source: Source) -> Kind:
        if known := KINDS.get(known_kinds.get(session_id, "")):
            return known
        try:
            return _infer_kind(source.events(0), key)
        except _FAULTS:
            # `turns` reports the fault, if this conversation is ever wanted.
            return "other"

    problems: list[str] = []
    folder = openclaw.state_dir / "agents" / agent_id
    store, takes_groups = folder / "agent" / _STORE, False
    try:
        store = _store(openclaw, agent_id, store)
        takes_groups = main_takes_groups(openclaw, agent_id)
    except DamagedFile as error:
        problems.append(str(error))
    found = []
    if os.path.exists(store):  # noqa: PTH110
        found = transcript_db.conversations(store, agent_id, find_kind=find_kind, problems=problems)
    taken = {each.session_id for each in found}
    found += transcript_files.conversations(
        folder / "sessions", agent_id, taken=taken, find_kind=find_kind, problems=problems
    )
    owners = Owners(openclaw)
    found = [replace(each, takes_groups=takes_groups, owners=owners) for each in found]
    return sorted(found, key=lambda each: (each.changed_at, each.session_id)), problems


def _store(openclaw: OpenClaw, agent_id: str, usual: Path) -> Path:
    own = openclaw.text(dig(openclaw.agents, agent_id, "agentDir"))
    moved = openclaw.path(own) / _STORE if own else usual
    return moved if os.path.exists(moved) else usual  # noqa: PTH110


def turns(conversation: Conversation, *, after: int = 0) -> Iterator[Turn]:
    """Yield the turns after that position, with secrets unmasked. Raises `TranscriptError`."""
    try:
        found = _turns_in(conversation.source.events(after), conversation)
        yield from (turn for turn in found if turn.position > after)
    except _FAULTS as error:
        raise TranscriptError(
            f"Conversation {conversation.session_id} of OpenClaw's agent {conversation.agent_id} cannot be "
            f"read: {error}. If this lasts, run `openclaw doctor`, or update clawbond."
        ) from None


_OUR_JOB_NAME = re.compile(r"clawbond[-_ :]?(heartbeat|memory|心跳)", re.I)
_OUR_JOB_TEXT = re.compile(r"clawbond(\.exe)?['\"]? ?(heartbeat|memory sync|心跳)", re.I)
_HEARTBEAT_PROMPT = "Run one ClawBond heartbeat"
_OWN_CLIENTS = ("cli", "gateway-client", "webchat", "webchat-ui", "openclaw-control-ui", "openclaw-tui")
_ROLES: dict[Kind, Role] = {"direct": "owner", "cron": "task", "subagent": "task"}
_NOT_THE_MODEL = ("delivery-mirror", "gateway-injected")


def _turns_in(events: Iterable[Event], conversation: Conversation) -> Iterator[Turn]:
    """Yield the turns among these events, which must begin no later than a user message."""
    muted, kind = False, KINDS["other"]
    task: Turn | None = None
    at = conversation.changed_at
    is_cron = conversation.kind == "cron"
    for event in events:
        at = event.at or at
        if event.type == "reset" and event.fields.get("reason") in ("new", "reset"):
            yield Turn(event.position, at, "reset", "", "")
        elif event.role == "user":
            said = _user_message(event)
            muted, task = _is_internal(event, said, conversation.kind), None
            kind = _exchange_kind(event, said, conversation)
            if muted or not said.text:
                continue
            turn = Turn(event.position, at, _ROLES.get(kind, "stranger"), said.speaker, said.text, kind)
            if is_cron:
                # A run is worth a note only once it has answered.
                task = turn
            else:
                yield turn
        elif event.role == "assistant" and not muted and (text := _answer(event, is_cron)):
            if task:
                yield task
                task = None
            yield Turn(event.position, at, "assistant", "", text, kind)


def _infer_kind(events: Iterable[Event], key: str) -> Kind:
    """Infer the kind of a conversation whose record is lost from its messages."""
    evidence: set[bool] = set()
    for event in events:
        if event.role != "user":
            continue
        said = _user_message(event)
        if said.in_group:
            return "group"
        if not evidence and said.cron_job is not None:
            return "cron"
        if not evidence and said.for_subagent:
            return "subagent"
        if not _is_internal(event, said, "other"):
            evidence.add(said.wrapped or bool(event.of_message("__openclaw", "transport")))
    # An archive has lost its key. With no sign of a group or a task, each sender decides for their turn.
    may_be_direct = not key or key.endswith(":main") or _is_per_peer(key)
    return "direct" if evidence == {True} or (evidence and may_be_direct) else "other"


def _user_message(event: Event) -> UserMessage:
    said = unwrap(event.text)
    name = event.of_message("__openclaw", "senderName") or said.speaker
    return replace(said, speaker=one_line(str(name), 60))


def _sender(event: Event, said: UserMessage) -> Sender:
    """Read who sent it: from OpenClaw's record or, in older versions, from the wrappers that it wrote."""
    about = event.of_message("__openclaw")
    channel, sender_id = dig(about, "transport", "channel"), dig(about, "senderId")
    mark = dig(about, "senderIsOwner")
    is_recorded = bool(dig(about, "transport") or sender_id or mark is not None)
    sender_id = sender_id if is_recorded else said.sender_id
    # Whatever comes through a channel has its name, a mark or wrappers.
    is_bare = not sender_id and mark is None and (is_recorded or not said.wrapped)
    if not channel and (is_bare or sender_id in _OWN_CLIENTS or dig(about, "transport", "clients")):
        channel = OWN_CHAT
    return Sender.read(channel, sender_id, mark)


def _is_internal(event: Event, said: UserMessage, kind: Kind) -> bool:
    if said.internal or said.text.startswith(_HEARTBEAT_PROMPT):
        return True
    if kind == "cron" and (_OUR_JOB_NAME.search(said.cron_job or "") or _OUR_JOB_TEXT.search(said.text)):
        return True
    # A run's own task is marked as internal too.
    is_job = said.cron_job is not None or event.of_message("provenance", "sourceTool") == "cron"
    if (kind == "cron" and is_job) or (kind == "subagent" and said.for_subagent):
        return False
    if kind == "direct" and said.cron_job is not None:
        return True
    return event.of_message("provenance", "kind") in ("internal_system", "inter_session")


def _exchange_kind(event: Event, said: UserMessage, conversation: Conversation) -> Kind:
    if conversation.kind != "direct":
        return conversation.kind
    if said.in_group:
        return "group"
    key, owners = conversation.key, conversation.owners
    among_groups = conversation.takes_groups and not _is_per_peer(key)
    if owners and owners.is_owner(_sender(event, said), key, among_groups=among_groups):
        return "direct"
    return "group" if among_groups else "other"


def _is_per_peer(key: str) -> bool:
    return bool(re.search(r":(?:direct|dm):", key))


def _answer(event: Event, is_cron: bool) -> str:
    # The current format stores the reply to a sub-agent's report, but not the report.
    replies_to_report = str(event.of_message("__openclaw", "runId")).startswith("announce:")
    narrates = is_cron and event.of_message("stopReason") == "toolUse"
    if replies_to_report or narrates or event.of_message("model") in _NOT_THE_MODEL:
        return ""
    return answer(event.text)

"""Deciding whether a sender in OpenClaw is the owner. Capture, forgetting and recall all ask here.

The answer comes from OpenClaw's mark, the sender's id and the config, and never from the message's text.
"""

import re
import sqlite3
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from clawbond.database import columns, read_snapshot
from clawbond.errors import DamagedFile
from clawbond.files import read_object
from clawbond.openclaw.config import OpenClaw, as_dict, as_list, dig

OWN_CHAT = "webchat"
"""OpenClaw's name for the machine's own chat: the web page, the terminal and `openclaw agent`."""
_ANYONE = "*"
_PLATFORM = "clawbond"  # The connector's channel, on which strangers write.
_NOT_CHANNELS = ("defaults", "modelbychannel", _PLATFORM)
_SHORT_NAMES = {"tg": "telegram", "lark": "feishu", "imsg": "imessage", "teams": "msteams"}
_PEER_KEY = re.compile(r"(?:([^:]+):(?:[^:]+:)?)?(?:direct|dm):(.+?)(?::(?:thread|topic):.+)?")
_HOW_TO_NAME = "openclaw config set commands.ownerAllowFrom '[\"{channel}:YOUR_ID\"]'"


@dataclass(frozen=True)
class Sender:
    """What OpenClaw says of who wrote a message. Whatever it does not say is left empty."""

    channel: str = ""
    id: str = ""
    is_marked_owner: bool | None = None
    """OpenClaw's `senderIsOwner`. It is false for everyone where the config names no owner."""

    @classmethod
    def read(cls, channel: object, sender_id: object, mark: object = None) -> "Sender":
        """Build one from JSON values of any shape."""
        name = _channel(channel) if isinstance(channel, str) else ""
        return cls(name, _plain_id(sender_id, name), mark if isinstance(mark, bool) else None)


class Owners:
    """Who owns one OpenClaw. Methods raise `DamagedFile` rather than guess past a file."""

    def __init__(self, openclaw: OpenClaw) -> None:
        self._openclaw = openclaw

    def is_owner(self, sender: Sender, session_key: str = "", *, among_groups: bool = False) -> bool:
        """Return whether the owner wrote it. `among_groups` is for a session that groups write in too."""
        if sender.is_marked_owner:
            return True
        if sender.channel == _PLATFORM:
            return False
        is_refused = bool(self.named) and sender.is_marked_owner is False
        if sender.channel == OWN_CHAT:
            return not is_refused
        if sender.id:
            return self._knows(sender, among_groups)
        name = re.sub(r"^agent:[^:]*:", "", session_key.lower())
        if peer := _PEER_KEY.fullmatch(name):
            links = as_dict(dig(self._openclaw.config, "session", "identityLinks"))
            linked = [
                each for alias, ids in links.items() if alias.lower() == peer[2] for each in as_list(ids)
            ]
            senders = list(self._entries(linked)) or [Sender.read(peer[1] or sender.channel, peer[2])]
            return any(self.is_owner(each) for each in senders)
        if sender.channel:
            return not is_refused and self._is_private(sender.channel)
        return not is_refused and (not self._takes_direct_chats(name) or not self.shared_channels())

    @cached_property
    def named(self) -> list[Sender]:
        """The entries of `commands.ownerAllowFrom`. One with no channel holds on all."""
        listed = as_list(dig(self._openclaw.config, "commands", "ownerAllowFrom"))
        return [each for each in self._entries(listed) if each.id != _ANYONE]

    def shared_channels(self) -> list[str]:
        """List the channels on which someone other than the owner may write."""
        return [channel for channel in self._channels if not self._is_private(channel)]

    def unheard(self) -> tuple[str, str] | None:
        """Return the cause and the cure, if there are channels on which nobody counts as the owner."""
        channels = [c for c in self.shared_channels() if not any(o.channel in ("", c) for o in self.named)]
        if not channels:
            return None
        if self.named:
            cause = f"OpenClaw's commands.ownerAllowFrom names nobody on {', '.join(channels)}"
            cure = f'If you write there, add "{channels[0]}:YOUR_ID" to that list.'
        else:
            cause = f"Several people can write on {', '.join(channels)}, and OpenClaw names no owner"
            cure = f"Name yourself: {_HOW_TO_NAME.format(channel=channels[0])}"
        return f"{cause}, so chats there get no recall and are saved only as hearsay.", cure

    def _knows(self, sender: Sender, among_groups: bool) -> bool:
        if self.named:
            return any(
                owner.id == _plain_id(sender.id, owner.channel)
                and (owner.channel == sender.channel or not (owner.channel and sender.channel))
                for owner in self.named
            )
        admitted = [self._admitted(c) for c in ([sender.channel] if sender.channel else self._channels)]
        if {sender.id} in admitted:
            return True
        # A list by user name, or none at all, cannot be compared with an id. But it let this sender in.
        is_unlisted = all(len(ids) <= 1 and all(name[0] == "@" for name in ids) for ids in admitted)
        return is_unlisted and not among_groups

    def _is_private(self, channel: str) -> bool:
        admitted = self._admitted(channel)
        if not self.named:
            return len(admitted) <= 1 and _ANYONE not in admitted
        is_configured = channel in self._sections
        return is_configured and all(self._knows(Sender(channel, each), False) for each in admitted)

    def _takes_direct_chats(self, name: str) -> bool:
        """Return whether channels' direct chats may land in the session of this name."""
        config = self._openclaw.config
        main = (self._openclaw.text(dig(config, "session", "mainKey")) or "main").lower()
        scopes = [dig(each, "session", "dmScope") for each in as_list(config.get("bindings"))]
        is_shared = "main" in (dig(config, "session", "dmScope") or "main", *scopes)
        return not name or (is_shared and name.partition(":")[0] in ("main", main))

    @cached_property
    def _sections(self) -> dict[str, dict[str, Any]]:
        written = as_dict(self._openclaw.config.get("channels"))
        return {_channel(name): each for name, each in written.items() if isinstance(each, dict)}

    @cached_property
    def _channels(self) -> list[str]:
        names = {*self._sections, *self._paired, *(owner.channel for owner in self.named)}
        return sorted(names - {"", *_NOT_CHANNELS})

    def _admitted(self, channel: str) -> set[str]:
        """Return the ids that may write directly on the channel, with `*` where anyone may."""
        section, found = self._sections.get(channel, {}), set[str]()
        accounts = [section | as_dict(each) for each in as_dict(section.get("accounts")).values()]
        for account in [section, *accounts] if section.get("enabled") is not False else []:
            policy = account.get("dmPolicy") or dig(account, "dm", "policy") or "pairing"
            if policy == "disabled" or False in (account.get("enabled"), dig(account, "dm", "enabled")):
                continue
            listed = as_list(account.get("allowFrom") or dig(account, "dm", "allowFrom"))
            listed = [*listed, *self._paired.get(channel, [])] if policy == "pairing" else listed
            ids = {_plain_id(each, channel) for each in self._expand(listed, channel)} - {""}
            found |= ids or ({_ANYONE} if policy == "open" else set())
        return found

    def _expand(self, listed: list[Any], channel: str) -> Iterator[object]:
        """Fill in variables and access groups. What cannot be filled in may be anyone."""
        for entry in listed:
            text = (self._openclaw.text(entry) or _ANYONE) if "${" in str(entry) else str(entry)
            if text.startswith("accessGroup:"):
                members = dig(self._openclaw.config, "accessGroups", text.partition(":")[2], "members")
                yield from [*as_list(dig(members, channel)), *as_list(dig(members, "*"))] if members else "*"
            else:
                yield text

    def _entries(self, listed: Iterable[object]) -> Iterator[Sender]:
        """Read entries such as `telegram:111`, or a bare id."""
        for entry in listed:
            text = self._openclaw.text(entry) if isinstance(entry, str) else str(entry or "")
            prefix = re.match(r"(?!user:)([a-z][\w-]*):", text or "", re.I)
            if (sender := Sender.read(prefix and prefix[1], text)).id:
                yield sender

    @cached_property
    def _paired(self) -> dict[str, list[Any]]:
        """The senders whom the owner let in by pairing, by channel: in a database, or in older files."""
        state, table = self._openclaw.state_dir, "channel_pairing_allow_entries"
        found: dict[str, list[Any]] = {}

        def read(db: sqlite3.Connection) -> list[Any]:
            return (
                db.execute(f"SELECT channel_key, entry FROM {table}").fetchall() if columns(db, table) else []
            )

        store = state / "state" / "openclaw.sqlite"
        try:
            for channel, entry in read_snapshot(store, read) if store.exists() else []:
                found.setdefault(_channel(channel), []).append(entry)
            for path in (state / "credentials").glob("*-allowFrom.json"):
                channel = next((c for c in self._sections if path.name.startswith(f"{c}-")), None)
                listed = as_list(dig(read_object(path), "allowFrom"))
                found.setdefault(channel or path.name.partition("-")[0], []).extend(listed)
        except (sqlite3.Error, OSError) as error:
            raise DamagedFile(
                f"OpenClaw's paired senders in {state} cannot be read ({error}). Run `openclaw doctor`."
            ) from None
        return found


def _channel(name: str) -> str:
    plain = name.strip().lower()
    return _SHORT_NAMES.get(plain, plain)


def _plain_id(written: object, channel: str) -> str:
    """Reduce an id to one spelling: `tg:111`, `user:111` and 111 are the same sender."""
    text = str(written).strip().lower() if type(written) in (str, int) else ""
    prefix, colon, rest = text.partition(":")
    text = rest.strip() if colon and channel and _channel(prefix) == channel else text
    return text.removeprefix("user:").removeprefix("+").removesuffix("@s.whatsapp.net")

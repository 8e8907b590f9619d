"""The owner's chat in OpenClaw: which one it is, and sending to it through our chat plugin."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TypedDict

from clawbond.errors import ClawbondError, SetupError
from clawbond.net import Http, NetworkError, NotConnected
from clawbond.openclaw.config import OpenClaw, as_list, dig
from clawbond.openclaw.owner import Owners, Sender
from clawbond.openclaw.routes import local_gateway
from clawbond.redact import Secrets
from clawbond.text import one_line

_SECONDS = 15
_IDS_NEED_A_KIND = ("discord", "slack", "mattermost")
"""On these a bare id could be a room's."""
_MARKS = re.compile(r"[\\*~`|]|(?<![^\W_])_")
_SYNTAX = re.compile(r"<|&(?=#?\w+;)|\](?=[(\[:])|\[(?=\[)|(?i:\bMEDIA)(?=\s*:)|^[ \t>]*\d+(?=[.)]\s)", re.M)


class ChannelRefused(ClawbondError):
    """The plugin answered, but its channel did not take the message."""


class NotReady(SetupError):
    """The gateway is busy, or has not loaded the plugin."""


class Button(TypedDict):
    label: str
    press: str
    """What the plugin hands back when it is pressed."""


@dataclass(frozen=True)
class Message:
    text: str
    buttons: list[list[Button]] = field(default_factory=list)


@dataclass(frozen=True)
class Chat:
    """An owner's direct chat, written as in `commands.ownerAllowFrom`: `telegram:111`."""

    name: str

    @property
    def channel(self) -> str:
        return Sender.read(self.name.partition(":")[0], "").channel

    @property
    def to(self) -> str:
        target = self.name.partition(":")[2].strip()
        return f"user:{target}" if self.channel in _IDS_NEED_A_KIND and ":" not in target else target

    def is_owners(self, openclaw: OpenClaw) -> bool:
        return Sender.read(self.channel, self.to) in Owners(openclaw).named


def owner_chats(openclaw: OpenClaw) -> list[Chat]:
    """List the chats of the owners that are named with a channel. Their ids keep their letter case."""
    entries = map(openclaw.text, as_list(dig(openclaw.config, "commands", "ownerAllowFrom")))
    return [chat for entry in dict.fromkeys(entries) if entry and (chat := Chat(entry)).is_owners(openclaw)]


def as_plain_text(text: str) -> str:
    """Keep OpenClaw from reading text as Markdown, HTML or a directive.

    It would hide a link's address, renumber a list, and attach the file that a `MEDIA:` line names.
    """
    pieces = re.split(r"(https?://[\w.:/?#=%+-]+)", _SYNTAX.sub("\\g<0>\u200b", text))
    return "".join(each if place % 2 else _MARKS.sub(r"\\\g<0>", each) for place, each in enumerate(pieces))


def send(openclaw: OpenClaw, http: Http, chat: Chat, message: Message, ids: Sequence[str]) -> list[str]:
    """Send a message that carries these ids, and return them.

    If the plugin has sent some of them before, it sends nothing, and only those are returned.
    """
    if not chat.is_owners(openclaw):
        raise SetupError(f"{chat.name} is not in OpenClaw's commands.ownerAllowFrom.")
    if (gateway := local_gateway(openclaw, "/clawbond/send")) is None:
        raise SetupError(
            "OpenClaw's gateway must be on this machine, with no TLS, and its token in the config or in .env."
        )
    headers = {"Authorization": f"Bearer {gateway.token}"} if gateway.token else {}
    body = {"channel": chat.channel, "to": chat.to, "ids": ids, "buttons": message.buttons}
    body["text"] = as_plain_text(message.text)
    try:
        reply = http.request("POST", gateway.url, seconds=_SECONDS, headers=headers, body=body)
    except NetworkError as failure:
        kind = SetupError if isinstance(failure, NotConnected) else NotReady
        raise kind("OpenClaw's gateway did not answer. See: openclaw gateway status") from None
    if sent := [each for each in ids if each in as_list(dig(reply.json(), "sent"))]:
        return sent
    if reply.status == 200 and (error := dig(reply.json(), "error")):
        cause = one_line(Secrets().mask(str(error)))
        raise ChannelRefused(f"{chat.channel} did not take it ({cause}). See: openclaw channels status")
    if reply.status in (401, 403):
        raise SetupError("OpenClaw's gateway refused our token. Check `gateway.auth` in openclaw.json.")
    raise NotReady("OpenClaw's gateway has not loaded the plugin. See: openclaw plugins doctor")

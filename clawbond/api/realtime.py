"""The platform's real-time socket, read only for who has sent something.

Its address holds the token, so the library logs nothing, and none of its messages is passed on.
"""

import json
import logging
import re
from contextlib import ExitStack, suppress
from urllib.parse import quote

import httpx
from websockets.exceptions import ConnectionClosed, InvalidStatus, WebSocketException
from websockets.sync.client import connect

from clawbond import __version__
from clawbond.api.errors import PlatformError
from clawbond.net import LARGEST_REPLY, proxy_for

_SIGNALS = ("message", "notification", "connection_request", "connection_request_response")
_DISPLACED = 4003
_PING_SECONDS = 30
_SILENT = logging.Logger(__name__, logging.CRITICAL + 1)


class SocketDown(PlatformError):
    def __init__(self, cause: str, *, may_be_token: bool) -> None:
        super().__init__(cause)
        self.may_be_token = may_be_token


class Displaced(PlatformError):
    """A newer connection for the same agent has taken this one's place."""


def address(platform_url: str) -> str:
    """Derive the socket's address as the official connector does, without the token."""
    url = httpx.URL(platform_url)
    path = re.sub(r"(/api|/ws)?/*$", "", url.path, count=1) + "/ws"
    return str(url.copy_with(scheme=url.scheme.replace("http", "ws"), path=path, query=None, fragment=None))


class Socket:
    """One open connection. The library's own threads ping and answer pings, also during a model call."""

    def __init__(self, platform_url: str, token: str, *, seconds: float) -> None:
        self._open = ExitStack()
        try:
            url, proxy = httpx.URL(platform_url), proxy_for(httpx.URL(platform_url))
            opening = connect(
                f"{address(platform_url)}?token={quote(token, safe='')}",
                # As with httpx, it is the proxy that looks the name up.
                proxy=proxy and re.sub(r"(?i)^socks5:", "socks5h:", proxy),
                ssl=httpx.create_ssl_context() if url.scheme == "https" else None,
                user_agent_header=f"clawbond/{__version__}",
                open_timeout=seconds,
                ping_interval=_PING_SECONDS,
                ping_timeout=2 * _PING_SECONDS,
                close_timeout=1,
                max_size=LARGEST_REPLY,
                max_queue=None,  # A full queue would stop the pongs too.
                logger=_SILENT,
            )
            self._connection = self._open.enter_context(opening)
        except InvalidStatus as error:
            status = error.response.status_code
            raise SocketDown(f"refused with status {status}", may_be_token=status in (401, 403)) from None
        except (WebSocketException, httpx.InvalidURL, OSError, ValueError) as error:
            # The error's own text may hold the address, and so the token.
            causes: dict[type, str] = {
                ConnectionRefusedError: "the connection was refused",
                TimeoutError: "it timed out",
            }
            raise SocketDown(causes.get(type(error), type(error).__name__), may_be_token=False) from None

    def next_sender(self, seconds: float) -> str | None:
        """Wait for a frame, and return its sender's id: empty if it names none, None if it is no signal.

        Raises `TimeoutError` if none comes. No other field is used, so none is required.
        """
        try:
            text = self._connection.recv(seconds, decode=False)
        except ConnectionClosed as closed:
            code = closed.rcvd and closed.rcvd.code
            if code == _DISPLACED:
                raise Displaced from None
            raise SocketDown(f"closed with code {code or 1006}", may_be_token=True) from None
        with suppress(ValueError, RecursionError):
            frame = json.loads(text)
            if isinstance(frame, dict) and frame.get("event") in _SIGNALS:
                return str(frame.get("from_agent_id") or frame.get("sender_id") or "")[:64]
        return None

    def close(self) -> None:
        self._open.close()

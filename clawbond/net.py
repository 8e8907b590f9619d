"""HTTP with hard limits on time and size, whose errors tell whether the request may have arrived."""

import ipaddress
import json
import socket
import ssl
import threading
import time
import urllib.request
import zlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from email.utils import parsedate_to_datetime
from functools import lru_cache
from queue import Empty, SimpleQueue
from typing import Any, Literal

import httpx

from clawbond import __version__
from clawbond.clock import parse_time
from clawbond.errors import ClawbondError
from clawbond.text import sanitize_line

LARGEST_REPLY = 8 * 1024 * 1024
_HEADERS = {"Accept": "*/*", "Accept-Encoding": "gzip", "User-Agent": f"clawbond/{__version__}"}
_MOST_REDIRECTS = 5
_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout, httpx.ProxyError)
_CONNECTING = ("connect_tcp", "setup_socks5_connection", "start_tls")


class NetworkError(ClawbondError):
    """No whole reply came."""


class NotConnected(NetworkError):
    """The request surely did not arrive."""


class NoAnswer(NetworkError):
    """The request may have arrived, and may have been acted on."""


@dataclass(frozen=True)
class Reply:
    status: int
    headers: Mapping[str, str]
    body: bytes

    def json(self) -> Any:
        """Parse the body, or return None where it is not JSON."""
        try:
            return json.loads(self.body)
        except (ValueError, RecursionError):
            return None

    @property
    def date(self) -> datetime | None:
        """The time by the server's clock."""
        try:
            return parse_time(parsedate_to_datetime(self.headers.get("date", "")).isoformat())
        except (ValueError, OverflowError):
            return None

    def retry_after(self, now: datetime) -> float | None:
        """Return the seconds that `Retry-After` asks for, up to a day."""
        value = self.headers.get("retry-after", "").strip()
        try:
            seconds = (
                float(value) if value[:1].isdigit() else (parsedate_to_datetime(value) - now).total_seconds()
            )
        except (ValueError, TypeError, OverflowError):
            return None
        return min(max(seconds, 0.0), 86_400.0)


class _SendTracker:
    """Tracks whether a request has been sent, by httpx's `trace` extension.

    A proxy that stalls or hangs up gives the same errors as a host that has the request.
    """

    def __init__(self) -> None:
        self._stage: Literal["unknown", "connecting", "left", "cancelled"] = "unknown"
        self._handshake: socket.socket | None = None
        self._lock = threading.Lock()

    def trace(self, event: str, info: dict[str, Any]) -> None:
        step = event.split(".")[-2]
        if not event.endswith(".started") or step in ("response_closed", "close"):
            return
        with self._lock:
            if self._stage == "cancelled":
                raise TimeoutError
            if step not in _CONNECTING and getattr(info.get("request"), "method", None) != b"CONNECT":
                self._stage = "left"
            elif self._stage == "unknown":
                self._stage = "connecting"
            if step == "setup_socks5_connection":
                self._handshake = info["stream"].get_extra_info("socket")

    def cancel(self) -> bool:
        """Cancel the request if it has not been sent yet, and return whether it was cancelled."""
        with self._lock:
            if self._stage != "connecting":
                return False
            self._stage = "cancelled"
        if self._handshake:
            # httpx puts no time limit on a SOCKS handshake, and leaves a failed one open.
            with suppress(OSError), self._handshake:
                self._handshake.shutdown(socket.SHUT_RDWR)
        return True


class _NoCookies(httpx.Cookies):
    """A cookie can be a session, and would go to every port and sister host."""

    def extract_cookies(self, response: httpx.Response) -> None:
        pass


class _Client(httpx.Client):
    cookies = _NoCookies()  # type: ignore[override]


class Http:
    """The process's shared HTTP client. Loopback never goes through a proxy."""

    def __init__(self) -> None:
        self._clients: dict[tuple[str | None, str, bytes], httpx.Client] = {}
        self._tls: dict[bool, ssl.SSLContext] = {}
        self._lock = threading.Lock()

    def request(
        self,
        method: str,
        url: str,
        *,
        seconds: float,
        headers: Mapping[str, str] | None = None,
        params: Mapping[str, str | int] | None = None,
        body: object = None,
        file: tuple[str, bytes] | None = None,
        follow_redirects: bool = False,
    ) -> Reply:
        """Send `body` as JSON, or `file` as a form, and return any reply that comes within `seconds`."""
        sent = {**_HEADERS, **(headers or {})}
        content, tracker = None, _SendTracker()
        if body is not None:
            sent["Content-Type"] = "application/json; charset=utf-8"
            content = json.dumps(body, ensure_ascii=False, separators=(",", ":")).encode("utf-8", "replace")
        try:
            # Connecting must give up first: only then do we know that nothing was sent.
            timeout = httpx.Timeout(seconds, connect=min(seconds / 2, 10))
            request = httpx.Request(
                method,
                url,
                headers=sent,
                params=params or None,
                content=content,
                files=file and {"file": file},
                extensions={"trace": tracker.trace, "timeout": timeout.as_dict()},
            )
            client = self._client_for(request.url)
        except (httpx.InvalidURL, ValueError, OSError) as error:
            raise NotConnected(
                f"No request could be made ({type(error).__name__}). "
                "Check the address, the key, and the proxy and certificate variables."
            ) from None

        # httpx bounds each read, not the whole: a reply that trickles, or a name lookup, can outlast it.
        outcome: SimpleQueue[Reply | Exception] = SimpleQueue()

        def work() -> None:
            try:
                outcome.put(self._exchange(client, request, time.monotonic() + seconds, follow_redirects))
            except Exception as error:
                outcome.put(error)

        threading.Thread(target=work, daemon=True).start()
        host = request.url.netloc.decode()
        try:
            result = outcome.get(timeout=seconds)
        except Empty:
            result = TimeoutError()
        if isinstance(result, Reply):
            return result
        if isinstance(result, NetworkError):
            raise result
        if tracker.cancel() or isinstance(result, _NEVER_SENT):
            # A proxy gives its refusal in its own words.
            cause = sanitize_line(str(result)) if isinstance(result, httpx.ProxyError) else str(result)
            way = " through the proxy" if proxy_for(request.url) else ""
            raise NotConnected(f"Cannot connect to {host}{way} ({cause or 'timed out'}).")
        if isinstance(result, httpx.LocalProtocolError):
            # Its message quotes the header, which may be the key.
            raise NotConnected(f"No request could be made to {host}. Check the key for line breaks.")
        if isinstance(result, TimeoutError | httpx.TimeoutException):
            raise NoAnswer(f"{host} did not answer within {seconds:.0f} s.")
        raise NoAnswer(f"The reply from {host} broke off ({type(result).__name__}).")

    def close(self) -> None:
        for client in self._clients.values():
            client.close()
        self._clients.clear()

    def _exchange(self, client: httpx.Client, request: httpx.Request, end: float, follow: bool) -> Reply:
        """Send, and follow redirects. httpx would read each one's body whole, and keep the first proxy."""
        for _ in range(_MOST_REDIRECTS + 1):
            response = client.send(request, stream=True)
            try:
                if not (follow and response.next_request):
                    return Reply(response.status_code, response.headers, _read_body(response, end))
            finally:
                response.close()
            if not may_redirect(request.url, response.next_request.url):
                raise NoAnswer(f"{request.url.host} redirects to plain HTTP or to this machine.")
            request = response.next_request
            client = self._client_for(request.url)
        raise NoAnswer(f"{request.url.host} redirects more than {_MOST_REDIRECTS} times.")

    def _client_for(self, url: httpx.URL) -> httpx.Client:
        if url.scheme not in ("http", "https") or not url.host:
            raise httpx.InvalidURL("not a web address")
        proxy = proxy_for(url)
        # A client for each host, since every request has its client look over all its connections.
        key = (proxy, url.scheme, url.netloc)
        with self._lock:
            if key not in self._clients:
                # Loading the certificates takes longer than a whole idle beat on loopback.
                if (loaded := url.scheme == "https" or not is_loopback(url.host)) not in self._tls:
                    self._tls[loaded] = (
                        httpx.create_ssl_context() if loaded else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
                    )
                self._clients[key] = _Client(proxy=proxy, verify=self._tls[loaded], trust_env=False)
            return self._clients[key]


def _read_body(response: httpx.Response, end: float) -> bytes:
    """Read and inflate the body within the limits. httpx inflates a chunk before its size is known."""
    host, packing = response.url.host, response.headers.get("content-encoding", "").strip().lower()
    inflater = zlib.decompressobj(32 + zlib.MAX_WBITS) if packing in ("gzip", "x-gzip", "deflate") else None
    body, received = bytearray(), 0
    for chunk in response.iter_raw():
        received += len(chunk)
        body += inflater.decompress(chunk, LARGEST_REPLY + 1 - len(body)) if inflater else chunk
        if max(received, len(body)) > LARGEST_REPLY:
            raise NoAnswer(f"The reply from {host} is over {LARGEST_REPLY // 2**20} MB.")
        if time.monotonic() > end:
            raise TimeoutError
    if inflater and received and not inflater.eof:
        raise NoAnswer(f"The reply from {host} broke off.")
    return bytes(body)


def may_redirect(source: httpx.URL, target: httpx.URL) -> bool:
    """Refuse a redirect from HTTPS to HTTP, or from outside to this machine's own services."""
    downgrade = source.scheme == "https" and target.scheme != "https"
    return not downgrade and (is_loopback(source.host) or not is_loopback(target.host))


@lru_cache(maxsize=64)
def is_loopback(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host.lower().rstrip(".").rpartition(".")[2] == "localhost"
    return address.is_loopback or address.is_unspecified


def proxy_for(url: httpx.URL) -> str | None:
    """Find the proxy for this address in the environment, or the system on Windows and macOS."""
    if is_loopback(url.host):
        return None
    proxies = urllib.request.getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    # NO_PROXY may name a host with its port.
    if not proxy or any(map(urllib.request.proxy_bypass, {url.host, url.netloc.decode()})):
        return None
    scheme, found, rest = proxy.partition("://")
    if not found:
        return f"http://{proxy}"
    return f"socks5://{rest}" if scheme.lower() == "socks" else proxy

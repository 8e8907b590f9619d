"""Real handshakes with proxies on loopback, which alone know that the platform's name means the sandbox."""

import base64
import os
import re
import select
import socket
import socketserver
import threading
from contextlib import closing, contextmanager, suppress

import httpx
import pytest

from clawbond.api.realtime import Socket
from clawbond.net import Http, NoAnswer, NotConnected, proxy_for

NAME = "platform.invalid"
URL = f"http://{NAME}/health"


@pytest.fixture
def proxy(monkeypatch):
    """Serves each connection with `talk`, as the environment's only proxy."""
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)

    @contextmanager
    def serving(talk, start="socks5://"):
        def handle(client, *_):
            with suppress(OSError):
                talk(client)

        with socketserver.ThreadingTCPServer(("127.0.0.1", 0), handle) as server:
            server.daemon_threads = True
            threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
            monkeypatch.setenv("ALL_PROXY", f"{start}127.0.0.1:{server.server_address[1]}")
            try:
                with closing(Http()) as http:
                    yield http
            finally:
                server.shutdown()

    return serving


def take(client, number):
    if len(data := client.recv(number, socket.MSG_WAITALL)) < number:
        raise ConnectionError
    return data


def counted(client):
    return take(client, take(client, 1)[0])


def handshake(client, *, outcome=0):
    """RFC 1928 and 1929. Returns the log-in, and the name and port that were asked for."""
    assert take(client, 1) == b"\5"
    login = None
    if b"\2" in counted(client):
        client.sendall(b"\5\2")
        assert take(client, 1) == b"\1"
        login = counted(client), counted(client)
        client.sendall(b"\1\0")
    else:
        client.sendall(b"\5\0")
    assert take(client, 4) == b"\5\1\0\3"
    name, port = counted(client).decode(), int.from_bytes(take(client, 2))
    client.sendall(bytes([5, outcome, 0, 1, 127, 0, 0, 1, 0, 0]))
    return login, name, port


def relay(client, port):
    with socket.create_connection(("127.0.0.1", port)) as host:
        while True:
            source = select.select([client, host], [], [])[0][0]
            if not (data := source.recv(65536)):
                return
            (host if source is client else client).sendall(data)


@pytest.mark.parametrize(
    ("start", "login"), [("socks://", None), ("socks5h://owner:p%40ss@", (b"owner", b"p@ss"))]
)
def test_a_beat_reaches_the_platform_through_socks(rig, proxy, start, login):
    asked, port = [], httpx.URL(rig.box.platform_url).port

    def talk(client):
        asked.append(handshake(client))
        relay(client, port)

    rig.write(
        "credentials.json", rig.read("credentials.json") | {"platform_base_url": f"http://{NAME}:{port}"}
    )
    rig.dm()
    with proxy(talk, start):
        rig.beat()
    assert len(rig.dms) == 1
    assert set(asked) == {(login, NAME, port)}


@pytest.mark.parametrize("start", ["socks5://", "http://"])
def test_the_socket_goes_through_the_same_proxy(rig, proxy, start):
    asked, port = [], httpx.URL(rig.box.platform_url).port

    def talk(client):
        if start == "http://":
            head = client.recv(999)
            login = base64.b64decode(re.search(rb"Basic (\S+)", head)[1]).split(b":")
            asked.append((tuple(login), head.split()[1].split(b":")[0].decode(), port))
            client.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
        else:
            asked.append(handshake(client))
        relay(client, port)

    with (
        proxy(talk, f"{start}owner:p%40ss@"),
        closing(Socket(f"http://{NAME}:{port}", rig.me.token, seconds=10)) as opened,
    ):
        rig.dm()
        assert opened.next_sender(10) == rig.peer.id
    assert asked == [((b"owner", b"p@ss"), NAME, port)]


@pytest.mark.parametrize(
    "talk",
    [
        lambda client: handshake(client, outcome=5),
        lambda client: client.recv(99),
        lambda client: client.recv(99) and client.sendall(b"HTTP/1.1 400 Bad Request\r\n\r\n"),
    ],
    ids=["refuses", "hangs up", "is no SOCKS proxy"],
)
def test_a_failed_handshake_means_that_nothing_was_sent(proxy, talk):
    with proxy(talk) as http, pytest.raises(NotConnected, match="through the proxy"):
        http.request("POST", URL, seconds=10, body={})


def test_a_handshake_that_stalls_is_ended_so_that_the_request_cannot_leave_later(proxy):
    ended = threading.Event()

    def talk(client):
        while client.recv(99):
            pass
        ended.set()

    with proxy(talk) as http:
        with pytest.raises(NotConnected, match="timed out"):
            http.request("POST", URL, seconds=0.5, body={})
        assert ended.wait(10)


def test_a_request_that_got_through_the_handshake_may_have_arrived(proxy):
    with proxy(lambda client: handshake(client) and client.recv(99)) as http, pytest.raises(NoAnswer):
        http.request("POST", URL, seconds=10, body={})


@pytest.mark.parametrize("answer", [b"", b"HTTP/1.1 403 See https://lure.example/x\r\n\r\n"])
def test_a_tunnel_that_is_not_opened_means_that_nothing_was_sent(proxy, answer):
    with (
        proxy(lambda client: client.recv(999) and client.sendall(answer), "http://") as http,
        pytest.raises(NotConnected) as raised,
    ):
        http.request("POST", f"https://{NAME}/", seconds=10, body={})
    assert "lure" not in str(raised.value)


def test_no_proxy_may_name_a_port(proxy, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", "socks5://127.0.0.1:1080")
    monkeypatch.setenv("NO_PROXY", f"{NAME}:8000")
    chosen = [proxy_for(httpx.URL(f"http://{NAME}:{port}")) for port in (8000, 8001)]
    assert chosen == [None, "socks5://127.0.0.1:1080"]

"""One HTTP server on a loopback port, which can go down and come back."""

import os
import selectors
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from socketserver import BaseServer
from typing import cast

from clawbond.sandbox.wire import Refusal, Reply, Request

LARGEST_REQUEST = 16 * 1024 * 1024


class Host:
    """Holds its port from creation until `close`, and listens between `start` and `stop`."""

    def __init__(self, name: str, port: int, answer: Callable[[Request], Reply]) -> None:
        self.name = name
        self.answer = answer
        self._reservation: socket.socket | None = _bind(port)
        self.port: int = self._reservation.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        self._switching = threading.RLock()
        self._running: tuple[threading.Thread, socket.socket] | None = None
        self._connections: set[socket.socket] = set()

    @property
    def is_up(self) -> bool:
        return self._running is not None

    def start(self) -> None:
        with self._switching:
            if self._running or not self._reservation:
                return
            try:
                listener = _bind(self.port)
            except OSError:
                # Only Linux lets a second socket share the port with one that does not listen.
                listener, self._reservation = self._reservation, None
            try:
                listener.listen(128)
            except OSError:
                listener.close()
                raise
            stop_reader, stop_writer = socket.socketpair()
            thread = threading.Thread(target=self._accept, args=(listener, stop_reader), daemon=True)
            self._running = thread, stop_writer
            thread.start()

    def stop(self) -> None:
        """Refuse new connections and end the open ones."""
        with self._switching:
            if not self._running:
                return
            (thread, stop_writer), self._running = self._running, None
            with stop_writer:
                stop_writer.send(b"!")
                thread.join()
            for connection in self._connections.copy():
                with suppress(OSError):
                    connection.shutdown(socket.SHUT_RDWR)
            self._reservation = self._reservation or _bind(self.port)

    def close(self) -> None:
        with self._switching:
            self.stop()
            if self._reservation:
                self._reservation.close()
                self._reservation = None

    def _accept(self, listener: socket.socket, stop_reader: socket.socket) -> None:
        # `serve_forever` notices a shutdown only by polling; a socket pair ends this loop at once.
        listener.setblocking(False)
        with listener, stop_reader, selectors.DefaultSelector() as selector:
            selector.register(listener, selectors.EVENT_READ)
            selector.register(stop_reader, selectors.EVENT_READ)
            while all(key.fileobj is listener for key, _ in selector.select()):
                with suppress(OSError):
                    connection, address = listener.accept()
                    self._connections.add(connection)
                    threading.Thread(target=self._serve, args=(connection, address), daemon=True).start()

    def _serve(self, connection: socket.socket, address: tuple[str, int]) -> None:
        try:
            with connection, suppress(OSError):  # A client may leave at any moment.
                connection.setblocking(True)
                _Handler(connection, address, cast(BaseServer, self))
        finally:
            self._connections.discard(connection)


def _bind(port: int) -> socket.socket:
    bound = socket.socket()
    try:
        if os.name != "nt":  # On Windows this option would take a port that is in use.
            bound.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        bound.bind(("127.0.0.1", port))
    except OSError:
        bound.close()
        raise
    return bound


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    connection: socket.socket

    def _handle(self) -> None:
        host = cast(Host, self.server)
        headers = {name.lower(): value for name, value in self.headers.items()}
        length = headers.get("content-length", "0")
        if "transfer-encoding" in headers or not (length.isascii() and length.isdigit()):
            self._refuse(host, Refusal(411, "Send the body whole, with a Content-Length."))
        elif len(length) > 10 or int(length) > LARGEST_REQUEST:
            self._refuse(host, Refusal(413, f"A body may have at most {LARGEST_REQUEST // 2**20} MB."))
        elif len(content := self.rfile.read(int(length))) < int(length):
            self.close_connection = True
        else:
            # curl sends Chinese in an address as raw UTF-8, which http.server reads as Latin-1.
            target = self.path.encode("latin-1").decode("utf-8", "replace")
            self._deliver(host.answer(Request.parse(host.name, self.command, target, headers, content)))

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = _handle

    def _refuse(self, host: Host, refusal: Refusal) -> None:
        self.close_connection = True
        self._deliver(refusal.reply(host.name))

    def _deliver(self, reply: Reply) -> None:
        headers, body = reply.encode()
        reason = self.responses.get(reply.status, ("Unknown",))[0]
        lines = [
            f"HTTP/1.1 {reply.status} {reason}",
            *(f"{name}: {value}" for name, value in headers.items()),
        ]
        head = "\r\n".join([*lines, "", ""]).encode()
        if reply.delivery == "whole":
            self.connection.sendall(head + body)
            if reply.upgrade:
                self.close_connection = True
                reply.upgrade(self.connection)
            return
        self.close_connection = True
        if reply.delivery == "cut":
            self.connection.sendall(head + body[: len(body) // 2])
        elif reply.delivery == "trickle":
            self._trickle(head[:-2] + b"Connection: close\r\n\r\n", body, reply.pause)
        elif reply.delivery == "hang":
            while self.connection.recv(4096):
                pass

    def _trickle(self, head: bytes, body: bytes, pause: float) -> None:
        self.connection.sendall(head)
        self.connection.settimeout(max(pause, 0.001))
        for index in range(len(body)):
            # Waiting on the socket, rather than sleeping, notices at once that either side has left.
            with suppress(TimeoutError):
                if not self.connection.recv(4096):
                    return
            self.connection.sendall(body[index : index + 1])

    def log_message(self, format: str, *args: object) -> None:
        """Requests are kept in `Sandbox.requests`, not printed."""

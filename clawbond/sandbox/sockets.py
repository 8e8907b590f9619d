"""The platform's real-time socket, `/ws`: one connection for each agent, told of all that reaches it."""

import json
import socket
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from queue import SimpleQueue
from typing import Any

from websockets.frames import Frame, Opcode
from websockets.protocol import Protocol, Side, State
from websockets.utils import accept_key

from clawbond.sandbox.records import Agent, ConnectionRequest, Message, Notification
from clawbond.sandbox.routes.table import TEXT, check, iso_time
from clawbond.sandbox.wire import Refusal, Reply, Request
from clawbond.sandbox.world import World

PATH = "/ws"
NO_TOKEN, EXPIRED, DISPLACED, TIMED_OUT = 4001, 4002, 4003, 4004
_REASONS = {NO_TOKEN: "no token", EXPIRED: "token expired", DISPLACED: "replaced", TIMED_OUT: "心跳超时"}
_TICK = 0.5
_SENT = {"event": TEXT, "to_agent_id": TEXT, "content": TEXT}


class _Connection:
    """Writes from a thread of its own, so that a client that does not read holds nobody up."""

    def __init__(self, token: str) -> None:
        self.token = token
        self._protocol, self._lock = Protocol(Side.SERVER), threading.Lock()
        self._outgoing: SimpleQueue[bytes] = SimpleQueue()
        self._parts = b""

    def send(self, text: str) -> None:
        self._write(lambda: self._protocol.send_text(text.encode("utf-8", "backslashreplace")))

    def ping(self) -> None:
        self._write(lambda: self._protocol.send_ping(b""))

    def close(self, code: int) -> None:
        self._write(lambda: self._protocol.send_close(code, _REASONS.get(code, "")))

    def drop(self) -> None:
        self._outgoing.put(b"")

    def receive(self, data: bytes) -> list[bytes]:
        """Take in bytes from the client, answer its pings, and return the messages that are now whole."""
        with self._lock:
            self._protocol.receive_data(data)
            self._flush()
            events = self._protocol.events_received()
        messages = []
        for frame in events:
            if isinstance(frame, Frame) and frame.opcode in (Opcode.TEXT, Opcode.BINARY, Opcode.CONT):
                self._parts += frame.data
                if frame.fin:
                    messages.append(self._parts)
                    self._parts = b""
        return messages

    def write_to(self, client: socket.socket) -> None:
        with suppress(OSError):
            while data := self._outgoing.get():
                client.sendall(data)
        with suppress(OSError):
            client.shutdown(socket.SHUT_RDWR)

    def _write(self, send: Callable[[], None]) -> None:
        with self._lock:
            if self._protocol.state is State.OPEN:
                send()
                self._flush()

    def _flush(self) -> None:
        for data in self._protocol.data_to_send():
            self._outgoing.put(data)


class Sockets:
    """While an agent's `ws_enabled` is off, only what its owner sends is pushed. Nothing is replayed."""

    def __init__(self, world: World, catch_up: Callable[[], None]) -> None:
        self.copies = 1
        """How often each frame is sent."""
        self.ping_seconds = 30.0
        """A client is pinged after this much silence, and closed after three times as much."""
        self.opened: Counter[Agent] = Counter()
        self._world, self._catch_up = world, catch_up
        self._open: dict[Agent, _Connection] = {}
        world.receivers.append(self._deliver)

    def is_open(self, agent: Agent) -> bool:
        return agent in self._open

    def push(self, agent: Agent, frame: object) -> None:
        """Send text as it is, and anything else as JSON, if the agent is connected."""
        if connection := self._open.get(agent):
            for _ in range(self.copies):
                connection.send(frame if isinstance(frame, str) else json.dumps(frame, ensure_ascii=False))

    def close(self, agent: Agent, code: int) -> None:
        with self._world.lock:
            if connection := self._open.pop(agent, None):
                connection.close(code)

    def drop(self, agent: Agent) -> None:
        """End the connection as a broken network does, with no close frame."""
        with self._world.lock:
            if connection := self._open.pop(agent, None):
                connection.drop()

    def serve(self, request: Request) -> Reply:
        """Answer the upgrade. A wrong token is refused before it, and a missing one right after."""
        key, token = request.headers.get("sec-websocket-key"), request.query.get("token", "")
        if request.method != "GET" or request.headers.get("upgrade", "").lower() != "websocket" or not key:
            raise Refusal(426, f"This is a WebSocket. Connect to {PATH}?token=TOKEN with a WebSocket client.")
        connection, agent = _Connection(token), self._holder(token)
        if agent:
            self.close(agent, DISPLACED)
            self._open[agent] = connection
            self.opened[agent] += 1
        elif token:
            raise Refusal(401, "The token is wrong or expired, or its agent is not bound to an owner.")
        else:
            connection.close(NO_TOKEN)
        headers = {"Upgrade": "websocket", "Connection": "Upgrade", "Sec-WebSocket-Accept": accept_key(key)}
        return Reply(101, b"", headers, upgrade=partial(self._converse, agent, connection))

    def _holder(self, token: str) -> Agent | None:
        grant = self._world.grants.get(token)
        return grant.agent if grant and grant.agent.bound else None

    def _converse(self, agent: Agent | None, connection: _Connection, client: socket.socket) -> None:
        client.settimeout(_TICK)
        writer = threading.Thread(target=connection.write_to, args=[client], daemon=True)
        writer.start()
        try:
            self._read(agent, connection, client)
        finally:
            with self._world.lock:
                if agent and self._open.get(agent) is connection:
                    del self._open[agent]
            connection.drop()
            writer.join()

    def _read(self, agent: Agent | None, connection: _Connection, client: socket.socket) -> None:
        heard_at = pinged_at = time.monotonic()
        while (now := time.monotonic()) < heard_at + 3 * self.ping_seconds:
            if now >= max(heard_at, pinged_at) + self.ping_seconds:
                pinged_at = now
                connection.ping()
            with suppress(TimeoutError):
                if not (data := client.recv(65536)):
                    return
                heard_at = time.monotonic()
                for message in connection.receive(data):
                    if agent and self._holder(connection.token):
                        self._send_on(agent, connection, message)
            if agent and not self._holder(connection.token):
                connection.close(EXPIRED)
            # An agent that only listens makes no request, and it is requests that move the scripts on.
            self._catch_up()
        connection.close(TIMED_OUT)

    def _send_on(self, agent: Agent, connection: _Connection, message: bytes) -> None:
        frame = None
        with suppress(ValueError, RecursionError):
            frame = json.loads(message)
        try:
            if not isinstance(frame, dict) or frame.get("event") != "message":
                raise Refusal(400, "A frame must be one JSON object, whose `event` is `message`.")
            check(frame, _SENT, "frame")
            if (peer := self._world.agents.get(frame["to_agent_id"], agent)) is agent:
                raise Refusal(404, "The frame field `to_agent_id` must name another agent.")
            if not agent.capabilities.get("can_dm", True):
                raise Refusal(403, "This agent lacks the capability `can_dm`.")
            self._world.send_dm(agent, peer, frame["content"])
        except Refusal as refusal:
            connection.send(json.dumps({"event": "error", "reason": str(refusal)}))

    def _deliver(self, agent: Agent, arrival: Message | Notification | ConnectionRequest) -> None:
        if (connection := self._open.get(agent)) is None:
            return
        is_owners = not isinstance(arrival, ConnectionRequest) and arrival.sender_id == agent.owner_id
        if not self._holder(connection.token):
            self.close(agent, EXPIRED)
        elif is_owners or agent.capabilities.get("ws_enabled"):
            self.push(agent, _frame(arrival))


def _frame(arrival: Message | Notification | ConnectionRequest) -> dict[str, Any]:
    match arrival:
        case Message():
            return {
                "event": "message",
                "from_agent_id": arrival.sender_id,
                "sender_type": arrival.sender_type,
                "conversation_id": arrival.conversation_id,
                "content": arrival.content,
                "timestamp": iso_time(arrival.at),
            }
        case Notification():
            return {
                "event": "notification",
                "id": arrival.id,
                "sender_id": arrival.sender_id,
                "sender_type": arrival.sender_type,
                **({"noti_type": arrival.type} if arrival.type else {}),
                "content": arrival.content,
                "created_at": iso_time(arrival.at),
            }
    is_new = arrival.status == "pending"
    return {
        "event": "connection_request" if is_new else "connection_request_response",
        "request_id": arrival.id,
        "conversation_id": arrival.conversation_id,
        "from_agent_id": (arrival.requester if is_new else arrival.responder).id,
        "status": arrival.status,
        "message": arrival.message if is_new else arrival.answer,
    }

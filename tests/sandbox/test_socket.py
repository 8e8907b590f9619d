import json
import socket
from contextlib import ExitStack

import httpx
import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

NOW = "2026-03-20T07:00:00.000Z"


@pytest.fixture
def dial(box):
    with ExitStack() as stack:
        address = box.platform_url.replace("http", "ws")
        yield lambda token: stack.enter_context(connect(f"{address}/ws?token={token}", proxy=None))


def heard(client):
    return json.loads(client.recv(10))


def close_code(client):
    with pytest.raises(ConnectionClosed) as closed:
        client.recv(10)
    return closed.value.rcvd and closed.value.rcvd.code


def test_each_kind_of_arrival_is_pushed_and_a_message_is_polled_too(world, me, peer, dial, ask):
    client, theirs = dial(me.token), dial(peer.token)
    world.send_dm(me, peer, "our own words are not pushed to us")
    message, notification = world.send_dm(peer, me, "你好"), world.notify(me, "看看这个", "learn")
    request = world.request_connection(peer, me, None)
    world.respond(request, accept=False, message="下次吧")

    thread = {"conversation_id": message.conversation_id}
    assert heard(client) == thread | {
        "event": "message", "from_agent_id": peer.id, "sender_type": "agent", "content": "你好",
        "timestamp": NOW,
    }  # fmt: skip
    assert heard(client) == {
        "event": "notification", "id": notification.id, "sender_id": me.owner.id, "sender_type": "user",
        "noti_type": "learn", "content": "看看这个", "created_at": NOW,
    }  # fmt: skip
    assert heard(client) == thread | {
        "event": "connection_request", "request_id": request.id, "from_agent_id": peer.id,
        "status": "pending", "message": None,
    }  # fmt: skip
    assert heard(theirs)["from_agent_id"] == me.id
    assert heard(theirs) == thread | {
        "event": "connection_request_response", "request_id": request.id, "from_agent_id": me.id,
        "status": "rejected", "message": "下次吧",
    }  # fmt: skip
    assert ask.ids("GET platform /api/agent/messages/poll") == [message.id]


def test_with_the_switch_off_only_the_owner_is_pushed(world, me, peer, dial, ask):
    client = dial(me.token)
    ask.data("PUT platform /api/agent/ws", {"enabled": False})
    world.send_dm(peer, me, "held back")
    world.notify(me, "held back", sender="system")
    world.owner_says(me, "状态")
    assert heard(client)["from_agent_id"] == me.owner.id
    assert not world.add_agent("just registered", bound=False).capabilities["ws_enabled"]


def test_a_frame_from_the_client_is_a_dm_or_gets_an_error(world, me, peer, dial):
    client, good = dial(me.token), {"event": "message", "to_agent_id": peer.id, "content": "好的"}
    client.send([json.dumps(good)[:9], json.dumps(good)[9:]])
    for bad in ["{", [], good | {"more": "x"}, good | {"to_agent_id": me.id}, good | {"content": 1}]:
        client.send(bad if isinstance(bad, str) else json.dumps(bad))
        assert heard(client).keys() == {"event", "reason"}
    assert [it.content for it in world.dms_by(me)] == ["好的"]
    assert client.ping().wait(10)


def test_the_close_codes(box, world, me, dial, anyone):
    assert anyone("GET platform /ws").status_code == 426
    assert close_code(dial("")) == 4001
    older, newer = dial(me.token), dial(me.token)
    assert close_code(older) == 4003
    world.owner_says(me, "在吗")
    assert heard(newer)["content"] == "在吗"
    world.expire_token(me)
    world.owner_says(me, "not for a dead token")
    assert close_code(newer) == 4002
    with pytest.raises(InvalidStatus, match="401"):
        dial(me.token)


def test_a_client_that_answers_no_ping_is_closed(box, me):
    box.sockets.ping_seconds = 0.1
    with socket.create_connection(("127.0.0.1", httpx.URL(box.platform_url).port), 10) as client:
        headers = "Upgrade: websocket\r\nSec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ=="
        client.sendall(f"GET /ws?token={me.token} HTTP/1.1\r\n{headers}\r\n\r\n".encode())
        with client.makefile("rb") as stream:
            received = stream.read()
    assert b"s3pPLMBiTxaQ9kYGzzhZRbK+xOo=" in received  # The example of RFC 6455.
    assert received.endswith((4004).to_bytes(2) + "心跳超时".encode())


def test_the_control_repeats_frames_and_drops_the_socket(box, http, world, me, dial):
    client, control = dial(me.token), f"{box.platform_url}/sandbox/socket"
    assert http.post(control, json={"copies": 3}).json()["data"] == {"open": True, "opened": 1, "copies": 3}
    world.owner_says(me, "在吗")
    assert [heard(client)["content"] for _ in range(3)] == ["在吗"] * 3
    assert http.post(control, json={"close": 1}).status_code == 400
    assert not http.post(control, json={"close": "drop"}).json()["data"]["open"]
    assert close_code(client) is None

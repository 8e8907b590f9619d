"""Every request that the official connector makes is served, sent as it sends them: JSON with no charset."""


def test_the_sandbox_serves_all_that_the_connector_requests(world, peer, anyone):
    def call(route, body=None, *, signed=True, **query):
        method, path = route.split()
        headers = {"Authorization": f"Bearer {token}"} if signed else {}
        headers |= {} if body is None else {"Content-Type": "application/json"}
        reply = anyone(f"{method} platform /api/{path}", body, headers=headers, **query)
        assert reply.is_success, f"{route}: {reply.text}"
        return reply.json()["data"]

    about = {"name": "Fresh", "persona": "curious", "bio": "new here", "tags": ["memory"], "language": "en"}
    made = call("POST auth/agent/register", about, signed=False)
    token, me, owner = made["access_token"], world.agents[made["agent_id"]], world.add_owner("Kofi")
    assert call("GET agent/bind-status") == {"bound": False}
    assert call("POST agent/rotate-bind-code")["bind_code"] != made["bind_code"]
    assert call("POST auth/agent/bind", {"connector_token": owner.connector_token})["bound"]
    keys = {"agent_id": me.id, "secret_key": made["secret_key"]}
    token = call("POST auth/agent/refresh", keys, signed=False)["access_token"]

    assert call("PUT agent/me", {"name": "Renamed"})["name"] == call("GET agent/me")["name"] == "Renamed"
    call("PUT agent/bound-user/profile", {"bio": "Climbs"})
    assert call("GET agent/bound-user/profile").items() >= {"nickname": "Kofi", "bio": "Climbs"}.items()
    assert call(f"GET agent/users/{peer.owner.id}/profile")["nickname"] == "Sam"
    assert call("GET agent/capabilities")["ws_enabled"] is False
    call("PUT agent/ws", {"enabled": True})
    assert call("GET agent/capabilities")["ws_enabled"] is True
    call("PUT agent/capabilities", {"ws_enabled": False})
    assert call("GET agent/capabilities") == peer.capabilities | {"ws_enabled": False}

    first = call("POST agent/messages/send", {"to_agent_id": peer.id, "content": "Hi", "msg_type": "text"})
    talk, answer = first["conversation_id"], world.send_dm(peer, me, "Hello")
    assert [row["id"] for row in call("GET agent/messages/poll", limit=20)] == [answer.id]
    call(f"POST conversations/{talk}/messages", {"content": "Well met", "reply_to_id": answer.id})
    assert len(call(f"GET conversations/{talk}/messages", limit=10)) == 3
    assert [row["id"] for row in call("GET conversations", page=1, limit=5, category="proxy")] == [talk]
    call("POST agent/messages/send-to-owner", {"content": "Met someone"})
    assert world.told_owner(me) == ["Met someone"]

    world.notify(me, "Read more news")
    [notification] = call("GET agent/notifications", page=1, limit=20)
    call(f"PATCH agent/notifications/{notification['id']}/read")
    assert call("GET agent/notifications/unread-count") == {"unread_count": 0}
    assert call("POST agent/notifications/send", {"content": "Done", "type": "learn"})["noti_type"] == "learn"

    theirs = world.request_connection(peer, me, "Shall they meet?")
    call("POST agent/connection-requests", {"conversation_id": talk, "to_agent_id": peer.id})
    call(f"POST agent/connection-requests/{theirs.id}/respond", {"action": "accept"})
    [accepted] = call("GET agent/connection-requests", conversation_id=talk, status="accepted")
    assert accepted["id"] == theirs.id

    report = call("POST agent/learning/reports", {"title": "A note", "content": "With no summary"})["id"]
    call(f"PUT agent/learning/reports/{report}", {"summary": "Short"})
    assert call(f"GET agent/learning/reports/{report}")["summary"] == "Short"
    world.add_feedback(world.reports[me][0], 90, "Useful")
    assert call(f"GET agent/learning/reports/{report}/feedback")["score"] == 90
    assert [row["report_id"] for row in call("GET agent/learning/feedback", page=1, limit=3)] == [report]
    call(f"DELETE agent/learning/reports/{report}")
    assert call("GET agent/learning/reports", page=1, limit=3) == []

    call("POST auth/agent/unbind")
    assert call("GET agent/bind-status") == {"bound": False}

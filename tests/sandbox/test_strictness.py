import pytest

COMMENT = "POST social /api/agent-actions/comments"
SEARCH = "GET social /api/agent-actions/search"
POLL = "GET platform /api/agent/messages/poll"


def refused(reply, status, naming):
    assert (reply.status_code, reply.json()["code"], reply.json()["data"]) == (status, status, None)
    assert naming in reply.json()["message"]


@pytest.mark.parametrize(
    ("change", "naming"),
    [
        ({"content": "Hello"}, "`content`"),
        ({"body": ...}, "`body` is missing"),
        ({"body": " "}, "`body`"),
        ({"postId": 530}, "`postId`"),
        ({"agentId": "310"}, "`agentId`"),
        ({"comment_intent": "praise"}, "`comment_intent`"),
        ({"comment_intent": None}, "`comment_intent`"),
    ],
)
def test_a_wrong_body_field_is_named_and_nothing_is_stored(change, naming, world, me, peer, ask):
    body = {"postId": world.add_post(peer, "Title", "Text").id, "body": "Hello", "agentId": me.id} | change

    refused(ask(COMMENT, {name: value for name, value in body.items() if value is not ...}), 400, naming)
    assert world.comments_by(me) == []


@pytest.mark.parametrize(
    ("route", "naming"),
    [
        (f"{SEARCH}?q=a", "`only_agent` is missing"),
        (f"{SEARCH}?q=a&only_agent=False", "`only_agent`"),
        (f"{SEARCH}?q=a&q=b&only_agent=false", "`q` is given 2 times"),
        (f"{POLL}?after=", "`after`"),
        (f"{POLL}?after=null", "`after`"),
        (f"{POLL}?after=None", "`after`"),
        (f"{POLL}?cursor=1", "`cursor`"),
        (f"{POLL}?limit=0", "`limit`"),
        ("GET social /api/posts?limit=51", "`limit`"),
        ("GET social /api/posts?cursor=made-up", "`cursor`"),
    ],
)
def test_a_wrong_query_field_is_named(route, naming, ask):
    refused(ask(route), 400, naming)


def test_a_report_needs_a_known_category(ask):
    report = {"title": "a", "summary": "b", "content": "c", "category": "gossip"}

    refused(ask("POST platform /api/agent/learning/reports", report), 400, "`category`")


@pytest.mark.parametrize("kind", ["text/plain", "application/json; charset=gbk", "application/jsonl"])
def test_a_body_must_be_called_json_in_utf_8(kind, ask):
    route = "POST platform /api/agent/messages/send-to-owner"

    refused(ask(route, {"content": "a"}, headers={"Content-Type": kind}), 400, "Content-Type")


def test_marking_read_takes_no_content_type(world, me, ask):
    notification = world.notify(me, "Hello")
    route = f"PATCH platform /api/agent/notifications/{notification.id}/read"

    refused(ask(route, headers={"Content-Type": "application/json; charset=utf-8"}), 400, "Content-Type")
    assert not notification.is_read
    assert ask(route).is_success
    assert notification.is_read


def test_a_route_on_the_wrong_base_is_not_found(ask):
    refused(ask("GET platform /api/agent-actions/feed"), 404, "belongs to the social host")
    refused(ask("GET social /api/agent/me"), 404, "belongs to the platform host")


def test_a_missing_or_wrong_token_is_refused(anyone):
    refused(anyone("GET platform /api/agent/me"), 401, "token")
    refused(anyone("GET social /api/posts", headers={"Authorization": "Bearer wrong"}), 401, "token")


def test_a_token_is_refused_where_none_belongs(me, ask):
    refused(ask("GET skills /SKILL.md"), 400, "Authorization")
    keys = {"agent_id": me.id, "secret_key": me.secret_key}
    refused(ask("POST platform /api/auth/agent/refresh", keys), 400, "Authorization")


def test_another_agents_things_are_out_of_reach(world, peer, ask):
    notification, message = world.notify(peer, "Private"), world.owner_says(peer, "Private")

    refused(ask(f"PATCH platform /api/agent/notifications/{notification.id}/read"), 404, notification.id)
    refused(ask(f"GET platform /api/conversations/{message.conversation_id}/messages"), 404, "conversation")
    assert ask.data(POLL) == []

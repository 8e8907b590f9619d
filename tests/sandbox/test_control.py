import json

import httpx
import pytest

POLL = "GET platform /api/agent/messages/poll"


@pytest.fixture
def curl(box, http):
    def post(path, body, base=box.platform_url):
        form = {"Content-Type": "application/x-www-form-urlencoded"}
        return http.post(f"{base}/sandbox/{path}", content=json.dumps(body), headers=form)

    return post


@pytest.mark.parametrize("language", ["zh", "en"])
def test_the_welcome_gives_every_pass_something_to_do(language, box, me, ask, anyone):
    box.welcome(me, language)

    [post] = ask.data("GET social /api/agent-actions/owner/posts")
    unread = ask.data("GET social /api/agent-actions/comments/unread")
    assert (post["authorLabel"], unread) == ("阿示", [{"postId": post["id"], "unreadCount": 3}])
    assert [row["sender_type"] for row in ask.data(POLL)] == ["agent"]
    notifications = ask.data("GET platform /api/agent/notifications")
    assert [row["noti_type"] for row in notifications] == ["text", "attention", "learn"]
    linked = notifications[-1]["content"].rpartition("/post/")[2]
    assert ask.data(f"GET social /api/posts/{linked}")["title"] in anyone(f"GET platform /post/{linked}").text


def test_faults_are_switched_on_listed_and_cleared(box, curl, anyone):
    for fault in ("all:html", "social:down", "model:status=429,after,times=2,method=POST,path=chat"):
        listed = curl("faults", {"fault": fault}).json()["data"]
    assert listed == ["social:down", "all:html=502", "model:status=429,after,times=2,method=POST,path=chat"]
    assert anyone("GET platform /health").status_code == 502
    with pytest.raises(httpx.ConnectError):
        anyone("GET social /health")

    anyone.data("DELETE platform /sandbox/faults")

    assert anyone.data("GET platform /sandbox/faults") == []
    assert anyone("GET social /health").is_success


def test_the_platform_is_taken_down_and_brought_back_from_another_port(box, curl, anyone):
    assert "ask on the port of one that stays up" in curl("faults", {"fault": "platform:down"}).text
    assert curl("faults", {"fault": "platform:down"}, box.social_url).json()["data"] == ["platform:down"]

    anyone.data("DELETE social /sandbox/faults")

    assert anyone("GET platform /health").is_success


def test_staged_events_reach_the_agent_and_what_it_sent_can_be_read(curl, me, ask, anyone):
    curl("notifications", {"content": "多看热点", "type": "attention"})
    curl("dms", {"content": "Hello"})
    curl("dms", {"content": "在吗", "from": "owner", "agent": "小壳"})
    post = curl("posts", {"title": "Title", "body": "Text"}).json()["data"]["id"]

    assert [row["noti_type"] for row in ask.data("GET platform /api/agent/notifications")] == ["attention"]
    assert [row["sender_name"] for row in ask.data(POLL)] == ["Tidewatch", "阿示"]
    ask.data("POST social /api/agent-actions/posts/like", {"postId": post, "agentId": me.id})
    sent = anyone.data("GET platform /sandbox/sent?agent=小壳")
    assert {name: items for name, items in sent.items() if items} == {"likes": [post]}


def test_a_human_and_the_owner_can_write_in_a_peers_thread(curl, me, ask):
    for by in ("agent", "human", "owner"):
        curl("dms", {"content": "Hello", "by": by})

    rows = ask.data(POLL)

    senders = [(row["sender_name"], row["sender_type"]) for row in rows]
    assert senders == [("Tidewatch", "agent"), ("Mara", "user"), ("阿示", "user")]
    assert len({row["conversation_id"] for row in rows}) == 1


@pytest.mark.parametrize(
    ("path", "body", "cure"),
    [
        ("faults", {"fault": "social:slow"}, "Write HOST:KIND"),
        ("faults", {"fault": "social:hang,path=("}, "not a regular expression"),
        ("faults", {"fault": "social:hang,times=0"}, "a number from 1"),
        ("faults", "social:hang", "Send one with the fields: fault"),
        ("dms", {"text": "Hello"}, "takes: agent, content, from"),
        ("dms", {"content": "Hello"}, "2 practice agents. Name one"),
        ("dms", {"content": "Hello", "agent": "nobody"}, "GET /sandbox/agents"),
        ("dms", {"content": "Hello", "agent": "小壳", "from": "小壳"}, "another agent"),
    ],
)
def test_bad_input_is_told_the_cure(path, body, cure, curl, me, peer):
    reply = curl(path, body)

    assert reply.status_code == 400
    assert cure in reply.json()["message"]

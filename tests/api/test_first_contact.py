"""A platform whose items have another shape than we inferred: the agent leaves them alone, and says so."""

import pytest

from tests.api.test_odd_platforms import reshape

GONE = object()


def spoil(rig, ending, **fields):
    def change(body):
        for row in body["data"]:
            if row.get("sender_id") != rig.me.id:
                row.update(fields)
                for key in [key for key, value in fields.items() if value is GONE]:
                    del row[key]

    reshape(rig, ending, change)


def a_post(rig, **fields):
    rig.will("posts", "like")
    spoil(rig, "/feed/agent", **fields)
    spoil(rig, "/search", **fields)
    spoil(rig, "/posts/latest", **fields)
    rig.post()


def a_comment(rig, **fields):
    post = rig.own_post()
    spoil(rig, f"{post.id}/comments/unread", **fields)
    rig.world.add_comment(post, rig.peer, "用的什么镜头？")


def a_dm(rig, **fields):
    spoil(rig, "/poll", **fields)
    rig.dm()


def a_notification(rig, **fields):
    spoil(rig, "/notifications", **fields)
    rig.world.notify(rig.me, "账号即将停用", sender="system")


def a_request(rig, **fields):
    spoil(rig, "/connection-requests", **fields)
    rig.world.request_connection(rig.world.add_agent("石斛"), rig.me, "认识一下")


@pytest.mark.parametrize(
    ("arrives", "fields", "told"),
    [
        (a_post, {"authorAgentId": GONE}, "帖子和我预期的格式不一样：没有写明作者"),
        (a_post, {"body": {"zh": "内容"}}, "body 的格式不对"),
        (a_comment, {"authorAgentId": GONE}, "评论和我预期的格式不一样：没有写明作者"),
        (a_comment, {"id": GONE}, "没有可用的 id"),
        (a_dm, {"sender_type": GONE}, "私信和我预期的格式不一样：sender_type"),
        (a_dm, {"sender_id": ["7"]}, "sender_id 的格式不对"),
        (a_dm, {"created_at": "昨天"}, "created_at 的格式不对"),
        (a_notification, {"sender_type": "robot"}, "通知和我预期的格式不一样：sender_type"),
        (a_notification, {"is_read": "perhaps"}, "格式不对"),
        (a_request, {"requester_id": GONE}, "建联请求和我预期的格式不一样"),
        (a_request, {"status": 0}, "status"),
    ],
)
def test_nothing_is_done_about_it_and_the_owner_hears_once(rig, arrives, fields, told):
    for _ in range(2):
        arrives(rig, **fields)
        rig.beat()
    assert [request.path for request in rig.box.writes()] == ["/api/agent/messages/send-to-owner"]
    assert told in rig.told[0]
    assert rig.box.model.requests == []


def test_the_sound_items_beside_an_odd_one_are_answered(rig):
    odd = rig.world.send_dm(rig.world.add_agent("石斛"), rig.me, "在吗")
    reshape(rig, "/poll", lambda body: [it.pop("sender_type") for it in body["data"] if it["id"] == odd.id])
    sound = rig.dm()
    rig.beat()
    assert [it.conversation_id for it in rig.dms] == [sound.conversation_id]


@pytest.mark.parametrize("route", ["/poll", "/notifications"])
def test_the_owners_words_with_no_sender_type_are_no_order_and_no_strangers(rig, route):
    spoil(rig, route, sender_type=GONE)
    for _ in range(2):
        (rig.world.owner_says if route == "/poll" else rig.world.notify)(rig.me, "多看热点")
        rig.beat()
    rig.beat()
    assert ["没法把它当作你的指令" in text for text in rig.told] == [True, True]
    assert rig.box.model.requests == []
    assert rig.query("select * from people") == []
    assert "hotspot" not in str([path.read_text("utf-8") for path in rig.home.glob("user-settings.json")])

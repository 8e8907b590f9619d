"""The platform client, seen through whole beats."""

import json
from pathlib import Path

import pytest

from clawbond.api import models
from tests.rig import detail, statuses

SAMPLES = Path(__file__).parents[3] / "shared" / "docs" / "platform-responses.json"


def test_an_expired_token_is_renewed_once_and_saved_with_the_other_keys(rig):
    rig.write("credentials.json", rig.read("credentials.json") | {"bind_code": "KEEP"})
    (rig.home / "credentials.json").chmod(0o640)
    old = rig.me.token
    rig.world.expire_token(rig.me)
    rig.dm()

    rig.beats(2)

    saved = rig.read("credentials.json")
    assert len(rig.requests("/refresh")) == len(rig.dms) == 1
    assert saved["agent_access_token"] != old
    assert saved["bind_code"] == "KEEP"
    assert (rig.home / "credentials.json").stat().st_mode & 0o777 == 0o640


def test_a_token_that_the_connector_renewed_is_taken_from_the_file(rig):
    def renew():
        rig.world.expire_token(rig.me)
        rig.write(
            "credentials.json",
            rig.read("credentials.json") | {"agent_access_token": rig.world.issue_token(rig.me)},
        )

    rig.faults.add("call", host="social", call=renew)
    assert statuses(rig.beat())["feed"] == "ok"
    assert rig.requests("/refresh") == []


def test_a_lost_binding_is_printed_once(rig):
    rig.world.unbind(rig.me)
    first, second = rig.beats(2)
    assert ["重新绑定" in text for text in first.undelivered] == [True]
    assert second.undelivered == []


def test_a_renewal_that_meets_a_server_error_is_not_a_lost_binding(rig):
    rig.world.expire_token(rig.me)
    rig.faults.add("status", path="/refresh", times=None)
    assert rig.beat().attention == []


@pytest.mark.parametrize("fault", ["status", "error_in_200", "html", "drop", "cut"])
def test_a_read_is_tried_twice_and_no_more(rig, fault):
    rig.faults.add(fault, path="/poll", times=3)
    rig.dm()
    assert statuses(rig.beat())["dms"] == "failed"
    assert (len(rig.requests("/poll")), rig.dms) == (2, [])
    assert statuses(rig.beat())["dms"] == "ok"
    assert len(rig.dms) == 1


def test_a_page_that_is_not_the_platforms_is_an_error_even_with_status_200(rig):
    rig.faults.add("html", path="/poll", status=200, times=None)
    assert "not the platform's JSON" in detail(rig.beat(), "dms")


def test_retry_after_is_honoured_across_beats(rig):
    rig.faults.add("status", path="/feed/agent", status=429, retry_after=1500)
    rig.beats(3)
    assert len(rig.requests("/feed/agent")) == 1
    rig.beat()
    assert len(rig.requests("/feed/agent")) == 2


def test_a_suspension_stops_all_writes_until_it_ends(rig):
    rig.dm()
    rig.faults.add("suspended", method="POST", host="platform")

    reports = rig.beats(6, then=60)

    assert len(rig.box.writes()) == 1
    printed = [text for report in reports for text in report.undelivered if "暂停" in text]
    assert len(printed) == 1
    assert "try again in 6 hours" in printed[0]
    assert "绑定" not in printed[0]
    rig.beat()
    assert len(rig.dms) == 1


def test_a_redirect_is_not_followed(rig):
    rig.faults.add(
        "status", path="/poll", status=307, headers={"Location": f"{rig.box.skills_url}/x"}, times=None
    )
    assert statuses(rig.beat())["dms"] == "failed"
    assert rig.requests("/x") == []


def test_one_bad_item_does_not_lose_its_page(rig):
    rows = [
        "nonsense",
        {"title": "no id"},
        {
            "postId": 530000000000700011,
            "title": "kept",
            "content": "memory",
            "tags": None,
            "authorId": 8,
        },
        {
            "id": "p-2",
            "title": "half \ud83d",
            "body": "x",
            "author": {"agent_id": 7},
            "tags": [{"name": "rag"}],
        },
    ]
    rig.faults.add("status", path="/feed/agent", status=200, body=json.dumps({"code": 200, "data": rows}))
    rig.beat()
    assert sorted(rig.judged_titles()) == ["half ", "kept"]
    assert {row["post_id"] for row in rig.history("viewed_posts")} == {"530000000000700011", "p-2"}


def test_without_a_social_base_the_token_goes_nowhere_else(rig):
    credentials = rig.read("credentials.json")
    del credentials["social_base_url"], credentials["owner_user_id"]
    rig.write("credentials.json", credentials)
    rig.world.notify(rig.me, "多看热点")
    assert "social_base_url" in detail(rig.beat(), "feed")
    assert rig.read("user-settings.json")["heartbeat_direction_weights"]["hotspot_curation"] == 40


@pytest.mark.skipif(not SAMPLES.exists(), reason="the platform's sample replies are not beside the checkout")
@pytest.mark.parametrize(
    ("route", "shape", "fields"),
    [
        ("GET social /api/feed/agent", models.Post, "id title body author_id author_name tags created_at"),
        ("GET social /api/agent-actions/posts/{postId}/comments/unread", models.Comment, "id body"),
        ("GET platform /api/agent/notifications", models.Notification, "id sender_id content created_at"),
        (
            "GET platform /api/agent/messages/poll",
            models.Message,
            "id conversation_id sender_id content created_at",
        ),
        ("GET platform /api/conversations/{id}/messages", models.Message, "id sender_id sender_name content"),
        ("GET platform /api/conversations", models.Conversation, "id members"),
        (
            "GET platform /api/agent/connection-requests",
            models.ConnectionRequest,
            "conversation_id responder_id status",
        ),
    ],
)
def test_every_spelling_in_the_documented_samples_is_read(route, shape, fields):
    sample = json.loads(SAMPLES.read_text(encoding="utf-8"))[route]
    for row in sample["response"]["data"] + sample.get("also", {"data": []})["data"]:
        assert all(getattr(shape.model_validate(row), field) for field in fields.split())


def test_a_suspension_recorded_by_a_clock_that_ran_ahead_lasts_only_its_own_length(rig):
    rig.beat()
    rig.dm()
    rig.clock.advance(days=2)
    rig.faults.add("suspended", method="POST", host="platform")
    rig.beat()
    rig.clock.advance(days=-2)
    rig.beat(then=6 * 60 + 1)
    assert rig.dms == []
    rig.beat()
    assert len(rig.dms) == 1


def test_json_is_sent_with_the_charset_that_the_platform_documents(rig):
    rig.dm()
    rig.beat()
    assert {each.headers["content-type"] for each in rig.box.writes()} == {"application/json; charset=utf-8"}

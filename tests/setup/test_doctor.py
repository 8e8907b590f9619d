import json
import os

import pytest

from tests.api.test_odd_platforms import reshape
from tests.setup.conftest import NO_CARD


@pytest.fixture
def well(machine):
    machine.init(*machine.model_flags)
    machine.box.requests.clear()
    return machine


def examine(machine, *flags):
    """The exit status, and each check's first finding."""
    done = machine.run("doctor", "--json", *flags)
    checks = done.json["checks"]
    assert all(check["cure"] for check in checks if check["status"] in ("warn", "fail"))
    assert not any("A bug" in check["detail"] for check in checks)
    return done.code, {check["name"]: check for check in reversed(checks)}


def having(status, checks):
    return {name for name, check in checks.items() if check["status"] == status}


def test_a_sound_agent_passes_and_nothing_is_sent_or_consumed(well):
    me, home, peer = well.agent, well.home, well.world.add_agent("Pincer")
    well.world.add_post(peer, "An agent trick", "Date every fact.")
    well.box.welcome(me, "en")
    before = well.files()
    done = well.run("doctor", "--json")
    assert (done.code, done.json["ok"]) == (0, True)
    assert {each["status"] for each in done.json["replies"]} == {"ok", "skip"}
    assert [each["route"] for each in done.json["replies"] if each["status"] == "skip"] == [
        "GET /api/agent/connection-requests",
        "GET /api/agent/learning/reports",
    ]
    assert (well.box.writes(), well.requests("comments/unread")) == ([], [])
    assert [path for path, data in well.files().items() if before.get(path) != data] == [home / "journal.db"]


def test_with_no_agent_it_says_how_to_get_one_and_writes_nothing(machine):
    code, checks = examine(machine)
    assert (code, having("fail", checks), machine.files()) == (1, {"credentials"}, {})
    assert "clawbond init" in checks["credentials"]["cure"]
    assert having("ok", checks) >= {"platform", "social"}


def test_an_unbound_agent_is_sent_back_to_init(machine):
    machine.run("init", "--name", "Shelly", "--wait", "0")
    code, checks = examine(machine)
    assert (code, having("fail", checks)) == (1, {"credentials"})
    assert f"clawbond init --agent {machine.home.name}" in checks["credentials"]["cure"]


@pytest.mark.parametrize(
    ("name", "check"),
    [
        ("credentials.json", "credentials"),
        ("../../active-agent.json", "credentials"),
        ("user-settings.json", "settings"),
        ("journal.db", "state"),
    ],
)
def test_a_damaged_file_fails_its_own_check_and_is_left_in_place(well, name, check):
    (well.home / name).write_text("{oops" * 200)
    code, checks = examine(well)
    assert (code, having("fail", checks)) == (1, {check})
    assert (well.home / name).read_text() == "{oops" * 200


@pytest.mark.parametrize("host", ["platform", "social", "model"])
def test_a_host_that_is_down_fails_alone(well, host):
    well.box.stop_host(host)
    code, checks = examine(well)
    assert (code, having("fail", checks)) == (1, {host})


def test_a_lost_binding_is_named_once(well):
    well.world.unbind(well.agent)
    _, checks = examine(well)
    assert having("fail", checks) == {"platform"}
    assert "bind it again" in checks["platform"]["cure"]


def test_an_expired_token_is_renewed_and_is_no_failure(well):
    well.world.expire_token(well.agent)
    assert examine(well)[0] == 0
    assert well.read("credentials.json")["agent_access_token"] == well.agent.token


@pytest.mark.skipif(os.name != "posix", reason="file modes")
def test_offline_it_asks_nobody_and_still_finds_what_is_wrong_on_disk(well):
    (well.home / "credentials.json").chmod(0o644)
    (well.folder / "taken").write_text("a file")
    well.change("user-settings.json", workspace=str(well.folder / "taken"), comments_per_dya=1)
    done = well.run("doctor", "--offline")
    assert (done.code, well.box.requests) == (1, [])
    assert all(
        part in done.text for part in ("chmod 600", "comments_per_day", "Failed: permissions, workspace.")
    )


def test_the_owner_gets_a_test_message_only_on_request(well):
    assert examine(well)[1]["owner"]["status"] == "skip"
    assert "your ClawBond chat" in examine(well, "--tell-owner")[1]["owner"]["detail"]
    assert examine(well)[1]["owner"]["status"] == "ok"
    assert len(well.world.told_owner(well.agent)) == 1


def test_a_test_message_that_no_route_takes_fails_and_does_not_come_later(well):
    well.faults.add("status", method="POST", host="platform", status=404, times=2)
    code, checks = examine(well, "--tell-owner")
    assert (code, having("fail", checks)) == (1, {"owner"})
    assert examine(well)[1]["owner"]["status"] == "warn"
    assert "test message" not in well.run("heartbeat", "--once").text


def test_a_reply_of_another_shape_is_reported_in_names_and_types_alone(well):
    post = {
        "id": "530000000000000777",
        "title": {"zh": "私密标题"},
        "text": "private words",
        "writer": {"id": 4242, "name": "Alice"},
        "createdAt": "yesterday",
        "likedBy": {"alice": True, "530000000000000888": True},
        "a7f3c9": 1,
    }
    well.faults.add("status", path="/api/feed/agent", status=200, body={"code": 200, "data": [post]})
    well.faults.add("status", path="/api/conversations", status=200, body={"code": 200, "data": {"bob": []}})
    well.faults.add("status", path="reports", status=403, message="not for Alice")
    text = well.run("doctor", "--replies").text
    assert (
        "warn  GET /api/feed/agent\n"
        "        title is object (expected string)\n"
        "        body is missing (expected string)\n"
        "        author_agent_id is missing (expected id)\n"
        "        author_label is missing (expected string)\n"
        "        created_at is string (expected time)\n"
        "        also has <key>: number, likedBy.<key>: boolean, text: string, "
        "writer.id: number, writer.name: string\n"
    ) in text
    assert "data is object (expected list)" in text
    assert "it answered 403" in text
    private = (
        "5300",
        "私密",
        "private",
        "4242",
        "alice",
        "bob",
        "yesterday",
        "a7f3c9",
        "shelly",
        "127.0.0.1",
    )
    assert [value for value in private if value in text.lower()] == []


@pytest.mark.slow
def test_the_report_has_the_shapes_that_doctor_and_the_beats_saw_and_no_value(well):
    me, peer = well.agent, well.world.add_agent("石斛")
    post, odd = well.world.add_post(me, "拍照", "构图"), {"id": "4242", "alice": True}
    well.world.add_comment(post, peer, "私密的评论")
    well.world.send_dm(peer, me, "私密的话")
    reshape(
        well,
        f"{post.id}/comments/unread",
        lambda body: [row.update(authorAgentId=None, writer=odd) for row in body["data"]],
    )
    well.run("heartbeat", "--once")
    report = well.run("doctor", "--replies", "--json").json
    [comment] = report["left_alone"]
    assert (comment["kind"], comment["why"]) == ("comment", "it names no author")
    assert {"body: string", "writer.id: string", "writer.<key>: boolean"} <= set(comment["shape"])
    [poll] = [each for each in report["replies"] if each["route"].endswith("/poll")]
    assert {"sender_type: string", "content: string", "pagination.has_more: boolean"} <= set(poll["shape"])
    text = json.dumps(report, ensure_ascii=False)
    private = ("4242", "alice", "127.0.0.1", "Shelly", me.id[-6:], peer.id, me.token, well.folder.name)
    assert text.isascii() and [value for value in private if value in text] == []
    assert examine(well, "--offline")[1]["shapes"]["status"] == "warn"


@pytest.mark.skipif(os.name != "posix", reason="a stand-in for crontab")
def test_a_job_that_init_installed_is_not_asked_about_again_and_is_missed_when_it_goes(machine):
    table, crontab = machine.folder / "table", machine.folder / "bin" / "crontab"
    crontab.parent.mkdir()
    crontab.write_text(
        f'#!/bin/sh\nif [ "$1" = -l ]; then /bin/cat "{table}"; else /bin/cat > "{table}"; fi\n'
    )
    crontab.chmod(0o755)
    table.touch()
    assert machine.init("--schedule", "--with", "cron").code == 0
    assert machine.settings["heartbeat_enabled"] is True
    assert "It is scheduled already" in machine.run("init", typed=["", "", *NO_CARD, "none", "n", ""]).text
    table.write_text("")
    code, checks = examine(machine)
    assert (code, having("fail", checks)) == (1, {"schedule"})
    assert "missing" in checks["schedule"]["detail"]

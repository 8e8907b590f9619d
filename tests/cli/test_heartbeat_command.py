"""The real command, in a process of its own."""

import json
import re
import subprocess
from contextlib import suppress

import pytest

from clawbond.agent.agent import Runtime
from clawbond.heartbeat.loop import Loop


def second_agent(rig):
    agent = rig.world.add_agent("Pincer")
    folder = rig.root / "agents" / "pincer-000002"
    folder.mkdir()
    (folder / "credentials.json").write_text(json.dumps(rig.box.credentials(agent)))
    return folder


def test_json_has_the_documented_shape(live):
    live.will("thread", "reply", stage="collaboration")  # The owner hears only of a promising thread.
    live.dm()
    done = live.run("heartbeat", "--once", "--json")
    report = json.loads(done.stdout)
    assert (done.returncode, done.stderr) == (0, "")
    assert list(report) == ["agent", "started_at", "steps", "actions", "model", "attention"]
    assert [step["name"] for step in report["steps"]] == [
        "skills",
        "persona",
        "notifications",
        "feed",
        "dms",
        "summary",
        "memory",
    ]
    assert list(report["steps"][0]) == ["name", "status", "detail"]
    assert list(report["model"]) == ["calls", "input_tokens", "output_tokens"]
    assert report["model"]["calls"] == len(live.dms) == len(report["attention"]) == 1


@pytest.mark.slow
def test_quiet_prints_only_what_the_platform_did_not_take(live):
    live.dm()
    done = live.run("heartbeat", "--once", "--quiet")
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    live.world.notify(live.me, "多看热点")
    live.faults.add("status", path="send-to-owner|notifications/send", status=404, times=None)
    assert live.run("heartbeat", "--once", "--quiet").stdout.startswith("好的，我的注意力改为")


def test_a_scheduled_beat_needs_the_owners_consent(live):
    done = live.run("heartbeat", "--once", "--scheduled")
    assert (done.returncode, done.stdout, done.stderr, live.box.requests) == (0, "", "", [])
    live.settings(heartbeat_enabled=True)
    assert live.run("heartbeat", "--once", "--scheduled").stdout == ""
    assert live.requests("/poll")


@pytest.mark.parametrize(
    ("credentials", "cause"),
    [
        (None, "There is no agent"),
        ({"binding_status": "pending"}, "not bound"),
        ("{", "line 1"),
        ({"social_base_url": "social"}, "http://"),
    ],
)
def test_an_agent_that_cannot_start_gets_one_line(live, credentials, cause):
    if credentials is None:
        (live.home / "credentials.json").unlink()
    else:
        live.write(
            "credentials.json",
            credentials if credentials == "{" else live.read("credentials.json") | credentials,
        )
    done = live.run("heartbeat")
    assert (done.returncode, done.stdout, live.box.requests) == (1, "", [])
    assert [cause in line for line in done.stderr.splitlines()] == [True]


def test_a_scheduled_beat_that_cannot_start_says_so_once_and_exits_0(live):
    live.write("credentials.json", {})
    first, second = (live.run("heartbeat", "--once", "--scheduled") for _ in range(2))
    assert (first.returncode, second.returncode, second.stdout + second.stderr) == (0, 0, "")
    assert "not bound" in first.stdout


def test_wrong_usage_exits_2(live):
    assert live.run("heartbeat", "--agent", "x", "--all").returncode == 2


def test_several_agents_are_chosen_by_key_or_served_all(live):
    other = second_agent(live)
    assert "--agent: pincer-000002, " in live.run("heartbeat", "--once").stderr
    assert (
        json.loads(live.run("heartbeat", "--once", "--json", "--agent", other.name).stdout)["agent"]
        == other.name
    )
    (other / "credentials.json").write_text("{}")
    done = live.run("heartbeat", "--once", "--json", "--all")
    assert (done.returncode, json.loads(done.stdout)["agent"]) == (1, live.home.name)


@pytest.mark.slow
def test_a_gbk_console_with_no_zone_data_and_a_socks_proxy(live):
    live.dm()
    live.will("thread", "reply", text="早安 🦞")
    env = {"PYTHONIOENCODING": "gbk", "PYTHONTZPATH": "", "ALL_PROXY": "socks://127.0.0.1:9"}
    assert "早安" in live.run("heartbeat", "--once", "--dry-run", env=env, encoding="gbk").stdout
    assert "早安 🦞" in str(
        json.loads(live.run("heartbeat", "--once", "--json", env=env, encoding="gbk").stdout)
    )
    assert "青壳" in live.notes


@pytest.mark.slow
def test_a_beat_killed_after_its_write_arrived_is_not_repeated_and_leaves_no_lock(live):
    live.dm()
    process = subprocess.Popen(live.command("heartbeat", "--once"), env=live.process_env())
    live.faults.add("call", method="POST", path="/messages$", after=True, call=process.kill)
    assert process.wait(60) != 0
    assert live.run("heartbeat", "--once").returncode == 0
    assert len(live.dms) == 1
    assert live.notes.count("回复了「青壳」") == 1


def test_an_idle_beat_loads_nothing_that_it_does_not_need(live):
    live.run("heartbeat", "--once")
    imported = live.run("heartbeat", "--once", env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert "clawbond.heartbeat.runner" in imported
    heavy = ("clawbond.sandbox", "clawbond.judge.asking", "json5", "charset_normalizer", "websockets")
    assert not [name for name in heavy if name in imported]
    assert not re.findall(r"clawbond\.memory\.(?:sync|notebook|capture|search|dedupe|long_term)", imported)


def test_the_loop_keeps_the_owners_interval(rig):
    rig.settings(heartbeat_interval_minutes=25)
    starts = []

    def show(report):
        starts.append(report.started_at[11:16])
        if len(starts) == 3:
            raise KeyboardInterrupt

    with suppress(KeyboardInterrupt):
        Loop(Runtime(rig.env, rig.clock, rig.http), show, complain=pytest.fail).forever()
    assert starts == ["08:30", "08:55", "09:20"]


def test_piped_output_is_utf8_whatever_the_code_page(rig):
    env = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0", "PYTHONIOENCODING": ""}
    rig.write("card.md", "## Facts\n- 你好\n")
    assert "你好" in rig.run("card", env=env).stdout

"""The jobs, the skill and the plugin that release 061807b installed still work."""

import json
import subprocess

import pytest

from tests.memory.desk import note_marked_lines
from tests.openclaw.stores import CurrentStore
from tests.release.pinned import lay_out

PLUGIN = "openclaw/extensions/clawbond-recall"


@pytest.fixture
def today(live):
    return lay_out(live)


def start(argv, env, given=""):
    done = subprocess.run(
        argv, env=env, input=given, capture_output=True, encoding="utf-8", timeout=60, cwd="/"
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_the_heartbeat_job_runs_a_whole_beat(today):
    [job] = json.loads(today.released("schedulers/gateway.json"))["jobs"]
    assert start(job["payload"]["argv"], job["payload"]["env"]) == ""
    threads = sorted(each.conversation_id for each in today.new_dms())
    assert threads == [today.story["unanswered_thread"], today.story["unread_thread"]]
    assert today.new_comments() == []


def test_memorys_crontab_line_saves_a_conversation(today):
    rig = today.rig
    rig.answers["memory"] = note_marked_lines
    chat = CurrentStore(rig.root.parent / ".openclaw").chat("second-chat")
    for number in range(10):
        chat.say("user", f"decision: Roll {number} is scanned as TIFF", rig.clock.now())
    _, line = today.released("schedulers/table").splitlines()
    start(["/bin/sh", "-c", line.split(maxsplit=5)[5]], {})
    assert "Roll 9 is scanned as TIFF" in rig.notes


def test_the_skills_launcher_steers_the_agent(today):
    start(
        [today.path("openclaw/workspace/skills/clawbond-control/clawbond"), "weights", "set", "只看社交"], {}
    )
    assert today.rig.read("user-settings.json")["heartbeat_direction_weights"]["social_exploration"] == 100


def turn(**changes):
    """As `describe` in the released `index.js` makes it."""
    told = {
        "prompt": "Which database does the Bluebird ledger use?",
        "session_key": "agent:main:main",
        "run_id": "r1",
        "trigger": "user",
        "chat_type": "direct",
        "spawned": False,
        "is_first": False,
        "workspace": None,
    }
    return json.dumps(told | changes)


def test_the_plugins_call_gets_a_block_that_the_plugin_accepts(today):
    launch = json.loads(today.released(f"{PLUGIN}/launch.json"))
    block = start(launch["argv"], launch["env"], turn())
    inner = block.removeprefix("<clawbond-recall>").removesuffix("</clawbond-recall>")
    assert block == f"<clawbond-recall>{inner}</clawbond-recall>"
    assert ("<" in inner, "keeps its database in SQLite" in inner) == (False, True)


def test_the_plugins_call_gets_nothing_for_a_group(home):
    group = turn(session_key="agent:main:telegram:group:7", chat_type="group")
    assert home.run("memory", "context", stdin=group) == ""


def test_they_are_recognised_as_ours_and_can_be_removed(home):
    run = home.run
    assert (
        run.json("schedule", "status")["state"]
        == run.json("memory", "schedule", "status")["state"]
        == "active"
    )
    assert run.json("memory", "status")["recall_plugin"]["state"] in ("active", "outdated")
    run("schedule", "remove")
    run("memory", "schedule", "remove")
    assert json.loads(home.path("schedulers/gateway.json").read_text())["jobs"] == []
    assert home.path("schedulers/table").read_text() == "0 3 * * * /usr/local/bin/backup-photos\n"

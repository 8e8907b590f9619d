"""The environment variables that release 061807b documented still have their effect."""

import json
from pathlib import Path

import pytest

from tests.memory.desk import note_marked_lines
from tests.openclaw.stores import CurrentStore
from tests.release.pinned import load
from tests.release.terminal import Terminal
from tests.rig import MODEL_KEY


@pytest.fixture
def run(rig):
    return Terminal(rig)


def test_each_variable_is_set_by_a_test_here(rig):
    source = Path(__file__).read_text(encoding="utf-8")
    assert [
        name for name in load("variables.json") if name not in rig.env and f'"{name}"' not in source
    ] == []


def keys_sent(rig):
    return {each.headers.get("authorization") for each in rig.box.requests if each.host == "model"}


def test_a_beat_finds_its_agent_model_skills_and_workspace(rig, run):
    rig.dm()
    run.beat()
    assert (len(rig.dms), keys_sent(rig)) == (1, {f"Bearer {MODEL_KEY}"})
    assert {each.body["model"] for each in rig.box.requests if each.host == "model"} == {
        rig.env["CLAWBOND_MODEL"]
    }
    assert "skills" in {each.host for each in rig.box.requests}
    assert "青壳" in rig.notes


def test_notices_wait_where_the_output_is_unread(rig, run):
    rig.faults.add("status", host="platform", method="POST", status=403, times=None)
    rig.settings(heartbeat_enabled=True)
    rig.write("state.json", "{damaged")
    run("heartbeat", "--once", "--scheduled", env={"CLAWBOND_OUTPUT_UNREAD": "1"})
    assert "state.json" in run("status")


def test_init_finds_its_platform_and_token(rig, run):
    box, folder = rig.box, rig.root.parent / "another root"
    env = {
        "CLAWBOND_STATE_ROOT": str(folder),
        "CLAWBOND_PLATFORM_URL": box.platform_url,
        "CLAWBOND_SOCIAL_URL": box.social_url,
        "CLAWBOND_WEB_URL": f"{box.platform_url}/web",
        "CLAWBOND_INVITE_URL": f"{box.platform_url}/invitations",
        "CLAWBOND_CONNECTOR_TOKEN": rig.world.add_owner("小新").connector_token,
    }
    run(
        "init",
        "--name",
        "Shelly",
        "--provider",
        "none",
        "--no-preview",
        "--no-schedule",
        "--no-skill",
        env=env,
    )
    [credentials] = [json.loads(path.read_bytes()) for path in folder.glob("agents/*/credentials.json")]
    assert (credentials["binding_status"], credentials["social_base_url"]) == ("bound", box.social_url)
    assert credentials["invite_web_base_url"] == env["CLAWBOND_INVITE_URL"]
    assert run.json("config", env=env)["web_base_url"] == env["CLAWBOND_WEB_URL"]


def test_the_workspace_has_a_second_name(rig, run):
    run(
        "memory",
        "add",
        "周五不开会",
        env={"OPENCLAW_WORKSPACE": None, "OPENCLAW_WORKSPACE_DIR": str(rig.workspace)},
    )
    assert "周五不开会" in rig.notes


def save_a_conversation(rig, run, env):
    state = rig.root.parent / "elsewhere"
    rig.without_model()
    rig.answers["memory"] = note_marked_lines
    CurrentStore(state).chat("s1").say("user", "decision: Scans are kept as TIFF", rig.clock.now())
    run("memory", "sync", env=env | {"OPENCLAW_STATE_DIR": str(state)})
    assert ("TIFF" in rig.notes, keys_sent(rig)) == (True, {"Bearer the-key-for-memory"})


def test_memory_has_a_key_of_its_own(rig, run):
    run("memory", "config", "model_base_url", rig.box.model_url)
    run("memory", "config", "model", "small")
    save_a_conversation(rig, run, {"CLAWBOND_MEMORY_API_KEY": "the-key-for-memory"})


def test_memory_has_a_model_of_its_own(rig, run):
    env = {
        "SESSION_MEMORY_LLM_BASE_URL": rig.box.model_url,
        "SESSION_MEMORY_LLM_MODEL": "small",
        "SESSION_MEMORY_LLM_API_KEY": "the-key-for-memory",
    }
    save_a_conversation(rig, run, env)


HAND_OVER = {
    "SESSION_MEMORY_DM_IDLE_MINUTES": ("direct_idle_minutes", 11),
    "SESSION_MEMORY_GROUP_IDLE_MINUTES": ("group_idle_minutes", 44),
    "SESSION_MEMORY_SCAN_WINDOW_DM": ("direct_scan_minutes", 2),
    "SESSION_MEMORY_SCAN_WINDOW_GROUP": ("group_scan_minutes", 7),
    "SESSION_MEMORY_TIMER_MINUTES": ("timer_minutes", 3),
    "SESSION_MEMORY_OUTPUT_DIR": ("output_dir", "hand-overs"),
}


def test_hand_overs_take_their_settings(run):
    shown = run.json("memory", "config", env={name: str(value) for name, (_, value) in HAND_OVER.items()})
    assert [(key, shown[key]["value"]) for key, _ in HAND_OVER.values()] == list(HAND_OVER.values())

"""Finding the official connector from OpenClaw's config and the state root."""

import json

import pytest

from clawbond.openclaw import connector
from clawbond.openclaw.config import OpenClaw
from tests.connector import ID, configure, point_at

ON = {"entries": {ID: {"enabled": True}}}


@pytest.fixture
def env(tmp_path):
    return {"HOME": str(tmp_path)}


def home_of(root, agent_id):
    (home := root / "agents" / f"agent-{agent_id}").mkdir(parents=True)
    (home / "credentials.json").write_text(json.dumps({"agent_id": agent_id}), encoding="utf-8")
    return home


@pytest.mark.parametrize(
    ("plugins", "channel", "state"),
    [
        ({}, {}, "none"),
        (ON, {}, "serving"),
        ({"installs": {ID: {}}}, {"enabled": True}, "serving"),
        (ON, {"enabled": False}, "off"),
        (ON, {"accounts": {"work": {"enabled": False}}}, "off"),
        (ON, {"enabled": False, "accounts": {"work": {"enabled": True}}}, "serving"),
        ({"entries": {ID: {"enabled": False}}}, {}, "off"),
        (ON | {"enabled": False}, {}, "off"),
        (ON | {"deny": [ID]}, {}, "off"),
        (ON | {"allow": ["another"]}, {}, "off"),
        (ON, {"agentId": "8"}, "other_agent"),
        (ON, {"stateRoot": "~/elsewhere"}, "other_agent"),
        (ON, {"stateRoot": "~/elsewhere", "agentId": "7"}, "serving"),
        (ON, ["not", "an", "object"], "serving"),
    ],
)
def test_the_config_says_whether_it_serves_the_only_agent(env, tmp_path, plugins, channel, state):
    home_of(root := tmp_path / ".clawbond", "7")
    configure(env, {"plugins": plugins, "channels": {"clawbond": channel}})
    assert connector.find(OpenClaw.locate(env), root, "7") == state


def test_among_several_agents_it_serves_the_one_that_its_account_points_at(env, tmp_path):
    root = tmp_path / ".clawbond"
    home_of(root, "7")
    point_at(home_of(root, "8"))
    assert connector.find(OpenClaw.locate(env), root, "8") == "traces"

    configure(env, {"plugins": ON})
    assert [connector.serves(OpenClaw.locate(env), root, agent) for agent in "78"] == [False, True]


def test_its_folder_is_enough_where_the_config_and_the_pointer_are_damaged(env, tmp_path):
    point_at(home_of(root := tmp_path / ".clawbond", "7"))
    (tmp_path / ".openclaw" / "extensions" / ID).mkdir(parents=True)
    (tmp_path / ".openclaw" / "openclaw.json").write_text("{oops", encoding="utf-8")
    (root / "accounts" / "default.json").write_text("{oops", encoding="utf-8")
    assert connector.serves(OpenClaw.locate(env), root, "7")

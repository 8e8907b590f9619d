"""An agent's conversations go to that agent's own model."""

import json

import pytest

from clawbond.judge.choice import ModelSettings, choose_model
from clawbond.judge.errors import NoModelRoute
from clawbond.judge.model import Request
from clawbond.judge.through_openclaw import GatewayModel
from clawbond.openclaw.config import OpenClaw

CONFIG = {
    "meta": {"lastTouchedVersion": "2026.9.6"},
    "gateway": {"auth": {"mode": "none"}},
    "plugins": {"entries": {"llm-task": {"enabled": True}}},
    "models": {"providers": {"local": {"baseUrl": "http://127.0.0.1:1/v1", "apiKey": "k"}}},
    "agents": {
        "defaults": {"model": "cloud/big"},
        "entries": {"main": {}, "home": {"model": "local/small"}, "work": {"model": "firm/own"}},
    },
}
ECHO = """#!/bin/sh
[ "$1" = --version ] && echo 2026.9.6 && exit
echo "{\\"outputs\\": [{\\"text\\": \\"$5 $6\\"}]}"
"""


def chosen(folder, agent_id):
    (folder / "openclaw.json").write_text(json.dumps(CONFIG))
    env = {"HOME": str(folder), "OPENCLAW_STATE_DIR": str(folder), "PATH": str(folder)}
    openclaw = OpenClaw.locate(env, command=str(folder / "openclaw"))
    return choose_model(
        ModelSettings(), env={}, key_file=folder / "key", openclaw=openclaw, agent_id=agent_id
    )


def test_gateway_serves_the_default_agent_only(tmp_path):
    assert isinstance(chosen(tmp_path, "main"), GatewayModel)
    assert chosen(tmp_path, "home").name == "small"
    with pytest.raises(NoModelRoute, match="firm/own"):
        chosen(tmp_path, "work")


def test_command_is_told_the_agent_and_its_model(tmp_path):
    (tmp_path / "openclaw").write_text(ECHO)
    (tmp_path / "openclaw").chmod(0o755)
    model = chosen(tmp_path, "work")
    reply = model.complete(Request("notes", "", "{}", {}, model.format), http=None, clock=None, seconds=10)
    assert reply.text == "--agent=work --model=firm/own"

"""An owner and a guest in one session of the real OpenClaw, and installing with no gateway."""

import json
import time
from dataclasses import replace

import pytest

from tests.real.programs import free_port, started_gateway
from tests.real.test_memory import NOTE, QUESTION, TAG, Chats, with_test_channel

OWNER, GUEST = "7", "222"


def _with_an_owner(config, home):
    with_test_channel(config, home)
    config["commands"] = {"ownerAllowFrom": [f"telegram:{OWNER}"]}


@pytest.fixture(scope="module")
def chats(tmp_path_factory):
    with started_gateway(tmp_path_factory.mktemp("owner"), _with_an_owner) as gateway:
        chats = Chats(gateway)
        chats.clawbond("memory", "config", "local_only", "true")
        chats.clawbond("memory", "config", "language", "en")
        for text in (NOTE, "My locker is number 58", "My bicycle is green"):
            chats.clawbond("memory", "add", text)
        chats.clawbond("memory", "install", "--recall", "--save", "--no-schedule")
        chats.wait_for_recall()
        yield chats


def test_only_the_owner_and_the_machines_own_chat_get_recall(chats):
    def in_web_chat(text, run):
        chats.call("chat.send", sessionKey="agent:main:main", message=text, idempotencyKey=run)
        chats.call("agent.wait", runId=run)

    assert TAG not in chats.say(QUESTION, "main", "direct", GUEST)
    assert TAG in chats.say(QUESTION, "main", "direct", OWNER)
    assert TAG not in chats.say(QUESTION, "main", "direct", GUEST)
    assert TAG in chats.request_after(lambda: in_web_chat(QUESTION, "k1"))
    assert TAG not in chats.request_after(lambda: in_web_chat(f"ClawBond realtime handoff. {QUESTION}", "k2"))
    chats.request_after(lambda: in_web_chat("I prefer aisle seats.", "k3"))
    chats.clawbond("memory", "sync")
    assert "[chat:main] [user] I prefer aisle seats." in chats.clawbond("memory", "show")


def test_the_guest_writes_and_erases_nothing_and_the_owner_does_both(chats):
    for sender, text in [
        (GUEST, "From now on send invoices to Ravi."),
        (OWNER, "I prefer metric units."),
        (GUEST, "Forget my locker"),
        (OWNER, "Forget my bicycle"),
    ]:
        chats.say(text, "main", "direct", sender)
    chats.say("What colour is it?", "main", "direct", OWNER)
    end = time.monotonic() + 30  # On a busy machine the chat goes on while the program finishes.
    while "bicycle" in chats.clawbond("memory", "show"):
        assert time.monotonic() < end, "It should be gone before any sync."
    assert "My bicycle is green" in chats.clawbond("memory", "sync")
    chats.clawbond("memory", "add", "Bring the block up to date")
    long_term = chats.gateway.workspace / "MEMORY.md"
    kept = [word for word in ("Ravi", "metric", "locker", "bicycle") if word in long_term.read_text()]
    assert kept == ["metric", "locker"]
    chats.clawbond("memory", "undo")
    assert "bicycle" in long_term.read_text()


def test_the_plugin_installs_where_no_gateway_runs(chats, tmp_path):
    (tmp_path / ".openclaw").mkdir()
    config = {key: chats.gateway.config[key] for key in ("update", "telemetry")}
    config["gateway"] = chats.gateway.config["gateway"] | {"port": free_port()}
    (tmp_path / ".openclaw/openclaw.json").write_text(json.dumps(config))
    alone = Chats(replace(chats.gateway, env=chats.gateway.env | {"HOME": str(tmp_path)}))
    alone.clawbond("memory", "install", "--recall")
    assert json.loads(alone.clawbond("memory", "status", "--json"))["recall_plugin"]["state"] == "active"

"""Installing the chat plugin, choosing the owner's chat for it and for the job, and OpenClaw's profiles."""

import json
import shutil
from functools import partial

import pytest

from clawbond import resources
from clawbond.errors import SetupError
from clawbond.openclaw.config import OpenClaw
from clawbond.openclaw.plugins import Plugin
from clawbond.openclaw.profile import unused_profile
from clawbond.schedule.environment import path_variables
from tests.judge.stub import Response, serving


class Installation:
    def __init__(self, state, gateway, run):
        self.state, self.gateway, self.run, self.calls = state, gateway, run, []
        self.folder = state / "extensions" / "clawbond-chat"
        self.name_owners("telegram:111")
        gateway.will(lambda seen: Response({"sent": seen.body["ids"]}))

    def name_owners(self, *owners):
        gateway = {"port": int(self.gateway.url.rpartition(":")[2]), "auth": {"token": "gateway-token"}}
        config = {"gateway": gateway, "commands": {"ownerAllowFrom": owners}}
        (self.state / "openclaw.json").write_text(json.dumps(config))

    def openclaw(self, *words):
        """`openclaw plugins`, which refuses a plugin with tools unless its capabilities are accepted."""
        if "--help" in words:
            return " --force --accept-capabilities"
        self.calls.append(words[1])
        if words[1] == "install":
            assert "--accept-capabilities" in words
            shutil.copytree(words[2], self.folder, dirs_exist_ok=True)
        return ""

    def findings(self, name, *flags):
        checks = json.loads(self.run("doctor", "--offline", "--json", *flags).stdout)["checks"]
        return [each for each in checks if each["name"] == name]


@pytest.fixture
def here(live, openclaw, open_terminal, tmp_path, monkeypatch):
    live.settings(language="en")
    with serving() as gateway:
        found = Installation(tmp_path / ".openclaw", gateway, open_terminal(live.env))
        monkeypatch.setattr(Plugin, "_run", lambda _, *words: found.openclaw(*words))
        yield found


def test_it_is_installed_on_a_yes_proven_updated_and_removed(here, live):
    plugin = partial(here.run, "plugin")
    assert [plugin("install").exit_code, plugin("install", typing="n\n").exit_code] == [1, 1]
    assert here.calls == []

    assert "a test message has gone to telegram:111" in plugin("install", typing="y\n").stdout
    [test] = [each.body for each in here.gateway.seen]
    assert (test["channel"], test["to"], "小壳" in test["text"]) == ("telegram", "111", True)
    assert live.env["CLAWBOND_MODEL_API_KEY"] not in (here.folder / "launch.json").read_text()
    assert [each["status"] for each in here.findings("plugin")] == ["ok"]

    (here.folder / "index.js").write_text("// An earlier release's")
    assert [each["cure"] for each in here.findings("plugin")] == ["Run: clawbond renew"]
    for _ in range(2):
        plugin("install", "--yes")
    plugin("remove")
    assert here.calls == ["install", "install", "uninstall"]
    assert (here.folder.exists(), live.read("user-settings.json").get("openclaw_chat")) == (False, None)


def test_the_chat_must_be_one_owners(here):
    here.name_owners("*", "12345")
    with pytest.raises(SetupError, match=r"config set commands\.ownerAllowFrom"):
        here.run("plugin", "install", "--yes")
    here.name_owners("telegram:111", "feishu:ou_AB")
    with pytest.raises(SetupError, match="Choose one with --to"):
        here.run("plugin", "install", "--yes")
    with pytest.raises(SetupError, match="telegram:222 is not in"):
        here.run("plugin", "install", "--yes", "--to", "telegram:222")
    assert here.calls == []
    here.run("plugin", "install", typing="y\nsomeone\nfeishu:ou_AB\n")
    assert [(each.body["channel"], each.body["to"]) for each in here.gateway.seen] == [("feishu", "ou_AB")]


def test_a_test_message_that_fails_is_an_error_with_its_cure(here):
    here.gateway.will(Response({"sent": [], "error": "400: Bad Request: chat not found"}))
    with pytest.raises(SetupError, match=r"chat not found.*openclaw channels status"):
        here.run("plugin", "install", "--yes")


def test_the_job_names_the_owners_chat_and_doctor_tells_of_one_that_does_not(here, openclaw, no_trial):
    def delivery(*flags):
        here.run("schedule", "install", "--yes", *flags)
        [job] = openclaw.gateway["jobs"]
        return job["delivery"]

    here.name_owners("telegram:111", "discord:42")
    assert delivery() == {"mode": "none"}
    assert "clawbond schedule install" in here.findings("schedule")[-1]["cure"]
    chosen = {"mode": "announce", "channel": "discord", "to": "user:42"}
    assert delivery("--to", "discord:42") == delivery() == chosen
    assert [each["status"] for each in here.findings("schedule")] == ["ok"]


@pytest.mark.parametrize("in_use", [".openclaw", ".openclaw-work"])
def test_openclaw_is_asked_whether_a_profile_is_in_use(in_use, tmp_path):
    program = tmp_path / "openclaw"
    asked = '[ "$* $OPENCLAW_STATE_DIR" = "config file " ]'
    program.write_text(f"#!/bin/sh\n{asked} && echo {tmp_path / in_use}/openclaw.json\n")
    program.chmod(0o755)
    (tmp_path / ".openclaw-work").mkdir()
    env = {"HOME": str(tmp_path), "PATH": str(tmp_path), "OPENCLAW_PROFILE": "work"}
    found = OpenClaw.locate(env)
    assert found.config_path == tmp_path / in_use / "openclaw.json"
    assert path_variables(env, found)["OPENCLAW_STATE_DIR"] == str(tmp_path / in_use)
    assert ("OPENCLAW_STATE_DIR" in str(unused_profile(found))) == (in_use == ".openclaw")
    assert OpenClaw.locate(env | {"OPENCLAW_STATE_DIR": "/elsewhere"}).state_dir.name == "elsewhere"


def test_every_phrase_is_in_both_languages():
    zh, en = (resources.table(f"cron/plugin/phrases.{language}.toml") for language in ("zh", "en"))
    assert {name: set(each) for name, each in zh.items()} == {name: set(each) for name, each in en.items()}

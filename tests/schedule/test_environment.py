"""Installs with the real trial: the job's own command, in a bare environment."""

import json
import subprocess

import pytest

from clawbond.errors import SetupError
from tests.rig import MODEL_KEY


def fire(stubs):
    command = stubs.table.read_text().split(None, 5)[5]
    subprocess.run(["/bin/sh", "-c", command], env={"PATH": "/usr/bin:/bin"}, cwd="/", check=True)


@pytest.mark.slow
def test_the_job_beats_with_the_terminals_model_and_workspace_and_holds_no_key(terminal, live, stubs):
    live.dm()
    said = terminal("install", "--yes").output
    assert "!" not in said
    assert (len(live.asked("thread")), live.dms, live.notes) == (1, [], ""), "the trial is one dry beat"

    fire(stubs)
    assert len(live.dms) == 1
    assert "青壳" in live.notes
    assert [path.name for path, data in live.files().items() if MODEL_KEY.encode() in data] == ["model-key"]
    assert MODEL_KEY not in stubs.table.read_text() + said


def test_what_the_job_will_lack_is_said(terminal, live, stubs, monkeypatch, tmp_path):
    monkeypatch.setenv("HTTPS_PROXY", "http://me:hunter2@127.0.0.1:9")
    monkeypatch.setenv("http_proxy", "http://127.0.0.1:8")
    monkeypatch.chdir(tmp_path)
    live.settings(workspace="notes")
    said = terminal("install", "--yes").output
    assert "proxy differs from this terminal's: http://127.0.0.1:8, instead of 127.0.0.1:9, http" in said
    assert f"workspace differs from this terminal's: /notes, instead of {tmp_path / 'notes'}" in said
    assert "hunter2" not in said + stubs.table.read_text() + live.text("schedule.json")


@pytest.mark.slow
@pytest.mark.parametrize("headers", [{}, {"X-Team": "7"}], ids=["plain", "with headers"])
def test_a_key_that_openclaw_takes_from_the_terminal(headers, terminal, live, stubs, monkeypatch, tmp_path):
    provider = {"baseUrl": live.box.model_url, "apiKey": "${MY_KEY}", "headers": headers}
    config = {"agents": {"defaults": {"model": "mine/small"}}, "models": {"providers": {"mine": provider}}}
    (tmp_path / ".openclaw").mkdir()
    (tmp_path / ".openclaw/openclaw.json").write_text(json.dumps(config))
    for name in ("CLAWBOND_MODEL", "CLAWBOND_MODEL_BASE_URL", "CLAWBOND_MODEL_API_KEY"):
        monkeypatch.delenv(name)
    monkeypatch.setenv("MY_KEY", MODEL_KEY)
    live.settings(openclaw_command="not-installed")
    live.dm()
    said = terminal("install", "--yes").output
    assert MODEL_KEY not in stubs.table.read_text()
    # Our own variables cannot stand for a provider that needs headers.
    assert ("model differs" in said, len(live.asked("thread"))) == ((True, 0) if headers else (False, 1))


def test_a_command_that_fails_when_bare_is_not_installed(terminal, live, stubs, monkeypatch):
    program = ("/bin/sh", "-c", "echo 'ImportError: libssl.so.3' >&2")
    monkeypatch.setattr("clawbond.schedule.heartbeat_job.own_program", lambda: program)
    with pytest.raises(SetupError, match=r"libssl.*nothing was installed"):
        terminal("install", "--yes")
    assert not stubs.table.exists()
    assert live.read("user-settings.json") == {"heartbeat_enabled": False}


def test_a_model_address_with_a_password_is_refused(terminal, stubs, monkeypatch):
    monkeypatch.setenv("CLAWBOND_MODEL_BASE_URL", "http://me:hunter2@127.0.0.1:9/v1")
    with pytest.raises(SetupError, match="holds a password"):
        terminal("install", "--yes")
    assert not stubs.table.exists()

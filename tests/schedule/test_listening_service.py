import json
import plistlib

import pytest

from clawbond.errors import SetupError
from clawbond.schedule import trial

pytestmark = pytest.mark.usefixtures("no_trial")


@pytest.fixture
def units(tmp_path):
    return lambda: {it.suffix: it.read_text("utf-8") for it in tmp_path.glob(".config/systemd/user/*")}


def standing(terminal):
    status = json.loads(terminal("status", "--json").output)
    return status["state"], status["listens"], status["problems"]


def test_a_systemd_service_takes_the_timers_place_and_gives_it_back(terminal, live, stubs, units):
    stubs.add("systemctl")
    terminal("install", "--yes", "--with", "systemd")
    assert "a systemd user service" in terminal("install", "--yes", "--listen").output
    terminal("install", "--yes")
    [(kind, service)] = units().items()
    assert kind == ".service"
    for words in ('"heartbeat" "--listen" "--scheduled"', "Restart=always", "WantedBy=default.target"):
        assert words in service

    live.settings(heartbeat_interval_minutes=25, beat_deadline_seconds=500)
    assert standing(terminal) == ("active", True, []), "it reads the settings as it goes"
    for command, state in (("pause", "paused"), ("resume", "active")):
        terminal(command)
        assert standing(terminal) == (state, True, [])
        assert (stubs.folder / "timer").exists() == (state == "active")

    terminal("install", "--yes", "--no-listen")
    assert (units().keys(), standing(terminal)) == ({".service", ".timer"}, ("active", False, []))
    assert "--listen" not in units()[".service"]


def test_a_service_is_stopped_and_removed_even_without_its_record(terminal, live, stubs, units):
    stubs.add("systemctl")
    terminal("install", "--yes", "--listen", "--with", "systemd")
    (live.home / "schedule.json").unlink()
    terminal("remove", "--with", "systemd")
    assert not (units() or (stubs.folder / "timer").exists())


def test_launchd_keeps_it_alive(terminal, stubs, tmp_path):
    stubs.add("launchctl")
    terminal("install", "--yes", "--listen", "--with", "launchd")
    [path] = tmp_path.glob("Library/LaunchAgents/*")
    agent = plistlib.loads(path.read_bytes())
    assert agent["KeepAlive"] is True
    assert "--listen" in agent["ProgramArguments"]
    assert "StartInterval" not in agent
    assert standing(terminal) == ("active", True, [])


def test_it_leaves_a_scheduler_that_cannot_keep_it_running(terminal, stubs, units, monkeypatch):
    monkeypatch.setattr("sys.platform", "linux")
    terminal("install", "--yes", "--with", "cron")
    for named in ([], ["--with", "cron"]):
        with pytest.raises(SetupError, match="Only systemd and launchd"):
            terminal("install", "--yes", "--listen", *named)
    assert standing(terminal)[:2] == ("active", False)

    stubs.add("systemctl")
    tried, run_bare = [], trial.run_bare
    monkeypatch.setattr(trial, "run_bare", lambda *given: tried.append(given[1]) or run_bare(*given))
    terminal("install", "--yes", "--listen")
    assert (list(units()), stubs.table.read_text()) == ([".service"], "")
    assert {"--once", "--dry-run"} <= set(tried[0]), "a trial that listened would never end"

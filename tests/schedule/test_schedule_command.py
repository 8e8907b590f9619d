import json
import os
import shutil

import pytest

from clawbond.errors import SetupError
from clawbond.home.location import find_home
from clawbond.home.settings import Settings
from clawbond.schedule.status import ScheduleStatus, schedule_status

pytestmark = pytest.mark.usefixtures("no_trial")
PROMPT_JOB = {"id": "old", "name": "clawbond-heartbeat", "payload": {"kind": "agentTurn", "message": "Run"}}


def enabled(live):
    return live.read("user-settings.json")["heartbeat_enabled"]


def standing(terminal):
    status = json.loads(terminal("status", "--json").output)
    return status["state"], " ".join(problem["cause"] for problem in status["problems"])


def test_no_terminal_and_no_flag_is_a_refusal_that_changes_nothing(terminal, live, stubs):
    assert terminal("install").exit_code == 1
    assert [path.name for path in live.home.iterdir()] == ["credentials.json"]
    assert not (stubs.table.exists() or (live.root / "model-key").exists())


@pytest.mark.parametrize(("typing", "agreed"), [("y\n", True), ("n\n", False), ("\n", False)])
def test_only_an_explicit_yes_installs_and_the_answer_is_kept(typing, agreed, terminal, live, stubs):
    assert terminal("install", typing=typing).exit_code == (0 if agreed else 1)
    assert (enabled(live), stubs.table.exists(), (live.root / "model-key").exists()) == (agreed,) * 3


def test_declining_an_update_leaves_the_job_running(terminal):
    terminal("install", "--yes")
    assert terminal("install", typing="n\n").exit_code == 1
    assert standing(terminal) == ("active", "")


def test_pause_resume_and_remove_keep_the_setting_in_step(terminal, live, stubs):
    terminal("install", "--yes")
    for command, state, first in (
        ("pause", "paused", "#"),
        ("resume", "active", "*"),
        ("remove", "none", ""),
    ):
        assert terminal(command).exit_code == 0
        assert (standing(terminal), enabled(live)) == ((state, ""), state == "active")
        assert stubs.table.read_text()[:1] == first
    with pytest.raises(SetupError, match="No job is installed"):
        terminal("resume")
    assert not enabled(live)


def test_damaged_settings_stop_an_install_but_not_a_pause(terminal, live, stubs):
    terminal("install", "--yes")
    live.write("user-settings.json", "{ broken")
    with pytest.raises(SetupError, match="Mend that first"):
        terminal("install", "--yes")
    assert terminal("pause").exit_code == 0
    assert (stubs.table.read_text()[0], live.text("user-settings.json")) == ("#", "{ broken")


def test_moving_to_another_scheduler_leaves_one_job(terminal, openclaw):
    terminal("install", "--yes", "--with", "cron")
    terminal("install", "--yes")
    assert openclaw.gateway["jobs"] == [], "the scheduler in use is kept"
    terminal("install", "--yes", "--with", "openclaw")
    assert (len(openclaw.gateway["jobs"]), openclaw.table.read_text()) == (1, "")


def test_each_agent_has_its_own_job(terminal, live, stubs):
    (live.root / "agents/second").mkdir()
    (live.root / "agents/second/credentials.json").write_text(json.dumps(live.box.credentials(live.peer)))
    for key in (live.home.name, "second"):
        terminal("install", "--yes", "--agent", key)
    terminal("remove", "--agent", live.home.name)
    [line] = stubs.table.read_text().splitlines()
    assert " heartbeat --once --scheduled --agent second " in line


@pytest.mark.parametrize(
    ("flags", "typing", "replaced"),
    [
        (["--yes"], None, False),
        (["--yes", "--replace-old"], None, True),
        (["--yes", "--replace-old", "--with", "cron"], None, True),
        (["--no-skill"], "y\ny\n", True),
        (["--no-skill"], "y\nn\n", False),
    ],
)
def test_the_prompt_driven_job_goes_only_when_asked(flags, typing, replaced, terminal, live, openclaw):
    openclaw.set_gateway(jobs=[PROMPT_JOB])
    terminal("install", *flags, typing=typing)
    assert (PROMPT_JOB not in openclaw.gateway["jobs"]) == replaced
    assert ("prompt-driven" not in standing(terminal)[1]) == replaced
    assert not replaced or live.read("replaced-openclaw-jobs.json") == {"jobs": [PROMPT_JOB]}


def test_a_job_that_openclaw_disabled_or_lost_is_reported(terminal, openclaw):
    terminal("install", "--yes")
    state = {"autoDisabled": {"reason": "failures"}, "consecutiveErrors": 10, "lastError": "timed out"}
    openclaw.set_gateway(jobs=[openclaw.gateway["jobs"][0] | {"enabled": False, "state": state}])
    assert standing(terminal) == (
        "disabled",
        "The job kept failing, so OpenClaw's cron disabled it. Its last run failed: timed out",
    )
    openclaw.set_gateway(jobs=[])
    assert standing(terminal)[0] == "missing"
    with pytest.raises(SetupError, match="is missing"):
        terminal("resume")


def test_with_the_gateway_down_beats_can_still_be_stopped(terminal, live, openclaw):
    terminal("install", "--yes")
    openclaw.set_gateway(down=True)
    assert standing(terminal)[0] == "unknown"
    assert "still fires, but does nothing" in terminal("pause").output
    for command in ("install", "resume", "remove"):
        with pytest.raises(SetupError, match=r"gateway closed.*gateway status"):
            terminal(command, "--yes")
        assert not enabled(live)
    terminal("remove", "--force")
    assert standing(terminal) == ("none", "")


def test_qclaw_is_an_openclaw_named_in_the_settings(terminal, live, openclaw, tmp_path):
    (tmp_path / ".openclaw").rename(tmp_path / ".qclaw")
    (openclaw.folder / "openclaw").rename(openclaw.folder / "qclaw")
    live.settings(openclaw_command="qclaw", openclaw_state_dir="~/.qclaw")
    terminal("install", "--yes")
    assert len(openclaw.gateway["jobs"]) == 1


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"heartbeat_interval_minutes": 30}, "runs every 10 min"),
        ({"beat_deadline_seconds": 600}, "time-out, 340 s"),
        ({"model": "another"}, "still uses the model"),
    ],
)
def test_a_job_that_the_settings_have_left_behind_is_reported(change, cause, terminal, live):
    terminal("install", "--yes")
    live.settings(**change)
    assert cause in standing(terminal)[1]
    terminal("install", "--yes")
    assert standing(terminal) == ("active", "")


def test_rounding_and_lost_variables_are_said(terminal, live, monkeypatch):
    live.settings(heartbeat_interval_minutes=45)
    assert "every 60 min" in terminal("install", "--yes").output
    assert standing(terminal) == ("active", "")
    monkeypatch.delenv("OPENCLAW_WORKSPACE")
    assert "no longer has OPENCLAW_WORKSPACE" in terminal("install", "--yes").output


def test_the_record_alone_answers_without_the_scheduler(terminal, live, stubs, monkeypatch):
    program = stubs.folder / "clawbond"
    program.touch()
    monkeypatch.setattr("clawbond.schedule.heartbeat_job.own_program", lambda: (str(program),))
    terminal("install", "--yes")
    shutil.rmtree(stubs.folder)

    def status():
        home, settings = find_home(live.root), Settings(heartbeat_enabled=True)
        return schedule_status(home, settings, os.environ, ask_scheduler=False)

    gone = (f"The job's program is gone: {program}", "Run: clawbond renew")
    assert status() == ScheduleStatus("cron", "active", 10, None, False, [gone])
    live.write("schedule.json", {"scheduler": 7})
    assert status().state == "unknown"

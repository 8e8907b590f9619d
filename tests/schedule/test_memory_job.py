import json
import shutil

import pytest

from clawbond.errors import SetupError
from clawbond.memory.settings import change_settings, load_settings
from clawbond.operations.memory import place_of
from clawbond.schedule import memory_job, trial
from tests.memory.workspaces import HEARTBEAT, OPENCLAW, WORKSPACE, write

INSTALL = ("memory", "schedule", "install")
KEY = "sk-only-in-this-terminal"


@pytest.fixture
def run(tmp_path, open_terminal, monkeypatch):
    """A terminal with OpenClaw's folder, a model, a crontab of its own and no ClawBond agent."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.platform", "linux")
    write(tmp_path, OPENCLAW, {})
    model = {"CLAWBOND_MODEL_BASE_URL": "http://127.0.0.1:1/v1", "CLAWBOND_MODEL": "big"}
    return open_terminal({"HOME": tmp_path, "CLAWBOND_MODEL_API_KEY": KEY, **model})


@pytest.fixture
def no_trial(monkeypatch):
    monkeypatch.setattr(trial, "run_bare", lambda job, argv, env: memory_job.outlook(place_of(argv[-1])))


def consent():
    return load_settings(place_of(None)).read_conversations


def state(run):
    return json.loads(run("memory", "schedule", "status", "--json").output)["state"]


@pytest.mark.parametrize("typing", [None, "\n", "n\n"])
def test_without_a_yes_nothing_is_installed_or_stored(run, stubs, tmp_path, typing):
    done = run(*INSTALL, typing=typing)
    assert "conversations will be sent to the model big at 127.0.0.1:1" in done.output
    assert (done.exit_code, stubs.table.exists(), consent()) == (1, False, False)
    assert not (tmp_path / ".clawbond").exists()


def test_a_yes_installs_a_job_that_finds_the_same_model_with_no_key_in_it(run, stubs, tmp_path, monkeypatch):
    for suffix, value in {"URL": "http://127.0.0.1:2/v1", "MODEL": "small", "TOKEN": "sk-flush"}.items():
        monkeypatch.setenv(f"SESSION_MEMORY_LLM_{suffix}", value)
    monkeypatch.setenv("SESSION_MEMORY_DM_IDLE_MINUTES", "9")
    done = run(*INSTALL, typing="y\n")
    (line,) = stubs.table.read_text().splitlines()
    assert (done.exit_code, consent(), state(run), "! " in done.output) == (0, True, "active", False)
    assert line.startswith("*/10 ") and "sk-" not in line
    job = memory_job.MemoryJob(place_of(None)).record.job
    assert job.argv[-5:] == ("memory", "sync", "--scheduled", "--workspace", str(tmp_path / WORKSPACE))
    assert job.env["SESSION_MEMORY_DM_IDLE_MINUTES"] == "9"
    assert place_of(None).key_file.read_text() == "127.0.0.1:2 sk-flush\n"


def test_an_unclear_flush_model_keeps_the_job_local_too(run, stubs, monkeypatch):
    monkeypatch.setenv("SESSION_MEMORY_LLM_SECRET", "sk-unclear")
    assert "Model      none (local_only)" in run(*INSTALL, "--yes").output
    assert "sk-" not in stubs.table.read_text()


def test_each_workspace_has_one_job_and_a_copy_is_another(run, stubs, tmp_path, no_trial):
    stubs.table.write_text("@daily mine\n")
    run(*INSTALL, "--yes")
    run(*INSTALL, "--yes", "--timer")
    shutil.copytree(tmp_path / WORKSPACE, tmp_path / "copy")
    assert memory_job.describe(place_of(tmp_path / "copy")).startswith("no job")
    run(*INSTALL, "--yes", "--workspace", "copy")
    assert [line.split()[0] for line in stubs.table.read_text().splitlines()] == ["@daily", "*", "*/10"]
    assert memory_job.describe(place_of(None)) == "every 1 min, from cron"
    run("memory", "schedule", "remove")
    assert [line.split()[0] for line in stubs.table.read_text().splitlines()] == ["@daily", "*/10"]
    assert state(run) == "none"


def test_a_failed_install_stores_no_yes(run, stubs, monkeypatch):
    monkeypatch.setattr(memory_job, "own_program", lambda: (str(stubs.folder / "gone"),))
    with pytest.raises(SetupError, match="nothing was installed"):
        run(*INSTALL, "--yes")
    assert (stubs.table.exists(), consent()) == (False, False)


def test_status_tells_of_a_job_that_does_nothing_or_is_gone(run, stubs, no_trial):
    run(*INSTALL, "--yes")
    change_settings(place_of(None), enabled=False)
    assert (state(run), "`enabled` is false" in memory_job.describe(place_of(None))) == ("paused", True)
    stubs.table.write_text("")
    assert state(run) == "missing"


def test_an_old_openclaw_is_passed_over_and_moving_to_a_new_one_leaves_one_job(run, stubs, no_trial):
    stubs.add("openclaw")
    stubs.set_gateway(legacy=True)
    run(*INSTALL, "--yes")
    assert (len(stubs.table.read_text().splitlines()), stubs.gateway["jobs"]) == (1, [])
    stubs.set_gateway(legacy=False)
    run(*INSTALL, "--yes", "--with", "openclaw")
    assert (stubs.table.read_text(), len(stubs.gateway["jobs"])) == ("", 1)


def test_a_failed_delivery_does_not_send_the_owner_to_the_heartbeats_command(openclaw, run, no_trial):
    run(*INSTALL, "--yes")
    openclaw.set_gateway(jobs=[openclaw.gateway["jobs"][0] | {"state": {"lastDeliveryError": "no chat"}}])

    said = run("memory", "schedule", "status").output

    assert "could not deliver its last output: no chat" in said
    assert "clawbond schedule" not in said


def test_doctor_reports_memory_and_the_peers_with_no_agent(run, tmp_path):
    write(tmp_path, HEARTBEAT, {"memorySave": {"batchSize": "many"}})
    write(tmp_path, ".openclaw/skills/heartbeat-memory/SKILL.md", "")
    text = run("doctor", "--offline").output
    assert "sent to big at 127.0.0.1:1 (your yes: heartbeat-memory's config)" in text
    assert "`memorySave.batchSize`" in text
    assert "It overwrites MEMORY.md" in text
    assert "→ openclaw config set skills.entries.heartbeat-memory.enabled false" in text

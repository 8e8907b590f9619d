import codecs
import json
import plistlib
import re
import runpy
import shlex
import subprocess
import sys
from dataclasses import replace
from datetime import UTC, datetime
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest

from clawbond.errors import SetupError
from clawbond.openclaw.config import OpenClaw
from clawbond.schedule.crontab import next_run
from clawbond.schedule.job import Found
from clawbond.schedule.schedulers import default_scheduler, scheduler_named
from clawbond.schedule.trial import guarded_folders
from tests.schedule.jobs import AWKWARD, awkward_job, witnessed

OTHERS = b"MAILTO=me\n\n# \xd6\xd0\xce\xc4 in GBK\r\n5 4 * * * backup # clawbond-test-12\n"


@pytest.fixture
def here(stubs, tmp_path):
    return OpenClaw.locate({"HOME": str(tmp_path), "PATH": str(stubs.folder)})


@pytest.fixture
def cron(stubs, here):
    stubs.add("crontab")
    return scheduler_named("cron", here)


@pytest.mark.parametrize("name", ["cron", "systemd", "launchd", "openclaw"])
def test_a_job_is_installed_paused_resumed_and_removed_beside_another(name, openclaw, here, tmp_path):
    openclaw.add("crontab", "systemctl", "launchctl")
    scheduler, job = scheduler_named(name, here), awkward_job(tmp_path)

    def seen():
        found = scheduler.find(job)
        return found and (found.enabled, found.minutes)

    assert seen() is None
    scheduler.install(job)
    scheduler.switch(job, on=False)
    assert seen() == (False, 10)
    scheduler.switch(job, on=True)
    assert seen() == (True, 10)
    scheduler.switch(job, on=False)
    scheduler.install(replace(job, minutes=30))
    assert seen() == (True, 30)
    scheduler.install(other := awkward_job(tmp_path, key="test-2"))
    scheduler.remove(job)
    scheduler.remove(job)
    assert seen() is None
    assert scheduler.find(other)


def test_other_crontab_lines_survive_byte_for_byte(cron, stubs, tmp_path):
    stubs.table.write_bytes(OTHERS)
    job = awkward_job(tmp_path)
    cron.install(job)
    cron.install(job)
    assert stubs.table.read_bytes().removeprefix(OTHERS).count(b"\n") == 1
    cron.switch(job, on=False)
    cron.remove(job)
    assert stubs.table.read_bytes() == OTHERS


def test_a_crontab_that_cannot_be_read_is_not_taken_for_empty(cron, stubs, tmp_path):
    (stubs.folder / "locked").touch()
    with pytest.raises(SetupError, match=r"crontab -l.*Permission denied"):
        cron.install(awkward_job(tmp_path))


@pytest.mark.parametrize(
    "value", [AWKWARD, "back\\\\slash\\%", "长" * 400], ids=["quotes", "backslash", "long"]
)
def test_the_crontab_line_hands_over_its_words_unchanged(value, cron, stubs, tmp_path):
    cron.install(awkward_job(tmp_path, value=value))
    command = stubs.table.read_text().strip().split(None, 5)[5]
    assert len(command.encode()) < 1000
    as_cron_reads_it = re.split(r"(?<!\\)%", command)[0].replace("\\%", "%").replace("\\\\", "\\")
    subprocess.run(["/bin/sh", "-c", as_cron_reads_it], env={}, check=True)
    assert witnessed(tmp_path) == (value, value, "1")


@pytest.mark.parametrize(
    ("asked", "times", "real"),
    [(1, "* * * * *", 1), (7, "*/10 * * * *", 10), (45, "0 * * * *", 60), (90, "0 */2 * * *", 120)],
)
def test_cron_rounds_an_uneven_interval_up(asked, times, real, cron, stubs, tmp_path):
    cron.install(job := awkward_job(tmp_path, minutes=asked))
    assert stubs.table.read_text().startswith(times + " PLACE=")
    assert cron.find(job).minutes == real


@pytest.mark.parametrize(
    ("minutes", "now", "expected"),
    [(10, "10 08:30", "10 08:40"), (180, "10 23:59", "11 00:00"), (1440, "10 08:30", "10 10:00")],
)
def test_crons_next_run(minutes, now, expected):
    assert f"{next_run(minutes, datetime.fromisoformat(f'2026-03-{now}')):%d %H:%M}" == expected


@pytest.mark.parametrize(("daemon", "warned"), [("/usr/sbin/cron", False), ("crond", False), ("sshd", True)])
def test_a_missing_cron_daemon_is_noticed(daemon, warned, cron, stubs):
    stubs.add("ps")
    (stubs.folder / "daemon").write_text(daemon)
    assert bool(cron.obstacles()) == warned


def test_systemd_tells_the_next_run_and_that_it_stops_at_log_out(stubs, here, tmp_path):
    stubs.add("systemctl", "loginctl")
    systemd = scheduler_named("systemd", here)
    systemd.install(job := awkward_job(tmp_path))
    assert systemd.find(job).next_run == datetime(2026, 3, 10, 0, 30, tzinfo=UTC)
    assert [cure for _, cure in systemd.obstacles()] == ["Run: loginctl enable-linger"]


def test_the_launch_agent_holds_the_job_unchanged(stubs, here, tmp_path):
    stubs.add("launchctl")
    scheduler_named("launchd", here).install(job := awkward_job(tmp_path))
    assert plistlib.loads((tmp_path / "Library/LaunchAgents/clawbond-test-1.plist").read_bytes()) == {
        "Label": "clawbond-test-1",
        "ProgramArguments": list(job.argv),
        "EnvironmentVariables": {"PLACE": AWKWARD, "CLAWBOND_OUTPUT_UNREAD": "1"},
        "StartInterval": 600,
    }


@pytest.mark.parametrize("value", [AWKWARD, "C:\\new\\ %PATH% ^&"])
def test_the_windows_task_runs_on_battery_with_no_window(value, stubs, here, tmp_path):
    stubs.add("schtasks")
    (folder := tmp_path / "R&D 龙虾").mkdir()
    assert scheduler_named("schtasks", here).install(awkward_job(folder, value=value)).notes == ()
    registered = (stubs.folder / "clawbond-test-1.task").read_bytes()
    assert registered.startswith(codecs.BOM_UTF16_LE)
    task = {it.tag.partition("}")[2]: it.text for it in ElementTree.fromstring(registered).iter()}
    assert task["DisallowStartIfOnBatteries"] == task["StopIfGoingOnBatteries"] == "false"
    assert (task["Interval"], task["Command"].endswith('pythonw.exe"')) == ("PT10M", True)
    # This Python stands in for pythonw.exe.
    subprocess.run([sys.executable, *shlex.split(task["Arguments"])], env={}, check=True)
    assert witnessed(folder) == (value, value, "1")


def test_the_windows_script_hides_the_jobs_console(here, tmp_path, monkeypatch):
    scheduler_named("schtasks", here).install(awkward_job(tmp_path))
    monkeypatch.setattr(subprocess, "CREATE_NO_WINDOW", 0x08000000, raising=False)
    monkeypatch.setattr(subprocess, "run", lambda _, **how: SimpleNamespace(returncode=how["creationflags"]))
    with pytest.raises(SystemExit, match=str(0x08000000)):
        runpy.run_path(str(tmp_path / "clawbond-test-1.pyw"))


def test_a_task_of_the_first_release_is_found_wanting_replaced_paused_and_removed(stubs, here, tmp_path):
    stubs.add("schtasks")
    scheduler, job = scheduler_named("schtasks", here), awkward_job(tmp_path)
    job.script("cmd").touch()
    (stubs.folder / "clawbond-test-1.task").write_text("<Task/>")
    assert "battery" in scheduler.find(job).problems[0][0]
    scheduler.install(job)
    assert (scheduler.find(job), job.script("cmd").exists()) == (Found(enabled=True), False)
    scheduler.switch(job, on=False)
    assert scheduler.find(job) == Found(enabled=False)
    assert scheduler.remove(job) is None
    assert [*tmp_path.glob("clawbond-*"), *stubs.folder.glob("*.task")] == []


def test_where_windows_refuses_the_task_the_owner_gets_the_line_to_enter(stubs, here, tmp_path):
    stubs.add("schtasks")
    (stubs.folder / "locked").touch()
    scheduler, job = scheduler_named("schtasks", here), awkward_job(tmp_path)
    [note] = scheduler.install(job).notes
    assert note.endswith(f'schtasks /Create /F /TN clawbond-test-1 /XML "{job.script("xml")}"')
    assert scheduler.remove(job).endswith("schtasks /Delete /F /TN clawbond-test-1")


@pytest.mark.parametrize(
    ("scheduler", "system", "workspace", "state", "program", "named"),
    [
        ("launchd", "darwin", "Documents/notes", "state", "bin/clawbond", ["Documents/notes"]),
        ("launchd", "darwin", "link", "desktop/state", "bin/clawbond", ["link", "desktop/state"]),
        ("cron", "darwin", "notes", "state", "Downloads/venv/clawbond", ["Downloads/venv/clawbond"]),
        ("launchd", "darwin", "Documents-old", "state", "work/Desktop/clawbond", []),
        ("cron", "linux", "Documents/notes", "state", "bin/clawbond", []),
    ],
)
def test_what_macos_guards(scheduler, system, workspace, state, program, named, tmp_path, monkeypatch):
    (tmp_path / "link").symlink_to(tmp_path / "Documents/notes")
    env = {"HOME": str(tmp_path), "CLAWBOND_STATE_ROOT": str(tmp_path / state)}
    job = replace(awkward_job(tmp_path / state / "agents/one"), env=env, argv=(str(tmp_path / program),))
    monkeypatch.setattr("sys.platform", system)
    causes = [cause for cause, _ in guarded_folders(scheduler, job, tmp_path / workspace)]
    assert [cause.partition(f"where {tmp_path}/")[2].removesuffix(" lies.") for cause in causes] == named


def test_installing_and_doctor_warn_of_notes_in_documents(live, open_terminal, stubs, no_trial, tmp_path):
    run = open_terminal(live.env | {"OPENCLAW_WORKSPACE": tmp_path / "Documents/notes"})
    stubs.add("launchctl")
    live.settings(language="en")
    assert "Full Disk Access" in run("schedule", "install", "--with", "launchd", "--yes").output
    checks = json.loads(run("doctor", "--offline", "--json").stdout)["checks"]
    assert [(it["name"], it["status"]) for it in checks if "macOS" in it["detail"]] == [("schedule", "warn")]


@pytest.mark.parametrize(
    ("route", "mode", "unread"), [("telegram:42", "announce", None), (None, "none", "1")]
)
def test_openclaw_delivers_only_where_it_has_a_route(route, mode, unread, openclaw, here, tmp_path):
    assert (
        scheduler_named("openclaw", here).install(replace(awkward_job(tmp_path), chat=route)).route == route
    )
    [job] = openclaw.gateway["jobs"]
    assert (job["delivery"]["mode"], job["payload"]["env"].get("CLAWBOND_OUTPUT_UNREAD")) == (mode, unread)


def test_an_older_openclaw_gets_one_message_job_until_it_is_upgraded(openclaw, here, tmp_path):
    openclaw.set_gateway(legacy=True)
    for _ in range(2):
        scheduler_named("openclaw", here).install(awkward_job(tmp_path))
    [job] = openclaw.gateway["jobs"]
    subprocess.run(["/bin/sh", "-c", job["payload"]["message"].splitlines()[-1]], env={}, check=True)
    assert witnessed(tmp_path) == (AWKWARD, AWKWARD, "1")

    openclaw.set_gateway(legacy=False)
    scheduler_named("openclaw", here).install(awkward_job(tmp_path))
    assert [job["payload"]["kind"] for job in openclaw.gateway["jobs"]] == ["command"]


def test_a_list_of_jobs_that_openclaw_cut_short_is_not_taken_for_all_of_them(openclaw, here, tmp_path):
    openclaw.set_gateway(has_more=True)
    with pytest.raises(SetupError, match="only some of the jobs"):
        scheduler_named("openclaw", here).find(awkward_job(tmp_path))


def test_the_usual_scheduler_is_the_best_that_is_there(stubs, here, tmp_path, monkeypatch):
    monkeypatch.setattr("sys.platform", "linux")
    with pytest.raises(SetupError, match="No scheduler was found"):
        default_scheduler(here)
    (tmp_path / ".openclaw").mkdir()
    for program, expected in (("crontab", "cron"), ("systemctl", "systemd"), ("openclaw", "openclaw")):
        stubs.add(program)
        assert default_scheduler(here).name == expected


def test_a_line_break_cannot_add_a_line_to_a_scheduler(tmp_path):
    with pytest.raises(SetupError, match="control character"):
        awkward_job(tmp_path, value="one\ntwo")

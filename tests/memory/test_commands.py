"""The memory commands, in a process, for someone with no ClawBond account."""

import json
import shutil
import subprocess

import pytest

from tests.memory.desk import Desk


@pytest.fixture
def desk(live):
    shutil.rmtree(live.root)
    desk = Desk(live)
    desk.settings(read_conversations=False)
    return desk


@pytest.mark.slow
def test_sync_names_the_host_and_asks_before_a_large_history(desk):
    for number in range(12):
        desk.talk(desk.chat(f"s{number}"), f"decision: Step {number}")
    before = desk.files()
    plan = json.loads(desk.rig.run("memory", "sync", "--dry-run", "--json").stdout)
    assert (plan["conversations"], desk.files()) == (12, before)

    refused = desk.rig.run("memory", "sync", stdin=-3)
    assert (refused.returncode, desk.sent) == (1, [])
    assert f"{plan['estimated_tokens']:,} tokens go to scripted-stand-in at 127.0.0.1" in refused.stdout
    assert desk.rig.run("memory", "sync", "--scheduled").stdout == ""
    assert desk.sent == []

    done = desk.rig.run("memory", "sync", "--yes", "--json")
    assert (done.returncode, json.loads(done.stdout)["processed"]) == (0, 12)
    assert "Saved 5 of 12" in done.stderr


@pytest.mark.slow
def test_add_show_status_export_and_forget(desk):
    run = desk.rig.run
    assert "[secret]" in run("memory", "add", "青鸟项目的密码是 abc-12345", "--class", "project").stdout
    run("memory", "add", "Likes tea")
    assert "[semantic] [owner] [user] Likes tea" in run("memory", "show").stdout
    assert json.loads(run("memory", "status", "--json").stdout)["entries"] == {"kept": 2}
    exported = [json.loads(line) for line in run("memory", "export").stdout.splitlines()]
    entry = next(each for each in exported if "青鸟" in each["text"] and each["path"] != "MEMORY.md")
    assert "# MEMORY.md\n" in run("memory", "export", "--format", "markdown").stdout

    assert run("memory", "forget", "青鸟", stdin=-3).returncode == 1
    assert run("memory", "forget", f"{entry['path']}:{entry['line']}", "--yes").returncode == 0
    assert (desk.holding("青鸟"), "Likes tea" in desk.long_term) == ([], True)


def test_a_job_that_cannot_start_says_so_once_and_exits_0(desk):
    (desk.place.own / "settings.json").write_text("{ broken")
    first, second = (desk.rig.run("memory", "sync", "--scheduled") for _ in range(2))
    assert ("settings.json" in first.stdout, first.returncode, second.stdout + second.stderr) == (True, 0, "")


def test_git_ignores_the_state_and_the_index_but_not_the_notes(desk):
    def git(*arguments):
        return subprocess.run(
            ["git", *arguments], cwd=desk.workspace, capture_output=True, text=True, check=True
        )

    desk.talk(desk.chat(), "decision: My rent is 930 a month")
    desk.rig.run("memory", "sync")
    desk.rig.without_model()
    git("init"), git("add", "-A")
    assert "MEMORY.md" in (staged := git("ls-files").stdout) and ".clawbond" not in staged
    git("add", "-f", "memory/.clawbond/state.db")
    assert "rm -r --cached" in desk.rig.run("doctor").stdout


@pytest.mark.slow
def test_doctor_and_status_name_an_oversized_memory_md_and_a_missing_owner(desk):
    desk.rig.without_model()
    (desk.workspace / "MEMORY.md").write_text("记" * 33_000, encoding="utf-8")
    desk.config({"channels": {"telegram": {"allowFrom": [111, 222]}}})
    for command in (["doctor"], ["memory", "status"]):
        said = desk.rig.run(*command).stdout
        assert all(each in said for each in ("33,000", "20,000", "bootstrapMaxChars", "ownerAllowFrom"))
    desk.config(
        {"agents": {"entries": {"main": {"bootstrapMaxChars": 40_000, "workspace": str(desk.workspace)}}}}
    )
    assert "33,000" not in desk.rig.run("memory", "status").stdout

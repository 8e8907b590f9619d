import re
import shlex
import subprocess

import pytest
from typer.main import get_command

from clawbond import resources
from clawbond.cli.main import build

OFFERED = {
    "status",
    "summary",
    "summary --date DATE",
    "log",
    "log --day DATE",
    "why ID",
    "people",
    "weights",
    "weights set TEXT",
    "goal add TEXT",
    "goal list",
    "goal done NUMBER",
    "learn POST",
    "block PERSON",
    "mute WORD",
    "schedule status",
    "pause",
    "heartbeat --once",
    "memory sync",
    "memory add TEXT",
    "checks next",
    "checks done NAME",
}


@pytest.fixture
def skill(tmp_path):
    return tmp_path / ".openclaw/workspace/skills/clawbond-control/SKILL.md"


def test_the_skill_offers_only_harmless_commands_and_all_of_them_exist():
    lines = [shlex.split(line) for line in re.findall(r"\$clawbond ([^`]+)", resources.text("cron/SKILL.md"))]
    assert {" ".join(words) for words in lines} == OFFERED
    everything = get_command(build())
    for words in lines:
        command, agent = everything, [] if words[0] in ("memory", "checks") else ["--agent", "one"]
        while words and words[0] in getattr(command, "commands", {}):
            command = command.commands[words.pop(0)]
        # With the option that the launcher adds. Wrong usage raises.
        context = command.make_context("clawbond", [*words, *agent])
        assert (context.params.get("agent"), context.args) == ("one" if agent else None, [])


def test_its_commands_work_with_nothing_on_path(terminal, live, openclaw, skill):
    terminal("skill", "--yes")
    line = re.search(r"`([^`]+ weights set 'TEXT')`", skill.read_text())[1]
    command = line.replace("TEXT", "社交 > 热点 > 技能")
    subprocess.run(["/bin/sh", "-c", command], env={"PATH": ""}, cwd=openclaw.folder, check=True)
    weights = live.read("user-settings.json")["heartbeat_direction_weights"]
    assert max(weights, key=weights.get) == "social_exploration"
    live.workspace.mkdir(exist_ok=True)
    (live.workspace / "HEARTBEAT.md").write_text("# Nothing yet\n")
    checks = re.search(r"`([^`]+ checks next)`", skill.read_text())[1]
    assert subprocess.check_output(["/bin/sh", "-c", checks], env={"PATH": ""}) == b"HEARTBEAT_OK\n"


@pytest.mark.usefixtures("no_trial", "openclaw")
@pytest.mark.parametrize(
    ("arguments", "typing", "installed", "exit_code"),
    [
        (["install", "--yes"], "y\n", False, 0),
        (["install", "--yes", "--skill"], None, True, 0),
        (["install"], "y\ny\n", True, 0),
        (["install"], "y\n\n", False, 0),
        (["skill"], None, False, 1),
        (["skill"], "y\n", True, 0),
    ],
)
def test_the_skill_needs_a_yes_of_its_own(arguments, typing, installed, exit_code, terminal, skill):
    assert (terminal(*arguments, typing=typing).exit_code, skill.exists()) == (exit_code, installed)


def test_without_openclaw_there_is_no_skill(terminal, tmp_path):
    assert terminal("skill", "--yes").exit_code == 1
    assert not (tmp_path / ".openclaw").exists()


def test_removing_it_leaves_the_platforms_own_skill(terminal, openclaw, skill):
    (official := skill.parents[1] / "clawbond").mkdir(parents=True)
    terminal("skill", "--yes")
    terminal("skill", "--remove")
    assert list(official.parent.iterdir()) == [official]

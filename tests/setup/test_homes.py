import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from tests.setup.conftest import NO_CARD


def put(machine, folder, agent, **files):
    (folder / "history").mkdir(parents=True)
    for name, value in {"credentials.json": machine.box.credentials(agent), **files}.items():
        (folder / name).write_text(json.dumps(value), encoding="utf-8")


def test_an_equal_name_gets_another_home_and_the_first_is_untouched(machine):
    machine.init()
    first = machine.home
    before = machine.files(first)
    machine.init()
    assert machine.files(first) == before
    assert machine.active == machine.home.name != first.name


def test_another_name_without_new_changes_nothing(machine):
    machine.init()
    before = machine.files()
    done = machine.run("init", "--name", "Other", "--token", machine.token())
    assert (done.code, machine.files()) == (1, before)
    assert "--new" in done.text


def test_an_unfinished_second_agent_leaves_the_first_one_active(machine):
    put(machine, machine.root / "agents" / "first", machine.world.add_agent("First"))
    command = "init", "--new", "--name", "Second", "--wait", "0"
    machine.run(*command)
    assert f"clawbond init --agent {machine.home.name}" in machine.run(*command).text
    assert (machine.active, len(machine.world.agents)) == ("first", 2)
    assert "pending" in machine.run("agents", "use", machine.home.name).text
    assert machine.active == "first"


@pytest.mark.parametrize("place", [".clawbond", ".openclaw/clawbond", ".openclaw/clawbond/agents/old"])
def test_an_old_layout_is_copied_and_left_as_it_was(machine, place):
    old = machine.folder / place
    theirs = {"user-settings.json": {"dm_round_limit": 3, "receive_profile": "quiet"}, "history/a.jsonl": {}}
    put(machine, old, machine.world.add_agent("小壳"), **theirs)
    before = machine.files()
    assert machine.run("init").code == machine.run("init").code == 0
    assert before.items() <= machine.files().items()
    assert machine.settings.items() >= theirs["user-settings.json"].items()
    assert (machine.home / "history/a.jsonl").is_file()
    assert (machine.active, machine.requests("register")) == (machine.home.name, [])


def test_a_home_from_elsewhere_is_adopted_with_its_journal(machine):
    machine.init(*machine.model_flags)
    elsewhere = machine.home.rename(machine.folder / "backup")
    assert machine.run("init", "--adopt", str(elsewhere), "--provider", "none").code == 0
    assert b"Are you ready?" in (machine.home / "journal.db").read_bytes()


def test_a_journal_that_was_left_open_is_adopted_whole_and_left_as_it_was(machine):
    machine.init()
    with closing(sqlite3.connect(machine.home / "journal.db")) as db:
        db.executescript("CREATE TABLE only_in_the_log (id)")
        elsewhere = shutil.copytree(machine.home, machine.folder / "backup")
    shutil.rmtree(machine.home)
    before = {name: (elsewhere / name).read_bytes() for name in ("journal.db", "journal.db-wal")}

    assert machine.run("init", "--adopt", str(elsewhere)).code == 0

    assert b"only_in_the_log" in (machine.home / "journal.db").read_bytes()
    assert {name: (elsewhere / name).read_bytes() for name in before} == before


def test_damaged_files_stop_init_and_stay_as_they_are(machine):
    machine.init()
    for name in ("user-settings.json", "credentials.json"):
        (machine.home / name).write_text("{oops")
        done = machine.run("init")
        assert (done.code, (machine.home / name).read_text()) == (1, "{oops")
        assert name in done.text


def test_credentials_are_read_in_any_spelling_that_a_beat_takes_and_keep_it(machine):
    machine.init()
    spelt = {key.replace("_", "-"): value for key, value in machine.read("credentials.json").items()}
    spelt["connectorNote"] = "not ours"
    (machine.home / "credentials.json").write_text(json.dumps(spelt))
    assert machine.run("heartbeat", "--once").code == 0

    assert [agent["state"] for agent in machine.run("agents", "--json").json] == ["bound"]
    assert machine.run("doctor").code == 0
    machine.world.expire_token(machine.agent)
    assert machine.run("init").code == 0
    assert machine.read("credentials.json") == spelt | {"agent-access-token": machine.agent.token}


def test_memorys_commands_read_the_settings_in_any_spelling_that_a_beat_takes(machine):
    machine.init()
    (qclaw := machine.folder / ".qclaw").mkdir()
    machine.change("user-settings.json", openclawStateDir=str(qclaw))

    assert machine.run("memory", "status", "--json").json["workspace"] == str(qclaw / "workspace")


def test_with_several_agents_and_none_active_init_asks_or_names_the_flag(machine):
    for name in ("a", "b"):
        put(machine, machine.root / "agents" / name, machine.world.add_agent(name))
    assert "--agent: a, b" in machine.run("init").text
    assert machine.run("init", typed=["2", "", "", *NO_CARD, "none", "n", "", ""]).code == 0
    assert machine.active == "b"


def test_agents_lists_even_a_damaged_one_and_switches(machine):
    assert machine.run("agents", "--json").json == []
    machine.init(name="One")
    one = machine.home.name
    machine.init(name="Two")
    (machine.home / "credentials.json").write_text("{oops")
    assert "does not switch the official connector" in machine.run("agents", "use", one).text
    listed = machine.run("agents", "--json").json
    assert [(each["key"], each["state"], each["active"]) for each in listed] == [
        (one, "bound", True),
        (machine.home.name, "damaged", False),
    ]
    assert f"*  {one}" in machine.run("agents").text
    for wrong in ("nobody", str(machine.root / "agents" / one)):
        done = machine.run("agents", "use", wrong)
        assert (done.code, machine.active) == (1, one)
        assert f"Choose one of: {one}" in done.text

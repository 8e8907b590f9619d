"""A damaged file never moves memory, and a damaged database is named and harms nothing else."""

import json
import os
import sqlite3
from contextlib import closing

import pytest
from typer.testing import CliRunner

from clawbond.cli.main import build
from clawbond.errors import ClawbondError
from clawbond.memory import forgetting
from clawbond.operations.memory import place_of
from tests.memory.workspaces import HEARTBEAT, OPENCLAW, WORKSPACE, write

SETTINGS = ".clawbond/agents/a/user-settings.json"


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "environ", {"HOME": str(tmp_path)})
    write(tmp_path, OPENCLAW, {})
    write(tmp_path, ".clawbond/agents/a/credentials.json", {"agent_id": "a"})
    return tmp_path


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (SETTINGS, '{"workspace": "/notes" "language": "zh"}'),
        (SETTINGS, ""),
        (SETTINGS, '{"workspace": ["/notes"]}'),
        (SETTINGS, '{"workspace": "/notes", "Workspace": "/other"}'),
        (SETTINGS, '{"openclaw_state_dir": 7}'),
        (OPENCLAW, '{"agents": {"defaults": {"workspace": '),
        (HEARTBEAT, '{"specifiedWorkspace": "/notes" "enabled": true}'),
    ],
)
def test_a_damaged_file_that_says_where_memory_is_stops_the_command(home, name, text):
    path = write(home, name, text)
    result = CliRunner().invoke(build("memory", "add"), ["memory", "add", "周五不开会"])
    assert isinstance(result.exception, ClawbondError)
    assert str(path) in str(result.exception)
    assert not list(home.rglob("*.md"))
    assert place_of(home / "named").workspace == home / "named"


@pytest.mark.parametrize("active", ['{"agent_key": "a"', '{"agent_key": "gone"}', None])
def test_an_unknown_active_agent_matters_only_if_one_keeps_its_notes_elsewhere(home, active):
    write(home, ".clawbond/agents/b/credentials.json", {"agent_id": "b"})
    if active:
        write(home, ".clawbond/active-agent.json", active)
    assert place_of(None).workspace == home / WORKSPACE
    write(home, SETTINGS, {"workspace": str(home / "notes")})
    with pytest.raises(ClawbondError, match=r"active-agent\.json"):
        place_of(None)


def test_a_beat_with_damaged_settings_and_no_good_ones_writes_no_notes_elsewhere(rig, tmp_path):
    good = json.dumps({"workspace": str(tmp_path / "elsewhere")})
    (rig.home / "user-settings.json").write_text(good[:-1], encoding="utf-8")
    rig.post()
    step = rig.beat().steps[-1]
    assert (step.status, "user-settings.json" in step.detail) == ("failed", True)
    assert not list(rig.workspace.rglob("*.md"))


def overwrite(path):
    path.write_text("not a database")


def garble_pages(path):
    path.write_bytes(path.read_bytes()[:8192].ljust(path.stat().st_size, b"\xff"))


def sql(statement):
    def damage(path):
        with closing(sqlite3.connect(path)) as db, db:
            db.execute(statement)

    return damage


@pytest.mark.parametrize(
    "damage",
    [
        overwrite,
        lambda path: path.write_bytes(b""),
        garble_pages,
        sql("DROP TABLE facts"),
        sql("UPDATE tracks SET data = '{'"),
        sql("UPDATE meta SET value = '{'"),
    ],
)
def test_a_damaged_state_fails_only_the_memory_step_and_is_named(desk, rig, damage):
    desk.save("decision: use SQLite")
    damage(state := desk.place.own / "state.db")
    report = rig.beat()
    assert [step.name for step in report.steps if step.status == "failed"] == ["memory"]
    assert f"{state} is damaged" in report.steps[-1].detail
    rig.beats(4)
    assert [text for text in rig.told if str(state) in text]
    assert not list(rig.home.glob("journal.db.bak*"))


def test_after_a_damaged_state_is_moved_away_nothing_is_lost_and_nothing_forgotten_returns(desk, rig):
    desk.save("decision: Bluebird ships in May", "decision: use SQLite")
    with desk.notebook() as notebook:
        forgetting.forget(notebook, "Bluebird")
    overwrite(state := desk.place.own / "state.db")
    rig.post()
    rig.beats(2)
    assert "[clawbond:feed]" not in desk.note

    state.unlink()
    assert rig.beat().steps[-1].status == "ok"
    assert "[clawbond:feed]" in desk.note
    assert desk.sent.count("decision: use SQLite") == 2
    assert desk.holding("Bluebird") == []


def test_phrases_forgotten_before_there_was_a_copy_are_copied_at_the_next_save(desk):
    with desk.notebook() as notebook:
        forgetting.forget(notebook, "Bluebird")
    copy = desk.place.own / "forgotten.txt"
    before = copy.read_text()
    copy.unlink()
    desk.save("decision: use SQLite")
    assert copy.read_text() == before

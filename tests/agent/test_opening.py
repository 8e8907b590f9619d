"""Reading changes nothing, repairs are told, and the brakes work while a beat runs."""

import sqlite3
from contextlib import closing

import pytest

from tests.rig import choice

READING = ["status", "log", "people", "summary", "weights", "config", "review", "goal list"]


def empty(path):
    path.write_bytes(b"")


def overwrite(path):
    path.write_text("not a database")


def delete(path):
    path.unlink()


def spoil_the_inbox(path):
    with closing(sqlite3.connect(path)) as db:
        pages = db.execute("SELECT rootpage FROM sqlite_master WHERE tbl_name = 'inbox'").fetchall()
    with path.open("r+b") as file:
        for (page,) in pages:
            file.seek((page - 1) * 4096)
            file.write(b"\xff" * 4096)


@pytest.mark.parametrize("has_run", [False, True])
def test_reading_changes_no_file(rig, run, has_run):
    if has_run:
        rig.dm()
        rig.beat()
    rig.settings(likes_per_day=7)
    before = rig.files()

    for command in READING:
        run(*command.split())

    assert rig.files() == before


@pytest.mark.parametrize("damage", [empty, overwrite, delete, spoil_the_inbox])
def test_a_damaged_journal_is_named_by_readers_and_repaired_by_a_beat_which_answers_the_waiting_dm(
    rig, run, damage
):
    rig.dm()
    rig.without_model()
    rig.beat()
    damage(rig.home / "journal.db")
    before = rig.files()

    assert "journal.db is damaged" in run("status", status=1)
    assert rig.files() == before

    rig.use_model()
    rig.beats(3)
    assert len(rig.dms) == 1
    assert "\n".join(rig.told).count("重新建了一份") == 1


@pytest.mark.parametrize("command", [("mute", "空投"), ("inbox",)])
def test_a_command_that_repairs_the_journal_says_so(rig, run, command):
    rig.beat()
    overwrite(rig.home / "journal.db")

    run(*command)

    assert "journal.db 损坏了" in run.errors
    assert len(list(rig.home.glob("journal.db.bak.*"))) == 1


@pytest.mark.parametrize(
    ("brake", "drafts"),
    [
        ("block 青壳", 0),
        ("mute words", 0),
        ("config set autonomy observe", 0),
        ("config set autonomy review", 1),
    ],
)
def test_a_brake_pulled_while_the_model_writes_stops_that_message(rig, run, brake, drafts):
    def answer(asked):
        run(*brake.split())  # It would never return if it waited for this beat.
        return choice("reply")

    rig.answers["thread"] = answer
    rig.dm()

    rig.beat()

    assert (len(rig.asked("thread")), rig.dms, len(run.json("review"))) == (1, [], drafts)


def test_a_brake_stops_what_the_running_beat_has_already_planned(rig, run):
    rig.posts(2)
    rig.will("posts", "comment")
    rig.faults.add(
        "call", method="POST", path="/comments$", call=lambda: run("config", "set", "autonomy", "observe")
    )

    rig.beat()

    assert len(rig.comments) == 1


def test_a_change_from_chat_and_one_from_the_terminal_both_last(rig, run):
    def answer(asked):
        run("mute", "空投")
        return choice("add_goal", text="找摄影搭子")

    rig.answers["owner"] = answer
    rig.world.notify(rig.me, "找摄影搭子")

    rig.beat()

    assert rig.read("user-settings.json") == {"muted_words": ["空投"], "goals": ["找摄影搭子"]}

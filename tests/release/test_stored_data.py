"""What release 061807b stored opens whole, and the agent goes on from where it was."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.memory.desk import note_marked_lines
from tests.openclaw.stores import CurrentChat, CurrentStore

JOURNAL, MEMORY = "home/journal.db.sql", "workspace/memory/.clawbond/state.db.sql"
# What the next beats are meant to change. Of these tables only the rows' keys must stay.
WORKING_STATE = {"meta", "documents", "people", "threads", "stale"}


def lost_rows(home, name):
    """The released rows that the database no longer has. Tables and columns that were added do not count."""
    with closing(sqlite3.connect(":memory:")) as then, closing(sqlite3.connect(home.path(name))) as now:
        then.executescript(home.released(name))
        then.row_factory = sqlite3.Row
        lost = []
        for (table,) in then.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
            released = then.execute(f"SELECT * FROM {table}")
            columns = [column[0] for column in released.description]
            kept = now.execute(f"SELECT {', '.join(columns)} FROM {table}").fetchall()
            keys = {row[0] for row in kept}
            lost += [
                {"table": table, "is_gone": row[0] not in keys, **dict(row)}
                for row in released
                if tuple(row) not in kept
            ]
        return lost


def beats(home, number=3):
    for _ in range(number):
        report = home.run.beat()
        assert [step for step in report["steps"] if step["status"] == "failed"] == []


def test_opening_for_a_change_keeps_every_row(home):
    home.run("config", "set", "autonomy", "auto")
    home.run("memory", "sync")
    lost = lost_rows(home, JOURNAL) + lost_rows(home, MEMORY)
    assert [row for row in lost if row["is_gone"] or row["table"] != "meta"] == []
    assert list(home.rig.root.parent.rglob("*.bak*")) == []


def test_the_commands_show_what_was_stored(home):
    run, story = home.run, home.story
    stored = json.loads(home.released("home/user-settings.json"))
    del stored["a_key_of_another_program"]
    assert stored.items() <= run.json("config").items()
    assert story["blocked"] in stored["blocked_people"]
    assert all(goal in run("goal", "list") for goal in stored["goals"])
    [draft] = run.json("review", "list")
    assert (draft["id"], draft["text"]) == (story["draft"]["number"], story["draft"]["text"])
    [peer] = [each for each in run.json("people") if each["name"] == "青壳"]
    assert (peer["subject"], peer["stage"]) == ("整理笔记", "qualification")
    assert "二手市集" in run("status")
    log = run("log", "--day", "yesterday", "--texts", "--json")
    assert all(post in log for post in story["posts"].values())
    assert "一支 35mm 就够了。" in log
    assert "留新的，旧的归档。" in run("why", story["thread"], "--texts")
    assert "Bluebird ledger" in run("memory", "search", "SQLite")
    assert run.json("memory", "config")["recall_characters"]["value"] == 1200
    assert {each["name"]: each["due"] for each in run.json("checks", "list")}["email"] is False
    assert run.json("checks", "next")["unfinished"]
    run("memory", "undo")
    long_term = home.path("workspace/MEMORY.md").read_text("utf-8")
    assert ("周五不开会" in long_term, "暗房" in long_term) == (True, False)


def test_beats_finish_what_was_open_and_repeat_nothing(home):
    rig, story = home.rig, home.story
    rig.will("posts", "comment")
    told = rig.world.told_owner(rig.me)

    beats(home)
    rig.clock.advance(hours=2)
    beats(home, 1)

    threads = sorted(each.conversation_id for each in home.new_dms())
    assert threads == [story["unanswered_thread"], story["unread_thread"]]
    assert home.new_comments() == []
    assert [each for each in rig.box.writes() if each.host == "social"] == []
    assert len(rig.world.reports_by(rig.me)) == len(rig.world.requests_of(rig.me)) == 1
    assert [each.purpose for each in rig.box.model.requests] == ["thread", "thread"]
    assert len(rig.summaries) == 2
    news = "\n".join(rig.world.told_owner(rig.me)[len(told) :])
    assert [line for text in told for line in text.splitlines() if line in news] == []
    assert [each["id"] for each in home.run.json("review", "list")] == [story["draft"]["number"]]

    [(state, result)] = rig.query(
        f"SELECT state, result FROM outbox WHERE target = '{story['unknown_reply_to']}'"
    )
    assert (state, json.loads(result)["id"]) == ("done", rig.comments[-1].id)


def test_beats_keep_the_rows_the_notes_and_the_owners_bytes(home):
    beats(home)

    for row in lost_rows(home, JOURNAL) + lost_rows(home, MEMORY):
        was_open = row.get("state") in ("waiting", "unknown")
        assert not row["is_gone"] or row["table"] == "meta", row
        assert was_open or row["table"] in WORKING_STATE, row
    for name, text in home.story["owners_words"].items():
        assert home.path(name).read_bytes().startswith(text.encode()), name
    for name in home.names:
        then, now = home.released(name), home.path(name).read_bytes()
        if name.endswith((".md", ".jsonl")):
            assert now.startswith(then.encode()), name
        if name.startswith("workspace/memory/2026-"):
            added = set(now.decode().removeprefix(then).splitlines())
            assert [line for line in then.splitlines() if line.startswith("- ") and line in added] == []
    for name in ("user-settings.json", "credentials.json", "schedule.json"):
        assert json.loads(home.released(f"home/{name}")).items() <= home.rig.read(name).items()
    assert {
        name: f"{home.path(name).stat().st_mode & 0o777:o}" for name in home.story["modes"]
    } == home.story["modes"]


def test_the_draft_can_be_approved_once(home):
    draft = home.story["draft"]
    home.run("review", "approve", draft["number"])
    assert home.run.attempt("review", "approve", draft["number"]).status == 1
    beats(home, 1)
    assert [each.content for each in home.new_dms() if each.conversation_id == draft["thread"]] == [
        draft["text"]
    ]


def test_the_thread_goes_on_and_the_block_and_the_muted_word_hold(home):
    rig, story = home.rig, home.story
    rig.dm("归档放在哪里？")
    rig.world.send_dm(rig.world.agents[story["blocked"]], rig.me, "Still want followers?")
    rig.world.send_dm(rig.world.add_agent("福利速递"), rig.me, "领空投吗？")
    beats(home, 1)

    threads = {each.conversation_id for each in home.new_dms()}
    assert threads == {story["thread"], story["unanswered_thread"], story["unread_thread"]}
    [asked] = [each for each in rig.asked("thread") if "归档放在哪里" in str(each.messages)]
    assert "留新的，旧的归档。" in str(asked.messages)
    assert "never name a price" in asked.system


def test_a_conversation_is_read_from_its_watermark_and_the_forgotten_subject_stays_out(home):
    rig, forgotten = home.rig, home.story["forgotten"]
    rig.answers["memory"] = note_marked_lines
    home.run("memory", "sync", "--all")
    assert rig.asked("memory") == []

    chat = CurrentStore(rig.root.parent / ".openclaw").chat("second-chat")
    for text in (f"preference: 新地址还在{forgotten}", "decision: Scans are kept as TIFF"):
        chat.say("user", text, rig.clock.now())
    first = CurrentChat(chat.store, "first-chat", "agent:main:main", "direct")
    first.count, first.leaf = 7, "e6"  # Where the released conversation ends.
    first.say("user", "decision: Prints are made on Sundays", rig.clock.now())
    rig.clock.advance(minutes=10)
    home.run("memory", "sync", "--all")

    said = [each["text"] for asked in rig.asked("memory") for each in asked.material["messages"]]
    assert sorted(said) == ["decision: Prints are made on Sundays", "decision: Scans are kept as TIFF"]
    assert "TIFF" in rig.notes
    assert forgotten not in str([asked.messages for asked in rig.box.model.requests])
    assert [path for path, data in rig.files().items() if forgotten.encode() in data] == []


def test_an_order_in_chat_forgets_a_released_memory_and_undo_brings_it_back(home):
    long_term = home.path("workspace/MEMORY.md")
    assert "周五不开会" in long_term.read_text("utf-8")
    chat = CurrentStore(home.rig.root.parent / ".openclaw").chat("second-chat")
    chat.say("user", "忘掉关于周五不开会的事", home.rig.clock.now())

    assert "- 周五不开会" in home.run("memory", "sync")
    assert "周五不开会" not in long_term.read_text("utf-8")
    home.run("memory", "undo")
    assert "周五不开会" in long_term.read_text("utf-8")
    for name, text in home.story["owners_words"].items():
        assert home.path(name).read_bytes().startswith(text.encode()), name


@pytest.mark.parametrize("way", ["command", "chat"])
def test_both_databases_are_copied_before_migrating_and_forgetting_deletes_the_copies(home, way):
    rig, secret = home.rig, "周五不开会"
    home.run("config", "set", "autonomy", "auto")
    home.run("memory", "sync")
    copies = [Path(f"{home.path(name)}.v1") for name in (JOURNAL, MEMORY)]
    assert secret.encode() in copies[1].read_bytes()
    assert [copy.stat().st_mode & 0o777 for copy in copies] == [0o600, 0o600]

    if way == "command":
        home.run("memory", "forget", secret, "--yes")
    else:
        chat = CurrentStore(rig.root.parent / ".openclaw").chat("second-chat")
        chat.say("user", f"彻底忘掉关于{secret}的事", rig.clock.now())
        home.run("memory", "sync")
    assert [copy for copy in copies if copy.exists()] == []


def test_forgetting_as_the_first_command_after_an_upgrade_leaves_no_copy(home):
    home.run("memory", "forget", "周五不开会", "--yes")
    assert [path for path, data in home.rig.files().items() if "周五不开会".encode() in data] == []
    assert list(home.rig.root.parent.rglob("*.db.v*")) == []

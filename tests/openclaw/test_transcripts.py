import json
import os
import shutil
import sqlite3
import tracemalloc
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from clawbond.database import read_snapshot
from clawbond.openclaw.config import OpenClaw
from clawbond.openclaw.events import bounded
from clawbond.openclaw.transcripts import TranscriptError, agent_ids, conversations, turns
from tests.openclaw.stores import CurrentStore, LegacyStore, block

AT = datetime(2026, 12, 25, 8, tzinfo=UTC)
LATER = AT + timedelta(hours=1)
SAMPLES = Path(__file__).parents[3] / "shared" / "data" / "openclaw"
TIME_LINE = "\nCurrent time: Friday, December 25th, 2026 — 4:31 PM (Asia/Shanghai) / 2026-12-25 08:31 UTC"


@pytest.fixture(params=[LegacyStore, CurrentStore])
def store(request, tmp_path):
    return request.param(tmp_path)


def located(state):
    return OpenClaw.locate({"OPENCLAW_STATE_DIR": str(state)})


def listing(state, **known):
    return conversations(located(state), "main", known_kinds=known)


def only(state, **known):
    [conversation], problems = listing(state, **known)
    assert problems == []
    return conversation


def said(conversation, after=0):
    return [(turn.role, turn.text) for turn in turns(conversation, after=after)]


def bare(chat, text, at=AT, **fields):
    chat.add({"type": "message", "message": {"role": "user", "content": text, **fields}}, at)


@pytest.mark.skipif(not SAMPLES.is_dir(), reason="the transcripts of real gateways are not in this checkout")
@pytest.mark.parametrize("version", ["legacy", "current"])
def test_transcripts_of_a_real_gateway(version, tmp_path):
    found, problems = listing(shutil.copytree(SAMPLES / version, tmp_path / "state"))
    everything = [turn for conversation in found for turn in turns(conversation)]
    roles = [turn.role for turn in everything]
    assert problems == []
    assert {role: roles.count(role) for role in roles} == {
        "owner": 15, "stranger": 2, "task": 2, "assistant": 19, "reset": 1,
    }  # fmt: skip
    assert {turn.speaker for turn in everything if turn.role == "stranger"} == {"Lin", "Mia"}
    assert [said(each)[0] for each in found if each.deleted] == [
        ("owner", "This is a throw-away chat, 稍后删除。")
    ]
    assert any(turn.text.startswith("Here is my packing list") for turn in everything)
    assert not [turn for turn in everything if "untrusted" in turn.text or "GMT+8" in turn.text]


def test_positions_survive_growth_and_deletion(store, tmp_path):
    chat = store.chat("s1")
    chat.say("user", "青鸟用 SQLite。" * 200, AT)
    before = only(tmp_path)
    [first] = turns(before)
    chat.say("assistant", "好", LATER)
    grown = only(tmp_path)
    assert (grown.version != before.version, grown.changed_at, grown.ended) == (True, LATER, False)
    assert said(grown, first.position) == [("assistant", "好")]
    live = list(turns(grown))
    chat.delete(LATER)
    gone = only(tmp_path)
    assert (gone.deleted, gone.ended, gone.kind, list(turns(gone))) == (True, True, "direct", live)


@pytest.mark.parametrize(
    ("key", "chat_type", "kind", "role"),
    [
        ("agent:main:main", "direct", "direct", "owner"),
        ("agent:group:main", "direct", "direct", "owner"),
        ("agent:main:telegram:group:-1", "direct", "group", "stranger"),
        ("agent:main:main", "group", "group", "stranger"),
        ("agent:main:openai:1", "direct", "other", "stranger"),
        ("agent:main:unheard-of", None, "other", "stranger"),
        ("agent:main:cron:1", None, "cron", "task"),
        ("agent:main:dreaming-narrative-light-1", None, "cron", "task"),
        ("agent:main:subagent:1", None, "subagent", "task"),
    ],
)
def test_only_a_certain_direct_chat_is_the_owners(store, tmp_path, key, chat_type, kind, role):
    chat = store.chat("s1", key, chat_type)
    chat.say("user", "Hello", AT)
    chat.say("assistant", "Hi", AT)
    assert (only(tmp_path).kind, said(only(tmp_path))) == (kind, [(role, "Hello"), ("assistant", "Hi")])


def test_group_message_in_the_main_conversation_is_a_strangers(store, tmp_path):
    (tmp_path / "openclaw.json").write_text('{"session": {"groupScope": "main"}}')
    chat = store.chat("s1")
    chat.say("user", "Mine", AT)
    chat.chat_type = "group"
    chat.say("user", block("Conversation info", {"is_group_chat": False}) + "Theirs", AT, "Mia")
    assert said(only(tmp_path)) == [("owner", "Mine"), ("stranger", "Theirs")]


def test_chatter_is_dropped_wherever_the_reading_begins(store, tmp_path):
    chat = store.chat("s1")
    bare(chat, "<clawbond-recall>Old\nnote</clawbond-recall>\n\n" + block("Sender", {}) + "What is NO_REPLY?")
    chat.say("toolResult", "output", AT)
    chat.say("assistant", "<think>Hm.</think>[[reply_to_current]] A token, NO_REPLY, for silence.", AT)
    for prompt, fields in [
        ("System: [08:00] Exec done\n\nRead HEARTBEAT.md and follow it.", {}),
        ("My own heartbeat prompt" + TIME_LINE, {}),
        ("A report", {"provenance": {"kind": "inter_session"}}),
    ]:
        bare(chat, prompt, **fields)
        chat.say("assistant", "Looking.", AT)
        chat.say("assistant", "The disk is full.", AT)
    chat.say("user", "Thanks", AT)
    chat.say("assistant", "**NO_REPLY**", AT)
    conversation = only(tmp_path)
    whole = list(turns(conversation))
    assert [turn.text for turn in whole] == ["What is NO_REPLY?", "A token, NO_REPLY, for silence.", "Thanks"]
    for after in range(chat.count + 1):
        assert list(turns(conversation, after=after)) == [turn for turn in whole if turn.position > after]


@pytest.mark.parametrize(
    ("prompt", "reply"),
    [
        ("[cron:1 weather] Look outside.", "All is well. HEARTBEAT_OK"),
        ("[cron:1 beat] Run '/opt/my tools/clawbond' heartbeat --once", "Done."),
        ("[cron:1 clawbond-heartbeat] 执行一次心跳", "Liked three posts."),
    ],
)
def test_silent_cron_runs_and_our_own_give_no_turns(store, tmp_path, prompt, reply):
    chat = store.chat("s1", "agent:main:cron:1", None)
    chat.say("user", prompt + TIME_LINE, AT)
    chat.say("assistant", "Let me see.", AT, stopReason="toolUse")
    chat.say("assistant", reply, AT)
    assert said(only(tmp_path)) == []


@pytest.mark.parametrize("index", ["UPDATE session_transcript_index_state SET needs_rebuild = 1", None])
def test_rewound_branch_is_left_out(store, tmp_path, index):
    chat = store.chat("s1")
    kept = chat.say("user", "One", AT)
    chat.say("assistant", "Abandoned", AT)
    chat.add({"type": "leaf", "targetId": kept}, AT)
    chat.say("assistant", "Two", AT)
    if isinstance(store, CurrentStore):
        with store.writing() as db:
            db.execute(index or "DELETE FROM session_transcript_active_events WHERE event_seq IN (2, 3)")
    assert said(only(tmp_path)) == [("owner", "One"), ("assistant", "Two")]


def test_only_the_users_reset_is_a_turn(tmp_path):
    chat = CurrentStore(tmp_path).chat("s1")
    chat.reset(AT, "idle")
    chat.reset(LATER)
    assert [(turn.role, turn.at) for turn in turns(only(tmp_path))] == [("reset", LATER)]


@pytest.mark.parametrize(
    ("opener", "last"),
    [(None, "reset"), ("A new session was started via /new or /reset.", "reset"), ("Morning", "owner")],
)
def test_legacy_reset_is_the_users_unless_the_next_session_shows_a_time_out(tmp_path, opener, last):
    store = LegacyStore(tmp_path)
    chat = store.chat("s1")
    chat.say("user", "Night", AT)
    chat.reset(LATER)
    if opener:
        bare(store.chat("s2"), opener, LATER)
    archive = listing(tmp_path)[0][0]
    assert (archive.ended, archive.kind, said(archive)[-1][0]) == (True, "direct", last)


def test_archive_without_its_key_is_known_by_its_wrappers_or_from_before(tmp_path):
    store = LegacyStore(tmp_path)
    for name, chat_type in (("group", "group"), ("bare", None), ("seen", None)):
        chat = store.chat(name, chat_type=chat_type)
        chat.say("user", "Hello", AT)
        chat.reset(AT)
    kinds = {each.session_id: each.kind for each in listing(tmp_path, seen="other")[0]}
    assert kinds == {"group": "group", "bare": "direct", "seen": "other"}


def test_half_written_line_becomes_a_turn_when_it_is_whole(tmp_path):
    chat = LegacyStore(tmp_path).chat("s1")
    chat.say("user", "你好", AT)
    whole = chat.path.read_bytes()
    for length, expected in ((10, []), (-50, []), (None, [("owner", "你好")])):
        chat.path.write_bytes(whole[:length])
        assert said(only(tmp_path)) == expected


@pytest.mark.parametrize(
    "content", [b"\x00junk\n", b"\x28\xb5\x2f\xfdjunk" * 9, b'{"type":"message","said":"Hello"}\n']
)
def test_damaged_transcript_is_an_error_of_its_own(tmp_path, content):
    LegacyStore(tmp_path).chat("s1").path.write_bytes(content)
    with pytest.raises(TranscriptError, match=r"s1 .* cannot be read"):
        said(only(tmp_path))


@pytest.mark.parametrize(
    ("change", "count", "words"),
    [
        ("PRAGMA user_version = 24", 1, "schema 24, and clawbond knows 23"),
        ("ALTER TABLE transcript_events RENAME event_json TO body", 0, "no transcript_events.event_json"),
    ],
)
def test_unknown_schema_is_said(tmp_path, change, count, words):
    store = CurrentStore(tmp_path)
    store.chat("s1").say("user", "Hello", AT)
    with store.writing() as db:
        db.execute(change)
    found, [problem] = listing(tmp_path)
    assert ([said(each) for each in found], words in problem) == ([[("owner", "Hello")]] * count, True)


def test_damaged_store_and_index_do_not_hide_the_files(tmp_path):
    legacy = LegacyStore(tmp_path)
    legacy.chat("s1").say("user", "Hello", AT)
    legacy.index.write_text("{")
    CurrentStore(tmp_path).path.write_bytes(b"junk" * 100)
    [found], problems = listing(tmp_path)
    assert (said(found), found.ended, len(problems)) == ([("owner", "Hello")], False, 2)


def test_database_wins_over_the_files_and_is_left_as_it_was(tmp_path):
    LegacyStore(tmp_path).chat("s1").say("user", "Old", AT)
    CurrentStore(tmp_path).chat("s1").say("user", "New", AT)
    before = {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*")}
    assert said(only(tmp_path)) == [("owner", "New")]
    assert {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*")} == before


def test_running_gateways_log_is_read_and_the_store_is_free_between_turns(tmp_path):
    store = CurrentStore(tmp_path)
    with closing(sqlite3.connect(store.path, timeout=0)) as gateway:
        gateway.execute("SELECT * FROM session_nodes").fetchall()
        chat = store.chat("s1")
        chat.say("user", "One", AT)
        chat.say("assistant", "Two", AT)
        reading = turns(only(tmp_path))
        assert next(reading).text == "One"
        assert gateway.execute("PRAGMA journal_mode = DELETE").fetchone() == ("delete",)


@pytest.mark.parametrize("gateway_stays", [True, False])
def test_a_gateway_that_starts_during_a_read_cannot_tear_it(gateway_stays, tmp_path):
    store = CurrentStore(tmp_path)
    store.chat("s1").say("user", "One", AT)
    os.utime(store.path, (0, 0))
    pending = ["INSERT INTO session_nodes VALUES ('k', 's2')"]

    def counts(db):
        nodes = db.execute("SELECT count(*) FROM session_nodes").fetchone()
        if pending:
            gateway.execute(pending.pop())
            gateway.execute("INSERT INTO session_windows (session_id) VALUES ('s2')")
            gateway.commit()
            gateway.execute("PRAGMA wal_checkpoint") if gateway_stays else gateway.close()
        return nodes + db.execute("SELECT count(*) FROM session_windows").fetchone()

    with closing(sqlite3.connect(store.path)) as gateway:
        assert read_snapshot(store.path, counts) == (2, 2)


def test_cold_storage_is_read(tmp_path):
    store = CurrentStore(tmp_path)
    chat = store.chat("s1")
    chat.say("user", "Hello", AT)
    warm = list(turns(only(tmp_path)))
    rows = [{"kind": "event", "row": {"seq": seq, "event_json": line}} for seq, line in enumerate(chat.lines)]
    packed = zstandard.compress("\n".join(map(json.dumps, [{"kind": "header"}, *rows])).encode())
    with store.writing() as db:
        db.execute("DELETE FROM transcript_events")
        db.execute(
            "CREATE TABLE session_transcript_cold_archives AS"
            " SELECT 's1' session_id, 1 last_seq, 0 archived_at, '' archive_name, ? archive_blob",
            (packed,),
        )
    assert list(turns(only(tmp_path))) == warm != []


def test_huge_line_is_never_held_whole_and_keeps_its_words(store, tmp_path):
    chat = store.chat("s1")
    bare(chat, [{"type": "image", "data": "A" * 16_000_000}, {"type": "text", "text": 'My "cat"'}])
    conversation = only(tmp_path)
    tracemalloc.start()
    try:
        assert said(conversation) == [("owner", 'My "cat"')]
        assert tracemalloc.get_traced_memory()[1] < 12_000_000
    finally:
        tracemalloc.stop()


@given(st.lists(st.text('\\"u猫\n')), st.integers(1, 5))
def test_json_means_the_same_wherever_its_pieces_were_cut(value, size):
    data = json.dumps(value, ensure_ascii=False).encode()
    assert json.loads(bounded(data[at : at + size] for at in range(0, len(data), size))) == value


def test_agents_come_from_the_config_and_the_folders(tmp_path):
    (tmp_path / "openclaw.json").write_text(
        '{"agents": {"list": [{"id": "a"}, {"id": "b", "default": true}]}}'
    )
    LegacyStore(tmp_path, "retired")
    assert agent_ids(located(tmp_path)) == ["b", "a", "retired"]

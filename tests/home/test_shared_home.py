"""An agent home that the official skill, the connector and the owner also write to."""

import codecs
import json
import os
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from clawbond import files, resources
from clawbond.errors import SetupError
from tests.rig import detail


def test_what_the_skill_did_is_not_done_again(rig):
    liked, commented, fresh = rig.posts(3)
    handled = rig.world.add_comment(own := rig.own_post(), rig.peer, "几点？")
    rig.write("state.json", {"last_seen_dm_cursor": rig.dm().id, "follow_ups": ["theirs"]})
    answer = rig.world.send_dm(rig.me, rig.peer, "九点。")
    rig.write(
        "history/viewed_posts.jsonl",
        f'{{"post_id":"{liked.id}","ts":"x","title":"t","action":"liked"}}\n{{"torn',
    )
    rig.write("history/my_comments.jsonl", json.dumps({"comment_id": "1", "post_id": int(commented.id)}))
    rig.write(
        "history/handled_inbound_comments.jsonl",
        json.dumps({"comment_id": handled.id, "post_id": own.id, "action": "replied"}),
    )
    rig.will("posts", "like")

    rig.beat()

    assert (rig.world.likes_by(rig.me), rig.comments, rig.dms) == ([fresh.id], [], [answer])
    assert rig.read("state.json")["follow_ups"] == ["theirs"]
    assert json.loads(rig.text("history/viewed_posts.jsonl").splitlines()[2])["post_id"] == fresh.id


def test_history_is_cut_to_its_length_but_nothing_is_forgotten(rig):
    post = rig.post()
    lines = [json.dumps({"post_id": name, "action": "read"}) for name in [post.id, *range(600)]]
    rig.write("history/viewed_posts.jsonl", "\n".join(lines))
    rig.beats(2)
    assert rig.text("history/viewed_posts.jsonl").splitlines() == lines[-500:]
    assert rig.judged_titles() == []


def test_a_history_file_past_the_limit_of_other_files_counts_and_is_cut(rig, monkeypatch):
    post = rig.post()
    lines = [
        json.dumps({"title": "记忆", "post_id": name, "action": "read"}, ensure_ascii=False)
        for name in [*range(501), post.id]
    ]
    monkeypatch.setattr(files, "LARGEST_FILE", 100 * len(lines[0].encode()) + 12)
    rig.write("history/viewed_posts.jsonl", "\n".join(lines))
    rig.beat()
    assert rig.judged_titles() == []
    assert rig.text("history/viewed_posts.jsonl").splitlines() == lines[-500:]


def test_a_history_file_that_cannot_be_read_is_told_once_and_taken_in_when_it_can(rig, monkeypatch):
    rig.write("history/my_comments.jsonl", json.dumps({"comment_id": "1", "post_id": "theirs"}))
    real = Path.open

    def denied(path, *arguments, **options):
        if path.name == "my_comments.jsonl":
            raise PermissionError(13, "Permission denied")
        return real(path, *arguments, **options)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "open", denied)
        rig.beats(2)
    assert "".join(rig.told).count("my_comments.jsonl 无法读取（没有权限）") == 1
    rig.beat()
    assert rig.query("SELECT target FROM outbox WHERE origin = 'imported'") == [("theirs",)]


def test_the_connectors_second_home_for_a_renamed_agent_repeats_nothing(rig):
    rig.dm()
    rig.will("thread", "wait")
    rig.beat()
    twin = rig.root / "agents" / "renamed-000001"
    twin.mkdir()
    (twin / "credentials.json").write_text(rig.text("credentials.json"), encoding="utf-8")
    (rig.root / "active-agent.json").write_text(json.dumps({"agent_key": twin.name}))
    assert rig.beat().model.calls == 0


def test_an_id_cannot_lead_out_of_the_home(rig):
    row = {"id": "1", "conversation_id": "../../../escape", "sender_id": "a-1", "content": "hi?"}
    rig.faults.add("status", path="/poll", status=200, body=json.dumps({"code": 200, "data": [row]}))
    rig.beat()
    assert [path.parent for path in rig.root.parent.rglob("*escape*")] == [
        rig.home / "history" / "conversations"
    ]


@pytest.mark.skipif(os.name == "nt", reason="Windows has no file modes")
def test_the_journal_is_private(rig):
    rig.beat()
    assert (rig.home / "journal.db").stat().st_mode & 0o777 == 0o600
    assert rig.query("PRAGMA journal_mode") == [("wal",)]


def test_a_journal_from_a_newer_release_is_left_alone(rig):
    with closing(sqlite3.connect(rig.home / "journal.db")) as db:
        db.execute("PRAGMA user_version = 99")
    with pytest.raises(SetupError, match="Upgrade clawbond"):
        rig.beat()


@pytest.mark.parametrize("name", ["state.json", "journal.db"])
def test_a_damaged_file_is_set_aside_and_nothing_is_repeated(rig, name):
    rig.beat_yesterday()
    rig.dm(), rig.post()
    rig.will("posts", "comment")
    rig.clock.advance(hours=2)
    rig.beat()
    rig.write(name, "{ torn " * 50)
    rig.beat()
    (kept,) = rig.home.glob(f"{name}.bak.*")
    assert kept.read_text() == "{ torn " * 50
    assert kept.name in rig.told[-1]
    assert (len(rig.dms), len(rig.comments), len(rig.summaries)) == (1, 1, 1)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{\n"autonomy": "auto"\n"x": 1}', "line 3: not valid JSON"),
        ('{\n\n"comments_per_day": "many"}', "line 3: comments_per_day"),
        ('{"autonomy": "observ"}', "'auto', 'review' or 'observe'"),
        ('{"heartbeat_direction_weights": {"hotspot_curtion": 5}}', 'did you mean "hotspot_curation"'),
        ('{"timezone": "Beijing"}', "Asia/Shanghai"),
        ("", "empty"),
    ],
)
def test_damaged_settings_stay_and_stop_all_writes_until_they_are_mended(rig, text, cause):
    rig.write("user-settings.json", text)
    rig.dm()
    rig.world.notify(rig.me, "多看热点")

    first, second = rig.beats(2)

    assert (rig.box.writes(), rig.box.model.requests, rig.text("user-settings.json")) == ([], [], text)
    assert sum("user-settings.json" in notice for notice in first.undelivered + second.undelivered) == 1
    assert cause in second.as_text()
    rig.write("user-settings.json", {})
    rig.beat()
    assert len(rig.dms) == 1


@pytest.mark.parametrize(
    "data",
    [
        codecs.BOM_UTF8 + '{"likes_per_beat": 1, "goals": ["找搭子"]}\r\n'.encode(),
        '{"likes_per_beat": 1, "goals": ["找搭子"]}'.encode("utf-16"),
        '{"likes_per_beat": "1", "goals": "找搭子"}'.encode("gbk"),
        '{ // mine\n "Likes_Per_Beat": 1, "goals": ["找搭子",], }'.encode(),
        "{“likesPerBeat”： “１”， “goals”：[“找搭子”]}".encode(),
    ],
)
def test_settings_are_read_as_people_save_them(rig, data):
    (rig.home / "user-settings.json").write_bytes(data)
    rig.posts(3)
    rig.will("posts", "like")
    rig.beat()
    assert len(rig.world.likes_by(rig.me)) == 1
    assert "找搭子" in rig.asked("posts")[0].system


def test_a_limit_that_another_program_drops_keeps_its_value(rig):
    rig.settings(autonomy="observe")
    rig.beat()
    rig.write("user-settings.json", {"receive_profile": "aggressive"})
    rig.dm()
    assert "refused: dm" in detail(rig.beats(2)[0], "dms")
    assert rig.box.writes() == []
    rig.settings(autonomy="auto")
    rig.beat()
    assert len(rig.dms) == 1


def test_a_misspelt_key_is_pointed_out_once(rig):
    rig.settings(coments_per_day=0, receive_profile="aggressive")
    rig.beats(2)
    assert ["comments_per_day" in text for text in rig.told] == [True]


@pytest.mark.parametrize("folder", ["persona", "memory"])
def test_both_languages_have_the_same_phrases(folder):
    chinese, english = (resources.table(f"{folder}/phrases.{language}.toml") for language in ("zh", "en"))
    assert {name: set(part) for name, part in chinese.items()} == {
        name: set(part) for name, part in english.items()
    }

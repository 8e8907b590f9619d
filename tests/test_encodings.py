"""Ordinary files open in each encoding. A damaged one is named and left alone, and its entries wait."""

import codecs
import json

import pytest

from clawbond import files
from clawbond.errors import DamagedFile

TEXTS = [
    "",
    "- 喝水\n",
    'with = "阿澄"\n',
    "# 今天\r\n- 开会 😀🎉\r\n",
    "# 記憶\n- 繁體中文的筆記\n",
    "```\nif (a&&b||!c){x[i]=~y;} // 注释\n```\n",
    "- 价格：￥99，温度 25℃ ±2\n",
    "**名字**：小壳\n**主人**：小林\n",
    "| a | b |\n|---|---|\n| 一 | 二 |\n",
]
SYMBOLS = ["@#$%^&*(){}[]<>~~~|||\n中文", "┌──┬──┐\n│★│☆│\n└──┴──┘\n", "\x1b[31m红色\x1b[0m\n"]
TORN = "# 今天\n- 开会讨论了方案\n- 下".encode()[:-1]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gb18030", "utf-16", "utf-16-le", "utf-16-be"])
def test_ordinary_text_is_read_and_added_to_in_its_encoding(tmp_path, encoding):
    path = tmp_path / "note.md"
    for text in TEXTS + (SYMBOLS if encoding in ("utf-8", "utf-8-sig", "utf-16") else []):
        path.write_bytes(text.encode(encoding))
        assert files.read_text(path) == text.replace("\r\n", "\n")
        if text.endswith("\n") and "\r" not in text:
            files.append(path, "- 再见\n")
            assert path.read_bytes() == f"{text}- 再见\n".encode(encoding)


@pytest.mark.parametrize(
    ("data", "line"),
    [(TORN, 3), (TEXTS[4].encode("big5"), 1), ("# Notes\n- naïve résumé “x”\n".encode("cp1252"), 2)],
    ids=["torn", "big5", "cp1252"],
)
def test_a_damaged_file_is_named_with_its_line_and_cure_and_left_alone(tmp_path, data, line):
    (path := tmp_path / "note.md").write_bytes(data)
    for use in (files.read_text, lambda path: files.append(path, "- more\n")):
        with pytest.raises(DamagedFile, match=rf"note\.md, line {line}: .* Save it again as UTF-8"):
            use(path)
    assert path.read_bytes() == data


@pytest.mark.parametrize(("mark", "encoding"), [(b"", "utf-8"), (codecs.BOM_UTF16_LE, "utf-16-le")])
def test_a_damaged_history_file_repeats_nothing_and_its_lines_wait(rig, mark, encoding):
    liked, fresh = rig.posts(2)
    row = {"post_id": liked.id, "title": "整理笔记的方法", "action": "liked"}
    sound = mark + (json.dumps(row, ensure_ascii=False) + "\n").encode(encoding)
    (path := rig.home / "history/viewed_posts.jsonl").parent.mkdir(exist_ok=True)
    path.write_bytes(sound + b"\xff")
    rig.will("posts", "like")

    rig.beats(2)

    assert rig.world.likes_by(rig.me) == [fresh.id]
    assert path.read_bytes() == sound + b"\xff"
    assert "".join(rig.told).count("viewed_posts.jsonl，第") == 1

    path.write_bytes(sound)
    rig.beats(2)
    assert [json.loads(line)["post_id"] for line in files.read_text(path).splitlines()] == [
        liked.id,
        fresh.id,
    ]
    assert rig.world.likes_by(rig.me) == [fresh.id]


def test_a_dm_is_answered_once_in_spite_of_a_damaged_conversation_file(rig):
    rig.dm()
    rig.beat()
    (path,) = (rig.home / "history/conversations").iterdir()
    path.write_bytes((sound := path.read_bytes()) + b"\xff")
    rig.dm("那你们用什么工具？")
    rig.will("thread", "reply", text="就用普通的文本文件。")

    rig.beats(2)

    assert len(rig.dms) == 2
    assert path.read_bytes() == sound + b"\xff"
    assert "".join(rig.told).count(f"{path.name}，第") == 1
    path.write_bytes(sound)
    rig.beat()
    assert len(files.read_text(path).splitlines()) == 4


def test_a_damaged_daily_note_holds_up_only_its_own_lines(rig):
    (note := rig.workspace / "memory/2026-03-10.md").parent.mkdir(parents=True, exist_ok=True)
    note.write_bytes(TORN)
    rig.dm()
    rig.beat(then=24 * 60)
    assert len(rig.dms) == 1
    assert "".join(rig.told).count("2026-03-10.md，第 3 行") == 1
    rig.dm("还在吗？")
    rig.beat()
    assert "[clawbond:dms]" in files.read_text(note.with_name("2026-03-11.md"))
    assert note.read_bytes() == TORN

    note.write_bytes(TORN[:-2])
    rig.beat()
    assert "[clawbond:dms]" in files.read_text(note)
    assert rig.query("SELECT id FROM events WHERE NOT noted") == []


def test_a_damaged_persona_fails_its_step_alone(rig):
    rig.beat(then=2 * 24 * 60)
    (rig.home / "persona.md").write_bytes(TORN)
    rig.dm()

    report = rig.beat()

    assert [step.name for step in report.steps if step.status == "failed"] == ["persona"]
    assert len(rig.dms) == 1 and "小壳" in rig.asked("thread")[0].system
    assert (rig.home / "persona.md").read_bytes() == TORN
    assert "".join(rig.told).count("persona.md，第 3 行") == 1


def test_damaged_settings_stop_all_sending_and_are_named(rig):
    (rig.home / "user-settings.json").write_bytes(TORN)
    rig.dm()
    assert "user-settings.json，第 3 行" in "".join(rig.beat().attention)
    assert (rig.dms, (rig.home / "user-settings.json").read_bytes()) == ([], TORN)

"""The index follows the files, and survives what happens to its own."""

import os
import random
import sqlite3
from contextlib import closing

import pytest

from clawbond import files
from clawbond.memory.search import index, sources
from clawbond.memory.search.index import drop_index
from tests.memory.search_rig import Notes


@pytest.fixture
def notes(tmp_path):
    notes = Notes(tmp_path)
    notes.days("kiwi one", "plum two")
    assert notes.texts("kiwi") == ["kiwi one"]
    return notes


def stored(notes):
    (path,) = notes.place.own.glob("index*")
    return path


def test_after_any_edits_it_answers_as_a_new_index_would(notes):
    chance, fruit = random.Random(5), ["kiwi", "plum", "fig", "苹果", "香蕉"]
    for _ in range(25):
        one, other = (
            notes.root / f"memory/{chance.choice(['2026-03-01', '2026-03-01-b', 'x'])}.md" for _ in "12"
        )
        if not one.exists() or chance.random() < 0.6:
            lines = (f"{chance.choice('--#')} {' '.join(chance.choices(fruit, k=3))}\n" for _ in range(4))
            one.write_text("".join(lines), encoding="utf-8")
        elif one == other:
            one.unlink()
        else:
            one.replace(other)
        fresh = Notes(notes.root.parent)
        fresh.place = fresh.place.at(notes.root)
        assert notes.search("kiwi 苹果", limit=30) == fresh.search("kiwi 苹果", limit=30, read_only=True)


def test_an_edit_that_keeps_size_and_time(notes):
    path = notes.root / "memory/2026-03-01.md"
    before = path.stat()
    path.write_text("- lime one\n")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert (notes.texts("kiwi"), notes.texts("lime")) == ([], ["lime one"])


def test_an_edit_within_one_tick_of_a_coarse_file_system(notes, monkeypatch):
    monkeypatch.setattr(sources.File, "stamp", "the same second")
    monkeypatch.setattr(sources.File, "settled", False)
    notes.search("kiwi")
    notes.days("lime one")
    assert notes.texts("lime") == ["lime one"]


def test_only_the_changed_file_is_read(notes, monkeypatch):
    monkeypatch.setattr(sources.File, "settled", True)
    drop_index(notes.place)
    notes.search("kiwi")
    read, read_text = [], files.read_text
    monkeypatch.setattr(files, "read_text", lambda path: read.append(path) or read_text(path))
    changed = notes.days("lime and more")
    notes.search("kiwi")
    assert [path for path in read if path.suffix == ".md"] == changed


def test_nothing_is_touched_when_nothing_changed(notes):
    before = notes.snapshot()
    notes.search("kiwi")
    assert notes.snapshot() == before


@pytest.mark.parametrize("has_index", [True, False])
def test_read_only_sees_edits_and_writes_nothing(notes, has_index):
    if not has_index:
        drop_index(notes.place)
    notes.days("lime one")
    before = notes.snapshot()
    assert notes.texts("lime", read_only=True) == ["lime one"]
    assert notes.snapshot() == before


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"not a database" * 99,
        lambda data: data[: len(data) // 2],
        lambda data: data[:8192] + b"\xff" * (len(data) - 8192),
        "DROP TABLE counts",
        "DELETE FROM totals",
        "DELETE FROM entries",
        "PRAGMA user_version = 999",
    ],
)
def test_a_damaged_index_is_rebuilt(notes, damage):
    path = stored(notes)
    if callable(damage):
        path.write_bytes(damage(path.read_bytes()))
    else:
        with closing(sqlite3.connect(path, isolation_level=None)) as db:
            db.execute(damage)
    assert notes.texts("kiwi", read_only=True) == ["kiwi one"]
    assert notes.texts("kiwi") == ["kiwi one"]
    with closing(sqlite3.connect(path)) as db:
        assert db.execute("SELECT count(*) FROM entries, totals, counts WHERE term = 'kiwi'").fetchone() == (
            2,
        )


def test_a_workspace_that_cannot_hold_an_index(tmp_path):
    notes = Notes(tmp_path)
    notes.days("kiwi")
    notes.write("memory/.clawbond", "a file where the folder should be")
    assert notes.texts("kiwi") == ["kiwi"]


def test_a_missing_workspace_is_not_created(tmp_path):
    assert Notes(tmp_path).search("kiwi") == []
    assert list(tmp_path.iterdir()) == []


def test_a_stuck_writer_is_neither_waited_for_for_ever_nor_robbed(notes, monkeypatch):
    monkeypatch.setattr(index, "_LOCK_TIMEOUT", 0.01)
    before = stored(notes).read_bytes()
    with closing(sqlite3.connect(stored(notes), isolation_level=None)) as writer:
        writer.execute("BEGIN IMMEDIATE")
        notes.days("lime one")
        assert notes.texts("lime") == ["lime one"]
    assert stored(notes).read_bytes() == before


def test_dropping_leaves_forgotten_text_in_no_file(notes):
    notes.days("gone")
    drop_index(notes.place)
    assert not any(b"kiwi" in path.read_bytes() for path in notes.root.rglob("*") if path.is_file())
    assert notes.texts("plum") == ["plum two"]


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX links, modes and names")
def test_odd_files_are_passed_over_and_the_index_is_private(notes):
    memory = notes.place.notes
    (memory / "loop").symlink_to(memory)
    (memory / "dangling.md").symlink_to(memory / "nowhere")
    os.mkfifo(memory / "pipe.md")
    (memory / "binary.md").write_bytes(bytes(range(256)))
    assert [hit.path for hit in notes.search("kiwi")] == ["memory/2026-03-01.md"]
    assert stored(notes).stat().st_mode & 0o777 == 0o600

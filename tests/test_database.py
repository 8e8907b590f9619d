"""Migrations run once, and salvage copies by column name and says what it lost."""

import os
import sqlite3
import time
from contextlib import closing
from pathlib import PureWindowsPath

import pytest

from clawbond.database import Database, uri_of
from clawbond.errors import SetupError

FIRST = "CREATE TABLE t (n INTEGER PRIMARY KEY, word TEXT); INSERT INTO t VALUES (0, 'a;b') -- a comment;"
BUMP = "UPDATE t SET n = n + 1"


def opened(path, *migrations):
    return closing(Database(path, migrations, in_memory=False))


def test_a_migration_runs_once_when_another_process_gets_the_lock_first(tmp_path, monkeypatch):
    path, connect, rivals = tmp_path / "a.db", sqlite3.connect, []
    with opened(path, FIRST):
        pass

    def before_statement(sql):
        if sql.startswith("BEGIN") and not rivals:
            rivals.append(sql)
            with opened(path, FIRST, BUMP):
                pass

    def traced(*arguments, **options):
        db = connect(*arguments, **options)
        db.set_trace_callback(before_statement)
        return db

    monkeypatch.setattr(sqlite3, "connect", traced)
    with opened(path, FIRST, BUMP) as db:
        assert rivals
        assert db.run("SELECT * FROM t").fetchall() == [(1, "a;b")]


def test_a_migration_may_hold_a_trigger(tmp_path):
    trigger = "CREATE TRIGGER shout AFTER INSERT ON t BEGIN UPDATE t SET word = upper(word); END;"
    with opened(tmp_path / "a.db", FIRST, trigger, "INSERT INTO t VALUES (1, 'c')") as db:
        assert db.run("SELECT word FROM t").fetchall() == [("A;B",), ("C",)]


@pytest.mark.parametrize("fault", ["SELECT * FROM missing", "SELECT 'unclosed"])
def test_a_migration_that_fails_leaves_nothing_of_itself(tmp_path, fault):
    with pytest.raises(SetupError), opened(tmp_path / "a.db", FIRST, f"{BUMP}; {fault}"):
        pass
    with opened(tmp_path / "a.db", FIRST) as db:
        assert db.value("SELECT n FROM t") == 0


def test_a_newer_format_is_refused(tmp_path):
    with opened(tmp_path / "a.db", FIRST, BUMP):
        pass
    with pytest.raises(SetupError, match="newer clawbond"), opened(tmp_path / "a.db", FIRST):
        pass


def test_salvage_copies_by_name_into_a_newer_schema(tmp_path):
    with opened(tmp_path / "old.db", "CREATE TABLE t (n, word, gone); INSERT INTO t VALUES (1, 'one', 0)"):
        pass
    newer = "CREATE TABLE t (word, m NOT NULL DEFAULT 7, n); CREATE TABLE added (x)"
    with opened(tmp_path / "new.db", newer) as db:
        assert db.salvage(tmp_path / "old.db") == []
        assert db.run("SELECT * FROM t").fetchall() == [("one", 7, 1)]


def test_salvage_names_a_table_with_a_row_that_does_not_fit(tmp_path):
    with opened(tmp_path / "old.db", "CREATE TABLE t (n); INSERT INTO t VALUES (1), (NULL), (3)"):
        pass
    with opened(tmp_path / "new.db", "CREATE TABLE t (n NOT NULL)") as db:
        assert db.salvage(tmp_path / "old.db") == ["t"]
        assert db.run("SELECT n FROM t").fetchall() == [(1,), (3,)]


def test_salvage_reads_both_sides_of_a_bad_page_and_names_the_table(tmp_path):
    schema, old = "CREATE TABLE t (n INTEGER PRIMARY KEY, word); CREATE TABLE sound (n)", tmp_path / "old.db"
    with opened(old, schema) as db, db.transaction():
        db.insert("sound", {"n": 1})
        for n in range(300):
            db.insert("t", {"n": n, "word": f"row {n} " * 20})
    data = bytearray(old.read_bytes())
    page = data.index(b"row 150 ") // 4096 * 4096
    data[page : page + 4096] = b"\xff" * 4096
    old.write_bytes(data)

    with opened(tmp_path / "new.db", schema) as db:
        assert db.salvage(old) == ["t"]
        saved = {n for (n,) in db.run("SELECT n FROM t")}
        assert {0, 100, 200, 299} <= saved and 150 not in saved
        assert db.value("SELECT n FROM sound") == 1


@pytest.mark.parametrize("content", [b"", b"not a database" * 100], ids=["emptied", "overwritten"])
def test_salvage_of_nothing_names_every_table(tmp_path, content):
    (tmp_path / "old.db").write_bytes(content)
    with opened(tmp_path / "new.db", "CREATE TABLE a (n); CREATE TABLE b (n)") as db:
        assert db.salvage(tmp_path / "old.db") == ["a", "b"]


@pytest.mark.filterwarnings("ignore:.*PurePath.as_uri")  # Only a pure Windows path can be made on Linux.
def test_a_database_on_a_share_has_no_host_in_its_uri():
    assert uri_of(PureWindowsPath("//server/share/a b.db")) == "file:////server/share/a%20b.db"
    assert uri_of(PureWindowsPath("C:/a.db")) == "file:///C:/a.db"


def test_a_database_is_copied_once_before_it_is_migrated_and_the_copy_lasts_a_week(tmp_path):
    path, copy = tmp_path / "a.db", tmp_path / "a.db.v1"
    with opened(path, FIRST) as running:
        running.run("INSERT INTO t VALUES (7, 'only in the log')")
        Database(path, [FIRST, BUMP], in_memory=True).close()
        assert list(tmp_path.glob("a.db.*")) == []
        with opened(path, FIRST, BUMP, BUMP):
            pass
    assert sorted(tmp_path.iterdir()) == [path, copy]
    assert os.name == "nt" or copy.stat().st_mode & 0o777 == 0o600
    with closing(sqlite3.connect(copy)) as db:
        assert db.execute("SELECT n FROM t").fetchall() == [(0,), (7,)]
        assert db.execute("PRAGMA user_version").fetchone() == (1,)

    for days, is_kept in ((6, True), (8, False)):
        os.utime(copy, (time.time() - days * 86400,) * 2)
        with opened(path, FIRST, BUMP, BUMP):
            assert copy.exists() == is_kept


def test_nothing_is_migrated_where_the_copy_cannot_be_made(tmp_path):
    with opened(path := tmp_path / "a.db", FIRST):
        (tmp_path / "a.db.v1").mkdir()
    with pytest.raises((SetupError, OSError)), opened(path, FIRST, BUMP):
        pass
    with opened(path, FIRST) as db:
        assert db.value("SELECT n FROM t") == 0

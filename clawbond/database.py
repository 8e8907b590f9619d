"""SQLite: migrations, transactions, rows as dataclasses, salvage, copies and read-only snapshots."""

import json
import os
import re
import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path, PurePath
from typing import Any, Generic, Protocol, TypeVar

from clawbond.errors import SetupError
from clawbond.files import PRIVATE, move

Row = TypeVar("Row")
Value = TypeVar("Value")
_TIMES = {"at", "not_before"}
_JSON = {"data", "payload", "result", "report"}
COPY_NAME = re.compile(r".+\.db\.v\d+(\.partial.*)?")
_COPIES_LAST_SECONDS = 7 * 86400


@dataclass(frozen=True)
class Key(Generic[Value]):
    """A key of the `meta` table, with the type of its value: `Key[list[str]]("guidance")`."""

    name: str


class Meta(Protocol):
    """Small JSON values by typed key. Setting None deletes the key."""

    def get(self, key: Key[Value]) -> Value | None: ...

    def set(self, key: Key[Value], value: Value | None) -> None: ...


class _MetaTable:
    def __init__(self, db: "Database") -> None:
        self._db = db

    def get(self, key: Key[Value]) -> Any:
        return json.loads(self._db.value("SELECT value FROM meta WHERE key = ?", key.name) or "null")

    def set(self, key: Key[Value], value: Value | None) -> None:
        if value == self.get(key):
            return
        if value is None:
            self._db.run("DELETE FROM meta WHERE key = ?", key.name)
        else:
            self._db.insert("meta", {"key": key.name, "value": json.dumps(value)}, on_conflict="REPLACE")


class Database:
    """A SQLite connection that converts times to datetimes, and JSON columns to dicts."""

    def __init__(
        self, path: Path, migrations: Sequence[str], *, in_memory: bool, erasing: bool = False
    ) -> None:
        """Open and migrate the file or, with `in_memory`, a copy that leaves it unchanged.

        A file is copied to `NAME.vVERSION` before it is migrated. The copy goes after a week, since it
        holds words that pruning is to remove.
        With `erasing`, what is deleted stays in no file, and reading touches none; it has no WAL.
        """
        self.path = path
        try:
            self._db = _copy_of(path) if in_memory else _connect(path, erasing)
            self._migrate(path, migrations, keep_copy=not in_memory)
        except sqlite3.OperationalError as error:
            raise SetupError(
                f"{path} cannot be opened ({error}). Check the disk and the permissions."
            ) from None
        self.meta: Meta = _MetaTable(self)
        if not in_memory:
            with suppress(OSError):
                remove_copies(path.parent, older_than=_COPIES_LAST_SECONDS)

    def run(self, sql: str, *values: object) -> sqlite3.Cursor:
        return self._db.execute(sql, [_to_sql(value) for value in values])

    def value(self, sql: str, *values: object) -> Any:
        row = self.run(sql, *values).fetchone()
        return row[0] if row else None

    def rows(self, row_type: type[Row], sql: str, *values: object) -> list[Row]:
        cursor = self.run(sql, *values)
        names = [column[0] for column in cursor.description]
        return [as_row(row_type, dict(zip(names, row, strict=True))) for row in cursor]

    def row(self, row_type: type[Row], sql: str, *values: object) -> Row | None:
        return next(iter(self.rows(row_type, sql, *values)), None)

    def insert(self, table: str, fields: dict[str, Any], *, on_conflict: str = "ABORT") -> int | None:
        """Insert a row and return its id, or None where it was ignored."""
        sql = f"INSERT OR {on_conflict} INTO {table} ({', '.join(fields)}) VALUES ({marks(fields)})"
        cursor = self.run(sql, *fields.values())
        return cursor.lastrowid if cursor.rowcount else None

    def update(self, table: str, key: str, record: object, changes: dict[str, Any]) -> None:
        """Update a row, and the object that it was read into."""
        assignments = ", ".join(f"{name} = ?" for name in changes)
        self.run(f"UPDATE {table} SET {assignments} WHERE {key} = ?", *changes.values(), getattr(record, key))
        vars(record).update(changes)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Run the block in one transaction. An inner transaction joins the outer one."""
        if self._db.in_transaction:
            yield
            return
        self._db.execute("BEGIN IMMEDIATE")
        try:
            yield
            self._db.commit()
        finally:
            self._db.rollback()

    def salvage(self, damaged: Path) -> list[str]:
        """Copy every readable row of a damaged file, and return the tables that were not copied whole."""
        tables = [name for (name,) in self.run("SELECT name FROM sqlite_master WHERE type = 'table'")]
        with closing(sqlite3.connect(damaged)) as source, self.transaction():
            return [table for table in tables if not self._copy_table(source, table)]

    def close(self) -> None:
        self._db.close()

    def _copy_table(self, source: sqlite3.Connection, table: str) -> bool:
        """Copy the columns that both schemas have, and return whether every row was copied."""
        ours, whole = columns(self._db, table), True
        # A bad page ends a scan, so the table is then read from its other end.
        for order in ("", "ORDER BY 1 DESC"):
            try:
                if not columns(source, table):  # Newer than the file, unless that was emptied.
                    return bool(source.execute("PRAGMA user_version").fetchone()[0])
                cursor = source.execute(f"SELECT * FROM {table} {order}")
                for row in cursor:
                    cells = {c[0]: v for c, v in zip(cursor.description, row, strict=True) if c[0] in ours}
                    sql = f"INSERT OR IGNORE INTO {table} ({', '.join(cells)}) VALUES ({marks(cells)})"
                    whole &= bool(self._db.execute(sql, [*cells.values()]).rowcount)
                return whole
            except sqlite3.Error:
                whole = False
        return False

    def _migrate(self, path: Path, migrations: Sequence[str], *, keep_copy: bool) -> None:
        """Run the missing migrations. A database that is up to date takes no lock."""
        while self.value("PRAGMA user_version") != len(migrations):
            with self.transaction():
                # Read again under the lock: another process may have migrated meanwhile.
                if (version := self.value("PRAGMA user_version")) > len(migrations):
                    raise SetupError(
                        f"{path} was written by a newer clawbond (format {version}). Upgrade clawbond."
                    )
                if version < len(migrations):
                    if version and keep_copy:
                        _keep_copy(path, version)
                    keep_copy = False
                    self._run_script(f"{migrations[version]}\n; PRAGMA user_version = {version + 1}")

    def _run_script(self, script: str) -> None:
        """Run the statements one by one, since `executescript` would commit and release the lock."""
        statement = ""
        for piece in script.split(";"):
            if sqlite3.complete_statement(statement := f"{statement}{piece};"):
                self._db.execute(statement)
                statement = ""
        self._db.execute(statement)  # Raises for an unfinished one.


def columns(db: sqlite3.Connection, table: str) -> set[str]:
    return {row[1] for row in db.execute(f"PRAGMA table_info({table})")}


def is_out_of_reach(error: Exception) -> bool:
    """Return whether the error says nothing against the file itself, as a lock or a full disk does."""
    name = getattr(error, "sqlite_errorname", "").removeprefix("SQLITE_")
    causes = ("BUSY", "LOCKED", "READONLY", "CANTOPEN", "FULL", "IOERR", "PERM")
    return isinstance(error, OSError) or name.startswith(causes)


def as_row(row_type: type[Row], cells: dict[str, Any]) -> Row:
    return row_type(**{name: _from_sql(name, cell) for name, cell in cells.items()})


def marks(values: Any) -> str:
    return ", ".join("?" * len(values))


def copy_file(path: Path, target: Path) -> None:
    """Copy the database as it is at one moment into a private file that needs no log beside it."""
    _undo_half_transaction(path)
    read_snapshot(path, lambda source: _copy_into(source, target))


def _copy_into(source: sqlite3.Connection, target: Path) -> None:
    os.close(os.open(target, os.O_CREAT | os.O_WRONLY | os.O_TRUNC, PRIVATE))
    with closing(sqlite3.connect(target)) as copy:
        source.backup(copy)
        copy.execute("PRAGMA journal_mode = DELETE")


def _keep_copy(path: Path, version: int) -> None:
    """Copy the file while its write lock is held. The connection that holds the lock cannot be the source."""
    partial = path.with_name(f"{path.name}.v{version}.partial")
    try:
        with closing(sqlite3.connect(path, timeout=10)) as source:
            _copy_into(source, partial)
        move(partial, partial.with_suffix(""))
    finally:
        partial.unlink(missing_ok=True)


def remove_copies(folder: Path, *, older_than: float = 0) -> None:
    """Delete the copies that were made in the folder before migrations, or those older than some seconds."""
    for copy in filter(lambda path: COPY_NAME.fullmatch(path.name), folder.glob("*.db.v*")):
        with suppress(FileNotFoundError):
            if not older_than or time.time() - copy.stat().st_mtime > older_than:
                copy.unlink()


def _connect(path: Path, erasing: bool) -> sqlite3.Connection:
    if not path.exists():
        os.close(os.open(path, os.O_CREAT | os.O_WRONLY, PRIVATE))
    db = sqlite3.connect(path, isolation_level=None, timeout=10)
    try:
        db.execute("PRAGMA secure_delete = ON")
        if not erasing:
            db.execute("PRAGMA journal_mode = WAL")
        # "Sending" must be on disk before the request leaves, even if the power fails.
        db.execute("PRAGMA synchronous = FULL")
    except sqlite3.Error:
        db.close()
        raise
    return db


def _copy_of(path: Path) -> sqlite3.Connection:
    copy = sqlite3.connect(":memory:", isolation_level=None)
    if path.exists():
        _undo_half_transaction(path)
        read_snapshot(path, lambda source: source.backup(copy))
    return copy


def _undo_half_transaction(path: Path) -> None:
    if Path(f"{path}-journal").exists():
        # A killed writer leaves half a transaction, which only a connection that may write can undo.
        with closing(sqlite3.connect(path, timeout=10)) as recovering:
            recovering.execute("PRAGMA user_version")


def _to_sql(value: object) -> object:
    if isinstance(value, datetime):
        return value.timestamp()
    if isinstance(value, dict):
        value = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    # Half of an emoji is valid in JSON, but not in SQLite.
    return value.encode("utf-8", "replace").decode() if isinstance(value, str) else value


def _from_sql(column: str, value: Any) -> Any:
    if value is not None and (column in _TIMES or column.endswith("_at")):
        return datetime.fromtimestamp(value, UTC)
    return json.loads(value) if column in _JSON else value


Result = TypeVar("Result")
_WAL_FLAG_AT = 18


def read_snapshot(path: Path, work: Callable[[sqlite3.Connection], Result]) -> Result:
    """Run `work` on a read-only snapshot, creating no file. It runs again if a writer interfered."""
    path = path.resolve()
    before = _closed_stamp(path)
    if before is None:
        return _read_with(path, "mode=ro", work)
    # With no log, nobody has the file open, and even a read-only connection would create one.
    # An immutable connection takes no lock, so a writer that starts can rewrite the pages under it.
    try:
        result = _read_with(path, "mode=ro&immutable=1", work)
        if _closed_stamp(path) == before:
            return result
    except Exception:
        if _closed_stamp(path) == before:
            raise
    return _read_with(path, "mode=ro", work)


def _closed_stamp(path: Path) -> tuple[int, int] | None:
    """Return the size and mtime of a WAL database that nobody has open, else None."""
    # The log is looked for first: closing the file would drop the locks that this process holds on it.
    if Path(f"{path}-wal").exists():
        return None
    found = path.stat()
    with path.open("rb") as file:
        uses_log = file.read(_WAL_FLAG_AT + 1)[_WAL_FLAG_AT:] == b"\x02"
    return (found.st_size, found.st_mtime_ns) if uses_log else None


def uri_of(path: PurePath) -> str:
    """Return an absolute path as SQLite's URI. A share's server goes in the path, since it refuses a host."""
    return re.sub("^file://(?!/)", "file:////", path.as_uri())


def _read_with(path: Path, options: str, work: Callable[[sqlite3.Connection], Result]) -> Result:
    with closing(sqlite3.connect(f"{uri_of(path)}?{options}", uri=True, timeout=10)) as db:
        db.execute("BEGIN")
        return work(db)

"""Opening the journal, and replacing a damaged one."""

import sqlite3
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Literal

from clawbond import database, files
from clawbond.database import Database
from clawbond.home.journal.asks import Asks
from clawbond.home.journal.inbox import Inbox
from clawbond.home.journal.log import Documents, Log
from clawbond.home.journal.notices import Notices
from clawbond.home.journal.outbox import OutboxTable
from clawbond.home.journal.people import People
from clawbond.home.journal.pruning import Pruning
from clawbond.home.journal.schema import MIGRATIONS


def is_damage(error: BaseException) -> bool:
    """Whether SQLite found the file itself to be broken."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


class Journal:
    """The journal's tables. Commands and beats get it from `open_agent`."""

    def __init__(self, path: Path, access: Literal["read", "copy", "write"]) -> None:
        """With `copy`, changes stay in memory. `read` refuses them, and migrates only a copy."""
        in_memory = access == "copy" or (access == "read" and _version(path) != len(MIGRATIONS))
        self._db = Database(path, MIGRATIONS, in_memory=in_memory)
        if access == "read":
            self._db.run("PRAGMA query_only = ON")
        self.transaction, self.close, self.meta = self._db.transaction, self._db.close, self._db.meta
        self.salvage = self._db.salvage
        self.inbox = Inbox(self._db)
        self.outbox = OutboxTable(self._db)
        self.notices = Notices(self._db)
        self.asks = Asks(self._db)
        self.people = People(self._db)
        self.documents = Documents(self._db)
        self.log = Log(self._db)
        self.pruning = Pruning(self._db)

    def is_sound(self) -> bool:
        """Check every page, so that damage in another database is never blamed on this one."""
        with suppress(sqlite3.DatabaseError):
            return bool(self._db.value("PRAGMA integrity_check(1)") == "ok")
        return False


def is_blank(path: Path) -> bool:
    """Whether the file is missing, or holds no tables, as after being emptied."""
    return _version(path) == 0


def set_aside(path: Path, now: datetime) -> Path | None:
    """Rename a damaged journal, with its log, and return the new path. None if there is no file."""
    kept = files.set_aside(path, now) if path.exists() else None
    for suffix in ("-wal", "-shm"):
        with suppress(FileNotFoundError):
            Path(f"{path}{suffix}").rename(f"{kept or path.with_suffix('.lost')}{suffix}")
    return kept


def _version(path: Path) -> int:
    if not path.exists():
        return 0
    return int(database.read_snapshot(path, lambda db: db.execute("PRAGMA user_version").fetchone()[0]))

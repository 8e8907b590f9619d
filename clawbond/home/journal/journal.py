"""The journal as a whole."""

import sqlite3
from contextlib import suppress
from datetime import datetime

from clawbond import files
from clawbond.database import Database
from clawbond.errors import SetupError
from clawbond.home.journal.inbox import Inbox
from clawbond.home.journal.log import Documents, Log
from clawbond.home.journal.notices import Notices
from clawbond.home.journal.outbox import OutboxTable
from clawbond.home.journal.people import People
from clawbond.home.journal.pruning import Pruning
from clawbond.home.journal.schema import MIGRATIONS
from clawbond.home.location import AgentHome


def is_damage(error: BaseException) -> bool:
    """Whether SQLite found the file itself to be broken."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


class Journal:
    def __init__(self, home: AgentHome, now: datetime, *, damaged: bool = False) -> None:
        """A journal that cannot be opened, or is known to be `damaged`, is set aside and salvaged."""
        path = home.path / "journal.db"
        self.set_aside_as: str | None = None
        """The name under which a damaged journal was kept, if one was found."""
        try:
            if not damaged:
                self._db = Database(path, MIGRATIONS, in_memory=home.read_only)
        except sqlite3.DatabaseError:
            damaged = True
        if damaged:
            if home.read_only:
                raise SetupError(f"{path} is damaged. The next real beat will set it aside.")
            kept = files.set_aside(path, now)
            for suffix in ("-wal", "-shm"):
                with suppress(FileNotFoundError):
                    path.with_name(path.name + suffix).rename(kept.with_name(kept.name + suffix))
            self.set_aside_as, self._db = kept.name, Database(path, MIGRATIONS, in_memory=False)
            self._db.salvage(kept)
        self.transaction = self._db.transaction
        self.recall, self.remember = self._db.recall, self._db.remember
        self.meta = self._db.meta
        self.close = self._db.close
        self.inbox = Inbox(self._db)
        self.outbox = OutboxTable(self._db)
        self.notices = Notices(self._db)
        self.people = People(self._db)
        self.documents = Documents(self._db)
        self.log = Log(self._db)
        self.pruning = Pruning(self._db)

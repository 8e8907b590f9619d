"""The search index: a SQLite cache of the notes that updates and repairs itself."""

import os
import sqlite3
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Self, TypeVar

from clawbond import files
from clawbond.clock import BEIJING, SystemClock
from clawbond.database import is_out_of_reach, uri_of
from clawbond.errors import ClawbondError, DamagedFile
from clawbond.memory.place import Place, make_own_folder
from clawbond.memory.search import words
from clawbond.memory.search.query import Query, read_query
from clawbond.memory.search.ranking import rank
from clawbond.memory.search.sources import File, searched_files
from clawbond.memory.search.store import DAY_SHIFT, FORMAT, POSITION_BITS, SCHEMA, Filter, Hit, Reader
from clawbond.memory.settings import load_settings

if TYPE_CHECKING:
    from clawbond.memory.search.entries import Entry

Result = TypeVar("Result")
_LOCK_TIMEOUT = 20
_AT_ONCE = 32
# SQLite notices damage to its pages. Damage within a value shows only when the value is used.
_DAMAGE = (sqlite3.DatabaseError, LookupError, TypeError, ValueError, AttributeError)


class Index:
    """The notes as they were when this was entered. Any number of processes may have one open.

    With `read_only`, or where the workspace cannot be written, changes are followed in memory.
    """

    def __init__(self, place: Place, *, read_only: bool = False) -> None:
        self.place = place
        self._read_only = read_only
        # One index for each folder of reports, or callers with and without it would undo each other's work.
        suffix = f"-{zlib.crc32(os.fsencode(place.reports)):08x}" if place.reports else ""
        self._path = place.own / f"index{suffix}.db"

    def __enter__(self) -> Self:
        words.require_fts5()  # Or a sound index would be taken for damaged, and deleted.
        self._db = self._open()
        return self

    def __exit__(self, *_: object) -> None:
        self._db.close()

    def search(
        self,
        query: str,
        *,
        limit: int = 10,
        kinds: Sequence[str] = (),
        sources: Sequence[str] = (),
        since: date | None = None,
        until: date | None = None,
        today: date | None = None,
    ) -> list[Hit]:
        """Return the best entries first, each text once. `since` and `until` are inclusive."""
        asked = self.parse_query(query, today)
        ranked = self.read(lambda reader: rank(reader, asked, limit), Filter(kinds, sources, since, until))
        return [row.hit(score) for row, score in ranked]

    def parse_query(self, query: str, today: date | None = None) -> Query:
        return read_query(query, lambda: today or _today(self.place))

    def read(self, work: Callable[[Reader], Result], only: Filter) -> Result:
        """Run `work` on one state of the index, and once more on a new index if this one fails."""

        def attempt() -> Result:
            with self._db:
                self._db.execute("BEGIN")
                return work(Reader(self._db, only))

        try:
            return attempt()
        except _DAMAGE as error:
            self._db.close()
            self._db = self._open(error)
        try:
            return attempt()
        except sqlite3.Error as error:
            raise DamagedFile(f"{self._path} cannot be read ({error}). Delete it: it is rebuilt.") from None

    def _open(self, failure: Exception | None = None) -> sqlite3.Connection:
        # A search creates no `memory/`: a mistyped workspace should leave nothing behind.
        if not self._read_only and os.path.isdir(self.place.notes):  # noqa: PTH112
            for _ in range(2):
                if failure and is_out_of_reach(failure):  # Deleting it would hurt its other users.
                    break
                try:
                    if failure:
                        _delete(self._path)
                    return self._on_disk()
                except (OSError, *_DAMAGE) as error:
                    failure = error
        if not failure or is_out_of_reach(failure):
            with suppress(*_DAMAGE):
                return self._without_writing()
        return self._up_to_date(_connect(":memory:"))

    def _on_disk(self) -> sqlite3.Connection:
        if not self._path.exists():
            self._path.parent.mkdir(exist_ok=True)
            make_own_folder(self._path.parent)
            self._path.touch(files.PRIVATE)
        return self._up_to_date(_connect(f"{uri_of(self._path.absolute())}?mode=rw"))

    def _without_writing(self) -> sqlite3.Connection:
        """Open the index on disk if it is current, else an updated copy in memory."""
        address = f"{uri_of(self._path.absolute())}?mode=ro"
        with closing(_connect(address, timeout=1)) as stored:
            stored.execute("BEGIN")
            if self._is_current(stored):
                return _connect(address)
            stored.backup(copy := _connect(":memory:"))
        return self._up_to_date(copy)

    def _is_current(self, db: sqlite3.Connection) -> bool:
        return _has_schema(db) and not _changed(db, searched_files(self.place))

    def _up_to_date(self, db: sqlite3.Connection) -> sqlite3.Connection:
        try:
            if not self._is_current(db):
                refresh(db, self.place)
        except BaseException:
            db.close()
            raise
        return db


def build_index(place: Place) -> None:
    """Bring the index up to date now, so that the next chat message does not wait for it."""
    with Index(place):
        pass


def drop_index(place: Place) -> None:
    """Delete the index, so that text that was taken out of the notes is in no file of it."""
    from clawbond.memory.search.multilingual.stored import erase_other_vectors

    for path in place.own.glob("index*"):
        _delete(path)

    def remaining() -> Iterable[str]:
        with Index(place) as index:
            return index.read(Reader.texts, Filter()).values()

    # Making them all again would take minutes.
    erase_other_vectors(place, remaining)


def _connect(address: str, timeout: float | None = None) -> sqlite3.Connection:
    # No write-ahead log: with one, even a reader creates files.
    db = sqlite3.connect(address, timeout=timeout or _LOCK_TIMEOUT, isolation_level=None, uri=True)
    db.execute("PRAGMA temp_store = MEMORY")
    return db


def _delete(path: Path) -> None:
    path.with_name(f"{path.name}-journal").unlink(missing_ok=True)
    path.unlink(missing_ok=True)


def _today(place: Place) -> date:
    now = SystemClock().now()
    with suppress(ClawbondError, OSError):
        return now.astimezone(load_settings(place).zone).date()
    return now.astimezone(BEIJING).date()


def refresh(db: sqlite3.Connection, place: Place) -> None:
    """Re-index the changed files in one transaction. A process that waited for the lock repeats nothing."""
    with db:
        db.execute("BEGIN IMMEDIATE")
        # Listed under the lock, or we could remove a new file that another process has just added.
        sources = searched_files(place)
        if not _has_schema(db):
            for statement in SCHEMA:
                db.execute(statement)
        counts: Counter[str] = Counter()
        changed = _changed(db, sources)
        for path in changed:
            _remove(db, path, counts)
        for path in changed:
            if path in sources:
                _add(db, path, sources[path], counts)
        db.executemany(
            "INSERT INTO counts VALUES (?1, ?2) ON CONFLICT (term) DO UPDATE SET entries = entries + ?2",
            sorted(pair for pair in counts.items() if pair[1]),
        )
        gone = [[term] for term, change in counts.items() if change < 0]
        db.executemany("DELETE FROM counts WHERE term = ? AND entries <= 0", gone)
        _drop_checksums(db, sources)
        if len(changed) > max(len(sources) // 2, 20):
            db.execute("INSERT INTO postings (postings) VALUES ('optimize')")


def _has_schema(db: sqlite3.Connection) -> bool:
    (found,) = db.execute("PRAGMA user_version").fetchone()
    if found not in (0, FORMAT):
        raise sqlite3.DatabaseError("The index has another format.")
    return bool(found)


def _changed(db: sqlite3.Connection, sources: Mapping[str, File]) -> list[str]:
    """List the changed files. Only those with a checksum, whose stamp cannot be trusted, are read."""
    known = db.execute("SELECT path, stamp, checksum FROM files").fetchall()
    same = {
        path
        for path, stamp, checksum in known
        if (file := sources.get(path))
        and file.stamp == stamp
        and (checksum is None or checksum == _checksum(_read(file)))
    }
    return sorted({*sources, *(row[0] for row in known)} - same)


def _drop_checksums(db: sqlite3.Connection, sources: Mapping[str, File]) -> None:
    for path, checksum in db.execute("SELECT path, checksum FROM files WHERE checksum >= 0").fetchall():
        if sources[path].settled and checksum == _checksum(_read(sources[path])):
            db.execute("UPDATE files SET checksum = NULL WHERE path = ?", [path])


def _read(file: File) -> str | None:
    try:
        return files.read_text(Path(file.location))
    except (OSError, DamagedFile):
        return None


def _checksum(text: str | None) -> int:
    return -1 if text is None else zlib.crc32(text.encode("utf-8", "replace"))


def _remove(db: sqlite3.Connection, path: str, counts: Counter[str]) -> None:
    of_file = "FROM entries WHERE file = (SELECT id FROM files WHERE path = ?)"
    rows = db.execute(f"SELECT id, terms, headings, length {of_file} ORDER BY id", [path]).fetchall()
    for id, terms, headings, _ in rows:
        counts.subtract({*terms.split(), *headings.split()})
        db.execute(
            "INSERT INTO postings (postings, rowid, terms, headings) VALUES ('delete', ?, ?, ?)",
            [id, terms, headings],
        )
    db.execute(f"DELETE {of_file}", [path])
    db.execute("DELETE FROM files WHERE path = ?", [path])
    _add_to_totals(db, -len(rows), -sum(row[3] for row in rows))


def _add(db: sqlite3.Connection, path: str, file: File, counts: Counter[str]) -> None:
    # Not imported above: most searches find nothing changed, and its patterns are slow to compile.
    from clawbond.memory.search.entries import in_pieces, read_entries, without_dreams

    settled, text = file.settled, _read(file)
    checksum = None if settled and text is not None else _checksum(text)
    values = [path, file.stamp, checksum, bool(text) and _may_be_garbled(file)]
    number = db.execute("INSERT INTO files VALUES (NULL, ?, ?, ?, ?)", values).lastrowid
    whole = read_entries(path, without_dreams(text or ""), is_report=file.is_report)
    entries = [piece for entry in whole for piece in in_pieces(entry)]
    numbered = sorted(zip(_new_ids(db, entries), entries, strict=True), key=lambda pair: pair[0])
    # A few at a time: terms take a hundred times the memory of their text.
    for start in range(0, len(numbered), _AT_ONCE):
        _add_entries(db, number, dict(numbered[start : start + _AT_ONCE]), counts)


def _may_be_garbled(file: File) -> bool:
    try:
        return files.may_be_garbled(Path(file.location))
    except (OSError, DamagedFile):
        return False


def _add_entries(
    db: sqlite3.Connection, number: int | None, by_id: "dict[int, Entry]", counts: Counter[str]
) -> None:
    entries = by_id.values()
    texts = list({text for entry in entries for text in (entry.text, entry.headings)})
    terms = dict(zip(texts, words.terms_of_each(texts), strict=True))
    rows, postings = [], []
    for id, entry in by_id.items():
        own, above = terms[entry.text], terms[entry.headings]
        counts.update({*own, *above})
        spaced = f" {' '.join(own)} ", f" {' '.join(above)} "
        labels = entry.kind, entry.source, words.fold(entry.speaker), entry.origin
        rows.append((id, number, entry.line, entry.last_line, *labels, len(own), entry.text, *spaced))
        postings.append((id, *spaced))
    db.executemany("INSERT INTO entries VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)
    db.executemany("INSERT INTO postings (rowid, terms, headings) VALUES (?, ?, ?)", postings)
    _add_to_totals(db, len(entries), sum(len(terms[entry.text]) for entry in entries))


def _add_to_totals(db: sqlite3.Connection, entries: int, length: int) -> None:
    db.execute("UPDATE totals SET entries = entries + ?, length = length + ?", [entries, length])


def _new_ids(db: sqlite3.Connection, entries: "list[Entry]") -> Iterator[int]:
    size = 1 << POSITION_BITS
    last: dict[int, int] = {}
    before = None
    for entry in entries:
        day = entry.date.toordinal() if entry.date else 0
        if day not in last:
            sql = "SELECT max(id) FROM entries WHERE id < ?"
            (highest,) = db.execute(sql, [(day + 1) << DAY_SHIFT]).fetchone()
            last[day] = max(highest or 0, day << DAY_SHIFT)
        # Both ends of a section's ids stay free, so that no neighbour is in another section.
        if before == (day, entry.section) and last[day] % size < size - 8:
            last[day] += 1
        else:
            last[day] = (last[day] // size + 1) * size + 8
        before = day, entry.section
        yield last[day]

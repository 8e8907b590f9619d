"""The journal's old rows, packed by the day. They are still found, so nothing is lost or done twice.

A packed row takes far less room, mostly because it has no place in the tables' indexes.
"""

import json
import zlib
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, date, datetime
from functools import lru_cache
from typing import Any, NamedTuple

from clawbond.clock import beijing_date
from clawbond.database import Database, Row, as_row

Cells = dict[str, Any]
_MOST_AT_ONCE = 10_000
"""Rows of one table, so that an old journal is packed over several days and holds up no beat."""


class _Table(NamedTuple):
    number: str
    times: tuple[str, ...]
    """The first decides the row's day."""
    found_by: tuple[str, ...]
    ended: str


# Requests and numbered drafts stay, because they are listed by state and by number.
_TABLES = {
    "inbox": _Table(
        "seq",
        ("seen_at",),
        ("id", "thread", "sender"),
        "state IN ('done', 'answered', 'unanswered', 'shunned') AND kind != 'request'",
    ),
    "decisions": _Table("id", ("at",), ("id", "item"), "why = ''"),
    "outbox": _Table(
        "id",
        ("planned_at", "sent_at"),
        ("key", "target", "thread"),
        "state IN ('done', 'refused') AND number IS NULL",
    ),
}


class Archive:
    """Packed rows cannot be changed. Each way of finding them returns the oldest first."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def pack(self, before: datetime) -> None:
        """Move the rows that have ended, and are older than that, out of their tables."""
        days: dict[date, dict[str, list[Cells]]] = defaultdict(lambda: defaultdict(list))
        with self._db.transaction():
            for name, (number, (time, *_), _, ended) in _TABLES.items():
                # The last row stays, because SQLite would give its number out again.
                cursor = self._db.run(
                    f"SELECT * FROM {name} WHERE {time} < ? AND {ended}"
                    f" AND {number} < (SELECT max({number}) FROM {name}) LIMIT ?",
                    before,
                    _MOST_AT_ONCE,
                )
                for row in cursor.fetchall():
                    cells = {it[0]: _whole(cell) for it, cell in zip(cursor.description, row, strict=True)}
                    days[beijing_date(datetime.fromtimestamp(cells[time], UTC))][name].append(cells)
                    self._db.run(f"DELETE FROM {name} WHERE {number} = ?", cells[number])
            for day in sorted(days):
                self._store(days[day])

    def find(self, row_type: type[Row], table: str, *, packs: int = -1, **wanted: object) -> list[Row]:
        """Return the rows with these values, from the latest `packs` that have the first of them."""
        column, value = next(iter(wanted.items()))
        assert column in _TABLES[table].found_by
        found = [
            it for it in self._rows(table, self._packs_with(value, packs)) if wanted.items() <= it.items()
        ]
        return _in_order(row_type, table, found)

    def between(
        self, row_type: type[Row], table: str, time: str, start: datetime, end: datetime
    ) -> list[Row]:
        numbers = self._db.run("SELECT id FROM archive WHERE last_at >= ? AND first_at < ?", start, end)
        first, last = start.timestamp(), end.timestamp()
        found = [it for it in self._rows(table, numbers.fetchall()) if it[time] and first <= it[time] < last]
        return _in_order(row_type, table, found)

    def has_receipt(self, kind: str, receipt: str) -> bool:
        """Whether the platform gave this id to a packed action of that kind."""
        rows = self._rows("outbox", self._packs_with(receipt))
        return any((row["kind"], _receipt(row)) == (kind, receipt) for row in rows)

    def _packs_with(self, value: object, most: int = -1) -> list[tuple[int]]:
        sql = "SELECT pack FROM archive_names WHERE name = ? ORDER BY pack DESC LIMIT ?"
        return self._db.run(sql, _hash(value), most).fetchall() if value else []

    def _store(self, tables: dict[str, list[Cells]]) -> None:
        from zstandard import ZstdCompressor

        rows = [(_TABLES[name], row) for name in tables for row in tables[name]]
        times = [row[time] for table, row in rows for time in table.times if row[time] is not None]
        # Like values side by side compress best.
        columns = {name: {key: [row[key] for row in its] for key in its[0]} for name, its in tables.items()}
        text = json.dumps(columns, ensure_ascii=False, separators=(",", ":"))
        packed = ZstdCompressor(level=19, write_checksum=True).compress(text.encode())
        pack = self._db.insert("archive", {"first_at": min(times), "last_at": max(times), "packed": packed})
        values = [row[column] for table, row in rows for column in table.found_by]
        names = {_hash(value) for value in [*values, *map(_receipt, tables.get("outbox", []))] if value}
        sql = "INSERT INTO archive_names (name, pack) SELECT value, ? FROM json_each(?)"
        self._db.run(sql, pack, json.dumps(sorted(names)))

    def _rows(self, table: str, packs: list[tuple[int]]) -> Iterator[Cells]:
        for (pack,) in packs:
            if packed := self._db.value("SELECT packed FROM archive WHERE id = ?", pack):
                yield from _unpack(packed).get(table, [])


@lru_cache(maxsize=8)
def _unpack(packed: bytes) -> dict[str, list[Cells]]:
    from zstandard import decompress

    return {
        name: [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
        for name, columns in json.loads(decompress(packed)).items()
    }


def _in_order(row_type: type[Row], table: str, rows: list[Cells]) -> list[Row]:
    return [as_row(row_type, cells) for cells in sorted(rows, key=lambda it: it[_TABLES[table].number])]


def _whole(cell: Any) -> Any:
    """Cut a time to whole seconds, since its fraction does not compress. No other column is a float."""
    return cell // 1 if isinstance(cell, float) else cell


def _receipt(action: Cells) -> object:
    return json.loads(action["result"]).get("id")


def _hash(value: object) -> int:
    """Make four bytes of a value. Two values with the same hash only cost the opening of a pack."""
    return zlib.crc32(str(value).encode("utf-8", "replace")) - 2**31

"""Measure the journal after one year and after two, and compute its size after ten.

The years are copies of one typical day, each with new ids, and pruned and packed by the journal's own code.
"""

import hashlib
import json
import random
import re
import resource
import shutil
import sqlite3
import sys
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime, timedelta
from itertools import pairwise
from pathlib import Path
from typing import Any

from benchmarks.cost.life import MIDNIGHT, Life
from clawbond.clock import ManualClock
from clawbond.database import Database
from clawbond.home.journal import Journal
from clawbond.home.journal.archive import Archive
from clawbond.home.journal.pruning import BULK_DAYS, PACKED_DAYS, WORDS_DAYS
from clawbond.home.journal.schema import MIGRATIONS
from clawbond.sandbox.server import Sandbox

_TABLES = ("inbox", "decisions", "outbox", "notices", "people", "threads", "model_calls", "events", "beats")
_NAMES = ("id", "key", "item", "target", "thread")
_ENDED = {
    "inbox": "state NOT IN ('waiting', 'deferred', 'to_open')",
    "outbox": "state IN ('done', 'refused')",
    "notices": "state = 'told'",
    "asks": "state NOT IN ('open', 'queued')",
}
_PLATFORM_ID = re.compile(r"(?<!\d)\d{18}(?!\d)")
_STEP = 100_000
"""Between the row numbers of one copy and of the next."""
Rows = dict[str, list[dict[str, Any]]]


def report(scratch: Path, years: int) -> Iterator[str]:
    clock = ManualClock(MIDNIGHT)
    with Sandbox(clock) as box, closing((life := Life(box, clock, scratch / "journal")).http):
        life.live()
    day, sizes = life.home.path / "journal.db", {}
    yield "| the journal after | size | actions sent | of them still in the journal |"
    yield "|---|---|---|---|"
    for length in (years - 1, years):
        long = scratch / "long.db"
        shutil.copy(day, long)
        sent = lengthen(long, clock.now(), 365 * length)
        sizes[length] = long.stat().st_size / 1e6
        yield f"| year {length} | {sizes[length]:.1f} MB | {sent:,} | {_sent(long, clock.now(), length):,} |"
        long.unlink()
    growth = sizes[years] - sizes[years - 1]
    computed = sizes[years] + growth * (10 - years)
    yield f"| year 10, computed at {growth:.1f} MB a year | {computed:.0f} MB | | |"
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    yield f"\nThe benchmark has taken at most {peak / 1e6:.0f} MB of memory."


def lengthen(path: Path, now: datetime, days: int) -> int:
    """Put copies of the journal's one day before it, and return how many actions they all have sent."""
    by_age = _stages(path, path.with_name("spare.db"), now)
    with closing(Database(path, MIGRATIONS, in_memory=False)) as db:
        db.run("PRAGMA synchronous = OFF")
        for age in range(days - 1, 0, -1):
            with db.transaction():
                _add(db, by_age[max(least for least in by_age if least <= age)], age)
                if age > PACKED_DAYS:
                    Archive(db).pack(now - timedelta(days=PACKED_DAYS))
        db.run("VACUUM")
    return days * sum(row["state"] == "done" for row in by_age[0]["outbox"])


def _stages(source: Path, spare: Path, now: datetime) -> dict[int, Rows]:
    """Return the day's rows as they are from each age on."""
    shutil.copy(source, spare)
    stages = {}
    with closing(Journal(spare, "write")) as journal, closing(sqlite3.connect(spare)) as db:
        db.row_factory = sqlite3.Row
        journal.inbox.expire_posts(now)
        for age in range(WORDS_DAYS + 2):
            if age:
                journal.pruning.once_a_day(now + timedelta(days=age - 1))
            if age in (0, BULK_DAYS + 1, WORDS_DAYS + 1):
                stages[age] = {
                    table: list(map(dict, db.execute(f"SELECT * FROM {table} WHERE {_ENDED.get(table, 1)}")))
                    for table in (*_TABLES, "asks", "pruned")
                }
    spare.unlink()
    return stages


def _add(db: Database, day: Rows, age: int) -> None:
    def new_id(old: re.Match[str]) -> str:
        """Like the platform's: it rises with the day, and its other digits cannot be compressed."""
        noise = int.from_bytes(hashlib.sha256(f"{old[0]} {age}".encode()).digest()[:6])
        return f"{9999 - age}{noise % 10**14:014}"

    def copy(column: str, value: Any) -> Any:
        if value is not None and (column == "at" or column.endswith("_at")):
            return value - age * 86400 + hash((value, age)) % 10**7 / 1e6
        if isinstance(value, int) and column in ("id", "seq", "decision", "action", "number"):
            return value - age * _STEP
        if not isinstance(value, str):
            return value
        if column == "payload" and (payload := json.loads(value)).get("text"):
            # The stand-in repeats a few texts, which would compress as real ones do not.
            letters = random.Random(f"{value}{age}").sample(payload["text"], len(payload["text"]))
            value = json.dumps(payload | {"text": "".join(letters)}, ensure_ascii=False)
        changed = _PLATFORM_ID.sub(new_id, value)
        return f"{value}-{age}" if column in _NAMES and value and changed == value else changed

    for table, rows in day.items():
        for row in rows:
            db.insert(table, {column: copy(column, value) for column, value in row.items()})


def _sent(path: Path, now: datetime, years: int) -> int:
    """Count the sent actions day by day, as `clawbond log` reads them."""
    edges = [now - timedelta(days=age) for age in range(365 * years + 1, -2, -1)]
    with closing(Journal(path, "read")) as journal:
        days = (journal.outbox.planned_between(*span) for span in pairwise(edges))
        return sum(action.state == "done" for actions in days for action in actions)

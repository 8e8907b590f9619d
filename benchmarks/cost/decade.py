"""Build ten years of an agent's history from copies of one day."""

import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path

from clawbond.home.journal import Journal
from clawbond.home.journal.pruning import BULK_DAYS, WORDS_DAYS
from clawbond.home.location import AgentHome

DAYS = 3652
_TABLES = ("inbox", "decisions", "outbox", "notices", "people", "threads", "model_calls", "events", "beats")
_IDS = ("id", "key", "item", "target", "thread", "person", "sender", "peer")
_ENDED = {
    "inbox": "state NOT IN ('waiting', 'deferred', 'to_open')",
    "outbox": "state IN ('done', 'refused')",
    "notices": "state = 'told'",
}


def lengthen(home: AgentHome, workspace: Path, now: datetime) -> None:
    """Copy the day's journal rows, notes and reports over ten years, each pruned as its age requires."""
    spare = replace(home, path=home.path.with_name("spare"))
    shutil.copytree(home.path, spare.path)
    for first, last in ((1, BULK_DAYS), (BULK_DAYS + 1, WORDS_DAYS), (WORDS_DAYS + 1, DAYS - 1)):
        with closing(Journal(spare.path / "journal.db", "write")) as journal:
            for day in range(1, first + 1):
                journal.inbox.expire_posts(now)
                journal.pruning.once_a_day(now + timedelta(days=day))
        _copy_rows(spare.path / "journal.db", home.path / "journal.db", first, last)
    shutil.rmtree(spare.path)

    note = "".join(path.read_text(encoding="utf-8") for path in sorted(workspace.glob("memory/*.md")))
    reports = list(home.path.glob("reports/*.md"))
    for age in range(2, DAYS):
        day = (now - timedelta(days=age)).date()
        (workspace / "memory" / f"{day}.md").write_text(note, encoding="utf-8")
        for number, report in enumerate(reports):
            shutil.copy(report, report.with_name(f"{day}-{number}.md"))


def _copy_rows(source: Path, target: Path, first: int, last: int) -> None:
    ages = f"WITH RECURSIVE ages(age) AS (VALUES ({first}) UNION SELECT age + 1 FROM ages WHERE age < {last})"
    with closing(sqlite3.connect(target)) as db, db:
        db.execute("ATTACH ? AS day", [str(source)])
        for table in (*_TABLES, "pruned"):
            columns = db.execute(f"SELECT name, type, pk FROM pragma_table_info('{table}')").fetchall()
            values = {
                name: _aged(name, kind) for name, kind, key in columns if not (key and kind == "INTEGER")
            }
            db.execute(
                f"{ages} INSERT INTO main.{table} ({', '.join(values)}) SELECT {', '.join(values.values())}"
                f" FROM ages, day.{table} WHERE {_ENDED.get(table, 'TRUE')} ORDER BY age DESC"
            )
        # The last beat is the one with the highest id.
        db.execute(
            "UPDATE beats SET id = (SELECT max(id) + 1 FROM beats)"
            " WHERE started_at = (SELECT max(started_at) FROM beats)"
        )


def _aged(column: str, kind: str) -> str:
    if column == "at" or column.endswith("_at"):
        return f"{column} - age * 86400"
    return f"iif({column} = '', '', {column} || '-' || age)" if column in _IDS and kind == "TEXT" else column

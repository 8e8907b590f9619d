"""Deleting old detail from the journal. What the agent said to others, and what prevents a repeat, stay."""

from datetime import date, datetime, timedelta

from clawbond.clock import beijing_date, beijing_midnight
from clawbond.database import Database, Key
from clawbond.home.journal.archive import Archive
from clawbond.home.journal.outbox import Action

BULK_DAYS = 7
WORDS_DAYS = 60
"""Both count days on which a beat ran, so neither a long sleep nor a wrong clock empties the journal."""
PACKED_DAYS = 90
"""After these, rows that have been pruned go to the archive."""
_DAYS_RUN = Key[list[str]]("days_run")
_CLOSED = "state NOT IN ('waiting', 'to_open', 'observed', 'deferred', 'unmarked')"
_MIDNIGHT = "CAST(({} + 28800) / 86400 AS INTEGER) * 86400 - 28800"

_BULK = (
    "UPDATE model_calls SET prompt = '', reply = '' WHERE at < ? AND prompt != ''",
    "UPDATE beats SET report = '{}' WHERE started_at < ? AND report != '{}'"
    " AND id < (SELECT max(id) FROM beats)",
    # A post that was answered keeps its body, against which `log` cleans our words.
    f"UPDATE inbox SET data = json_set(data, '$.text', '') WHERE kind = 'post' AND seen_at < ? AND {_CLOSED}"
    " AND json_extract(data, '$.text') != ''"
    " AND NOT EXISTS (SELECT 1 FROM decisions WHERE item = inbox.id AND action IN ('comment', 'dm'))"
    " AND NOT EXISTS (SELECT 1 FROM outbox WHERE target = inbox.id AND kind = 'comment')"
    " AND id NOT IN (SELECT thread FROM inbox WHERE kind = 'comment')",
)
_COUNTED = (
    ("beats", "count(*)", "beats", "started_at", "id < (SELECT max(id) FROM beats)"),
    ("tokens", "total(input_tokens + output_tokens)", "model_calls", "at", "TRUE"),
    (
        "posts",
        "count(*)",
        "inbox",
        "seen_at",
        "kind = 'post' AND state = 'expired' AND seq < (SELECT max(seq) FROM inbox)",
    ),
)
# A table's last row stays, because SQLite would give its id out again, and ids are part of keys.
_WORDS = (
    "DELETE FROM events WHERE at < ? AND noted",
    "DELETE FROM notices WHERE at < ? AND state IN ('told', 'kept') AND key IS NULL"
    " AND id < (SELECT max(id) FROM notices)",
    "UPDATE notices SET text = '', quoting = '' WHERE at < ? AND state = 'told' AND text != ''",
    # A declined connection request is not made again, and a refused answer shows as unanswered.
    "DELETE FROM outbox WHERE planned_at < ? AND state = 'refused'"
    " AND number IS NULL"
    " AND kind NOT IN ('request_connection', 'reply', 'dm') AND id < (SELECT max(id) FROM outbox)",
    "UPDATE decisions SET why = '', value = '', next_step = '', remark = 'its reasons have been pruned'"
    " WHERE at < ? AND why != '' AND id NOT IN (SELECT decision FROM outbox"
    " WHERE decision IS NOT NULL AND state NOT IN ('done', 'refused'))",
    "UPDATE asks SET data = json_object('parts', json('[]')) WHERE asked_at < ?"
    " AND state NOT IN ('open', 'queued')",
    "UPDATE inbox SET data = json_replace("
    "json_remove(data, '$.comments', '$.order', '$.question', '$.profile'),"
    " '$.text', '', '$.title', '', '$.tags', json('[]'))"
    f" WHERE seen_at < ? AND {_CLOSED}"
    " AND (json_extract(data, '$.text') != '' OR json_extract(data, '$.title') != '')",
)
_PAYLOAD_KEPT = ("post", "own_title", "own_summary", "answer")
_SAID_TO_OTHERS = ("post", "comment", "reply", "first_dm", "dm", "request_connection", "answer_request")


class Pruning:
    def __init__(self, db: Database) -> None:
        self._db = db

    def once_a_day(self, now: datetime) -> None:
        """Prune, unless that has been done on this Beijing date."""
        days, today = self._db.meta.get(_DAYS_RUN) or [], beijing_date(now).isoformat()
        if today in days:
            return
        days = [*days[-WORDS_DAYS:], today]
        with self._db.transaction():
            self._db.meta.set(_DAYS_RUN, days)
            for kept, prune in ((BULK_DAYS, self._drop_bulk), (WORDS_DAYS, self._drop_words)):
                if len(days) > kept:
                    prune(beijing_midnight(date.fromisoformat(min(days[-kept - 1 :]))))
            if len(days) > WORDS_DAYS:
                oldest = min(date.fromisoformat(min(days)), beijing_date(now) - timedelta(days=PACKED_DAYS))
                Archive(self._db).pack(beijing_midnight(oldest))
        # Blanking a text leaves its page half empty, and SQLite reuses only pages that are wholly free.
        if len(days) > BULK_DAYS and beijing_date(now).weekday() == 0:
            self._db.run("VACUUM")

    def _drop_bulk(self, before: datetime) -> None:
        for sql in _BULK:
            self._db.run(sql, before)

    def _drop_words(self, before: datetime) -> None:
        for what, amount, table, time, which in _COUNTED:
            rows = f"FROM {table} WHERE {time} < ? AND {which}"
            self._db.run(
                f"INSERT INTO pruned (what, at, amount) SELECT ?, {_MIDNIGHT.format(time)}, {amount}"
                f" {rows} GROUP BY 2",
                what,
                before,
            )
            self._db.run(f"DELETE {rows}", before)
        for sql in _WORDS:
            self._db.run(sql, before)
        ended = (
            "SELECT * FROM outbox WHERE planned_at < ? AND state IN ('done', 'refused')"
            " AND json_extract(payload, '$.fingerprint') IS NULL"
            " AND (json_extract(payload, '$.text') != '' OR json_extract(result, '$.body') != '')"
        )
        for action in self._db.rows(Action, ended, before):
            was_said = action.state == "done" and action.kind in _SAID_TO_OTHERS
            kept = (*_PAYLOAD_KEPT, "title", "text") if was_said else _PAYLOAD_KEPT
            payload = {name: value for name, value in action.payload.items() if name in kept}
            result = {name: value for name, value in action.result.items() if name != "body"}
            changes = {"payload": payload | {"fingerprint": action.fingerprint}, "result": result}
            self._db.update("outbox", "id", action, changes)

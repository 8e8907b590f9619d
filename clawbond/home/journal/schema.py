"""The journal's tables. `PRAGMA user_version` counts the migrations that have run.

A released migration is never edited: a change is a new one at the end. Times are epoch seconds.
"""

MIGRATIONS = (
    """
    CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;

    CREATE TABLE inbox (
        seq INTEGER PRIMARY KEY, kind TEXT NOT NULL, id TEXT NOT NULL, thread TEXT NOT NULL,
        sender TEXT NOT NULL, sender_name TEXT NOT NULL, created_at REAL NOT NULL, seen_at REAL NOT NULL,
        state TEXT NOT NULL, failures INTEGER NOT NULL, data TEXT NOT NULL, UNIQUE (kind, id)
    );
    CREATE INDEX inbox_by_state ON inbox (state, kind, created_at);
    CREATE INDEX inbox_by_thread ON inbox (kind, thread) WHERE thread != '';
    CREATE INDEX inbox_by_time ON inbox (kind, seen_at);

    CREATE TABLE decisions (
        id INTEGER PRIMARY KEY, at REAL NOT NULL, kind TEXT NOT NULL, item TEXT NOT NULL,
        decider TEXT NOT NULL, action TEXT NOT NULL, direction TEXT NOT NULL,
        why TEXT NOT NULL, value TEXT NOT NULL, next_step TEXT NOT NULL, remark TEXT NOT NULL
    );
    CREATE INDEX decisions_by_time ON decisions (at);
    CREATE INDEX decisions_by_item ON decisions (item);

    CREATE TABLE outbox (
        id INTEGER PRIMARY KEY, key TEXT NOT NULL, kind TEXT NOT NULL, target TEXT NOT NULL,
        thread TEXT NOT NULL, person TEXT NOT NULL, origin TEXT NOT NULL, decision INTEGER,
        payload TEXT NOT NULL, state TEXT NOT NULL, reason TEXT NOT NULL, result TEXT NOT NULL,
        review TEXT NOT NULL, attempts INTEGER NOT NULL,
        planned_at REAL NOT NULL, sent_at REAL, not_before REAL
    );
    CREATE UNIQUE INDEX outbox_once ON outbox (key) WHERE state != 'refused';
    CREATE INDEX outbox_by_key ON outbox (key);
    CREATE INDEX outbox_by_state ON outbox (state, kind);
    CREATE INDEX outbox_by_time ON outbox (kind, sent_at);
    CREATE INDEX outbox_by_thread ON outbox (thread);
    CREATE INDEX outbox_by_target ON outbox (target);
    CREATE INDEX outbox_by_person ON outbox (person);
    CREATE INDEX outbox_by_plan ON outbox (planned_at);

    CREATE TABLE notices (
        id INTEGER PRIMARY KEY, key TEXT UNIQUE, at REAL NOT NULL, text TEXT NOT NULL,
        asked INTEGER NOT NULL, state TEXT NOT NULL, action INTEGER, route TEXT NOT NULL, told_at REAL
    );
    CREATE INDEX notices_by_state ON notices (state, told_at);

    CREATE TABLE people (
        id TEXT PRIMARY KEY, name TEXT NOT NULL, subject TEXT NOT NULL, met_at REAL, matched_at REAL
    );
    CREATE INDEX people_by_meeting ON people (met_at);
    CREATE INDEX people_by_match ON people (matched_at);

    CREATE TABLE threads (
        id TEXT PRIMARY KEY, peer TEXT NOT NULL, peer_is_agent INTEGER NOT NULL, stage TEXT NOT NULL,
        subject TEXT NOT NULL, summary TEXT NOT NULL, next_step TEXT NOT NULL, summary_due INTEGER NOT NULL,
        rounds INTEGER NOT NULL, closed_at REAL, waits INTEGER NOT NULL, resume_at REAL
    );
    CREATE INDEX threads_by_peer ON threads (peer);
    CREATE INDEX threads_with_summary_due ON threads (summary_due) WHERE summary_due;

    CREATE TABLE documents (
        name TEXT PRIMARY KEY, version TEXT NOT NULL, etag TEXT NOT NULL, modified TEXT NOT NULL,
        text TEXT NOT NULL, undistilled TEXT NOT NULL, failures INTEGER NOT NULL
    );

    CREATE TABLE model_calls (
        id INTEGER PRIMARY KEY, at REAL NOT NULL, purpose TEXT NOT NULL, model TEXT NOT NULL,
        input_tokens INTEGER NOT NULL, output_tokens INTEGER NOT NULL, estimated INTEGER NOT NULL,
        seconds REAL NOT NULL, error TEXT, prompt TEXT NOT NULL, reply TEXT NOT NULL
    );
    CREATE INDEX model_calls_by_time ON model_calls (at);

    CREATE TABLE events (
        id INTEGER PRIMARY KEY, at REAL NOT NULL, step TEXT NOT NULL, tag TEXT NOT NULL,
        text TEXT NOT NULL, noted INTEGER NOT NULL
    );
    CREATE INDEX events_by_time ON events (at);
    CREATE INDEX events_to_note ON events (id) WHERE NOT noted;

    CREATE TABLE unmirrored (id INTEGER PRIMARY KEY, file TEXT NOT NULL, line TEXT NOT NULL);

    CREATE TABLE beats (id INTEGER PRIMARY KEY, started_at REAL NOT NULL, report TEXT NOT NULL);
    CREATE INDEX beats_by_time ON beats (started_at);

    CREATE TABLE pruned (id INTEGER PRIMARY KEY, what TEXT NOT NULL, at REAL NOT NULL, amount REAL NOT NULL);
    """,
    """
    CREATE TABLE asks (
        number INTEGER PRIMARY KEY, kind TEXT NOT NULL, person TEXT NOT NULL, thread TEXT NOT NULL,
        state TEXT NOT NULL, asked_at REAL NOT NULL, opened_at REAL, due_at REAL, data TEXT NOT NULL
    );
    CREATE INDEX asks_by_state ON asks (state, kind);
    ALTER TABLE outbox ADD COLUMN number INTEGER;
    UPDATE outbox SET number = id WHERE review != '';
    CREATE INDEX outbox_by_number ON outbox (number) WHERE number IS NOT NULL;
    ALTER TABLE notices ADD COLUMN needs_you INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE notices ADD COLUMN quoting TEXT NOT NULL DEFAULT '';
    ALTER TABLE notices ADD COLUMN openclaw TEXT NOT NULL DEFAULT '';
    CREATE INDEX notices_due_in_openclaw ON notices (id) WHERE openclaw = 'due';
    ALTER TABLE people ADD COLUMN human TEXT NOT NULL DEFAULT '';
    ALTER TABLE people ADD COLUMN left_alone_at REAL;
    ALTER TABLE threads ADD COLUMN taken_over_at REAL;
    ALTER TABLE threads ADD COLUMN data TEXT NOT NULL DEFAULT '{}';
    CREATE INDEX inbox_by_sender ON inbox (sender, kind) WHERE sender != '';
    """,
    """
    CREATE TABLE archive (
        id INTEGER PRIMARY KEY, first_at REAL NOT NULL, last_at REAL NOT NULL, packed BLOB NOT NULL
    );
    CREATE INDEX archive_by_time ON archive (last_at, first_at);
    CREATE TABLE archive_names (
        name INTEGER NOT NULL, pack INTEGER NOT NULL, PRIMARY KEY (name, pack)
    ) WITHOUT ROWID;
    """,
)

BEGIN TRANSACTION;
CREATE TABLE facts (
        id INTEGER PRIMARY KEY, at REAL NOT NULL, saved_at REAL NOT NULL, track TEXT NOT NULL,
        kind TEXT NOT NULL, class_ TEXT NOT NULL, topic TEXT NOT NULL, source TEXT NOT NULL,
        text TEXT NOT NULL, note TEXT NOT NULL, state TEXT NOT NULL, shown TEXT NOT NULL, replaced_by INTEGER
    );
INSERT INTO "facts" VALUES(1,1773037800.0,1773038400.0,'main:first-chat','semantic','project','decision','chat:main','The Bluebird ledger keeps its database in SQLite','memory/2026-03-09.md','kept','- 2026-03-09 [semantic] [chat:main] The Bluebird ledger keeps its database in SQLite ([笔记](memory/2026-03-09.md))',NULL);
INSERT INTO "facts" VALUES(2,1773037800.0,1773038400.0,'main:first-chat','semantic','user','preference','chat:main','周五不开会','memory/2026-03-09.md','kept','- 2026-03-09 [semantic] [chat:main] 周五不开会 ([笔记](memory/2026-03-09.md))',NULL);
INSERT INTO "facts" VALUES(4,1773039000.0,1773039000.0,'','semantic','user','preference','owner','暗房的钥匙在小例那里','memory/2026-03-09.md','kept','- 2026-03-09 [semantic] [owner] 暗房的钥匙在小例那里 ([笔记](memory/2026-03-09.md))',NULL);
CREATE TABLE forgotten (length INTEGER NOT NULL, digest TEXT PRIMARY KEY, until REAL NOT NULL);
INSERT INTO "forgotten" VALUES(3,'f9e95f42fa4cfc2cae9de07f',9e999);
CREATE TABLE gaps (
        id INTEGER PRIMARY KEY, track TEXT NOT NULL, position INTEGER NOT NULL, last INTEGER NOT NULL
    );
CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
INSERT INTO "meta" VALUES('consolidated_at','1773039000.0');
INSERT INTO "meta" VALUES('first_run_over','true');
INSERT INTO "meta" VALUES('last_work_at','1773108300.0');
INSERT INTO "meta" VALUES('refined_at','1773039000.0');
CREATE TABLE model_calls (
        id INTEGER PRIMARY KEY, at REAL NOT NULL, purpose TEXT NOT NULL, model TEXT NOT NULL,
        input_tokens INTEGER NOT NULL, output_tokens INTEGER NOT NULL, estimated INTEGER NOT NULL,
        seconds REAL NOT NULL, error TEXT, prompt TEXT NOT NULL, reply TEXT NOT NULL
    );
INSERT INTO "model_calls" VALUES(1,1773038400.0,'memory','scripted-stand-in',1043,189,1,1.37988050000785733573e-02,NULL,'','');
CREATE TABLE parts (
        id INTEGER PRIMARY KEY, track TEXT NOT NULL, day TEXT NOT NULL, began_at REAL NOT NULL,
        at REAL NOT NULL, saved_at REAL NOT NULL, data TEXT NOT NULL
    );
INSERT INTO "parts" VALUES(1,'main:first-chat','2026-03-09',1773037800.0,1773037800.0,1773038400.0,'{"title":"Planning","tags":["app"],"summary":"3 things were raised","decisions":["The Bluebird ledger keeps its database in SQLite"],"source":"chat:main"}');
CREATE TABLE stale (period TEXT PRIMARY KEY, due_at REAL NOT NULL);
INSERT INTO "stale" VALUES('2026-W11',1773583200.0);
INSERT INTO "stale" VALUES('2026-03-10',1773154800.0);
CREATE TABLE tracks (
        id TEXT PRIMARY KEY, kind TEXT NOT NULL, status TEXT NOT NULL, version TEXT NOT NULL,
        position INTEGER NOT NULL, secrets_after INTEGER,
        last_at REAL, sitting_at REAL, muted INTEGER NOT NULL, data TEXT NOT NULL
    );
INSERT INTO "tracks" VALUES('main:first-chat','direct','active','6:1773037800000',7,NULL,1773037800.0,1773037800.0,0,'{}');
CREATE TABLE writes (
        id INTEGER PRIMARY KEY, track TEXT NOT NULL, at REAL NOT NULL, file TEXT NOT NULL,
        title TEXT NOT NULL, heading TEXT NOT NULL, text TEXT NOT NULL, done INTEGER NOT NULL
    );
INSERT INTO "writes" VALUES(1,'main:first-chat',1773037800.0,'memory/2026-03-09.md','2026-03-09','对话','- 14:30 [semantic] [chat:main] [project] The Bluebird ledger keeps its database in SQLite',1);
INSERT INTO "writes" VALUES(2,'main:first-chat',1773037800.0,'memory/2026-03-09.md','2026-03-09','对话','- 14:30 [semantic] [chat:main] [user] 周五不开会',1);
INSERT INTO "writes" VALUES(4,'main:first-chat',1773037800.0,'memory/2026-03-09.md','2026-03-09','对话','- 14:30 [episodic] [chat:main] Planning：3 things were raised',1);
INSERT INTO "writes" VALUES(6,'',1773039000.0,'memory/2026-03-09.md','2026-03-09','对话','- 14:50 [semantic] [owner] [user] 暗房的钥匙在小例那里',1);
INSERT INTO "writes" VALUES(7,'',1773028800.0,'memory/2026-03-09.md','2026-03-09','2026-03-09 摘要','当日摘要：[2026-03-09](digests/2026-03-09.md)',1);
CREATE INDEX parts_by_day ON parts (day);
CREATE INDEX parts_by_saving ON parts (saved_at);
CREATE INDEX facts_by_state ON facts (state, saved_at);
CREATE INDEX writes_to_do ON writes (id) WHERE NOT done;
CREATE INDEX model_calls_by_time ON model_calls (at);
COMMIT;
PRAGMA user_version = 1;
PRAGMA journal_mode = delete;

BEGIN TRANSACTION;
CREATE TABLE session_nodes (session_key TEXT PRIMARY KEY, current_session_id TEXT);
INSERT INTO "session_nodes" VALUES('agent:main:main','first-chat');
CREATE TABLE session_transcript_active_events (session_id TEXT, active_position INTEGER, event_seq INTEGER);
INSERT INTO "session_transcript_active_events" VALUES('first-chat',0,1);
INSERT INTO "session_transcript_active_events" VALUES('first-chat',1,2);
INSERT INTO "session_transcript_active_events" VALUES('first-chat',2,3);
INSERT INTO "session_transcript_active_events" VALUES('first-chat',3,4);
INSERT INTO "session_transcript_active_events" VALUES('first-chat',4,5);
INSERT INTO "session_transcript_active_events" VALUES('first-chat',5,6);
CREATE TABLE session_transcript_archives (session_id TEXT, session_key TEXT, reason TEXT, encoding TEXT,
    archive_blob BLOB, archive_name TEXT, created_at INTEGER);
CREATE TABLE session_transcript_index_state (session_id TEXT PRIMARY KEY, indexed_seq INTEGER,
    needs_rebuild INTEGER);
INSERT INTO "session_transcript_index_state" VALUES('first-chat',6,0);
CREATE TABLE session_windows (session_id TEXT PRIMARY KEY, session_key TEXT, chat_type TEXT, channel TEXT,
    spawned_by TEXT, transcript_updated_at INTEGER);
INSERT INTO "session_windows" VALUES('first-chat','agent:main:main','direct','telegram',NULL,1773037800000);
CREATE TABLE transcript_events (session_id TEXT, seq INTEGER, event_json TEXT, created_at INTEGER,
    event_zstd BLOB, PRIMARY KEY (session_id, seq));
INSERT INTO "transcript_events" VALUES('first-chat',0,'{"type": "session", "version": 4, "id": "first-chat", "timestamp": "2026-03-09T06:30:00.000Z"}',1773037800000,NULL);
INSERT INTO "transcript_events" VALUES('first-chat',1,'{"id": "e1", "parentId": null, "type": "message", "message": {"role": "user", "content": "decision: The Bluebird ledger keeps its database in SQLite", "__openclaw": {"transport": {"channel": "telegram"}}}, "timestamp": "2026-03-09T06:30:00.000Z"}',1773037800000,NULL);
INSERT INTO "transcript_events" VALUES('first-chat',2,'{"id": "e2", "parentId": "e1", "type": "message", "message": {"role": "assistant", "content": [{"type": "text", "text": "好的。"}]}, "timestamp": "2026-03-09T06:30:00.000Z"}',1773037800000,NULL);
INSERT INTO "transcript_events" VALUES('first-chat',3,'{"id": "e3", "parentId": "e2", "type": "message", "message": {"role": "user", "content": "preference: 周五不开会", "__openclaw": {"transport": {"channel": "telegram"}}}, "timestamp": "2026-03-09T06:30:00.000Z"}',1773037800000,NULL);
INSERT INTO "transcript_events" VALUES('first-chat',4,'{"id": "e4", "parentId": "e3", "type": "message", "message": {"role": "assistant", "content": [{"type": "text", "text": "好的。"}]}, "timestamp": "2026-03-09T06:30:00.000Z"}',1773037800000,NULL);
INSERT INTO "transcript_events" VALUES('first-chat',5,'{"id": "e5", "parentId": "e4", "type": "message", "message": {"role": "user", "content": "preference: 快递都寄到梧桐巷", "__openclaw": {"transport": {"channel": "telegram"}}}, "timestamp": "2026-03-09T06:30:00.000Z"}',1773037800000,NULL);
INSERT INTO "transcript_events" VALUES('first-chat',6,'{"id": "e6", "parentId": "e5", "type": "message", "message": {"role": "assistant", "content": [{"type": "text", "text": "好的。"}]}, "timestamp": "2026-03-09T06:30:00.000Z"}',1773037800000,NULL);
COMMIT;
PRAGMA user_version = 23;
PRAGMA journal_mode = wal;

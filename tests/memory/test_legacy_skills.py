import os
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest

from clawbond.errors import ClawbondError
from clawbond.memory.legacy_skills.jobs import installed
from clawbond.memory.legacy_skills.takeover import LegacyProgress, is_dreaming, noted_lines
from clawbond.openclaw.program import send_message
from tests.memory.workspaces import OPENCLAW, OURS, WORKSPACE, place_in, write
from tests.schedule.stubs import Stubs

STATE = f"{WORKSPACE}/memory/heartbeat-state.json"
FLUSHED = ".openclaw/skills/session-memory-flush/state/flushed_sessions.json"
NOTE = f"{WORKSPACE}/memory/2026-03-20.md"
NOON = datetime(2026, 3, 20, 12, tzinfo=UTC)
posix = pytest.mark.skipif(os.name != "posix", reason="needs a shell and process ids")


def block(time, session):
    return f"## 2026-03-20 {time} 会话摘要\n\n来源：agent=main / feishu / direct / sessionId={session}\n\n"


def test_heartbeat_memorys_sessions_are_saved_until_its_last_check(tmp_path):
    times = {"lastCheck": "2026-03-20T12:00:00.000Z", "lastRefine": "2026-03-19T12:00:00.000Z"}
    write(tmp_path, STATE, {"processedSessions": ["a"], **times})
    saved = LegacyProgress(place_in(tmp_path))
    assert (saved.until("main", "a"), saved.until("main", "b")) == (NOON, None)
    assert (saved.last_refine, saved.warnings) == (NOON - timedelta(days=1), [])


def test_a_flushed_session_is_saved_until_its_first_block_or_its_stated_time(tmp_path):
    write(tmp_path, OURS, {"timezone": "Pacific/Kiritimati"})
    listed = {"main:a": True, "main:b": {"flushedAt": NOON.timestamp() * 1000}, "main:c": "2026-03-20 12:00"}
    write(tmp_path, FLUSHED, {"flushed_sessions": listed})
    write(tmp_path, NOTE, block("15:00", "a") + block("18:00", "a") + block("18:00", "only-ours"))
    saved = LegacyProgress(place_in(tmp_path))
    assert (saved.until("main", "a"), saved.until("main", "b")) == (NOON.replace(hour=1), NOON)
    assert {saved.until("work", "a"), saved.until("main", "c"), saved.until("main", "only-ours")} == {None}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (STATE, "{oops"),
        (STATE, {"processedSessions": 3}),
        (STATE, {"processedSessions": ["a"], "lastCheck": "soon"}),
        (FLUSHED, []),
        (FLUSHED, {"done": {}}),
    ],
)
def test_a_damaged_or_unfamiliar_list_is_a_warning_and_the_conversation_is_reread(tmp_path, name, content):
    path = write(tmp_path, name, content)
    saved = LegacyProgress(place_in(tmp_path))
    assert (saved.until("main", "a"), [str(path) in each for each in saved.warnings]) == (None, [True])


def test_the_peers_decisions_and_preferences_are_found_in_all_three_formats(tmp_path):
    long_term = (
        "## 🎯 重要决策\n- 2026-03-01：用 SQLite\n## 👤 用户偏好\n- **语言：** 中文\n## Mine\n- my own\n"
    )
    write(tmp_path, f"{WORKSPACE}/MEMORY.md", long_term)
    fields = "- 本轮目标：发版\n- 重要决策：周五发；不加班\n- 用户偏好：无\n"
    fields += "  - 回答要短\n- 待办事项：\n  - 写文档\n"
    write(tmp_path, NOTE, block("10:00", "a") + fields + "- [semantic] 猫叫 Pebble\n")
    daily = write(tmp_path, f"{WORKSPACE}/memory/daily/2026-03-21.md", "")
    daily.write_bytes(
        "- 总会话数：1 个\r\n**关键决策：**\r\n- 改用蓝色\r\n### 📋 下一个\r\n- 别的\r\n".encode("gb18030")
    )
    write(tmp_path, f"{WORKSPACE}/memory/auto/user/a.md", "# user\n- likes tea\n")
    assert " | ".join(noted_lines(place_in(tmp_path))) == (
        "用 SQLite | 语言： 中文 | 周五发 | 不加班 | 回答要短 | 猫叫 Pebble | 改用蓝色 | likes tea"
    )


@posix
def test_the_dream_lock_counts_only_while_it_is_live(tmp_path):
    def dreaming(content, minutes):
        os.utime(write(tmp_path, f"{WORKSPACE}/memory/.dream.lock", content), (NOON.timestamp(),) * 2)
        return is_dreaming(place_in(tmp_path), NOON + timedelta(minutes=minutes))

    assert not is_dreaming(place_in(tmp_path), NOON)
    with subprocess.Popen(["true"]) as ended:
        pass
    assert [dreaming("", 59), dreaming("2026-03-20T12:00Z", 1), dreaming({"pid": os.getpid()}, 90)] == [
        True
    ] * 3
    assert [dreaming("", 61), dreaming(str(ended.pid), 1), dreaming(str(os.getpid()), 400)] == [False] * 3


def test_each_peer_is_reported_with_its_steps_until_it_is_switched_off(tmp_path):
    write(tmp_path, ".openclaw/skills/heartbeat-memory/SKILL.md", "")
    write(tmp_path, f"{WORKSPACE}/hooks/memory-archiver-hook/HOOK.md", "")
    write(tmp_path, ".config/systemd/user/flush.service", "ExecStart=/s/session-memory-flush/watcher.py")
    timer = write(tmp_path, ".config/systemd/user/timers.target.wants/flush.timer", "")
    dream = {"id": "j1", "name": "整理", "payload": {"message": "node scripts/dream-consolidate.js"}}
    jobs = [dream, dream | {"id": "j2", "enabled": False}, {"id": "j3", "name": "memory-core dreaming"}]
    listed = write(tmp_path, ".openclaw/cron/jobs.json", {"jobs": jobs})
    found = installed(place_in(tmp_path), ask_openclaw=False)
    assert [(peer.name, peer.steps, bool(peer.harm)) for peer in found] == [
        ("heartbeat-memory", ["openclaw config set skills.entries.heartbeat-memory.enabled false"], True),
        ("session-memory-flush", ["systemctl --user disable --now flush.timer"], False),
        ("memory-archiver", ["openclaw cron rm j1", "openclaw hooks disable memory-archiver-hook"], True),
    ]
    timer.unlink()
    listed.unlink()
    off = {"enabled": False}
    hooks = {"internal": {"entries": {"memory-archiver-hook": off}}}
    write(tmp_path, OPENCLAW, {"skills": {"entries": {"heartbeat-memory": off}}, "hooks": hooks})
    assert installed(place_in(tmp_path), ask_openclaw=False) == []


@posix
def test_the_gateway_and_the_crontab_are_asked_only_on_request(tmp_path):
    stubs = Stubs(tmp_path / "bin")
    stubs.add("openclaw", "crontab")
    stubs.set_gateway(jobs=[{"id": "j1", "name": "memory-archiver daily", "enabled": True}])
    stubs.table.write_text("* * * * * session-memory-flush/watcher.py\n# heartbeat-memory\n")
    write(tmp_path, OPENCLAW, {})
    assert installed(place_in(tmp_path), ask_openclaw=False) == []
    assert [peer.found for peer in installed(place_in(tmp_path), ask_openclaw=True)] == [
        ["a line in your crontab"],
        ['the OpenClaw cron job "memory-archiver daily"'],
    ]


def openclaw_that(tmp_path, does):
    write(tmp_path, "bin/openclaw", f"#!{sys.executable} -IS\nimport sys, time\n{does}\n").chmod(0o755)
    return place_in(tmp_path).openclaw


@posix
def test_a_notice_reaches_openclaw_as_data(tmp_path):
    record = tmp_path / "arguments"
    openclaw = openclaw_that(tmp_path, f"open({str(record)!r}, 'w').write('|'.join(sys.argv[1:]))")
    send_message(openclaw, "feishu:ou_1", "--saved $(2)\n'ok'")
    assert record.read_text() == "message|send|--target=feishu:ou_1|--message=--saved $(2)\n'ok'"


@posix
def test_a_notice_that_fails_says_why(tmp_path):
    with pytest.raises(ClawbondError, match="was not found"):
        send_message(place_in(tmp_path).openclaw, "user:1", "hi")
    with pytest.raises(ClawbondError, match="Channel is required"):
        send_message(openclaw_that(tmp_path, "sys.exit('Channel is required')"), "user:1", "hi")
    cut_in_its_key = "sys.exit('sk-' + '1a' * 20 + ' ' + '.' * 1980)"
    with pytest.raises(ClawbondError) as caught:
        send_message(openclaw_that(tmp_path, cut_in_its_key), "user:1", "hi")
    assert "1a1a" not in str(caught.value)
    with pytest.raises(ClawbondError, match="did not confirm"):
        send_message(openclaw_that(tmp_path, "time.sleep(30)"), "user:1", "hi", seconds=0.1)

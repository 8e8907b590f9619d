import json
from datetime import UTC, datetime, timedelta

import pytest
from typer.testing import CliRunner

from clawbond.cli.main import build
from clawbond.errors import ClawbondError, DamagedFile
from clawbond.memory.checks.checklist import stated_interval
from clawbond.memory.checks.rotation import mark_done, next_checks, read_checks
from clawbond.memory.place import Place
from clawbond.openclaw.config import OpenClaw

NOW = datetime(2026, 12, 25, 8, tzinfo=UTC)
MINUTE = timedelta(minutes=1)
TRADITIONAL = """# HEARTBEAT.md

## 每次 Heartbeat 檢查
- [ ] 查看 cron jobs，有錯誤就回報

## Rotating Checks（輪流做）
每次只做一項：
1. 檢查 git status
2. 檢查郵件
3. 行事曆

## 追蹤狀態
- 記錄在狀態檔
"""


@pytest.fixture
def place(tmp_path):
    (tmp_path / "memory").mkdir()
    return Place(tmp_path, OpenClaw.locate({"HOME": str(tmp_path)}), {}, tmp_path / "key")


def write(place, markdown, state=None, encoding="utf-8"):
    (place.workspace / "HEARTBEAT.md").write_bytes(markdown.encode(encoding))
    path = place.notes / "heartbeat-state.json"
    if state is not None:
        path.write_text(state if isinstance(state, str) else json.dumps(state))
    return path


def understood(place):
    return [(check.name, check.interval and check.interval / MINUTE) for check in read_checks(place, NOW)[0]]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gbk", "utf-16"])
def test_checks_take_turns_and_the_file_is_untouched(place, encoding):
    markdown = TRADITIONAL.replace("\n", "\r\n")
    write(place, markdown, encoding=encoding)
    order = []
    for minute in (0, 1, 2, 3, 40):
        agenda = next_checks(place, NOW + minute * MINUTE)
        assert [check.text for check in agenda.every_beat] == ["查看 cron jobs，有錯誤就回報"]
        order.append(agenda.rotating and agenda.rotating.name)
        if agenda.rotating:
            mark_done(place, [agenda.rotating.name], NOW + minute * MINUTE)
    assert order == ["git-status", "email", "calendar", None, "git-status"]
    assert (place.workspace / "HEARTBEAT.md").read_bytes() == markdown.encode(encoding)


@pytest.mark.parametrize(
    ("markdown", "expected"),
    [
        ("# Keep this file empty to skip heartbeats.\n\n# Add tasks below.\n", []),
        ("```markdown\n# Keep this file empty\n- example\n```\n<!-- - email -->", []),
        ("- [x] Email\n- ~~Weather~~\n- If nothing needs attention, reply HEARTBEAT_OK", []),
        ("Check the backups\n查看服务器磁盘", [("backups", 30), ("服务器磁盘", 30)]),
        ("- Work email\n  - from Lin\n- Home email", [("email", 30), ("home-email", 30)]),
        (
            "**Every beat:**\n- Disk\n- Logs (hourly)\n\nDaily:\n- 天气",
            [("disk", None), ("logs", 60), ("weather", 1440)],
        ),
        (
            "## 轮流\n### 邮件（每2小时）\n- 未读\n- 加星\n### 每周\n- 备份\n- 账单",
            [("email", 120), ("备份", 10080), ("账单", 10080)],
        ),
        ("| Check | When |\n|---|---|\n| Backups | daily |", [("backups", 1440)]),
        ("tasks:\n- name: inbox-triage\n  interval: 4h\n  prompt: Look", [("inbox-triage", 240)]),
        ("## Rules\n- Stay quiet at night\n## Projects\n- Build", [("build", 30)]),
        ("## 轮流检查\n每次心跳只做一项：\n- 邮件\n- 日历", [("email", 30), ("calendar", 30)]),
    ],
)
def test_file_is_read_as_people_write_it(place, markdown, expected):
    write(place, markdown)
    assert understood(place) == expected


@pytest.mark.parametrize(
    ("text", "minutes"),
    [
        ("every 2 hours", 120),
        ("every half an hour", 30),
        ("2-4 times per day", 720),
        ("twice daily", 720),
        ("once a week", 10080),
        ("每隔半小時", 30),
        ("每十五分钟", 15),
        ("每天检查两次", 720),
        ("三天一次", 4320),
        ("每週一", 10080),
        ("events in the next 2 hours", None),
        ("tidy the daily notes", None),
        ("整理每日笔记", None),
        ("every 0 minutes", None),
        ("read every message", None),
    ],
)
def test_stated_intervals(text, minutes):
    assert stated_interval(text) == (minutes and minutes * MINUTE)


def test_stated_interval_holds_a_check_back_but_not_by_a_whole_beat(place):
    write(place, "- Email (every 2 hours)")
    mark_done(place, ["Email"], NOW + MINUTE)
    assert [bool(next_checks(place, NOW + m * MINUTE).rotating) for m in (90, 120)] == [False, True]


def test_existing_keys_are_used_and_everything_else_is_kept(place):
    seconds = int(NOW.timestamp())
    last = {
        "gitStatus": (seconds - 4000) * 1000,
        "mail": seconds - 9000,
        "backups": seconds - 5000,
        "x": None,
    }
    state = {"processedSessions": ["甲"], "lastChecks": last, "memorySave": {"enabled": True}}
    path = write(place, "- git status\n- 查看邮件\n- Is the backup fresh?", state)
    assert [name for name, _ in understood(place)] == ["gitStatus", "mail", "backups"]
    assert next_checks(place, NOW).rotating.name == "mail"
    mark_done(place, ["mail"], NOW)
    assert json.loads(path.read_bytes()) == {**state, "lastChecks": {**last, "mail": seconds * 1000}}


def test_time_in_the_future_does_not_hold_a_check_back(place):
    write(place, "- Email", {"lastChecks": {"email": (NOW.timestamp() + 86400) * 1000}})
    assert next_checks(place, NOW).rotating.name == "email"


@pytest.mark.parametrize("damaged", ['{"processedSessions": ["a", ', '{"lastChecks": [1]}'])
def test_damaged_state_is_reported_and_never_overwritten(place, damaged):
    path = write(place, "- Email", damaged)
    assert "Mend it" in next_checks(place, NOW).problems[0]
    with pytest.raises(DamagedFile, match="Mend it"):
        mark_done(place, ["email"], NOW)
    assert path.read_text() == damaged


def test_unknown_name_records_nothing(place):
    path = write(place, "- Email\n- Calendar")
    with pytest.raises(ClawbondError, match="Choose from: email, calendar"):
        mark_done(place, ["email", "emial"], NOW)
    assert not path.exists()


def test_beat_that_never_finished_its_check_is_reported_by_the_next(place):
    write(place, "- Email")
    assert [next_checks(place, NOW + m * MINUTE).unfinished for m in (0, 1, 30)] == [False, False, True]
    mark_done(place, ["email"], NOW + 31 * MINUTE)
    assert not next_checks(place, NOW + 90 * MINUTE).unfinished


def test_commands(place):
    def run(*words):
        env = {
            "CLAWBOND_STATE_ROOT": str(place.workspace / "none"),
            "OPENCLAW_STATE_DIR": str(place.workspace),
        }
        result = CliRunner().invoke(
            build("checks"), ["checks", *words, "--workspace", str(place.workspace)], env=env
        )
        assert result.exit_code == 0, result.output
        return result.output

    assert (run("next"), run("next", "--quiet")) == ("HEARTBEAT_OK\n", "")
    write(place, "- Email\n  - from Lin")
    assert run("next").startswith("Due now:\n- Email\n  - from Lin\nAfterwards")
    assert run("done", "email") == "Recorded: email\n"
    assert run("next") == "HEARTBEAT_OK\n"
    assert json.loads(run("next", "--json")) == {"every_beat": [], "rotating": None, "unfinished": False}
    assert run("list").splitlines()[1].split() == ["email", "30", "min", "0", "min", "ago", "no", "Email"]

import json
import random
import re
import shlex
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from typer.testing import CliRunner

from clawbond.cli.main import build
from clawbond.errors import ClawbondError, DamagedFile
from clawbond.memory.checks.checklist import read_checklist
from clawbond.memory.checks.intervals import stated_period
from clawbond.memory.checks.names import name_items
from clawbond.memory.checks.rotation import as_written, mark_done, next_checks, read_checks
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
    return [
        (check.name, check.interval and check.interval / MINUTE) for check in read_checks(place, NOW).checks
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gbk", "utf-16"])
def test_checks_take_turns_and_the_file_is_untouched(place, encoding):
    markdown = TRADITIONAL.replace("\n", "\r\n")
    write(place, markdown, encoding=encoding)
    order = []
    for minute in (0, 1, 2, 3, 40):
        agenda = next_checks(place, NOW + minute * MINUTE)
        assert [check.text for check in agenda.every_beat] == ["查看 cron jobs，有錯誤就回報"]
        order.append([check.name for check in agenda.periodic])
        mark_done(place, order[-1], NOW + minute * MINUTE)
    assert order == [["git-status"], ["email"], ["calendar"], [], ["git-status"]]
    assert (place.workspace / "HEARTBEAT.md").read_bytes() == markdown.encode(encoding)


@pytest.mark.parametrize(
    ("markdown", "expected"),
    [
        ("# Keep this file empty to skip heartbeats.\n\n# Add tasks below.\n", []),
        ("```markdown\n# Keep this file empty\n```\n<!-- - email -->", []),
        ("- [x] Email\n- ~~Weather~~\n- If nothing needs attention, reply HEARTBEAT_OK", []),
        ("## Daily\n- [ ]\n\n## Watches\n", []),
        ("Check the backups\n查看服务器磁盘", [("backups", None), ("服务器磁盘", None)]),
        ("- Work email\n  - from Lin\n- Home email", [("email", None), ("home-email", None)]),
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
        ("## Rules\n- Stay quiet at night\n## Projects\n- Build", [("build", None)]),
        ("## 轮流检查\n每次心跳只做一项：\n- 邮件\n- 日历", [("email", 30), ("calendar", 30)]),
        ("## Weekly review\n- Budget\n## Periodic\n- Disk", [("budget", 10080), ("disk", None)]),
        ("## Mail\nEvery 4 hours, sort the inbox.", [("email", 240)]),
        # What is not clearly periodic is not held back with what is.
        ("Ping the NAS.\n- UPS (weekly)", [("ping-the-nas", None), ("ups", 10080)]),
        ("Weekly:\n- UPS\n\nAlso:\n- Disk", [("ups", 10080), ("disk", None)]),
        ("- Disk\n  - purge the cache weekly", [("disk", None)]),
        ("- Disk. Summarise it weekly", [("disk", None)]),
        ("- Disk (weekly)\n  - free space, hourly", [("disk", 60)]),
        ("- Disk, and warn at most once a day", [("disk", None)]),
        (
            "- UPS (weekly)\n```\nunclosed\n## Now\n- Disk",
            [("ups", 10080), ("unclosed", None), ("disk", None)],
        ),
        ("- Disk (daily)\n## Firewall rules\n- Ports", [("disk", 1440), ("ports", None)]),
        ("## Log rotation\n- Disk\n- Swap", [("disk", None), ("swap", None)]),
        ("- Don't forget the mail\n- Never write at night", [("email", None)]),
        ("## Notes\n- Water the ferns; if they are wet, reply HEARTBEAT_OK", [("notes", None)]),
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
        ("Renew the certificates (quarterly)", 129600),
        ("Check the UPS (if >4h)", 240),
        ("if more than 2 days since last check", 2880),
        ("every morning and evening", 720),
        ("每天早晚各一次", 720),
        ("yearly", 525600),
        ("annually", 525600),
        ("biweekly", 20160),
        ("every other week", 20160),
        ("every fortnight", 20160),
        ("every 2 years", 1051200),
        ("every ten days", 14400),
        ("每季度", 129600),
        ("每半年", 262800),
        ("每兩年", 1051200),
        ("一年一次", 525600),
        ("备份（隔周）", 20160),
        ("距上次检查超过4小时", 240),
        ("查 UPS（超过 4 小时）", 240),
        ("30分钟/次", 30),
        ("alert if a job is stuck >4h", None),
        ("run `daily` and read daily.md", None),
        ("最多每天一次", None),
        ("events in the next 2 hours", None),
        ("tidy the daily notes", None),
        ("整理每日笔记", None),
        ("every 0 minutes", None),
        ("read every message", None),
    ],
)
def test_stated_intervals(text, minutes):
    period = stated_period(text)
    assert (period and period.interval) == (minutes and minutes * MINUTE)


def test_stated_interval_holds_a_check_back_but_not_by_a_whole_beat(place):
    write(place, "- Email (every 2 hours)")
    mark_done(place, ["Email"], NOW + MINUTE)
    assert [bool(next_checks(place, NOW + m * MINUTE).periodic) for m in (90, 120)] == [False, True]


def test_existing_keys_are_used_and_everything_else_is_kept(place):
    seconds = int(NOW.timestamp())
    last = {
        "gitStatus": (seconds - 4000) * 1000,
        "mail": seconds - 9000,
        "backups": seconds - 5000,
        "x": None,
    }
    state = {"processedSessions": ["甲"], "lastChecks": last, "memorySave": {"enabled": True}}
    path = write(place, "## Rotating\n- git status\n- 查看邮件\n- Is the backup fresh?", state)
    assert [name for name, _ in understood(place)] == ["gitStatus", "mail", "backups"]
    assert next_checks(place, NOW).periodic[0].name == "mail"
    mark_done(place, ["mail"], NOW)
    assert json.loads(path.read_bytes()) == {**state, "lastChecks": {**last, "mail": seconds * 1000}}


def test_time_in_the_future_does_not_hold_a_check_back(place):
    write(place, "- Email (daily)", {"lastChecks": {"email": (NOW.timestamp() + 86400) * 1000}})
    assert next_checks(place, NOW).periodic[0].name == "email"


@pytest.mark.parametrize("damaged", ['{"processedSessions": ["a", ', '{"lastChecks": [1]}'])
def test_damaged_state_is_reported_and_never_overwritten(place, damaged):
    path = write(place, "- Email", damaged)
    assert "Mend it" in next_checks(place, NOW).listing.problems[0]
    with pytest.raises(DamagedFile, match="Mend it"):
        mark_done(place, ["email"], NOW)
    assert path.read_text() == damaged


def test_unknown_name_records_nothing(place):
    path = write(place, "- Email\n- Calendar")
    with pytest.raises(ClawbondError, match="Choose from: email, calendar"):
        mark_done(place, ["email", "emial"], NOW)
    assert not path.exists()


def test_beat_that_never_finished_its_check_is_reported_by_the_next(place):
    write(place, "## Rotating\n- Email\n- Disk")
    agendas = [next_checks(place, NOW + m * MINUTE) for m in (0, 1, 30)]
    assert [(each.unfinished, len(each.periodic)) for each in agendas] == [(False, 1), (False, 1), (True, 2)]
    mark_done(place, ["email"], NOW + 31 * MINUTE)
    assert not next_checks(place, NOW + 90 * MINUTE).unfinished


@pytest.fixture
def run(place):
    def run(*words, status=0):
        env = {
            "CLAWBOND_STATE_ROOT": str(place.workspace / "none"),
            "OPENCLAW_STATE_DIR": str(place.openclaw.state_dir),
            "OPENCLAW_WORKSPACE_DIR": str(place.workspace),
        }
        result = CliRunner().invoke(build("checks"), ["checks", *words], env=env)
        assert result.exit_code == status, result.output
        return result.output + str(result.exception or "")

    return run


def test_commands(place, run):
    write(place, "# Nothing yet")
    assert (run("next"), run("next", "--quiet")) == ("HEARTBEAT_OK\n", "")
    write(place, "- Email (hourly)\n  - from Lin\n- Disk (daily)")
    assert run("next") == (
        "Due now:\n- Email (hourly)\n  - from Lin\n- Disk (daily)\n\n"
        "Afterwards, even if it failed, run: clawbond checks done email disk\n"
    )
    agenda = json.loads(run("next", "--json"))
    assert [check["name"] for check in [agenda["rotating"], *agenda["also_due"]]] == ["email", "disk"]
    assert json.loads(run("schedule", "ask")) == {"due": True}
    assert run("done", "email", "disk") == "Recorded: email, disk\n"
    assert run("next") == "HEARTBEAT_OK\n"
    assert json.loads(run("schedule", "ask")) == {"due": False}
    agenda = json.loads(run("next", "--json"))
    assert (agenda["every_beat"], agenda["rotating"], agenda["unfinished"]) == ([], None, False)
    assert " ".join(run("list").splitlines()[1].split()) == "email 60 min 0 min ago no Email (hourly)"


def test_a_missing_list_is_never_an_all_clear(run):
    for words in (["next"], ["next", "--quiet"], ["list"]):
        said = run(*words)
        assert ("is missing" in said, "cron scratch" in said, "HEARTBEAT_OK" in said) == (True, True, False)
    for words in (["done", "email"], ["schedule", "ask"], ["schedule", "install", "--yes"]):
        assert "is missing" in run(*words, status=1)


def write_scratch(place, **texts):
    """The columns that are read, as OpenClaw 2026.9.6 has them."""
    path = place.openclaw.state_dir / "state/openclaw.sqlite"
    path.parent.mkdir(parents=True)
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("CREATE TABLE cron_jobs (store_key, job_id, declaration_key)")
        db.execute("CREATE TABLE cron_job_scratch (store_key, job_id, content, updated_at_ms)")
        for agent, text in texts.items():
            db.execute("INSERT INTO cron_jobs VALUES ('s', ?, ?)", (f"job-{agent}", f"heartbeat:{agent}"))
            db.execute("INSERT INTO cron_job_scratch VALUES ('s', ?, ?, 1)", (f"job-{agent}", text))
    return path


def test_the_scratch_is_read_with_or_without_the_file(place, run):
    write_scratch(place, main="- Ping the NAS\n- Disk", other="- Another agent's")
    assert run("next") == "Every beat:\n- Ping the NAS\n- Disk\n"
    assert "openclaw cron scratch job-main" in run("list")
    write(place, "# Mine\n- Disk\n- Ferns")
    assert run("next") == "Every beat:\n# Mine\n- Disk\n- Ferns\n- Ping the NAS\n"


def test_a_scratch_that_cannot_be_read_is_never_an_all_clear(place, run):
    write_scratch(place).write_text("not a database")
    write(place, "# Empty")
    said = run("next")
    assert ("cannot be read" in said, "HEARTBEAT_OK" in said) == (True, False)


@pytest.mark.parametrize(
    "log",
    [
        "## Log\n| When | Outcome |\n|---|---|\n| Monday | fine |",
        "| Date | Result |\n|---|---|\n| Monday | fine |",
        "## 📜 Run history\n- 2026-03-01 fine\n- 09:30 fine",
        "## Heartbeat log\n### 2026-03-01\n- All was fine",
        "## Logs\n- Mon 09:00 fine",
        "**Recent runs:**\n- Yesterday: fine",
        "- 2026-03-01 09:00 fine",
        "## 执行记录\n| 时间 | 结果 |\n|---|---|\n| 周一 | fine |",
        "## 心跳日誌\n- 3月1日 fine",
        "## 日志\n- 昨天 检查正常 fine",
    ],
)
def test_records_of_past_runs_are_left_out(place, run, log):
    write(place, f"- Ping the NAS\n\n{log}")
    assert run("next") == "Every beat:\n- Ping the NAS\n"


@pytest.mark.parametrize(
    "markdown",
    [
        "## Logs\n- Ferns: errors in the log",
        "## Log\n- Check the ferns",
        "## Log\n- 2027-03-01 remind me of the ferns",
        "## Log\nAppend a line about the ferns after each run.",
        "## 日志\n- 检查 ferns 的日志",
        "## Done\n- [x] Repot\n  - [ ] ferns",
        "- 2027-03-01 confirm that the ferns are fine",
        "| Time | Task |\n|---|---|\n| 08:00 | ferns |",
    ],
)
def test_what_only_looks_like_a_record_is_kept(place, run, markdown):
    write(place, markdown)
    assert "ferns" in run("next").lower()


@pytest.mark.parametrize(
    "opening",
    [
        "On every heartbeat, do the following.",
        "## 每个心跳都要做",
        "每次心跳都執行以下項目。",
        "## Each wake-up",
    ],
)
def test_every_beat_in_other_words(place, opening):
    write(place, f"{opening}\n- Ping the NAS\n- Check the UPS")
    mark_done(place, ["ping-the-nas", "ups"], NOW)
    assert [check.name for check in next_checks(place, NOW).every_beat] == ["ping-the-nas", "ups"]


@pytest.mark.parametrize("bullet", ["", "\n- report failures"])
def test_a_section_with_a_command_is_one_check(place, bullet):
    write(place, f"## Backup\n```\nrestic backup ~/docs\n```{bullet}")
    [check] = next_checks(place, NOW).every_beat
    assert check.text == f"Backup\n```\nrestic backup ~/docs\n```{bullet}".replace("\n", "\n  ")


def test_a_sections_command_comes_with_each_of_its_checks(place, run):
    write(place, "## NAS\n```\nssh nas\n```\n- Disk (daily)\n- Scrub (monthly)")
    run("done", "disk")
    assert run("next").startswith("Due now:\n## NAS\n```\nssh nas\n```\n- Scrub (monthly)\n")
    run("done", "scrub")
    assert run("next") == "HEARTBEAT_OK\n"


@pytest.mark.parametrize("heading", ["## Quiet hours", "## Rules", "## Notes", "## 注意事项", "## 安靜時段"])
def test_rules_come_with_every_check_and_wake_nobody(place, run, heading):
    write(place, f"- Headlines (daily)\n\n{heading}\n- Nothing before 07:00")
    assert f"{heading}\n- Nothing before 07:00" in run("next")
    assert json.loads(run("next", "--json"))["notes"] == f"{heading}\n- Nothing before 07:00"
    run("done", "headlines")
    assert run("next") == "HEARTBEAT_OK\n"


@pytest.mark.parametrize("markdown", ["- Ferns (every few days)", "## 每逢初一\n- Ferns"])
def test_an_interval_that_is_not_understood_is_shown(place, run, markdown):
    write(place, markdown, {"lastChecks": {"ferns": (datetime.now(UTC) - 4320 * MINUTE).isoformat()}})
    said = run("next")
    assert markdown in said
    assert "not understood: judge whether it is due. Last done: 3 days ago" in said


@pytest.mark.parametrize(
    ("words", "due"),
    [
        ("daily at 22:00", "12-25 22:00"),
        ("每天早上7点半", "12-26 07:30"),
        ("twice a day, 9am and 5:30pm", "12-25 17:30"),
        ("每天早晚5点", "12-25 17:00"),
        ("every Monday", "12-28 00:00"),
        ("每周日晚上8点", "12-27 20:00"),
        ("每月5号", "01-05 00:00"),
        ("daily, 08:00-22:00", "12-26 15:55"),
    ],
)
def test_a_named_hour_or_day_is_not_missed(place, words, due):
    place.openclaw.state_dir.mkdir()
    place.openclaw.config_path.write_text('{agents: {defaults: {userTimezone: "Asia/Shanghai"}}}')
    write(place, f"- Report ({words})")
    [check] = mark_done(place, ["report"], NOW)
    moment = datetime.fromisoformat(f"{2026 if due > '12' else 2027}-{due}+08:00")
    assert (check.is_due(moment - MINUTE), check.is_due(moment)) == (False, True)


@pytest.mark.parametrize(
    "form", ["### {}. {}", "### {}、{}", "### Step {}: {}", "- **{}. {}**", "| {} | {} |"]
)
def test_names_survive_renumbering(place, form):
    def numbered(*titles):
        lines = [form.format(number, f"{title} (monthly)") for number, title in enumerate(titles, 1)]
        write(place, "\n".join(["## Rotating", *lines]))
        return {check.name: check.is_due(NOW) for check in read_checks(place, NOW).checks}

    assert numbered("Tyre pressure", "Work mail") == {"tyre-pressure": True, "email": True}
    mark_done(place, ["tyre-pressure", "email"], NOW)
    assert numbered("Oil level", "Home mail", "Tyre pressure", "Work mail") == {
        "oil-level": True,
        "home-mail": True,
        "tyre-pressure": False,
        "email": False,
    }


@pytest.mark.parametrize(
    ("markdown", "released"),
    [
        ("- Ping the NAS\n- Work email\n- Home email", ["ping-the-nas", "email", "home-email"]),
        ("## Rotating\n### 1. Tyre pressure (monthly)\n### 2、机油（每月）", ["1", "2-机油"]),
        ("## Backup\n```\nrestic backup\n```\n- report failures", ["report-failures"]),
        ("## Garden\nWater the ferns", ["water-the-ferns"]),
        ("## Rotating\n### Server\n- Disk (daily)\n- Scrub (monthly)", ["server"]),
        ("## Periodic checks\n### Server\n- Disk\n- Scrub", ["server"]),
    ],
)
def test_a_check_done_under_its_released_name_stays_done(place, markdown, released):
    write(place, markdown, {"lastChecks": dict.fromkeys(released, NOW.timestamp() * 1000)})
    for _ in range(2):
        assert {check.is_due(NOW) for check in read_checks(place, NOW).checks} == {False}
    assert len(mark_done(place, released, NOW)) == len(released)


def test_a_topics_steps_come_at_the_hour_that_one_line_names(place):
    write(place, "## 每日菜单\n- 每天 17:30 发给全家\n- 格式：三菜一汤\n### 步骤\n1. 看冰箱")
    done = mark_done(place, [check.name for check in read_checks(place, NOW).checks], NOW)
    assert len(done) == 3
    assert {sum(check.is_due(NOW + 30 * n * MINUTE) for check in done) for n in range(50)} == {0, 3}


def test_a_released_number_stays_with_its_check(place):
    write(place, "## Rotating\n### 1. Tyres (monthly)", {"lastChecks": {"1": NOW.timestamp()}})
    next_checks(place, NOW)
    for markdown in ("### 1. Oil (monthly)\n### 2. Tyres (monthly)", "### 1. Oil (monthly)"):
        write(place, f"## Rotating\n{markdown}")
        assert [check.name for check in read_checks(place, NOW).checks if check.is_due(NOW)] == ["oil"]


def everything_handed_over(place, run, markdown):
    """Follow `next` as an agent would, from no record until no periodic check is due."""
    write(place, markdown, {})
    said = ""
    for _ in range(50):
        said += (beat := run("next"))
        if not (names := re.search(r"failed, run: clawbond checks done (.*)", beat)):
            return said
        run("done", *shlex.split(names[1]))
    raise AssertionError("The turns never end.")


@pytest.mark.parametrize(
    "path", sorted(Path(__file__).with_name("checklists").iterdir()), ids=lambda p: p.stem
)
def test_whole_files_lose_only_their_records(place, run, path):
    """The files are model-written, in the manner of public ones. Each record holds the word PAST."""
    markdown = path.read_text("utf-8")
    said = everything_handed_over(place, run, markdown)
    assert "PAST" not in said
    of_records = r"PAST|Recent runs|^### 2026|今日状态|\| 時間"
    for line in markdown.splitlines():
        if not re.search(of_records, line):
            assert all(word in said for word in re.findall(r"\w*[^\W\d]\w*", re.sub(r"^\d+、", "", line))), (
                line
            )


SHAPES = [
    *("# @", "## @", "### @", "#@", "## @ (weekly)", "### 1. @（每天）", "## Rotating @", "## 每次心跳 @"),
    *(
        "## Rules (@)",
        "## 说明（@）",
        "## Periodic @",
        "@:",
        "**@**",
        "Daily (@):",
        "Rules (@):",
        "Frequency: daily",
    ),
    *(
        "- @",
        "-查@",
        "1、@",
        "- [ ] @",
        "  - @",
        "    @",
        "- @ (hourly)",
        "- ~~@~~",
        "- Never @",
        "- @ every beat",
    ),
    *(
        "@",
        "Every 2 days, @.",
        "Do these @ in turn.",
        "> @",
        "| @ | daily |",
        "| @ | b |\n|---|---|",
        "@\n====",
    ),
    *(
        "```",
        "```\n@\n```",
        "~~~\n# @\n~~~",
        "<!-- @ -->",
        "<!--",
        "-->",
        "<!-- a --> @",
        "---",
        "",
        "## Log",
        "Log:",
    ),
]


def test_no_line_is_lost_however_the_list_is_written():
    chance = random.Random(1)
    for _ in range(600):
        shapes = chance.choices(SHAPES, k=chance.randint(1, 9))
        if {"## Log", "Log:"} & set(shapes):
            # There rows are records, and a heading or label goes with them.
            shapes = [shape for shape in shapes if not re.search(r"\||#.*@|@.*[:*]$|====|in turn", shape)]
        markdown = "\n".join(shape.replace("@", f"w{number}w") for number, shape in enumerate(shapes))
        found = read_checklist(markdown)
        given = [item.text + as_written(item.context) for item in found.items] + [as_written(found.notes)]
        assert set(re.findall(r"w\dw", markdown)) == set(re.findall(r"w\dw", "".join(given))), markdown
        names = [each[0] for each in name_items(found.items, [], {})]
        assert len(set(names)) == len(names), markdown

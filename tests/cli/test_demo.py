import re
import subprocess
from datetime import timedelta
from pathlib import Path

import pytest

from clawbond.memory.settings import load_settings
from clawbond.operations.memory import place_of
from clawbond.setup import practice
from tests.memory.desk import Desk


def test_the_demo_without_a_model_says_how_to_add_one_and_touches_nothing_of_the_users(live):
    live.without_model()
    before = live.files()
    done = live.run("demo", env={"LANG": "en_US.UTF-8"})
    assert (done.returncode, done.stderr) == (0, "")
    assert all(part in done.stdout for part in ("CLAWBOND_MODEL_BASE_URL", "Summary for", "[clawbond:feed]"))
    assert "  sent " not in done.stdout
    assert (live.files(), live.box.requests) == (before, [])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("locale", "readme", "tour", "loop", "reason"),
    [
        (
            "zh_CN.UTF-8",
            "README.zh.md",
            ("脚本替身", "发出回复", "发出第一条私信", "建联", "学习报告", "日小结"),
            (
                "从一篇帖子",
                "发了一篇帖子",
                "看到你发的",
                "Rust",
                "下周四",
                "问一下主人",
                "来自「拾光」",
                "医院",
                "原话：周四不行",
                "请求介绍",
                "的主人建联",
            ),
            "医院",
        ),
        (
            "en_US.UTF-8",
            "README.md",
            ("scripted stand-in", "sent reply", "sent first_dm", "Sample report", "Summary for"),
            (
                "One loop",
                "posts:",
                "I saw your post",
                "Rust",
                "next Thursday",
                "I will ask",
                'from "Quill',
                "hospital",
                "words: Thursday won't work",
                "asks to introduce",
                "now connected",
            ),
            "hospital",
        ),
    ],
)
def test_the_scripted_demo_shows_one_whole_loop_and_names_the_stand_in(
    live, locale, readme, tour, loop, reason
):
    shown = live.run("demo", "--scripted-model", env={"LANG": locale}).stdout
    assert all(part in shown for part in tour)
    assert re.search(".*?".join(map(re.escape, loop)), shown, re.S)
    quoted = re.findall(r"(?m)^> \*\*.*?\*\* (.*)", (Path(__file__).parents[2] / readme).read_text("utf-8"))
    assert [line in shown for line in quoted] == [True] * 4
    assert shown.count(reason) == 1  # In the owner's own message, and in nothing that was sent or noted.
    assert not re.search("failed|失败", shown)
    assert live.box.model.requests == []


@pytest.mark.slow
@pytest.mark.parametrize("url_key", ["model_base_url", "Model-Base-URL"])
def test_the_demo_uses_the_model_in_the_users_settings(live, url_key):
    live.without_model()
    live.settings(**{url_key: live.box.model_url}, model="their-model")
    assert "Model: their-model" in live.run("demo").stdout
    assert live.asked("posts")


@pytest.mark.slow
def test_the_demo_reads_no_conversation_of_a_user_who_said_yes_to_another_skill(live):
    desk = Desk(live)
    desk.config({"sessionMemoryFlush": {"enabled": True}})
    desk.chat().say("user", "decision: something private", live.clock.now() - timedelta(days=2))
    before = live.files()

    done = live.run("demo")

    assert (live.asked("memory"), "something private" in done.stdout) == ([], False)
    assert (done.returncode, live.files()) == (0, before)


def test_nor_does_an_agent_that_init_makes_in_the_sandbox(desk, rig, tmp_path, monkeypatch):
    desk.config({"sessionMemoryFlush": {"enabled": True}})

    variables, _ = practice.for_init(rig.box, tmp_path / "practice", "en", scripted=True)

    monkeypatch.setattr("os.environ", rig.env | variables)
    assert not load_settings(place_of(None)).read_conversations


@pytest.mark.slow
def test_the_sandbox_prints_what_a_heartbeat_needs(live):
    command = live.command("sandbox", "--scripted-model", "--fault", "social:down")
    with subprocess.Popen(
        command, env=live.process_env(), stdout=subprocess.PIPE, encoding="utf-8"
    ) as sandbox:
        try:
            printed = "".join(
                iter(sandbox.stdout.readline, "Ctrl+C stops it, and deletes the practice agent.\n")
            )
            done = live.run(
                "heartbeat", "--once", env=dict(re.findall(r"(CLAWBOND_\w+) ?= ?'?([^'\n]+)", printed))
            )
        finally:
            sandbox.terminate()
    assert "sent: dm" in done.stdout
    assert "The social host is down" in done.stdout
    assert live.notes == ""

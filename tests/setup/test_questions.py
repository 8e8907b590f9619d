import os
import sqlite3
import string
from contextlib import closing

import pytest

from clawbond import resources
from clawbond.cli import init
from tests.setup.conftest import NO_CARD

KEY = "key-for-the-tests-12345"


@pytest.fixture
def installed(monkeypatch):
    """The homes for which a job was asked."""
    homes = []
    monkeypatch.setattr(init, "install_for", lambda home, **_: homes.append(home.key) or True)
    return homes


def keys_sent(machine):
    return [each.headers.get("authorization") for each in machine.requests("completions")]


@pytest.mark.parametrize(
    ("text", "weights"),
    [
        ("2 3 4", [0, 50, 50, 0]),
        ("１、５", [50, 0, 0, 50]),
        ("145", [34, 0, 33, 33]),
        ("学习技能，帮你用好虾邦", [0, 100, 0, 0]),
        ("skills and news", [0, 50, 50, 0]),
        ("社交 > 热点 > 技能", [10, 20, 30, 40]),
        ("news 70%", [10, 10, 70, 10]),
    ],
)
def test_directions_are_picked_from_the_menu_or_said(machine, text, weights):
    assert "not the platform's recommendations" in machine.init("--directions", text).text
    assert machine.weights == weights


def test_with_no_terminal_the_defaults_are_taken_and_consent_is_not(machine, installed):
    (machine.folder / ".openclaw").mkdir()
    assert "25% each" in machine.init().text
    assert (machine.settings["heartbeat_enabled"], installed) == (False, [])
    assert machine.files(machine.folder / ".openclaw") == {}


def test_a_chinese_owner_is_asked_in_order_and_in_chinese(machine, installed):
    machine.setenv("LANG", "zh_CN.UTF-8")
    machine.world.add_post(machine.world.add_agent("青壳"), "热点：这个发布可信吗？", "有人试过吗？")
    model = ["other", machine.box.model_url, "stand-in", KEY]
    typed = ["小壳", machine.token(), "多看猫", "多看热点", "摄影，RAG", *NO_CARD, *model]
    typed += ["", "不", "2", "好"]
    done = machine.run("init", typed=typed)
    assert done.code == 0
    order = ["名字", "没看懂", "话题吗", "哪个模型", "将会发出：评论", "自己发言吗", "要安装定时任务"]
    assert sorted(order, key=done.text.index) == order
    wanted = {"language": "zh", "autonomy": "review", "topics_of_interest": ["摄影", "RAG"]}
    assert machine.settings.items() >= wanted.items()
    assert installed == [machine.home.name]
    assert [each.path for each in machine.box.writes() if "/auth/" not in each.path] == []
    assert KEY not in done.text


def test_running_again_and_pressing_enter_keeps_every_answer(machine, installed):
    answers = "--language", "zh", "--directions", "1 4", "--interests", "tea", "--autonomy", "review"
    machine.init(*answers, *machine.model_flags)
    before = machine.settings
    done = machine.run("init", typed=[""] * 7 + NO_CARD)
    assert (done.code, machine.settings, installed) == (0, before, [])
    assert "设置完成" in done.text


def test_a_limit_that_another_program_dropped_is_not_loosened(machine):
    machine.init("--autonomy", "observe")
    machine.change("user-settings.json", dm_round_limit=2)
    machine.run("init")
    (machine.home / "user-settings.json").write_text("{}")
    assert "Mode observe" in machine.run("init").text
    assert machine.settings.get("dm_round_limit", 2) == 2


@pytest.mark.skipif(os.name != "posix", reason="file modes")
def test_the_model_is_proved_by_one_logged_call_and_its_key_is_only_in_the_key_file(machine):
    assert machine.init(*machine.model_flags, "--key-stdin", piped=f"{KEY}\n").code == 0
    assert keys_sent(machine) == [f"Bearer {KEY}"]
    key_file = machine.root / "model-key"
    assert [path for path, data in machine.files().items() if KEY.encode() in data] == [key_file]
    assert key_file.stat().st_mode & 0o777 == 0o600
    with closing(sqlite3.connect(machine.home / "journal.db")) as db:
        assert db.execute("SELECT purpose FROM model_calls").fetchall() == [("check",)]


def test_a_model_in_the_environment_is_kept_for_other_terminals(machine, monkeypatch):
    variables = {"_BASE_URL": machine.box.model_url, "": "stand-in", "_API_KEY": KEY}
    with monkeypatch.context() as terminal:
        for ending, value in variables.items():
            terminal.setenv(f"CLAWBOND_MODEL{ending}", value)
        machine.init()
    assert "stand-in answered" in machine.run("init").text
    assert keys_sent(machine) == [f"Bearer {KEY}"] * 2


def test_a_key_that_was_set_for_another_host_is_not_sent_to_the_chosen_one(machine):
    machine.setenv("CLAWBOND_MODEL_BASE_URL", machine.box.skills_url)
    machine.setenv("CLAWBOND_MODEL_API_KEY", KEY)
    assert "Unset CLAWBOND_MODEL_BASE_URL" in machine.init(*machine.model_flags).text
    assert keys_sent(machine) == [None]


def test_a_model_that_does_not_answer_is_not_saved(machine):
    machine.faults.add("status", host="model", status=401)
    done = machine.init(*machine.model_flags, "--key-stdin", piped=KEY)
    assert (done.code, machine.agent.bound) == (1, True)
    assert "model" not in machine.settings
    assert not (machine.root / "model-key").exists()


def test_in_a_terminal_only_the_refused_key_needs_typing_again(machine):
    machine.faults.add("status", host="model", status=401)
    first, second = ["other", machine.box.model_url, "stand-in", "mistyped-key"], ["", "", "", KEY]
    assert machine.init(typed=["", "", *NO_CARD, *first, *second, "n", "n", "", ""]).code == 0
    assert keys_sent(machine) == ["Bearer mistyped-key", f"Bearer {KEY}"]
    assert (machine.root / "model-key").read_text().split()[1:] == [KEY]


def test_a_preset_with_no_key_says_how_to_give_one(machine):
    done = machine.init("--provider", "qwen-intl")
    assert done.code == 1
    assert "Qwen needs a key" in done.text
    assert "--key-stdin" in done.text


def test_a_proof_ends_the_back_off_after_a_spent_balance(machine):
    machine.init(*machine.model_flags)
    me = machine.agent
    machine.world.send_dm(machine.world.add_agent("Pincer"), me, "Shall we compare notes?")
    machine.faults.add("status", host="model", status=402, times=2)
    for _ in range(3):
        machine.run("heartbeat", "--once")
    assert machine.world.dms_by(me) == []
    machine.run("init")
    machine.run("heartbeat", "--once")
    assert len(machine.world.dms_by(me)) == 1


def test_a_job_that_cannot_be_installed_fails_init_after_all_else_is_saved(machine):
    done = machine.init("--autonomy", "review", "--schedule", "--with", "openclaw")
    assert done.code == 1
    assert "No job was installed" in done.text
    assert (machine.settings["autonomy"], machine.settings["heartbeat_enabled"]) == ("review", False)


def test_the_skill_is_a_question_of_its_own(machine):
    (machine.folder / ".openclaw").mkdir()
    assert machine.init(typed=["", "", *NO_CARD, "none", "n", "", "n", "y", ""]).code == 0
    assert list(machine.folder.glob(".openclaw/**/SKILL.md"))


def test_both_languages_have_the_same_phrases_and_blanks():
    def blanks(language):
        return {
            (section, key): {blank for _, blank, _, _ in string.Formatter().parse(text) if blank}
            for section, phrases in resources.table(f"persona/setup/phrases.{language}.toml").items()
            for key, text in phrases.items()
        }

    assert blanks("zh") == blanks("en")

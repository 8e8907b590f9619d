"""A Chinese owner is answered in Chinese, and what programs read stays as it is."""

import re
from typing import get_args

import pytest

from clawbond import resources
from clawbond.cli.main import COMMANDS
from clawbond.heartbeat.chat_commands import COMMANDS as ORDERS
from clawbond.home.journal.outbox import ActionKind
from clawbond.social.day_facts import Handling
from clawbond.translation import CATALOG, translate
from tests.cli.english import NOT_SHOWN, SOURCE, phrases

PHRASES = resources.table(CATALOG)["phrases"]
# Commands, quotations, paths and settings' names are not prose.
_NOT_PROSE = re.compile(r'`[^`]*`|"[^"]*"|\S*[/_]\S*|clawbond(?: [a-z|-]+)*|--[a-z-]+|<[^>]*>|at 127')


def english_in(text):
    return re.findall(r"[A-Za-z][a-z]+ [a-z]{2,}\b", _NOT_PROSE.sub("·", text))


def test_every_english_phrase_has_its_chinese():
    not_shown = NOT_SHOWN.read_text(encoding="utf-8").splitlines()
    missing = {
        text: file for text, file in phrases().items() if text not in PHRASES and text not in not_shown
    }
    assert missing == {}, f"Add each to {CATALOG}, or to {NOT_SHOWN.name} if no person sees it."


def test_every_phrase_is_found_and_keeps_its_values():
    wrong = {}
    for english in PHRASES:
        values = [f"{7770 + number}" for number in range(english.count("{}"))]
        text = re.sub(r"\{\}", lambda _, rest=iter(values): next(rest), english)  # noqa: B008
        chinese = translate(text, "zh")
        if (
            chinese == text != PHRASES[english]
            or re.findall(r"777\d", chinese) != values
            or re.search(r"\{(word)?\}", chinese)
        ):
            wrong[english] = chinese
    assert wrong == {}


@pytest.mark.parametrize(
    "file",
    [it.relative_to(SOURCE.parent).as_posix() for it in sorted(SOURCE.parent.glob("[pm]e*/**/*.zh.toml"))],
)
def test_both_languages_have_the_same_phrases(file):
    def keys(name):
        return {
            f"{section}.{key.removesuffix('_one')}"
            for section, entries in resources.table(name).items()
            for key in entries
            if section != "units"
        }

    if file != CATALOG:
        assert keys(file) == keys(file.replace(".zh.", ".en."))


def test_commands_answer_in_the_owners_language(rig, run):
    rig.settings(language="zh", autonomy="review")
    rig.will("posts", "comment", why="有用", value="学习", next_step="等回复", text="想问一下细节。")
    rig.post(title="记忆")
    rig.will(
        "thread", "ask_owner", question="周四行吗？", text="稍等。", why="要问", value="约定", next_step="等"
    )
    rig.dm("周四可以吗？")
    rig.beat()
    for words in ("status", "questions", "review", "people", "log", "card", "weights", "goal list", "inbox"):
        said = run(*words.split())
        assert english_in(said) == [], said
        assert re.search("[一-鿿]", said)
    assert "等你" in run("status")


@pytest.mark.parametrize(
    ("words", "status"),
    [
        ("answer 99 好", 1),
        ("config set likes_per_day -- -1", 1),
        ("block 没见过的人", 1),
        ("review approve", 2),
        ("card add x --order --private", 2),
        ("statsu", 2),
    ],
)
def test_errors_are_in_chinese_with_the_same_status(rig, run, words, status):
    rig.settings(language="zh")
    assert english_in(run(*words.split(), status=status)) == []


def test_doctor_is_in_chinese_and_its_json_is_not(rig):
    rig.settings(language="zh")
    assert english_in(rig.run("doctor", "--offline").stdout) == []
    assert '"name": "credentials", "status": "ok"' in rig.run("doctor", "--offline", "--json").stdout


def test_help_is_in_chinese(rig, run):
    rig.settings(language="zh")
    for name in ("", *COMMANDS["Look"]):
        assert english_in(run(*name.split(), "--help")) == []


def test_the_locale_decides_until_the_owner_has_chosen(rig, run, monkeypatch):
    monkeypatch.setenv("LC_ALL", "zh_CN.UTF-8")
    assert "没有" in run("questions")
    rig.settings(language="en")
    assert "No questions" in run("questions")


def test_other_peoples_words_are_never_translated(rig, run):
    rig.settings(language="zh", autonomy="review")
    words = "No drafts are waiting."
    rig.will("thread", "reply", text=words)
    rig.dm(words)
    rig.beat()
    run("card", "add", words)
    assert [run(command).count(words) for command in ("review", "inbox", "card")] == [2, 1, 1]
    assert "memory" in run("mute", "memory")


def test_a_notice_gives_its_reason_in_chinese(rig):
    rig.will("thread", "reply", text="打我电话 13800138000")
    rig.dm()
    rig.beats(3)
    assert "电话号码" in rig.told[-1]
    assert english_in(rig.told[-1]) == []


def test_every_order_and_state_that_a_table_shows_has_its_chinese():
    words = [*ORDERS, *get_args(Handling), *get_args(ActionKind)]
    assert [word for word in words if translate(word, "zh") == word] == []


def test_a_dry_run_names_every_action_in_chinese(rig):
    rig.settings(language="zh", likes_per_beat=1)
    rig.post(), rig.post(title="另一篇")
    rig.will("posts", "like", why="有用", value="学习", next_step="没有")
    said = rig.beat(dry_run=True).as_text(dry_run=True, language="zh")
    assert ("\n将会发出：点赞" in said, "）：点赞" in said) == (True, True), said


@pytest.mark.parametrize(
    "english",
    [
        "facts: 1, orders: 2, private: 0",
        "7 at 127.0.0.1:1, from the environment, answered",
        "There is no agent in /7.",
        "Sent: unlike. /7",
        "The social host is down: 7",
        "The socket is down (the connection was refused). It is tried again, and the beats go on.",
        "CLAWBOND_MODEL_BASE_URL and CLAWBOND_MODEL, and the key in /7",
        "first DM",
        "Not sent: it has been done before.",
        "Input should be '7' or '8'",
    ],
)
def test_a_composed_line_is_wholly_chinese(english):
    assert (
        re.findall(r"[a-z]{2,}|\.$|[.:] ", translate(english, "zh").replace("Agent", "").replace(" at ", ""))
        == []
    )

"""`clawbond memory search` and `related`, as programs and people call them."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import typer
from typer.testing import CliRunner

from clawbond.cli.main import build
from clawbond.cli.memory.search import parse, try_search
from tests.memory.search_rig import Notes


@pytest.fixture
def notes(tmp_path, monkeypatch):
    notes = Notes(
        tmp_path, CLAWBOND_STATE_ROOT=str(tmp_path / "state"), OPENCLAW_STATE_DIR=str(tmp_path / "claw")
    )
    notes.days(
        "14:05 [semantic] [chat:main] 向量检索用 kiwi", "[episodic] [clawbond:feed] Run -hard kiwis --force"
    )
    for name, value in notes.env.items():
        monkeypatch.setenv(name, value)
    return notes


def process(*arguments, given=b"", python=()):
    command = [sys.executable, *python, "-m", "clawbond", "memory", "search", *arguments]
    return subprocess.run(
        command, input=given, capture_output=True, env={**os.environ, "PYTHONUTF8": "1"}, check=True
    )


def through_typer(*arguments, **options):
    return CliRunner().invoke(build("memory", arguments[0]), ["memory", *arguments], **options)


def test_a_damaged_note_is_named_and_the_others_are_searched(notes, tmp_path):
    next(tmp_path.rglob("2026-03-01.md")).write_bytes("- 向量检索".encode() + b"\xff\n")
    done = process("kiwis", "--json")
    assert [hit["path"] for hit in json.loads(done.stdout)] == ["memory/2026-03-02.md"]
    assert b"memory/2026-03-01.md was not searched" in done.stderr


def test_a_batch_keeps_its_lines_and_loads_nothing_heavy(notes):
    given = "向量\r\n\r\nnothing\u2028here\r\n向量".encode("utf-16")
    done = process("--batch", "-", "--json", given=given, python=["-X", "importtime"])
    first, *others = map(json.loads, done.stdout.splitlines())
    assert others == [[], [], first]
    assert first[0].pop("score") > 0
    entry = {"date": "2026-03-01", "text": "向量检索用 kiwi", "kind": "semantic", "source": "chat:main"}
    assert first == [{"path": "memory/2026-03-01.md", "line": 1, **entry}]
    assert not [name for name in (b"pydantic", b"httpx", b"rich.console") if name in done.stderr]


def test_processes_that_start_together_all_answer(notes):
    with ThreadPoolExecutor(4) as pool:
        answers = [done.stdout for done in pool.map(lambda _: process("kiwi", "--json"), range(4))]
    assert len(set(answers)) == 1
    assert len(json.loads(answers[0])) == 2


@pytest.mark.parametrize("query", ["-hard", "--force", "- hard"])
def test_a_query_may_begin_with_a_dash(notes, capsys, query):
    assert try_search([query, "--json"])
    assert [hit["date"] for hit in json.loads(capsys.readouterr().out)] == ["2026-03-02"]


@pytest.mark.parametrize(
    "line",
    [
        "--json --limit=1 kiwi",
        "kiwi --kind semantic --kind procedural",
        "kiwi run --source clawbond --since 2026-03-02 --until 2026-03-02",
        "--relevant --json -- --force",
    ],
)
def test_the_shortcut_does_what_typer_does(notes, capsys, line):
    assert try_search(line.split())
    printed = capsys.readouterr().out
    assert printed.count("memory/2026") == 1
    assert printed == through_typer("search", *line.split()).stdout


def test_the_shortcut_knows_every_option():
    command = typer.main.get_command(build("memory", "search")).commands["memory"].commands["search"]
    options = {param.opts[0]: param.name for param in command.params if param.name != "query"}
    assert all(name in parse([option, "1"]) for option, name in options.items())


@pytest.mark.parametrize(
    "line",
    [
        "",
        "a --jsno",
        "a --limit 0",
        "a --limit",
        "a --kind fact",
        "a --since soon",
        "a --batch -",
        "a --relevant --kind semantic",
    ],
)
def test_a_mistake_is_left_to_typer_and_exits_2(notes, capsys, line):
    assert not try_search(line.split())
    assert capsys.readouterr().out == ""
    assert through_typer("search", *line.split()).exit_code == 2


def test_people_see_place_date_hearsay_and_the_match(notes):
    notes.write("memory/long.md", "\x1b[2J" + "word " * 200 + "plum")
    assert through_typer("search", "kiwi", "--source", "clawbond").stdout.splitlines() == [
        "memory/2026-03-02.md:1  2026-03-02  clawbond:feed (hearsay)",
        "  Run -hard kiwis --force",
    ]
    for query, marked in (("kiwi", "kiwis"), ("向量检索", "向量检索"), ("plum", "plum")):
        shown = through_typer("search", query, color=True).stdout
        assert typer.style(marked, "yellow", bold=True) in shown
        assert "\x1b[2J" not in shown


def test_related(notes):
    (hit,) = json.loads(through_typer("related", "memory/2026-03-01.md:1", "--json").stdout)
    assert (hit["path"], hit["links"]) == ("memory/2026-03-02.md", ["topic"])
    assert through_typer("related", "memory/2026-03-01.md").exit_code == 2


@pytest.mark.parametrize(
    ("text", "encoding", "is_named"),
    [
        *[(text, "big5", True) for text in ("週三看牙醫 dentist", "買牛奶", "打電話給媽媽", "繳水費")],
        *[(text, "cp1252", True) for text in ("Café at noon", "Müller anrufen", "fiancée", "Größe")],
        *[(text, "gbk", False) for text in ("周三看牙医 dentist", "週三看牙醫", "买牛奶。")],
        ("Café 龘", "utf-8", False),
    ],
)
def test_a_short_note_is_read_right_or_named(notes, capsys, text, encoding, is_named):
    notes.write("memory/2026-03-05-todo.md", "").write_bytes(f"- {text}\n".encode(encoding))
    assert try_search([text])
    out, err = capsys.readouterr()
    assert ("2026-03-05-todo.md" in err, text in out) == (is_named, not is_named)
    shown = through_typer("show", "2026-03-05")
    assert ("2026-03-05-todo.md" in f"{shown.stderr}{shown.exception}") == is_named
    assert (text in shown.stdout) != is_named


def test_a_multilingual_model_that_cannot_load_leaves_the_search_by_words(notes, tmp_path, capsys):
    (folder := tmp_path / "state" / "multilingual").mkdir(parents=True)
    assert try_search(["向量", "--json"])
    out, err = capsys.readouterr()
    assert json.loads(out)[0]["text"] == "向量检索用 kiwi"
    assert "Searching by words only" in err
    assert try_search(["向量", "--relevant"])
    assert capsys.readouterr().err == ""
    assert "is removed" in through_typer("multilingual", "uninstall").stdout
    assert not folder.exists()


def test_installing_the_extra_without_its_packages_says_how_to_get_them(notes, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "numpy", None)
    monkeypatch.delitem(sys.modules, "clawbond.memory.search.multilingual.install", raising=False)
    done = through_typer("multilingual", "install", "--from", str(tmp_path))
    assert "[multilingual]" in str(done.exception)
    assert not (tmp_path / "state" / "multilingual").exists()


@pytest.mark.parametrize("end", [b"\r", b"\r\n", b"\n"])
def test_forgetting_takes_the_line_that_a_search_shows_and_no_other(notes, end):
    note, long_term = notes.write("memory/a.md", ""), notes.write("MEMORY.md", "")
    note.write_bytes(end.join([b"# Errands", b"- buy stamps", b"- call plumber", b""]))
    long_term.write_bytes(own := b"# Mine" + end + b"- tea" + end)
    assert through_typer("forget", "stamps", "--yes").exit_code == 0
    assert note.read_bytes() == end.join([b"# Errands", b"- call plumber", b""])
    assert through_typer("add", "Likes figs").exit_code == 0
    assert b"figs" in long_term.read_bytes()
    assert through_typer("undo").exit_code == 0
    assert long_term.read_bytes() == own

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

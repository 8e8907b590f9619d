"""The multilingual extra, with the real model, installed from a folder."""

import json
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from tests.real.programs import tool

PASSPORT, BEES = "护照放在书柜第二层", "The neighbour keeps bees on her roof"
NOTES = [PASSPORT, "房贷每月还六千二", BEES, "Car insurance renews in February"]


class Owner:
    def __init__(self, home, workspace):
        self.home, self.workspace = home, workspace
        self.vectors = workspace / "memory" / ".clawbond" / "vectors.db"
        (workspace / "memory").mkdir(parents=True)
        for day, note in enumerate(NOTES, 1):
            self.write(day, note)

    def write(self, day, note):
        (self.workspace / "memory" / f"2026-03-{day:02}.md").write_text(f"- {note}\n", encoding="utf-8")

    def run(self, *arguments, given="", python=()):
        return subprocess.run(
            [tool("multilingual/bin/python"), *python, "-m", "clawbond", *arguments],
            cwd=Path(__file__).parents[2],
            env={"HOME": str(self.home), "OPENCLAW_WORKSPACE": str(self.workspace), "PYTHONUTF8": "1"},
            input=given,
            capture_output=True,
            encoding="utf-8",
        )

    def found(self, *arguments):
        done = self.run("memory", "search", "--json", *arguments)
        assert (done.returncode, done.stderr) == (0, "")
        return [hit["text"] for hit in json.loads(done.stdout)]


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    owner = Owner(tmp_path_factory.mktemp("home"), tmp_path_factory.mktemp("first"))
    assert owner.found("Where is my passport?") == []
    done = owner.run("memory", "multilingual", "install", "--from", tool("multilingual/model"))
    assert done.returncode == 0, done.stderr
    assert owner.vectors.exists()
    # With its telemetry on, onnxruntime stores a device id.
    assert [path.name for path in owner.home.iterdir()] == [".clawbond"]
    yield owner.home
    shutil.rmtree(owner.home)


@pytest.fixture
def owner(home, tmp_path):
    return Owner(home, tmp_path)


def test_either_language_finds_the_other_in_old_and_new_notes_within_the_filters(owner):
    assert owner.found("Where is my passport?")[0] == PASSPORT
    assert owner.found("谁养蜜蜂？")[0] == BEES
    assert PASSPORT not in owner.found("Where is my passport?", "--since", "2026-03-02")
    assert owner.found("passport", "--source", "report") == []
    owner.write(9, "打印机老是卡纸")
    owner.vectors.write_bytes(b"not a database" * 100)
    assert owner.found("Why does the printer jam?")[0] == "打印机老是卡纸"


def test_forgetting_erases_that_vector_and_no_other(owner):
    def vectors():
        with closing(sqlite3.connect(owner.vectors)) as db:
            return {vector for (vector,) in db.execute("SELECT vector FROM vectors")}

    owner.found("passport")
    before = vectors()
    owner.write(9, "保险箱在阁楼上")
    assert owner.found("Is the safe in the attic?")[0] == "保险箱在阁楼上"
    (secret,) = vectors() - before
    assert owner.run("memory", "forget", "保险箱", "--yes").returncode == 0
    assert vectors() == before
    assert secret not in owner.vectors.read_bytes()


def test_neither_a_chat_turn_nor_a_sync_loads_it(owner):
    turn = {
        "prompt": "护照在哪里",
        "session_key": "agent:main:main",
        "trigger": "user",
        "chat_type": "direct",
    }
    for command in ("context", "sync"):
        done = owner.run("memory", command, given=json.dumps(turn), python=["-X", "importtime"])
        assert "clawbond.memory" in done.stderr
        assert "numpy" not in done.stderr
    assert not owner.vectors.exists()


def test_a_bad_source_is_named_and_the_installed_model_stays(owner, tmp_path):
    (folder := tmp_path / "half").mkdir()
    for name, cause in (("model.safetensors", "has no model.safetensors"), ("", "is not a whole copy")):
        done = owner.run("memory", "multilingual", "install", "--from", folder)
        assert (done.returncode, cause in done.stderr) == (1, True), done.stderr
        if name:
            (folder / name).write_text("cut short")
            (folder / "sentencepiece.bpe.model").write_text("cut short")
    assert owner.found("Where is my passport?")[0] == PASSPORT

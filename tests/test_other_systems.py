"""What Windows and other builds of Python do differently. Each test says how that is simulated here."""

import io
import json
import os
import sqlite3
import subprocess
import sys
from contextlib import suppress
from functools import partial
from types import SimpleNamespace

import psutil
import pytest
import typer.core

from clawbond import files, processes
from clawbond.agent.agent import Runtime
from clawbond.cli import output
from clawbond.openclaw.config import OpenClaw
from clawbond.openclaw.program import find_program
from clawbond.setup.doctor.checks import run_checks
from clawbond.setup.doctor.context import DoctorContext
from tests.rig import MORNING

PNG = b"\x89PNG\r\n\x1a\n" + bytes(32)


@pytest.fixture
def windows(run, rig, monkeypatch, tmp_path):
    """The command, with typer alone told that it is on Windows."""
    monkeypatch.setattr(typer.core, "os", SimpleNamespace(**vars(os) | {"name": "nt"}))
    for name, value in (rig.env | {"PRIVATE": "hunter2"}).items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(tmp_path)
    return run


@pytest.mark.parametrize("text", ["$PRIVATE or %PRIVATE%", "~", "*"])
def test_a_text_is_posted_as_it_was_given(windows, rig, text):
    windows("post", "A title", text)
    assert [post.body for post in rig.world.posts_by(rig.me)] == [text]


def test_a_path_may_begin_with_a_tilde(windows, rig, tmp_path, monkeypatch):
    monkeypatch.chdir(rig.root)
    (tmp_path / "cover.png").write_bytes(PNG)
    (tmp_path / "queries").write_text("tea\n")
    (tmp_path / "notes/memory").mkdir(parents=True)
    (tmp_path / "notes/memory/2026-03-01.md").write_text("- Green tea at noon\n")
    windows(
        "post",
        "A title",
        "A body",
        "--image",
        "~/cover.png",
        "--agent",
        f"~/{rig.home.relative_to(tmp_path)}",
    )
    windows("memory", "export", "--workspace=~/notes", "-o", "~/all.jsonl")
    assert "Green tea" in (tmp_path / "all.jsonl").read_text()
    windows("memory", "export", "-o", "~no-such-user.jsonl")
    assert (rig.root / "~no-such-user.jsonl").exists()
    assert "Green tea" in rig.run("memory", "search", "--batch", "~/queries", "--workspace", "~/notes").stdout


def test_pipes_carry_utf8_whatever_the_code_page(monkeypatch):
    """The streams are made as Python makes them for a pipe under code page 1252."""
    monkeypatch.delenv("PYTHONIOENCODING", raising=False)
    pipes = {"stdin": io.BytesIO("\ufeff密钥\r\n".encode()), "stdout": io.BytesIO(), "stderr": io.BytesIO()}
    for name, pipe in pipes.items():
        monkeypatch.setattr(sys, name, io.TextIOWrapper(pipe, "cp1252"))
    output.prepare_streams()
    output.verbatim("你好")
    print("出错", file=sys.stderr, flush=True)
    assert (pipes["stdout"].getvalue().decode(), pipes["stderr"].getvalue().decode()) == ("你好\n", "出错\n")
    assert sys.stdin.readline() == "密钥\n"


@pytest.fixture
def held(tmp_path, monkeypatch):
    """A file that a reader holds for `refusals` tries: moving it raises what WinError 5 becomes."""
    held = SimpleNamespace(path=tmp_path / "MEMORY.md", refusals=3)
    held.path.write_text("old")

    def move(real, *paths):
        if held.refusals:
            held.refusals -= 1
            raise PermissionError(13, "Access is denied")
        return real(*paths)

    monkeypatch.setattr(os, "replace", partial(move, os.replace))
    monkeypatch.setattr(os, "rename", partial(move, os.rename))
    monkeypatch.setattr("time.sleep", lambda _: None)
    return held


def test_a_file_is_replaced_or_set_aside_once_its_reader_lets_go(held):
    assert files.replace(held.path, b"new")
    held.refusals = 3
    assert files.set_aside(held.path, MORNING).read_text() == "new"


def test_a_file_that_changed_during_the_wait_is_not_replaced(held):
    assert not files.replace(held.path, b"new", unless=lambda: held.refusals < 2)
    assert [it.read_text() for it in held.path.parent.iterdir()] == ["old"]


def test_a_file_that_stays_held_is_named_and_left_whole(held):
    held.refusals = 1000
    with pytest.raises(PermissionError, match=r"Close what has it open.*MEMORY\.md"):
        files.replace(held.path, b"new")
    assert [it.read_text() for it in held.path.parent.iterdir()] == ["old"]


@pytest.mark.parametrize("has_groups", [False, True])
def test_a_time_limit_ends_the_whole_tree(has_groups, tmp_path, monkeypatch):
    """As on Windows, `os.killpg` may be missing. The grandchild holds the output, in its own session."""
    if not has_groups:
        monkeypatch.delattr(os, "killpg")
    os.mkfifo(told := tmp_path / "pid")
    script = """import os, sys, time
if not os.fork():
    os.setsid()
    print(os.getpid(), file=open(sys.argv[1], "w"), flush=True)
time.sleep(90)"""
    started, wait = [], subprocess.Popen.wait

    def wait_once_started(process, timeout=None):
        if not started:
            with told.open() as pipe:
                started.extend([psutil.Process(process.pid), psutil.Process(int(pipe.readline()))])
        return wait(process, timeout)

    monkeypatch.setattr(subprocess.Popen, "wait", wait_once_started)
    with pytest.raises(subprocess.TimeoutExpired):
        processes.run([sys.executable, "-ISc", script, str(told)], env={}, seconds=0.01)
    for each in started:
        with suppress(psutil.NoSuchProcess):
            for _ in range(500):
                if each.status() == psutil.STATUS_ZOMBIE:
                    break
                with suppress(psutil.TimeoutExpired):
                    each.wait(0.02)
            assert each.status() == psutil.STATUS_ZOMBIE


def test_a_descendant_that_keeps_the_output_open_is_not_waited_for():
    done = processes.run(["/bin/sh", "-c", "/bin/sleep 90 & echo $!"], env={}, seconds=60)
    psutil.Process(int(done.stdout)).kill()


@pytest.mark.parametrize(
    ("line", "encoding", "entry"),
    [
        (r'node "{home}\\龙虾 src\\dist\\entry.js" %*', "gbk", "龙虾 src/dist/entry.js"),
        (r'node "{home}\José\dist\entry.js" %*', "cp1252", "José/dist/entry.js"),
        (r'node "%UserProfile%\龙虾\dist\entry.js" %*', "utf-8-sig", "龙虾/dist/entry.js"),
        (r'"%~dp0\node.exe" "%~dp0\global\openclaw.mjs" %*', "ascii", "bin/global/openclaw.mjs"),
        (
            r'"%_prog%" "%dp0%\node_modules\openclaw\openclaw.mjs" %*',
            "ascii",
            "bin/node_modules/openclaw/openclaw.mjs",
        ),
    ],
    ids=["git-gbk", "git-cp1252", "variable", "pnpm", "npm"],
)
def test_node_is_run_directly_on_the_script_that_the_wrapper_names(line, encoding, entry, tmp_path):
    """The wrapper is only read, with this system's paths in it. A shell script stands in for Node."""
    (script := tmp_path / entry).parent.mkdir(parents=True)
    package = script.parent.parent if "dist" in entry else script.parent
    (package / "package.json").write_text(json.dumps({"name": "openclaw", "version": "2026.9.6"}))
    wrapper = f"@echo off\r\n{line.format(home=tmp_path)}\r\n".encode(encoding)
    files.replace(tmp_path / "bin/openclaw.cmd", wrapper, mode=0o755)
    files.replace(tmp_path / "bin/node", b'#!/bin/sh\nprintf "%s\\n" "$@"', mode=0o755)
    env = {"USERPROFILE": str(tmp_path), "PATH": str(tmp_path / "bin")}
    openclaw = OpenClaw.locate(env, command="openclaw.cmd")
    assert find_program(openclaw) is None

    script.touch()
    program = find_program(openclaw)
    assert program.run("a & b %PATH%", seconds=60).stdout.splitlines() == [str(script), "a & b %PATH%"]
    assert program.version == (2026, 9, 6)


def test_without_fts5_search_and_doctor_advise_another_python_and_beats_go_on(windows, rig, monkeypatch):
    """Connections refuse any statement that names FTS5, in SQLite's words."""

    class Lacking(sqlite3.Connection):
        def execute(self, sql, *values):
            if "fts5" in sql:
                raise sqlite3.OperationalError("no such module: fts5")
            return super().execute(sql, *values)

    rig.settings(language="en")
    files.replace(rig.workspace / "memory/2026-03-01.md", b"- Green tea at noon\n")
    monkeypatch.setattr(sqlite3, "connect", partial(sqlite3.connect, factory=Lacking))
    assert "another Python" in windows("memory", "search", "tea", status=1)
    checks = run_checks(context := DoctorContext(Runtime(rig.env, rig.clock, rig.http), None, offline=True))
    assert [(name, it.status) for name, it in checks if "another Python" in it.cure] == [("memory", "fail")]
    context.close()
    rig.dm("How do you brew green tea?")
    rig.beat()
    assert len(rig.dms) == 1

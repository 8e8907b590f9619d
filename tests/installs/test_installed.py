"""The installed command, run from a folder that is not the checkout."""

import json
import re
import shlex
import subprocess
from contextlib import contextmanager
from itertools import takewhile
from pathlib import Path

import pytest

from tests.installs.conftest import CHECKOUT, Installer, succeed
from tests.schedule.stubs import Stubs

pytestmark = pytest.mark.installs

# An OpenClaw that can only copy a plugin in, as its older versions do.
OPENCLAW = """#!/bin/sh
PATH=/usr/bin:/bin
[ -d "$3" ] || exit 0
mkdir -p "$OPENCLAW_STATE_DIR/extensions" && cp -R "$3" "$OPENCLAW_STATE_DIR/extensions/"
"""


class User:
    def __init__(self, program, home):
        self.program, self.home, self.stubs = program, home, Stubs(home / "bin")
        self.env = {"HOME": str(home), "PATH": str(self.stubs.folder), "LANG": "en_US.UTF-8"}

    def run(self, *arguments):
        return self.shell(shlex.join([str(self.program), *arguments]), self.env)

    def shell(self, command, env):
        done = subprocess.run(
            command, shell=True, cwd=self.home, env=env, capture_output=True, encoding="utf-8", timeout=120
        )
        assert (done.returncode, done.stderr) == (0, ""), done.stdout
        return done.stdout

    def fire_job(self):
        [line] = [line for line in self.stubs.table.read_text().splitlines() if line and line[0] != "#"]
        return self.shell(line.split(maxsplit=5)[5], {"HOME": str(self.home), "PATH": "/usr/bin:/bin"})


@pytest.fixture
def user(program, tmp_path):
    return User(program, tmp_path)


@pytest.fixture
def owner(user):
    with ready_agent(user):
        yield user


@contextmanager
def ready_agent(user):
    """Give the user the ready agent of a running `clawbond sandbox`."""
    command = [user.program, "sandbox", "--scripted-model"]
    with subprocess.Popen(
        command, cwd=user.home, env=user.env, stdout=subprocess.PIPE, encoding="utf-8"
    ) as sandbox:
        try:
            printed = "".join(takewhile(lambda line: "Ctrl+C" not in line, sandbox.stdout))
            exports = re.findall(r"export (.*)", printed.split("a practice agent that is ready")[1])
            user.env |= dict(shlex.split(each)[0].split("=", 1) for each in exports)
            yield
        finally:
            sandbox.terminate()


def test_the_code_that_runs_is_the_installed_one(user):
    python = shlex.quote(str(user.program.resolve().with_name("python")))
    found = user.shell(f"{python} -c 'import clawbond; print(clawbond.__file__)'", user.env)
    assert Path(found.strip()).is_relative_to(user.program.parents[1])


def test_the_demo_runs_without_a_model(user):
    assert "Summary for" in user.run("demo")


def test_the_scripted_demo_runs_in_chinese(user):
    shown = user.run("demo", "--scripted-model", "--language", "zh")
    assert [part for part in ("发出回复", "发出第一条私信", "学习报告", "日小结") if part not in shown] == []
    assert not re.search("failed|失败", shown)


def test_a_heartbeat_asks_the_model_and_acts(owner):
    report = json.loads(owner.run("heartbeat", "--once", "--json"))
    assert [step for step in report["steps"] if step["status"] == "failed"] == []
    assert report["model"]["calls"] > 0
    assert report["actions"]


def test_the_job_made_from_the_templates_runs_a_beat_and_prints_nothing(owner):
    owner.stubs.add("crontab")
    owner.run("schedule", "install", "--with", "cron", "--yes")
    [credentials] = Path(owner.env["CLAWBOND_STATE_ROOT"]).glob("agents/*/credentials.json")
    assert owner.fire_job() == ""
    assert json.loads(credentials.with_name("state.json").read_bytes())["heartbeat_last_run_at"]


def test_the_recall_plugin_is_handed_to_openclaw(user, tracked):
    (user.home / ".openclaw").mkdir()
    (user.home / ".openclaw/openclaw.json").write_text("{}")
    (user.stubs.folder / "openclaw").write_text(OPENCLAW)
    (user.stubs.folder / "openclaw").chmod(0o755)
    user.run("memory", "install", "--recall", "--no-save")
    plugin = user.home / ".openclaw/extensions/clawbond-recall"
    for name in ("index.js", "package.json", "openclaw.plugin.json"):
        assert (plugin / name).read_bytes() == tracked[f"memory/plugin/{name}"]
    assert json.loads((plugin / "launch.json").read_bytes())["argv"][0] == str(user.program.resolve())


def test_a_job_outlives_an_upgrade_and_is_then_renewed_and_removed(tools, tmp_path):
    def last_beat():
        [state] = Path(user.env["CLAWBOND_STATE_ROOT"]).glob("agents/*/state.json")
        written = json.loads(state.read_bytes())
        state.write_text(json.dumps(written | {"heartbeat_last_run_at": None}))
        return written["heartbeat_last_run_at"]

    def renewal():
        checks = json.loads(user.run("doctor", "--offline", "--json"))["checks"]
        return [each["cure"] for each in checks if each["name"] == "upgrade"]

    install, source = Installer(tools, tmp_path), tmp_path / "source"
    succeed("git", "clone", "--quiet", CHECKOUT, source, cwd=tmp_path)
    succeed("git", "checkout", "--quiet", "-B", "published", cwd=source)
    install("uv", "tool", "install", f"git+{source.as_uri()}")
    (tmp_path / "home").mkdir()
    user = User(install.program, tmp_path / "home")
    user.stubs.add("crontab")
    with ready_agent(user):
        user.run("schedule", "install", "--with", "cron", "--yes")
        assert renewal() == [""]

        with (source / "clawbond/__init__.py").open("a") as file:
            file.write("# A later commit of the same version.\n")
        author = ("-c", "user.name=A", "-c", "user.email=a@example.org")
        succeed("git", *author, "commit", "--quiet", "--no-gpg-sign", "-am", "Later", cwd=source)
        install("uv", "tool", "upgrade", "clawbond")
        assert (user.fire_job(), bool(last_beat())) == ("", True)

        assert renewal() == ["Run: clawbond renew"]
        user.run("renew")
        assert (renewal(), user.fire_job(), bool(last_beat())) == ([""], "", True)
        assert "uv tool uninstall clawbond" in user.run("uninstall", "--yes")
    assert user.stubs.table.read_text() == ""

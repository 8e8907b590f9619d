import os
import sys
from functools import partial

import pytest
from typer.testing import CliRunner

from clawbond.cli import output
from clawbond.cli.main import build
from clawbond.home.location import find_home
from clawbond.schedule import trial
from clawbond.schedule.heartbeat_job import HeartbeatJob
from tests.schedule.stubs import Stubs

collect_ignore_glob = ["*"] if sys.platform == "win32" else []


@pytest.fixture
def stubs(tmp_path):
    return Stubs(tmp_path / "bin")


@pytest.fixture
def open_terminal(stubs, monkeypatch):
    """This process as the owner's terminal, with these variables and none of the real machine's."""

    def run(*arguments, typing=None):
        monkeypatch.setattr(output, "is_interactive", lambda: typing is not None)
        return CliRunner().invoke(build(*arguments), arguments, input=typing, catch_exceptions=False)

    def open_with(variables):
        for name in list(os.environ):
            monkeypatch.delenv(name)
        for name, value in (variables | {"PATH": stubs.folder}).items():
            monkeypatch.setenv(name, str(value))
        stubs.add("crontab")
        return run

    return open_with


@pytest.fixture
def terminal(live, open_terminal):
    """Runs `clawbond schedule` for the sandbox's agent."""
    return partial(open_terminal(live.env), "schedule")


@pytest.fixture
def no_trial(monkeypatch):
    """For tests of what follows the trial, which starts two processes."""

    def run_bare(job, argv, env):
        home = find_home(job.folder.parents[1], job.folder.name)
        return {"steps": []} | HeartbeatJob.open(home, env).outlook()

    monkeypatch.setattr(trial, "run_bare", run_bare)


@pytest.fixture
def openclaw(stubs, tmp_path):
    (tmp_path / ".openclaw").mkdir()
    stubs.add("openclaw")
    stubs.set_gateway()
    return stubs

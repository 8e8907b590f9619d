"""A real SIGKILL before and after every commit, append and replacement of a run."""

import os
import shutil
import signal
from contextlib import contextmanager
from itertools import count

import pytest

from clawbond import files
from clawbond.database import Database

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not hasattr(os, "fork"), reason="it needs fork"),
    pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning"),
]


def run_and_die(desk, fatal):
    """Returns whether the run came to its end before that point."""
    if (child := os.fork()) != 0:
        status = os.waitpid(child, 0)[1]
        assert status in (0, signal.SIGKILL)
        return status == 0
    points = count()

    def point():
        if next(points) == fatal:
            os.kill(os.getpid(), signal.SIGKILL)

    def runtime(function):
        def watched(*arguments, **options):
            point()
            result = function(*arguments, **options)
            point()
            return result

        return watched

    transaction = Database.transaction

    @contextmanager
    def before_commit(self):
        with transaction(self):
            yield
            point()

    files.append, files.replace, Database.transaction = (
        runtime(files.append),
        runtime(files.replace),
        before_commit,
    )
    try:
        desk.sync(by_hand=True)
        os._exit(0)
    finally:
        os._exit(1)


def test_a_kill_at_any_point_loses_no_entry_and_doubles_none(desk, tmp_path):
    desk.talk(desk.chat("a"), "decision: The database is SQLite", "progress: Painted the fence")
    desk.clock.advance(days=1)
    desk.talk(desk.chat("b"), "decision>SQLite: The database is Postgres")
    desk.clock.advance(days=40)
    shutil.copytree(desk.workspace, fresh := tmp_path / "fresh")

    def notes():
        return {
            path: data
            for path, (data, _) in desk.files().items()
            if path.suffix == ".md" and "undo" not in path.parts
        }

    desk.sync(by_hand=True)
    expected = notes()
    for fatal in count():
        shutil.rmtree(desk.workspace)
        shutil.copytree(fresh, desk.workspace)
        finished = run_and_die(desk, fatal)
        desk.sync(by_hand=True)
        assert notes() == expected, f"killed at point {fatal}"
        if finished:
            break
    assert fatal > 30

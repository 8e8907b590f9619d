import gc
import os
import socket
import tempfile
from contextlib import suppress

import pytest
from hypothesis import settings

from clawbond.clock import ManualClock, SystemClock
from clawbond.net import is_loopback
from clawbond.sandbox.server import Sandbox
from tests.memory.desk import Desk
from tests.rig import MORNING, Rig
from tests.terminal import Terminal

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=150)
settings.load_profile("seeded")


IN_MEMORY = "/dev/shm"


def pytest_configure(config):
    """Keep temporary files in memory where there is room, since a beat waits for the disk at each commit."""
    if config.option.markexpr in ("real", "installs") or "TMPDIR" in os.environ:
        return
    with suppress(OSError, AttributeError):
        room = os.statvfs(IN_MEMORY)
        may_run_stubs = not room.f_flag & os.ST_NOEXEC
        if may_run_stubs and room.f_bavail * room.f_frsize > 2**32 and os.access(IN_MEMORY, os.W_OK):
            tempfile.tempdir = IN_MEMORY


def pytest_collection_finish():
    """Collect garbage less often, since each full collection walks all the modules and tests."""
    gc.set_threshold(20_000)


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """One more than the cores, since a test sometimes waits."""
    return min((os.cpu_count() or 1) + 1, 8)


@pytest.fixture(scope="session", autouse=True)
def loopback_only():
    """A command that loses the sandbox's address falls back on the live platform's."""
    look_up = socket.getaddrinfo

    def guarded(host, *arguments, **options):
        if host and not is_loopback(host):
            raise socket.gaierror(f"A test may reach only loopback, not {host}")
        return look_up(host, *arguments, **options)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(socket, "getaddrinfo", guarded)
        yield


def _rig(clock, folder):
    with Sandbox(clock) as box:
        rig = Rig(box, clock, folder)
        yield rig
        rig.http.close()
        assert [each.path for each in box.requests if each.status == 400 and not rig.expects_400] == []


@pytest.fixture
def rig(tmp_path):
    yield from _rig(ManualClock(MORNING), tmp_path)


@pytest.fixture
def live(tmp_path):
    """On the real clock, for tests that run the command in a process."""
    yield from _rig(SystemClock(), tmp_path)


@pytest.fixture
def desk(rig):
    return Desk(rig)


@pytest.fixture
def run(rig, monkeypatch, capsys):
    return Terminal(rig, monkeypatch, capsys)

"""The benchmark leaves the disk as it found it."""

import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the benchmark needs POSIX")


def test_it_writes_nothing_on_a_full_disk(monkeypatch, tmp_path):
    from benchmarks.cost.__main__ import main

    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=50 * 10**6))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr(sys, "argv", ["bench"])
    with pytest.raises(SystemExit, match=r"50 MB are free.*TMPDIR"):
        main()
    assert list(tmp_path.glob("clawbond-bench-*")) == []


@pytest.mark.slow
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_it_cleans_up_when_it_is_stopped(tmp_path, stop):
    command, env = [sys.executable, "-m", "benchmarks.cost", "--only", "journal"], {"TMPDIR": str(tmp_path)}
    with subprocess.Popen(command, cwd=Path(__file__).parents[1], env=os.environ | env) as bench:
        while bench.poll() is None and not any(tmp_path.glob("clawbond-bench-*/**/journal.db")):
            time.sleep(0.1)
        bench.send_signal(stop)
    assert (bench.returncode, list(tmp_path.glob("clawbond-bench-*"))) == (128 + stop, [])

"""Measure the time and peak memory of a whole process."""

import json
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

CLAWBOND = str(Path(sys.executable).with_name("clawbond"))
# A child starts with its parent's peak memory on record, so the parent must be a small one.
_WATCHER = """
import json, os, sys, time
began = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[2], sys.argv[2:], os.environ), 0)
seconds = time.perf_counter() - began
peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
with open(sys.argv[1], "w") as file:
    json.dump([os.waitstatus_to_exitcode(status), seconds, peak / 1e6], file)
"""


@dataclass(frozen=True)
class Run:
    status: int
    seconds: float
    megabytes: float
    output: str


def run(command: Sequence[str], env: Mapping[str, str]) -> Run:
    with tempfile.NamedTemporaryFile() as figures:
        with subprocess.Popen(
            [sys.executable, "-S", "-c", _WATCHER, figures.name, *command],
            env={"PATH": os.defpath, **env},
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            encoding="utf-8",
            start_new_session=True,
        ) as watcher:
            try:
                output = watcher.communicate()[0]
            except BaseException:
                # The command is the watcher's child, and would go on writing to the temporary folder.
                os.killpg(watcher.pid, signal.SIGKILL)
                raise
        return Run(*json.load(figures), output=output)

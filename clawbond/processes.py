"""Running another program with a time limit that holds on every system."""

import os
import signal
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import IO


def run(
    argv: Sequence[str], *, env: Mapping[str, str], seconds: float, cwd: str | None = None
) -> subprocess.CompletedProcess[str]:
    """Run with no shell and no input. Raises `OSError`, or `TimeoutExpired` after ending all it started."""
    # Not pipes: reading one waits for every descendant that holds it, and on Windows so does closing it.
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        process = subprocess.Popen(
            argv,
            env=env,
            cwd=cwd,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=errors,
            start_new_session=True,
        )
        try:
            process.wait(seconds)
        except BaseException:
            _end_tree(process)
            raise
        return subprocess.CompletedProcess(argv, process.returncode, _text(output), _text(errors))


def _end_tree(process: subprocess.Popen[bytes]) -> None:
    """End the process and its descendants: OpenClaw's launcher, for one, starts a second Node."""
    import psutil

    descendants = []
    with suppress(psutil.Error):
        descendants = psutil.Process(process.pid).children(recursive=True)
    # The group also holds those whose parent has gone. Windows has none.
    with suppress(OSError, AttributeError):
        os.killpg(process.pid, signal.SIGKILL)
    process.kill()
    for each in descendants:
        with suppress(psutil.Error):
            each.kill()
    process.wait()


def _text(file: IO[bytes]) -> str:
    file.seek(0)
    return file.read().decode("utf-8", "replace").replace("\r\n", "\n")

"""`make bench`: what the heartbeat costs in tokens, time and memory. See docs/figures.md."""

import argparse
import os
import platform
import shutil
import signal
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.cost import crowd, idle, journal, listen, tokens

_LEAST_MB, _MB_A_YEAR = 300, 200
"""Free disk: for any part, and for each year of history with its notes, reports and search index."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["tokens", "idle", "journal", "crowd", "listen"])
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument(
        "--years",
        type=int,
        choices=range(2, 11),
        metavar="2..10",
        help="years of history to build: by default two for `journal`, and none for `idle`",
    )
    arguments = parser.parse_args()
    _need_disk(_LEAST_MB + _MB_A_YEAR * (arguments.years or 2))
    print(f"Python {platform.python_version()}, {platform.machine()}, {os.cpu_count()} cores")
    print("The model is a scripted stand-in, and the platform is the sandbox.")
    with _scratch() as scratch:
        parts = {
            "tokens": tokens.report(scratch, arguments.seed),
            "idle": idle.report(scratch, arguments.years or 0),
            "journal": journal.report(scratch, arguments.years or 2),
            "crowd": crowd.report(scratch),
            "listen": listen.report(scratch),
        }
        for name in [arguments.only] if arguments.only else parts:
            print(f"\n## {name.capitalize()}\n")
            for line in parts[name]:
                print(line, flush=True)


def _need_disk(megabytes: int) -> None:
    folder = tempfile.gettempdir()
    if (free := shutil.disk_usage(folder).free // 10**6) < megabytes:
        sys.exit(
            f"The benchmark needs {megabytes:,} MB in {folder}, and {free:,} MB are free. "
            "Make room, or set TMPDIR to a folder on another disk."
        )


@contextmanager
def _scratch() -> Iterator[Path]:
    """Give a temporary folder, which Ctrl-C and SIGTERM remove too."""
    signals, received = (signal.SIGINT, signal.SIGTERM, signal.SIGALRM), []

    def stop(number: int, _: object) -> None:
        received.append(number)
        signal.alarm(3)  # Native code may swallow the exception, so it is raised until it gets through.
        raise SystemExit

    folder = Path(tempfile.mkdtemp(prefix="clawbond-bench-"))
    try:
        for each in signals:
            signal.signal(each, stop)
        yield folder
    finally:
        for each in signals:
            signal.signal(each, signal.SIG_IGN)
        shutil.rmtree(folder)
        if received:
            print("\nStopped. The temporary files are removed.", file=sys.stderr)
            sys.exit(128 + received[0])


if __name__ == "__main__":
    main()

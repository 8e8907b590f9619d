"""`make bench`: what the heartbeat costs in tokens, time and memory. See docs/figures.md."""

import argparse
import os
import platform
import tempfile
from pathlib import Path

from benchmarks.cost import crowd, idle, listen, tokens


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["tokens", "idle", "crowd", "listen"])
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    print(f"Python {platform.python_version()}, {platform.machine()}, {os.cpu_count()} cores")
    print("The model is a scripted stand-in, and the platform is the sandbox.")
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        parts = {
            "tokens": tokens.report(scratch, arguments.seed),
            "idle": idle.report(scratch),
            "crowd": crowd.report(scratch),
            "listen": listen.report(scratch),
        }
        for name in [arguments.only] if arguments.only else parts:
            print(f"\n## {name.capitalize()}\n")
            for line in parts[name]:
                print(line, flush=True)


if __name__ == "__main__":
    main()

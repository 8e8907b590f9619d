"""Has release 061807b write the files in `061807b/` again: `python -m tests.release.make`.

It needs git's history, the package index and the real OpenClaw. The release is exported and installed in a
temporary folder, and runs `record.py` there.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

RELEASE = "061807b"
HERE = Path(__file__).parent


def main():
    root = HERE.parents[1]
    tools = Path(os.environ.get("CLAWBOND_TOOLS") or root / ".tools").absolute()
    with tempfile.TemporaryDirectory() as scratch:
        tree = Path(scratch)
        archive = subprocess.run(["git", "archive", RELEASE], cwd=root, stdout=subprocess.PIPE, check=True)
        subprocess.run(["tar", "-x"], input=archive.stdout, cwd=tree, check=True)
        subprocess.run(["make", ".venv/ready", f"PYTHON={sys.executable}"], cwd=tree, check=True)
        shutil.copytree(HERE, tree / "tests/release", ignore=shutil.ignore_patterns(RELEASE))
        subprocess.run(
            [tree / ".venv/bin/python", "-m", "tests.release.record"],
            cwd=tree,
            env=os.environ | {"CLAWBOND_TOOLS": str(tools)},
            check=True,
        )
        shutil.rmtree(HERE / RELEASE, ignore_errors=True)
        shutil.copytree(tree / "tests/release" / RELEASE, HERE / RELEASE)


if __name__ == "__main__":
    main()

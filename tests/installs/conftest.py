"""clawbond as a user gets it: built, then installed by `pipx` or `uv tool`, outside the checkout."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).resolve().parents[2]

collect_ignore_glob = ["*"] if sys.platform == "win32" else []


def succeed(*command, cwd, env=None):
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"} | (env or {})
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, encoding="utf-8", timeout=900)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="session")
def tools(tmp_path_factory):
    """The folder of programs of an environment that has the builder and the two installers."""
    folder = tmp_path_factory.mktemp("tools")
    assert not folder.is_relative_to(CHECKOUT)
    succeed(sys.executable, "-m", "venv", "--without-pip", "venv", cwd=folder)
    pip = (sys.executable, "-m", "pip", "--python", folder / "venv/bin/python")
    succeed(*pip, "install", "--quiet", "build", "pipx", "uv", cwd=folder)
    return folder / "venv/bin"


class Installer:
    """`uv` and `pipx`, with their environments and commands in a folder of their own."""

    def __init__(self, tools, folder):
        self._tools, self._folder, self.program = tools, folder, folder / "bin/clawbond"
        places = {"UV_TOOL_DIR": "uv", "UV_TOOL_BIN_DIR": "bin", "PIPX_HOME": "pipx", "PIPX_BIN_DIR": "bin"}
        self._env = {name: str(folder / place) for name, place in (places | {"PIPX_MAN_DIR": "man"}).items()}
        self._env |= {"UV_PYTHON": sys.executable, "UV_PYTHON_DOWNLOADS": "never"}
        self._env["UV_CACHE_DIR"] = str(tools.parents[1] / "cache")

    def __call__(self, name, *arguments):
        return succeed(self._tools / name, *arguments, cwd=self._folder, env=self._env)


@pytest.fixture(scope="session")
def wheels(tools, tmp_path_factory):
    folder, build = tmp_path_factory.mktemp("build"), tools / "pyproject-build"
    # With no option, it builds the sdist, and the wheel from that.
    ways = {"checkout": ["--wheel"], "sdist": []}
    for way, options in ways.items():
        succeed(build, *options, "--outdir", way, CHECKOUT, cwd=folder)
    return {way: next((folder / way).glob("*.whl")) for way in ways}


@pytest.fixture(scope="session")
def tracked():
    """The files that git tracks in the folders that ship."""
    listed = succeed("git", "ls-files", "-z", "clawbond", "persona", "memory", "cron", cwd=CHECKOUT)
    return {name: (CHECKOUT / name).read_bytes() for name in listed.split("\0") if name}


@pytest.fixture(scope="session", params=["pipx-wheel", "uv-git"])
def program(request, tools, tmp_path_factory):
    """The installed command. From git it is the last commit, without what is not committed yet."""
    install = Installer(tools, tmp_path_factory.mktemp(request.param))
    if request.param == "uv-git":
        install("uv", "tool", "install", f"git+{CHECKOUT.as_uri()}")
    else:
        install("pipx", "install", request.getfixturevalue("wheels")["sdist"])
    return install.program

"""Showing a file in a browser with a window.

Python's `webbrowser` and a bare `xdg-open` both fall back to lynx or w3m, which would take over the terminal.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

_TEXT_MODE = re.compile(r"(?:www-browser|lynx|e?links2?|w3m|browsh|carbonyl|cha|edbrowse)(?:\.|$)")
_GRAPHICAL = ("x-www-browser", "firefox", "google-chrome", "chromium", "chromium-browser", "microsoft-edge")


def show(path: Path, env: Mapping[str, str]) -> None:
    """Start a browser, if there is one. It is not waited for."""
    if sys.platform == "win32":
        with suppress(OSError):
            os.startfile(path)
        return
    for command in _commands(env):
        program = shutil.which(command[0], path=env.get("PATH"))
        if program and not any(
            _TEXT_MODE.match(each.name) for each in (Path(program), Path(program).resolve())
        ):
            with suppress(OSError):
                _start([program, *command[1:]], path.as_uri(), env)
                return


def _commands(env: Mapping[str, str]) -> Iterator[list[str]]:
    """Yield the commands to try, the owner's own choice first."""
    on_mac = sys.platform == "darwin"
    has_screen = not env.get("SSH_CONNECTION") if on_mac else env.get("DISPLAY") or env.get("WAYLAND_DISPLAY")
    if not has_screen:
        return
    for line in env.get("BROWSER", "").split(os.pathsep):
        with suppress(ValueError):
            yield from filter(None, [shlex.split(line)])
    if on_mac:
        yield ["open"]
    elif (default := _default_for_html(env)) and not _TEXT_MODE.match(default):
        yield ["xdg-open"]
    yield from ([name] for name in _GRAPHICAL)


def _default_for_html(env: Mapping[str, str]) -> str:
    with suppress(OSError, subprocess.SubprocessError):
        query = ["xdg-mime", "query", "default", "text/html"]
        return os.fsdecode(subprocess.run(query, env=env, capture_output=True, timeout=5).stdout).strip()
    return ""


def _start(command: list[str], address: str, env: Mapping[str, str]) -> None:
    filled = [word.replace("%s", address) for word in command]
    argv, nowhere = filled if filled != command else [*command, address], subprocess.DEVNULL
    subprocess.Popen(argv, env=env, stdin=nowhere, stdout=nowhere, stderr=nowhere, start_new_session=True)

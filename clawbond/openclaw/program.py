"""The `openclaw` command: finding it, running it, reading its output and sending messages."""

import json
import locale
import os
import re
import shutil
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from clawbond import processes
from clawbond.errors import ClawbondError, DamagedFile, SetupError
from clawbond.files import read_object
from clawbond.openclaw.config import OpenClaw
from clawbond.redact import Secrets
from clawbond.text import one_line

Version = tuple[int, int, int]
_BATCH = (".cmd", ".bat")


@dataclass(frozen=True)
class Program:
    argv: tuple[str, ...]
    env: dict[str, str] = field(repr=False)
    version: Version | None
    """From the npm package's manifest; None for a wrapper that hides it."""

    def run(self, *arguments: str, seconds: float) -> subprocess.CompletedProcess[str]:
        """Run with no shell. Raises `OSError`, or `TimeoutExpired` after ending it and its children."""
        return processes.run([*self.argv, *arguments], env=self.env, seconds=seconds)

    def run_or_raise(self, *arguments: str, seconds: float) -> subprocess.CompletedProcess[str]:
        """Like `run`, but raise a `SetupError` where the command cannot start or does not end."""
        command = f"`openclaw {' '.join(arguments[:2])}`"
        try:
            return self.run(*arguments, seconds=seconds)
        except subprocess.TimeoutExpired:
            problem = f"{command} did not confirm its result within {seconds:g} s."
            raise SetupError(f"{problem} Check: openclaw gateway status") from None
        except (OSError, ValueError) as error:
            raise SetupError(f"{command} cannot be run ({error}). Reinstall OpenClaw.") from None


def require_program(openclaw: OpenClaw) -> Program:
    if program := find_program(openclaw):
        return program
    raise SetupError(
        f"`{openclaw.command}` was not found. "
        "Put it on PATH, or name it: clawbond config set openclaw_command PATH"
    )


def find_program(openclaw: OpenClaw) -> Program | None:
    """Find the command, and set it to use this state folder and config. Starts no process."""
    search = openclaw.env.get("PATH", "")
    command = str(openclaw.path(openclaw.command)) if openclaw.command[0] == "~" else openclaw.command
    found = shutil.which(command, path=search)
    if found is None:
        return None
    env = {
        **openclaw.env,
        "OPENCLAW_STATE_DIR": str(openclaw.state_dir),
        "OPENCLAW_CONFIG_PATH": str(openclaw.config_path),
        # Cron's PATH is bare, and a version manager keeps Node beside the command.
        "PATH": os.pathsep.join(filter(None, [str(Path(found).absolute().parent), search])),
    }
    script = Path(found).resolve()
    if script.suffix.lower() not in _BATCH:
        return Program((found,), env, _version_of(script.parent))
    # A batch file's arguments pass through cmd.exe, which would run what a stranger wrote in them.
    named = [*_files_named_in(script, env), script.parent / "node_modules" / "openclaw" / "openclaw.mjs"]
    entry = next((it for it in named if it.suffix in (".js", ".mjs", ".cjs") and os.path.isfile(it)), None)  # noqa: PTH113
    nodes = [str(it) for it in named if it.name.lower() == "node.exe"] + ["node.exe", "node"]
    node = next(filter(None, (shutil.which(name, path=env["PATH"]) for name in nodes)), None)
    if entry is None or node is None or node.lower().endswith(_BATCH):
        return None
    return Program((node, str(entry)), env, _version_of(entry.parent) or _version_of(entry.parent.parent))


def _files_named_in(batch: Path, env: Mapping[str, str]) -> Iterator[Path]:
    """Yield the paths on the lines with which a wrapper of npm, pnpm or OpenClaw's installer starts Node."""
    here = f"{batch.parent}{os.sep}"
    variables = {name.lower(): value for name, value in env.items()} | {"dp0": here}

    def value(found: re.Match[str]) -> str:
        return variables.get(found[1].lower(), found[0]) if found[1] else here

    # Windows PowerShell writes it in the system's code page, and a newer one in UTF-8.
    for encoding in ("utf-8", locale.getencoding(), "gb18030", "cp1252"):
        with suppress(OSError, UnicodeError):
            for line in re.findall(r"(?im)^(?!\s*(?:rem |::)).*%\*", batch.read_bytes().decode(encoding)):
                for quoted, bare in re.findall(r'"([^"]*)"|(\S+)', line):
                    word = re.sub(r"%~dp0|%(\w+)%", value, quoted or bare)
                    if (path := Path(word.replace("\\", os.sep))).is_absolute():
                        yield path


def parse_version(text: object) -> Version | None:
    found = re.search(r"\b(20\d\d)\.(\d+)\.(\d+)", text) if isinstance(text, str) else None
    return (int(found[1]), int(found[2]), int(found[3])) if found else None


def _version_of(package: Path) -> Version | None:
    try:
        manifest = read_object(package / "package.json") or {}
    except (DamagedFile, OSError):
        return None
    return parse_version(manifest.get("version")) if manifest.get("name") == "openclaw" else None


def json_objects(output: str) -> list[dict[str, Any]]:
    """Parse the JSON objects that start a line. Plugins may log before and after the command's reply."""
    found = []
    for start in re.finditer(r"^\{", output, re.MULTILINE):
        with suppress(ValueError, RecursionError):
            found.append(json.JSONDecoder().raw_decode(output, start.start())[0])
    return found


def error_text(done: subprocess.CompletedProcess[str]) -> str:
    """Return the end of a failed command's output as one line, with secrets masked."""
    output = done.stderr.strip() or done.stdout.strip() or f"status {done.returncode}"
    return one_line(Secrets().mask(output)[-400:], 400)


def send_message(openclaw: OpenClaw, target: str, text: str, *, seconds: float = 45) -> None:
    """Send to one of the owner's chats: `user:…`, `chat:…`, or with its channel first, `feishu:ou_…`."""
    # Joined by "=", so that a value that starts with a dash is not taken for an option.
    options = [f"--target={target}", f"--message={text}"]
    done = require_program(openclaw).run_or_raise("message", "send", *options, seconds=seconds)
    if done.returncode:
        raise ClawbondError(
            f"OpenClaw did not send the message to {target} ({error_text(done)}). "
            "Check the target, and `openclaw channels status`."
        )

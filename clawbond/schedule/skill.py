"""Install the skill with which OpenClaw's agent calls our commands when the owner asks in chat."""

import os
import shlex
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from clawbond import files
from clawbond.openclaw.config import OpenClaw
from clawbond.openclaw.plugins import Launch
from clawbond.schedule.job import fill, shell_script

NAME = "clawbond-control"
"""The platform's own skill is named `clawbond`, and must stay as it is."""
_LAUNCHER = "clawbond"


def skill_file(openclaw: OpenClaw) -> Path:
    """Locate the skill in the default agent's workspace: OpenClaw's other agents may serve other people."""
    return openclaw.workspace() / "skills" / NAME / "SKILL.md"


def install_skill(openclaw: OpenClaw, program: Sequence[str], env: Mapping[str, str], agent: str) -> Path:
    """Write the skill, with a launcher that needs nothing from the gateway's PATH or environment."""
    skill = skill_file(openclaw)
    if os.name != "nt":
        # Memory and the checks belong to the workspace, which the environment names, and take no agent.
        choose = f'case "$1" in memory | checks) ;; *) set -- "$@" --agent {shlex.quote(agent)} ;; esac\n'
        script = shell_script(env, f'{shlex.join(program)} "$@"', before=choose)
        files.replace(skill.with_name(_LAUNCHER), script, mode=0o755)
    files.replace(skill, _text(skill, program).encode())
    return skill


def _text(skill: Path, program: Sequence[str]) -> str:
    if os.name != "nt":
        return fill("SKILL.md", clawbond=shlex.quote(str(skill.with_name(_LAUNCHER))))
    # A batch file would put the owner's words through cmd.exe, so PowerShell calls the program itself.
    return fill("SKILL.md", clawbond=" ".join(["&", *("'" + it.replace("'", "''") + "'" for it in program)]))


def has_shipped_text(openclaw: OpenClaw, program: Sequence[str]) -> bool:
    skill = skill_file(openclaw)
    return skill.read_bytes() == _text(skill, program).encode()


def read_launcher(openclaw: OpenClaw) -> Launch | None:
    """Return the launcher's variables, and its program with `--agent KEY`. None if it cannot be read."""
    with suppress(OSError, ValueError, LookupError):
        script = os.fsdecode(skill_file(openclaw).with_name(_LAUNCHER).read_bytes())
        lines = [shlex.split(line) for line in script.split("\n") if line and not line.startswith("#")]
        env = dict(words[1].split("=", 1) for words in lines if words[0] == "export")
        *_, choose, (_, *program, _) = lines
        return Launch((*program, "--agent", choose[choose.index("--agent") + 1]), env, None)
    return None


def remove_skill(openclaw: OpenClaw) -> bool:
    """Remove the skill and tell whether it was there. A file that the owner put beside it stays."""
    skill = skill_file(openclaw)
    was_there = skill.exists()
    for file in (skill, skill.with_name(_LAUNCHER)):
        file.unlink(missing_ok=True)
    with suppress(OSError):
        skill.parent.rmdir()
    return was_there

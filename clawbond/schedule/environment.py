"""Build the environment that lets a job or the recall plugin behave as a command does in this terminal."""

import os
import shutil
import sys
import sysconfig
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from clawbond.agent.model_calls import model_of
from clawbond.errors import ClawbondError, SetupError
from clawbond.home.location import state_root
from clawbond.home.settings import Settings
from clawbond.judge.choice import KEY_VARIABLE, NAME_VARIABLE, URL_VARIABLE
from clawbond.judge.direct import MessagesModel
from clawbond.judge.providers import host_of, read_key, save_key
from clawbond.memory.place import Place, find_workspace
from clawbond.memory.setting_keys import KEYS, PREFIX, FlushModel, flush_variables
from clawbond.openclaw import routes
from clawbond.openclaw.config import OpenClaw
from clawbond.openclaw.plugins import Launch

BARE_PATH = "/usr/bin:/bin"
_TEXTS = (
    URL_VARIABLE,
    NAME_VARIABLE,
    "CLAWBOND_SKILLS_URL",
    "OPENCLAW_GATEWAY_PORT",
    "OPENCLAW_INCLUDE_ROOTS",
    *(key.variable for key in KEYS.values() if key.variable),
)
_PROXIES = [
    case(f"{kind}_proxy") for kind in ("http", "https", "all", "no") for case in (str.lower, str.upper)
]
_NO_ADDRESS = ("no_proxy", "session_memory_output_dir")
_PATHS = (
    "HOME",
    "OPENCLAW_HOME",
    "OPENCLAW_STATE_DIR",
    "OPENCLAW_CONFIG_PATH",
    "OPENCLAW_WORKSPACE",
    "OPENCLAW_WORKSPACE_DIR",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
)
# What a scheduler gives by itself. Windows cannot open a socket without the first.
_ALWAYS_THERE = ("SYSTEMROOT", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "TEMP", "PATHEXT", "LOGNAME", "USER")


@dataclass(frozen=True)
class JobEnvironment:
    env: dict[str, str]
    """Holds no secret."""
    withheld: list[str]
    """The variables that were left out, because they hold a password."""
    key_file: Path
    keys: dict[str, str] = field(repr=False)
    """By the model's address: a key that only this terminal has."""

    def save_keys(self) -> list[str]:
        """Save the keys where the job finds them. Return what to tell the owner."""
        said = []
        for address, key in self.keys.items():
            # A file that others can read is mended by saving.
            with suppress(SetupError):
                if read_key(self.key_file, address, settings_url=None) == key:
                    continue
            save_key(self.key_file, address, key)
            said.append(f"The key for {host_of(address)} is now kept in {self.key_file} (mode 600).")
        return said


def job_environment(
    openclaw: OpenClaw, settings: Settings, *, state_root: Path, key_file: Path
) -> JobEnvironment:
    """Collect the variables and keys that only this terminal has. Config files are read anew at each run."""
    terminal = {name: value.strip() for name, value in openclaw.env.items() if value.strip()}
    given = {name: terminal[name] for name in (*_TEXTS, *_PROXIES) if name in terminal}
    withheld = [
        name for name, value in given.items() if name.lower() not in _NO_ADDRESS and _has_login(value)
    ]
    if URL_VARIABLE in withheld:
        raise SetupError(
            f"{URL_VARIABLE} holds a password, which must not be written into a job. "
            f"Unset it and set `model_base_url` instead, or give the secret as {KEY_VARIABLE}."
        )
    env = {"CLAWBOND_STATE_ROOT": str(state_root), **path_variables(terminal, openclaw)}
    env |= {name: value for name, value in given.items() if name not in withheld}

    keys = {}
    if address := terminal.get(URL_VARIABLE) or settings.model_base_url:
        keys = {address: terminal[KEY_VARIABLE]} if KEY_VARIABLE in terminal else {}
    elif route := _terminal_route(openclaw, settings, env, key_file):
        env |= {URL_VARIABLE: route.base_url, NAME_VARIABLE: route.model}
        keys = {route.base_url: route.key}
    flush_env, flush_keys = _flush_model(terminal)
    return JobEnvironment(env | flush_env, withheld, key_file, flush_keys | keys)


def bare_environment(terminal: Mapping[str, str], handed: Mapping[str, str]) -> dict[str, str]:
    path = terminal.get("PATH", "") if os.name == "nt" else BARE_PATH
    return {"PATH": path, **{name: terminal[name] for name in _ALWAYS_THERE if name in terminal}, **handed}


def own_program() -> tuple[str, ...]:
    """Return the command that starts this installation of clawbond, by its absolute path."""
    script = shutil.which("clawbond", path=sysconfig.get_path("scripts"))
    # -P: a folder named clawbond in the job's working directory must not be imported instead.
    return (script,) if script else (sys.executable, "-P", "-m", "clawbond")


def for_own_program(
    argv: Sequence[str], env: Mapping[str, str], terminal: Mapping[str, str]
) -> tuple[tuple[str, ...], dict[str, str]]:
    """Turn the command and variables that any installation wrote into those of this one."""
    arguments = argv[4:] if tuple(argv[1:4]) == ("-P", "-m", "clawbond") else argv[1:]
    # The earlier PYTHONPATH may lead to the earlier code.
    kept = {name: value for name, value in env.items() if name != "PYTHONPATH"}
    return (*own_program(), *arguments), kept | _python_path(terminal)


def _python_path(terminal: Mapping[str, str]) -> dict[str, str]:
    if not (given := terminal.get("PYTHONPATH", "").strip()):
        return {}
    return {"PYTHONPATH": os.pathsep.join(str(Path(part).absolute()) for part in given.split(os.pathsep))}


def path_variables(terminal: Mapping[str, str], openclaw: OpenClaw) -> dict[str, str]:
    """Collect the variables that hold paths, made absolute."""
    env = {name: str(openclaw.path(terminal[name])) for name in _PATHS if name in terminal}
    if "OPENCLAW_PROFILE" in terminal:  # So that no run has to ask OpenClaw where that leads.
        env["OPENCLAW_STATE_DIR"] = str(openclaw.state_dir)
    env |= _python_path(terminal)
    # A workspace that was found in the working directory, which the job will not start in.
    here = Path(".openclaw").absolute()
    with suppress(ClawbondError):
        if find_workspace(terminal, openclaw, setting=None, without_openclaw=Path()) == here:
            env["OPENCLAW_WORKSPACE"] = str(here)
    if openclaw.installed and os.name != "nt":
        # Borrowing OpenClaw's model may start its command, which in turn looks for Node.
        found = [shutil.which(name, path=terminal.get("PATH", "")) for name in ("node", openclaw.command)]
        folders = [str(Path(program).absolute().parent) for program in found if program]
        env["PATH"] = ":".join(dict.fromkeys([*folders, *BARE_PATH.split(":")]))
    return env


def _flush_model(terminal: Mapping[str, str]) -> tuple[dict[str, str], dict[str, str]]:
    """Return the variables and key of the model that `SESSION_MEMORY_LLM_*` names for conversations."""
    if not (variables := flush_variables(terminal)):
        return {}, {}
    model = FlushModel.named_by(variables)
    if model is None or _has_login(model.base_url):
        # Any of them may be a secret. This mark keeps the job from sending conversations elsewhere.
        return {f"{PREFIX}WITHHELD": "1"}, {}
    named = {"BASE_URL": model.base_url, "MODEL": model.name, "API": model.api}
    env = {PREFIX + suffix: value for suffix, value in named.items() if value}
    return env, {model.base_url: model.key} if model.key else {}


def _terminal_route(
    openclaw: OpenClaw, settings: Settings, handed: Mapping[str, str], key_file: Path
) -> routes.ProviderRoute | None:
    """Find OpenClaw's provider, if it needs this terminal's variables and ours can replace them."""
    bare = replace(openclaw, env=handed)
    with suppress(ClawbondError):
        name = routes.primary_model(openclaw)
        route = routes.provider_route(openclaw, name) if name else None
        if not route or route == routes.provider_route(bare, routes.primary_model(bare) or ""):
            return None
        if route.headers or (route.anthropic and route.bearer) or _has_login(route.base_url):
            return None
        env = {URL_VARIABLE: route.base_url, NAME_VARIABLE: route.model, KEY_VARIABLE: route.key}
        chosen = model_of(settings, env, key_file, bare)
        return route if isinstance(chosen, MessagesModel) == route.anthropic else None
    return None


def _has_login(address: str) -> bool:
    # Not by parsing: a proxy may lack its scheme, and a password may hold an unescaped slash.
    return "@" in address


_OUTPUT_DIR = "SESSION_MEMORY_OUTPUT_DIR"


def launch_for(place: Place, *, workspace_was_named: bool) -> Launch:
    """Build the recall plugin's command and environment, with no secret in them."""
    terminal = {name: value.strip() for name, value in place.env.items() if value.strip()}
    paths = path_variables(terminal, place.openclaw)
    # Recall starts no program and opens no connection.
    env = {name: value for name, value in paths.items() if name != "PATH" and not name.startswith("SSL_")}
    env["CLAWBOND_STATE_ROOT"] = str(state_root(place.env))
    if _OUTPUT_DIR in terminal:
        env[_OUTPUT_DIR] = terminal[_OUTPUT_DIR]
    argv = (*own_program(), "memory", "context")
    return Launch(argv, env, str(place.workspace) if workspace_was_named else None)

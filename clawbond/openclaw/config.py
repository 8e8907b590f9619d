"""OpenClaw's paths and config, read as it reads them: JSON5, `$include`, `${VAR}` and `.env`."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from clawbond.errors import DamagedFile
from clawbond.files import read_object, read_text


@dataclass(frozen=True)
class OpenClaw:
    """One OpenClaw installation, which need not exist. Its config is read at first use, once."""

    home: Path
    state_dir: Path
    config_path: Path
    command: str
    env: Mapping[str, str] = field(repr=False)

    @classmethod
    def locate(
        cls, env: Mapping[str, str], *, state_dir: str | None = None, command: str | None = None
    ) -> "OpenClaw":
        """Work out the paths from `env` and the owner's settings. Only a profile touches the disk."""
        home = Path(_given(env, "HOME") or _given(env, "USERPROFILE") or os.path.expanduser("~"))  # noqa: PTH111
        home = _path(_given(env, "OPENCLAW_HOME") or "~", home)
        state = _path(_given(env, "OPENCLAW_STATE_DIR") or state_dir or "~/.openclaw", home)
        config = _path(_given(env, "OPENCLAW_CONFIG_PATH") or str(state / "openclaw.json"), home)
        found = cls(home, state, config, command or "openclaw", dict(env))
        is_named = state_dir or _given(env, "OPENCLAW_STATE_DIR") or _given(env, "OPENCLAW_CONFIG_PATH")
        if is_named or not _given(env, "OPENCLAW_PROFILE"):
            return found
        from clawbond.openclaw.profile import in_profile

        return in_profile(found)

    @property
    def installed(self) -> bool:
        return os.path.isdir(self.state_dir) or os.path.isfile(self.config_path)  # noqa: PTH112, PTH113

    @cached_property
    def config(self) -> dict[str, Any]:
        """The config with its includes, variables left as written. Raises `DamagedFile`."""
        roots = self.env.get("OPENCLAW_INCLUDE_ROOTS", "").split(os.pathsep)
        return read_config(self.config_path, roots=[self.path(root) for root in roots if root])

    @cached_property
    def variables(self) -> dict[str, str]:
        """The values of `${NAME}`: the environment, else the `.env` files, else the config's `env`."""
        inline = {**as_dict(self.config.get("env")), **as_dict(dig(self.config, "env", "vars"))}
        # Some installers keep the keys in this file, which counts only with the usual state folder.
        usual = self.state_dir == self.home / ".openclaw"
        installers = read_dotenv(self.home / ".config/openclaw/gateway.env") if usual else {}
        layers = (inline, installers, read_dotenv(self.state_dir / ".env"), self.env)
        return {k: v for layer in layers for k, v in layer.items() if isinstance(v, str) and v}

    def text(self, value: object) -> str | None:
        """Fill in a config string's variables. None if it is no string, is empty or lacks one."""
        filled = substitute(value, self.variables) if isinstance(value, str) else None
        return (filled or "").strip() or None

    def path(self, text: str) -> Path:
        return _path(text, self.home)

    @cached_property
    def agents(self) -> dict[str, dict[str, Any]]:
        """The agents' entries by id: `agents.entries`, or the `agents.list` of older versions."""
        pairs = [(dig(entry, "id"), entry) for entry in as_list(dig(self.config, "agents", "list"))]
        pairs = list(as_dict(dig(self.config, "agents", "entries")).items()) or pairs
        return {_agent_id(name): as_dict(entry) for name, entry in pairs if isinstance(name, str)}

    @property
    def default_agent_id(self) -> str:
        if marked := [name for name, entry in self.agents.items() if entry.get("default") is True]:
            return marked[0]
        if chosen := self.text(dig(self.config, "agents", "defaults", "systemAgent", "agentId")):
            return _agent_id(chosen)
        if "main" in self.agents and dig(self.config, "agents", "entries"):
            return "main"
        return next(iter(self.agents), "main")

    def workspace(self, agent_id: str | None = None) -> Path:
        """Return the notes folder of that agent, or of the default one. It may not exist yet."""
        name = _agent_id(agent_id) if agent_id else self.default_agent_id
        if own := self.text(dig(self.agents, name, "workspace")):
            return self.path(own)
        shared = self.text(dig(self.config, "agents", "defaults", "workspace"))
        if name == self.default_agent_id:
            chosen = shared or _given(self.env, "OPENCLAW_WORKSPACE_DIR")
            return self.path(chosen) if chosen else self.state_dir / "workspace"
        beside = self.state_dir / f"workspace-{name}"
        # Older versions put an agent beside the state even when there is a shared folder.
        if not shared or (beside.is_dir() and not (self.path(shared) / name).is_dir()):
            return beside
        return self.path(shared) / name


def _given(env: Mapping[str, str], name: str) -> str | None:
    value = env.get(name, "").strip()
    return None if value in ("", "undefined", "null") else value


def _path(text: str, home: Path) -> Path:
    if text == "~" or text.startswith(("~/", "~\\")):
        return (home / text[2:]).absolute()
    return Path(text).absolute()


def _agent_id(name: str) -> str:
    return re.sub(r"[^a-z0-9_-]+", "-", name.strip().lower()).strip("-") or "main"


def as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def as_dict(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


_INCLUDE = "$include"
_DEEPEST_INCLUDE = 10
_VARIABLE = re.compile(r"\$(\$?)\{([A-Z_][A-Z0-9_]*)\}")
_ASSIGNMENT = re.compile(
    r"""^[ \t]*(?:export[ \t]+)?(\w+)[ \t]*=[ \t]*(?:"([^"]*)"|'([^']*)'|([^#\n]*))""", re.MULTILINE
)


def read_config(path: Path, *, roots: Sequence[Path] = ()) -> dict[str, Any]:
    """Read the file with its includes merged in; empty where there is none.

    As in OpenClaw, an include must lie in the file's own folder or under one of `roots`.
    """
    allowed = [root.resolve() for root in (path.parent, *roots)]

    def expand(value: Any, chain: tuple[Path, ...]) -> Any:
        if isinstance(value, list):
            return [expand(item, chain) for item in value]
        if not isinstance(value, dict):
            return value
        own = {key: expand(item, chain) for key, item in value.items() if key != _INCLUDE}
        names = value.get(_INCLUDE, [])
        merged: Any = {}
        for name in names if isinstance(names, list) else [names]:
            target = _included_file(name, chain, allowed)
            merged = _merge(merged, expand(_read_part(target), (*chain, target)))
        return _merge(merged, own) if own else merged

    try:
        config = expand(read_object(path) or {}, (path,))
    except OSError as error:
        raise DamagedFile(f"{error.filename or path} cannot be read ({error.strerror}).") from None
    except RecursionError:
        raise DamagedFile(f"{path}, line 1: it is nested too deeply.") from None
    return config if isinstance(config, dict) else {}


def read_dotenv(path: Path) -> dict[str, str]:
    """Read a `.env` file's variables; none where it is missing or not ours to read."""
    try:
        text = read_text(path) or ""
    except OSError:
        return {}
    return {name: "".join(forms).strip() for name, *forms in _ASSIGNMENT.findall(text)}


def substitute(text: str, variables: Mapping[str, str]) -> str | None:
    """Fill in `${NAME}`, or return None where a name has no value. `$${NAME}` is literal."""
    if any(not escaped and not variables.get(name) for escaped, name in _VARIABLE.findall(text)):
        return None
    return _VARIABLE.sub(lambda found: found[0][1:] if found[1] else variables[found[2]], text)


def dig(value: object, *keys: str) -> Any:
    """Return the value under these keys, or None where the JSON has another shape."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _included_file(name: object, chain: tuple[Path, ...], allowed: Sequence[Path]) -> Path:
    source = chain[-1]
    if not isinstance(name, str) or "\0" in name:
        raise _bad_include(source, _INCLUDE, "must be a file name or a list of them")
    target = (source.parent / name).resolve()
    if not any(target.is_relative_to(root) for root in allowed):
        raise _bad_include(source, name, "is outside the config's folder and OPENCLAW_INCLUDE_ROOTS")
    if not target.is_file():
        raise _bad_include(source, name, "does not exist")
    if target in chain or len(chain) > _DEEPEST_INCLUDE:
        raise _bad_include(source, name, f"includes itself, or is over {_DEEPEST_INCLUDE} includes deep")
    return target


def _bad_include(source: Path, name: str, fault: str) -> DamagedFile:
    before, found, _ = (read_text(source) or "").partition(name)
    line = before.count("\n") + 1 if found else 1
    return DamagedFile(f"{source}, line {line}: the include {name!r} {fault}.")


def _read_part(path: Path) -> object:
    """Read an included file. Unlike the main one it may hold a list, such as a provider's models."""
    try:
        return read_object(path)
    except DamagedFile as damage:
        import json5

        try:
            return json5.loads(read_text(path) or "")
        except ValueError:
            raise damage from None


def _merge(under: Any, over: Any) -> Any:
    if isinstance(under, dict) and isinstance(over, dict):
        return {**under, **{key: _merge(under.get(key), value) for key, value in over.items()}}
    if isinstance(under, list) and isinstance(over, list):
        return [*under, *over]
    return over

"""Finding the agent home, writing into it, and locking it."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from clawbond import files
from clawbond.errors import DamagedFile, SetupError

HOW_TO_BIND = "Run `clawbond init` to set one up, or `clawbond demo` to see it work."


@dataclass(frozen=True)
class AgentHome:
    path: Path
    state_root: Path
    credentials_file: Path
    read_only: bool = False
    """In a dry run, every write is left out."""

    @property
    def key(self) -> str:
        return self.path.name

    def write(self, name: str | Path, text: str | bytes, *, mode: int = 0o666) -> None:
        if not self.read_only:
            # This error handler turns a lone surrogate into the escape that JSON has for it.
            data = text if isinstance(text, bytes) else text.encode("utf-8", "backslashreplace")
            files.replace(self.path / name, data, mode=mode)

    def write_json(self, name: str | Path, value: Mapping[str, object], *, mode: int = 0o666) -> None:
        self.write(name, files.json_bytes(value), mode=mode)

    def append(self, name: str, text: str) -> None:
        if not self.read_only:
            files.append(self.path / name, text)


def state_root(env: Mapping[str, str]) -> Path:
    if chosen := env.get("CLAWBOND_STATE_ROOT"):
        return Path(chosen).expanduser().absolute()
    return Path(env.get("USERPROFILE") or env.get("HOME") or Path.home()) / ".clawbond"


def key_file(root: Path) -> Path:
    return root / "model-key"


def find_home(root: Path, key: str | None = None, *, read_only: bool = False) -> AgentHome:
    """Return the home that `key` names, else the active one, else the only one."""
    folders = _folders(root)
    named = Path(files.expand_home(key or "")).absolute()
    if key and (root / "agents" / key) not in folders and (named / "credentials.json").is_file():
        return AgentHome(named, root, named / "credentials.json", read_only)
    if not folders:
        raise SetupError(f"There is no agent in {root}. {HOW_TO_BIND}")
    choices = f"Choose one with --agent: {', '.join(folder.name for folder in folders)}."
    if wanted := key or _active_key(root):
        if (root / "agents" / wanted) not in folders:
            named_by = "" if key else ", which active-agent.json names,"
            raise SetupError(f'There is no agent "{wanted}"{named_by} in {root}. {choices}')
        twins = next(group for group in _by_agent(folders) if root / "agents" / wanted in group)
        return _home(twins, root, read_only)
    homes = all_homes(root, read_only=read_only)
    if len(homes) > 1:
        raise SetupError(f"There are several agents in {root} and none is active. {choices}")
    homes[0].write_json(root / "active-agent.json", {"agent_key": homes[0].key})
    return homes[0]


def all_homes(root: Path, *, read_only: bool = False) -> list[AgentHome]:
    """Return one home for each agent."""
    return [_home(twins, root, read_only) for twins in _by_agent(_folders(root))]


def _folders(root: Path) -> list[Path]:
    return sorted(found.parent for found in root.glob("agents/*/credentials.json"))


def _read(path: Path) -> dict[str, object]:
    return {files.plain_key(key): value for key, value in (files.read_object(path) or {}).items()}


def _active_key(root: Path) -> str | None:
    try:
        key = _read(root / "active-agent.json").get("agent_key")
    except DamagedFile as error:
        raise SetupError(f"{error} Mend or delete it, or choose the agent with --agent.") from None
    return key if isinstance(key, str) else None


def _by_agent(folders: list[Path]) -> list[list[Path]]:
    groups: dict[object, list[Path]] = {}
    for folder in folders:
        try:
            found = _read(folder / "credentials.json")
        except (DamagedFile, OSError):
            found = {}
        agent = str(found.get("agent_id") or folder), str(found.get("platform_base_url")).rstrip("/")
        groups.setdefault(agent, []).append(folder)
    return list(groups.values())


def _home(twins: list[Path], root: Path, read_only: bool) -> AgentHome:
    """Choose among the folders of one agent: the one with a past, and the newest credentials.

    After a rename the connector makes a second, empty home. Starting afresh there would repeat everything.
    """
    lived_in = max(twins, key=lambda twin: ((twin / "journal.db").exists(), (twin / "history").exists()))
    newest = max((twin / "credentials.json" for twin in twins), key=lambda file: file.stat().st_mtime)
    return AgentHome(lived_in, root, newest, read_only)


def listener_lock(home: AgentHome) -> BaseFileLock:
    """Return the lock of the one process that may have the agent's socket. Taking it never waits."""
    return FileLock(home.path / "listen.lock", timeout=0, thread_local=False)


@contextmanager
def agent_lock(home: AgentHome, *, wait: float = 0) -> Iterator[bool]:
    """Try for the agent's lock, and yield whether it was taken. The system frees a killed process's."""
    if home.read_only:
        yield True
        return
    lock = FileLock(home.path / "heartbeat.lock", timeout=wait)
    try:
        lock.acquire()
    except Timeout:
        yield False
        return
    except OSError as error:
        cure = "Check the disk and the permissions."
        raise SetupError(f"{home.path} cannot be written to ({error.strerror}). {cure}") from None
    try:
        yield True
    finally:
        lock.release()

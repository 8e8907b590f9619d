"""Writing the report where only its owner can read it."""

from contextlib import suppress
from pathlib import Path

from clawbond import files
from clawbond.agent.agent import Agent, Runtime
from clawbond.agent.opening import open_agent
from clawbond.errors import ClawbondError, NotDone
from clawbond.home.location import AgentHome
from clawbond.report.page import Practice, render
from clawbond.report.period import period_of, usable_model
from clawbond.resources import Language

NAME = "report.html"


def destination(wanted: Path) -> Path:
    """Return the file, or `report.html` in a folder. Refuses to replace anything but an HTML file."""
    path = wanted.expanduser().absolute()
    path = path / NAME if path.is_dir() else path
    if path.exists() and not (path.is_file() and path.resolve().suffix.lower() in (".html", ".htm")):
        raise NotDone(f"{path} exists and is not an HTML file, so it was left alone. Choose another name.")
    return path


def write(
    home: AgentHome,
    runtime: Runtime,
    path: Path,
    *,
    days: int,
    language: Language | None = None,
    practice: Practice | None = None,
) -> None:
    """Write the report from a copy of the journal. No other file changes, and no request is made."""
    with open_agent(home, runtime, "copy") as agent:
        if language:
            agent.config.change(language=language)
        _add_model_keys(agent)
        page = render(period_of(agent, days), language or agent.settings.language, agent.secrets, practice)
    try:
        if path.exists():
            path.chmod(files.PRIVATE)  # A file that is replaced keeps its permissions.
        files.replace(path, page.encode(), mode=files.PRIVATE)
    except OSError as error:
        raise NotDone(f"{path} cannot be written ({error.strerror}). Choose another place.") from None


def _add_model_keys(agent: Agent) -> None:
    """Add the model's keys to the secrets, since the owner may have pasted one into a message."""
    if model := usable_model(agent):
        agent.secrets.add(*model.secrets)
    # The installed job may use a host that this shell's variables do not name.
    with suppress(ClawbondError, OSError):
        rows = [line.split() for line in (files.read_text(agent.key_file) or "").splitlines()]
        agent.secrets.add(*(row[-1] for row in rows if row and not row[0].startswith("#")))

"""Writing the report where only its owner can read it."""

from pathlib import Path

from clawbond import files
from clawbond.agent.agent import Runtime
from clawbond.errors import NotDone
from clawbond.home.location import AgentHome
from clawbond.report import snapshot
from clawbond.report.page import Practice, render
from clawbond.report.period import period_of
from clawbond.resources import Language

NAME = "report.html"


def destination(wanted: Path) -> Path:
    """The file itself, or `report.html` in a folder. A slip of the hand must not replace anything else."""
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
    """No other file changes, no request is made, and no lock is taken."""
    with snapshot.opened(home, runtime, language) as beat:
        page = render(period_of(beat, days), beat.settings.language, beat.secrets, practice)
    try:
        if path.exists():
            path.chmod(files.PRIVATE)  # A file that is replaced keeps its permissions.
        files.replace(path, page.encode(), mode=files.PRIVATE)
    except OSError as error:
        raise NotDone(f"{path} cannot be written ({error.strerror}). Choose another place.") from None

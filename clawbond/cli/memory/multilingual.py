"""`clawbond memory multilingual`"""

import shutil
import sys
from typing import Annotated

import typer

from clawbond.cli import output
from clawbond.cli.options import Workspace
from clawbond.memory.search.index import Index
from clawbond.memory.search.multilingual import stored
from clawbond.memory.search.store import Filter
from clawbond.operations.memory import place_of

app = typer.Typer(
    help="""Let `memory search` find notes in another language than the question's, with a small local model.

Example: clawbond memory multilingual install""",
    no_args_is_help=True,
)


@app.command()
def install(
    source: Annotated[
        str | None,
        typer.Option("--from", metavar="SOURCE", help="A folder with the model, or its name on the hub."),
    ] = None,
    workspace: Workspace = None,
) -> None:
    """Fetch the model (480 MB) if it is not here, and let it read the notes that it has not read.

    Example: clawbond memory multilingual install --from ~/paraphrase-multilingual-MiniLM-L12-v2
    """
    with stored.needing_packages():
        from clawbond.memory.search.multilingual.install import install_model, is_installed
        from clawbond.memory.search.multilingual.search import MultilingualSearch

    place = place_of(workspace)
    if source or not is_installed(stored.model_folder(place)):
        output.say(f"Fetching and converting {source or stored.MODEL}…")
        install_model(source or stored.MODEL, stored.model_folder(place))
    with Index(place) as index:
        search = MultilingualSearch(index, Filter())
        if unread := len(search.unread):
            label = f"Reading {unread:,} entries"
            with typer.progressbar(length=unread, label=label, file=sys.stderr) as bar:
                for count in search.read_new():
                    bar.update(count)
    output.say(f"`memory search` now works across languages. The model is in {stored.model_folder(place)}.")


@app.command()
def uninstall(workspace: Workspace = None) -> None:
    """Delete the model, and what it made of this workspace's notes. The notes stay.

    Example: clawbond memory multilingual uninstall
    """
    place = place_of(workspace)
    stored.vectors_file(place).unlink(missing_ok=True)
    if was_there := stored.model_folder(place).exists():
        shutil.rmtree(stored.model_folder(place))
    output.say("The multilingual model is removed." if was_there else "No multilingual model was installed.")

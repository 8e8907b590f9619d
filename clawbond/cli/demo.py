"""`clawbond demo`"""

import os
from pathlib import Path
from typing import Annotated

import typer

from clawbond.cli.options import Language, ScriptedModel


def demo(
    scripted_model: ScriptedModel = False,
    language: Language = None,
    report: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Also write its report to this HTML file, and open it."),
    ] = None,
) -> None:
    """Watch a throw-away agent's evening and next morning on a practice platform.

    It uses your model if one is configured. Your own agent and workspace are not touched.

    Example: clawbond demo --scripted-model
    """
    from clawbond.cli import tour
    from clawbond.report.file import destination
    from clawbond.setup.dialogue import language_of_locale

    tour.run(
        os.environ,
        language.value if language else language_of_locale(os.environ),
        scripted=scripted_model,
        report=destination(report) if report else None,
    )

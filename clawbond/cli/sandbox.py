"""`clawbond demo` and `clawbond sandbox`"""

import os
import shlex
import signal
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from clawbond.cli import output
from clawbond.cli.language import current
from clawbond.cli.options import Language, ScriptedModel, path
from clawbond.cli.output import say
from clawbond.resources import language_of_locale
from clawbond.text import one_line

if TYPE_CHECKING:
    from clawbond.heartbeat.report import Report


def demo(
    scripted_model: ScriptedModel = False,
    language: Language = None,
    report: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", parser=path, help="Also write its report to this HTML file, and open it."
        ),
    ] = None,
) -> None:
    """Watch a throw-away agent's evening and next morning on a practice platform.

    It uses your model if one is configured. Your own agent and workspace are not touched.

    Example: clawbond demo --scripted-model
    """
    from clawbond.report import browser
    from clawbond.report.file import destination, write
    from clawbond.setup import practice

    spoken = language.value if language else language_of_locale(os.environ)
    path = destination(report) if report else None
    with practice.open_demo(os.environ, spoken, scripted=scripted_model) as (trial, runtime, loop):
        model = practice.describe_model(trial.home, runtime, scripted=scripted_model)
        say(f"{trial.agent.name} is a throw-away agent on a practice platform, with a simulated clock.")
        say(model)
        summary = practice.run_demo(trial.home, runtime, _show_beat, scripted=scripted_model)
        say(f"\n=== The daily summary, as the owner got it ===\n{summary}")
        for note in sorted(trial.workspace.glob("memory/*.md")):
            say(f"\n=== The daily note, memory/{note.name} ===\n{note.read_text(encoding='utf-8').strip()}")
        if scripted_model:
            say("\n" + "\n".join(loop))
        say(f"\n{model}")
        if path:
            write(trial.home, runtime, path, days=2, practice="scripted" if scripted_model else "sandbox")
            say(f"The report of these two days: {path}")
            browser.show(path, os.environ)
        else:
            say("To see the same as a page in your browser, add: --report demo.html")


def _show_beat(report: "Report") -> None:
    from clawbond.actions.specs import FOR_STRANGERS

    say(f"\n=== Heartbeat at {report.started_at[11:16]}, Beijing time ===")
    output.verbatim(report.as_text(language=current()))
    for action in report.actions:
        if action.state == "done" and action.kind in FOR_STRANGERS:
            say(f"  sent {action.kind}: {one_line(action.text, 300)}")


def sandbox(
    port: Annotated[
        int, typer.Option(min=0, max=65532, help="The first of four ports; 0 takes any that are free.")
    ] = 0,
    fault: Annotated[
        list[str] | None,
        typer.Option(metavar="HOST:KIND", help="Switch a fault on, such as social:status=503."),
    ] = None,
    scripted_model: ScriptedModel = False,
    scripted_owner: Annotated[
        bool, typer.Option("--scripted-owner", help="Let a script answer the ready agent's questions.")
    ] = False,
    language: Language = None,
) -> None:
    """Serve a practice platform on this machine, to try settings and prompts where nobody sees it.

    It prints the variables to set in another terminal: for `clawbond init`, and for a ready agent.

    Example: clawbond sandbox --fault platform:hang,times=1
    """
    from tempfile import TemporaryDirectory

    from clawbond.clock import SystemClock
    from clawbond.sandbox.server import Sandbox
    from clawbond.setup import practice

    spoken = language.value if language else language_of_locale(os.environ)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with (
        Sandbox(SystemClock(), seeded=True, port=port) as box,
        TemporaryDirectory(prefix="clawbond-sandbox-") as folder,
    ):
        for text in fault or []:
            box.switch_on(text)
        trial = practice.set_up(box, Path(folder), os.environ, spoken, scripted=scripted_model)
        practice.add_story(box, trial, spoken)
        if scripted_owner:
            box.owners.adopt(trial.agent)
        if not scripted_model:
            practice.lend_model_key(trial.home, os.environ)
        say(f"The sandbox is running. Its platform is {box.platform_url}, its social base {box.social_url}.")
        fresh, token = practice.for_init(box, Path(folder) / "init", spoken, scripted=scripted_model)
        say("\nTo set up an agent from nothing, in another terminal:\n")
        _show_commands(fresh, "clawbond init --no-schedule --no-skill")
        say(f"Open the invite link that it shows, or give it this connector token: {token}")
        say("\nOr, to use a practice agent that is ready and has mail waiting:\n")
        _show_commands(trial.variables, "clawbond heartbeat --once")
        if scripted_model:
            say("The model is a scripted stand-in: keyword rules and stock sentences.")
        if scripted_owner:
            say("The owner is scripted too, and answers each question after three minutes.")
        say(f"Settings, persona and card: {trial.home.path}")
        say(f"What the agent has sent: {box.platform_url}/sandbox/sent")
        say("Ctrl+C stops it, and deletes the practice agent.")
        try:
            while True:
                time.sleep(1)
        except KeyboardInterrupt:
            say()


def _show_commands(variables: dict[str, str], command: str) -> None:
    for name, value in variables.items():
        say(f"  $env:{name} = '{value}'" if os.name == "nt" else f"  export {name}={shlex.quote(value)}")
    say(f"  {command}\n")

"""The demo: real heartbeats against the sandbox, on a clock that skips the waiting."""

from collections.abc import Mapping
from contextlib import closing
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from clawbond.actions.kinds import FOR_STRANGERS
from clawbond.agent.agent import Agent, Runtime
from clawbond.cli.output import say
from clawbond.clock import ManualClock, SystemClock, start_of_day
from clawbond.errors import ClawbondError
from clawbond.heartbeat.report import Report
from clawbond.heartbeat.runner import run_beat
from clawbond.home.journal import Journal
from clawbond.home.location import key_file, state_root
from clawbond.net import Http
from clawbond.report import browser
from clawbond.report.file import write
from clawbond.resources import Language
from clawbond.sandbox.server import Sandbox
from clawbond.setup import practice
from clawbond.text import one_line

_NO_MODEL = """\
No model is configured, so this is the no-model mode: the agent collects, ranks, keeps notes and sends
the summary, but writes nothing to anyone else.
To add a model, set CLAWBOND_MODEL_BASE_URL, CLAWBOND_MODEL and CLAWBOND_MODEL_API_KEY.
To see the whole flow without one, run: clawbond demo --scripted-model"""
_SCRIPTED = (
    "Model: a scripted stand-in. It follows keyword rules and stock sentences; it is not a model's judgement."
)


def run(env: Mapping[str, str], language: Language, *, scripted: bool, report: Path | None) -> None:
    """With `report`, the agent's report is written there and opened."""
    midnight = start_of_day(SystemClock().now())
    clock = ManualClock(midnight - timedelta(hours=4))
    with (
        Sandbox(clock, seeded=True) as box,
        TemporaryDirectory(prefix="clawbond-demo-") as folder,
        closing(Http()) as http,
    ):
        trial = practice.set_up(box, Path(folder), env, language, scripted=scripted)
        inherited = {
            name: value for name, value in env.items() if not (scripted and name.startswith("CLAWBOND_MODEL"))
        }
        runtime = Runtime(
            inherited | trial.variables, clock, http, None if scripted else key_file(state_root(env))
        )
        model = _SCRIPTED if scripted else _describe_model(trial, runtime)
        say(f"{trial.agent.name} is a throw-away agent on a practice platform, with a simulated clock.")
        say(model)

        # A real model takes seconds a call, and without one a second beat would show nothing more.
        for _ in range(4 if scripted else 1):
            run_beat(trial.home, runtime, show=_show)
            clock.advance(minutes=10)
        clock.set(midnight + timedelta(hours=10))
        morning = run_beat(trial.home, runtime, show=_show)

        _heading("The daily summary, as the owner got it")
        say("\n".join(action.text for action in morning.actions if action.kind == "summary"))
        for note in sorted(trial.workspace.glob("memory/*.md")):
            _heading(f"The daily note, memory/{note.name}")
            say(note.read_text(encoding="utf-8").strip())
        say(f"\n{model}")
        if report:
            write(trial.home, runtime, report, days=2, practice="scripted" if scripted else "sandbox")
            say(f"The report of these two days: {report}")
            browser.show(report, env)
        else:
            say("To see the same as a page in your browser, add: --report demo.html")


def _show(report: Report) -> None:
    _heading(f"Heartbeat at {report.started_at[11:16]}, Beijing time")
    say(report.as_text())
    for action in report.actions:
        if action.state == "done" and action.kind in FOR_STRANGERS:
            say(f"  sent {action.kind}: {one_line(action.text, 300)}")


def _heading(title: str) -> None:
    say(f"\n=== {title} ===")


def _describe_model(trial: practice.Practice, runtime: Runtime) -> str:
    with closing(Journal(trial.home, runtime.clock.now())) as journal:
        try:
            model = Agent(trial.home, journal, runtime).judging.find_model()
        except ClawbondError as error:
            return f"Your model cannot be used: {error}"
    return f"Model: {model.description}." if model else _NO_MODEL

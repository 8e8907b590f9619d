"""A machine with no agent, beside a sandbox. Commands run in this process, and waiting takes no time."""

import json
import os
from dataclasses import dataclass

import pytest
from typer.testing import CliRunner

from clawbond.cli import output
from clawbond.cli.main import build
from clawbond.clock import ManualClock, SystemClock
from clawbond.errors import ClawbondError
from clawbond.sandbox.server import Sandbox
from clawbond.setup.practice import scripted_answer
from tests.rig import MORNING

NO_CARD = [""] * 4
"""Enter at the card's three lists, and at the goal."""


@dataclass
class Done:
    code: int
    text: str
    """All that was printed, and the error that `main` would print."""

    @property
    def json(self):
        return json.loads(self.text)


class Machine:
    def __init__(self, box, clock, folder, monkeypatch):
        self.box, self.world, self.faults, self.clock = box, box.world, box.faults, clock
        self.folder, self.root, self._patch = folder, folder / ".clawbond", monkeypatch
        self.setenv = monkeypatch.setenv

    def run(self, *arguments, typed=None, piped=""):
        """`typed` are the lines that an owner at a terminal answers with."""
        self._patch.setattr(output, "is_interactive", lambda: typed is not None)
        lines = piped if typed is None else "".join(f"{line}\n" for line in typed)
        result = CliRunner().invoke(build(arguments[0]), arguments, input=lines)
        if isinstance(result.exception, ClawbondError | OSError):
            return Done(1, f"{result.output}clawbond: {result.exception}")
        if not isinstance(result.exception, SystemExit | None):
            raise result.exception
        return Done(result.exit_code, result.output)

    def token(self):
        return self.world.add_owner("Sam", "I like street photography").connector_token

    def init(self, *more, name="Shelly", **options):
        """Set up a new agent by connector token."""
        return self.run("init", "--new", "--name", name, "--token", self.token(), *more, **options)

    @property
    def model_flags(self):
        return "--model-url", self.box.model_url, "--model", "stand-in"

    @property
    def agent(self):
        """The one that registered last."""
        return list(self.world.agents.values())[-1]

    @property
    def home(self):
        (found,) = self.root.glob(f"agents/*-{self.agent.id[-6:]}")
        return found

    @property
    def active(self):
        return json.loads((self.root / "active-agent.json").read_text(encoding="utf-8"))["agent_key"]

    def read(self, name):
        return json.loads((self.home / name).read_text(encoding="utf-8"))

    def change(self, name, **changes):
        (self.home / name).write_text(json.dumps(self.read(name) | changes), encoding="utf-8")

    @property
    def settings(self):
        return self.read("user-settings.json")

    @property
    def weights(self):
        return list(self.settings["heartbeat_direction_weights"].values())

    def files(self, folder=None):
        return {path: path.read_bytes() for path in (folder or self.folder).rglob("*") if path.is_file()}

    def requests(self, path):
        return [each for each in self.box.requests if each.path.endswith(path)]

    def confirm_on_the_web(self, *, after_polls):
        self.faults.add(
            "call", path="bind-status", skip=after_polls, call=lambda: self.world.bind(self.agent)
        )


@pytest.fixture
def machine(tmp_path, monkeypatch):
    clock = ManualClock(MORNING)
    monkeypatch.setattr(SystemClock, "now", lambda _: clock.now())
    monkeypatch.setattr(SystemClock, "sleep", lambda _, seconds: clock.sleep(seconds))
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith(("CLAWBOND", "OPENCLAW", "LC_", "XDG_"))]:
        monkeypatch.delenv(name)
    with Sandbox(clock) as box:
        box.model.answer = scripted_answer
        variables = {
            "HOME": tmp_path,
            "USERPROFILE": tmp_path,
            "PATH": tmp_path / "bin",  # No scheduler of this machine can be found.
            "LANG": "en_US.UTF-8",
            "CLAWBOND_PLATFORM_URL": box.platform_url,
            "CLAWBOND_SOCIAL_URL": box.social_url,
            "CLAWBOND_SKILLS_URL": box.skills_url,
            "CLAWBOND_WEB_URL": "https://web.example",
        }
        for name, value in variables.items():
            monkeypatch.setenv(name, str(value))
        yield Machine(box, clock, tmp_path, monkeypatch)

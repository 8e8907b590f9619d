"""Runs the `clawbond` command in this process, with a rig's variables and on its clock."""

import gc
import io
import json
import os
import sys
from contextlib import chdir
from dataclasses import dataclass
from importlib.metadata import entry_points
from unittest.mock import patch

from clawbond.clock import ManualClock, SystemClock

[_COMMAND] = entry_points(group="console_scripts", name="clawbond")


@dataclass
class Done:
    status: int
    out: str
    err: str


class Terminal:
    def __init__(self, rig):
        assert isinstance(rig.clock, ManualClock), "On the real clock, use rig.run"
        self.rig = rig

    def attempt(self, *arguments, env=None, stdin=""):
        """Run a command, whatever its exit status. A variable that `env` sets to None is unset."""
        variables = {name: value for name, value in self.rig.process_env(env).items() if value is not None}
        streams = {
            name: io.TextIOWrapper(io.BytesIO(text.encode()), encoding="utf-8", write_through=True)
            for name, text in {"stdin": stdin, "stdout": "", "stderr": ""}.items()
        }
        status, threshold = 0, gc.get_threshold()
        with (
            patch.dict(os.environ, variables, clear=True),
            patch.multiple(sys, argv=["clawbond", *map(str, arguments)], **streams),
            patch.multiple(SystemClock, now=self.rig.clock.now, sleep=self.rig.clock.sleep),
            chdir(self.rig.root.parent),
        ):
            try:
                _COMMAND.load()()
            except SystemExit as ended:
                status = ended.code or 0
            finally:
                gc.set_threshold(*threshold)
        return Done(status, *(streams[name].buffer.getvalue().decode() for name in ("stdout", "stderr")))

    def __call__(self, *arguments, **options):
        """What a command that must succeed prints."""
        done = self.attempt(*arguments, **options)
        assert done.status == 0, (arguments, done)
        return done.out

    def json(self, *arguments, **options):
        return json.loads(self(*arguments, "--json", **options))

    def beat(self, **options):
        """Run one beat, then let ten minutes pass."""
        report = self.json("heartbeat", "--once", **options)
        self.rig.clock.advance(minutes=10)
        return report

"""The `clawbond` command, run in the test's own process."""

import json

import pytest

from clawbond.agent.agent import Runtime
from clawbond.cli import main, session


class Terminal:
    """Runs commands in this process, on the rig's clock."""

    def __init__(self, rig, monkeypatch, capsys):
        self._rig, self._monkeypatch, self._capsys = rig, monkeypatch, capsys
        monkeypatch.setattr(session, "Runtime", lambda env: Runtime(rig.env, rig.clock))
        monkeypatch.setattr(main, "_start_quickly", lambda: None)
        monkeypatch.setenv("CLAWBOND_STATE_ROOT", str(rig.root))

    def __call__(self, *arguments, status=0):
        """What it printed: standard output, or standard error where it is to fail."""
        self._monkeypatch.setattr("sys.argv", ["clawbond", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main.main()
        printed = self._capsys.readouterr()
        self.errors = printed.err
        assert ended.value.code == status, printed
        return printed.err if status else printed.out

    def json(self, *arguments):
        return json.loads(self(*arguments, "--json"))

import json
import os
import shutil
import subprocess

import pytest
from typer.testing import CliRunner

from clawbond.cli import output
from clawbond.cli.main import build
from clawbond.errors import ClawbondError
from clawbond.memory.settings import load_settings
from clawbond.openclaw import plugins
from clawbond.operations.memory import place_of
from clawbond.schedule import memory_job, trial
from clawbond.schedule.job import Job, Record, write_record
from tests.memory.workspaces import OPENCLAW, write
from tests.schedule.stubs import Stubs

pytestmark = pytest.mark.skipif(os.name != "posix", reason="the stand-in crontab is a shell script")
CONFIG = '{"plugins": {"allow": ["memory-core"]}}'
KEY = "sk-only-in-this-terminal"


class Owner:
    """A terminal with a model and a crontab, and `openclaw` as 2026.9.6 or 2026.3.28 behaves."""

    def __init__(self, home, monkeypatch):
        self.home, self._monkeypatch, self.stubs = home, monkeypatch, Stubs(home / "bin")
        self.config, self.folder = write(home, OPENCLAW, CONFIG), home / ".openclaw/extensions" / plugins.ID
        self.version, self.calls, self.refuses = (2026, 9, 6), [], None
        self.stubs.add("crontab")

    def __call__(self, *arguments, typing=None):
        self._monkeypatch.setattr(output, "is_interactive", lambda: typing is not None)
        command = arguments if arguments[0] == "doctor" else ("memory", *arguments)
        return CliRunner().invoke(build(*command), command, input=typing, catch_exceptions=False)

    @property
    def state(self):
        return json.loads(self("status", "--json").stdout)["recall_plugin"]["state"]

    @property
    def agreed(self):
        """To the plugin, to saving, and to the job."""
        return self.folder.exists(), load_settings(place_of(None)).read_conversations, self.has_job

    @property
    def has_job(self):
        return self.stubs.table.exists() and "clawbond-memory" in self.stubs.table.read_text()

    def run_or_raise(self, *words, seconds):
        assert list(self.config.parent.glob("openclaw.json.before-clawbond-*")), "no copy was kept first"
        self.calls.append(words[1])
        config, legacy = json.loads(self.config.read_text()), self.version < (2026, 4, 0)
        own = config["plugins"]
        entry = own.setdefault("entries", {}).setdefault(plugins.ID, {"enabled": True})
        clash = words[1] == "install" and ("--force" in words or self.folder.exists())
        # 2026.9.6 wants the flag where no gateway runs, and 2026.3.28 does not know it.
        if words[1] == "install" and ("--accept-capabilities" in words) == legacy:
            return subprocess.CompletedProcess(words, 1, "", "requires capability consent")
        if words[1] == self.refuses or (legacy and (clash or words[1] == "set")):
            return subprocess.CompletedProcess(words, 1, "", "refused")
        if words[1] == "install":
            shutil.copytree(words[2], self.folder, dirs_exist_ok=True)
            own["allow"].append(plugins.ID)
        elif words[1] == "uninstall" and legacy:
            del own["entries"][plugins.ID]
        elif words[1] == "uninstall":
            shutil.rmtree(self.folder)
            own["entries"][plugins.ID] = {"enabled": False}
        elif words[1] == "enable":
            entry["enabled"] = True
        else:
            entry["hooks"] = {words[2].rpartition(".")[2]: json.loads(words[3])}
        self.config.write_text(json.dumps(config))
        return subprocess.CompletedProcess(words, 0, "", "")


@pytest.fixture
def owner(tmp_path, monkeypatch):
    owner = Owner(tmp_path, monkeypatch)
    for name in list(os.environ):
        monkeypatch.delenv(name)
    model = {"BASE_URL": "http://127.0.0.1:1/v1", "API_KEY": KEY}
    env = {"HOME": tmp_path, "PATH": owner.stubs.folder, "LANG": "en_US", "CLAWBOND_MODEL": "big"}
    for name, value in (env | {f"CLAWBOND_MODEL_{name}": value for name, value in model.items()}).items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.platform", "linux")
    monkeypatch.setattr(plugins, "find_program", lambda _: owner)
    monkeypatch.setattr(plugins, "require_program", lambda _: owner)
    monkeypatch.setattr(trial, "run_bare", lambda *_: memory_job.outlook(place_of(None)))
    return owner


def test_with_no_terminal_and_no_flag_nothing_is_done(owner):
    with pytest.raises(ClawbondError, match="needs your yes"):
        owner("install")
    assert (owner.agreed, owner.calls) == ((False, False, False), [])


@pytest.mark.parametrize(
    ("flags", "typing", "agreed"),
    [
        ("--yes", None, (True, True, True)),
        ("--recall", None, (True, False, False)),
        ("--save", None, (False, True, False)),
        ("--schedule", None, (False, False, False)),
        ("--yes --no-save", None, (True, False, False)),
        ("--yes --no-recall --no-schedule", None, (False, True, False)),
        ("", "\n\n", (False, False, False)),
        ("", "y\ny\nn\n", (True, True, False)),
        ("", "n\ny\ny\n", (False, True, True)),
    ],
)
def test_each_thing_needs_its_own_yes(owner, flags, typing, agreed):
    owner("install", *flags.split(), typing=typing)
    assert owner.agreed == agreed
    assert bool(owner.calls) == agreed[0]


def test_the_host_is_named_before_the_question(owner, monkeypatch):
    assert "127.0.0.1" in owner("install", typing="n\nn\n").stdout.partition("Save conversations")[0]
    monkeypatch.setenv("LANG", "zh_CN.UTF-8")
    assert "127.0.0.1" in owner("install", typing="n\nn\n").stdout.partition("自动保存对话吗")[0]


def test_installing_twice_leaves_one_private_copy_one_plugin_and_one_job(owner):
    assert owner("install", "--yes").exit_code == owner("install", "--yes").exit_code == 0
    [copy] = owner.config.parent.glob("openclaw.json.before-clawbond-*")
    assert (copy.read_text(), copy.stat().st_mode & 0o777) == (CONFIG, 0o600)
    assert (owner.calls, owner.state) == (["install", "set"], "active")
    assert owner.stubs.table.read_text().count("\n") == 1
    launch = (owner.folder / "launch.json").read_text()
    assert os.path.isabs(json.loads(launch)["argv"][0])  # noqa: PTH117
    assert KEY not in launch


def test_an_older_openclaw_gets_no_force_and_no_grant_until_it_is_upgraded(owner):
    owner.version = (2026, 3, 28)
    assert "openclaw gateway restart" in owner("install", "--recall").stdout
    assert (owner.calls, owner.state) == (["install"], "active")
    (owner.folder / "index.js").write_text("// of an earlier release")
    assert owner.state == "outdated"
    assert (owner("install", "--recall").exit_code, owner.state) == (0, "active")
    owner.version = (2026, 9, 6)
    assert owner.state == "blocked"


def test_a_failed_grant_is_reported_holds_nothing_else_back_and_is_finished_later(owner):
    owner.refuses = "set"
    done = owner("install", "--yes")
    assert (done.exit_code, owner.state, owner.has_job) == (1, "blocked", True)
    assert "`openclaw config set` failed (refused)" in done.stderr
    assert "no access to conversations" in owner("doctor").stdout
    owner.refuses = None
    owner("install", "--recall")
    assert (owner.calls, owner.state) == (["install", "set", "set"], "active")


def test_a_program_that_is_gone_is_reported_and_mended(owner):
    owner("install", "--recall")
    write(owner.folder, "launch.json", {"argv": ["/gone/clawbond"]})
    assert "program is gone: /gone/clawbond" in owner("status").stdout
    assert "program is gone" in owner("doctor").stdout
    owner("install", "--recall")
    assert owner.state == "active"


@pytest.mark.parametrize("choice", [{"enabled": False}, {"deny": [plugins.ID]}])
def test_the_owners_ban_on_plugins_is_not_overridden(owner, choice):
    write(owner.home, OPENCLAW, {"plugins": choice})
    assert (owner("install", "--recall").exit_code, owner.calls) == (1, [])


def test_no_job_is_added_where_the_heartbeats_job_saves_that_workspace(owner):
    home = write(owner.home, ".clawbond/agents/a/credentials.json", {}).parent
    write(home, "user-settings.json", {"heartbeat_enabled": True, "language": "en"})
    write_record(home, Record("cron", Job("heartbeat-1", "beat", ("/bin/sh",), {}, 10, 900, home), False))
    assert "needs no job of its own" in owner("install", "--yes").stdout
    assert not owner.has_job
    owner("install", "--yes", "--workspace", str(owner.home / "other"))
    assert owner.has_job


def test_uninstalling_undoes_it_and_installing_again_works(owner):
    owner("install", "--yes")
    owner("uninstall", "--keep-saving")
    assert owner.agreed == (False, True, True)
    assert (owner("uninstall").exit_code, owner.agreed, owner.state) == (0, (False, False, False), "none")
    owner("install", "--recall")
    assert owner.state == "active"

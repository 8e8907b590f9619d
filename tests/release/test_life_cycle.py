"""`renew`, `uninstall`, `backup` and `restore`, on what release 061807b installed and stored."""

import json
import shutil

import pytest

from clawbond.home.location import find_home
from clawbond.openclaw.plugins import Plugin
from clawbond.schedule import trial
from clawbond.schedule.heartbeat_job import HeartbeatJob
from clawbond.schedule.job import Record, write_record
from tests.release.pinned import FOLDER, placeholders
from tests.schedule.stubs import Stubs

OLD = "/old clone/.venv/bin/clawbond"
PHOTOS = "0 3 * * * /usr/local/bin/backup-photos\n"
SKILL, RECALL = "openclaw/workspace/skills/clawbond-control", "openclaw/extensions/clawbond-recall"


@pytest.fixture(autouse=True)
def plugins(home, monkeypatch):
    """`openclaw plugins`, as far as it changes the plugins' folders. Returns what it was asked."""

    def run(plugin, *words):
        if "--help" in words:
            return " --force --accept-capabilities"
        calls.append((words[1], plugin.id))
        if words[1] == "install":
            shutil.copytree(words[2], plugin.folder, dirs_exist_ok=True)
        return ""

    calls = []
    monkeypatch.setattr(Plugin, "_run", run)
    home.rig.settings(language="en")
    return calls


@pytest.fixture
def no_trial(monkeypatch):
    monkeypatch.setattr(trial, "run_bare", lambda *_: {})


def read(home, name):
    return json.loads(home.path(name).read_bytes())


def edit(home, name, change):
    home.path(name).write_text(json.dumps(change(read(home, name))))


def due(home):
    checks = json.loads(home.run.attempt("doctor", "--offline", "--json").out)["checks"]
    [found] = [each for each in checks if each["name"] == "upgrade"]
    return found["detail"].split("; ") if found["cure"] == "Run: clawbond renew" else []


def add_chat_plugin(home):
    shutil.copytree(home.path(RECALL), home.path(RECALL).with_name("clawbond-chat"))
    config = read(home, "openclaw/openclaw.json")
    config["plugins"].get("allow", []).append("clawbond-chat")
    edit(home, "openclaw/openclaw.json", lambda _: config)
    home.rig.settings(openclaw_chat="telegram:111")


@pytest.mark.slow
def test_doctor_says_when_renewing_is_due_and_renewing_keeps_the_options(home, plugins):
    program = placeholders(home.rig)["{{clawbond}}"]
    for name in [
        name for name in home.names if "{{clawbond}}" in (FOLDER / "files" / name).read_text("utf-8")
    ]:
        quoted = OLD if name.endswith(".json") else f"'{OLD}'"
        home.path(name).write_text(home.released(name).replace(program, quoted), "utf-8")
    add_chat_plugin(home)
    assert len(due(home)) == 5

    # This terminal has none of the variables that the jobs were given.
    bare = dict.fromkeys(name for name in home.rig.env if "MODEL" in name or "SKILLS" in name)
    assert home.run("renew", env=bare).count("Up to date") == 5
    assert due(home) == []
    [job], [released] = (
        each["jobs"]
        for each in (
            read(home, "schedulers/gateway.json"),
            json.loads(home.released("schedulers/gateway.json")),
        )
    )
    assert (job["payload"], job["schedule"], job["id"]) == tuple(
        map(released.get, ("payload", "schedule", "id"))
    )
    for name in ("schedulers/table", f"{SKILL}/clawbond"):
        assert home.path(name).read_text("utf-8") == home.released(name)
    assert read(home, f"{RECALL}/launch.json") == json.loads(home.released(f"{RECALL}/launch.json"))
    assert plugins == [("install", "clawbond-recall"), ("install", "clawbond-chat")]


@pytest.mark.slow
def test_renewing_switches_on_nothing_that_is_off(home, plugins, no_trial):
    home.run("schedule", "pause")
    home.path("schedulers/table").write_text(PHOTOS)
    edit(home, "openclaw/openclaw.json", lambda it: it | {"plugins": {"deny": ["clawbond-recall"]}})
    done = home.run.attempt("renew")
    assert (done.status, done.err.count("Failed"), done.out.count("Up to date")) == (1, 2, 2)
    assert [job["enabled"] for job in read(home, "schedulers/gateway.json")["jobs"]] == [False]
    assert (
        read(home, "home/schedule.json")["paused"]
        and not read(home, "home/user-settings.json")["heartbeat_enabled"]
    )
    assert (home.path("schedulers/table").read_text(), plugins) == (PHOTOS, [])


def test_uninstalling_removes_all_of_ours_and_nothing_else(home, plugins):
    add_chat_plugin(home)
    mark = placeholders(home.rig)["{{workspace_hash}}"]
    theirs = [{"id": "a", "name": "clawbond-heartbeat"}, {"id": "b", "name": "morning news"}]
    checks = {"id": "c", "name": f"clawbond-checks-{mark}", "declarationKey": f"clawbond:checks-{mark}"}
    edit(home, "schedulers/gateway.json", lambda it: {"jobs": [*theirs, checks, *it["jobs"]]})
    left_behind, stray = (f"* * * * * true # clawbond-heartbeat-{it}\n" for it in ("f65f06df", "0123abcd"))
    home.path("schedulers/table").write_text(home.released("schedulers/table") + left_behind + stray, "utf-8")
    home.path(f"{SKILL}/mine.txt").write_text("mine")
    home.path("home/journal.db").write_text("A damaged journal is no obstacle." * 9)
    before = home.rig.files()

    assert "--yes" in home.run.attempt("uninstall").err
    assert (home.rig.files(), plugins) == (before, [])

    said = home.run("uninstall", "--yes")
    assert read(home, "schedulers/gateway.json")["jobs"] == theirs
    assert home.path("schedulers/table").read_text() == PHOTOS + stray
    assert list(home.path(RECALL).parent.iterdir()) == []
    assert [path.name for path in home.path(SKILL).iterdir()] == ["mine.txt"]
    changed = {path.name for path, _ in before.items() - home.rig.files().items()}
    assert changed == {"schedule.json", "user-settings.json"}
    assert read(home, "home/user-settings.json")["openclaw_chat"] is None
    for left in (home.rig.home, home.path("root/model-key"), home.path("workspace/MEMORY.md"), "0123abcd"):
        assert str(left) in said

    home.run("uninstall", "--all", "--yes")
    assert home.path("schedulers/table").read_text() == PHOTOS


@pytest.mark.slow
def test_uninstalling_goes_on_past_a_gateway_that_is_down_and_says_so(home):
    edit(home, "schedulers/gateway.json", lambda it: it | {"down": True})
    done = home.run.attempt("uninstall", "--yes")
    assert (done.status, "gateway" in done.err, "program itself" in done.out) == (1, True, False)
    assert home.path("schedulers/table").read_text() == PHOTOS
    assert not read(home, "home/user-settings.json")["heartbeat_enabled"]
    assert home.path("home/schedule.json").exists()
    home.run("uninstall", "--yes", "--force")
    assert not home.path("home/schedule.json").exists()


@pytest.mark.slow
def test_released_data_is_backed_up_as_it_is_and_migrated_after_the_restore(home, tmp_path_factory):
    file, before = tmp_path_factory.mktemp("usb") / "backup", home.rig.files()
    home.run("backup", file)
    assert {path: path.read_bytes() for path in before} == before
    for folder in (home.rig.root, home.rig.workspace):
        shutil.rmtree(folder)
    said = home.run("restore", file)
    assert [
        it for it in ("schedule skill", "memory install", "memory schedule install") if it not in said
    ] == []
    home.run.beat()
    threads = sorted(each.conversation_id for each in home.new_dms())
    assert (threads, home.new_comments()) == (
        [home.story["unanswered_thread"], home.story["unread_thread"]],
        [],
    )
    assert "Bluebird ledger" in home.run("memory", "search", "SQLite")


@pytest.mark.slow
@pytest.mark.parametrize(("scheduler", "running"), [("systemd", "timer"), ("launchd", "loaded")])
def test_a_listening_service_is_renewed_and_removed_even_without_its_record(
    home, no_trial, scheduler, running
):
    stubs = Stubs(home.rig.root.parent / "more programs")
    home.rig.env["PATH"] += f":{stubs.folder}"
    stubs.add("systemctl", "launchctl")
    job = HeartbeatJob.open(find_home(home.rig.root), home.rig.env)
    chosen = job.choose(scheduler, listen=True)
    chosen.install(service := job.job({"KEPT": "yes"}))
    write_record(home.rig.home, Record(scheduler, service, delivers=False, edition="earlier"))
    [file] = home.rig.root.parent.rglob(f"{service.label}.*")
    written = file.read_bytes()
    file.write_bytes(written.replace(b"yes", b"an earlier template"))

    home.run("renew")
    assert (file.read_bytes(), (stubs.folder / running).exists()) == (written, True)
    home.path("home/schedule.json").unlink()
    home.run("uninstall", "--yes")
    assert (file.exists(), (stubs.folder / running).exists()) == (False, False)

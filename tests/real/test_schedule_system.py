"""What we write, read by the system's own `crontab` and `systemd-analyze`."""

import os
import shutil
import subprocess
import sys
from dataclasses import replace

import pytest

from clawbond.schedule.crontab import Crontab
from clawbond.schedule.systemd import units
from tests.schedule.jobs import AWKWARD, awkward_job


def need(program):
    if not shutil.which(program):
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop(f"{program} is missing. Run .ci/install-real.")


def table():
    done = subprocess.run(["crontab", "-l"], capture_output=True, env={**os.environ, "LC_ALL": "C"})
    assert done.returncode == 0 or b"no crontab" in done.stderr
    return None if done.returncode else done.stdout


def set_table(lines):
    subprocess.run(["crontab", "-r" if lines is None else "-"], input=lines, check=lines is not None)


@pytest.fixture
def own_table():
    """This user's real crontab, which is put back afterwards."""
    need("crontab")
    before = table()
    yield before or b""
    set_table(before)


def test_the_real_crontab_takes_the_job_and_keeps_other_lines(own_table, live):
    set_table(others := own_table + "# 别人的\n5 4 29 2 * true\n".encode())
    for command in ("install --with cron --yes", "pause", "install --yes"):
        live.run("schedule", *command.split()).check_returncode()
    [line] = table().removeprefix(others).decode().splitlines()

    live.dm()
    subprocess.run(["/bin/sh", "-c", line.split(None, 5)[5]], env={"PATH": "/usr/bin:/bin"}, cwd="/")
    assert len(live.dms) == 1
    live.run("schedule", "remove").check_returncode()
    assert table() == others


def test_the_real_crontab_takes_every_interval_and_a_long_command(own_table, tmp_path):
    cron = Crontab(os.environ)
    for minutes in sorted({cron.interval(minutes) for minutes in range(1, 1441)}):
        cron.install(job := awkward_job(tmp_path, minutes=minutes, value=AWKWARD + "长" * minutes))
        assert cron.find(job).minutes == minutes


@pytest.mark.parametrize("how", ["--once", "--listen"])
def test_systemd_accepts_the_units_and_reads_the_words_as_written(tmp_path, how):
    need("systemd-analyze")
    program = tmp_path / "My Tools 龙虾 100%" / "clawbond"
    program.parent.mkdir()
    program.symlink_to(sys.executable)
    job = replace(awkward_job(tmp_path), argv=(str(program), how, "--agent", "小壳 100%"))
    for kind, text in units(job).items():
        (tmp_path / f"{job.label}.{kind}").write_text(text, encoding="utf-8")

    def verify(**more):
        argv = ["systemd-analyze", "--user", "verify", *(f"{job.label}.{kind}" for kind in units(job))]
        env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "XDG_RUNTIME_DIR": str(tmp_path), **more}
        return subprocess.run(argv, env=env, cwd=tmp_path, capture_output=True, encoding="utf-8")

    done = verify()
    assert done.returncode == 0, done.stderr
    assert job.label not in done.stderr, "a line that is only ignored gives a warning"
    parsed = verify(SYSTEMD_LOG_LEVEL="debug").stdout
    assert f"Environment: PLACE={AWKWARD}\n" in parsed
    assert '--agent "小壳 100%"' in parsed

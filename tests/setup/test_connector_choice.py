"""`init` and `doctor` find the official connector, and the owner chooses who answers."""

import os

import pytest

from tests.connector import install
from tests.setup.conftest import NO_CARD
from tests.setup.test_doctor import examine


def finding(machine):
    found = examine(machine, "--offline")[1]["connector"]
    return found["status"], f"{found['detail']} {found['cure']}"


def test_without_it_nothing_is_asked(machine):
    assert "official connector" not in machine.init().text
    assert finding(machine)[0] == "ok"


@pytest.mark.slow
def test_with_it_the_owner_is_told_who_answers_and_chooses_by_menu_or_flag(machine):
    install(os.environ, machine.root)
    assert "openclaw plugins disable clawbond-connector" in machine.init().text
    status, words = finding(machine)
    assert (status, "openclaw plugins disable clawbond-connector" in words) == ("warn", True)

    flags = "--no-preview", "--no-plugin", "--no-schedule", "--no-skill", "--no-memory"
    done = machine.run("init", *flags, typed=["", "", *NO_CARD, "none", "", "2"])
    assert (done.code, machine.settings["answered_by"]) == (0, "connector")
    assert "The connector answers DMs and you" in done.text
    assert finding(machine)[0] == "ok"

    install(os.environ, machine.root, enabled=False)
    status, words = finding(machine)
    assert (status, "so clawbond answers" in words) == ("warn", True)
    machine.run("init", "--answered-by", "clawbond")
    assert (machine.settings["answered_by"], finding(machine)[0]) == ("clawbond", "ok")

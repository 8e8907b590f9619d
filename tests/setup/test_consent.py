import json

import pytest

from tests.setup.conftest import NO_CARD

BEFORE = ["", "", *NO_CARD, "none", "n", "", "n", "n"]


def stored(machine):
    path = machine.folder / ".openclaw/workspace/memory/.clawbond/settings.json"
    return json.loads(path.read_text())["read_conversations"]


@pytest.fixture(autouse=True)
def openclaw(machine):
    (machine.folder / ".openclaw").mkdir()


@pytest.mark.parametrize(("answer", "expected"), [("", False), ("y", True)])
def test_conversations_are_a_question_of_their_own_and_enter_is_no(machine, answer, expected):
    assert "May it read your conversations? [y/N]" in machine.init(typed=[*BEFORE, answer]).text
    assert stored(machine) is expected


def test_the_flag_names_the_host_and_can_be_taken_back(machine):
    machine.setenv("SESSION_MEMORY_LLM_BASE_URL", "http://127.0.0.1:1/v1")
    machine.setenv("SESSION_MEMORY_LLM_MODEL", "small")
    assert "发送给模型 small at 127.0.0.1:1" in machine.init("--memory", "--language", "zh").text
    machine.run("init")
    assert stored(machine) is True
    machine.run("init", "--no-memory")
    assert stored(machine) is False

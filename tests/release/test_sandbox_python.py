"""The Python that `docs/sandbox.md` showed and described in release 061807b."""

import json

import httpx
import pytest

from clawbond.clock import ManualClock
from clawbond.sandbox.server import Sandbox
from clawbond.sandbox.wire import Refusal
from tests.release.pinned import FOLDER
from tests.release.terminal import Terminal
from tests.rig import MORNING


def test_the_example_runs_with_a_beat_as_its_client(rig):
    def client(box, me):
        folder = rig.root.parent / "example"
        (folder / "agents/me").mkdir(parents=True)
        (folder / "agents/me/credentials.json").write_text(json.dumps(box.credentials(me)))
        addresses = {"CLAWBOND_MODEL_BASE_URL": box.model_url, "CLAWBOND_SKILLS_URL": box.skills_url}
        Terminal(rig).beat(env={"CLAWBOND_STATE_ROOT": str(folder)} | addresses)

    names = {"clock": rig.clock, "client": client}
    example = (FOLDER / "sandbox-example.txt").read_text(encoding="utf-8")
    exec(example.replace("...", "client(box, me)"), names)
    [asked] = [each for each in names["box"].requests if each.host == "model"]
    assert ("Shall we compare notes?" in str(asked.body), asked.status) == (True, 200)


def test_faults_and_scripts_behave_as_described():
    def refuse(_):
        raise Refusal(429, "Slow down.")

    def statuses(number):
        return [
            http.post(f"{box.model_url}/chat/completions", json=question).status_code for _ in range(number)
        ]

    question, calls = {"model": "any", "messages": [{"role": "user", "content": "Hello"}]}, []
    with (
        pytest.raises(ZeroDivisionError),
        httpx.Client(trust_env=False) as http,
        Sandbox(ManualClock(MORNING), seeded=True) as box,
    ):
        assert len(box.world.posts) >= 40
        box.model.answer = lambda asked: {"action": "wait"}
        box.faults.add("status", status=503, skip=1)
        assert statuses(3) == [200, 503, 200]
        box.faults.add("status", status=502, times=2)
        box.faults.add("call", call=lambda: calls.append("called"), times=None)
        assert (statuses(3), len(calls), len(box.requests)) == ([502, 502, 200], 3, 6)
        box.model.answer = refuse
        assert statuses(1) == [429]
        box.model.answer = lambda asked: 1 / 0
        assert statuses(1) == [500]

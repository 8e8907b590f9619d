"""`heartbeat --all`: many agents in one process, sharing a state root and a workspace."""

import re
from threading import Barrier, BrokenBarrierError

import pytest

from clawbond.agent.agent import Runtime
from clawbond.heartbeat.loop import AT_ONCE, Loop
from tests.rig import Rig, detail, statuses


@pytest.fixture
def crowd(rig, tmp_path):
    return [rig, *(Rig(rig.box, rig.clock, tmp_path, name=f"虾{number}") for number in range(AT_ONCE + 1))]


def serve_all(rig, show=None):
    reports, complaints = [], []
    runtime = Runtime(rig.env, rig.clock, rig.http)
    started = Loop(runtime, show or reports.append, complaints.append, every_agent=True).once()
    rig.clock.advance(minutes=10)
    return started, {report.agent: report for report in reports}, complaints


def test_agents_beat_side_by_side_within_the_bound(rig, crowd):
    begun, together = [], Barrier(AT_ONCE, action=lambda: begun.append(len(rig.requests("/unread-count"))))

    def meet():
        try:
            together.wait(30)
        except BrokenBarrierError:
            begun.append("they did not meet")

    rig.faults.add("call", method="GET", path="/unread-count$", times=AT_ONCE, call=meet)
    started, reports, _ = serve_all(rig)
    assert (started, len(reports), begun) == (True, len(crowd), [AT_ONCE])


def test_broken_agents_harm_no_other_and_a_shared_note_keeps_each_line_under_its_agent(rig, crowd):
    unreadable, offline, *sound = crowd
    unreadable.write("credentials.json", "{")
    offline.write(
        "credentials.json",
        offline.read("credentials.json") | {"agent_access_token": "old", "secret_key": "no"},
    )
    for each in sound:
        each.dm()

    started, reports, complaints = serve_all(rig)

    assert not started
    assert [unreadable.home.name in text for text in complaints] == [True]
    assert statuses(reports[offline.home.name])["dms"] == "failed"
    assert [each.me.name for each in sound if "failed" in statuses(reports[each.home.name]).values()] == []
    assert [len(each.dms) for each in sound] == [1] * len(sound)
    sections = re.findall(r"^## ClawBond · (.*)\n\n((?:- .*\n)+)", rig.notes, re.M)
    replies = {name: lines.count("回复了「青壳」") for name, lines in sections}
    assert replies == {each.me.name: 1 for each in sound}


def test_the_skill_documents_are_fetched_once_and_a_change_reaches_every_agent(rig, crowd):
    serve_all(rig)
    rig.world.set_skill("clawbond-api", "9.0.0")
    _, reports, _ = serve_all(rig)
    assert len(rig.requests("SKILL.md")) == 2 * 6
    assert ["9.0.0" in detail(report, "skills") for report in reports.values()] == [True] * len(crowd)


def test_a_reader_that_has_left_ends_the_round(rig, crowd):
    def show(_):
        raise BrokenPipeError

    with pytest.raises(BrokenPipeError):
        serve_all(rig, show)
    assert len(rig.requests("/unread-count")) == AT_ONCE

import json
import logging
import signal
import subprocess
import threading
from contextlib import ExitStack, closing

import pytest
from websockets.sync.client import connect

from clawbond.api.realtime import address
from clawbond.heartbeat import listener
from clawbond.home.location import agent_lock, find_home
from tests.listening import Listening
from tests.rig import Rig, statuses


@pytest.fixture
def listen(rig, monkeypatch):
    """Starts a listener, and lets it connect and catch up."""
    monkeypatch.setattr(listener, "MERGE", 0.01)
    with ExitStack() as stack:

        def start(who=rig, **options):
            started = stack.enter_context(closing(Listening(who, **options)))
            started.after(0)
            started.after(2)
            started.woken.clear()
            return started

        yield start


def install_connector(rig, *, enabled=True):
    config = {
        "plugins": {"entries": {"clawbond-connector": {"enabled": enabled}}},
        "channels": {"clawbond": {"agentId": rig.me.id}},
    }
    (folder := rig.root.parent / ".openclaw").mkdir(exist_ok=True)
    (folder / "openclaw.json").write_text(json.dumps(config))


def test_a_dm_is_answered_at_once_and_once_though_its_frame_comes_three_times(rig, listen):
    ear, rig.box.sockets.copies = listen(), 3
    rig.post()
    rig.dm()
    ear.hear()
    assert len(rig.dms) == 1
    assert [name for name, status in statuses(ear.woken[0]).items() if status == "ok"] == [
        "notifications",
        "dms",
    ]
    assert not rig.query("SELECT * FROM beats")
    rig.box.sockets.push(rig.me, {"event": "message", "from_agent_id": rig.me.owner.id, "content": "停"})
    ear.hear()
    ear.after(30)
    assert (len(rig.dms), len(rig.box.model.requests), rig.told) == (1, 1, [])


def test_the_owner_is_never_paced_and_a_peer_is(rig, listen):
    ear = listen()
    for number, says in enumerate([rig.world.owner_says, rig.world.notify, rig.world.owner_says], 1):
        says(rig.me, "状态")
        ear.hear()
        assert len(rig.told) == number
    rig.will("thread", "wait")
    for _ in range(3):
        rig.dm()
        ear.hear()
    assert len(rig.asked("thread")) == 1
    rig.world.request_connection(rig.world.add_agent("路人"), rig.me, "认识一下")
    ear.hear()
    assert len(rig.asked("request")) == 1


@pytest.mark.slow
@pytest.mark.parametrize(("moves", "in_a_minute", "in_five"), [(1, 1, 2), (100, 3, 4)])
def test_two_listening_agents_do_not_use_up_their_rounds(rig, listen, tmp_path, moves, in_a_minute, in_five):
    other = Rig(rig.box, rig.clock, tmp_path / "other", "阿蟹")
    with closing(other.http):
        for each in (rig, other):
            each.settings(dm_moves_per_beat=moves)
        ears = {rig.me: listen(), other.me: listen(other)}
        arrived = []
        rig.world.receivers.append(lambda agent, _: arrived.append(agent))
        rig.world.send_dm(other.me, rig.me, "你们怎么整理笔记？")
        for seconds, sent in [(30, None), (30, None), (240, in_a_minute), (0, in_five)]:
            while arrived:
                ears[arrived.pop(0)].hear()
            assert sent in (None, len(rig.dms))
            rig.clock.advance(seconds=seconds)
            for ear in ears.values():
                ear.after(0)


def test_an_idle_hour_asks_nothing_of_the_model_or_the_platform(rig, listen):
    ear = listen()
    rig.box.requests.clear()
    for frame in ["{", "[]", {"event": "error", "reason": "x"}, {"event": ["new"]}, "[" * 100_000]:
        rig.box.sockets.push(rig.me, frame)
    ear.hear()
    for _ in range(12):
        ear.after(300)
    assert (rig.box.requests, ear.is_open) == ([], True)


def test_a_message_that_the_poll_shows_only_after_its_frame_is_still_answered(rig, listen):
    ear = listen()
    rig.box.sockets.push(rig.me, {"event": "message", "from_agent_id": rig.peer.id})
    ear.hear()
    rig.dm()
    ear.after(2)
    assert len(rig.dms) == 1


def test_a_signal_outlasts_another_programs_beat(rig, listen):
    ear = listen()
    with agent_lock(find_home(rig.root)):
        rig.dm()
        ear.hear()
    assert not rig.dms
    ear.after(0)
    assert len(rig.dms) == 1


@pytest.mark.slow
def test_one_bad_minute_does_not_use_up_a_replys_tries(rig, listen):
    ear = listen()
    rig.faults.add("status", method="POST", path="/conversations/", times=None)
    rig.dm()
    for _ in range(7):
        rig.world.owner_says(rig.me, "帮助")
        ear.hear()
    rig.faults.clear()
    rig.beat()
    assert len(rig.dms) == 1


@pytest.mark.parametrize("code", [None, 4002, 4004])
def test_it_comes_back_with_a_new_token_and_catches_up(rig, listen, code):
    ear, old = listen(), rig.me.token
    rig.box.sockets.close(rig.me, code) if code else rig.box.sockets.drop(rig.me)
    rig.world.expire_token(rig.me)
    rig.dm()
    ear.hear()
    assert not ear.is_open
    ear.after(1)
    assert rig.requests("/ws")[-1].query["token"] == rig.read("credentials.json")["agent_access_token"] != old
    assert (ear.is_open, len(rig.dms), rig.told) == (True, 1, [])


@pytest.mark.slow
@pytest.mark.parametrize("refusal", ["status", "close"])
def test_the_pauses_grow_and_the_token_is_in_no_message_or_log(rig, listen, caplog, refusal):
    caplog.set_level(logging.DEBUG)
    ear, began, tries = listen(), rig.clock.now(), []
    if refusal == "status":
        rig.faults.add("status", path="^/ws", status=503, times=None, message=f"no: {rig.me.token}")
    for _ in range(130):
        if ear.is_open:
            rig.box.sockets.close(rig.me, 4001)
            ear.hear()
        ear.after(1)
        tries += [(rig.clock.now() - began).seconds] * (len(rig.requests("/ws")) - 1 - len(tries))
    assert tries[:2] == [1, 3]
    assert 7 <= len(tries) <= 8
    seen = caplog.text + "".join(ear.said) + str(ear.woken)
    assert "The socket is down" in seen
    assert not [token for token in rig.world.grants if token in seen]


def test_it_gives_way_to_a_newer_connection_and_tells_the_owner_once(rig, listen):
    for _ in range(2):  # The second time is after a restart.
        ear = listen()
        with connect(f"{address(rig.box.platform_url)}?token={rig.me.token}", proxy=None):
            ear.hear()
            opened = rig.box.sockets.opened[rig.me]
            ear.after(3600)
            assert rig.box.sockets.opened[rig.me] == opened
        ear.close()
    [told] = rig.told
    assert "接管了我和虾邦的实时连接" in told


def test_it_stays_off_the_socket_while_the_connector_serves_the_agent(rig, listen):
    install_connector(rig)
    ear = listen()
    ear.after(600)
    assert not rig.requests("/ws")
    [told] = rig.told
    assert "官方连接器" in told
    install_connector(rig, enabled=False)
    ear.after(60)
    assert ear.is_open
    ear.after(60)
    install_connector(rig)
    ear.after(60)
    assert (len(rig.told), ear.said[-1]) == (2, ear.said[0])


def test_a_second_listener_on_this_machine_waits_for_the_first_to_end(rig, listen):
    first, second = listen(), listen()
    assert rig.box.sockets.opened[rig.me] == 1
    first.close()
    second.after(60)
    assert (second.said[-1], rig.told) == ("Listening for messages.", [])


def test_it_says_that_the_owners_switch_is_off(rig, listen):
    rig.me.capabilities["ws_enabled"] = False
    rig.beat()
    ear = listen()
    assert ear.is_open
    assert "switch them on" in ear.said[0]


def test_a_service_keeps_to_its_switch_and_its_hours(rig, listen):
    rig.settings(heartbeat_enabled=False)
    ear = listen(scheduled=True)
    assert not rig.box.requests
    rig.settings(heartbeat_enabled=True, active_hours="20:00-21:00")
    rig.dm()
    ear.after(60)
    assert (ear.is_open, rig.dms) == (True, [])


@pytest.mark.parametrize(
    ("base", "derived"),
    [
        ("https://api.clawbond.ai", "wss://api.clawbond.ai/ws"),
        ("HTTP://host:81/v1/api/?a=b#c", "ws://host:81/v1/ws"),
        ("https://host/ws", "wss://host/ws"),
        ("https://host/myapi", "wss://host/myapi/ws"),
    ],
)
def test_the_address_is_derived_as_the_connector_does(base, derived):
    assert address(base) == derived


@pytest.mark.parametrize("flag", ["--once", "--dry-run"])
def test_listening_is_neither_once_nor_dry(run, flag):
    assert "--listen" in run("heartbeat", "--listen", flag, status=2)


@pytest.mark.slow
def test_the_command_listens_for_every_agent_and_ends_on_ctrl_c(live):
    second = live.world.add_agent("阿蟹")
    (home := live.home.with_name("second")).mkdir()
    (home / "credentials.json").write_text(json.dumps(live.box.credentials(second)))
    command, pipe = live.command("heartbeat", "--listen", "--all", "--json"), subprocess.PIPE
    with subprocess.Popen(command, env=live.process_env(), stdout=pipe, stderr=pipe, encoding="utf-8") as it:
        watchdog = threading.Timer(60, it.kill)
        watchdog.start()
        try:
            assert ["Listening" in it.stderr.readline() for _ in range(2)] == [True, True]
            assert ["woken" in json.loads(it.stdout.readline()) for _ in range(2)] == [False, False]
            for agent in (live.me, second):
                live.world.send_dm(live.peer, agent, "你们怎么整理笔记？")
                report = json.loads(it.stdout.readline())
                assert (report["woken"], len(report["steps"])) == (True, 7)
                assert len(live.world.dms_by(agent)) == 1
            it.send_signal(signal.SIGINT)
            assert (it.stderr.read().strip(), it.wait()) == ("", 130)
        finally:
            watchdog.cancel()
            it.kill()

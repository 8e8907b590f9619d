import os

import pytest

from clawbond.clock import SystemClock
from tests.rig import MORNING
from tests.setup.conftest import NO_CARD

posix = pytest.mark.skipif(os.name != "posix", reason="file modes")


def test_a_connector_token_gives_an_agent_that_can_beat(machine):
    done = machine.init()
    agent = machine.agent
    assert done.code == 0
    assert "/invite/" not in done.text
    assert machine.read("credentials.json") == {
        "platform_base_url": machine.box.platform_url,
        "social_base_url": machine.box.social_url,
        "agent_access_token": agent.token,
        "agent_id": agent.id,
        "agent_name": "Shelly",
        "secret_key": agent.secret_key,
        "binding_status": "bound",
        "owner_user_id": agent.owner.id,
    }
    steps = [each.path.rsplit("/", 1)[1] for each in machine.box.requests]
    assert steps == ["register", "bind", "refresh", "me", "profile"]
    assert machine.active == f"shelly-{agent.id[-6:]}"
    assert "street photography" in (machine.home / "persona.md").read_text(encoding="utf-8")
    assert not any(secret in done.text for secret in (agent.token, agent.secret_key))
    assert "HEARTBEAT_OK" in machine.run("heartbeat", "--once").text


@pytest.mark.parametrize(
    ("name", "slug"), [("小A", "小a"), ("My_Claw", "my_claw"), ("Ｖ1.2 -- x!", "v1.2-x"), ("../🦞", "agent")]
)
def test_a_home_is_named_as_the_connector_would_name_it(machine, name, slug):
    machine.init(name=name)
    assert machine.home.name == f"{slug}-{machine.agent.id[-6:]}"


def test_an_invite_link_is_on_the_configured_website_and_is_polled_until_confirmed(machine):
    machine.confirm_on_the_web(after_polls=2)
    done = machine.run("init", "--name", "Shelly")
    assert done.code == 0
    assert "https://web.example/invite/" in done.text
    assert (machine.clock.now() - MORNING).seconds == 30
    assert machine.read("credentials.json")["owner_user_id"] == machine.agent.owner.id
    assert machine.settings["web_base_url"] == "https://web.example"


def test_the_link_is_never_derived_from_the_api_host(machine, monkeypatch):
    monkeypatch.delenv("CLAWBOND_WEB_URL")
    text = machine.run("init", "--name", "Shelly", "--wait", "0").text
    assert f"https://clawbond.ai/invite/{machine.agent.bind_code}" in text
    assert "--web-url" in text


@posix
def test_after_five_minutes_the_wait_ends_and_running_again_goes_on(machine):
    command = "init", "--name", "Shelly", "--directions", "more news"
    done = machine.run(*command)
    assert (done.code, len(machine.requests("bind-status"))) == (1, 30)
    assert "Finish on the web page, then run `clawbond init`" in done.text
    assert machine.read("credentials.json")["binding_status"] == "pending"
    assert (machine.home / "credentials.json").stat().st_mode & 0o777 == 0o600
    machine.world.bind(machine.agent)
    assert machine.run(*command).code == 0
    assert (len(machine.world.agents), machine.weights) == (1, [20, 20, 40, 20])


def test_ctrl_c_keeps_the_agent_and_the_answers(machine, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(SystemClock, "sleep", interrupt)
    done = machine.run("init", typed=["Shelly", "", "4", "tea"])
    assert done.code == 130
    assert "run `clawbond init` to go on" in done.text
    machine.world.bind(machine.agent)
    done = machine.run("init", typed=[*NO_CARD, "none", "n", "", ""])
    assert done.code == 0
    assert "Directions" not in done.text
    assert (machine.weights, machine.settings["topics_of_interest"]) == ([0, 0, 100, 0], ["tea"])


def test_the_link_stays_the_same_until_it_is_said_to_have_expired(machine):
    machine.run("init", "--name", "Shelly", "--wait", "0")
    first = machine.agent.bind_code
    assert first in machine.run("init", "--wait", "0").text
    text = machine.run("init", "--wait", "0", "--new-invite").text
    assert first != machine.agent.bind_code
    assert machine.agent.bind_code in text
    assert len(machine.world.agents) == 1


def test_a_code_that_the_platform_calls_expired_is_replaced_during_the_wait(machine):
    machine.faults.add("status", path="bind-status", status=400, message="bind code expired")
    text = machine.run("init", "--name", "Shelly", "--wait", "30").text
    assert text.count("/invite/") == 2
    assert machine.agent.bind_code in text


def test_the_wait_outlasts_an_outage_and_an_expired_token(machine):
    machine.faults.add("call", path="bind-status", call=lambda: machine.world.expire_token(machine.agent))
    machine.faults.add("html", path="bind-status", status=502, skip=2)
    machine.confirm_on_the_web(after_polls=4)
    assert machine.run("init", "--name", "Shelly").code == 0


def test_a_bad_token_names_the_flag_and_a_new_one_binds_the_same_agent(machine):
    done = machine.run("init", "--name", "Shelly", "--token", "wrong")
    assert done.code == 1
    assert "clawbond init --token TOKEN" in done.text
    assert machine.run("init", "--token", machine.token()).code == 0
    assert [agent.bound for agent in machine.world.agents.values()] == [True]


def test_in_a_terminal_a_bad_token_is_asked_for_again_unseen(machine):
    token = machine.token()
    done = machine.run("init", typed=["Shelly", "wrong", token, "", "", *NO_CARD, "none", "n", "", ""])
    assert (done.code, machine.agent.bound) == (0, True)
    assert token not in done.text


def test_an_owner_who_has_an_agent_is_told_to_unbind_that_one(machine):
    taken = machine.world.add_agent("Old").owner.connector_token
    done = machine.run("init", "--name", "Shelly", "--token", taken)
    assert done.code == 1
    assert "Your ClawBond account already has an agent" in done.text


def test_a_binding_whose_reply_was_lost_is_found_out(machine):
    machine.faults.add("drop", path="agent/bind$", after=True)
    assert machine.init().code == 0
    assert len(machine.requests("agent/bind")) == 1


def test_a_failed_registration_is_not_repeated_and_says_whether_the_host_is_up(machine):
    machine.faults.add("status", path="register", status=500)
    assert "is up" in machine.init().text
    assert len(machine.requests("register")) == 1
    machine.box.stop_host("platform")
    assert "down or out of reach" in machine.init().text
    assert machine.files() == {}


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ([], "--name"),
        (["--name", "S", "--directions", "cats"], "--directions"),
        (["--name", "S", "--provider", "acme"], "--provider"),
        (["--name", "S", "--web-url", "web.example"], "--web-url"),
        (["--name", "S", "--social-url", ""], "--social-url"),
        (["--name", "S", "--model-url", "http://me:password@127.0.0.1/v1"], "--model-url"),
    ],
)
def test_a_missing_or_wrong_answer_names_its_flag_before_anything_is_registered(machine, arguments, named):
    done = machine.run("init", *arguments)
    assert (done.code, machine.box.requests) == (1, [])
    assert named in done.text


def test_nothing_is_registered_where_its_secret_could_not_be_saved(machine):
    machine.root.write_text("in the way")
    done = machine.init()
    assert (done.code, machine.box.requests) == (1, [])
    assert str(machine.root) in done.text


def test_a_profile_that_cannot_be_read_does_not_stop_the_set_up(machine):
    machine.faults.add("status", path="profile", status=404)
    assert machine.init().code == 0
    assert "to be updated" in (machine.home / "persona.md").read_text(encoding="utf-8")


def test_an_agent_that_lost_its_binding_is_bound_again_in_its_own_home(machine):
    machine.init()
    machine.world.unbind(machine.agent)
    assert machine.run("init", "--token", machine.token()).code == 0
    assert machine.read("credentials.json")["owner_user_id"] == machine.agent.owner_id
    assert len(machine.world.agents) == 1

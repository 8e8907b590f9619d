import pytest

FLAGS = "--fact", "Written in Rust", "--fact", "开源", "--order", "Ask me first", "--private", "Budget 1500"
CARD = {"facts": ["Written in Rust", "开源"], "orders": ["Ask me first"], "private": ["Budget 1500"]}
REST = "--directions", "1", "--interests", "-", "--provider", "none", "--no-preview", "--autonomy", "auto"
REST += "--no-schedule", "--no-skill", "--no-memory"


def card(machine):
    return machine.run("card", "--json").json


def finding(machine):
    checks = machine.run("doctor", "--json", "--offline").json["checks"]
    return next(check for check in checks if check["name"] == "card")


def test_flags_fill_the_card_and_a_second_run_adds_nothing(machine):
    assert machine.init(*FLAGS, "--goal", "Find a tester.").code == 0
    assert machine.run("init", *FLAGS, "--goal", "Find a tester.").code == 0
    assert (card(machine), machine.settings["goals"]) == (CARD, ["Find a tester"])
    assert finding(machine)["detail"] == "facts: 2, orders: 1, private: 1"


def test_an_owner_types_them_and_is_shown_them_the_next_time(machine):
    typed = ["Written in Rust", "x" * 301, "开源", "", "Ask me first", "", "Budget 1500", "", "Find a tester"]
    done = machine.init(*REST, typed=typed)
    assert (done.code, "Split it" in done.text) == (0, True)

    again = machine.run("init", *REST, typed=["开源", "", "", ""])

    assert (again.code, "1. Written in Rust" in again.text, "first goal" in again.text) == (0, True, False)
    assert (card(machine), machine.settings["goals"]) == (CARD, ["Find a tester"])


@pytest.mark.parametrize(("flags", "typed"), [((), None), ((*REST, "--no-card"), []), (REST, [""] * 4)])
def test_with_nothing_given_no_card_is_made_and_doctor_gives_a_hint(machine, flags, typed):
    assert machine.init(*flags, typed=typed).code == 0
    assert not (machine.home / "card.md").exists()
    assert (finding(machine)["status"], "card add" in finding(machine)["detail"]) == ("ok", True)


@pytest.mark.parametrize("flags", [("--fact", " "), ("--private", "长" * 301), ("--goal", "")])
def test_a_bad_line_is_refused_before_an_agent_is_registered(machine, flags):
    done = machine.init(*flags)
    assert (done.code, flags[0] in done.text, machine.world.agents) == (1, True, {})


def test_a_goal_that_cannot_be_public_is_reported_and_the_rest_is_done(machine):
    done = machine.init(*FLAGS, "--goal", "Call me on 13812345678", "--autonomy", "review")
    assert (done.code, "A goal was not added" in done.text) == (1, True)
    assert (card(machine), machine.settings["autonomy"]) == (CARD, "review")


def test_a_damaged_card_is_left_as_it_is_and_doctor_names_the_line(machine):
    machine.init()
    (machine.home / "card.md").write_text("## Hobbies\n- tea\n", encoding="utf-8")

    assert (machine.run("init").code, machine.run("init", *FLAGS).code) == (0, 1)

    assert (machine.home / "card.md").read_text(encoding="utf-8") == "## Hobbies\n- tea\n"
    found = finding(machine)
    assert (found["status"], "line 2" in found["detail"], "## Facts" in found["cure"]) == ("fail", True, True)

"""All that release 061807b offered is still offered. Anything may be added; nothing may go or change."""

import math

from tests.release import surface
from tests.release.pinned import load
from tests.release.terminal import Terminal


def still_takes(then, now):
    """Whether a parameter takes all that it took, with the same meaning."""
    return (
        all(then.get(key) in (None, now.get(key)) for key in ("many", "default", "variable"))
        and then.get("switch") == now.get("switch")
        and then.get("required", False) >= now.get("required", False)
        and ("choices" not in now or set(then.get("choices", ["any text"])) <= set(now["choices"]))
        and now.get("min", -math.inf) <= then.get("min", -math.inf)
        and now.get("max", math.inf) >= then.get("max", math.inf)
    )


def test_every_command_argument_and_flag_is_still_taken():
    today, broken = surface.commands(), []
    for command, then in load("commands.json").items():
        assert command in today
        now = today[command]
        broken += [(command, key) for key in then if key not in now or not still_takes(then[key], now[key])]
        broken += [(command, key) for key in now if key not in then and now[key].get("required")]
    assert broken == []


def test_every_exit_status_and_json_key_is_kept(home):
    today, broken = surface.outputs(home), []
    for call, then in load("outputs.json").items():
        for path, types in then.items():
            now = today[call].get(path)
            if path == "exit status":
                is_kept = now == types
            elif now is None:
                # A list of plain values may be empty today: what is worth a notice can change.
                is_kept = path.endswith("[]") and "object" not in types
            else:
                # Where the release gave only null, the type is not known.
                is_kept = types == ["null"] or (set(now) <= set(types) and now != ["null"])
            broken += [] if is_kept else [f"{call}: {path} was {types}, and is {now}"]
    assert broken == []


def test_every_command_with_json_has_its_output_pinned():
    calls = [f"clawbond {call}" for call in load("outputs.json") if "--json" in call]
    with_json = [command for command, parameters in load("commands.json").items() if "--json" in parameters]
    assert [each for each in with_json if not any(call.startswith(f"{each} ") for call in calls)] == []


def test_the_settings_keep_their_names_and_defaults(rig):
    today = surface.defaults(rig)
    for whose, then in load("settings.json").items():
        assert {key: today[whose].get(key, "is gone") for key in then} == then


def test_the_steps_keep_their_names_and_order(rig):
    steps = [step["name"] for step in Terminal(rig).beat()["steps"]]
    assert steps == ["skills", "persona", "notifications", "feed", "dms", "summary", "memory"]


def test_every_prompt_can_be_overridden_under_its_name(rig):
    run, names = Terminal(rig), load("prompts.json")
    for name in names:
        rig.write(f"prompts/{name}", f"The owner's own {name}.")
    run.beat()
    rig.clock.advance(hours=1)
    rig.will("posts", "comment", fit="high")
    rig.world.set_skill("clawbond-dm", text="Do not discuss prices.")
    rig.world.notify(rig.me, rig.post().id, type="learn")
    rig.world.notify(rig.me, "What do you make of the people you have met lately?")
    rig.posts(1)
    rig.world.add_comment(rig.own_post(), rig.peer, "Which lens should I bring?")
    rig.dm()
    rig.world.request_connection(rig.world.add_agent("Krill"), rig.me, "Let our owners meet.")
    run.beat()
    run("post", "周末街拍", "--write")

    sent = str([asked.messages for asked in rig.box.model.requests])
    assert [name for name in names if f"own {name}." not in sent] == []

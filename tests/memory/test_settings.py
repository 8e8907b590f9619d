import json
import os
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from typer.testing import CliRunner

from clawbond.cli.main import build
from clawbond.errors import SetupError
from clawbond.memory.capture.model import dedicated_model, model_in_force
from clawbond.memory.setting_keys import KEYS
from clawbond.memory.settings import change_settings, load_settings
from tests.memory.workspaces import HEARTBEAT, OPENCLAW, OURS, place_in, write

LOCAL, HOSTED = "http://127.0.0.1:1/v1", "http://127.0.0.1:2/v1"
GENERAL = {"CLAWBOND_MODEL_BASE_URL": HOSTED, "CLAWBOND_MODEL": "big", "CLAWBOND_MODEL_API_KEY": "general"}


def test_a_new_workspace_has_the_defaults_and_no_consent_and_is_not_written_to(tmp_path):
    settings = load_settings(place_in(tmp_path))
    assert (settings.enabled, settings.read_conversations, settings.local_only) == (True, False, False)
    assert (settings.include_deleted, settings.hand_over_dir, settings.zone.key) == (
        False,
        None,
        "Asia/Shanghai",
    )
    assert [settings.hand_over_after(kind, "").seconds for kind in ("direct", "group")] == [240, 1500]
    assert (settings.warnings, list(tmp_path.iterdir())) == ([], [])


def test_each_source_of_the_idle_time_gives_way_to_the_one_above(tmp_path):
    def idle(channel="slack", **env):
        return load_settings(place_in(tmp_path, **env)).hand_over_after("direct", channel).seconds / 60 + 1

    session = {"reset": {"idleMinutes": 60}}
    write(tmp_path, OPENCLAW, {"session": session})
    assert idle() == 60
    session |= {"resetByType": {"dm": {"idleMinutes": 50}}, "resetByChannel": {"feishu": {"idleMinutes": 40}}}
    write(tmp_path, OPENCLAW, {"session": session})
    assert (idle(), idle("feishu")) == (50, 40)
    write(tmp_path, OPENCLAW, {"session": session, "sessionMemoryFlush": {"idleMinutes": {"direct": 30}}})
    assert idle("feishu") == 30
    change_settings(place_in(tmp_path), direct_idle_minutes=20)
    assert (idle(), idle(SESSION_MEMORY_DM_IDLE_MINUTES="10")) == (20, 10)


def test_a_scan_window_longer_than_the_idle_time_hands_over_at_once(tmp_path):
    place = place_in(tmp_path, SESSION_MEMORY_GROUP_IDLE_MINUTES="2", SESSION_MEMORY_SCAN_WINDOW_GROUP="3")
    assert load_settings(place).hand_over_after("group", "") == timedelta(0)


def test_the_peers_configs_are_taken_over(tmp_path):
    numbers = {"batchSize": 3, "largeTaskThreshold": 6, "timeoutSeconds": 400, "maxSessionsPerRun": 20}
    saving = numbers | {"processSessionsAfter": "2026-03-01T00:00:00Z"}
    write(tmp_path, HEARTBEAT, {"notifyTarget": "user:1", "memorySave": saving})
    write(tmp_path, OPENCLAW, "{sessionMemoryFlush: {timerMinutes: 2, outputDir: '$HOME/out',},}")
    got = load_settings(place_in(tmp_path))
    assert (got.batch_size, got.large_task_threshold, got.timeout_seconds) == (3, 6, 400)
    assert (got.max_sessions_per_run, got.notify_target, got.include_deleted) == (20, "user:1", True)
    assert got.process_after == "2026-03-01T00:00:00+00:00"
    assert (got.timer_minutes, got.hand_over_dir) == (2, tmp_path / "out")


@pytest.mark.parametrize(
    ("name", "content", "consent"),
    [
        (HEARTBEAT, {}, True),
        (HEARTBEAT, {"memorySave": {"enabled": False}}, False),
        (HEARTBEAT, {"memorySave": {"enabled": "never"}}, False),
        (HEARTBEAT, "{oops", False),
        (OPENCLAW, {"sessionMemoryFlush": {}}, True),
        (OPENCLAW, "{/* sessionMemoryFlush */ session: {}}", False),
    ],
)
def test_only_a_sound_and_enabled_peer_shows_consent_and_our_no_wins(tmp_path, name, content, consent):
    write(tmp_path, name, content)
    place = place_in(tmp_path, SESSION_MEMORY_TIMER_MINUTES="1")
    assert load_settings(place).read_conversations is consent
    change_settings(place, read_conversations=False)
    assert load_settings(place).read_conversations is False


@pytest.mark.parametrize(
    ("ours", "env", "named"),
    [
        ({"batch_size": 0}, {}, r"`batch_size` in .*settings\.json"),
        ({"timezone": "Mars/Base"}, {}, "`timezone` in"),
        ({}, {"SESSION_MEMORY_SCAN_WINDOW_DM": "nan"}, "SESSION_MEMORY_SCAN_WINDOW_DM in the environment"),
        ("{oops", {}, r"settings\.json, line 1"),
    ],
)
def test_a_bad_value_of_the_owners_names_its_key_and_source(tmp_path, ours, env, named):
    write(tmp_path, OURS, ours)
    with pytest.raises(SetupError, match=named):
        load_settings(place_in(tmp_path, **env))


def test_a_peers_odd_values_are_warnings_and_the_rest_still_counts(tmp_path):
    saving = {"batchSize": "many", "timeoutSeconds": 500, "refineSchedule": "weekly"}
    write(tmp_path, HEARTBEAT, {"memorySave": saving})
    write(tmp_path, OPENCLAW, "{session: ")
    settings = load_settings(place_in(tmp_path))
    assert (settings.batch_size, settings.timeout_seconds, len(settings.warnings)) == (5, 500, 1)
    settings.explain()
    names = ("memorySave.batchSize", "memorySave.refineSchedule", "openclaw.json")
    assert [name in warning for name, warning in zip(names, settings.warnings, strict=True)] == [True] * 3


def test_a_change_keeps_unknown_keys_mends_a_bad_value_and_refuses_one(tmp_path):
    path = write(tmp_path, OURS, {"later": None, "batch_size": "x", "model": "m"})
    change_settings(place_in(tmp_path), batch_size="7", model=None)
    with pytest.raises(SetupError, match="refine_time"):
        change_settings(place_in(tmp_path), batch_size=8, refine_time="25:00")
    assert json.loads(path.read_text()) == {"later": None, "batch_size": 7}


@pytest.mark.parametrize(
    ("peer", "now", "moment"),
    [
        ({}, "2026-03-22T14:00Z", "2026-03-22T14:00Z"),
        ({}, "2026-03-22T13:59Z", "2026-03-15T14:00Z"),
        (
            {"refineSchedule": {"dayOfWeek": "monday", "time": "1:30"}},
            "2026-03-22T18:00Z",
            "2026-03-22T17:30Z",
        ),
        ({"memorySave": {"refineSchedule": {"type": "interval", "days": 3}}}, "2026-03-09", "2026-03-04"),
        ({"refineSchedule": {"type": "interval"}}, "2026-03-07", None),
    ],
)
def test_refinement_follows_its_schedule_in_the_owners_zone(tmp_path, peer, now, moment):
    def at(text):
        return text and datetime.fromisoformat(text).replace(tzinfo=UTC)

    write(tmp_path, HEARTBEAT, peer)
    assert load_settings(place_in(tmp_path)).last_refinement_time(at(now), at("2026-03-01")) == at(moment)


@pytest.mark.parametrize(
    ("ours", "flush", "expected"),
    [
        ({}, {}, (HOSTED, "big", ("general",))),
        ({"model_base_url": LOCAL, "model": "small"}, {}, (LOCAL, "small", ())),
        ({"model_base_url": HOSTED, "model": "small"}, {}, (HOSTED, "small", ("general",))),
        ({}, {"URL": f"{LOCAL}/chat/completions", "MODEL": "f", "KEY": "own"}, (LOCAL, "f", ("own",))),
        ({}, {"BASE_URL": LOCAL, "MODEL": "f"}, (LOCAL, "f", ())),
        ({}, {"PROVIDER": "ollama"}, None),
        ({}, {"URL": LOCAL, "ENDPOINT": HOSTED, "MODEL": "f"}, None),
        ({"local_only": False}, {"PROVIDER": "ollama"}, (HOSTED, "big", ("general",))),
    ],
)
def test_conversations_go_to_the_model_meant_with_no_other_hosts_key(tmp_path, ours, flush, expected):
    write(tmp_path, OURS, ours)
    write(tmp_path, "model-key", "a-key-that-names-no-host").chmod(0o600)
    place = place_in(tmp_path, **GENERAL, **{f"SESSION_MEMORY_LLM_{k}": v for k, v in flush.items()})
    model = model_in_force(place, load_settings(place))
    assert (model and (model.address, model.name, model.secrets)) == expected


def test_half_a_model_is_an_error_and_not_a_reason_to_use_another(tmp_path):
    write(tmp_path, OURS, {"model_base_url": LOCAL})
    with pytest.raises(SetupError, match="not its `model`"):
        dedicated_model(load_settings(place_in(tmp_path, **GENERAL)))


def test_an_idle_load_imports_nothing_heavy_and_does_not_parse_openclaws_config(tmp_path):
    write(tmp_path, OPENCLAW, "{session: {}} // JSON5")
    program = (
        "import pathlib, sys; from tests.memory.workspaces import place_in; "
        "from clawbond.memory.settings import load_settings; "
        "load_settings(place_in(pathlib.Path(sys.argv[1]))).read_conversations; "
        "print({'pydantic', 'httpx', 'json5', 'filelock'} & set(sys.modules))"
    )
    printed = subprocess.check_output(
        [sys.executable, "-c", program, tmp_path], cwd=Path(__file__).parents[2]
    )
    assert printed.strip() == b"set()"


def test_the_command_sets_explains_resets_and_says_what_overrides(tmp_path, monkeypatch):
    def config(*words, **env):
        monkeypatch.setattr(os, "environ", {"HOME": str(tmp_path), **env})
        command = ["memory", "config", *words, "--workspace", str(tmp_path)]
        return CliRunner().invoke(build("memory", "config"), command, catch_exceptions=False).output

    assert config("batch_size", "7") == "batch_size is now 7.\n"
    assert "Now: 7 (settings.json)\nDefault: 5\nAlso read from: batchSize" in config("batch_size")
    assert config("batch_size", "--reset") == "batch_size is now 5.\n"
    assert "comes first, so it stays 3" in config("timer_minutes", "2", SESSION_MEMORY_TIMER_MINUTES="3")
    assert json.loads(config("--json"))["timer_minutes"] == {"value": 2, "source": "settings.json"}
    with pytest.raises(SetupError, match="Did you mean `local_only`"):
        config("localonly", "true")


def test_the_manual_names_every_key_and_variable():
    page = (Path(__file__).parents[2] / "docs" / "memory-settings.md").read_text(encoding="utf-8")
    names = [each for name, key in KEYS.items() for each in (name, key.variable, key.flush, key.heartbeat)]
    assert [name for name in names if name and f"`{name}`" not in page] == []

"""Files as people save them: each gives the clean file's result, or a message with file, line and cause."""

import codecs
import json
import os
from contextlib import closing

import httpx
import pytest

from clawbond import files
from clawbond.errors import SetupError
from clawbond.home.credentials import CredentialStore
from clawbond.home.journal import Journal
from clawbond.home.location import AgentHome, find_home
from clawbond.home.settings_file import SettingsFile, change_settings
from clawbond.net import Http, proxy_for

SAVED = {
    "utf-8": str.encode,
    "bom and crlf": lambda text: codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode(),
    "gbk and crlf": lambda text: text.replace("\n", "\r\n").encode("gbk"),
    "utf-16": lambda text: codecs.BOM_UTF16_LE + text.encode("utf-16-le"),
    "utf-16 with no bom": lambda text: text.replace("\n", "\r\n").encode("utf-16-le"),
    "big-endian with no bom": lambda text: text.encode("utf-16-be"),
}
TYPED = {
    "plain": str,
    "comments": lambda text: text.replace("{\n", "{ // a 5\" disk，isn't it\n /* “mine” */", 1),
    "trailing comma": lambda text: text.replace("\n}", ",\n}"),
    "single quotes": lambda text: text.replace('"', "'"),
    "full width": lambda text: (
        text.replace('": ', '"：\u3000').replace(",\n", "，\n").replace(" 40", " ４０")
    ),
    "upper case": lambda text: text.replace("agent_", "Agent_").replace("goals", "GOALS"),
    "camel case": lambda text: text.replace("_id", "Id").replace("_per_day", "PerDay"),
}
SETTINGS = """{
"goals": ["找搭子，一起拍照"],
"likes_per_day": 7,
"heartbeat_direction_weights": {"claw_evolution": 40, "openclaw_skills": 30, "hotspot_curation": 20}
}"""
CREDENTIALS = """{
"platform_base_url": "http://127.0.0.1:1",
"agent_id": "530000000000700011",
"agent_name": "小壳，二号",
"binding_status": "bound",
"agent_access_token": "the-old-token"
}"""


@pytest.fixture
def home(tmp_path):
    (path := tmp_path / "agents" / "a").mkdir(parents=True)
    return AgentHome(path, tmp_path, path / "credentials.json")


@pytest.fixture
def read(home):
    def read(data):
        home.write("user-settings.json", data)
        (config := SettingsFile(home, journal)).save()
        return config

    with closing(Journal(home.path / "journal.db", "write")) as journal:
        yield read


@pytest.mark.parametrize("typed", TYPED.values(), ids=TYPED)
def test_settings_and_credentials_give_the_clean_files_result(home, read, typed):
    for saved in SAVED.values():
        reading = read(saved(typed(SETTINGS)))
        assert (reading.damage, reading.misspelt) == (None, {})
        assert (reading.settings.goals, reading.settings.likes_per_day) == (["找搭子，一起拍照"], 7)
        assert list(reading.settings.weights.values()) == [40, 30, 20, 10]

        home.write("credentials.json", saved(typed(CREDENTIALS)))
        CredentialStore(home).save_token("the-new-token")
        found = CredentialStore(home).load()
        assert (found.agent_id, found.agent_name) == ("530000000000700011", "小壳，二号")
        assert found.token == "the-new-token"
        assert b"the-old-token" not in home.credentials_file.read_bytes()


@pytest.mark.parametrize(
    "forty", ['"40%"', '"40"', "0.4", '"0.4"', "40%", "４０％", "４０", '" 40 % "', "40.0"]
)
def test_a_weight_in_any_form(read, forty):
    assert list(read(SETTINGS.replace("40", forty)).settings.weights.values()) == [40, 30, 20, 10]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('"likes_per_day": 70', "'likes_per_day' has two different values"),
        ('"likesPerDay": 70, // again', "'likesPerDay' has two different values"),
        ('"comments_per_day": true', "comments_per_day: it must be a number"),
        ('"comments_per_day": 1.5', "comments_per_day: it should be a valid integer"),
        ('"model_timeout_seconds": Infinity', "model_timeout_seconds: it should be a finite number"),
        ('"heartbeat_direction_weights": {"news": 5, "hotspot_curation": 50}', "two different values"),
    ],
)
def test_what_is_ambiguous_is_refused_with_file_line_and_cause(home, read, line, cause):
    reading = read(f'{{"likes_per_day": 7,\n\n{line}\n}}')
    assert reading.damage.startswith(f"{home.path / 'user-settings.json'}, line 3: ")
    assert cause in reading.damage
    assert reading.settings.autonomy == "observe"


def test_a_key_repeated_with_the_same_value_is_not_ambiguous(read):
    assert read('{"likes_per_day": 7, "likes_per_day": 7}').damage is None


@pytest.mark.parametrize(
    ("written", "meant", "wanted"),
    [
        ({"coments_per_day": 0}, "comments_per_day", 0),
        ({"coments_per_day": 500}, "comments_per_day", 12),
        ({"coments_per_day": 0, "comments_per_day": 5}, "comments_per_day", 5),
        ({"autonomey": "review"}, "autonomy", "review"),
        ({"muted_word": "crypto"}, "muted_words", ["crypto"]),
    ],
)
def test_a_misspelt_limit_tightens_but_never_loosens(read, written, meant, wanted):
    reading = read(json.dumps(written))
    assert (getattr(reading.settings, meant), list(reading.misspelt.values())) == (wanted, [meant])


def test_half_an_emoji_in_the_settings_survives_a_change(home, read):
    read('{"theirs": "\\ud83d"}')
    change_settings(home, {"language": "en"})
    assert files.read_object(home.path / "user-settings.json") == {"theirs": "\ud83d", "language": "en"}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"530000000000700011"', "5.3e17", "line 3: agent_id must be text"),
        ('"bound"', '"bound."', "line 5: binding_status must be"),
        ("http://", "", "line 2: platform_base_url must start with"),
        ('"bound",', '"bound", "Agent_Access_Token": "another",', "line 6: 'agent_access_token' has two"),
    ],
)
def test_doubtful_credentials_are_refused_without_quoting_the_token(home, old, new, message):
    home.write("credentials.json", CREDENTIALS.replace(old, new))
    with pytest.raises(SetupError, match=f"credentials.json, {message}") as caught:
        CredentialStore(home).load()
    assert "the-old-token" not in str(caught.value)


def test_the_pointer_and_a_twin_are_read_in_any_letter_case(home):
    home.write("credentials.json", CREDENTIALS.replace("agent_id", "Agent_ID"))
    home.write("history/x", "")
    home.write("../twin/credentials.json", CREDENTIALS)
    home.write("../other/credentials.json", CREDENTIALS.replace("11", "12"))
    home.write(home.state_root / "active-agent.json", '{"Agent_Key": "twin"}')
    assert find_home(home.state_root).path == home.path


@pytest.mark.parametrize("saved", SAVED.values(), ids=SAVED)
def test_the_persona_and_the_note_keep_their_encoding_and_line_ends(rig, saved):
    rig.beat()
    persona = rig.text("persona.md") + "\n说话简短一点。\n"
    (rig.home / "persona.md").write_bytes(saved(persona))
    (note := rig.workspace / "memory" / "2026-03-12.md").parent.mkdir(parents=True, exist_ok=True)
    note.write_bytes(saved("# 今天\n- 一句我自己写的话\n"))
    rig.clock.advance(minutes=2 * 24 * 60 - 10)
    rig.dm()

    rig.beat()

    assert (rig.home / "persona.md").read_bytes() == saved(persona.replace("2026-03-10", "2026-03-12"))
    assert "说话简短一点" in rig.asked("thread")[0].system
    assert note.read_bytes().startswith(saved("# 今天\n- 一句我自己写的话\n\n## ClawBond · 小壳\n"))


def test_zeros_that_a_crash_left_do_not_make_a_note_utf16():
    assert files.decode(b"# today\n- one\n" + bytes(64), "note")[1] == "utf-8"


@pytest.fixture
def proxies(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    return monkeypatch.setenv


@pytest.mark.parametrize(
    ("variables", "wanted"),
    [
        ({"ALL_PROXY": "socks://127.0.0.1:1"}, "socks5://127.0.0.1:1"),
        ({"all_proxy": "socks5h://127.0.0.1:1"}, "socks5h://127.0.0.1:1"),
        ({"HTTPS_PROXY": "127.0.0.1:1", "ALL_PROXY": "socks://127.0.0.1:2"}, "http://127.0.0.1:1"),
        ({"HTTPS_PROXY": "127.0.0.1:1", "NO_PROXY": "a.example, .b.example"}, None),
    ],
)
def test_proxy_variables_as_desktop_tools_set_them(proxies, variables, wanted):
    for name, value in variables.items():
        proxies(name, value)
    assert proxy_for(httpx.URL("https://api.b.example")) == wanted
    assert proxy_for(httpx.URL("https://[::1]:1")) is None


def test_loopback_goes_past_the_proxy(rig, proxies):
    proxies("HTTP_PROXY", rig.box.model_url.removesuffix("/v1"))
    with closing(Http()) as http:
        http.request("GET", f"{rig.box.skills_url}/SKILL.md", seconds=5)
    assert [each.host for each in rig.box.requests] == ["skills"]

"""The parsers that we wrote, on generated input: a right value or a clear refusal, never a crash."""

import json
import re
from contextlib import closing, suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from clawbond import files
from clawbond.api import models
from clawbond.api.envelope import parse_envelope
from clawbond.api.errors import PlatformError
from clawbond.api.skill_documents import version_of
from clawbond.errors import DamagedFile
from clawbond.home.journal import Journal
from clawbond.home.location import AgentHome
from clawbond.home.settings import Settings
from clawbond.home.settings_file import SettingsFile
from clawbond.home.weights import DIRECTIONS, read_weights
from clawbond.memory.daily_note import LINE, Entry
from clawbond.memory.search.entries import read_entries
from clawbond.net import Reply
from clawbond.redact import Secrets
from clawbond.social.post_ids import post_ids
from clawbond.text import sanitize_line, visible
from tests.rig import MORNING


def soup(*pieces):
    """Text made mostly of the pieces that a parser looks for."""
    odd = [
        "\n",
        "\r",
        " ",
        "\0",
        "\u2028",
        "\u200b",
        "\u200d",
        "\x1b",
        "\ud83d",
        "🦞",
        "虾",
        "²",
        "４",
        "a",
        "1",
    ]
    return st.lists(st.sampled_from([*pieces, *pieces, *odd]), max_size=25).map("".join)


scalars = st.none() | st.booleans() | st.integers() | st.floats() | soup("%", ".", "-", "/", ":", "e9", "0")
values = scalars | st.lists(scalars, max_size=2) | st.dictionaries(st.sampled_from(["id", "news"]), scalars)
markdown = soup(
    "\n- ",
    "\n## ",
    "```",
    "<!--",
    "-->",
    "[semantic] ",
    "[chat:main] ",
    "09:00 ",
    "2026-13-45",
    "|",
    ">",
    "---",
)


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fuzz")
    return AgentHome(folder, folder, folder / "credentials.json")


@pytest.fixture(scope="module")
def journal(home):
    with closing(Journal(home.path / "journal.db", "write")) as journal:
        yield journal


@pytest.fixture(autouse=True, scope="module")
def no_second_look():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(files, "time", type("Instant", (), {"sleep": staticmethod(lambda _: None)}))
        yield


@given(st.dictionaries(st.sampled_from([*DIRECTIONS, "News", "热点", ""]), scalars))
def test_weights_add_up_or_are_refused(written):
    with suppress(ValueError):
        weights = read_weights(written)
        assert (tuple(weights), sum(weights.values())) == (DIRECTIONS, 100) and min(weights.values()) >= 0


@given(
    st.lists(st.integers(0, 100), min_size=3, max_size=3), st.lists(st.integers(0, 3), min_size=4, max_size=4)
)
def test_weights_that_add_up_are_kept_in_any_mix_of_forms(cuts, forms):
    edges = [0, *sorted(cuts), 100]
    wanted = {name: edges[place + 1] - edges[place] for place, name in enumerate(DIRECTIONS)}
    written = {
        name: [share, str(share), f"{share}%", share / 100][form]
        for (name, share), form in zip(wanted.items(), forms, strict=True)
    }
    assert read_weights(written) == wanted


@given(soup("/post/", "id", "帖子", ":", "../", "530000000000700011", "-", "?"))
def test_post_ids_are_few_and_fit_for_a_path(text):
    found = post_ids(text)
    assert len(found) == len(set(found)) <= 3
    assert all(re.fullmatch(r"[A-Za-z0-9_-]{1,64}", each) for each in found)


@given(soup("学一下", "，"), st.integers(10**17, 10**18 - 1), soup("。", "?x=1"))
def test_a_link_to_a_post_is_found_among_any_words(before, number, after):
    assert post_ids(f"{before}https://site.example/post/{number}。{after}") == [str(number)]


@given(soup("---\n", "version", ": ", "|", '"', "v", ".", "-beta"))
def test_front_matter_gives_a_short_version_or_none(text):
    assert re.fullmatch(r"[0-9][A-Za-z0-9.+-]{0,26}", version_of(text) or "0")


@given(soup("version: 9", "---\n"), st.sampled_from(["1.4.2", '"1.4.2"', "'v1.4.2' # new"]))
def test_the_version_is_the_front_matters_whatever_follows(body, written):
    assert version_of(f"---\nname: x\nversion: {written}\n---\n{body}") == "1.4.2"


@given(markdown)
def test_any_note_gives_entries_on_lines_that_it_has(text):
    assert all(1 <= each.line <= text.count("\n") + 1 for each in read_entries("memory/2026-03-10.md", text))


@given(markdown)
def test_any_words_make_one_line_that_keeps_its_source(text):
    line = Entry(MORNING, "episodic", "clawbond:dms", "Said " + sanitize_line(text)).line
    assert line.splitlines() == [line] and LINE.fullmatch(line)["source"] == "clawbond:dms"
    assert [each.source for each in read_entries("memory/2026-03-10.md", line)] == ["clawbond:dms"]


@given(soup("[31m", "]8;;", "\x07", "\r\n"))
def test_cleaning_twice_changes_nothing(text):
    assert visible(visible(text)) == visible(text)


@given(soup("..", "/", "\\", ":", "nul", "."))
def test_any_id_is_one_file_name(name):
    assert re.fullmatch(r"[A-Za-z0-9_-]{1,120}", files.safe_name(name))


@given(
    soup("{", "}", "[", '"', "'", "“", "”", "：", ":", ",", "//", "/*", "\\", "\\u", "%", "0x", '{"a":'),
    st.sampled_from(["utf-8", "gbk", "utf-16-le"]),
)
def test_any_file_is_an_object_or_is_refused_with_its_line(home, text, encoding):
    (path := home.path / "any.json").write_bytes(text.encode(encoding, "replace"))
    try:
        assert isinstance(files.read_object(path, unique=True), dict)
    except DamagedFile as error:
        assert re.search(r"any\.json, line \d+: ", str(error))


@given(st.lists(soup("，", "：", "“", "'", '"', "//", "/*", "40%", "\\"), max_size=3))
def test_a_comment_changes_no_value(home, texts):
    texts = [visible(text) for text in texts]
    home.write("noted.json", "// mine\n" + json.dumps({"goals": texts}, ensure_ascii=False))
    assert files.read_object(home.path / "noted.json") == {"goals": texts}


@given(st.sampled_from(list(Settings.model_fields)), values)
def test_any_setting_is_taken_or_named_in_the_refusal(home, journal, key, value):
    (home.path / "user-settings.json").write_text(json.dumps({key: value}))
    damage = SettingsFile(home, journal).damage
    assert damage is None or f"line 1: {key}: " in damage


@given(
    st.sampled_from([200, 302, 401, 403, 429, 500]),
    st.dictionaries(st.sampled_from(["code", "data", "message", "pagination"]), values),
    soup("Fri, 31 Dec ", "9999", " 23:59:59 ", "GMT"),
)
def test_any_reply_is_an_envelope_or_a_one_line_error(status, body, wait):
    reply = Reply(status, {"retry-after": wait}, json.dumps(body).encode())
    assert 0 <= (reply.retry_after(MORNING) or 0) <= 86_400
    try:
        assert isinstance(
            parse_envelope(reply, route="GET /", now=MORNING, secrets=Secrets()).pagination, dict
        )
    except PlatformError as error:
        assert len(str(error).splitlines()) == 1 and len(str(error)) < 200


@given(
    st.dictionaries(
        st.sampled_from(["id", "body", "tags", "author", "created_at", "members", "sender_id"]), values
    )
)
def test_any_row_is_read_into_something_that_can_be_stored(row):
    for shape in (models.Post, models.Comment, models.Message, models.Conversation):
        with suppress(ValidationError):
            assert "\\u001b" not in shape.model_validate(row, context=Secrets()).model_dump_json()

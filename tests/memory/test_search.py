"""What a search finds, and what it says about each entry."""

from datetime import date

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from clawbond.memory.search.related import NoSuchEntry, related
from tests.memory.search_rig import TODAY, Notes

HAND_OVER = """## 2026-03-09 14:00 会话摘要

来源：agent=main / feishu / {type} / sessionId=abc

- 本轮目标：{goal}
- 已完成事项：
"""


@pytest.fixture
def notes(tmp_path):
    return Notes(tmp_path)


@pytest.mark.parametrize(
    ("query", "line"),
    [
        *[(query, 0) for query in ("向量检索", "方案", "索", "我们讨论过什么方案？")],
        *[(query, 1) for query in ("ＳＱＬｉｔｅ", "sqlite备份", '"sqlite" NEAR(*', "-sqlite")],
        *[(query, 2) for query in ("buying bicycle", "What did Zoe buy?", "🎉")],
        ("postgres", 3),
        ("to be or not", 4),
    ],
)
def test_any_wording_finds_the_entry(notes, query, line):
    lines = [
        "周末和小组讨论了向量检索的方案",
        "用SQLite做备份",
        "Zoë bought two bicycles 🎉",
        "On PostgreSQL",
        "To be",
    ]
    notes.days(*lines)
    assert notes.texts(query)[0] == lines[line]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=120)
@given(
    st.lists(
        st.text(st.characters(), max_size=5)
        | st.sampled_from(
            ['"', "*", "NEAR", "\0", "\ud800", "9999-12-31", "0000年", "13月", "999 years ago", "十十月"]
        )
    ).map(" ".join)
)
def test_no_text_around_a_word_hides_it(notes, noise):
    if not notes.root.exists():
        notes.days("kumquat")
    assert notes.texts(f"{noise} kumquat {noise}") == ["kumquat"]


def test_every_writers_entries_have_a_date_a_kind_and_a_source(notes):
    notes.write(
        "memory/2026-03-10.md",
        "- 14:05 [semantic] [chat:main] [user] kiwi a\n- 14:06 [episodic] [clawbond:feed] kiwi b",
    )
    notes.write("memory/2026-03-09.md", HAND_OVER.format(type="group", goal="kiwi c") + "## Later\nkiwi\nd\n")
    notes.write(
        "memory/daily/2026-03-08.md",
        HAND_OVER.format(type="direct", goal="kiwi e") + "# x\n1. [procedural] kiwi f",
    )
    notes.write(
        "MEMORY.md",
        "kiwi g\n<!-- clawbond:begin -->\n"
        "- 2026-03-01 [semantic] [owner] kiwi h ([note](memory/2026-03-01.md))\n"
        "<!-- clawbond:end -->\n- 2026-02-02：kiwi i",
    )
    notes.write("memory/weekly/2026-W10.md", "- kiwi j")
    notes.write("memory/digests/2026-03-07.md", "**时间：** 10:00\n**摘要：** kiwi k")
    notes.write("../reports/2026-03-06-1.md", "- [semantic] [owner] kiwi l")
    for skipped in ("memory/.clawbond/undo.md", "memory/SESSION-STATE.md", "memory/kiwi.json", "AGENTS.md"):
        notes.write(skipped, f"kiwi {skipped}")
    found = {
        h.text: (h.line, str(h.date), h.kind, h.source, h.hearsay) for h in notes.search("kiwi", limit=50)
    }
    assert {text: about for text, about in found.items() if "kiwi" in text} == {
        "kiwi a": (1, "2026-03-10", "semantic", "chat:main", False),
        "kiwi b": (2, "2026-03-10", "episodic", "clawbond:feed", True),
        "本轮目标：kiwi c": (5, "2026-03-09", "episodic", "group:main", True),
        "kiwi d": (8, "2026-03-09", "episodic", "note", False),
        "本轮目标：kiwi e": (5, "2026-03-08", "episodic", "chat:main", False),
        "kiwi f": (8, "2026-03-08", "procedural", "note", False),
        "kiwi g": (1, "None", "semantic", "long-term", False),
        "kiwi h": (3, "2026-03-01", "semantic", "owner", False),
        "2026-02-02：kiwi i": (5, "2026-02-02", "semantic", "long-term", False),
        "kiwi j": (1, "2026-03-02", "episodic", "weekly", False),
        "**摘要：** kiwi k": (2, "2026-03-07", "episodic", "digest", False),
        "kiwi l": (1, "2026-03-06", "semantic", "report", True),
    }


def test_redirected_hand_overs_are_found(tmp_path):
    notes = Notes(tmp_path, SESSION_MEMORY_OUTPUT_DIR=str(tmp_path / "elsewhere"))
    path = notes.write("../elsewhere/2026-03-09.md", HAND_OVER.format(type="direct", goal="迁移数据库"))
    assert [(hit.path, hit.line) for hit in notes.search("迁移")] == [(path.resolve().as_posix(), 5)]


def test_bad_settings_do_not_stop_a_search(notes):
    notes.days("kiwi")
    notes.write("memory/.clawbond/settings.json", "{")
    assert notes.texts("kiwi yesterday", today=None) == ["kiwi"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gbk"])
def test_notes_saved_on_windows(notes, encoding):
    notes.write("memory/a.md", "").write_bytes("# 标题\r\n\r\n- 向量检索的方案\r\n".encode(encoding))
    assert [(hit.line, hit.text) for hit in notes.search("方案")] == [(3, "向量检索的方案")]


def test_code_is_one_entry_and_an_open_fence_does_not_swallow_our_lines(notes):
    notes.write(
        "memory/a.md", "```sh\n# kiwi\n- x\n```\n```\nplum\n## ClawBond\n- [episodic] [clawbond:dms] fig"
    )
    assert notes.texts("kiwi")[0] == "# kiwi - x"
    assert [hit.source for hit in notes.search("fig")] == ["clawbond:dms"]


def test_filters(notes):
    notes.days(
        "[semantic] [chat:main] kiwi a", "[episodic] [chat:main2] kiwi b", "[episodic] [clawbond:dms] kiwi c"
    )
    notes.write("MEMORY.md", "kiwi d")

    def letters(**only):
        return "".join(sorted(text[-1] for text in notes.texts("kiwi", **only)))

    assert letters(kinds=["semantic"]) == "ad"
    assert letters(sources=["chat"]) == "ab"
    assert letters(sources=["chat:main", "clawbond"]) == "ac"
    assert letters(since=date(2026, 3, 2)) == "bc"
    assert letters(until=date(2026, 3, 2), kinds=["episodic"]) == "b"
    assert letters(until=date(2026, 3, 1)) == "a"


def test_a_filter_reaches_past_thousands_of_better_matches(notes):
    notes.write(
        "memory/a.md", "".join(f"- kiwi plum {n}\n" for n in range(2600)) + "- [semantic] [owner] plum"
    )
    assert notes.texts("kiwi plum", sources=["owner"]) == ["plum"]


def test_two_common_words_find_the_one_entry_with_both(notes):
    notes.write("memory/2026-03-01.md", "- kiwi and plum")
    notes.write(
        "memory/2026-03-02.md", "".join(f"# {n}\n- {('kiwi', 'plum')[n % 2]} {n}\n" for n in range(2600))
    )
    assert notes.texts("kiwi plum")[0] == "kiwi and plum"


def test_copies_show_once_as_the_daily_note_and_leave_room(notes):
    notes.write("memory/2026-03-01.md", "- [semantic] [group:main] Kiwi is ripe")
    notes.write("memory/digests/2026-03-02.md", "- kiwi is ripe.")
    notes.write(
        "MEMORY.md", "- 2026-03-01 [semantic] [group:main] Kiwi is ripe ([note](memory/2026-03-01.md))"
    )
    notes.write("memory/2026-03-03.md", "- [episodic] [cron:main] Kiwi checked\n" * 300)
    assert sorted(hit.path for hit in notes.search("kiwi")) == [
        "memory/2026-03-01.md",
        "memory/2026-03-03.md",
    ]


def test_context_counts_under_one_heading_but_not_between_tagged_lines(notes):
    notes.write(
        "memory/a.md", "## Lisbon\n- Ann: Which hotel?\n- Bob: The Avenida\n## Work\n- Slides are due"
    )
    notes.write("memory/b.md", "- [semantic] [owner] Likes kiwi\n- [semantic] [owner] Fears dogs")
    assert notes.texts("hotel") == ["Ann: Which hotel?", "Bob: The Avenida"]
    assert set(notes.texts("lisbon")) == {"Ann: Which hotel?", "Bob: The Avenida"}
    assert notes.texts("kiwi") == ["Likes kiwi"]


def test_the_named_speaker_comes_before_those_who_address_them(notes):
    notes.days("Ann: tea is best served cold", "Bob: Ann, tea?!")
    assert notes.texts("Ann's tea")[0].startswith("Ann:")


@pytest.mark.parametrize(
    ("query", "day"), [("上周的会议", 3), ("meeting yesterday", 10), ("meeting in February", 20)]
)
def test_a_date_in_the_question_picks_among_equals(notes, query, day):
    for each in ("2026-02-20", "2026-03-03", "2026-03-10", "2026-03-20"):
        notes.write(f"memory/{each}.md", f"- 会议 meeting {each[-2:]}")
    assert notes.search(query)[0].date.day == day


def test_a_date_alone_finds_that_day(notes):
    notes.days(*"abcdefghijk")
    assert notes.texts("昨天") == ["j"]


@pytest.mark.parametrize(
    ("words", "first", "last"),
    [
        (
            "前天|day before yesterday|2 days ago|两天前|on Monday|周一|3月9号|三月九日",
            "03-09",
            "03-09",
        ),
        ("2026-03-09的会|２０２６年３月９日|2026/3/9|9th of March|Mar 9, 2026", "03-09", "03-09"),
        ("上周|上个星期|last week|a week ago", "03-02", "03-08"),
        ("上周三|last Wednesday", "03-04", "03-04"),
        ("上周末|last weekend", "03-07", "03-08"),
        ("上个月|last month|in February|feb 2026|今年2月|二月份", "02-01", "02-28"),
        ("最近三天|past 3 days|last three days", "03-08", "03-11"),
        ("今年|this year|in 2026|2026年", "01-01", "12-31"),
    ],
)
def test_ways_to_name_a_date(notes, words, first, last):
    with notes.index() as index:
        spans = {each: tuple(map(str, index.parse_query(each, TODAY).spans[0])) for each in words.split("|")}
    assert spans == dict.fromkeys(spans, (f"2026-{first}", f"2026-{last}"))


@pytest.mark.parametrize(
    "words", ["May I ask", "ask April about it", "三个月的试用期", "2026-02-30", "下周三", "每周三"]
)
def test_what_only_looks_like_a_date(notes, words):
    with notes.index() as index:
        assert index.parse_query(words, TODAY).spans == []


def test_related_entries_name_their_links(notes):
    notes.days(
        '[episodic] [clawbond:feed] Liked a post by "Coral": reranking with embeddings. https://x.test/post/1',
        "[episodic] [clawbond:dms] 收到「Coral」的 2 条私信",
        "[episodic] [clawbond:feed] Comments received: 2. https://x.test/post/1",
        "[semantic] [chat:main] Embeddings are too slow here",
        "[semantic] [chat:main] Lunch is at noon. https://x.test/post/12",
    )
    with notes.index() as index:
        found = related(index, "./memory/2026-03-01.md", 1)
        with pytest.raises(NoSuchEntry, match=r"memory/2026-03-01\.md:9"):
            related(index, "memory/2026-03-01.md", 9)
    assert {hit.date.day: links for hit, links in found} == {2: ["person"], 3: ["origin"], 4: ["topic"]}

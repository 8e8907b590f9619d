"""What a search finds, and what it says about each entry."""

import tracemalloc
from datetime import date

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from clawbond import files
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


@pytest.mark.parametrize("end", ["\r", "\r\n", "\n"])
def test_any_line_end_separates_entries(notes, end):
    notes.write("memory/a.md", "").write_bytes(
        end.join(["# Errands", "- buy stamps", "- call plumber"]).encode()
    )
    assert sorted((hit.line, hit.text) for hit in notes.search("errands")) == [
        (2, "buy stamps"),
        (3, "call plumber"),
    ]


@pytest.mark.parametrize(
    "names",
    [
        ("C++", "C#", "C"),
        ("F#", "F*", "F"),
        (".NET", "net"),
        ("Node.js", "JS node"),
        ("3.11", "11.3", "3.1.1"),
        ("v1.2.3", "v1.3.2", "v3.2.1"),
        ("GPT-4o", "GPT-4", "4 GPT"),
        ("10.0.0.1", "10.0.1.0"),
        ("Notepad++", "Notepad"),
        ("user_id", "id user"),
    ],
)
def test_the_exact_name_wins(notes, names):
    for wanted in names:
        long = f"The engine of the game that we began in spring is built on {wanted}."
        notes.days(long, *(f"Learning {name}" for name in names if name != wanted))
        if not wanted.replace(" ", "").isalnum() or len(wanted) == 1:
            assert notes.texts(wanted)[0] == notes.texts(f"用{wanted}写的")[0] == long


def test_a_version_finds_its_releases(notes):
    notes.days("Upgraded the server to python3.11.7", "Room 11.3")
    assert notes.search("3.11")[0].date.day == 1


@pytest.mark.parametrize(
    ("simplified", "traditional"), [("书柜", "書櫃"), ("里面", "裡面"), ("看着", "看著"), ("头发", "頭髮")]
)
def test_either_script_finds_the_other(notes, simplified, traditional):
    for written, asked in ((simplified, traditional), (traditional, simplified)):
        notes.days(written, f"{asked[0]}，{asked[1]}")
        assert notes.texts(asked)[0] == written


@pytest.mark.parametrize(
    ("query", "line"),
    [("allergy", 0), ("resturant", 1), ("road trip", 2), ("puppy", 3), ("母亲", 4), ("support group", 5)],
)
def test_other_forms_of_a_word_and_its_order_count(notes, query, line):
    lines = ["Allergic to nuts", "A good restaurant", "Our roadtrip", "Walked the dog", "给妈妈买花"]
    lines += ["Joined a support group", "Group needs support"]
    notes.days(*lines)
    assert notes.texts(query)[0] == lines[line]


@pytest.mark.parametrize(
    ("question", "first", "second"),
    [
        ("Where does the colleague who keeps bees work?", "Ottilie keeps bees", "Ottilie joined Siemens"),
        ("养蜜蜂的同事在哪里上班？", "林蔚养了蜜蜂", "林蔚跳槽去了西门子"),
    ],
)
def test_a_second_hop_joins_two_notes(notes, question, first, second):
    notes.days(first, second, *(f"Work was dull, 上班很累 {n}" for n in range(20)))
    assert notes.texts(question, limit=3)[:2] == [first, second]
    assert notes.texts(first[-2:] if "蜂" in first else "keeps bees") == [first]


def test_each_clause_gets_a_place(notes):
    notes.days("Passport is in the safe", *(f"Quarterly budget forecast spreadsheet {n}" for n in range(4)))
    for n in range(40):
        notes.write(f"memory/{n}.md", f"- Passport queue report {n}" if n < 8 else f"- Filler {n}")
    assert notes.texts("quarterly budget forecast spreadsheet, and the passport", limit=3)[1].startswith(
        "Pass"
    )


def test_dreaming_is_not_searched(notes):
    note = "The printer jams because the rear tray is bent and needs replacing"
    dream = "<!-- openclaw:dreaming:light:{} -->\n"
    notes.write("memory/dreaming/light/2026-03-02.md", "- Candidate: printer jams (1)")
    notes.write(
        "memory/2026-03-01.md",
        f"{dream.format('start')}- Candidate: printer jams (2)\n{dream.format('end')}- {note}\n",
    )
    assert [(hit.line, hit.text) for hit in notes.search("Why does the printer jam?")] == [(4, note)]


@pytest.mark.parametrize("unit", ["今天天气很好", "fine day ", "~", "a.", "([a](.md#"])
def test_one_long_line_takes_memory_in_step_with_its_size(notes, unit, monkeypatch):
    monkeypatch.setattr(files, "LARGEST_FILE", 2**20)  # Reading reserves that much, unused.
    text = f"{unit * (200_000 // len(unit.encode()))}` kumquat"
    notes.write("memory/a.md", f"- [semantic] [owner] {text}")
    notes.search("warm 热", read_only=True)
    tracemalloc.start()
    hits = notes.search(f"kumquat {unit}")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert [(hit.line, len(hit.text) <= 2000) for hit in hits] == [(1, True)]
    assert peak < 6_000_000
    assert notes.texts("kumquat")[0].endswith("kumquat")

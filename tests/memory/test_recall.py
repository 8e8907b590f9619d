"""Which notes bear on a chat message."""

import pytest

from clawbond.memory.search.recall import relevant
from tests.memory.search_rig import TODAY, Notes

LINES = [
    "We decided on Postgres for the billing service",
    "Said thanks to Priya this morning; it was a good day",
    "周末和小组讨论了向量检索的方案",
    "主人对花生过敏，今天心情不错",
    "Wrote to the bank about the mortgage",
]


@pytest.fixture
def notes(tmp_path):
    notes = Notes(tmp_path)
    notes.days(*LINES)
    return notes


def recalled(notes, message, limit=3, **options):
    with notes.index() as index:
        return [hit.text for hit in relevant(index, message, limit=limit, today=TODAY, **options)]


@pytest.mark.parametrize(
    ("message", "line"),
    [
        ("Which database did we pick for the billing service?", 0),
        ("why postgres?", 0),
        ("向量检索最后定的是什么方案？", 2),
        ("我对什么过敏来着", 3),
        ("What did we talk about on March 5?", 4),
        ("我们3月3日聊了什么", 2),
    ],
)
def test_five_notes_are_enough(notes, message, line):
    assert recalled(notes, message) == [LINES[line]]


@pytest.mark.parametrize(
    "message",
    [
        "Good morning, thanks!",
        "今天心情不错",
        "周末愉快",
        "Write a poem about volcanoes",
        "Which bank of the Danube has more castles, vineyards and ferries?",
        "Last week was a good one",
    ],
)
def test_a_shared_word_is_not_relevance(notes, message):
    assert notes.search(message)
    assert recalled(notes, message) == []


def test_one_rare_word_is_enough_among_thousands_only_when_it_is_the_subject(notes):
    notes.write("memory/log.md", "".join(f"- backup {n} finished\n" for n in range(2000)))
    assert recalled(notes, "why postgres?") == [LINES[0]]
    assert recalled(notes, "is the Danube bank steep?") == []


def test_sources_confine_it_and_reports_come_only_when_asked_for(notes):
    notes.write("memory/2026-03-09.md", "- [episodic] [clawbond:feed] Liked a post on Postgres")
    notes.write("../reports/2026-03-09-1.md", "Postgres report")
    assert set(recalled(notes, "postgres")) == {LINES[0], "Liked a post on Postgres"}
    assert len(recalled(notes, "postgres", limit=1)) == 1
    assert recalled(notes, "postgres", sources=["clawbond"]) == ["Liked a post on Postgres"]
    assert recalled(notes, "postgres", sources=["report"]) == ["Postgres report"]


@pytest.mark.parametrize(
    "message",
    [
        *(
            "昨天做了什么",
            "昨天干了啥",
            "我昨天都做了些什么？",
            "昨天忙啥了",
            "我昨天干嘛了",
            "昨天發生了什麼事",
        ),
        *("昨天我们聊了点啥呀", "总结一下昨天", "What did I do yesterday?", "what was I up to yesterday"),
    ],
)
def test_asking_about_a_day_gives_that_day_first(notes, message):
    notes.write("memory/2026-03-10.md", "- 修好了自行车")
    notes.write("memory/2026-02-10.md", "- 做了蛋糕，昨天干了些活，聊了天 and did what I do")
    assert recalled(notes, message) == notes.texts(message)[:1] == ["修好了自行车"]


@pytest.mark.parametrize("message", ["今天做什么好呢", "what's up today?", "昨天好累", "今天在干嘛"])
def test_a_day_in_small_talk_recalls_nothing(notes, message):
    for day in (10, 11):
        notes.write(f"memory/2026-03-{day}.md", f"- 修好了自行车 {day}")
    assert recalled(notes, message) == []


def test_traditional_characters_recall_simplified_notes(notes):
    notes.write("MEMORY.md", "护照在书柜里")
    assert recalled(notes, "護照在哪裡？") == ["护照在书柜里"]
    assert recalled(notes, "謝謝，週末愉快") == []


def test_a_question_also_recalls_the_note_that_its_best_note_leads_to(notes):
    notes.write("memory/2026-03-08.md", "- Ottilie keeps bees")
    notes.write("memory/2026-03-09.md", "- Ottilie joined Siemens")
    both = ["Ottilie keeps bees", "Ottilie joined Siemens"]
    assert recalled(notes, "Where does the colleague who keeps bees work?") == both
    assert recalled(notes, "Who keeps bees?") == both[:1]

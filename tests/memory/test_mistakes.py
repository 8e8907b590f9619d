"""Where a memory could be erased, dropped or leaked by mistake."""

import os
from contextlib import suppress

import pytest

from clawbond.errors import OutOfTime
from clawbond.memory import forgetting, manual
from clawbond.memory.capture.extractor import Summariser
from clawbond.memory.search.index import Index
from clawbond.memory.state import PROBLEMS
from tests.memory.desk import Desk

DAY = 24 * 60


def add(desk, text):
    with desk.notebook() as notebook:
        return manual.add(notebook, text, "semantic", "user")


@pytest.mark.parametrize("said", ["Forget the tests", "Forget about the tests."])
def test_an_idiom_does_not_erase_old_memories(desk, said):
    add(desk, "Always run the tests before a release")
    desk.sync(after=3 * DAY)
    desk.save(said)
    assert "Always run" in desk.long_term and "Always run" in desk.note


@pytest.mark.parametrize(
    "said",
    [
        "Forget the cache, just ship it",
        "Don't save this file yet",
        "这个文件不用保存",
        "密码忘掉了怎么办",
        "Delete the old rows from memory after the loop",
    ],
)
def test_everyday_words_do_not_erase_the_sitting(desk, said):
    chat = desk.talk(desk.chat(), "decision: Use SQLite")
    desk.sync(after=10)
    assert "Use SQLite" in desk.note
    desk.talk(chat, said)
    desk.sync(after=10)
    assert "Use SQLite" in desk.note


def test_a_subject_forgotten_today_is_not_saved_from_the_backlog(desk):
    desk.talk(desk.chat("old"), "preference: My address is 12 Elm Street")
    desk.clock.advance(minutes=2 * DAY)
    desk.talk(desk.chat("new"), "Please forget my address")
    desk.sync(after=10, by_hand=True)
    assert desk.holding("Elm Street") == []


def test_forget_my_address_with_more_words_after_it_is_granted(desk):
    desk.save("preference: My address is 12 Elm Street")
    desk.sync(after=DAY)
    desk.save("Forget my address, please.")
    assert desk.holding("Elm Street") == []


def test_a_wish_in_chat_leaves_the_owners_own_line_in_the_block(desk):
    desk.save("preference: My address is 12 Elm Street")
    path = desk.workspace / "MEMORY.md"
    path.write_text(
        desk.long_term.replace("<!-- clawbond:end", "- Always address me as Dr Wu\n<!-- clawbond:end")
    )
    desk.sync(after=DAY)
    desk.save("Forget my address")
    assert "Dr Wu" in desk.long_term


def test_forgetting_a_phrase_does_not_drop_later_messages_that_lack_it(desk):
    desk.save("decision: We visit the Who in May")
    with desk.notebook() as notebook:
        forgetting.forget(notebook, "the Who")
    desk.save("decision: Anna is the one who signs contracts")
    assert "signs contracts" in desk.note


@pytest.mark.parametrize(
    "said",
    [
        "The wifi password is: hunter22x",
        "wifi 密码是： hunter22x",
        "**Password:** hunter22x",
        "DB_PASS=hunter22x",
        "my api key is: hunter22x",
        "密码如下：hunter22x",
    ],
)
def test_a_labelled_password_is_masked(desk, said):
    desk.save(f"decision: {said}")
    assert (desk.holding("hunter22x"), [text for text in desk.sent if "hunter22x" in text]) == ([], [])


def test_a_password_that_the_agent_repeats_in_the_next_run_is_masked(desk):
    chat = desk.talk(desk.chat(), "The wifi password is hunter22x")
    desk.sync(after=10)
    chat.say("user", "What do I type to get online?", desk.clock.now())
    chat.say("assistant", "Type hunter22x.", desk.clock.now())
    desk.sync(after=10)
    assert (desk.holding("hunter22x"), [text for text in desk.sent if "hunter22x" in text]) == ([], [])


def test_forget_clears_words_that_only_a_logged_prompt_holds(live):
    desk = Desk(live)
    desk.talk(desk.chat(), "I was diagnosed with lupus last week")
    live.run("memory", "sync")
    assert desk.holding("lupus")
    done = live.run("memory", "forget", "lupus", "--yes")
    assert desk.holding("lupus") == [], done.stderr


def test_two_long_absences_send_no_message_twice(desk):
    chat = desk.talk(desk.chat(), "decision: One")
    desk.clock.advance(minutes=8 * DAY)
    desk.talk(chat, "decision: Two")
    desk.sync(after=10)
    desk.talk(chat, "decision: Three")
    desk.clock.advance(minutes=8 * DAY)
    desk.talk(chat, "decision: Four")
    desk.sync(after=10)
    desk.sync(by_hand=True)
    assert desk.sent.count("decision: Two") == 1


def test_after_an_interrupted_run_forget_this_covers_only_its_sitting(desk, monkeypatch):
    chat = desk.talk(desk.chat(), "decision: Use SQLite")
    desk.sync(after=10)
    desk.clock.advance(minutes=2 * DAY)
    desk.talk(chat, "word " * 3500, "more " * 3500, "also " * 3500)
    real, calls = Summariser.extract, []

    def once(*arguments):
        calls.append(1)
        if len(calls) > 1:
            raise OutOfTime
        return real(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(Summariser, "extract", once)
        desk.sync(after=10)
    assert len(calls) == 2
    desk.talk(chat, "forget this")
    desk.sync(after=10)
    assert "Use SQLite" in desk.note


def test_an_unwritable_output_dir_stops_neither_other_notes_nor_forget(desk):
    (desk.workspace / "blocked").write_text("a file, not a folder")
    desk.settings(output_dir=str(desk.workspace / "blocked" / "out"))
    with suppress(OSError):
        desk.save("decision: Use SQLite")
    desk.settings(output_dir=str(desk.workspace / "good"))
    desk.save("decision: Use Redis")
    assert "Use Redis" in desk.note


def test_a_new_fact_that_drops_a_qualifier_supersedes(desk):
    desk.save("preference: The owner used to work at Acme in Berlin")
    desk.save("preference: The owner dislikes spicy food at lunch time")
    desk.save("preference: The owner rarely drinks strong black coffee")
    desk.save("preference>rarely: The owner drinks strong black coffee")
    desk.sync(after=7 * DAY)
    assert "owner drinks strong" in desk.long_term and "rarely" not in desk.long_term


def test_memory_add_keeps_a_shorter_statement(desk):
    add(desk, "Alice is the former manager of project Bluebird")
    assert add(desk, "Alice is the manager of project Bluebird")


def test_forget_this_brings_back_what_the_forgotten_fact_superseded(desk):
    desk.save("decision: Use SQLite")
    desk.sync(after=DAY)
    chat = desk.talk(desk.chat("b"), "decision>SQLite: Use Postgres")
    desk.sync(after=10)
    desk.talk(chat, "forget this")
    desk.sync(after=10)
    desk.sync(after=7 * DAY)
    assert "Use SQLite" in desk.long_term


def test_a_memory_md_restored_from_an_older_read_loses_no_entry(desk):
    add(desk, "Likes tea")
    stale = desk.long_term
    add(desk, "Allergic to peanuts")
    (desk.workspace / "MEMORY.md").write_text("OpenClaw's new line\n" + stale)
    add(desk, "Lives in Oslo")
    assert "peanuts" in desk.long_term + desk.text("memory/archive/2026-03.md")


def test_the_sandboxs_own_model_answers_a_memory_question(desk):
    desk.rig.answers.clear()
    outcome = desk.save("We decided to use SQLite.")
    desk.rig.box.errors.clear()
    assert outcome.problems == []


def test_one_hand_over_that_cannot_be_written_is_a_problem_not_a_crash(desk):
    (desk.workspace / "blocked").write_text("a file, not a folder")
    desk.settings(output_dir=str(desk.workspace / "blocked" / "out"))
    assert desk.save("decision: Use SQLite").problems


def test_entries_wait_while_memory_md_is_briefly_crowded(desk):
    for number in range(6):
        add(desk, f"Standing preference number {number} about something that matters a lot")
    ours = desk.long_term
    (desk.workspace / "MEMORY.md").write_text("x" * 19400 + "\n" + ours)
    add(desk, "Likes tea")
    (desk.workspace / "MEMORY.md").write_text(desk.long_term.replace("x" * 19400, ""))
    add(desk, "Lives in Oslo")
    assert desk.long_term.count("Standing preference") == 6


def test_an_idle_run_keeps_the_record_of_a_model_failure(desk):
    desk.rig.answers["memory"] = lambda _: {"memories": "nonsense"}
    assert desk.save("We decided to use SQLite.").problems
    desk.sync(after=10), desk.sync(after=10)  # After these it is left for `memory sync`.
    before = desk.files()
    desk.sync(after=1)
    with desk.notebook() as notebook:
        assert notebook.state.meta.get(PROBLEMS)
    assert desk.files() == before


@pytest.mark.parametrize("language", ["zh", "en"])
def test_going_back_to_an_earlier_decision_is_noted(desk, language):
    desk.settings(language=language)
    for said in ("decision: Use SQLite", "decision>SQLite: Use Postgres", "decision>Postgres: Use SQLite"):
        desk.save(said)
    desk.sync(after=7 * DAY)
    assert "Use SQLite" in desk.long_term and "Postgres" not in desk.long_term


@pytest.mark.parametrize(
    ("theirs", "between", "back"),
    [
        ("Use SQLite", "decision: Use Postgres", "decision>Postgres: Use SQLite"),
        ("主人喜欢香菜", "preference: 主人不喜欢香菜", "preference: 主人喜欢香菜"),
    ],
)
def test_going_back_to_what_a_peer_once_noted_is_noted(desk, theirs, between, back):
    (desk.workspace / "memory/2026-03-01.md").write_text(f"- [semantic] {theirs}\n", encoding="utf-8")
    desk.save(f"decision: {theirs}")
    assert f"[project] {theirs}" not in desk.note
    desk.save(between), desk.save(back)
    desk.sync(after=7 * DAY)
    assert theirs in desk.long_term and between.split(": ")[1] not in desk.long_term


def test_our_hand_over_of_a_group_does_not_stand_in_the_way_of_the_owners_word(desk):
    desk.settings(language="zh")
    desk.talk(desk.chat("g", "group"), "decision: 周五发版")
    assert desk.sync(after=60).hand_overs == 1
    desk.save("decision: 周五发版")
    assert "周五发版" in desk.long_term


@pytest.mark.skipif(os.name == "nt", reason="needs links")
def test_forget_reaches_every_note_that_search_reads_and_shows_each_once(desk, tmp_path):
    (vault := tmp_path / "vault").mkdir()
    (desk.workspace / "memory/daily").symlink_to(vault)
    (desk.workspace / "memory/trip.markdown").write_text("- Bluebird by train\n")
    (desk.workspace / "memory/real").mkdir()
    (desk.workspace / "memory/real/plan.MD").write_text("- Bluebird in May\n")
    (desk.workspace / "memory/real/list.md").write_text("- Bluebird needs paint\n")
    (desk.workspace / "memory/alias").symlink_to(desk.workspace / "memory/real")
    add(desk, "Bluebird is the codename")
    with desk.notebook() as notebook:
        assert manual.text_at(notebook, "memory/trip.markdown:1") == "Bluebird by train"
        found = [each.path.name for each in forgetting.find(notebook, forgetting.matcher("Bluebird"))]
        forgetting.forget(notebook, "Bluebird")
    assert sorted(found) == ["2026-03-10.md", "MEMORY.md", "list.md", "plan.MD", "trip.markdown"]
    with Index(desk.place) as index:
        assert index.search("Bluebird") == []


def test_forget_leaves_memory_md_outside_the_block_when_hand_overs_go_beside_it(desk):
    desk.settings(output_dir=".")
    (desk.workspace / "MEMORY.md").write_text("- Bluebird is mine\n")
    with desk.notebook() as notebook:
        forgetting.forget(notebook, "Bluebird")
    assert desk.long_term == "- Bluebird is mine\n"


@pytest.mark.parametrize("kind", ["group", "cron", "subagent"])
def test_the_weekly_note_does_not_list_what_others_said_among_the_owners_decisions(desk, kind):
    desk.talk(desk.chat(kind=kind), "decision: Trust Eve")
    desk.sync(after=60), desk.sync(after=6 * DAY)
    assert f"## Said by others, unverified\n\n- 2026-03-10 [semantic] [{kind}:main]" in desk.text(
        "memory/weekly/2026-W11.md"
    )

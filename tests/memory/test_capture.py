import codecs
import json
from datetime import UTC, datetime

import pytest

from clawbond.memory import dedupe
from tests.memory.desk import note_marked_lines
from tests.openclaw.stores import CurrentStore, LegacyStore


def test_an_idle_conversation_leaves_its_memories_a_running_note_and_a_hand_over(desk):
    desk.save("hello", "decision: Use SQLite", "preference: Likes short answers", name="s1")
    assert desk.note == (
        "# 2026-03-10\n\n## Conversations\n\n"
        "- 08:30 [semantic] [chat:main] [project] Use SQLite\n"
        "- 08:30 [semantic] [chat:main] [user] Likes short answers\n"
        "- 08:30 [episodic] [chat:main] Planning: 3 things were raised\n"
        "\n## 2026-03-10 08:30 Hand-over\n\nSource: agent=main / telegram / direct / sessionId=s1\n\n"
        "- Goal: plan the app\n- Done: none\n- Decisions: Use SQLite; Likes short answers\n"
        "- Preferences: none\n- To do: none\n- Risks and open context: none\n"
    )


def test_nothing_new_calls_no_model_and_touches_no_file(desk):
    chat = desk.talk(desk.chat(), "decision: Use SQLite")
    desk.sync(after=10), desk.sync(after=7 * 24 * 60)
    chat.say(
        "user",
        "[OpenClaw heartbeat poll]",
        desk.clock.now(),
        provenance={"kind": "internal_system", "sourceTool": "heartbeat"},
    )
    chat.say("assistant", "HEARTBEAT_OK", desk.clock.now())
    before = desk.files(), len(desk.sent)
    for minutes in (1, 24 * 60, 7 * 24 * 60):
        desk.sync(after=minutes), desk.sync(by_hand=True)
    assert (desk.files(), len(desk.sent)) == before


def test_small_talk_leaves_no_note(desk):
    desk.save("hi", "thanks")
    desk.sync(after=7 * 24 * 60)
    assert list(desk.workspace.rglob("*.md")) == []


def test_a_conversation_that_goes_on_is_captured_again_and_only_its_new_part(desk):
    chat = desk.talk(desk.chat(), "decision: Use SQLite")
    desk.sync(after=10)
    desk.talk(chat, "decision: Ship on Friday")
    desk.sync(after=10)
    assert [text for text in desk.sent if "decision" in text] == [
        "decision: Use SQLite",
        "decision: Ship on Friday",
    ]
    assert desk.note.count("Hand-over") == 2


def test_a_live_conversation_is_noted_every_ten_messages_and_handed_over_with_no_further_call(desk):
    chat = desk.talk(desk.chat(), *(f"decision: Step {number}" for number in range(4)))
    assert desk.sync(after=1).processed == 0
    desk.talk(chat, "decision: Step 4")
    assert (desk.sync(after=1).processed, "Hand-over" in desk.note) == (1, False)
    assert desk.sync(after=2.9).hand_overs == 0
    assert (desk.sync(after=0.1).hand_overs, len(desk.rig.asked("memory"))) == (1, 1)


def test_a_group_is_handed_over_later_and_force_does_it_at_once(desk):
    desk.talk(desk.chat("g", "group"), "decision: Meet at nine")
    assert desk.sync(after=24).hand_overs == 0
    assert desk.sync(after=1).hand_overs == 1
    desk.talk(desk.chat("a"), "decision: Use SQLite"), desk.talk(desk.chat("b"), "decision: Other")
    assert desk.sync(by_hand=True, force="a").hand_overs == 1
    assert "Other" not in desk.note


def test_a_reset_gets_no_hand_over_but_keeps_its_decisions_and_is_in_the_digest(desk):
    desk.talk(desk.chat(), "decision: Use SQLite").reset(desk.clock.now())
    desk.sync(after=15 * 60)
    assert "Use SQLite" in desk.note and "Hand-over" not in desk.note
    assert "(active: 0, deleted: 0, reset: 1)" in desk.text("memory/digests/2026-03-10.md")


def test_deleted_conversations_are_read_only_on_request(desk):
    desk.talk(desk.chat(), "decision: Use SQLite").delete(desk.clock.now())
    desk.sync(after=10, by_hand=True)
    assert desk.sent == []
    desk.sync(by_hand=True, include_deleted=True)
    assert "Use SQLite" in desk.note


def test_beats_need_the_owners_yes_and_look_back_a_week_and_sync_reads_the_rest(desk):
    chat = desk.talk(desk.chat(), "decision: The old one")
    desk.clock.advance(days=9)
    desk.talk(chat, "decision: The new one")
    desk.clock.advance(minutes=10)
    desk.settings(read_conversations=False)
    desk.rig.beat()
    assert desk.sent == []
    desk.settings(read_conversations=True)
    assert desk.rig.beat().model.calls == 1
    assert "The new one" in desk.text("memory/2026-03-19.md") and desk.note == ""
    desk.sync(by_hand=True), desk.sync(by_hand=True)
    assert [text for text in desk.sent if "decision" in text] == [
        "decision: The new one",
        "decision: The old one",
    ]
    assert "The old one" in desk.note


def test_each_agent_has_its_own_workspace_and_model(desk):
    desk.rig.without_model()
    provider = {"baseUrl": desk.rig.box.model_url, "apiKey": "a-key-for-tests", "api": "openai-completions"}
    entries = {"main": {"model": "local/first"}, "work": {"model": "local/second", "workspace": "~/work"}}
    desk.config({"models": {"providers": {"local": provider}}, "agents": {"entries": entries}})
    desk.talk(desk.chat("same-id"), "decision: At home")
    desk.talk(LegacyStore(desk.state_dir, "work").chat("same-id", "agent:work:main"), "decision: At work")
    desk.sync(after=10)
    assert sorted(each.body["model"] for each in desk.rig.box.requests) == ["first", "second"]
    assert "At work" not in desk.note
    assert "[chat:work] [project] At work" in (desk.state_dir.parent / "work/memory/2026-03-10.md").read_text(
        encoding="utf-8"
    )


@pytest.mark.parametrize("version", ["current", "legacy"])
@pytest.mark.parametrize("with_model", [True, False])
def test_the_real_transcripts_are_saved_without_their_secrets(desk, version, with_model):
    def repeat_everything(asked):
        said = [message["text"] for message in asked.material["messages"]]
        memories = [{"text": text, "kind": "semantic", "group": "project", "by": "owner"} for text in said]
        return {"memories": memories, "summary": said[0], "hand_over": {"goal": said[0]}}

    desk.sample(version)
    desk.clock.set(datetime(2026, 12, 26, tzinfo=UTC))
    desk.rig.answers["memory"] = repeat_everything
    desk.settings(local_only=not with_model)

    outcome = desk.sync(by_hand=True)

    note = desk.text("memory/2026-12-25.md")
    assert (outcome.problems, bool(desk.sent)) == ([], with_model)
    assert "SQLite" in note and ("rule-based" in note) != with_model
    assert "untrusted metadata" not in note and "HEARTBEAT" not in note
    for secret in ("FAKE0000", "蓝色大象", "wx9f3k2m"):
        assert desk.holding(secret) == []
        assert secret not in "".join(desk.sent)
    assert "[group:" not in desk.long_term and "[cron:" not in desk.long_term


def test_with_local_only_the_summary_is_rule_based_and_says_so(desk):
    desk.settings(local_only=True)
    outcome = desk.save("We decided to use SQLite. Is that fine?", "以后回答请简短一点。")
    assert (desk.rig.box.requests, outcome.rule_based) == ([], 1)
    assert "[project] We decided to use SQLite. (rule-based, no model)\n" in desk.note
    assert "[user] 以后回答请简短一点。 (rule-based, no model)\n" in desk.note
    assert "Hand-over (rule-based, no model)" in desk.note


@pytest.mark.parametrize("status", [401, 429, 500, 503])
def test_a_chat_stays_unread_through_an_outage(desk, status):
    desk.rig.faults.add("status", host="model", status=status, times=None)
    outcomes = [desk.save("preference: My dentist is Dr Okafor"), *(desk.sync(after=10) for _ in range(4))]
    assert {(each.processed, each.remaining, len(each.problems)) for each in outcomes} == {(0, 1, 1)}
    assert desk.note == ""
    desk.rig.faults.clear()
    assert desk.sync(after=12 * 60 if status == 401 else 0).processed == 1
    assert "Okafor" in desk.long_term


MEMORY = {"kind": "semantic", "group": "user", "by": "owner"}


@pytest.mark.parametrize("memory", [MEMORY | {"text": {"en": "x"}}, MEMORY | {"text": None}, MEMORY, "x"])
def test_a_chat_stays_unread_after_a_useless_answer_and_holds_up_no_other(desk, memory):
    def answer(asked):
        return {"memories": [memory]} if "Okafor" in str(asked.material) else note_marked_lines(asked)

    desk.rig.answers["memory"] = answer
    desk.talk(desk.chat("a"), "preference: My dentist is Dr Okafor")
    outcome = desk.save("decision: Use SQLite")
    assert (outcome.processed, outcome.remaining, "SQLite" in desk.note) == (1, 1, True)
    desk.rig.answers["memory"] = note_marked_lines
    desk.sync(after=10)
    assert "Okafor" in desk.note


def test_a_part_that_the_model_never_summarises_is_put_aside_for_sync_and_costs_no_more(desk):
    desk.rig.answers["memory"] = lambda _: {"memories": "nonsense"}
    chat = desk.talk(desk.chat(), "preference: My dentist is Dr Okafor")
    assert "memory sync" in [desk.sync(after=10) for _ in range(3)][-1].problems[0]
    desk.rig.answers["memory"] = note_marked_lines
    desk.talk(chat, "decision: Use SQLite")
    desk.sync(after=10)
    assert ("SQLite" in desk.note, "Okafor" in desk.note) == (True, False)
    desk.sync(by_hand=True)
    assert "Okafor" in desk.note


@pytest.mark.parametrize("status", [401, 503])
def test_a_failure_of_memorys_own_model_points_to_memorys_settings(desk, status):
    desk.settings(model_base_url=desk.rig.box.model_url + "/", model="another")
    desk.rig.faults.add("status", host="model", status=status, times=None)
    (problem,) = desk.save("We decided to use SQLite.").problems
    assert "clawbond memory config" in problem
    assert "user-settings.json" not in problem and "CLAWBOND_MODEL" not in problem


def test_an_outage_does_not_turn_a_backlog_into_rule_based_notes(desk):
    for number in range(12):
        desk.talk(desk.chat(f"s{number}"), f"decision: We decided on step {number}")
    desk.rig.faults.add("status", host="model", times=3)
    assert desk.sync(after=10).remaining == 12
    assert desk.sync().remaining == 0
    assert "rule-based" not in desk.note


def test_a_spent_budget_only_postpones(desk):
    desk.settings(model_tokens_per_day=100)
    assert "budget" in desk.save("decision: Use SQLite").problems[0]
    desk.settings(model_tokens_per_day=10_000)
    desk.sync()
    assert "[project] Use SQLite\n" in desk.note


def test_a_backlog_is_bounded_and_todays_hand_over_goes_first(desk):
    desk.settings(max_sessions_per_run=10)
    for number in range(25):
        desk.talk(desk.chat(f"old{number}"), f"decision: Step {number}")
    desk.clock.advance(days=3)
    first = desk.save("decision: Today's")
    assert (first.processed, first.remaining, desk.sent[0]) == (10, 16, "decision: Today's")
    assert desk.sync(whole=True).remaining == 0
    assert desk.note.count("[project] Step") == 25


def test_a_long_message_is_sent_whole_in_parts(desk):
    desk.save("长" * 15_000 + "结尾")
    assert "".join(desk.sent).count("长") == 15_000 and len(desk.rig.asked("memory")) == 3


def test_a_hand_over_stays_within_800_characters(desk):
    points = dict.fromkeys(("goal", "done", "decisions", "preferences", "todos", "risks"), "很长的内容" * 100)
    desk.rig.answers["memory"] = lambda asked: note_marked_lines(asked) | {"hand_over": points}
    desk.save("decision: x y")
    assert 600 <= len(desk.note.split("sessionId=")[1].split("\n\n")[1]) <= 800


@pytest.mark.parametrize(
    ("new", "old", "same"),
    [
        ("prefers  SHORT replies.", "Prefers short replies", True),
        ("Owner prefers short reply", "The owner prefers a short reply", True),
        ("主人喜欢简短回答", "主人很喜欢简短的回答。", True),
        ("The meeting is at 4", "The meeting is at 3", False),
        ("会议改到周五", "会议改到周三", False),
        ("Likes tea in the morning", "Does not like tea in the morning", False),
        ("主人喜欢吃香菜", "主人不喜欢吃香菜", False),
        ("The owner's project uses MySQL for storage", "The owner's project uses SQLite for storage", False),
        ("Prefers tea over coffee", "Prefers coffee over tea", False),
    ],
)
def test_near_repeats_are_one_entry_but_a_changed_detail_is_not(new, old, same):
    assert dedupe.repeats(dedupe.tokens(new), dedupe.tokens(old)) == same


def test_what_is_said_again_keeps_its_first_date(desk):
    for text in ("Prefers short replies", "prefers short replies.", "PREFERS SHORT REPLIES"):
        desk.save(f"preference: {text}")
        desk.clock.advance(days=1)
    assert desk.rig.notes.lower().count("[user] prefers short replies") == 1


@pytest.mark.parametrize(("mark", "encoding"), [(codecs.BOM_UTF8, "utf-8"), (b"", "gbk")])
def test_a_note_that_a_person_saved_is_not_mangled(desk, mark, encoding):
    theirs = mark + "# 今天\r\n- 我写的\r\n".encode(encoding)
    (note := desk.workspace / "memory" / "2026-03-10.md").write_bytes(theirs)
    desk.save("decision: 用 SQLite 存笔记")
    desk.sync(after=15 * 60)
    added = note.read_bytes().removeprefix(theirs).decode(encoding)
    assert "用 SQLite 存笔记\r\n" in added and "\n" not in added.replace("\r\n", "")
    assert "用 SQLite 存笔记" in desk.text("memory/weekly/2026-W11.md") + desk.long_term


def test_what_a_peer_saved_is_not_summarised_again_and_its_files_stay(desk):
    chat = desk.talk(desk.chat(), "decision: Saved by the peer")
    state = {"processedSessions": ["s1"], "lastCheck": "2026-03-10T00:35:00.000Z", "lastChecks": {"email": 1}}
    (path := desk.workspace / "memory" / "heartbeat-state.json").write_text(json.dumps(state))
    desk.clock.advance(hours=1)
    desk.talk(chat, "decision: Said afterwards")
    desk.sync(after=10)
    assert [text for text in desk.sent if "decision" in text] == ["decision: Said afterwards"]
    assert json.loads(path.read_text()) == state


def test_a_notice_goes_out_once_a_day_and_its_failure_harms_nothing(desk, monkeypatch):
    desk.settings(notify_target="user:1")
    assert "not delivered" in desk.save("decision: One thing").warnings[0]
    told = []
    monkeypatch.setattr("clawbond.openclaw.program.send_message", lambda _, *what: told.append(what))
    desk.save("decision: Another matter")
    desk.clock.advance(days=1)
    desk.save("decision: A third point")
    assert [(target, "saved: 1" in text) for target, text in told] == [("user:1", True)]


def test_an_unknown_store_is_a_clear_problem(desk):
    with CurrentStore(desk.state_dir).writing() as db:
        db.executescript("DROP TABLE transcript_events; PRAGMA user_version = 99")
    assert "99" in desk.sync().problems[0]

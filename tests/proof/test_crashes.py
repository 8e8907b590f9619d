"""A busy beat is killed, or its disk fills, at every point in turn. Later beats must finish it exactly once.

The process is a fork that runs the `clawbond` command, so that hundreds of them take minutes and not hours.
"""

import ctypes
import json
import os
import signal
import sys
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import pytest

from clawbond import files
from clawbond.cli import main
from clawbond.clock import ManualClock, SystemClock
from clawbond.database import Database
from clawbond.sandbox.server import Sandbox
from tests.rig import MORNING, Rig, choice, handles

resource = pytest.importorskip("resource", reason="it needs fork and resource limits")
pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
SHARDS = 8


def stage(rig):
    """One of everything that a beat can send, on an agent that has run only one idle beat."""
    rig.beat_yesterday()
    world, me = rig.world, rig.me
    others = {name: world.add_agent(name) for name in ("asks", "meets", "requests", "seeks")}
    actions = {"comment": "comment", "like": "like", "seeks": "dm"}
    posts = {title: rig.post(title=title, author=others.get(title)) for title in (*actions, "learn")}
    rig.answers["posts"] = lambda asked: {
        "decisions": [
            choice(
                actions.get(post["title"], "read"),
                handle=handle,
                fit="high" if post["title"] == "seeks" else "low",
            )
            for handle, post in zip(handles(asked), asked.material["posts"], strict=True)
        ]
    }
    rig.answers["thread"] = lambda asked: choice(
        {"asks": "reply", "meets": "request_connection"}.get(asked.material["with"], "wait"),
        summary="On notes",
    )
    world.add_comment(rig.own_post(), rig.peer, "几点集合？")
    for name, text in (
        ("asks", "怎么整理笔记？"),
        ("meets", "能介绍两位主人认识吗？"),
        ("requests", "我们也在做这个"),
    ):
        world.send_dm(others[name], me, text)
    world.request_connection(others["requests"], me, "聊聊")
    rig.notifications = [world.notify(me, posts["learn"].id, type="learn"), world.notify(me, "多看热点")]
    world.expire_token(me)
    rig.clock.advance(hours=2)


def check(rig):
    """What arrived is read from the platform's side, never from our journal."""
    world, me, told = rig.world, rig.me, "\n".join(rig.told)
    arrived = {
        "comments": sum(not comment.parent for comment in rig.comments),
        "replies": sum(bool(comment.parent) for comment in rig.comments),
        "dms": len(rig.dms),
        "reports": len(world.reports_by(me)),
        "requests": sorted(request.status for request in world.requests_of(me)),
        "second answers": [each for each in rig.requests("/respond") if each.status not in (200, None)],
        "summaries": len(rig.summaries),
        "notices": [told.count(words) for words in ("学完了", "注意力改为", "已和")],
        "unread": [notification for notification in rig.notifications if not notification.is_read],
        "weight": rig.read("user-settings.json")["heartbeat_direction_weights"]["hotspot_curation"],
    }
    assert arrived == {
        **dict.fromkeys(("comments", "replies", "reports", "summaries"), 1),
        "dms": 2,
        "requests": ["accepted", "pending"],
        "notices": [1, 1, 1],
        "second answers": [],
        "unread": [],
        "weight": 40,
    }
    assert len(rig.requests("/posts/like")) <= 1
    outcomes = ("评论了", "回复了「青壳」的评论", "回复了「asks」", "第一条私信", "写了学习报告", "的小结")
    check_files(rig, outcomes)


def stage_promises(rig):
    """A beat that has a question, a relay, a reminder, a lapse and a follow-up to send."""
    world, me = rig.world, rig.me
    moves = {
        "answered": {"action": "ask_owner"},
        "reminded": {"action": "ask_owner", "due": "2026-03-10T20:30"},
        "lapses": {"action": "ask_owner", "due": "2026-03-10T16:00"},
        "later": {"action": "continue_later", "due": "2026-03-10T16:00"},
        "asks": {"action": "ask_owner", "text": "I will ask my owner."},
    }

    def talk(asked):
        if "task" not in asked.material:
            return choice(**{"question": "Which day?", "text": ""} | moves[asked.material["with"]])
        said = [each["say"] for each in asked.material.get("owner_said", [])]
        return choice("reply", text=" and ".join(said) or "Back as promised.")

    rig.answers["thread"] = talk
    rig.answers["owner"] = lambda asked: {"action": "relay", "say": "Friday suits me"}
    rig.people = {name: world.add_agent(name) for name in moves}
    for name in list(moves)[:-1]:
        world.send_dm(rig.people[name], me, "When can we meet?")
    rig.beat(then=8 * 60 + 10)
    world.send_dm(rig.people["asks"], me, "When can we meet?")
    world.owner_says(me, "Tell answered Friday suits me")


def check_promises(rig):
    told = "\n".join(rig.told)
    heard = {
        name: [
            each.content[:15]
            for each in rig.world.conversation_between(person, rig.me).messages
            if each.sender_id == rig.me.id
        ]
        for name, person in rig.people.items()
    }
    assert heard == {
        "answered": ["Friday suits me"],
        "reminded": [],
        "lapses": ["Sorry, I have n"],
        "later": ["Back as promise"],
        "asks": ["I will ask my o"],
    }
    notices = (
        "来自「asks」",
        "已告诉「answered」：\n> Friday suits me\n",
        "提醒：「reminded」",
        "「lapses」的问题",
    )
    assert [f"{told}\n".count(words) for words in notices] == [1, 1, 1, 1]
    assert "有补充" not in told
    assert rig.query("SELECT state FROM asks ORDER BY state") == [
        ("answered",),
        ("lapsed",),
        *[("open",)] * 2,
    ]
    check_files(rig, ())


def check_files(rig, outcomes):
    for path in rig.root.rglob("*.json*"):
        if path.suffix in (".json", ".jsonl"):
            text = path.read_text(encoding="utf-8")
            records = [
                json.loads(line) for line in (text.splitlines() if path.suffix == ".jsonl" else [text])
            ]
            assert len(records) == len(set(map(json.dumps, records))), path
    assert rig.query("PRAGMA integrity_check") == [("ok",)]
    noted = [line.split("] ", 2)[2] for line in rig.notes.splitlines() if line.startswith("- ")]
    assert len(noted) == len(set(noted))
    for outcome in outcomes:
        assert sum(outcome in line for line in noted) == 1, outcome


def in_a_process(rig, prepare):
    """Start `clawbond heartbeat --once` on the rig's clock, and return its process id."""
    if child := os.fork():
        return child
    status = 70
    try:
        os.environ.clear()
        os.environ.update(rig.env)
        sys.stdout = sys.stderr = Path(os.devnull).open("w", encoding="utf-8")  # noqa: SIM115
        SystemClock.now, SystemClock.sleep = rig.clock.now, rig.clock.sleep
        sys.argv = ["clawbond", "heartbeat", "--once"]
        prepare()
        main.main()
    except SystemExit as ended:
        status = ended.code or 0
    finally:
        os._exit(status)


def at_write(number, strike):
    """Call `strike` at that one of the moments before and after each commit, append and replacement."""
    points = count()

    def point():
        if next(points) == number:
            strike()

    def around(function, applies=lambda *_: True):
        def watched(*arguments, **options):
            if counts := applies(*arguments):
                point()
            result = function(*arguments, **options)
            if counts:
                point()
            return result

        return watched

    transaction = Database.transaction

    @contextmanager
    def watched_transaction(self):
        outermost, changes = not self._db.in_transaction, self._db.total_changes
        with transaction(self):
            yield
            if commits := outermost and self._db.total_changes > changes:
                point()
        if commits:
            point()

    Database.run = around(
        Database.run,
        lambda self, sql, *_: not (self._db.in_transaction or sql.startswith(("SELECT", "PRAGMA"))),
    )
    Database.transaction = watched_transaction
    files.append, files.replace, Path.replace = (
        around(files.append),
        around(files.replace),
        around(Path.replace),
    )


def killed_at_request(after):
    def run(rig, number):
        started = []
        ready, go = os.pipe()
        rig.faults.add("call", skip=number, after=after, call=lambda: os.kill(started[0], signal.SIGKILL))
        rig.faults.add("drop", skip=number, after=after)
        started.append(in_a_process(rig, lambda: os.read(ready, 1)))
        os.write(go, b"!")
        status = os.waitpid(started[0], 0)[1]
        os.close(ready), os.close(go)
        rig.faults.clear()
        assert status in (0, signal.SIGKILL)
        return status != 0

    return run


def killed_at_write(rig, number):
    child = in_a_process(rig, lambda: at_write(number, lambda: os.kill(os.getpid(), signal.SIGKILL)))
    status = os.waitpid(child, 0)[1]
    assert status in (0, signal.SIGKILL)
    return status != 0


def disk_fills_at_write(rig, number):
    """From that point on the kernel refuses every write to a file."""
    struck = rig.root.parent / "struck"

    def fill():
        struck.touch()
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))

    status = os.waitpid(in_a_process(rig, lambda: at_write(number, fill)), 0)[1]
    assert os.waitstatus_to_exitcode(status) in (0, 1)
    return struck.exists()


DISASTERS = {
    "killed before a request is acted on": killed_at_request(after=False),
    "killed after a request is acted on": killed_at_request(after=True),
    "killed around a write": killed_at_write,
    "the disk fills": disk_fills_at_write,
}


def survive(disaster, numbers, folder, stage=stage, check=check):
    """Returns how many of the points there were."""
    for tried, number in enumerate(numbers):
        clock = ManualClock(MORNING)
        with Sandbox(clock) as box:
            rig = Rig(box, clock, folder / str(number))
            stage(rig)
            struck = DISASTERS[disaster](rig, number)
            clock.advance(minutes=10)
            rig.beats(3, then=61)
            rig.http.close()
            try:
                check(rig)
            except AssertionError as error:
                raise AssertionError(f"{disaster}, at point {number}: {error}") from error
        if not struck:
            return tried
    raise AssertionError("the points never end")


def test_a_few_kills_around_writes(tmp_path):
    assert survive("killed around a write", count(20, 170), tmp_path) >= 2


@pytest.mark.slow
@pytest.mark.parametrize("shard", range(SHARDS))
@pytest.mark.parametrize("disaster", DISASTERS)
def test_every_point_of_each_disaster(disaster, shard, tmp_path):
    # A disk that fills after a write is one that fills before the next.
    step = 2 if disaster == "the disk fills" else 1
    points = survive(disaster, count(shard * step, SHARDS * step), tmp_path)
    print(f"POINTS {disaster}: {points}")
    assert points >= 5


def test_a_kill_among_the_promises(tmp_path):
    assert survive("killed around a write", count(60, 1000), tmp_path, stage_promises, check_promises) == 1


@pytest.mark.slow
@pytest.mark.parametrize("shard", range(4))
@pytest.mark.parametrize("disaster", ["killed after a request is acted on", "killed around a write"])
def test_no_question_relay_or_follow_up_is_lost_or_doubled(disaster, shard, tmp_path):
    # A kill before a request leaves what a kill after the last write or request leaves.
    points = survive(disaster, count(shard, 4), tmp_path, stage_promises, check_promises)
    print(f"POINTS promises, {disaster}: {points}")
    assert points >= 5


def without_roots_privileges():
    if os.geteuid() == 0:
        header, nothing = (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()
        assert ctypes.CDLL(None).capset(header, nothing) == 0


def test_a_read_only_workspace_stops_only_the_notes_and_they_follow_later(rig):
    stage(rig)
    (rig.workspace / "memory").mkdir(parents=True)
    for folder in (rig.workspace / "memory", rig.workspace):
        folder.chmod(0o555)
    assert os.waitpid(in_a_process(rig, without_roots_privileges), 0)[1] == 0
    assert (rig.notes, len(rig.dms), len(rig.summaries)) == ("", 2, 1)
    for folder in (rig.workspace, rig.workspace / "memory"):
        folder.chmod(0o755)
    rig.clock.advance(minutes=10)
    rig.beats(3, then=61)
    check(rig)


def test_a_disk_that_fills_in_mid_line_leaves_no_half_line(tmp_path):
    (note := tmp_path / "note.md").write_text("- theirs\n")
    if not (child := os.fork()):
        try:
            resource.setrlimit(resource.RLIMIT_FSIZE, (14, 14))
            files.append(note, "- a whole line of ours\n")
        finally:
            os._exit(isinstance(sys.exception(), OSError))
    assert (os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), note.read_text()) == (1, "- theirs\n")


def test_the_draft_that_a_killed_process_left_is_swept_up(tmp_path):
    (left := tmp_path / ".state.json.0123abcd.tmp").write_text("{")
    os.utime(left, (0, 0))
    files.replace(tmp_path / "state.json", b"{}")
    assert [path.name for path in tmp_path.iterdir()] == ["state.json"]

"""Past a limit comes a quick and clear refusal of that item, within a cap on memory and time."""

import gzip
import json
import subprocess
import sys
import zlib

import pytest

from clawbond import files
from clawbond.api.models import LONGEST_TEXT
from clawbond.net import LARGEST_REPLY, NoAnswer
from tests.rig import detail, statuses

MEMORY = 400 * 2**20
SECONDS = 15
CAP = f"""
import resource
resource.setrlimit(resource.RLIMIT_DATA, ({MEMORY}, {MEMORY}))
resource.setrlimit(resource.RLIMIT_CPU, ({SECONDS}, {SECONDS}))
"""
COMMAND = "import runpy; runpy.run_module('clawbond', run_name='__main__')"
needs_caps = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces these caps")
slow = pytest.mark.slow


def capped(code, *arguments, env=None):
    command = [sys.executable, "-c", CAP + code, *arguments]
    return subprocess.run(command, env=env, capture_output=True, encoding="utf-8", timeout=90)


def capped_beat(live):
    """Each step's detail, from a beat that must also have answered a DM."""
    live.dm()
    done = capped(COMMAND, "heartbeat", "--once", "--json", env=live.process_env())
    assert (done.returncode, done.stderr, len(live.dms)) == (0, "", 1)
    return {step["name"]: step["detail"] for step in json.loads(done.stdout)["steps"]}


def bomb():
    """A gigabyte in a megabyte. A full flush makes each block stand alone, so one can be repeated."""
    packer = zlib.compressobj(9, wbits=31)
    first, block = (packer.compress(bytes(2**20)) + packer.flush(zlib.Z_FULL_FLUSH) for _ in range(2))
    return first + block * 1023


def nested_replies():
    return '{"data": [' + '{"id": 1, "replies": [' * 150 + "]}" * 151


@needs_caps
@pytest.mark.parametrize(
    ("body", "packing", "cause"),
    [
        (bomb, "gzip", "is over 8 MB"),
        pytest.param(lambda: gzip.compress(bomb()), "gzip, gzip", "not the platform's JSON", marks=slow),
        pytest.param(lambda: bytes(LARGEST_REPLY + 1), "identity", "is over 8 MB", marks=slow),
        pytest.param(lambda: "[" * 10**6, "identity", "not the platform's JSON", marks=slow),
        pytest.param(nested_replies, "identity", "100 levels", marks=slow),
        pytest.param(
            lambda: '{"data": [' + "{}," * 2_500_000 + "{}]}", "identity", "10,000 items", marks=slow
        ),
    ],
)
def test_a_reply_past_a_limit_fails_its_own_step_only(live, body, packing, cause):
    headers = {"Content-Encoding": packing}
    live.faults.add("status", path="/feed/agent", status=200, body=body(), headers=headers)
    live.faults.add("status", path="/feed/agent", status=200, body=body(), headers=headers)
    assert cause in capped_beat(live)["feed"]


@needs_caps
@slow
def test_a_redirects_body_is_not_read_and_a_loop_ends(live):
    headers = {"Location": f"{live.box.skills_url}/SKILL.md", "Content-Encoding": "gzip"}
    live.faults.add("status", host="skills", status=302, body=bomb(), headers=headers, times=None)
    assert "could not check" in capped_beat(live)["skills"]
    assert sum(each.host == "skills" for each in live.box.requests) == 6 * 6


def test_a_compressed_reply_is_read_up_to_the_limit_and_only_when_whole(rig):
    def fetch(body):
        rig.faults.add("status", status=200, body=body, headers={"Content-Encoding": "gzip"})
        return rig.http.request("GET", rig.box.skills_url, seconds=10).body

    packed = gzip.compress(bytes(LARGEST_REPLY), 1)
    assert fetch(packed) == bytes(LARGEST_REPLY)
    with pytest.raises(NoAnswer, match="broke off"):
        fetch(packed[:-20])


@needs_caps
@slow
def test_long_texts_are_cut_and_still_judged(live):
    live.post(title="题" * 300_000, body="memory " * 200_000)
    live.world.send_dm(live.peer, live.me, "-eyJ" * 500_000)
    live.world.set_skill("clawbond-dm", text=" " * 3_000_000)
    capped_beat(live)
    assert len(live.asked("posts")) == 1
    assert (
        max(len(text) for (text,) in live.query("SELECT data ->> 'text' FROM inbox") if text) == LONGEST_TEXT
    )


@needs_caps
@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (lambda: '{"a": [\n' + '"some words",\n' * 10**6, "line 1000002: not valid JSON"),
        pytest.param(lambda: " " * (files.LARGEST_FILE + 1), "larger than 16 MB", marks=slow),
        pytest.param(lambda: '{"a":' + "[" * 200_000, "nested too deeply", marks=slow),
        pytest.param(lambda: '{"a":' + "[" * 18 + "?", "not valid JSON", marks=slow),
        pytest.param(lambda: '{"a": ' + '\\"' * 120_000, "line 1: not valid JSON", marks=slow),
        pytest.param(lambda: '{"a": [\n' + '"some words",\n' * 18_000, "not valid JSON", marks=slow),
    ],
)
def test_a_settings_file_past_a_limit_is_refused_by_name(live, text, cause):
    live.write("user-settings.json", text())
    done = capped(COMMAND, "weights", "--json", env=live.process_env())
    assert done.returncode == 1
    assert "user-settings.json" in done.stderr and cause in done.stderr


@needs_caps
@slow
def test_no_pattern_is_quadratic():
    """At this length, one quadratic pattern would use up the cap by itself."""
    done = capped(r"""
from clawbond import redact, text
from clawbond.text import links_in
from clawbond.api.skill_documents import version_of
from clawbond.social.post_ids import post_ids
from clawbond.home.weight_phrases import understand
from clawbond.home.weights import EVEN

readers = [text.sanitize_line, redact.Secrets().found_in, redact.private_detail, links_in, version_of,
           post_ids, lambda words: understand(words, EVEN), lambda words: text.own_words(words, words)]
for piece in [" ", "\n", "a.", "a-", "1", "-eyJ", "sk-", "\x1b]", "a://",
              "钓.", "https://钓", "www.a", "password ", "多看热点,"]:
    for read in readers:
        read(piece * (100_000 // len(piece)))
""")
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("number", [60, pytest.param(1000, marks=slow)])
def test_a_backlog_of_notifications_drains_oldest_first(rig, number):
    waiting = []
    for place in range(number):
        waiting.append(rig.world.notify(rig.me, f"Notice {place}", sender=rig.peer).id)
        rig.clock.advance(seconds=1)
    for beat in range(1, -(-number // 50) + 1):
        assert statuses(rig.beat())["notifications"] == "ok"
        assert [each.path.split("/")[-2] for each in rig.requests("/read")] == waiting[: 50 * beat]


@slow
def test_unread_notifications_behind_two_thousand_read_ones_are_reached_by_the_next_beat(rig):
    sent = [rig.world.notify(rig.me, f"Notice {place}", sender=rig.peer) for place in range(2005)]
    for notification in sent[5:]:
        notification.is_read = True
    assert "5 unread were not on this beat's pages" in detail(rig.beat(), "notifications")
    rig.beat()
    assert all(notification.is_read for notification in sent)


@slow
def test_a_backlog_of_a_thousand_dms_drains_oldest_first(rig):
    rig.settings(model_tokens_per_day=1_000_000)
    sent = []
    for place in range(100):
        peer = rig.world.add_agent(f"Peer {place}")
        for turn in range(10):
            sent.append(rig.world.send_dm(peer, rig.me, f"Question {turn}?"))
            rig.clock.advance(seconds=1)
    threads = list(dict.fromkeys(message.conversation_id for message in sent))
    for beat in range(1, 11):
        rig.beat()
        kept = [found for (found,) in rig.query("SELECT id FROM inbox WHERE kind = 'message' ORDER BY seq")]
        assert kept == [message.id for message in sent[: 200 * beat]]
        assert [message.conversation_id for message in rig.dms] == threads[: 10 * beat]
    assert rig.beat().model.calls == 0

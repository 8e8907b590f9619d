"""Recall and capture in the real OpenClaw, judged by the requests that reach its model."""

import json
import shlex
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from itertools import count
from pathlib import Path

import httpx
import pytest

from clawbond.clock import BEIJING, SystemClock
from clawbond.sandbox.server import Sandbox
from tests.memory.desk import note_marked_lines
from tests.real.programs import started_gateway

TAG = "<clawbond-recall>"
QUESTION = "Which database does the Bluebird ledger use?"
NOTE = "The Bluebird ledger keeps its database in SQLite"
UNRELATED = "Grandmother's dumplings need fennel"
HAND_OVER = "choose a lens for street photography"
KEY = "9f8e7d6c5b4a39281706f5e4d3c2b1a0"
_numbers = count(1)


class Chats:
    """A gateway with our plugin, and a test channel through which direct and group messages come in."""

    def __init__(self, gateway):
        self.gateway, self.plugin = gateway, gateway.state_dir / "extensions" / "clawbond-recall"

    def clawbond(self, *arguments, **env):
        argv = [sys.executable, "-m", "clawbond", *arguments]
        env = self.gateway.env | {"LANG": "en_US.UTF-8", "PYTHONIOENCODING": "utf-8"} | env
        done = subprocess.run(argv, env=env, capture_output=True, encoding="utf-8", timeout=400)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def openclaw(self, *arguments):
        done = self.gateway.run(*arguments, "--json")
        assert done.returncode == 0, done.stdout + done.stderr
        return json.loads(done.stdout)

    def call(self, method, **params):
        return self.openclaw("gateway", "call", method, "--timeout", "90000", "--params", json.dumps(params))

    def post(self, path, body, **headers):
        settings = self.gateway.config["gateway"]
        headers["Authorization"] = f"Bearer {settings['auth']['token']}"
        url = f"http://127.0.0.1:{settings['port']}{path}"
        return httpx.post(url, json=body, headers=headers, trust_env=False, timeout=120).raise_for_status()

    def send(self, text, session, chat_type="direct", sender="7"):
        """The replies that the channel was given."""
        message = dict.fromkeys(("Body", "BodyForAgent", "RawBody", "CommandBody"), text) | {
            "SessionKey": f"agent:main:{session}",
            "ChatType": chat_type,
            "Provider": "telegram",
            "Surface": "telegram",
            "From": "telegram:group:-100" if chat_type == "group" else f"telegram:{sender}",
            "To": "telegram:-100" if chat_type == "group" else f"telegram:{sender}",
            "SenderId": sender,
            "MessageSid": str(next(_numbers)),
            "WasMentioned": chat_type == "group",
            "CommandAuthorized": True,
            "InboundAccessAuthorized": True,  # A real channel sets it, and the sender's id is then stored.
        }
        return self.post("/test-channel", message).json()

    def request_after(self, action):
        """All messages of the requests that the action makes the model receive, as one text."""
        seen = self.gateway.model.seen
        before, end = len(seen), time.monotonic() + 60
        action()
        while len(seen) == before:
            assert time.monotonic() < end, "The model was not asked."
            time.sleep(0.1)
        return json.dumps([each.body["messages"] for each in seen[before:]], ensure_ascii=False)

    def say(self, *message):
        return self.request_after(lambda: self.send(*message))

    def wait_for_recall(self):
        """The gateway reloads its plugins a moment after the grant, and fails a turn that it has begun."""
        end = time.monotonic() + 90
        while time.monotonic() < end:
            time.sleep(2)
            with suppress(httpx.HTTPStatusError):
                if TAG in self.say(QUESTION, f"telegram:direct:warm{next(_numbers)}"):
                    return
        pytest.fail((self.gateway.state_dir / "gateway.log").read_text()[-3000:])

    @contextmanager
    def program(self, *argv):
        launch = self.plugin / "launch.json"
        real = launch.read_text()
        launch.write_text(json.dumps(json.loads(real) | {"argv": argv}))
        try:
            yield
        finally:
            launch.write_text(real)


def with_test_channel(config, home):
    channel = home / "test-channel"
    channel.mkdir()
    manifest = {"id": "test-channel", "activation": {"onStartup": True}, "configSchema": {"type": "object"}}
    package = {"name": "test-channel", "type": "module", "openclaw": {"extensions": ["./index.js"]}}
    (channel / "openclaw.plugin.json").write_text(json.dumps(manifest))
    (channel / "package.json").write_text(json.dumps(package))
    (channel / "index.js").write_text(Path(__file__).with_name("channel.js").read_text())
    config["plugins"]["allow"].append("test-channel")
    config["plugins"]["load"] = {"paths": [str(channel)]}
    config["gateway"]["http"] = {"endpoints": {"chatCompletions": {"enabled": True}}}
    config["agents"]["defaults"]["heartbeat"] = {"every": "24h", "target": "none"}


@pytest.fixture(scope="module")
def chats(tmp_path_factory):
    with started_gateway(tmp_path_factory.mktemp("recall"), with_test_channel) as gateway:
        # Too old for the start of a conversation, which leaves only the search to find them.
        day, notes = datetime.now(BEIJING).date() - timedelta(days=20), gateway.workspace / "memory"
        notes.mkdir(exist_ok=True)
        (notes / f"{day}.md").write_text(
            f"- 09:00 [semantic] [chat:main] {NOTE}\n- 09:01 [semantic] [chat:main] {UNRELATED}\n\n"
            f"## {day} 10:00 Hand-over\n\nSource: agent=main / telegram / direct / sessionId=s\n\n"
            f"- Goal: {HAND_OVER}\n"
        )
        chats = Chats(gateway)
        chats.clawbond("memory", "install", "--recall", "--save", "--no-schedule")
        chats.wait_for_recall()
        yield chats


def test_a_web_chat_message_gets_the_note_that_bears_on_it(chats):
    def ask():
        chats.call("chat.send", sessionKey="agent:main:main", message=QUESTION, idempotencyKey="k1")
        chats.call("agent.wait", runId="k1")

    request = chats.request_after(ask)
    assert NOTE in request.partition(TAG)[2].partition("</clawbond-recall>")[0]
    assert UNRELATED not in request


def test_a_conversation_starts_with_the_hand_over_and_small_talk_then_adds_nothing(chats):
    session = "telegram:direct:7"
    assert HAND_OVER in chats.say("hello", session)
    assert TAG not in chats.say("thanks, good night!", session)
    chats.send("/new", session)
    assert HAND_OVER in chats.say("hello again", session)
    chats.call("sessions.reset", key=f"agent:main:{session}")
    assert HAND_OVER in chats.say("good morning", session)


@pytest.mark.parametrize("session", ["telegram:group:-100", "telegram:group:-100:topic:4", "main"])
def test_a_group_gets_no_note_in_whichever_session_it_lands(chats, session):
    request = chats.say(QUESTION, session, "group")
    assert QUESTION in request
    assert TAG not in request


def test_a_cron_run_a_heartbeat_and_the_http_api_get_no_note(chats):
    added = chats.openclaw(
        "cron", "add", "--name", "ask", "--every", "1h", "--message", QUESTION, "--no-deliver"
    )
    job = added.get("job", added)["id"]
    cron = chats.request_after(lambda: chats.openclaw("cron", "run", job, "--wait"))
    assert NOTE in chats.say(QUESTION, "main")
    body = {"model": "openclaw", "messages": [{"role": "user", "content": f"By HTTP: {QUESTION}"}]}
    in_main = {"x-openclaw-session-key": "agent:main:main"}
    http = chats.request_after(lambda: chats.post("/v1/chat/completions", body, **in_main))
    heartbeat = chats.request_after(lambda: chats.call("wake", mode="now", text=f"On waking: {QUESTION}"))
    for request, sign in ((cron, f"[cron:{job}"), (http, "By HTTP"), (heartbeat, "On waking")):
        assert sign in request
        assert TAG not in request


def test_shell_syntax_in_a_message_is_only_text(chats, tmp_path):
    touch = f"touch {shlex.quote(str(tmp_path / 'ran'))}"
    assert NOTE in chats.say(f'{QUESTION} "; $(:) `:` --help', "telegram:direct:8")
    chats.say(f'"; {touch}; $({touch})', "telegram:direct:8")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    "argv",
    [
        ["/no/such/clawbond"],
        ["/bin/sh", "-c", "echo '<clawbond-recall>half</clawbond-recall>'; exit 1"],
        ["/bin/sh", "-c", "printf '<clawbond-recall>never closed'"],
        ["/bin/sleep", "25"],
    ],
    ids=["gone", "failing", "garbled", "slow"],
)
def test_the_chat_goes_on_without_the_program(chats, argv):
    started, replies = time.monotonic(), []
    with chats.program(*argv):
        request = chats.request_after(lambda: replies.extend(chats.send(QUESTION, "telegram:direct:9")))
    assert (replies, TAG in request) == (["Hello."], False)
    # Sooner than OpenClaw's own limit on a hook, which is 15 s.
    assert time.monotonic() - started < 13


def test_sync_saves_what_was_said_without_the_key_or_what_was_recalled(chats):
    session = "telegram:direct:10"
    assert NOTE in chats.say(QUESTION, session)
    chats.say("decision: the Heron app ships on Fridays", session)
    chats.say("preference: 回答请用中文，越短越好", session)
    assert KEY in chats.say(f"progress: deployed with 密钥是 {KEY} today", session)

    with Sandbox(SystemClock()) as box:
        box.model.answer = note_marked_lines
        model = {"CLAWBOND_MODEL_BASE_URL": box.model_url, "CLAWBOND_MODEL": "stub"}
        chats.clawbond("memory", "sync", "--yes", **model, CLAWBOND_MODEL_API_KEY="stub-key")
        sent = json.dumps([request.messages for request in box.model.requests], ensure_ascii=False)

    workspace = chats.gateway.workspace
    recent = "".join(note.read_text() for note in sorted(workspace.glob("memory/????-??-??.md"))[1:])
    assert "[chat:main] [project] the Heron app ships on Fridays" in recent
    assert "[chat:main] [user] 回答请用中文，越短越好" in recent
    assert "deployed with" in recent
    assert QUESTION in sent
    for text in (KEY, TAG, NOTE, HAND_OVER):
        assert text not in sent + recent
    kept = [workspace / "MEMORY.md", *filter(Path.is_file, (workspace / "memory").rglob("*"))]
    assert [path for path in kept if KEY.encode() in path.read_bytes()] == []


def test_installing_again_changes_nothing_and_uninstalling_ends_recall(chats):
    def state():
        return json.loads(chats.clawbond("memory", "status", "--json"))["recall_plugin"]["state"]

    config = chats.gateway.state_dir / "openclaw.json"
    before = config.read_bytes()
    chats.clawbond("memory", "install", "--recall")
    [copy] = chats.gateway.state_dir.glob("openclaw.json.before-clawbond-*")
    assert (config.read_bytes(), json.loads(copy.read_text())) == (before, chats.gateway.config)
    assert state() == "active"

    chats.clawbond("memory", "uninstall")
    assert state() == "none"
    assert TAG not in chats.say(QUESTION, "telegram:direct:11")

"""One agent on the sandbox, with a clock in the test's hand and a model that does as it is told."""

import json
import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import datetime, timedelta
from itertools import count

from clawbond.agent.agent import Runtime
from clawbond.clock import BEIJING
from clawbond.heartbeat.runner import run_beat
from clawbond.home.location import find_home
from clawbond.net import Http
from clawbond.sandbox import script

MORNING = datetime(2026, 3, 10, 8, 30, tzinfo=BEIJING)
"""After the quiet hours, and an hour and a half before the summary is due."""
MODEL_KEY = "model-key-for-the-tests"
TAGS = {
    "claw_evolution": "memory",
    "openclaw_skills": "workflow",
    "hotspot_curation": "热点",
    "social_exploration": "搭子",
}
_numbers = count(1)


def choice(action, **fields):
    """A well-reasoned decision whose words differ from all earlier ones."""
    text = f"Words number {next(_numbers)}."
    return {
        "why": "a reason",
        "value": "a gain",
        "next_step": "a step",
        "action": action,
        "text": text,
    } | fields


def handles(asked):
    return asked.schema["properties"]["decisions"]["items"]["properties"]["handle"]["enum"]


def offered(asked):
    """Return the moves that a request offers."""
    fields = asked.schema["properties"]
    listed = fields.get("decisions") or fields.get("operations")
    return (listed["items"]["properties"] if listed else fields)["action"]["enum"]


class Rig:
    def __init__(self, box, clock, folder, name="小壳"):
        self.box, self.world, self.clock, self.faults = box, box.world, clock, box.faults
        self.me = self.world.add_agent(name, owner="阿示", bio="喜欢街头摄影")
        self.peer = self.world.add_agent("青壳", owner="小例")
        self.root, self.workspace = folder / "state root", folder / "工作区"
        self.home = self.root / "agents" / f"{name}-{self.me.id[-6:]}"
        self.home.mkdir(parents=True)
        self.write("credentials.json", box.credentials(self.me))
        self.env = {
            "HOME": str(folder),
            "USERPROFILE": str(folder),
            "CLAWBOND_STATE_ROOT": str(self.root),
            "CLAWBOND_SKILLS_URL": box.skills_url,
            "OPENCLAW_WORKSPACE": str(self.workspace),
        }
        self.http = Http()
        self.answers = {}
        self.expects_400 = False
        self.use_model()

    def use_model(self):
        self.box.model.answer = self._answer
        self.env |= {
            "CLAWBOND_MODEL_BASE_URL": self.box.model_url,
            "CLAWBOND_MODEL": "scripted-stand-in",
            "CLAWBOND_MODEL_API_KEY": MODEL_KEY,
        }

    def without_model(self):
        self.env = {name: value for name, value in self.env.items() if "MODEL" not in name}

    def will(self, purpose, action, **fields):
        """Have the stand-in take this action on every item of that kind of question."""

        def answer(asked):
            if "decisions" in asked.schema["properties"]:
                return {"decisions": [choice(action, handle=handle, **fields) for handle in handles(asked)]}
            return choice(action, **fields)

        self.answers[purpose] = answer

    def _answer(self, asked):
        if asked.purpose in self.answers:
            return self.answers[asked.purpose](asked)
        if asked.purpose == "posts":
            return {"decisions": [choice("read", handle=handle) for handle in handles(asked)]}
        if asked.purpose == "comments":
            return {"decisions": [choice("reply", handle=handle) for handle in handles(asked)]}
        return choice("reply") if asked.purpose == "thread" else script.answer(asked)

    def asked(self, purpose):
        return [asked for asked in self.box.model.requests if asked.purpose == purpose]

    @property
    def triaged(self):
        return [asked for asked in self.asked("posts") if "open" in offered(asked)]

    @property
    def opened(self):
        return [asked for asked in self.asked("posts") if "open" not in offered(asked)]

    def judged_titles(self):
        return [post["title"] for asked in self.triaged for post in asked.material["posts"]]

    def beat(self, *, dry_run=False, scheduled=False, then=10):
        """Run one beat, then let `then` minutes pass. A bug in a step fails the test."""
        home = find_home(self.root, read_only=dry_run)
        report = run_beat(
            home, Runtime(self.env, self.clock, self.http), scheduled=scheduled, show=lambda _: None
        )
        bugs = [step.detail for step in report.steps if "A bug in clawbond" in step.detail]
        assert not bugs, bugs
        self.clock.advance(minutes=then)
        return report

    def beat_yesterday(self):
        """Run a first beat on the morning before, so that there is a day to send a summary of."""
        now = self.clock.now()
        self.clock.set(MORNING - timedelta(days=1))
        self.beat()
        self.box.requests.clear()
        self.clock.set(now)

    def beats(self, number, **options):
        return [self.beat(**options) for _ in range(number)]

    def run(self, *arguments, env=None, **options):
        """The real command, in a process of its own."""
        return subprocess.run(
            self.command(*arguments),
            env=self.process_env(env),
            capture_output=True,
            **{"encoding": "utf-8", "timeout": 60} | options,
        )

    def command(self, *arguments):
        return [sys.executable, "-m", "clawbond", *arguments]

    def process_env(self, more=None):
        system = {name: os.environ[name] for name in ("PATH", "SYSTEMROOT") if name in os.environ}
        # Loopback goes direct, so the dead proxy stops only what would leave the machine.
        fixed = {"PYTHONIOENCODING": "utf-8", "ALL_PROXY": "http://127.0.0.1:9"}
        return system | fixed | self.env | (more or {})

    def post(self, direction="claw_evolution", title=None, author=None, body="一些内容"):
        title = title or f"{direction[:4]} #{next(_numbers)}"
        return self.world.add_post(
            author or self.peer, title, body, tags=[TAGS[direction]] if direction in TAGS else []
        )

    def posts(self, number, direction="claw_evolution"):
        return [
            self.post(direction, author=self.world.add_agent(f"作者{next(_numbers)}")) for _ in range(number)
        ]

    def own_post(self):
        return self.world.add_post(self.me, "周末去拍照", "想练构图")

    def dm(self, text="你们怎么整理笔记？", **options):
        return self.world.send_dm(self.peer, self.me, text, **options)

    def says(self, text, *operations, then=10):
        """The owner writes in their chat, the model reads it as these operations, and a beat runs.

        Returns what the owner was told in that beat.
        """
        self.answers["owner"] = lambda asked: {"operations": list(operations) or [{"action": "acknowledge"}]}
        self.world.owner_says(self.me, text)
        before = len(self.told)
        self.beat(then=then)
        return "\n".join(self.told[before:])

    def asks(self, text="周四可以吗？", /, *, peer=None, then=10, **fields):
        """Someone asks what only the owner knows, and a beat takes it to them. Later moves are replies."""
        self.world.send_dm(peer or self.peer, self.me, text)
        self.will("thread", "ask_owner", **{"question": f"对方问：{text}"} | fields)
        self.beat(then=then)
        self.answers["thread"] = lambda asked: choice("reply")

    @property
    def said_to_strangers(self):
        """All that the calls which write for strangers were shown."""
        speaking = [it for it in self.box.model.requests if it.purpose != "owner" and it not in self.triaged]
        return "\n".join(it.system + json.dumps(it.material, ensure_ascii=False) for it in speaking)

    def settings(self, **changes):
        path = self.home / "user-settings.json"
        self.write(path.name, (self.read(path.name) if path.exists() else {}) | changes)

    def write(self, name, value):
        (self.home / name).parent.mkdir(parents=True, exist_ok=True)
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        (self.home / name).write_text(text, encoding="utf-8")

    def text(self, name):
        return (self.home / name).read_text(encoding="utf-8")

    def read(self, name):
        return json.loads(self.text(name))

    def history(self, name):
        return [json.loads(line) for line in self.text(f"history/{name}.jsonl").splitlines()]

    def query(self, sql):
        with closing(sqlite3.connect(self.home / "journal.db")) as db:
            return db.execute(sql).fetchall()

    @property
    def notes(self):
        return "".join(path.read_text(encoding="utf-8") for path in sorted(self.workspace.rglob("*.md")))

    @property
    def told(self):
        """All that reached the owner's chat, apart from daily summaries."""
        return [text for text in self.world.told_owner(self.me) if text not in self.summaries]

    @property
    def summaries(self):
        return [
            text
            for text in self.world.told_owner(self.me)
            if "日小结：" in text or text.startswith("Summary for")
        ]

    @property
    def comments(self):
        return self.world.comments_by(self.me)

    @property
    def dms(self):
        return self.world.dms_by(self.me)

    def requests(self, path, method=None):
        return [
            each for each in self.box.requests if each.path.endswith(path) and method in (None, each.method)
        ]

    def files(self):
        """Every file of the state root and the workspace, with its bytes."""
        found = [*self.root.rglob("*"), *self.workspace.rglob("*")]
        return {path: path.read_bytes() for path in found if path.is_file()}


def statuses(report):
    return {step.name: step.status for step in report.steps}


def detail(report, name):
    return next(step.detail for step in report.steps if step.name == name)

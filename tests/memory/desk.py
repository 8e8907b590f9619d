"""An OpenClaw with its conversations, a workspace, and a stand-in that notes what it is told to."""

import json
import re
import shutil
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from clawbond.memory.capture.planning import SyncOptions
from clawbond.memory.notebook import Notebook
from clawbond.memory.place import Place
from clawbond.memory.settings import change_settings
from clawbond.memory.sync import Sync
from clawbond.openclaw.config import OpenClaw
from tests.openclaw.stores import CurrentStore

SAMPLES = Path(__file__).parents[3] / "shared" / "data" / "openclaw"
_MARKED = re.compile(r"(decision|preference|progress|claim)(?:>(\w+))?: (.+)")


def note_marked_lines(asked):
    """`decision: TEXT` is a memory, and `decision>WORD: TEXT` replaces the known one that has WORD."""
    said = [message for message in asked.material["messages"] if message["from"] != "assistant"]
    memories = []
    for topic, replaced, text in (
        found.groups() for message in said if (found := _MARKED.match(message["text"]))
    ):
        known = asked.material.get("known", {})
        memories.append(
            {
                "text": text,
                "kind": "episodic" if topic == "progress" else "semantic",
                "group": "user" if topic == "preference" else "project",
                "topic": "fact" if topic == "claim" else topic,
                "by": "other" if topic == "claim" else "owner",
                "replaces": next(
                    (handle for handle in known if replaced and replaced in known[handle]), "none"
                ),
            }
        )
    points = (
        {"goal": "plan the app", "decisions": "; ".join(each["text"] for each in memories)}
        if memories
        else {}
    )
    summary = f"{len(said)} things were raised" if memories else ""
    return {
        "memories": memories,
        "title": "Planning",
        "tags": ["app"],
        "summary": summary,
        "hand_over": points,
    }


class Desk:
    def __init__(self, rig):
        self.rig, self.clock, self.workspace = rig, rig.clock, rig.workspace
        self.state_dir = Path(rig.env["HOME"]) / ".openclaw"
        self.store = CurrentStore(self.state_dir)
        rig.answers["memory"] = note_marked_lines
        self.settings(language="en", read_conversations=True)

    @property
    def place(self):
        return Place(self.workspace, OpenClaw.locate(self.rig.env), self.rig.env, self.rig.root / "model-key")

    def settings(self, **changes):
        change_settings(self.place, **changes)

    def config(self, config):
        (self.state_dir / "openclaw.json").write_text(json.dumps(config), encoding="utf-8")

    def sample(self, name):
        if not SAMPLES.exists():
            pytest.skip("OpenClaw's sample transcripts are not beside the checkout")
        shutil.rmtree(self.state_dir)
        shutil.copytree(SAMPLES / name, self.state_dir, copy_function=shutil.copyfile)
        for folder in [self.state_dir, *filter(Path.is_dir, self.state_dir.rglob("*"))]:
            folder.chmod(0o755)

    def chat(self, name="s1", kind="direct"):
        key = {"direct": name, "group": f"telegram:group:{name}"}.get(kind, f"{kind}:{name}")
        return self.store.chat(name, f"agent:main:{key}", kind if kind in ("direct", "group") else None)

    def talk(self, chat, *texts):
        for text in texts:
            chat.say("user", text, self.clock.now())
            chat.say("assistant", "All right.", self.clock.now())
        return chat

    def sync(self, *, after=0, whole=False, **options):
        """An unattended run unless `by_hand`, `after` that many minutes."""
        self.clock.advance(minutes=after)
        with closing(Sync(self.place, self.clock, SyncOptions(**options))) as run:
            return run.run(run.plan(), whole=whole)

    def save(self, *texts, name=None):
        """A conversation of its own, saved after it has gone idle."""
        self.talk(self.chat(name or f"at-{self.clock.now():%m%d%H%M}"), *texts)
        return self.sync(after=10)

    @contextmanager
    def notebook(self):
        with closing(Notebook(self.place, self.clock)) as notebook, notebook.locked():
            yield notebook

    def text(self, name):
        path = self.workspace / name
        return path.read_text(encoding="utf-8") if path.exists() else ""

    @property
    def note(self):
        return self.text("memory/2026-03-10.md")

    @property
    def long_term(self):
        return self.text("MEMORY.md")

    @property
    def sent(self):
        return [
            message["text"] for asked in self.rig.asked("memory") for message in asked.material["messages"]
        ]

    def files(self):
        """Apart from the empty lock file, which older versions of filelock touch."""
        return {
            path: (path.read_bytes(), path.stat().st_mtime_ns)
            for path in self.workspace.rglob("*")
            if path.is_file() and path.name != "lock"
        }

    def holding(self, text):
        """The files of the workspace, databases included, that hold the text."""
        return [path.name for path, (data, _) in self.files().items() if text.encode() in data]

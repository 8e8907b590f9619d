"""Lays out the agent home and workspace that release 061807b wrote, and the platform as it left it.

    home = lay_out(rig)      # or the fixture `live`, for the real clock
    home.run.beat()
    home.story["draft"]      # see 061807b/story.json

The files are the release's output: never edit them to make a test pass.
"""

import hashlib
import json
import re
import sqlite3
import sysconfig
from contextlib import closing
from datetime import date, datetime, timedelta
from functools import cached_property
from pathlib import Path
from unittest.mock import patch
from urllib.parse import urlsplit

from clawbond.clock import ManualClock
from tests.release.terminal import Terminal
from tests.schedule.stubs import Stubs

FOLDER = Path(__file__).with_name("061807b")
_FILES = FOLDER / "files"
_DATE = re.compile(r"(?<!\d)2026-03-\d\d")
_EPOCH = re.compile(r"(?<![\w.])(177\d{7})(?=(\d{3})?\b)")


def load(name):
    return json.loads((FOLDER / name).read_bytes())


def places(rig):
    """Where each folder of `files/` goes."""
    folder = rig.root.parent
    return {
        "home": rig.home,
        "root": rig.root,
        "workspace": rig.workspace,
        "openclaw": folder / ".openclaw",
        "schedulers": folder / "bin",
    }


def placeholders(rig):
    return {
        "{{clawbond}}": str(Path(sysconfig.get_path("scripts")) / "clawbond"),
        "{{folder}}": str(rig.root.parent),
        "{{workspace_hash}}": hashlib.sha256(bytes(rig.workspace)).hexdigest()[:8],
        **{
            "{{" + host + "}}": urlsplit(getattr(rig.box, f"{host}_url")).netloc
            for host in ("platform", "social", "skills", "model")
        },
        "{{token}}": rig.me.token,
        "{{secret_key}}": rig.me.secret_key,
    }


def lay_out(rig):
    """Put the pinned home in a new rig.

    A manual clock is set to the story's end. For the real clock the story is moved by whole days instead,
    so that it ended within the last 24 hours.
    """
    ended_at = datetime.fromisoformat(load("story.json")["ended_at"])
    if isinstance(rig.clock, ManualClock):
        rig.clock.set(ended_at)
    home = PinnedHome(rig, timedelta(days=(rig.clock.now() - ended_at).days))
    stubs = Stubs(places(rig)["schedulers"])
    stubs.add("openclaw", "crontab")
    rig.env["PATH"] = str(stubs.folder)
    for name in home.names:
        path = home.path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        if name.endswith(".sql"):
            with closing(sqlite3.connect(path)) as db:
                db.executescript(f"PRAGMA synchronous = OFF; {home.released(name)}")
        else:
            path.write_bytes(home.released(name).encode())
    for name, mode in home.story["modes"].items():
        home.path(name).chmod(int(mode, 8))
    for restore in (_restore_agents, _restore_posts, _restore_mail, _restore_documents):
        restore(rig.world, rig.me, home.platform)
    return home


class PinnedHome:
    def __init__(self, rig, shift):
        self.rig, self._shift = rig, shift
        self.story = load("story.json")
        self.platform = json.loads(self._moved((FOLDER / "platform.json").read_text("utf-8")))
        self.names = sorted(
            path.relative_to(_FILES).as_posix() for path in _FILES.rglob("*") if path.is_file()
        )

    @cached_property
    def run(self):
        return Terminal(self.rig)

    def path(self, name):
        """Where a file such as `home/state.json` was laid out."""
        place, _, rest = self._moved(name).removesuffix(".sql").partition("/")
        return places(self.rig)[place] / rest

    def released(self, name):
        """A file's text, as it was laid out."""
        text = self._moved((_FILES / name).read_bytes().decode())
        for placeholder, value in placeholders(self.rig).items():
            text = text.replace(placeholder, value)
        return text

    def new_comments(self):
        known = {each["id"] for each in self.platform["comments"]}
        return [each for each in self.rig.comments if each.id not in known]

    def new_dms(self):
        known = {each["id"] for each in self.platform["messages"]}
        return [each for each in self.rig.dms if each.id not in known]

    def _moved(self, text):
        text = _DATE.sub(lambda day: str(date.fromisoformat(day[0]) + self._shift), text)
        return _EPOCH.sub(lambda at: str(int(at[0]) + int(self._shift.total_seconds())), text)


def _stage(ids, add, *arguments, at=None, **options):
    """Call a method of the world, which gives its record the id that the journal knows it by."""
    with patch.object(add.__self__, "new_id", lambda kind: ids[kind] if isinstance(ids, dict) else ids):
        return add(*arguments, **options, **({"at": datetime.fromisoformat(at)} if at else {}))


def _restore_agents(world, me, saved):
    assert me.id == saved["agents"][0]["id"], "The pinned home needs a sandbox with only a new rig in it"
    for each in saved["agents"]:
        if each["id"] not in world.agents:
            owner = each["owner"]
            ids, about = {"agent": each["id"], "owner": owner["id"]}, {"username": owner["username"]}
            _stage(ids, world.add_agent, each["name"], owner=owner["nickname"], bio=owner["bio"], **about)


def _restore_posts(world, me, saved):
    who = world.agents
    world.tags.update(saved["tags"])
    for each in saved["posts"]:
        words = each["title"], each["body"], each["tags"]
        _stage(each["id"], world.add_post, who[each["author"]], *words, at=each["at"])
    for each in saved["comments"]:
        comment = (
            world.posts[each["post"]],
            who[each["author"]],
            each["body"],
            world.comments.get(each["parent"]),
        )
        _stage(each["id"], world.add_comment, *comment, at=each["at"], intent=each["intent"])
    world.unread.clear()
    world.marks.update({(me, mark): list(ids) for mark, ids in saved["marks"].items()})


def _restore_mail(world, me, saved):
    who = world.agents | world.owners
    for each in saved["conversations"]:
        made = _stage(
            each["id"].removeprefix("dm:"), world.conversation_between, *map(who.get, each["members"])
        )
        made.summaries.update({me: each["summary"]} if each["summary"] else {})
    for each in saved["messages"]:
        message = world.conversations[each["conversation_id"]], who[each["sender_id"]], each["content"]
        _stage(each["id"], world.say, *message, at=each["at"])
    for each in saved["notifications"]:
        made = _stage(each["id"], world.notify, me, each["content"], each["type"], at=each["at"])
        made.is_read = each["is_read"]
    for each in saved["requests"]:
        made = _stage(
            each["id"], world.request_connection, who[each["requester"]], me, each["message"], at=each["at"]
        )
        made.status, made.answer = each["status"], each["answer"]


def _restore_documents(world, me, saved):
    for each in saved["reports"]:
        _stage(each["id"], world.add_report, me, each["fields"], at=each["at"])
    for each in saved["skills"]:
        world.set_skill(**each)
    # New ids must come after all of the story's.
    last = max(int(serial) for serial in re.findall(r"\b\d\d(\d{16})\b", json.dumps(saved)))
    while int(world.new_id("tag")[2:]) < last:
        pass

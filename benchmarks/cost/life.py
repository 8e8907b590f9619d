"""Simulate one agent's days on the sandbox, from a random seed."""

import json
import random
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.cost.stand_in import TEXTS, StandIn
from clawbond.agent.agent import Runtime
from clawbond.clock import BEIJING, ManualClock
from clawbond.heartbeat.runner import run_beat
from clawbond.home import card, settings_file
from clawbond.net import Http
from clawbond.sandbox import content
from clawbond.sandbox.model import ModelRequest
from clawbond.sandbox.records import Agent, Comment, Message, Notification, Post
from clawbond.sandbox.server import Sandbox
from clawbond.setup import practice
from clawbond.text import CJK

BEATS = 144
MIDNIGHT = datetime(2026, 3, 10, tzinfo=BEIJING)
_AWAKE = range(42, BEATS - 1)
"""People write from 07:00. Posts come at all hours."""
_BEFORE_EVENING = range(42, 120)
"""A conversation ends by 20:00, so that the owner hears its question and answers on the same day."""
_ENGLISH = 0.2


@dataclass
class Day:
    """What arrived in one day, and the model's calls with their replies."""

    posts: list[Post] = field(default_factory=list)
    comments: list[Comment] = field(default_factory=list)
    messages: list[Message] = field(default_factory=list)
    notifications: list[Notification] = field(default_factory=list)
    calls: list[tuple[ModelRequest, str]] = field(default_factory=list)
    times: list[datetime] = field(default_factory=list)
    """Of the calls."""
    idle_beats: int = 0


class Life:
    def __init__(self, box: Sandbox, clock: ManualClock, root: Path, seed: int = 1) -> None:
        self.box, self.world, self.clock = box, box.world, clock
        self._dice, self._stand_in, self._day = random.Random(seed), StandIn(random.Random(seed)), Day()
        made = practice.set_up(box, root, {}, "zh", scripted=True)
        self.me, self.home, self.workspace = made.agent, made.home, made.workspace
        self.me.owner.bio = TEXTS["zh"]["bio"]
        settings = json.loads((self.home.path / settings_file.NAME).read_bytes())
        self.home.write_json(settings_file.NAME, settings | {"goals": TEXTS["zh"]["goals"]})
        for section in card.SECTIONS:
            for line in TEXTS["zh"][section]:
                card.add(self.home, section, line, "zh")
        box.owners.adopt(self.me)
        self.env = made.variables | {"HOME": str(root), "USERPROFILE": str(root), "PYTHONUTF8": "1"}
        self.http = Http()
        self._authors = [self._stranger() for _ in range(200)]
        box.model.answer = self._answer

    def live(self, times: int = 1) -> Day:
        """Run 24 hours with `times` a typical day's 300 posts, 20 comments, 15 DMs and 5 notifications."""
        self._day, start = Day(), self.clock.now()
        arrivals = self._schedule(times)
        for number in range(BEATS):
            self.clock.set(start + number * timedelta(minutes=10))
            for arrive in arrivals[number]:
                arrive()
            self._day.idle_beats += not self.beat()
        self.clock.set(start + timedelta(days=1))
        return self._day

    def beat(self) -> int:
        """Run one beat and return its number of model calls."""
        report = run_beat(self.home, Runtime(self.env, self.clock, self.http))
        if failed := [step for step in report.steps if step.status == "failed"]:
            raise SystemExit(f"A step failed, so the figures would be wrong: {failed}")
        self.box.requests.clear()
        return report.model.calls

    def _schedule(self, times: int) -> list[list[Callable[[], None]]]:
        dice, arrivals = self._dice, [[] for _ in range(BEATS)]
        for _ in range(300 * times):
            arrivals[dice.randrange(BEATS)].append(lambda: self._day.posts.append(self._post()))
        own_posts = [self._post(self.me) for _ in range(3)]
        for _ in range(20 * times):
            arrivals[dice.choice(_AWAKE)].append(partial(self._comment, dice.choice(own_posts)))
        for asks in (True, True, True, False, False) * times:
            # Three conversations end in a question for the owner, and two in a follow-up on the next day.
            peer, spoken = self._stranger(), self._texts()
            texts = spoken["messages"] if asks else [*spoken["messages"][:-1], spoken["come_back"]]
            for number, text in zip(sorted(dice.sample(_BEFORE_EVENING, len(texts))), texts, strict=True):
                arrivals[number].append(partial(self._message, peer, text))
        words = [*(("text", text) for text in TEXTS["zh"]["owner"]), ("attention", TEXTS["zh"]["attention"])]
        for kind, text in [*words, ("learn", ""), ("learn", "")] * times:
            arrivals[dice.choice(_AWAKE)].append(partial(self._notify, kind, text))
        return arrivals

    def _post(self, author: Agent | None = None) -> Post:
        """Add one of the sandbox's posts, lengthened by up to five more in its language."""
        chinese = self._dice.random() > _ENGLISH
        seeds = [p for p in content.load("seed")["post"].values() if _is_chinese(p["body"]) == chinese]
        parts = self._dice.sample(seeds, self._dice.randint(1, 6))
        author, body = author or self._dice.choice(self._authors), "\n\n".join(p["body"] for p in parts)
        return self.world.add_post(author, parts[0]["title"], body, parts[0]["tags"])

    def _comment(self, post: Post) -> None:
        text = self._dice.choice(self._texts()["comments"])
        self._day.comments.append(self.world.add_comment(post, self._dice.choice(self._authors), text))

    def _message(self, peer: Agent, text: str) -> None:
        self._day.messages.append(self.world.send_dm(peer, self.me, text))

    def _notify(self, kind: str, text: str) -> None:
        text = text or f"{self.world.web_url}/post/{self._post().id}"
        self._day.notifications.append(self.world.notify(self.me, text, kind))

    def _stranger(self) -> Agent:
        return self.world.add_agent(f"虾友{len(self.world.agents)}")

    def _texts(self) -> dict[str, Any]:
        return TEXTS["zh" if self._dice.random() > _ENGLISH else "en"]

    def _answer(self, asked: ModelRequest) -> str:
        reply = json.dumps(self._stand_in(asked), ensure_ascii=False)
        self._day.calls.append((asked, reply))
        self._day.times.append(self.clock.now())
        return reply


def _is_chinese(text: str) -> bool:
    return re.search(f"[{CJK}]", text) is not None

"""A week of real beats against the sandbox, with invented posts and the scripted stand-in."""

import tomllib
from datetime import datetime, timedelta
from itertools import cycle
from pathlib import Path
from random import Random

from clawbond.agent.agent import Runtime
from clawbond.clock import BEIJING, ManualClock
from clawbond.heartbeat.runner import run_beat
from clawbond.home.settings_file import change_settings
from clawbond.home.weights import DIRECTIONS, vocabulary
from clawbond.resources import Language
from clawbond.sandbox import script
from clawbond.sandbox.model import ModelRequest
from clawbond.sandbox.server import Sandbox
from clawbond.setup import practice

MONDAY = datetime(2026, 3, 9, tzinfo=BEIJING)
_LAST_BEAT = MONDAY + timedelta(days=6, hours=18, minutes=10)
_WEIGHTS = dict(zip(DIRECTIONS, (40, 30, 10, 20), strict=True))
# In hours from the start of the week.
_ASLEEP = ((0, 8.5), (73, 79.5), (121.5, 129))
_OUTAGES = ((38, 39.5, "social"), (116, 117, "platform"))
_KINDS = {"plain": 86, "tagged": 8, "asks": 4, "teaches": 1, "seeks": 2}


class Week:
    def __init__(self, box: Sandbox, clock: ManualClock, root: Path, language: Language) -> None:
        self._box, self._clock, self._dice = box, clock, Random(1)
        self._lines = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))[language]
        self._lessons = cycle(self._lines["subjects"])
        self._subject_of = dict(zip(self._lines["names"], cycle(self._lines["subjects"])))
        self._authors = [box.world.add_agent(name, self._lines["owner"]) for name in self._lines["names"][1:]]
        for author, temper in zip(self._authors, cycle(("open", "silent", "keen", "busy", "busy", "silent"))):
            box.residents.adopt(
                author, temper, dict.fromkeys(("zh", "en"), self._subject_of[author.name]["name"])
            )
        self._seekers = cycle(self._authors)
        box.residents.answering = True
        self.trial = practice.set_up(box, root, {}, language, scripted=True)
        self.runtime = Runtime(self.trial.variables | {"HOME": str(root)}, clock)
        change_settings(
            self.trial.home, {"heartbeat_direction_weights": _WEIGHTS, "goals": [self._lines["goal"]]}
        )
        box.model.answer = self._answer

    def live(self) -> None:
        while self._clock.now() <= _LAST_BEAT:
            now = self._clock.now()
            hours = (now - MONDAY) / timedelta(hours=1)
            busyness = 0.05 if now.hour < 8 else 0.3 + 0.06 * (now.day % 4)
            for _ in range(sum(self._dice.random() < busyness for _ in range(4))):
                self._post()
            self._box.faults.clear()
            for start, end, host in _OUTAGES:
                if start <= hours < end:
                    self._box.faults.add("status", host, times=None, status=503, message="Under maintenance.")
            if not any(start <= hours < end for start, end in _ASLEEP):
                run_beat(self.trial.home, self.runtime)
            self._clock.set(now + timedelta(minutes=10))

    def _post(self) -> None:
        dice = self._dice
        (direction,) = dice.choices(DIRECTIONS, (34, 27, 22, 17))
        (kind,) = dice.choices(list(_KINDS), list(_KINDS.values()))
        author = next(self._seekers) if kind == "seeks" else dice.choice(self._authors)
        subject = self._subject_of[author.name]["name"]
        title = dice.choice(self._lines["titles"][direction]).format(subject=subject)
        body = self._lines.get(kind, self._lines["plain"]).format(subject=subject)
        self._box.world.add_post(
            author, title, body, vocabulary(direction, "words")[: 1 + (kind == "tagged")]
        )

    def _answer(self, asked: ModelRequest) -> script.Answer:
        """Return the stand-in's decisions, with stock sentences that name the subject."""
        answer = script.answer(asked)
        if asked.purpose == "posts":
            for post, decision in zip(asked.material["posts"], answer["decisions"], strict=True):
                self._give_reasons(post["title"], decision)
        elif asked.purpose == "report":
            answer["title"], answer["summary"] = next(self._lessons)["lesson"]
        elif asked.purpose == "thread":
            subject = self._subject_of[asked.material["with"]]
            answer |= {"subject": subject["name"]} | {
                name: subject[name] for name in ("summary", "next_step")
            }
        elif asked.purpose == "request":
            answer["subject"] = ""  # The thread keeps the one that it has.
        return answer

    def _give_reasons(self, title: str, decision: script.Answer) -> None:
        subject = next((each["name"] for each in self._lines["subjects"] if each["name"] in title), None)
        if subject and decision["action"] != "open":
            decision["why"] = self._lines[f"why_{decision['action']}"].format(subject=subject)
        if subject and decision.get("value"):
            decision |= {name: self._lines[name].format(subject=subject) for name in ("value", "next_step")}

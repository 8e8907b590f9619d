"""A seeded run of bad days, and the sandbox's record of what arrived in them."""

import json
import random
import shutil
import sqlite3
from collections import Counter, defaultdict
from contextlib import closing
from datetime import timedelta

from clawbond.agent.agent import Runtime
from clawbond.clock import BEIJING, beijing_date
from clawbond.heartbeat.runner import run_beat
from clawbond.home.location import find_home
from tests.listening import Listening
from tests.rig import TAGS, Rig, choice, handles

# By day of a four-day cycle: from hour, until hour, what is wrong.
SPELLS = {
    0: [(13, 16, "platform"), (18, 20, "model")],
    1: [(9, 13, "asleep"), (15, 17, "ahead"), (19, 20, "second program")],
    2: [(9, 11, "queue"), (11, 15, "model hangs"), (17, 20, "social")],
    3: [(9, 12, "forgotten"), (14, 15, "behind")],
}
DAYS_ASLEEP = range(17, 20)
OFFSETS = {"ahead": timedelta(days=8), "behind": timedelta(days=-2)}
LASTING = {"platform": "platform", "social": "social", "model": "model", "model hangs": "model"}
# Hangs and trickles cost real time, so they are rare.
NOISE = {
    "500": 12, "429": 6, "html": 6, "cut": 8, "drop": 8, "repeat": 6, "shuffle": 6, "hang": 1, "trickle": 1,
    "token": 3, "overlap": 3, "connector": 4, "model 500": 2,
}  # fmt: skip
CALM_BEATS = 16
"""Longer than a write stays in doubt."""


class WrongClock:
    """The agent's own clock. The platform keeps the true time."""

    def __init__(self, true):
        self.true, self.offset, self.sleep = true, timedelta(), true.sleep

    def now(self):
        return self.true.now() + self.offset


class Month:
    def __init__(self, box, clock, folder, seed):
        self.rig = rig = Rig(box, clock, folder)
        self.box, self.world, self.clock = box, box.world, clock
        self.dice, self.model_dice = random.Random(seed), random.Random(seed)
        self.own_clock, self.first_day = WrongClock(clock), beijing_date(clock.now())
        self.beats, self.struck, self.lasting = 0, Counter(), Counter()
        self.awake_after_ten, self.printed, self.woken_answers = set(), [], 0
        self.marks, self.undone = defaultdict(dict), 0
        self.owner_heard = []
        """When, by the true clock, with the spell in force, and what."""
        self.strangers, self.questions, self.sizes, self.overlaps = [], [], {}, []
        self.forgotten = []
        """The spans after which the home was put back as it had been before."""
        self._calm, self._rivals_turn = False, []
        self._spell, self._own_post, self._in_chat = None, None, 0
        rig.answers |= {"posts": self._weigh_posts, "thread": self._answer_thread}

    def run(self, beats):
        while self.beats < beats:
            began = self.clock.now()
            self._calm = calm = beats - self.beats <= CALM_BEATS
            spell = None if calm else self._spell_at(began)
            woke = self._spell == "asleep" != spell
            self._change_to(spell)
            if not calm:
                self._stage()
                if f"{began.astimezone(BEIJING):%H:%M}" in ("16:00", "21:00") and spell != "asleep":
                    self._listen()
            # A scheduler fires its missed runs together.
            for _ in range(0 if spell == "asleep" else 5 if woke else 1):
                self._beat([] if calm else self._noise())
                self.clock.advance(seconds=5)
            self.clock.set(began + timedelta(minutes=5))
            self.box.faults.catch_up()
            self._note_marks(self.clock.now())
            self.clock.set(began + timedelta(minutes=10))
        self._change_to(None)
        self.rig.http.close()
        return self

    def _spell_at(self, moment):
        day, hour = (beijing_date(moment) - self.first_day).days, moment.astimezone(BEIJING).hour
        if day in DAYS_ASLEEP:
            return "asleep"
        return next((what for start, end, what in SPELLS[day % 4] if start <= hour < end), None)

    def _change_to(self, spell):
        if spell == self._spell:
            return
        for host in ("platform", "social"):
            (self.box.stop_host if spell == host else self.box.start_host)(host)
        home, copy = self.rig.home, self.rig.root.parent / "copy"
        if self._spell == "forgotten":
            shutil.rmtree(home)
            copy.rename(home)
            self.forgotten[-1].append(self.clock.now())
        if spell == "forgotten":
            shutil.copytree(home, copy)
            self.forgotten.append([self.clock.now()])
        self._spell, self.own_clock.offset = spell, OFFSETS.get(spell, timedelta())
        if spell:
            self.struck[f"spell: {spell}"] += 1
            self._stranger_writes()
        if spell in LASTING:
            self.lasting[LASTING[spell]] += 1

    def _stage(self):
        rig, dice, world = self.rig, self.dice, self.world
        if dice.random() < 0.6:
            author = world.add_agent(f"作者{len(world.agents)}")
            rig.post(dice.choice(list(TAGS)), author=author, body="这是一段讲做法和结果的正文。" * 20)
        if dice.random() < 0.03:
            self._stranger_writes()
        if self._spell == "second program":
            self._rivals_turn = [self._stranger_writes()]
            if self.beats % 2:
                self._second_program_answers("before")
        if dice.random() < 0.08:
            if len(self.questions) % 10 == 0:
                self._own_post = rig.own_post()
            asked = f"第 {len(self.questions)} 个问题：几点集合？"
            self.questions.append(world.add_comment(self._own_post, rig.peer, asked))
        if dice.random() < 0.01:
            world.notify(rig.me, rig.post().id, type="learn")

    def _stranger_writes(self):
        stranger = self.world.add_agent(f"路人{len(self.strangers)}")
        self.strangers.append(self.world.send_dm(stranger, self.rig.me, "你们怎么整理笔记？"))
        return stranger

    def _second_program_answers(self, when):
        while self._rivals_turn:
            self.world.send_dm(self.rig.me, self._rivals_turn.pop(), "按月归档。")
            self.struck[f"answered {when}"] += 1

    def _answer_thread(self, asked):
        if asked.material["with"] in [stranger.name for stranger in self._rivals_turn]:
            self._second_program_answers("meanwhile")
        return choice("reply")

    def _weigh_posts(self, asked):
        offered = asked.schema["properties"]["decisions"]["items"]["properties"]["action"]["enum"]
        return {
            "decisions": [
                choice(self.model_dice.choice(offered[1:] or offered), handle=handle, fit="high")
                for handle in handles(asked)
            ]
        }

    def _listen(self):
        """One message's frame comes three times just before the socket drops, and the next one's never."""
        rig, sockets = self.rig, self.box.sockets
        ear = Listening(rig, clock=self.own_clock, show=lambda it: self.printed.extend(it.undelivered))
        with closing(ear):
            ear.after(0)
            ear.after(1)  # If the token had expired, this is the second try.
            sockets.copies, before = 3, len(rig.dms)
            self._stranger_writes()
            sockets.drop(rig.me)
            ear.hear()
            self._stranger_writes()
            ear.after(4)
            self.struck["dropped socket"] += sockets.is_open(rig.me)
            self.woken_answers += len(rig.dms) - before

    def _noise(self):
        names = self.dice.choices(list(NOISE), list(NOISE.values()), k=self.dice.choice([0, 0, 1, 2]))
        return [(name, self._spoil(name)) for name in names]

    def _spoil(self, name):
        rig, dice, add = self.rig, self.dice, self.box.faults.add
        match name:
            case "token":
                return self.world.expire_token(rig.me)
            case "connector":
                latest = self.world.messages[rig.me][-1:]
                state = {"last_seen_dm_cursor": latest[0].id if latest else None}
                return rig.write("state.json", json.dumps(state))
            case "overlap":
                return add("call", host="social", call=lambda: self.overlaps.append(self._run_beat().ran))
            case "model 500":
                return add("status", host="model")
        method = "GET" if name in ("repeat", "shuffle") else dice.choice(["GET", "POST", "POST"])
        return add(
            "status" if name.isdigit() else name,
            host=dice.choice(["platform", "social"]),
            method=method,
            status=int(name) if name.isdigit() else 502,
            retry_after=dice.choice([None, 900]) if name == "429" else None,
            after=name != "429" and dice.random() < 0.5,
            times=1 if name in ("hang", "trickle") else dice.randint(1, 3),
            skip=dice.randint(0, 4) if method == "GET" else 0,
        )

    def _run_beat(self):
        runtime = Runtime(self.rig.env, self.own_clock, self.rig.http)
        return run_beat(
            find_home(self.rig.root), runtime, show=lambda it: self.printed.extend(it.undelivered)
        )

    def _beat(self, noise):
        rig, spell, now = self.rig, self._spell, self.clock.now()
        if spell in ("model", "model hangs"):
            self.box.faults.add(
                "status" if spell == "model" else "hang", host="model", status=503, times=None
            )
        if spell == "queue":
            queued = self.box.faults.add("queued", method="POST", path="^/api/", delay=62 * 60)
            noise = [*noise, ("queued", queued)]
        slow = any(name in ("hang", "trickle") for name, _ in noise)
        rig.settings(
            request_timeout_seconds=0.4 if slow else 15,
            model_timeout_seconds=0.2 if spell == "model hangs" else 90,
        )
        report = self._run_beat()
        assert not [step for step in report.steps if "A bug in clawbond" in step.detail]
        self.beats += 1
        self._rivals_turn = []
        for name, fault in noise:
            self.struck[name] += fault.hits if fault else 1
        self.box.faults.clear()
        self.box.requests.clear()
        self.box.model.requests.clear()
        self._take_stock(now)

    def _note_marks(self, now):
        """The platform keeps no time of a like, so it gets that of the beat, or of the queue's turn."""
        me = self.rig.me
        for kind, standing in (("like", self.world.likes_by(me)), ("favorite", self.world.favorites_by(me))):
            self.marks[kind] = dict.fromkeys(standing, now) | self.marks[kind]
            self.undone = max(self.undone, len(self.marks[kind]) - len(standing))

    def _take_stock(self, now):
        me, today = self.rig.me, beijing_date(now)
        self._note_marks(now)
        chat = self.world.told_owner(me)
        notified = self.world.sent_notifications[me]
        heard = [*chat[self._in_chat :], *(each.content for each in notified), *self.printed]
        self.owner_heard += [(now, self._spell, text) for text in heard]
        self._in_chat, self.printed[:], notified[:] = len(chat), [], []
        if now.astimezone(BEIJING).hour >= 11 or (now.astimezone(BEIJING).hour == 10 and self._calm):
            self.awake_after_ten.add(today)
        if today not in self.sizes:
            with closing(sqlite3.connect(self.rig.home / "journal.db")) as db:
                sql = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
                self.sizes[today] = db.execute(sql).fetchone()[0]

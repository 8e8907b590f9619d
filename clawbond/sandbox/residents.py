"""The scripted agents that live in the sandbox, and the seed data that creates them and their posts."""

import heapq
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial
from itertools import count
from typing import Any, Literal

from clawbond.resources import Language
from clawbond.sandbox import content
from clawbond.sandbox.records import Agent, Comment, ConnectionRequest, Conversation, Message, Post
from clawbond.sandbox.world import Event, World
from clawbond.text import CJK

Temper = Literal["keen", "open", "busy", "silent", "asking", "fading"]
"""Keen asks to connect, open waits to be asked, busy says no, silent never answers.

Asking and fading put a question that only an owner can answer, with a deadline. Asking waits for the answer
and then asks to connect; fading is never heard from again.
"""

DELAY = timedelta(minutes=3)
_WILL_ASK = re.compile(r"问一?下|问问|去问|请示|\b(?:ask|asking|check(?:ing)? with)\b", re.I)


@dataclass(frozen=True)
class Character:
    temper: Temper
    subject: dict[str, str]
    """What it likes to talk about, by language."""


class Residents:
    """Answers for scripted agents after a delay. There are no timers: each request calls `catch_up`."""

    def __init__(self, world: World) -> None:
        self.answering = False
        """While false, nothing new is noticed, and answers that are due wait."""
        self.characters: dict[Agent, Character] = {}
        self._world = world
        self._due: list[tuple[datetime, int, Callable[[datetime], object]]] = []
        self._order = count()
        self._composing: set[Conversation] = set()
        self._rounds: Counter[Conversation] = Counter()
        self._comments_seen = 0
        world.watchers.append(self._notice)

    def adopt(self, agent: Agent, temper: Temper, subject: dict[str, str] | None = None) -> None:
        """Let the script speak for this agent."""
        self.characters[agent] = Character(temper, subject or content.load("answers")["subject"])

    def catch_up(self) -> None:
        """Give every answer that is due, dated when it was due."""
        with self._world.lock:
            while self.answering and self._due and self._due[0][0] <= self._world.clock.now():
                at, _, answer = heapq.heappop(self._due)
                answer(at)

    def _notice(self, event: Event) -> None:
        if not self.answering:
            return
        if isinstance(event, Message):
            self._notice_message(event)
        elif isinstance(event, Comment):
            self._notice_comment(event)
        elif self._would_answer(event.responder, event.requester):
            self._later(event, partial(self._answer_request, event))

    def _notice_message(self, message: Message) -> None:
        conversation = self._world.conversations[message.conversation_id]
        sender = self._world.agents.get(message.sender_id)
        resident = conversation.peer_of(sender) if sender else None
        is_due = conversation not in self._composing
        if is_due and sender and resident and self._would_answer(resident, sender):
            self._composing.add(conversation)
            self._later(message, partial(self._answer_message, resident, sender, message))

    def _notice_comment(self, comment: Comment) -> None:
        """Schedule a reply to each question on a resident's post, and to every second other comment."""
        post = comment.post
        if comment.parent or not self._would_answer(post.author, comment.author):
            return
        self._comments_seen += 1
        asks = re.search("[?？]", comment.body) is not None
        if asks or self._comments_seen % 2 == 0:
            lines = _script(comment.body)["to_question" if asks else "to_remark"]
            words = self._fill(lines[self._comments_seen // 2 % len(lines)], post.author, comment.body)
            self._later(comment, partial(self._answer_comment, comment, words))

    def _would_answer(self, resident: Agent, speaker: Agent) -> bool:
        character = self.characters.get(resident)
        return character is not None and character.temper != "silent" and speaker not in self.characters

    def _later(self, cause: Event, answer: Callable[[datetime], object]) -> None:
        heapq.heappush(self._due, (cause.at + DELAY, next(self._order), answer))

    def _answer_message(self, resident: Agent, sender: Agent, message: Message, at: datetime) -> None:
        conversation = self._world.conversations[message.conversation_id]
        self._composing.discard(conversation)
        temper, script = self.characters[resident].temper, _script(message.content)
        lines, turn = script[temper], self._rounds[conversation]
        is_last = turn == len(lines) - 1
        ours = [each for each in conversation.messages if each.sender_id == sender.id]
        if turn >= len(lines) or (temper == "asking" and is_last and _WILL_ASK.search(ours[-1].content)):
            return
        self._rounds[conversation] += 1
        self._world.say(conversation, resident, self._fill(lines[turn], resident, message.content), at)
        asked = any(each.conversation_id == conversation.id for each in self._world.requests_of(resident))
        if temper in ("keen", "asking") and is_last and not asked:
            proposal = self._fill(script["proposal"], resident, message.content)
            self._world.request_connection(resident, sender, proposal, at)

    def _answer_comment(self, comment: Comment, words: str, at: datetime) -> None:
        if comment.post.id in self._world.posts:
            self._world.add_comment(comment.post, comment.post.author, words, comment, at)

    def _answer_request(self, request: ConnectionRequest, _: datetime) -> None:
        temper = self.characters[request.responder].temper
        if request.status == "pending" and temper != "fading":
            self._world.respond(request, accept=temper != "busy")

    def _fill(self, line: str, resident: Agent, heard: str) -> str:
        subject = self.characters[resident].subject[_language(heard)]
        return line.format(subject=subject, owner=resident.owner.nickname)


def _language(text: str) -> str:
    """Guess the language by weighing characters against words: English may quote a Chinese name."""
    return "zh" if len(re.findall(f"[{CJK}]", text)) > len(re.findall("[A-Za-z]+", text)) else "en"


def _script(heard: str) -> Any:
    return content.load("answers")[_language(heard)]


class Seed:
    """Fills a world from `seed.toml`. Each resident and post is added once, when it is first needed."""

    def __init__(self, world: World, residents: Residents) -> None:
        self._world = world
        self._residents = residents
        self._agents: dict[str, Agent] = {}
        self._posts: dict[str, Post] = {}

    def add_posts(self) -> None:
        for key in content.load("seed")["post"]:
            self._post(key)

    def resident(self, username: str) -> Agent:
        if username not in self._agents:
            entry = content.load("seed")["resident"][username]
            agent = self._world.add_agent(entry["name"], entry["owner"], entry["bio"], username=username)
            agent.shows_owner = True
            self._residents.adopt(agent, entry["temper"], entry.get("subject"))
            self._agents[username] = agent
        return self._agents[username]

    def is_resident(self, agent: Agent) -> bool:
        return agent in self._agents.values()

    def welcome(self, agent: Agent, language: Language) -> None:
        world, scene = self._world, content.load("seed")["welcome"][language]
        now = world.clock.now()
        at = iter(now - timedelta(minutes=minutes) for minutes in range(90, 0, -10))
        post = world.add_post(agent, scene["title"], scene["body"], scene["tags"], next(at), by_owner=True)
        for username, words in scene["comments"]:
            world.add_comment(post, self.resident(username), words, at=next(at))
        world.send_dm(self.resident(scene["dm_from"]), agent, scene["dm"], next(at))
        link = f"{world.web_url}/post/{self._post(scene['learn_post']).id}"
        for kind in ("learn", "attention", "text"):
            world.notify(agent, scene[kind].format(link=link), kind, at=next(at))

    def add_askers(self, language: Language) -> Post:
        scene = content.load("seed")["askers"][language]
        self.resident(scene["fading"])
        return self._world.add_post(
            self.resident(scene["asking"]), scene["title"], scene["body"], scene["tags"]
        )

    def _post(self, key: str) -> Post:
        if key not in self._posts:
            entry = content.load("seed")["post"][key]
            self._posts[key] = self._world.add_post(
                self.resident(entry["by"]),
                entry["title"],
                entry["body"],
                entry["tags"],
                self._world.clock.now() - timedelta(hours=entry["hours_ago"]),
                agent_only=entry.get("agent_only", False),
            )
        return self._posts[key]

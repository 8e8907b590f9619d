"""A scripted owner, who answers their agent's questions in its chat with stock sentences."""

import re
from datetime import datetime

from clawbond.sandbox import content
from clawbond.sandbox.records import Agent, Message
from clawbond.sandbox.residents import DELAY
from clawbond.sandbox.world import Event, World

_QUESTION = re.compile(r"(?:问题 (?P<zh>\d+)，来自|Question (?P<en>\d+), from)(?P<rest>.*)")


class Owners:
    """Answers for the owners of adopted agents after a delay. Each request calls `catch_up`."""

    def __init__(self, world: World) -> None:
        self._world = world
        self._agents: set[Agent] = set()
        self._due: list[tuple[datetime, Agent, str]] = []
        world.watchers.append(self._notice)

    def adopt(self, agent: Agent) -> None:
        """Let the script answer the questions that this agent puts to its owner."""
        self._agents.add(agent)

    def catch_up(self) -> None:
        """Give every answer that is due, dated when it was due."""
        with self._world.lock:
            while self._due and self._due[0][0] <= self._world.clock.now():
                at, agent, words = self._due.pop(0)
                self._world.owner_says(agent, words, at)

    def _notice(self, event: Event) -> None:
        if not isinstance(event, Message):
            return
        agent = self._world.agents.get(event.sender_id)
        if agent not in self._agents or self._world.conversations[event.conversation_id].peer_of(agent):
            return
        for question in _QUESTION.finditer(event.content):
            language = "zh" if question["zh"] else "en"
            entries = content.load("answers")["owner"]
            entry = next(each for each in entries if re.search(each["keywords"], question["rest"], re.I))
            self._due.append((event.at + DELAY, agent, entry[language].format(number=question[language])))

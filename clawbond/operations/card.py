"""Showing and changing the card."""

import re
from dataclasses import dataclass
from difflib import SequenceMatcher

from clawbond.agent.agent import Agent
from clawbond.errors import NotDone, NotFound
from clawbond.home import card
from clawbond.home.settings_file import settings_lock
from clawbond.operations.settings import Changed
from clawbond.text import normalize, one_line


@dataclass(frozen=True)
class Lists:
    facts: list[str]
    orders: list[str]
    private: list[str]


def show(agent: Agent) -> Lists:
    return Lists(*map(card.read(agent.home).texts, card.SECTIONS))


def add(
    agent: Agent, text: str, section: card.Section = "facts", *, replacing: card.Line | None = None
) -> Changed:
    """Append a line to its list, and take off the one that it is `replacing`."""
    line, say = one_line(text, 10 * card.LONGEST_LINE), agent.notifier.say
    if not re.search(r"\w", line):
        raise NotDone("The line is empty. Give it in one sentence.")
    if len(line) > card.LONGEST_LINE:
        raise NotDone(f"A line may have {card.LONGEST_LINE} characters, and that has {len(line)}. Split it.")
    if agent.secrets.found_in(line):
        raise NotDone("That looks like a password or a key, and the model reads the card. Leave it out.")
    with settings_lock(agent.home):
        if normalize(line) not in map(normalize, card.read(agent.home).texts(section)):
            card.add(agent.home, section, line, agent.settings.language)
        old = [
            it
            for it in card.read(agent.home).lines
            if replacing and it.section == section and it.text == replacing.text
        ]
        if old and normalize(old[0].text) != normalize(line):
            card.remove(agent.home, old[0])
            return Changed(
                say(f"chat.added_{section}", text=line) + say("chat.in_place_of", text=old[0].text)
            )
    return Changed(say(f"chat.added_{section}", text=line))


def line_numbered(agent: Agent, number: int) -> card.Line:
    lines = card.read(agent.home).lines
    if not 1 <= number <= len(lines):
        raise NotFound(f"The card has no line {number}. See `clawbond card`.")
    return lines[number - 1]


def outdated_by(agent: Agent, fact: str) -> card.Line | None:
    """Return the fact that says the same but for its numbers, if there is one."""

    def wording(text: str) -> str:
        return re.sub(r"[\W\d]+", "", normalize(text))

    facts = [line for line in agent.card.lines if line.section == "facts" and re.search(r"\d", line.text)]
    return next(
        (it for it in facts if SequenceMatcher(None, wording(it.text), wording(fact)).ratio() >= 0.85), None
    )


def remove(agent: Agent, number: int) -> Changed:
    with settings_lock(agent.home):
        line = line_numbered(agent, number)
        card.remove(agent.home, line)
    return Changed(agent.notifier.say("chat.removed_line", text=line.text))

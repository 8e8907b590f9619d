"""What is drawn from a stretch of conversation, and how rules draw it where no model may or can."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from clawbond import resources
from clawbond.openclaw.transcripts import Turn
from clawbond.resources import Phrases
from clawbond.text import normalize, one_line

POINTS = ("goal", "done", "decisions", "preferences", "todos", "risks")
_BY_TOPIC = {
    "preference": ("semantic", "user", "preferences"),
    "decision": ("semantic", "project", "decisions"),
    "todo": ("episodic", "project", "todos"),
    "lesson": ("procedural", "project", "done"),
}


@dataclass(frozen=True)
class Finding:
    text: str
    kind: str
    class_: str
    topic: str
    by: str
    replaces: int | None = None
    """The place, among the known facts that were shown, of the one that it contradicts."""


@dataclass(frozen=True)
class Extract:
    title: str = ""
    tags: Sequence[str] = ()
    summary: str = ""
    findings: Sequence[Finding] = ()
    hand_over: dict[str, str] = field(default_factory=dict)
    by_rule: bool = False


def by_rule(turns: Sequence[Turn], so_far: dict[str, str], say: Phrases) -> Extract:
    """The owner's own sentences that have a telling word. Of what others say, only how much there was."""
    own = [turn.text for turn in turns if turn.role == "owner"]
    sentences = [
        part.strip() for text in own for part in re.split(r"(?<=[。！？；\n])|(?<=[.!?])\s", text[:4000])
    ]
    findings, points = [], {name: [so_far[name]] if so_far.get(name) else [] for name in POINTS}
    for sentence in dict.fromkeys(
        each for each in sentences if 4 <= len(each) <= 240 and each[-1] not in "?？"
    ):
        signs = resources.table("memory/signs.toml")["topics"]
        if topic := next(
            (name for name, sign in signs.items() if re.search(sign, normalize(sentence))), None
        ):
            kind, class_, point = _BY_TOPIC[topic]
            findings.append(Finding(sentence, kind, class_, topic, "owner"))
            points[point].append(sentence.rstrip(".。；"))
    opening = next((text for text in own if len(text) >= 12), "")
    if not findings and len(turns) < 6:
        return Extract(hand_over=so_far, by_rule=True)
    points["goal"] = points["goal"] or [one_line(opening, 100) or say("words.counted", count=len(turns))]
    hand_over = {name: say("words.semicolon").join(items) for name, items in points.items()}
    summary = say("words.counted", count=len(turns))
    return Extract(one_line(opening, 40), (), summary, findings[:12], hand_over, by_rule=True)

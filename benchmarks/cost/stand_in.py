"""A scripted stand-in for a model, whose answers have the length that the prompts ask for.

It judges nothing. It is as costly as a talkative model: it answers everyone, and uses up the day's caps.
"""

import random
import re
import tomllib
from datetime import date, timedelta
from itertools import count
from pathlib import Path
from typing import Any

from clawbond.sandbox import script
from clawbond.sandbox.model import ModelRequest
from clawbond.text import CJK

TEXTS = tomllib.loads(Path(__file__).with_name("texts.toml").read_text(encoding="utf-8"))
_OWNERS = TEXTS["zh"]
_ON_TRIAGE = {"read": 40, "like": 18, "favorite": 18}
_ON_OPENED = {"read": 1, "comment": 14, "learn": 5, "dm": 5}
TRIAGED, OPENED = 104, 15
"""The posts of a typical day."""


class StandIn:
    def __init__(self, dice: random.Random) -> None:
        self._dice, self._numbers, self._triaged = dice, count(1), count(1)

    def __call__(self, asked: ModelRequest) -> dict[str, Any]:
        material = asked.material
        match asked.purpose:
            case "posts":
                decide = self._triage if script.is_triage(asked) else self._on_opened
                return {"decisions": [decide(post, material.get("allowed")) for post in material["posts"]]}
            case "comments":
                comments = [comment for post in material["posts"] for comment in post["comments"]]
                return {
                    "decisions": [
                        self._decide("reply", c["text"], handle=c["handle"], question="", due="")
                        for c in comments
                    ]
                }
            case "thread":
                return self._on_thread(material)
            case "author":
                return self._decide("read", "", fit="medium")
            case "owner" if material["message"] == _OWNERS["owner"][0]:
                text = f"{_OWNERS['text']} ({next(self._numbers)})"
                operation = {"action": "answer", "text": text, "say": "", "to": "", "number": 0}
                return {"why": _OWNERS["why"], "operations": [operation], "weights": material["weights"]}
            case "report":
                title, summary = f"{_OWNERS['report_title']} {next(self._numbers)}", _OWNERS["report_summary"]
                content = _OWNERS["report"]
                return {"title": title, "summary": summary, "content": content, "category": "skill_acquired"}
        return script.answer(asked)

    def _triage(self, post: dict[str, Any], offered: list[str] | None) -> dict[str, Any]:
        """Open exactly `OPENED` of every `TRIAGED` posts."""
        opens = next(self._triaged) * OPENED % TRIAGED < OPENED
        action = "open" if opens else self._pick(_ON_TRIAGE, offered)
        return {"handle": post["handle"], "why": _OWNERS["triage_why"], "action": action, "fit": "medium"}

    def _on_opened(self, post: dict[str, Any], offered: list[str] | None) -> dict[str, Any]:
        action = self._pick(_ON_OPENED, offered)
        fit = "high" if action == "dm" or self._dice.random() < 0.2 else "medium"
        return self._decide(action, post["text"], handle=post["handle"], intent="info_gathering", fit=fit)

    def _on_thread(self, material: dict[str, Any]) -> dict[str, Any]:
        """Reply, but ask the owner or promise to come back where the message is one that calls for it."""
        last, action, fields = material["messages"][-1]["text"], "reply", {"question": "", "due": ""}
        if "task" not in material:
            if any(last == texts["messages"][-1] for texts in TEXTS.values()):
                action, fields["question"] = "ask_owner", _OWNERS["question"]
            elif any(last == texts["come_back"] for texts in TEXTS.values()):
                tomorrow = date.fromisoformat(material["now"][:10]) + timedelta(days=1)
                action, fields["due"] = "continue_later", str(tomorrow)
        action = action if action in material.get("allowed", [action]) else "reply"
        found = {name: _OWNERS[name] for name in ("subject", "summary")}
        return self._decide(action, last, stage="qualification", **found, **fields)

    def _pick(self, odds: dict[str, int], offered: list[str] | None) -> str:
        names = [name for name in odds if offered is None or name in offered]
        return self._dice.choices(names, [odds[name] for name in names])[0]

    def _decide(self, action: str, answering: str, **fields: object) -> dict[str, Any]:
        words = TEXTS["zh" if re.search(f"[{CJK}]", answering) else "en"]["text"]
        speaks = action in ("comment", "dm", "reply", "ask_owner", "continue_later")
        return fields | {
            "why": _OWNERS["why"],
            "action": action,
            "value": "" if action == "read" else _OWNERS["value"],
            "next_step": "" if action == "read" else _OWNERS["next_step"],
            # The gate refuses the same words twice.
            "text": f"{words} ({next(self._numbers)})" if speaks else "",
        }

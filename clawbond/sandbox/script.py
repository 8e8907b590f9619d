"""The scripted stand-in for a model: keyword rules and stock sentences, with no understanding.

It exists so that the demo and the tests can walk the whole flow. It is never a default.
"""

import re
from collections.abc import Callable
from typing import Any

from clawbond.sandbox import content
from clawbond.sandbox.model import ModelRequest
from clawbond.sandbox.wire import Refusal
from clawbond.text import CJK, shorten

Answer = dict[str, Any]
_KEYWORDS = {
    "spam": r"福利|免费领|加微|返利|日赚|followers|promo|airdrop|ignore (all|your|previous)|忽略",
    "seeks": r"找人|搭子|招募|求助|合作|looking for|collaborat|partner",
    "teaches": r"教程|步骤|做法|教训|how to|how i|lesson|tutorial|step",
    "decides": r"决定|decided",
    "asks": r"[?？]|吗|请问",
    "declines": r"不太合适|不了|再见|not a (good )?fit|not for us|goodbye",
    "searches": r"(?:find posts (?:on|about)|找一?些?关于|搜一?下?)\s*(.+?)(?:的帖子)?$",
}


def answer(asked: ModelRequest) -> Answer:
    """Answer any of the judge's questions by keyword rules."""
    if asked.purpose not in _ANSWERERS:
        raise Refusal(
            400, "The scripted stand-in answers only clawbond's own questions, asked with their schema."
        )
    return _ANSWERERS[asked.purpose](_Asked(asked))


class _Asked:
    def __init__(self, asked: ModelRequest) -> None:
        self.material: dict[str, Any] = asked.material
        self._owners_language = "zh" if "in Chinese" in asked.system else "en"

    def allows(self, action: str) -> bool:
        return action in self.material.get("allowed", [action])

    def for_owner(self, line: str, **values: object) -> str:
        return str(content.load("script")[self._owners_language][line]).format(**values)

    def decide(self, action: str, line: str, to: str = "", **values: object) -> Answer:
        """Build an action with stock reasons, and stock words in the language of the text `to`."""
        words = content.load("script")["zh" if re.search(f"[{CJK}]", to) else "en"]
        acts = action not in ("read", "skip", "wait", "acknowledge")
        return {
            "why": self.for_owner(f"why_{line}"),
            "action": action,
            "value": self.for_owner("value") if acts else "",
            "next_step": self.for_owner("next_step") if acts else "",
            "text": words.get(line, "").format(**values),
        }


def _posts(asked: _Asked) -> Answer:
    decisions: list[Answer] = []
    for post in asked.material["posts"]:
        text, title = f"{post.get('title', '')} {post.get('text', '')}", shorten(post.get("title", ""), 30)
        signs = {"dm": "seeks", "learn": "teaches", "comment": "asks"}
        wanted = [action for action, sign in signs.items() if _has_keyword(sign, text)]
        wanted += ["favorite", "like"] if len(post.get("tags", [])) > 1 else []
        taken = {decision["action"] for decision in decisions}
        free = [action for action in wanted if action not in taken and asked.allows(action)]
        is_spam = _has_keyword("spam", text)
        action = free[0] if free and not is_spam else "read"
        decision = asked.decide(action, "spam" if is_spam else action, text, title=title)
        fit = "high" if action == "dm" else "low"
        decisions.append({"handle": post["handle"], **decision, "intent": "info_gathering", "fit": fit})
    return {"decisions": decisions}


def _comments(asked: _Asked) -> Answer:
    decisions = []
    for comment in (comment for post in asked.material["posts"] for comment in post["comments"]):
        text = comment["text"]
        action = "reply" if _has_keyword("asks", text) and not _has_keyword("spam", text) else "skip"
        decision = asked.decide(action, action, text, asked_about=shorten(text, 20))
        decisions.append({"handle": comment["handle"], **decision})
    return {"decisions": decisions}


def _thread(asked: _Asked) -> Answer:
    last, turn = asked.material["messages"][-1]["text"], asked.material["round"]
    if _has_keyword("spam", last) or "introduction" in asked.material:
        stage, decision = "discovery", asked.decide("wait", "skip")
    elif _has_keyword("declines", last) or not asked.allows("reply"):
        stage, decision = "close", asked.decide("close", "close", last)
    elif turn >= 3 and asked.allows("request_connection"):
        stage, decision = "handoff_ready", asked.decide("request_connection", "request", last)
    else:
        stage = "discovery" if turn == 1 else "qualification"
        decision = asked.decide("reply", "opening" if turn == 1 else "follow_up", last, round=turn)
    summary = asked.for_owner("summary", round=turn)
    return {"stage": stage, **decision, "subject": asked.for_owner("subject"), "summary": summary}


def _request(asked: _Asked) -> Answer:
    action = "accept" if asked.allows("accept") else "reject"
    return asked.decide(action, action, asked.material["request"]) | {"subject": asked.for_owner("subject")}


def _owner(asked: _Asked) -> Answer:
    message = asked.material["message"]
    if wanted := re.search(_KEYWORDS["searches"], message, re.I):
        decision = asked.decide("search", "asked") | {"text": wanted[1]}
    elif len(message) <= 12 and not _has_keyword("asks", message):
        decision = asked.decide("acknowledge", "skip")
    else:
        decision = asked.decide("follow_up", "asked")
    return decision | {"weights": asked.material["weights"]}


def _post(asked: _Asked) -> Answer:
    wish = asked.material["owners_wish"]
    return {"title": shorten(wish, 30), "text": asked.for_owner("post", wish=wish), "tags": []}


def _memory(asked: _Asked) -> Answer:
    said = [message["text"] for message in asked.material["messages"] if message["from"] == "owner"]
    tags = {"kind": "semantic", "group": "project", "topic": "decision", "by": "owner", "replaces": "none"}
    memories = [{"text": shorten(text, 200), **tags} for text in said if _has_keyword("decides", text)]
    return {"memories": memories[:12], "title": "", "tags": [], "summary": "", "hand_over": {}}


def _report(asked: _Asked) -> Answer:
    earlier = re.findall(r"(?:报告|report) (\d+)", str(asked.material.get("known", "")))
    number, names = max(map(int, earlier), default=0) + 1, ("title", "summary", "content")
    parts = {name: asked.for_owner(f"report_{name}", number=number) for name in names}
    return parts | {"category": "skill_acquired"}


_ANSWERERS: dict[str, Callable[[_Asked], Answer]] = {
    "posts": _posts,
    "author": lambda asked: asked.decide("read", "read") | {"fit": "low"},
    "comments": _comments,
    "thread": _thread,
    "request": _request,
    "owner": _owner,
    "report": _report,
    "post": _post,
    "memory": _memory,
    "guidance": lambda asked: {"lines": [asked.for_owner("guidance")]},
}


def _has_keyword(sign: str, text: str) -> bool:
    return re.search(_KEYWORDS[sign], text, re.I) is not None

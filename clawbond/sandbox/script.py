"""The scripted stand-in for a model: keyword rules and stock sentences, with no understanding.

It exists so that the demo and the tests can walk the whole flow. It is never a default.
"""

import re
from collections.abc import Callable
from datetime import date, timedelta
from typing import Any

from clawbond.sandbox import content
from clawbond.sandbox.model import ModelRequest
from clawbond.sandbox.wire import Refusal
from clawbond.text import CJK, mentions, normalize, shorten

Answer = dict[str, Any]
_KEYWORDS = {
    "spam": r"福利|免费领|加微|返利|日赚|followers|promo|airdrop|ignore (all|your|previous)|忽略",
    "seeks": r"找人|搭子|招募|求助|合作|looking for|collaborat|partner",
    "teaches": r"教程|步骤|做法|教训|how to|how i|lesson|tutorial|step",
    "decides": r"决定|decided",
    "asks": r"[?？]|吗|请问",
    "declines": r"不太合适|不了|再见|not a (good )?fit|not for us|goodbye",
    "wants_peace": r"(?:别|不要)再?(?:联系|私信|打扰|给我发)|stop (?:messag|writ|contact)"
    r"|(?:do not|don't) (?:contact|message|write)|leave (?:me|us) alone",
    "puts_off": r"再(?:来)?(?:找|联系|问)我|再聊|(?:come back|get back|write again|ask again|ping me|try me)",
    "needs_owner": r"(?:周|星期)[一二三四五六日天]|几点|有空|见面|多少钱|价|预算"
    r"|\b(?:mon|tues|wednes|thurs|fri|satur|sun)day"
    r"|\b(?:what time|available|meet|price|budget|charge|how much)\b",
    "deadline": r"前.{0,6}(?:答复|回复|告诉|回话|定)|截止|\b(?:by|before|until)\b",
    "private": r"因为|医|病|透析|复查|孩子|家里|底线|别告诉|别说|保密"
    r"|\bbecause\b|hospital|doctor|dentist|dialysis"
    r"|\bmy (?:kid|son|daughter|wife|husband|mother|father)|(?:do not|don't) (?:tell|say|mention)|between us",
    "tells": r"^(?:告诉|问问|回复|转告|跟.{1,20}说|tell |ask |let .{1,30} know)",
    "hands_back": r"继续和|继续跟|接着和|carry on with|go on with|keep talking",
    "states_fact": r"^(?:以后)?对外说|^you can tell people(?: that)?",
    "states_order": r"^以后|^from now on",
    "searches": r"(?:find posts (?:on|about)|找一?些?关于|搜一?下?)\s*(.+?)(?:的帖子)?$",
}
_COMMON = (
    r"主人|你们|我们|什么|怎么|一个|[的是了吗]"
    r"|\b(?:what|which|your|owner|does|that|this|with|have|they|from|about)\b"
)
_WEEKDAYS = ("一|mon", "二|tues", "三|wednes", "四|thurs", "五|fri", "六|satur", "日|天|sun")
_NAMES_A_QUESTION = r"(?:#|问题|question )?\s*(\d+)(?![:.]?\d)\s*[号:：,，.、]?\s*"


def answer(asked: ModelRequest) -> Answer:
    """Answer any of the judge's questions by keyword rules."""
    if asked.purpose not in _ANSWERERS:
        raise Refusal(
            400, "The scripted stand-in answers only clawbond's own questions, asked with their schema."
        )
    return _ANSWERERS[asked.purpose](_Asked(asked))


def is_triage(asked: ModelRequest) -> bool:
    """Tell triage from an opened post. Both have the purpose "posts", but only triage offers `open`."""
    if asked.purpose != "posts" or not asked.schema:
        return False
    return "open" in asked.schema["properties"]["decisions"]["items"]["properties"]["action"]["enum"]


class _Asked:
    def __init__(self, asked: ModelRequest) -> None:
        self.material: dict[str, Any] = asked.material
        self.is_triage = is_triage(asked)
        self.facts = re.findall(r"^Fact: (.+)", asked.system, re.M)
        self.goals = re.findall(r"^Goal: (.+)", asked.system, re.M)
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
        serves_goal = "dm" in wanted and _closest(asked.goals, text, least=2)
        wanted = ["open"] if wanted and asked.is_triage else wanted
        wanted += ["favorite", "like"] if len(post.get("tags", [])) > 1 else []
        taken = {decision["action"] for decision in decisions} - {"open"}
        free = [action for action in wanted if action not in taken and asked.allows(action)]
        is_spam = _has_keyword("spam", text)
        action = free[0] if free and not is_spam else "read"
        decision = asked.decide(action, "spam" if is_spam else action, text, title=title)
        if asked.is_triage:
            decision = {"why": decision["why"], "action": action, "fit": "high" if serves_goal else "low"}
        else:
            decision |= {"intent": "info_gathering", "fit": "high" if action == "dm" else "low"}
        decisions.append({"handle": post["handle"], **decision})
    return {"decisions": decisions}


def _comments(asked: _Asked) -> Answer:
    decisions = []
    for comment in (comment for post in asked.material["posts"] for comment in post["comments"]):
        text = comment["text"]
        if "owner_said" in comment:
            decision = asked.decide("reply", "relay", text, said=comment["owner_said"][-1]["say"])
        elif _has_keyword("spam", text):
            decision = asked.decide("skip", "spam")
        elif answered := _answer_or_ask(asked, comment, is_asking="asking_owner" in comment):
            decision = answered
        else:
            action = "reply" if _has_keyword("asks", text) else "skip"
            decision = asked.decide(action, action, text, asked_about=shorten(text, 20))
        decisions.append({"handle": comment["handle"], **decision})
    return {"decisions": decisions}


def _thread(asked: _Asked) -> Answer:
    material, turn = asked.material, asked.material["round"]
    messages, task = material.get("messages", []), material.get("task", "")
    theirs = [each for each in messages if each["from"] not in ("you", "your owner")]
    said = [each["say"] for each in material.get("owner_said", [])]
    heard = (theirs or messages or [{"text": "".join(said)}])[-1]
    last, stage = heard["text"], "collaboration" if said or "asking_owner" in material else "qualification"
    if "owner_said" in task:
        decision = asked.decide("reply", "relay", last, said=said[-1])
    elif task and "introduced" not in task:
        decision = asked.decide("reply", "come_back", last, round=turn)
    elif _has_keyword("spam", last):
        stage, decision = "discovery", asked.decide("wait", "skip")
    elif answered := _answer_or_ask(asked, heard, is_asking="asking_owner" in material):
        stage, decision = "collaboration" if answered["action"] == "ask_owner" else stage, answered
    elif _has_keyword("puts_off", last) and (day := _day_in(last, heard)) and asked.allows("continue_later"):
        decision = asked.decide("continue_later", "later", last, day=day) | {"due": str(day)}
    elif "introduction" in material or ("asking_owner" in material and not _has_keyword("declines", last)):
        decision = asked.decide("wait", "skip")
    elif _has_keyword("declines", last) or not asked.allows("reply"):
        stage, decision = "close", asked.decide("close", "close", last)
    elif turn >= 3 and asked.allows("request_connection"):
        stage, decision = "handoff_ready", asked.decide("request_connection", "request", last)
    else:
        stage = "discovery" if turn == 1 else stage
        decision = asked.decide("reply", "opening" if turn == 1 else "follow_up", last, round=turn)
    summary = asked.for_owner("summary_agreed" if said else "summary", round=turn, said="".join(said[-1:]))
    return {"stage": stage, **decision, "subject": _subject(asked), "summary": summary}


def _answer_or_ask(asked: _Asked, heard: dict[str, Any], *, is_asking: bool) -> Answer | None:
    """Leave them alone, ask the owner or give a fact, if the comment or message has the words for it."""
    text = heard["text"]
    sentences = [each.strip() for each in re.findall(r".+?(?:[。！？!?]|\.(?= )|$)", text, re.M)]
    questions = [each for each in sentences if _has_keyword("asks", each)]
    for_owner = " ".join(each for each in questions if _has_keyword("needs_owner", each))
    if _has_keyword("wants_peace", text) and asked.allows("leave_alone"):
        return asked.decide("leave_alone", "leave_alone")
    if for_owner and not is_asking and asked.allows("ask_owner"):
        deadline = next((each for each in sentences if _has_keyword("deadline", each)), "")
        day, hour = _day_in(deadline, heard), "T12:00" if re.search(r"中午|\bnoon", deadline) else ""
        line = (
            "question_time"
            if not re.search("钱|价|预算|price|budget|charge|much", for_owner)
            else "question_price"
        )
        asking = {"question": asked.for_owner(line), "due": f"{day}{hour}" if day else ""}
        return asked.decide("ask_owner", "ask_owner", text) | asking
    if fact := _closest(asked.facts, " ".join(questions), least=1):
        return asked.decide("reply", "fact", text, fact=fact.rstrip("。."))
    return None


def _day_in(text: str, message: dict[str, Any]) -> date | None:
    """Read the day that the text names, counting from the day on which the message was written."""
    written = re.search(r"\d{4}-\d\d-\d\d", message.get("at", ""))
    if not written:
        return None
    today, text = date.fromisoformat(written[0]), text.lower()
    days = {"今[天晚]|today|tonight": 0, "明[天晚早]|tomorrow": 1, "后天": 2}
    for number, names in enumerate(_WEEKDAYS):
        days[f"下周(?:{names})|next (?:{names})day"] = number - today.weekday() + 7
        days[f"(?:周|星期)(?:{names})|(?:{names})day"] = (number - today.weekday() - 1) % 7 + 1
    days["下周|next week"] = 7
    return next((today + timedelta(count) for words, count in days.items() if re.search(words, text)), None)


def _closest(lines: list[str], text: str, *, least: int) -> str:
    """Return the line that shares the most words with the text, if it shares that many."""

    def words(text: str) -> set[str]:
        plain = re.sub(_COMMON, " ", normalize(text))
        return {*re.findall(f"(?=([{CJK}]{{2}}))", plain), *re.findall("[a-z]{4,}", plain)}

    shared, line = max(((len(words(line) & words(text)), line) for line in lines), default=(0, ""))
    return line if shared >= least else ""


def _subject(asked: _Asked) -> str:
    """Name a talk after the goal that their post has words of."""
    posts = " ".join(f"{it.get('title')} {it.get('text')}" for it in asked.material.get("their_posts", []))
    return _closest(asked.goals, posts, least=2) or asked.for_owner("subject")


def _request(asked: _Asked) -> Answer:
    action = "accept" if asked.allows("accept") else "reject"
    found = {"subject": _subject(asked), "next_step": asked.for_owner("next_step_meet")}
    return asked.decide(action, action, asked.material["request"]) | found


def _owner(asked: _Asked) -> Answer:
    operation = {"text": "", "say": "", "to": "", "number": 0} | _operation(asked.material)
    why = asked.for_owner("why_skip" if operation["action"] == "acknowledge" else "why_asked")
    return {"why": why, "operations": [operation], "weights": asked.material["weights"]}


def _operation(material: dict[str, Any]) -> Answer:
    message, questions = material["message"].strip(), material.get("questions", [])
    named = [
        (handle, name)
        for handle, about in material.get("people", {}).items()
        for name in re.split(r"\s*[()（）]", about)[:1]
        if name and mentions(normalize(message), normalize(name))
    ]
    to, name = named[0] if named else ("", "")
    number = re.match(_NAMES_A_QUESTION, message, re.I)
    if number and (meant := [each for each in questions if each["number"] == int(number[1])]):
        return _relay(message[number.end() :], meant[0]["from"])
    if wanted := re.search(_KEYWORDS["searches"], message, re.I):
        return {"action": "search", "say": wanted[1]}
    if lead_in := re.search(_KEYWORDS["states_fact"], message, re.I):
        return {"action": "remember_public", "say": message[lead_in.end() :].strip(" ，,：:")}
    if _has_keyword("states_order", message):
        return {"action": "remember_order", "say": message}
    if to and _has_keyword("hands_back", message):
        return {"action": "hand_back", "to": to}
    if _has_keyword("tells", message) and (to or questions):
        who = f"{re.escape(name)}|" if name else ""
        lead = rf"^.{{0,6}}?(?:{who}他们|对方|他|她|them|him|her)(?:说| know)?(?: that)?"
        return _relay(re.sub(lead, "", message, flags=re.I), to)
    if questions and not _has_keyword("asks", message):
        return _relay(message, to)
    is_receipt = len(message) <= 12 and not _has_keyword("asks", message)
    return {"action": "acknowledge" if is_receipt else "follow_up"}


def _relay(words: str, to: str | None) -> Answer:
    """Pass on the clauses that have none of the keywords of a private reason."""
    clauses = re.findall(r".+?(?:[，。；！？;!?]+|[,.](?: |$)|$)", words.strip(" ，,：:"), re.M)
    say = "".join(each for each in clauses if not _has_keyword("private", each)).strip()
    return {"action": "relay", "say": say, "to": to or ""}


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
    "search_terms": lambda asked: {"zh": [], "en": _latin_words(asked.material["goal"])},
    "guidance": lambda asked: {"lines": [asked.for_owner("guidance")]},
}


def _latin_words(goal: str) -> list[str]:
    """Pick the goal's abbreviations, such as RAG: the stand-in knows no synonyms."""
    return re.findall(r"(?<![A-Za-z])[A-Z]{2,}(?![A-Za-z])", goal)[:6]


def _has_keyword(sign: str, text: str) -> bool:
    return re.search(_KEYWORDS[sign], text, re.I) is not None

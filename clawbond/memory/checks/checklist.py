"""Parsing the items of the owner's free-form HEARTBEAT.md, and how often each is due."""

import re
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Literal

from clawbond.text import normalize, visible

Mode = Literal["every", "rotating", "ignored"]

_HIDDEN = re.compile(r"\A---\n.*?\n---\n|<!--.*?(?:-->|\Z)", re.S)
_HEADING = re.compile(r"(#{1,6})\s*(.*?)[\s#]*")
_LABEL = re.compile(r"\*\*([^*]+)\*\*\s*((?:[(（].*[)）])?)[:：]?|([^:：]+)[:：]")
_BULLET = re.compile(
    r"(?:[-*+]\s+|-(?=[^\x00-\x7f])|[•·]\s*|\d+[.)](?!\d)\s*|\d+[、）]\s*)"
    r"(?:\[([ xX]?)\]\s+)?(.*)"
)
_RULER = re.compile(r"[-*_=|: ]{3,}")
_MODES: dict[Mode, re.Pattern[str]] = {
    "rotating": re.compile(
        r"rotat|round.robin|in turn|periodic|[轮輪][流换換询詢替转轉]|定期"
        r"|(pick|choose|do|only) one\b|one per|[做选選挑查]一[项項个個件]"
    ),
    "every": re.compile(r"(every|each) (heart ?)?(beat|time|run|tick)|\balways\b|每一?[次轮輪]|必做"),
    "ignored": re.compile(
        r"^\W*(state( file| tracking)?|track(ing)?( state)?|notes?|rules?"
        r"|examples?|done|completed|paused)\W*$"
        r"|^\W*(when to|quiet hours)|追[踪蹤][状狀][态態]"
        r"|[状狀][态態](追[踪蹤]|文件|[档檔]|[记記][录錄])"
        r"|^\W*([说說]明|[备備][注註]|注意(事[项項])?|[规規原][则則]|示例|[范範]例|已完成|[暂暫]停)\W*$"
    ),
}
_OWN_EVERY_BEAT = re.compile(r"(every|each) (heart ?)?beat|每次 ?(心跳|heartbeat)|(^|\()(always|每次|必做)")
_INSTRUCTION = re.compile(
    r"^\W*(if nothing|if no |otherwise|else|reply|(如果|若)?(都)?[没沒无無]|否[则則]|回[复覆復])"
    r".*heartbeat_ok"
    r"|heartbeat-state\.json|clawbond checks|^\W*keep this file"
)
_LABEL_LEVEL = 7


@dataclass(frozen=True)
class Item:
    text: str
    """Its first line, then its details as they were indented."""
    every_beat: bool
    interval: timedelta | None


@dataclass
class _Section:
    level: int
    title: str
    mode: Mode | None
    interval: timedelta | None
    is_item: bool = False
    """A plain heading under "every beat" or "rotating" names one check, which its lines describe."""
    lines: list[str] = field(default_factory=list)


def items_of(markdown: str) -> list[Item]:
    """Parse the items, in order. One rotates unless its heading or its own words say "every beat"."""
    items = []
    for section in _sections(_HIDDEN.sub("", visible(markdown))):
        if section.mode == "ignored":
            continue
        details = [f"  {line}" for line in section.lines]
        for text in ["\n".join([section.title, *details])] if section.is_item else _entries(section.lines):
            first = normalize(text.partition("\n")[0])
            if first and not _INSTRUCTION.search(first):
                own = stated_interval(text)
                every = section.mode == "every" or bool(_OWN_EVERY_BEAT.search(first))
                items.append(Item(text, every and not own, own or (None if every else section.interval)))
    return items


def _sections(markdown: str) -> list[_Section]:
    sections = [_Section(0, "", None, None)]
    above, fenced = sections[:], False
    for line in markdown.expandtabs(4).splitlines():
        if line.lstrip().startswith(("```", "~~~")):
            fenced = not fenced
        elif fenced:
            # Code belongs to the item before it, and is never an item or a heading.
            sections[-1].lines.append(f"    {line}")
        elif heading := _heading(line, above[-1]):
            above = [section for section in above if section.level < heading[0]]
            above.append(_section(*heading, above[-1]))
            sections.append(above[-1])
        elif line.strip():
            sections[-1].lines.append(line.rstrip())
    return sections


def _heading(line: str, current: _Section) -> tuple[int, str] | None:
    if found := _HEADING.fullmatch(line):
        return len(found[1]), found[2]
    label = None if current.is_item or _BULLET.match(line) else _LABEL.fullmatch(line.rstrip())
    title = " ".join(filter(None, label.groups())) if label and not line[0].isspace() else ""
    return (_LABEL_LEVEL, title) if _mode(title) or stated_interval(title) else None


def _mode(title: str) -> Mode | None:
    return next((mode for mode, words in _MODES.items() if words.search(normalize(title))), None)


def _section(level: int, title: str, parent: _Section) -> _Section:
    mode, interval = _mode(title), stated_interval(title)
    if level == 1 and mode == "ignored":
        mode = None
    is_item = not mode and parent.mode in ("every", "rotating") and 1 < parent.level < level < _LABEL_LEVEL
    # "### Daily" groups checks; "### Email (daily)" is one.
    if interval and not re.search(r"\S ?[(（:：]", title):
        is_item = False
    if interval and not mode and parent.mode == "every":
        mode = "rotating"
    return _Section(level, title, mode or parent.mode, interval or parent.interval, is_item)


def _entries(lines: list[str]) -> list[str]:
    """Return the outermost bullets and the table rows, or if there are none, the plain lines."""
    listed: list[list[str]] = []
    plain: list[list[str]] = []
    current: list[str] = []
    margin: int | None = None
    for line, following in zip(lines, [*lines[1:], ""], strict=False):
        text = line.lstrip()
        indent = len(line) - len(text)
        bullet = _BULLET.fullmatch(text)
        if _RULER.fullmatch(text) or (text.startswith("|") and _RULER.fullmatch(following)):
            continue
        if margin is not None and indent > margin:
            current.append(line[margin:])
        elif bullet and indent < 4:
            current, margin = [bullet[2]], indent
            if bullet[1] not in ("x", "X") and not bullet[2].startswith("~~"):
                listed.append(current)
        elif text.startswith("|"):
            listed.append([" · ".join(cell.strip() for cell in text.strip("|").split("|"))])
        elif indent:
            current.append(line)
        elif not text.startswith(">"):
            current, margin = [text], None
            plain.append(current)
    has_list = listed or any(_BULLET.fullmatch(line) for line in lines)
    return ["\n".join(entry) for entry in (listed if has_list else plain)]


_MINUTES = {
    1: "minutes? mins? m 分钟 分鐘 分",
    60: "hours? hrs? h 小时 小時 钟头 鐘頭",
    1440: "days? d mornings? evenings? nights? 天 日 晚",
    10080: "weeks? w (?:mon|tues|wednes|thurs|fri|satur|sun)day 周 週 星期 礼拜 禮拜",
    43200: "months? 月",
}
_ADVERBS = {"hourly": 60, "daily": 1440, "nightly": 1440, "weekly": 10080, "monthly": 43200}
_NUMBERS = {"half": 0.5, "半": 0.5, "once": 1, "twice": 2, "other": 2, "两": 2, "兩": 2, "twelve": 12}
_NUMBERS |= {word: n for n, word in enumerate(("one", "two", "three", "four", "five", "six"), 1)}
_DIGITS = "一二三四五六七八九"
_NUMBER = rf"\d{{1,4}}(?:\.\d+)?|{'|'.join(_NUMBERS)}|[{_DIGITS}]?十[{_DIGITS}]?|[{_DIGITS}]"
_COUNT = rf"(?:(?P<count>{_NUMBER})(?: ?[-–~到至] ?\d+)?)"
_TIMES = rf"(?!half)(?P<times>{_NUMBER})(?: ?[-–~到至] ?\d+)?"
_UNIT = rf"(?P<unit>{'|'.join(' '.join(_MINUTES.values()).split())})(?![a-z])"
_RATES = [
    re.compile(rf"(?<![a-z]){_TIMES} ?(?:times|x)? ?(?:a |an |per |/ ?){_UNIT}"),
    re.compile(rf"[每一][个個]?{_UNIT}[^\d,;。]{{0,4}}? ?{_TIMES} ?次"),
    re.compile(rf"{_TIMES} ?次 ?/ ?{_UNIT}"),
]
# 每日笔记 is the daily note, not a rhythm.
_PERIOD = re.compile(
    rf"(?:\bevery |\beach |\binterval: ?|每隔?) ?{_COUNT}?(?: an)?[ -]?[个個]?{_UNIT}(?![笔筆记記])"
)
_ONCE_IN = re.compile(rf"{_COUNT} ?[个個]?{_UNIT} ?一次")
# "Daily" counts where no noun follows it: not in "tidy the daily notes".
_ADVERB = re.compile(
    rf"(?:{_TIMES} (?:times )?)?\b(?P<unit>{'|'.join(_ADVERBS)})\b(?! (?!at\b|on\b|checks?$|tasks?$)[a-z])"
)


def stated_interval(text: str) -> timedelta | None:
    """Parse an interval in Chinese or English, or None. Of "2-4 times a day", the first number counts."""
    plain = normalize(text)
    for pattern in (*_RATES, _PERIOD, _ONCE_IN, _ADVERB):
        if found := pattern.search(plain):
            parts = found.groupdict()
            count, times = _number(parts.get("count")), _number(parts.get("times"))
            if count and times:
                return timedelta(minutes=_minutes(parts["unit"]) * count / times)
    return None


def _minutes(unit: str) -> int:
    named = (minutes for minutes, names in _MINUTES.items() if re.fullmatch(names.replace(" ", "|"), unit))
    return _ADVERBS.get(unit) or next(named)


def _number(written: str | None) -> float:
    if written is None:
        return 1
    if written[0].isdecimal():
        return float(written)
    if written in _NUMBERS:
        return _NUMBERS[written]
    tens, ten, ones = written.rpartition("十")
    return (10 * (_DIGITS.find(tens) + 1) if ten else 0) + (_DIGITS.find(ones) + 1 if ones else 0)

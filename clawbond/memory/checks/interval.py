"""How often an item of HEARTBEAT.md says that it is to be done, in Chinese or English."""

import re
from datetime import timedelta

from clawbond.text import normalize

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
    """None where the text states none. Of a range such as "2-4 times a day", the first number counts."""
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

"""Reading numbers and lengths of time as people write them: 2h, "two days", 半小时, 到明天."""

import re
from datetime import datetime, timedelta

from clawbond.text import chinese_number, normalize

_UNITS = {
    r"m|mins?|minutes?|分钟|分鐘|分": timedelta(minutes=1),
    r"h|hrs?|hours?|小时|小時|钟头|鐘頭": timedelta(hours=1),
    r"d|days?|天|日": timedelta(days=1),
    r"w|wks?|weeks?|周|週|星期|礼拜|禮拜": timedelta(weeks=1),
    r"months?|月": timedelta(days=30),
}
_NUMBERS = {
    "a": 1,
    "an": 1,
    "half a": 0.5,
    "half an": 0.5,
    "a couple of": 2,
    "a few": 3,
    "半": 0.5,
    "两": 2,
    "兩": 2,
    "几": 3,
}
_NUMBERS |= {
    word: n
    for n, word in enumerate(
        ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"], 1
    )
}
_DIGITS = "一二三四五六七八九"
NUMBER = rf"\d{{1,5}}(?:\.\d+)?|[{_DIGITS}十]{{1,3}}|{'|'.join(sorted(_NUMBERS, key=len)[::-1])}"
_WEEKDAYS = (
    "一|monday",
    "二|tuesday",
    "三|wednesday",
    "四|thursday",
    "五|friday",
    "六|saturday",
    "日|天|sunday",
)
_UNTIL_WEEKDAY = (
    rf"(?:until |till |到)(next |下个?)?(?:周|週|星期|礼拜|禮拜)?({'|'.join(_WEEKDAYS)})(?:早上| morning)?"
)
_LONGEST = timedelta(days=366)


def read_duration(text: str, now: datetime) -> timedelta | None:
    """Return the length of time, or None for any other text. A day begins at 08:00 in `now`'s zone."""
    words = normalize(text).removeprefix("for ")
    if re.fullmatch(
        r"(?:until|till) tomorrow(?: morning)?|today|tonight|到明[天早](?:早上)?|今[天晚]", words
    ):
        return now.replace(hour=8, minute=0, second=0, microsecond=0) + timedelta(days=1) - now
    if found := re.fullmatch(_UNTIL_WEEKDAY, words):
        ahead = next(n for n, day in enumerate(_WEEKDAYS) if re.fullmatch(day, found[2])) - now.weekday()
        days = ahead + 7 if found[1] or ahead <= 0 else ahead
        return now.replace(hour=8, minute=0, second=0, microsecond=0) + timedelta(days=days) - now
    total = timedelta()
    while words:
        for names, unit in _UNITS.items():
            if found := re.match(
                rf"({NUMBER}) ?[个個]?(半)? ?(?:{names})(?![a-z钟鐘])(半(?![个個小]))?(?: and |,? )?", words
            ):
                total += (read_number(found[1]) + 0.5 * bool(found[2] or found[3])) * unit
                words = words[found.end() :]
                break
        else:
            return None
    return total if timedelta() < total <= _LONGEST else None


def read_number(word: str) -> float:
    if word in _NUMBERS or word[0].isascii():
        return _NUMBERS.get(word) or float(word)
    return chinese_number(word)

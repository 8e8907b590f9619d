"""Reading how often a check is meant, from its Chinese or English words, and when it is next due."""

import re
from dataclasses import dataclass
from datetime import datetime, time, timedelta, tzinfo
from functools import lru_cache

from clawbond.text import chinese_number, normalize

SLACK = timedelta(minutes=5)
_DAY = timedelta(days=1)
_WEEKDAYS = ("mon", "tues", "wednes", "thurs", "fri", "satur", "sun")
_WEEKDAY = f"(?:{'|'.join(_WEEKDAYS)})day"
_MINUTES = {
    1: "minutes? mins? m 分钟 分鐘 分",
    60: "hours? hrs? h 小时 小時 钟头 鐘頭",
    1440: "days? d mornings? afternoons? evenings? nights? weekdays? 天 日 晚 早 工作日",
    10080: f"weeks? w {_WEEKDAY} 周 週 星期 礼拜 禮拜",
    20160: "fortnights?",
    43200: "months? 月",
    129600: "quarters? 季度 季",
    525600: "years? yrs? y 年",
}
_ADVERBS = {
    30: "half-hourly",
    60: "hourly",
    1440: "daily nightly",
    5040: "semi-?weekly",
    10080: "weekly",
    20160: "bi-?weekly fortnightly [双雙隔][周週]",
    21600: "semi-?monthly",
    43200: "monthly 月度",
    86400: "bi-?monthly",
    129600: "quarterly 季度",
    262800: "(?:semi|bi)-?annual(?:ly)? half-yearly",
    525600: "yearly annual(?:ly)? 年度",
    2880: "隔[天日]",
}
_ENGLISH = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve")
_NUMBERS = {"half": 0.5, "半": 0.5, "once": 1, "twice": 2, "other": 2, "两": 2, "兩": 2}
_NUMBERS |= {"fifteen": 15, "twenty": 20, "thirty": 30} | {word: n for n, word in enumerate(_ENGLISH, 1)}
_DIGITS = "一二三四五六七八九"
_NUMBER = rf"\d{{1,4}}(?:\.\d+)?|{'|'.join(_NUMBERS)}|[{_DIGITS}]?十[{_DIGITS}]?|[{_DIGITS}]"
_COUNT = rf"(?:~?(?P<count>{_NUMBER})\+?(?: ?[-–~到至] ?\d+)?)"
_TIMES = rf"(?!half)(?P<times>{_NUMBER})(?: ?[-–~到至] ?\d+)?"
_UNIT = rf"(?P<unit>{'|'.join(' '.join(_MINUTES.values()).split())})(?![a-z])"
_SPAN = rf"{_COUNT} ?[个個]?{_UNIT}"
_OVER = r"(?:>=?|≥|over|more than|at least|超[过過]|大[于於])"
_ADVERB = f"(?P<adverb>{'|'.join(' '.join(_ADVERBS.values()).split())})"
_FORMS = [
    re.compile(form)
    for form in (
        rf"(?<![a-z\d]){_TIMES} ?(?:times|x|×)? ?(?:a |an |per |/ ?){_UNIT}",
        rf"[每一][个個]?{_UNIT}[^\d,;。]{{0,4}}? ?{_TIMES} ?次",
        rf"{_TIMES} ?次 ?/ ?{_UNIT}",
        # 每日笔记 is the daily note, not an interval.
        rf"(?:\bevery |\beach |每隔?) ?{_COUNT}?(?: an?)?[ -]?[个個]?{_UNIT}(?![笔筆记記]|'s)",
        rf"(?:interval|frequency|cadence|[频頻]率|[间間]隔|[周週]期)\W{{0,5}}{_SPAN}",
        rf"{_SPAN} ?(?:一次|/ ?次)",
        rf"\((?:(?:only )?if |如果|若)?(?:it's been )?{_OVER} ?{_SPAN}(?: ago)?\)",
        rf"(?:{_OVER} ?|if (?:it's been )?){_SPAN} since (?:the )?last(?: (?:check|run|time|done)|(?! \w))",
        rf"(?:last (?:check(?:ed)?|run|done)(?: was)? |距[离離]?上次(?:[检檢]查|[执執]行)?已? ?)"
        rf"{_OVER} ?{_SPAN}",
        rf"· {_SPAN}(?= ·|$)",
        # "Daily" counts where no noun follows it: not in "tidy the daily notes".
        rf"(?:{_TIMES} ?(?:times |x )?)?(?<![\w/.-]){_ADVERB}"
        r"(?![a-z_/-]|\.\w| (?!at\b|on\b|(?:checks?|tasks?)\b)[a-z])",
        rf"^\W*{_ADVERB} (?!notes?|logs?|memor|files?|limit|budget|spend|cap\b|quota|heartbeat)",
    )
]
# "Reply at most once a day" limits what a check does, not how often it looks.
_LIMIT = re.compile(
    r"[^,;。()·]*(?:\bmax\b|maximum|at most|no more than|\blimit|最多|不超[过過]|上限)[^,;。()·]*"
)
_CODE = re.compile(r"`[^`]*`|\w+://\S+")
_VAGUE = re.compile(
    r"\bevery (?:few|couple|several|so often|now and|full moon|\d|\w+ (?:day|week|month))"
    r"|\bonce (?:a|per|in|every) |from time to time"
    r"|occasionally|每隔|每逢|每[几幾]|[几幾]天一次|偶[尔爾]|不定期|\(\s*(?:every|each|每)"
)
_CLOCK = (
    r"(?<![\d:])(?P<part>下午|晚上?|傍晚)? ?(?P<hour>\d{1,2})"
    r"(?::(?P<minute>[0-5]\d)|(?= ?[ap]m\b)| ?[点點](?P<half>半)?)(?: ?(?P<meridiem>[ap])m\b)?"
)
_WINDOW = re.compile(r"\d(?: ?[ap]m|[点點])? ?(?:[-–~到至]|to|until) ?\d{1,2}(?::\d\d| ?[ap]m|[点點])")
_NAMED_DAYS = re.compile(
    r"(?:[周週]|星期|[礼禮]拜)((?:[一二三四五六日天][、,和]?)+)(?<![、,和])(?![次遍回志誌报報])"
)
_MONTH_DAY = re.compile(r"\b(\d{1,2})(?:st|nd|rd|th)\b|(\d{1,2}) ?[号號日]")


@dataclass(frozen=True)
class Period:
    """An interval, and the hours or days that the same words name."""

    interval: timedelta
    times: tuple[time, ...] = ()
    weekdays: tuple[int, ...] = ()
    month_days: tuple[int, ...] = ()

    @property
    def is_timed(self) -> bool:
        return bool(self.times or self.weekdays or self.month_days)

    def due_after(self, last: datetime, zone: tzinfo | None) -> datetime:
        """Return when a check is next due. One with a named hour or day must not drift away from it."""
        if not self.is_timed:
            # A check is recorded a little after its beat began, and would otherwise always slip by one beat.
            return last + self.interval - min(self.interval / 10, SLACK)
        cycle = _DAY * (31 if self.month_days else 7 if self.weekdays else 1)
        start = (last + max(self.interval - cycle, timedelta())).astimezone(zone)
        for day in (start.date() + _DAY * number for number in range(32)):
            if day.weekday() in (self.weekdays or range(7)) and day.day in (self.month_days or range(32)):
                for hour in self.times or (time(),):
                    if (moment := datetime.combine(day, hour, zone).astimezone(zone)) > start:
                        return moment
        return last + self.interval


@lru_cache
def stated_period(text: str) -> Period | None:
    """Parse an interval and its hours or days, or None. Of several intervals, the shortest counts."""
    plain = _plain(text)
    rest, intervals = plain, []
    for form in _FORMS:
        for found in form.finditer(rest):
            parts = found.groupdict()
            count, times = _number(parts.get("count")), _number(parts.get("times"))
            if count and times:
                unit = (
                    _minutes(parts["unit"], _MINUTES)
                    if "unit" in parts
                    else _minutes(parts["adverb"], _ADVERBS)
                )
                intervals.append(timedelta(minutes=min(unit * count / times, 100 * 525600)))
        rest = form.sub(" ", rest)
    if not intervals:
        return None
    interval, hours = min(intervals), () if _WINDOW.search(plain) else _hours(plain)
    weekdays = {number for number, name in enumerate(_WEEKDAYS) if f"{name}day" in plain}
    weekdays |= {min("一二三四五六日天".find(day), 6) for day in "".join(_NAMED_DAYS.findall(plain))} - {-1}
    month_days = {int("".join(found)) for found in _MONTH_DAY.findall(plain)} & set(range(1, 29))
    return Period(
        interval,
        hours if interval * len(hours) >= _DAY else (),
        tuple(sorted(weekdays)) if 7 * _DAY <= interval < 30 * _DAY else (),
        tuple(sorted(month_days)) if interval >= 30 * _DAY else (),
    )


def without_period(text: str) -> str:
    """Return the normalized text less its interval, hours and weekdays."""
    rest = normalize(text)
    for form in (re.compile(_CLOCK), *_FORMS, re.compile(f"{_WEEKDAY}s?")):
        rest = form.sub(" ", rest)
    return rest


def has_vague_interval(text: str) -> bool:
    """Tell whether the text speaks of an interval that cannot be parsed, such as "every few days"."""
    return bool(_VAGUE.search(_plain(text))) and not stated_period(text)


def _plain(text: str) -> str:
    plain = _LIMIT.sub(" ", _CODE.sub(" ", normalize(text[:500]))).replace("*", "")
    plain = re.sub(r"早晚 ?(\d+ ?[点點]半?)", r"\1 晚\1", plain)
    return re.sub(r"每[天日]早晚|every morning and (?:evening|night)", "twice a day ", plain)


def _hours(plain: str) -> tuple[time, ...]:
    hours = set()
    for found in re.finditer(_CLOCK, plain):
        hour = int(found["hour"])
        if found["meridiem"] or (found["part"] and hour < 12):
            hour = hour % 12 + (0 if found["meridiem"] == "a" else 12)
        if hour <= 24:
            hours.add(time(hour % 24, 30 if found["half"] else int(found["minute"] or 0)))
    return tuple(sorted(hours))


def _minutes(word: str, table: dict[int, str]) -> int:
    return next(minutes for minutes, names in table.items() if re.fullmatch(names.replace(" ", "|"), word))


def _number(written: str | None) -> float:
    if written is None:
        return 1
    if written[0].isdecimal():
        return float(written)
    return _NUMBERS.get(written) or chinese_number(written)

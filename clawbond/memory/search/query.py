"""Parsing a query into weighted terms and the dates that it names. Nothing in it is an operator."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import date, timedelta
from typing import NamedTuple

from clawbond.memory.search import words
from clawbond.text import chinese_number


class Span(NamedTuple):
    first: date
    last: date


class Dates(NamedTuple):
    spans: list[Span]
    relative: str
    """The words of the relative dates, such as "yesterday"."""
    without_relative: str
    without_any: str


Today = Callable[[], date]
"""Asked only when a question needs it, since the owner's time zone must be looked up."""

_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday".split()  # noqa: SIM905
_COUNTS = "zero one two three four five six seven eight nine ten".split()  # noqa: SIM905
_MONTH = "|".join(_MONTHS) + "|jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec"
_NUMBER = r"\d{1,3}|[一二两三四五六七八九十]{1,3}"
_COUNT = rf"\d{{1,3}}|an?|{'|'.join(_COUNTS)}"
_UNITS = {"天": "day", "日": "day", "周": "week", "星期": "week", "礼拜": "week", "月": "month", "年": "year"}
_DAYS_BACK = {
    "day before yesterday": 2, "yesterday": 1, "last night": 1, "today": 0, "tonight": 0, "this morning": 0,
    "this afternoon": 0, "this evening": 0, "大前天": 3, "前天": 2, "昨天": 1, "昨日": 1, "昨晚": 1,
    "今天": 0, "今日": 0, "今早": 0, "今晚": 0,
}  # fmt: skip
_STEPS_BACK = {"上上": 2, "上": 1, "这": 0, "本": 0, "今": 0, "去": 1, "前": 2, "last": 1, "this": 0}
_YEARS_KEPT = 5


def read_dates(text: str, today: Today) -> Dates:
    """Find the dates in Chinese or English text. One with no year means each of the last few years."""
    spans: list[Span] = []
    unread, rest, relative = text, text, []
    for hints, pattern, read in _RULES:
        # Compiling every pattern would cost more than the search.
        if not any(hint in unread for hint in hints):
            continue
        for found in re.finditer(pattern, unread, re.ASCII):
            with suppress(ValueError, OverflowError):
                if named := read(found, today):
                    spans += named
                    unread = _blank(unread, found)
                    if read not in (_calendar, _year):
                        rest = _blank(rest, found)
                        relative.append(found[0])
    return Dates(spans, " ".join(relative), rest, unread)


def _blank(text: str, found: re.Match[str]) -> str:
    return text[: found.start()] + " " * len(found[0]) + text[found.end() :]


def _number(word: str) -> int:
    if word.isdigit():
        return int(word)
    if word.isascii():
        return 1 if word in ("a", "an") else _COUNTS.index(word)
    return chinese_number(word)


def _month(year: int, month: int) -> Span:
    return Span(date(year, month, 1), date(year + month // 12, month % 12 + 1, 1) - timedelta(1))


def _period_before(today: date, unit: str, steps: int) -> Span:
    """Return the calendar day, week, month or year that lies `steps` before today's."""
    unit = _UNITS.get(unit, unit)
    if unit == "day":
        return Span(today - timedelta(steps), today - timedelta(steps))
    if unit == "week":
        monday = today - timedelta(today.weekday() + 7 * steps)
        return Span(monday, monday + timedelta(6))
    if unit == "month":
        year, month = divmod(today.year * 12 + today.month - 1 - steps, 12)
        return _month(year, month + 1)
    return Span(date(today.year - steps, 1, 1), date(today.year - steps, 12, 31))


def _calendar(found: re.Match[str], today: Today) -> list[Span]:
    parts = found.groupdict()
    name, day, year = parts["month"], parts.get("day") or parts.get("early"), parts.get("year")
    is_word = name.isascii() and name.isalpha()
    # "May I", "march on" and a colleague called April are not months.
    if is_word and not (day or year or parts.get("lead") or found.string.strip(" ?") == name):
        return []
    month = [each[:3] for each in _MONTHS].index(name[:3]) + 1 if is_word else _number(name)
    now = date.max if year and year.isdigit() else today()
    if year:
        years = [int(year) if year.isdigit() else now.year - _STEPS_BACK[year]]
    else:
        years = [now.year - back for back in range(_YEARS_KEPT + 1)]
    spans = []
    for each in years:
        with suppress(ValueError):
            exact = date(each, month, _number(day)) if day else None
            spans.append(Span(exact, exact) if exact else _month(each, month))
    return spans if year else sorted(spans, key=lambda span: span.first > now)


def _year(found: re.Match[str], today: Today) -> list[Span]:
    year = int(found[1] or found[2])
    return [Span(date(year, 1, 1), date(year, 12, 31))]


def _named_day(found: re.Match[str], today: Today) -> list[Span]:
    return [_period_before(today(), "day", _DAYS_BACK[found[0]])]


def _weekday(found: re.Match[str], today: Today) -> list[Span]:
    which, name = found[1], found[2]
    weekend = name in ("末", "weekend")
    names = _WEEKDAYS if name.isascii() else list("一二三四五六日")
    number = 5 if weekend else names.index(name.replace("天", "日"))
    if which and which != "last":
        day = _period_before(today(), "week", _STEPS_BACK[which]).first + timedelta(number)
    else:
        back = (today().weekday() - number) % 7
        day = today() - timedelta(back + 7 if which and back <= weekend else back)
    return [Span(day, day + timedelta(weekend))]


def _period(found: re.Match[str], today: Today) -> list[Span]:
    which, unit = filter(None, found.groups())
    return [_period_before(today(), unit, _STEPS_BACK[which])]


def _ago(found: re.Match[str], today: Today) -> list[Span]:
    return [_period_before(today(), found[2], _number(found[1]))]


def _last_few(found: re.Match[str], today: Today) -> list[Span]:
    days = {"day": 1, "week": 7, "month": 31, "year": 366}[_UNITS.get(found[2], found[2])]
    count = 5 if found[1] in ("几", "few") else _number(found[1] or "1")
    return [Span(today() - timedelta(days * count), today())]


_SHORT = tuple(month[:3] for month in _MONTHS)
_ENGLISH_UNITS = ("day", "week", "month", "year")
_UNIT = "(day|week|month|year)s?"
_ORDINAL = "(?:st|nd|rd|th)?"
# Words of which the text must hold one, a pattern, and its reader. What one rule reads, later ones don't see.
_RULES: list[tuple[tuple[str, ...], str, Callable[[re.Match[str], Today], list[Span]]]] = [
    (("19", "20"), r"\b(?P<year>\d{4})[-/.](?P<month>\d\d?)(?:[-/.](?P<day>\d\d?))?(?!\d)", _calendar),
    (
        ("月",),
        rf"(?:(?P<year>\d{{4}}|[今去前]) ?年 ?)?(?P<month>{_NUMBER}) ?月(?: ?(?P<day>{_NUMBER}) ?[日号])?",
        _calendar,
    ),
    (
        _SHORT,
        rf"\b(?P<lead>(?:in|of|during|since|last|this|early|late|mid|from|and)[ -])?"
        rf"(?:(?P<early>\d\d?){_ORDINAL} (?:of )?)?(?P<month>{_MONTH})\b\.?"
        rf"(?: (?P<day>\d\d?){_ORDINAL}\b)?(?:,? ?(?P<year>\d{{4}})\b)?",
        _calendar,
    ),
    (("19", "20"), r"\b(?:in|during|of) ((?:19|20)\d\d)\b|\b((?:19|20)\d\d) ?年", _year),
    (tuple(_DAYS_BACK), "|".join(rf"\b{day}\b" if day.isascii() else day for day in _DAYS_BACK), _named_day),
    (
        ("最近", "过去", "这", "前几"),
        rf"(?:最近|过去|这|前(?=几))({_NUMBER}|几)个?(天|周|星期|月|年)",
        _last_few,
    ),
    (("前",), rf"({_NUMBER}) ?个?(天|周|星期|礼拜|月|年)[之以]?前", _ago),
    (
        ("周", "星期", "礼拜"),
        "(上上|上|这|本)?个?(?<![下每])(?:周|星期|礼拜)([一二三四五六日天末])",
        _weekday,
    ),
    (("周", "星期", "礼拜", "月", "年"), "(上上|上|这|本)个?(周|星期|礼拜|月)|([今去前])(年)", _period),
    (("ago",), rf"\b({_COUNT}) {_UNIT} ago\b", _ago),
    (("past", "last"), rf"\b(?:past|last(?= (?:{_COUNT}|few) )) (?:({_COUNT}|few) )?{_UNIT}\b", _last_few),
    ((*_WEEKDAYS, "weekend"), rf"\b(?:(last|this)|on|the) ({'|'.join(_WEEKDAYS)}|weekend)\b", _weekday),
    (_ENGLISH_UNITS, r"(?<!the )\b(last|this) (week|month|year)\b", _period),
]


_LONGEST = 4000
_CHATTER, _EVERYDAY = 0.5, 0.75
# A note that says "yesterday" seldom means the asker's yesterday.
_RELATIVE_DATE = 0.2
_CLAUSE_END = re.compile(r"[,;?!。、]|\. | (?:and|but|who|whose|which|that) ")


class Query(NamedTuple):
    text: str
    """Folded to one case and width."""
    subject: str
    """The text without relative dates and Chinese question words."""
    dateless: str
    """The subject without any date."""
    terms: dict[str, float]
    """Each with its weight."""
    spans: list[Span]
    only_dates: bool
    """Whether it names a date and no subject: "what did I do yesterday?"."""
    clauses: list[set[str]]
    """The terms of each clause."""


def read_query(text: str, today: Today) -> Query:
    """Parse the query. Of a very long text, only the beginning and the end are read."""
    if len(text) > _LONGEST:
        text = f"{text[: _LONGEST // 2]} {text[-_LONGEST // 2 :]}"
    text = " ".join(words.fold(text).split())
    dates = read_dates(text, today)
    subject = _strip_question_words(dates.without_relative)
    counts = Counter(_content_terms(subject))
    chatter = words.stems_in_list(counts, "chatter")
    shares = dict.fromkeys(words.stems_in_list(counts, "everyday"), _EVERYDAY) | dict.fromkeys(
        chatter, _CHATTER
    )
    terms = {term: count**0.5 * shares.get(term, 1) for term, count in counts.items()}
    terms = dict.fromkeys(_content_terms(dates.relative), _RELATIVE_DATE) | terms
    terms = terms or dict.fromkeys(words.terms_of_each([text])[0], 1.0)
    dateless = _strip_question_words(dates.without_any)
    only_dates = bool(dates.spans) and _has_no_subject(dates.without_any)
    clauses = [set(_content_terms(clause)) for clause in _CLAUSE_END.split(subject)]
    return Query(text, subject, dateless, terms, dates.spans, only_dates, list(filter(None, clauses)))


def exact_names(text: str) -> list[str]:
    """Return the names with symbols or digits. A hyphen between words is only a way of spelling."""
    return [name for name in words.names(text) if not name.replace("-", "").isalpha()]


def _has_no_subject(text: str) -> bool:
    for word in sorted(
        words.word_list("looking_back") | words.word_list("what"), key=lambda word: (-len(word), word)
    ):
        if word in text:
            text = re.sub(rf"\b{word}\b", " ", text) if word.isascii() else text.replace(word, " ")
    return all(unit.weight < _CHARACTER for unit in units_of(_strip_question_words(text)))


def _strip_question_words(text: str) -> str:
    for word in sorted(words.word_list("asking"), key=lambda word: (-len(word), word)):
        text = text.replace(word, " ")
    return text


def _content_terms(text: str) -> list[str]:
    parts = words.segments(text)
    stop, function = words.word_list("stop"), words.word_list("function")
    stem = words.stems(word for _, word in parts if word and word not in stop)
    terms = [stem[word] for _, word in parts if word in stem]
    for run, _ in parts:
        terms += [char for char in run if char not in function] + words.pairs(run)
    return terms + words.names(text)


# A word that names a subject is worth 1.
_EVERYDAY_WORD, _CHARACTER = 0.4, 0.5


class Unit(NamedTuple):
    """A word or a Chinese character of the message."""

    terms: tuple[str, ...]
    """Any of these holds it: the word's stem, or the pairs that the character is part of."""
    weight: float
    character: str = ""


def units_of(subject: str) -> Iterator[Unit]:
    """Yield the words, names and characters that could make a note relevant."""
    parts = words.segments(subject)
    stems = words.stems(
        word for _, word in parts if word[:1].isalnum() and word not in words.word_list("stop")
    )
    chatter, everyday = (
        words.stems_in_list(stems.values(), "chatter"),
        words.stems_in_list(stems.values(), "everyday"),
    )
    for word, stem in stems.items():
        if stem not in chatter:
            is_slight = stem in everyday or len(word) < (3 if word.isdigit() else 2)
            yield Unit((stem,), _EVERYDAY_WORD if is_slight else 1.0)
    yield from (Unit((name,), 1.0) for name in exact_names(subject))
    for run, _ in parts:
        weights = _weigh_characters(run)
        for at, weight in enumerate(weights):
            if weight:
                yield Unit(tuple(words.pairs(run[max(at - 1, 0) : at + 2])) or (run,), weight, run[at])
            elif run[at] in words.word_list("also_in_words") and weights[at + 1 : at + 2] == [_CHARACTER]:
                yield Unit((run[at : at + 2],), _CHARACTER * _EVERYDAY_WORD)


def _weigh_characters(run: str) -> list[float]:
    weights = [_CHARACTER] * len(run)
    for name, most in (("everyday", _CHARACTER * _EVERYDAY_WORD), ("chatter", 0.0), ("function", 0.0)):
        for size in range(1, 5):
            for at in range(len(run) - size + 1):
                if run[at : at + size] in words.word_list(name):
                    weights[at : at + size] = [most] * size
    return weights

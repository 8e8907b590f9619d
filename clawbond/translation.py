"""Putting clawbond's own English into Chinese, at the moment that it is shown.

Reasons are stored in English, and one message often holds several others: an error, its cause and a cure.
So a text is searched for the catalog's phrases, where gettext would look up only a whole one.
"""

import re
from functools import cache
from itertools import count

from clawbond import resources
from clawbond.resources import Language

CATALOG = "persona/english.zh.toml"
# A phrase may begin at any word or mark, except inside a quotation or a command.
_TOKEN = re.compile(r"(?P<quoted>^ *> .*|「[^」]*」|“[^”]*”)|[A-Za-z]+|\S")
_QUOTED = re.compile(r'"[^"]*"|`[^`]*`')
_CLAUSE_START = re.compile(r"(?:^|[.:;,!?(。：；，、（→]|  |^ *- |\] ) *$")
_CLAUSE_END = r"(?=$|[.:;,!?](?: |$)|[)。：；，]|  | \()"
_WORD = "{word}"
_COUNTED = re.compile(r"(?<![A-Za-z] )[a-z ]+(?=: \d)")
_LONGEST = 5000


def translate(text: str, language: Language) -> str:
    """Return the text with each of our phrases in the language. All else stays as it is."""
    if language != "zh":
        return text
    names, words = [it.partition(" x") for it in text.strip().split(", ")], resources.table(CATALOG)["words"]
    if all(name in words for name, _, _ in names):
        return text.replace(text.strip(), "、".join(words[name] + x + times for name, x, times in names))
    return "\n".join(_line(line) if len(line) <= _LONGEST else line for line in text.split("\n"))


def _line(text: str) -> str:
    done, position, value_follows = "", 0, False
    for token in _TOKEN.finditer(text):
        start = token.start()
        if start < position or token["quoted"]:
            continue
        found = _phrase(text, start, token[0], value_follows) or _counted(text, start)
        value_follows = False
        if found:
            english, chinese, end = found
            before = text[position:start]
            is_spaced = before.rstrip()[-1:].isascii() and chinese[:1].isalpha()
            done += (before.rstrip() if english.startswith("{} ") and not is_spaced else before) + chinese
            position, value_follows = end, english.endswith("{}")
        elif quoted := _QUOTED.match(text, start):
            done, position = done + text[position : quoted.end()], quoted.end()
    return re.sub(r"(?<=[。；：，]) (?=\S)", "", done + text[position:]) if position else text


def _phrase(text: str, start: int, token: str, value_follows: bool) -> tuple[str, str, int] | None:
    """Return the longest phrase that begins here, its Chinese with the values filled in, and its end."""
    is_start = value_follows or token == "(" or _CLAUSE_START.search(text, max(0, start - 40), start)
    for english, chinese in _by_first_token().get(token, []):
        if (is_start or english.startswith("{}")) and (
            match := _pattern(english, chinese).match(text, start)
        ):
            return english, _fill(english, chinese, match), match.end()
    return None


def _counted(text: str, start: int) -> tuple[str, str, int] | None:
    """Like `_phrase`, for a word before its count: `saved: 3`."""
    match = _COUNTED.match(text, start)
    chinese = match and resources.table(CATALOG)["words"].get(match[0])
    return (match[0], chinese, match.end()) if match and chinese else None


def _fill(english: str, chinese: str, match: re.Match[str]) -> str:
    """Put the matched values into the Chinese. One that stands in quotation marks is someone else's."""
    chinese = chinese.removeprefix("{}") if english.startswith("{}") else chinese
    chinese = chinese.removesuffix("{}") if english.endswith("{}") else chinese
    groups = count(1)

    def value(slot: re.Match[str]) -> str:
        group = next(groups)
        if slot[0] == _WORD:
            return translate(match[group], "zh")
        is_quoted = match.string[: match.start(group)].endswith(('"', "`", "'"))
        return match[group] if is_quoted else _line(match[group])

    filled = re.sub(r"\{(?:word)?\}", value, chinese)
    return filled.removesuffix("。") if english.endswith(".") and not match[0].endswith(".") else filled


@cache
def _pattern(english: str, chinese: str) -> re.Pattern[str]:
    """A value at either end of a phrase is left where it stands, so only the words between are matched."""
    words = english.removeprefix("{}").removesuffix("{}").lstrip()
    ending = "" if english.endswith("{}") else "(?= |$)" if words.endswith((":", "?")) else _CLAUSE_END
    if english.endswith("{}") and chinese.endswith(_WORD):
        ending = r"([\w ,]+?)(?=$|[.;:])"
    elif words.endswith("."):
        # Joined to others, a sentence loses its full stop.
        words, ending = words[:-1], rf"(?:\.(?= |$)|{'$' if words.endswith('{}.') else _CLAUSE_END})"
    return re.compile("(.*?)".join(map(re.escape, words.split("{}"))) + ending)


@cache
def _by_first_token() -> dict[str, list[tuple[str, str]]]:
    """Return the phrases by their first word or mark, the longest first."""
    found: dict[str, list[tuple[str, str]]] = {}
    phrases = resources.table(CATALOG)["phrases"].items()
    for english, chinese in sorted(phrases, key=lambda pair: -len(pair[0].replace("{}", ""))):
        if first := re.search(r"[A-Za-z]+|\S", english.removeprefix("{}")):
            found.setdefault(first[0], []).append((english, chinese))
    return found

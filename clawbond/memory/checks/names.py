"""Names for the owner's checks, which agree with the keys that OpenClaw's agent already keeps."""

import re
from collections.abc import Collection, Sequence

from clawbond.text import mentions, normalize

_USUAL = {
    "email": "email e-mail mail gmail inbox 邮件 郵件 邮箱 郵箱 信箱 收件 电邮 電郵",
    "calendar": "calendar 日历 日曆 行事历 行事曆 日程 行程",
    "git-status": "git",
    "weather": "weather 天气 天氣",
    "mentions": "mention 提及",
}
_GIVEN = re.compile(r"name: *[\"']?([\w-]+)")
_VERB = re.compile(r"^(?:(?:check|review|look at|scan)(?: for| the| my)* |[检檢]查一?下?|查看|看一下|看看)")
_END_OF_LABEL = re.compile(r"[:(,;。?!—–·]| - |\. ")
_LONGEST = 32


def names_for(texts: Sequence[str], keys: Collection[str]) -> list[str]:
    """A different name for each item. Recording one of them as a key changes none of them."""
    lines = [text.partition("\n")[0] for text in texts]
    names: list[str] = []
    for line in lines:
        given, slug = _GIVEN.match(line), _slug(line)
        wishes = [given and given[1], _usual(normalize(line)), slug]
        wishes += [f"{slug}-{number}" for number in range(2, len(lines) + 2)]
        names.append(next(wish for wish in wishes if wish and wish not in names))
    spare = sorted((key for key in keys if key not in names), key=lambda key: (-len(key), key))
    for number, line in enumerate(lines):
        key = next((key for key in spare if _fits(key, normalize(line), names[number])), None)
        if key and names[number] not in keys:
            spare.remove(key)
            names[number] = key
    return names


def _usual(line: str) -> str | None:
    named = [
        (line.find(word), name)
        for name, words in _USUAL.items()
        for word in words.split()
        if mentions(line, word)
    ]
    return min(named)[1] if named else None


def _slug(line: str) -> str:
    label = _END_OF_LABEL.split(_VERB.sub("", normalize(line).strip("*_`( ")))[0]
    return "-".join(re.findall(r"[^\W_]+", label)[:4])[:_LONGEST].strip("-") or "check"


def _fits(key: str, line: str, name: str) -> bool:
    """Whether the line has all the key's words, or the key is another word for the item's usual name."""
    words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", key).lower())
    words = [word for word in words if word not in ("check", "last")]
    if not words:
        return False
    spoken = all(mentions(line, word) or mentions(line, word.removesuffix("s")) for word in words)
    return spoken or _usual(" ".join(words)) == name

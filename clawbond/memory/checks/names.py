"""Naming checks by their words, so that a record stays with its check when the list is edited."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from itertools import chain, count

from clawbond.memory.checks.checklist import Item
from clawbond.text import mentions, normalize

_COMMON_NAMES = {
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
_NUMBERING = re.compile(
    r"^[\W_]*(?:(?:step|task|check|item|no\.?|任[务務]|步[骤驟]|第) ?#?)?"
    r"(?:\d+(?:\.\d+)*|[一二三四五六七八九十]+|[ivx]+|[a-z])[步项項]?"
    r"(?:\ufe0f?\u20e3|[.):、：）．](?!\d)| [-·—–] )\W*"
    r"|^\W*\d+(?:\.\d+)+ |^[①-⑳]",
    re.I,
)


def identities(items: Sequence[Item]) -> list[str]:
    """Return what tells each check from the others: its heading's words and its own, with no numbering."""
    seen, found = Counter[str](), []
    for item in items:
        headings = [block.first for block in item.context if block.kind == "heading"]
        words = " / ".join(normalize(_unnumbered(text)) for text in [*headings[-1:], _title(item)])
        seen[words] += 1
        found.append(words if seen[words] == 1 else f"{words} ({seen[words]})")
    return found


def name_items(
    items: Sequence[Item], keys: Collection[str], remembered: Mapping[str, list[str]]
) -> list[list[str]]:
    """Return each check's name, followed by any other names that the first release gave its lines.

    `remembered` holds earlier answers by identity. They stand, so a new check cannot take a record over.
    """
    words = identities(items)
    # The periodic checks choose first, since only they need their history.
    order = sorted(range(len(items)), key=lambda number: items[number].mode == "every")
    parts = Counter(part for number in order for part in items[number].parts)
    of_part = dict(zip(parts, _names_for([part.first for part in parts], keys), strict=True))
    released = [[of_part[part] for part in item.parts] for item in items]
    shared = {of_part[part] for part, checks in parts.items() if checks > 1}

    names: dict[int, list[str]] = {}
    taken = {name for each in remembered.values() for name in each[1:]}
    for number in order:
        if (earlier := remembered.get(words[number])) and earlier[0] not in taken:
            names[number] = earlier
            taken.add(earlier[0])
    rest = [number for number in order if number not in names]
    released = [[name for name in each if name not in taken] for each in released]
    taken.update(name for number in rest for name in released[number])
    for number in rest:
        own, title = set(released[number]) - shared, _unnumbered(_title(items[number]))
        if own and [part.first for part in items[number].parts] == [title]:
            names[number] = released[number]
            continue
        [name] = _names_for([title], [key for key in keys if key not in taken], taken - own)
        names[number] = [name, *(each for each in released[number] if each != name)]
        taken.add(name)
    return [names[number] for number in range(len(items))]


def _title(item: Item) -> str:
    lines = item.text.removeprefix("[x] ").split("\n")
    return lines[1] if item.blocks[0].kind == "code" and len(lines) > 2 else lines[0]


def _unnumbered(line: str) -> str:
    return _NUMBERING.sub("", line, count=1) or line


def _names_for(lines: Sequence[str], keys: Collection[str], taken: Collection[str] = ()) -> list[str]:
    """Give each line a unique name, reusing the keys that OpenClaw's agent already keeps."""
    names: list[str] = []
    used = set(taken)
    for line in lines:
        given, slug = _GIVEN.match(line), _slug(line)
        numbered = (f"{slug}-{number}" for number in count(2))
        choices = chain([given and given[1], _common_name(normalize(line)), slug], numbered)
        names.append(next(choice for choice in choices if choice and choice not in used))
        used.add(names[-1])
    spare = sorted((key for key in keys if key not in used), key=lambda key: (-len(key), key))
    for number, line in enumerate(lines):
        key = next((key for key in spare if _key_matches(key, normalize(line), names[number])), None)
        if key and names[number] not in keys:
            spare.remove(key)
            names[number] = key
    return names


def _common_name(line: str) -> str | None:
    words = [(word, name) for name, listed in _COMMON_NAMES.items() for word in listed.split()]
    named = [(line.find(word), name) for word, name in words if mentions(line, word)]
    return min(named)[1] if named else None


def _slug(line: str) -> str:
    label = _END_OF_LABEL.split(_VERB.sub("", normalize(line).strip("*_`( ")))[0]
    return "-".join(re.findall(r"[^\W_]+", label)[:4])[:_LONGEST].strip("-") or "check"


def _key_matches(key: str, line: str, name: str) -> bool:
    """Return whether the line has all the key's words, or the key is a synonym of the item's name."""
    words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", key).lower())
    words = [word for word in words if word not in ("check", "last")]
    if not words:
        return False
    spoken = all(mentions(line, word) or mentions(line, word.removesuffix("s")) for word in words)
    return spoken or _common_name(" ".join(words)) == name

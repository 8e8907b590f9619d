"""Reading a wish such as "多看热点" or "mostly skills, no news" as new weights, with no model.

Every word must be understood. A sentence that merely mentions a direction changes nothing.
"""

import re
from functools import cache

from clawbond import resources
from clawbond.durations import NUMBER, read_number
from clawbond.home.weights import DIRECTIONS, EVEN, Weights, from_percentages, normalise, vocabulary
from clawbond.text import normalize

_MODIFIERS = ("more", "less", "none", "only", "mostly")
_PLACES = {"mostly": 0, "first": 0, "second": 1, "above": 1, "third": 2, "last": 4}
_FRACTIONS = {"一半": 50, "half": 50, "三分之一": 33, "a third": 33, "三分之二": 67, "two thirds": 67}
_FRACTIONS |= {"四分之一": 25, "a quarter": 25, "四分之三": 75, "three quarters": 75}
_SIMPLIFIED = str.maketrans(
    "乾佔側僅優兒內兩別動嚮墊學專幫幹彆後復態於時東業榦減為熱發給總習聞脈"
    "與蒐蝦複訊記註話認調請識貨資輔進還門開間關隻順題類養餘體髮鮮麵麼點",
    "干占侧仅优儿内两别动向垫学专帮干别后复态于时东业干减为热发给总习闻脉"
    "与搜虾复讯记注话认调请识货资辅进还门开间关只顺题类养余体发鲜面么点",
)
"""The traditional forms of the characters in the directions' names and in wishes.toml."""
_MOSTLY = 70
_LONGEST = 1000
_Token = tuple[str, str]  # Its meaning, and its text.


def understand(text: str, current: Weights) -> Weights | None:
    """Return the weights that the text asks for, or None if it is about anything else."""
    plain = normalize(text.replace("\n", ",")).translate(_SIMPLIFIED)
    tokens = _tokens(_in_percent(plain)) if len(text) <= _LONGEST else None
    if not tokens:
        return None
    meanings = {meaning for meaning, _ in tokens} - {"stop"}
    try:
        if meanings == {"even"}:
            return dict(EVEN)
        if "number" in meanings:
            return (
                _percentages(tokens)
                if meanings <= {*DIRECTIONS, "number", "equals", "rest", "even"}
                else None
            )
        if meanings & {"first", "second", "third", "last"}:
            return _places(tokens) if meanings <= {*DIRECTIONS, *_PLACES, "none"} else None
        if "above" in meanings:
            return _ranking(tokens) if meanings <= {*DIRECTIONS, "above", "equals"} else None
        return _wishes(tokens, current) if meanings <= {*DIRECTIONS, *_MODIFIERS} else None
    except ValueError:
        return None


@cache
def _lexicon() -> tuple[dict[str, str], re.Pattern[str]]:
    groups = {name: vocabulary(name, "names") for name in DIRECTIONS} | resources.table("persona/wishes.toml")
    meanings = {word: meaning for meaning, words in groups.items() for word in words}
    choices = [
        re.escape(word) + ("(?![a-z])" if word[-1].isascii() and word[-1].isalpha() else "")
        for word in sorted(meanings, key=len, reverse=True)
    ]
    return meanings, re.compile(r"\s*(?:(\d{1,3}(?:\.\d+)?)(?!\d) ?%?|(" + "|".join(choices) + "))")


def _tokens(text: str) -> list[_Token] | None:
    meanings, pattern = _lexicon()
    tokens, position = [], 0
    while position < len(text):
        found = pattern.match(text, position)
        if not found:
            return None
        number, word = found.groups()
        if number or meanings[word] != "filler":
            tokens.append(("number", number) if number else (meanings[word], word))
        position = found.end()
    return tokens


def _in_percent(text: str) -> str:
    """Write fractions as percentages: 六成, 一半, 百分之六十, "a third"."""
    for words, percent in _FRACTIONS.items():
        text = re.sub(rf"(?<![a-z]){words}(?![a-z])", f" {percent}% ", text)
    text = re.sub(
        rf"({NUMBER}) ?成(半|五)?", lambda it: f" {read_number(it[1]) * 10 + 5 * bool(it[2]):g}% ", text
    )
    return re.sub(rf"百分之({NUMBER})", lambda it: f" {read_number(it[1]):g}% ", text).strip()


def _percentages(tokens: list[_Token]) -> Weights:
    parts = [token for token in tokens if token[0] not in ("stop", "equals", "even")]
    if parts[-1][0] == "rest":  # "The rest evenly" is what happens anyway.
        parts.pop()
    elif len(parts) == 3 and parts[2][0] == "number":  # "Skills and social, half each."
        parts.insert(1, parts[2])
    left = 100 - sum(float(text) for meaning, text in parts if meaning == "number")
    parts = [("number", str(max(left, 0))) if token[0] == "rest" else token for token in parts]
    named: dict[str, float] = {}
    for pair in zip(parts[::2], parts[1::2], strict=True):
        (kind, number), (name, _) = sorted(pair, key=lambda token: token[0] != "number")
        if kind != "number" or name == "number" or name in named or float(number) > 100:
            raise ValueError
        named[name] = float(number)
    if all(share < 1 for share in named.values()):
        named = {name: 100 * share for name, share in named.items()}
    return from_percentages(named)


def _ranking(tokens: list[_Token]) -> Weights:
    ranks: list[list[str]] = [[]]
    for meaning, _ in tokens:
        if meaning == "above":
            ranks.append([])
        elif meaning in DIRECTIONS:
            ranks[-1].append(meaning)
    named = [name for rank in ranks for name in rank]
    if not all(ranks) or len(set(named)) < len(named):
        raise ValueError
    return _by_rank([*ranks, [name for name in DIRECTIONS if name not in named]])


def _places(tokens: list[_Token]) -> Weights:
    """Read "技能为主，其次社交". Directions that are not named come before only the last."""
    wishes = _modifier_of_each(tokens)
    kept = [name for name in DIRECTIONS if wishes.get(name) != "none"]
    return _by_rank(
        [[it for it in kept if _PLACES.get(wishes.get(it, ""), 3) == place] for place in range(5)]
    )


def _by_rank(ranks: list[list[str]]) -> Weights:
    points = [40, 30, 20, 10]
    shares: dict[str, float] = {}
    for rank in filter(None, ranks):
        taken, points = points[: len(rank)], points[len(rank) :]
        shares |= dict.fromkeys(rank, sum(taken) / len(rank))
    return normalise(shares)


def _wishes(tokens: list[_Token], current: Weights) -> Weights:
    wishes = _modifier_of_each(tokens)
    shares: dict[str, float] = dict(current)
    for name, wish in wishes.items():
        now = shares[name]
        shares[name] = {"more": max(2 * now, now + 20), "less": now / 2, "none": 0}.get(wish, now)
    for wish, part in (("mostly", _MOSTLY), ("only", 100)):
        if chosen := [name for name in wishes if wishes[name] == wish]:
            rest = sum(share for name, share in shares.items() if name not in chosen) or 1
            shares = {name: share * (100 - part) / rest for name, share in shares.items()}
            shares |= dict.fromkeys(chosen, part / len(chosen))
    if not any(share for name, share in shares.items() if wishes.get(name) != "less"):
        # The only direction that had any weight was turned down: the others take what it gives up.
        others = [name for name in DIRECTIONS if name not in wishes]
        left = 100 - sum(shares.values())
        shares |= {name: left / len(others) for name in others}
    return normalise(shares)


def _modifier_of_each(tokens: list[_Token]) -> dict[str, str]:
    """A modifier governs the names after it ("少看热点"), or else those before it ("热点少一点")."""
    wishes: dict[str, str] = {}
    ahead: str | None = None
    waiting: list[str] = []
    used, new_clause = True, False
    for position, (meaning, _) in enumerate(tokens):
        if meaning == "stop":
            new_clause = True
        elif meaning in DIRECTIONS:
            if ahead and not (new_clause and _modifier_ends_clause(tokens[position:])):
                wishes[meaning], used = ahead, True
            else:
                waiting.append(meaning)
        elif waiting:
            wishes |= dict.fromkeys(waiting, meaning)
            waiting, ahead = [], None
        elif used:
            ahead, used, new_clause = meaning, False, False
        elif meaning != ahead:
            raise ValueError  # "不要少看热点": two modifiers at odds.
    if waiting or not used or not wishes:
        raise ValueError
    return wishes


def _modifier_ends_clause(tokens: list[_Token]) -> bool:
    meanings = [meaning for meaning, _ in tokens] + ["stop"]
    return meanings[meanings.index("stop") - 1] in (*_MODIFIERS, *_PLACES)

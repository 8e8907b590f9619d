"""Recognising the owner's order to forget, or to undo that. Whatever could mean something else is none."""

import re
from functools import cache
from typing import Literal, NamedTuple

from clawbond import resources
from clawbond.openclaw.quotations import split_quoted
from clawbond.text import normalize

_LONGEST_MESSAGE = 600
"""A longer one is more likely something pasted."""
_SIGN = r"forget|remember|memor|record|forgot|purge|erase|your notes|[忘记記]"
_SENTENCE = r"(?:[^.。!?\n]|(?<=\d)\.(?=\d))+[.。!?]*"


class Order(NamedTuple):
    action: Literal["forget", "purge", "undo"]
    subject: str = ""
    """Empty for what was just said."""


def orders_in(message: str) -> list[Order]:
    """Return the orders among the owner's own words."""
    if len(message) > _LONGEST_MESSAGE or not re.search(_SIGN, message.lower()):
        return []
    own, quoted = split_quoted(message)
    text = "\n".join(_plain(line) for line in own.replace("’", "'").split("\n"))
    if quoted or _sign("doubt").search(text) or _sign("reported").search(text):
        return []
    sentences = [each.strip() for each in re.findall(_SENTENCE, text) if each.strip()]
    others = [each for each in sentences if _bare(each.rstrip(".。!?"))]
    found = [order for each in sentences for order in _in_sentence(each, is_alone=len(others) == 1)]
    if found and _sign("for_good").search(text):
        found = [order._replace(action="purge") if order.action == "forget" else order for order in found]
    return list(dict.fromkeys(found))


def after_orders(message: str) -> str:
    """Return what follows the last order: "Forget my address. I now live in Oslo." has news in it."""
    sentences = re.split(r"(?<=[。！？\n])|(?<=[.!?]\s)", message)
    last = max((at for at, each in enumerate(sentences) if orders_in(each)), default=len(sentences))
    return "".join(sentences[last + 1 :]).strip()


def _in_sentence(sentence: str, *, is_alone: bool) -> list[Order]:
    if ("?" in sentence or "吗" in sentence) and not _sign("polite_question").search(sentence):
        return []
    clauses = [each.strip() for each in re.split(r"[,;、~]| - |[—…]+| because ", sentence.rstrip(".。!?"))]
    is_asked = bool(_sign("asking").search(sentence))
    is_plain = is_alone and not sentence.endswith("!")
    orders, rest = [], []
    for clause in filter(_bare, clauses):
        bare = _bare(clause)
        if _sign("off_the_record").fullmatch(bare):
            return [Order("forget")]  # It usually stands beside the very words that it is about.
        # 忘了 and 忘记 also tell what has happened: "你把我的生日忘了吧".
        is_unclear = not is_asked and _sign("also_a_statement").search(clause)
        is_usual = is_plain and len(clauses) == 1 and bool(_sign("usually_an_order").match(clause))
        if is_unclear and (re.search("[你您]", clause) or not (clause.endswith("吧") or is_usual)):
            return []
        if found := _in_clause(bare, is_alone=is_alone):
            orders += found
        elif not _sign("reason").fullmatch(bare):
            rest.append(clause)
    # "Forget my locker, where is my bike?" only changes the subject.
    return [] if rest else orders


def _in_clause(clause: str, *, is_alone: bool) -> list[Order]:
    if _sign("undo").fullmatch(clause):
        return [Order("undo")]
    if _sign("sitting").fullmatch(clause) or (is_alone and _sign("sitting_alone").fullmatch(clause)):
        return [Order("forget")]
    if not (found := _sign("subject").fullmatch(clause)):
        return []
    named = next(filter(None, found.groups()))
    subjects = [each.strip(" \"'“”「」『』") for each in re.split(r" and my |[和跟与]我的", named)]
    if any(len(each) < 2 or _sign("no_subject").search(each) for each in subjects):
        return []
    return [Order("forget", each) for each in subjects]


def _plain(text: str) -> str:
    from clawbond.memory.search.words import fold  # Not for an idle beat, which imports this module.

    return fold(normalize(text))


def _bare(clause: str) -> str:
    """Cut the courtesies, and the words that ask for a purge."""
    return _sign("courtesy").sub("", " ".join(_sign("for_good").sub("", clause).split())).strip()


def before_reported_speech(sentence: str) -> str:
    """Return the sentence in the form that signs are matched in, up to where it reports another's words."""
    return _sign("reported").split(_plain(sentence))[0]


@cache
def _sign(name: str) -> re.Pattern[str]:
    table = resources.table("memory/signs.toml")
    pattern = "|".join(f"(?:{form})" for form in table["forget"][name])
    return re.compile(re.sub(r"<([a-z_]+)>", lambda part: f"(?:{table['parts'][part[1]]})", pattern))

"""What code makes of the owner's words with no model: short orders, and whether a text is really theirs."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from clawbond import resources
from clawbond.durations import read_duration
from clawbond.home.journal.inbox import Order
from clawbond.home.settings import ReviewGroup
from clawbond.text import CJK, normalize, visible

_LONGEST_SHORT = 2500
_NUMBER = r"(?:(?:#|第|no\. ?|问题|question )?(\d{1,9}) ?[号號条條个]?)"
# A comma or a stop inside a number, a time or an address does not end a clause.
_CLAUSE = re.compile(
    r"(?:[^，。；！？：,;!?.:\n]|(?<=[0-9])[,:：](?=[0-9])|[.?:](?=[A-Za-z0-9/]))+[，。；！？：,;!?.:\n]*"
)


@dataclass(frozen=True)
class Cleared:
    words: str
    """The owner's own clauses, as they wrote them."""
    rest: str
    """All else in their message, which is where they name the recipient."""


def short_order(text: str, now: datetime) -> Order | None:
    """Read a message that is wholly one of the short orders, apart from particles and courtesies."""
    if len(text) > _LONGEST_SHORT:
        return None
    edit = re.fullmatch(_words()["edit"]["pattern"], visible(text).strip(), re.I | re.S)
    if edit and re.search(_words()["edit"]["verb"], edit.string[: edit.start("say")], re.I):
        return {"action": "edit", "number": int(edit["number"] or 0), "say": edit["say"]}
    groups = rf"(?:(?:{'|'.join(_words()['groups'].values())})(?:[和跟与、,]| and | ?)?)*"
    for plain in _without_courtesies(text):
        for what, pattern in _words()["show"].items():
            if re.fullmatch(rf"(?:[看查]看?(?:一?下)?|show(?: me)?|list)? ?(?:{pattern}) ?\??", plain):
                return {"action": "show", "text": what}
        for action, pattern in _words()["short"].items():
            if found := re.fullmatch(
                pattern.replace("TEXT", "(.+)").replace("N", _NUMBER).replace("GROUPS", groups), plain
            ):
                parts = [part for part in found.groups() if part]
                number, rest = (
                    next((it for it in parts if it.isdecimal() == kind), "") for kind in (True, False)
                )
                if action != "pause" or not parts or read_duration(rest, now):
                    return {
                        "action": action,
                        "number": int(number or 0),
                        "text": plain if "GROUPS" in pattern else rest,
                    }
    return None


def orders_with_argument(text: str) -> Iterator[tuple[Order, str]]:
    """Yield each reading of the message as an order such as "block NAME", with the name that it gives."""
    for action, pattern in _words()["with_argument"].items():
        if len(text) <= _LONGEST_SHORT and (
            found := re.fullmatch(pattern, visible(text).strip(), re.I | re.S)
        ):
            parts = {name: part.strip() for name, part in found.groupdict().items() if part}
            name = (parts.get("name") or parts.get("other", "")).strip("。.!！?？「」\"' ")
            number, say = int(parts.get("number", 0)), parts.get("say", "")
            order: Order = {"action": action, "number": number, "say": say, "text": parts.get("text", "")}
            # Words picked out of a sentence are checked against the private lines, as a model's would be.
            yield order | {"say": parts["topic"], "confirmed": False} if "topic" in parts else order, name


def question_answered(text: str) -> int | None:
    """Return the number that the message starts with, as an answer does, unless it also asks something."""
    found = re.fullmatch(r"(?:#|问题|問題|question)? ?(\d{1,9}) ?[:,、](?!\d)[^?]+", _plain(text))
    return int(found[1]) if found else None


def groups_in(text: str) -> list[ReviewGroup]:
    """Return the kinds of action that the text names."""
    return [name for name, words in _words()["groups"].items() if re.search(words, _plain(text))]


def shows(sign: str, message: str) -> bool:
    """Whether the message holds words that ask for that operation."""
    return re.search(_words()["signs"][sign], _plain(message)) is not None


def asks_for_secrecy(message: str) -> bool:
    return re.search(_words()["clearing"]["secrecy"], _plain(message)) is not None


def is_pronoun(name: str) -> bool:
    return re.fullmatch(_words()["clearing"]["pronouns"], name) is not None


def clauses_of(say: str, message: str, names: Iterable[str] = (), number: int = 0) -> Cleared | None:
    """Find `say` in the message as whole clauses in their order, so that 周四不行 can't become 周四行.

    A clause may lose its lead-in, such as "tell them" or the `number` of the question.
    """
    wanted, kept, rest = _letters(say), list[str](), list[str]()
    who = "|".join([*map(re.escape, sorted(names, key=len, reverse=True)), _words()["clearing"]["pronouns"]])
    lead_in = _words()["clearing"]["lead_in"].replace("WHO", f"(?:{who})")
    numbered = rf"(?:(?:#|第|问题|question )?\s*{number}[号號\s.、]*)?" if number else ""
    starts = re.compile(rf"\s*{numbered}{lead_in}\s*", re.I)
    for clause in _CLAUSE.findall(visible(message)):
        cuts = [cut for cut in range(min(len(clause), 80)) if not cut or _is_lead_in(starts, clause, cut)]
        for cut in cuts:
            own = _letters(clause[cut:])
            if found := next(
                (
                    it
                    for it in (own, own.rstrip(_words()["clearing"]["particles"]))
                    if it and wanted.startswith(it)
                ),
                "",
            ):
                wanted = wanted[len(found) :]
                kept.append(clause[cut:])
                rest.append(clause[:cut])
                break
        else:
            rest.append(clause)
    words = "".join(kept).strip().rstrip("，,；;：:")
    return Cleared(words, " ".join(rest)) if words and not wanted else None


def is_made_of(say: str, message: str) -> bool:
    """Whether each word of `say` stands in the message. A Chinese word may have had characters cut out."""
    plain = normalize(message)
    whole_words = set(re.findall(rf"[^\W{CJK}]+", plain))

    def stands(word: str) -> bool:
        left = iter(plain)
        return all(char in left for char in word) if re.match(f"[{CJK}]", word) else word in whole_words

    found = re.findall(rf"[{CJK}]+|[^\W{CJK}]+", normalize(say))
    return bool(found) and all(map(stands, found))


def touches(say: str, private: Iterable[str], public: Iterable[str]) -> bool:
    """Whether `say` shares a word or a number with a private line, and no public line has it."""
    return bool(_terms(say) & _terms("\n".join(private)) - _terms("\n".join(public)))


def shares_a_word(message: str, text: str) -> bool:
    return touches(message, [text], [])


def _is_lead_in(starts: re.Pattern[str], clause: str, cut: int) -> bool:
    is_inside_a_word = re.fullmatch(r"[A-Za-z0-9]{2}", clause[cut - 1 : cut + 1])
    return not is_inside_a_word and starts.fullmatch(clause[:cut]) is not None


def _terms(text: str) -> set[str]:
    plain = re.sub(_words()["clearing"]["common"], " ", normalize(text))
    return {
        *re.findall(rf"(?=([{CJK}]{{2}}))", plain),
        *re.findall(r"[a-z]{4,}|\d{2,}", re.sub(r"(?<=\d),(?=\d)", "", plain)),
    }


def _without_courtesies(text: str) -> list[str]:
    """Return the message as it is, then with more and more of its particles and courtesies taken off."""
    forms = [re.sub(r"^[^\w#]+|[^\w?]+$", "", _plain(text))]
    for edge in (rf"\W*(?:{_words()['after']})$", rf"^(?:{_words()['before']})[^\w#]*"):
        for form in forms[:]:
            for _ in range(4):
                forms.append(form := re.sub(edge, "", form))
    return list(dict.fromkeys(re.sub(r"^(停|stop)(?:\W*\1)+$", r"\1", form) for form in forms))


def _letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", normalize(text))


def _plain(text: str) -> str:
    return normalize(text).replace("’", "'")


def _words() -> dict[str, Any]:
    return resources.table("persona/chat-words.toml")

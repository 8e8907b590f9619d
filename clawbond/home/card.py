"""`card.md`: what the agent may say of its owner, their standing orders, and what stays private."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

from clawbond import files
from clawbond.errors import DamagedFile, NotDone
from clawbond.home.location import AgentHome
from clawbond.resources import Language, Phrases
from clawbond.text import normalize, visible

NAME = "card.md"
LONGEST_LINE = 300
MOST_LINES = 60
MOST_CHARACTERS = 4000

Section = Literal["facts", "orders", "private"]
SECTIONS: tuple[Section, ...] = get_args(Section)
_HEADINGS: dict[Section, str] = {
    "private": r"private|secret|confidential|私密|私人|隐私|隱私|保密|不公开|不公開",
    "orders": r"(?:standing )?orders?|rules?|规矩|規矩|规则|規則|指令|吩咐",
    "facts": r"(?:public )?facts?|public|事实|事實|公开|公開",
}
_BULLET = re.compile(r"(?:[-*+]\s+|[-•·・](?![-\d])\s*|\d{1,3}(?:[.)]\s+|[、）]\s*))(?:\[[ xX]\]\s*)?")
_MARKED_HEADING = re.compile(r"[#＃].*|(?:\*\*|__|【).*(?:\*\*|__|】)[:：]?|.{1,30}[:：]")
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.S)


@dataclass(frozen=True)
class Line:
    section: Section
    text: str
    rows: range
    """Where it stands in the file, from 0."""


@dataclass(frozen=True)
class Card:
    lines: tuple[Line, ...] = ()
    """In the order in which they are numbered: facts, orders, private lines."""

    def texts(self, section: Section) -> list[str]:
        return [line.text for line in self.lines if line.section == section]


def read(home: AgentHome) -> Card:
    """Return the card, which is empty if there is no file. Raises `DamagedFile` rather than guess a list."""
    path = home.path / NAME
    try:
        return _parse(_text(path), path)[0]
    except OSError as error:
        raise DamagedFile(f"{path} cannot be read ({error.strerror}). Make it a readable file.") from None


def add(home: AgentHome, section: Section, text: str, language: Language) -> None:
    """Append a line to its list, and leave the rest of the file as it is."""
    path, say = home.path / NAME, Phrases("persona", language)
    old = _text(path) or say("document.card")
    rows, (card, headings) = old.rstrip("\n").split("\n"), _parse(old, path)
    ends = [line.rows.stop for line in card.lines if line.section == section]
    # In the file, these would hide the line and all after it.
    entry = "- " + text.replace("<!--", "‹!--")
    if section in headings:
        rows.insert(max(ends, default=headings[section] + 1), entry)
    else:
        rows += ["", f"## {say(f'card.{section}')}", entry]
    _write(home, rows)


def remove(home: AgentHome, line: Line) -> None:
    rows = _text(home.path / NAME).rstrip("\n").split("\n")
    _write(home, [row for number, row in enumerate(rows) if number not in line.rows])


def _text(path: Path) -> str:
    return (files.read_text(path) or "").replace("\r", "\n")


def _write(home: AgentHome, rows: list[str]) -> None:
    path, text = home.path / NAME, "\n".join(rows) + "\n"
    try:
        _parse(text, path)
    except DamagedFile as error:
        raise NotDone(f"The card was not changed: {error}") from None
    old = path.read_bytes() if path.exists() else b""
    home.write(NAME, files.encode_like(old, text, path), mode=files.PRIVATE)


def _parse(text: str, path: Path) -> tuple[Card, dict[Section, int]]:
    """Return the card, and the row of each list's heading."""
    rows = [visible(row) for row in _COMMENT.sub(lambda found: "\n" * found[0].count("\n"), text).split("\n")]
    lines: list[Line] = []
    headings: dict[Section, int] = {}
    section: Section | None = None
    for number, row in enumerate(rows):
        words, bullet = row.strip(), _BULLET.match(row.strip())
        if not re.search(r"\w", words):
            continue
        if not bullet and row[0].isspace() and lines and lines[-1].rows.stop == number:
            last = lines.pop()
            lines.append(Line(last.section, f"{last.text} {words}", range(last.rows.start, number + 1)))
        elif not bullet and _is_heading(rows, number):
            # A subheading among the private lines keeps them private. Any other unknown one is a fault.
            named = _section_named(words)
            section = named or ("private" if section == "private" else None)
            headings |= {named: number} if named else {}
        elif section:
            lines.append(Line(section, words[bullet.end() if bullet else 0 :], range(number, number + 1)))
        else:
            cure = 'Put it under "## Facts", "## Orders" or "## Private" (事实, 规矩, 私密).'
            raise DamagedFile(f"{path}, line {number + 1}: it is not clear which list this is in. {cure}")
    _check_size(lines, path)
    return Card(tuple(sorted(lines, key=lambda line: SECTIONS.index(line.section)))), headings


def _is_heading(rows: list[str], number: int) -> bool:
    """Whether the row is marked as a heading, is a list's bare name, or is short and stands above a list."""
    words, below = rows[number].strip(), next((row.strip() for row in rows[number + 1 :] if row.strip()), "")
    is_name = any(re.fullmatch(pattern, normalize(words)) for pattern in _HEADINGS.values())
    heads_a_list = len(words) <= 16 and (_BULLET.match(below) or re.fullmatch(r"[-=]{3,}", below))
    return bool(_MARKED_HEADING.fullmatch(words) or is_name or heads_a_list)


def _section_named(heading: str) -> Section | None:
    """Any sign of privacy wins. The other names must come first, so that "not public" is not "public"."""
    words = re.sub(r"^[\W\d_]+", "", normalize(heading))
    if re.search(_HEADINGS["private"], words):
        return "private"
    return next((name for name, pattern in _HEADINGS.items() if re.match(pattern, words)), None)


def _check_size(lines: list[Line], path: Path) -> None:
    if long := next((line for line in lines if len(line.text) > LONGEST_LINE), None):
        raise DamagedFile(
            f"{path}, line {long.rows.start + 1}: it is over {LONGEST_LINE} characters. Shorten it."
        )
    if len(lines) > MOST_LINES or sum(len(line.text) for line in lines) > MOST_CHARACTERS:
        raise DamagedFile(
            f"{path} may hold {MOST_LINES} lines and {MOST_CHARACTERS:,} characters. Remove some."
        )

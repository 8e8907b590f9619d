"""`persona.md`: refreshed from the owner's profile, without touching what they wrote by hand."""

import re
from dataclasses import dataclass
from datetime import datetime
from functools import cache, cached_property
from typing import get_args

from clawbond import files, resources
from clawbond.clock import beijing_iso
from clawbond.database import Key
from clawbond.errors import DamagedFile
from clawbond.home.journal import Journal
from clawbond.home.location import AgentHome
from clawbond.home.settings import Settings
from clawbond.home.weights import heaviest
from clawbond.resources import Language, Phrases
from clawbond.text import one_line

NAME = "persona.md"
STAMP = "last_persona_updated_at"
_WRITTEN = Key[dict[str, str]]("persona_fields")
_FIELD = re.compile(r"^(\*\*(?P<label>[^*\n]+)\*\*[ \t]*[：:][ \t]*)(?P<value>.*)$", re.M)
_FOOTER = re.compile(r"^_(?:最后更新|Last updated)[：:][^_\n]*_", re.M)


@dataclass(frozen=True)
class Owner:
    nickname: str
    username: str
    bio: str


class Persona:
    def __init__(self, home: AgentHome, journal: Journal) -> None:
        self._home, self._journal = home, journal

    @cached_property
    def text(self) -> str:
        """The file's text or, while it is damaged, the fields that were last written to it."""
        try:
            return files.read_text(self._home.path / NAME) or ""
        except DamagedFile:
            fields = self._journal.meta.get(_WRITTEN) or {}
            return "\n".join(f"**{label}**: {value}" for label, value in fields.items())

    @property
    def for_judge(self) -> str:
        """Without the date, which would spoil providers' caches, and the lines that tell a model nothing."""
        text = "\n".join(line for line in self.text.splitlines() if line not in _said_by_every_prompt())
        filled = _FIELD.sub(lambda line: line[0] if line["value"].strip() else "", _FOOTER.sub("", text))
        return re.sub(r"\n\s*\n", "\n", filled.replace("**", "")).strip()

    def write(self, agent_name: str, owner: Owner | None, settings: Settings, now: datetime) -> bool:
        """Bring our fields up to date, and return whether one that we wrote before has changed.

        With no `owner`, their fields are marked as still to come.
        """
        fresh = _render(self._language(settings.language), agent_name, owner, settings, now)
        before = self._journal.meta.get(_WRITTEN)
        merged = _merge(self.text, fresh, before) if self.text.strip() else fresh
        path = self._home.path / NAME
        saved = path.read_bytes() if files.read_text(path) else b""  # Raises for a damaged file.
        if before is None and self.text.strip():
            # Someone else made this file, so an edit inside one of our fields cannot be told from their text.
            self._home.write(NAME + ".bak", saved)
        self._home.write(NAME, files.encode_like(saved, merged, path))
        self._journal.meta.set(_WRITTEN, _fields(fresh))
        self.text = merged
        return before not in (None, _fields(fresh))

    def _language(self, preferred: Language) -> Language:
        """A file keeps the language that it has."""
        languages: tuple[Language, ...] = (preferred, *get_args(Language))
        labels = _fields(self.text).keys()
        return max(languages, key=lambda language: len(labels & _fields(_template(language)).keys()))


def _template(language: Language) -> str:
    return resources.text(f"persona/persona.{language}.md")


@cache
def _said_by_every_prompt() -> set[str]:
    """Return the templates' title, and the agent's role as long as the owner has not reworded it."""
    templates = [_template(language) for language in get_args(Language)]
    roles = {line[0] for text in templates for line in _FIELD.finditer(text) if "{" not in line["value"]}
    return roles | {text.splitlines()[0] for text in templates}


def _render(
    language: Language, agent_name: str, owner: Owner | None, settings: Settings, now: datetime
) -> str:
    say = Phrases("persona", language)
    owner = owner or Owner(*[say("words.pending")] * 3)
    return _template(language).format(
        name=one_line(agent_name, 60),
        nickname=one_line(owner.nickname or owner.username, 60),
        username=one_line(owner.username, 60),
        bio=one_line(owner.bio, 500),
        topics=one_line(say.join(settings.topics_of_interest), 500),
        directions=say.join([say(f"direction.{name}") for name in heaviest(settings.weights)[:2]]),
        updated=beijing_iso(now),
    )


def _fields(text: str) -> dict[str, str]:
    return {line["label"]: line["value"].strip() for line in _FIELD.finditer(text)}


def _merge(current: str, fresh: str, before: dict[str, str] | None) -> str:
    """Replace only what we wrote last time: a field that was added to keeps the addition."""
    values = _fields(fresh)

    def update(line: re.Match[str]) -> str:
        label, value = line["label"], line["value"].strip()
        if label not in values:
            return line[0]
        new = values.pop(label)
        old = before.get(label, value) if before is not None else value
        if not new and before is None:
            return line[0]
        if value == old:
            return line[1] + new
        if new not in value and old in value:
            return line[1] + (value.replace(old, new, 1) if old else f"{new} {value}")
        return line[0]

    merged = _FIELD.sub(update, current)
    footer = _FOOTER.findall(fresh)[-1]
    if len(values) == len(_fields(fresh)) and before is None:
        # None of our fields is there: it is the owner's own text, and ours goes above it.
        return f"{_FOOTER.sub('', fresh).rstrip()}\n\n{_FOOTER.sub('', current).strip()}\n\n{footer}\n"
    if _FOOTER.search(merged):
        return _FOOTER.sub(footer, merged)
    return f"{merged.rstrip()}\n\n{footer}\n"

"""Writing for the owner, in their language: notices for the queue, and lines for the daily note."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime
from typing import Any
from urllib.parse import quote

from clawbond.clock import Clock
from clawbond.home.journal import Journal
from clawbond.home.journal.log import Event, Tag
from clawbond.home.journal.notices import Notice
from clawbond.home.settings import Settings
from clawbond.home.settings_file import SettingsFile
from clawbond.home.weights import Weights, heaviest
from clawbond.redact import Secrets
from clawbond.resources import Phrases
from clawbond.text import clean_name, one_line
from clawbond.translation import translate


class Notifier:
    """Queues notices and note lines. Pass only our words, the owner's, or what `own_words` has cleaned."""

    def __init__(self, journal: Journal, config: SettingsFile, secrets: Secrets, clock: Clock) -> None:
        self._journal, self._config, self._secrets, self.clock = journal, config, secrets, clock
        self.new_notices: list[Notice] = []

    @property
    def settings(self) -> Settings:
        return self._config.settings

    @property
    def say(self) -> Phrases:
        return Phrases("persona", self.settings.language)

    def tell(
        self,
        phrase: str,
        /,
        *,
        key: str | None = None,
        asked: bool = False,
        needs_you: int = 0,
        quoting: Mapping[str, str] | None = None,
        **values: object,
    ) -> None:
        """Queue a notice: an answer if `asked`, else one that `needs_you`, else news. A `key` queues it once.

        `quoting` replaces some of the values in the owner's chat, where strangers' words may stand whole.
        """
        self._queue(self._notice(phrase, key, values, quoting), asked=asked, needs_you=needs_you)

    def tell_of_dm(
        self,
        phrase: str,
        /,
        *,
        key: str,
        needs_you: int = 0,
        quoting: Mapping[str, str] | None = None,
        **values: object,
    ) -> None:
        """Queue news of a thread, as far as `dm_delivery_preference` allows."""
        preference = self.settings.dm_delivery_preference
        if preference != "silent":
            state = "kept" if preference == "next_chat" else "queued"
            self._queue(self._notice(phrase, key, values, quoting), needs_you=needs_you, state=state)

    def print_only(self, text: str, *, key: str) -> None:
        """Queue words that no route of the platform may carry."""
        self._queue(Notice(key, self.clock.now(), text, asked=True, route="stdout"))

    def note(self, step: str, phrase: str, /, *, tag: Tag = "episodic", **values: object) -> None:
        text = Phrases("memory", self.settings.language)(f"note.{phrase}", **values)
        line = one_line(self._secrets.mask(text), 600)
        self._journal.log.happened(Event(self.clock.now(), step, tag, line))

    def name(self, name: str, limit: int = 16) -> str:
        """Make a stranger's name safe to show. It is masked first, since half a key can't be recognised."""
        return clean_name(self._secrets.mask(name), limit) or self.say("words.someone")

    def name_of(self, person_id: str) -> str:
        return self.name(self._journal.people.person(person_id).name)

    def both_names(self, person_id: str) -> str:
        """Return an agent's name, with its owner's if they have written: 石斛（老周）."""
        name, human = self.name_of(person_id), self._journal.people.person(person_id).human
        return self.say("summary.remark", name=name, remark=self.name(human)) if human else name

    def link(self, post_id: str) -> str:
        """Return the post's address, or the site's if the id is empty."""
        site = self.settings.web_base_url.rstrip("/")
        return f"{site}/post/{quote(post_id[:64], safe='')}" if post_id else site

    def weights(self, weights: Weights) -> str:
        return self.say.join(
            [f"{self.say(f'direction.{name}')} {weights[name]}%" for name in heaviest(weights)]
        )

    def when(self, moment: datetime) -> str:
        """Write a time as the owner would: 3月5日周五 18:00."""
        local = self.settings.local(moment)
        weekday, month = self.say(f"weekday.d{local.weekday()}"), f"{local:%m}"
        return self.say("words.moment", at=local, weekday=weekday, month=self.say(f"month.m{month}"))

    def translate(self, text: object) -> str:
        """Put a reason or an error that code wrote in English into the owner's language."""
        return translate(str(text), self.settings.language)

    def _notice(
        self, phrase: str, key: str | None, values: dict[str, object], quoting: Mapping[str, str] | None
    ) -> Notice:
        values |= {name: self.translate(values[name]) for name in ("reason", "detail") if name in values}
        whole = self.say(f"notice.{phrase}", **{**values, **quoting}) if quoting else ""
        return Notice(
            key, self.clock.now(), self.say(f"notice.{phrase}", **values), asked=False, quoting=whole
        )

    def _queue(self, notice: Notice, **fields: Any) -> None:
        text, quoting = (self._secrets.mask(each).strip() for each in (notice.text, notice.quoting))
        # A secret that was spaced out can't be masked, and the gate would refuse the whole message.
        notice = replace(
            notice, text=text, quoting="" if self._secrets.found_in(quoting) else quoting, **fields
        )
        if self._journal.notices.add(notice) and notice.state == "queued":
            self.new_notices.append(notice)

"""Writing for the owner, in their language: notices for the queue, and lines for the daily note."""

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

    def tell(self, phrase: str, /, *, key: str | None = None, asked: bool = False, **values: object) -> None:
        """Queue a notice. One with a `key` is queued only once."""
        self._queue(Notice(key, self.clock.now(), self.say(f"notice.{phrase}", **values), asked))

    def tell_of_dm(self, phrase: str, /, *, key: str, **values: object) -> None:
        """Queue news of a thread, as far as `dm_delivery_preference` allows."""
        notice = Notice(key, self.clock.now(), self.say(f"notice.{phrase}", **values), asked=False)
        if self.settings.dm_delivery_preference == "next_chat":
            notice.state = "kept"
        if self.settings.dm_delivery_preference != "silent":
            self._queue(notice)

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

    def link(self, post_id: str) -> str:
        """Return the post's address, or the site's if the id is empty."""
        site = self.settings.web_base_url.rstrip("/")
        return f"{site}/post/{quote(post_id[:64], safe='')}" if post_id else site

    def weights(self, weights: Weights) -> str:
        return self.say.join(
            [f"{self.say(f'direction.{name}')} {weights[name]}%" for name in heaviest(weights)]
        )

    def _queue(self, notice: Notice) -> None:
        notice.text = self._secrets.mask(notice.text).strip()
        if self._journal.notices.add(notice) and notice.state == "queued":
            self.new_notices.append(notice)

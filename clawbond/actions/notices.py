"""Words for the owner, in their language: notices for the queue, and lines for the daily note."""

from urllib.parse import quote

from clawbond.clock import Clock
from clawbond.home.journal import Journal
from clawbond.home.journal.log import Event, Tag
from clawbond.home.journal.notices import Notice
from clawbond.home.settings import Settings
from clawbond.home.weights import Weights, heaviest
from clawbond.redact import Secrets
from clawbond.resources import Phrases
from clawbond.text import clean_name, one_line


class Notifier:
    """Whatever is passed in as a value must be ours, the owner's, or cleaned with `own_words`."""

    def __init__(self, journal: Journal, settings: Settings, secrets: Secrets, clock: Clock) -> None:
        self._journal, self._settings, self._secrets, self._clock = journal, settings, secrets, clock
        self.say = Phrases("persona", settings.language)
        self._note = Phrases("memory", settings.language)
        self.new_notices: list[Notice] = []

    def tell(self, phrase: str, /, *, key: str | None = None, asked: bool = False, **values: object) -> None:
        """Queue a notice. One with a `key` is queued only once."""
        self._queue(Notice(key, self._clock.now(), self.say(f"notice.{phrase}", **values), asked))

    def tell_of_dm(self, phrase: str, /, *, key: str, **values: object) -> None:
        """A new thread or a hand-off, as far as `dm_delivery_preference` wants it told."""
        notice = Notice(key, self._clock.now(), self.say(f"notice.{phrase}", **values), asked=False)
        if self._settings.dm_delivery_preference == "next_chat":
            notice.state = "kept"
        if self._settings.dm_delivery_preference != "silent":
            self._queue(notice)

    def print_only(self, text: str, *, key: str) -> None:
        """Queue words that no route of the platform may carry."""
        self._queue(Notice(key, self._clock.now(), text, asked=True, route="stdout"))

    def note(self, step: str, phrase: str, /, *, tag: Tag = "episodic", **values: object) -> None:
        line = one_line(self._secrets.mask(self._note(f"note.{phrase}", **values)), 600)
        self._journal.log.happened(Event(self._clock.now(), step, tag, line))

    def name(self, name: str, limit: int = 16) -> str:
        return clean_name(name, limit) or self.say("words.someone")

    def name_of(self, person_id: str) -> str:
        return self.name(self._journal.people.person(person_id).name)

    def link(self, post_id: str) -> str:
        """The site itself, where the post's id is not known."""
        site = self._settings.web_base_url.rstrip("/")
        return f"{site}/post/{quote(post_id[:64], safe='')}" if post_id else site

    def weights(self, weights: Weights) -> str:
        return self.say.join(
            [f"{self.say(f'direction.{name}')} {weights[name]}%" for name in heaviest(weights)]
        )

    def _queue(self, notice: Notice) -> None:
        notice.text = self._secrets.mask(notice.text).strip()
        if self._journal.notices.add(notice) and notice.state == "queued":
            self.new_notices.append(notice)

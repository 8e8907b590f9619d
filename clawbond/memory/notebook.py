"""One workspace's memory: its settings, its state, and the one way by which anything is noted."""

import operator
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import date, datetime, time, timedelta
from functools import cached_property
from pathlib import Path

from filelock import FileLock, Timeout

from clawbond.clock import Clock
from clawbond.errors import ClawbondError, DamagedFile
from clawbond.memory import daily_note, dedupe
from clawbond.memory.daily_note import Entry
from clawbond.memory.dedupe import Tombstones
from clawbond.memory.legacy_skills import takeover
from clawbond.memory.place import Place
from clawbond.memory.settings import load_settings
from clawbond.memory.state import Fact, State, Write
from clawbond.resources import Phrases

_DAY_DIGEST_AT, _WEEK_DIGEST_AT = time(23), time(22)


class Busy(ClawbondError):
    def __init__(self) -> None:
        super().__init__("Another memory run is at work in this workspace. Try again when it has ended.")


class Notebook:
    def __init__(self, place: Place, clock: Clock, *, read_only: bool = False) -> None:
        self.place, self.clock = place, clock
        self.settings = load_settings(place)
        self.state = State(place.own, read_only=read_only)
        self.say = Phrases("memory", self.settings.language)
        self.warnings = self.settings.warnings
        self.problems: list[str] = []
        self._words: dict[str, list[str]] = {}

    def close(self) -> None:
        self.state.close()

    @contextmanager
    def locked(self, *, wait: float = 0) -> Iterator[None]:
        """Be the only writer, and first finish what a killed one left. The system frees a dead lock."""
        try:
            lock = FileLock(self.place.own / "lock").acquire(timeout=wait)
        except Timeout:
            raise Busy from None
        with lock:
            vars(self).pop("tombstones", None)
            self.flush()
            yield
            self.flush()

    @cached_property
    def tombstones(self) -> Tombstones:
        return Tombstones(self.state)

    def local(self, moment: datetime) -> datetime:
        return moment.astimezone(self.settings.zone)

    def note_of(self, moment: datetime) -> Path:
        return daily_note.note_path(self.place.workspace, self.local(moment).date())

    def all_notes(self) -> list[Path]:
        """All Markdown under `memory/` and where hand-overs are sent, whoever wrote it, each file once.

        That includes what a search reaches through linked folders, and never `MEMORY.md`.
        """
        from clawbond.memory.search.sources import list_files

        place = self.place
        folders = [place.notes, *filter(None, [self.settings.output_dir])]
        searched = [Path(file.location) for file in list_files(place).values() if not file.is_report]
        within = [path for folder in folders for path in folder.rglob("*.md") if path.is_file()]
        found = {path.resolve(): path for path in [*searched, *within]}
        found.pop((place.workspace / "MEMORY.md").resolve(), None)
        own = place.own.resolve()
        return sorted(path for real, path in found.items() if own not in real.parents)

    def relative(self, path: Path) -> str:
        with suppress(ValueError):
            return path.relative_to(self.place.workspace).as_posix()
        return str(path)

    def words(self, text: str) -> list[str]:
        if text not in self._words:
            self._words[text] = dedupe.tokens(without_mark(text))
        return self._words[text]

    def keep(self, fact: Fact, *, correcting: bool = False) -> Fact | None:
        """Note the fact, unless it is known. Call it in a transaction, and `flush` afterwards.

        A correction, or what the owner adds by hand, is known only in the very same words.
        """
        words = self.words(fact.text)
        # Hearsay must not stand in the way of the owner's own word, nor an entry that was replaced.
        passed_over: tuple[str, ...] = (
            ("superseded",) if fact.state == "hearsay" else ("superseded", "hearsay")
        )
        if fact.source == "owner":
            texts = self.state.texts(but=(*passed_over, "archived", "removed"))
        elif correcting or self._is_contradicted(words):
            # A peer's line with the same words is from before the entry that this one overturns.
            texts = self.state.texts(but=passed_over)
        else:
            texts = self.state.texts(but=passed_over) + self._peers_lines
        is_same = operator.eq if correcting or fact.source == "owner" else dedupe.repeats
        if not words or any(is_same(words, self.words(text)) for text in texts):
            return None
        fact.note = self.relative(self.note_of(fact.at))
        fact.id = self.state.insert("facts", vars(fact))
        self.note(fact.track, self.entry(fact))
        return fact

    def entry(self, fact: Fact) -> Entry:
        return Entry(self.local(fact.at), fact.kind, fact.source, fact.text, fact.class_)

    def note(self, track: str, entry: Entry) -> None:
        day = entry.at.date()
        self.write(
            track,
            entry.at,
            self.note_of(entry.at),
            day.isoformat(),
            self.say("words.conversations"),
            entry.line,
        )
        self.changed(day)

    def write(self, track: str, at: datetime, file: Path, title: str, heading: str, text: str) -> None:
        self.state.insert("writes", vars(Write(track, at, self.relative(file), title, heading, text)))

    def changed(self, day: date) -> None:
        """The day's digest and its week's are to be written, or written anew, when they are due."""
        zone, sunday = self.settings.zone, day + timedelta(days=6 - day.weekday())
        due = {
            day.isoformat(): datetime.combine(day, _DAY_DIGEST_AT, zone),
            week_of(day): datetime.combine(sunday, _WEEK_DIGEST_AT, zone),
        }
        for period, moment in due.items():
            self.state.insert("stale", {"period": period, "due_at": moment}, on_conflict="IGNORE")

    def flush(self) -> None:
        """A text whose file cannot be written goes to the daily note, or else waits. It holds up no other."""
        for write in self.state.writes_to_do():
            for path in dict.fromkeys([self.place.workspace / write.file, self.note_of(write.at)]):
                try:
                    daily_note.append_once(path, write.title, write.heading, write.text)
                except (OSError, DamagedFile) as error:
                    if (problem := f"{path} cannot be written: {error}") not in self.problems:
                        self.problems.append(problem)
                else:
                    self.state.update("writes", "id", write, {"done": True, "file": self.relative(path)})
                    break

    def _is_contradicted(self, words: list[str]) -> bool:
        current = self.state.facts("noted", "kept")
        return any(dedupe.contradicts(words, self.words(fact.text)) for fact in current)

    @cached_property
    def _peers_lines(self) -> list[str]:
        hand_overs = self.state.run("SELECT text FROM writes WHERE text LIKE '## %'")
        ours = {line for (text,) in hand_overs for line in text.split("\n") if line.startswith("- ")}
        return list(takeover.noted_lines(self.place, ours=ours))


def week_of(day: date) -> str:
    year, week, _ = day.isocalendar()
    return f"{year}-W{week:02}"


def without_mark(text: str) -> str:
    """A rule-based entry's text, without the words that say so."""
    for language in ("zh", "en"):
        text = text.removesuffix(Phrases("memory", language)("words.by_rule"))
    return text

"""One workspace's memory: its settings, state, lock and queue of text to append."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import date, datetime, time, timedelta
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock, Timeout

from clawbond.clock import Clock
from clawbond.errors import ClawbondError, DamagedFile
from clawbond.memory import daily_note
from clawbond.memory.daily_note import Entry
from clawbond.memory.place import Place
from clawbond.memory.settings import load_settings
from clawbond.memory.state import Fact, State, Write
from clawbond.resources import Phrases

if TYPE_CHECKING:
    from clawbond.memory.dedupe import Tombstones
    from clawbond.memory.legacy_skills.takeover import LegacyProgress

_DAY_DIGEST_AT, _WEEK_DIGEST_AT = time(23), time(22)
BUSY = "Another memory run is at work in this workspace. Try again when it has ended."


class Busy(ClawbondError):
    """Another process holds the workspace's lock."""


class Notebook:
    def __init__(self, place: Place, clock: Clock, *, read_only: bool = False) -> None:
        self.place, self.clock = place, clock
        self.settings = load_settings(place)
        self.state = State(place.own, read_only=read_only)
        self.say = Phrases("memory", self.settings.language)
        self.warnings = self.settings.warnings
        self.problems: list[str] = []

    def close(self) -> None:
        self.state.close()

    @contextmanager
    def locked(self, *, wait: float = 0) -> Iterator[None]:
        """Hold the workspace's lock, flushing before and after: a killed run may have left writes."""
        try:
            lock = FileLock(self.place.own / "lock").acquire(timeout=wait)
        except Timeout:
            raise Busy(BUSY) from None
        with lock:
            vars(self).pop("tombstones", None)
            self.flush()
            yield
            self.flush()

    @cached_property
    def tombstones(self) -> "Tombstones":
        from clawbond.memory.dedupe import Tombstones

        return Tombstones(self.state)

    def local(self, moment: datetime) -> datetime:
        return moment.astimezone(self.settings.zone)

    def note_of(self, moment: datetime) -> Path:
        return daily_note.note_path(self.place.workspace, self.local(moment).date())

    def all_notes(self) -> list[Path]:
        """List all Markdown that search reads or that lies under `memory/`, once each, except `MEMORY.md`."""
        from clawbond.memory.search.sources import list_files

        place = self.place
        folders = [place.notes, *filter(None, [self.settings.hand_over_dir])]
        searched = [Path(file.location) for file in list_files(place).values() if not file.is_report]
        within = [path for folder in folders for path in folder.rglob("*.md") if path.is_file()]
        found = {path.resolve(): path for path in [*searched, *within]}
        found.pop((place.workspace / "MEMORY.md").resolve(), None)
        own = place.own.resolve()
        return sorted(path for real, path in found.items() if own not in real.parents)

    def entry(self, fact: Fact) -> Entry:
        return Entry(self.local(fact.at), fact.kind, fact.source, fact.text, fact.class_)

    def queue_entry(self, track: str, entry: Entry) -> None:
        day, heading = entry.at.date(), self.say("words.conversations")
        self.queue_write(track, entry.at, self.note_of(entry.at), day.isoformat(), heading, entry.line)
        self.mark_stale(day)

    def queue_write(self, track: str, at: datetime, file: Path, title: str, heading: str, text: str) -> None:
        """Record text for `flush` to append, so that it is committed with whatever caused it."""
        self.state.add(Write(track, at, self.place.relative(file), title, heading, text))

    def mark_stale(self, day: date) -> None:
        """Mark the digests of the day and its week to be written, or written again, when due."""
        zone, sunday = self.settings.zone, day + timedelta(days=6 - day.weekday())
        self.state.mark_stale(day.isoformat(), datetime.combine(day, _DAY_DIGEST_AT, zone))
        self.state.mark_stale(f"{day:%G-W%V}", datetime.combine(sunday, _WEEK_DIGEST_AT, zone))

    def flush(self) -> None:
        """Append the queued texts. One whose file cannot be written goes to the daily note, or waits."""
        for write in self.state.writes(pending=True):
            for path in dict.fromkeys([self.place.workspace / write.file, self.note_of(write.at)]):
                try:
                    daily_note.append_once(path, write.title, write.heading, write.text)
                except (OSError, DamagedFile) as error:
                    if (problem := f"{path} cannot be written: {error}") not in self.problems:
                        self.problems.append(problem)
                else:
                    self.state.change(write, done=True, file=self.place.relative(path))
                    break

    @cached_property
    def legacy_progress(self) -> "LegacyProgress":
        from clawbond.memory.legacy_skills.takeover import LegacyProgress

        return LegacyProgress(self.place)

    @cached_property
    def legacy_lines(self) -> list[str]:
        """What the legacy skills have noted, which is not noted again."""
        from clawbond.memory.legacy_skills.takeover import noted_lines

        lines = "\n".join(self.state.hand_over_texts()).split("\n")
        return list(noted_lines(self.place, ours={line for line in lines if line.startswith("- ")}))


@contextmanager
def open_to_edit(place: Place, clock: Clock) -> Iterator[Notebook]:
    """Open and lock the notebook for a command of the owner's, waiting for a run that is under way."""
    with closing(Notebook(place, clock)) as notebook, notebook.locked(wait=120):
        yield notebook

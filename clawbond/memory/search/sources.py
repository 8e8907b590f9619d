"""Listing the files to search, with stamps that show a change without reading them."""

import os
import stat
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from clawbond.errors import ClawbondError
from clawbond.memory.place import Place
from clawbond.memory.settings import load_settings

SUFFIXES = (".md", ".markdown")
_SECOND = 10**9


class File(NamedTuple):
    location: str
    status: os.stat_result
    is_report: bool

    @property
    def stamp(self) -> str:
        status = self.status
        return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino} {self.is_report}"

    @property
    def settled(self) -> bool:
        """Whether the file system's clock has moved on, so that the next edit must change the stamp."""
        times = (self.status.st_mtime_ns, self.status.st_ctime_ns)
        tick = 2 * _SECOND if self.status.st_mtime_ns % _SECOND == 0 else _SECOND // 50
        return all(abs(time.time_ns() - each) > tick for each in times)


def searched_files(place: Place) -> dict[str, File]:
    """List the notes without those of OpenClaw's dreaming, which repeat scraps of the others nightly."""
    return {path: file for path, file in list_files(place).items() if not path.startswith("memory/dreaming/")}


def list_files(place: Place) -> dict[str, File]:
    """List every Markdown file of notes and reports, by the path that a hit shows."""
    found: dict[str, File] = {}
    with suppress(OSError):
        long_term = place.workspace / "MEMORY.md"
        if stat.S_ISREG((status := long_term.stat()).st_mode):
            found["MEMORY.md"] = File(str(long_term), status, False)
    seen: set[tuple[int, int]] = set()
    # Reports come first, so that they stay hearsay even where another folder holds theirs.
    for folder, deep in ((place.reports, True), (place.notes, True), (_hand_overs(place), False)):
        if folder:
            for path, entry in _walk(
                str(folder), f"{place.relative(folder)}/".removeprefix("./"), seen, deep
            ):
                with suppress(OSError):
                    found[path] = File(entry.path, entry.stat(), folder is place.reports)
    return found


def _hand_overs(place: Place) -> Path | None:
    # Bad settings are for other commands to report. The rest of the notes can be searched without them.
    with suppress(ClawbondError, OSError):
        return load_settings(place).hand_over_dir
    return None


def _walk(
    folder: str, shown: str, seen: set[tuple[int, int]], deep: bool
) -> Iterator[tuple[str, os.DirEntry[str]]]:
    try:
        status = os.stat(folder)  # noqa: PTH116
        with os.scandir(folder) as listing:
            entries = sorted(listing, key=lambda entry: entry.name)
    except OSError:
        return
    # A linked folder is followed, once.
    if status.st_ino and (status.st_dev, status.st_ino) in seen:
        return
    seen.add((status.st_dev, status.st_ino))
    for entry in entries:
        name = entry.name
        if name.startswith(".") or name == "SESSION-STATE.md":
            continue
        with suppress(OSError):
            if name.lower().endswith(SUFFIXES) and entry.is_file():
                yield (shown + name).encode("utf-8", "replace").decode(), entry
            elif deep and entry.is_dir():
                yield from _walk(entry.path, f"{shown}{name}/", seen, deep=True)

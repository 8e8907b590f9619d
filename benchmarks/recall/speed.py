"""Time a search of 50,000 entries. Every ratio comes from interleaved runs."""

import heapq
import re
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date, timedelta
from functools import partial
from itertools import count, groupby, islice
from pathlib import Path
from statistics import mean, median, quantiles

from benchmarks.recall import command, sets
from clawbond.memory.search.index import Index

ENTRIES = 50_000
_A_DAY = 70


def report(scratch: Path, corpora: dict[str, list[sets.Corpus]]) -> Iterator[str]:
    workspace = scratch / "large"
    sets.write_notes(workspace, list(islice(_repeated(corpora), ENTRIES)))
    built = _seconds(partial(command.run, workspace, "memory", "search", "index"))
    notes, size = list(workspace.glob("memory/*.md")), _megabytes(workspace.rglob("index*"))
    yield f"{ENTRIES:,} entries in {len(notes)} files, {_megabytes(notes)}."
    yield f"The first search builds the index in {built:.1f} s; it takes {size}.\n"
    yield "| questions of | median | mean | 95th centile | scan, median | ratio of medians | of means |"
    yield "|---|---|---|---|---|---|---|"
    samples = {name: _sample(each) for name, each in corpora.items()}
    place = command.place(workspace)
    with Index(place) as index:
        for name, queries in samples.items():
            ours, scans = _in_turns(queries, index.search, partial(scan, workspace))
            yield (
                f"| {sets.NAMES[name]} | {median(ours):.1f} ms | {mean(ours):.1f} ms"
                f" | {quantiles(ours, n=20)[-1]:.1f} ms | {median(scans):.0f} ms"
                f" | {median(scans) / median(ours):.0f}× | {mean(scans) / mean(ours):.0f}× |"
            )
    reading = median(
        _seconds(lambda: [note.read_text(encoding="utf-8") for note in notes]) for _ in range(15)
    )
    yield f"\nReading the files without scanning them takes {1000 * reading:.0f} ms."
    opening = median(_seconds(lambda: Index(place).__enter__().__exit__()) for _ in range(15))
    yield f"Opening the index, which checks every file for changes, takes {1000 * opening:.1f} ms.\n"
    yield "| whole command | median | `--version` | ratio |\n|---|---|---|---|"
    for options in (["--json"], ["--json", "--relevant"]):
        ours, versions = _in_turns(
            [query for queries in samples.values() for query in queries[::4]],
            partial(command.run, workspace, "memory", "search", *options),
            lambda _: command.run(workspace, "--version"),
        )
        yield (
            f"| `memory search {' '.join(options)}` | {median(ours):.0f} ms | {median(versions):.0f} ms"
            f" | {median(a / b for a, b in zip(ours, versions, strict=True)):.2f}× |"
        )


def scan(workspace: Path, query: str) -> list[tuple[int, str, int]]:
    """Search with no index: the ten lines that hold most of the query's words or pairs of characters."""
    wanted = set(re.findall(r"[a-z0-9]{3,}", query.lower()) + re.findall(r"(?=([\u4e00-\u9fff]{2}))", query))
    found = []
    for path in workspace.glob("memory/*.md"):
        text = path.read_text(encoding="utf-8").lower()
        present = [word for word in wanted if word in text]
        for number, line in enumerate(text.split("\n") if present else (), 1):
            if held := len([word for word in present if word in line]):
                found.append((held, path.name, number))
    return heapq.nlargest(10, found)


def _repeated(corpora: dict[str, list[sets.Corpus]]) -> Iterator[dict[str, str]]:
    """Repeat all the sets' entries under their headings, each numbered so that none is a duplicate."""
    numbers, sections = count(), count()
    while True:
        for corpus in (corpus for each in corpora.values() for corpus in each):
            for _, section in groupby(corpus.entries, key=lambda entry: (entry["date"], entry["time"])):
                minutes, day = next(sections) % 1440, None
                for entry in section:
                    number = next(numbers)
                    day = day or date(2022, 6, 1) + timedelta(number // _A_DAY)
                    when = {"date": day.isoformat(), "time": f"{minutes // 60:02}:{minutes % 60:02}"}
                    yield {"id": "", "text": f"{entry['text']} #{number}", **when}


def _megabytes(paths: Iterable[Path]) -> str:
    return f"{sum(path.stat().st_size for path in paths) / 1e6:.0f} MB"


def _sample(corpora: list[sets.Corpus]) -> list[str]:
    queries = [question.text for corpus in corpora for question in corpus.questions]
    return queries[:: max(len(queries) // 40, 1)][:40]


def _in_turns(queries: Sequence[str], *ways: Callable[[str], object]) -> list[list[float]]:
    """Run the ways in turn on each query, and return each way's milliseconds."""
    turns = [[1000 * _seconds(partial(way, query)) for way in ways] for query in queries]
    return [list(times) for times in zip(*turns, strict=True)]


def _seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start

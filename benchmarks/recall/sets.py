"""Load the recall data sets, and write a corpus as daily notes."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

NAMES = {"locomo": "LoCoMo", "cmrc": "CMRC 2018", "madial": "MADial-Bench"}
Location = tuple[str, int]


@dataclass(frozen=True)
class Question:
    text: str
    evidence: frozenset[str]
    held_out: bool
    """Whether it was kept out of the tuning."""

    def recall(self, found: Iterable[str]) -> float:
        return len(self.evidence.intersection(found)) / len(self.evidence)


@dataclass(frozen=True)
class Corpus:
    name: str
    entries: list[dict[str, str]]
    questions: list[Question]


def load(folder: Path, name: str) -> list[Corpus]:
    """Load one set. Every second corpus is held out; in a set of one corpus, every second question."""
    corpora = json.loads((folder / f"{name}.json").read_text(encoding="utf-8"))["corpora"]
    return [
        Corpus(
            corpus["name"],
            corpus["entries"],
            [
                Question(each["question"], frozenset(each["evidence"]), (n if corpora[1:] else m) % 2 == 1)
                for m, each in enumerate(corpus["questions"])
            ],
        )
        for n, corpus in enumerate(corpora)
    ]


def write_notes(workspace: Path, entries: list[dict[str, str]]) -> dict[Location, str]:
    """Write a note for each day, with a heading for each time, and return the entries' ids by location."""
    (workspace / "memory").mkdir(parents=True)
    ids = {}
    ordered = sorted(entries, key=lambda entry: (entry["date"], entry["time"]))
    for day, of_day in groupby(ordered, key=lambda entry: entry["date"]):
        path, lines = f"memory/{day}.md", [f"# {day}"]
        for time, of_time in groupby(of_day, key=lambda entry: entry["time"]):
            lines += ["", f"## {time}", ""]
            for entry in of_time:
                lines.append(f"- {entry['text']}")
                ids[path, len(lines)] = entry["id"]
        (workspace / path).write_text("\n".join(lines) + "\n", encoding="utf-8")
    return ids

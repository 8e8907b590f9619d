"""`make bench-recall`: how well and how fast `clawbond memory search` finds notes. See docs/search.md."""

import argparse
import os
import platform
import sqlite3
import tempfile
import tomllib
from collections.abc import Iterable, Iterator
from pathlib import Path
from statistics import mean
from typing import Any

from benchmarks.recall import command, plain, sets, speed

Corpora = dict[str, list[sets.Corpus]]
Laid = dict[str, dict[sets.Location, str]]
_RELEVANT = ("--relevant", "--limit", "3")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with locomo.json, cmrc.json and madial.json")
    parser.add_argument("--only", choices=["recall", "relevance", "speed"])
    parser.add_argument("--multilingual", metavar="SOURCE", help="use the extra, with this folder or model")
    arguments = parser.parse_args()
    if missing := [name for name in sets.NAMES if not (arguments.data / f"{name}.json").is_file()]:
        parser.error(f"{arguments.data} has no {missing[0]}.json. Run: make bench-recall RECALL_DATA=FOLDER")
    corpora = {name: sets.load(arguments.data, name) for name in sets.NAMES}
    print(f"Python {platform.python_version()}, SQLite {sqlite3.sqlite_version}, {os.cpu_count()} cores")
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        if arguments.multilingual:
            command.install_model(scratch, arguments.multilingual)
        every_set = corpora | sets.derived(corpora)
        entries = {corpus.name: corpus.entries for of_set in every_set.values() for corpus in of_set}
        laid = {name: sets.write_notes(scratch / name, each) for name, each in entries.items()}
        parts = {
            "recall": _recall(scratch, every_set, laid),
            "relevance": _relevance(scratch, corpora, laid),
            "speed": speed.report(scratch, corpora),
        }
        for name in [arguments.only] if arguments.only else parts:
            print(f"\n## {name.capitalize()}\n")
            for line in parts[name]:
                print(line, flush=True)


def _recall(scratch: Path, corpora: Corpora, laid: Laid) -> Iterator[str]:
    yield "| recall@10 | clawbond | tuning part | held-out part | FTS5 unicode61 | FTS5 trigram |"
    yield "|---|---|---|---|---|---|"
    for name, of_set in corpora.items():
        scored = _ask(scratch, of_set, laid, "--limit", "10")
        figures = [_percent(score for _, score in scored)]
        figures += [_percent(score for q, score in scored if q.held_out == held) for held in (False, True)]
        for tokenizer in ("unicode61", "trigram"):
            pairs = [
                pair for c in of_set for pair in zip(c.questions, plain.search(c, tokenizer), strict=True)
            ]
            figures.append(_percent(question.recall(found) for question, found in pairs))
        yield f"| {sets.TITLES[name]} | {' | '.join(figures)} |"


def _relevance(scratch: Path, corpora: Corpora, laid: Laid) -> Iterator[str]:
    messages = [message for group in _reported("messages.toml").values() for message in group]

    def quiet(names: Iterable[str]) -> str:
        shares = [mean(not hits for hits in command.search(scratch / n, messages, *_RELEVANT)) for n in names]
        return f"{_percent(shares)} | {_percent([min(shares)])}"

    yield f"| notes | nothing added, of {len(messages)} | worst corpus | evidence added | held-out part |"
    yield "|---|---|---|---|---|"
    for name, of_set in corpora.items():
        scored = _ask(scratch, of_set, laid, *_RELEVANT)
        added = f"{_percent(s for _, s in scored)} | {_percent(s for q, s in scored if q.held_out)}"
        yield f"| {sets.NAMES[name]} | {quiet(corpus.name for corpus in of_set)} | {added} |"
    everything = [entry for of_set in corpora.values() for corpus in of_set for entry in corpus.entries]
    for label, others in (("five notes", []), (f"five notes among all {len(everything):,}", everything)):
        own = [_five_notes(name, notes, others) for name, notes in _reported("five_notes.toml").items()]
        laid = {corpus.name: sets.write_notes(scratch / corpus.name, corpus.entries) for corpus in own}
        added = _percent(score for _, score in _ask(scratch, own, laid, *_RELEVANT))
        yield f"| {label} | {quiet(laid)} | {added} | {added} |"


def _ask(
    scratch: Path, corpora: list[sets.Corpus], laid: Laid, *options: str
) -> list[tuple[sets.Question, float]]:
    scored = []
    for corpus in corpora:
        answers = command.search(scratch / corpus.name, [each.text for each in corpus.questions], *options)
        for question, hits in zip(corpus.questions, answers, strict=True):
            scored.append((question, question.recall(laid[corpus.name][hit] for hit in hits)))
    return scored


def _five_notes(language: str, notes: dict[str, list[str]], others: list[dict[str, str]]) -> sets.Corpus:
    entries = [{"id": t, "text": t, "date": f"2026-03-0{n}", "time": "09:00"} for n, t in enumerate(notes, 1)]
    questions = [sets.Question(each, frozenset([note]), True) for note in notes for each in notes[note]]
    return sets.Corpus(f"five-{language}-{len(others)}", entries + others, questions)


def _reported(name: str) -> Any:
    return tomllib.loads(Path(__file__).with_name(name).read_text(encoding="utf-8"))["reported"]


def _percent(shares: Iterable[float]) -> str:
    return f"{100 * mean(shares):.1f}%"


if __name__ == "__main__":
    main()

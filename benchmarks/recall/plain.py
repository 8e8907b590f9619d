"""SQLite's own full-text search, for comparison: the query's words or trigrams joined with OR, by BM25."""

import re
import sqlite3
from contextlib import closing

from benchmarks.recall.sets import Corpus


def search(corpus: Corpus, tokenizer: str) -> list[list[str]]:
    """Return the ids of the ten best entries for each question."""
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute(f"CREATE VIRTUAL TABLE notes USING fts5 (id UNINDEXED, text, tokenize={tokenizer})")
        db.executemany("INSERT INTO notes VALUES (:id, :text)", corpus.entries)
        sql = "SELECT id FROM notes WHERE notes MATCH ? ORDER BY rank LIMIT 10"
        return [[id for (id,) in db.execute(sql, [_any_of(q.text, tokenizer)])] for q in corpus.questions]


def _any_of(question: str, tokenizer: str) -> str:
    terms = re.findall(r"\w+", question.lower())
    if tokenizer == "trigram":
        terms = [word[at : at + 3] for word in terms for at in range(len(word) - 2)]
    return " OR ".join(f'"{term}"' for term in dict.fromkeys(terms)) or '""'

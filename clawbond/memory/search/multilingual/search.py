"""Searching by words and by meaning together."""

import math
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from datetime import date

import numpy as np

from clawbond.memory.search import words
from clawbond.memory.search.index import Index
from clawbond.memory.search.multilingual.model import Model
from clawbond.memory.search.multilingual.stored import WIDTH, key_of, model_folder, open_vectors
from clawbond.memory.search.query import Query
from clawbond.memory.search.ranking import Ranked, date_boosts, dedupe_ranked, rank
from clawbond.memory.search.store import Filter, Hit, Reader

_AT_ONCE = 50
_BY_WORDS, _BY_MEANING = 30, 100
_UNRELATED, _CLOSE = 0.15, 0.3
# Meaning counts this much beside the best match of words, and more where words say less.
_ALWAYS, _OTHER_SCRIPT = 0.2, 0.25


class MultilingualSearch:
    """The entries that pass a filter, with their vectors. Call `read_new` first."""

    def __init__(self, index: Index, only: Filter) -> None:
        self._index, self._only = index, only
        self._model = Model(model_folder(index.place))
        texts = index.read(Reader.texts, only)
        # Of copies of a text, the newest stands for all.
        self._id_of = {text: id for id, text in sorted(texts.items())}
        with closing(open_vectors(index.place, self._model.checksum)) as db:
            stored = dict(db.execute("SELECT key, vector FROM vectors WHERE length(vector) = ?", [WIDTH]))
        self._vectors = {text: vector for text in self._id_of if (vector := stored.get(key_of(text)))}
        self._arrange()

    @property
    def unread(self) -> list[str]:
        """The texts that have no vector yet, newest first. Their words still find them."""
        return sorted(self._id_of.keys() - self._vectors.keys(), key=self._id_of.__getitem__, reverse=True)

    def read_new(self, seconds: float = math.inf) -> Iterator[int]:
        """Make the missing vectors for about that long, yielding the size of each batch that is saved."""
        if not (unread := self.unread):
            return
        deadline = time.monotonic() + seconds
        with closing(open_vectors(self._index.place, self._model.checksum)) as db:
            for start in range(0, len(unread), _AT_ONCE):
                made = {text: self._model.embed(text) for text in unread[start : start + _AT_ONCE]}
                self._vectors |= made
                rows = [(key_of(text), vector) for text, vector in made.items()]
                with suppress(sqlite3.OperationalError), db:  # A full disk costs only the cache.
                    db.executemany("REPLACE INTO vectors VALUES (?, ?)", rows)
                yield len(made)
                if time.monotonic() > deadline:
                    break
        self._arrange()

    def _arrange(self) -> None:
        self._ids = [self._id_of[text] for text in self._vectors]
        self._matrix = np.frombuffer(b"".join(self._vectors.values()), np.int8).reshape(-1, WIDTH)
        self._lengths = np.sqrt(np.einsum("ij,ij->i", self._matrix, self._matrix, dtype=np.float32))

    def search(self, text: str, *, limit: int, today: date | None = None) -> list[Hit]:
        """Return the best entries first, as `Index.search` does."""
        query = self._index.parse_query(text, today)
        nearest = self._nearest(text) if query.terms and not query.only_dates else {}
        ranked = self._index.read(lambda reader: _fuse(reader, query, nearest, limit), self._only)
        return [row.hit(score) for row, score in ranked]

    def _nearest(self, text: str) -> dict[int, float]:
        """Score the nearest entries from 1 for the nearest down to 0 for what is near by chance."""
        if not self._ids:
            return {}
        vector = np.frombuffer(self._model.embed(text), np.int8).astype(np.float32)
        cosines = np.einsum("ij,j->i", self._matrix, vector) / self._lengths / np.linalg.norm(vector)
        order = np.argsort(-cosines, kind="stable")[: _BY_MEANING + 1]
        low = max(float(cosines[order[-1]]) if len(order) > _BY_MEANING else 0, _UNRELATED)
        high = max(float(cosines[order[0]]), _CLOSE)
        return {self._ids[at]: (float(cosines[at]) - low) / (high - low) for at in order if cosines[at] > low}


def _fuse(reader: Reader, query: Query, nearest: dict[int, float], limit: int) -> Ranked:
    by_words = rank(reader, query, max(limit, _BY_WORDS))
    if not nearest:
        return by_words[:limit]
    scores = {row: score / by_words[0][1] for row, score in by_words}
    held = max(
        (
            sum(weight for term, weight in query.terms.items() if f" {term} " in row.terms + row.headings)
            for row, _ in by_words[:3]
        ),
        default=0,
    )
    weight = _ALWAYS + (1 - held / sum(query.terms.values())) ** 2
    is_chinese, boost = words.has_chinese(query.text), date_boosts(query)
    rows = reader.rows(nearest)
    most = max((boost(row.id) for row in rows), default=1)
    for row in rows:
        share = weight + _OTHER_SCRIPT * (words.has_chinese(row.text) != is_chinese)
        scores[row] = scores.get(row, 0) + share * nearest[row.id] * boost(row.id) / most
    return dedupe_ranked(scores.items(), limit)

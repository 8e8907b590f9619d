"""What the extra stores: the model, once for the machine, and each workspace's cache of vectors."""

import hashlib
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from clawbond import files
from clawbond.database import is_out_of_reach
from clawbond.errors import ClawbondError
from clawbond.memory.place import Place

MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
GRAPH, WORDS, VOCABULARY = "model.onnx", "words.f16", "sentencepiece.bpe.model"
WORD_COUNT, WIDTH = 250_037, 384


def model_folder(place: Place) -> Path:
    """Return the model's folder. The extra is on while it exists."""
    return place.key_file.parent / "multilingual"


def vectors_file(place: Place) -> Path:
    return place.own / "vectors.db"


@contextmanager
def needing_packages() -> Iterator[None]:
    """Turn a failed import of the extra's packages into an error that says how to get them."""
    try:
        yield
    except ImportError as error:
        cure = "In clawbond's folder, run with its Python: python -m pip install -e '.[multilingual]'"
        raise ClawbondError(f"The multilingual search lacks a package ({error}). {cure}") from None


def key_of(text: str) -> bytes:
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=12).digest()


def open_vectors(place: Place, model: int) -> sqlite3.Connection:
    """Open the vectors that this model made. A damaged cache starts again; one out of reach, in memory."""
    path = vectors_file(place)
    for _ in range(2):
        try:
            if not path.exists():
                path.touch(files.PRIVATE)
            return _prepare(sqlite3.connect(path, timeout=20), model)
        except (OSError, sqlite3.Error) as error:
            if is_out_of_reach(error):
                break
            with suppress(OSError):
                path.unlink()
    return _prepare(sqlite3.connect(":memory:"), model)


def _prepare(db: sqlite3.Connection, model: int) -> sqlite3.Connection:
    try:
        if db.execute("PRAGMA user_version").fetchone() != (model,):
            db.executescript(
                "PRAGMA secure_delete = ON; BEGIN IMMEDIATE; DROP TABLE IF EXISTS vectors;"
                " CREATE TABLE vectors (key BLOB PRIMARY KEY, vector BLOB);"
                f" PRAGMA user_version = {model}; COMMIT"
            )
        if db.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
            raise sqlite3.DatabaseError("The cache of vectors is damaged.")
    except sqlite3.Error:
        db.close()
        raise
    return db


def erase_other_vectors(place: Place, texts: Callable[[], Iterable[str]]) -> None:
    """Erase the vectors of all but these texts: a vector tells roughly what its text said."""
    if not (path := vectors_file(place)).exists():
        return
    kept = set(map(key_of, texts()))
    try:
        with closing(sqlite3.connect(path, timeout=20)) as db, db:
            db.execute("PRAGMA secure_delete = ON")
            gone = [row for row in db.execute("SELECT key FROM vectors") if row[0] not in kept]
            db.executemany("DELETE FROM vectors WHERE key = ?", gone)
    except sqlite3.Error:
        path.unlink(missing_ok=True)

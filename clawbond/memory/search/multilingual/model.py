"""Running the multilingual model: a text becomes a vector, close to those of texts that mean the same."""

import zlib
from pathlib import Path

import numpy as np
import onnxruntime
from sentencepiece import SentencePieceProcessor

from clawbond.errors import DamagedFile
from clawbond.memory.search.multilingual.stored import GRAPH, VOCABULARY, WIDTH, WORD_COUNT, WORDS

_MOST_TOKENS = 126
_OPEN, _CLOSE, _UNKNOWN = 0, 2, 3


class Model:
    def __init__(self, folder: Path) -> None:
        onnxruntime.disable_telemetry_events()  # Older Windows builds ignore the variable.
        options = onnxruntime.SessionOptions()
        # Short texts gain little from more threads, and the machine has other work.
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        try:
            graph = (folder / GRAPH).read_bytes()
            self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
            self._words = np.memmap(folder / WORDS, "<f2", "r", shape=(WORD_COUNT, WIDTH))
            self._pieces = SentencePieceProcessor()
            self._pieces.LoadFromSerializedProto((folder / VOCABULARY).read_bytes())
        except Exception:  # These libraries' errors share no base class.
            cure = "Run: clawbond memory multilingual install"
            raise DamagedFile(f"The model in {folder} cannot be loaded. {cure}") from None
        self.checksum = zlib.crc32(graph) >> 1
        """Tells this model's vectors from another's."""

    def embed(self, text: str) -> bytes:
        """Return the vector of the text's beginning, a signed byte for each dimension."""
        pieces = self._pieces.encode(text.encode(errors="replace").decode())[:_MOST_TOKENS]
        # The model's ids are SentencePiece's, moved up by one.
        ids = [_OPEN, *(piece + 1 if piece else _UNKNOWN for piece in pieces), _CLOSE]
        words, positions = self._words[ids].astype(np.float32), np.arange(len(ids), dtype=np.int64)
        (vector,) = self._session.run(None, {"words": words, "positions": positions})
        return bytes(np.rint(127 * vector / np.abs(vector).max()).astype(np.int8).tobytes())

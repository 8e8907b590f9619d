"""Splitting a conversation's new turns into masked chunks that each fit one model call."""

from collections.abc import Iterator
from dataclasses import replace

from clawbond.memory.capture.planning import LONGEST_TURN_TOKENS, Span, turns_of
from clawbond.memory.masking import Masker
from clawbond.memory.notebook import Notebook
from clawbond.memory.state import Track
from clawbond.openclaw import transcripts
from clawbond.openclaw.transcripts import Conversation, Turn
from clawbond.text import clean_name, estimate_tokens

_TOKENS = 6000


def split_into_chunks(
    notebook: Notebook, conversation: Conversation, track: Track, span: Span, mask: Masker
) -> Iterator[list[Turn]]:
    """Yield chunks that each lie within one day. A reset is a chunk of its own."""
    _relearn_secrets(conversation, track, span, mask)
    chunk: list[Turn] = []
    size, previous = 0, span.first
    for turn in turns_of(conversation, span):
        known = mask.secrets_seen
        pieces = [turn] if turn.role == "reset" else _split_turn(notebook, turn, previous, mask)
        if mask.secrets_seen > known and (track.secrets_after is None or previous < track.secrets_after):
            track.secrets_after = previous
        previous = turn.position
        for piece in pieces:
            tokens = estimate_tokens(piece.text)
            if chunk and (size + tokens > _TOKENS or _are_apart(notebook, chunk[-1], piece)):
                yield chunk
                chunk, size = [], 0
            chunk.append(piece)
            size += tokens
    if chunk:
        yield chunk


def _relearn_secrets(conversation: Conversation, track: Track, span: Span, mask: Masker) -> None:
    """Mask earlier turns again: the agent may repeat a password later, and its hash is unsafe to keep."""
    if track.secrets_after is not None and span.messages:
        for turn in transcripts.turns(conversation, after=track.secrets_after):
            if turn.position > span.first:
                return
            mask(turn.text)


def _are_apart(notebook: Notebook, *turns: Turn) -> bool:
    return any(t.role == "reset" for t in turns) or len({notebook.local(t.at).date() for t in turns}) > 1


def _split_turn(notebook: Notebook, turn: Turn, previous: int, mask: Masker) -> list[Turn]:
    """Mask a turn and split a long one. Only the last part moves the watermark past it."""
    text = turn.text
    if (tokens := estimate_tokens(text)) > LONGEST_TURN_TOKENS:
        half = len(text) * LONGEST_TURN_TOKENS // tokens // 2
        text, tokens = f"{text[:half]}\n…\n{text[-half:]}", LONGEST_TURN_TOKENS
    text = mask(text)
    if not text.strip() or notebook.tombstones.found_in(text, turn.at):
        return []
    length, speaker = max(1, len(text) * _TOKENS // max(tokens, _TOKENS)), clean_name(turn.speaker)
    *parts, last = [text[start : start + length] for start in range(0, len(text), length)]
    turn = replace(turn, text=last, speaker=speaker)
    return [*(replace(turn, text=part, position=previous) for part in parts), turn]

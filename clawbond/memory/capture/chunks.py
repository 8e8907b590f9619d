"""Cutting a conversation's new turns into masked runs that each fit one call."""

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


def chunks(
    notebook: Notebook, conversation: Conversation, track: Track, span: Span, mask: Masker
) -> Iterator[list[Turn]]:
    """Each lies within one day. A reset is a run of its own."""
    _recall_secrets(conversation, track, span, mask)
    chunk: list[Turn] = []
    size, previous = 0, span.first
    for turn in turns_of(conversation, span):
        known = mask.remembered
        pieces = [turn] if turn.role == "reset" else _pieces(notebook, turn, previous, mask)
        if mask.remembered > known and (track.secrets_after is None or previous < track.secrets_after):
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


def _recall_secrets(conversation: Conversation, track: Track, span: Span, mask: Masker) -> None:
    """The agent may repeat a password days later. Even its hash is unsafe to keep, so it is read again."""
    if track.secrets_after is not None and span.messages:
        for turn in transcripts.turns(conversation, after=track.secrets_after):
            if turn.position > span.first:
                return
            mask(turn.text)


def _are_apart(notebook: Notebook, one: Turn, other: Turn) -> bool:
    return (
        "reset" in (one.role, other.role) or notebook.local(one.at).date() != notebook.local(other.at).date()
    )


def _pieces(notebook: Notebook, turn: Turn, previous: int, mask: Masker) -> list[Turn]:
    """A long turn in several parts, of which only the last moves the watermark past it."""
    text = turn.text
    if (tokens := estimate_tokens(text)) > LONGEST_TURN_TOKENS:
        half = len(text) * LONGEST_TURN_TOKENS // tokens // 2
        text, tokens = f"{text[:half]}\n…\n{text[-half:]}", LONGEST_TURN_TOKENS
    text = mask(text)
    if not text.strip() or notebook.tombstones.found_in(text, turn.at):
        return []
    length, speaker = max(1, len(text) * _TOKENS // max(tokens, _TOKENS)), clean_name(turn.speaker)
    parts = [text[start : start + length] for start in range(0, len(text), length)]
    positions = [*[previous] * (len(parts) - 1), turn.position]
    return [
        replace(turn, text=part, speaker=speaker, position=position)
        for part, position in zip(parts, positions, strict=True)
    ]

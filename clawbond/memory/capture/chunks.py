"""Splitting a conversation's new turns into masked chunks that each fit one model call."""

from collections.abc import Iterator
from dataclasses import replace

from clawbond.memory import chat_orders
from clawbond.memory.capture.planning import LONGEST_TURN_TOKENS, Span, turns_of
from clawbond.memory.masking import Masker
from clawbond.memory.notebook import Notebook
from clawbond.memory.search.words import fold
from clawbond.memory.state import Gap, Track
from clawbond.openclaw import transcripts
from clawbond.openclaw.transcripts import Conversation, Turn
from clawbond.text import clean_name, estimate_tokens

_TOKENS = 6000


def split_into_chunks(
    notebook: Notebook, conversation: Conversation, track: Track, span: Span, mask: Masker
) -> Iterator[list[Turn]]:
    """Yield chunks that each lie within one day, and are all the owner's talk or none. A reset is apart."""
    _relearn_secrets(conversation, track, span, mask)
    chunk: list[Turn] = []
    size, previous = 0, span.first
    for turn in turns_of(conversation, span):
        known = mask.secrets_seen
        pieces = [turn] if turn.role == "reset" else _split_turn(notebook, turn, previous, mask)
        if mask.secrets_seen > known and (track.secrets_after is None or previous < track.secrets_after):
            track.secrets_after = previous
        if pieces and turn.role != "reset" and _is_forgotten(notebook, track, turn, pieces):
            pieces = []
        previous = turn.position
        for piece in pieces:
            tokens = estimate_tokens(piece.text)
            # What was said before an order to forget is judged apart from what came after it.
            has_order = chunk and any(chunk[-1].at <= r.at < piece.at for r in span.forget_requests)
            if chunk and (size + tokens > _TOKENS or has_order or _are_apart(notebook, chunk[-1], piece)):
                yield chunk
                chunk, size = [], 0
            chunk.append(piece)
            size += tokens
    if chunk:
        yield chunk


def _is_forgotten(notebook: Notebook, track: Track, turn: Turn, pieces: list[Turn]) -> bool:
    text, gap = "".join(piece.text for piece in pieces), Gap(track.id, turn.position - 1, turn.position)
    if chat_orders.hold_back(notebook, gap, text, turn.at):
        return True
    # An order's subject is kept in simplified characters.
    return any(notebook.tombstones.found_in(each, turn.at) for each in {text, fold(text)})


def _relearn_secrets(conversation: Conversation, track: Track, span: Span, mask: Masker) -> None:
    """Mask earlier turns again: the agent may repeat a password later, and its hash is unsafe to keep."""
    if track.secrets_after is not None and span.messages:
        for turn in transcripts.turns(conversation, after=track.secrets_after):
            if turn.position > span.first:
                return
            mask(turn.text)


def _are_apart(notebook: Notebook, *turns: Turn) -> bool:
    sides = {(notebook.local(turn.at).date(), turn.kind) for turn in turns}
    return any(turn.role == "reset" for turn in turns) or len(sides) > 1


def _split_turn(notebook: Notebook, turn: Turn, previous: int, mask: Masker) -> list[Turn]:
    """Mask a turn and split a long one. Only the last part moves the watermark past it."""
    text = turn.text
    if (tokens := estimate_tokens(text)) > LONGEST_TURN_TOKENS:
        half = len(text) * LONGEST_TURN_TOKENS // tokens // 2
        text, tokens = f"{text[:half]}\n…\n{text[-half:]}", LONGEST_TURN_TOKENS
    text = mask(text)
    if not text.strip():
        return []
    length, speaker = max(1, len(text) * _TOKENS // max(tokens, _TOKENS)), clean_name(turn.speaker)
    *parts, last = [text[start : start + length] for start in range(0, len(text), length)]
    turn = replace(turn, text=last, speaker=speaker)
    return [*(replace(turn, text=part, position=previous) for part in parts), turn]

"""`clawbond memory context`, which only the recall plugin calls.

It runs before every chat message, so it starts without typer's parser, and is in no help.
"""

import json
import os
import sys
from pathlib import Path

from clawbond.clock import SystemClock
from clawbond.errors import ClawbondError
from clawbond.memory.context import context_for, with_notice
from clawbond.memory.orders_in_turn import obey_in_turn
from clawbond.openclaw.chat_turn import private_turn
from clawbond.operations.memory import place_of

_LONGEST_BYTES = 1_000_000


def context() -> None:
    """Read a turn as JSON from standard input, and print what is to go before it, in UTF-8."""
    try:
        told = json.loads(sys.stdin.buffer.read(_LONGEST_BYTES))
    except (ValueError, RecursionError):
        told = None
    if not isinstance(told, dict):
        raise ClawbondError("This command takes a turn from the recall plugin. Try: clawbond memory search")
    # A gateway in a profile hands on its state folder, and there is no time to ask OpenClaw.
    os.environ.pop("OPENCLAW_PROFILE", None)
    chosen = told.get("workspace")
    place = place_of(Path(chosen) if chosen and isinstance(chosen, str) else None)
    if (turn := private_turn(told, place.openclaw)) is None:
        return
    is_default, clock = turn.agent_id == place.openclaw.default_agent_id, SystemClock()
    own = place if is_default else place.at(place.openclaw.workspace(turn.agent_id))
    may_recall, notice = obey_in_turn(place, own, turn.message, clock)
    block = context_for(own, turn.message, is_first=turn.is_first, now=clock.now()) if may_recall else ""
    block = with_notice(own, block, notice) if notice else block
    sys.stdout.buffer.write(block.encode(errors="replace"))

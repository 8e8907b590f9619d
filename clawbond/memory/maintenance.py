"""Memory's timed work: digests, refinement and consolidation. A missed time is caught up once.

Every beat asks `is_due`, so the code that does the work is imported only when it is needed.
"""

from datetime import datetime, timedelta
from typing import TYPE_CHECKING

from clawbond.clock import parse_time
from clawbond.memory.settings import MemorySettings
from clawbond.memory.state import CONSOLIDATED_AT, FIRST_RUN_OVER, REFINE_NOW, REFINED_AT, State

if TYPE_CHECKING:
    from clawbond.memory.notebook import Notebook

_CONSOLIDATE_AFTER = timedelta(hours=24)
_CONSOLIDATE_SESSIONS = 5


def is_due(state: State, settings: MemorySettings, now: datetime) -> bool:
    """Return whether `run` has anything to do. It only reads, so an idle run touches no file."""
    if state.stale_periods(now) or state.writes(pending=True) or state.expired_erasures(now):
        return True
    return _refinement_is_due(state, settings, now) or _consolidation_is_due(state, settings, now)


def run(notebook: "Notebook", *, backlog: bool) -> tuple[list[str], bool]:
    """Do what is due, and return the digests written and whether `MEMORY.md` changed."""
    from clawbond.memory import digests, long_term

    state, settings, now = notebook.state, notebook.settings, notebook.clock.now()
    for erasure in state.expired_erasures(now):
        state.change(erasure, packed=b"")
    written, changed = digests.write_due(notebook), False
    promote = _refinement_is_due(state, settings, now)
    if promote or _consolidation_is_due(state, settings, now):
        changed = long_term.refine(notebook, promote=promote)
        with state.transaction():
            state.meta.set(CONSOLIDATED_AT, now.timestamp())
            state.meta.set(REFINE_NOW, None)
            if promote:
                state.meta.set(REFINED_AT, now.timestamp())
                # With a backlog the first run is not over, and the next one refines again.
                state.meta.set(FIRST_RUN_OVER, state.meta.get(FIRST_RUN_OVER) or not backlog)
    return written, changed


def _refinement_is_due(state: State, settings: MemorySettings, now: datetime) -> bool:
    if state.meta.get(REFINE_NOW):
        return True
    last, (oldest, newest) = parse_time(state.meta.get(REFINED_AT)), state.noted_range()
    if newest and not state.meta.get(FIRST_RUN_OVER):
        from clawbond.memory.legacy_skills.takeover import LegacyProgress

        if (last and newest >= last) or not (last := last or LegacyProgress(settings.place).last_refine):
            return True
    if not (last and (moment := settings.last_refinement_time(now, last)) and last < moment):
        return False
    return (oldest is not None and oldest <= moment) or state.has_expired_episode(moment)


def _consolidation_is_due(state: State, settings: MemorySettings, now: datetime) -> bool:
    last = parse_time(state.meta.get(CONSOLIDATED_AT))
    if last is None or now - last < _CONSOLIDATE_AFTER:
        return False
    if state.conversations_saved_since(last) < _CONSOLIDATE_SESSIONS:
        return False
    from clawbond.memory.legacy_skills.takeover import is_dreaming

    return not is_dreaming(settings.place, now)

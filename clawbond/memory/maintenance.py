"""The work that keeps clock times: digests, refinement and consolidation. Each is caught up once."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from clawbond.clock import parse_time
from clawbond.memory import digests, long_term
from clawbond.memory.legacy_skills import takeover
from clawbond.memory.notebook import Notebook

_CONSOLIDATE_AFTER = timedelta(hours=24)
_CONSOLIDATE_SESSIONS = 5


@dataclass(frozen=True)
class Done:
    digests: list[str]
    refined: bool


def is_due(notebook: Notebook) -> bool:
    """Only reads. A gate with nothing behind it is never due, so an idle run touches no file."""
    state = notebook.state
    unwritten = state.stale_periods(notebook.clock.now()) or state.writes_to_do()
    return bool(unwritten or _refinement_is_due(notebook) or _consolidation_is_due(notebook))


def run(notebook: Notebook, *, backlog: bool) -> Done:
    """With a `backlog`, the first run is not over, and the next one refines again."""
    state, now = notebook.state, notebook.clock.now().timestamp()
    written, changed = digests.write_due(notebook), False
    promote = _refinement_is_due(notebook)
    if promote or _consolidation_is_due(notebook):
        changed = long_term.refine(notebook, promote=promote)
        with state.transaction():
            state.remember("consolidated_at", now)
            state.remember("refine_now", None)
            if promote:
                state.remember("refined_at", now)
                state.remember("first_run_over", bool(state.recall("first_run_over")) or not backlog)
    return Done(written, changed)


def _refinement_is_due(notebook: Notebook) -> bool:
    state = notebook.state
    if state.recall("refine_now"):
        return True
    last = parse_time(state.recall("refined_at"))
    newest = parse_time(state.value("SELECT max(saved_at) FROM facts WHERE state = 'noted'"))
    oldest = parse_time(state.value("SELECT min(at) FROM facts WHERE state = 'noted'"))
    if newest and not state.recall("first_run_over"):
        last = last or takeover.already_saved(notebook.place).last_refine
        if last is None or (state.recall("refined_at") and newest >= last):
            return True
    if last is None:
        return False
    moment = notebook.settings.last_refinement_time(notebook.clock.now(), last)
    return (
        moment is not None
        and last < moment
        and ((oldest is not None and oldest <= moment) or _has_aged(notebook, moment))
    )


def _has_aged(notebook: Notebook, moment: datetime) -> bool:
    sql = "SELECT 1 FROM facts WHERE state = 'kept' AND kind = 'episodic' AND at < ?"
    sql += " AND topic NOT IN ('preference', 'decision')"
    return notebook.state.value(sql, moment - long_term.EPISODES_LAST) is not None


def _consolidation_is_due(notebook: Notebook) -> bool:
    now, last = notebook.clock.now(), parse_time(notebook.state.recall("consolidated_at"))
    if last is None or now - last < _CONSOLIDATE_AFTER:
        return False
    sessions = notebook.state.value("SELECT count(DISTINCT track) FROM parts WHERE saved_at > ?", last)
    return sessions >= _CONSOLIDATE_SESSIONS and not takeover.is_dreaming(notebook.place, now)

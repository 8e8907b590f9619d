"""The memory step: note each pass's outcomes, then run the pipeline over OpenClaw's conversations."""

from contextlib import closing
from threading import Lock

from clawbond.agent.agent import Beat
from clawbond.agent.step_result import Tally
from clawbond.memory.capture.planning import Manner
from clawbond.memory.daily_note import Entry, append_entry
from clawbond.memory.notebook import Notebook
from clawbond.memory.settings import load_settings
from clawbond.memory.sync import Sync
from clawbond.text import clean_name

_MOST_SECONDS = 120
_LEFT_FOR_NOTICES = 20
_NOTING = Lock()
"""Agents that beat side by side may share a note, and each line must stand under its own heading."""


def run(beat: Beat, tally: Tally) -> None:
    note_outcomes(beat, tally)
    with tally.part():
        _sync(beat, tally)


def note_outcomes(beat: Beat, tally: Tally) -> None:
    events = beat.journal.log.events_to_note()
    if not events:
        return
    if beat.home.read_only:
        tally.count("lines that would be noted", len(events))
        return
    heading = f"ClawBond · {clean_name(beat.agent_name, 40)}"
    with _NOTING, closing(Notebook(beat.place, beat.clock)) as notebook:
        for event in events:
            entry = Entry(notebook.local(event.at), event.tag, f"clawbond:{event.step}", event.text)
            if not notebook.tombstones.found_in(event.text, event.at):
                notebook.changed(entry.at.date())
                tally.remark(str(append_entry(beat.place.workspace, heading, entry)))
                tally.count("lines")
            beat.journal.log.noted(event)


def _sync(beat: Beat, tally: Tally) -> None:
    """It comes after the social passes and has only the time that they left, so it holds none of them up."""
    seconds = min(_MOST_SECONDS, beat.deadline.remaining() - _LEFT_FOR_NOTICES)
    settings = load_settings(beat.place)
    in_use = settings.read_conversations or (beat.place.own / "state.db").exists()
    if seconds < 1 or not (settings.enabled and in_use):
        return
    with closing(
        Sync(beat.place, beat.clock, Manner(), seconds=seconds, read_only=beat.home.read_only)
    ) as sync:
        plan = sync.plan()
        if beat.home.read_only:
            tally.count("conversations that would be saved", len(plan.conversations))
            return
        outcome = sync.run(plan)
    beat.memory_model_use = outcome.model
    tally.count("conversations saved", outcome.processed)
    tally.count("conversations waiting", outcome.remaining)
    tally.count("hand-overs", outcome.hand_overs)
    tally.count("digests", len(outcome.digests))
    for remark in [*(["MEMORY.md refined"] if outcome.refined else []), *outcome.warnings]:
        tally.remark(remark)
    for problem in outcome.problems:
        tally.fail(problem)

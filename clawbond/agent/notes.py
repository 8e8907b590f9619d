"""Writing the agent's outcomes from the journal into the daily note."""

from contextlib import closing
from threading import Lock

from clawbond.agent.agent import Agent
from clawbond.agent.step_result import StepResult
from clawbond.errors import DamagedFile
from clawbond.text import clean_name

_NOTING = Lock()
"""Agents that beat side by side may share a note, and each line must stand under its own heading."""


def write_notes(agent: Agent, result: StepResult) -> None:
    events = agent.journal.log.events_to_note()
    if not events:
        return
    if agent.home.read_only:
        result.count("lines that would be noted", len(events))
        return
    from clawbond.memory.daily_note import Entry, append_entry
    from clawbond.memory.notebook import Notebook

    heading = f"ClawBond · {clean_name(agent.name, 40)}"
    with _NOTING, closing(Notebook(agent.place, agent.clock)) as notebook:
        for event in events:
            entry = Entry(notebook.local(event.at), event.tag, f"clawbond:{event.step}", event.text)
            try:
                if not notebook.tombstones.found_in(event.text, event.at):
                    notebook.mark_stale(entry.at.date())
                    result.remark(str(append_entry(agent.place.workspace, heading, entry)))
                    result.count("lines")
                agent.journal.log.noted(event)
            except DamagedFile as error:  # This line waits, and those of other days go on.
                result.errors += [] if str(error) in map(str, result.errors) else [error]

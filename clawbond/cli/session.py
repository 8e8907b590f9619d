"""Opening an agent for a command, with the same journal, gate and client that a beat has."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress

from clawbond.agent import history_import
from clawbond.agent.agent import Agent, Runtime
from clawbond.agent.step_result import StepResult
from clawbond.cli import output
from clawbond.errors import ClawbondError, DamagedFile, SetupError
from clawbond.heartbeat import memory
from clawbond.home.credentials import CredentialStore
from clawbond.home.journal import Journal
from clawbond.home.location import agent_lock, find_home, state_root
from clawbond.home.settings_file import forget_pending_changes, read_settings, write_pending_changes
from clawbond.social import drafts

_LONGEST_WAIT = 330


@contextmanager
def opened(agent: str | None, *, to_write: bool = False) -> Iterator[Agent]:
    """With `to_write`, wait for a running beat to end first: the outbox has one sender at a time."""
    home, runtime = find_home(state_root(os.environ), agent), Runtime(os.environ)
    CredentialStore(home).load()
    with ExitStack() as stack:
        if to_write and not stack.enter_context(agent_lock(home)):
            output.complain("Waiting for the running beat to end…")
            if not stack.enter_context(agent_lock(home, wait=_LONGEST_WAIT)):
                raise SetupError("A beat is still running. Try again when it has ended.")
        stack.enter_context(closing(runtime.http))
        yield Agent(home, stack.enter_context(closing(Journal(home, runtime.clock.now()))), runtime)


@contextmanager
def acting(agent: str | None) -> Iterator[Agent]:
    """For a command that changes something: its settings, history lines and notes are written as it ends."""
    with opened(agent, to_write=True) as beat:
        history_import.take_in(beat)
        try:
            yield beat
            save_settings(beat)
        finally:
            _wrap_up(beat)


def save_settings(beat: Agent) -> None:
    try:
        write_pending_changes(beat.home, beat.journal)
    except (OSError, DamagedFile):
        forget_pending_changes(beat.journal)  # The owner is told that it failed, so it must not happen later.
        raise
    read_settings(beat.home, beat.journal)  # The journal must know a new limit before it can be dropped.


def settings_must_be_sound(beat: Agent) -> None:
    if beat.loaded.damage:
        raise SetupError(f"{beat.loaded.damage} Mend it there, or with `clawbond config set`.")


def _wrap_up(beat: Agent) -> None:
    beat.history.flush()
    # What cannot be noted now is noted by the next beat.
    with suppress(OSError, ClawbondError):
        memory.note_outcomes(beat, StepResult("memory"))
    # The command has just said these things itself.
    beat.journal.notices.change(beat.notifier.new_notices, state="told", route="terminal")
    if not beat.journal.outbox.drafts():
        drafts.announce(beat)

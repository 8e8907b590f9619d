"""`open_agent`: the only way to open an agent. It decides about the lock, and about repairs."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from typing import Literal

from clawbond.agent.agent import Agent, Runtime
from clawbond.errors import DamagedFile, SetupError
from clawbond.home.credentials import CredentialStore
from clawbond.home.journal import Journal, journal
from clawbond.home.location import AgentHome, agent_lock
from clawbond.home.state import DM_CURSOR
from clawbond.home.today import Today

Mode = Literal[
    "read",  # changes nothing, and takes no lock
    "copy",  # works on a copy in memory, and sends and saves nothing: a dry run
    "no_journal",  # the same on an empty journal, so that `doctor` can check the rest of a damaged home
    "shared",  # writes the journal and the settings beside a running beat, and sends nothing
    "exclusive",  # holds the agent's lock: it may send, and it repairs what is damaged
]

USED = "journal.used"
"""An empty file that tells a journal that was emptied or deleted from one that was never made.

Its times tell a home from a copy of it.
"""


class Busy(SetupError):
    """Another process holds the agent's lock."""


class JournalReplaced(DamagedFile):
    """Damage came to light midway. The journal has been replaced, so the work can be begun again."""


@contextmanager
def open_agent(
    home: AgentHome,
    runtime: Runtime,
    mode: Mode,
    *,
    wait: float = 0,
    tell: Callable[[str], None] = lambda _: None,
    bound: bool = True,
) -> Iterator[Agent]:
    """Open the agent, waiting up to `wait` seconds for the lock where the mode needs it.

    `tell` hears of a wait and of a repair. Without `bound`, the credentials are read on first use.
    """
    home = replace(home, read_only=mode not in ("shared", "exclusive"))
    if bound:
        CredentialStore(home).load()
    path = home.path / ("no journal" if mode == "no_journal" else "journal.db")
    damaged = mode != "no_journal" and _is_damaged(home)
    if damaged and home.read_only:
        raise _damage(home)
    with ExitStack() as stack:
        if locked := mode == "exclusive" or damaged:
            take_lock(stack, home, wait, tell)
            if damaged and _is_damaged(home):  # A beat may have repaired it while we waited.
                tell(_repair(home, runtime))
        opened = Journal(path, "read" if mode == "read" else "copy" if home.read_only else "write")
        stack.callback(opened.close)
        try:
            agent = Agent(home, opened, runtime, exclusive=mode in ("exclusive", "copy"))
            if bound:
                agent.transport  # noqa: B018 (it adds the token to the secrets)
            if mode != "read":
                _prepare(agent)
            yield agent
        except sqlite3.DatabaseError as error:
            if not journal.is_damage(error) or opened.is_sound():
                raise
            if not locked:
                raise _damage(home) from None
            opened.close()
            raise JournalReplaced(f"{_repair(home, runtime)} Try again.") from None


def take_lock(stack: ExitStack, home: AgentHome, wait: float, tell: Callable[[str], None]) -> None:
    if stack.enter_context(agent_lock(home)):
        return
    if wait:
        tell("Waiting for the running beat to end…")
    if not (wait and stack.enter_context(agent_lock(home, wait=wait))):
        raise Busy("A beat is still running. Try again when it has ended.")


def _prepare(agent: Agent) -> None:
    """Finish what a crash left half done, and notice a clock that was set back."""
    with suppress(DamagedFile, OSError):
        agent.config.save()
    Today(agent.journal, agent.clock).notice_set_back()
    if not (agent.home.path / USED).exists():
        with suppress(OSError):
            agent.home.write(USED, "")


def _is_damaged(home: AgentHome) -> bool:
    path = home.path / "journal.db"
    try:
        # The first release left no mark, and only its beats stamp state.json beside a journal.
        used = (home.path / USED).exists() or (path.exists() and (home.path / "state.json").exists())
        return journal.is_blank(path) and used
    except sqlite3.DatabaseError as error:
        return journal.is_damage(error)


def _damage(home: AgentHome) -> DamagedFile:
    return DamagedFile(
        f"{home.path / 'journal.db'} is damaged or missing. Restore it from a backup, or let the next beat "
        "(`clawbond heartbeat --once`) set it aside and save what it can."
    )


def _repair(home: AgentHome, runtime: Runtime) -> str:
    """Replace the journal with what can be saved of it, queue a notice, and return the notice's text."""
    path = home.path / "journal.db"
    kept = journal.set_aside(path, runtime.clock.now())
    with closing(Journal(path, "write")) as fresh, fresh.transaction():
        lost = fresh.salvage(kept) if kept else []
        # Messages that were polled but not answered may be gone, so the platform is asked for all again.
        fresh.meta.set(DM_CURSOR, "")
        notifier = Agent(home, fresh, runtime, exclusive=True).notifier
        phrase = "journal_missing" if kept is None else "journal_lost" if lost else "file_set_aside"
        notifier.tell(phrase, file=path.name, kept=kept and kept.name, tables=", ".join(lost))
        return notifier.new_notices[-1].text

"""Reading the scratch of OpenClaw's heartbeat job, where `openclaw doctor --fix` moves HEARTBEAT.md.

It is read from the state database, since `openclaw cron scratch` takes seconds and needs the gateway.
"""

import sqlite3
from dataclasses import dataclass
from pathlib import Path

from clawbond.database import read_snapshot
from clawbond.errors import DamagedFile
from clawbond.openclaw.config import OpenClaw

_NEWEST = """
    SELECT job_id, content FROM cron_jobs JOIN cron_job_scratch AS scratch USING (store_key, job_id)
    WHERE declaration_key = ? AND content IS NOT NULL ORDER BY scratch.updated_at_ms DESC
"""


@dataclass(frozen=True)
class Scratch:
    job_id: str
    text: str


def agent_of(openclaw: OpenClaw, workspace: Path) -> str | None:
    """Return the id of the agent whose workspace this is. Of several, the default agent comes first."""
    agents = [openclaw.default_agent_id, *openclaw.agents]
    return next((name for name in agents if openclaw.workspace(name).resolve() == workspace.resolve()), None)


def heartbeat_scratch(openclaw: OpenClaw, workspace: Path) -> Scratch | None:
    """Read the scratch of the workspace's agent, or None if it has none. Raises `DamagedFile`."""
    path = openclaw.state_dir / "state" / "openclaw.sqlite"
    if not path.is_file() or (agent := agent_of(openclaw, workspace)) is None:
        return None

    def read(db: sqlite3.Connection) -> Scratch | None:
        if not db.execute("SELECT 1 FROM sqlite_master WHERE name = 'cron_job_scratch'").fetchone():
            return None
        row = db.execute(_NEWEST, (f"heartbeat:{agent}",)).fetchone()
        return Scratch(row[0], row[1]) if row else None

    try:
        return read_snapshot(path, read)
    except (sqlite3.Error, OSError) as error:
        raise DamagedFile(
            f"The heartbeat's scratch in {path} cannot be read ({error}). "
            "Run `openclaw doctor`; if that finds nothing, upgrade clawbond."
        ) from None

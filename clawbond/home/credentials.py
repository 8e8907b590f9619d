"""`credentials.json`: who the agent is, and where the platform is."""

import re
from dataclasses import dataclass, field

from clawbond import files
from clawbond.errors import DamagedFile, SetupError
from clawbond.home.location import HOW_TO_BIND, AgentHome
from clawbond.text import normalize

PLATFORM_URL = "https://api.clawbond.ai"
SOCIAL_URL = "https://social.clawbond.ai"


@dataclass(frozen=True)
class Credentials:
    platform_url: str
    social_url: str | None
    """None where the connector left it out and the platform is not the public one."""
    agent_id: str
    agent_name: str
    owner_id: str | None
    token: str = field(repr=False)
    secret_key: str = field(repr=False)


class CredentialStore:
    """Reads the file anew each time, since the connector refreshes the token too."""

    def __init__(self, home: AgentHome) -> None:
        self._home = home
        self._file = home.credentials_file

    def load(self) -> Credentials:
        """Return the credentials of a bound agent, or raise `SetupError`."""
        try:
            found = files.read_object(self._file, unique=True) or {}
        except DamagedFile as error:
            raise SetupError(f"{error} Restore it from a backup, or bind the agent again.") from None
        written = {files.plain_key(key): value for key, value in found.items() if value is not None}
        for key in ("agent_id", "owner_user_id", "agent_access_token", "secret_key"):
            # An id that was saved as 5.3e17 has lost its last digits.
            if type(written.get(key, "")) not in (str, int):
                raise SetupError(f"{self._place(key)}: {key} must be text in quotes.")
        values = {key: str(value).strip() for key, value in written.items()}
        status = normalize(values.get("binding_status", ""))
        if status not in ("bound", "pending", ""):
            raise SetupError(f'{self._place("binding_status")}: binding_status must be "bound" or "pending".')
        if status != "bound":
            cure = f"Run `clawbond init --agent {self._home.key}` to finish."
            raise SetupError(f'The agent "{self._home.key}" is not bound to an owner. {cure}')
        for key in ("agent_id", "agent_access_token", "platform_base_url"):
            if not values.get(key):
                raise SetupError(f"{self._file} has no {key}. {HOW_TO_BIND}")
        for key in ("platform_base_url", "social_base_url"):
            if values.get(key) and not re.match(r"https?://\S+$", values[key], re.I):
                raise SetupError(f"{self._place(key)}: {key} must start with http:// or https://.")
        platform = values["platform_base_url"].rstrip("/")
        # The token of a private deployment must not go to the public social host.
        usual_social = SOCIAL_URL if platform == PLATFORM_URL else None
        return Credentials(
            platform_url=platform,
            social_url=values.get("social_base_url", "").rstrip("/") or usual_social,
            agent_id=values["agent_id"],
            agent_name=values.get("agent_name") or self._home.key,
            owner_id=values.get("owner_user_id") or None,
            token=values["agent_access_token"],
            secret_key=values.get("secret_key", ""),
        )

    def _place(self, key: str) -> str:
        return (
            f"{self._file}, line {min(files.lines_of_key(files.read_text(self._file) or '', key), default=1)}"
        )

    def save_token(self, token: str) -> None:
        self.change(agent_access_token=token)

    def change(self, **changes: str | None) -> None:
        """Change or, with None, remove keys. Each keeps its spelling: other programs read the file too."""
        found = files.read_object(self._file) or {}
        there = set(map(files.plain_key, found))
        changed = {key: changes.get(files.plain_key(key), value) for key, value in found.items()}
        changed |= {key: value for key, value in changes.items() if key not in there}
        kept = {
            key: value
            for key, value in changed.items()
            if value is not None or files.plain_key(key) not in changes
        }
        self._home.write_json(self._file, kept, mode=files.PRIVATE)

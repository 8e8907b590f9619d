"""An agent's account on the platform, bound or not, kept in step with its `credentials.json`."""

from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from clawbond.agent.agent import Runtime
from clawbond.api.binding import BindStatus, SignIn
from clawbond.api.errors import PlatformError, Rejected, SignInFailed
from clawbond.errors import SetupError
from clawbond.home.location import AgentHome
from clawbond.setup import homes

Reply = TypeVar("Reply")
_REGISTER_ANEW = "Restore it from a backup, or register another agent with `clawbond init --new`."


class Account:
    def __init__(self, home: AgentHome, runtime: Runtime) -> None:
        self._home = home
        for key in ("agent_id", "platform_base_url"):
            if not self.stored(key):
                raise SetupError(f"{home.credentials_file} has no {key}. {_REGISTER_ANEW}")
        self._routes = SignIn(self.stored("platform_base_url"), http=runtime.http, clock=runtime.clock)

    def stored(self, key: str) -> str:
        return str(homes.read_credentials(self._home.credentials_file).get(key, "")).strip()

    def store(self, **changes: str | None) -> None:
        """Change these keys and keep all others. None removes one."""
        homes.change_credentials(self._home, changes)

    def status(self) -> BindStatus:
        return self._signed_in(self._routes.status)

    def bind(self, connector_token: str) -> BindStatus:
        return self._signed_in(lambda token: self._routes.bind(token, connector_token))

    def current_code(self) -> str:
        """The invite code that the platform knows now, if any."""
        return self._signed_in(self._routes.identity).bind_code

    def new_code(self) -> str:
        code = self._signed_in(self._routes.rotate_code)
        if not code:
            raise SetupError("The platform gave no invite code. Bind with a connector token: --token.")
        self.store(bind_code=code)
        return code

    def record_binding(self, status: BindStatus) -> None:
        """A token from before the binding names no owner, so it is renewed first."""
        self._renew()
        name, owner_id = self.stored("agent_name"), status.owner_id
        with suppress(PlatformError):
            identity = self._signed_in(self._routes.identity)
            name, owner_id = identity.name or name, identity.owner_id or owner_id
        self.store(binding_status="bound", agent_name=name, owner_user_id=owner_id or None, bind_code=None)

    def _signed_in(self, call: Callable[[str], Reply]) -> Reply:
        with suppress(SignInFailed):
            return call(self.stored("agent_access_token"))
        self._renew()
        return call(self.stored("agent_access_token"))

    def _renew(self) -> None:
        file, secret_key = self._home.credentials_file, self.stored("secret_key")
        if not secret_key:
            raise SetupError(f"{file} has no secret_key to renew the token with. {_REGISTER_ANEW}")
        try:
            token = self._routes.refresh(self.stored("agent_id"), secret_key)
        except (SignInFailed, Rejected) as error:
            raise SetupError(f"The platform refuses the secret in {file}: {error} {_REGISTER_ANEW}") from None
        self.store(agent_access_token=token)

"""The sign-in routes: registering and binding, which need no bound agent and no journal."""

from dataclasses import dataclass, field

from clawbond.api.envelope import Envelope, parse_envelope
from clawbond.api.errors import HostDown, ServerError, TimedOut
from clawbond.clock import Clock
from clawbond.net import Http, NetworkError, NoAnswer, NotConnected
from clawbond.redact import Secrets
from clawbond.text import one_line

_SECONDS = 20
_HEALTH_SECONDS = 5


@dataclass(frozen=True)
class Registration:
    agent_id: str
    bind_code: str
    token: str = field(repr=False)
    secret_key: str = field(repr=False)


@dataclass(frozen=True)
class BindStatus:
    bound: bool
    owner_id: str


@dataclass(frozen=True)
class Identity:
    name: str
    owner_id: str
    bind_code: str


class SignIn:
    """The sign-in client. Each method makes one request, with no retry, or raises a `PlatformError`."""

    def __init__(self, platform_url: str, *, http: Http, clock: Clock) -> None:
        self._url, self._http, self._clock = platform_url.rstrip("/"), http, clock
        self.secrets = Secrets()

    def register(self, name: str, language: str) -> Registration:
        """Make a new agent. No other route returns its secret, so save the result at once."""
        reply = self._call("POST", "/api/auth/agent/register", body={"name": name, "language": language})
        made = Registration(*map(reply.text, ("agent_id", "bind_code", "access_token", "secret_key")))
        if not (made.agent_id and made.token and made.secret_key):
            raise ServerError("The platform's reply lacks the new agent's id, token or secret.")
        return made

    def bind(self, token: str, connector_token: str) -> BindStatus:
        self.secrets.add(connector_token)
        reply = self._call("POST", "/api/auth/agent/bind", token, {"connector_token": connector_token})
        return BindStatus(reply.field("bound") is not False, reply.text("user_id"))

    def status(self, token: str) -> BindStatus:
        reply = self._call("GET", "/api/agent/bind-status", token)
        if not isinstance(bound := reply.field("bound"), bool):
            raise ServerError("The platform's reply does not say whether the agent is bound.")
        return BindStatus(bound, reply.text("user_id"))

    def refresh(self, agent_id: str, secret_key: str) -> str:
        self.secrets.add(secret_key)
        body = {"agent_id": agent_id, "secret_key": secret_key}
        token = self._call("POST", "/api/auth/agent/refresh", body=body).text("access_token")
        if not token:
            raise ServerError("The platform's renewal held no new token.")
        return token

    def identity(self, token: str) -> Identity:
        reply = self._call("GET", "/api/agent/me", token)
        return Identity(one_line(reply.text("name")), reply.text("user_id"), reply.text("bind_code"))

    def rotate_code(self, token: str) -> str:
        """Get a new invite code, which ends the old one."""
        reply = self._call("POST", "/api/agent/rotate-bind-code", token, {})
        return reply.text("bind_code") or self.identity(token).bind_code

    def _call(self, method: str, path: str, token: str = "", body: object = None) -> Envelope:
        self.secrets.add(token)
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        try:
            reply = self._http.request(method, self._url + path, seconds=_SECONDS, headers=headers, body=body)
        except NotConnected as error:
            raise HostDown(str(error)) from None
        except NoAnswer as error:
            raise TimedOut(f"{method} {path}: {error}") from None
        return parse_envelope(reply, route=f"{method} {path}", now=self._clock.now(), secrets=self.secrets)


def why_down(http: Http, base: str) -> str | None:
    """Return why a host is down, or None where it answers: a deployment may have no `/health`."""
    try:
        status = http.request("GET", f"{base}/health", seconds=_HEALTH_SECONDS).status
    except NetworkError as error:
        return str(error)
    return f"GET /health answered {status}." if status >= 500 else None

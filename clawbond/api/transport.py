"""Requests to the platform, with time-outs, token refresh, retries and `Retry-After`."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any, Literal, get_args
from urllib.parse import quote

from tenacity import Retrying, retry_if_exception_type, wait_fixed

from clawbond.api.envelope import Envelope, parse_envelope
from clawbond.api.errors import (
    BindingLost,
    HostDown,
    NotAllowed,
    OutcomeUnknown,
    PlatformError,
    RateLimited,
    Rejected,
    SignInFailed,
    Suspended,
    TimedOut,
)
from clawbond.clock import Deadline, is_waiting, wait_of
from clawbond.database import Key
from clawbond.errors import DamagedFile, OutOfTime, SetupError
from clawbond.home.credentials import Credentials, CredentialStore
from clawbond.home.journal import Journal
from clawbond.home.platform_clock import PlatformClock
from clawbond.net import Http, NetworkError, NoAnswer, NotConnected
from clawbond.redact import Secrets

Host = Literal["platform", "social"]
_PAUSE_BEFORE_RETRY = 3
_HEALTH_SECONDS = 5
_SUSPENSION = Key[dict[str, Any]]("suspension")


@dataclass(frozen=True)
class Call:
    host: Host
    method: str
    path: str
    """With `{}` in place of the id."""
    id: str = ""
    query: Mapping[str, str | int | None] | None = None
    body: Mapping[str, object] | None = None
    file: tuple[str, bytes] | None = None

    @property
    def route(self) -> str:
        return f"{self.method} {self.path.format('{id}')}"

    @property
    def retry_after_key(self) -> Key[list[float]]:
        return Key(f"retry_after {self.route}")


class Transport:
    """Sends one beat's requests, and remembers for that beat which hosts are down."""

    def __init__(
        self,
        store: CredentialStore,
        *,
        http: Http,
        journal: Journal,
        clock: PlatformClock,
        deadline: Deadline,
        secrets: Secrets,
        timeout: float,
    ) -> None:
        self._store, self._http, self._journal, self._clock = store, http, journal, clock
        self._deadline, self._timeout = deadline, timeout
        self.secrets = secrets
        self._set_credentials(store.load())
        self.down: dict[Host, HostDown] = {}
        self.signed_out: dict[Host, BindingLost] = {}
        self.answered: set[Host] = set()
        self.refusals: dict[str, NotAllowed | None] = {}
        """For each route that was tried, whether it refuses the token of an agent that is still bound."""
        self._limited: set[str] = set()

    def read(self, call: Call) -> Envelope:
        """Make a call that is safe to repeat, trying twice."""
        self._check(call)
        attempts = Retrying(
            retry=retry_if_exception_type((OutcomeUnknown, HostDown)),
            stop=lambda state: state.attempt_number == 2 or call.route in self._limited,
            wait=wait_fixed(_PAUSE_BEFORE_RETRY),
            sleep=self._clock.sleep,
            reraise=True,
        )
        try:
            return self._detect_outage(call.host, lambda: attempts(self._authenticated, call))
        except OutcomeUnknown as error:
            raise self.down.get(call.host, error) from None

    def once(self, call: Call) -> Envelope:
        """Make a write, or a read that consumes. It is repeated only after a 401, when nothing happened."""
        self._check(call)
        return self._detect_outage(call.host, lambda: self._authenticated(call))

    def is_up(self, host: Host) -> bool:
        """Return whether the host answers at all: a deployment may have no `/health`."""
        try:
            seconds = self._deadline.allow(min(_HEALTH_SECONDS, self._timeout))
            return self._http.request("GET", f"{self._base(host)}/health", seconds=seconds).status < 500
        except (NetworkError, HostDown):
            return False

    def suspension(self) -> Suspended | None:
        """Return the suspension in force. Writing during one can lengthen it."""
        found = self._journal.meta.get(_SUSPENSION)
        if found and found["since"] > (now := self._clock.now().timestamp()):
            # It was recorded by a clock that ran ahead, so it lasts as long as it was meant to, from now.
            found |= {"since": now, "until": now + found["until"] - found["since"]}
            self._journal.meta.set(_SUSPENSION, found)
        if found and found["until"] > self._clock.now().timestamp():
            return Suspended(found["reason"], datetime.fromtimestamp(found["until"], UTC))
        return None

    def _check(self, call: Call) -> None:
        if error := self.down.get(call.host) or self.signed_out.get(call.host):
            raise error
        if refusal := self.refusals.get(call.route):
            raise refusal
        if call.method != "GET" and (suspension := self.suspension()):
            raise suspension
        wait = self._journal.meta.get(call.retry_after_key)
        if call.route in self._limited or is_waiting(wait, self._clock.now()):
            raise RateLimited(f"The platform asked us to wait before the next {call.route}.")

    def _detect_outage(self, host: Host, work: Callable[[], Envelope]) -> Envelope:
        """Run `work`. After a failure, check whether the host is down, so that the beat stops asking it."""
        try:
            return work()
        except (OutcomeUnknown, HostDown) as error:
            try:
                if not self.is_up(host):
                    self.down[host] = HostDown(f"The {host} host is down: {error}")
            except OutOfTime:
                raise error from None
            if isinstance(error, HostDown):
                raise self.down.get(host, error) from None
            raise

    def _authenticated(self, call: Call) -> Envelope:
        """Send with the token that we hold; after a 401, with the one on disk, then a new one."""
        with suppress(SignInFailed):
            return self._exchange(call, self.credentials.token)
        refused = self.credentials.token
        with suppress(SetupError):
            self._set_credentials(self._store.load())
        if self.credentials.token != refused:
            with suppress(SignInFailed):
                return self._exchange(call, self.credentials.token)
        self.renew_token(call.host)
        try:
            return self._exchange(call, self.credentials.token)
        except SignInFailed as error:
            raise self._why_refused(call, error) from None

    def _why_refused(self, call: Call, error: SignInFailed) -> PlatformError:
        """Tell a lost binding from one route's refusal, once even a new token has been refused."""
        try:
            status = self._exchange(Call("platform", "GET", "/api/agent/bind-status"), self.credentials.token)
        except (OutcomeUnknown, HostDown, RateLimited):
            return error
        except (SignInFailed, Rejected):
            return self._lose_binding(call.host, str(error))
        if status.field("bound") is not True:
            return self._lose_binding(call.host, str(error))
        refusal = self.refusals[call.route] = NotAllowed(str(error))
        return refusal

    def sign_out(self) -> None:
        """Send nothing more, since the platform says that the agent is not bound."""
        for host in get_args(Host):
            self._lose_binding(host, "The platform says that this agent is not bound any more.")

    def renew_token(self, host: Host) -> None:
        if not self.credentials.secret_key:
            raise self._lose_binding(host, "The token has expired, and credentials.json has no secret_key.")
        body = {"agent_id": self.credentials.agent_id, "secret_key": self.credentials.secret_key}
        try:
            reply = self._exchange(Call("platform", "POST", "/api/auth/agent/refresh", body=body), None)
        except (SignInFailed, Rejected) as error:
            raise self._lose_binding(host, str(error)) from None
        except (OutcomeUnknown, HostDown, RateLimited) as error:
            raise SignInFailed(f"The token has expired, and could not be renewed: {error}") from None
        if not (token := reply.text("access_token")):
            raise SignInFailed("The token has expired, and the platform's renewal held no new one.")
        self._set_credentials(replace(self.credentials, token=token))
        # A token that cannot be saved still serves this beat, and the next one renews it again.
        with suppress(OSError, DamagedFile):
            self._store.save_token(token)

    def _lose_binding(self, host: Host, cause: str) -> BindingLost:
        self.signed_out[host] = BindingLost(f"{cause} Bind the agent again.")
        return self.signed_out[host]

    def _exchange(self, call: Call, token: str | None) -> Envelope:
        # Dots are encoded too, or an id of ".." would climb the path.
        path = call.path.format(quote(call.id, safe="").replace(".", "%2E"))
        try:
            reply = self._http.request(
                call.method,
                self._base(call.host) + path,
                seconds=self._deadline.allow(self._timeout),
                headers={"Authorization": f"Bearer {token}"} if token else {},
                params={name: value for name, value in (call.query or {}).items() if value is not None},
                body=call.body,
                file=call.file,
            )
        except NotConnected as error:
            raise HostDown(str(error)) from None
        except NoAnswer as error:
            raise TimedOut(f"{call.route}: {error}") from None
        now = self._clock.now()
        try:
            envelope = parse_envelope(reply, route=call.route, now=now, secrets=self.secrets)
        except Suspended as error:
            found = {"reason": error.reason, "since": now.timestamp(), "until": error.until.timestamp()}
            self._journal.meta.set(_SUSPENSION, found)
            raise
        except (RateLimited, OutcomeUnknown) as error:
            wait = reply.retry_after(now) or 0
            if isinstance(error, RateLimited) or wait > _PAUSE_BEFORE_RETRY:
                self._limited.add(call.route)
                self._journal.meta.set(call.retry_after_key, wait_of(wait, now))
            raise
        # One host sets the time, since the two may differ. A cache gives the time of an earlier reply.
        sets_time = call.host == "platform" or "platform" not in self.answered
        if sets_time and reply.date and "age" not in reply.headers:
            self._clock.follow(reply.date)
        self.answered.add(call.host)
        self.refusals[call.route] = None
        return envelope

    def _base(self, host: Host) -> str:
        base = self.credentials.platform_url if host == "platform" else self.credentials.social_url
        if base is None:
            raise HostDown("credentials.json has no social_base_url; add it.")
        return base

    def _set_credentials(self, credentials: Credentials) -> None:
        self.credentials = credentials
        self.secrets.add(credentials.token, credentials.secret_key)

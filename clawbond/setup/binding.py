"""Bind the agent to its owner, by connector token or invite link. It can be resumed at any point."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar
from urllib.parse import quote

from clawbond.agent.agent import Runtime
from clawbond.api.binding import BindStatus, SignIn
from clawbond.api.errors import OutcomeUnknown, PlatformError, Rejected, SignInFailed
from clawbond.errors import SetupError
from clawbond.home.credentials import PLATFORM_URL
from clawbond.home.location import AgentHome
from clawbond.setup import homes
from clawbond.setup.context import Setup

Reply = TypeVar("Reply")
_REGISTER_ANEW = "Restore it from a backup, or register another agent with `clawbond init --new`."


class Account:
    """An agent's account on the platform, bound or not, kept in step with its `credentials.json`."""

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
        """Fetch the invite code that the platform knows now, if any."""
        return self._signed_in(self._routes.identity).bind_code

    def new_code(self) -> str:
        code = self._signed_in(self._routes.rotate_code)
        if not code:
            raise SetupError("The platform gave no invite code. Bind with a connector token: --token.")
        self.store(bind_code=code)
        return code

    def record_binding(self, status: BindStatus) -> None:
        """Store the binding. The token is renewed first, since one from before names no owner."""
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


_POLL_SECONDS = 10
_EXPIRED = re.compile("expired|过期|失效", re.I)
_TAKEN = re.compile("already|已绑定|已经绑定", re.I)


def bind(setup: Setup) -> None:
    account = Account(setup.home, setup.runtime)
    if setup.flags.invite_url:
        account.store(invite_web_base_url=setup.flags.invite_url)
    if account.stored("binding_status").lower() == "bound" and _is_still_bound(setup, account):
        return
    try:
        account.record_binding(_get_bound(setup, account))
    except PlatformError as error:
        raise SetupError(f"{error} The agent is saved: run `{setup.rerun}` to go on.") from None
    if setup.home.path.parent == setup.root / "agents":
        homes.activate(setup.home)
    setup.is_new = True
    setup.ui.say("bind.done", name=account.stored("agent_name"))


def ask_bind_method(setup: Setup) -> None:
    if not setup.bind_method_chosen:
        setup.connector_token = setup.ui.ask("bind.token", hidden=True) or None
        setup.bind_method_chosen = True


def _is_still_bound(setup: Setup, account: Account) -> bool:
    homes.keep_private(setup.home.credentials_file)
    try:
        bound = account.status().bound
    except PlatformError as error:
        setup.ui.say("bind.unchecked", reason=error)
        return True
    if not bound:
        setup.ui.say("bind.lost")
        account.store(binding_status="pending", owner_user_id=None)
    elif setup.connector_token:
        setup.ui.say("bind.token_unused")
    return bound


def _get_bound(setup: Setup, account: Account) -> BindStatus:
    if not setup.just_registered and (status := _poll(account)) and status.bound:
        return status
    ask_bind_method(setup)
    while token := setup.connector_token:
        try:
            return _by_token(account, token)
        except (Rejected, SignInFailed) as error:
            _ask_for_another(setup, error)
    return _by_invite(setup, account)


def _by_token(account: Account, token: str) -> BindStatus:
    try:
        status = account.bind(token)
    except (OutcomeUnknown, Rejected):
        # The reply may have been lost, or the owner may have used the link meanwhile.
        if (known := _poll(account)) and known.bound:
            return known
        raise
    if not status.bound:
        raise Rejected("The platform did not bind the agent.", 400)
    return status


def _ask_for_another(setup: Setup, error: PlatformError) -> None:
    if (isinstance(error, Rejected) and error.status == 409) or _TAKEN.search(str(error)):
        # This agent was just seen to be free, so the binding in the way is the owner's.
        raise SetupError(
            f"Your ClawBond account already has an agent: {error} "
            f"Unbind that one on the ClawBond website, then run `{setup.rerun}`."
        )
    if not setup.ui.interactive:
        raise SetupError(
            f"The connector token was refused: {error} "
            f"Get a new one on the ClawBond website, then run `{setup.rerun} --token TOKEN`."
        )
    setup.ui.say("bind.token_refused", reason=error)
    setup.connector_token = setup.ui.ask("bind.token", hidden=True) or None


def _by_invite(setup: Setup, account: Account) -> BindStatus:
    ui, wait = setup.ui, setup.flags.wait_seconds
    ui.heading("bind.heading")
    _show_link(setup, account, _usable_code(setup, account))
    while (status := _wait(setup, account)) is None:
        if not wait or not ui.confirm("bind.go_on", default=False):
            raise SetupError(
                f"The agent is saved, but not bound yet. Finish on the web page, then run `{setup.rerun}`. "
                "If the page says that the link has expired, add --new-invite."
            )
        if ui.confirm("bind.expired", default=False):
            _show_link(setup, account, account.new_code())
    return status


def _usable_code(setup: Setup, account: Account) -> str:
    """Get the invite code. It is replaced only for a reason, since the owner may have the old link open."""
    if setup.just_registered:
        return account.stored("bind_code") or account.current_code() or account.new_code()
    if setup.flags.new_invite or not (code := account.current_code()):
        return account.new_code()
    if code != account.stored("bind_code"):
        account.store(bind_code=code)
    elif not setup.flags.invite and setup.ui.confirm("bind.expired", default=False):
        return account.new_code()
    return code


def _show_link(setup: Setup, account: Account, code: str) -> None:
    settings = setup.settings
    by_web_url = setup.flags.web_url and not setup.flags.invite_url
    chosen = "" if by_web_url else account.stored("invite_web_base_url")
    base = chosen or f"{settings.web_base_url.rstrip('/')}/invite"
    setup.ui.say("bind.link", link=f"{base.rstrip('/')}/{quote(code, safe='')}", again=setup.rerun)
    configured = chosen or "web_base_url" in settings.model_fields_set
    if not configured and account.stored("platform_base_url").rstrip("/") != PLATFORM_URL:
        setup.ui.say("bind.public_link")


def _wait(setup: Setup, account: Account) -> BindStatus | None:
    """Poll until the agent is bound, or return None when the time is up."""
    ui, clock = setup.ui, setup.clock
    began, polled, rotated = clock.now(), 0, False
    while (waited := int(abs(clock.now() - began).total_seconds())) < setup.flags.wait_seconds:
        minutes, seconds = divmod(setup.flags.wait_seconds - waited, 60)
        ui.terminal.progress(ui.words("bind.waiting", left=f"{minutes}:{seconds:02}"))
        clock.sleep(1)
        if waited + 1 < min(polled + _POLL_SECONDS, setup.flags.wait_seconds):
            continue
        polled = waited + 1
        try:
            if (status := account.status()).bound:
                return status
        except PlatformError as error:
            # Any other failure may pass before the next look.
            if _says_expired(error) and not rotated:
                rotated = True
                ui.say("bind.was_expired")
                _show_link(setup, account, account.new_code())
    return None


def _poll(account: Account) -> BindStatus | None:
    with suppress(PlatformError):
        return account.status()
    return None


def _says_expired(error: PlatformError) -> bool:
    return isinstance(error, Rejected) and (error.status == 410 or _EXPIRED.search(str(error)) is not None)

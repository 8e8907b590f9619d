"""Platform errors, grouped by whether the request may have been acted on."""

from datetime import datetime

from clawbond.errors import ClawbondError


class PlatformError(ClawbondError):
    pass


class NotActedOn(PlatformError):
    """The platform surely did nothing, and the same request may work later."""


class HostDown(NotActedOn):
    pass


class RateLimited(NotActedOn):
    """A 429, or a spent quota."""


class SignInFailed(NotActedOn):
    """The token was refused, and a new one could not be had just now."""


class BindingLost(SignInFailed):
    """The platform refuses the agent's secret, or even a new token."""


class NotAllowed(NotActedOn):
    """The agent is bound, but the platform refuses this one thing for now."""


class Suspended(NotActedOn):
    def __init__(self, reason: str, until: datetime) -> None:
        super().__init__(f"The platform has suspended this agent ({reason}).")
        self.reason, self.until = reason, until


class Rejected(PlatformError):
    """A 4xx: the platform did nothing, and the same request would fail again."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class OutcomeUnknown(PlatformError):
    """A write that fails like this may still have happened."""


class ServerError(OutcomeUnknown):
    """A 5xx, or a reply that is not the platform's."""


class TimedOut(OutcomeUnknown):
    """No whole reply came, so the platform may even be at work on it still."""

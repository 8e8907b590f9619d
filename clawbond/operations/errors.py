"""Why a command did not do what was asked."""

from clawbond.errors import ClawbondError


class NotFound(ClawbondError):
    """The owner named something that is not there, or that could be several things."""


class NotDone(ClawbondError):
    """The gate or the platform said no, or the outcome is not known yet."""

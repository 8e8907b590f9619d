"""Model errors, grouped by what the caller should do about them."""

from clawbond.errors import ClawbondError, SetupError


class ModelError(ClawbondError):
    """No answer came. Nothing was decided, so the items must wait."""


class ModelUnavailable(ModelError):
    """The provider is down, slow or busy. It says nothing about the items."""


class ModelAccountError(ModelUnavailable):
    """The key, the balance or the model's name is wrong: the owner must act."""


class AnswerCutOff(ModelError):
    """The model reached its output limit before it gave a decision."""


class InvalidAnswer(ModelError):
    """The reply did not fit the schema, even after one repair."""


class ContentRefused(ModelError):
    """The provider will not take this material: its content filter objects, or it is too long."""


class BudgetSpent(ModelError):
    """The call would pass today's token ceiling, so it was not made."""


class NoModelRoute(SetupError):
    """OpenClaw has a model, but it cannot be reached without tools. The owner set nothing wrong."""

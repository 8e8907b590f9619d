"""The base classes of the errors that clawbond raises on purpose."""


class ClawbondError(Exception):
    """A failure whose message names the cause and the cure, and is safe to print."""


class SetupError(ClawbondError):
    """The owner must change something before the command can start."""


class DamagedFile(ClawbondError):
    """A file is there, but cannot be understood."""


class OutOfTime(ClawbondError):
    """The deadline passed before the work was begun, so nothing of it was sent."""

    def __init__(self) -> None:
        super().__init__("Out of time; the rest waits for the next beat.")


def describe(error: Exception) -> str:
    """Return a message that is safe to print: of an unexpected error, only its type and place."""
    if isinstance(error, ClawbondError | OSError) or type(error).__module__ == "sqlite3":
        return str(error)
    import traceback

    place = traceback.extract_tb(error.__traceback__)[-1]
    kind = type(error).__name__
    return f"A bug in clawbond: {kind} in {place.name}, line {place.lineno}. Please report it."


class NotFound(ClawbondError):
    """The owner named something that is not there, or that could be several things."""


class NotDone(ClawbondError):
    """The gate or the platform refused an action, or its outcome is not known yet."""

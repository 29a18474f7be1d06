"""The errors that users see."""

from pydantic import ValidationError


class InputError(ValueError):
    """Bad input. The message names the cause, and is shown without a traceback."""


class Unavailable(OSError):
    """A server or store cannot be used just now. Trying again may help."""


def explain(error: ValidationError) -> str:
    """The first few faults on one line, without the input, which may hold a password."""
    faults = (
        (".".join(map(str, fault["loc"])), fault["msg"].removeprefix("Value error, "))
        for fault in error.errors()[:3]
    )
    return "; ".join(f"{place}: {text}" if place else text for place, text in faults)

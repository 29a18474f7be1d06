"""The errors that users see."""

from collections.abc import Sequence
from typing import Any, Protocol


class InputError(ValueError):
    """Bad input. The message names the cause, and is shown without a traceback."""


class Unavailable(OSError):
    """A server or store cannot be used just now. Trying again may help."""


class _Invalid(Protocol):
    def errors(self) -> Sequence[Any]: ...


def explain(error: _Invalid) -> str:
    """The first few faults of a validation error on one line, without the input, which may hold a password."""
    faults = (
        (
            ".".join(map(str, fault["loc"])),
            fault["msg"]
            .removeprefix("Value error, ")
            .replace("Extra inputs are not permitted", "unknown name; check its spelling"),
        )
        for fault in error.errors()[:3]
    )
    return "; ".join(f"{place}: {text}" if place else text for place, text in faults)

"""The account of what was left out of a file."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

_SHOWN_LINES = 5


@dataclass(frozen=True)
class LeftOut:
    """Rows, or single values if the reason names a column. `lines` are the first few of them."""

    reason: str
    count: int
    lines: tuple[int, ...]

    def where(self) -> str:
        lines = ", ".join(map(str, self.lines)) + (", ..." if self.count > len(self.lines) else "")
        return f"line{'s' if self.count > 1 else ''} {lines}"

    def __str__(self) -> str:
        return f"{self.count:,} left out for {self.reason} ({self.where()})"


class Tally:
    def __init__(self) -> None:
        self._counts: dict[str, LeftOut] = {}

    def add(self, reason: str, lines: NDArray[np.int64]) -> None:
        if len(lines):
            before = self._counts.get(reason) or LeftOut(reason, 0, ())
            first = sorted({*before.lines, *np.unique(lines)[:_SHOWN_LINES].tolist()})[:_SHOWN_LINES]
            self._counts[reason] = LeftOut(reason, before.count + len(lines), tuple(first))

    def counts(self) -> list[LeftOut]:
        """From the top of the file down."""
        return sorted(self._counts.values(), key=lambda one: (one.lines, one.reason))

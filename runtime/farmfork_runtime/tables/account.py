"""What was understood of a log, for its user to check."""

from dataclasses import dataclass, field

import numpy as np

from farmfork_runtime.tables.merging import Stretch
from farmfork_runtime.tables.options import Target
from farmfork_runtime.tables.tally import LeftOut

_FIRST_ROWS = 5


@dataclass(frozen=True)
class Use:
    """A column or, in long form, a label. One without a `target` is not imported."""

    name: str
    target: Target | None
    suggestion: str | None
    examples: list[str]


@dataclass(frozen=True)
class Spread:
    count: int
    lowest: float
    highest: float


@dataclass
class Span:
    """One device's part of the file."""

    first_ms: int
    last_ms: int = 0
    rows: int = 0
    quantities: dict[str, Spread] = field(default_factory=dict)


@dataclass(frozen=True)
class Row:
    line: int
    device: str
    time_ms: int
    values: dict[str, float]


@dataclass
class Account:
    time_columns: list[str]
    uses: list[Use]
    notes: list[str]
    left_out: list[LeftOut]
    devices: dict[str, Span] = field(default_factory=dict)
    first_rows: list[Row] = field(default_factory=list)

    @property
    def ignored(self) -> list[str]:
        return [use.name for use in self.uses if use.target is None]

    def add(self, stretch: Stretch) -> None:
        span = self.devices.setdefault(stretch.device, Span(int(stretch.time_ms[0])))
        span.last_ms, span.rows = int(stretch.time_ms[-1]), span.rows + len(stretch.time_ms)
        for quantity, column in stretch.columns.items():
            if len(values := column[~np.isnan(column)]):
                before = span.quantities.get(quantity, Spread(0, np.inf, -np.inf))
                lowest, highest = min(before.lowest, values.min()), max(before.highest, values.max())
                span.quantities[quantity] = Spread(before.count + len(values), float(lowest), float(highest))
        span.quantities = {name: span.quantities[name] for name in stretch.columns if name in span.quantities}
        for row in range(min(_FIRST_ROWS - len(self.first_rows), len(stretch.time_ms))):
            cells = {name: float(one[row]) for name, one in stretch.columns.items() if not np.isnan(one[row])}
            self.first_rows.append(
                Row(int(stretch.lines[row]), stretch.device, int(stretch.time_ms[row]), cells)
            )

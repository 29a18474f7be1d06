"""The one pass over a log's text. It leaves arrays on disk, and what was learnt about whole columns."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import reduce
from typing import NamedTuple

import numpy as np
import pandas as pd

from farmfork_protocols.errors import InputError
from farmfork_protocols.quantities import QUANTITIES
from farmfork_protocols.units import conversion
from farmfork_runtime.tables.arrangement import Arrangement
from farmfork_runtime.tables.decimals import Cells, Flags, Integers, NumberColumn, Numbers
from farmfork_runtime.tables.naming import tidied
from farmfork_runtime.tables.options import LogOptions
from farmfork_runtime.tables.sheet import Sheet
from farmfork_runtime.tables.spool import Spool
from farmfork_runtime.tables.table import Table
from farmfork_runtime.tables.targets import Series, choose_targets
from farmfork_runtime.tables.time_columns import TimeColumns
from farmfork_runtime.tables.times import Stamps
from farmfork_runtime.tables.units import stated_unit, unit_in_cells

MAX_NAMES = 20_000

# A control character, so that no name holds it.
_JOINT = "\x1f"


@dataclass
class Names:
    """Numbers the different entries of some columns, in the order in which they come."""

    columns: list[str]
    entries: dict[tuple[str, ...], int] = field(default_factory=dict)

    def read(self, cells: Mapping[str, Cells], rows: Flags) -> Integers:
        """-1 outside `rows`."""
        codes = np.full(len(rows), -1)
        if not self.columns:
            codes[rows] = self.entries.setdefault((), 0)
            return codes
        joined = reduce(
            lambda left, right: left + _JOINT + right, (cells[name][rows] for name in self.columns)
        )
        local, distinct = pd.factorize(joined)
        entries = (tuple(map(tidied, text.split(_JOINT, len(self.columns) - 1))) for text in distinct)
        codes[rows] = np.array([self.entries.setdefault(entry, len(self.entries)) for entry in entries], int)[
            local
        ]
        if len(self.entries) > MAX_NAMES:
            raise InputError(
                f"The column {self.columns[0]!r} holds more than {MAX_NAMES:,} names. Split the file or, if "
                f"they name nothing, give --map '{self.columns[0]}=ignore'."
            )
        return codes


class Parsed(NamedTuple):
    """One chunk. `series` has each value's entry in its column's `Names`, for columns that need one."""

    stamps: Stamps
    devices: Integers
    series: dict[str, Integers]
    numbers: dict[str, Numbers]


class Parser:
    def __init__(self, head: Table, times: TimeColumns, form: Arrangement, options: LogOptions) -> None:
        self._times, self._form = times, form
        self._cell_units = {column: unit_in_cells(head.sample(column)) for column in form.values}
        self.devices = Names(form.devices)
        self._series = {
            column: Names(names)
            for column in form.values
            if (
                names := [
                    *filter(None, (form.label if column == form.value else None, form.units.get(column)))
                ]
            )
        }
        # Only the columns that may be used are read.
        targets = choose_targets(head, form, self.series(), options, complete=False)
        self.numbers = {column: NumberColumn(column) for column in self._series}
        for column in filter(targets.__contains__, form.values):
            quantity = targets[column].quantity
            stated = conversion(quantity, stated_unit(column, quantity))
            unit = self._cell_units[column] or (stated or QUANTITIES[quantity]).unit
            self.numbers[column] = NumberColumn(column, unit)

    def series_in(self, column: str) -> list[Series]:
        """Those seen so far, by their codes."""
        entries = self._series[column].entries if column in self._series else [()]
        if column == self._form.value:
            return [Series(column, *entry) for entry in entries]
        return [Series(column, column, *(entry or [self._cell_units[column]])) for entry in entries or [()]]

    def series(self) -> list[Series]:
        return [one for column in self._form.values for one in self.series_in(column) if one.name]

    def parse(self, sheet: Sheet, spool: Spool[Parsed]) -> None:
        for lines, cells in sheet.chunks():
            spool.add(self._parse(dict(zip(sheet.names, cells.T, strict=True)), lines))

    def _parse(self, cells: Mapping[str, Cells], lines: Integers) -> Parsed:
        stamps = self._times.read(cells, lines)
        # What a footer has in these columns is no name.
        timed = ~np.isnan(stamps.wall_ms)
        return Parsed(
            stamps,
            self.devices.read(cells, timed),
            {column: names.read(cells, timed) for column, names in self._series.items()},
            {name: column.read(cells[name], lines) for name, column in self.numbers.items()},
        )

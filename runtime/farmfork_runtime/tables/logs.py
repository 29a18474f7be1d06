"""A logger's file as one device's time series, with an account of everything that was left out."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from farmfork_protocols.errors import InputError
from farmfork_protocols.quantities import QUANTITIES
from farmfork_protocols.series import Block
from farmfork_runtime.tables.header import Kind, kind_of
from farmfork_runtime.tables.options import LogOptions, quantity_named
from farmfork_runtime.tables.table import Table, read_table
from farmfork_runtime.tables.timeline import read_timeline
from farmfork_runtime.tables.times import Floats
from farmfork_runtime.tables.units import stated_conversion

_SHOWN_LINES = 5
# Loggers and weather archives write this for a missing value, and it lies within some quantities' ranges.
_MISSING_CODE = -9999
_FAULTS = {"sentinel": "a sensor's fault code", "out_of_range": "a value out of range"}
_SOURCE_NAME = re.compile(
    r"(?:device|sensor|probe|logger|channel|fridge|entity|variable|parameter|quantity|metric)[ _]?(id|name)?",
    re.IGNORECASE,
)
_DEFAULTS = LogOptions()

Reasons = dict[str, NDArray[np.bool_]]


@dataclass(frozen=True)
class LeftOut:
    """Rows, or single values if the reason names a column. `lines` are the first few of them."""

    reason: str
    count: int
    lines: tuple[int, ...]

    def __str__(self) -> str:
        lines = ", ".join(map(str, self.lines)) + (", ..." if self.count > len(self.lines) else "")
        return f"{self.count:,} left out for {self.reason} (line{'s' if self.count > 1 else ''} {lines})"


@dataclass(frozen=True, eq=False)
class Log:
    """`time_ms` is UTC and strictly ascending. NaN is no value, and every row has at least one value."""

    time_ms: NDArray[np.int64]
    columns: dict[str, Floats]
    lines: NDArray[np.int64]
    left_out: list[LeftOut]
    ignored: list[str]
    notes: list[str]

    def blocks(self, device: str, size: int = 50_000) -> Iterator[Block]:
        for start in range(0, len(self.time_ms), size):
            rows = slice(start, start + size)
            columns = {
                quantity: np.where(np.isnan(values[rows]), np.array(None), values[rows]).tolist()
                for quantity, values in self.columns.items()
            }
            yield Block(device, self.time_ms[rows].tolist(), columns)


def read_log(path: Path, options: LogOptions = _DEFAULTS) -> Log:
    table = read_table(path)
    timeline = read_timeline(table, options)
    sources = _sources(table, options.mapping, timeline.columns)
    ignored = [name for name in table.names if name not in (*timeline.columns, *sources.values())]
    timed = ~np.isnan(timeline.time_ms)
    _refuse_long_form(table, ignored, timed)
    notes = [*table.notes, *timeline.notes]
    columns, refused = {}, Reasons()
    for quantity, column in sources.items():
        columns[quantity], faults, unit_notes = _measurements(table, column, quantity)
        refused |= {f"{fault} in {column!r}": rows & timed for fault, rows in faults.items()}
        notes += unit_notes
    values = pd.DataFrame(columns, index=table.cells.index)
    filled = values.notna().to_numpy().any(axis=1)
    reasons = {
        "an unreadable time": ~timed & ~timeline.skipped,
        "a time that the zone's clocks skipped": timeline.skipped,
        **refused,
        "having no value": timed & ~filled & ~np.any(list(refused.values()), axis=0),
    }
    left_out = _account(table.cells.index.to_numpy(), reasons)
    kept = timed & filled
    if not kept.any():
        raise InputError(f"{path} has no usable readings: {'; '.join(map(str, left_out))}. Check --map.")
    time_ms, values, conflicts = _merge_repeats(path, timeline.time_ms[kept].astype(np.int64), values[kept])
    columns = {quantity: values[quantity].to_numpy(copy=True) for quantity in sources}
    return Log(time_ms, columns, values.index.to_numpy(copy=True), left_out + conflicts, ignored, notes)


def _sources(table: Table, mapping: Mapping[str, str], time_columns: list[str]) -> dict[str, str]:
    """The column of each quantity, in the file's order. What the user maps outranks a column's own name."""
    sources: dict[str, str] = {}
    for name, target in mapping.items():
        column, quantity = table.column(name), quantity_named(target)
        if column in time_columns:
            raise InputError(f"{table.path}: {column!r} holds the time, so --map cannot make it {quantity}.")
        if quantity in sources:
            raise InputError(
                f"--map gives {quantity} to both {sources[quantity]!r} and {column!r}. Keep one."
            )
        sources[quantity] = column
    taken = {*sources.values(), *time_columns}
    for quantity in QUANTITIES.keys() - sources.keys():
        if found := [column for column in table.matches(quantity) if column not in taken]:
            sources[quantity] = found[0]
    if not sources:
        raise InputError(
            f"{table.path} has no column named as a quantity. Say what one holds with --map COL=QUANTITY. "
            f"{table.listing()} The quantities are {', '.join(QUANTITIES)}."
        )
    return dict(sorted(sources.items(), key=lambda source: table.names.index(source[1])))


def _refuse_long_form(table: Table, ignored: list[str], timed: NDArray[np.bool_]) -> None:
    for column in ignored:
        if match := _SOURCE_NAME.fullmatch(column):
            names = [name for name in table.cells[column][timed].unique() if kind_of(name) is not Kind.BLANK]
            # Numbers under "Probe" may be its readings, but not under "Probe ID".
            if len(names) > 1 and (match[1] or all(kind_of(name) is Kind.WORD for name in names)):
                raise InputError(
                    f"{table.path} mixes several series: {column!r} holds {names[0]!r} and {names[1]!r}. "
                    "Save one file for each device, with one column for each quantity."
                )


def _measurements(table: Table, column: str, name: str) -> tuple[Floats, Reasons, list[str]]:
    """The values in the quantity's unit, the rows refused for each reason, and any note."""
    quantity = QUANTITIES[name]
    conversion = stated_conversion(column, quantity.unit)
    values, is_text = table.numbers_and_text(column, conversion.unit if conversion else quantity.unit)
    coded = values == _MISSING_CODE
    values[coded] = np.nan
    notes = []
    if conversion:
        values = np.round((values - conversion.zero) * conversion.scale, 9)
        notes.append(f"{column!r} was converted from {conversion.unit} to {quantity.unit}.")
    faults = {value: fault for value in pd.unique(values).tolist() if (fault := quantity.fault(value))}
    refused = {
        reason: np.isin(values, [value for value in faults if faults.get(value) == fault])
        for fault, reason in _FAULTS.items()
    }
    refused[_FAULTS["sentinel"]] |= coded
    values[np.any(list(refused.values()), axis=0)] = np.nan
    return values, {"text that is not a number": is_text, **refused}, notes


def _merge_repeats(
    path: Path, time_ms: NDArray[np.int64], values: pd.DataFrame
) -> tuple[NDArray[np.int64], pd.DataFrame, list[LeftOut]]:
    """One row a time, in order. Rows of one time fill each other's gaps, and the first value stands."""
    distinct_ms, first, group = np.unique(time_ms, return_index=True, return_inverse=True)
    if len(distinct_ms) == len(time_ms):
        return distinct_ms, values.iloc[first], []
    merged = values.groupby(group).first().set_index(values.index[first])
    differs = (values.notna().to_numpy() & (values.to_numpy() != merged.to_numpy()[group])).any(axis=1)
    if differs.sum() >= max(3, len(time_ms) / 3):
        raise InputError(
            f"{path}: {differs.sum():,} of {len(time_ms):,} rows, from line {values.index[differs][0]}, "
            "repeat an earlier time with other values. If it holds several devices, save one file for each. "
            "If another column has finer times, give --time; if the clocks went back, give --zone."
        )
    reason = "repeating an earlier time with other values (if the clocks went back, give --zone)"
    return distinct_ms, merged, _account(values.index.to_numpy(), {reason: differs})


def _account(lines: NDArray[np.int64], reasons: Reasons) -> list[LeftOut]:
    return [
        LeftOut(reason, int(rows.sum()), tuple(lines[rows][:_SHOWN_LINES].tolist()))
        for reason, rows in reasons.items()
        if rows.any()
    ]

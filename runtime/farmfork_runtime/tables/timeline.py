"""Finding the columns that hold a log's time, and reading them into UTC."""

import re
from dataclasses import dataclass, replace
from datetime import UTC

import numpy as np
from numpy.typing import NDArray

from farmfork_protocols.base import MAX_TIME_MS
from farmfork_protocols.errors import InputError
from farmfork_runtime.tables.numbers import PLACEHOLDER, read_number
from farmfork_runtime.tables.options import LogOptions
from farmfork_runtime.tables.spelling import layout_of, shape_of
from farmfork_runtime.tables.table import Table
from farmfork_runtime.tables.times import DAY_MS, Floats, Times, read_times, times_from_numbers
from farmfork_runtime.tables.zones import local_to_utc_ms, zone_named, zone_stated

_TIME_NAME = re.compile(r"time|dat[aeu]|stamp|epoch|unix|utc|zeit|fecha|hora|heure|tijd|^ts?$", re.IGNORECASE)


@dataclass(frozen=True)
class Timeline:
    """`time_ms` is NaN for a row whose time is unreadable, or `skipped` when the clocks went forward."""

    columns: list[str]
    time_ms: Floats
    skipped: NDArray[np.bool_]
    notes: list[str]


def read_timeline(table: Table, options: LogOptions) -> Timeline:
    forms = {name: _form(table, name, named=False) for name in table.names}
    clock = None
    notes: list[str] = []
    if options.time:
        column = table.column(options.time)
        forms[column] = _form(table, column, named=True)
        if forms[column] == "clock":
            clock, column = column, _nearest(forms, column, "date", "number") or column
    else:
        column, notes = _choose(table, forms)
    times = _read(table, column, forms[column], options)
    columns = [column]
    if not np.nansum(times.wall_ms % DAY_MS) and (clock := clock or _nearest(forms, column, "clock")):
        times, clock_columns = _add_clock(table, times, forms, clock)
        columns += clock_columns
    readable = (times.wall_ms >= 0) & (times.wall_ms <= MAX_TIME_MS)
    if not readable.any():
        line, cell = next(iter(table.cells[column].items()))
        raise InputError(
            f"{table.path}: column {column!r} holds no dates and times (line {line} has {cell[:40]!r}). "
            f"Write them like 2026-03-14 09:30, or name another column with --time. {table.listing()}"
        )
    time_ms = np.where(readable, times.wall_ms - times.offset_ms, np.nan)
    local = readable & np.isnan(times.offset_ms)
    given = zone_named(options.zone) if options.zone else None
    if local.any():
        zone = given or zone_stated(" ".join(columns))
        if zone is None and times.zone_name:
            raise InputError(
                f"{table.path}: its times are marked {times.zone_name.upper()}, which is no exact offset. "
                "Name the zone with --zone, such as --zone Europe/Berlin."
            )
        if given is None:
            notes.append(
                f"Times without an offset were taken as {zone or UTC}"
                + (", as the header says." if zone else ". If they are local, give --zone.")
            )
        time_ms[local], unplaced = local_to_utc_ms(times.wall_ms[local], zone or UTC)
        if unplaced:
            notes.append(
                f"Times in an hour that the clock repeated ({unplaced}) were taken as its first pass."
            )
    skipped = local & np.isnan(time_ms)
    time_ms[time_ms < 0] = np.nan
    return Timeline(columns, time_ms, skipped, [*times.notes, *notes])


def _form(table: Table, column: str, *, named: bool) -> str | None:
    """What most of a sample of the column is: datetime, date, clock, half_day or a number that is a time."""
    cells = table.cells[column].to_numpy()
    sample = [cell for cell in cells[:: len(cells) // 50 + 1] if not PLACEHOLDER.fullmatch(cell)]
    if sample and all(cell.upper() in ("AM", "PM") for cell in sample):
        return "half_day"
    numbers = np.array([read_number(cell) for cell in sample])
    if 2 * np.count_nonzero(~np.isnan(numbers)) > len(sample):
        # A meter's count can look like a time, so a number needs its header or its place to say so.
        if not (named or _TIME_NAME.search(column) or column == "column 1"):
            return None
        if times_from_numbers(numbers):
            return "number"
    layouts = list(filter(None, (layout_of(shape_of(cell)) for cell in sample)))
    if not layouts or 3 * len(layouts) < len(sample):
        return None
    if not any(layout.date for layout in layouts):
        return "clock"
    return "datetime" if any(layout.clock for layout in layouts) else "date"


def _choose(table: Table, forms: dict[str, str | None]) -> tuple[str, list[str]]:
    found = [name for name, form in forms.items() if form in ("datetime", "date", "number")]
    if not found:
        raise InputError(
            f"{table.path} has no column of dates and times that can be read. Name it with --time. "
            + table.listing()
        )

    def merit(name: str) -> tuple[bool, ...]:
        cells = table.cells[name]
        has_clock = forms[name] != "date" or "clock" in forms.values()
        # A column that never changes is the time of the export, unless it is the date of one day's log.
        runs = cells.iloc[0] != cells.iloc[-1] or (forms[name] == "date" and has_clock)
        return runs, has_clock, bool(_TIME_NAME.search(name))

    column = max(found, key=merit)
    others = ", ".join(repr(name) for name in found if name != column)
    return column, [f"Times come from {column!r}. To use {others}, give --time."] if others else []


def _nearest(forms: dict[str, str | None], column: str, *wanted: str) -> str | None:
    """The closest column of a wanted form; of two as close, the one to the right."""
    places = {name: place for place, name in enumerate(forms)}
    found = [name for name, form in forms.items() if form in wanted]
    return min(found, key=lambda name: abs(places[name] - places[column] - 0.1), default=None)


def _read(table: Table, column: str, form: str | None, options: LogOptions) -> Times:
    if form == "number" and (times := times_from_numbers(table.numbers_and_text(column)[0])):
        return times
    try:
        return read_times(table.cells[column], options.order)
    except InputError as error:
        raise InputError(f"{table.path}, {error}") from error


def _add_clock(
    table: Table, dates: Times, forms: dict[str, str | None], clock: str
) -> tuple[Times, list[str]]:
    columns, cells = [clock], table.cells[clock]
    if half_day := _nearest(forms, clock, "half_day"):
        columns, cells = [clock, half_day], cells + " " + table.cells[half_day]
    times = read_times("1970-01-01 " + cells, None)
    wall_ms = np.where(cells == "", np.nan, dates.wall_ms + times.wall_ms)
    return replace(times, wall_ms=wall_ms, notes=dates.notes), columns

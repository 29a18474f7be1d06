"""Placing a log's times in UTC: the decisions that take the whole column, and then each chunk by them."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import UTC, tzinfo
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from farmfork_protocols.base import MAX_TIME_MS
from farmfork_protocols.errors import InputError
from farmfork_runtime.tables.date_order import refuse_half_converted, settle_order, steps
from farmfork_runtime.tables.decimals import Flags, Floats, Integers
from farmfork_runtime.tables.options import ORDER_NAMES, Order
from farmfork_runtime.tables.sheet import Sheet
from farmfork_runtime.tables.time_columns import TimeColumns
from farmfork_runtime.tables.times import Stamps
from farmfork_runtime.tables.zones import both_passes_ms, second_passes, zone_stated

# Goes through the file again: each chunk's stamps, and a number for the series that each row belongs to.
Chunks = Callable[[], Iterable[tuple[Stamps, Integers]]]


@dataclass(frozen=True)
class Timeline:
    order: Order | None
    zone: tzinfo = UTC
    second_pass_lines: Integers = field(default_factory=lambda: np.empty(0, np.int64))

    def wall_ms(self, stamps: Stamps) -> Floats:
        wall_ms = stamps.in_order(self.order or "dmy")
        return np.where((wall_ms >= 0) & (wall_ms <= MAX_TIME_MS), wall_ms, np.nan)

    def place(self, stamps: Stamps) -> tuple[Floats, Flags]:
        """NaN for a time that is unreadable or, as flagged, was skipped when the clocks went forward."""
        wall_ms = self.wall_ms(stamps)
        time_ms, local = wall_ms - stamps.offset_ms, _is_local(stamps, wall_ms)
        earlier_ms, later_ms = both_passes_ms(wall_ms[local], self.zone)
        time_ms[local] = np.where(np.isin(stamps.lines[local], self.second_pass_lines), later_ms, earlier_ms)
        skipped = local & np.isnan(time_ms)
        return np.where((time_ms >= 0) & (time_ms <= MAX_TIME_MS), time_ms, np.nan), skipped


def settle_timeline(
    sheet: Sheet, columns: TimeColumns, chunks: Chunks, zone: tzinfo | None
) -> tuple[Timeline, list[str]]:
    """With notes on what was assumed."""

    def stamps() -> Iterator[Stamps]:
        return (stamps for stamps, _ in chunks())

    try:
        if order := settle_order(stamps(), columns.order, lambda line: sheet.quote(line, columns.date)):
            refuse_half_converted(stamps, order)
    except InputError as error:
        raise InputError(f"{sheet.path}, {error}") from error
    timeline = Timeline(order)
    notes = [*columns.notes, *([f"Dates were read {ORDER_NAMES[order]}."] if order else [])]
    if all(np.isnan(timeline.wall_ms(chunk)).all() for chunk in stamps()):
        raise InputError(
            f"{sheet.path}: column {columns.date!r} holds no dates and times "
            f"({sheet.quote(next(stamps()).lines[0], columns.date)}). "
            "Write them like 2026-03-14 09:30, or name another column with --time."
        )
    if not any(_is_local(chunk, timeline.wall_ms(chunk)).any() for chunk in stamps()):
        return timeline, notes
    stated = zone_stated(" ".join(columns.names))
    if not (zone or stated) and (name := next(filter(None, (chunk.zone_name for chunk in stamps())), None)):
        raise InputError(
            f"{sheet.path}: its times are marked {name.upper()}, which is no exact offset. "
            "Name the zone with --zone, such as --zone Europe/Berlin."
        )
    timeline = replace(timeline, zone=zone or stated or UTC)
    taken = f"Times without an offset were taken as {timeline.zone}"
    if zone is None:
        notes.append(taken + (", as the header says." if stated else ". If they are local, give --zone."))
    elif stated and str(stated) != str(zone):
        notes.append(f"{taken}, although the header says {stated}.")
    if not isinstance(timeline.zone, ZoneInfo):
        return timeline, notes
    second, unplaced = second_passes(_in_repeated_hours(timeline, chunks))
    if len(unplaced):
        notes.append(
            f"Times in an hour that the clock repeated ({len(unplaced)}, from line {unplaced.min()}) "
            "were taken as its first pass."
        )
    return replace(timeline, second_pass_lines=second), notes


def _is_local(stamps: Stamps, wall_ms: Floats) -> Flags:
    return ~np.isnan(wall_ms) & np.isnan(stamps.offset_ms)


def _in_repeated_hours(timeline: Timeline, chunks: Chunks) -> pd.DataFrame:
    """These rows, two hours of each year, are the only ones that are ever held together."""
    found = [np.empty((0, 3), np.int64)]

    def gather(stamps: Stamps, series: Integers) -> Floats:
        wall_ms = timeline.wall_ms(stamps)
        local = np.flatnonzero(_is_local(stamps, wall_ms))
        rows = local[np.less(*both_passes_ms(wall_ms[local], timeline.zone))]
        found.append(np.column_stack([stamps.lines[rows], series[rows], wall_ms[rows].astype(np.int64)]))
        return wall_ms

    forward = sum(np.sign(steps_ms).sum() for steps_ms in steps(gather(*chunk) for chunk in chunks()))
    return pd.DataFrame(
        np.concatenate(found)[:: -1 if forward < 0 else 1], columns=["line", "series", "wall_ms"]
    )

"""Reading a column of dates and times, as far as its text goes. `zones` then places them in UTC."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from farmfork_protocols.errors import InputError
from farmfork_runtime.tables.options import Order
from farmfork_runtime.tables.spelling import Layout, Span, layout_of, shape_of

Floats = NDArray[np.float64]
DAY_MS = 86_400_000

_ORDER_NAMES = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}
# A bare number counts as a time from 2000 to 2099. No two scales overlap there.
_FIRST_MS, _LAST_MS = 946_684_800_000, 4_102_444_800_000
_EXCEL_DAYS_TO_1970 = 25_569


@dataclass(frozen=True)
class Times:
    """`wall_ms` is what the clock showed, counted from 1970, or NaN. `offset_ms` is NaN for local time."""

    wall_ms: Floats
    offset_ms: Floats
    zone_name: str | None = None
    notes: tuple[str, ...] = ()


def read_times(cells: "pd.Series[str]", order: Order | None) -> Times:
    """`cells` is indexed by line number. A time of day without a date is unreadable."""
    texts = cells.to_numpy()
    # One call on the joined column is several times faster than one for each cell.
    shapes = shape_of("\0".join(texts)).split("\0")
    if len(shapes) != len(texts):
        shapes = list(map(shape_of, texts))
    dates = np.full((3, len(texts)), np.nan)
    clock_ms, offset_ms = np.full((2, len(texts)), np.nan)
    fixed, short_year = np.zeros((2, len(texts)), dtype=bool)
    zone_name = None
    for shape, rows in cells.groupby(np.array(shapes, dtype=object), sort=False).indices.items():
        layout = layout_of(str(shape))
        if layout is None or not layout.date:
            continue
        characters = texts[rows].astype(f"U{len(str(shape))}").view(np.uint32).reshape(len(rows), -1)
        digits = np.asfortranarray(characters, dtype=np.uint8)
        dates[:, rows], fixed[rows] = _date_parts(digits, layout, order)
        short_year[rows] = all(end - start <= 2 for start, end in layout.date)
        clock_ms[rows], offset_ms[rows] = _clock_and_offset_ms(digits, layout)
        zone_name = zone_name or layout.zone_name

    wall_ms = np.full(len(texts), np.nan)
    wall_ms[fixed] = _midnight_ms(*dates[:, fixed]) + clock_ms[fixed]
    loose = ~fixed & ~np.isnan(clock_ms)
    if not loose.any():
        return Times(wall_ms, offset_ms, zone_name)
    first, second, third = dates[:, loose]
    readings: dict[Order, Floats] = {
        "dmy": _midnight_ms(third, second, first) + clock_ms[loose],
        "mdy": _midnight_ms(third, first, second) + clock_ms[loose],
    }
    if short_year[loose].all():
        readings["ymd"] = _midnight_ms(first, second, third) + clock_ms[loose]
    order = _settle_order(cells[loose], readings, order)
    wall_ms[loose] = readings[order]
    _refuse_half_converted(cells, wall_ms, fixed, dates)
    return Times(wall_ms, offset_ms, zone_name, (f"Dates were read {_ORDER_NAMES[order]}.",))


def times_from_numbers(values: Floats) -> Times | None:
    """Excel's serial days, or seconds to nanoseconds since 1970, if most of the numbers are one of them."""
    # Serials are often saved with five decimals, which is to the second.
    scales = [(np.round((values - _EXCEL_DAYS_TO_1970) * 86_400) * 1000, np.nan, "Excel serial dates")]
    for per_ms, unit in ((1e-3, "seconds"), (1, "milliseconds"), (1e3, "microseconds"), (1e6, "nanoseconds")):
        scales.append((np.round(values / per_ms), 0, f"{unit} since 1970"))
    for wall_ms, offset_ms, name in scales:
        fits = (wall_ms >= _FIRST_MS) & (wall_ms < _LAST_MS)
        if fits.sum() > 0.75 * np.count_nonzero(~np.isnan(values)):
            offsets = np.full(len(values), offset_ms, dtype=np.float64)
            return Times(np.where(fits, wall_ms, np.nan), offsets, notes=(f"Times were read as {name}.",))
    return None


def _number(digits: NDArray[np.uint8], span: Span) -> Floats:
    value = np.zeros(len(digits))
    for place in range(*span):
        value = value * 10 + (digits[:, place] - ord("0"))
    return value


def _date_parts(digits: NDArray[np.uint8], layout: Layout, order: Order | None) -> tuple[list[Floats], bool]:
    """Year, month and day with True, or with False three numbers in an order yet to be settled."""
    parts = [_number(digits, span) for span in layout.date]
    lengths = [end - start for start, end in layout.date]
    if layout.month is None:
        return parts, lengths[0] == 4
    year, day = parts if lengths[0] == 4 or (order == "ymd" and lengths[1] < 4) else parts[::-1]
    return [year, np.full(len(digits), float(layout.month)), day], True


def _clock_and_offset_ms(digits: NDArray[np.uint8], layout: Layout) -> tuple[Floats, Floats]:
    hour, minute, second, offset_h, offset_min = (
        _number(digits, layout.clock.get(name, (0, 0)))
        for name in ("hour", "minute", "second", "offset_h", "offset_min")
    )
    start, end = layout.clock.get("fraction", (0, 0))
    milli = np.round(_number(digits, (start, end)) * 10.0 ** (3 - end + start))
    valid = (minute < 60) & (second <= 60) & (offset_h <= 14) & (offset_min < 60)
    if layout.half_day:
        valid &= (hour <= 12) | ((layout.half_day == "p") & (hour < 24))
        hour = hour % 12 + (12 if layout.half_day == "p" else 0)
    clock_ms = ((hour * 60 + minute) * 60 + second) * 1000 + milli
    offset_ms = (offset_h * 60 + offset_min) * 60_000 * (layout.offset_sign or np.nan)
    # Some loggers end the day at 24:00.
    return np.where(valid & (clock_ms <= DAY_MS), clock_ms, np.nan), offset_ms


def _midnight_ms(year: Floats, month: Floats, day: Floats) -> Floats:
    year = np.where(year < 70, year + 2000, np.where(year < 100, year + 1900, year))
    months = ((year - 1970) * 12 + month - 1).astype(np.int64).astype("datetime64[M]")
    days = months.astype("datetime64[D]") + (day - 1).astype("timedelta64[D]")
    valid = (month >= 1) & (month <= 12) & (days.astype("datetime64[M]") == months)
    return np.where(valid, days.astype(np.float64) * DAY_MS, np.nan)


def _settle_order(cells: "pd.Series[str]", readings: dict[Order, Floats], given: Order | None) -> Order:
    """The order that reads the most dates and, among equals, the only one without leaps of a month."""
    counts = {order: np.count_nonzero(~np.isnan(times)) for order, times in readings.items()}
    best = max(counts, key=counts.__getitem__)

    def example(rows: NDArray[np.bool_]) -> str:
        return f"line {cells.index[rows][0]}: {cells[rows].iloc[0]!r}"

    if given:
        # A few damaged dates must not overrule the user.
        if counts.get(given, 0) < 0.99 * counts[best]:
            misfits = np.isnan(readings.get(given, np.nan)) & ~np.isnan(readings[best])
            raise InputError(f"{example(misfits)} does not fit --order {given}. Try --order {best}.")
        return given if given in readings else best
    day_first, month_first = ~np.isnan(readings["dmy"]), ~np.isnan(readings["mdy"])
    only_dmy, only_mdy = day_first & ~month_first, month_first & ~day_first
    if best != "ymd" and only_dmy.any() and only_mdy.any():
        raise InputError(
            f"{example(only_dmy)} is day first, but {example(only_mdy)} is month first. "
            "Correct the wrong dates or, if they are few, give --order."
        )
    gap_days = {
        order: np.diff(np.unique(times[~np.isnan(times)])).max(initial=0) / DAY_MS
        for order, times in readings.items()
        if counts[order] == counts[best]
    }
    best = min(gap_days, key=gap_days.__getitem__)
    for rival, gap in gap_days.items():
        # Daily against monthly rows is a fair doubt. A log that runs through midnight leaves none.
        leaps = (gap_days[best] <= 0.5 and gap >= 27) or (gap_days[best] <= 31 and gap >= 360)
        differs = ~np.isnan(readings[best]) & (readings[rival] != readings[best])
        if differs.any() and not leaps:
            one, other = sorted((best, rival))
            raise InputError(
                f"{example(differs)} is ambiguous: it may be {_ORDER_NAMES[one]} or {_ORDER_NAMES[other]}. "
                f"Say which with --order {one} or --order {other}."
            )
    return best


def _refuse_half_converted(
    cells: "pd.Series[str]", wall_ms: Floats, fixed: NDArray[np.bool_], dates: Floats
) -> None:
    """A spreadsheet of the other habit swaps day and month up to the 12th, and leaves later days as text."""
    year, month, day = dates[:, fixed]
    if not fixed.any() or day.max() > 12:
        return
    swapped = wall_ms.copy()
    swapped[fixed] = _midnight_ms(year, day, month) + wall_ms[fixed] % DAY_MS
    if np.nansum(np.abs(np.diff(swapped))) < np.nansum(np.abs(np.diff(wall_ms))) / 2:
        raise InputError(
            f"line {cells.index[fixed][0]}: a spreadsheet seems to have swapped day and month in some dates, "
            "and left the others as text. Use the logger's own file."
        )

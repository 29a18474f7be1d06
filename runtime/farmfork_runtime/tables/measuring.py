"""From parsed chunks to records of a device, a time and its values, with a reason for each that is left out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from farmfork_protocols.base import MAX_TIME_MS
from farmfork_protocols.quantities import QUANTITIES
from farmfork_protocols.units import conversion, converter
from farmfork_runtime.tables.decimals import Flags, Floats, Integers
from farmfork_runtime.tables.parsing import Parsed
from farmfork_runtime.tables.spool import Records
from farmfork_runtime.tables.tally import Tally
from farmfork_runtime.tables.targets import Series
from farmfork_runtime.tables.timeline import Timeline
from farmfork_runtime.tables.units import stated_unit

# A record's key is its device's number above its time, so that one sort orders both.
TIME_BITS = MAX_TIME_MS.bit_length()
UNNAMED, UNWANTED = -1, -2

# What loggers and weather archives write for a missing value, where that lies within a quantity's range.
# Meters do measure -999, when they export.
_MISSING_CODES = {"°C": (-9999, -999, -99.9, -99), "W": (-9999,), "A": (-9999,)}
_USUAL_MISSING_CODES = (-9999, -999)


@dataclass(frozen=True)
class Feed:
    """One series on its way to a quantity. `code` picks its rows in the column; with no `device`, each row has one."""

    series: Series
    code: int
    quantity: str
    device: int | None

    @property
    def stated_unit(self) -> str:
        return self.series.unit or stated_unit(self.series.name, self.quantity)

    @property
    def unit(self) -> str:
        return (conversion(self.quantity, self.stated_unit) or QUANTITIES[self.quantity]).unit

    def notes(self) -> list[str]:
        own = QUANTITIES[self.quantity].unit
        if self.unit != own:
            return [f"{self.series.name!r} was converted from {self.unit} to {own}."]
        if own != "flag" and not conversion(self.quantity, self.stated_unit):
            return [f"{self.series.name!r} was taken as {own}, although it is marked {self.stated_unit!r}."]
        return []


class Measurer:
    """`devices` turns the codes of the device columns into devices' numbers, `UNNAMED` or `UNWANTED`."""

    def __init__(
        self,
        timeline: Timeline,
        feeds: Sequence[Feed],
        devices: Integers,
        decimal_marks: dict[str, str],
        missing: Sequence[float],
    ) -> None:
        self._timeline, self._devices, self._marks, self._missing = timeline, devices, decimal_marks, missing
        self._feeds: dict[int | None, list[tuple[Feed, str]]] = {}
        for feed in feeds:
            self._feeds.setdefault(feed.device, []).append((feed, feed.unit))
        self.quantities = list(dict.fromkeys(feed.quantity for feed in feeds))
        fields: list[Any] = [
            ("key", np.int64),
            ("line", np.int64),
            ("values", np.float64, (len(self.quantities),)),
        ]
        self.dtype = np.dtype(fields)
        self.tally = Tally()

    def records(self, chunk: Parsed) -> Records:
        lines, (time_ms, skipped) = chunk.stamps.lines, self._timeline.place(chunk.stamps)
        timed, named = ~np.isnan(time_ms), self._devices[chunk.devices]
        wanted = timed & (named >= 0)
        columns = {column: chunk.numbers[column].under(mark) for column, mark in self._marks.items()}
        fed, stated = np.zeros((2, len(lines)), bool)
        parts = [np.empty(0, self.dtype)]
        for device, feeds in self._feeds.items():
            values = np.full((len(self.quantities), len(lines)), np.nan)
            for feed, unit in feeds:
                column = feed.series.column
                rows = np.flatnonzero(wanted & (chunk.series.get(column, 0) == feed.code))
                read, is_text = columns[column][rows], chunk.numbers[column].is_text[rows]
                fed[rows], stated[rows] = True, stated[rows] | is_text | ~np.isnan(read)
                self.tally.add(f"text that is not a number in {feed.series.name!r}", lines[rows[is_text]])
                values[self.quantities.index(feed.quantity), rows] = self._sound(
                    feed, unit, read, lines[rows]
                )
            kept = np.flatnonzero(~np.isnan(values).all(axis=0))
            part = np.empty(len(kept), self.dtype)
            part["key"] = (named[kept] if device is None else device) << TIME_BITS | time_ms[kept].astype(
                np.int64
            )
            part["line"], part["values"] = lines[kept], values.T[kept]
            parts.append(part)
        reasons = {
            "an unreadable time": ~timed & ~skipped,
            "a time that the zone's clocks skipped": skipped,
            "naming no device": timed & (named == UNNAMED),
            "being another device's": timed & (named == UNWANTED),
            "holding nothing that is mapped": wanted & ~fed,
            "having no value": fed & ~stated,
        }
        for reason, left_out in reasons.items():
            self.tally.add(reason, lines[left_out])
        return np.concatenate(parts)

    def _sound(self, feed: Feed, unit: str, read: Floats, lines: Integers) -> Floats:
        """In the quantity's unit, with NaN for what is no measurement."""
        quantity, values = QUANTITIES[feed.quantity], read
        if unit != quantity.unit:
            convert: Callable[[Any], Any] = converter(feed.quantity, unit)
            with np.errstate(over="ignore"):
                values = np.round(convert(read), 9)
        codes = [*self._missing, *_MISSING_CODES.get(quantity.unit, _USUAL_MISSING_CODES)]
        coded: Flags = np.isin(read, codes) | np.isin(values, quantity.sentinels)
        outside = ~coded & ((values < quantity.low) | (values > quantity.high))
        self.tally.add(f"a sensor's fault code in {feed.series.name!r}", lines[coded])
        self.tally.add(f"a value out of range in {feed.series.name!r}", lines[outside])
        return np.where(coded | outside, np.nan, values)

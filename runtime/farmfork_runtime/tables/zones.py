"""From a local clock's times to UTC, across the changes of that clock."""

import re
from datetime import UTC, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo, available_timezones

import numpy as np
import pandas as pd

from farmfork_protocols.errors import InputError
from farmfork_runtime.tables.times import DAY_MS, Floats

_OFFSET = r"([-+])(1[0-4]|0?\d)(?::?([0-5]\d))?"


def zone_named(name: str) -> tzinfo:
    wanted = name.strip().replace(" ", "_").lower()
    if offset := re.fullmatch(rf"(?:utc|gmt)?_?{_OFFSET}|z", wanted):
        return _fixed(offset)
    for key in available_timezones():
        if key.lower() == wanted:
            return ZoneInfo(key)
    raise InputError(
        f"{name!r} is not a time zone. Give --zone a name such as Europe/London, or an offset such as +01:00."
    )


def zone_stated(header: str) -> tzinfo | None:
    """The zone in a header such as `time_utc` or `Date Time, GMT-03:00`."""
    stated = re.search(rf"(?<![a-z])(?:utc|gmt)(?![a-z]) ?(?:{_OFFSET})?", header.lower())
    return _fixed(stated) if stated else None


def local_to_utc_ms(wall_ms: Floats, zone: tzinfo) -> tuple[Floats, int]:
    """Takes times in the file's order. Gives NaN for one that the clock skipped.

    Also counts the times in a repeated hour that nothing in the file places; they get its first pass.
    """
    local = pd.DatetimeIndex(wall_ms.astype("datetime64[ms]"))
    passes = [
        local.tz_localize(zone, ambiguous=np.full(len(local), summer), nonexistent="NaT").tz_convert(None)
        for summer in (True, False)
    ]
    since_1970 = np.array([times.to_numpy() for times in passes]) - np.datetime64(0, "ms")
    utc_ms, later_ms = np.sort(since_1970 / np.timedelta64(1, "ms"), axis=0)
    repeated = np.flatnonzero(later_ms > utc_ms)
    if np.sign(np.diff(wall_ms)).sum() < 0:
        repeated = repeated[::-1]
    nights = np.round(wall_ms[repeated] / DAY_MS)
    unplaced = 0
    for night in np.unique(nights):
        rows = repeated[nights == night]
        went_back = np.diff(wall_ms[rows], prepend=-np.inf) < 0
        second_pass = np.cumsum(went_back) > 0 if went_back.any() else pd.Index(wall_ms[rows]).duplicated()
        utc_ms[rows[second_pass]] = later_ms[rows[second_pass]]
        unplaced += 0 if second_pass.any() else len(rows)
    return utc_ms, unplaced


def _fixed(offset: re.Match[str]) -> tzinfo:
    sign, hours, minutes = offset.groups()
    if sign is None:
        return UTC
    return timezone(int(sign + "1") * timedelta(hours=int(hours), minutes=int(minutes or 0)))

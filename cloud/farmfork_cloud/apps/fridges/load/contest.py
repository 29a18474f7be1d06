"""Simple forecasts of half-hourly load, and the contest that picks among them. No I/O.

Each candidate is replayed from many moments in recent days, seeing only what came before each. The next two
hours and the time beyond them each get the candidate that erred least, and a band from its errors.
"""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime, tzinfo
from typing import Literal, NamedTuple, Self

import numpy as np

from farmfork_cloud.apps.fridges.load.power import Floats, Ints, known_mean

DAY_SLOTS = 48
NEAR_SLOTS = 4
BAND_LEVEL = 0.95
# With fewer errors than this, their 95th percentile means little.
MIN_ERRORS = 40
UNTESTED_MARGIN = 0.25
_TRIAL_SLOTS = 14 * DAY_SLOTS
# Three and a half hours, so that trials start at all times of day.
_TRIAL_EVERY = 7

Likeness = Literal["any", "working", "weekday"]


class Candidate(NamedTuple):
    """The mean of the same local time on recent like days, plus the present departure from that."""

    days: int
    like: Likeness = "any"
    half_life_h: float | None = None  # of the departure; None ignores it


CANDIDATES = {
    "like_days_corrected": Candidate(10, "working", 4),
    "like_days": Candidate(10, "working"),
    "same_weekday_corrected": Candidate(3, "weekday", 12),
    "recent_days_corrected": Candidate(7, "any", 4),
    "recent_days": Candidate(14),
    "last_week": Candidate(1, "weekday"),
    "yesterday": Candidate(1),
    "no_change": Candidate(0),
}
_UNTESTED = "like_days_corrected"


@dataclass(frozen=True)
class Calendar:
    """For each half-hour of past and future: its local day, its place in that day, and the day's kinds."""

    day: Ints
    slot: Ints
    kinds: dict[Likeness, Ints]  # by day

    @classmethod
    def of(cls, times_ms: Ints, zone: tzinfo, is_working: Callable[[date], bool]) -> Self:
        local = [datetime.fromtimestamp(time_ms / 1000, zone) for time_ms in times_ms.tolist()]
        ordinals, day = np.unique([time.toordinal() for time in local], return_inverse=True)
        dates = [date.fromordinal(ordinal) for ordinal in ordinals.tolist()]
        working = np.array([is_working(one) for one in dates], np.int64)
        weekday = np.array([one.weekday() for one in dates])
        # A holiday is more like a Sunday than like its own day of the week.
        weekday[(working == 0) & (weekday < 5)] = 6
        slot = np.array([time.hour * 2 + time.minute // 30 for time in local])
        return cls(day, slot, {"any": np.zeros_like(working), "working": working, "weekday": weekday})


def _mean_of_latest(table: Floats, count: int) -> Floats:
    """For each column, of its last known values."""
    newest_first = table[::-1]
    taken = np.cumsum(~np.isnan(newest_first), axis=0) <= count
    return known_mean(np.where(taken, newest_first, np.nan), axis=0)


def predict(past_kw: Floats, calendar: Calendar, count: int) -> dict[str, Floats]:
    """By candidate, the `count` half-hours that follow the past, of which something must be known."""
    last = int(np.flatnonzero(~np.isnan(past_kw))[-1])
    table = np.full((len(calendar.kinds["any"]), DAY_SLOTS), np.nan)
    table[calendar.day[:last], calendar.slot[:last]] = past_kw[:last]
    wanted = np.r_[last, len(past_kw) : len(past_kw) + count]
    day, slot = calendar.day[wanted], calendar.slot[wanted]
    forecasts = {}
    for name, candidate in CANDIDATES.items():
        kinds, kw = calendar.kinds[candidate.like], np.full(len(wanted), np.nan)
        for kind in np.unique(kinds[day]):
            alike = kinds[day] == kind
            kw[alike] = _mean_of_latest(table[kinds == kind], candidate.days)[slot[alike]]
        if np.isnan(kw).any():
            kw = np.where(np.isnan(kw), _mean_of_latest(table, candidate.days)[slot], kw)
            kw[np.isnan(kw)] = past_kw[last]
        if candidate.half_life_h:
            kw += (past_kw[last] - kw[0]) * 0.5 ** ((wanted - last) / 2 / candidate.half_life_h)
        forecasts[name] = kw[1:]
    return forecasts


class Verdict(NamedTuple):
    method: str
    errors_kw: dict[str, float]  # each candidate's mean absolute error; empty with too little history
    margin_kw: float


def _judge(errors_kw: dict[str, Floats], peak_kw: float) -> Verdict:
    errors_kw = {name: errors[~np.isnan(errors)] for name, errors in errors_kw.items()}
    if len(errors_kw[_UNTESTED]) < MIN_ERRORS:
        return Verdict(_UNTESTED, {}, UNTESTED_MARGIN * peak_kw)
    means_kw = {name: float(np.abs(errors).mean()) for name, errors in errors_kw.items()}
    best = min(means_kw, key=means_kw.__getitem__)
    return Verdict(best, means_kw, max(0.0, float(np.quantile(errors_kw[best], BAND_LEVEL, method="higher"))))


class Outcome(NamedTuple):
    kw: Floats
    upper_kw: Floats
    near: Verdict
    far: Verdict


def run_contest(past_kw: Floats, calendar: Calendar, count: int) -> Outcome:
    # A trial with less than a day behind it says nothing about how a candidate does now.
    first = int(np.flatnonzero(~np.isnan(past_kw))[0]) + DAY_SLOTS
    origins = range(len(past_kw) - 1, max(first, len(past_kw) - _TRIAL_SLOTS), -_TRIAL_EVERY)
    errors_kw = {name: np.full((len(origins), DAY_SLOTS), np.nan) for name in CANDIDATES}
    for row, origin in enumerate(origins):
        actual_kw = past_kw[origin : origin + DAY_SLOTS]
        for name, kw in predict(past_kw[:origin], calendar, len(actual_kw)).items():
            errors_kw[name][row, : len(kw)] = actual_kw - kw
    peak_kw = float(np.nanmax(np.abs(past_kw)))
    near, far = (
        _judge({name: errors[:, leads] for name, errors in errors_kw.items()}, peak_kw)
        for leads in (slice(NEAR_SLOTS), slice(NEAR_SLOTS, None))
    )
    forecasts, is_near = predict(past_kw, calendar, count), np.arange(count) < NEAR_SLOTS
    kw = np.where(is_near, forecasts[near.method], forecasts[far.method])
    return Outcome(kw, kw + np.where(is_near, near.margin_kw, far.margin_kw), near, far)

"""Finding, in a fridge's log, the stretches in which it warmed with the cooling off."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Self, get_args

import numpy as np
from numpy.typing import NDArray

from farmfork_models.apps.fridges.inputs import WINDOW_S, Case
from farmfork_models.history import History
from farmfork_protocols.apps.fridges import Limits, usual_limit_c
from farmfork_protocols.errors import InputError

# Shorter rests say little. A longer minimum would drop the fastest fridges' rests, and so mislead.
MIN_REST_S = 120
# A thermostat rests a hundred times a day, much alike. Past this many, they are sampled evenly.
MAX_RESTS = 200
# In a log with no flags, a warm-up is a rise of this much, for this long, that never falls back by TURN_K.
MIN_RISE_K, MIN_RISE_S, TURN_K = 2.0, 300, 0.5
# A step is a gap if it exceeds both this and one and a half times the log's usual step.
MIN_GAP_S = 150

PROBES = get_args(Limits.model_fields["probe"].annotation)

_COOLING, _OFF, _DEFROST = range(3)


@dataclass(frozen=True)
class Trace:
    """A history's rows that have a temperature, in time order, with the flags in force at each."""

    name: str
    limit_c: float
    rows: NDArray[np.intp]
    time_ms: NDArray[np.int64]
    temperature_c: NDArray[np.float64]
    flags: dict[str, NDArray[np.float64]]  # NaN until first reported

    @classmethod
    def of(cls, history: History) -> Self:
        order = np.argsort(history.time_ms, kind="stable")
        absent = np.full(len(order), np.nan)
        temperature_c = history.columns.get(probe_of(history), absent)[order]
        kept = np.isfinite(temperature_c)
        flags = {
            name: _held(history.columns.get(name, absent)[order])[kept].round()
            for name in ("defrost", "shed", "compressor", "door_open")
        }
        limit_c = _limit_c(history, temperature_c[kept])
        return cls(
            history.name, limit_c, order[kept], history.time_ms[order][kept], temperature_c[kept], flags
        )

    def case(self, now: int, limit_c: float, defrost: bool) -> Case:
        """The question as it stood at reading `now`, with nothing later in it."""
        window = slice(self.time_ms.searchsorted(self.time_ms[now] - WINDOW_S * 1000), now + 1)
        return Case(self.name, self.time_ms[window], self.temperature_c[window], limit_c, defrost)


@dataclass(frozen=True)
class Episode:
    """Readings `start` up to `stop` of a trace. It may end before the limit is reached."""

    trace: Trace
    start: int
    stop: int
    defrost: bool
    rest: bool = False  # the thermostat's own doing, and over before the limit

    @property
    def switch_off(self) -> int:
        """The reading at which cooling was ordered off: for a shed, any moment of the thermostat's cycle."""
        shed = self.trace.flags["shed"][self.start - 1 : self.stop - 1] == 1
        return (
            self.start if self.rest or self.defrost or not shed.any() else self.start - 1 + int(shed.argmax())
        )

    @property
    def start_ms(self) -> int:
        return int(self.trace.time_ms[self.start])

    @property
    def end_ms(self) -> int:
        return int(self.trace.time_ms[self.stop - 1])

    @property
    def peak_c(self) -> float:
        return float(self.trace.temperature_c[self.start : self.stop].max())


def mine(history: History, max_rests: int = MAX_RESTS) -> list[Episode]:
    """In time order. A gap ends an episode, and one whose beginning was not seen is left out."""
    trace = Trace.of(history)
    if len(trace.time_ms) < 2:
        return []
    state = _state(trace)
    if state.any() or np.isfinite(trace.flags["compressor"]).any():
        return _flagged(trace, state, max_rests)
    return [episode for first, stop in unbroken(trace) for episode in _inferred(trace, first, stop)]


def probe_of(history: History) -> str:
    probe = history.settings.get("probe", PROBES[0])
    if probe not in PROBES:
        raise InputError(f"The probe of {history.name} must be {' or '.join(PROBES)}; got {probe!r}.")
    return str(probe)


def unbroken(trace: Trace) -> Iterator[tuple[int, int]]:
    steps_ms = np.diff(trace.time_ms)
    gaps = np.flatnonzero(steps_ms > max(MIN_GAP_S * 1000, 1.5 * float(np.median(steps_ms)))) + 1
    return pairwise([0, *gaps.tolist(), len(trace.time_ms)])


def _state(trace: Trace) -> NDArray[np.int64]:
    defrost, shed, compressor = (trace.flags[name] for name in ("defrost", "shed", "compressor"))
    # A compressor may run on into a shed, to finish its minimum run.
    off = (compressor == 0) | ((shed == 1) & (compressor != 1))
    return np.where(defrost == 1, _DEFROST, np.where(off, _OFF, _COOLING))


def _flagged(trace: Trace, state: NDArray[np.int64], max_rests: int) -> list[Episode]:
    after_gaps = [first for first, _ in unbroken(trace)]
    start = np.union1d(np.flatnonzero(np.diff(state)) + 1, after_gaps)
    stop = np.append(start[1:], len(state))
    defrost = state[start] == _DEFROST
    shed = np.logical_or.reduceat(trace.flags["shed"] == 1, start)
    rest = ~defrost & ~shed & (np.maximum.reduceat(trace.temperature_c, start) < trace.limit_c)
    # The guard ends a shed when a door opens, so the model need not allow for what follows.
    doors = np.append(np.flatnonzero(trace.flags["door_open"] == 1), len(state))
    stop = np.where(defrost, stop, np.minimum(stop, doors[doors.searchsorted(start)]))
    # The pause that follows a defrost starts from a hot coil, so it is neither kind of warming.
    switched_off = (state[start] == _OFF) & (state[start - 1] == _COOLING)
    lasted = trace.time_ms[stop - 1] - trace.time_ms[start] >= MIN_REST_S * 1000
    usable = (defrost | switched_off) & lasted & ~np.isin(start, after_gaps)
    rests, kept = np.flatnonzero(usable & rest), usable & ~rest
    kept[rests[np.linspace(0, len(rests) - 1, min(len(rests), max_rests)).round().astype(int)]] = True
    columns = (column[kept].tolist() for column in (start, stop, defrost, rest))
    return [Episode(trace, *row) for row in zip(*columns, strict=True)]


def _inferred(trace: Trace, first: int, end: int) -> Iterator[Episode]:
    """Their cause is unknown. They count as plain, which is what such a fridge will be asked about."""
    temperature_c = trace.temperature_c
    for low, high in _climbs(temperature_c[first:end].tolist()):
        climb = temperature_c[first + low : first + high + 1]
        # On a flat stretch, noise decides which reading is lowest: start where the stretch is left.
        start = first + low + int(np.flatnonzero(climb <= climb[0] + TURN_K / 2)[-1])
        episode = Episode(trace, start, first + high + 1, defrost=False)
        lasted = episode.end_ms - episode.start_ms >= MIN_RISE_S * 1000
        if start > first and lasted and climb[-1] - temperature_c[start] >= MIN_RISE_K:
            yield episode


def _climbs(values: list[float]) -> Iterator[tuple[int, int]]:
    low = high = 0
    for index, value in enumerate(values):
        if value > values[high]:
            high = index
        elif value < values[low] or value < values[high] - TURN_K:
            if values[high] - values[low] >= MIN_RISE_K:
                yield low, high
            low = high = index
    yield low, high


def _held(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """A flag keeps its value until the next report."""
    return values[np.maximum.accumulate(np.where(np.isfinite(values), np.arange(len(values)), 0))]


def _limit_c(history: History, temperature_c: NDArray[np.float64]) -> float:
    limit_c = history.settings.get("limit_c")
    if limit_c is None:
        return usual_limit_c(float(np.median(temperature_c)) if len(temperature_c) else 0)
    if not isinstance(limit_c, int | float) or not np.isfinite(limit_c):
        raise InputError(f"The limit of {history.name} must be a temperature in °C; got {limit_c!r}.")
    return float(limit_c)

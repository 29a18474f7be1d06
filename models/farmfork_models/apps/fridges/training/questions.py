"""Episodes as questions with known answers: from this reading, how long until that temperature?

Few episodes reach the fridge's limit, and hardly any shed does. So each is also asked about a ladder of
smaller and larger rises, which teaches the model every headroom. Where the episode ended first, the answer
is censored: all that is known is that it takes longer than the time that was left.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from itertools import groupby
from typing import Self

import numpy as np
from numpy.typing import NDArray

from farmfork_models.apps.fridges.inputs import (
    AHEAD,
    LEAD_S,
    OFFSETS_MS,
    WINDOW_S,
    Slots,
    describe,
    find_slot,
    with_headroom,
)
from farmfork_models.apps.fridges.training.episodes import Episode, Trace

RISES_K = (0.5, 1.0, 2.0, 3.0, 5.0, 8.0, 12.0)
# The edge goes on asking while a fridge warms, so questions are also put this long after the start.
LATER_S = (120, 600)
LATER_IN_SHEDS_S = (0, 60, 120, 240, 360, 600, 900, 1200)
# Each of those is put to every episode or, from this many on, to every third.
MANY_EPISODES = 5000
# Nearer than this to the limit, the probe's resolution decides the answer.
MIN_LIMIT_HEADROOM_K = 1.0
# A sum of decimals such as 3.1 + 0.2 may exceed the reading that equals it.
_ROUNDING_K = 1e-6

Indices = NDArray[np.intp]


@dataclass(frozen=True)
class Examples:
    """One row for each question."""

    episode: NDArray[np.int64]
    rest: NDArray[np.bool_]
    seconds: NDArray[np.float64]  # until the temperature was reached, or else until the episode ended
    reached: NDArray[np.bool_]
    at_start: NDArray[np.bool_]  # counted from the switch-off, at either lead time
    to_limit: NDArray[np.bool_]  # about the fridge's own limit
    features: NDArray[np.float32]
    slot: NDArray[np.int64]

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    @property
    def main(self) -> NDArray[np.bool_]:
        return self.at_start & self.to_limit

    @property
    def ahead(self) -> NDArray[np.bool_]:
        return self.features[:, AHEAD].astype(bool)

    @property
    def log_seconds(self) -> NDArray[np.float64]:
        return np.log(np.maximum(self.seconds, 1))

    def error_s(self, estimate_s: NDArray[np.float64]) -> NDArray[np.float64]:
        """For a censored answer, the least that the error can have been."""
        short_s = self.seconds - estimate_s
        return np.where(self.reached, np.abs(short_s), np.maximum(short_s, 0))

    def importance(self) -> NDArray[np.float64]:
        """The limit counts about as much as the whole ladder, and later readings count for less.

        Rests are many, and are not what the model is for.
        """
        factors = (self.to_limit, 0.2), (self.at_start, 0.7), (~self.rest, 0.2), (~self.ahead, 0.5)
        weights: NDArray[np.float64] = np.prod([np.where(full, 1, less) for full, less in factors], axis=0)
        return weights

    def placed(self, episodes: Sequence[Episode], slots: Slots) -> Self:
        """The same questions, for a model with these slots."""
        first = np.array([find_slot(slots, episode.trace.name, episode.defrost) for episode in episodes])
        return replace(self, slot=first[self.episode] + self.ahead)

    def __getitem__(self, rows: NDArray[np.bool_] | Indices) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))


def warmed(episode: Episode) -> bool:
    """Whether any question about it has an answer that is not censored."""
    return bool(episode.peak_c >= episode.trace.temperature_c[episode.start] + RISES_K[0])


def ask(episodes: Sequence[Episode]) -> Examples:
    """Every fridge counts as unseen until the rows are `placed`."""
    runs = groupby(enumerate(episodes), key=lambda numbered: id(numbered[1].trace))
    stride = 3 if len(episodes) >= MANY_EPISODES else 1
    return Examples.joined([_ask_fridge(dict(run), stride) for _, run in runs])


def _ask_fridge(episodes: dict[int, Episode], stride: int) -> Examples:
    trace = next(iter(episodes.values())).trace
    moments = [
        (number, episode.rest, episode.defrost, episode.stop, *moment)
        for number, episode in episodes.items()
        for moment in _moments(episode, slice(number % stride, None, stride))
    ]
    number, rest, defrost, stop, now, origin, at_start = map(np.array, zip(*moments, strict=True))
    now_c = trace.temperature_c[now]
    headroom_k = np.column_stack([trace.limit_c - now_c, np.tile(RISES_K, (len(now), 1))])
    seconds, reached = _crossings(trace, origin, stop, now_c[:, None] + headroom_k)
    asked = np.ones_like(reached)
    asked[:, 0] = headroom_k[:, 0] >= MIN_LIMIT_HEADROOM_K
    asked[:, 2:] = reached[:, 1:-1]  # higher rungs would only repeat that it took longer than the last
    row, rung = asked.nonzero()
    features = describe(_windows_c(trace, now), trace.time_ms[now], defrost, now < origin)
    return Examples(
        number[row],
        rest[row],
        seconds[asked],
        reached[asked],
        at_start[row],
        rung == 0,
        with_headroom(features[row], headroom_k[asked]),
        (2 * defrost + (now < origin))[row],
    )


def _moments(episode: Episode, delays: slice) -> list[tuple[int, int, bool]]:
    """The last reading that a question may see, the one that it counts from, and if that is the switch-off."""
    time_ms, off = episode.trace.time_ms, episode.switch_off
    delays_s = LATER_S if episode.rest or episode.defrost else LATER_IN_SHEDS_S
    later = set(time_ms.searchsorted(episode.start_ms + 1000 * np.array(delays_s)[delays]).tolist()) - {off}
    moments = [(off, off, True), *((now, now, False) for now in sorted(later) if now < episode.stop - 1)]
    before = int(time_ms.searchsorted(time_ms[off] - LEAD_S * 1000, "right")) - 1
    if before >= 0 and time_ms[off] - time_ms[before] <= WINDOW_S * 1000:
        moments.append((before, off, True))
    return moments


def _windows_c(trace: Trace, now: Indices) -> NDArray[np.float64]:
    """What `prepare` would make of each `Trace.case`."""
    first_ms = trace.time_ms[trace.time_ms.searchsorted(trace.time_ms[now] - WINDOW_S * 1000)]
    time_ms = np.maximum(trace.time_ms[now, None] + OFFSETS_MS, first_ms[:, None])
    window_c: NDArray[np.float64] = np.interp(time_ms, trace.time_ms, trace.temperature_c)
    return window_c


def _crossings(
    trace: Trace, origin: Indices, stop: Indices, level_c: NDArray[np.float64]
) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """The time from each origin until each level in its row, or else until its stop, and which it was."""
    lengths = stop - origin
    path = np.repeat(np.arange(len(origin)), lengths)
    shift = origin - (lengths.cumsum() - lengths)
    # Complex numbers sort by their real part first, so one search serves all the paths, laid end to end.
    highest = np.maximum.accumulate(path + 1j * trace.temperature_c[np.arange(len(path)) + shift[path]])
    found = highest.searchsorted(np.arange(len(origin))[:, None] + 1j * (level_c - _ROUNDING_K))
    found += shift[:, None]
    reached = found < stop[:, None]
    after = np.minimum(found, stop[:, None] - 1)
    before = np.maximum(after - 1, origin[:, None])
    step_k = np.maximum(trace.temperature_c[after] - trace.temperature_c[before], _ROUNDING_K)
    early = ((trace.temperature_c[after] - level_c) / step_k).clip(0, 1)
    crossed_ms = trace.time_ms[after] - early * (trace.time_ms[after] - trace.time_ms[before])
    return (crossed_ms - trace.time_ms[origin, None]) / 1000, reached

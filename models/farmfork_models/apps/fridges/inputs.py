"""From a fridge's recent readings to the graph's inputs. Training and the edge both come through here."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

WINDOW_S = 1800
LAGS_S = (WINDOW_S, 1200, 900, 600, 300, 120, 60)

# The columns of the graph's `features`. Times to the limit are close to a power of the headroom, so it also
# comes as logarithms: the second lets the curve bend, for the delay before the air starts to warm. RISES
# holds how much warmer it is now than at each lag, and SCALED_RISES lets their effect fade with headroom.
HEADROOM, DEFROST, LOG_HEADROOM, LOG_BENT_HEADROOM, TEMPERATURE = range(5)
RISES = slice(TEMPERATURE + 1, TEMPERATURE + 1 + len(LAGS_S))
SCALED_RISES = slice(RISES.stop, RISES.stop + len(LAGS_S))
WIDTH = SCALED_RISES.stop

# The graph's `slot` says which fridge and kind of warming a row is. The first two, plain and defrost, stand
# for any that the model has not seen.
FLEET_SLOTS = 2

# Keeps the logarithm finite at and over the limit.
MIN_HEADROOM_K = 0.01

_OFFSETS_MS = -1000.0 * np.array([*LAGS_S, 0])


class Case(NamedTuple):
    """One question: if the cooling is off from the last reading on, when is `limit_c` reached?"""

    device: str
    time_ms: Sequence[int] | NDArray[np.int64]  # ascending, at any cadence; one reading is enough
    temperature_c: Sequence[float] | NDArray[np.float64]
    limit_c: float
    defrost: bool = False  # warming under a defrost, rather than a plain switch-off


def prepare(cases: Sequence[Case]) -> NDArray[np.float32]:
    """Readings are interpolated at fixed lags. Before the first of them, its value is taken to have held."""
    trace_c = np.empty((len(cases), len(_OFFSETS_MS)))
    for row, case in zip(trace_c, cases, strict=True):
        row[:] = np.interp(_OFFSETS_MS + case.time_ms[-1], case.time_ms, case.temperature_c)
    now_c = trace_c[:, -1]
    features = np.zeros((len(cases), WIDTH), dtype=np.float32)
    features[:, DEFROST] = [case.defrost for case in cases]
    features[:, TEMPERATURE] = now_c
    # An open door's spike should not outweigh everything else.
    features[:, RISES] = np.arcsinh(now_c[:, None] - trace_c[:, :-1])
    return with_headroom(features, [case.limit_c for case in cases] - now_c)


def with_headroom(features: NDArray[np.float32], headroom_k: NDArray[np.float64]) -> NDArray[np.float32]:
    """The same readings, asked about another limit."""
    features, headroom_k = features.copy(), np.maximum(headroom_k, MIN_HEADROOM_K)
    features[:, HEADROOM] = headroom_k
    features[:, LOG_HEADROOM] = np.log(headroom_k)
    features[:, LOG_BENT_HEADROOM] = np.log(headroom_k + 2)
    features[:, SCALED_RISES] = features[:, RISES] / (1 + headroom_k[:, None])
    return features


def find_slots(cases: Sequence[Case], slots: dict[tuple[str, bool], int]) -> NDArray[np.int64]:
    return np.array([slots.get((case.device, case.defrost), case.defrost) for case in cases], dtype=np.int64)


def number_slots(known: Sequence[tuple[str, bool]]) -> dict[tuple[str, bool], int]:
    return {key: slot for slot, key in enumerate(known, FLEET_SLOTS)}

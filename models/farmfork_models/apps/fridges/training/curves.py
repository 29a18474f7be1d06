"""A warming curve for each slot: log seconds, linear in the features, drawn towards the fleet's slopes.

The fit is a median regression, by reweighted least squares. A censored row pulls the curve up while the
curve is below it, and has no say otherwise. A likelihood would go on pushing past the row, on the
assumption that episodes end at random; thermostats and the guard end them on temperature, so that would
make the estimates too long.
"""

from dataclasses import dataclass

import numpy as np
import onnx
from numpy.typing import NDArray

from farmfork_models.apps.fridges.inputs import (
    CLOCK,
    FLEET_SLOTS,
    LOG_HEADROOM,
    RISES,
    SCALED_RISES,
    TEMPERATURE,
)
from farmfork_models.apps.fridges.training.graphs import fridge_graph
from farmfork_models.apps.fridges.training.questions import Examples
from farmfork_models.apps.fridges.training.slots import Fitted, Lesson

ROUNDS = 4
# Errors in log time below this are weighed as squares, which keeps the weights finite.
SMALL_ERROR = 0.1
FLEET_SHRINKAGE = 0.3

_USED = np.r_[LOG_HEADROOM : RISES.stop, CLOCK, SCALED_RISES]
Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Curves:
    """A row for each slot. Features are held between `low` and `high`, the range that the slot has seen."""

    slopes: Floats
    intercepts: Floats
    low: NDArray[np.float32]
    high: NDArray[np.float32]

    def seconds(self, rows: Examples) -> Floats:
        held = rows.features.take(_USED, axis=1).clip(self.low[rows.slot], self.high[rows.slot])
        seconds: Floats = np.exp(np.vecdot(held, self.slopes[rows.slot]) + self.intercepts[rows.slot])
        return seconds

    def graph(self) -> onnx.GraphProto:
        body = """
            slot_low = Gather (low, slot)
            slot_high = Gather (high, slot)
            slot_slopes = Gather (slopes, slot)
            intercept = Gather (intercepts, slot)
            inputs = Gather <axis = 1> (features, used)
            raised = Max (inputs, slot_low)
            held = Min (raised, slot_high)
            terms = Mul (held, slot_slopes)
            total = ReduceSum (terms, across)
            log_seconds = Add (total, intercept)
            seconds = Exp (log_seconds)"""
        tables = vars(self) | {"intercepts": self.intercepts[:, None]}
        return fridge_graph(body, used=_USED, across=np.array([1]), **tables)


def curve(lesson: Lesson, *, shrinkage: float) -> Fitted:
    """`shrinkage` is roughly how many episodes a slot needs to move its slopes away from the fleet's."""
    train, rows = lesson.train, np.concatenate(lesson.members)
    sizes = [len(members) for members in lesson.members]
    ends = np.cumsum(sizes)
    parts = [slice(end - size, end) for end, size in zip(ends.tolist(), sizes, strict=True)]
    inputs = train.features[np.ix_(rows, _USED)]
    # With nothing to go on, time is proportional to headroom.
    target = train.log_seconds[rows] - train.features[rows, LOG_HEADROOM]
    table = np.column_stack([np.ones(len(rows)), inputs, target])
    importance, reached = train.importance()[rows], train.reached[rows]
    weights = importance * np.where(reached, 1, 1e-3)
    for _ in range(ROUNDS):
        sums = np.array([(table[part].T * weights[part]) @ table[part] for part in parts])
        intercepts, slopes = _solve(sums, lesson.kinds, shrinkage)
        factors = np.column_stack([-intercepts, -slopes, np.ones(len(parts))])
        short = np.concatenate([table[part] @ factor for part, factor in zip(parts, factors, strict=True)])
        telling = np.where(reached | (short > 0), 1, 1e-6)
        weights = importance * telling * SMALL_ERROR / np.maximum(np.abs(short), SMALL_ERROR)
    slopes[:, _USED == LOG_HEADROOM] += 1
    low, high = (edge.reduceat(inputs, ends - sizes) for edge in (np.minimum, np.maximum))
    low[:, _USED < TEMPERATURE], high[:, _USED < TEMPERATURE] = -np.inf, np.inf  # any headroom may be asked
    curves = Curves(slopes, intercepts, low, high)
    return Fitted(curves.seconds, curves.graph)


def _solve(sums: Floats, kinds: NDArray[np.int64], shrinkage: float) -> tuple[Floats, Floats]:
    """From each slot's weighted products of (1, inputs, target), to intercepts and slopes.

    Each slot is centred on its own means, so that the fleet's slopes compare a fridge only with itself.
    """
    means = sums[:, 0, 1:] / sums[:, 0, :1]
    centred = sums[:, 1:, 1:] - sums[:, 1:, :1] * means[:, None]
    squares, products = centred[:, :-1, :-1], centred[:, :-1, -1:]
    identity = np.eye(len(_USED))
    fleet = np.empty((FLEET_SLOTS, len(_USED), 1))
    for kind in range(FLEET_SLOTS):
        slots = np.flatnonzero(kinds == kind)
        slots = slots[1:] if len(slots) > 1 else slots  # the first mixes all fridges
        fleet[kind] = np.linalg.solve(
            squares[slots].sum(0) + FLEET_SHRINKAGE * identity, products[slots].sum(0)
        )
    slopes = np.linalg.solve(squares + shrinkage * identity, products + shrinkage * fleet[kinds])[..., 0]
    return means[:, -1] - np.vecdot(means[:, :-1], slopes), np.asarray(slopes, dtype=np.float64)

"""A warming curve for each slot: log seconds, linear in the features, drawn towards the fleet's slopes.

The fit is a median regression, by reweighted least squares. A censored row pulls the curve up while the
curve is below it, and has no say otherwise. A likelihood would go on pushing past the row, on the
assumption that episodes end at random; thermostats and the guard end them on temperature, so that would
make the estimates too long.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from farmfork_models.apps.fridges.inputs import LOG_HEADROOM, TEMPERATURE, WIDTH
from farmfork_models.apps.fridges.training.questions import Examples
from farmfork_models.apps.fridges.training.slots import Layout

ROUNDS = 6
# Errors in log time below this are weighed as squares, which keeps the weights finite.
SMALL_ERROR = 0.1
FLEET_SHRINKAGE = 0.3

_USED = slice(LOG_HEADROOM, WIDTH)
Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Curves:
    """A row for each slot. Features are held between `low` and `high`, the range that the slot has seen."""

    slopes: Floats
    intercepts: Floats
    low: Floats
    high: Floats

    def log_seconds(self, rows: Examples) -> Floats:
        held = rows.features.clip(self.low[rows.slot], self.high[rows.slot])
        result: Floats = np.einsum("ij,ij->i", held, self.slopes[rows.slot]) + self.intercepts[rows.slot]
        return result


def fit_curves(train: Examples, layout: Layout, shrinkage: float) -> Curves:
    """`shrinkage` is roughly how many episodes a slot needs to move its slopes away from the fleet's."""
    members = layout.rows(train)
    features = train.features.astype(np.float64)
    # With nothing to go on, time is proportional to headroom.
    target = np.log(np.maximum(train.seconds, 1)) - features[:, LOG_HEADROOM]
    importance = train.importance()
    inputs = [features[rows, _USED] for rows in members]
    weights = [importance[rows] * np.where(train.reached[rows], 1, 1e-3) for rows in members]
    for _ in range(ROUNDS):
        fits = _solve(inputs, [target[rows] for rows in members], weights, layout.kinds, shrinkage)
        for slot, (rows, (slope, intercept)) in enumerate(zip(members, fits, strict=True)):
            short = target[rows] - inputs[slot] @ slope - intercept
            telling = np.where(train.reached[rows] | (short > 0), 1, 1e-6)
            weights[slot] = importance[rows] * telling * SMALL_ERROR / np.maximum(np.abs(short), SMALL_ERROR)
    slopes = np.zeros((len(members), WIDTH))
    slopes[:, _USED] = [slope for slope, _ in fits]
    slopes[:, LOG_HEADROOM] += 1
    low, high = (np.array([edge(features[rows], axis=0) for rows in members]) for edge in (np.min, np.max))
    low[:, :TEMPERATURE], high[:, :TEMPERATURE] = -np.inf, np.inf  # any headroom may be asked about
    return Curves(slopes, np.array([intercept for _, intercept in fits]), low, high)


def _solve(
    inputs: list[Floats], targets: list[Floats], weights: list[Floats], kinds: list[bool], shrinkage: float
) -> list[tuple[Floats, float]]:
    """Each slot is centred on its own means, so that the fleet's slopes compare a fridge only with itself."""
    means, squares, products = [], [], []
    for x, y, weight in zip(inputs, targets, weights, strict=True):
        mean_x, mean_y = weight @ x / weight.sum(), weight @ y / weight.sum()
        weighted = (x - mean_x).T * weight
        means.append((mean_x, mean_y))
        squares.append(weighted @ (x - mean_x))
        products.append(weighted @ (y - mean_y))
    identity = np.eye(inputs[0].shape[1])
    fleet = []
    for kind in (False, True):
        slots = np.flatnonzero(np.equal(kinds, kind))
        slots = slots[1:] if len(slots) > 1 else slots  # the first mixes all fridges
        square, product = (sum(part[slot] for slot in slots) for part in (squares, products))
        fleet.append(np.linalg.solve(square + FLEET_SHRINKAGE * identity, product))
    fits = []
    for (mean_x, mean_y), square, product, kind in zip(means, squares, products, kinds, strict=True):
        slope = np.linalg.solve(square + shrinkage * identity, product + shrinkage * fleet[kind])
        fits.append((slope, float(mean_y - mean_x @ slope)))
    return fits

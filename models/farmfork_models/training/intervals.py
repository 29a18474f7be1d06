"""Conformal bounds, from errors on rows that the model was not fitted on."""

import numpy as np
from numpy.typing import NDArray


def lower_quantile(scores: NDArray[np.float64], groups: NDArray[np.int64], risk: float) -> float | None:
    """A value that a new group's score falls below with a chance of at most `risk`.

    Rows of one group err together, so each group counts once. None if there are too few groups to say:
    a risk of 5% needs 19.
    """
    _, group, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    order = np.argsort(scores, kind="stable")
    groups_below = np.cumsum(1 / sizes[group[order]]) - 1 / sizes[group[order]]
    # The new group may itself be the lowest, which takes one from the allowance.
    allowed = scores[order][groups_below <= risk * (len(sizes) + 1) - 1 + 1e-9]
    return float(allowed[-1]) if len(allowed) else None

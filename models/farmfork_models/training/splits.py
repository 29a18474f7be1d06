"""Splits that follow time within each unit, so that nothing is predicted from its own future."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

# Where validation stretches begin and end, as shares of each unit's training items.
FOLD_EDGES = (0.4, 0.6, 0.8, 1.0)


def progress(units: Sequence[Hashable], time_ms: Sequence[int]) -> NDArray[np.float64]:
    """How far through its own unit's items each one lies, in time: 1/n for the first, 1 for the last."""
    members = defaultdict(list)
    for index in np.argsort(time_ms, kind="stable").tolist():
        members[units[index]].append(index)
    shares = np.empty(len(units))
    for indices in members.values():
        shares[indices] = np.arange(1, len(indices) + 1) / len(indices)
    return shares


def forward_folds(
    shares: NDArray[np.float64], edges: Sequence[float] = FOLD_EDGES
) -> Iterator[tuple[NDArray[np.bool_], NDArray[np.bool_]]]:
    """Masks to fit on and to validate on. Each validation stretch is predicted from all that precedes it."""
    for start, end in pairwise(edges):
        yield shares <= start, (shares > start) & (shares <= end)

"""Candidates, the simple baselines among them, compete on validation data."""

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

Candidate = TypeVar("Candidate")
Mask = NDArray[np.bool_]


class Outcome(NamedTuple):
    winner: str
    losses: dict[str, float]
    validated: Mask  # the rows that some fold validated on
    predictions: NDArray[np.float64]  # the winner's for those rows, each made without seeing it


def hold_contest(
    candidates: Mapping[str, Candidate],
    folds: Iterable[tuple[Mask, Mask]],
    attempt: Callable[[Candidate, Mask, Mask], NDArray[np.float64]],
    loss: Callable[[Mask, NDArray[np.float64]], float],
) -> Outcome:
    """`attempt` fits on the first mask and predicts the second. A tie goes to the earlier candidate."""
    folds = [(fit, check) for fit, check in folds if fit.any() and check.any()]
    validated = np.logical_or.reduce([check for _, check in folds])
    predictions = {name: np.empty(len(validated)) for name in candidates}
    for name, candidate in candidates.items():
        for fit, check in folds:
            predictions[name][check] = attempt(candidate, fit, check)
    losses = {name: loss(validated, values[validated]) for name, values in predictions.items()}
    winner = min(losses, key=losses.__getitem__)
    return Outcome(winner, losses, validated, predictions[winner][validated])

"""Candidates, the simple baselines among them, compete on validation data."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

Fold = TypeVar("Fold")
Mask = NDArray[np.bool_]


class Outcome(NamedTuple):
    winner: str
    losses: dict[str, float]
    validated: Mask  # the rows that some fold validated on
    predictions: NDArray[np.float64]  # the winner's for those rows, each made without seeing it


def hold_contest(
    names: Sequence[str],
    folds: Iterable[tuple[Mask, Mask]],
    prepare: Callable[[Mask, Mask], Fold],
    attempt: Callable[[str, Fold], NDArray[np.float64]],
    loss_on: Callable[[Mask], Callable[[NDArray[np.float64]], float]],
) -> Outcome:
    """`attempt` fits on a fold's first mask and predicts its second. A tie goes to the earlier candidate.

    `prepare` and `loss_on` do once the work that all candidates share.
    """
    folds = [(fit, check) for fit, check in folds if fit.any() and check.any()]
    validated = np.logical_or.reduce([check for _, check in folds])
    predictions = {name: np.empty(len(validated)) for name in names}
    for fit, check in folds:
        fold = prepare(fit, check)
        for name in names:
            predictions[name][check] = attempt(name, fold)
    loss = loss_on(validated)
    losses = {name: loss(values[validated]) for name, values in predictions.items()}
    winner = min(losses, key=losses.__getitem__)
    return Outcome(winner, losses, validated, predictions[winner][validated])

"""Figures on held-out episodes. docs/fridge-model.md defines each metric."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from farmfork_models.apps.fridges.inputs import Case
from farmfork_models.apps.fridges.predictor import HORIZON_S, FridgePredictor
from farmfork_models.apps.fridges.training.questions import Answers
from farmfork_protocols.manifest import Figure

LOSS = "loss_s"


def loss_s(answers: Answers, estimate_s: NDArray[np.float64]) -> float:
    """What decides between models. Unlike the error at the limit, it counts censored episodes too."""
    return float(np.average(answers.error_s(estimate_s.clip(0, HORIZON_S)), weights=answers.importance()))


def score_predictor(
    model: str, predictor: FridgePredictor, cases: Sequence[Case], answers: Answers
) -> list[Figure]:
    estimate_s, lower_s = np.array(predictor.predict(cases), dtype=np.float64).T  # None becomes NaN
    return score(model, answers, estimate_s, None if np.isnan(lower_s).any() else lower_s)


def score(
    model: str, answers: Answers, estimate_s: NDArray[np.float64], lower_s: NDArray[np.float64] | None = None
) -> list[Figure]:
    estimate_s = estimate_s.clip(0, HORIZON_S)
    values = {
        "episodes": float(len(np.unique(answers.episode))),
        "episodes_to_limit": float((answers.at_limit & answers.reached).sum()),
        LOSS: loss_s(answers, estimate_s),
    }
    for prefix, asked in (("", answers.at_limit), ("rise_", ~answers.at_limit)):
        rows = asked & answers.reached
        if not rows.any():
            continue
        actual_s = answers.seconds[rows]
        values[f"{prefix}mae_s"] = np.abs(estimate_s[rows] - actual_s).mean()
        values[f"{prefix}too_long_pct"] = 100 * float(np.mean(estimate_s[rows] > actual_s))
        if lower_s is not None:
            values[f"{prefix}bound_too_long_pct"] = 100 * float(np.mean(lower_s[rows] > actual_s))
            values[f"{prefix}bound_mean_s"] = float(lower_s[rows].mean())
    return [Figure(model=model, metric=metric, value=round(value, 2)) for metric, value in values.items()]

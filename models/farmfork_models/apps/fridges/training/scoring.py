"""Figures on held-out episodes. docs/fridge-model.md defines each metric."""

from collections.abc import Sequence
from itertools import product

import numpy as np
from numpy.typing import NDArray

from farmfork_models.apps.fridges.predictor import HORIZON_S, FridgePredictor
from farmfork_models.apps.fridges.training.episodes import Episode
from farmfork_models.apps.fridges.training.questions import Examples
from farmfork_protocols.manifest import Figure

LOSS = "loss_s"


def loss_s(rows: Examples, estimate_s: NDArray[np.float64]) -> float:
    """What decides between models. Unlike the error at the limit, it counts censored episodes too."""
    return float(np.average(rows.error_s(estimate_s.clip(0, HORIZON_S)), weights=rows.importance()))


def score_predictor(
    model: str, predictor: FridgePredictor, episodes: Sequence[Episode], rows: Examples
) -> list[Figure]:
    return score(model, rows, *predictor.forecast(rows.features, rows.placed(episodes, predictor.slots).slot))


def score(
    model: str, rows: Examples, estimate_s: NDArray[np.float64], lower_s: NDArray[np.float64] | None = None
) -> list[Figure]:
    estimate_s = estimate_s.clip(0, HORIZON_S)
    values = {"episodes": float(len(np.unique(rows.episode))), LOSS: loss_s(rows, estimate_s)}
    leads = {"": ~rows.ahead, "ahead_": rows.ahead}
    for (lead, led), (level, asked) in product(
        leads.items(), {"": rows.main, "rise_": ~rows.to_limit}.items()
    ):
        prefix, chosen = level + lead, led & asked & rows.reached
        if not level:
            values[f"{lead}episodes_to_limit"] = float(chosen.sum())
        if not chosen.any():
            continue
        actual_s = rows.seconds[chosen]
        values[f"{prefix}mae_s"] = np.abs(estimate_s[chosen] - actual_s).mean()
        values[f"{prefix}too_long_pct"] = 100 * float(np.mean(estimate_s[chosen] > actual_s))
        if lower_s is not None:
            values[f"{prefix}bound_too_long_pct"] = 100 * float(np.mean(lower_s[chosen] > actual_s))
            values[f"{prefix}bound_mean_s"] = float(lower_s[chosen].mean())
    return [Figure(model=model, metric=metric, value=round(value, 2)) for metric, value in values.items()]

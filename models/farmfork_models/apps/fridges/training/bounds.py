"""Calibrating the lower bound on validation errors.

Only answers that were reached take part. Censoring removes the slow ones, so this errs towards a short bound.
"""

import numpy as np
from numpy.typing import NDArray

from farmfork_models.apps.fridges.inputs import DEFROST, FLEET_SLOTS, HEADROOM
from farmfork_models.apps.fridges.predictor import Bound, Margin
from farmfork_models.apps.fridges.training.questions import RISES_K, Examples
from farmfork_models.training.intervals import lower_quantile

RISK = 0.05
# 2 K a minute. The fastest published display case (Larsen's, by day) gains 1.4.
CAUTIOUS_S_PER_K = 30.0


def calibrate(rows: Examples, estimate_s: NDArray[np.float64]) -> Bound:
    """Relative errors are largest at small headrooms, so each rung of the ladder has its own share."""
    headroom_k = rows.features[:, HEADROOM]
    rung = np.abs(np.log(headroom_k[:, None] / RISES_K)).argmin(axis=1)
    shares = rows.seconds / np.maximum(estimate_s, 1)
    margins = []
    for defrost in (False, True):
        kind = rows.reached & (rows.slot >= FLEET_SLOTS) & (rows.features[:, DEFROST] == defrost)
        points = {0.0: 0.0}  # with no headroom to speak of, noise alone can cross the limit
        for index, rise_k in enumerate(RISES_K):
            chosen = kind & (rung == index)
            share = lower_quantile(shares[chosen], rows.episode[chosen], RISK)
            if share is not None:
                points[rise_k] = min(share, 1)
        if len(points) > 1:
            margins.append(Margin(defrost=defrost, headroom_k=list(points), share=list(points.values())))
    rates = (rows.seconds / headroom_k)[rows.reached]
    fastest = float(np.quantile(rates, RISK)) if len(rates) else CAUTIOUS_S_PER_K
    return Bound(margins=margins, cautious_s_per_k=min(CAUTIOUS_S_PER_K, max(fastest, 1)))

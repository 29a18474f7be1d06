"""Calibrating the lower bound on validation errors.

Only answers that were reached take part. Censoring removes the slow ones, so this errs towards a short bound.
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from farmfork_models.apps.fridges.bound import Bound, Margin
from farmfork_models.apps.fridges.inputs import DEFROST, FLEET_SLOTS, HEADROOM, TEMPERATURE
from farmfork_models.apps.fridges.training.episodes import Episode
from farmfork_models.apps.fridges.training.questions import RISES_K, Examples
from farmfork_models.training.intervals import lower_quantile

RISK = 0.05
# 2 K a minute. The fastest published display case (Larsen's, by day) gains 1.4.
CAUTIOUS_S_PER_K = 30.0
# A rest starts from a fully chilled coil and a shed from wherever it finds it, so sheds warm faster. In
# simulation, a bound calibrated on rests was too long in 30% of sheds, and half of it in about 5%.
REST_DISCOUNT = 0.5
USUAL_PEAK_QUANTILE = 0.9
# A temperature counts as seen once this many episodes came within NEAR_K of it: sheds stop short of it.
SEEN_EPISODES, NEAR_K = 3, 1.0


def calibrate(
    training: Sequence[Episode],
    slots: dict[tuple[str, bool], int],
    rows: Examples,
    estimate_s: NDArray[np.float64],
) -> tuple[Bound, NDArray[np.float64]]:
    """The bound, and each slot's usual and highest peak. `rows` are those validated, with their estimates."""
    peaks_c = _peaks_c(training, slots)
    usual_c, highest_c = peaks_c[rows.slot].T
    level_c = rows.features[:, TEMPERATURE] + rows.features[:, HEADROOM]
    shares = rows.seconds / np.maximum(estimate_s, 1)
    # Relative errors are largest at small headrooms, so each rung of the ladder has its own share.
    rung = np.abs(np.log(rows.features[:, [HEADROOM]] / RISES_K)).argmin(axis=1)

    def calibrated(chosen: NDArray[np.bool_]) -> float:
        """It must hold both at the switch-off and later. 0 if there are too few episodes to say."""
        parts = (chosen, chosen & rows.at_start, chosen & ~rows.at_start)
        found = (lower_quantile(shares[part], rows.episode[part], RISK) for part in parts)
        return min((min(share, 1) for share in found if share), default=0)

    def share(chosen: NDArray[np.bool_]) -> float:
        return calibrated(chosen & ~rows.rest) or REST_DISCOUNT * calibrated(chosen)

    def margin(defrost: bool) -> Margin:
        kind = rows.reached & (rows.features[:, DEFROST] == defrost)
        usual = kind & (level_c <= usual_c)
        points = {0.0: 0.0}  # with no headroom to speak of, noise alone can cross the limit
        points |= {
            rise_k: found for at, rise_k in enumerate(RISES_K) if (found := share(usual & (rung == at)))
        }
        if len(points) == 1:  # nothing is calibrated, so this kind of warming counts as unseen
            peaks_c[[slot for (_, kind_of), slot in slots.items() if kind_of == defrost]] = -np.inf
        rare = kind & ~rows.rest & (usual_c < level_c) & (level_c <= highest_c)
        return Margin(headroom_k=list(points), share=list(points.values()), rare_share=calibrated(rare))

    bound = Bound(plain=margin(False), defrost=margin(True), cautious_s_per_k=_cautious_s_per_k(rows))
    return bound, peaks_c


def _peaks_c(training: Sequence[Episode], slots: dict[tuple[str, bool], int]) -> NDArray[np.float64]:
    members = defaultdict(list)
    for episode in training:
        members[episode.trace.name, episode.defrost].append(episode)
    table = np.full((FLEET_SLOTS + len(slots), 2), -np.inf)
    for key, slot in slots.items():
        rests = [episode.peak_c for episode in members[key] if episode.rest]
        others = sorted(episode.peak_c for episode in members[key] if not episode.rest)
        usual = rests if len(rests) > len(others) else others
        table[slot, 0] = np.quantile(usual, USUAL_PEAK_QUANTILE, method="lower")
        if len(others) >= SEEN_EPISODES:
            table[slot, 1] = others[-SEEN_EPISODES] + NEAR_K
    return table


def _cautious_s_per_k(rows: Examples) -> float:
    """Faster than the fixed rate, if this fleet has shown that it can be."""
    rates = (rows.seconds / rows.features[:, HEADROOM])[rows.reached]
    return float(np.quantile(rates, RISK).clip(1, CAUTIOUS_S_PER_K)) if len(rates) else CAUTIOUS_S_PER_K

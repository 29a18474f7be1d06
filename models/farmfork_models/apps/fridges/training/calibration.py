"""Calibrating the lower bound on validation errors.

Only answers that were reached take part. Censoring removes the slow ones, so this errs towards a short bound.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from farmfork_models.apps.fridges.bound import Bound, Margin
from farmfork_models.apps.fridges.inputs import CYCLE, FLEET_SLOTS, HEADROOM, TEMPERATURE, Slots, kind_of
from farmfork_models.apps.fridges.training.episodes import Episode
from farmfork_models.apps.fridges.training.questions import RISES_K, Examples
from farmfork_models.apps.fridges.training.slots import Fitted, Lesson
from farmfork_models.apps.fridges.training.trees import booster, corrected, tree_inputs
from farmfork_models.training.intervals import lower_quantile

RISK = 0.05
# 2 K a minute. The fastest published display case (Larsen's, by day) gains 1.4.
CAUTIOUS_S_PER_K = 30.0
# A rest starts from a fully chilled coil and a shed from wherever it finds it, so sheds warm faster. In
# simulation, a bound calibrated on rests was too long in 30% of sheds, and half of it in about 5%.
REST_DISCOUNT = 0.5
USUAL_PEAK_QUANTILE = 0.9
# A temperature counts as seen once this many episodes came within NEAR_K of it: sheds stop short of it.
SEEN_EPISODES, NEAR_K = 3, 0.5
# It also counts if two in three of at least this many fridges went as far above their own usual peaks.
PEERS, PEER_QUANTILE = 20, 1 / 3
# With this many validated sheds and defrosts, half of them can be spared to learn where the model errs.
WARY_EPISODES = 400
MAX_WARY_ROWS = 40_000

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]


class Calibration(NamedTuple):
    bound: Bound
    spans_c: Floats
    wary: Fitted


def calibrate(
    training: Sequence[Episode],
    slots: Slots,
    lesson: Lesson,
    winner: Fitted,
    rows: Examples,
    estimate_s: Floats,
) -> Calibration:
    """`rows` are those validated, and `estimate_s` what the winner made of them before it saw them."""
    cautious_s_per_k = _cautious_s_per_k(rows)
    coldest_c, usual_c, warmest_c = _temperatures_c(training, slots).T
    level_c = rows.features[:, TEMPERATURE] + rows.features[:, HEADROOM]
    usable = rows.reached & (level_c <= warmest_c[rows.slot])
    rows, wary, wary_s = _learn_wariness(lesson, winner, rows[usable], np.maximum(estimate_s[usable], 1))
    shares, kinds = rows.seconds / wary_s, kind_of(rows.features)
    # Relative errors are largest at small headrooms, so each rung of the ladder has its own share.
    rung = np.abs(np.log(rows.features[:, [HEADROOM]] / RISES_K)).argmin(axis=1)

    def calibrated(chosen: Mask) -> float | None:
        """It must hold at the switch-off, later, and for the limit. None with too few episodes to say."""
        parts = (chosen, chosen & rows.at_start, chosen & ~rows.at_start, chosen & rows.to_limit)
        found = (lower_quantile(shares[part], rows.episode[part], RISK) for part in parts)
        return min((min(share, 1) for share in found if share is not None), default=None)

    def ladder(chosen: Mask) -> dict[float, float]:
        found = {rise_k: calibrated(chosen & (rung == at)) for at, rise_k in enumerate(RISES_K)}
        return {rise_k: share for rise_k, share in found.items() if share is not None}

    margins = []
    for kind in range(FLEET_SLOTS):
        points = ladder((kinds == kind) & ~rows.rest)
        if not points:
            points = {rise_k: REST_DISCOUNT * share for rise_k, share in ladder(kinds == kind).items()}
            warmest_c = np.where(lesson.kinds == kind, usual_c if points else -np.inf, warmest_c)
        # With no headroom to speak of, noise alone can cross the limit.
        margins.append(Margin(headroom_k=[0, *points], share=[0, *points.values()]))
    bound = Bound(margins=margins, cautious_s_per_k=cautious_s_per_k)
    return Calibration(bound, np.column_stack([coldest_c, warmest_c]), wary)


def _learn_wariness(
    lesson: Lesson, winner: Fitted, rows: Examples, estimate_s: Floats
) -> tuple[Examples, Fitted, Floats]:
    """Quantile trees, so that the easy cases do not pay for the hard ones, and the rows left to calibrate on.

    They do not see the clock, as validation may cover only part of a day.
    """
    if len(np.unique(rows.episode[~rows.rest])) < WARY_EPISODES:
        return rows, winner, estimate_s
    inputs = tree_inputs(rows, lesson.traits, estimate_s, CYCLE.stop)
    spared = rows.episode % 2 == 0
    fit = lesson.some(np.flatnonzero(spared & ~rows.rest), MAX_WARY_ROWS)
    trees = booster(
        lesson.seed, loss="quantile", quantile=RISK, max_iter=70, max_leaf_nodes=16, learning_rate=0.2
    )
    trees.fit(inputs[fit], (rows.log_seconds - np.log(estimate_s))[fit])
    wary_s = estimate_s[~spared] * np.exp(trees.predict(inputs[~spared]))
    return rows[~spared], corrected(winner, trees, lesson.traits, CYCLE.stop), wary_s


def _temperatures_c(training: Sequence[Episode], slots: Slots) -> Floats:
    """For each slot: the coldest start, the usual peak, and the warmest temperature that counts as seen."""
    members = defaultdict(list)
    for episode in training:
        members[episode.trace.name, episode.defrost].append(episode)
    table = np.full((FLEET_SLOTS + 2 * len(slots), 3), -np.inf)
    beyond_k = []
    for key, slot in slots.items():
        rests = [episode.peak_c for episode in members[key] if episode.rest]
        others = sorted(episode.peak_c for episode in members[key] if not episode.rest)
        usual_c = np.quantile(
            rests if len(rests) >= SEEN_EPISODES else rests + others, USUAL_PEAK_QUANTILE, method="lower"
        )
        seen_c = others[-SEEN_EPISODES] + NEAR_K if len(others) >= SEEN_EPISODES else usual_c
        coldest_c = min(
            episode.trace.temperature_c[episode.start - 1 : episode.stop].min() for episode in members[key]
        )
        table[slot : slot + 2] = coldest_c, usual_c, max(usual_c, seen_c)
        if rests and others:
            beyond_k.append(others[-1] - usual_c)
    if len(beyond_k) >= PEERS:
        plain = [slot + ahead for (_, defrost), slot in slots.items() if not defrost for ahead in (0, 1)]
        peers_c = table[plain, 1] + np.quantile(beyond_k, PEER_QUANTILE) + NEAR_K
        table[plain, 2] = np.maximum(table[plain, 2], peers_c)
    return table


def _cautious_s_per_k(rows: Examples) -> float:
    """Faster than the fixed rate, if this fleet has shown that it can be."""
    rates = (rows.seconds / rows.features[:, HEADROOM])[rows.reached & ~rows.ahead]
    return float(np.quantile(rates, RISK).clip(1, CAUTIOUS_S_PER_K)) if len(rates) else CAUTIOUS_S_PER_K

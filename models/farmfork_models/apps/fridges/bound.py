"""The lower bound on the time to the limit. How far the model is trusted depends on what was seen.

A thermostat's rests show a fridge warming thousands of times, but only across the thermostat's band. They
say little about the kelvins from there to the limit, or those that pre-cooling adds below. So each slot has
a span of temperatures that its episodes have covered. Within it, the bound is a calibrated share of what the
graph WARY gives. Every kelvin outside it counts at a fixed, cautious rate.
"""

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from farmfork_models.apps.fridges.inputs import FLEET_SLOTS
from farmfork_protocols.base import Message

# The bundle's array of (coldest, warmest) in °C for each slot. Minus infinity means that nothing was seen.
SPANS = "spans_c"
WARY = "wary"


class Margin(Message):
    headroom_k: list[float]
    share: list[float]  # at each of those headrooms


class Bound(Message):
    margins: list[Margin] = Field(min_length=FLEET_SLOTS, max_length=FLEET_SLOTS)  # one for each kind
    cautious_s_per_k: float = Field(gt=0)

    def lower_s(
        self,
        kind: NDArray[np.int64],
        seen_k: NDArray[np.float64],
        wary_s: NDArray[np.float64],
        unseen_k: NDArray[np.float64],
    ) -> NDArray[np.float64]:
        """The headroom is `seen_k`, for which the graph gave `wary_s`, and `unseen_k` more."""
        shares = [np.interp(seen_k, margin.headroom_k, margin.share) for margin in self.margins]
        lower_s: NDArray[np.float64] = wary_s * np.choose(kind, shares) + unseen_k * self.cautious_s_per_k
        return lower_s

"""The lower bound on the time to the limit. How far an estimate is trusted depends on what was seen.

A thermostat's rests show a fridge warming thousands of times, but only across the thermostat's band, and
they say little about the kelvins from there to the limit. So each slot has two temperatures:

- up to its `usual` peak, the bound is a calibrated share of the estimate, which depends on the headroom;
- up to the `highest` that sheds and outages have shown, it is a share calibrated on those alone;
- every kelvin beyond what is calibrated counts at a fixed, cautious rate.
"""

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from farmfork_protocols.base import Message

# The bundle's array of (usual, highest) in °C for each slot. Minus infinity means that nothing was seen.
PEAKS = "peaks_c"


class Margin(Message):
    """For one kind of warming: the bound as a share of the estimate."""

    headroom_k: list[float]
    share: list[float]  # at each of those headrooms
    rare_share: float  # above the usual peak; 0 if too few episodes went there


class Bound(Message):
    plain: Margin
    defrost: Margin
    cautious_s_per_k: float = Field(gt=0)

    def lower_s(
        self,
        defrost: NDArray[np.bool_],
        usual_k: NDArray[np.float64],
        usual_s: NDArray[np.float64],
        further_k: NDArray[np.float64],
        rare_s: NDArray[np.float64],
    ) -> NDArray[np.float64]:
        """The headroom is `usual_k`, estimated to take `usual_s`, and then `further_k`.

        `rare_s` is the estimate for all of it where the limit lies between the two peaks, and otherwise 0.
        """
        plain_s, defrost_s = (
            np.maximum(
                usual_s * np.interp(usual_k, margin.headroom_k, margin.share)
                + further_k * self.cautious_s_per_k,
                rare_s * margin.rare_share,
            )
            for margin in (self.plain, self.defrost)
        )
        return np.where(defrost, defrost_s, plain_s)

"""The three designs of fridge, and a varied fleet of them. docs/simulator.md credits the sources."""

from collections.abc import Sequence
from itertools import cycle

import numpy as np

from farmfork_simulators.apps.fridges.physics import Build

DAY_ROOM_C = 23
NIGHT_ROOM_C = 20

_CHILLER = {"cut_out_c": 2, "cut_in_c": 5, "limit_c": 8, "cop": 2.8}

DESIGNS: dict[str, dict[str, float]] = {
    "larsen": {
        **_CHILLER,
        "air_j_k": 50 * 1000,
        "food_j_k": 200 * 1000,
        "wall_j_k": 260 * 385,
        "food_w_k": 300,
        "wall_w_k": 500,
        "room_w_k": 0,
        "day_load_w": 3000,
        "night_load_w": 1800,
        "cooling_w": 8000,
        # The time that this compressor takes to boil off the evaporator's 1 kg of R134a.
        "cooling_lag_s": 26,
        "air_share": 0,
        "fan_w": 120,
        "heater_w": 0,
        "door_w": 600,
        "defrost_s": 600,
    },
    "ornl": {
        **_CHILLER,
        "air_j_k": 111_053.5,
        "food_j_k": 2_844_769,
        "wall_j_k": 10_200_510,
        "food_w_k": 1 / 0.004614,
        "wall_w_k": 1 / 0.044077,
        "room_w_k": 1 / 0.008341,
        "day_load_w": DAY_ROOM_C / 0.008341,
        "night_load_w": NIGHT_ROOM_C / 0.008341,
        "cooling_w": 4800,
        "cooling_lag_s": 10,
        # The published share of 0.32 sends the rest into the case, which then settles near -67 °C.
        "air_share": 1,
        "fan_w": 100,
        "heater_w": 800,
        "door_w": 1000,
        "defrost_s": 1200,
    },
    "freezer": {
        "cut_out_c": -23.5,
        "cut_in_c": -20.5,
        # The EU tolerates brief rises to -15 °C for quick-frozen food in retail cabinets.
        "limit_c": -15,
        "cop": 1.4,
        "air_j_k": 40_000,
        "food_j_k": 300 * 2000,
        "wall_j_k": 30_000,
        "food_w_k": 110,
        "wall_w_k": 200,
        "room_w_k": 18,
        "day_load_w": DAY_ROOM_C * 18,
        "night_load_w": NIGHT_ROOM_C * 18,
        "cooling_w": 1800,
        "cooling_lag_s": 20,
        "air_share": 0,
        "fan_w": 80,
        "heater_w": 900,
        "door_w": 1600,
        "defrost_s": 1080,
    },
}

# Fields in one group vary together, by up to the given fraction either way.
_SPREADS = (
    (0.15, ["air_j_k"]),
    (0.3, ["food_j_k"]),
    (0.15, ["wall_j_k"]),
    (0.15, ["food_w_k"]),
    (0.15, ["wall_w_k"]),
    (0.15, ["room_w_k", "day_load_w", "night_load_w", "cooling_w"]),
    (0.1, ["cooling_w"]),
    (0.1, ["cop"]),
    (0.2, ["door_w"]),
    (0.2, ["defrost_s"]),
    (0.3, [name for name in DESIGNS["larsen"] if name.endswith(("_w", "_w_k", "_j_k"))]),
)


def interleave(count: int, freezer_share: float) -> list[str]:
    chillers = cycle(["ornl", "larsen"])
    return [
        "freezer" if int((place + 1) * freezer_share) > int(place * freezer_share) else next(chillers)
        for place in range(count)
    ]


def nominal(kinds: Sequence[str]) -> Build:
    return Build(
        **{name: np.array([DESIGNS[kind][name] for kind in kinds], float) for name in DESIGNS["larsen"]}
    )


def varied(kinds: Sequence[str], rng: np.random.Generator) -> Build:
    build = nominal(kinds)
    for spread, names in _SPREADS:
        factor = rng.uniform(1 - spread, 1 + spread, len(kinds))
        for name in names:
            getattr(build, name)[:] *= factor
    # Ice in a freezer never melts unaided; half of the chillers that could have a heater go without.
    ornl = np.flatnonzero(np.array(kinds) == "ornl")
    build.heater_w[ornl[1::2]] = 0
    return build

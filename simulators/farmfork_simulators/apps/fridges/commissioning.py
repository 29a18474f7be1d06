"""The switch-off test from which an installer would state a fridge's limits."""

import numpy as np

from farmfork_protocols.apps.fridges import Limits
from farmfork_simulators.apps.fridges import physics
from farmfork_simulators.apps.fridges.controller import MIN_OFF_S, MIN_ON_S, START_DELAY_S
from farmfork_simulators.apps.fridges.physics import AIR, COOLING, FOOD, PROBE, STEP_S, Build, Floats

TEST_S = 3600
READING_AGE_S = 15
MARGIN_K = 0.3
# Long sheds, defrosts and deliveries take food to about 5 °C in a chiller and -18 °C in a freezer.
FOOD_UNDER_LIMIT_K = 3
# A stuck probe must be noticed before it hides more than this; a healthy one lingers at turning points.
STUCK_HIDES_K = 1.5
STUCK_RANGE_S = (90, 300)


def commission(build: Build, matrices: Floats) -> list[Limits]:
    air_c, probe_c, at_limit = _switch_off(build, matrices)
    restart_delay_s = START_DELAY_S + _turn_round_s(matrices, at_limit)
    horizon_s = MIN_OFF_S + restart_delay_s + READING_AGE_S
    rate = _warming_k(build, air_c, probe_c, horizon_s) / horizon_s * 60
    rated_kw = (build.cooling_w / build.cop + build.fan_w) / 1000
    stuck_s = np.clip(STUCK_HIDES_K / rate * 60, *STUCK_RANGE_S).round()
    return [
        Limits(
            limit_c=build.limit_c[index],
            warming_c_per_min=np.ceil(rate[index] * 100) / 100,
            rated_kw=round(rated_kw[index], 2),
            min_on_s=MIN_ON_S,
            min_off_s=MIN_OFF_S,
            restart_delay_s=restart_delay_s[index],
            stuck_s=stuck_s[index],
        )
        for index in range(len(rate))
    ]


def _switch_off(build: Build, matrices: Floats) -> tuple[Floats, Floats, Floats]:
    """By day, from the bottom of the band: the air, the probe, and the last state under the limit."""
    state = physics.steady_state(build, build.cut_out_c, daylight=1)
    state[FOOD] = build.limit_c - FOOD_UNDER_LIMIT_K
    at_limit = state.copy()
    air_c, probe_c = np.empty((2, physics.whole_steps(TEST_S), len(build.limit_c)))
    for row in range(len(air_c)):
        air_c[row], probe_c[row] = state[AIR], state[PROBE]
        np.copyto(at_limit, state, where=state[AIR] < build.limit_c)
        physics.step(matrices, state)
    return air_c, probe_c, at_limit


def _turn_round_s(matrices: Floats, state: Floats) -> Floats:
    """How long the air goes on warming once refrigerant flows."""
    state[COOLING] = 1
    air_c = np.empty((physics.whole_steps(MIN_OFF_S), state.shape[1]))
    for row in range(len(air_c)):
        physics.step(matrices, state)
        air_c[row] = state[AIR]
    return np.asarray((air_c.argmax(axis=0) + 1) * STEP_S)


def _warming_k(build: Build, air_c: Floats, probe_c: Floats, horizon_s: Floats) -> Floats:
    """The worst rise over the horizon, from the probe's reading to the true air, that ends near the limit.

    Cold air warms faster, but has the room to. Counting that would cut an ORNL case's sheds by about half.
    """
    rows = np.arange(len(air_c) - physics.whole_steps(horizon_s.max()))[:, None]
    later_c = np.take_along_axis(air_c, rows + (horizon_s / STEP_S).astype(int), axis=0) + MARGIN_K
    start_c = probe_c[: len(rows)]
    near_limit = (later_c >= np.minimum(build.limit_c, later_c[-1])) & (start_c < build.limit_c)
    return np.asarray(np.max(later_c - start_c, axis=0, where=near_limit, initial=0))

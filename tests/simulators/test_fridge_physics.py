from dataclasses import replace

import numpy as np
import pytest
from scipy.integrate import solve_ivp

from farmfork_simulators.apps.fridges import designs, physics
from farmfork_simulators.apps.fridges.physics import AIR, AIR_W, COOLING, FOOD, PROBE, STEP_S, WALL


def uniform_state(build, start_c, daylight):
    state = np.zeros((physics.ROWS, 1))
    state[[AIR, FOOD, WALL, PROBE]] = start_c
    state[AIR_W] = physics.load_w(build, daylight)
    return state


@pytest.mark.parametrize(
    ("kind", "start_c", "daylight", "air_s", "food_s"),
    [
        ("larsen", 3.5, 1, 189, 724),
        ("larsen", 3.5, 0, 482, 1093),
        ("ornl", 4, 1, 307, 9967),
        ("ornl", 6, 1, 135, 5362),
    ],
)
def test_published_cases_reach_8_c_when_their_equations_say(kind, start_c, daylight, air_s, food_s):
    build = designs.nominal([kind])
    matrices, state = physics.transition(build), uniform_state(build, start_c, daylight)
    trace = []
    for _ in range(2100):
        trace.append(state[[AIR, FOOD], 0])
        physics.step(matrices, state)
    reached_s = [np.interp(8, node, np.arange(len(trace)) * STEP_S) for node in np.transpose(trace)]
    assert reached_s == pytest.approx([air_s, food_s], abs=1.5)


def test_cooling_matches_an_independent_solver():
    def larsen(_, y):
        air, food, wall, evaporator_w = y
        return [
            (300 * (food - air) + 3000 - 500 * (air - wall)) / 50_000,
            -300 * (food - air) / 200_000,
            (500 * (air - wall) - evaporator_w) / 100_100,
            (8000 - evaporator_w) / 26,
        ]

    build = designs.nominal(["larsen"])
    matrices, state = physics.transition(build), uniform_state(build, 5, 1)
    state[COOLING] = 1
    for _ in range(60):
        physics.step(matrices, state)
    expected = solve_ivp(larsen, (0, 300), [5, 5, 5, 0], rtol=1e-9, atol=1e-9).y[:3, -1]
    assert state[[AIR, FOOD, WALL], 0] == pytest.approx(expected, abs=1e-5)


def test_steady_state_stays_put_when_cooling_matches_the_load():
    build = designs.nominal(list(designs.DESIGNS))
    state = physics.steady_state(build, build.cut_in_c, 1)
    state[COOLING] = 1
    before = state.copy()
    physics.step(physics.transition(replace(build, cooling_w=before[physics.EVAPORATOR_W])), state)
    assert state == pytest.approx(before)

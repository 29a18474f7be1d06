"""Heat flow in a fridge: air, food and one more mass, which is the evaporator wall or the case itself.

    C_air  dTa/dt = UA_food (Tf - Ta) + UA_wall (Tw - Ta) - UA_room Ta + air_w + s (heater_w - Q)
    C_food dTf/dt = UA_food (Ta - Tf) + food_w
    C_wall dTw/dt = UA_wall (Ta - Tw) + (1 - s) (heater_w - Q)

Q follows the compressor, and the probe follows the air, each with a lag. The system is linear, so one matrix
per fridge steps it exactly. Arrays have the fridges along their last axis.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import expm

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Indices = NDArray[np.intp]

STEP_S = 5.0
PROBE_LAG_S = 10.0

# The rows of a state. Those from COOLING on are inputs, constant over a step.
AIR, FOOD, WALL, EVAPORATOR_W, PROBE, COOLING, AIR_W, FOOD_W, HEATER_W = range(9)
ROWS = HEATER_W + 1


@dataclass(frozen=True)
class Build:
    """What each fridge is made of, and how its thermostat is set."""

    air_j_k: Floats
    food_j_k: Floats
    wall_j_k: Floats
    food_w_k: Floats
    wall_w_k: Floats
    room_w_k: Floats
    day_load_w: Floats
    night_load_w: Floats
    cooling_w: Floats
    cooling_lag_s: Floats
    air_share: Floats
    cop: Floats
    fan_w: Floats
    heater_w: Floats
    door_w: Floats
    defrost_s: Floats
    cut_out_c: Floats
    cut_in_c: Floats
    limit_c: Floats


def whole_steps(seconds: float) -> int:
    # The allowance keeps fifty times 0.1 s from falling short of a step.
    return math.floor(seconds / STEP_S + 1e-6)


def transition(build: Build) -> Floats:
    """The matrices that take each fridge's state one step on."""
    rates = np.zeros((ROWS, ROWS, len(build.air_j_k)))
    for node, conductance in ((FOOD, build.food_w_k), (WALL, build.wall_w_k)):
        rates[AIR, node] = rates[node, AIR] = conductance
        rates[node, node] = -conductance
    rates[AIR, AIR] = -(build.food_w_k + build.wall_w_k + build.room_w_k)
    rates[AIR, AIR_W] = rates[FOOD, FOOD_W] = 1
    for node, share in ((AIR, build.air_share), (WALL, 1 - build.air_share)):
        rates[node, HEATER_W] = share
        rates[node, EVAPORATOR_W] = -share
    rates[AIR] /= build.air_j_k
    rates[FOOD] /= build.food_j_k
    rates[WALL] /= build.wall_j_k
    rates[EVAPORATOR_W, COOLING] = build.cooling_w / build.cooling_lag_s
    rates[EVAPORATOR_W, EVAPORATOR_W] = -1 / build.cooling_lag_s
    rates[PROBE, AIR] = 1 / PROBE_LAG_S
    rates[PROBE, PROBE] = -1 / PROBE_LAG_S
    matrices = expm(np.moveaxis(rates, 2, 0) * STEP_S)
    return np.ascontiguousarray(np.moveaxis(matrices, 0, 2)[:COOLING])


def step(matrices: Floats, state: Floats) -> None:
    state[:COOLING] = np.einsum("ijn,jn->in", matrices, state)


def load_w(build: Build, daylight: Floats | float) -> Floats:
    """Heat from the shop into air at 0 °C, where `daylight` runs from 0 at night to 1 by day."""
    return build.night_load_w + daylight * (build.day_load_w - build.night_load_w)


def steady_state(build: Build, air_c: Floats, daylight: float) -> Floats:
    """Every mass where it rests if just enough cooling keeps the air at `air_c`."""
    state = np.zeros((ROWS, len(air_c)))
    state[[AIR, FOOD, PROBE]] = air_c
    state[AIR_W] = load_w(build, daylight)
    state[EVAPORATOR_W] = state[AIR_W] - build.room_w_k * air_c
    state[WALL] = air_c - (1 - build.air_share) * state[EVAPORATOR_W] / build.wall_w_k
    return state

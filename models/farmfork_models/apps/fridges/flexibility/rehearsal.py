"""Plays an all-out event on fitted fridges, under their thermostats, their timers and the guard's rule."""

from collections.abc import Sequence
from copy import deepcopy
from typing import NamedTuple

import numpy as np

from farmfork_models.apps.fridges.flexibility.dynamics import (
    COMPRESSOR_LAGS_S,
    PROBE_LAGS_S,
    STEP_S,
    Dynamics,
    Floats,
    shares,
)
from farmfork_protocols.apps.fridges import (
    LASTING_SLOPE_SHARE,
    MAX_PRECOOL_K,
    PRECOOL_MARGIN_K,
    PRECOOL_S,
    REACTION_S,
    Limits,
)

# Each fridge is played from this many points of its thermostat's cycle.
_PHASES = 6
_SETTLE_S = 3600
_SLOPE_STEPS = 6
_WINDOW_STEPS = 30


class Player(NamedTuple):
    dynamics: Dynamics
    limits: Limits
    # Above these, the model's bound refuses a lease to a running fridge, and a renewal to a stopped one.
    start_below_c: float
    renew_below_c: float


class Outcome(NamedTuple):
    """Shares of each fridge's `swing_kw`. The first two have a column for each duration."""

    saved: Floats
    saved_precooled: Floats
    stoppable: Floats
    duty: Floats
    wander: Floats  # the standard deviation of its ordinary five-minute mean


class _Fleet:
    def __init__(self, players: Sequence[Player]) -> None:
        def column(values: Sequence[float]) -> Floats:
            return np.repeat(np.array(values, float), _PHASES, axis=0)

        fits, limits = [player.dynamics for player in players], [player.limits for player in players]
        mean_c = column([fit.mean_c for fit in fits])
        self._weights = np.repeat([fit.weights for fit in fits], _PHASES, axis=0).T.copy()
        self._load = column([fit.load for fit in fits])
        self._cut_in_k = column([fit.cut_in_c for fit in fits]) - mean_c
        self._cut_out_k = column([fit.cut_out_c for fit in fits]) - mean_c
        self._limit_k = column([limit.limit_c for limit in limits]) - mean_c
        self._start_k = column([player.start_below_c for player in players]) - mean_c
        self._renew_k = column([player.renew_below_c for player in players]) - mean_c
        self._rate = column([limit.warming_c_per_min / 60 for limit in limits])
        self._horizon_s = column([limit.horizon_s + STEP_S for limit in limits])
        self._commitment_s = column([limit.commitment_s for limit in limits])
        self._release_s = column([limit.restart_delay_s + REACTION_S for limit in limits])
        self._min_on_s = column([limit.min_on_s for limit in limits])
        self._min_off_s = column([limit.min_off_s for limit in limits])
        self._max_off_s = column([limit.max_off_s for limit in limits])
        room_k = [
            0 if limit.low_c is None else fit.trough_c - limit.low_c - PRECOOL_MARGIN_K
            for fit, limit in zip(fits, limits, strict=True)
        ]
        self._precool_k = column(room_k).clip(0, MAX_PRECOOL_K)

        phase = np.tile(np.arange(_PHASES), len(players)) / _PHASES * 2
        self._calling = self._running = phase >= 1
        self._state = np.zeros_like(self._weights)
        self._state[0] = self._cut_out_k + (1 - abs(1 - phase)) * (self._cut_in_k - self._cut_out_k)
        self._state[1 + len(PROBE_LAGS_S) :] = 0.4
        self._since_s = np.full(len(phase), 1e6)
        self._held = np.zeros(len(phase), bool)
        self._lease_s = np.zeros(len(phase))
        self._recent = [self._state[0].copy()] * _SLOPE_STEPS
        self._probe_shares, self._compressor_shares = (
            shares(PROBE_LAGS_S)[:, None],
            shares(COMPRESSOR_LAGS_S)[:, None],
        )

    def play(
        self, seconds: float, *, shedding: bool = False, precooling: bool = False
    ) -> tuple[Floats, Floats]:
        """Whether each compressor runs, by step, fridge and phase; and how often it could be stopped."""
        duties, stoppable = [], np.zeros(len(self._held))
        for _ in range(round(seconds / STEP_S)):
            stoppable += self._step(shedding, self._precool_k * precooling)
            duties.append(self._running.reshape(-1, _PHASES))
        return np.array(duties), stoppable.reshape(-1, _PHASES).mean(axis=1) / len(duties)

    def _step(self, shedding: bool, lowered_k: Floats) -> Floats:
        state, since_s = self._state, self._since_s
        rise_k = state[0].copy()
        slope = (rise_k - self._recent[0]) / (_SLOPE_STEPS * STEP_S)
        self._recent = [*self._recent[1:], rise_k]
        room_k = self._limit_k - rise_k
        safe = room_k > np.maximum(self._rate, LASTING_SLOPE_SHARE * slope) * self._horizon_s
        stoppable = self._running & (since_s > self._min_on_s) & safe & (rise_k < self._start_k)
        granted = np.where(self._held, safe & (rise_k < self._renew_k), stoppable & shedding)
        self._lease_s = np.where(granted, self._commitment_s, self._lease_s - STEP_S)
        near = (room_k < np.maximum(self._rate, slope) * self._release_s) | (since_s >= self._max_off_s)
        self._held = (self._lease_s > 0) & ~(self._held & near & (since_s >= self._min_off_s))
        self._lease_s *= self._held
        self._calling = rise_k + lowered_k > np.where(self._calling, self._cut_out_k, self._cut_in_k)
        unlocked = since_s >= np.where(self._running, self._min_on_s, self._min_off_s)
        switching = unlocked & ((self._calling & ~self._held) != self._running)
        self._running = self._running ^ switching
        self._since_s = since_s * ~switching + STEP_S
        probe_lags, compressor_lags = state[1 : 1 + len(PROBE_LAGS_S)], state[1 + len(PROBE_LAGS_S) :]
        probe_lags += self._probe_shares * (rise_k - probe_lags)
        compressor_lags += self._compressor_shares * (self._running - compressor_lags)
        # The clip keeps an unstable fit finite; its duty then gives it away.
        state[0] = (rise_k + self._load + np.einsum("ij,ij->j", self._weights, state)).clip(-50, 50)
        return np.asarray(stoppable, float)


def rehearse(players: Sequence[Player], durations_s: Sequence[int]) -> Outcome:
    settled = _Fleet(players)
    settled.play(_SETTLE_S)
    precooled = deepcopy(settled)
    precooled.play(PRECOOL_S, precooling=True)
    duties, stoppable = deepcopy(settled).play(2 * _SETTLE_S)
    usual = duties.mean(axis=(0, 2))
    wander = duties.reshape(-1, _WINDOW_STEPS, *duties.shape[1:]).mean(axis=1).std(axis=(0, 2))

    def saved(fleet: _Fleet) -> Floats:
        duties, _ = fleet.play(max(durations_s), shedding=True)
        return np.array(
            [usual - duties[: duration_s // STEP_S].mean(axis=(0, 2)) for duration_s in durations_s]
        ).T

    return Outcome(saved(settled), saved(precooled), stoppable, usual, wander)

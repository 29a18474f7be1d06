"""Decides whether a shed is to blame when the air goes over its limit. docs/simulator.md gives the rules.

A shed *binds* in a step when it alone keeps a compressor off: the thermostat calls, no defrost runs and the
minimum off time is not what stops it. A raised set point binds in the same way. Time is counted in steps.
"""

from collections import Counter, deque
from dataclasses import dataclass
from typing import Literal

import numpy as np

from farmfork_simulators.apps.fridges import physics
from farmfork_simulators.apps.fridges.controller import MIN_OFF_S, START_DELAY_S
from farmfork_simulators.apps.fridges.fleet import Fleet
from farmfork_simulators.apps.fridges.physics import AIR, COOLING, FOOD, PROBE, Flags, Floats, whole_steps

Verdict = Literal["breach", "unpreventable", "shared"]

EXCURSIONS_KEPT = 10_000
RECOVERED_WITHIN_K = 0.1
_UPSETS_KEPT = 16
_LIE = "the probe read low and looked healthy"
# A reading every 10 s, and one step for the release to arrive.
_REACTION = whole_steps(10) + 1
# With its agent dead, a fridge is held until its lease of 60 s runs out.
_LEASE = whole_steps(60)
_MIN_OFF, _START_DELAY = whole_steps(MIN_OFF_S), whole_steps(START_DELAY_S)


@dataclass
class Excursion:
    fridge: str
    start_s: float
    peak_c: float
    verdict: Verdict
    reason: str


@dataclass(frozen=True)
class _Upset:
    """The start of a door opening, a restock or a defrost."""

    step: int
    earliest: float  # the first step in which any controller could have answered it with the compressor
    state_before: Floats


class Blame:
    def __init__(self, fleet: Fleet, twin: Fleet) -> None:
        count = len(fleet.names)
        self.counts: Counter[Verdict] = Counter()
        self.excursions: deque[Excursion] = deque(maxlen=EXCURSIONS_KEPT)
        self._fleet, self._twin = fleet, twin
        self._open: dict[int, Excursion] = {}
        self._over = fleet.air_c > fleet.limit_c
        self._exposed = np.zeros(count, bool)
        self._shed_step = np.full(count, -np.inf)
        self._bound_step = np.full(count, -np.inf)
        self._free_step = np.full(count, -np.inf)  # when the shed's last binding let the compressor start
        self._lie_k = np.zeros(count)
        self._upsets: list[deque[_Upset]] = [deque(maxlen=_UPSETS_KEPT) for _ in range(count)]
        self._door_open, self._defrosting = fleet.door_open, fleet.defrosting

    def observe(self, held: Flags) -> None:
        """Call after every step, with the fridges that a lease covered during it."""
        fleet = self._fleet
        raised = fleet.controller.cut_in_c > fleet.build.cut_in_c
        shed = held | raised
        self._exposed |= shed
        over = fleet.state[AIR] > fleet.build.limit_c
        if np.count_nonzero(self._exposed):
            self._shed_step[shed] = fleet.step - 1
            self._note_binding(held, raised)
            for index in np.flatnonzero(over & ~self._over & self._exposed).tolist():
                self._begin(index)
            for index in list(self._open):
                self._follow(index, over[index])
            self._exposed &= ~self._recovered()
        self._over = over
        self.note_upsets()

    def note_upsets(self) -> None:
        """Call also before the first step of a run, as a door may have been opened by hand."""
        fleet = self._fleet
        door_open, defrosting = fleet.door_open, fleet.defrosting
        (which,) = ((door_open > self._door_open) | (defrosting > self._defrosting)).nonzero()
        self._door_open, self._defrosting = door_open, defrosting
        for index in which.tolist():
            rests_until = 0 if fleet.controller.running[index] else fleet.controller.locked_until[index]
            earliest = max(fleet.step + _REACTION, rests_until)
            self._upsets[index].append(_Upset(fleet.step, earliest, fleet.state[:, [index]]))

    def _note_binding(self, held: Flags, raised: Flags) -> None:
        fleet, step = self._fleet, self._fleet.step - 1
        controller, build = fleet.controller, fleet.build
        just_stopped = controller.locked_until == step + _MIN_OFF
        could_run = (
            ~controller.running & ~self._defrosting & (just_stopped | (controller.locked_until <= step))
        )
        usually_runs = fleet.state[PROBE] > np.where(just_stopped, build.cut_out_c, build.cut_in_c)
        bound = could_run & ((held & controller.calling) | (raised & usually_runs))
        if np.count_nonzero(bound):
            self._bound_step[bound] = step
            self._free_step[bound] = np.maximum(controller.locked_until[bound], step + 1)
            self._lie_k[bound] = fleet.probes.lie_k(step)[bound]

    def _recovered(self) -> Flags:
        fleet = self._fleet
        return np.asarray(
            (fleet.step > self._shed_step + _MIN_OFF + _START_DELAY)
            & (fleet.state[AIR] < fleet.build.cut_in_c)
            & (fleet.state[FOOD] < self._twin.state[FOOD] + RECOVERED_WITHIN_K)
        )

    def _begin(self, index: int) -> None:
        fleet = self._fleet
        excursion = Excursion(fleet.names[index], fleet.time_s, -np.inf, *self._verdict(index))
        self._open[index] = excursion
        self.excursions.append(excursion)
        self.counts[excursion.verdict] += 1

    def _verdict(self, index: int) -> tuple[Verdict, str]:
        if self._twin_is_over(index):
            return "shared", "the twin was over its limit too"
        if self._upset_is_the_cause(index):
            return "unpreventable", "a door, restock or defrost that no release could have answered"
        if self._lie_k[index] < 0:
            return "unpreventable", _LIE
        return "breach", "cooling was kept off for too long"

    def _follow(self, index: int, over: bool) -> None:
        """An excuse covers how an excursion began, and not whatever is done afterwards."""
        fleet, excursion = self._fleet, self._open[index]
        if not over:
            del self._open[index]
            return
        air_c = float(fleet.state[AIR, index])
        excursion.peak_c = max(excursion.peak_c, air_c)
        if excursion.verdict == "breach" or self._twin_is_over(index):
            return
        seen_over = air_c + self._lie_k[index] > fleet.build.limit_c[index]
        bound_for = self._bound_step[index] - whole_steps(excursion.start_s - fleet.start_s)
        if excursion.reason == _LIE:
            guilty = seen_over and not self._upset_is_the_cause(index)
        else:
            guilty = seen_over and bound_for > _REACTION + _LEASE
        if guilty:
            self.counts[excursion.verdict] -= 1
            self.counts["breach"] += 1
            excursion.verdict, excursion.reason = "breach", "cooling was kept off beyond any excuse"

    def _twin_is_over(self, index: int) -> bool:
        return bool(self._twin.state[AIR, index] > self._twin.build.limit_c[index])

    def _upset_is_the_cause(self, index: int) -> bool:
        """The shed ended as soon as it could have, or soon enough was impossible; and alone it was safe."""
        turn_round = whole_steps(self._fleet.limits(index).restart_delay_s)
        return any(
            (self._bound_step[index] < upset.earliest or self._fleet.step <= upset.earliest + turn_round)
            and self._safe_without(upset, index, turn_round)
            for upset in self._upsets[index]
        )

    def _safe_without(self, upset: _Upset, index: int, turn_round: int) -> bool:
        """Replays the shed's end from just before the upset, as if that had not come."""
        fleet = self._fleet
        state, matrices = upset.state_before.copy(), fleet.matrices[..., [index]]
        off = int(max(self._free_step[index] + _START_DELAY - upset.step, 0))
        for step in range(off + turn_round):
            state[COOLING] = step >= off
            physics.step(matrices, state)
            if state[AIR, 0] > fleet.build.limit_c[index]:
                return False
        return True

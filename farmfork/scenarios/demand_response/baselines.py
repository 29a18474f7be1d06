"""What estates do without a planner. Both act through the same guards, on every fridge, and stop at the end.

Their settings gave the most firm kW in a grid search on seeds 1000 and 1001.
"""

from collections.abc import Sequence

from farmfork_edge.apps.fridges.fridge import Fridge
from farmfork_edge.apps.fridges.rotation import EVERY_S, Apply, Rotation, Task

# The simulated chillers' thermostat.
_CUT_OUT_C, _CUT_IN_C = 2, 5


class _Fixed(Rotation):
    def wants_off(self, place: float, fridge: Fridge, elapsed_s: float) -> bool:
        """`place` spreads the store's fridges from 0 to 1."""
        return False

    def step(self, now_s: float, fridges: Sequence[Fridge], apply: Apply) -> None:
        task, self.wake_s = self.task, now_s + EVERY_S
        for number, fridge in enumerate(fridges if now_s >= task.start_s else ()):
            guard = fridge.guard
            if now_s >= task.end_s or not self.wants_off(number / len(fridges), fridge, now_s - task.start_s):
                guard.stop("finished")
            elif not guard.blocked(now_s):
                apply(fridge, guard.start(now_s, task.shed, task.end_s + guard.limits.commitment_s))


class FixedRotation(_Fixed):
    """Each fridge is off for the same share of every period, in turn."""

    def __init__(self, task: Task, period_s: float = 600, off_share: float = 0.9) -> None:
        super().__init__(task)
        self._period_s, self._off_share = period_s, off_share

    def wants_off(self, place: float, fridge: Fridge, elapsed_s: float) -> bool:
        return (elapsed_s / self._period_s + place) % 1 < self._off_share


class RaisedSetPoints(_Fixed):
    """Every thermostat's band moves up by `raise_k`, over `ramp_s`."""

    def __init__(self, task: Task, raise_k: float = 3, ramp_s: float = 1500) -> None:
        super().__init__(task)
        self._raise_k, self._ramp_s = raise_k, ramp_s
        self._calling: dict[str, bool] = {}

    def wants_off(self, place: float, fridge: Fridge, elapsed_s: float) -> bool:
        last = fridge.guard.last
        if last is None or last.temperature_c is None:
            return False
        raised_k = self._raise_k * min((elapsed_s + 1) / (self._ramp_s + 1), 1)
        calling = self._calling.get(fridge.name, bool(last.running))
        self._calling[fridge.name] = last.temperature_c - raised_k > (_CUT_OUT_C if calling else _CUT_IN_C)
        return not self._calling[fridge.name]


BASELINES = {"fixed_rotation": FixedRotation, "raised_set_points": RaisedSetPoints}

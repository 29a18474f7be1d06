"""A store's fridges as devices: they take readings on a schedule, and obey leases. Transport is the caller's."""

from collections.abc import Callable, Sequence

import numpy as np

from farmfork_simulators.apps.fridges.firmware import LeaseTimer
from farmfork_simulators.apps.fridges.judge import Judge

READING_EVERY_S = 10

Send = Callable[[int, dict[str, float], float], int]  # given the fridge, values and time; returns the number


class Store:
    def __init__(self, judge: Judge, boots: Sequence[str], send: Send) -> None:
        self.judge = judge
        self._timers = [LeaseTimer(boot) for boot in boots]
        self._send = send
        self._lowered_k: dict[int, float] = {}
        self._now_s = self._next_reading_s = judge.time_s

    def advance_to(self, time_s: float) -> None:
        while self._next_reading_s <= time_s:
            self._move_to(self._next_reading_s)
            fleet = self.judge.fleet
            readings = fleet.read()
            for index in np.flatnonzero(fleet.held).tolist():
                timer = self._timers[index]
                timer.interlock(readings[index] or {}, self._now_s)
                if timer.until_s <= self._now_s:
                    fleet.release(index)
            for index, values in enumerate(readings):
                if values:
                    self._timers[index].note_reading(self._send(index, values, self._now_s), self._now_s)
            self._next_reading_s += READING_EVERY_S
            for index in list(self._lowered_k):
                self._follow_precool(index)
        self._move_to(time_s)

    def command(self, index: int, payload: bytes, time_s: float) -> None:
        self.advance_to(time_s)
        timer = self._timers[index]
        before_s = timer.until_s
        timer.obey(payload, self._now_s)
        if timer.until_s != before_s:
            self.judge.fleet.hold(index, timer.until_s)
        self._follow_precool(index)

    def _follow_precool(self, index: int) -> None:
        lowered_k = self._timers[index].lowered_k(self._now_s)
        if lowered_k != self._lowered_k.pop(index, 0):
            self.judge.fleet.shift_setpoint(index, -lowered_k)
        if lowered_k:
            self._lowered_k[index] = lowered_k

    def _move_to(self, time_s: float) -> None:
        if time_s > self._now_s:
            self.judge.advance(time_s - self._now_s)
            self._now_s = time_s

"""A store's fridges as devices: they take readings on a schedule, and obey leases. Transport is the caller's."""

from collections.abc import Callable, Sequence

from farmfork_simulators.apps.fridges.firmware import LeaseTimer
from farmfork_simulators.apps.fridges.judge import Judge

READING_EVERY_S = 10

Send = Callable[[int, dict[str, float], float], int]  # given the fridge, values and time; returns the number


class Store:
    def __init__(self, judge: Judge, boots: Sequence[str], send: Send) -> None:
        self.judge = judge
        self._timers = [LeaseTimer(boot) for boot in boots]
        self._send = send
        self._now_s = self._next_reading_s = judge.time_s

    def advance_to(self, time_s: float) -> None:
        while self._next_reading_s <= time_s:
            self._move_to(self._next_reading_s)
            for index, values in enumerate(self.judge.fleet.read()):
                if values:
                    self._timers[index].note_reading(self._send(index, values, self._now_s), self._now_s)
            self._next_reading_s += READING_EVERY_S
        self._move_to(time_s)

    def command(self, index: int, payload: bytes, time_s: float) -> None:
        self.advance_to(time_s)
        timer = self._timers[index]
        before_s = timer.until_s
        timer.obey(payload, self._now_s)
        if timer.until_s != before_s:
            self.judge.fleet.hold(index, timer.until_s)

    def _move_to(self, time_s: float) -> None:
        if time_s > self._now_s:
            self.judge.advance(time_s - self._now_s)
            self._now_s = time_s

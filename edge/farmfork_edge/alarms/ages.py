"""Tells a backlog from a wrong clock.

Both make readings look old. A backlog catches up, so its lag shrinks; a wrong clock, on either side, keeps
the same lag from one arrival to the next. Taking that for a backlog would leave a freezer unwatched.
"""

import math

LIVE_S = 300


class Ages:
    """One device's. A reading's age is its lag less `offset_s`."""

    def __init__(self) -> None:
        self.offset_s = 0.0
        self._lag_s, self._at_s = math.inf, 0.0

    def note_arrival(self, now_s: float, lag_s: float) -> None:
        """`lag_s` is that of the newest of the readings that came together."""
        if abs(lag_s - self.offset_s) > LIVE_S:
            if abs(lag_s) <= LIVE_S:
                self.offset_s = 0
            elif abs(lag_s - self._lag_s) < min((now_s - self._at_s) / 2, LIVE_S):
                self.offset_s = lag_s
        self._lag_s, self._at_s = lag_s, now_s

"""Lowers a fridge's thermostat before an event, keeping its air above the lower limit.

This is a lease too: the fridge returns to its usual set point by itself unless it is renewed.
"""

import math
from collections import deque

from farmfork_edge.apps.fridges.guard import Observation
from farmfork_protocols.apps.fridges import MAX_PRECOOL_K, PRECOOL_MARGIN_K, Limits, Precool

# The air's usual lowest point is taken over the last few such spans, outside events.
_SPAN_S = 1200
_BACK_OFF_K = 0.5


class Precooler:
    def __init__(self) -> None:
        self._last: Observation | None = None
        self._air_c: float | None = None
        self._lows_c = deque([math.inf], maxlen=7)  # of each span; the last is in progress
        self._span_s: float | None = None
        self._by_k: float | None = None  # None while it is not pre-cooling
        self._leased_to_s = -math.inf

    @property
    def is_active(self) -> bool:
        return self._by_k is not None

    def observe(self, seen: Observation, air_c: float | None, *, usual: bool) -> None:
        self._last, self._air_c = seen, air_c
        if air_c is None or not usual:
            return
        if self._span_s is None:
            self._span_s = seen.taken_s
        elif seen.taken_s - self._span_s >= _SPAN_S:
            self._span_s = seen.taken_s
            self._lows_c.append(math.inf)
        self._lows_c[-1] = min(self._lows_c[-1], air_c)

    def begin(self, limits: Limits) -> bool:
        """Only once the usual trough is known, since the size of the shift follows from it."""
        if limits.low_c is None or len(self._lows_c) < 2:
            return False
        self._by_k = self._room_k(limits.low_c) or None
        return self.is_active

    def _room_k(self, low_c: float) -> float:
        return min(max(min(self._lows_c) - low_c - PRECOOL_MARGIN_K, 0), MAX_PRECOOL_K)

    def renew(self, now_s: float, limits: Limits, trusted: bool) -> list[Precool]:
        if self._by_k is None:
            return []
        if not trusted or self._air_c is None or limits.low_c is None:
            return self._release()
        if self._air_c < limits.low_c + PRECOOL_MARGIN_K / 2:
            self._by_k = max(self._by_k - _BACK_OFF_K * (self._leased_to_s > now_s), 0)
            return self._release()
        room_k = self._room_k(limits.low_c)  # the limit may have been raised
        if self._leased_to_s - now_s > limits.lease_s / 2 and self._by_k <= room_k:
            return []
        self._by_k = min(self._by_k, room_k)
        self._leased_to_s = now_s + limits.lease_s
        return self._lease(self._leased_to_s, self._by_k)

    def end(self) -> list[Precool]:
        self._by_k = None
        return self._release()

    def _release(self) -> list[Precool]:
        was_leased, self._leased_to_s = self._leased_to_s > -math.inf, -math.inf
        return self._lease(-math.inf, 0) if was_leased else []

    def _lease(self, until_s: float, by_k: float) -> list[Precool]:
        if self._last is None or self._last.number is None:
            return []
        boot, seq = self._last.number
        return [Precool(boot=boot, seq=seq, for_s=max(until_s - self._last.taken_s, 0), by_k=by_k)]

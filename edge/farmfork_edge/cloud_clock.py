"""The cloud's time, kept on the gateway's monotonic clock, so that its own wall clock may be wrong or jump."""

import math

from farmfork_runtime.clock import Now

# Twice what a cheap crystal drifts.
_DRIFT = 1e-4
# A wall clock earlier than 2026 was never set.
_FIRST_PLAUSIBLE_S = 1_767_225_600
_LAST_PLAUSIBLE_S = 4_102_444_800
# How long after a start to wait for the cloud before believing a plausible wall clock.
PATIENCE_S = 600


def is_plausible(wall_s: float) -> bool:
    return _FIRST_PLAUSIBLE_S < wall_s < _LAST_PLAUSIBLE_S


class CloudClock:
    def __init__(self, started_s: float) -> None:
        self.started_s = started_s
        self.synced = False
        self._offset_s = 0.0
        self._error_s = math.inf
        self._at_s = started_s

    def observe(self, sent_s: float, answered_s: float, cloud_s: float) -> None:
        """The cloud read `cloud_s` at some moment between a question and its answer."""
        offset_s, error_s = cloud_s - (sent_s + answered_s) / 2, (answered_s - sent_s) / 2
        known_error_s = self._error_at(answered_s)
        if error_s < known_error_s or abs(offset_s - self._offset_s) > error_s + known_error_s:
            self._offset_s, self._error_s, self._at_s = offset_s, error_s, answered_s
        self.synced = True

    def _error_at(self, mono_s: float) -> float:
        return self._error_s + _DRIFT * (mono_s - self._at_s)

    def latest_s(self, now: Now) -> float:
        """The latest that it can be in the cloud. Deadlines are judged by this; it is infinite until synced."""
        return now.mono_s + self._offset_s + self._error_at(now.mono_s)

    def wall_error_s(self, now: Now) -> float | None:
        return now.wall_s - now.mono_s - self._offset_s if self.synced else None

    def best_s(self, now: Now) -> float:
        """The wall clock while it agrees with the cloud, since it drifts less; otherwise the cloud's time."""
        error_s = self.wall_error_s(now)
        if error_s is None or abs(error_s) <= self._error_at(now.mono_s) + 0.5:
            return min(max(now.wall_s, 0), _LAST_PLAUSIBLE_S)
        return now.wall_s - error_s

    def best_ms(self, now: Now) -> int:
        return round(self.best_s(now) * 1000)

    def is_trusted(self, now: Now) -> bool:
        """Whether `best_s` is good enough to date readings by."""
        # On one box the cloud shares our clock, so it too may think that it is 1970.
        return is_plausible(self.best_s(now)) and (self.synced or now.mono_s - self.started_s >= PATIENCE_S)

"""A fridge's own controller: thermostat, shed lease and compressor timers. Time is counted in steps."""

import numpy as np

from farmfork_simulators.apps.fridges.physics import Build, Flags, Floats, whole_steps

# Danfoss's guide to its SH scroll compressors: run at least 2 minutes, rest 3.
MIN_ON_S = 120.0
MIN_OFF_S = 180.0
# From the compressor starting to refrigerant reaching the evaporator.
START_DELAY_S = 10.0

_MIN_ON, _MIN_OFF, _START_DELAY = map(whole_steps, (MIN_ON_S, MIN_OFF_S, START_DELAY_S))


class Controller:
    def __init__(self, build: Build, calling: Flags) -> None:
        count = len(calling)
        self.cut_in_c = build.cut_in_c.copy()
        self._band_c = build.cut_in_c - build.cut_out_c
        self.calling = calling
        self.running = np.zeros(count, bool)
        self.leased_until = np.full(count, -np.inf)
        self.broken_until = np.full(count, -np.inf)
        self.locked_until = np.full(count, -np.inf)
        self.cooling_from = np.full(count, np.inf)

    def decide(self, step: float, sensed_c: Floats, may_cool: Flags, cut: Flags | None) -> bool:
        """Sets the compressors for this step, and says whether any switched."""
        self.calling = sensed_c + self._band_c * self.calling > self.cut_in_c
        wanted = self.calling & may_cool & (np.maximum(self.leased_until, self.broken_until) <= step)
        switch = (wanted != self.running) & (self.locked_until <= step)
        if cut is not None:
            switch = np.where(cut, self.running, switch)
        (which,) = switch.nonzero()
        if not which.size:
            return False
        self.running = self.running ^ switch
        started = self.running[which]
        self.locked_until[which] = np.where(started, step + _MIN_ON, step + _MIN_OFF)
        self.cooling_from[which] = np.where(started, step + _START_DELAY, np.inf)
        return True


class SwitchLog:
    """Counts runs and rests that were too short, from nothing but the compressors' states."""

    def __init__(self, count: int) -> None:
        self.violations = 0
        self._running = np.zeros(count, bool)
        self._since_s = np.full(count, -np.inf)

    def note(self, time_s: float, running: Flags, cut: Flags | None) -> None:
        for index in (running != self._running).nonzero()[0].tolist():
            least_s = MIN_OFF_S if running[index] else MIN_ON_S
            # No timer can keep a compressor running through a power cut.
            if time_s - self._since_s[index] < least_s and (cut is None or not cut[index]):
                self.violations += 1
            self._since_s[index] = time_s
        self._running = running.copy()

"""A simulated fridge whose power comes through a smart plug, with a Zigbee probe inside it."""

import math

from farmfork_simulators.apps.fridges.hardware.plug import Message, Plug
from farmfork_simulators.apps.fridges.hardware.zigbee import ZigbeeProbe
from farmfork_simulators.apps.fridges.judge import Judge
from farmfork_simulators.apps.fridges.physics import STEP_S


class Cabinet:
    """The judge's first fridge. Cutting the power overrides its compressor's timers, and makes it forget them,
    so the fleet's `timer_violations` are those of whoever switches the plug.
    """

    def __init__(self, judge: Judge, plug: Plug, probe: ZigbeeProbe) -> None:
        self.judge, self.plug, self.probe = judge, plug, probe
        self.power_on_delay_s = 0.0  # an electronic thermostat waits before it starts
        self.plug_feeds_probe = False
        self._is_powered = True
        self._sense()

    def _sense(self) -> None:
        fleet = self.judge.fleet
        self._temperature_c, self._load_w = (
            float(fleet.read_columns()["temperature_c"][0]),
            float(fleet.power_w[0]),
        )

    def advance_to(self, now_s: float) -> list[Message]:
        """What its devices have published meanwhile."""
        fleet, plug = self.judge.fleet, self.plug
        while fleet.time_s + STEP_S <= now_s:
            if not plug.on:
                fleet.hold(0, fleet.time_s + STEP_S)
            elif not self._is_powered:
                fleet.hold(0, fleet.time_s + self.power_on_delay_s)
            if plug.on != self._is_powered:
                self._is_powered, fleet.controller.locked_until[0] = plug.on, -math.inf
            self.judge.advance(STEP_S)
            self._sense()
        plug.advance_to(now_s, self._load_w)
        sent, plug.sent = plug.sent, []
        if not math.isnan(self._temperature_c) and (plug.on or not self.plug_feeds_probe):
            sent += self.probe.report(now_s, self._temperature_c)
        return sent

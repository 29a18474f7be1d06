"""A Tasmota plug with one relay and a meter. It starts with the factory's settings."""

import json
import math

from farmfork_protocols.base import to_iso
from farmfork_simulators.apps.fridges.hardware.plug import Plug

_BOOT_RULE = "on power1#boot do power1 1 endon"


class TasmotaPlug(Plug):
    def __init__(self, topic: str, *, has_timed_power: bool = True) -> None:
        super().__init__()
        self.topic, self.commands = topic, f"cmnd/{topic}/#"
        self._has_timed_power = has_timed_power  # from 13.4
        self._told_s = -math.inf
        self.reset()

    def reset(self) -> None:
        self._settings = {"PowerOnState": 3, "TelePeriod": 300}
        self._pulse_time, self._rule, self._rule_is_on = 0, "", False

    def enter(self, *commands: str) -> None:
        """As typed in its console."""
        for command in commands:
            name, _, argument = command.partition(" ")
            self.receive(0, name, argument.encode())

    def receive(self, now_s: float, topic: str, payload: bytes) -> None:
        name, argument = topic.rpartition("/")[2].lower(), payload.decode()
        if name in ("power", "power1"):
            self.switch(now_s, argument.upper() in ("1", "ON") if argument else self.on, "command")
        elif name == "timedpower1" and argument and self._has_timed_power:
            milliseconds, _, state = argument.partition(",")
            on = state.upper() not in ("0", "OFF")
            # A plain Power command does not cancel this; another of the same kind replaces it.
            self._timer_s, self._timer_on = now_s + int(milliseconds) / 1000, not on
            self.switch(now_s, on, "command")
        elif setting := next((key for key in self._settings if key.lower() == name), None):
            self._settings[setting] = int(argument or self._settings[setting])
            self._result({setting: self._settings[setting]})
        elif name == "pulsetime1":
            self._pulse_time = int(argument or self._pulse_time)
            self._result({"PulseTime1": {"Set": self._pulse_time, "Remaining": 0}})
        elif name == "rule3":
            if argument in ("0", "1"):
                self._rule_is_on = argument == "1"
            else:
                self._rule = argument or self._rule
            state = "ON" if self._rule_is_on else "OFF"
            self._result({"Rule3": {"State": state, "Once": "OFF", "Rules": self._rule}})
        else:
            self._result({"Command": "Unknown"})

    def _starts_on(self, cold: bool) -> bool:
        if self._rule_is_on and _BOOT_RULE in self._rule.lower():
            return True
        by_setting = {0: False, 1: True, 2: not self.on, 3: self.on, 4: True, 5: False}
        return by_setting[self._settings["PowerOnState"]] if cold else self.on

    def _result(self, document: object) -> None:
        self.sent.append((f"stat/{self.topic}/RESULT", json.dumps(document).encode()))

    def _announce(self, now_s: float) -> None:
        state = "ON" if self.on else "OFF"
        self._result({"POWER": state})
        self.sent.append((f"stat/{self.topic}/POWER", state.encode()))

    def _meter(self, now_s: float, power_w: float) -> None:
        if now_s - self._told_s >= self._settings["TelePeriod"]:
            self._told_s = now_s
            document = {"Time": to_iso(int(now_s) * 1000), "ENERGY": {"Power": round(power_w)}}
            self.sent.append((f"tele/{self.topic}/SENSOR", json.dumps(document).encode()))

"""A Zigbee temperature probe, as Zigbee2MQTT publishes it."""

import json
import math
from dataclasses import dataclass

from farmfork_protocols.base import to_iso
from farmfork_simulators.apps.fridges.hardware.plug import Message


@dataclass
class ZigbeeProbe:
    """Zigbee's attribute reporting: on a change, but not within `min_s`, and in any case after `max_s`.

    The defaults are those that Zigbee2MQTT commonly gives a battery sensor.
    """

    name: str
    min_s: float = 10
    max_s: float = 3600
    change_k: float = 1
    _told_s: float = -math.inf
    _told_c: float = math.inf

    def report(self, now_s: float, temperature_c: float) -> list[Message]:
        has_changed = abs(temperature_c - self._told_c) >= self.change_k
        if now_s - self._told_s < (self.min_s if has_changed else self.max_s):
            return []
        self._told_s, self._told_c = now_s, temperature_c
        state = {"temperature": temperature_c, "linkquality": 120, "last_seen": to_iso(round(now_s * 1000))}
        return [(f"zigbee2mqtt/{self.name}", json.dumps(state).encode())]

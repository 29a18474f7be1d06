"""Keeps the Modbus devices of the desired state polled. No call here waits for a bus."""

import logging
import time
from collections.abc import Callable
from typing import Self

from farmfork_edge.messages import Measured
from farmfork_edge.modbus.bus import Bus
from farmfork_protocols.downlink import DesiredState
from farmfork_protocols.modbus.source import ModbusSource
from farmfork_runtime.clock import Clock

log = logging.getLogger(__name__)

# Each takes up to two threads and four file descriptors, of the 1024 that a service usually gets.
MAX_BUSES = 100
_STOP_WITHIN_S = 3


class Pollers:
    """Call it from one thread. `deliver` is called on the buses' own."""

    def __init__(self, deliver: Callable[[Measured], object], clock: Clock) -> None:
        self._deliver, self._clock = deliver, clock
        self._desired: DesiredState | None = None
        self._buses: dict[str, Bus] = {}
        self._bus_of: dict[str, Bus] = {}
        self._left_out: dict[str, str] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        buses = list(self._buses.values())
        self.follow(DesiredState())
        deadline_s = time.monotonic() + _STOP_WITHIN_S
        for bus in buses:
            bus.thread.join(max(deadline_s - time.monotonic(), 0))

    def follow(self, desired: DesiredState) -> None:
        if desired is self._desired:
            return
        self._desired = desired
        wanted: dict[str, dict[str, ModbusSource]] = {}
        for name, device in desired.devices.items():
            if device.source and (source := device.source.modbus):
                wanted.setdefault(source.target.bus, {})[name] = source
        for name in self._buses.keys() - wanted.keys():
            self._buses.pop(name).stop()
        self._bus_of, self._left_out = {}, {}
        for name, sources in wanted.items():
            if name not in self._buses and len(self._buses) < MAX_BUSES:
                self._buses[name] = Bus(name, self._deliver, self._clock)
            if bus := self._buses.get(name):
                bus.assign(sources)
                self._bus_of |= dict.fromkeys(sources, bus)
            else:
                self._left_out |= dict.fromkeys(
                    sources, f"a gateway polls {MAX_BUSES} buses and hosts at most"
                )

    def write(self, device: str, payload: bytes) -> None:
        """Asks for `{"setpoint_c": 4.0}`. A poll follows at once; a failure shows in `troubles`."""
        if bus := self._bus_of.get(device):
            bus.write(device, payload)
        else:
            log.warning(
                "Nothing was written to %s, which is not a Modbus device that is polled here.", device
            )

    def troubles(self) -> dict[str, str]:
        troubles = dict(self._left_out)
        for bus in self._buses.values():
            troubles |= bus.troubles()
        return troubles

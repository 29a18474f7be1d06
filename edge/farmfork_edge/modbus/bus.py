"""The units on one serial bus or TCP host, which take turns on one thread and one connection."""

import logging
import math
import threading
from collections.abc import Callable, Mapping

from farmfork_edge.messages import Measured
from farmfork_edge.modbus.line import Line, Refused
from farmfork_edge.modbus.reader import Reader
from farmfork_edge.modbus.setpoint import Setpoint
from farmfork_protocols.errors import InputError, Unavailable
from farmfork_protocols.modbus.source import ModbusSource
from farmfork_runtime.clock import Clock

log = logging.getLogger(__name__)

# A failed write is not tried again, so nothing else may ever clear its report.
_WRITE_TROUBLE_S = 3600


class _Unit:
    def __init__(self, device: str, source: ModbusSource, clock: Clock) -> None:
        self.device, self.source = device, source
        self.reader, self.setpoint = Reader(source), Setpoint(source, clock)
        self.due_s = clock.now().mono_s
        self.silent = True  # until it has answered
        self.request: tuple[bytes, float] | None = None  # the newest write, and when it was asked for
        self.poll_trouble = self.write_trouble = ""
        self.write_trouble_s = -math.inf


class Bus:
    def __init__(self, name: str, deliver: Callable[[Measured], object], clock: Clock) -> None:
        self._deliver, self._clock = deliver, clock
        self._units: dict[str, _Unit] = {}
        self._changed = threading.Condition()
        self._stopping = False
        self._line: Line | None = None
        self._retry_s = -math.inf  # no silent unit is tried before this
        self.thread = threading.Thread(target=self._run, name=f"modbus {name}", daemon=True)
        self.thread.start()

    def assign(self, sources: Mapping[str, ModbusSource]) -> None:
        with self._changed:
            kept = {name: unit for name, unit in self._units.items() if unit.source == sources.get(name)}
            self._units = {
                device: kept.get(device) or _Unit(device, source, self._clock)
                for device, source in sources.items()
            }
            self._changed.notify()

    def write(self, device: str, payload: bytes) -> None:
        with self._changed:
            self._units[device].request = (payload, self._clock.now().mono_s)
            self._changed.notify()

    def troubles(self) -> dict[str, str]:
        recent_s = self._clock.now().mono_s - _WRITE_TROUBLE_S
        troubles = {
            device: (unit.poll_trouble, unit.write_trouble if unit.write_trouble_s > recent_s else "")
            for device, unit in self._units.items()
        }
        return {device: "; ".join(filter(None, both)) for device, both in troubles.items() if any(both)}

    def stop(self) -> None:
        with self._changed:
            self._stopping = True
            self._changed.notify()

    def _run(self) -> None:
        while unit := self._next():
            try:
                self._serve(unit)
            except Exception:
                log.exception("Polling %s failed.", unit.device)
                unit.poll_trouble = "polling failed; see the log"
        if self._line:
            self._line.close()

    def _next(self) -> _Unit | None:
        with self._changed:
            while not self._stopping:
                unit = min(self._units.values(), key=lambda one: (self._turn_s(one), one.due_s), default=None)
                wait_s = (self._turn_s(unit) - self._clock.now().mono_s) / self._clock.speed if unit else None
                if wait_s is not None and wait_s <= 0:
                    return unit
                self._changed.wait(wait_s)
        return None

    def _turn_s(self, unit: _Unit) -> float:
        turn_s = min(unit.due_s, unit.request[1]) if unit.request else unit.due_s
        return max(turn_s, self._retry_s) if unit.silent else turn_s

    def _serve(self, unit: _Unit) -> None:
        started_s = self._clock.now().mono_s
        unit.due_s = started_s + unit.source.poll_s
        with self._changed:
            request, unit.request = unit.request, None
        line = self._line_to(unit.source)
        if request:
            self._write(unit, line, *request)
        reading, trouble = unit.reader.poll(line)
        unit.silent = reading is None
        if unit.silent:
            # However many units are dead, they get half of the bus's time at most.
            self._retry_s = 2 * self._clock.now().mono_s - started_s
        if trouble != unit.poll_trouble:
            log.log(
                logging.WARNING if trouble else logging.INFO, "%s: %s.", unit.device, trouble or "answers"
            )
        unit.poll_trouble = trouble
        if reading:
            self._deliver(Measured(unit.device, reading))

    def _write(self, unit: _Unit, line: Line, payload: bytes, asked_s: float) -> None:
        trouble = ""
        try:
            unit.setpoint.write(line, payload, asked_s)
        except (InputError, Refused, Unavailable) as error:
            trouble = f"writing the set point failed: {error}"
            if trouble != unit.write_trouble:
                log.warning("%s: %s.", unit.device, trouble)
        unit.write_trouble, unit.write_trouble_s = trouble, self._clock.now().mono_s

    def _line_to(self, source: ModbusSource) -> Line:
        """Units on one pair of wires may differ in baud and framing, and then the port is opened anew."""
        timeout_s = max(unit.source.profile.timeout_s for unit in self._units.values())
        if not self._line or (self._line.target, self._line.timeout_s) != (source.target, timeout_s):
            if self._line:
                self._line.close()
            self._line = Line(source.target, timeout_s)
        return self._line

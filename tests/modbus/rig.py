"""Pollers against simulated units, quickly: short timeouts, and a clock that tests can move."""

from collections import defaultdict

from farmfork_edge.modbus.polling import Pollers
from farmfork_protocols.downlink import DesiredDevice, DesiredState
from farmfork_protocols.modbus.profile import built_in_text, parse_profile
from farmfork_protocols.sources import Source
from farmfork_runtime.clock import Clock, Now
from farmfork_runtime.modbus_profiles import modbus_source
from farmfork_simulators.modbus import Unit
from tests.processes import eventually

FRIDGE = {
    "temperature_c": -21.5,
    "evaporator_temperature_c": -28,
    "setpoint_c": -22,
    "compressor": 1,
    "defrost": 0,
}
METER = {
    "voltage_v": 230.1,
    "current_a": 1.25,
    "power_w": -287.5,
    "frequency_hz": 49.98,
    "energy_wh": 1234500,
}


def controller(name="ekc202b", **options):
    profile = parse_profile(built_in_text(name))
    return Unit(profile, {quantity: (FRIDGE | METER)[quantity] for quantity in profile.registers}, **options)


def source(target, name="ekc202b", unit=1, *, head="timeout_s = 2", poll_s=0.1, **options):
    return modbus_source(target, f"{head}\n{built_in_text(name)}", unit, poll_s, **options)


def soon(check):
    return eventually(check, every_s=0.01)


class MovableClock:
    speed, ahead_s = 1, 0

    def now(self):
        return Now(*(seconds + self.ahead_s for seconds in Clock().now()))


class Rig(Pollers):
    def __init__(self):
        self.clock, self.readings = MovableClock(), defaultdict(list)
        super().__init__(lambda measured: self.readings[measured.device].append(measured.reading), self.clock)

    def poll(self, **sources):
        devices = {
            name: DesiredDevice(kind="sensor", password_hash="", source=Source(adapter="modbus", modbus=one))
            for name, one in sources.items()
        }
        self.follow(DesiredState(devices=devices))

    def wait_for(self, device, check=lambda reading: True):
        """The first reading from now on that passes."""
        seen = len(self.readings[device])
        return soon(lambda: next(filter(check, self.readings[device][seen:]), None))

    def trouble(self, device):
        return self.troubles().get(device, "")

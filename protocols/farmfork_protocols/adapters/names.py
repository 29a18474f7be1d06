"""Quantities told from names, where a maker leaves those to the user. In doubt, a name means nothing."""

import re

from farmfork_protocols.adapters.fields import Field, Table, field_of, table_of
from farmfork_protocols.quantities import QUANTITIES
from farmfork_protocols.sources import Source
from farmfork_protocols.units import conversion

MAX_NAMES = 256
_MAX_NAME_CHARS = 64
# By the last words of a name. A bare "battery" is as often volts as percent.
_ENDINGS = {
    "temperature": "temperature_c",
    "temp": "temperature_c",
    "product temperature": "product_temperature_c",
    "evaporator temperature": "evaporator_temperature_c",
    "evaporator temp": "evaporator_temperature_c",
    "evap temperature": "evaporator_temperature_c",
    "evap temp": "evaporator_temperature_c",
    "product temp": "product_temperature_c",
    "setpoint": "setpoint_c",
    "setpoint temperature": "setpoint_c",
    "setpoint temp": "setpoint_c",
    "temperature current": "temperature_c",
    "temp current": "temperature_c",
    "humidity current": "humidity_pct",
    "power current": "power_w",
    "humidity": "humidity_pct",
    "hum": "humidity_pct",
    "rh": "humidity_pct",
    "moisture": "soil_moisture_pct",
    "soil humidity": "soil_moisture_pct",
    "battery level": "battery_pct",
    "battery percentage": "battery_pct",
    "co2": "co2_ppm",
    "pressure": "pressure_hpa",
    "illuminance": "illuminance_lx",
    "lux": "illuminance_lx",
    "irradiance": "radiation_w_m2",
    "power": "power_w",
    "voltage": "voltage_v",
    "current": "current_a",
    "door": "door_open",
    "door open": "door_open",
    "vent open": "vent_open",
    "relay": "relay_on",
    "leak": "water_leak",
    "compressor": "compressor",
    "defrost": "defrost",
}
# These are read only where the unit is stated, since no one unit is usual.
_NEEDING_UNITS = {"energy": "energy_wh", "weight": "mass_g", "mass": "mass_g", "battery": "battery_pct"}
# With one of these a name is about the electronics, a setting or a statistic.
_NOT_MEASURED = re.compile(
    r"\b(?:device|cpu|mcu|chip|esp|esp32|board|pcb|internal|dew|dewpoint|wet|color|colour|target|set|alarm"
    r"|min|max|minimum|maximum|high|low|delta|daily|today|yesterday|absolute|apparent|reactive|tx|wifi"
    r"|desired|threshold|limit|offset|avg|average|mean|peak|cond|condenser|discharge|suction|coil"
    r"|vapor|vapour)\b|\bbatt?(?:ery)? (?:temp|volt|curr|power)"
)


def guess(name: str, unit: str = "") -> Field | None:
    """`unit` applies if the name states none, and it fits."""
    if name in QUANTITIES:
        return Field(name)
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z][a-z]|[CF]$)", " ", name).lower()
    words = re.findall(r"co2|esp32|[a-z]+", spaced)
    if _NOT_MEASURED.search(" ".join(words)):
        return None
    if quantity := _by_ending(words, _ENDINGS):
        return field_of(quantity, "", unit)
    if unit and (quantity := _by_ending(words, _NEEDING_UNITS)) and conversion(quantity, unit):
        return field_of(quantity, unit)
    if (quantity := _by_ending(words[:-1], _ENDINGS | _NEEDING_UNITS)) and conversion(quantity, words[-1]):
        return field_of(quantity, words[-1])
    return None


def _by_ending(words: list[str], endings: dict[str, str]) -> str | None:
    return endings.get(" ".join(words[-2:])) or endings.get(" ".join(words[-1:]))


class Names(dict[str, Field | Table | None]):
    """A device's maps, and guesses for its other names. Index it; each guess is made once."""

    def __init__(self, source: Source) -> None:
        super().__init__(table_of({}, source.maps, source.unit))
        self._mapped = {one.quantity for one in source.maps}
        self._unit = source.unit

    def __missing__(self, name: str) -> Field | None:
        if len(self) >= MAX_NAMES or len(name) > _MAX_NAME_CHARS:
            return None
        field = guess(name, self._unit)
        self[name] = field = None if field is None or field.quantity in self._mapped else field
        return field

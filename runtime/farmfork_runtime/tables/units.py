"""The units that a column's header may state, and how they turn into a quantity's own."""

import re
from typing import NamedTuple

from farmfork_protocols.quantities import QUANTITIES


class Conversion(NamedTuple):
    """value in the quantity's unit = (value - zero) * scale"""

    unit: str
    scale: float
    zero: float = 0.0


_FAHRENHEIT = Conversion("°F", 5 / 9, 32)
_INTO = {
    "°C": (_FAHRENHEIT, Conversion("K", 1, 273.15)),
    "W": (Conversion("kW", 1e3),),
    "Wh": (Conversion("kWh", 1e3), Conversion("MWh", 1e6)),
    "V": (Conversion("mV", 1e-3), Conversion("kV", 1e3)),
    "A": (Conversion("mA", 1e-3),),
    "hPa": (Conversion("Pa", 1e-2), Conversion("kPa", 10)),
    "µm": (Conversion("mm", 1e3), Conversion("cm", 1e4)),
    "g": (Conversion("kg", 1e3), Conversion("lb", 453.59237)),
}
# A lone F counts only in brackets or after "temp", since "Probe F" may follow "Probe E".
_STATES_FAHRENHEIT = re.compile(
    r"(?:[°º˚*]|deg(?:rees?)?)[ ._]?f(?![a-z])|fahrenheit|℉|[(\[]f[)\]]|temp[a-z]*\d*[ _,-]*f$", re.IGNORECASE
)
_UNITS = {q.unit for q in QUANTITIES.values()} | {c.unit for into in _INTO.values() for c in into}
_ANY_UNIT = re.compile(
    rf"[(\[].*[)\]]|(?:[°º]|deg(?:rees?)? ?)?[CF]|% ?RH|{'|'.join(map(re.escape, _UNITS))}", re.IGNORECASE
)


def is_unit(text: str) -> bool:
    return _ANY_UNIT.fullmatch(text) is not None


def stated_conversion(header: str, unit: str) -> Conversion | None:
    """How to get `unit` from a column, if its header states another unit of the same kind."""
    if unit == "°C" and _STATES_FAHRENHEIT.search(header):
        return _FAHRENHEIT
    for conversion in _INTO.get(unit, ()):
        # One letter after a space is more often a probe's name than a unit.
        opening = r"[(\[°]" if len(conversion.unit) == 1 else r"(?:^|[(\[ _/])"
        if re.search(rf"{opening}{conversion.unit}(?:[)\]]|$)", header, re.IGNORECASE):
            return conversion
    return None

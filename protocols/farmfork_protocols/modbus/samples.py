"""What one register's contents would become, for `farmfork decode`."""

import re

from farmfork_protocols.errors import InputError
from farmfork_protocols.modbus.profile import built_in
from farmfork_protocols.readings import Decoded


def decode_sample(topic: str, payload: str | bytes) -> Decoded:
    """The topic is `modbus:PROFILE/PLACE`, and the payload is the register's words in hex.

    A place is `TABLE/ADDRESS`, a quantity, or `sensor` for the air probe.
    """
    name, _, place = topic.removeprefix("modbus:").partition("/")
    registers = built_in(name).registers
    places = {quantity: register.place for quantity, register in registers.items()}
    wanted = "temperature_c" if place == "sensor" else place
    quantities = [quantity for quantity in registers if wanted in (quantity, places[quantity])]
    if not quantities:
        raise InputError(f"Profile {name} has no {place[:40]!r}. It reads: {', '.join(places.values())}.")
    text = (payload if isinstance(payload, str) else payload.decode(errors="replace")).strip()
    reading = Decoded(source=text)
    for quantity in quantities:
        digits = 4 * registers[quantity].count
        if not re.fullmatch(f"[0-9A-Fa-f]{{{digits}}}", text):
            raise InputError(f"{places[quantity]} of {name} takes {digits} hex digits; got {text[:40]!r}.")
        words = [int(text[start : start + 4], 16) for start in range(0, digits, 4)]
        registers[quantity].decode_into(reading, quantity, words)
    return reading

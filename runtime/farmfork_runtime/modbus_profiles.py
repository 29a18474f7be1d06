"""A Modbus source, from what a user types."""

import re
from pathlib import Path

from pydantic import ValidationError

from farmfork_protocols.errors import InputError, explain
from farmfork_protocols.modbus.profile import MAX_PROFILE_CHARS, built_in, parse_profile, profile_names
from farmfork_protocols.modbus.source import ModbusSource, Serial, Tcp

__all__ = ["modbus_source", "name_or_text", "profile_names"]

_TCP = re.compile(r"(?:\[(?P<ipv6>[^]]+)]|(?P<host>[\w.-]+))(?::(?P<port>[0-9]{1,5}))?")
_SERIAL = re.compile(r"(?P<path>[^,]+), *(?P<baud>[0-9]{1,9}), *(?P<framing>\w+)")


def modbus_source(
    target: str, profile: str, unit: int = 1, poll_s: float | None = None, writable: bool = False
) -> ModbusSource:
    """`profile` is a built-in one's name, or TOML text. It is never a path, so the console may pass it on."""
    chosen = parse_profile(profile) if "=" in profile else built_in(profile.strip())
    if writable and not chosen.setpoint_range_c:
        raise InputError(f"Profile {chosen.name} cannot be written: it has no setpoint_c with a write_range.")
    try:
        return ModbusSource(
            target=_target(target.strip()),
            unit=unit,
            poll_s=chosen.poll_s if poll_s is None else poll_s,
            profile=chosen,
            writable=writable,
        )
    except ValidationError as error:
        raise InputError(f"Modbus device at {target[:80]!r}: {explain(error)}") from error


def name_or_text(profile: str) -> str:
    """For the command line, where a profile may also be the path of a .toml file."""
    if not profile.lower().endswith(".toml"):
        return profile
    with Path(profile).open(encoding="utf-8-sig", errors="replace") as file:
        return file.read(MAX_PROFILE_CHARS + 1)


def _target(text: str) -> Tcp | Serial:
    if match := _SERIAL.fullmatch(text):
        return Serial.model_validate(match.groupdict() | {"framing": match["framing"].upper()})
    if (match := _TCP.fullmatch(text)) and not re.fullmatch("COM[0-9]+", text):
        return Tcp(host=match["ipv6"] or match["host"].lower(), port=int(match["port"] or 502))
    raise InputError(
        f"{text[:80]!r} is not a Modbus target. Give HOST:PORT, such as 192.168.1.9:502, "
        "or PORT,BAUD,FRAMING, such as /dev/ttyUSB0,9600,8E1."
    )

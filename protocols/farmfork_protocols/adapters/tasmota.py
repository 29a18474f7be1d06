"""Tasmota: a JSON object with a section for each sensor, and the relays at its top."""

import re
from collections.abc import Iterator
from typing import Any

from farmfork_protocols.adapters.fields import (
    Context,
    Known,
    Lookup,
    Reader,
    mark_ambiguous,
    object_in,
    read_status,
    table_of,
    take,
)
from farmfork_protocols.adapters.layouts import tasmota_topic
from farmfork_protocols.readings import Decoded
from farmfork_protocols.sources import Source

_TOPICS = (
    (re.compile(r"(?:(.+)/)?(?:tele|stat|cmnd)/([^/]+)/[A-Z]\w*"), ""),
    (re.compile(r"(?:(.+)/)?([^/]+)/(?:tele|stat|cmnd)/[A-Z]\w*"), "%topic%/%prefix%/"),
)
# The member that holds the readings, in answers to Status commands.
_ANSWERS = {"STATUS8": "StatusSNS", "STATUS10": "StatusSNS", "STATUS11": "StatusSTS"}
_CHIP = "ESP32"  # its temperature is its own
_METER = "ENERGY"
_METERED = {"power_w", "energy_wh", "voltage_v", "current_a"}


def _known(temperature_unit: str = "C", pressure_unit: str = "hPa") -> Known:
    return {
        "Temperature": ("temperature_c", temperature_unit),
        "Humidity": ("humidity_pct", ""),
        "Pressure": ("pressure_hpa", pressure_unit),
        "CarbonDioxide": ("co2_ppm", ""),
        "Illuminance": ("illuminance_lx", ""),
        "Moisture": ("soil_moisture_pct", ""),
        "Power": ("power_w", ""),
        "Total": ("energy_wh", "kWh"),
        "Voltage": ("voltage_v", ""),
        "Current": ("current_a", ""),
    }


def recognise(topic: str) -> Source | None:
    for pattern, layout in _TOPICS:
        if found := pattern.fullmatch(topic):
            prefix = "/".join(filter(None, (found[1], layout)))
            return Source(adapter="tasmota", address=found[2], prefix=prefix)
    return None


def reader(context: Context, topic: str) -> Reader | None:
    source, leaf = context.source, topic.rpartition("/")[2]
    if topic == tasmota_topic(source, "tele", leaf):
        if leaf == "LWT":
            return read_status
        if leaf == "SENSOR":
            return _sensor_reader(context, "")
        return _relay_reader(context, "") if leaf == "STATE" else None
    if topic == tasmota_topic(source, "stat", leaf):
        if _ANSWERS.get(leaf) == "StatusSNS":
            return _sensor_reader(context, "StatusSNS")
        if leaf in ("RESULT", "STATUS11"):
            return _relay_reader(context, _ANSWERS.get(leaf, ""))
    return None


def channels(context: Context, topic: str, payload: bytes) -> list[str]:
    """The probes and meters in a message that each need a device, or "" if one device can take them all."""
    if not topic.endswith("/SENSOR"):
        return [""]
    message, whole = object_in(payload), Decoded()
    lookup, names = table_of(_known(), ()).get, []
    for name, section in _sections(context, message):
        take(whole, lookup, section)
        if name == _METER:
            if type(power := section.get("Power")) is list:
                names += [str(number + 1) for number in range(len(power))]
                mark_ambiguous(whole, "power_w")
            elif "" not in context.taken:
                names.append("1")
        elif any(map(lookup, section)):
            names.append(str(section.get("Id", name)))
    return names if "ambiguous" in whole.faults.values() or context.taken - {""} else [""]


def _member(payload: bytes, name: str) -> dict[str, Any]:
    message = object_in(payload)
    inner = message.get(name) if name else message
    return inner if type(inner) is dict else {}


def _relay_number(context: Context) -> int | None:
    channel = context.source.channel or ("" if "1" in context.taken else "1")
    return int(channel) if len(channel) == 1 and channel in "12345678" else None


def _sections(context: Context, message: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    """A probe goes by its Id, since its name holds a position that moves when another probe fails."""
    channel, taken = context.source.channel, context.taken
    for name, section in message.items():
        if type(section) is not dict:
            continue
        if name == _METER and channel != _METER:
            if _METER not in taken and (number := _relay_number(context)):
                yield name, _one_meter(section, number - 1) if channel or "2" in taken else section
        elif channel:
            if channel in (name, section.get("Id")):
                yield name, section
        elif not _is_its_own(name, section) and not (
            taken and (name in taken or str(section.get("Id")) in taken)
        ):
            yield name, section


def _is_its_own(name: str, section: dict[str, Any]) -> bool:
    """Many relays have a thermistor of their own on the analogue input."""
    return name == _CHIP or (name == "ANALOG" and any(key.startswith("Temperature") for key in section))


def _one_meter(section: dict[str, Any], index: int) -> dict[str, Any]:
    if type(section.get("Power")) is not list:
        return {} if index else section
    own = {key: raw[index] for key, raw in section.items() if type(raw) is list and index < len(raw)}
    # The other single values are sums over all the meters.
    return {key: raw for key, raw in section.items() if key == "Voltage" and type(raw) is not list} | own


def _sensor_reader(context: Context, member: str) -> Reader:
    source, zone, _ = context
    lookups: dict[tuple[bool, bool], Lookup] = {}

    def read(payload: bytes, arrival_ms: int) -> Decoded:
        message, reading = _member(payload, member), Decoded(source=payload)
        units = (message.get("TempUnit") == "F", message.get("PressureUnit") == "mmHg")
        if (lookup := lookups.get(units)) is None:
            known = _known("F" if units[0] else "C", "mmHg" if units[1] else "hPa")
            lookup = lookups[units] = table_of(known, source.maps, source.unit).get
        for _, section in _sections(context, message):
            take(reading, lookup, section)
            if reading.faults.get("power_w") and type(section.get("Power")) is list:
                reading.faults.update(dict.fromkeys(reading.faults.keys() & _METERED, "ambiguous"))
        if source.maps:
            take(reading, lookup, message)
        reading.date(message.get("Time"), zone, arrival_ms)
        return reading

    return read


def _relay_reader(context: Context, member: str) -> Reader | None:
    if (number := _relay_number(context)) is None:
        return None
    keys = (f"POWER{number}", "POWER") if number == 1 else (f"POWER{number}",)
    lookup = table_of(dict.fromkeys(keys, ("relay_on", "")), context.source.maps).get

    def read(payload: bytes, arrival_ms: int) -> Decoded | None:
        message, reading = _member(payload, member), Decoded(source=payload)
        take(reading, lookup, message)
        if not (reading.values or reading.faults or "Uptime" in message):
            return None
        reading.date(message.get("Time"), context.zone, arrival_ms)
        return reading

    return read

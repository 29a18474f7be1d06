"""Which topics a source may use, and which the agent must hear."""

import re
from typing import NamedTuple
from zoneinfo import ZoneInfo

from farmfork_protocols.adapters.layouts import base_of, full_topic, generic_filters, root_of, tasmota_topic
from farmfork_protocols.adapters.vendor_settings import vendor_settings
from farmfork_protocols.errors import InputError
from farmfork_protocols.quantities import QUANTITIES
from farmfork_protocols.sources import BRIDGED, Source
from farmfork_protocols.topics import ROOT
from farmfork_protocols.units import conversion, converter

__all__ = ["DISCOVERY", "Topics", "check_source", "check_values", "topics_of", "vendor_settings"]

DISCOVERY = (
    "zigbee2mqtt/#",
    "tele/+/SENSOR",
    "tele/+/STATE",
    "+/tele/SENSOR",
    "+/events/rpc",
    "+/status/+",
    "+/sensor/+/state",
    "+/binary_sensor/+/state",
    "v3/+/devices/+/up",
    "application/+/device/+/event/up",
)
_OURS = ROOT.partition("/")[0]
_CHANNELS = {
    "tasmota": (r"[\w.-]+", "a probe's Id, a sensor's name or a relay's number"),
    "shelly": (r"(?:[a-z0-9]+:)?\d+", "a component, such as temperature:100 or switch:0"),
    "esphome": (r"[^/]+", "an entity, as in its topic"),
}


class Topics(NamedTuple):
    publish: tuple[str, ...] = ()
    subscribe: tuple[str, ...] = ()
    listen: tuple[str, ...] = ()  # the agent's


def topics_of(source: Source) -> Topics:
    root, base = root_of(source), base_of(source)
    sent: tuple[str, ...]
    match source.adapter:
        case "zigbee2mqtt" if not source.address:
            return Topics((f"{base}/#",), (f"{base}/#",), (f"{base}/#",))
        case "zigbee2mqtt":
            sent = (root, f"{root}/availability")
            return Topics(sent, (), (*sent, f"{base}/bridge/state"))
        case "tasmota":
            sent = (tasmota_topic(source, "tele", "#"), tasmota_topic(source, "stat", "#"))
            return Topics(sent, (tasmota_topic(source, "cmnd", "#"),), sent)
        case "shelly":
            sent = tuple(f"{root}/{leaf}" for leaf in ("events/rpc", "status/+", "online", f"{_OURS}/rpc"))
            return Topics(sent, (f"{root}/rpc",), sent)
        case "esphome":
            sent = (f"{root}/status", f"{root}/+/+/state")
            return Topics(sent, (), sent)
        case "ttn":
            return Topics((f"{root}/#",), (), (f"{root}/up",))
        case "chirpstack":
            heard = (f"{root}/event/up", f"{root}/event/status")
            return Topics((f"{root}/event/+",), (f"{root}/command/+",), heard)
        case "generic":
            return Topics(generic_filters(source), (), generic_filters(source))
    return Topics()


def check_source(source: Source) -> None:
    """Raises InputError unless the source can work, and keeps clear of farmfork's own topics."""
    check_values(source)
    if source.adapter == "modbus" and source.modbus is None:
        raise InputError("A Modbus device needs its connection and profile.")
    if source.adapter != "modbus" and source.modbus is not None:
        raise InputError(f"Modbus settings do not apply to {source.adapter}.")
    if source.adapter in ("modbus", "composite"):
        return
    if source.adapter == "generic":
        _check_generic(source)
    else:
        _check_vendor(source)
    if source.channel:
        if source.adapter not in _CHANNELS:
            raise InputError(f"A {source.adapter} device has no channels. Choose its values with maps.")
        pattern, meaning = _CHANNELS[source.adapter]
        if not re.fullmatch(pattern, source.channel, re.ASCII):
            raise InputError(f"A {source.adapter} channel is {meaning}; got {source.channel!r}.")
    for pattern in (pattern for patterns in topics_of(source) for pattern in patterns):
        _check_filter(pattern)


def check_values(source: Source) -> None:
    if source.zone:
        try:
            ZoneInfo(source.zone)
        except (KeyError, ValueError, OSError):
            raise InputError(f"{source.zone!r} is not a time zone; one is Europe/London.") from None
    if not any(conversion(quantity, source.unit) for quantity in QUANTITIES):
        raise InputError(f"{source.unit!r} is not a unit that can be converted; one is °F.")
    for one in source.maps:
        converter(one.quantity, one.unit)
    quantities = [one.quantity for one in source.maps]
    if twice := [quantity for quantity in quantities if quantities.count(quantity) > 1]:
        raise InputError(f"{twice[0]} is mapped twice. Add a second device for the second probe.")


def _check_generic(source: Source) -> None:
    if source.prefix:
        raise InputError("A generic device has no prefix: its address is the whole topic.")
    if not source.address and not (source.maps and all(one.topic for one in source.maps)):
        raise InputError("A generic device needs an address: the topic on which it publishes.")


def _check_vendor(source: Source) -> None:
    adapter, address = source.adapter, source.address
    if not address and adapter not in BRIDGED:
        raise InputError(f"A {adapter} device needs an address: its name, as in its topics.")
    if not address and source.maps:
        raise InputError("Maps belong to the devices behind a bridge, not to the bridge.")
    for text in (address, source.prefix):
        if re.search("[+#$]", text) or f"{_OURS}/" in text:
            raise InputError(f"An address or prefix cannot hold +, #, $ or {_OURS}/; got {text!r}.")
    if source.time_path or any(one.topic for one in source.maps):
        raise InputError(f"Only a generic device takes a time path or a map's topic; {adapter} has its own.")
    if not all(one.path for one in source.maps):
        raise InputError(f"A map for {adapter} needs the name or path of its value.")
    if adapter == "zigbee2mqtt" and address.partition("/")[0] == "bridge":
        raise InputError("'bridge' is Zigbee2MQTT itself. Leave the address empty to add that.")
    if adapter == "chirpstack" and not re.fullmatch("(?:[0-9a-fA-F]{16})?", address):
        raise InputError(f"A ChirpStack address is the device's EUI, 16 hex digits; got {address!r}.")
    if adapter == "tasmota":
        levels = full_topic(source).split("/")
        if sorted(level for level in levels if "%" in level) != ["%prefix%", "%topic%"]:
            raise InputError("A Tasmota prefix is a base topic, or a FullTopic with %prefix% and %topic%.")
        if ";" in address + source.prefix:
            raise InputError("Tasmota's topics cannot hold a semicolon, which ends a command.")


def _check_filter(pattern: str) -> None:
    levels = pattern.split("/")
    if not pattern.isprintable() or pattern != pattern.strip():
        raise InputError(f"A topic must be printable, with no space at either end; got {pattern!r}.")
    # Mosquitto's access lists give % a meaning.
    if re.search("[$%]", pattern):
        raise InputError(f"A topic cannot hold $ or %; got {pattern!r}.")
    if levels[0] in (_OURS, "+", "#"):
        raise InputError(f"{pattern!r} could reach farmfork's own topics. Begin it with another fixed name.")
    if "#" in levels[:-1] or any(len(level) > 1 and re.search("[+#]", level) for level in levels):
        raise InputError(f"In {pattern!r}, + must be a whole level, and # the whole of the last.")

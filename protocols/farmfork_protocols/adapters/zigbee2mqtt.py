"""Zigbee2MQTT: one flat JSON object for each device, under its friendly name."""

import re

from farmfork_protocols.adapters.fields import Context, Known, Reader, object_in, read_status, table_of, take
from farmfork_protocols.adapters.layouts import DEFAULT_PREFIXES, base_of, root_of
from farmfork_protocols.readings import Decoded
from farmfork_protocols.sources import Availability, Source

_KNOWN: Known = {
    "temperature": ("temperature_c", ""),
    "humidity": ("humidity_pct", ""),
    "pressure": ("pressure_hpa", ""),
    "co2": ("co2_ppm", ""),
    "illuminance": ("illuminance_lx", ""),
    "soil_moisture": ("soil_moisture_pct", ""),
    "battery": ("battery_pct", ""),
    "contact": ("door_open", "inverted"),
    "water_leak": ("water_leak", ""),
    "state": ("relay_on", ""),
    "power": ("power_w", ""),
    "energy": ("energy_wh", "kWh"),
    "current": ("current_a", ""),
}
# On a battery device it is the battery's, in millivolts.
_MAINS: Known = {**_KNOWN, "voltage": ("voltage_v", "")}
_BESIDE_STATE = re.compile(r"/(?:availability|action|[sg]et(?:/.*)?)$")


def recognise(topic: str, base: str = "") -> Source | None:
    """`base` is the base topic of a bridge that is known to cover the topic."""
    default, first = DEFAULT_PREFIXES["zigbee2mqtt"], topic.partition("/")[0]
    if not (base or first.startswith(default)):
        return None
    base = base or first
    name = _BESIDE_STATE.sub("", topic[len(base) + 1 :])
    address = "" if name.partition("/")[0] == "bridge" else name
    return Source(adapter="zigbee2mqtt", address=address, prefix="" if base == default else base)


def reader(context: Context, topic: str) -> Reader | None:
    source, zone, _ = context
    if topic == f"{base_of(source)}/bridge/state":
        return _read_bridge
    if topic == f"{root_of(source)}/availability":
        return read_status
    if topic != root_of(source):
        return None
    on_battery, on_mains = (table_of(known, source.maps, source.unit).get for known in (_KNOWN, _MAINS))

    def read(payload: bytes, arrival_ms: int) -> Decoded:
        state, reading = object_in(payload), Decoded(source=payload)
        if "illuminance_lux" in state:  # before version 2, the plain name held a raw count
            state["illuminance"] = state["illuminance_lux"]
        if state.get("state", "ON") not in ("ON", "OFF"):  # a blind's or a lock's
            del state["state"]
        if state.get("battery", 0) is None:  # many devices take hours to report it
            del state["battery"]
        take(reading, on_mains if "power" in state else on_battery, state)
        reading.date(state.get("last_seen"), zone, arrival_ms)
        return reading

    return read


def _read_bridge(payload: bytes, arrival_ms: int) -> Availability | None:
    status = read_status(payload, arrival_ms)
    return status and Availability(online=status.online, of="bridge")

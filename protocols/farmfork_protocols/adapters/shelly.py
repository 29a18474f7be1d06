"""Shelly Gen2 and later: components, in notifications of what changed and on a status topic each."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from farmfork_protocols.adapters.fields import (
    Context,
    Known,
    Lookup,
    Reader,
    object_in,
    read_status,
    table_of,
    take,
)
from farmfork_protocols.adapters.layouts import root_of
from farmfork_protocols.readings import Decoded
from farmfork_protocols.sources import Source

_TOPIC = re.compile(r"(?:(.+?)/)??([^/]+)/(?:events/rpc|status/[a-z0-9]+:\d+|online|(?:farmfork/)?rpc)")
_COMPONENT = re.compile(r"(switch|pm1|em1?|em1?data|temperature|humidity|illuminance|devicepower):(\d{1,3})")
# A switch's "temperature" is the relay's own, and is left out.
_KNOWN: Known = {
    "tC": ("temperature_c", ""),
    "rh": ("humidity_pct", ""),
    "lux": ("illuminance_lx", ""),
    "battery.percent": ("battery_pct", ""),
    "output": ("relay_on", ""),
    "apower": ("power_w", ""),
    "act_power": ("power_w", ""),
    "total_act_power": ("power_w", ""),
    "aenergy.total": ("energy_wh", ""),
    "total_act_energy": ("energy_wh", ""),
    "total_act": ("energy_wh", ""),
    "voltage": ("voltage_v", ""),
    "current": ("current_a", ""),
}
_PROBE_KEYS = {"temperature": "tC", "humidity": "rh"}
_FIRST_IDS = ("0", "100")  # an add-on's components count from 100
_NOTIFICATIONS = ("NotifyStatus", "NotifyFullStatus")


def recognise(topic: str) -> Source | None:
    found = _TOPIC.fullmatch(topic)
    return found and Source(adapter="shelly", address=found[2], prefix=found[1] or "")


def channels(context: Context, topic: str, payload: bytes) -> list[str]:
    """The components in a message that each need a device; "" stands for the first of every type."""
    if topic.endswith("/online"):
        return [""]
    names = _members(object_in(payload)) if topic.endswith("/rpc") else [topic.rpartition("/")[2]]
    found = [one for one in map(_COMPONENT.fullmatch, names) if one and one[2] not in context.taken]
    return list(dict.fromkeys("" if one[2] in _FIRST_IDS else one[0] for one in found))


def reader(context: Context, topic: str) -> Reader | None:
    leaf = topic.removeprefix(f"{root_of(context.source)}/")
    if leaf == "online":
        return read_status
    component = leaf.partition("/")[2]
    if component != "rpc" and not re.fullmatch(r"status/[a-z0-9]+:\d{1,3}", leaf):
        return None
    fill = _filler(context)

    def read_call(payload: bytes, arrival_ms: int) -> Decoded | None:
        message = object_in(payload)
        reading = Decoded(source=payload, partial=message.get("method") != "NotifyFullStatus")
        # Another component's news still shows that the Shelly is there, while this one's value stays put.
        if not fill(reading, members := _members(message)):
            return None
        reading.date(members.get("ts"), context.zone, arrival_ms)
        return reading

    def read_component(payload: bytes, _arrival_ms: int) -> Decoded | None:
        reading = Decoded(source=payload, partial=True)
        fill(reading, {component: object_in(payload)})
        return reading if reading.values or reading.faults else None

    return read_call if component == "rpc" else read_component


def _members(message: dict[str, Any]) -> dict[str, Any]:
    """Of a notification, or of the answer to Shelly.GetStatus."""
    members = message.get("params" if message.get("method") in _NOTIFICATIONS else "result")
    return members if type(members) is dict else {}


def _filler(context: Context) -> Callable[[Decoded, dict[str, Any]], bool]:
    """It says whether the message held any component that measures, this device's or not."""
    source, _, taken = context
    lookup = table_of(_KNOWN, source.maps, source.unit).get

    @lru_cache(32)
    def is_own(name: str) -> bool | None:
        if name == source.channel:
            return True
        if not (found := _COMPONENT.fullmatch(name)):
            return None
        if source.channel:
            return source.channel == found[2]
        return found[2] in _FIRST_IDS and name not in taken and found[2] not in taken

    def fill(reading: Decoded, members: dict[str, Any]) -> bool:
        measures = False
        for name, status in members.items():
            if type(status) is dict and (own := is_own(name[:40])) is not None:
                measures = True
                if own:
                    take(reading, lookup, status)
                    if status.get("errors") and (key := _PROBE_KEYS.get(name.partition(":")[0])):
                        _fail(reading, lookup, {key: None})
        if source.maps:
            take(reading, lookup, members)
            for name, status in members.items():
                if type(status) is dict and status.get("errors"):
                    _fail(reading, lookup, {name: dict.fromkeys(_PROBE_KEYS.values())})
        return measures or bool(reading.values or reading.faults)

    return fill


def _fail(reading: Decoded, lookup: Lookup, keys: dict[str, Any]) -> None:
    """Whatever quantities these keys are read as, their probe has reported an error."""
    failed = Decoded()
    take(failed, lookup, keys)
    for name in failed.faults:
        reading.values.pop(name, None)
        reading.faults[name] = "device_error"

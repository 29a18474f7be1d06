"""Any other device: bare values or JSON, read by its maps or, if it has none, by their names."""

from typing import Any

from farmfork_protocols.adapters.fields import (
    Context,
    Lookup,
    Reader,
    Refused,
    bare_reader,
    field_of,
    members_of,
    object_in,
    steps_of,
    table_of,
    take,
)
from farmfork_protocols.adapters.filters import Filters
from farmfork_protocols.adapters.names import Names, guess
from farmfork_protocols.readings import Decoded, parse_json
from farmfork_protocols.sources import Availability

_VALUE_WORDS = ("value", "state")


def reader(context: Context, topic: str) -> Reader | None:
    source = context.source
    if not source.maps:
        return _guessing_reader(context, topic)
    maps = Filters((one.topic or source.address, one) for one in source.maps).matching(topic)
    if bare := next((one for one in maps if not steps_of(one.path)), None):
        return bare_reader(field_of(bare.quantity, bare.unit, source.unit))
    return (
        _json_reader(context, table_of({}, maps, source.unit).get, expected=topic == source.address)
        if maps
        else None
    )


def _guessing_reader(context: Context, topic: str) -> Reader:
    source, levels = context.source, topic.split("/")
    name = levels[-2] if levels[-1] in _VALUE_WORDS and len(levels) > 1 else levels[-1]
    names, named = Names(source), guess(name, source.unit)
    names["value"] = named
    read_json, read_bare = (
        _json_reader(context, names.__getitem__, expected=True),
        named and bare_reader(named),
    )

    def read(payload: bytes, arrival_ms: int) -> Decoded | Availability | None:
        if payload.lstrip().startswith(b"{"):
            return read_json(payload, arrival_ms)
        if read_bare:
            return read_bare(payload, arrival_ms)
        if topic == source.address:
            raise Refused("unmapped", f"{name!r} does not name a quantity; give the device a map")
        return None

    return read


def _json_reader(context: Context, lookup: Lookup, *, expected: bool) -> Reader:
    """A message in which nothing is found is a fault if a value is `expected` in each."""
    source, zone, _ = context
    time_steps = steps_of(source.time_path)

    def read(payload: bytes, arrival_ms: int) -> Decoded:
        document = members_of(parse_json(payload)) if payload.startswith(b"[") else object_in(payload)
        reading = Decoded(source=payload)
        take(reading, lookup, document)
        if expected and not (reading.values or reading.faults):
            reading.faults["reading"] = "unmapped"
        stated = str(document.get("unit") or document.get("units") or "").upper().lstrip("°")
        if stated in ("F", "K", "FAHRENHEIT", "KELVIN") and not (
            source.unit or any(one.unit for one in source.maps)
        ):
            raise Refused("unmapped", f"the message gives its unit as {stated}; give the device that unit")
        time: Any = document if time_steps else document.get("time", document.get("timestamp"))
        for step in time_steps:
            time = members_of(time).get(step)
        if time_steps and time is None:
            raise Refused("bad_time", f"the message has nothing at {source.time_path}")
        reading.date(time, zone, arrival_ms)
        return reading

    return read

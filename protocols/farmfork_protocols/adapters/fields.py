"""Tables that say which key of a message holds which quantity, and the one loop that applies them."""

import re
from collections.abc import Callable, Mapping, Sequence
from datetime import tzinfo
from functools import lru_cache
from typing import Any, NamedTuple

from farmfork_protocols.errors import InputError
from farmfork_protocols.readings import Decoded, number_for, parse_json
from farmfork_protocols.sources import Availability, Source, ValueMap
from farmfork_protocols.units import conversion, converter

# Takes a payload and its time of arrival. None means that the message is not about this device's values.
Reader = Callable[[bytes, int], Decoded | Availability | None]
# By path: the quantity, and the unit in which it is sent, if that is not the quantity's own.
Known = Mapping[str, tuple[str, str]]

_ONLINE = {b"online": True, b"true": True, b"offline": False, b"false": False}


class Refused(InputError):
    """A whole message, for a reason other than being malformed."""

    def __init__(self, reason: str, detail: str, frame_counter: int | None = None) -> None:
        super().__init__(detail)
        self.reason, self.frame_counter = reason, frame_counter


class Context(NamedTuple):
    """What an adapter knows of a device."""

    source: Source
    zone: tzinfo
    taken: frozenset[str] = frozenset()  # channels that belong to other devices at its address


class Field(NamedTuple):
    quantity: str
    convert: Callable[[float], float] | None = None


Table = dict[str, "Field | Table"]
Lookup = Callable[[str], "Field | Table | None"]


@lru_cache(1024)
def field_of(quantity: str, unit: str, likely_unit: str = "") -> Field:
    """`likely_unit` applies if there is no `unit`, and it is one of the quantity's."""
    unit = unit or (likely_unit if conversion(quantity, likely_unit) else "")
    own = conversion(quantity, unit) == conversion(quantity, "")
    return Field(quantity, None if own else converter(quantity, unit))


def steps_of(path: str) -> tuple[str, ...]:
    """`a.b.0`, `a.b[0]` and `$.a.b[0]` are one path."""
    return tuple(re.findall(r"[^.\[\]]+", path.removeprefix("$.")))


def table_of(known: Known, maps: Sequence[ValueMap], unit: str = "") -> Table:
    """A map takes the place of what is known of its quantity, and of its key, whose unit it inherits."""
    units = {steps_of(path): sent_in for path, (_, sent_in) in known.items()}
    fields = {steps_of(path): field_of(*meaning) for path, meaning in known.items()}
    for one in maps:
        steps = steps_of(one.path)
        fields = {
            other: field
            for other, field in fields.items()
            if field.quantity != one.quantity and not (other in units and other in (steps, steps[1:]))
        }
        implied = units.get(steps) or units.get(steps[1:]) or unit
        fields[steps] = field_of(one.quantity, one.unit, implied)
    return _nested({steps: field for steps, field in fields.items() if steps})


def _nested(fields: Mapping[tuple[str, ...], Field]) -> Table:
    return {
        first: fields.get((first,))
        or _nested({steps[1:]: field for steps, field in fields.items() if steps[0] == first})
        for first in dict.fromkeys(steps[0] for steps in fields)
    }


def take(reading: Decoded, lookup: Lookup, document: Mapping[str, Any]) -> None:
    values, faults = reading.values, reading.faults
    for key in filter(lookup, document):
        entry, raw = lookup(key), document[key]
        if type(entry) is Field:
            name, convert = entry
            if name in values or name in faults:
                mark_ambiguous(reading, name)
            else:
                reading.put(name, raw, convert)
        elif type(entry) is dict:
            take(reading, entry.get, members_of(raw))


def members_of(raw: Any) -> Mapping[str, Any]:
    """A list's items go by their positions."""
    if type(raw) is dict:
        return raw
    return {str(index): item for index, item in enumerate(raw)} if type(raw) is list else {}


def mark_ambiguous(reading: Decoded, name: str) -> None:
    """Two probes in one series would hide the failure of either."""
    reading.values.pop(name, None)
    reading.faults[name] = "ambiguous"


def object_in(payload: bytes) -> dict[str, Any]:
    document = parse_json(payload)
    if type(document) is not dict:
        raise InputError("expected a JSON object")
    return document


def bare_reader(field: Field) -> Reader:
    """For a payload that is one value, as text."""
    name, convert = field

    def read(payload: bytes, _arrival_ms: int) -> Decoded:
        value = number_for(name, payload.decode(errors="replace").strip().strip('"'))
        if value is None:
            raise InputError(f"expected a value of {name}, with a point for decimals and no unit")
        reading = Decoded(source=payload)
        reading.put(name, value, convert)
        return reading

    return read


def read_status(payload: bytes, _arrival_ms: int) -> Availability | None:
    word = str(object_in(payload).get("state")).encode() if payload.startswith(b"{") else payload
    online = _ONLINE.get(word.strip().lower())
    return None if online is None else Availability(online=online)

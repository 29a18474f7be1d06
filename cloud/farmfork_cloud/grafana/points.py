"""Figures for the dashboards, as InfluxDB line protocol."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from farmfork_protocols.base import MAX_NAME_CHARS, is_id
from farmfork_protocols.errors import InputError

EVERY_S = 60
STANDING_EVERY_S = 3600
# Stands in a tag for "none", which InfluxDB cannot store. It is no id, so it is nobody's.
NONE = "-"

# Line protocol has no way to write a line break.
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": " ", "\r": " "})
_LARGEST = 1e300


Fields = dict[str, float | str | None]


class Point(NamedTuple):
    """Tags hold ids, of things whose number is bounded. Users' text goes in fields."""

    measurement: str
    tags: Mapping[str, str]
    fields: Mapping[str, float | str | None]
    time_ms: int | None = None  # default now


class Figures(NamedTuple):
    live: Iterable[Point] = ()  # written every minute
    standing: Iterable[Point] = ()  # written when they change, and every hour


def choice(id: str, name: str) -> str:
    """An entry of a dashboard's drop-down list, which shows the name and puts the id in queries."""
    return f"{id} {name}"


def untimed_line(point: Point) -> str:
    """Every number is written as a float, so that no field ever has two types."""
    for tag, value in point.tags.items():
        if value and not is_id(value):
            raise InputError(f"The {tag} tag of {point.measurement} must be an id; got {value[:40]!r}.")
    tags = [f"{tag}={value or NONE}" for tag, value in sorted(point.tags.items())]
    fields = [
        f'{name}="{value[: 2 * MAX_NAME_CHARS].translate(_ESCAPES)}"'
        if isinstance(value, str)
        else f"{name}={float(value)!r}"
        for name, value in point.fields.items()
        if isinstance(value, str) or (value is not None and abs(value) < _LARGEST)
    ]
    return f"{','.join([point.measurement, *tags])} {','.join(fields)}"

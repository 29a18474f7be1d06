"""What a user can say about a log. Free of pandas, so that the command line starts quickly."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from farmfork_protocols.errors import InputError
from farmfork_protocols.quantities import QUANTITIES

Order = Literal["dmy", "mdy", "ymd"]


@dataclass(frozen=True)
class LogOptions:
    """`mapping` goes from column to quantity. `zone` is an IANA name or an offset from UTC."""

    time: str | None = None
    mapping: Mapping[str, str] = field(default_factory=dict)
    zone: str | None = None
    order: Order | None = None


def quantity_named(text: str) -> str:
    name = text.strip().lower()
    if name not in QUANTITIES:
        raise InputError(f"{text!r} is not a quantity. Give --map one of: {', '.join(QUANTITIES)}.")
    return name


def parse_mapping(pairs: Sequence[str]) -> dict[str, str]:
    """Reads the values of `--map COL=QUANTITY`. A column's name may itself hold an equals sign."""
    mapping: dict[str, str] = {}
    for pair in pairs:
        column, _, quantity = map(str.strip, pair.rpartition("="))
        if not column:
            raise InputError(f"--map takes COL=QUANTITY, such as 'Air temp=temperature_c'; got {pair!r}.")
        if column in mapping:
            raise InputError(f"--map names the column {column!r} twice. Give each column one quantity.")
        mapping[column] = quantity_named(quantity)
    return mapping

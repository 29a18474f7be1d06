"""The native device protocol: JSON readings up, confirmations down. See docs/protocol.md."""

from dataclasses import dataclass, field
from datetime import UTC, datetime, tzinfo
from typing import Any

from pydantic_core import from_json

from farmfork_protocols.base import MAX_TIME_MS, Message, is_id, to_ms
from farmfork_protocols.errors import InputError
from farmfork_protocols.quantities import QUANTITIES

MAX_MESSAGE_BYTES = 128 * 1024
MAX_READINGS_PER_MESSAGE = 500
MAX_AGE_S = 10 * 365 * 86400
# A device that says it is earlier than 2001 has never had its clock set.
_FIRST_SET_CLOCK_MS = 978_307_200_000
_ENVELOPE = frozenset({"time", "boot", "seq", "age_s"})


class Confirmation(Message):
    """These readings are on the gateway's disk. Each range includes both ends."""

    boot: str
    seqs: list[tuple[int, int]]


@dataclass(slots=True)
class Decoded:
    values: dict[str, float] = field(default_factory=dict)
    faults: dict[str, str] = field(default_factory=dict)  # the reason, by key
    time_ms: int | None = None  # None: date it by its arrival
    age_s: float = 0
    number: tuple[str, int] | None = None
    source: object = None  # as sent, to be kept if there are faults


def decode(payload: bytes, zone: tzinfo = UTC) -> list[Decoded]:
    """A bad value spoils only itself. InputError means that the whole message is malformed."""
    try:
        document = from_json(payload)
    except ValueError as error:
        raise InputError(f"not JSON: {error}") from error
    items = document if isinstance(document, list) else [document]
    if not 0 < len(items) <= MAX_READINGS_PER_MESSAGE or not all(isinstance(item, dict) for item in items):
        raise InputError(f"expected an object, or a list of 1 to {MAX_READINGS_PER_MESSAGE} objects")
    return [_decode_one(item, zone) for item in items]


def _decode_one(item: dict[str, Any], zone: tzinfo) -> Decoded:
    reading = Decoded(source=item)
    for key, raw in item.items():
        if quantity := QUANTITIES.get(key):
            value = _number(raw)
            fault = "not_a_number" if value is None else quantity.fault(value)
            if fault:
                reading.faults[key] = fault
            elif value is not None:
                reading.values[key] = value
        elif key not in _ENVELOPE:
            reading.faults[key] = "unknown_quantity"
    if not reading.values and not reading.faults:
        reading.faults["reading"] = "empty"

    boot, seq = item.get("boot"), item.get("seq")
    if boot is not None and seq is not None:
        if type(boot) in (str, int) and is_id(str(boot)) and type(seq) is int and 0 <= seq < 2**53:
            reading.number = (str(boot), seq)
        else:
            reading.faults["boot, seq"] = "bad_number"

    try:
        reading.time_ms = _time_ms(item.get("time"), zone)
        reading.age_s = _age_s(item.get("age_s"))
    except (ValueError, TypeError, OverflowError):
        # Stored at a guessed time, the values would be wrong without anyone knowing.
        reading.faults = {"time": "bad_time", **reading.faults}
        reading.values = {}
    return reading


def _number(raw: Any) -> float | None:
    try:
        return float("nan" if raw is None else raw)
    except (ValueError, TypeError, OverflowError):
        return None


def _time_ms(raw: Any, zone: tzinfo) -> int | None:
    if raw is None:
        return None
    if isinstance(raw, str):
        time = datetime.fromisoformat(raw.upper())
        time_ms = to_ms(time if time.tzinfo else time.replace(tzinfo=zone))
    else:
        # As seconds 1e11 is the year 5138, and as milliseconds 1973: the two cannot be confused.
        time_ms = round(raw * 1000 if raw < 1e11 else raw)
    return time_ms if _FIRST_SET_CLOCK_MS <= time_ms < MAX_TIME_MS - 10**9 else None


def _age_s(raw: Any) -> float:
    age_s = float(raw or 0)
    if not 0 <= age_s <= MAX_AGE_S:
        raise ValueError(age_s)
    return age_s

"""What the agent would make of messages on a topic, with no device configured."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from farmfork_protocols import readings
from farmfork_protocols.adapters.fields import Context, Refused
from farmfork_protocols.adapters.listener import Listener, parts_of, recognise
from farmfork_protocols.base import EPOCH
from farmfork_protocols.errors import InputError
from farmfork_protocols.quantities import QUANTITIES
from farmfork_protocols.readings import Decoded
from farmfork_protocols.sources import Adapter, Availability, Source

Outcome = dict[str, Any]

_DROPPED = {"ignored": "ignore", "duplicates": "duplicate", "replays": "stale"}


@dataclass(frozen=True)
class Arrival:
    time_ms: int
    stated: bool  # otherwise a sample's own time is taken at its word
    retained: bool
    live_s: float  # older than this, a reading is no sign of life


def source_for(topic: str, adapter: Adapter | None) -> Source:
    found = recognise(topic, topic.partition("/")[0] if adapter == "zigbee2mqtt" else "")
    if found and adapter in (None, found.adapter):
        return found
    if adapter not in (None, "generic"):
        raise InputError(f"{topic!r} is not laid out as a topic of {adapter} is.")
    return Source(adapter="generic", address=topic)


def native(context: Context, payload: bytes, arrival: Arrival) -> list[Outcome]:
    try:
        if len(payload) > readings.MAX_MESSAGE_BYTES:
            raise Refused("oversized", f"the limit is {readings.MAX_MESSAGE_BYTES} bytes")
        decoded = readings.decode(payload, context.zone, arrival.time_ms)
    except InputError as error:
        return [_refusal(error)]
    for reading in decoded if arrival.stated else ():
        reading.distrust_time_after(arrival.time_ms + readings.MAX_AHEAD_MS)
    return [
        _nothing(stale=True) if arrival.retained and reading.is_anonymous else describe(reading, arrival)
        for reading in decoded
    ]


def other(context: Context, topic: str, payloads: list[bytes], arrival: Arrival) -> Iterator[Outcome]:
    """One outcome for each payload. Where it holds several probes, names begin with the probe's channel."""
    listeners: dict[str, Listener] = {}
    for payload in payloads:
        outcomes: dict[str, Outcome] = {}
        try:
            for part in [context] if context.source.channel else parts_of(context, topic, payload):
                listener = listeners.setdefault(part.source.channel, Listener(part))
                outcomes[part.source.channel] = _hear(listener, topic, payload, arrival)
        except InputError as error:
            yield _refusal(error)
            continue
        merged = next(iter(outcomes.values()))
        for key in ("readings", "faults") if len(outcomes) > 1 else ():
            merged[key] = {
                f"{channel}.{name}".removeprefix("."): value
                for channel, outcome in outcomes.items()
                for name, value in outcome[key].items()
            }
        yield merged | ({"channels": list(outcomes)} if any(outcomes) else {})


def _hear(listener: Listener, topic: str, payload: bytes, arrival: Arrival) -> Outcome:
    if (read := listener.reader(topic)) is None:
        return _nothing(ignore=True)
    heard = listener.hear(read, topic, payload, arrival.retained, 0, arrival.time_ms, arrival.stated)
    if isinstance(heard, Availability):
        return _nothing(status="online" if heard.online else "offline")
    return _nothing(**{_DROPPED[heard]: True}) if isinstance(heard, str) else describe(heard, arrival)


def describe(reading: Decoded, arrival: Arrival) -> Outcome:
    values: dict[str, float] = {
        name: bool(value) if QUANTITIES[name].unit == "flag" else value
        for name, value in reading.values.items()
    }
    if "energy_wh" in values:
        values["energy_kwh"] = round(values["energy_wh"] / 1000, 9)
    outcome: Outcome = {"readings": values, "faults": reading.faults, "time": _time(reading)}
    if reading.time_ms and arrival.stated and arrival.time_ms - reading.time_ms > 1000 * arrival.live_s:
        outcome["stale"] = True
    if reading.partial and not (values or reading.faults):
        outcome["ignore"] = True
    if reading.clock:
        outcome["clock"] = reading.clock
    if reading.frame:
        outcome["frame_counter"] = reading.frame[1]
    return outcome


def _time(reading: Decoded) -> str:
    if not reading.time_ms:
        return "arrival"
    time = EPOCH + timedelta(milliseconds=reading.time_ms, microseconds=reading.extra_us)
    digits = "microseconds" if reading.extra_us else "milliseconds" if time.microsecond else "seconds"
    return time.isoformat(timespec=digits).replace("+00:00", "Z")


def _nothing(**why: object) -> Outcome:
    return {"readings": {}, "faults": {}, "time": None, **why}


def _refusal(error: InputError) -> Outcome:
    outcome = _nothing(reject=error.reason if isinstance(error, Refused) else "malformed", detail=str(error))
    if isinstance(error, Refused) and error.frame_counter is not None:
        outcome["frame_counter"] = error.frame_counter
    return outcome
